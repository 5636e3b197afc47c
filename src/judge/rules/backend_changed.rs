//! Reports the objects that are left behind when a root points at a new state that lacks them.

use super::prelude::*;
use crate::judge::left_behind;
use crate::judge::planned::HeadPlan;

pub static RULE: Rule = Rule {
    id: RuleId::BACKEND_CHANGED,
    severity: Severity::Block,
    summary: "The backend has changed, and some resources of the old state are missing from the new one.",
    advice: "Copy the state to its new place with `init -migrate-state`, or undo the edit to the backend.",
    checks: &[RuleCheck::Root(missing_from_new_state)],
};

const MESSAGE: &str = "The backend now points at a state that lacks the resources listed here. They would keep running, and nothing would manage them. Copy the state with `terraform init -migrate-state` and run the review again, or undo the edit to the backend.";

fn missing_from_new_state(facts: &RootFacts<'_>) -> Vec<Observation> {
    match &facts.root.head {
        // With the same backend, two plans differ in their objects only if an apply ran between them.
        HeadPlan::Planned(plan) if plan.inventory.is_empty() || facts.root.backend_may_differ() => {
            left_behind::observe(facts, &[&plan.inventory[..], &plan.not_found].concat(), MESSAGE)
        }
        _ => Vec::new(),
    }
}
