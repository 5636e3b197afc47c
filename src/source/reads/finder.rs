//! Searches a module, a variable file, a Terragrunt file or a template for every place that names a file.

use super::arguments::{is_surely_path, may_be_path, opened_arguments, runs_a_program};
use super::mention::{FileMention, MentionKind};
use super::pattern::glob_as_text;
use super::scope::{EvalFrame, EvalScope};
use super::value::{ANY_SUBPATH, ANY_TEXT, PossibleValues, REPO_DIR, ROOT_DIR};
use crate::hcl::{Attribute, Block, Expr, Referent};
use crate::source::kinds::is_var_file;
use crate::source::module::Module;
use crate::text::{clip, code};

/// The functions that open a file, besides those whose name starts with `file`.
const FILE_FUNCTIONS: [&str; 5] =
    ["direxists", "mark_as_read", "read_terragrunt_config", "read_tfvars_file", "sops_decrypt_file"];
/// A string of this length or more is not tried as a file name, unless it looks like a path.
const MAX_NAME_LENGTH: usize = 200;
/// A string template with more parts than this is taken for a document, and is not evaluated as a path.
const MAX_TEMPLATE_PARTS: usize = 50;

/// Walks the expressions of one frame, and collects the places that name files.
pub struct MentionFinder<'a> {
    frame: &'a EvalFrame<'a>,
    found: Vec<FileMention>,
    /// The file that is being searched.
    file: &'a str,
    /// The line that is being searched, or 0 in a template, where lines are not known.
    line: usize,
    /// The module uses `templatestring` or `template_file`, so any file that it reads may be a template.
    renders_strings: bool,
}

/// How to treat a string that looks like a path, but is not passed to anything known to open it.
#[derive(Clone, Copy, PartialEq)]
enum StringHandling {
    /// The string may name a file that is read.
    Paths,
    /// The string is in a local, so it may name a file or only serve to build other paths.
    PathsInLocal,
    /// The string is ignored. Only the paths that functions open count.
    Ignored,
}

impl<'a> MentionFinder<'a> {
    fn new(frame: &'a EvalFrame<'a>, file: &'a str) -> Self {
        Self { frame, found: Vec::new(), file, line: 1, renders_strings: false }
    }

    pub fn in_module(frame: &'a EvalFrame<'a>, module: &Module<'a>) -> Vec<FileMention> {
        let mut finder = Self::new(frame, "");
        let texts = frame.tree.module_files(&module.dir).iter().filter_map(|file| frame.tree.contents(file));
        finder.renders_strings = texts
            .map(|contents| &contents.text)
            .any(|text| text.contains("templatestring") || text.contains("template_file"));
        for (file, syntax) in module.files() {
            finder.file = file;
            syntax.blocks.iter().for_each(|block| finder.search_top_block(block, module));
        }
        finder.found
    }

    /// The mentions in a variable file or a backend file.
    pub fn in_variable_file(frame: &'a EvalFrame<'a>, values: &'a Block) -> Vec<FileMention> {
        let mut finder = Self::new(frame, "");
        finder.search_body(values, &frame.scope(None), StringHandling::Paths, &[]);
        finder.found
    }

    pub fn in_template(frame: &'a EvalFrame<'a>, file: &'a str, template: &Expr) -> Vec<FileMention> {
        let mut finder = Self { line: 0, ..Self::new(frame, file) };
        finder.search_expr(template, &frame.scope(None), StringHandling::Ignored);
        finder.found
    }

    /// The mentions in a Terragrunt unit's own file, or in a file that the unit includes or reads.
    pub fn in_unit_file(frame: &'a EvalFrame<'a>, file: &'a str, syntax: &'a Block) -> Vec<FileMention> {
        let (mut finder, scope) = (Self::new(frame, file), frame.scope(None));
        syntax
            .attributes
            .iter()
            .for_each(|attribute| finder.search_attribute(attribute, &scope, StringHandling::Paths, &[]));
        for block in &syntax.blocks {
            match block.kind.as_str() {
                "terraform" => finder.search_terraform_block(block, &scope),
                "locals" => finder.search_body(block, &scope, StringHandling::PathsInLocal, &[]),
                "include" | "dependency" | "dependencies" | "remote_state" => {
                    finder.search_body(block, &scope, StringHandling::Ignored, &[])
                }
                _ => finder.search_body(block, &scope, StringHandling::Paths, &[]),
            }
        }
        finder.found
    }

    /// Searches the `terraform` block of a Terragrunt file, with its hooks and extra arguments.
    fn search_terraform_block(&mut self, block: &Block, scope: &EvalScope<'_>) {
        block
            .attributes
            .iter()
            .for_each(|attribute| self.search_attribute(attribute, scope, StringHandling::Ignored, &[]));
        for nested in &block.blocks {
            self.search_body(nested, scope, StringHandling::Paths, &["required_var_files", "optional_var_files"]);
            self.line = nested.line;
            if nested.kind == "before_hook" {
                self.add("", MentionKind::CallsUnseenCode, || format!("the hook {}", code(nested.label())));
            }
            let arguments =
                nested.value("arguments").map_or_else(PossibleValues::nothing, |arguments| scope.evaluate(arguments));
            for argument in arguments.nested_texts() {
                let (flag, file) = argument.split_once('=').unwrap_or(("", argument));
                let takes_file = flag.ends_with("-var-file") || flag.ends_with("-backend-config") || is_var_file(file);
                let is_inline_setting = file.contains('=');
                if takes_file && !is_inline_setting {
                    self.add(file, MentionKind::Opens, || code("arguments"));
                }
            }
        }
    }

    /// Searches a top-level block of a module.
    fn search_top_block(&mut self, block: &'a Block, module: &Module<'_>) {
        let (scope, kind, name) = (self.frame.scope(Some(block)), block.kind.as_str(), block.label());
        self.line = block.line;
        if runs_a_program(kind, name) {
            self.add("", MentionKind::RunsProgram, || format!("the program of {}", code(&block.labels.join("."))));
        }
        match kind {
            "locals" => self.search_body(block, &scope, StringHandling::PathsInLocal, &[]),
            "module" if module.local_source(block).is_none() => self.search_remote_call(block, &scope),
            // A Helm chart that comes from a repository is not a local directory.
            _ if block.value("repository").is_some() => self.search_body(block, &scope, StringHandling::Paths, &[]),
            _ => self.search_body(block, &scope, StringHandling::Paths, opened_arguments(kind, name)),
        }
        // A `check` block can hold a data source of its own.
        block.blocks("data").for_each(|data| self.search_top_block(data, module));
    }

    /// Searches a `module` block whose source is not a local path.
    fn search_remote_call(&mut self, block: &Block, scope: &EvalScope<'_>) {
        self.add("", MentionKind::CallsUnseenCode, || format!("the remote module {}", code(block.label())));
        let names = block.attributes.iter().map(|argument| argument.name.as_str());
        let paths: Vec<&str> = names.filter(|name| is_surely_path(name)).collect();
        self.search_body(block, scope, StringHandling::Paths, &paths);
    }

    /// Searches a block's attributes and nested blocks. `opened` lists the arguments whose value is known to be opened.
    fn search_body(&mut self, block: &Block, scope: &EvalScope<'_>, strings: StringHandling, opened: &[&str]) {
        for attribute in &block.attributes {
            let is_never_path = matches!(
                (block.kind.as_str(), attribute.name.as_str()),
                ("module", "source") | ("variable" | "output", "description")
            );
            self.search_attribute(
                attribute,
                scope,
                if is_never_path { StringHandling::Ignored } else { strings },
                opened,
            );
        }
        for nested in &block.blocks {
            match nested.kind.as_str() {
                "dynamic" => self.search_body(nested, &scope.in_dynamic(nested), strings, opened),
                // A provisioner runs during the apply, and no plan shows what it does.
                "provisioner" => self.search_body(nested, scope, StringHandling::Ignored, &[]),
                _ => self.search_body(nested, scope, strings, opened),
            }
        }
    }

    fn search_attribute(
        &mut self,
        Attribute { name, line, value, .. }: &Attribute,
        scope: &EvalScope<'_>,
        strings: StringHandling,
        opened: &[&str],
    ) {
        self.line = *line;
        let site = || code(&format!("{name} = {}", without_literals(value)));
        if opened.contains(&name.as_str()) {
            for text in scope.evaluate(value).nested_texts().into_iter().filter(|text| !text.is_empty()) {
                self.add(&glob_as_text(text), MentionKind::Opens, site);
            }
        } else if strings == StringHandling::Paths && may_be_path(name) {
            for text in scope.evaluate(value).nested_texts().into_iter().filter(|text| !text.is_empty()) {
                if looks_like_path(text) {
                    self.add(text, MentionKind::LooksLikePath, site);
                } else if !text.contains(ANY_TEXT) {
                    self.add(text, MentionKind::MayBeFileName, site);
                }
            }
        }
        self.search_expr(value, scope, strings);
    }

    /// Searches an expression and everything within it.
    fn search_expr(&mut self, expr: &Expr, scope: &EvalScope<'_>, strings: StringHandling) {
        expr.walk(&mut |expr| match expr {
            Expr::Call(name, arguments) if self.record_opened_files(expr, name, arguments, scope) => {
                for (at, argument) in arguments.iter().enumerate() {
                    let is_path = at == 0 || name == "fileset";
                    self.search_expr(argument, scope, if is_path { StringHandling::Ignored } else { strings });
                }
                false
            }
            Expr::For(each) => {
                self.search_expr(&each.collection, scope, strings);
                let inner = scope.in_for(each, scope.evaluate(&each.collection));
                each.body().for_each(|part| self.search_expr(part, &inner, strings));
                false
            }
            Expr::Unparsed(text) if text.contains("file") => {
                self.add(&ANY_TEXT.to_string(), MentionKind::Opens, || "a template that plangate cannot parse".into());
                false
            }
            Expr::Text(text) if self.renders_strings && text.contains("${") && text.contains("file") => {
                self.add(&ANY_TEXT.to_string(), MentionKind::Opens, || "a template in a string".into());
                false
            }
            _ if strings == StringHandling::Ignored => true,
            _ => self.search_strings(expr, scope, strings),
        });
    }

    /// Records the paths among the strings that `expr` builds. Returns whether the caller must still search its parts.
    fn search_strings(&mut self, expr: &Expr, scope: &EvalScope<'_>, strings: StringHandling) -> bool {
        let parts: &[Expr] = match expr {
            Expr::Text(text) => {
                self.record_words(text, strings);
                return false;
            }
            Expr::Reference(reference) => {
                let resolved = scope.names.resolve(reference);
                let is_local = matches!(resolved.referent, Referent::Local(_));
                if resolved.is_directory() || (is_local && strings == StringHandling::Paths) {
                    // Whichever member an index selects, the strings of the whole collection cover it.
                    let collection = scope.evaluate(&Expr::Reference(Box::new(reference.before_first_index())));
                    collection.nested_texts().into_iter().for_each(|text| self.record_words(text, strings));
                }
                return true;
            }
            // A template with so many parts is a whole document, so its parts are searched one by one.
            Expr::Template(parts) if parts.len() > MAX_TEMPLATE_PARTS => return true,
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
        value.nested_texts().into_iter().for_each(|text| self.record_words(text, strings));
        // A part that could be evaluated is covered by the whole value. Recording the part again would be too wide,
        // because `path.module` alone names its whole directory.
        let is_wholly_unknown = value.texts().all(|text| text == ANY_TEXT.to_string());
        for part in parts {
            let is_unknown = is_wholly_unknown || scope.evaluate(part).texts().any(|text| text == ANY_TEXT.to_string());
            self.search_expr(part, scope, if is_unknown { strings } else { StringHandling::Ignored });
        }
        false
    }

    /// Records the words of `text` that may be paths. Nothing is known to open them, so their unknown parts are assumed
    /// to stay within a directory. Otherwise any such string would make the root depend on every file.
    fn record_words(&mut self, text: &str, strings: StringHandling) {
        let has_path_syntax = text.contains("./") || text.contains([REPO_DIR, ROOT_DIR]) || text == "..";
        if !has_path_syntax {
            let has_name_length = text.len() > 1 && text.len() < MAX_NAME_LENGTH;
            let may_be_file_name =
                has_name_length && text.contains(['.', '/']) && !text.contains([' ', ANY_TEXT, ANY_SUBPATH]);
            if may_be_file_name {
                self.add(text, MentionKind::MayBeFileName, String::new);
            }
            return;
        }
        let usage = if strings == StringHandling::PathsInLocal {
            MentionKind::LooksLikePathInLocal
        } else {
            MentionKind::LooksLikePath
        };
        let words = text.split(|c: char| c.is_whitespace() || "\"'=".contains(c)).chain([text]);
        for word in words.filter(|word| looks_like_path(word)) {
            self.add(&word.replace(ANY_TEXT, &ANY_SUBPATH.to_string()), usage.clone(), || "a path".into());
        }
    }

    /// Records the files that a function call opens. Returns whether the function is one that opens files.
    fn record_opened_files(&mut self, call: &Expr, name: &str, arguments: &[Expr], scope: &EvalScope<'_>) -> bool {
        let argument =
            |at: usize| arguments.get(at).map_or_else(PossibleValues::any, |argument| scope.evaluate(argument));
        let (files, usage) = match name {
            "run_cmd" => (PossibleValues::any_name(), MentionKind::RunsProgram),
            "templatefile" => (argument(0), MentionKind::Renders(argument(1))),
            "file" if self.renders_strings => (argument(0), MentionKind::Renders(PossibleValues::any())),
            "fileset" => {
                let dir = argument(0).map_texts(|dir| format!("{}/", if dir.is_empty() { "." } else { dir }));
                (dir.concat(&argument(1).map_texts(glob_as_text)), MentionKind::Opens)
            }
            _ if name.starts_with("file") || FILE_FUNCTIONS.contains(&name) => (argument(0), MentionKind::Opens),
            _ => return false,
        };
        for file in files.texts().filter(|file| !file.is_empty()) {
            self.add(file, usage.clone(), || code(&without_literals(call)));
        }
        true
    }

    /// Records a mention at the current line. `describe` is only called if the user may need to be told of the mention.
    fn add(&mut self, text: &str, usage: MentionKind, describe: impl FnOnce() -> String) {
        let may_match_anywhere = matches!(usage, MentionKind::CallsUnseenCode | MentionKind::RunsProgram)
            || text.contains(ANY_TEXT)
            || (text.contains(ANY_SUBPATH) && text.contains(".."));
        let site = match self.line {
            _ if !may_match_anywhere => String::new(),
            0 => format!("{} in {}", describe(), code(self.file)),
            line => format!("{} at {}", describe(), code(&format!("{}:{line}", self.file))),
        };
        self.found.push(FileMention { text: text.to_owned(), usage, site });
    }
}

fn looks_like_path(word: &str) -> bool {
    word.contains([REPO_DIR, ROOT_DIR]) || word.starts_with("./") || word.starts_with("../") || word == ".."
}

/// Spells an expression for the message that says why a root may read any file. Names are kept, but literals are left
/// out because they can be secrets.
fn without_literals(expr: &Expr) -> String {
    let in_template = |part: &Expr| match part {
        Expr::Text(text) if text.chars().all(|c| matches!(c, '.' | '/')) => text.clone(),
        Expr::Text(text) if text.starts_with('/') => "/…".to_owned(),
        Expr::Text(_) => "…".to_owned(),
        part => format!("${{{}}}", without_literals(part)),
    };
    let whole = match expr {
        Expr::Reference(reference) if reference.has_index() => format!("{}[…]", reference.dotted_name()),
        Expr::Reference(reference) => reference.dotted_name(),
        Expr::Template(parts) => format!("\"{}\"", parts.iter().map(in_template).collect::<String>()),
        Expr::Call(name, arguments) => {
            format!("{name}({})", arguments.iter().map(without_literals).collect::<Vec<_>>().join(", "))
        }
        Expr::List(items) => format!("[{}]", items.iter().map(without_literals).collect::<Vec<_>>().join(", ")),
        Expr::Access(start, _) => format!("{}[…]", without_literals(start)),
        _ => "…".to_owned(),
    };
    clip(&whole, 100).into_owned()
}
