//! Holds the list of files in one commit, and the parsed contents of the files that configure something.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Bound;
use std::sync::{Arc, LazyLock, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use regex::Regex;
use sha2::{Digest, Sha256};

use super::kinds::{
    JSON_UNIT_FILE, STACK_FILE, UNIT_FILE, configures_engine, is_cache, is_configuration, is_stack_file, is_var_file,
    is_version_file, may_be_backend,
};
use super::own_repository::{GitSource, OwnRepository};
use super::path;
use super::root_id::RootKind;
use crate::hcl::{self, Block, Expr, SyntaxError};

/// The most symbolic links that a path may pass through before it counts as a loop.
const MAX_LINKS: usize = 40;

/// The prefix of the made-up id of an untracked file, whose contents are on disk.
pub const ON_DISK: &str = "disk:";

/// The prefix of the id of a file that a program has written.
const GENERATED: &str = "generated:";

/// What a tree records about one file, apart from its contents.
#[derive(Clone, Debug, PartialEq)]
pub struct TreeEntry {
    /// An id that is equal for files with equal contents.
    pub id: String,
    pub is_link: bool,
    /// The executable bit, which matters because an archive made from the file records it.
    pub is_executable: bool,
}

impl TreeEntry {
    /// An entry for a regular file that is not executable.
    pub fn plain(id: String) -> Self {
        Self { id, is_link: false, is_executable: false }
    }
}

/// A file's text, and the result of parsing it.
pub struct FileContents {
    pub text: String,
    pub syntax: Result<Block, SyntaxError>,
}

impl FileContents {
    pub fn read(file: &str, bytes: &[u8]) -> Self {
        let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
        let syntax = match file {
            _ if file.ends_with(".json") => hcl::parse_json(&text),
            _ if is_version_file(file) => Ok(Block::default()),
            _ => hcl::parse(&text),
        };
        Self { text, syntax }
    }
}

/// Finds the variable files that are recognised by what they hold. That needs modules, which are built on a tree.
type VarFileFinder = fn(&Tree) -> BTreeSet<String>;

/// The files of one side. Every path is relative to the top of the repository.
#[derive(Default)]
pub struct Tree {
    entries: Arc<BTreeMap<String, TreeEntry>>,
    /// The parsed files by entry id. The other trees of the run share this map.
    contents: Arc<HashMap<String, FileContents>>,
    /// The parsed files that a program has written, by entry id.
    generated: HashMap<String, FileContents>,
    /// The target of each symbolic link.
    links: BTreeMap<String, String>,
    /// Each directory's configuration files.
    modules: BTreeMap<String, Vec<String>>,
    /// The files that may hold variables, backend settings or a stack, by the nearest directory of configuration above.
    settings: BTreeMap<Option<String>, Vec<String>>,
    /// The templates that have been added with `add_template`, by their real path.
    templates: HashMap<String, Expr>,
    /// The variable files that are recognised by what they hold, and not by their names.
    unusual_var_files: BTreeSet<String>,
    var_file_finder: Option<VarFileFinder>,
    /// The paths without an entry that a root opens, and that the checkout has or git is told to ignore.
    pub built_paths: BTreeSet<String>,
    /// How modules can name this repository by its git address.
    pub own_repository: OwnRepository,
    /// The first comparison with another tree, which is cached because many steps ask for it.
    first_comparison: OnceLock<TreeComparison>,
}

/// The files in which a tree differs from the tree that has the entries `with`.
struct TreeComparison {
    with: Arc<BTreeMap<String, TreeEntry>>,
    differing: Vec<String>,
}

impl Tree {
    pub fn new(
        entries: Arc<BTreeMap<String, TreeEntry>>,
        contents: Arc<HashMap<String, FileContents>>,
        var_file_finder: Option<VarFileFinder>,
    ) -> Self {
        let mut tree = Self { contents, var_file_finder, ..Self::default() };
        for (file, entry) in entries.iter() {
            if entry.is_link
                && let Some(target) = tree.contents.get(&entry.id)
            {
                tree.links.insert(file.clone(), path::join(path::parent(file), &target.text));
            }
            if is_configuration(file) && !is_cache(file) {
                tree.modules.entry(path::parent(file).to_owned()).or_default().push(file.clone());
            }
        }
        tree.entries = entries;
        tree.unusual_var_files = var_file_finder.map(|find| find(&tree)).unwrap_or_default();
        let mut settings: BTreeMap<_, Vec<String>> = BTreeMap::new();
        for file in tree
            .files()
            .filter(|file| (tree.is_var_file(file) || may_be_backend(file) || is_stack_file(file)) && !is_cache(file))
        {
            settings.entry(tree.owner_dir(file).map(str::to_owned)).or_default().push(file.to_owned());
        }
        Self { settings, ..tree }
    }

    /// The tree as it is after a program has written `files`. A file without bytes is one that the program removed.
    pub fn with_generated(&self, files: BTreeMap<String, Option<Vec<u8>>>) -> Self {
        let (mut entries, mut generated) = (BTreeMap::clone(&self.entries), HashMap::new());
        for (file, bytes) in &files {
            entries.remove(file);
            let Some(bytes) = bytes else { continue };
            let id = format!("{GENERATED}{}", BASE64_STANDARD.encode(Sha256::digest(bytes)));
            if configures_engine(file) || may_be_backend(file) {
                generated.insert(id.clone(), FileContents::read(file, bytes));
            }
            entries.insert(file.clone(), TreeEntry::plain(id));
        }
        let mut tree = Self {
            generated,
            templates: self.templates.clone(),
            built_paths: self.built_paths.clone(),
            own_repository: self.own_repository.clone(),
            ..Self::new(Arc::new(entries), Arc::clone(&self.contents), self.var_file_finder)
        };
        let kept: HashSet<&str> = self.settings_files().collect();
        for settings in tree.settings.values_mut() {
            settings.retain(|file| kept.contains(file.as_str()) || files.contains_key(file));
        }
        tree
    }

    pub fn entry(&self, file: &str) -> Option<&TreeEntry> {
        self.entries.get(file)
    }

    pub fn is_var_file(&self, file: &str) -> bool {
        is_var_file(file) || self.unusual_var_files.contains(file)
    }

    /// Whether `path` comes from the checkout or from a build, and not from git.
    pub fn is_untracked(&self, path: &str) -> bool {
        self.built_paths.contains(path) || self.entry(path).is_some_and(|entry| entry.id.starts_with(ON_DISK))
    }

    /// Whether a `prepare` command or a stack has written `file`.
    pub fn is_generated(&self, file: &str) -> bool {
        self.entry(file).is_some_and(|entry| entry.id.starts_with(GENERATED))
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn files_under<'a>(&'a self, dir: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        entries_under(&self.entries, dir).map(|(file, _)| file.as_str())
    }

    /// Each symbolic link under `dir`, and its target.
    pub fn links_under<'a>(&'a self, dir: &str) -> impl Iterator<Item = (&'a String, &'a String)> {
        entries_under(&self.links, dir)
    }

    /// Each path that `file` resolves to while symbolic links are followed, from `file` itself to the real path.
    pub fn aliases(&self, file: &str) -> Vec<String> {
        let follow = |file: &String| {
            let (link, target) = path::ancestors(file).filter_map(|start| self.links.get_key_value(start)).last()?;
            Some(path::join(target, &file[link.len()..]))
        };
        std::iter::successors(Some(file.to_owned()), follow).take(MAX_LINKS).collect()
    }

    /// The path of `file` after every symbolic link has been followed.
    pub fn real_path(&self, file: &str) -> String {
        self.aliases(file).pop().unwrap_or_default()
    }

    /// Whether `file` is a file or a directory in the tree, following symbolic links.
    pub fn exists(&self, file: &str) -> bool {
        let real = self.real_path(file);
        self.entries.contains_key(&real) || self.files_under(&real).next().is_some()
    }

    /// The contents of `file`, following symbolic links. `None` if the file is missing or its contents were not loaded.
    pub fn contents(&self, file: &str) -> Option<&FileContents> {
        let entry = match self.entries.get(file) {
            Some(entry) if !entry.is_link => entry,
            _ => self.entries.get(&self.real_path(file))?,
        };
        self.contents.get(&entry.id).or_else(|| self.generated.get(&entry.id))
    }

    pub fn syntax(&self, file: &str) -> Option<&Block> {
        self.contents(file)?.syntax.as_ref().ok()
    }

    /// The parsed template, or `None` until `add_template` has been called for it.
    pub fn template(&self, file: &str) -> Option<&Expr> {
        self.templates.get(file)
    }

    pub fn add_template(&mut self, file: String, bytes: &[u8]) {
        static CALL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(file\w*|direxists)\s*\(").expect("a valid pattern"));
        let text = String::from_utf8_lossy(bytes);
        // A template matters only for the files that it reads, so it is parsed only if it may call a file function.
        self.templates.insert(file, if CALL.is_match(&text) { hcl::template_text(&text) } else { Expr::Null });
    }

    /// The files that may hold variables, backend settings or a stack.
    pub fn settings_files(&self) -> impl Iterator<Item = &str> {
        self.settings.values().flatten().map(String::as_str)
    }

    /// The settings files whose nearest directory of configuration is `owner`. `None` gives the files that have none.
    pub fn settings_files_of<'a>(&'a self, owner: Option<&str>) -> impl Iterator<Item = &'a str> + use<'a> {
        self.settings.get(&owner.map(str::to_owned)).into_iter().flatten().map(String::as_str)
    }

    /// Removes excluded variable and backend files from `settings_files`, unless their whole root is excluded.
    pub fn exclude_settings_files(&mut self, is_excluded: impl Fn(&str) -> bool) {
        for (_, files) in self.settings.iter_mut().filter(|(owner, _)| !owner.as_deref().is_some_and(&is_excluded)) {
            files.retain(|file| is_stack_file(file) || !is_excluded(file));
        }
    }

    /// The nearest directory of configuration above `file`.
    pub fn owner_dir<'f>(&self, file: &'f str) -> Option<&'f str> {
        path::ancestors(path::parent(file)).find(|dir| self.is_plannable(dir))
    }

    /// Each configuration file that could not be parsed, with its error.
    pub fn unparsable_files(&self) -> impl Iterator<Item = (&str, &SyntaxError)> {
        self.modules
            .values()
            .flatten()
            .filter_map(|file| Some((file.as_str(), self.contents(file)?.syntax.as_ref().err()?)))
    }

    /// The `.hcl` files that contain `word`.
    pub fn terragrunt_files_with<'a>(&'a self, word: &'a str) -> impl Iterator<Item = &'a str> {
        let has_word = move |file: &&str| self.contents(file).is_some_and(|contents| contents.text.contains(word));
        self.files().filter(|file| file.ends_with(".hcl") && !is_cache(file)).filter(has_word)
    }

    /// The names of the environment variables that Terragrunt's files pass to `get_env`.
    pub fn get_env_names(&self) -> impl Iterator<Item = &str> {
        static CALL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"get_env\(\s*"([^"]+)""#).expect("a valid pattern"));
        let contents = self.files().filter(|file| file.ends_with(".hcl")).filter_map(|file| self.contents(file));
        contents.flat_map(|contents| CALL.captures_iter(&contents.text)).filter_map(|call| Some(call.get(1)?.as_str()))
    }

    /// Whether any configuration may call a module from a git repository.
    pub fn may_have_git_sources(&self) -> bool {
        let files = self.files().filter(|file| is_configuration(file) || file.ends_with(".hcl"));
        files.filter_map(|file| self.contents(file)).any(|contents| GitSource::may_be_in(&contents.text))
    }

    /// The directories that directly contain configuration files.
    pub fn module_dirs(&self) -> impl Iterator<Item = &str> {
        self.modules.keys().map(String::as_str)
    }

    /// The configuration files directly in `dir`.
    pub fn module_files(&self, dir: &str) -> &[String] {
        self.modules.get(dir).or_else(|| self.modules.get(&self.real_path(dir))).map_or(&[], Vec::as_slice)
    }

    /// How the root in `dir` is planned.
    pub fn kind_of(&self, dir: &str) -> RootKind {
        match (self.is_unit(dir), self.is_stack(dir)) {
            (true, _) => RootKind::Unit,
            (_, true) => RootKind::Stack,
            _ => RootKind::Plain,
        }
    }

    /// Whether `dir` has a `terragrunt.hcl`.
    pub fn is_unit(&self, dir: &str) -> bool {
        [UNIT_FILE, JSON_UNIT_FILE].iter().any(|name| self.entries.contains_key(&path::join(dir, name)))
    }

    /// Whether `dir` is a Terragrunt stack: it has a stack file, and nothing of its own to plan.
    pub fn is_stack(&self, dir: &str) -> bool {
        self.entries.contains_key(&path::join(dir, STACK_FILE)) && !self.is_plannable(dir)
    }

    /// Whether an engine has anything to plan in `dir`.
    pub fn is_plannable(&self, dir: &str) -> bool {
        !self.module_files(dir).is_empty() || self.is_unit(dir)
    }

    /// Whether `dir` has something to plan, or is a stack that generates something to plan.
    pub fn can_be_root(&self, dir: &str) -> bool {
        self.is_plannable(dir) || self.is_stack(dir)
    }

    /// The files that were added, removed or edited between two trees.
    pub fn changed_files<'a>(&'a self, other: &'a Tree) -> BTreeSet<&'a str> {
        let compare = || differing_files(&self.entries, &other.entries);
        let first = self.first_comparison.get_or_init(|| TreeComparison {
            with: Arc::clone(&other.entries),
            differing: compare().into_iter().map(str::to_owned).collect(),
        });
        if Arc::ptr_eq(&first.with, &other.entries) {
            first.differing.iter().map(String::as_str).collect()
        } else {
            compare()
        }
    }
}

/// The files that only one of the maps has, or whose entries differ.
pub fn differing_files<'a>(
    one: &'a BTreeMap<String, TreeEntry>,
    other: &'a BTreeMap<String, TreeEntry>,
) -> BTreeSet<&'a str> {
    let mut files = BTreeSet::new();
    if std::ptr::eq(one, other) {
        return files;
    }
    let mut others = other.iter().peekable();
    for (file, entry) in one {
        while let Some((earlier, _)) = others.next_if(|(name, _)| *name < file) {
            files.insert(earlier.as_str());
        }
        if others.next_if(|(name, _)| *name == file).is_none_or(|(_, twin)| twin != entry) {
            files.insert(file.as_str());
        }
    }
    files.extend(others.map(|(later, _)| later.as_str()));
    files
}

/// The entries whose paths lie below `dir`.
pub fn entries_under<'a, T>(
    map: &'a BTreeMap<String, T>,
    dir: &str,
) -> impl Iterator<Item = (&'a String, &'a T)> + use<'a, T> {
    let prefix = if dir == "." { String::new() } else { format!("{dir}/") };
    map.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded))
        .take_while(move |(file, _)| file.starts_with(&prefix))
}
