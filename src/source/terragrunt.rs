//! Reads a Terragrunt unit: what it includes, reads and depends on, and where its module is.

use std::collections::{BTreeSet, VecDeque};

use super::kinds::{AUTOINCLUDE_FILE, EXCLUDES_FILE, JSON_UNIT_FILE, UNIT_FILE};
use super::own_repository::GitSource;
use super::path;
use super::reads::{EvalFrame, FileMention, FileRead, FrameKind, MentionFinder, PathPattern, PossibleValues};
use super::tree::Tree;
use crate::hcl::{Attribute, Block, Expr};
use crate::text::code;

/// What a unit's `terragrunt.hcl`, and the files that it brings in, say about the unit.
#[derive(Default)]
pub struct Unit<'a> {
    /// The unit's own files and those that it includes, each before the files that it wins over. The `.hcl` files that
    /// any of them read are among them too.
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
    /// The directories that the unit may depend on.
    pub dependencies: BTreeSet<String>,
    /// Those of them that the unit depends on whatever its conditions come to.
    pub certain_dependencies: BTreeSet<String>,
    /// The name and directory of each `dependency` block.
    pub dependency_blocks: Vec<(String, String)>,
    /// Whether part of the unit is unknown, because a file could not be parsed or a path could not be worked out.
    pub is_opaque: bool,
    /// Whether the unit has files that are not in `files`, because they could not be found or parsed.
    pub has_unknown_files: bool,
    /// The names of the `dependency` blocks that a file has settled, so that the files which it wins over do not count.
    settled_dependencies: BTreeSet<String>,
    /// The names of the `dependency` blocks that have a condition.
    conditional_dependencies: BTreeSet<String>,
}

/// How a file's blocks count for the unit.
#[derive(Clone, Copy, PartialEq)]
enum FileRole {
    Merged,
    /// The unit only takes values from the file.
    Read,
}

/// One of a unit's files.
struct UnitFile<'a> {
    name: &'a str,
    /// The directory that Terragrunt treats as the current one while it evaluates this file.
    here: &'a str,
    frame: &'a EvalFrame<'a>,
    role: FileRole,
}

impl<'a> Unit<'a> {
    /// The unit in `dir`, or `None` if the directory is not a unit.
    pub fn in_dir(tree: &'a Tree, dir: &str) -> Option<Self> {
        tree.is_unit(dir).then(|| Self::read(tree, dir))
    }

    /// Reads the unit in `dir`, with every file that it includes or reads.
    pub fn read(tree: &'a Tree, dir: &str) -> Self {
        let mut unit = Self::default();
        let own_files = [AUTOINCLUDE_FILE, UNIT_FILE].map(|name| path::join(dir, name));
        let mut queue = VecDeque::from(own_files.map(|file| (file, dir.to_owned(), FileRole::Merged)));
        let json_file = path::join(dir, JSON_UNIT_FILE);
        if tree.exists(&json_file) {
            unit.mark_file_unknown(format!("{}, which plangate cannot parse", code(&json_file)));
        }
        let lists = path::ancestors(dir).map(|above| path::join(above, EXCLUDES_FILE));
        unit.reads.extend(lists.filter(|list| tree.exists(list)).map(PathPattern::Exact).map(FileRead::maybe));
        while let Some((name, here, role)) = queue.pop_front() {
            if unit.files.iter().any(|(seen, _)| *seen == name) {
                continue;
            }
            unit.reads.push(FileRead::certain(name.clone()));
            let syntax = match tree.contents(&name).map(|contents| &contents.syntax) {
                Some(Ok(syntax)) => syntax,
                Some(Err(error)) => {
                    unit.mark_file_unknown(format!(
                        "{}, which plangate cannot parse",
                        code(&format!("{name}:{}", error.line))
                    ));
                    continue;
                }
                None => continue,
            };
            let frame = EvalFrame::new(tree, path::parent(&name), FrameKind::Unit { unit: dir, here: &here, syntax });
            let file = UnitFile { name: &name, here: &here, frame: &frame, role };
            // The last included file wins, so it is read first.
            let included = unit.read_blocks(syntax, &file).into_iter().rev();
            queue.extend(included.map(|(included, role)| (included, here.clone(), role)));
            // In an included file, a relative path starts from either directory, depending on the function.
            let dirs = BTreeSet::from([dir, &here, frame.dir]);
            for mention in MentionFinder::in_unit_file(&frame, &name, syntax) {
                for dir in &dirs {
                    let configs = mention.read(tree, dir).map(|read| unit.hcl_files_in(tree, read)).unwrap_or_default();
                    queue.extend(
                        configs
                            .into_iter()
                            .map(|config| (config.clone(), path::parent(&config).to_owned(), FileRole::Read)),
                    );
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
    fn read_blocks(&mut self, syntax: &Block, file: &UnitFile<'_>) -> Vec<(String, FileRole)> {
        let mut included = Vec::new();
        for block in &syntax.blocks {
            match (block.kind.as_str(), block.attribute("path").or(block.attribute("source"))) {
                ("include", Some(attribute)) => {
                    let role =
                        if block.text("merge_strategy") == Some("no_merge") { FileRole::Read } else { file.role };
                    let paths = self.paths(&file.evaluate(attribute), attribute, file);
                    self.has_unknown_files |= paths.is_empty();
                    included.extend(paths.into_iter().map(|path| (path, role)));
                }
                ("terraform", Some(attribute)) if !self.has_source && file.role == FileRole::Merged => {
                    self.read_source(&file.evaluate(attribute), attribute, file)
                }
                ("dependency", _) => self.read_dependency(block, file),
                ("dependencies", _) => _ = self.add_dependencies(block.attribute("paths"), file, true),
                _ => {}
            }
        }
        self.includes.extend(included.iter().map(|(path, _)| path.clone()));
        included
    }

    fn read_dependency(&mut self, block: &Block, file: &UnitFile<'_>) {
        let (name, is_merged) = (block.label().to_owned(), file.role == FileRole::Merged);
        if is_merged && self.settled_dependencies.contains(&name) {
            return;
        }
        let condition = block.attribute("enabled").map(|enabled| file.evaluate(enabled));
        let is_disabled = condition.as_ref().is_some_and(|condition| condition.exact_text() == Some("false"))
            && !self.conditional_dependencies.contains(&name);
        self.conditional_dependencies.extend(condition.map(|_| name.clone()));
        if is_merged && (is_disabled || block.attribute("config_path").is_some()) {
            self.settled_dependencies.insert(name.clone());
        }
        if !is_disabled {
            // A deep merge can take the condition from an included file, which is read later.
            let is_certain = !self.conditional_dependencies.contains(&name) && !file.may_merge_deeply();
            let dirs = self.add_dependencies(block.attribute("config_path"), file, is_certain);
            self.dependency_blocks.extend(dirs.into_iter().map(|dir| (name.clone(), dir)));
        }
    }

    /// Records the directories that `paths` names as dependencies, and returns them.
    fn add_dependencies(&mut self, paths: Option<&Attribute>, file: &UnitFile<'_>, is_certain: bool) -> Vec<String> {
        let Some(attribute) = paths else { return Vec::new() };
        let value = file.evaluate(attribute);
        let as_dir = |named: String| if named.ends_with(".hcl") { path::parent(&named).to_owned() } else { named };
        let dirs = Vec::from_iter(self.paths(&value, attribute, file).into_iter().map(as_dir));
        let has_alternatives = attribute.value.any(|part| matches!(part, Expr::Conditional(..) | Expr::For(_)))
            || (attribute.name == "config_path" && dirs.len() > 1);
        if is_certain && !has_alternatives && file.role == FileRole::Merged {
            self.certain_dependencies.extend(dirs.iter().cloned());
        }
        self.dependencies.extend(dirs.iter().cloned());
        dirs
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

    fn mark_file_unknown(&mut self, reason: String) {
        self.has_unknown_files = true;
        self.mark_opaque(reason);
    }

    /// Records that part of the unit is unknown, so the unit may read any file. `reason` says why, as prose.
    fn mark_opaque(&mut self, reason: String) {
        self.is_opaque = true;
        self.reads.push(FileRead::of_anything(reason));
    }
}

impl UnitFile<'_> {
    fn evaluate(&self, attribute: &Attribute) -> PossibleValues {
        self.frame.scope(None).evaluate(&attribute.value)
    }

    fn may_merge_deeply(&self) -> bool {
        let syntax = self.frame.tree.syntax(self.name);
        syntax.is_some_and(|syntax| syntax.blocks("include").any(|block| block.text("merge_strategy") == Some("deep")))
    }

    /// The `file:line` of `attribute`, formatted as code for a message.
    fn site(&self, attribute: &Attribute) -> String {
        code(&format!("{}:{}", self.name, attribute.line))
    }
}
