//! Plans in, findings out: origin, cause, harm, moves, rules and their weight. No side effects.
//! It reads real addresses and values, and knows nothing of what is to be hidden.

mod access;
mod cascade;
mod cause;
mod chain;
mod cost;
mod destroys;
mod edits;
mod facts;
mod finding;
mod gate;
mod harm;
mod left_behind;
mod links;
pub mod moves;
mod origin;
mod place;
mod planned;
mod root;
mod rule;
mod rules;
mod scans;
mod trace;
mod wording;

pub use cause::arguments;
pub use cost::CostChange;
pub use edits::{Operation, SourceEdit};
pub use facts::ReviewFacts;
pub use finding::{Cause, Finding, Weight};
pub use gate::{configurable_rules, review_findings};
pub use links::{Basis, Links, Obstacle, Upstream};
pub use planned::{BasePlan, HeadPlan, LogEntry, Missing, PlannedRoot, Unpaired, Unseen};
pub use root::{JudgedRoot, judge_roots};
pub use scans::{JudgedHit, JudgedScan};
pub use wording::Shown;
