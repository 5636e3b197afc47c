//! The definition of a rule, and the facts that a rule's checks may look at. The rules themselves are in `rules/`.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::attribution::Origins;
use super::cascade::Cascades;
use super::doubts::Doubt;
use super::edits::RootEdits;
use super::finding::{FindingCause, Observation};
use super::moves::Moves;
use super::new_objects::NewObjects;
use super::planned::PlannedRoot;
use super::routine::{UpstreamCauses, routine_changes};
use super::upstream_chain::UpstreamChains;
use super::wording::Wording;
use crate::config::{Policy, Severity};
use crate::coverage::Coverage;
use crate::names::{RootName, RuleId};
use crate::plan::{Address, Change, Digest};
use crate::report::{Origin, Place};
use crate::sides::Sides;
use crate::source::Tree;

/// A built-in rule, such as `delete` or `access-widened`.
pub struct Rule {
    /// The name of the rule, which needs an entry in docs/rules.md.
    pub id: RuleId,
    /// The default severity. The config can set another.
    pub severity: Severity,
    /// One sentence on what the rule finds.
    pub summary: &'static str,
    /// What to do about a finding.
    pub advice: &'static str,
    pub checks: &'static [RuleCheck],
}

/// A function that looks for violations of a rule. The variant says what the function is called for.
pub enum RuleCheck {
    /// Called for each change, to judge its action. Only the first such check that finds something counts, and a
    /// matching `rule` block of the config overrides its severity.
    Action(fn(&RootFacts<'_>, &ExaminedChange<'_>) -> Option<Observation>),
    /// Called for each change.
    Change(fn(&RootFacts<'_>, &ExaminedChange<'_>) -> Vec<Observation>),
    /// Called for each change that was not already pending on base.
    NewChange(fn(&RootFacts<'_>, &ExaminedChange<'_>) -> Vec<Observation>),
    /// Called for each root.
    Root(fn(&RootFacts<'_>) -> Vec<Observation>),
    /// Called once, for all the roots together and for the files outside them.
    Review(fn(&ReviewFacts<'_>) -> Vec<Observation>),
    /// Like `Root`, for what could not be found out about the root.
    RootDoubts(fn(&RootFacts<'_>) -> Vec<Doubt>),
    /// Like `Review`, for what could not be found out about the change.
    ReviewDoubts(fn(&ReviewFacts<'_>) -> Vec<Doubt>),
}

/// What a check of the whole review may look at.
pub struct ReviewFacts<'a> {
    pub coverage: &'a Coverage,
    pub policy: &'a Policy,
    /// The files of base and head, or `None` if there is no checkout.
    pub trees: Option<Sides<&'a Tree>>,
    /// The origin of each destroy, in any root.
    pub destroys: Vec<Origin>,
    /// The cents that all roots together add to the monthly cost, by currency.
    pub cost_increases: BTreeMap<String, i64>,
}

/// What a check of one root, or of one of its changes, may look at.
pub struct RootFacts<'a> {
    pub root: &'a PlannedRoot<'a>,
    pub policy: &'a Policy,
    /// The identities of the objects in the states of all new roots. The objects of a renamed root show up here.
    pub objects_in_new_roots: &'a HashSet<Digest>,
    pub chains: &'a UpstreamChains,
    pub edits: &'a RootEdits,
    pub origins: Origins<'a>,
    pub cascades: Cascades<'a>,
    /// The new address of each object that is planned as a delete but seems only to be renamed, by its old address.
    pub renamed_to: HashMap<&'a Address, &'a Address>,
    /// The new addresses in `renamed_to`.
    pub renamed: HashSet<&'a Address>,
    /// The changes that were made outside the engine, by address.
    pub drift: HashMap<&'a Address, &'a Change>,
    /// The objects that this root and the roots upstream of it create.
    pub new_objects: NewObjects,
    /// The keys of the replacements and deletes that lose nothing.
    pub routine: HashSet<Digest>,
}

/// A change of head's plan, with its origin and the source line that a finding about it points to.
pub struct ExaminedChange<'a> {
    pub change: &'a Change,
    pub origin: Origin,
    pub place: Place,
}

impl<'a> RootFacts<'a> {
    pub fn new(
        root: &'a PlannedRoot<'a>,
        moves: &'a Moves,
        objects_in_new_roots: &'a HashSet<Digest>,
        chains: &'a UpstreamChains,
        upstream_causes: &UpstreamCauses,
        edits: &'a RootEdits,
        policy: &'a Policy,
    ) -> Self {
        let plan = root.head.plan();
        let cascades = plan.map(Cascades::of).unwrap_or_default();
        Self {
            new_objects: plan.into_iter().fold(root.conditions.new_upstream_objects.clone(), NewObjects::with),
            routine: routine_changes(root, &cascades, Some(upstream_causes), policy),
            root,
            policy,
            objects_in_new_roots,
            chains,
            edits,
            origins: Origins::new(root),
            cascades,
            renamed_to: moves.pairs.iter().map(|pair| (&pair.from, &pair.to)).collect(),
            renamed: moves.pairs.iter().map(|pair| &pair.to).collect(),
            drift: plan.iter().flat_map(|plan| &plan.drift).map(|drift| (&drift.address, drift)).collect(),
        }
    }
}

impl RootFacts<'_> {
    /// The names by which `rule` blocks know the root.
    pub fn root_names(&self) -> Vec<&RootName> {
        self.root.conditions.formerly.iter().chain([&self.root.name]).collect()
    }
}

impl ExaminedChange<'_> {
    /// Makes an observation about this change, with the change's address, origin and place.
    pub fn observe(&self, cause: FindingCause, wording: impl Wording + 'static) -> Observation {
        Observation {
            change: Some(self.change.key()),
            origin: self.origin,
            ..Observation::new(cause, wording).about(self.change.address.clone()).at(self.place.clone())
        }
    }
}
