//! Decides whether a label approves a review's findings, what to write on the pull request, and whether a plan after
//! the merge was reviewed. A label approves only what was shown before the label was added. Nothing here does I/O: what
//! the forge knows comes in as data.

mod context;
mod decide;
mod draft;
mod fingerprints;
mod first_release;
mod label;
#[cfg(test)]
mod model_test;
mod objection;
mod post_merge_check;
mod progress;
mod queue;
mod record;
mod record_format;
mod refusal;
mod review;
mod shown;
mod unapplied_merges;
mod values;
mod verify;

pub use context::{
    Label, LabelAddition, LabelerRights, PullRequestInfo, RunContext, StateOptions, Thread, ThreadState,
};
pub use decide::{
    PublishDecision, PullRequestWrites, ReusedReview, decide_approvals, is_reusable, reuse_previous_review,
};
pub use draft::RecordDraft;
pub use objection::Objection;
pub use progress::ApplyProgress;
pub use queue::queue_approvals;
pub use record::{Record, RecordedRun, marker};
pub use refusal::{RefusedPlan, gate_objections, refuse};
pub use unapplied_merges::UnappliedMerges;
pub use verify::{Merge, objections};
