//! The root now points at a state that lacks objects of the old one.

use super::prelude::*;
use crate::judge::left_behind;
use crate::judge::planned::HeadPlan;

pub static RULE: Rule =
    Rule { id: RuleId::BACKEND_CHANGED, severity: Severity::Block, checks: &[Check::Root(lacking)] };

const MESSAGE: &str =
    "The root now points at a state that lacks it: it stays, and nothing manages it. Migrate the state first.";

fn lacking(facts: &RootFacts<'_>) -> Vec<Observation> {
    match &facts.root.head {
        // With one backend, two plans differ in their objects only when an apply runs between them.
        HeadPlan::Planned(plan) if plan.inventory.is_empty() || facts.root.backend_may_differ() => {
            left_behind::observe(facts, &plan.inventory, MESSAGE)
        }
        _ => Vec::new(),
    }
}
