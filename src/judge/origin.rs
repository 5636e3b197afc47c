//! Whose doing a change is: the pull request's, or pending already. Only a plan of base can say the latter.

use std::collections::{HashMap, HashSet};

use super::planned::{BasePlan, HeadPlan, PlannedRoot};
use super::trace;
use crate::plan::{Action, Address, Change, Digest};
use crate::report::Origin;

pub struct Origins<'a> {
    root: &'a PlannedRoot<'a>,
    pending: HashMap<Digest, &'a Change>,
}

impl<'a> Origins<'a> {
    pub fn new(root: &'a PlannedRoot<'a>) -> Self {
        let pending = root.base.whole_plan().into_iter().flat_map(|plan| &plan.changes);
        Self { root, pending: pending.map(|change| (change.slot, change)).collect() }
    }

    /// What base would do to the same object.
    pub fn pending(&self, change: &Change) -> Option<&'a Change> {
        self.pending.get(&change.slot).copied()
    }

    pub fn of(&self, change: &Change) -> Origin {
        match self.root.base {
            BasePlan::Absent | BasePlan::Failed { .. } | BasePlan::Listed(_) => Origin::Unattributed,
            BasePlan::Identical => Origin::PreExisting,
            BasePlan::Planned(_) if self.pending(change).is_some_and(|pending| self.are_alike(pending, change)) => {
                Origin::PreExisting
            }
            BasePlan::Planned(_) | BasePlan::New => Origin::PullRequest,
        }
    }

    fn are_alike(&self, base: &Change, head: &Change) -> bool {
        if (&base.address, &base.verbs, &base.import) != (&head.address, &head.verbs, &head.import) {
            return false;
        }
        let members = head.after.entries();
        if members.is_empty() || members.len() != base.after.entries().len() {
            return base.after == head.after;
        }
        members.iter().all(|(name, value)| base.after.get(name) == value || self.follows_the_clock(head, name))
    }

    /// The two plans start at different moments.
    fn follows_the_clock(&self, change: &Change, argument: &str) -> bool {
        let (Some(old), Some(new)) = (self.root.in_base(change), self.root.in_head(change)) else { return false };
        trace::calls(&new, argument, &["plantimestamp"]).is_some()
            && trace::edit_behind(&old, &new, argument, &|_| false, &[]).is_none()
            && old.expressions(argument) == new.expressions(argument)
    }

    pub fn cancelled(&self) -> Vec<(Address, Action)> {
        let (BasePlan::Planned(base), HeadPlan::Planned(head)) = (&self.root.base, &self.root.head) else {
            return Vec::new();
        };
        if self.root.conditions.displaced.base {
            return Vec::new();
        }
        let kept: HashSet<Digest> = head.changes.iter().map(|change| change.slot).collect();
        let gone = base.changes.iter().filter(|change| !kept.contains(&change.slot) && change.action != Action::Read);
        gone.map(|change| (change.address.clone(), change.action)).collect()
    }
}
