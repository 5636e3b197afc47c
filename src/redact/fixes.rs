//! What to paste so that an object is kept.

use std::collections::{BTreeSet, HashSet};

use super::addresses::Addresses;
use super::scrubber::Scrubber;
use crate::judge::JudgedRoot;
use crate::judge::moves::{Half, Moves, Pair, Shift, Transfer, moved_block};
use crate::plan::{Action, Address, Change, Plan, Value};
use crate::report::{Fix, FixKind};
use crate::text::{code, code_list, count, quoted};

const UNPROVEN: &str = "This is unproven: no plan has checked it.";

pub fn fixes(
    root: &JudgedRoot<'_>,
    plan: &Plan,
    shifts: &[Shift],
    addresses: &Addresses<'_>,
    scrubber: &Scrubber<'_>,
) -> Vec<Fix> {
    let mut fixes = Vec::from_iter(moved(plan, &root.moves, addresses));
    let editable = shifts.iter().filter(|shift| root.planned.is_own_code(&shift.resource));
    fixes.extend(editable.map(|shift| for_each(shift, addresses)));
    fixes.extend(leave(&root.transfers));
    fixes.extend(import(&root.transfers, addresses, scrubber));
    fixes.extend(removed(plan, root));
    fixes
}

fn other_roots<'t>(transfers: impl Iterator<Item = &'t Transfer>) -> String {
    code_list(BTreeSet::from_iter(transfers.map(|transfer| &transfer.other_root)), 3)
}

fn leave(transfers: &[Transfer]) -> Option<Fix> {
    let leaving = || transfers.iter().filter(|transfer| matches!(transfer.half, Half::Leaves));
    let blocks = BTreeSet::from_iter(leaving().map(|transfer| removed_block(&transfer.address.block())));
    let message = format!(
        "{} takes on what looks like the same. {UNPROVEN} To let go of it here without destroying it, add:",
        other_roots(leaving())
    );
    (!blocks.is_empty()).then(|| Fix { kind: FixKind::Leave, message, blocks: Vec::from_iter(blocks), proven: false })
}

fn import(transfers: &[Transfer], addresses: &Addresses<'_>, scrubber: &Scrubber<'_>) -> Option<Fix> {
    let mut blocks = Vec::new();
    for transfer in transfers {
        let Half::Arrives(id) = &transfer.half else { continue };
        let id = id.as_deref().filter(|id| scrubber.message(id) == *id).unwrap_or("its id");
        let id = quoted(id).replace("${", "$${").replace("%{", "%%{");
        blocks.push(format!("import {{\n  to = {}\n  id = {id}\n}}", addresses.show(&transfer.address)));
    }
    let from = other_roots(transfers.iter().filter(|transfer| matches!(transfer.half, Half::Arrives(_))));
    let message = format!(
        "{from} gives up what looks like the same. {UNPROVEN} Some types are imported by another id than their own. To take it over instead of creating it, add:"
    );
    (!blocks.is_empty()).then_some(Fix { kind: FixKind::Import, message, blocks, proven: false })
}

fn removed_block(from: &String) -> String {
    format!("removed {{\n  from = {from}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}")
}

fn block(pair: &Pair, addresses: &Addresses<'_>) -> String {
    moved_block(&addresses.show(&pair.from), &addresses.show(&pair.to))
}

fn moved(plan: &Plan, moves: &Moves, addresses: &Addresses<'_>) -> Option<Fix> {
    if moves.pairs.is_empty() {
        return None;
    }
    let hides_keys = moves.blocks.iter().any(|pair| addresses.hides(&pair.from) || addresses.hides(&pair.to));
    let kept = count(moves.pairs.len(), "resource");
    let mut message = if hides_keys {
        format!("This should keep {kept}, once you have put in the keys that are hidden:")
    } else if moves.proven {
        format!("This keeps {kept}, proven by planning again with it. Paste it, or run `plangate fix`:")
    } else {
        format!("This should keep {kept}. No plan has checked it; `plangate fix` does:")
    };
    let targets: HashSet<&Address> = moves.pairs.iter().map(|pair| &pair.to).collect();
    let nameless = plan.changes.iter().filter(|change| targets.contains(&change.address) && !has_text(change));
    let nameless = code_list(nameless.map(|change| addresses.show(&change.address)), 3);
    if !nameless.is_empty() {
        message = format!(
            "Only general settings match for {nameless}, so check that it is meant to be the same object. {message}"
        );
    }
    let blocks = moves.blocks.iter().map(|pair| block(pair, addresses)).collect();
    Some(Fix { kind: FixKind::Moved, message, blocks, proven: moves.proven && !hides_keys })
}

fn has_text(change: &Change) -> bool {
    change.after.any(&|value| matches!(value, Value::Text(_) | Value::Hidden(_) | Value::Json(_)))
}

fn for_each(shift: &Shift, addresses: &Addresses<'_>) -> Fix {
    let message = format!(
        "A `moved` block cannot renumber a `count`. {UNPROVEN} To keep these objects, switch {} to `for_each`, keyed by {}, and add:",
        code(&addresses.show(&shift.resource)),
        code(&shift.key)
    );
    let blocks = shift.blocks.iter().map(|pair| block(pair, addresses)).collect();
    Fix { kind: FixKind::ForEach, message, blocks, proven: false }
}

fn removed(plan: &Plan, root: &JudgedRoot<'_>) -> Option<Fix> {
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
    let message = "To stop managing an object without destroying it, add its block:".to_owned();
    Some(Fix { kind: FixKind::Removed, message, blocks: gone.iter().map(removed_block).collect(), proven: false })
}
