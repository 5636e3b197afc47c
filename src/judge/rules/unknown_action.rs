//! Reports a planned action that this release of plangate does not know.

use super::prelude::*;
use crate::plan::Action;

pub static RULE: Rule = Rule {
    id: RuleId::built_in("unknown-action"),
    severity: Severity::Deny,
    summary: "The plan has an action that plangate does not know.",
    advice: "Upgrade plangate. No label approves this.",
    checks: &[RuleCheck::Action(unknown)],
};

fn unknown(_: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Option<Observation> {
    if examined.change.action != Action::Unknown {
        return None;
    }
    let verbs = examined.change.verbs.join(", ");
    let message = format!(
        "The plan has the action {}, which this version of plangate does not know, so it cannot tell what is lost. Upgrade plangate.",
        code(&verbs)
    );
    Some(Observation { harm: u8::MAX, ..examined.observe(FindingCause::Names(verbs), message) })
}
