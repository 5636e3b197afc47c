//! Learns the run's secrets, hides them, and words what was judged. What leaves here can be printed.
//! It may not change a finding's weight, nor make two findings one.

mod addresses;
mod arrange;
mod assignments;
mod by_name;
mod declared;
mod documents;
mod edits;
mod effects;
mod findings;
mod fingerprint;
mod fixes;
mod former;
mod job;
mod known;
mod learner;
mod looks;
mod marked;
mod matcher;
mod names;
mod notes;
mod root;
mod scans;
mod scrubber;
mod shapes;
mod spellings;
mod values;

pub use arrange::arrange;
pub use effects::Marking;
pub use findings::rootless;
pub use job::JobOptions;
pub use learner::Learner;
pub use names::is_secret_name;
pub use root::report_roots;
pub use scans::{cost_errors, scan_errors};
pub use scrubber::by_shape;
