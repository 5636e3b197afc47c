//! Reports an object that is destroyed and created again.

use super::prelude::*;
use crate::judge::destroys;
use crate::plan::Action;

pub static RULE: Rule = Rule { id: RuleId::REPLACE, severity: Severity::Block, checks: &[RuleCheck::Action(replaced)] };

fn replaced(facts: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Option<Observation> {
    (examined.change.action == Action::Replace).then(|| destroys::observe(facts, examined))
}
