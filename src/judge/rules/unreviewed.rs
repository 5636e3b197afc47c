//! Reports a change that no plan looked at, or that a plan may have missed. Without this rule, such a change would pass
//! the gate unnoticed.

use super::prelude::*;
use crate::judge::doubts::{changed_files, roots, scripts};
use crate::judge::links::PreviewAccuracy;

pub static RULE: Rule = Rule {
    id: RuleId::UNREVIEWED,
    severity: Severity::Block,
    summary: "No plan shows what this change does.",
    advice: "Add the lines that the finding suggests to `.plangate.hcl`, so that a plan covers the change. Otherwise check the change by hand, and add the approval label.",
    checks: &[
        RuleCheck::ReviewDoubts(changed_files::uncovered_files),
        RuleCheck::RootDoubts(scripts::unplanned_state),
        RuleCheck::RootDoubts(scripts::unclear_values),
        RuleCheck::RootDoubts(roots::unknown_root_files),
        RuleCheck::RootDoubts(roots::unplanned_terragrunt),
        RuleCheck::RootDoubts(roots::stale_build_files),
        RuleCheck::RootDoubts(roots::file_of_other_engine),
        RuleCheck::RootDoubts(roots::unplanned_readers),
        RuleCheck::Root(inexact_preview),
    ],
};

/// Reports a preview that rests on assumptions. The real plan, made once the upstream root is applied, can destroy what
/// the preview does not.
fn inexact_preview(facts: &RootFacts<'_>) -> Vec<Observation> {
    let (root, links) = (facts.root, &facts.root.links);
    let Some(assumption) = links.assumption() else { return Vec::new() };
    let message = format!("plangate cannot show exactly what this merge does to {}. {assumption}", code(&root.name));
    let cause = FindingCause::Names(links.identity_of_outputs());
    let has_nothing_to_lose = root.head.plan().is_some_and(|plan| plan.inventory.is_empty());
    let only_warns = has_nothing_to_lose || links.accuracy == PreviewAccuracy::OrderOnly;
    vec![Observation { only_warns, ..Observation::new(cause, message) }]
}
