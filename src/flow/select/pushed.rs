//! The roots that merges have left to be applied.

use anyhow::Result;

use super::checkout::Checkout;
use super::comparison::Comparison;
use super::config::{ConfigSource, LoadedConfig};
use super::downstream::{Downstream, Reach, is_in_scope};
use super::range::{Push, Range};
use super::revisions::Revisions;
use super::roots::{self, Which};
use super::selection::{Selection, Work};
use super::states::Choices;
use crate::names::RootName;
use crate::source::{Pick, Wanted};
use crate::text::code_list;

/// The inputs for selecting roots after a push to the default branch.
pub struct Pushed<'a> {
    pub push: &'a Push,
    pub range: &'a Range,
    pub choices: Choices<'a>,
    /// Whether something other than its files says that a root has to be applied.
    pub is_named: &'a dyn Fn(&RootName) -> bool,
}

pub fn select(checkout: Checkout, Pushed { push, range, choices, is_named }: Pushed<'_>) -> Result<Selection> {
    let options = choices.options;
    let revisions = Revisions::of_push(&checkout.repo, push, range);
    let dirs = super::dirs_in(&checkout, options)?;
    let mut comparison = Comparison::load(checkout, revisions, &dirs)?;
    let loaded = LoadedConfig::from_trees(&comparison, &options.setup, ConfigSource::Commits)?.merged();
    comparison.set_aside(&loaded.head_roots);
    let which = if range.since.is_some() { Which::Affected } else { Which::All };
    let mut chosen = roots::choose(&mut comparison, &loaded, choices, &dirs, which)?;

    let deleted: Vec<Pick> = chosen.picks.extract_if(.., |pick| pick.head.is_none()).collect();
    let is_kept = |pick: &Pick| {
        loaded.head_roots.admits(pick.dir())
            || loaded.head_roots.names(pick.dir())
            || dirs.iter().any(|dir| dir == pick.dir())
    };
    chosen.picks.retain(is_kept);
    chosen.others.retain(|pick| pick.head.is_some() && is_kept(pick));
    let in_part = chosen.picks.iter().filter(|pick| pick.workspaces != Wanted::All);
    let candidates = in_part.chain(chosen.others.iter().filter(|pick| is_in_scope(pick, &dirs)));
    let named: Vec<Pick> = candidates
        .filter(|pick| is_named(&pick.name) && !matches!(pick.workspaces, Wanted::Named(_)))
        .map(|pick| Pick { workspaces: Wanted::All, ..pick.clone() })
        .collect();

    let reach = if loaded.config.policy.downstream { Reach::Readers } else { Reach::Picks };
    let mut selection = Selection { edits_policy: false, ..Selection::new(loaded, options) }.after_merge();
    selection.account.notes.clear();
    if !deleted.is_empty() {
        let names = code_list(deleted.iter().map(|pick| &pick.name), 10);
        selection
            .account
            .notes
            .push(format!("The branch no longer has {names}, so nothing is applied or destroyed under that name."));
    }
    selection.downstream = Downstream::find(&comparison, &chosen, &named, &dirs, reach)?;
    selection.downstream.named = named;
    selection.comparison = Some(comparison);
    Ok(selection.with_work(Work::Roots(chosen.picks)))
}
