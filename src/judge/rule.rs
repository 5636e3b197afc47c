//! What a rule is.

use super::facts::{Examined, ReviewFacts, RootFacts};
use super::finding::Observation;
use crate::config::Severity;
use crate::names::RuleId;

pub struct Rule {
    /// It needs an entry in docs/rules.md.
    pub id: RuleId,
    /// Unless the config sets another.
    pub severity: Severity,
    pub checks: &'static [Check],
}

/// When a rule is asked.
pub enum Check {
    /// About what is done to each object. The config's `rule` blocks overrule it.
    Action(fn(&RootFacts<'_>, &Examined<'_>) -> Option<Observation>),
    /// About each change.
    Change(fn(&RootFacts<'_>, &Examined<'_>) -> Vec<Observation>),
    /// About each change that was not pending already.
    NewChange(fn(&RootFacts<'_>, &Examined<'_>) -> Vec<Observation>),
    Root(fn(&RootFacts<'_>) -> Vec<Observation>),
    /// Once, about all the roots together and what lies outside them.
    Review(fn(&ReviewFacts<'_>) -> Vec<Observation>),
}
