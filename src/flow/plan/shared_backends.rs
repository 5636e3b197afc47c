//! Finds out whose each workspace is, where several roots have the same backend.

use std::collections::BTreeSet;

use super::runs::RootRun;
use super::setup::PlanContext;
use crate::host::engine::Workspace;
use crate::plan::Digest;
use crate::source::dependencies::{EvalContext, StateLocation};
use crate::source::{DEFAULT_WORKSPACE, Dialect, Module, Root, Tree, VarFiles, WorkspaceChoice};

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
pub fn can_use(root: &Root, workspace: &str) -> bool {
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
pub fn written_location(root: &Root, workspace: &str, context: &PlanContext<'_>) -> StateLocation {
    let repo_root = context.comparison.checkout.repo.repo_root.to_string_lossy();
    let is_set_by_job = |name: &str| context.engines.environment.sets_input_variable(name);
    let files =
        EvalContext { tree: &context.comparison.trees.head, repo_root: &repo_root, is_set_by_job: &is_set_by_job };
    files.location(&root.in_workspace(workspace))
}
