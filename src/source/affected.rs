//! Picks the roots that a change can affect, by the inputs of both base and head. A root is skipped only on proof.

use std::collections::{BTreeMap, BTreeSet};

use super::environments::Environments;
use super::graph::Graph;
use super::inputs::Inputs;
use super::kinds::{is_application_code, is_automatic, is_data_format, is_inert, is_values};
use super::module::{Dialect, Module};
use super::path;
use super::reads::Pattern;
use super::root::{Root, States};
use super::settings_files::is_backend_file;
use super::tree::Tree;
use crate::names::RootName;
use crate::sides::Sides;
use crate::text::code;

/// The roots of one side, each with its inputs.
pub type Roots = BTreeMap<RootName, (Root, Inputs)>;

#[derive(Clone)]
pub struct Pick {
    pub name: RootName,
    /// `None` for a new root.
    pub base: Option<Root>,
    /// `None` for a deleted root.
    pub head: Option<Root>,
    /// `None` where base and head give the engine the same input.
    pub reason: Option<String>,
    pub workspaces: Wanted,
}

/// Which of a root's workspaces or units need a plan, where they are still to be found.
#[derive(Clone, PartialEq)]
pub enum Wanted {
    All,
    /// Nothing has changed but variable files that the root does not load by itself.
    WithChangedValues,
    /// They were asked for by name.
    Named(Vec<String>),
    /// Of a stack, the units that the change reaches.
    AffectedUnits,
}

impl Pick {
    pub fn root(&self) -> Option<&Root> {
        self.head.as_ref().or(self.base.as_ref())
    }

    pub fn dir(&self) -> &str {
        self.root().map_or(".", |root| &root.dir)
    }
}

pub fn with_inputs(tree: &Tree, roots: &[Root]) -> Roots {
    let graph = Graph::new(tree);
    roots.iter().map(|root| (root.name.clone(), (root.clone(), graph.inputs(root)))).collect()
}

/// Every root of either side, each with the reason to plan it, if there is one.
pub fn pick(trees: Sides<&Tree>, roots: Sides<&Roots>) -> Vec<Pick> {
    let changes = Changes::new(trees, roots.base.values().chain(roots.head.values()).collect());
    let mut picks = Vec::new();
    for name in roots.base.keys().chain(roots.head.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (roots.base.get(name), roots.head.get(name));
        let reason = match (old, new) {
            (None, _) => Some("it is new".to_owned()),
            (Some((root, _)), None) if root.environment().is_none() && has_resources(trees.head, &root.dir) => {
                Some("it is no longer a root".to_owned())
            }
            (_, None) => Some("it was deleted".to_owned()),
            (Some((old, _)), Some((new, _))) if old != new => Some("its settings changed".to_owned()),
            (Some((root, old)), Some((_, new))) => changes.reason(root, new).or_else(|| changes.reason(root, old)),
        };
        let [base, head] = [old, new].map(|side| side.map(|(root, _)| root.clone()));
        picks.push(Pick { name: name.clone(), base, head, reason, workspaces: Wanted::All });
    }
    add_dependents(&mut picks, roots, &[]);
    add_possible_sharers(&mut picks, &changes, trees.head, roots.head);
    for pick in picks.iter_mut().filter(|pick| pick.reason.is_none()) {
        if let Some(file) = changes.unloaded.get(pick.dir()) {
            (pick.reason, pick.workspaces) = (Some(format!("{} changed", code(file))), Wanted::WithChangedValues);
        }
    }
    picks
}

fn has_resources(tree: &Tree, dir: &str) -> bool {
    Module::load(tree, dir, Dialect::Either).has_resources()
}

/// That one root loads a variable file does not show that no other is given it by hand.
fn add_possible_sharers(picks: &mut [Pick], changes: &Changes<'_>, tree: &Tree, roots: &Roots) {
    let is_named = |file: &str| roots.values().any(|(_, inputs)| inputs.read_whole().any(|read| read == file));
    let is_loaded = |file: &&str| tree.owner(file).is_some() || is_named(file);
    let is_outside = |file: &&str| {
        is_values(file) && tree.owner(file).is_none_or(|owner| !is_automatic(file) || owner != path::parent(file))
    };
    let shared: Vec<&str> = changes.files.iter().copied().filter(is_outside).filter(is_loaded).collect();
    if shared.is_empty() {
        return;
    }
    for Pick { head, reason, .. } in picks.iter_mut().filter(|pick| pick.reason.is_none()) {
        let Some(root) = head.as_ref().filter(|root| root.states == States::ToFind && root.var_files.is_empty()) else {
            continue;
        };
        let fitting = Environments::of(tree, &root.dir).fitting_outside_files(root);
        *reason = shared
            .iter()
            .find(|file| fitting.contains(file))
            .map(|file| format!("{} changed, and has values for it", code(file)));
    }
}

/// `others` are the directories of changed units that are not among `picks`.
pub fn add_dependents(picks: &mut [Pick], roots: Sides<&Roots>, others: &[&str]) {
    let mut dependents: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (at, pick) in picks.iter().enumerate() {
        let inputs = [roots.base, roots.head].into_iter().filter_map(|roots| roots.get(&pick.name));
        for dir in inputs.flat_map(|(_, inputs)| &inputs.upstream) {
            dependents.entry(dir).or_default().push(at);
        }
    }
    let mut picked: Vec<String> =
        picks.iter().filter(|pick| pick.reason.is_some()).map(|pick| pick.dir().to_owned()).collect();
    picked.extend(others.iter().map(|dir| (*dir).to_owned()));
    while let Some(dir) = picked.pop() {
        for at in dependents.remove(dir.as_str()).unwrap_or_default() {
            picks[at].reason.get_or_insert_with(|| format!("it depends on {}, which changed", code(&dir)));
            picked.push(picks[at].dir().to_owned());
        }
    }
}

struct Changes<'a> {
    files: BTreeSet<&'a str>,
    /// For a directory of configuration, the first in it that a plan may read without naming it.
    owned: BTreeMap<&'a str, &'a str>,
    /// The same of the variable and backend files that no root's settings name.
    unloaded: BTreeMap<&'a str, &'a str>,
    data: Vec<DataFile<'a>>,
}

/// A changed file that code out of sight, such as a remote module, may read without being given its path.
struct DataFile<'a> {
    file: &'a str,
    owner: Option<&'a str>,
    /// No root is known to read it, though it is of a kind that roots read.
    is_unexplained: bool,
}

impl DataFile<'_> {
    /// Such code knows of the repository only by convention. Planning it for every file would plan most roots every time.
    fn may_be_for(&self, root: &Root) -> bool {
        let neighbourhood = path::parent(path::parent(&root.dir));
        let is_anothers = self.owner.is_some_and(|owner| !path::is_within(&root.dir, owner));
        !is_anothers && (self.is_unexplained || path::is_within(self.file, neighbourhood))
    }
}

impl<'a> Changes<'a> {
    fn new(Sides { base, head }: Sides<&'a Tree>, roots: Vec<&(Root, Inputs)>) -> Self {
        let mut changes =
            Self { files: base.changes(head), owned: BTreeMap::new(), unloaded: BTreeMap::new(), data: Vec::new() };
        // One environment's own file says nothing about the others in its directory.
        let claimed: BTreeSet<String> = roots.iter().flat_map(|(root, _)| root.files()).collect();
        let reads = roots.iter().flat_map(|(_, inputs)| &inputs.reads).filter(|read| read.is_certain);
        let known: BTreeSet<&Pattern> = reads.map(|read| &read.pattern).collect();
        for &file in &changes.files {
            let mut above = path::ancestors(path::parent(file));
            let owner = above.find(|dir| base.is_plannable(dir) || head.is_plannable(dir));
            if Pattern::Data.matches(file) {
                let is_unexplained = is_data_format(file) && !known.iter().any(|pattern| pattern.matches(file));
                changes.data.push(DataFile { file, owner, is_unexplained });
            }
            let Some(owner) = owner else { continue };
            let is_beside = path::parent(file) == owner;
            let is_idle = is_inert(&path::relative(owner, file)) || (!is_beside && is_application_code(file));
            if is_beside && is_automatic(file) {
                changes.owned.entry(owner).or_insert(file);
            } else if claimed.contains(file) || is_idle {
                continue;
            } else if is_values(file) || is_backend_file(head, file) || is_backend_file(base, file) {
                changes.unloaded.entry(owner).or_insert(file);
            } else {
                changes.owned.entry(owner).or_insert(file);
            }
        }
        changes
    }

    fn reason(&self, root: &Root, inputs: &Inputs) -> Option<String> {
        if let Some(file) = self.owned.get(root.dir.as_str()) {
            return Some(format!("{} changed", code(file)));
        }
        if let Some(dir) = inputs.dirs.iter().find(|dir| self.owned.contains_key(dir.as_str())) {
            return Some(format!("it uses the module {}, which changed", code(dir)));
        }
        let first = |pattern: &Pattern| match pattern {
            Pattern::Data => self.data.iter().find(|data| data.may_be_for(root)).map(|data| data.file),
            _ => pattern.first_of(&self.files),
        };
        let found = inputs.reads.iter().filter_map(|read| Some((&read.doubt, first(&read.pattern)?)));
        Some(match found.min_by_key(|(doubt, _)| doubt.is_some())? {
            (None, file) => format!("it reads {}, which changed", code(file)),
            (Some(doubt), file) => format!("{} changed, and it may read that through {doubt}", code(file)),
        })
    }
}
