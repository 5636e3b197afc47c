//! Goes through a module, a Terragrunt file or a template for every place that names a file.

use super::arguments::{is_surely_path, may_be_path, opened_by, runs_a_program};
use super::mention::{Mention, Use};
use super::outline::outline;
use super::pattern::glob_as_text;
use super::scope::{Frame, Scope};
use super::value::{ANY, INSIDE, ROOT, TOP, Value};
use crate::source::kinds::is_values;
use crate::source::module::Module;
use crate::source::syntax::{Attribute, Block, Expr};
use crate::text::code;

/// Beside those whose name starts with `file`.
const FILE_FUNCTIONS: [&str; 5] =
    ["direxists", "mark_as_read", "read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file"];
const LONGEST_NAME: usize = 200;
const MOST_PIECES: usize = 50;

pub struct Finder<'a> {
    frame: &'a Frame<'a>,
    found: Vec<Mention>,
    file: &'a str,
    line: usize,
    /// The module renders strings, so any file that it reads may be a template.
    renders_strings: bool,
}

/// What a string that looks like a path counts as.
#[derive(Clone, Copy, PartialEq)]
enum Strings {
    Paths,
    PathsInLocal,
    /// Only what functions open counts.
    Nothing,
}

impl<'a> Finder<'a> {
    fn new(frame: &'a Frame<'a>, file: &'a str) -> Self {
        Self { frame, found: Vec::new(), file, line: 1, renders_strings: false }
    }

    pub fn in_module(frame: &'a Frame<'a>, module: &Module<'a>) -> Vec<Mention> {
        let mut finder = Self::new(frame, "");
        let texts = frame.tree.module_files(&module.dir).iter().filter_map(|file| frame.tree.contents(file));
        finder.renders_strings = texts
            .map(|contents| &contents.text)
            .any(|text| text.contains("templatestring") || text.contains("template_file"));
        for (file, syntax) in module.files() {
            finder.file = file;
            syntax.blocks.iter().for_each(|block| finder.top_block(block, module));
        }
        finder.found
    }

    pub fn in_values(frame: &'a Frame<'a>, values: &'a Block) -> Vec<Mention> {
        let mut finder = Self::new(frame, "");
        finder.body(values, &frame.scope(None), Strings::Paths, &[]);
        finder.found
    }

    pub fn in_template(frame: &'a Frame<'a>, file: &'a str, template: &Expr) -> Vec<Mention> {
        let mut finder = Self { line: 0, ..Self::new(frame, file) };
        finder.walk(template, &frame.scope(None), Strings::Nothing);
        finder.found
    }

    pub fn in_unit_file(frame: &'a Frame<'a>, file: &'a str, syntax: &'a Block) -> Vec<Mention> {
        let (mut finder, scope) = (Self::new(frame, file), frame.scope(None));
        syntax.attributes.iter().for_each(|attribute| finder.attribute(attribute, &scope, Strings::Paths, &[]));
        for block in &syntax.blocks {
            match block.kind.as_str() {
                "terraform" => finder.engine_settings(block, &scope),
                "locals" => finder.body(block, &scope, Strings::PathsInLocal, &[]),
                "include" | "dependency" | "dependencies" | "remote_state" => {
                    finder.body(block, &scope, Strings::Nothing, &[])
                }
                _ => finder.body(block, &scope, Strings::Paths, &[]),
            }
        }
        finder.found
    }

    /// The `terraform` block of a Terragrunt file.
    fn engine_settings(&mut self, block: &Block, scope: &Scope<'_>) {
        block.attributes.iter().for_each(|attribute| self.attribute(attribute, scope, Strings::Nothing, &[]));
        for nested in &block.blocks {
            self.body(nested, scope, Strings::Paths, &["required_var_files", "optional_var_files"]);
            self.line = nested.line;
            if nested.kind == "before_hook" {
                self.add("", Use::HidesCode, || format!("the hook {}", code(nested.label())));
            }
            let arguments =
                nested.value("arguments").map_or_else(Value::nothing, |arguments| scope.evaluate(arguments));
            for argument in arguments.leaves() {
                let (flag, file) = argument.split_once('=').unwrap_or(("", argument));
                if (flag.ends_with("-var-file") || flag.ends_with("-backend-config") || is_values(file))
                    && !file.contains('=')
                {
                    self.add(file, Use::Opens, || code("arguments"));
                }
            }
        }
    }

    fn top_block(&mut self, block: &'a Block, module: &Module<'_>) {
        let (scope, kind, name) = (self.frame.scope(Some(block)), block.kind.as_str(), block.label());
        self.line = block.line;
        if runs_a_program(kind, name) {
            self.add("", Use::RunsProgram, || format!("the program of {}", code(&block.labels.join("."))));
        }
        match kind {
            "locals" => self.body(block, &scope, Strings::PathsInLocal, &[]),
            "module" if module.local_source(block).is_none() => self.remote_call(block, &scope),
            // A chart with a repository is no directory.
            _ if block.value("repository").is_some() => self.body(block, &scope, Strings::Paths, &[]),
            _ => self.body(block, &scope, Strings::Paths, opened_by(kind, name)),
        }
        // A `check` block can have one of its own.
        block.blocks("data").for_each(|data| self.top_block(data, module));
    }

    fn remote_call(&mut self, block: &Block, scope: &Scope<'_>) {
        self.add("", Use::HidesCode, || format!("the remote module {}", code(block.label())));
        let names = block.attributes.iter().map(|argument| argument.name.as_str());
        let paths: Vec<&str> = names.filter(|name| is_surely_path(name)).collect();
        self.body(block, scope, Strings::Paths, &paths);
    }

    /// `opened` are the arguments that name a file which is opened.
    fn body(&mut self, block: &Block, scope: &Scope<'_>, strings: Strings, opened: &[&str]) {
        for attribute in &block.attributes {
            let is_no_path = matches!(
                (block.kind.as_str(), attribute.name.as_str()),
                ("module", "source") | ("variable" | "output", "description")
            );
            self.attribute(attribute, scope, if is_no_path { Strings::Nothing } else { strings }, opened);
        }
        for nested in &block.blocks {
            match nested.kind.as_str() {
                "dynamic" => self.body(nested, &scope.in_dynamic(nested), strings, opened),
                // It runs in the apply, and no plan shows what it does.
                "provisioner" => self.body(nested, scope, Strings::Nothing, &[]),
                _ => self.body(nested, scope, strings, opened),
            }
        }
    }

    fn attribute(
        &mut self,
        Attribute { name, line, value }: &Attribute,
        scope: &Scope<'_>,
        strings: Strings,
        opened: &[&str],
    ) {
        self.line = *line;
        let site = || code(&format!("{name} = {}", outline(value)));
        if opened.contains(&name.as_str()) {
            for text in scope.evaluate(value).leaves().into_iter().filter(|text| !text.is_empty()) {
                self.add(&glob_as_text(text), Use::Opens, site);
            }
        } else if strings == Strings::Paths && may_be_path(name) {
            for text in scope.evaluate(value).leaves().into_iter().filter(|text| !text.is_empty()) {
                if looks_like_path(text) {
                    self.add(text, Use::Names, site);
                } else if !text.contains(ANY) {
                    self.add(text, Use::MayName, site);
                }
            }
        }
        self.walk(value, scope, strings);
    }

    fn walk(&mut self, expr: &Expr, scope: &Scope<'_>, strings: Strings) {
        expr.walk(&mut |expr| match expr {
            Expr::Call(name, arguments) if self.opens(expr, name, arguments, scope) => {
                for (at, argument) in arguments.iter().enumerate() {
                    let is_path = at == 0 || name == "fileset";
                    self.walk(argument, scope, if is_path { Strings::Nothing } else { strings });
                }
                false
            }
            Expr::For(each) => {
                self.walk(&each.collection, scope, strings);
                let inner = scope.in_loop(each, &scope.evaluate(&each.collection));
                each.body().for_each(|part| self.walk(part, &inner, strings));
                false
            }
            Expr::Unparsed(text) if text.contains("file") => {
                self.add(&ANY.to_string(), Use::Opens, || "a template that plangate cannot parse".into());
                false
            }
            Expr::Text(text) if self.renders_strings && text.contains("${") && text.contains("file") => {
                self.add(&ANY.to_string(), Use::Opens, || "a template in a string".into());
                false
            }
            _ if strings == Strings::Nothing => true,
            _ => self.strings_in(expr, scope, strings),
        });
    }

    /// Returns whether its parts are still to be looked at.
    fn strings_in(&mut self, expr: &Expr, scope: &Scope<'_>, strings: Strings) -> bool {
        let parts: &[Expr] = match expr {
            Expr::Text(text) => {
                self.words(text, strings);
                return false;
            }
            Expr::Reference(names) if names[0] == "path" || (names[0] == "local" && strings == Strings::Paths) => &[],
            // A whole document, whose pieces are looked at one by one.
            Expr::Template(parts) if parts.len() > MOST_PIECES => return true,
            Expr::Template(parts) => parts,
            Expr::Call(name, parts)
                if matches!(name.as_str(), "format" | "join" | "dirname" | "abspath" | "basename") =>
            {
                parts
            }
            Expr::Call(name, parts) if name.starts_with("get_") || name == "find_in_parent_folders" => parts,
            _ => return true,
        };
        let value = scope.evaluate(expr);
        value.leaves().into_iter().for_each(|text| self.words(text, strings));
        // A part that was worked out is covered, and `path.module` alone would name its whole directory.
        let is_lost = value.texts().all(|text| text == ANY.to_string());
        for part in parts {
            let is_unknown = is_lost || scope.evaluate(part).texts().any(|text| text == ANY.to_string());
            self.walk(part, scope, if is_unknown { strings } else { Strings::Nothing });
        }
        false
    }

    /// Nothing is known to open these, so what is unknown in them does not open the root.
    fn words(&mut self, text: &str, strings: Strings) {
        if !text.contains("./") && !text.contains([TOP, ROOT]) && text != ".." {
            if text.len() > 1
                && text.len() < LONGEST_NAME
                && text.contains(['.', '/'])
                && !text.contains([' ', ANY, INSIDE])
            {
                self.add(text, Use::MayName, String::new);
            }
            return;
        }
        let usage = if strings == Strings::PathsInLocal { Use::NamesInLocal } else { Use::Names };
        let words = text.split(|c: char| c.is_whitespace() || "\"'=".contains(c)).chain([text]);
        for word in words.filter(|word| looks_like_path(word)) {
            self.add(&word.replace(ANY, &INSIDE.to_string()), usage.clone(), || "a path".into());
        }
    }

    /// Returns whether the function opens files.
    fn opens(&mut self, call: &Expr, name: &str, arguments: &[Expr], scope: &Scope<'_>) -> bool {
        let argument = |at: usize| arguments.get(at).map_or_else(Value::any, |argument| scope.evaluate(argument));
        let (files, usage) = match name {
            "run_cmd" => (Value::plain(), Use::RunsProgram),
            "templatefile" => (argument(0), Use::Renders(argument(1))),
            "file" if self.renders_strings => (argument(0), Use::Renders(Value::any())),
            "fileset" => {
                let dir = argument(0).map_texts(|dir| format!("{}/", if dir.is_empty() { "." } else { dir }));
                (dir.followed_by(&argument(1).map_texts(glob_as_text)), Use::Opens)
            }
            _ if name.starts_with("file") || FILE_FUNCTIONS.contains(&name) => (argument(0), Use::Opens),
            _ => return false,
        };
        for file in files.texts().filter(|file| !file.is_empty()) {
            self.add(file, usage.clone(), || code(&outline(call)));
        }
        true
    }

    fn add(&mut self, text: &str, usage: Use, what: impl FnOnce() -> String) {
        let may_be_doubtful = matches!(usage, Use::HidesCode | Use::RunsProgram)
            || text.contains(ANY)
            || (text.contains(INSIDE) && text.contains(".."));
        let site = match self.line {
            _ if !may_be_doubtful => String::new(),
            0 => format!("{} in {}", what(), code(self.file)),
            line => format!("{} at {}", what(), code(&format!("{}:{line}", self.file))),
        };
        self.found.push(Mention { text: text.to_owned(), usage, site });
    }
}

fn looks_like_path(word: &str) -> bool {
    word.contains([TOP, ROOT]) || word.starts_with("./") || word.starts_with("../") || word == ".."
}
