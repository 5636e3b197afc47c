//! Tracks the merges since the last good apply, and checks a plan against their reviews.

use super::check::EarlierReview;
use super::check::PostMergeCheck;
use super::check::{Objection, ObjectionReason};
use super::progress::ApplyProgress;
use super::verify::Merge;
use crate::approval::RecordDraft;
use crate::approval::{RunContext, Thread, ThreadState};
use crate::config::{Approvers, Policy};
use crate::names::{RootName, ThreadId};
use crate::report::{Report, RootReport};
use crate::verdict::ReviewEvidence;

/// The merges since the last good apply, with their reviews.
#[derive(Clone)]
pub struct UnappliedMerges {
    /// The merges, oldest first.
    pub merges: Vec<Merge>,
    /// The plans that earlier runs refused. Each counts as a review of its own commit once a label approves it.
    pub refusals: Vec<ThreadState>,
    pub progress: ApplyProgress,
}

/// A review, with the index of the last merge that the review includes.
struct IndexedReview<'a> {
    review: EarlierReview<'a>,
    merge_index: usize,
    is_refusal: bool,
}

impl UnappliedMerges {
    /// The index of the last merge in `commit`. A commit that merges a stack has a merge for each pull request.
    pub fn index_of(&self, commit: &str) -> Option<usize> {
        self.merges.iter().rposition(|merge| merge.commit == commit)
    }

    /// The index of the first merge that has not been applied to `root`.
    fn first_unapplied(&self, root: &RootName) -> usize {
        self.progress.done_at(root).and_then(|commit| self.index_of(commit)).map_or(0, |merge_index| merge_index + 1)
    }

    /// Whether a review or an earlier run says that `root` has to be applied, whatever its files say.
    pub fn requires_apply_of(&self, root: &RootName) -> bool {
        let mut records = self.merges.iter().filter_map(|merge| merge.thread_state.as_ref()?.final_record());
        self.progress.is_pending(root) || records.any(|record| record.has_root(root))
    }

    /// Whether an earlier run applied `root`, and each merge since was reviewed without that root.
    pub fn is_done(&self, root: &RootName) -> bool {
        let was_reviewed_without_root = |merge: &Merge| {
            merge.thread_state.as_ref().and_then(ThreadState::final_record).is_some_and(|record| !record.has_root(root))
        };
        let first_unapplied = self.first_unapplied(root);
        first_unapplied > 0
            && !self.progress.is_unfinished(root)
            && self.merges[first_unapplied..].iter().all(was_reviewed_without_root)
    }

    /// Lets `report` count as a review for later plans. The report must have no objections and block nothing.
    pub fn accept(&mut self, report: &Report, context: &RunContext<'_>, progress_issue: ThreadId) {
        let record = RecordDraft::new(report, Vec::new(), context, None).record(usize::MAX / 4);
        let thread =
            Thread { id: progress_issue, head: record.head.clone(), author: String::new(), labels: Vec::new() };
        self.refusals.push(ThreadState {
            thread,
            has_comment: false,
            record: Some(record),
            labels: Default::default(),
        });
    }

    /// The reasons not to apply `report`, for all of its roots.
    pub fn objections(&self, report: &Report, policy: &Policy) -> Vec<Objection> {
        let reviews = self.reviews(report, &policy.approvers);
        let merges_covered_by_refusal = reviews
            .iter()
            .filter(|indexed| indexed.is_refusal)
            .map(|indexed| indexed.merge_index + 1)
            .max()
            .unwrap_or(0);
        let is_cleared =
            |merge_index| reviews.iter().any(|indexed| indexed.merge_index == merge_index && indexed.review.is_cleared);
        let are_all_cleared = (merges_covered_by_refusal..self.merges.len()).all(is_cleared);

        let mut objections = Vec::new();
        for root in report.roots.iter().filter(|root| !root.has_failed() && root.has_work()) {
            let first_unapplied = self.first_unapplied(&root.name);
            let counts = |indexed: &&IndexedReview<'_>| {
                let is_unapplied = indexed.merge_index >= first_unapplied;
                let is_latest_refusal = indexed.merge_index + 1 == self.merges.len() && indexed.is_refusal;
                (is_unapplied || is_latest_refusal) && indexed.review.values.may_be_of_same_state(root)
            };
            let counted: Vec<&IndexedReview<'_>> = reviews.iter().filter(counts).collect();
            let superseded = self.seen_by_a_later_review(root, &counted);
            let check = PostMergeCheck {
                root,
                reviews: counted
                    .iter()
                    .filter(|indexed| indexed.merge_index >= superseded)
                    .map(|indexed| &indexed.review)
                    .collect(),
                unapplied: counted.iter().map(|indexed| &indexed.review).collect(),
                applied: Vec::new(),
                policy,
                are_all_cleared,
                follows_failure: self.progress.is_unfinished(&root.name),
            };
            let mut found = check.objections_to_changes();
            found.extend(check.objections_to_side_effects());
            if found.is_empty() {
                found.extend(self.merged_blocked(root, &counted, merges_covered_by_refusal));
            }
            objections.append(&mut found);
        }
        objections
    }

    /// How many merges a review of `root` had in its base. That review shows all that those merges left pending, so a
    /// change that only their own reviews showed has been reverted.
    fn seen_by_a_later_review(&self, root: &RootReport, reviews: &[&IndexedReview<'_>]) -> usize {
        let of_root =
            reviews.iter().filter(|indexed| !indexed.is_refusal && indexed.review.record.has_root(&root.name));
        of_root
            .filter_map(|indexed| self.index_of(&indexed.review.record.base))
            .max()
            .map_or(0, |merge_index| merge_index + 1)
    }

    /// Objects if a pull request was merged while blocked. A review can block on something that no single plan shows,
    /// such as a changed backend.
    fn merged_blocked(
        &self,
        root: &RootReport,
        reviews: &[&IndexedReview<'_>],
        merges_covered_by_refusal: usize,
    ) -> Option<Objection> {
        let blocks = |indexed: &&&IndexedReview<'_>| {
            indexed.merge_index >= merges_covered_by_refusal
                && !indexed.review.is_cleared
                && indexed.review.record.has_root(&root.name)
        };
        let thread = &self.merges[reviews.iter().find(blocks)?.merge_index].thread_state.as_ref()?.thread;
        Some(Objection::new(&root.name, ObjectionReason::MergedBlocked(thread.id)))
    }

    /// The complete reviews of the merges, followed by the approved refusals.
    fn reviews<'a>(&'a self, report: &Report, approvers: &Approvers) -> Vec<IndexedReview<'a>> {
        let mut reviews = Vec::new();
        for (merge_index, merge) in self.merges.iter().enumerate() {
            let review = merge
                .thread_state
                .as_ref()
                .and_then(|thread_state| EarlierReview::new(thread_state, Default::default(), report, approvers));
            reviews.extend(review.map(|review| IndexedReview { review, merge_index, is_refusal: false }));
        }
        // A pull request that affects no root gets no comment, and so has no record.
        let is_reviewed =
            |thread_state: &ThreadState| thread_state.record.is_none() || thread_state.final_record().is_some();
        let last_unreviewed =
            self.merges.iter().rposition(|merge| !merge.thread_state.as_ref().is_some_and(is_reviewed)).unwrap_or(0);
        for thread_state in &self.refusals {
            if let Some(review) =
                EarlierReview::new(thread_state, Default::default(), report, &approvers.without_bare_label())
                    .filter(|review| review.is_cleared)
                && let Some(merge_index) = self.index_of(&review.record.head)
            {
                reviews.push(IndexedReview { review, merge_index, is_refusal: true });
            }
        }
        // A commit that nobody reviewed can have put anything where an earlier review showed an unknown value.
        for indexed in reviews.iter_mut().filter(|indexed| indexed.merge_index < last_unreviewed) {
            indexed.review.values.distrust_unknowns();
        }
        reviews
    }
}
