//! Finds the roots that a change can affect, using the inputs of both base and head. A root is skipped only when it is
//! proven to be unaffected.

use std::collections::{BTreeMap, BTreeSet};

use super::graph::ModuleGraph;
use super::inputs::Inputs;
use super::kinds::{is_application_code, is_auto_var_file, is_data_format, is_docs_or_tooling, is_or_is_generated_by};
use super::module::{Dialect, Module};
use super::path;
use super::reads::PathPattern;
use super::root::{Root, WorkspaceChoice};
use super::settings_files::is_backend_file;
use super::tree::Tree;
use super::untracked::changed_file_behind_a_build;
use super::var_files::VarFiles;
use crate::names::RootName;
use crate::sides::Sides;
use crate::text::code;

/// The roots of one side, each with its inputs.
pub type RootsWithInputs = BTreeMap<RootName, (Root, Inputs)>;

/// A root's settings on both sides, and the reason to plan the root if there is one.
#[derive(Clone)]
pub struct ChangedRoot {
    pub name: RootName,
    /// The root at base, or `None` for a new root.
    pub base: Option<Root>,
    /// The root at head, or `None` for a deleted root.
    pub head: Option<Root>,
    /// Why the root needs a plan, as prose. `None` if base and head give the engine the same input.
    pub reason: Option<String>,
    pub workspaces: WorkspaceFilter,
}

/// Which of a root's workspaces, or of a stack's units, need a plan once they have been listed.
#[derive(Clone, PartialEq)]
pub enum WorkspaceFilter {
    All,
    /// Only the workspaces whose variable files changed. Nothing else changed, and the root does not load those files
    /// by itself.
    WithChangedVarFiles,
    /// The workspaces that the user asked for by name.
    Named(Vec<String>),
    /// The units of a stack that the change affects.
    AffectedUnits,
}

impl ChangedRoot {
    /// The root at head, or at base if it was deleted.
    pub fn root(&self) -> Option<&Root> {
        self.head.as_ref().or(self.base.as_ref())
    }

    pub fn dir(&self) -> &str {
        self.root().map_or(".", |root| root.dir())
    }
}

/// Works out the inputs of each of `roots`.
pub fn with_inputs(tree: &Tree, roots: &[Root]) -> RootsWithInputs {
    let graph = ModuleGraph::new(tree);
    roots.iter().map(|root| (root.name().clone(), (root.clone(), graph.inputs(root)))).collect()
}

/// Lists every root of either side, each with the reason to plan it if there is one.
pub fn find_changed_roots(trees: Sides<&Tree>, roots: Sides<&RootsWithInputs>) -> Vec<ChangedRoot> {
    let changes = ChangedFiles::new(trees, roots.base.values().chain(roots.head.values()).collect());
    let mut candidates = Vec::new();
    for name in roots.base.keys().chain(roots.head.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (roots.base.get(name), roots.head.get(name));
        let reason = match (old, new) {
            (None, _) => Some("it is new".to_owned()),
            (Some((root, _)), None) if root.environment().is_none() && has_resources(trees.head, root.dir()) => {
                Some("it is no longer a root".to_owned())
            }
            (_, None) => Some("it was deleted".to_owned()),
            (Some((old, _)), Some((new, _))) if old != new => {
                Some(changed_settings(Sides { base: old, head: new }, trees))
            }
            (Some((root, old)), Some((_, new))) => {
                changes.reason_to_plan(root, new).or_else(|| changes.reason_to_plan(root, old))
            }
        };
        let [base, head] = [old, new].map(|side| side.map(|(root, _)| root.clone()));
        candidates.push(ChangedRoot { name: name.clone(), base, head, reason, workspaces: WorkspaceFilter::All });
    }
    for ChangedRoot { name, reason, .. } in candidates.iter_mut().filter(|candidate| candidate.reason.is_none()) {
        // The `reads` setting lists what the root's files are built from.
        let Some((root, inputs)) = roots.head.get(name).filter(|(root, _)| root.settings.reads.is_none()) else {
            continue;
        };
        *reason = changed_file_behind_a_build(trees, root, inputs).map(|(built, changed)| {
            format!(
                "it reads the untracked file {}, and that file may be generated from {}, which changed",
                code(&built),
                code(changed)
            )
        });
    }
    add_units_that_may_no_longer_be_excluded(&mut candidates, roots.base);
    add_dependents(&mut candidates, roots, &[]);
    add_roots_that_may_share_var_files(&mut candidates, &changes, trees.head, roots.head);
    for candidate in candidates.iter_mut().filter(|candidate| candidate.reason.is_none()) {
        if let Some(file) = changes.changed_settings_in_dir.get(candidate.dir()) {
            candidate.reason = Some(format!("{} changed", code(file)));
            candidate.workspaces = WorkspaceFilter::WithChangedVarFiles;
        }
    }
    candidates
}

/// Says what differs between two sides' settings of a root.
fn changed_settings(roots: Sides<&Root>, trees: Sides<&Tree>) -> String {
    if roots.base.without_scripts() != roots.head.without_scripts() {
        return "its settings changed".to_owned();
    }
    let (old, new) = (&roots.base.settings.scripts, &roots.head.settings.scripts);
    let differing = new.iter().filter(|run| !old.contains(run)).chain(old.iter().filter(|run| !new.contains(run)));
    let script = differing
        .flat_map(|run| &run.scripts)
        .min_by_key(|script| trees.base.entry(script) == trees.head.entry(script));
    format!("what {} passes to it changed", code(script.map_or("", String::as_str)))
}

fn has_resources(tree: &Tree, dir: &str) -> bool {
    Module::load(tree, dir, Dialect::Either).has_resources()
}

/// Gives a reason to each root that may be passed a changed variable file from outside its directory. That one root
/// loads such a file does not prove that nobody passes the file to another root by hand.
fn add_roots_that_may_share_var_files(
    candidates: &mut [ChangedRoot],
    changes: &ChangedFiles<'_>,
    tree: &Tree,
    roots: &RootsWithInputs,
) {
    let is_read_by_a_root =
        |file: &str| roots.values().any(|(_, inputs)| inputs.exact_paths().any(|read| read == file));
    let is_loaded = |file: &&str| tree.owner_dir(file).is_some() || is_read_by_a_root(file);
    let may_be_shared = |file: &&str| {
        tree.is_var_file(file)
            && tree.owner_dir(file).is_none_or(|owner| !is_auto_var_file(file) || owner != path::parent(file))
    };
    let shared: Vec<&str> = changes.files.iter().copied().filter(may_be_shared).filter(is_loaded).collect();
    if shared.is_empty() {
        return;
    }
    for ChangedRoot { head, reason, .. } in candidates.iter_mut().filter(|candidate| candidate.reason.is_none()) {
        let Some(root) = head
            .as_ref()
            .filter(|root| root.workspace_choice == WorkspaceChoice::ToFind && root.settings.var_files.is_empty())
        else {
            continue;
        };
        let fitting = VarFiles::of(tree, root.dir()).fitting_outside_files(root);
        *reason = shared
            .iter()
            .find(|file| fitting.contains(file))
            .map(|file| format!("{} changed, and sets variables that this root declares", code(file)));
    }
}

/// Gives a reason to each unit that a changed unit may have excluded with `exclude_dependencies`.
fn add_units_that_may_no_longer_be_excluded(candidates: &mut [ChangedRoot], base: &RootsWithInputs) {
    let changed = candidates.iter().filter(|candidate| candidate.reason.is_some());
    let excluding =
        changed.filter_map(|candidate| base.get(&candidate.name)).filter(|(_, inputs)| inputs.may_exclude_upstream);
    for (reader, inputs) in Vec::from_iter(excluding) {
        for upstream in candidates.iter_mut().filter(|candidate| inputs.upstream.contains(candidate.dir())) {
            upstream.reason.get_or_insert_with(|| {
                format!(
                    "the unit {} changed, and its `exclude` block can decide whether this unit is applied",
                    code(reader.dir())
                )
            });
        }
    }
}

/// Gives a reason to each Terragrunt unit that depends on a changed unit, directly or through other units.
/// `other_changed_dirs` are the directories of changed units that are not among `candidates`.
pub fn add_dependents(candidates: &mut [ChangedRoot], roots: Sides<&RootsWithInputs>, other_changed_dirs: &[&str]) {
    let mut dependents: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let inputs = [roots.base, roots.head].into_iter().filter_map(|roots| roots.get(&candidate.name));
        for dir in inputs.flat_map(|(_, inputs)| &inputs.upstream) {
            dependents.entry(dir).or_default().push(index);
        }
    }
    let mut changed_dirs: Vec<String> = candidates
        .iter()
        .filter(|candidate| candidate.reason.is_some())
        .map(|candidate| candidate.dir().to_owned())
        .collect();
    changed_dirs.extend(other_changed_dirs.iter().map(|dir| (*dir).to_owned()));
    while let Some(dir) = changed_dirs.pop() {
        let named_by = path::ancestors(&dir).filter(|upstream| is_or_is_generated_by(&dir, upstream));
        for index in Vec::from_iter(named_by.filter_map(|upstream| dependents.remove(upstream)).flatten()) {
            candidates[index].reason.get_or_insert_with(|| format!("it depends on {}, which changed", code(&dir)));
            changed_dirs.push(candidates[index].dir().to_owned());
        }
    }
}

/// The files that differ between base and head, sorted by how they can affect a root.
struct ChangedFiles<'a> {
    files: BTreeSet<&'a str>,
    /// The first changed file that a plan may read without naming it, keyed by its directory of configuration.
    changed_in_dir: BTreeMap<&'a str, &'a str>,
    /// The first changed variable or backend file that no root's settings name, keyed by its directory of
    /// configuration.
    changed_settings_in_dir: BTreeMap<&'a str, &'a str>,
    data_files: Vec<DataFile<'a>>,
}

/// A changed file that code which plangate cannot see, such as a remote module, may read without being given its path.
struct DataFile<'a> {
    file: &'a str,
    /// The nearest directory of configuration above the file.
    owner: Option<&'a str>,
    /// Whether the file has a format that roots often read, although no root is known to read it.
    is_unexplained: bool,
}

impl DataFile<'_> {
    /// Whether unseen code in `root` may read this file. Such code knows the repository only by convention, so distant
    /// files count only if nothing else explains them. Counting every file would plan most roots every time.
    fn may_be_read_by(&self, root: &Root) -> bool {
        let neighbourhood = path::parent(path::parent(root.dir()));
        let belongs_to_another_root = self.owner.is_some_and(|owner| !path::is_within(root.dir(), owner));
        !belongs_to_another_root && (self.is_unexplained || path::is_within(self.file, neighbourhood))
    }
}

impl<'a> ChangedFiles<'a> {
    fn new(Sides { base, head }: Sides<&'a Tree>, roots: Vec<&(Root, Inputs)>) -> Self {
        let mut changes = Self {
            files: base.changed_files(head),
            changed_in_dir: BTreeMap::new(),
            changed_settings_in_dir: BTreeMap::new(),
            data_files: Vec::new(),
        };
        // A change to one environment's own file does not affect the other environments in its directory.
        let named_in_settings: BTreeSet<String> = roots.iter().flat_map(|(root, _)| root.named_files()).collect();
        let reads = roots.iter().flat_map(|(_, inputs)| &inputs.reads).filter(|read| read.is_certain);
        let known_reads: BTreeSet<&PathPattern> = reads.map(|read| &read.pattern).collect();
        for &file in &changes.files {
            let mut above = path::ancestors(path::parent(file));
            let owner = above.find(|dir| base.is_plannable(dir) || head.is_plannable(dir));
            if PathPattern::DataFiles.matches(file) {
                let is_unexplained = is_data_format(file) && !known_reads.iter().any(|pattern| pattern.matches(file));
                changes.data_files.push(DataFile { file, owner, is_unexplained });
            }
            let Some(owner) = owner else { continue };
            let is_directly_in_owner = path::parent(file) == owner;
            let is_irrelevant = is_docs_or_tooling(&path::relative(owner, file))
                || (!is_directly_in_owner && is_application_code(file));
            if is_directly_in_owner && is_auto_var_file(file) {
                changes.changed_in_dir.entry(owner).or_insert(file);
            } else if named_in_settings.contains(file) || is_irrelevant {
                continue;
            } else if [base, head].iter().any(|tree| tree.is_var_file(file) || is_backend_file(tree, file)) {
                changes.changed_settings_in_dir.entry(owner).or_insert(file);
            } else {
                changes.changed_in_dir.entry(owner).or_insert(file);
            }
        }
        changes
    }

    /// Why the changes affect `root`, as prose. A known read is preferred to a guessed read.
    fn reason_to_plan(&self, root: &Root, inputs: &Inputs) -> Option<String> {
        if let Some(file) = self.changed_in_dir.get(root.dir()) {
            return Some(format!("{} changed", code(file)));
        }
        if let Some(dir) = inputs.dirs.iter().find(|dir| self.changed_in_dir.contains_key(dir.as_str())) {
            return Some(format!("it uses the module {}, which changed", code(dir)));
        }
        let first_changed_file = |pattern: &PathPattern| match pattern {
            PathPattern::DataFiles => {
                self.data_files.iter().find(|data| data.may_be_read_by(root)).map(|data| data.file)
            }
            _ => pattern.first_match(&self.files),
        };
        let found =
            inputs.reads.iter().filter_map(|read| Some((&read.guess_reason, first_changed_file(&read.pattern)?)));
        Some(match found.min_by_key(|(guess_reason, _)| guess_reason.is_some())? {
            (None, file) => format!("it reads {}, which changed", code(file)),
            (Some(guess_reason), file) => {
                format!("{} changed, and the root may read that file through {guess_reason}", code(file))
            }
        })
    }
}
