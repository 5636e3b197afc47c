//! `plangate ci`: a review driven by a workflow's event.

mod conclude;
mod produce;
mod run;

pub use run::run;
