//! Reports a change that lets in someone who was kept out, for example by opening a port or widening a policy.

use std::collections::BTreeSet;

use super::prelude::*;
use crate::judge::access::{Opening, aws_account_id, lifted, openings};
use crate::plan::{Action, Change};
use crate::text::code_list;

pub static RULE: Rule = Rule {
    id: RuleId::built_in("access-widened"),
    severity: Severity::Warn,
    summary: "More people or networks get access.",
    advice: "Grant only the addresses, principals and actions that are needed.",
    checks: &[RuleCheck::NewChange(widened), RuleCheck::NewChange(unrestricted)],
};

/// The message for an opening whose description would reveal a secret. Like every sentence of this rule, it goes
/// into the finding's fingerprint, so rewording it would void stored approvals.
const HIDDEN_OPENING: &str = "It lets in someone who was kept out. The values that say whom are hidden.";

/// The openings that one finding reports: a single opening, or all those of one kind that name an action.
struct OpeningGroup(Vec<Opening>);

/// The sentence about a restriction that is lifted. It is shown only if the redacted values give the same sentence.
struct LiftedRestriction(String);

fn widened(facts: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Vec<Observation> {
    let change @ Change { kind, before, after, .. } = examined.change;
    let mut new = openings(kind, after);
    if new.is_empty() || facts.renamed.contains(&change.address) {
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
        // Where the policy is public only now, that is the news.
        Opening::ForAnyPrincipal { .. } => !new.iter().any(|opening| matches!(opening, Opening::AnyPrincipal { .. })),
        _ => true,
    };
    let reported = Vec::from_iter(new.iter().filter(|opening| is_worth_reporting(opening)).cloned());
    let share_a_finding = |one: &Opening, other: &Opening| {
        matches!(
            (one, other),
            (Opening::WritesAnywhere(_), Opening::WritesAnywhere(_))
                | (Opening::ForAnyPrincipal { .. }, Opening::ForAnyPrincipal { .. })
        )
    };
    let groups = reported.chunk_by(share_a_finding).map(|group| OpeningGroup(group.to_vec()));
    groups.map(|group| examined.observe(FindingCause::Quoting(group.sentence(usize::MAX)), group)).collect()
}

fn unrestricted(facts: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Vec<Observation> {
    let Change { kind, before, after, .. } = examined.change;
    let mut sentences = lifted(kind, before, after);
    if let Some(pending) = facts.origins.pending(examined.change) {
        let on_base = lifted(kind, before, &pending.after);
        sentences.retain(|sentence| !on_base.contains(sentence));
    }
    let observe =
        |sentence: String| examined.observe(FindingCause::Quoting(sentence.clone()), LiftedRestriction(sentence));
    sentences.into_iter().map(observe).collect()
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
        let (mut actions, mut resources) = (BTreeSet::new(), BTreeSet::new());
        for opening in &self.0 {
            if let Opening::WritesAnywhere(action) | Opening::ForAnyPrincipal { action, .. } = opening {
                actions.insert(action);
            }
            if let Opening::ForAnyPrincipal { resource, .. } = opening {
                resources.insert(resource);
            }
        }
        match &self.0[0] {
            Opening::Sentence(sentence) => sentence.clone(),
            Opening::Ports(ports) => format!("{ports} opened to the world."),
            Opening::AnyPrincipal { has_condition: false } => "Its policy allows any principal (`*`).".into(),
            Opening::AnyPrincipal { has_condition: true } => {
                "Its policy allows any principal (`*`), under a condition.".into()
            }
            Opening::ForAnyPrincipal { .. } => format!(
                "Its policy now also allows any principal (`*`) {} on {}.",
                code_list(actions, most_named),
                code_list(resources, most_named)
            ),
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

impl Wording for LiftedRestriction {
    fn message(&self, shown: &RedactedView<'_>) -> String {
        let visible = shown.change.map(|change| lifted(&change.kind, &change.before, &change.after));
        if visible.unwrap_or_default().contains(&self.0) { self.0.clone() } else { HIDDEN_OPENING.to_owned() }
    }

    fn redacted_cause(&self, shown: &RedactedView<'_>) -> Option<String> {
        Some(self.message(shown))
    }
}
