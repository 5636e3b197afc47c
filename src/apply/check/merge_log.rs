//! The branch's latest commits, with the pull requests that made them and the reviews of those pull requests.

use super::review::{EarlierReview, ReviewPosition};
use crate::approval::ThreadState;
use crate::config::Approvers;
use crate::names::RootName;
use crate::report::Report;
use crate::verdict::ReviewEvidence;

/// The latest commits of the branch. A commit's age is the number of later commits, up to the one that is applied.
#[derive(Default)]
pub struct MergeLog {
    /// The commits that have been read, newest first, so that a commit's index is its age.
    pub commits: Vec<String>,
    /// The merged pull requests, newest first. A commit that merges a stack has several.
    pub merges: Vec<Merge>,
    /// The ages of the commits that no pull request made.
    pub direct_pushes: Vec<usize>,
    /// The refusal that the apply job has written on its issue.
    pub refusal_on_issue: Option<ThreadState>,
}

/// A merged pull request.
pub struct Merge {
    pub age: usize,
    pub review: ThreadState,
    /// The refusal that the apply job has written on the pull request.
    pub refusal: Option<ThreadState>,
}

impl Merge {
    /// Whether the pull request has a complete review, and that review has `root`.
    pub fn has_root(&self, root: &RootName) -> bool {
        self.review.final_record().is_some_and(|record| record.has_root(root))
    }

    /// Whether the pull request can have changed `root`, as far as its review tells.
    pub fn may_reach(&self, root: &RootName) -> bool {
        self.review.final_record().is_none_or(|record| record.has_root(root))
    }
}

impl MergeLog {
    pub fn age_of(&self, commit: &str) -> Option<usize> {
        self.commits.iter().position(|known| known == commit)
    }

    /// The merges among the newest `count` commits, newest first.
    pub fn latest(&self, count: usize) -> impl Iterator<Item = &Merge> {
        self.merges.iter().take_while(move |merge| merge.age < count)
    }

    /// How many of the newest `count` commits came after the base of every review of `root` among them. A review shows
    /// all that its base has left pending, so a change that only the review of an older commit showed was reverted.
    pub fn not_superseded(&self, root: &RootName, count: usize) -> usize {
        let records =
            self.latest(count).filter(|merge| merge.has_root(root)).filter_map(|merge| merge.review.record.as_ref());
        records.filter_map(|record| self.age_of(&record.base)).fold(count, usize::min)
    }

    /// The complete reviews of the merges among the newest `count` commits, prepared for comparison with `later`.
    pub fn reviews<'a>(&'a self, count: usize, later: &Report, approvers: &Approvers) -> Vec<EarlierReview<'a>> {
        self.latest(count).filter_map(|merge| self.prepare(&merge.review, merge.age, later, approvers)).collect()
    }

    /// The review in `thread_state`, which is of the commit of that `age`, prepared for comparison with `later`.
    pub fn prepare<'a>(
        &self,
        thread_state: &'a ThreadState,
        age: usize,
        later: &Report,
        approvers: &Approvers,
    ) -> Option<EarlierReview<'a>> {
        let base_age = self.age_of(&thread_state.record.as_ref()?.base);
        let mut review = EarlierReview::new(thread_state, ReviewPosition { age, base_age }, later, approvers)?;
        // A commit that nobody reviewed can have put anything where an earlier review showed an unknown value.
        if self.newest_unreviewed().is_some_and(|unreviewed| unreviewed < age) {
            review.values.distrust_unknowns();
        }
        Some(review)
    }

    /// The age of the newest commit that nobody reviewed. A pull request that affects no root has no record, and counts
    /// as reviewed.
    fn newest_unreviewed(&self) -> Option<usize> {
        let is_unreviewed = |merge: &&Merge| merge.review.record.is_some() && merge.review.final_record().is_none();
        self.merges
            .iter()
            .find(is_unreviewed)
            .map(|merge| merge.age)
            .into_iter()
            .chain(self.direct_pushes.first().copied())
            .min()
    }
}
