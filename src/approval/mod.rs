//! Binds a label to what was shown before it was added, and says what to write on the pull request.
//! Pure: the forge's facts come in as data.

mod backlog;
mod draft;
mod facts;
mod first_release;
mod hold;
mod label;
mod marks;
#[cfg(test)]
mod model_test;
mod objection;
mod occasion;
mod progress;
mod queue;
mod recall;
mod record;
mod record_format;
mod refusal;
mod review;
mod settle;
mod shown;
mod values;
mod verify;

pub use backlog::Backlog;
pub use draft::Draft;
pub use facts::{Addition, ChangeRequest, Facts, Label, Rights};
pub use objection::Objection;
pub use occasion::{Occasion, StateOptions};
pub use progress::Progress;
pub use queue::queue_approvals;
pub use recall::{Recalled, is_reusable, recall};
pub use record::{Record, Run, marker};
pub use refusal::{Refused, gate_objections, refuse};
pub use settle::{Course, Writes, settle};
pub use verify::{Merge, objections};
