//! Checks a plan that the user will apply against the merges that may not have been applied yet.

use super::check::EarlierReview;
use super::check::PostMergeCheck;
use super::check::{Objection, ObjectionReason};
use crate::approval::ThreadState;
use crate::approval::fingerprints;
use crate::config::Policy;
use crate::plan::Action;
use crate::report::{Report, RootReport};

/// A commit of the default branch, and the pull request that made the commit.
#[derive(Clone)]
pub struct Merge {
    pub commit: String,
    pub thread_state: Option<ThreadState>,
}

/// The reasons not to apply `root`, the only root of `report`. The `earlier` pull requests were merged before `last`,
/// and may or may not have been applied.
pub fn objections(
    report: &Report,
    root: &RootReport,
    last: &Merge,
    earlier: &[ThreadState],
    policy: &Policy,
) -> Vec<Objection> {
    if root.changes.iter().all(|change| change.action == Action::Read) {
        return Vec::new();
    }
    let review = |thread_state| EarlierReview::new(thread_state, Default::default(), report, &policy.approvers);
    let mut reviews = Vec::from_iter(last.thread_state.as_ref().and_then(review));
    // A record without values cannot prove that its destroy was not carried out long ago, on another object.
    let can_count = |review: &EarlierReview<'_>| review.values.can_be_compared() || root.totals.destroy == 0;
    reviews.extend(earlier.iter().filter_map(review).filter(can_count));
    if reviews.is_empty() {
        let reason = match last.thread_state {
            None => ObjectionReason::NoMergedRequest { commit: last.commit.clone() },
            Some(_) => ObjectionReason::NoCompleteReview,
        };
        return vec![Objection::new(&root.name, reason)];
    }
    let are_all_cleared = reviews.iter().all(|review| review.is_cleared);
    let check = PostMergeCheck {
        root,
        reviews: reviews.iter().collect(),
        unapplied: reviews.iter().collect(),
        applied: reviews.iter().collect(),
        policy,
        are_all_cleared,
        follows_failure: false,
    };
    let mut objections = check.objections_to_changes();
    if let Some(thread_state) = &last.thread_state
        && review(thread_state)
            .is_some_and(|review| !review.is_cleared && review.record.changes.has(&fingerprints::of_lasting_block()))
    {
        objections.push(Objection::new(&root.name, ObjectionReason::MergedBlocked(thread_state.thread.id)));
    }
    objections
}
