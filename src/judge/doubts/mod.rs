//! Finds the doubts of a review: what plangate could not find out, although it could hide a destroy.
//!
//! The earlier steps settle what more work can settle. A doubt that reaches this module cannot become a note or a
//! warning: its only use is to become a finding of a blocking rule. Information that cannot change the verdict is a note,
//! and docs/rules.md lists those.

pub mod changed_files;
pub mod roots;
pub mod scripts;

use super::finding::{FindingCause, Observation};
use crate::report::Place;
use crate::source::{hcl_string, root_block};

/// A question about the review that only a person can answer.
pub struct Doubt {
    /// The text that tells this doubt from the others of its root. It holds no secret.
    identity: String,
    message: String,
    remedy: Remedy,
    place: Place,
}

/// What settles a doubt.
pub enum Remedy {
    /// This text for the config file does.
    Config(String),
    /// No config could, and the message names the step to take instead.
    StepInMessage,
}

impl Doubt {
    pub fn new(identity: impl Into<String>, message: String, remedy: Remedy) -> Self {
        Self { identity: identity.into(), message, remedy, place: Place::default() }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }
}

impl Remedy {
    /// A `root` block for `dir` with one setting.
    fn setting(dir: &str, setting: &str) -> Self {
        Self::Config(root_block(dir, None, &[setting.to_owned()]))
    }

    fn exclude(path: &str) -> Self {
        Self::Config(format!("exclude = [{}]", hcl_string(path)))
    }
}

impl From<Doubt> for Observation {
    fn from(Doubt { identity, message, remedy, place }: Doubt) -> Self {
        let config = if let Remedy::Config(text) = remedy { Some(text) } else { None };
        Self { config, ..Self::new(FindingCause::Unexamined(identity), message).at(place) }
    }
}
