//! What to paste so that an object is kept.

use std::collections::{BTreeSet, HashSet};

use super::proof::Moves;
use super::shift::Shift;
use crate::plan::{Action, Plan, Value, address};
use crate::report::{Fix, FixKind};
use crate::text::{code, code_list, count};

pub fn fixes(plan: &Plan, moves: &Moves, shifts: &[Shift]) -> Vec<Fix> {
    let mut fixes = Vec::new();
    if !moves.pairs.is_empty() {
        let kept = count(moves.pairs.len(), "resource");
        let message = if moves.proven {
            format!("This keeps {kept}, proven by planning again with it. Paste it, or run `plangate fix`:")
        } else {
            format!("This should keep {kept}. No plan has checked it; `plangate fix` does:")
        };
        let targets: HashSet<&str> = moves.pairs.iter().map(|pair| pair.to.as_str()).collect();
        let nameless = plan.changes.iter().filter(|change| {
            targets.contains(change.address.as_str())
                && !change.after.any(&|value| matches!(value, Value::Text(_) | Value::Hidden(_) | Value::Json(_)))
        });
        let message = match code_list(nameless.map(|change| &change.address), 3) {
            all_named if all_named.is_empty() => message,
            nameless => format!(
                "Only general settings match for {nameless}, so check that it is meant to be the same object. {message}"
            ),
        };
        fixes.push(Fix { kind: FixKind::Moved, message, blocks: moves.blocks.clone(), proven: moves.proven });
    }
    for shift in shifts {
        let message = format!(
            "A `moved` block cannot renumber a `count`. To keep these objects, switch {} to `for_each`, keyed by {}, and add:",
            code(&shift.resource),
            code(&shift.key)
        );
        fixes.push(Fix { kind: FixKind::ForEach, message, blocks: shift.blocks.clone(), proven: false });
    }
    let moving: HashSet<String> = moves.pairs.iter().map(|pair| address::without_keys(&pair.from)).collect();
    let removed = plan.changes.iter().filter(|change| {
        change.action == Action::Delete
            && change.deposed.is_none()
            && change.reason.as_deref() == Some("delete_because_no_resource_config")
    });
    let removed: BTreeSet<String> =
        removed.map(|change| address::without_keys(&change.address)).filter(|block| !moving.contains(block)).collect();
    if !removed.is_empty() {
        let block = |from| format!("removed {{\n  from = {from}\n\n  lifecycle {{\n    destroy = false\n  }}\n}}");
        let message = "To stop managing an object without destroying it, add its block:".to_owned();
        fixes.push(Fix { kind: FixKind::Removed, message, blocks: removed.iter().map(block).collect(), proven: false });
    }
    fixes
}
