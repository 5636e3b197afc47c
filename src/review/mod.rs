//! Plans in, report out: origin, cause, harm, moves, rules and the gate. No side effects.

mod cause;
mod destroys;
mod gate;
mod harm;
pub mod moves;
mod origin;
mod root;
mod rules;
mod subject;
mod trace;
mod whole;

pub use gate::committed_state;
pub use root::review;
pub use subject::{Base, Head, Subject};
pub use whole::finish;
