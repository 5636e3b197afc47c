//! The paths that an expression may name, as far as can be told without running it.

use super::path;
use super::syntax::{Block, Expr};
use super::tree::{Tree, UNIT_FILE, is_inert};

/// In an evaluated text, the top of the repository.
const TOP: char = '\0';
/// In an evaluated text, a part that is only known when the engine runs.
const ANY: char = '\u{1}';
/// Locals can name each other in a circle, or double in size at each step.
const MOST_STEPS: usize = 200;

const FILE_FUNCTIONS: [&str; 6] = [
    "templatefile",
    "read_terragrunt_config",
    "read_tfvars_file",
    "sops_decrypt_file",
    "find_in_parent_folders",
    "mark_as_read",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    /// A file, or a directory and all in it.
    Exact(String),
    /// Every path with this start and this end.
    Between(String, String),
    /// Nothing is known of it.
    Unknown,
}

/// A path's text. A relative one is relative to the root, which is known only later.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Named(String);

impl Named {
    pub fn seen_from(&self, dir: &str) -> Pattern {
        let (dir, text) = self.0.rsplit_once(TOP).map_or((dir, self.0.as_str()), |(_, text)| (".", text));
        let Some((start, rest)) = text.split_once(ANY) else { return Pattern::Exact(path::join(dir, text)) };
        if self.0.starts_with(ANY) || rest.contains("..") {
            return Pattern::Unknown;
        }
        let (folder, partial) = start.rsplit_once('/').unwrap_or(("", start));
        let start = match path::join(dir, folder) {
            top if top == "." => partial.to_owned(),
            folder => format!("{folder}/{partial}"),
        };
        Pattern::Between(start, rest.rsplit(ANY).next().unwrap_or_default().to_owned())
    }

    /// As a module's source: not a registry name or a URL.
    pub fn is_local_source(&self) -> bool {
        self.0.starts_with([TOP, '.']) || (self.0.starts_with(ANY) && !self.0.contains("?ref="))
    }
}

pub struct Scope<'a> {
    pub tree: &'a Tree,
    /// Of the file that the expression is in.
    pub dir: &'a str,
    /// The Terragrunt unit that the file is read for; else `dir`.
    pub unit: &'a str,
    pub locals: Vec<&'a Block>,
}

impl Scope<'_> {
    pub fn evaluate(&self, expr: &Expr) -> Named {
        Named(self.text(expr, &mut 0))
    }

    /// What file functions read in `expr`, and the strings in it that look like paths.
    pub fn collect(&self, expr: &Expr, named: &mut Vec<Named>) {
        expr.walk(&mut |expr| match expr {
            Expr::Call(name, arguments) if name.starts_with("file") || FILE_FUNCTIONS.contains(&name.as_str()) => {
                let file = match (name.as_str(), arguments.first()) {
                    ("find_in_parent_folders", _) | (_, None) => expr,
                    (_, Some(file)) => file,
                };
                named.push(self.evaluate(file));
                arguments.iter().skip(1).for_each(|argument| self.collect(argument, named));
                false
            }
            Expr::Call(name, _) if name == "run_cmd" => {
                named.push(Named(ANY.to_string()));
                true
            }
            // Any other file that a bare name can mean is in the root's directory, and counts anyway.
            Expr::Text(text) if !text.contains("./") => {
                named.extend((!text.contains(' ') && text.len() > 1 && is_inert(text)).then(|| Named(text.clone())));
                false
            }
            Expr::Reference(names) if names[0] != "path" => false,
            Expr::Text(_) | Expr::Template(_) | Expr::Reference(_) | Expr::Call(..) => {
                let text = self.text(expr, &mut 0);
                let words = text.split(|c: char| c.is_whitespace() || "\"'=".contains(c));
                let paths =
                    words.filter(|word| word.contains(TOP) || word.starts_with("./") || word.starts_with("../"));
                named.extend(paths.map(|word| Named(word.to_owned())));
                // A part that was evaluated is covered; `path.module` alone would name the whole directory.
                match expr {
                    Expr::Template(parts) | Expr::Call(_, parts) if text != ANY.to_string() => {
                        let unknown = parts.iter().filter(|part| self.text(part, &mut 0).contains(ANY));
                        unknown.for_each(|part| self.collect(part, named));
                        false
                    }
                    _ => true,
                }
            }
            _ => true,
        });
    }

    fn text(&self, expr: &Expr, steps: &mut usize) -> String {
        *steps += 1;
        match expr {
            _ if *steps > MOST_STEPS => ANY.to_string(),
            Expr::Text(text) => text.clone(),
            Expr::Number(digits) => digits.to_string(),
            Expr::Template(parts) => parts.iter().map(|part| self.text(part, steps)).collect(),
            Expr::Reference(names) => match names.iter().map(|name| name.as_str()).collect::<Vec<_>>()[..] {
                ["path", "module"] => format!("{TOP}{}", self.dir),
                ["path", "root" | "cwd"] => ".".to_owned(),
                ["local", name] => {
                    let value = self.locals.iter().find_map(|locals| locals.value(name));
                    value.map_or(ANY.to_string(), |value| self.text(value, steps))
                }
                _ => ANY.to_string(),
            },
            Expr::Call(name, arguments) => self.call(name, arguments, steps).unwrap_or(ANY.to_string()),
            _ => ANY.to_string(),
        }
    }

    fn call(&self, name: &str, arguments: &[Expr], steps: &mut usize) -> Option<String> {
        let mut text = |expr: &Expr| self.text(expr, steps);
        Some(match (name, arguments) {
            ("abspath" | "pathexpand" | "trimspace" | "tostring", [inner]) => text(inner),
            ("dirname", [inner]) => format!("{}/..", text(inner)),
            ("join", [Expr::Text(separator), Expr::List(parts)]) => {
                parts.iter().map(text).collect::<Vec<_>>().join(separator)
            }
            ("format", [Expr::Text(format), values @ ..]) => {
                let mut values = values.iter();
                let format = format.replace("%v", "%s").replace("%d", "%s");
                format
                    .split("%s")
                    .map(|piece| piece.to_owned() + &values.next().map(&mut text).unwrap_or_default())
                    .collect()
            }
            ("get_terragrunt_dir" | "get_original_terragrunt_dir", []) => format!("{TOP}{}", self.unit),
            ("get_parent_terragrunt_dir", _) if self.dir != self.unit => format!("{TOP}{}", self.dir),
            ("get_repo_root" | "get_path_to_repo_root", []) => format!("{TOP}."),
            ("find_in_parent_folders", _) => {
                let name = arguments.first().map_or(Some(UNIT_FILE), Expr::as_text)?;
                let mut candidates = path::ancestors(self.unit).skip(1).map(|dir| path::join(dir, name));
                format!(
                    "{TOP}{}",
                    candidates.find(|file| self.tree.exists(file)).unwrap_or_else(|| path::join(".", name))
                )
            }
            _ => return None,
        })
    }
}
