//! Typed access to one block of the config file. Every mistake gets its line.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use strum::VariantArray;

use super::attribute::{Attributes, dotted};
use crate::source::{Attribute, Block, Expr, path};
use crate::text::code;

pub struct Mistake {
    pub line: usize,
    pub message: String,
}

pub type Result<T> = std::result::Result<T, Mistake>;

pub fn mistake<T>(line: usize, message: impl Into<String>) -> Result<T> {
    Err(Mistake { line, message: message.into() })
}

/// The choice called `given`, or a mistake that names the nearest one.
pub fn choose<T: Clone>(what: &str, given: &str, choices: &[(&str, T)], line: usize) -> Result<T> {
    if let Some((_, choice)) = choices.iter().find(|(name, _)| *name == given) {
        return Ok(choice.clone());
    }
    let likeness = |name: &str| (strsim::jaro_winkler(name, given) * 1000.0) as u32;
    match choices.iter().map(|(name, _)| *name).max_by_key(|name| likeness(name)) {
        Some(nearest) => {
            mistake(line, format!("unknown {what} {}; the nearest valid one is {}", code(given), code(nearest)))
        }
        None => mistake(line, format!("unknown {what} {}", code(given))),
    }
}

/// Each variant of an enum, with its name.
pub fn variants<T: VariantArray + Copy + Into<&'static str>>() -> Vec<(&'static str, T)> {
    T::VARIANTS.iter().map(|variant| ((*variant).into(), *variant)).collect()
}

pub struct Fields<'a>(pub &'a Block);

impl<'a> Fields<'a> {
    /// `blocks` gives each nested block's name and its number of labels.
    pub fn of(block: &'a Block, keys: &[&str], blocks: &[(&str, usize)]) -> Result<Self> {
        let valid: Vec<_> = keys
            .iter()
            .map(|key| (*key, None))
            .chain(blocks.iter().map(|(name, labels)| (*name, Some(*labels))))
            .collect();
        for Attribute { name, line, .. } in &block.attributes {
            if choose("key", name, &valid, *line)?.is_some() {
                return mistake(*line, format!("`{name}` is a block: write it without `=`"));
            }
        }
        for Block { kind, labels, line, .. } in &block.blocks {
            match choose("key", kind, &valid, *line)? {
                None => return mistake(*line, format!("`{kind}` is no block: write `{kind} = …`")),
                Some(0) if !labels.is_empty() => return mistake(*line, format!("`{kind}` takes no name")),
                Some(1) if labels.len() != 1 => {
                    return mistake(*line, format!("`{kind}` takes one name: `{kind} \"name\" {{ … }}`"));
                }
                Some(_) => {}
            }
        }
        Ok(Self(block))
    }

    /// A block that may be written once.
    pub fn block(&self, kind: &str, keys: &[&str]) -> Result<Option<Fields<'a>>> {
        let mut blocks = self.0.blocks(kind);
        match (blocks.next(), blocks.next()) {
            (_, Some(second)) => mistake(second.line, format!("there is a `{kind}` block already")),
            (first, None) => first.map(|block| Fields::of(block, keys, &[])).transpose(),
        }
    }

    pub fn line(&self, key: &str) -> usize {
        self.0.attribute(key).map_or(self.0.line, |attribute| attribute.line)
    }

    fn get<T>(&self, key: &str, expected: &str, read: impl Fn(&Expr) -> Option<T>) -> Result<Option<T>> {
        let wrong = || Mistake { line: self.line(key), message: format!("`{key}` must be {expected}") };
        self.0.value(key).map(|value| read(value).ok_or_else(wrong)).transpose()
    }

    pub fn text(&self, key: &str) -> Result<Option<String>> {
        self.get(key, "a string that is not empty", text)
    }

    pub fn flag(&self, key: &str, default: bool) -> Result<bool> {
        let read = |value: &Expr| if let Expr::Bool(flag) = value { Some(*flag) } else { None };
        Ok(self.get(key, "true or false", read)?.unwrap_or(default))
    }

    pub fn number(&self, key: &str) -> Result<Option<usize>> {
        self.get(
            key,
            "a whole number",
            |value| if let Expr::Number(digits) = value { digits.parse().ok() } else { None },
        )
    }

    /// One string stands for a list of one.
    pub fn texts(&self, key: &str) -> Result<Vec<String>> {
        let read = |value: &Expr| match value {
            Expr::List(items) => items.iter().map(text).collect(),
            value => Some(vec![text(value)?]),
        };
        Ok(self.get(key, "a string or a list of strings", read)?.unwrap_or_default())
    }

    pub fn pairs(&self, key: &str) -> Result<Vec<(String, String)>> {
        let read = |value: &Expr| match value {
            Expr::Object(members) => members.iter().map(|(name, value)| text(name).zip(text(value))).collect(),
            _ => None,
        };
        let pairs: Vec<(String, String)> = self.get(key, "a map of strings", read)?.unwrap_or_default();
        for (at, (name, _)) in pairs.iter().enumerate() {
            if pairs[..at].iter().any(|(earlier, _)| earlier == name) {
                return mistake(self.line(key), format!("`{key}` has {} twice", code(name)));
            }
        }
        Ok(pairs)
    }

    /// Patterns for paths: `*` stays inside one directory, `**` does not.
    pub fn path_globs(&self, key: &str) -> Result<GlobSet> {
        self.globs(key, true, |pattern| path::join(".", pattern))
    }

    /// Patterns for names and addresses, where brackets are an instance key and no character class.
    pub fn name_globs(&self, key: &str) -> Result<GlobSet> {
        self.globs(key, false, only_stars)
    }

    /// Patterns for the names of roots, which start with a path.
    pub fn root_globs(&self, key: &str) -> Result<GlobSet> {
        self.globs(key, false, |pattern| only_stars(&path::join(".", pattern)))
    }

    /// Patterns for paths inside an object.
    pub fn attributes(&self, key: &str) -> Result<Attributes> {
        Ok(Attributes {
            patterns: self.texts(key)?.iter().map(|pattern| dotted(pattern)).collect(),
            globs: self.globs(key, false, |pattern| only_stars(&dotted(pattern)))?,
        })
    }

    fn globs(&self, key: &str, is_path: bool, spell: impl Fn(&str) -> String) -> Result<GlobSet> {
        let wrong =
            |error: globset::Error| Mistake { line: self.line(key), message: format!("`{key}`: {}", error.kind()) };
        let mut set = GlobSetBuilder::new();
        for pattern in self.texts(key)? {
            set.add(
                GlobBuilder::new(&spell(&pattern))
                    .literal_separator(is_path)
                    .backslash_escape(false)
                    .build()
                    .map_err(wrong)?,
            );
        }
        set.build().map_err(wrong)
    }
}

fn only_stars(pattern: &str) -> String {
    pattern.split('*').map(globset::escape).collect::<Vec<_>>().join("*")
}

fn text(value: &Expr) -> Option<String> {
    value.as_text().filter(|text| !text.is_empty()).map(str::to_owned)
}
