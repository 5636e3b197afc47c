//! An object leaves the state without being destroyed.

use super::prelude::*;

pub static RULE: Rule =
    Rule { id: RuleId::built_in("forget"), severity: Severity::Warn, checks: &[Check::NewChange(forgotten)] };

fn forgotten(_: &RootFacts<'_>, examined: &Examined<'_>) -> Vec<Observation> {
    if !examined.change.forgets() {
        return Vec::new();
    }
    vec![examined.observe(Cause::none(), "It leaves the state. The object stays, and nothing manages it any more.")]
}
