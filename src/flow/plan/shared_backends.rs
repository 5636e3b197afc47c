//! Deals with roots that have the same backend: finds out whose each workspace is, and which roots use one state.

use std::collections::BTreeSet;

use anyhow::Result;

use super::expand::heads_to_inspect;
use super::planner::Planner;
use super::runs::{self, RootRun};
use super::setup::PlanContext;
use crate::host::engine::Workspace;
use crate::names::RootName;
use crate::plan::Digest;
use crate::sides::Side;
use crate::source::dependencies::{EvalContext, StateLocation};
use crate::source::scripts::shares_a_state;
use crate::source::{ChangedRoot, DEFAULT_WORKSPACE, Dialect, Module, Root, Tree, VarFiles, WorkspaceChoice};

/// Those of the workspaces `found` for `run` that belong to another root with the same backend.
pub fn workspaces_of_other_roots<'w>(
    run: &RootRun<'_>,
    found: &'w [Workspace],
    context: &PlanContext<'_>,
) -> Vec<&'w String> {
    let trees = &context.comparison.trees;
    let backend = |root: &Root| {
        Module::load(&trees.head, root.dir(), Dialect::Either).backend().map(|(_, block)| Digest::of(block))
    };
    let Some(own) = run.changed_root.head.as_ref().filter(|own| !found.is_empty() && backend(own).is_some()) else {
        return Vec::new();
    };
    let heads = context.selection.all_roots.iter().filter_map(|other| other.head.as_ref());
    let sharers = Vec::from_iter(heads.filter(|other| other.dir() != own.dir() && backend(other) == backend(own)));
    let belongs_to = |other: &Root, Workspace { name, blocks, .. }: &Workspace| {
        let is_same_state = written_location(other, name, context).may_be(&written_location(own, name, context));
        if !is_same_state || !can_use(other, name) || is_named_for(name, own, other, &trees.head) {
            return false;
        }
        // A new root has no objects anywhere, so what it declares says nothing.
        let (ours, theirs) = (count_declared(blocks, own, &trees.base), count_declared(blocks, other, &trees.base));
        let has_their_objects = run.changed_root.base.is_some() && theirs > ours;
        has_their_objects || is_named_for(name, other, own, &trees.head)
    };
    let of_others = found.iter().filter(|workspace| sharers.iter().any(|other| belongs_to(other, workspace)));
    of_others.map(|workspace| &workspace.name).collect()
}

/// Whether a review of `root` would plan `workspace`, if that has a state.
fn can_use(root: &Root, workspace: &str) -> bool {
    root.workspace_choice == WorkspaceChoice::ToFind
        || root.settings.workspace.as_deref().unwrap_or(DEFAULT_WORKSPACE) == workspace
}

/// Whether the config, a directory's name or a variable file ties `workspace` to `root` and not to `rival`.
fn is_named_for(workspace: &str, root: &Root, rival: &Root, tree: &Tree) -> bool {
    let is_in_name = |dir_name: &str| {
        format!("-{}-", workspace.replace(['_', '.'], "-")).contains(&format!("-{}-", dir_name.replace('_', "-")))
    };
    let mut own_names = root.dir().split('/').filter(|name| !rival.dir().split('/').any(|other| other == *name));
    let has_file = |root: &Root| {
        let files = VarFiles::of(tree, root.dir());
        files.own.iter().any(|file| files.is_named_for(file, workspace))
    };
    root.settings.workspace.as_deref() == Some(workspace)
        || own_names.any(is_in_name)
        || (has_file(root) && !has_file(rival))
}

/// How many of a state's `blocks` the root declares.
fn count_declared(blocks: &BTreeSet<String>, root: &Root, tree: &Tree) -> usize {
    let module = Module::load(tree, root.dir(), Dialect::Either);
    let resources = module.blocks("resource").map(|(_, block)| block.labels.join("."));
    let calls = module.blocks("module").map(|(_, block)| format!("module.{}", block.label()));
    resources.chain(calls).filter(|block| blocks.contains(block)).count()
}

/// Where head's files say that `root` keeps the state of `workspace`.
fn written_location(root: &Root, workspace: &str, context: &PlanContext<'_>) -> StateLocation {
    let repo_root = context.comparison.checkout.repo.repo_root.to_string_lossy();
    let is_set_by_job = |name: &str| context.engines.environment.sets_input_variable(name);
    let files =
        EvalContext { tree: &context.comparison.trees.head, repo_root: &repo_root, is_set_by_job: &is_set_by_job };
    files.location(&root.in_workspace(workspace))
}

impl Planner<'_> {
    /// Finds, for each root that is new or has moved to another state, a second root that uses that state.
    pub fn find_shared_states(&mut self) -> Result<()> {
        let mut found = Vec::new();
        for run in self.runs.values() {
            found.push(self.other_user_of_state(run)?.or_else(|| self.other_user_by_scripts(run)));
        }
        self.runs.values_mut().zip(found).for_each(|(run, other)| run.shares_state_with = other);
        Ok(())
    }

    /// The root whose state one of the team's scripts newly gives to `run` too.
    fn other_user_by_scripts(&self, run: &RootRun<'_>) -> Option<RootName> {
        let trees = &self.context.comparison.trees;
        let shares = |own: &Option<Root>, other: &Option<Root>, tree| {
            let uses_scripts = |own: &&Root| !own.settings.scripts.is_empty();
            own.as_ref()
                .filter(uses_scripts)
                .zip(other.as_ref())
                .is_some_and(|(own, other)| shares_a_state(own, other, tree))
        };
        let own = &run.changed_root;
        let mut others = self.context.selection.all_roots.iter().filter(|other| other.dir() != own.dir());
        let is_newly_shared = |other: &&ChangedRoot| {
            shares(&own.head, &other.head, &trees.head) && !shares(&own.base, &other.base, &trees.base)
        };
        others.find(is_newly_shared).map(|other| other.name.clone())
    }

    fn other_user_of_state(&self, run: &RootRun<'_>) -> Result<Option<RootName>> {
        let identity = |run: &RootRun<'_>, side| Some(run.sides.get(side).as_ref()?.location.as_ref()?.identity(""));
        let (Some(head), Some(workdir), Some(state)) = (&run.sides.head, run.head_workdir(), identity(run, Side::Head))
        else {
            return Ok(None);
        };
        let has_moved = run.sides.base.is_some() && identity(run, Side::Base).is_some_and(|old| old != state);
        let (own, workspace) = (&workdir.source.root, workdir.workspace().unwrap_or(DEFAULT_WORKSPACE.into()));
        let is_empty = head.attempt.plan().is_some_and(|plan| plan.inventory.is_empty());
        // Roots that have a workspace each leave the default one unused.
        let is_unused_default = is_empty && run.has_workspaces && workspace == DEFAULT_WORKSPACE;
        let Some(location) = head.location.as_ref().filter(|_| run.changed_root.base.is_none() || has_moved) else {
            return Ok(None);
        };
        // Other credentials can lead to another store of the same name.
        let has_same_access = |other: &Root| other.settings.env == own.settings.env || !is_empty;
        let is_planned_there = |other: &&RootRun<'_>| {
            other.name() != run.name()
                && other.changed_root.head.as_ref().is_some_and(has_same_access)
                && identity(other, Side::Head).as_ref() == Some(&state)
        };
        if is_unused_default {
            return Ok(None);
        }
        if let Some(other) = self.runs.values().find(is_planned_there) {
            return Ok(Some(other.name().clone()));
        }

        let mut unclear = Vec::new();
        for other in self.context.selection.all_roots.iter().filter(|other| other.name != *run.selected_name()) {
            let Some(root) = other.head.as_ref().filter(|root| can_use(root, &workspace) && has_same_access(root))
            else {
                continue;
            };
            let written = written_location(root, &workspace, &self.context);
            if location.is_surely_among(&written) {
                return Ok(Some(other.name.clone()));
            }
            if location.may_be(&written) && !is_empty && !self.has(&other.name) {
                unclear.push(ChangedRoot { head: Some(root.in_workspace(&workspace)), ..other.clone() });
            }
        }
        // The state is in use, and only `init` can tell whether one of these roots is its user.
        let mut inspected = heads_to_inspect(&self.context, &unclear)?;
        runs::init_all(&mut inspected, &self.providers, &self.context);
        let is_there = |other: &&RootRun<'_>| {
            other.ready(Side::Head).is_some_and(|workdir| workdir.state_location().identity("") == state)
        };
        Ok(inspected.iter().find(is_there).map(|other| other.name().clone()))
    }
}
