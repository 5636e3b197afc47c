//! An object is destroyed.

use super::prelude::*;
use crate::judge::destroys;
use crate::plan::Action;

pub static RULE: Rule = Rule { id: RuleId::DELETE, severity: Severity::Block, checks: &[Check::Action(deleted)] };

fn deleted(facts: &RootFacts<'_>, examined: &Examined<'_>) -> Option<Observation> {
    (examined.change.action == Action::Delete).then(|| destroys::observe(facts, examined))
}
