//! What a rule may look at.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::cascade::Cascades;
use super::chain::Chains;
use super::edits::Edits;
use super::finding::{Cause, Observation};
use super::moves::Moves;
use super::origin::Origins;
use super::planned::PlannedRoot;
use super::wording::Wording;
use crate::account::Account;
use crate::config::Policy;
use crate::plan::{Address, Change, Digest};
use crate::report::{Origin, Place};
use crate::sides::Sides;
use crate::source::Tree;

pub struct ReviewFacts<'a> {
    pub account: &'a Account,
    pub policy: &'a Policy,
    /// `None` where there is no checkout.
    pub trees: Option<Sides<&'a Tree>>,
    /// The origin of each destroy, in any root.
    pub destroys: Vec<Origin>,
    /// By currency, what all roots together add to a month's cost, in cents.
    pub cost_increases: BTreeMap<String, i64>,
}

pub struct RootFacts<'a> {
    pub root: &'a PlannedRoot<'a>,
    pub policy: &'a Policy,
    /// The objects in the states of new roots, which is where a renamed root's are.
    pub in_new_roots: &'a HashSet<Digest>,
    pub chains: &'a Chains,
    pub edits: &'a Edits,
    pub origins: Origins<'a>,
    pub cascades: Cascades<'a>,
    /// For an object that only looks deleted, its new address.
    pub renamed_to: HashMap<&'a Address, &'a Address>,
    /// The new addresses of those.
    pub renamed: HashSet<&'a Address>,
    pub drift: HashMap<&'a Address, &'a Change>,
}

/// A change of head's plan, with what was worked out about it.
pub struct Examined<'a> {
    pub change: &'a Change,
    pub origin: Origin,
    pub place: Place,
}

impl<'a> RootFacts<'a> {
    pub fn new(
        root: &'a PlannedRoot<'a>,
        moves: &'a Moves,
        in_new_roots: &'a HashSet<Digest>,
        chains: &'a Chains,
        edits: &'a Edits,
        policy: &'a Policy,
    ) -> Self {
        let plan = root.head.plan();
        Self {
            root,
            policy,
            in_new_roots,
            chains,
            edits,
            origins: Origins::new(root),
            cascades: plan.map(Cascades::of).unwrap_or_default(),
            renamed_to: moves.pairs.iter().map(|pair| (&pair.from, &pair.to)).collect(),
            renamed: moves.pairs.iter().map(|pair| &pair.to).collect(),
            drift: plan.iter().flat_map(|plan| &plan.drift).map(|drift| (&drift.address, drift)).collect(),
        }
    }
}

impl Examined<'_> {
    pub fn observe(&self, cause: Cause, wording: impl Wording + 'static) -> Observation {
        Observation {
            change: Some(self.change.key()),
            origin: self.origin,
            ..Observation::new(cause, wording).about(self.change.address.clone()).at(self.place.clone())
        }
    }
}
