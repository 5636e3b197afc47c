//! Turns the judged plans into a report that is safe to print: finds the run's secrets, hides them, and words the
//! findings. Redacting may neither change a finding's weight nor merge two findings into one.
//!
//! Secrets are hidden in two passes. The first pass (`collector`) hides the values that have sensitivity marks or a
//! secret's name, and "learns" them: it adds them to the known secrets. The second pass (`scrub_plan`, with a
//! `Scrubber`) hides every copy of a known secret, and any text that looks like a secret. `root` then builds each
//! root's report.

mod addresses;
mod appearance;
mod apply_progress;
mod assignments;
mod by_marks;
mod by_name;
mod by_origin;
mod collector;
mod declared;
mod documents;
mod edits;
mod findings;
mod fixes;
mod job_options;
mod known_secrets;
mod matcher;
mod names;
mod notes;
mod places;
mod rolling_hash;
mod root;
mod rotated_secrets;
mod scans;
mod scrub_plan;
mod scrubber;
mod settings;
mod shapes;
mod spellings;
mod unit_notes;
mod value_fingerprints;
mod vanishing_values;

pub use apply_progress::can_make_secrets;
pub use by_origin::Origin;
pub use collector::SecretCollector;
pub use findings::{add_rootless_findings, word_rootless_finding};
pub use job_options::JobOptions;
pub use names::{is_secret_name, is_sure_secret_name};
pub use root::report_roots;
pub use scans::{cost_errors, scan_errors};
pub use scrubber::scrub_by_shape;
pub use value_fingerprints::ValueFingerprinter;
