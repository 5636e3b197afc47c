//! Decides whether a label approves a review's findings, and what to write on the pull request. A label approves only
//! what was shown before the label was added. Nothing here does I/O: what the forge knows comes in as data.

mod context;
mod decide;
mod draft;
pub mod fingerprints;
mod first_release;
pub mod label;
#[cfg(test)]
mod model_test;
mod queue;
mod record;
mod record_format;
mod shown;
mod values;

pub use context::{
    Label, LabelAddition, LabelerRights, PullRequestInfo, RunContext, StateOptions, Thread, ThreadState,
};
pub use decide::{
    PublishDecision, PullRequestWrites, ReusedReview, decide_approvals, decide_labels, is_reusable,
    reuse_previous_review,
};
pub use draft::RecordDraft;
pub use queue::queue_approvals;
pub use record::{Record, RecordedRun, hidden_json, id_in, marker};
pub use record_format::ShownValues;
