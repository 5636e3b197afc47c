//! A finding as data. It holds real addresses, so it cannot be printed until `redact` has worded it.

use super::wording::Wording;
use crate::config::Severity;
use crate::names::RuleId;
use crate::plan::{Address, Digest};
use crate::report::{Origin, Place};

pub struct Finding {
    pub rule: RuleId,
    pub weight: Weight,
    /// That of the `rule` block which set its weight.
    pub policy_reason: Option<String>,
    pub observation: Observation,
}

#[derive(Clone, PartialEq)]
pub enum Weight {
    Warning,
    NeedsLabel(String),
    Denied,
}

/// What a rule found, before the policy has weighed it.
pub struct Observation {
    pub address: Option<Address>,
    /// The key of the change that it is about.
    pub change: Option<Digest>,
    pub cause: Cause,
    pub wording: Box<dyn Wording>,
    pub origin: Origin,
    pub place: Place,
    pub holds_data: bool,
    /// The replacement that sets this one off.
    pub caused_by: Option<Address>,
    /// Higher is worse.
    pub harm: u8,
    /// This case of its rule is at most a warning.
    pub only_warns: bool,
    /// In place of its rule's own, unless the config sets one.
    pub severity: Option<Severity>,
    /// A block for the config file that would settle it.
    pub config: Option<String>,
}

/// What tells a finding from another of its rule and address.
pub enum Cause {
    /// Names from the source or from a provider's schema.
    Names(String),
    /// It may quote a key or a value. `Wording::cause` gives what is shown of it.
    Quoting(String),
    /// What was found is not known exactly, so the next commit may mean something else by it.
    Unexamined(String),
}

impl Weight {
    pub fn label(&self) -> Option<String> {
        if let Self::NeedsLabel(label) = self { Some(label.clone()) } else { None }
    }
}

impl Cause {
    pub fn names(names: impl Into<String>) -> Self {
        Self::Names(names.into())
    }

    pub fn none() -> Self {
        Self::names("")
    }

    /// For fingerprinting, never for printing.
    pub fn identity(&self) -> &str {
        let (Self::Names(text) | Self::Quoting(text) | Self::Unexamined(text)) = self;
        text
    }
}

impl Observation {
    pub fn new(cause: Cause, wording: impl Wording + 'static) -> Self {
        Self {
            address: None,
            change: None,
            cause,
            wording: Box::new(wording),
            origin: Origin::PullRequest,
            place: Place::default(),
            holds_data: false,
            caused_by: None,
            harm: 0,
            only_warns: false,
            severity: None,
            config: None,
        }
    }

    pub fn about(self, address: Address) -> Self {
        Self { address: Some(address), ..self }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }
}
