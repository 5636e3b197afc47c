//! The roots that merges have left to be applied.

use anyhow::Result;

use super::checkout::Checkout;
use super::comparison::Comparison;
use super::config::{ConfigSource, LoadedConfig};
use super::downstream::{Downstream, DownstreamMode, is_in_scope};
use super::range::{CommitRange, Push};
use super::revisions::Revisions;
use super::roots::{self, RootFilter};
use super::selection::{PlanSource, Selection};
use super::states::StateChoices;
use crate::names::RootName;
use crate::source::{ChangedRoot, WorkspaceFilter};
use crate::text::code_list;

/// The inputs for selecting roots after a push to the default branch.
pub struct Pushed<'a> {
    pub push: &'a Push,
    pub range: &'a CommitRange,
    pub choices: StateChoices<'a>,
    /// Whether something other than its files says that a root has to be applied.
    pub is_named: &'a dyn Fn(&RootName) -> bool,
}

pub fn select(checkout: Checkout, Pushed { push, range, choices, is_named }: Pushed<'_>) -> Result<Selection> {
    let options = choices.options;
    let revisions = Revisions::of_push(&checkout.repo, push, range);
    let dirs = super::dirs_in(&checkout, options)?;
    let mut comparison = Comparison::load(checkout, revisions, &dirs)?;
    let loaded = LoadedConfig::from_trees(&comparison, &options.setup, ConfigSource::Commits)?.merged();
    comparison.exclude_settings_files(&loaded.head_roots);
    let which = if range.since.is_some() { RootFilter::Affected } else { RootFilter::All };
    let mut chosen = roots::choose(&mut comparison, &loaded, choices, &dirs, which)?;

    let deleted: Vec<ChangedRoot> =
        chosen.changed_roots.extract_if(.., |changed_root| changed_root.head.is_none()).collect();
    let is_kept = |changed_root: &ChangedRoot| {
        loaded.head_roots.allows_root(changed_root.dir())
            || loaded.head_roots.has_block_for(changed_root.dir())
            || dirs.iter().any(|dir| dir == changed_root.dir())
    };
    chosen.changed_roots.retain(is_kept);
    chosen.others.retain(|changed_root| changed_root.head.is_some() && is_kept(changed_root));
    let in_part = chosen.changed_roots.iter().filter(|changed_root| changed_root.workspaces != WorkspaceFilter::All);
    let candidates = in_part.chain(chosen.others.iter().filter(|changed_root| is_in_scope(changed_root, &dirs)));
    let named: Vec<ChangedRoot> = candidates
        .filter(|changed_root| {
            is_named(&changed_root.name) && !matches!(changed_root.workspaces, WorkspaceFilter::Named(_))
        })
        .map(|changed_root| ChangedRoot { workspaces: WorkspaceFilter::All, ..changed_root.clone() })
        .collect();

    let reach = if loaded.config.policy.downstream { DownstreamMode::Readers } else { DownstreamMode::Picks };
    let mut selection = Selection { edits_policy: false, ..Selection::new(loaded, options) }.after_merge();
    selection.coverage.notes.clear();
    if !deleted.is_empty() {
        let names = code_list(deleted.iter().map(|changed_root| &changed_root.name), 10);
        selection
            .coverage
            .notes
            .push(format!("The branch no longer has {names}, so nothing is applied or destroyed under that name."));
    }
    selection.downstream = Downstream::find(&comparison, &chosen, &named, &dirs, reach, choices.environment)?;
    selection.downstream.named = named;
    selection.comparison = Some(comparison);
    Ok(selection.with_work(PlanSource::Roots(chosen.changed_roots)))
}
