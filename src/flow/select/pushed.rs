//! Selects the roots to apply after a push to the default branch.

use anyhow::Result;

use super::checkout::Checkout;
use super::comparison::Comparison;
use super::config::{ConfigSource, LoadedConfig};
use super::downstream::{Downstream, DownstreamMode, is_in_scope};
use super::revisions::Revisions;
use super::roots::{self, RootFilter};
use super::selection::{PlanSource, Selection};
use super::states::StateChoices;
use crate::names::RootName;
use crate::source::{ChangedRoot, WorkspaceFilter};
use crate::text::code_list;

/// The commits whose changes an apply covers.
#[derive(Clone, Copy)]
pub struct PushedCommits<'a> {
    pub branch: &'a str,
    /// The commit to compare with, or `None` if every root has to be planned.
    pub since: Option<&'a str>,
    pub head: &'a str,
}

/// The inputs for selecting roots after a push to the default branch.
pub struct PushRequest<'a> {
    pub commits: PushedCommits<'a>,
    pub choices: StateChoices<'a>,
    pub required: RequiredRoots<'a>,
}

/// The roots that have to be planned, whatever their files say.
pub struct RequiredRoots<'a> {
    /// Whether a review or an earlier apply names a root, or one of its workspaces.
    pub is_named: &'a dyn Fn(&RootName) -> bool,
    /// The roots and workspaces that an earlier apply has left unfinished.
    pub not_current: Vec<RootName>,
}

/// Selects the roots that the commits in the range affect. A deleted root is left out, with a note.
pub fn select(checkout: Checkout, PushRequest { commits, choices, required }: PushRequest<'_>) -> Result<Selection> {
    let options = choices.options;
    let revisions = Revisions::of_push(&checkout.repo, commits.branch, commits.since, commits.head);
    let dirs = super::dirs_in(&checkout, options)?;
    let mut comparison = Comparison::load(checkout, revisions, &dirs)?;
    comparison.ensure_committed_or_ci(choices.environment)?;
    let loaded = LoadedConfig::from_trees(&comparison, &options.setup, ConfigSource::Commits)?.after_merge();
    comparison.exclude_settings_files(&loaded.head_roots);
    let filter = if commits.since.is_some() { RootFilter::Affected } else { RootFilter::All };
    let mut selected = roots::choose(&mut comparison, &loaded, choices, &dirs, filter)?;

    let deleted: Vec<ChangedRoot> =
        selected.changed_roots.extract_if(.., |changed_root| changed_root.head.is_none()).collect();
    let is_allowed_by_config = |changed_root: &ChangedRoot| {
        loaded.head_roots.allows_root(changed_root.dir())
            || loaded.head_roots.has_block_for(changed_root.dir())
            || dirs.iter().any(|dir| dir == changed_root.dir())
    };
    selected.changed_roots.retain(is_allowed_by_config);
    selected.others.retain(|changed_root| changed_root.head.is_some() && is_allowed_by_config(changed_root));
    let partly_selected =
        selected.changed_roots.iter().filter(|changed_root| changed_root.workspaces != WorkspaceFilter::All);
    let candidates =
        partly_selected.chain(selected.others.iter().filter(|changed_root| is_in_scope(changed_root, &dirs)));
    let named: Vec<ChangedRoot> = candidates
        .filter(|changed_root| {
            (required.is_named)(&changed_root.name) && !matches!(changed_root.workspaces, WorkspaceFilter::Named(_))
        })
        .map(|changed_root| ChangedRoot { workspaces: WorkspaceFilter::All, ..changed_root.clone() })
        .collect();

    let downstream_mode =
        if loaded.config.policy.downstream { DownstreamMode::PlanReaders } else { DownstreamMode::OnlyOrder };
    let mut selection = Selection { edits_policy: false, ..Selection::new(loaded, options) }.after_merge();
    selection.coverage.notes.clear();
    if !deleted.is_empty() {
        let names = code_list(deleted.iter().map(|changed_root| &changed_root.name), 10);
        selection
            .coverage
            .notes
            .push(format!("A merge has deleted or renamed {names}. plangate does not destroy a deleted root, so anything that is left in its state keeps running."));
    }
    selection.downstream =
        Downstream::find(&comparison, &selected, &named, &dirs, downstream_mode, choices.environment)?;
    selection.downstream.former_graph = Downstream::former_graph(&comparison, &selected, choices.environment);
    (selection.downstream.named, selection.not_current) = (named, required.not_current);
    selection.all_roots = [&selected.changed_roots[..], &selected.others].concat();
    selection.comparison = Some(comparison);
    Ok(selection.with_work(PlanSource::Roots(selected.changed_roots)))
}
