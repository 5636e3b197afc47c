//! Reports the objects that stay in the state of a deleted root.

use super::prelude::*;
use crate::judge::left_behind;
use crate::judge::planned::HeadPlan;

pub static RULE: Rule = Rule {
    id: RuleId::ORPHANED_ROOT,
    severity: Severity::Block,
    summary: "A root is deleted while its state still has objects.",
    advice: "First merge and apply a pull request that removes the root's resources, and then delete the root.",
    checks: &[RuleCheck::Root(orphaned)],
};

const MESSAGE: &str = "This pull request retires the root or environment, but its state still has the resources listed here. They would keep running, and nothing would manage them. To destroy them, first merge and apply a pull request that removes only the resources, or run `terraform destroy` there. To keep them, import them into another root. Then run this review again.";

fn orphaned(facts: &RootFacts<'_>) -> Vec<Observation> {
    match facts.root.head {
        HeadPlan::Deleted => left_behind::observe(facts, &[], MESSAGE),
        _ => Vec::new(),
    }
}
