//! All that is known of one root before it is reviewed.

use std::collections::HashSet;

use super::moves::Moves;
use crate::config::Rule;
use crate::plan::{Change, Diagnostic, Digest, Plan};
use crate::report::{Origin, Place};
use crate::source::{Declared, Source};

pub enum Head {
    Planned(Plan),
    /// With whatever the engine found before it stopped.
    Failed(Vec<Diagnostic>, Option<Plan>),
    Deleted,
}

pub enum Base {
    /// There is no base to compare with.
    Absent,
    /// It gives the engine the same input as head, so it was not planned.
    Same,
    /// The root is new.
    New,
    Planned(Plan),
    /// With the objects in its state, where those could be listed.
    Failed(Vec<Diagnostic>, Option<Plan>),
    /// Of a deleted root: the objects in its state.
    Listed(Plan),
}

pub struct Subject<'a> {
    pub name: String,
    pub reason: Option<String>,
    pub head: Head,
    pub base: Base,
    pub head_source: Option<&'a Source<'a>>,
    pub base_source: Option<&'a Source<'a>>,
    /// `None` where no engine tried them.
    pub moves: Option<Moves>,
    /// The objects in the states of new roots, which is where a renamed root's are.
    pub held_elsewhere: Option<&'a HashSet<Digest>>,
    /// The base plan may hold changes that come only from where it ran.
    pub base_is_displaced: bool,
    pub refresh_disabled: bool,
    pub warnings: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

impl<'a> Subject<'a> {
    pub fn new(name: &str, head: Head, base: Base) -> Self {
        Self {
            name: name.to_owned(),
            reason: None,
            head,
            base,
            head_source: None,
            base_source: None,
            moves: None,
            held_elsewhere: None,
            base_is_displaced: false,
            refresh_disabled: false,
            warnings: Vec::new(),
            notes: Vec::new(),
        }
    }

    pub fn plan(&self) -> Option<&Plan> {
        match &self.head {
            Head::Planned(plan) | Head::Failed(_, Some(plan)) => Some(plan),
            _ => None,
        }
    }

    pub fn base_plan(&self) -> Option<&Plan> {
        if let Base::Planned(plan) = &self.base { Some(plan) } else { None }
    }

    pub fn in_head(&self, change: &Change) -> Option<Declared<'a>> {
        self.head_source?.declared(&change.address)
    }

    pub fn in_base(&self, change: &Change) -> Option<Declared<'a>> {
        let source = self.base_source?;
        change
            .previous_address
            .as_ref()
            .and_then(|address| source.declared(address))
            .or_else(|| source.declared(&change.address))
    }
}

/// A finding before the policy has weighed it.
pub struct Observation {
    pub rule: Rule,
    pub address: Option<String>,
    /// What tells it from another finding of its rule and address. Never an attribute's value.
    pub cause: String,
    pub message: String,
    pub details: Vec<String>,
    pub origin: Origin,
    pub place: Place,
    pub holds_data: bool,
    pub caused_by: Option<String>,
    pub harm: u8,
}

impl Observation {
    pub fn new(rule: Rule, address: Option<&str>, cause: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            rule,
            address: address.map(str::to_owned),
            cause: cause.into(),
            message: message.into(),
            details: Vec::new(),
            origin: Origin::PullRequest,
            place: Place::default(),
            holds_data: false,
            caused_by: None,
            harm: 0,
        }
    }

    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }
}

/// A change of the head plan, with what was worked out about it.
#[derive(Clone, Copy)]
pub struct Seen<'a> {
    pub change: &'a Change,
    pub report: &'a crate::report::ChangeReport,
}

impl Seen<'_> {
    pub fn observe(&self, rule: Rule, cause: impl Into<String>, message: impl Into<String>) -> Observation {
        let observation = Observation::new(rule, Some(&self.change.address), cause, message);
        Observation { origin: self.report.origin, place: self.report.place.clone(), ..observation }
    }
}
