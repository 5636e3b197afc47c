//! The change lets in someone who was kept out.

use super::prelude::*;
use crate::judge::access::{ACCESS, Opening, account, openings};
use crate::plan::{Action, Change, Value};
use crate::text::code_list;

pub static RULE: Rule =
    Rule { id: RuleId::built_in("access-widened"), severity: Severity::Warn, checks: &[Check::NewChange(widened)] };

const HIDDEN_OPENING: &str = "It lets in someone who was kept out. The values that say whom are hidden.";

/// Those that one sentence tells of.
struct Opened(Vec<Opening>);

fn widened(facts: &RootFacts<'_>, examined: &Examined<'_>) -> Vec<Observation> {
    let change @ Change { kind, before, after, .. } = examined.change;
    let mut new = openings(kind, after);
    let lifted = lifted_block(change);
    if (new.is_empty() && lifted.is_none()) || facts.renamed.contains(&change.address) {
        return Vec::new();
    }
    let old = openings(kind, before);
    new.retain(|opening| !old.iter().any(|wider| opening.is_within(wider)));
    if let Some(pending) = facts.origins.pending(change) {
        new = &new - &openings(kind, &pending.after);
    }
    let is_said = |opening: &Opening| match opening {
        Opening::WritesAnywhere(action) => !new.contains(&Opening::WildcardAction(action.clone())),
        Opening::TrustsAccount(id) => is_foreign(facts, change, id),
        _ => true,
    };
    let (writes, others): (Vec<Opening>, Vec<Opening>) = new
        .iter()
        .filter(|opening| is_said(opening))
        .cloned()
        .partition(|opening| matches!(opening, Opening::WritesAnywhere(_)));
    let groups =
        others.into_iter().map(|opening| vec![opening]).chain((!writes.is_empty()).then_some(writes)).map(Opened);
    let quoting = groups.map(|opened| examined.observe(Cause::Quoting(opened.sentence(usize::MAX)), opened));
    quoting.chain(lifted.map(|sentence| examined.observe(Cause::names(&sentence), sentence))).collect()
}

/// Where nothing tells the root's own account, only a role's trust is worth the doubt.
fn is_foreign(facts: &RootFacts<'_>, change: &Change, id: &str) -> bool {
    let of_plan = facts.root.head.plan().and_then(|plan| plan.account.as_deref());
    match change.before.get("arn").as_str().and_then(account).or(of_plan) {
        Some(own) => own != id,
        None => change.action != Action::Create || change.kind == "aws_iam_role",
    }
}

impl Opened {
    fn sentence(&self, most_named: usize) -> String {
        let actions = self
            .0
            .iter()
            .filter_map(|opening| if let Opening::WritesAnywhere(action) = opening { Some(action) } else { None });
        match &self.0[0] {
            Opening::Said(sentence) => sentence.clone(),
            Opening::Ports(ports) => format!("{ports} opened to the world."),
            Opening::AnyPrincipal { has_condition: false } => "Its policy allows any principal (`*`).".into(),
            Opening::AnyPrincipal { has_condition: true } => {
                "Its policy allows any principal (`*`), under a condition.".into()
            }
            Opening::WildcardAction(action) => format!("Its policy allows the wildcard action {}.", code(action)),
            Opening::WritesAnywhere(_) => {
                format!("Its policy allows {} on every resource (`*`).", code_list(actions, most_named))
            }
            Opening::TrustsAccount(id) => format!("It trusts a new account, {}.", code(id)),
        }
    }

    /// The sentence is safe if the redacted values give it too.
    fn as_shown(&self, shown: &Shown<'_>, most_named: usize) -> String {
        let visible = shown.change.map(|change| openings(&change.kind, &change.after)).unwrap_or_default();
        if self.0.iter().all(|opening| visible.contains(opening)) {
            self.sentence(most_named)
        } else {
            HIDDEN_OPENING.to_owned()
        }
    }
}

impl Wording for Opened {
    fn message(&self, shown: &Shown<'_>) -> String {
        self.as_shown(shown, 5)
    }

    fn cause(&self, shown: &Shown<'_>) -> Option<String> {
        Some(self.as_shown(shown, usize::MAX))
    }
}

fn lifted_block(Change { kind, before, after, .. }: &Change) -> Option<String> {
    if !kind.ends_with("public_access_block") {
        return None;
    }
    let is_lifted =
        |flag: &&str| before.get(flag).is_true() && matches!(after.get(flag), Value::Null | Value::Bool(false));
    let flag = ACCESS.get("public-access-block").iter().copied().find(is_lifted)?;
    Some(format!("The bucket can be made public: `{flag}` is lifted."))
}
