//! Reports a change that lets in someone who was kept out, for example by opening a port or widening a policy.

use super::prelude::*;
use crate::judge::access::{ACCESS, Opening, aws_account_id, openings};
use crate::plan::{Action, Change, Value};
use crate::text::code_list;

pub static RULE: Rule =
    Rule { id: RuleId::built_in("access-widened"), severity: Severity::Warn, checks: &[RuleCheck::NewChange(widened)] };

/// The message for an opening whose description would reveal a secret.
const HIDDEN_OPENING: &str = "It lets in someone who was kept out. The values that say whom are hidden.";

/// The openings that one finding reports: either a single opening, or all the `WritesAnywhere` actions of a change.
struct OpeningGroup(Vec<Opening>);

fn widened(facts: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Vec<Observation> {
    let change @ Change { kind, before, after, .. } = examined.change;
    let mut new = openings(kind, after);
    let lifted = lifted_public_access_block(change);
    if (new.is_empty() && lifted.is_none()) || facts.renamed.contains(&change.address) {
        return Vec::new();
    }
    let old = openings(kind, before);
    new.retain(|opening| !old.iter().any(|wider| opening.is_within(wider)));
    if let Some(pending) = facts.origins.pending(change) {
        new = &new - &openings(kind, &pending.after);
    }
    let is_worth_reporting = |opening: &Opening| match opening {
        Opening::WritesAnywhere(action) => !new.contains(&Opening::WildcardAction(action.clone())),
        Opening::TrustsAccount(id) => is_foreign_account(facts, change, id),
        _ => true,
    };
    let (writes, others): (Vec<Opening>, Vec<Opening>) = new
        .iter()
        .filter(|opening| is_worth_reporting(opening))
        .cloned()
        .partition(|opening| matches!(opening, Opening::WritesAnywhere(_)));
    let groups =
        others.into_iter().map(|opening| vec![opening]).chain((!writes.is_empty()).then_some(writes)).map(OpeningGroup);
    let quoting = groups.map(|group| examined.observe(FindingCause::Quoting(group.sentence(usize::MAX)), group));
    quoting.chain(lifted.map(|sentence| examined.observe(FindingCause::names(&sentence), sentence))).collect()
}

/// Whether `id` is another AWS account than the root's. If the root's account is unknown, this is true for an IAM role,
/// and for any change that is not a create.
fn is_foreign_account(facts: &RootFacts<'_>, change: &Change, id: &str) -> bool {
    let plan_account = facts.root.head.plan().and_then(|plan| plan.aws_account_id.as_deref());
    match change.before.get("arn").as_str().and_then(aws_account_id).or(plan_account) {
        Some(own) => own != id,
        None => change.action != Action::Create || change.kind == "aws_iam_role",
    }
}

impl OpeningGroup {
    fn sentence(&self, most_named: usize) -> String {
        let actions = self
            .0
            .iter()
            .filter_map(|opening| if let Opening::WritesAnywhere(action) = opening { Some(action) } else { None });
        match &self.0[0] {
            Opening::Sentence(sentence) => sentence.clone(),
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

    /// Returns the sentence if the redacted values give the same openings, because it then holds no secret. Otherwise
    /// returns `HIDDEN_OPENING`.
    fn redacted_sentence(&self, shown: &RedactedView<'_>, most_named: usize) -> String {
        let visible = shown.change.map(|change| openings(&change.kind, &change.after)).unwrap_or_default();
        if self.0.iter().all(|opening| visible.contains(opening)) {
            self.sentence(most_named)
        } else {
            HIDDEN_OPENING.to_owned()
        }
    }
}

impl Wording for OpeningGroup {
    fn message(&self, shown: &RedactedView<'_>) -> String {
        self.redacted_sentence(shown, 5)
    }

    fn redacted_cause(&self, shown: &RedactedView<'_>) -> Option<String> {
        Some(self.redacted_sentence(shown, usize::MAX))
    }
}

/// A sentence about the first flag of an S3 public access block that the change switches off.
fn lifted_public_access_block(Change { kind, before, after, .. }: &Change) -> Option<String> {
    if !kind.ends_with("public_access_block") {
        return None;
    }
    let is_lifted =
        |flag: &&str| before.get(flag).is_true() && matches!(after.get(flag), Value::Null | Value::Bool(false));
    let flag = ACCESS.get("public-access-block").iter().copied().find(is_lifted)?;
    Some(format!("The bucket can be made public: `{flag}` is lifted."))
}
