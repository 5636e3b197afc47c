//! Tries a change with the variable files that a root was planned without. Such a file can belong to a state that
//! plangate does not know, and that state can have objects which only the file's values make.

use std::collections::HashMap;

use super::planner::Planner;
use super::runs::RootRun;
use crate::host::process::in_parallel;
use crate::judge::MissingFileKind;
use crate::plan::{Action, Change, Digest, Plan};
use crate::sides::{Side, Sides};
use crate::source::{Source, SourceDifference, VarFiles};

/// With more files than this, the doubt goes to a person without a trial.
const MAX_TRIALS: usize = 8;

impl Planner<'_> {
    /// Settles the doubt about unmatched variable files for each root where the change is harmless with all of them.
    pub fn try_unmatched_var_files(&mut self) {
        let doubts =
            self.unmatched_files.iter_mut().filter(|(_, unmatched)| unmatched.missing == MissingFileKind::VarFile);
        let doubts = Vec::from_iter(doubts.filter_map(|(name, unmatched)| Some((self.runs.get(name)?, unmatched))));
        in_parallel(self.context.selection.jobs(), doubts, |(run, unmatched)| {
            unmatched.is_harmless_with_them = is_harmless_with(run, &unmatched.files);
        });
    }
}

fn is_harmless_with(run: &RootRun<'_>, files: &[String]) -> bool {
    let Sides { base: Some(base), head: Some(head) } = &run.sources else { return false };
    if head.difference_from(base) == SourceDifference::None && run.links.upstream.is_empty() {
        return true;
    }
    // Without a plan of base that fits the state, the doubt stays whatever a trial shows.
    let fits = run.plan(Side::Base).is_some_and(|plan| plan.changes_no_object() || plan.inventory.is_empty());
    let names = VarFiles::of(head.tree, head.root.dir());
    let (shared, own): (Vec<&str>, Vec<&str>) =
        files.iter().map(String::as_str).partition(|file| names.is_shared(file));
    let mut trials = Vec::from_iter(own.iter().map(|file| [&shared[..], &[file]].concat()));
    if trials.is_empty() {
        trials.push(shared);
    }
    let is_harmless = |files: &Vec<&str>| {
        let plan = |side| {
            let side = run.sides.get(side).as_ref()?;
            side.workdir.as_ref()?.plan_with_var_files(files, side.attempt.own_path)
        };
        plan(Side::Head)
            .zip(plan(Side::Base))
            .is_some_and(|(new, old)| destroys_nothing_more(&old, &new, Sides { base, head }))
    };
    fits && trials.len() <= MAX_TRIALS && trials.iter().all(is_harmless)
}

/// Whether head would destroy nothing in a state to which base has been applied. Both plans start from another state,
/// so only their differences count.
fn destroys_nothing_more(base: &Plan, head: &Plan, sources: Sides<&Source<'_>>) -> bool {
    let mut by_object: HashMap<Digest, Sides<Option<&Change>>> = HashMap::new();
    base.changes.iter().for_each(|change| by_object.entry(change.slot).or_default().base = Some(change));
    head.changes.iter().for_each(|change| by_object.entry(change.slot).or_default().head = Some(change));
    let stays = |change: Option<&Change>| {
        change.is_none_or(|change| matches!(change.action, Action::Update | Action::NoOp | Action::Read))
    };
    by_object.into_values().all(|Sides { base, head }| match (base, head) {
        (Some(old), _) if old.action == Action::Delete => true,
        (None, Some(new)) if new.action == Action::Create => true,
        (Some(old), Some(new)) if old.action.creates() => {
            // Two unknown values look alike, so the blocks have to be the same too.
            let block =
                sources.map(|source| source.declaration_of(&new.address).map(|declared| Digest::of(&declared.blocks)));
            (&old.verbs, &old.after, block.base) == (&new.verbs, &new.after, block.head)
        }
        _ => stays(base) && stays(head),
    })
}
