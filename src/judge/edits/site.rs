//! One edit of the source: as it is found, and as a report may tell of it.

use std::collections::HashMap;

use crate::plan::Digest;
use crate::report::Place;
use crate::sides::Sides;
use crate::source::differences::{Difference, Part, align, is_reordered};
use crate::source::spelling::{ParsedFile, Spelled, lines_alike};
use crate::source::{Expr, Tree};

const MOST_LINES: usize = 200;

#[derive(Clone)]
pub enum Site<'a> {
    Syntax {
        difference: Difference<'a>,
        /// The file that has each side's part.
        files: Sides<&'a str>,
        trees: Sides<&'a Tree>,
        /// It gives a variable that is marked its value.
        is_sensitive: bool,
    },
    /// A line of a file that the configuration opens.
    Text { place: Place, lines: Sides<&'a str> },
}

/// Its names and values are the source's, and can be secrets.
#[derive(Clone)]
pub struct SourceEdit {
    pub place: Place,
    /// Empty for a file as a whole.
    pub names: Vec<String>,
    /// How many of them are those of blocks and the argument. The rest are keys of its value.
    pub own_names: usize,
    pub operation: Operation,
    /// Each as it is written, where it is a simple one.
    pub values: Sides<Option<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operation {
    Set,
    /// The values are a module's versions.
    Upgrade,
    Reorder,
    Add,
    Remove,
    AddElement,
    RemoveElement,
}

impl<'a> Site<'a> {
    /// One for each line that differs.
    pub fn of_text(file: &str, texts: Sides<&'a str>) -> Vec<Self> {
        let lines = texts.map(|text| Vec::from_iter(text.lines().map(|line| line.trim().trim_end_matches(','))));
        let mut sites = Vec::new();
        for pair in align(&lines.base, &lines.head).into_iter().take(MOST_LINES) {
            let place = match pair.head {
                Some(at) => Place::head((file, at + 1)),
                None => Place::base((file, pair.base.unwrap_or(0) + 1)),
            };
            let (base, head) = (pair.base.map_or("", |at| lines.base[at]), pair.head.map_or("", |at| lines.head[at]));
            sites.push(Self::Text { place, lines: Sides { base, head } });
        }
        sites
    }

    pub fn identity(&self) -> Digest {
        let place = |part: &Option<Part<'_>>| match part {
            Some(Part::Value { attribute, route, .. }) => (attribute.line, route.clone()),
            Some(Part::Block(block)) => (block.line, Vec::new()),
            None => (0, Vec::new()),
        };
        match self {
            Self::Syntax { difference: Difference { names, sides, .. }, files, .. } => {
                Digest::of(&(files.base, files.head, names, place(&sides.base), place(&sides.head)))
            }
            Self::Text { place, .. } => Digest::of(place),
        }
    }

    pub fn difference(&self) -> Option<&Difference<'a>> {
        if let Self::Syntax { difference, .. } = self { Some(difference) } else { None }
    }
}

/// Parses each file once.
#[derive(Default)]
pub struct Speller<'a>(HashMap<*const u8, ParsedFile<'a>>);

impl<'a> Speller<'a> {
    pub fn edit(&mut self, site: &Site<'a>) -> SourceEdit {
        let (difference, files, trees, is_sensitive) = match site {
            Site::Syntax { difference, files, trees, is_sensitive } => (difference, files, trees, *is_sensitive),
            Site::Text { place, .. } => {
                let place = place.clone();
                return SourceEdit {
                    place,
                    names: Vec::new(),
                    own_names: 0,
                    operation: Operation::Set,
                    values: Sides::default(),
                };
            }
        };
        let Sides { base: old, head: new } = &difference.sides;
        let (before, after) = (self.spell(trees.base, files.base, old), self.spell(trees.head, files.head, new));
        let place = match (&before, &after) {
            (Some(before), Some(after)) => Place::head((files.head, after.line + lines_alike(before.text, after.text))),
            (None, Some(after)) => Place::head((files.head, after.line)),
            (before, None) => Place::base((files.base, before.as_ref().map_or(1, |before| before.line))),
        };
        let simple = |part: &Option<Part<'_>>, spelled: Option<Spelled<'_>>| {
            let text = spelled?.text;
            (is_simple(part.as_ref()?.expr()?) && !is_sensitive && !text.is_empty() && !text.contains('\n'))
                .then(|| text.to_owned())
        };
        let mut edit = SourceEdit {
            place,
            names: difference.names.iter().map(|name| (*name).to_owned()).collect(),
            own_names: own_names(difference),
            operation: operation(difference),
            values: Sides { base: simple(old, before), head: simple(new, after) },
        };
        if let Some(versions) = versions(difference) {
            (edit.operation, edit.values) = (Operation::Upgrade, versions.map(|version| Some(version.to_owned())));
            edit.names.pop();
        }
        if is_sensitive {
            (edit.operation, edit.own_names) = (Operation::Set, 1);
            edit.names.truncate(1);
        }
        edit
    }

    fn spell(&mut self, tree: &'a Tree, file: &str, part: &Option<Part<'_>>) -> Option<Spelled<'a>> {
        let text = tree.contents(file).map_or("", |contents| &contents.text);
        let part = part.as_ref()?;
        Some(self.0.entry(text.as_ptr()).or_insert_with(|| ParsedFile::new(text)).spell(part))
    }
}

fn own_names(Difference { names, sides, .. }: &Difference<'_>) -> usize {
    match sides.head.as_ref().or(sides.base.as_ref()) {
        Some(Part::Value { attribute, .. }) => {
            names.iter().position(|name| *name == attribute.name).map_or(1, |at| at + 1)
        }
        _ => names.len(),
    }
}

fn operation(Difference { sides, is_element, .. }: &Difference<'_>) -> Operation {
    match (&sides.base, &sides.head) {
        (Some(old), Some(new)) => match (old.expr(), new.expr()) {
            (Some(Expr::List(old)), Some(Expr::List(new))) if is_reordered(old, new) => Operation::Reorder,
            _ => Operation::Set,
        },
        (None, _) if *is_element => Operation::AddElement,
        (None, _) => Operation::Add,
        (_, None) if *is_element => Operation::RemoveElement,
        (_, None) => Operation::Remove,
    }
}

fn is_simple(expr: &Expr) -> bool {
    match expr {
        Expr::Null | Expr::Bool(_) | Expr::Number(_) | Expr::Text(_) | Expr::Reference(_) => true,
        Expr::List(items) => items.iter().all(is_simple),
        _ => false,
    }
}

/// Of a module's `version`, or of a `source` that differs only in the version that it names.
fn versions<'a>(difference: &Difference<'a>) -> Option<Sides<&'a str>> {
    let texts = difference.sides.as_ref().map(|part| part.as_ref()?.expr()?.as_text());
    let (base, head) = (texts.base?, texts.head?);
    let split = |source: &'a str| ["?ref=", "&ref=", "?version="].iter().find_map(|mark| source.split_once(mark));
    match difference.names[..] {
        ["module", _, "version"] => Some(Sides { base, head }),
        ["module", _, "source"] | ["terraform", "source"] => {
            let ((was, base), (source, head)) = (split(base)?, split(head)?);
            (was == source).then(|| Sides { base, head }.map(|rest| rest.split('&').next().unwrap_or(rest)))
        }
        _ => None,
    }
}
