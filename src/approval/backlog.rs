//! All that has been merged since the last good apply, and the objections to applying it.

use super::draft::Draft;
use super::facts::{ChangeRequest, Facts};
use super::hold::Hold;
use super::objection::{Ground, Objection};
use super::occasion::Occasion;
use super::progress::Progress;
use super::review::Review;
use super::verify::Merge;
use crate::config::{Approvers, Policy};
use crate::names::RootName;
use crate::report::{Report, RootReport};
use crate::verdict::Evidence;

#[derive(Clone)]
pub struct Backlog {
    /// Oldest first.
    pub merges: Vec<Merge>,
    /// What earlier runs refused. Each counts as a review of its own commit, once a label has approved it.
    pub refusals: Vec<Facts>,
    pub progress: Progress,
}

/// A review, and the place among the merges of the last one that it has seen.
struct Placed<'a> {
    review: Review<'a>,
    place: usize,
    is_refusal: bool,
}

impl Backlog {
    pub fn place_of(&self, commit: &str) -> Option<usize> {
        self.merges.iter().position(|merge| merge.commit == commit)
    }

    /// The first merge that `root` has not been applied at.
    fn first_open(&self, root: &RootName) -> usize {
        self.progress.done_at(root).and_then(|commit| self.place_of(commit)).map_or(0, |place| place + 1)
    }

    /// Whether a review or an earlier run says that `root` has to be applied, whatever its files say.
    pub fn names(&self, root: &RootName) -> bool {
        let mut records = self.merges.iter().filter_map(|merge| merge.facts.as_ref()?.final_record());
        self.progress.is_pending(root) || records.any(|record| record.has_root(root))
    }

    /// An earlier run has applied it, and each merge since was reviewed without it.
    pub fn is_done(&self, root: &RootName) -> bool {
        let spares_it = |merge: &Merge| {
            merge.facts.as_ref().and_then(Facts::final_record).is_some_and(|record| !record.has_root(root))
        };
        let first_open = self.first_open(root);
        first_open > 0 && !self.progress.is_unfinished(root) && self.merges[first_open..].iter().all(spares_it)
    }

    /// Has later plans held against `report` too, to which there was no objection and which blocks nothing.
    pub fn accept(&mut self, report: &Report, occasion: &Occasion<'_>) {
        let record = Draft::new(report, Vec::new(), occasion, None).record(usize::MAX / 4);
        let request = ChangeRequest { head: record.head.clone(), ..ChangeRequest::default() };
        self.refusals.push(Facts { request, record: Some(record), ..Facts::default() });
    }

    pub fn objections(&self, report: &Report, policy: &Policy) -> Vec<Objection> {
        let reviews = self.reviews(report, &policy.approvers);
        let settled =
            reviews.iter().filter(|placed| placed.is_refusal).map(|placed| placed.place + 1).max().unwrap_or(0);
        let is_cleared = |place| reviews.iter().any(|placed| placed.place == place && placed.review.is_cleared);
        let are_all_cleared = (settled..self.merges.len()).all(is_cleared);

        let mut objections = Vec::new();
        for root in report.roots.iter().filter(|root| !root.has_failed() && root.has_work()) {
            let first_open = self.first_open(&root.name);
            let counts = |placed: &&Placed<'_>| {
                (placed.place >= first_open || placed.place + 1 == self.merges.len() && placed.is_refusal)
                    && placed.review.values.may_be_of_same_state(root)
            };
            let counted: Vec<&Placed<'_>> = reviews.iter().filter(counts).collect();
            let superseded = self.seen_by_a_later_review(root, &counted);
            let hold = Hold {
                root,
                reviews: counted
                    .iter()
                    .filter(|placed| placed.place >= superseded)
                    .map(|placed| &placed.review)
                    .collect(),
                policy,
                are_all_cleared,
                follows_failure: self.progress.is_unfinished(&root.name),
            };
            let mut found = hold.to_changes();
            found.extend(hold.to_side_effects());
            if found.is_empty() {
                found.extend(self.merged_blocked(root, &counted, settled));
            }
            objections.append(&mut found);
        }
        objections
    }

    /// How many merges a review of `root` had in its base. It shows all that they have left pending, so what they
    /// showed and it does not has been taken back.
    fn seen_by_a_later_review(&self, root: &RootReport, reviews: &[&Placed<'_>]) -> usize {
        let of_root = reviews.iter().filter(|placed| !placed.is_refusal && placed.review.record.has_root(&root.name));
        of_root.filter_map(|placed| self.place_of(&placed.review.record.base)).max().map_or(0, |place| place + 1)
    }

    /// A review can block on what no lone plan shows, such as a backend that has changed.
    fn merged_blocked(&self, root: &RootReport, reviews: &[&Placed<'_>], settled: usize) -> Option<Objection> {
        let blocks = |placed: &&&Placed<'_>| {
            placed.place >= settled && !placed.review.is_cleared && placed.review.record.has_root(&root.name)
        };
        let request = &self.merges[reviews.iter().find(blocks)?.place].facts.as_ref()?.request;
        Some(Objection::new(&root.name, Ground::MergedBlocked(request.number)))
    }

    fn reviews<'a>(&'a self, report: &Report, approvers: &Approvers) -> Vec<Placed<'a>> {
        let mut reviews = Vec::new();
        for (place, merge) in self.merges.iter().enumerate() {
            let review = merge.facts.as_ref().and_then(|facts| Review::new(facts, report, approvers));
            reviews.extend(review.map(|review| Placed { review, place, is_refusal: false }));
        }
        // A pull request that affects no root gets no comment, and so has no record.
        let is_reviewed = |facts: &Facts| facts.record.is_none() || facts.final_record().is_some();
        let last_unreviewed =
            self.merges.iter().rposition(|merge| !merge.facts.as_ref().is_some_and(is_reviewed)).unwrap_or(0);
        for facts in &self.refusals {
            if let Some(review) =
                Review::new(facts, report, &approvers.by_record_alone()).filter(|review| review.is_cleared)
                && let Some(place) = self.place_of(&review.record.head)
            {
                reviews.push(Placed { review, place, is_refusal: true });
            }
        }
        // A commit that nobody reviewed can have put anything where an earlier review showed an unknown value.
        for placed in reviews.iter_mut().filter(|placed| placed.place < last_unreviewed) {
            placed.review.values.distrust_unknowns();
        }
        reviews
    }
}
