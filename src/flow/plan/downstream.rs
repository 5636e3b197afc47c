//! Follows changed outputs from root to root, until no plan rests on an output that is about to change.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::planner::Planner;
use super::preview::{PreviewInput, preview};
use super::runs::RootRun;
use super::upstream::{self, UpstreamLink};
use crate::host::log;
use crate::host::process::in_parallel;
use crate::judge::{OutputLinks, PreviewAccuracy, UpstreamOutputs};
use crate::names::RootName;
use crate::plan::{Action, Plan, StateReaderKind};
use crate::sides::Side;
use crate::source::dependencies::{
    Dependency, DependencyEdge, DependencyKind, UsedOutputs, dependency_levels, ordering_edges,
};
use crate::source::{ChangedRoot, is_or_is_generated_by};

/// A root is planned again for each upstream plan that changes, and for each state that it then turns out to read.
const MAX_PREVIEWS_PER_ROOT: usize = 4;

impl<'a> Planner<'a> {
    /// Previews downstream roots until no plan is out of date, then drops the candidate readers that are unaffected.
    pub fn follow_outputs(&mut self) -> Result<()> {
        let downstream = &self.context.selection.downstream;
        let mut waiting: Vec<&ChangedRoot> = downstream.candidate_readers.iter().collect();
        let beyond = downstream.remote_readers.readers.iter();
        waiting.extend(Vec::from_iter(beyond.filter(|root| waiting.iter().all(|known| known.name != root.name))));
        let mut rounds = 0;
        while downstream.previews
            && (self.plan_affected_readers(&mut waiting)?
                || self.preview_next()?
                || self.plan_remote_readers()?
                || self.plan_reading_units())
        {
            rounds += 1;
            ensure!(
                rounds <= MAX_PREVIEWS_PER_ROOT * self.runs.len() + 1,
                "some roots read each other's outputs in a loop, and each new plan changes those outputs again. Break the loop, or set `downstream = false` in .plangate.hcl. plangate then no longer plans a root just because an output that it reads changes"
            );
        }
        let links = Vec::from_iter(self.runs.values().map(|run| self.describe_links(run)));
        self.runs.values_mut().zip(links).for_each(|(run, links)| run.links = links);
        self.runs
            .retain(|name, run| !run.is_candidate_reader || is_affected(run, self.unmatched_files.contains_key(name)));
        Ok(())
    }

    /// Plans the waiting roots that may read a changed output. Returns false if there are none.
    fn plan_affected_readers(&mut self, waiting: &mut Vec<&ChangedRoot>) -> Result<bool> {
        let affected: Vec<ChangedRoot> = waiting
            .extract_if(.., |changed_root| !self.changed_upstreams(&changed_root.name).is_empty())
            .cloned()
            .collect();
        if !affected.is_empty() {
            self.add_candidate_readers(&affected)?;
        }
        Ok(!affected.is_empty())
    }

    /// Plans roots that stay in the review only if changed outputs turn out to affect them.
    pub fn add_candidate_readers(&mut self, changed_roots: &[ChangedRoot]) -> Result<()> {
        let known: BTreeSet<RootName> = self.runs.keys().cloned().collect();
        self.add(&Vec::from_iter(
            changed_roots.iter().map(|changed_root| ChangedRoot { reason: None, ..changed_root.clone() }),
        ))?;
        self.runs.values_mut().filter(|run| !known.contains(run.name())).for_each(|run| run.is_candidate_reader = true);
        Ok(())
    }

    /// Each run that `reader` depends on according to the source, with the changed outputs that `reader` may use.
    fn changed_upstreams(&self, reader: &RootName) -> Vec<(DependencyKind, &RootRun<'a>, Vec<String>)> {
        let mut found = Vec::new();
        for Dependency { upstream, kind, used } in self.context.selection.downstream.dependencies_of(reader) {
            let runs = self.runs.values().filter(|run| run.selected_name() == upstream);
            found.extend(runs.map(|run| (*kind, run, changed_outputs(run, used))));
        }
        if self.remote_search.as_ref().is_some_and(|search| search.readers.contains(reader)) {
            found.extend(
                self.runs.values().map(|run| (DependencyKind::MayRead, run, changed_outputs(run, &UsedOutputs::All))),
            );
        }
        found.retain(|(_, _, outputs)| !outputs.is_empty());
        found
    }

    /// Previews the out-of-date plans at the earliest dependency level. Returns false if no plan is out of date.
    fn preview_next(&mut self) -> Result<bool> {
        let levels = self.levels()?;
        let mut stale = BTreeMap::new();
        for (name, run) in &self.runs {
            for side in [Side::Head, Side::Base] {
                stale.extend(self.new_input(run, side).map(|input| ((name.clone(), side), input)));
            }
        }
        let level = |name: &RootName| levels.get(name).copied().unwrap_or(1);
        let Some(earliest) = stale.keys().map(|(name, _)| level(name)).min() else { return Ok(false) };
        stale.retain(|(name, _), _| level(name) == earliest);

        let jobs = self.context.selection.jobs();
        let mut work = Vec::new();
        for (name, run) in &mut self.runs {
            for (side, run) in [(Side::Head, &mut run.sides.head), (Side::Base, &mut run.sides.base)] {
                work.extend(run.as_mut().zip(stale.remove(&(name.clone(), side))));
            }
        }
        in_parallel(jobs, work, |(run, input)| {
            preview(run, input);
            log::say(&format!("{}: planned again, with the new outputs of the roots that it reads", run.title));
        });
        Ok(true)
    }

    /// The input for a side's next preview, or `None` if its current plan already had that input.
    fn new_input(&self, reader: &RootRun<'a>, side: Side) -> Option<PreviewInput> {
        // A deleted root has no plan to preview.
        let run = reader.sides.get(side).as_ref().filter(|_| reader.changed_root.head.is_some())?;
        let overrides = upstream::overrides(&upstream::links(reader, &self.runs, side), &self.runs, side);
        let input = PreviewInput { overrides, reads: upstream::reads_of(run) };
        let is_new = match &run.preview {
            Some(earlier) => earlier.input != input.digest(),
            None => input.overrides.as_ref().is_none_or(|overrides| !overrides.is_empty()),
        };
        is_new.then_some(input)
    }

    /// An edge to each planned root that `run` depends on.
    fn edges_from<'p>(&'p self, run: &'p RootRun<'a>) -> Vec<DependencyEdge<'p>> {
        let links = upstream::links(run, &self.runs, Side::Head);
        let graph = &self.context.selection.downstream.graph;
        let unit_dirs = run.upstream_dirs();

        // The config's order holds through roots that are not planned. A plan that failed does not tell what it reads.
        let reachable = |counts: &dyn Fn(DependencyKind) -> bool| {
            let (mut reached, mut next) = (BTreeSet::new(), vec![run.selected_name()]);
            while let Some(reader) = next.pop() {
                let upstreams = graph.of(reader).iter().filter(|dependency| counts(dependency.kind));
                next.extend(upstreams.map(|dependency| &dependency.upstream).filter(|name| reached.insert(*name)));
            }
            reached.remove(run.selected_name());
            reached
        };
        let declared = reachable(&|kind| matches!(kind, DependencyKind::Declared | DependencyKind::Unit));
        let has_failed = run.plan(Side::Head).is_none();
        let possibly_read = if has_failed { reachable(&DependencyKind::is_sure) } else { BTreeSet::new() };

        let mut edges = Vec::new();
        for other in self.runs.values().filter(|other| other.name() != run.name()) {
            let links = Vec::from_iter(links.iter().filter(|link| link.upstream == *other.name()));
            let is_binding = declared.contains(other.selected_name())
                || unit_dirs.iter().any(|dir| is_or_is_generated_by(other.changed_root.dir(), dir))
                || links.iter().any(|link| !link.outputs(&self.runs, Side::Head).is_empty());
            if is_binding || !links.is_empty() || possibly_read.contains(other.selected_name()) {
                edges.push(DependencyEdge { upstream: other.name(), reader: run.name(), is_binding });
            }
        }
        edges
    }

    fn edges(&self) -> Vec<DependencyEdge<'_>> {
        self.runs.values().flat_map(|run| self.edges_from(run)).collect()
    }

    /// For each planned root, the planned roots that must be applied before it.
    pub fn waiting_lists(&self) -> BTreeMap<RootName, Vec<RootName>> {
        let mut lists: BTreeMap<RootName, Vec<RootName>> = BTreeMap::new();
        for DependencyEdge { upstream, reader, .. } in ordering_edges(&self.edges()) {
            lists.entry((*reader).clone()).or_default().push((*upstream).clone());
        }
        lists
    }

    /// The dependency level of each planned root. It is an error if changed outputs go round a circle.
    fn levels(&self) -> Result<BTreeMap<RootName, usize>> {
        dependency_levels(&self.edges())
    }

    /// Describes, for the report, which changed outputs a run reads and how accurate its preview is.
    fn describe_links(&self, run: &RootRun<'a>) -> OutputLinks {
        let downstream = &self.context.selection.downstream;
        let mut links = OutputLinks::default();
        if let Some(plan) = run.plan(Side::Head) {
            links = self.context.selection.readers_left_out(run.selected_name(), plan);
            let is_unplanned = |name: &&RootName| self.runs.values().all(|run| run.selected_name() != *name);
            let search = self.remote_search.iter().filter(|_| plan.changes_an_existing_output());
            links.unsearched_readers = search.flat_map(|search| &search.failed).filter(is_unplanned).cloned().collect();
        }
        let (Some(head), true) = (&run.sides.head, downstream.previews && !run.is_left_alone(Side::Head)) else {
            return links;
        };
        let seen_links = upstream::links(run, &self.runs, Side::Head);
        for link in &seen_links {
            links.add(self.describe(link));
        }
        if let Some(preview) = head.preview.as_ref().filter(|_| !links.upstream.is_empty()) {
            links.accuracy = preview.accuracy;
            return links;
        }

        // No plan has shown a link to an output that changes, though the source has one.
        let has_failed = head.attempt.plan().is_none();
        let is_unresolved = run.is_candidate_reader && (has_failed || head.attempt.plan().is_some_and(defers_a_read));
        for (kind, upstream, outputs) in self.changed_upstreams(run.selected_name()) {
            let is_read = seen_links.iter().any(|link| link.upstream == *upstream.name());
            let accuracy = match kind {
                _ if upstream.name() == run.name() => continue,
                DependencyKind::Reads | DependencyKind::Unit if has_failed => PreviewAccuracy::Exact,
                DependencyKind::Reads | DependencyKind::MayRead if is_unresolved => PreviewAccuracy::TargetUnknown,
                DependencyKind::Declared | DependencyKind::WasDeclared if !is_read => PreviewAccuracy::OrderOnly,
                _ => continue,
            };
            links.accuracy = if links.upstream.is_empty() { accuracy } else { links.accuracy.combine(accuracy) };
            links.add(UpstreamOutputs { root: upstream.name().clone(), outputs, ..UpstreamOutputs::default() });
        }
        links
    }

    /// The changing outputs that `link` passes on.
    fn describe(&self, link: &UpstreamLink) -> UpstreamOutputs {
        let mut upstream = UpstreamOutputs { root: link.upstream.clone(), ..UpstreamOutputs::default() };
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

/// The names of the outputs that head's plan of `run` changes, and that are among those `used`.
fn changed_outputs(run: &RootRun<'_>, used: &UsedOutputs) -> Vec<String> {
    let outputs = run.plan(Side::Head).into_iter().flat_map(|plan| &plan.outputs);
    let changed = outputs.filter(|output| output.may_differ_for_readers());
    changed.map(|output| output.name.clone()).filter(|name| used.has(name)).collect()
}

/// Whether the engine has put off reading a state, so that the plan does not say which state it is.
fn defers_a_read(plan: &Plan) -> bool {
    plan.changes.iter().any(|change| change.action == Action::Read && StateReaderKind::of(&change.kind).is_some())
}

/// Whether the changed outputs affect a root, or may. If the root has unmatched variable files, its plan may be of the
/// wrong values, so any change in it counts.
fn is_affected(run: &RootRun<'_>, has_unmatched_files: bool) -> bool {
    let Some(head) = &run.sides.head else { return false };
    let on_current_outputs = head.preview.as_ref().and_then(|preview| preview.on_current_outputs.as_ref()?.plan());
    match (on_current_outputs, head.attempt.plan()) {
        (_, Some(plan)) if has_unmatched_files && !plan.changes.is_empty() => true,
        _ if run.links.upstream.is_empty() => false,
        (Some(current), Some(plan)) if run.links.accuracy == PreviewAccuracy::Exact => !plan.does_the_same_as(current),
        _ => true,
    }
}
