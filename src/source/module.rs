//! Loads one directory of configuration as an engine would.

use super::path;
use super::tree::Tree;
use crate::hcl::{Attribute, Block};

/// Which engine's rules decide the files that make up a module.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// Terraform ignores `.tofu` files.
    Terraform,
    /// OpenTofu loads a `.tofu` file in place of the `.tf` file with the same name.
    OpenTofu,
    /// The engine is not known, so every file is loaded.
    Either,
}

/// The parsed configuration files of one directory.
#[derive(Clone)]
pub struct Module<'a> {
    pub dir: String,
    /// Each file's path and syntax. Override files come first, because their settings win.
    files: Vec<(&'a str, &'a Block)>,
    /// The files that could not be parsed, and the line of the first error in each.
    pub unparsable_files: Vec<(&'a str, usize)>,
    /// The files that only the other engine loads.
    pub ignored: Vec<&'a str>,
}

impl<'a> Module<'a> {
    pub fn load(tree: &'a Tree, dir: &str, dialect: Dialect) -> Self {
        let names = tree.module_files(dir);
        let has_tofu_twin = |file: &str| {
            let twin = file.rsplit_once(".tf").map(|(stem, end)| format!("{stem}.tofu{end}"));
            !is_tofu_file(file) && twin.is_some_and(|twin| names.contains(&twin))
        };
        let mut module =
            Self { dir: dir.to_owned(), files: Vec::new(), unparsable_files: Vec::new(), ignored: Vec::new() };
        for file in names {
            match (dialect, tree.contents(file).map(|contents| &contents.syntax)) {
                (Dialect::Terraform, _) if is_tofu_file(file) => module.ignored.push(file),
                (Dialect::OpenTofu, _) if has_tofu_twin(file) => module.ignored.push(file),
                (_, Some(Ok(syntax))) => module.files.push((file, syntax)),
                (_, Some(Err(error))) => module.unparsable_files.push((file, error.line)),
                (_, None) => module.unparsable_files.push((file, 1)),
            }
        }
        module.files.sort_by_key(|(file, _)| !is_override(file));
        module
    }

    /// The syntax of each file, override files first.
    pub fn syntax(&self) -> impl Iterator<Item = &'a Block> {
        self.files.iter().map(|(_, syntax)| *syntax)
    }

    pub fn files(&self) -> impl Iterator<Item = (&'a str, &'a Block)> {
        self.files.iter().copied()
    }

    /// Whether a plan of the module can contain any resource. A file that could not be parsed may declare some.
    pub fn has_resources(&self) -> bool {
        self.blocks("resource").chain(self.blocks("module")).next().is_some() || !self.unparsable_files.is_empty()
    }

    /// The top-level blocks of one kind, each with its file.
    pub fn blocks(&self, kind: &str) -> impl Iterator<Item = (&'a str, &'a Block)> {
        self.files.iter().flat_map(move |(file, syntax)| syntax.blocks(kind).map(move |block| (*file, block)))
    }

    /// The block with this kind and these labels, and its overrides, each with its file. The overrides come first.
    pub fn blocks_named(&self, kind: &str, labels: &[&str]) -> Vec<(&'a str, &'a Block)> {
        self.blocks(kind).filter(|(_, block)| block.labels == labels).collect()
    }

    /// The `variable` blocks that are, or may be, `sensitive` or `ephemeral`.
    pub fn sensitive_variables(&self) -> impl Iterator<Item = &'a Block> {
        let variables = self.blocks("variable").map(|(_, block)| block);
        variables.filter(|block| block.may_be_true("sensitive") || block.may_be_true("ephemeral"))
    }

    /// The definition of `local.<name>`, with its file.
    pub fn local(&self, name: &str) -> Option<(&'a str, &'a Attribute)> {
        self.blocks("locals").find_map(|(file, block)| Some((file, block.attribute(name)?)))
    }

    /// The blocks of one kind inside `terraform` blocks.
    pub fn terraform_settings(&self, kind: &str) -> impl Iterator<Item = (&'a str, &'a Block)> {
        self.blocks("terraform").flat_map(move |(file, block)| block.blocks(kind).map(move |inner| (file, inner)))
    }

    /// The `backend` or `cloud` block, with its file.
    pub fn backend(&self) -> Option<(&'a str, &'a Block)> {
        self.terraform_settings("backend").chain(self.terraform_settings("cloud")).next()
    }

    /// The directory that a `module` block calls, if it is in the repository.
    pub fn local_source(&self, call: &Block) -> Option<String> {
        self.local_dir(call.text("source")?)
    }

    /// The directory that a `source` string names, if the string is a local path such as `../network`.
    pub fn local_dir(&self, source: &str) -> Option<String> {
        let source = source.replace('\\', "/");
        (source.starts_with("./") || source.starts_with("../")).then(|| path::join(&self.dir, &source))
    }
}

/// Whether a `backend` or `cloud` block keeps the state on HCP Terraform or Terraform Enterprise.
pub fn is_hosted_backend(block: &Block) -> bool {
    block.kind == "cloud" || block.label() == "remote"
}

/// Whether the blocks of `file` override those of the module's other files.
pub fn is_override(file: &str) -> bool {
    path::name(file).split_once('.').is_some_and(|(stem, _)| stem == "override" || stem.ends_with("_override"))
}

/// Whether only OpenTofu loads `file`.
pub fn is_tofu_file(file: &str) -> bool {
    file.ends_with(".tofu") || file.ends_with(".tofu.json")
}
