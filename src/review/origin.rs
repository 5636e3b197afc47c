//! Whose doing a change is: the pull request's, or pending already.

use std::collections::{HashMap, HashSet};

use super::subject::{Base, Subject};
use super::trace;
use crate::plan::{Change, Digest};
use crate::report::{Difference, Origin};

pub struct Origins<'a> {
    subject: &'a Subject<'a>,
    pending: HashMap<Digest, &'a Change>,
}

impl<'a> Origins<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        let pending =
            subject.base_plan().iter().flat_map(|plan| &plan.changes).map(|change| (change.slot, change)).collect();
        Self { subject, pending }
    }

    /// What base would do to the same object.
    pub fn pending(&self, change: &Change) -> Option<&'a Change> {
        self.pending.get(&change.slot).copied()
    }

    pub fn of(&self, change: &Change) -> Origin {
        match self.subject.base {
            Base::Absent | Base::Failed(..) | Base::Listed(_) => Origin::Unattributed,
            Base::Same => Origin::PreExisting,
            Base::Planned(_) if self.pending(change).is_some_and(|pending| self.alike(pending, change)) => {
                Origin::PreExisting
            }
            Base::Planned(_) | Base::New => Origin::PullRequest,
        }
    }

    fn alike(&self, base: &Change, head: &Change) -> bool {
        let same_deed = (&base.address, &base.verbs, &base.import) == (&head.address, &head.verbs, &head.import);
        // The two plans start at different moments.
        let only_the_clock = |name: &str| match (self.subject.in_base(head), self.subject.in_head(head)) {
            (Some(old), Some(new)) => {
                trace::calls(&new, name, &["plantimestamp"]).is_some()
                    && trace::edit_behind(&old, &new, name, &|_| false).is_none()
                    && old.expressions(name) == new.expressions(name)
            }
            _ => false,
        };
        let same_members = base.after.entries().len() == head.after.entries().len() && !head.after.entries().is_empty();
        let mut differing = head.after.entries().iter().filter(|(name, value)| base.after.get(name) != value);
        same_deed && (base.after == head.after || (same_members && differing.all(|(name, _)| only_the_clock(name))))
    }

    pub fn cancelled(&self) -> Vec<Difference> {
        let (Some(base), super::subject::Head::Planned(head)) = (self.subject.base_plan(), &self.subject.head) else {
            return Vec::new();
        };
        let kept: HashSet<Digest> = head.changes.iter().map(|change| change.slot).collect();
        let gone = base
            .changes
            .iter()
            .filter(|change| !kept.contains(&change.slot) && change.action != crate::plan::Action::Read);
        let shown = gone.filter(|_| !self.subject.base_is_displaced);
        shown
            .map(|change| Difference { address: change.address.clone(), action: change.action, diff: Vec::new() })
            .collect()
    }
}
