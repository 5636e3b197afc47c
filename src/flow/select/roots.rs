//! Finds the roots of both sides, and chooses those that a command is about.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use super::comparison::Comparison;
use super::config::LoadedConfig;
use super::states::{self, Choices};
use crate::sides::Sides;
use crate::source::{self, Dialect, Module, Pick, Root, RootSettings, Roots, States, Tree, Wanted, path};
use crate::text::{code, visible};

/// Whether to select every root, or only the roots that the change affects.
#[derive(Clone, Copy, PartialEq)]
pub enum Which {
    Affected,
    All,
}

/// Every root of either side, split into the roots to plan (`picks`) and the others.
pub struct Chosen {
    pub picks: Vec<Pick>,
    /// The roots that the change does not affect, or that lie outside the requested directories.
    pub others: Vec<Pick>,
    pub roots: Sides<Roots>,
    /// Notes about `root` blocks in the config that match no root after the change.
    pub notes: Vec<String>,
}

pub fn choose(
    comparison: &mut Comparison,
    loaded: &LoadedConfig,
    choices: Choices<'_>,
    dirs: &[String],
    which: Which,
) -> Result<Chosen> {
    let trees = comparison.trees.as_ref();
    let (base, head) =
        rayon::join(|| Found::new(trees.base, &loaded.config.roots), || Found::new(trees.head, &loaded.head_roots));
    let found = Sides { base: &base, head: &head };
    let (parents, named): (Vec<&str>, Vec<&str>) =
        dirs.iter().map(String::as_str).partition(|dir| is_parent(dir, found));
    let notes = check_blocks(loaded, found, &named)?;
    let settle = |roots: Vec<Root>, tree| -> Vec<Root> {
        roots.into_iter().flat_map(|root| states::settle(root, tree, comparison, choices)).collect()
    };
    let roots = Sides {
        base: settle(base.roots(&head, &named), trees.base),
        head: settle(head.roots(&base, &named), trees.head),
    };
    let roots = comparison.follow(roots.as_ref().map(Vec::as_slice))?;

    let all = source::pick(comparison.trees.as_ref(), roots.as_ref());
    for dir in &named {
        if !all.iter().any(|pick| is_named(pick, dir) || workspace_named(pick, dir, &all).is_some()) {
            bail!("there is no configuration to plan in {}, in base or in head", code(dir));
        }
    }
    let mut chosen = Chosen { picks: Vec::new(), others: Vec::new(), roots, notes };
    for pick in &all {
        let workspaces: Vec<String> = named.iter().filter_map(|name| workspace_named(pick, name, &all)).collect();
        let is_in_scope = dirs.is_empty() || parents.iter().any(|parent| path::is_within(pick.dir(), parent));
        if named.iter().any(|dir| is_named(pick, dir)) || (is_in_scope && which == Which::All) {
            chosen.picks.push(Pick { workspaces: Wanted::All, ..pick.clone() });
        } else if !workspaces.is_empty() {
            chosen.picks.push(Pick { workspaces: Wanted::Named(workspaces), ..pick.clone() });
        } else if is_in_scope && pick.reason.is_some() {
            let workspaces = match &pick.head {
                Some(root) if comparison.trees.head.is_stack(&root.dir) => Wanted::AffectedUnits,
                _ if may_get_values_from_job(pick, comparison, choices) => Wanted::All,
                _ => pick.workspaces.clone(),
            };
            chosen.picks.push(Pick { workspaces, ..pick.clone() });
        } else {
            chosen.others.push(pick.clone());
        }
    }
    Ok(chosen)
}

/// Whether an earlier workflow step may have copied the changed file to a file that the engine loads.
fn may_get_values_from_job(pick: &Pick, comparison: &Comparison, choices: Choices<'_>) -> bool {
    let files = pick.head.iter().flat_map(|root| root.value_files(&comparison.trees.head));
    choices.has_id || files.into_iter().any(|file| !comparison.listings.head.entries.contains_key(&file))
}

fn is_named(pick: &Pick, name: &str) -> bool {
    *pick.name == *name || pick.dir() == name
}

/// The workspace in a name such as `app:prod`, if only the backend of `app` can tell whether that workspace exists.
fn workspace_named(pick: &Pick, name: &str, all: &[Pick]) -> Option<String> {
    let workspace = name.strip_prefix(&*pick.name)?.strip_prefix(if *pick.name == *pick.dir() { ':' } else { '/' })?;
    let can_be_found = pick.root()?.states == States::ToFind && !all.iter().any(|other| *other.name == *name);
    can_be_found.then(|| workspace.to_owned())
}

/// Whether `dir` stands for the roots under it. Configuration that they share does not make it a root itself.
fn is_parent(dir: &str, found: Sides<&Found<'_>>) -> bool {
    let sides = [found.base, found.head];
    let has_roots_below =
        sides.iter().flat_map(|side| side.dirs()).any(|root| root != dir && path::is_within(root, dir));
    let is_root = |side: &&Found<'_>| {
        let has_resources = || side.tree.is_unit(dir) || Module::load(side.tree, dir, Dialect::Either).has_resources();
        side.settings.names(dir) || (side.discovered.contains(dir) && has_resources())
    };
    has_roots_below && !sides.iter().any(is_root)
}

/// Checks that each `root` block matches a root, since a typo would have the root planned without its settings. Only
/// head's blocks are checked, so that a pull request can fix a typo.
fn check_blocks(loaded: &LoadedConfig, found: Sides<&Found<'_>>, named: &[&str]) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for block in &loaded.head_roots.blocks {
        let has_root = found.map(|side| {
            let mut roots = side.discovered.iter().map(String::as_str).chain(side.dirs()).chain(named.iter().copied());
            side.can_be_root(&block.label) || roots.any(|dir| block.matches(dir) && side.can_be_root(dir))
        });
        let (place, label) = (format!("{}:{}", loaded.name, block.line), code(&block.label));
        if !has_root.head && !has_root.base {
            let likeness = |dir: &&str| (strsim::jaro_winkler(dir, &block.label) * 1000.0) as u32;
            let nearest =
                found.head.dirs().max_by_key(likeness).map(|dir| format!("; the nearest root is {}", code(dir)));
            bail!(
                "{}: the `root` block {label} matches no root, in base or in head{}",
                visible(&place),
                nearest.unwrap_or_default()
            );
        }
        if !has_root.head {
            notes.push(format!(
                "Remove the `root` block {label} at {}: after this merge it matches no root, which fails every review.",
                code(&place)
            ));
        }
    }
    Ok(notes)
}

/// One side's directories of roots.
struct Found<'a> {
    tree: &'a Tree,
    settings: &'a RootSettings,
    /// The discovered root directories, including any that the config excludes.
    discovered: BTreeSet<String>,
}

impl<'a> Found<'a> {
    fn new(tree: &'a Tree, settings: &'a RootSettings) -> Self {
        Self { tree, settings, discovered: source::discover(tree) }
    }

    fn can_be_root(&self, dir: &str) -> bool {
        self.tree.is_plannable(dir) || self.tree.is_stack(dir) || self.settings.prepares(dir)
    }

    /// The root directories according to this side's own config.
    fn dirs(&self) -> impl Iterator<Item = &str> {
        let configured = self.settings.blocks.iter().map(|block| &block.label).filter(|dir| self.can_be_root(dir));
        self.discovered.iter().filter(|dir| self.settings.admits(dir)).chain(configured).map(String::as_str)
    }

    /// This side's roots, with those that the other side's config adds. A pull request can thus neither exclude a root
    /// from its own review nor make an old root look new.
    fn roots(&self, other: &Self, named: &[&str]) -> Vec<Root> {
        let by_config = other.dirs().filter(|dir| !self.settings.admits(dir) || other.settings.names(dir));
        let added = by_config.chain(named.iter().copied()).filter(|dir| self.can_be_root(dir));
        let dirs: BTreeSet<&str> = self.dirs().chain(added).collect();
        dirs.into_iter().flat_map(|dir| self.settings.roots_in(dir)).collect()
    }
}
