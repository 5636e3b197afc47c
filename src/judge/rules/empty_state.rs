//! Reports a root that exists on base but has an empty state. No plan of such a root can show a destroy, and the
//! backend or workspace may be the wrong one.

use std::collections::HashSet;

use super::prelude::*;
use crate::hcl::Expr;
use crate::judge::planned::{BasePlan, HeadPlan, PlannedRoot};
use crate::plan::{Action, Change, Plan};
use crate::source::Source;
use crate::text::code_list;

pub static RULE: Rule =
    Rule { id: RuleId::built_in("empty-state"), severity: Severity::Block, checks: &[RuleCheck::Root(empty_state)] };

const ADVICE: &str = "If the root has been applied, this is the wrong backend or workspace.";

fn empty_state(facts: &RootFacts<'_>) -> Vec<Observation> {
    let root = facts.root;
    let Some(base) = root.base_source() else { return Vec::new() };
    let removed = match (&root.head, &root.base) {
        // This case only warns, because whoever deletes a root is told to destroy its objects first.
        (HeadPlan::Deleted, BasePlan::Listed(objects))
            if objects.is_empty() && !base.resources(&|_| true).is_empty() =>
        {
            let message = format!("Its state is empty, so deleting it leaves nothing behind there. {ADVICE}");
            return vec![Observation { only_warns: true, ..Observation::new(FindingCause::none(), message) }];
        }
        (HeadPlan::Planned(head), _) if has_empty_state(head) && root.base.objects().is_empty() => {
            removed_blocks(root, head)
        }
        _ => None,
    };
    let Some(removed) = removed else { return Vec::new() };
    if removed.is_empty() {
        let message = format!("Its state is empty, so no plan can show a destroy. {ADVICE}");
        return vec![Observation { only_warns: true, ..Observation::new(FindingCause::none(), message) }];
    }
    let message =
        format!("Its state is empty, so no plan shows what removing {} destroys. {ADVICE}", code_list(&removed, 3));
    // An instance's key can be a secret, so only its block is named.
    vec![Observation::new(FindingCause::Unexamined(removed.join("\n")), message)]
}

/// Whether a `moved` block of the root module moves `block`. Without a state, a plan shows no moves, so only the source
/// can tell.
fn is_moved(root: &PlannedRoot<'_>, block: &str) -> bool {
    let moves = root.head_source().and_then(Source::root_module).into_iter().flat_map(|module| module.blocks("moved"));
    moves.filter_map(|(_, moved)| moved.value("from")).any(|from| match from {
        Expr::Reference(from) if !from.has_index() => {
            format!("{block}.").starts_with(&format!("{}.", from.dotted_name()))
        }
        _ => false,
    })
}

/// Whether the plan started from an empty state.
fn has_empty_state(plan: &Plan) -> bool {
    let edits_an_object =
        |change: &Change| change.import.is_none() && !matches!(change.action, Action::Create | Action::Read);
    // An object that was deleted by hand is in state, and shows only as drift.
    let has_drift = !plan.drift.is_empty() || plan.unrelated_drift > 0;
    plan.inventory.iter().all(|object| object.importing) && !has_drift && !plan.changes.iter().any(edits_an_object)
}

/// The resource blocks that have fewer instances in head than in base, or `None` if base has no resources at all.
fn removed_blocks(root: &PlannedRoot<'_>, head: &Plan) -> Option<Vec<String>> {
    let Some(base) = root.plan_of_base() else {
        let [old, new] = [root.base_source()?, root.head_source()?].map(|source| source.resources(&|_| true));
        return (!old.is_empty()).then(|| old.into_iter().filter(|block| !new.contains(block)).collect());
    };
    let kept: HashSet<_> = head.changes.iter().map(|change| &change.address).collect();
    let mut created = base.changes.iter().filter(|change| change.action == Action::Create).peekable();
    created.peek()?;
    let mut blocks: Vec<String> =
        created.filter(|change| !kept.contains(&change.address)).map(|change| change.address.block()).collect();
    blocks.dedup();
    blocks.retain(|block| !is_moved(root, block));
    Some(blocks)
}
