//! Judges each planned root: finds the origin of each change, runs the rules, and evaluates scans and costs.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::attribution::place_of;
use super::cost::{CostChange, judge_cost};
use super::edits::{RootEdits, edits};
use super::finding::JudgedFinding;
use super::gate;
use super::moves::{CrossRootMove, MoveProof, Moves, handed_over, transfers};
use super::orphans;
use super::planned::{BasePlan, HeadPlan, PlannedRoot};
use super::routine::UpstreamCauses;
use super::rule::{ExaminedChange, RootFacts};
use super::scans::{JudgedScan, judge_scans};
use super::upstream_chain::UpstreamChains;
use crate::config::Policy;
use crate::names::RootName;
use crate::plan::{Action, Address, Digest, RawDiagnostic};
use crate::report::{Origin, Place};
use crate::sides::Side;

/// A planned root with all that was concluded about it. Nothing in it is redacted yet.
pub struct JudgedRoot<'a> {
    pub planned: PlannedRoot<'a>,
    /// The errors that keep the plans from showing all that the merge does to this root.
    pub failure: Option<Vec<RawDiagnostic>>,
    pub findings: Vec<JudgedFinding>,
    pub scans: Vec<JudgedScan>,
    /// The change in cost, or the side whose estimate failed. `None` if no estimate was run.
    pub cost: Option<Result<CostChange, (Side, RawDiagnostic)>>,
    /// The origin and the source line of each change, by the change's key.
    pub attribution: HashMap<Digest, (Origin, Place)>,
    pub edits: RootEdits,
    /// The origin of each destroy.
    pub destroys: Vec<Origin>,
    /// The keys of the replacements and deletes that lose nothing.
    pub routine: HashSet<Digest>,
    /// The objects that seem to be renamed within this root.
    pub moves: Moves,
    /// The objects that seem to move between this root and another.
    pub transfers: Vec<CrossRootMove>,
    /// The changes that base's plan has and head's plan no longer has.
    pub cancelled: Vec<(Address, Action)>,
}

/// Judges the roots together, because an edit or an object can pass from one root to another.
pub fn judge_roots<'a>(mut roots: Vec<PlannedRoot<'a>>, policy: &Policy) -> Vec<JudgedRoot<'a>> {
    roots.iter_mut().for_each(orphans::remove_from_drift);
    for index in 0..roots.len() {
        roots[index].conditions.formerly = former_name(&roots[index], &roots);
        roots[index].conditions.handed_over = handed_over(&roots[index], &roots);
    }
    let new_plans = roots.iter().filter(|root| matches!(root.base, BasePlan::New)).filter_map(|root| root.head.plan());
    let objects_in_new_roots = new_plans.flat_map(|plan| &plan.inventory).map(|object| object.identity).collect();
    let edits = edits(&roots);
    let chains = UpstreamChains::of(&roots, &edits);
    let upstream_causes = UpstreamCauses::of(&roots, &chains, policy);
    let transfers = transfers(&roots);
    let mut judged = Vec::new();
    for ((root, edits), transfers) in roots.into_iter().zip(edits).zip(transfers) {
        judged.push(JudgedRoot {
            transfers,
            ..judge_root(root, edits, &objects_in_new_roots, &chains, &upstream_causes, policy)
        });
    }
    judged
}

/// The name that the state of `root` has on base, if that is another name than its own.
fn former_name(root: &PlannedRoot<'_>, roots: &[PlannedRoot<'_>]) -> Option<RootName> {
    let renamed_from = || {
        let plan = root.head.plan().filter(|_| matches!(root.base, BasePlan::New))?;
        let in_state = plan.inventory.iter().filter(|object| !object.importing);
        let own: HashSet<Digest> = in_state.map(|object| object.identity).collect();
        let mut deleted = roots.iter().filter(|other| matches!(other.head, HeadPlan::Deleted));
        deleted.find(|other| other.base.objects().iter().any(|object| own.contains(&object.identity)))
    };
    root.conditions.shares_state_with.clone().or_else(|| renamed_from().map(|other| other.name.clone()))
}

/// Judges one root. The caller fills in the moves between roots.
fn judge_root<'a>(
    mut root: PlannedRoot<'a>,
    edits: RootEdits,
    objects_in_new_roots: &HashSet<Digest>,
    chains: &UpstreamChains,
    upstream_causes: &UpstreamCauses,
    policy: &Policy,
) -> JudgedRoot<'a> {
    let scans = std::mem::take(&mut root.scans);
    let moves = match (&root.proof, root.head.plan()) {
        (MoveProof::Done(moves), _) => moves.clone(),
        (MoveProof::NotTried, Some(plan)) => Moves::suggest(plan),
        _ => Moves::default(),
    };
    let facts = RootFacts::new(&root, &moves, objects_in_new_roots, chains, upstream_causes, &edits, policy);
    let changes = root.head.plan().map_or(&[][..], |plan| &plan.changes);
    let examine = |change| ExaminedChange { change, origin: facts.origins.of(change), place: place_of(&root, change) };
    let examined: Vec<ExaminedChange<'_>> = changes.par_iter().with_min_len(256).map(examine).collect();

    let each_change = || examined.par_iter().with_min_len(256);
    let mut findings: Vec<JudgedFinding> =
        each_change().filter_map(|change| gate::action_finding(&facts, change)).collect();
    findings.extend(gate::root_findings(&facts));
    findings.par_extend(each_change().flat_map_iter(|change| gate::change_findings(&facts, change)));

    let destroys =
        examined.iter().filter(|examined| examined.change.action.destroys()).map(|examined| examined.origin).collect();
    let attribution =
        examined.into_iter().map(|ExaminedChange { change, origin, place }| (change.key(), (origin, place))).collect();
    let cancelled = facts.origins.cancelled();
    let routine = facts.routine;
    JudgedRoot {
        routine,
        failure: failure(&root),
        scans: judge_scans(&root, scans.scanners, policy),
        cost: scans.cost.map(judge_cost),
        planned: root,
        findings,
        attribution,
        edits,
        transfers: Vec::new(),
        destroys,
        moves,
        cancelled,
    }
}

/// The errors that make the root count as failed, or `None` if its plans are enough to judge it.
fn failure(root: &PlannedRoot<'_>) -> Option<Vec<RawDiagnostic>> {
    let (why, errors) = match (&root.head, &root.base) {
        (HeadPlan::Failed { errors, .. }, _) => return Some(errors.clone()),
        (HeadPlan::Deleted, BasePlan::Listed(_)) => return None,
        (HeadPlan::Deleted, base) => {
            let errors = if let BasePlan::Failed { errors, .. } = base { &errors[..] } else { &[] };
            (
                "This pull request deletes the root, and plangate could not read its state to see which resources would be left behind.",
                errors,
            )
        }
        (HeadPlan::Planned(_), BasePlan::Failed { errors, state: None, .. }) if root.backend_may_differ() => (
            "The backend settings changed, and the old state could not be read to compare the new one with it.",
            &errors[..],
        ),
        (HeadPlan::Planned(_) | HeadPlan::NotPlanned, _) => return None,
    };
    Some([&[RawDiagnostic::from_plangate(why)], errors].concat())
}
