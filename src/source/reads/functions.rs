//! Evaluates the Terraform and Terragrunt functions that paths are built with. Any other function is assumed to return
//! anything.

use super::pattern::{PathPattern, glob_as_text};
use super::scope::{EvalScope, FrameKind};
use super::value::{ANY_SUBPATH, ANY_TEXT, PossibleValues, REPO_DIR, ROOT_DIR, is_exact};
use crate::hcl::Expr;
use crate::source::kinds::UNIT_FILE;
use crate::source::path;

impl EvalScope<'_> {
    /// The values that a function call may return, or `None` if plangate cannot tell.
    pub(super) fn eval_call(&self, name: &str, arguments: &[Expr]) -> Option<PossibleValues> {
        let any_of = |arguments: &[Expr]| PossibleValues::one_of(arguments.iter().map(|argument| self.eval(argument)));
        Some(match (name, arguments) {
            ("try" | "coalesce" | "coalescelist" | "merge" | "concat" | "setunion", _) => any_of(arguments),
            ("pathexpand" | "sensitive" | "nonsensitive" | "tostring" | "tolist" | "toset" | "tomap", [same])
            | ("sort" | "distinct" | "compact" | "reverse" | "slice" | "setsubtract" | "setintersection", [same, ..]) => {
                self.eval(same)
            }
            ("element" | "one", [list, ..]) => self.eval(list).elements(),
            ("lookup", [map, key, default @ ..]) => {
                PossibleValues::one_of([self.eval(map).at(&self.eval(key)), any_of(default)])
            }
            ("keys", [map]) => PossibleValues::list(self.eval(map).keys()),
            ("values", [map]) => PossibleValues::list(self.eval(map).elements()),
            ("flatten", [list]) => PossibleValues::list(self.eval(list).flattened()),
            ("fileset", [_, glob]) => PossibleValues::list(self.eval(glob).map_texts(glob_as_text)),
            ("range", _) => PossibleValues::list(PossibleValues::any_name()),
            ("length" | "index" | "min" | "max" | "abs" | "ceil" | "floor" | "tonumber" | "parseint", _)
            | ("md5" | "sha1" | "sha256" | "sha512" | "uuid" | "uuidv5", _) => PossibleValues::any_name(),
            _ => return self.text_function(name, arguments).or_else(|| self.terragrunt_function(name, arguments)),
        })
    }

    /// Evaluates a function that works on strings or paths.
    fn text_function(&self, name: &str, arguments: &[Expr]) -> Option<PossibleValues> {
        Some(match (name, arguments) {
            ("format", [Expr::Text(format), values @ ..]) => self.format(format, values)?,
            ("formatlist", [Expr::Text(format), values @ ..]) => PossibleValues::list(self.format(format, values)?),
            ("join", [separator, Expr::List(parts)]) if !parts.is_empty() => {
                let (separator, first) = (self.eval(separator), self.eval(&parts[0]));
                parts[1..].iter().fold(first, |text, part| text.concat(&separator).concat(&self.eval(part)))
            }
            ("join", _) => PossibleValues::one_of(arguments.iter().map(|part| self.eval(part))).any_rearrangement(),
            ("abspath", [file]) => self.eval(file).map_texts(absolute),
            ("basename", [file]) => self.eval(file).map_texts(basename),
            // In a root, `path.module` is ".", and the `dirname` of "." is "." again. So the directory itself is a
            // possible result too.
            ("dirname", [dir @ Expr::Reference(reference)]) if self.names.resolve(reference).is_directory() => {
                PossibleValues::one_of(self.eval(dir).texts().flat_map(|dir| [PossibleValues::text(dir), dirname(dir)]))
            }
            ("dirname", [file]) => PossibleValues::one_of(self.eval(file).texts().map(dirname)),
            ("trimsuffix", [text, Expr::Text(end)]) => {
                self.trimmed(text, |text| text.strip_suffix(end.as_str()).unwrap_or(text))
            }
            ("trimprefix", [text, Expr::Text(start)]) => {
                self.trimmed(text, |text| text.strip_prefix(start.as_str()).unwrap_or(text))
            }
            ("trimspace" | "chomp", [text]) => self.trimmed(text, str::trim),
            ("lower" | "upper" | "title" | "substr" | "trim" | "trimsuffix" | "trimprefix", [text, ..]) => {
                self.eval(text).any_rearrangement()
            }
            ("replace", [text, _, new]) => {
                PossibleValues::one_of([self.eval(text), self.eval(new)]).any_rearrangement()
            }
            ("split", [_, text]) => PossibleValues::list(self.eval(text).any_rearrangement()),
            ("regex", [_, text]) => {
                let piece = self.eval(text).any_rearrangement();
                PossibleValues::one_of([PossibleValues::list(piece.clone()), piece])
            }
            _ => return None,
        })
    }

    /// Applies `trim` to the strings that `text` may be, if all of them are known to the letter.
    fn trimmed(&self, text: &Expr, trim: impl Fn(&str) -> &str) -> PossibleValues {
        let value = self.eval(text);
        // The location of the checkout is not known, so neither is the spelling of `path.module`.
        let is_known = value.texts().all(|text| is_exact(text) && !text.contains([REPO_DIR, ROOT_DIR]));
        if is_known { value.map_texts(|text| trim(text).to_owned()) } else { value.any_rearrangement() }
    }

    /// Evaluates `format`. Returns `None` for any verb but `%s`, `%v` and `%d`, each with an optional width.
    fn format(&self, format: &str, values: &[Expr]) -> Option<PossibleValues> {
        let mut pieces = format.split('%');
        let mut text = PossibleValues::text(pieces.next()?);
        let mut values = values.iter();
        for piece in pieces {
            let (width, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit())?);
            let (after, value) = (rest.strip_prefix(['s', 'v', 'd'])?, self.eval(values.next()?).flattened());
            let value = if width.is_empty() { value } else { value.any_rearrangement() };
            text = text.concat(&value).concat(&PossibleValues::text(after));
        }
        Some(text)
    }

    /// Evaluates one of Terragrunt's own functions. Returns `None` outside a Terragrunt file.
    fn terragrunt_function(&self, name: &str, arguments: &[Expr]) -> Option<PossibleValues> {
        let FrameKind::Unit { unit, here, .. } = self.frame.kind else { return None };
        let (tree, dir) = (self.frame.tree, self.frame.dir);
        let is_included = dir != here;
        Some(match (name, arguments) {
            ("get_terragrunt_dir", []) => PossibleValues::in_repository(here),
            ("get_original_terragrunt_dir", []) => PossibleValues::in_repository(unit),
            ("get_repo_root" | "get_path_to_repo_root", []) => PossibleValues::in_repository("."),
            ("get_path_from_repo_root", []) => PossibleValues::text(here),
            ("get_parent_terragrunt_dir", _) => PossibleValues::in_repository(&self.parent_dir(is_included)?),
            ("path_relative_to_include", _) => {
                PossibleValues::text(&path::relative(&self.parent_dir(is_included)?, here))
            }
            ("path_relative_from_include", _) => {
                PossibleValues::text(&path::relative(here, &self.parent_dir(is_included)?))
            }
            ("find_in_parent_folders", _) => {
                let name = arguments.first().map_or(PossibleValues::text(UNIT_FILE), |name| self.eval(name));
                let Some(name) = name.exact_text() else {
                    let fallback = arguments.get(1).map(|fallback| self.eval(fallback));
                    return Some(PossibleValues::one_of(
                        name.texts().map(|name| self.in_parent_folders(name, here)).chain(fallback),
                    ));
                };
                let found =
                    path::ancestors(here).skip(1).map(|dir| path::join(dir, name)).find(|file| tree.exists(file));
                match (found, arguments.get(1)) {
                    (Some(file), _) => PossibleValues::in_repository(&file),
                    (None, Some(fallback)) => self.eval(fallback),
                    (None, None) => PossibleValues::in_repository(name),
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

    /// The files above `here` that `find_in_parent_folders` may find for a `name` that is only partly known.
    fn in_parent_folders(&self, name: &str, here: &str) -> PossibleValues {
        if !name.ends_with(".hcl") {
            return PossibleValues::text(&format!("{REPO_DIR}{ANY_TEXT}{name}"));
        }
        // Such a file can read further files, so each candidate is named. The files of other units are none.
        let tree = self.frame.tree;
        let patterns = path::ancestors(here).skip(1).filter_map(|dir| PathPattern::of_name(name, dir));
        let is_shared =
            |file: &String| tree.owner_dir(file).is_none_or(|owner| path::is_within(path::parent(here), owner));
        let files = patterns.flat_map(|pattern| pattern.files(tree)).filter(is_shared);
        PossibleValues::one_of(
            files.filter(|file| !path::name(file).starts_with('.')).map(|file| PossibleValues::in_repository(&file)),
        )
    }

    /// The directory of the included file, which Terragrunt calls the parent. That file is the only one that the
    /// current file includes, or the current file itself if it includes none.
    fn parent_dir(&self, is_included: bool) -> Option<String> {
        let FrameKind::Unit { syntax, .. } = self.frame.kind else { return None };
        match syntax.blocks("include").collect::<Vec<_>>()[..] {
            [only] if !is_included => Some(path::parent(&self.exact_path(only.value("path")?)?).to_owned()),
            [] => Some(self.frame.dir.to_owned()),
            _ => None,
        }
    }

    /// The file that an expression in a Terragrunt file names, if it can name only one.
    pub(super) fn exact_path(&self, file: &Expr) -> Option<String> {
        let FrameKind::Unit { here, .. } = self.frame.kind else { return None };
        match PathPattern::of(self.eval(file).exact_text()?, here)? {
            PathPattern::Exact(file) => Some(file),
            _ => None,
        }
    }
}

fn absolute(file: &str) -> String {
    if file.starts_with(['/', REPO_DIR, ROOT_DIR, ANY_TEXT]) { file.to_owned() } else { format!("{ROOT_DIR}./{file}") }
}

fn basename(file: &str) -> String {
    let name = path::name(file);
    let is_whole = !name.contains([REPO_DIR, ROOT_DIR, ANY_TEXT]) && !matches!(name, "" | "." | "..");
    if is_whole { name.to_owned() } else { ANY_SUBPATH.to_string() }
}

fn dirname(file: &str) -> PossibleValues {
    let (dir, name) = match file.rsplit_once('/') {
        Some((dir, name)) => (dir.to_owned(), name),
        None if file.starts_with(REPO_DIR) => (format!("{REPO_DIR}."), &file[1..]),
        None if file.starts_with(ROOT_DIR) => (format!("{ROOT_DIR}."), &file[1..]),
        None => (".".to_owned(), file),
    };
    if name.contains(ANY_TEXT) {
        PossibleValues::any()
    } else if name.contains(ANY_SUBPATH) {
        // The unknown part can hold a slash or none.
        PossibleValues::one_of([PossibleValues::text(&dir), PossibleValues::text(&format!("{dir}/{ANY_SUBPATH}"))])
    } else if matches!(name, "." | "..") && file.contains([REPO_DIR, ROOT_DIR]) {
        // The engine may have normalised the path before it takes off the last name.
        PossibleValues::one_of(
            [PossibleValues::text(&format!("{file}/.."))]
                .into_iter()
                .chain(file.contains('/').then(|| PossibleValues::text(&dir))),
        )
    } else {
        PossibleValues::text(&dir)
    }
}
