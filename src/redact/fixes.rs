//! Writes the suggested fixes: `moved`, `removed` and `import` blocks that keep an object which the plan would destroy.

use std::collections::{BTreeSet, HashSet};

use super::addresses::AddressPrinter;
use super::scrubber::Scrubber;
use crate::judge::moves::{AddressMove, CrossRootMove, IndexShift, MoveDirection, Moves, moved_block};
use crate::judge::{JudgedRoot, overwrites};
use crate::names::RuleId;
use crate::plan::{Action, Address, Change, Plan, Value};
use crate::report::{FixKind, SuggestedFix};
use crate::text::{code, code_list};

const ID_PLACEHOLDER: &str = "its id";
const UNPROVEN: &str = "No plan has checked this suggestion.";

/// All the fixes to suggest for one root.
pub fn fixes(
    root: &JudgedRoot<'_>,
    plan: &Plan,
    shifts: &[IndexShift],
    addresses: &AddressPrinter<'_>,
    scrubber: &Scrubber<'_>,
) -> Vec<SuggestedFix> {
    let mut fixes = Vec::from_iter(moved_fix(plan, &root.moves, addresses));
    let editable = shifts.iter().filter(|shift| root.planned.is_own_code(&shift.resource));
    fixes.extend(editable.map(|shift| for_each_fix(shift, addresses)));
    fixes.extend(leave_fix(&root.transfers));
    fixes.extend(import_fix(&root.transfers, addresses, scrubber));
    fixes.extend(overwrite_fix(root, plan, addresses, scrubber));
    fixes.extend(removed_fix(plan, root));
    fixes
}

/// Lists, as prose, the roots at the other end of `transfers`.
fn other_roots<'t>(transfers: impl Iterator<Item = &'t CrossRootMove>) -> String {
    code_list(BTreeSet::from_iter(transfers.map(|transfer| &transfer.other_root)), 3)
}

/// Suggests `removed` blocks for the objects that seem to move from this root to another root.
fn leave_fix(transfers: &[CrossRootMove]) -> Option<SuggestedFix> {
    let leaving = || transfers.iter().filter(|transfer| matches!(transfer.direction, MoveDirection::Leaves));
    let blocks = BTreeSet::from_iter(leaving().map(|transfer| removed_block(&transfer.address.block())));
    let message = format!(
        "This root would destroy a resource that {} creates with the same settings, so you may be moving it there. {UNPROVEN} To remove it from this root's state without destroying it, add:",
        other_roots(leaving())
    );
    (!blocks.is_empty()).then(|| SuggestedFix {
        kind: FixKind::Leave,
        message,
        blocks: Vec::from_iter(blocks),
        proven: false,
    })
}

/// An `import` block for the printable `address`. An id that is unknown or holds a secret is left for the reader to fill
/// in.
pub(super) fn import_block(address: &str, id: Option<&str>, scrubber: &Scrubber<'_>) -> String {
    overwrites::import_block(address, id.filter(|id| scrubber.message(id) == *id).unwrap_or(ID_PLACEHOLDER))
}

/// Suggests `import` blocks for the existing objects that a create would overwrite.
fn overwrite_fix(
    root: &JudgedRoot<'_>,
    plan: &Plan,
    addresses: &AddressPrinter<'_>,
    scrubber: &Scrubber<'_>,
) -> Option<SuggestedFix> {
    let findings = root.findings.iter().filter(|finding| finding.rule == RuleId::OVERWRITE);
    // An import to an address that still has an object does nothing.
    let is_new_address = |existing: &&Change| {
        plan.changes.iter().any(|own| own.address == existing.address && own.action == Action::Create)
    };
    let existing = findings.filter_map(|finding| plan.probes.existing_at(finding.observation.address.as_ref()?));
    let block = |existing: &Change| {
        import_block(&addresses.show(&existing.address), existing.import.as_ref().and_then(Value::as_str), scrubber)
    };
    let blocks = Vec::from_iter(existing.filter(is_new_address).map(block));
    let message = "To import the existing object instead of overwriting it, add this to the root. The plan then shows which of its settings would change, so that you can copy those that you want to keep into your `resource` block. Remove any other resource that manages the same object, with a `removed` block.";
    let hides_an_id = blocks.iter().any(|block| block.contains(ID_PLACEHOLDER));
    let message =
        message.to_owned() + if hides_an_id { " An id that may hold a secret is left for you to fill in." } else { "" };
    (!blocks.is_empty()).then_some(SuggestedFix { kind: FixKind::Import, message, blocks, proven: false })
}

/// Suggests `import` blocks for the objects that seem to move from another root to this root.
fn import_fix(
    transfers: &[CrossRootMove],
    addresses: &AddressPrinter<'_>,
    scrubber: &Scrubber<'_>,
) -> Option<SuggestedFix> {
    let mut blocks = Vec::new();
    for transfer in transfers {
        let MoveDirection::Arrives(id) = &transfer.direction else { continue };
        blocks.push(import_block(&addresses.show(&transfer.address), id.as_deref(), scrubber));
    }
    let from = other_roots(transfers.iter().filter(|transfer| matches!(transfer.direction, MoveDirection::Arrives(_))));
    let message = format!(
        "This root would create a resource that {from} removes with the same settings, so you may be moving it here. {UNPROVEN} Check the import id in the provider's documentation. To import the existing resource instead of creating a new one, add:"
    );
    (!blocks.is_empty()).then_some(SuggestedFix { kind: FixKind::Import, message, blocks, proven: false })
}

fn removed_block(from: &String) -> String {
    format!("removed {{\n  from = {from}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}")
}

fn printable_moved_block(pair: &AddressMove, addresses: &AddressPrinter<'_>) -> String {
    moved_block(&addresses.show(&pair.from), &addresses.show(&pair.to))
}

/// Suggests `moved` blocks for the resources that seem to be renamed.
fn moved_fix(plan: &Plan, moves: &Moves, addresses: &AddressPrinter<'_>) -> Option<SuggestedFix> {
    if moves.pairs.is_empty() {
        return None;
    }
    let hides_keys =
        moves.blocks.iter().any(|pair| addresses.has_hidden_key(&pair.from) || addresses.has_hidden_key(&pair.to));
    let kept = code_list(moves.pairs.iter().map(|pair| addresses.show(&pair.from)), 3);
    let pronoun = if moves.pairs.len() == 1 { "it" } else { "them" };
    let blocks = if moves.blocks.len() == 1 { "this block" } else { "these blocks" };
    let ending = match (hides_keys, moves.proven) {
        (true, _) => ". Some keys are sensitive and hidden here, so fill those in first:",
        (false, true) => " or run `plangate fix`. A second plan confirmed that it works:",
        (false, false) => ". No plan has checked this yet. `plangate fix` checks the move, and writes it for you:",
    };
    let mut message = format!("To keep {kept} instead of destroying {pronoun}, add {blocks}{ending}");
    let targets: HashSet<&Address> = moves.pairs.iter().map(|pair| &pair.to).collect();
    let nameless = plan.changes.iter().filter(|change| targets.contains(&change.address) && !has_text(change));
    let nameless = code_list(nameless.map(|change| addresses.show(&change.address)), 3);
    if !nameless.is_empty() {
        message = format!(
            "{nameless} has the same settings as a removed resource, but no attribute such as `name` shows that they are the same object. Check that first. {message}"
        );
    }
    let blocks = moves.blocks.iter().map(|pair| printable_moved_block(pair, addresses)).collect();
    Some(SuggestedFix { kind: FixKind::Moved, message, blocks, proven: moves.proven && !hides_keys })
}

/// Whether the new object has any string value. Without one, such as a name, a match with an old object is weak.
fn has_text(change: &Change) -> bool {
    change.after.any(&|value| matches!(value, Value::Text(_) | Value::Hidden(_) | Value::Json(_)))
}

/// Suggests `for_each` in place of a `count` whose objects shift to other indexes.
fn for_each_fix(shift: &IndexShift, addresses: &AddressPrinter<'_>) -> SuggestedFix {
    let message = format!(
        "The indexes of a `count` shift, which changes or replaces existing objects. To keep these objects, switch {} to `for_each`, keyed by {}, and add the blocks below. {UNPROVEN}",
        code(&addresses.show(&shift.resource)),
        code(&shift.key)
    );
    let blocks = shift.blocks.iter().map(|pair| printable_moved_block(pair, addresses)).collect();
    SuggestedFix { kind: FixKind::ForEach, message, blocks, proven: false }
}

/// Suggests `removed` blocks for the deleted resource blocks that no move accounts for.
fn removed_fix(plan: &Plan, root: &JudgedRoot<'_>) -> Option<SuggestedFix> {
    let lost_its_block = |change: &&Change| {
        change.action == Action::Delete
            && change.deposed.is_none()
            && change.reason.as_deref() == Some("delete_because_no_resource_config")
    };
    let mut gone: BTreeSet<String> =
        plan.changes.iter().filter(lost_its_block).map(|change| change.address.block()).collect();
    let moving = root.moves.pairs.iter().map(|pair| &pair.from);
    for address in moving.chain(root.transfers.iter().map(|transfer| &transfer.address)) {
        gone.remove(&address.block());
    }
    if gone.is_empty() {
        return None;
    }
    let message =
        "If you only want Terraform to stop managing a resource, and not to destroy it, add its `removed` block:"
            .to_owned();
    Some(SuggestedFix {
        kind: FixKind::Removed,
        message,
        blocks: gone.iter().map(removed_block).collect(),
        proven: false,
    })
}
