//! Attributes each change: decides whether the pull request caused it or it was already pending on base, and finds the
//! source line to point to. Only a plan of base can show that a change was pending.

use std::collections::{HashMap, HashSet};

use super::argument_inputs;
use super::planned::{BasePlan, HeadPlan, PlannedRoot};
use crate::plan::{Action, Address, Change, Digest};
use crate::report::{Origin, Place};

/// Compares the changes of head's plan with those of base's plan, for one root.
pub struct Origins<'a> {
    root: &'a PlannedRoot<'a>,
    /// The changes of base's plan, by `Change::slot`.
    pending: HashMap<Digest, &'a Change>,
}

impl<'a> Origins<'a> {
    pub fn new(root: &'a PlannedRoot<'a>) -> Self {
        let pending = root.base.whole_plan().into_iter().flat_map(|plan| &plan.changes);
        Self { root, pending: pending.map(|change| (change.slot, change)).collect() }
    }

    /// The change that base's plan has for the same object.
    pub fn pending(&self, change: &Change) -> Option<&'a Change> {
        self.pending.get(&change.slot).copied()
    }

    pub fn of(&self, change: &Change) -> Origin {
        match self.root.base {
            BasePlan::Absent | BasePlan::Failed { .. } | BasePlan::Listed(_) => Origin::Unattributed,
            BasePlan::Identical => Origin::PreExisting,
            BasePlan::Planned(_)
                if self.pending(change).is_some_and(|pending| self.is_same_change(pending, change)) =>
            {
                if self.root.conditions.base_has_heads_input { Origin::Unattributed } else { Origin::PreExisting }
            }
            BasePlan::Planned(_) | BasePlan::New => Origin::PullRequest,
        }
    }

    /// Whether both plans do the same thing to an object, and leave it with the same values.
    fn is_same_change(&self, base: &Change, head: &Change) -> bool {
        if (&base.address, &base.verbs, &base.import) != (&head.address, &head.verbs, &head.import) {
            return false;
        }
        let members = head.after.entries();
        if members.is_empty() || members.len() != base.after.entries().len() {
            return base.after == head.after;
        }
        members.iter().all(|(name, value)| base.after.get(name) == value || self.differs_only_by_plan_time(head, name))
    }

    /// Whether an unedited argument comes from `plantimestamp()`. Its values then differ only because the two plans
    /// started at different moments.
    fn differs_only_by_plan_time(&self, change: &Change, argument: &str) -> bool {
        let (Some(old), Some(new)) = (self.root.declared_in_base(change), self.root.declared_in_head(change)) else {
            return false;
        };
        argument_inputs::first_function_used(&new, argument, &["plantimestamp"]).is_some()
            && argument_inputs::edit_behind(&old, &new, argument, &|_| false, &[]).is_none()
            && old.expressions(argument) == new.expressions(argument)
    }

    /// The changes that base's plan has and head's plan lacks. The list is empty if base's changes may come only from
    /// having been planned at another path.
    pub fn cancelled(&self) -> Vec<(Address, Action)> {
        let (BasePlan::Planned(base), HeadPlan::Planned(head)) = (&self.root.base, &self.root.head) else {
            return Vec::new();
        };
        if self.root.conditions.planned_at_other_path.base {
            return Vec::new();
        }
        let changed_in_head: HashSet<Digest> = head.changes.iter().map(|change| change.slot).collect();
        let gone = base
            .changes
            .iter()
            .filter(|change| !changed_in_head.contains(&change.slot) && change.action != Action::Read);
        gone.map(|change| (change.address.clone(), change.action)).collect()
    }
}

/// The source line that a finding about `change` points to: the argument that forces a replacement if there is one, and
/// otherwise the header of the resource's block. A deleted or forgotten object is looked up in base.
pub fn place_of(root: &PlannedRoot<'_>, change: &Change) -> Place {
    if matches!(change.action, Action::Delete | Action::Forget)
        && let Some(declared) = root.declared_in_base(change)
    {
        return Place::base(declared.header_line());
    }
    let Some(declared) = root.declared_in_head(change) else {
        return root.head_source().and_then(|source| source.unit_source()).map(Place::head).unwrap_or_default();
    };
    if change.reason.as_deref() == Some("replace_by_triggers")
        && let Some((file, triggers)) = declared.lifecycle_attribute("replace_triggered_by")
    {
        return Place::head((file, triggers.line));
    }
    let mut forcing_lines = change.replace_paths.iter().map(|path| declared.line_of(path));
    Place::head(forcing_lines.find(|line| *line != declared.header_line()).unwrap_or(declared.header_line()))
}
