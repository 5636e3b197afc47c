//! Follows changed outputs from root to root, until no plan rests on an output that is about to change.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::engines::RootRun;
use super::planner::Planner;
use super::preview::{PreviewInput, preview};
use super::upstream::{self, UpstreamLink};
use crate::host::log;
use crate::host::process::in_parallel;
use crate::judge::{OutputLinks, PreviewAccuracy, UpstreamOutputs};
use crate::names::RootName;
use crate::plan::{Action, Plan, StateReaderKind};
use crate::sides::Side;
use crate::source::ChangedRoot;
use crate::source::dependencies::{Dependency, DependencyEdge, DependencyKind, dependency_levels};

/// A root is planned again for each upstream plan that changes, and for each state that it then turns out to read.
const MOST_ROUNDS_FOR_A_ROOT: usize = 4;

impl<'a> Planner<'a> {
    /// Previews downstream roots until no plan is out of date, then drops the candidate readers that are unaffected.
    pub fn follow_outputs(&mut self) -> Result<()> {
        let downstream = &self.selection.downstream;
        let mut waiting: Vec<&ChangedRoot> = downstream.candidate_readers.iter().collect();
        let mut rounds = 0;
        while downstream.previews && (self.plan_affected_readers(&mut waiting)? || self.preview_next()?) {
            rounds += 1;
            ensure!(
                rounds <= MOST_ROUNDS_FOR_A_ROOT * self.runs.len(),
                "the plans downstream do not settle. Set `downstream = false`"
            );
        }
        for at in 0..self.runs.len() {
            self.runs[at].links = self.describe_links(at);
        }
        let doubts = &self.ambiguous_files;
        self.runs.retain(|run| {
            !run.is_candidate_reader || is_touched(run, doubts.iter().any(|(name, _)| *name == run.changed_root.name))
        });
        Ok(())
    }

    /// Plans the waiting roots that may read a changed output. Returns false if there are none.
    fn plan_affected_readers(&mut self, waiting: &mut Vec<&ChangedRoot>) -> Result<bool> {
        let woken: Vec<ChangedRoot> =
            waiting.extract_if(.., |changed_root| !self.changed_for(&changed_root.name).is_empty()).cloned().collect();
        if !woken.is_empty() {
            self.add_candidate_readers(&woken)?;
        }
        Ok(!woken.is_empty())
    }

    /// Plans roots that stay in the review only if changed outputs turn out to affect them.
    pub fn add_candidate_readers(&mut self, changed_roots: &[ChangedRoot]) -> Result<()> {
        let known = self.runs.len();
        self.add(&Vec::from_iter(
            changed_roots.iter().map(|changed_root| ChangedRoot { reason: None, ..changed_root.clone() }),
        ))?;
        self.runs[known..].iter_mut().for_each(|run| run.is_candidate_reader = true);
        Ok(())
    }

    /// Each run that `reader` depends on according to the source, with the changed outputs that `reader` may use.
    fn changed_for(&self, reader: &RootName) -> Vec<(&Dependency, &RootRun<'a>, Vec<String>)> {
        let mut found = Vec::new();
        for dependency in self.selection.downstream.graph.of(reader) {
            for run in self.runs.iter().filter(|run| *run.listed_name() == dependency.upstream) {
                let outputs = run.plan(Side::Head).map(|plan| changed_outputs(plan, dependency)).unwrap_or_default();
                if !outputs.is_empty() {
                    found.push((dependency, run, outputs));
                }
            }
        }
        found
    }

    /// Previews the out-of-date plans at the earliest dependency level. Returns false if no plan is out of date.
    fn preview_next(&mut self) -> Result<bool> {
        let levels = self.levels()?;
        let mut stale = BTreeMap::new();
        for at in 0..self.runs.len() {
            for side in [Side::Head, Side::Base] {
                stale.extend(self.new_input(at, side).map(|input| ((at, side), input)));
            }
        }
        let level = |at: usize| levels.get(&self.runs[at].changed_root.name).copied().unwrap_or(1);
        let Some(first) = stale.keys().map(|(at, _)| level(*at)).min() else { return Ok(false) };
        stale.retain(|(at, _), _| level(*at) == first);

        let jobs = self.selection.jobs();
        let mut work = Vec::new();
        for (at, run) in self.runs.iter_mut().enumerate() {
            for (side, run) in [(Side::Head, &mut run.sides.head), (Side::Base, &mut run.sides.base)] {
                work.extend(run.as_mut().zip(stale.remove(&(at, side))));
            }
        }
        in_parallel(jobs, work, |(run, input)| {
            preview(run, input);
            log::say(&format!("{}: planned against the outputs that change", run.title));
        });
        Ok(true)
    }

    /// The input for a side's next preview, or `None` if its current plan already had that input.
    fn new_input(&self, at: usize, side: Side) -> Option<PreviewInput> {
        let run = self.runs[at].sides.get(side).as_ref()?;
        self.runs[at].changed_root.head.as_ref()?;
        let overrides = upstream::overrides(&upstream::links(&self.runs, at, side), &self.runs, side);
        let input = PreviewInput { overrides, reads: upstream::reads_of(run) };
        let is_new = match &run.previewed {
            Some(previewed) => previewed.input != input.digest(),
            None => input.overrides.as_ref().is_none_or(|overrides| !overrides.is_empty()),
        };
        is_new.then_some(input)
    }

    /// The indexes of the runs that must be applied before the run at index `at`.
    pub fn waits_for(&self, at: usize) -> BTreeSet<usize> {
        let run = &self.runs[at];
        let mut earlier: BTreeSet<usize> =
            upstream::links(&self.runs, at, Side::Head).iter().map(|link| link.upstream).collect();
        let (graph, dirs) =
            (&self.selection.downstream.graph, run.sources.head.iter().flat_map(|head| &head.inputs.upstream));
        let dirs: BTreeSet<&str> = dirs.map(String::as_str).collect();

        // The config's order holds through roots that are not planned. A plan that failed does not tell what it reads.
        let has_failed = run.plan(Side::Head).is_none();
        let (mut named, mut next) = (BTreeSet::new(), vec![run.listed_name()]);
        while let Some(reader) = next.pop() {
            let counts = |tie: DependencyKind| {
                matches!(tie, DependencyKind::Declared | DependencyKind::Unit)
                    || (has_failed && tie == DependencyKind::Reads)
            };
            for Dependency { upstream, .. } in graph.of(reader).iter().filter(|dependency| counts(dependency.kind)) {
                if named.insert(upstream) {
                    next.push(upstream);
                }
            }
        }
        named.remove(run.listed_name());
        let is_named =
            |other: &RootRun<'_>| named.contains(other.listed_name()) || dirs.contains(other.changed_root.dir());
        earlier.extend((0..self.runs.len()).filter(|other| *other != at && is_named(&self.runs[*other])));
        earlier
    }

    /// The dependency level of each planned root. Lower levels are applied first.
    pub fn levels(&self) -> Result<BTreeMap<RootName, usize>> {
        let mut edges = Vec::new();
        for (at, run) in self.runs.iter().enumerate() {
            let edge = |upstream: usize| DependencyEdge {
                upstream: &self.runs[upstream].changed_root.name,
                reader: &run.changed_root.name,
                is_sure: true,
            };
            edges.extend(self.waits_for(at).into_iter().map(edge));
        }
        dependency_levels(&edges)
    }

    /// Describes, for the report, which changed outputs a run reads and how accurate its preview is.
    fn describe_links(&self, at: usize) -> OutputLinks {
        let (run, downstream) = (&self.runs[at], &self.selection.downstream);
        let mut links = OutputLinks::default();
        if let Some(plan) = run.plan(Side::Head) {
            links.readers_left_out = self.selection.readers_left_out(run.listed_name(), plan);
            if plan.outputs.iter().any(|output| output.action != Action::Create) {
                links.possible_remote_readers = self.unseen_readers();
            }
        }
        let (Some(head), true) = (&run.sides.head, downstream.previews) else { return links };
        for link in upstream::links(&self.runs, at, Side::Head) {
            links.add(self.describe(&link));
        }
        if let Some(previewed) = head.previewed.as_ref().filter(|_| !links.upstream.is_empty()) {
            links.accuracy = previewed.basis;
            return links;
        }

        // No plan has shown a link to an output that changes, though the source has one.
        let has_failed = head.attempt.has_failed();
        let is_unresolved =
            run.is_candidate_reader && (has_failed || head.attempt.plan.as_ref().is_some_and(defers_a_read));
        for (Dependency { kind, .. }, upstream, outputs) in self.changed_for(run.listed_name()) {
            let basis = match kind {
                _ if upstream.changed_root.name == run.changed_root.name => continue,
                DependencyKind::Reads | DependencyKind::Unit if has_failed => PreviewAccuracy::Exact,
                DependencyKind::Reads | DependencyKind::MayRead if is_unresolved => PreviewAccuracy::TargetUnknown,
                DependencyKind::Declared | DependencyKind::WasDeclared if !self.reads(at, upstream) => {
                    PreviewAccuracy::OrderOnly
                }
                _ => continue,
            };
            links.accuracy = if links.upstream.is_empty() { basis } else { links.accuracy.combine(basis) };
            links.add(UpstreamOutputs {
                root: upstream.changed_root.name.clone(),
                outputs,
                ..UpstreamOutputs::default()
            });
        }
        links
    }

    /// The roots whose modules may read a state unnoticed. Planned roots are left out, since a plan shows what is read.
    fn unseen_readers(&self) -> Vec<RootName> {
        let is_planned = |name: &RootName| self.runs.iter().any(|run| run.listed_name() == name);
        self.selection.downstream.unseen.iter().filter(|name| !is_planned(name)).cloned().collect()
    }

    fn reads(&self, at: usize, other: &RootRun<'_>) -> bool {
        upstream::links(&self.runs, at, Side::Head)
            .iter()
            .any(|link| self.runs[link.upstream].changed_root.name == other.changed_root.name)
    }

    fn describe(&self, link: &UpstreamLink) -> UpstreamOutputs {
        let mut upstream =
            UpstreamOutputs { root: self.runs[link.upstream].changed_root.name.clone(), ..UpstreamOutputs::default() };
        for output in link.outputs(&self.runs, Side::Head) {
            upstream.has_secret |= output.is_secret;
            if output.has_unknown() {
                upstream.unknown.push(output.name.clone());
            }
            upstream.outputs.push(output.name);
        }
        upstream
    }
}

fn changed_outputs(plan: &Plan, dependency: &Dependency) -> Vec<String> {
    let changed = plan.outputs.iter().filter(|output| output.may_differ_for_readers());
    changed.map(|output| output.name.clone()).filter(|name| dependency.used.has(name)).collect()
}

/// Whether the engine has put off reading a state, so that the plan does not say which state it is.
fn defers_a_read(plan: &Plan) -> bool {
    plan.changes.iter().any(|change| change.action == Action::Read && StateReaderKind::of(&change.kind).is_some())
}

/// Whether the changed outputs affect a root, or may. `has_doubt` says that the root's variable files are ambiguous.
fn is_touched(run: &RootRun<'_>, has_doubt: bool) -> bool {
    let Some(head) = &run.sides.head else { return false };
    let today =
        head.previewed.as_ref().and_then(|previewed| previewed.today.as_ref()).filter(|today| !today.has_failed());
    match (today.and_then(|today| today.plan.as_ref()), run.plan(Side::Head)) {
        (_, Some(plan)) if has_doubt && !plan.changes.is_empty() => true,
        _ if run.links.upstream.is_empty() => false,
        (Some(today), Some(plan)) if run.links.accuracy == PreviewAccuracy::Exact => !plan.does_the_same_as(today),
        _ => true,
    }
}
