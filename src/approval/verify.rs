//! Holds a plan that the user will apply against the merges that may not have been applied yet.

use super::facts::Facts;
use super::hold::Hold;
use super::marks;
use super::objection::{Ground, Objection};
use super::review::Review;
use crate::config::Policy;
use crate::plan::Action;
use crate::report::{Report, RootReport};

/// A commit of the default branch, and the request that made it.
#[derive(Clone)]
pub struct Merge {
    pub commit: String,
    pub facts: Option<Facts>,
}

/// `root` is the only one of `report`. `earlier` came before `last`, and nothing says whether they were applied.
pub fn objections(
    report: &Report,
    root: &RootReport,
    last: &Merge,
    earlier: &[Facts],
    policy: &Policy,
) -> Vec<Objection> {
    if root.changes.iter().all(|change| change.action == Action::Read) {
        return Vec::new();
    }
    let review = |facts| Review::new(facts, report, &policy.approvers);
    let mut reviews = Vec::from_iter(last.facts.as_ref().and_then(review));
    reviews.extend(earlier.iter().filter_map(review).map(|review| review.perhaps_applied()));
    if reviews.is_empty() {
        let ground = match last.facts {
            None => Ground::NoMergedRequest { commit: last.commit.clone() },
            Some(_) => Ground::NoCompleteReview,
        };
        return vec![Objection::new(&root.name, ground)];
    }
    let are_all_cleared = reviews.iter().all(|review| review.is_cleared);
    let hold = Hold { root, reviews: reviews.iter().collect(), policy, are_all_cleared, follows_failure: false };
    let mut objections = hold.to_changes();
    if let Some(facts) = &last.facts
        && review(facts)
            .is_some_and(|review| !review.is_cleared && review.record.changes.has(&marks::of_lasting_block()))
    {
        objections.push(Objection::new(&root.name, Ground::MergedBlocked(facts.request.number)));
    }
    objections
}
