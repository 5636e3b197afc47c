//! An object that one root gives up and another takes on. No `moved` block reaches from one state to another.

use super::matching;
use crate::judge::planned::PlannedRoot;
use crate::names::RootName;
use crate::plan::{Action, Address, Change, Step, Value};

/// One root's half of such a move, where it still lacks its block.
pub struct Transfer {
    pub address: Address,
    pub other_root: RootName,
    pub half: Half,
}

pub enum Half {
    Leaves,
    /// With the `id` that it has in the other root's state, unless that may be a secret.
    Arrives(Option<String>),
}

/// One list for each root.
pub fn transfers(roots: &[PlannedRoot<'_>]) -> Vec<Vec<Transfer>> {
    let mut transfers: Vec<Vec<Transfer>> = roots.iter().map(|_| Vec::new()).collect();
    let (mut leaving, mut arriving) = (Vec::new(), Vec::new());
    for (at, root) in roots.iter().enumerate().filter(|_| roots.len() > 1) {
        let Some(plan) = root.head.plan() else { continue };
        let renames = matching::pairs(plan);
        let is_renamed =
            |change: &Change| renames.iter().any(|pair| pair.from == change.address || pair.to == change.address);
        for change in plan.changes.iter().filter(|change| change.deposed.is_none() && !is_renamed(change)) {
            if has_lost_its_block(change) {
                leaving.push((at, change));
            } else if change.action == Action::Create || change.import.is_some() {
                arriving.push((at, change));
            }
        }
    }
    let [old, new] = [&leaving, &arriving].map(|changes| Vec::from_iter(changes.iter().map(|(_, change)| *change)));
    for (old, new) in matching::by_content(&old, &new) {
        let root_of = |changes: &[(usize, &Change)], wanted| {
            changes.iter().find(|(_, change)| std::ptr::eq(*change, wanted)).map(|(at, _)| *at)
        };
        let (Some(from), Some(to)) = (root_of(&leaving, old), root_of(&arriving, new)) else { continue };
        let [old_name, new_name] = [old, new].map(|change| change.address.parts().last().map(|part| part.name));
        if from == to || !can_be_imported(new) || !(has_own_text(new) || old_name == new_name) {
            continue;
        }
        if old.action == Action::Delete {
            transfers[from].push(Transfer {
                address: old.address.clone(),
                other_root: roots[to].name.clone(),
                half: Half::Leaves,
            });
        }
        if new.import.is_none() {
            let id = old.before.get("id").as_str().filter(|id| {
                *id != "none" && old.marks.as_ref().is_none_or(|marks| !marks.cover(&[Step::Key("id".into())]))
            });
            let half = Half::Arrives(id.map(str::to_owned));
            transfers[to].push(Transfer { address: new.address.clone(), other_root: roots[from].name.clone(), half });
        }
    }
    transfers
}

/// `removed` takes no single instance.
fn has_lost_its_block(change: &Change) -> bool {
    let reason = change.reason.as_deref().unwrap_or_default();
    change.action == Action::Forget
        || (change.action == Action::Delete && reason == "delete_because_no_resource_config")
}

/// Two objects that agree only in flags and numbers need not be one.
fn has_own_text(change: &Change) -> bool {
    change.after.any(&|value| matches!(value, Value::Text(_) | Value::Json(_)))
}

/// Some types have no import, and no import can read back what only the configuration has.
fn can_be_imported(change: &Change) -> bool {
    let has_triggers =
        ["triggers_replace", "triggers", "keepers"].iter().any(|name| !change.after.get(name).is_blank());
    let has_no_import = ["local_", "null_", "tls_", "archive_"].iter().any(|start| change.kind.starts_with(start));
    let is_read_as_special = change.kind.starts_with("random_") && *change.after.get("special") == Value::Bool(false);
    !has_triggers && !has_no_import && !is_read_as_special
}
