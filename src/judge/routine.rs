//! Tells a routine destroy, such as the replacement of a task definition, from one that loses something.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::cascade::Cascades;
use super::collision::collides_with_old_object;
use super::harm;
use super::harmful_updates::{HarmKind, HarmfulUpdate};
use super::overwrites::OverwritingType;
use super::planned::PlannedRoot;
use super::security_groups::{SECURITY_GROUP, keeps_its_rules};
use super::upstream_chain::UpstreamChains;
use crate::config::Policy;
use crate::hcl::{Block, Expr};
use crate::names::RootName;
use crate::plan::{Action, Address, Change, Digest};
use crate::report::ChainStep;
use crate::sides::Side;
use crate::words::WordLists;

static TYPES: LazyLock<WordLists> = LazyLock::new(|| WordLists::parse(include_str!("../../data/routine.txt")));

/// The resource blocks whose change leads to a loss in another root, each with its own root.
pub struct UpstreamCauses(HashSet<(RootName, String)>);

impl UpstreamCauses {
    pub fn of(roots: &[PlannedRoot<'_>], chains: &UpstreamChains, policy: &Policy) -> Self {
        let mut causes = HashSet::new();
        for root in roots.iter().filter(|root| !root.links.upstream.is_empty()) {
            let changes = root.head.plan().into_iter().flat_map(|plan| &plan.changes);
            let lossless = routine_changes(root, &root.head.plan().map(Cascades::of).unwrap_or_default(), None, policy);
            for loss in changes.filter(|change| change.action.destroys() && !lossless.contains(&change.key())) {
                causes.extend(chains.steps_to(root, loss).into_iter().filter_map(|step| match step {
                    ChainStep::Change { root, block, .. } => Some((root, block)),
                    _ => None,
                }));
            }
        }
        Self(causes)
    }
}

/// The keys of the replacements and deletes that lose nothing, and that set off no replacement which does.
pub fn routine_changes(
    root: &PlannedRoot<'_>,
    cascades: &Cascades<'_>,
    upstream_causes: Option<&UpstreamCauses>,
    policy: &Policy,
) -> HashSet<Digest> {
    let causes_loss_downstream = |change: &Change| {
        upstream_causes.is_some_and(|causes| causes.0.contains(&(root.name.clone(), change.address.block())))
    };
    let changes = root.head.plan().into_iter().flat_map(|plan| &plan.changes);
    let (lossless, others): (Vec<&Change>, Vec<&Change>) = changes
        .filter(|change| change.action.destroys())
        .partition(|change| loses_nothing(root, change, policy) && !causes_loss_downstream(change));
    let causes_of_losses: HashSet<&Address> =
        others.iter().filter_map(|change| cascades.first_causes.get(&change.address).copied()).collect();
    lossless.into_iter().filter(|change| !causes_of_losses.contains(&change.address)).map(Change::key).collect()
}

fn loses_nothing(root: &PlannedRoot<'_>, change: &Change, policy: &Policy) -> bool {
    let Change { kind, before, after, .. } = change;
    let may_delete_data = |(harm_kind, entry): (HarmKind, &HarmfulUpdate)| {
        harm_kind == HarmKind::DeletesData && entry.harm(before, after).is_some()
    };
    let Some(plan) = root.head.plan() else { return false };
    let is_at_new_place = OverwritingType::of(kind).is_some_and(|own| own.is_same_object(before, after) == Some(false));
    let may_overwrite = is_at_new_place && !plan.probes.absent.contains(&change.address);
    is_of_routine_type(change)
        && harm::of_type(kind, policy) == 0
        && !HarmfulUpdate::of_type(kind).any(may_delete_data)
        && !may_overwrite
        && (kind != SECURITY_GROUP || keeps_its_rules(change, plan))
        && !collides_with_old_object(change)
        && !may_run_a_destroy_provisioner(root, change)
}

/// Whether the change is of a routine type, and may run a destroy-time provisioner.
pub fn is_held_back_by_a_provisioner(root: &PlannedRoot<'_>, change: &Change) -> bool {
    is_of_routine_type(change) && may_run_a_destroy_provisioner(root, change)
}

fn is_of_routine_type(change: &Change) -> bool {
    match change.action {
        _ if TYPES.has_type("replaced-or-deleted", &change.kind) => true,
        // With `input`, this type keeps a value in the state, and is more than a trigger.
        _ if change.kind == "terraform_data" && !change.before.get("input").is_blank() => false,
        // A deposed object is the second half of a replacement.
        Action::Delete if change.deposed.is_none() => false,
        _ => TYPES.has_type("replaced", &change.kind),
    }
}

/// Whether either side gives the resource a provisioner with `when = destroy`. The plan counts the provisioners but does
/// not say when they run, so one that plangate does not find in the source may run at any time.
fn may_run_a_destroy_provisioner(root: &PlannedRoot<'_>, change: &Change) -> bool {
    let blocks_in = |side: Side| {
        let source = root.sources.get(side).as_deref();
        let address = change.previous_address.as_ref().filter(|_| side == Side::Base).unwrap_or(&change.address);
        source
            .and_then(|source| root.fetched.get(side).code_of(address, source))
            .map(|(_, blocks)| blocks)
            .unwrap_or_default()
    };
    let (in_base, in_head) = (blocks_in(Side::Base), blocks_in(Side::Head));
    let planned =
        root.head.plan().and_then(|plan| plan.block_of(&change.address)).map_or(0, |block| block.provisioners);
    let found = in_head.iter().flat_map(|block| block.blocks("provisioner")).count();
    let may_be_generated = || {
        let mut unit_files = root
            .head_source()
            .into_iter()
            .flat_map(|source| source.unit_files.iter().map(move |(file, _)| source.tree.contents(file)));
        unit_files.any(|contents| contents.is_some_and(|contents| contents.text.contains("provisioner")))
    };

    let modules = root.head_source().into_iter().flat_map(|source| &source.modules);
    let is_for_change = |removed: &&Block| {
        let from = removed.value("from").and_then(Expr::as_reference);
        from.is_none_or(|from| change.address.block().ends_with(&from.dotted_name()))
    };
    let removed = modules.flat_map(|module| module.blocks("removed")).map(|(_, block)| block).filter(is_for_change);
    planned > found
        || (planned > 0 && may_be_generated())
        || in_base.into_iter().chain(in_head).chain(removed).any(has_destroy_provisioner)
}

fn has_destroy_provisioner(block: &Block) -> bool {
    let is_create =
        |when: &Expr| when.as_reference().map(|keyword| &keyword.root[..]).or(when.as_text()) == Some("create");
    // In the JSON syntax, a provisioner looks like an argument.
    block.attribute("provisioner").is_some()
        || block.blocks("provisioner").any(|provisioner| provisioner.value("when").is_some_and(|when| !is_create(when)))
}
