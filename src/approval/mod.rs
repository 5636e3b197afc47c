//! Binds a label to what was shown before it was added. Pure: the forge's facts come in as data.

mod decide;
#[cfg(test)]
mod model_test;
mod record;
mod shown;

pub use decide::{Added, Decision, Label, Trust, decide};
pub use record::{Record, Run, Scope, change_marks, marker, root_mark};
pub use shown::Groups;
