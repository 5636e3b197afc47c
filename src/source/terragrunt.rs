//! Reads a Terragrunt unit: what it includes, reads and depends on, and where its module is.

use std::collections::BTreeSet;

use super::kinds::UNIT_FILE;
use super::own_repository::GitSource;
use super::path;
use super::reads::{EvalFrame, FileMention, FileRead, FrameKind, MentionFinder, PathPattern, PossibleValues};
use super::tree::Tree;
use crate::hcl::{Attribute, Block};
use crate::text::code;

/// What a unit's `terragrunt.hcl`, and the files that it brings in, say about the unit.
#[derive(Default)]
pub struct Unit<'a> {
    /// The unit's own file, the files that it includes, and the `.hcl` files that any of those read.
    pub files: Vec<(String, &'a Block)>,
    /// The paths that `include` blocks name.
    pub includes: Vec<String>,
    pub reads: Vec<FileRead>,
    /// The places where the unit names files, each with a directory that the path may be relative to.
    pub mentions: Vec<(FileMention, String)>,
    /// The directory of the unit's module, if the module is in the repository.
    pub module: Option<String>,
    /// Whether a `terraform` block sets a `source`, local or remote.
    pub has_source: bool,
    /// The unit's `source`, if that names a git repository.
    pub git_source: Option<String>,
    /// The directories that `dependency` and `dependencies` blocks name.
    pub dependencies: BTreeSet<String>,
    /// The name and directory of each `dependency` block.
    pub dependency_blocks: Vec<(String, String)>,
    /// Whether part of the unit is unknown, because a file could not be parsed or a path could not be worked out.
    pub is_opaque: bool,
}

/// One of a unit's files.
struct UnitFile<'a> {
    name: &'a str,
    /// The directory that Terragrunt treats as the current one while it evaluates this file.
    here: &'a str,
    frame: &'a EvalFrame<'a>,
}

impl<'a> Unit<'a> {
    /// The unit in `dir`, or `None` if the directory is not a unit.
    pub fn in_dir(tree: &'a Tree, dir: &str) -> Option<Self> {
        tree.is_unit(dir).then(|| Self::read(tree, dir))
    }

    /// Reads the unit in `dir`, with every file that it includes or reads.
    pub fn read(tree: &'a Tree, dir: &str) -> Self {
        let mut unit = Self::default();
        let mut queue = std::collections::VecDeque::from([(path::join(dir, UNIT_FILE), dir.to_owned())]);
        while let Some((name, here)) = queue.pop_front() {
            if unit.files.iter().any(|(seen, _)| *seen == name) {
                continue;
            }
            unit.reads.push(FileRead::certain(name.clone()));
            let syntax = match tree.contents(&name).map(|contents| &contents.syntax) {
                Some(Ok(syntax)) => syntax,
                Some(Err(error)) => {
                    unit.mark_opaque(format!(
                        "{}, which plangate cannot parse",
                        code(&format!("{name}:{}", error.line))
                    ));
                    continue;
                }
                None => continue,
            };
            let frame = EvalFrame::new(tree, path::parent(&name), FrameKind::Unit { unit: dir, here: &here, syntax });
            let file = UnitFile { name: &name, here: &here, frame: &frame };
            // The last included file wins, so it is read first.
            queue.extend(unit.read_blocks(syntax, &file).into_iter().rev().map(|included| (included, here.clone())));
            // In an included file, a relative path starts from either directory, depending on the function.
            let dirs = BTreeSet::from([dir, &here, frame.dir]);
            for mention in MentionFinder::in_unit_file(&frame, &name, syntax) {
                for dir in &dirs {
                    let configs = mention.read(tree, dir).map(|read| unit.hcl_files_in(tree, read)).unwrap_or_default();
                    queue.extend(configs.into_iter().map(|config| (config.clone(), path::parent(&config).to_owned())));
                    unit.mentions.push((mention.clone(), (*dir).to_owned()));
                }
            }
            unit.files.push((name.clone(), syntax));
        }
        unit
    }

    /// The `.hcl` files that `read` matches, which can read more files in turn. If they could be anywhere, the unit is
    /// assumed to read any file.
    fn hcl_files_in(&mut self, tree: &Tree, read: FileRead) -> Vec<String> {
        match (&read.pattern, read.guess_reason) {
            (PathPattern::Exact(file), _) if file.ends_with(".hcl") => vec![file.clone()],
            (PathPattern::Between(_, end), _) if end.ends_with(".hcl") => read.pattern.files(tree),
            (PathPattern::Ending(end), Some(reason)) if end.ends_with(".hcl") => {
                self.reads.push(FileRead::of_anything(reason));
                Vec::new()
            }
            _ => Vec::new(),
        }
    }

    /// Records the includes, source and dependencies of one file. Returns the files that the file includes.
    fn read_blocks(&mut self, syntax: &Block, file: &UnitFile<'_>) -> Vec<String> {
        let mut included = Vec::new();
        for block in &syntax.blocks {
            for attribute in &block.attributes {
                let value = || file.frame.scope(None).evaluate(&attribute.value);
                match (block.kind.as_str(), attribute.name.as_str()) {
                    ("include", "path") => included.extend(self.paths(&value(), attribute, file)),
                    ("terraform", "source") if !self.has_source => self.read_source(&value(), attribute, file),
                    ("dependency", "config_path") | ("dependencies", "paths") => {
                        let dirs = self.paths(&value(), attribute, file);
                        let as_dir = |named: &String| {
                            if named.ends_with(".hcl") { path::parent(named) } else { named }.to_owned()
                        };
                        self.dependencies.extend(dirs.iter().map(as_dir));
                        if block.kind == "dependency" {
                            self.dependency_blocks
                                .extend(dirs.iter().map(|dir| (block.label().to_owned(), as_dir(dir))));
                        }
                    }
                    _ => {}
                }
            }
        }
        self.includes.extend(included.iter().cloned());
        included
    }

    fn read_source(&mut self, source: &PossibleValues, attribute: &Attribute, file: &UnitFile<'_>) {
        self.has_source = true;
        self.git_source = source.exact_text().filter(|text| GitSource::parse(text).is_some()).map(str::to_owned);
        if let Some(dir) =
            self.git_source.as_ref().and_then(|text| file.frame.tree.own_repository.dir_on_target_branch(text))
        {
            self.module = Some(dir);
            return;
        }
        if !source.may_be_local_source() {
            let reason = format!("the remote module at {}", file.site(attribute));
            return self.reads.push(FileRead { guess_reason: Some(reason), ..FileRead::maybe(PathPattern::DataFiles) });
        }
        match <[String; 1]>::try_from(self.paths(source, attribute, file)) {
            Ok([dir]) => self.module = Some(dir),
            Err(_) => self.mark_opaque(format!("the computed `source` at {}", file.site(attribute))),
        }
    }

    /// The exact paths in `value`. A path that cannot be worked out makes the unit opaque.
    fn paths(&mut self, value: &PossibleValues, attribute: &Attribute, file: &UnitFile<'_>) -> Vec<String> {
        let mut paths = Vec::new();
        for pattern in value.nested_texts().into_iter().filter_map(|text| PathPattern::of(text, file.here)) {
            match pattern {
                PathPattern::Exact(path) => paths.push(path),
                _ => self.mark_opaque(format!("the computed {} at {}", code(&attribute.name), file.site(attribute))),
            }
        }
        paths
    }

    /// Records that part of the unit is unknown, so the unit may read any file. `reason` says why, as prose.
    fn mark_opaque(&mut self, reason: String) {
        self.is_opaque = true;
        self.reads.push(FileRead::of_anything(reason));
    }
}

impl UnitFile<'_> {
    /// The `file:line` of `attribute`, formatted as code for a message.
    fn site(&self, attribute: &Attribute) -> String {
        code(&format!("{}:{}", self.name, attribute.line))
    }
}
