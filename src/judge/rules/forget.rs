//! Reports an object that leaves the state without being destroyed.

use super::prelude::*;

pub static RULE: Rule = Rule {
    id: RuleId::FORGET,
    severity: Severity::Warn,
    summary: "A resource is removed from the state, and keeps running.",
    advice: "Check that something else manages the object from now on.",
    checks: &[RuleCheck::NewChange(forgotten)],
};

fn forgotten(facts: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Vec<Observation> {
    // A team that has set this rule's severity wants to see every such change.
    let is_handed_over = facts.root.conditions.handed_over.contains(&examined.change.address)
        && !facts.policy.severities.contains_key(&RuleId::FORGET);
    if !examined.change.forgets() || is_handed_over {
        return Vec::new();
    }
    vec![
        examined
            .observe(FindingCause::none(), "It is removed from the state without being destroyed. It keeps running, and nothing manages it any more unless another root imports it."),
    ]
}
