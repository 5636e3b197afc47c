//! What the functions that paths are made with can return. Any other can return anything.

use super::pattern::{Pattern, glob_as_text};
use super::scope::{Place, Scope};
use super::value::{ANY, INSIDE, ROOT, TOP, Value, is_exact};
use crate::source::kinds::UNIT_FILE;
use crate::source::path;
use crate::source::syntax::Expr;

impl Scope<'_> {
    pub(super) fn call(&self, name: &str, arguments: &[Expr]) -> Option<Value> {
        let all = |arguments: &[Expr]| Value::one_of(arguments.iter().map(|argument| self.eval(argument)));
        Some(match (name, arguments) {
            ("try" | "coalesce" | "coalescelist" | "merge" | "concat" | "setunion", _) => all(arguments),
            ("pathexpand" | "sensitive" | "nonsensitive" | "tostring" | "tolist" | "toset" | "tomap", [same])
            | ("sort" | "distinct" | "compact" | "reverse" | "slice" | "setsubtract" | "setintersection", [same, ..]) => {
                self.eval(same)
            }
            ("element" | "one", [list, ..]) => self.eval(list).elements(),
            ("lookup", [map, key, default @ ..]) => Value::one_of([self.eval(map).at(&self.eval(key)), all(default)]),
            ("keys", [map]) => Value::list(self.eval(map).keys()),
            ("values", [map]) => Value::list(self.eval(map).elements()),
            ("flatten", [list]) => Value::list(self.eval(list).flattened()),
            ("fileset", [_, glob]) => Value::list(self.eval(glob).map_texts(glob_as_text)),
            ("range", _) => Value::list(Value::plain()),
            ("length" | "index" | "min" | "max" | "abs" | "ceil" | "floor" | "tonumber" | "parseint", _)
            | ("md5" | "sha1" | "sha256" | "sha512" | "uuid" | "uuidv5", _) => Value::plain(),
            _ => return self.text_function(name, arguments).or_else(|| self.terragrunt_function(name, arguments)),
        })
    }

    fn text_function(&self, name: &str, arguments: &[Expr]) -> Option<Value> {
        Some(match (name, arguments) {
            ("format", [Expr::Text(format), values @ ..]) => self.format(format, values)?,
            ("formatlist", [Expr::Text(format), values @ ..]) => Value::list(self.format(format, values)?),
            ("join", [separator, Expr::List(parts)]) if !parts.is_empty() => {
                let (separator, first) = (self.eval(separator), self.eval(&parts[0]));
                parts[1..].iter().fold(first, |text, part| text.followed_by(&separator).followed_by(&self.eval(part)))
            }
            ("join", _) => Value::one_of(arguments.iter().map(|part| self.eval(part))).blurred(),
            ("abspath", [file]) => self.eval(file).map_texts(absolute),
            ("basename", [file]) => self.eval(file).map_texts(basename),
            // In a root, `path.module` is ".", and so is its `dirname`.
            ("dirname", [dir @ Expr::Reference(names)]) if names[0] == "path" => {
                Value::one_of(self.eval(dir).texts().flat_map(|dir| [Value::text(dir), dirname(dir)]))
            }
            ("dirname", [file]) => Value::one_of(self.eval(file).texts().map(dirname)),
            ("trimsuffix", [text, Expr::Text(end)]) => {
                self.edited(text, |text| text.strip_suffix(end.as_str()).unwrap_or(text))
            }
            ("trimprefix", [text, Expr::Text(start)]) => {
                self.edited(text, |text| text.strip_prefix(start.as_str()).unwrap_or(text))
            }
            ("trimspace" | "chomp", [text]) => self.edited(text, str::trim),
            ("lower" | "upper" | "title" | "substr" | "trim" | "trimsuffix" | "trimprefix", [text, ..]) => {
                self.eval(text).blurred()
            }
            ("replace", [text, _, new]) => Value::one_of([self.eval(text), self.eval(new)]).blurred(),
            ("split", [_, text]) => Value::list(self.eval(text).blurred()),
            ("regex", [_, text]) => {
                let piece = self.eval(text).blurred();
                Value::one_of([Value::list(piece.clone()), piece])
            }
            _ => return None,
        })
    }

    fn edited(&self, text: &Expr, edit: impl Fn(&str) -> &str) -> Value {
        let value = self.eval(text);
        // Where the repository is, and so how `path.module` is spelled, is not known.
        let is_known = value.texts().all(|text| is_exact(text) && !text.contains([TOP, ROOT]));
        if is_known { value.map_texts(|text| edit(text).to_owned()) } else { value.blurred() }
    }

    fn format(&self, format: &str, values: &[Expr]) -> Option<Value> {
        let mut pieces = format.split('%');
        let mut text = Value::text(pieces.next()?);
        let mut values = values.iter();
        for piece in pieces {
            let (width, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit())?);
            let (after, value) = (rest.strip_prefix(['s', 'v', 'd'])?, self.eval(values.next()?).flattened());
            let value = if width.is_empty() { value } else { value.blurred() };
            text = text.followed_by(&value).followed_by(&Value::text(after));
        }
        Some(text)
    }

    fn terragrunt_function(&self, name: &str, arguments: &[Expr]) -> Option<Value> {
        let Place::Unit { unit, here, .. } = self.frame.place else { return None };
        let (tree, dir) = (self.frame.tree, self.frame.dir);
        let is_included = dir != here;
        Some(match (name, arguments) {
            ("get_terragrunt_dir", []) => Value::in_repository(here),
            ("get_original_terragrunt_dir", []) => Value::in_repository(unit),
            ("get_repo_root" | "get_path_to_repo_root", []) => Value::in_repository("."),
            ("get_path_from_repo_root", []) => Value::text(here),
            ("get_parent_terragrunt_dir", _) => Value::in_repository(&self.parent_dir(is_included)?),
            ("path_relative_to_include", _) => Value::text(&path::relative(&self.parent_dir(is_included)?, here)),
            ("path_relative_from_include", _) => Value::text(&path::relative(here, &self.parent_dir(is_included)?)),
            ("find_in_parent_folders", _) => {
                let name = arguments.first().map_or(Value::text(UNIT_FILE), |name| self.eval(name));
                let name = name.exact()?;
                let found =
                    path::ancestors(here).skip(1).map(|dir| path::join(dir, name)).find(|file| tree.exists(file));
                match (found, arguments.get(1)) {
                    (Some(file), _) => Value::in_repository(&file),
                    (None, Some(fallback)) => self.eval(fallback),
                    (None, None) => Value::in_repository(name),
                }
            }
            ("read_terragrunt_config", [file, default @ ..]) => {
                let file = self.exact_path(file)?;
                match default {
                    [default] if !tree.exists(&file) => self.eval(default),
                    _ => self.frame.unit_file(&file, path::parent(&file))?,
                }
            }
            _ => return None,
        })
    }

    /// That of the included file: this one, or the only one that it includes.
    fn parent_dir(&self, is_included: bool) -> Option<String> {
        let Place::Unit { syntax, .. } = self.frame.place else { return None };
        match syntax.blocks("include").collect::<Vec<_>>()[..] {
            [only] if !is_included => Some(path::parent(&self.exact_path(only.value("path")?)?).to_owned()),
            [] => Some(self.frame.dir.to_owned()),
            _ => None,
        }
    }

    /// The one file that an expression of a Terragrunt file names.
    pub(super) fn exact_path(&self, file: &Expr) -> Option<String> {
        let Place::Unit { here, .. } = self.frame.place else { return None };
        match Pattern::of(self.eval(file).exact()?, here)? {
            Pattern::Exact(file) => Some(file),
            _ => None,
        }
    }
}

fn absolute(file: &str) -> String {
    if file.starts_with(['/', TOP, ROOT, ANY]) { file.to_owned() } else { format!("{ROOT}./{file}") }
}

fn basename(file: &str) -> String {
    let name = path::name(file);
    let is_whole = !name.contains([TOP, ROOT, ANY]) && !matches!(name, "" | "." | "..");
    if is_whole { name.to_owned() } else { INSIDE.to_string() }
}

fn dirname(file: &str) -> Value {
    let (dir, name) = match file.rsplit_once('/') {
        Some((dir, name)) => (dir.to_owned(), name),
        None if file.starts_with(TOP) => (format!("{TOP}."), &file[1..]),
        None if file.starts_with(ROOT) => (format!("{ROOT}."), &file[1..]),
        None => (".".to_owned(), file),
    };
    if name.contains(ANY) {
        Value::any()
    } else if name.contains(INSIDE) {
        // The unknown part can hold a slash or none.
        Value::one_of([Value::text(&dir), Value::text(&format!("{dir}/{INSIDE}"))])
    } else if matches!(name, "." | "..") && file.contains([TOP, ROOT]) {
        // The engine may have tidied it first.
        Value::one_of(
            [Value::text(&format!("{file}/.."))].into_iter().chain(file.contains('/').then(|| Value::text(&dir))),
        )
    } else {
        Value::text(&dir)
    }
}
