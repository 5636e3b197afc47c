//! Checks a plan that the user will apply against the reviews of the merges that may not have been applied yet.

use super::check::{EarlierReview, MergeLog, Objection, ObjectionReason, PostMergeCheck};
use crate::approval::fingerprints;
use crate::config::Policy;
use crate::names::ThreadId;
use crate::plan::Action;
use crate::report::{Report, RootReport};

/// What `verify` has found.
#[derive(Default)]
pub struct Verification {
    /// The reasons not to apply the plan.
    pub objections: Vec<Objection>,
    /// The pull requests whose reviews the plan was checked against, oldest first.
    pub pull_requests: Vec<ThreadId>,
}

/// Checks `root`, the only root of `report`. The newest commit of `log` is the one that is applied. Nothing says whether
/// the older ones have been applied.
pub fn verify(report: &Report, root: &RootReport, log: &MergeLog, policy: &Policy) -> Verification {
    let all = log.reviews(usize::MAX, report, &policy.approvers);
    let not_superseded = log.not_superseded(&root.name, log.commits.len());
    let is_latest = |review: &&EarlierReview<'_>| review.position.age == 0;
    let may_be_unapplied = |review: &&EarlierReview<'_>| {
        // A record without values cannot prove that its destroy was not carried out long ago, on another object.
        let can_count = review.values.can_be_compared() || root.totals.destroy == 0;
        is_latest(review) || (review.has_root(&root.name) && can_count)
    };
    let unapplied = Vec::from_iter(all.iter().filter(may_be_unapplied));
    let reviews = Vec::from_iter(
        unapplied.iter().copied().filter(|review| review.counts_for(&root.name, not_superseded) || is_latest(review)),
    );
    let earlier = reviews.iter().filter(|review| !is_latest(review)).map(|review| review.thread);
    let mut pull_requests = Vec::from_iter(log.latest(1).map(|merge| merge.review.thread.id).chain(earlier));
    pull_requests.reverse();

    let objections = if root.changes.iter().all(|change| change.action == Action::Read) {
        Vec::new()
    } else if reviews.is_empty() {
        let reason = match log.latest(1).next() {
            None => ObjectionReason::NoMergedRequest { commit: log.commits.first().cloned().unwrap_or_default() },
            Some(_) => ObjectionReason::NoCompleteReview,
        };
        vec![Objection::new(&root.name, reason)]
    } else {
        let has_lasting_block = |review: &&EarlierReview<'_>| {
            !review.is_cleared && review.record.changes.has(&fingerprints::of_lasting_block())
        };
        let blocked = all.iter().filter(is_latest).find(has_lasting_block);
        let are_all_cleared = reviews.iter().all(|review| review.is_cleared);
        let applied = all.iter().filter(|review| !is_latest(review)).collect();
        let check =
            PostMergeCheck { root, reviews, unapplied, applied, policy, are_all_cleared, follows_failure: false };
        let merged_blocked =
            blocked.map(|review| Objection::new(&root.name, ObjectionReason::MergedBlocked(review.thread)));
        check.objections_to_changes().into_iter().chain(merged_blocked).collect()
    };
    Verification { objections, pull_requests }
}
