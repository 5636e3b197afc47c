//! An object is destroyed and made anew.

use super::prelude::*;
use crate::judge::destroys;
use crate::plan::Action;

pub static RULE: Rule = Rule { id: RuleId::REPLACE, severity: Severity::Block, checks: &[Check::Action(replaced)] };

fn replaced(facts: &RootFacts<'_>, examined: &Examined<'_>) -> Option<Observation> {
    (examined.change.action == Action::Replace).then(|| destroys::observe(facts, examined))
}
