//! Runs the policy's programs on both sides of each root, once its plans are final.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::engines::{RootRun, SideRun};
use super::planner::Planner;
use crate::config::{CostSource, DIR, PLAN, Program};
use crate::flow::select::{self, Mode, Selection};
use crate::host::copy::Copy;
use crate::host::process::in_parallel;
use crate::host::scanner::{Runner, Target, check_estimate, read_estimate};
use crate::names::RootName;
use crate::plan::{Plan, RawDiagnostic};
use crate::scan::infracost::Estimate;
use crate::scan::{Baseline, Run, Scans};
use crate::sides::Side;

/// A root to scan. Its head has a complete plan.
pub struct Subject<'a> {
    /// The root's name, or `None` if a plan file does not tell which root it is for.
    pub name: Option<&'a RootName>,
    pub head: Target<'a>,
    pub base: Baseline<Base<'a>>,
}

/// What is available of base for a scanner to compare with.
#[derive(Clone, Copy)]
pub enum Base<'a> {
    Whole(Target<'a>),
    /// Base's plan has failed, so only its source can be scanned.
    SourceOnly(Target<'a>),
    /// Only base's plan is known. The source in the target is head's.
    PlanOnly(Target<'a>),
}

/// Whether a plan is to be scanned. After a merge, a root that has nothing to apply needs no verdict.
pub fn is_wanted(selection: &Selection, plan: &Plan) -> bool {
    let has_work = !plan.changes.is_empty() || !plan.outputs.is_empty();
    selection.config.policy.scans() && (has_work || selection.mode != Mode::AfterMerge)
}

/// Runs every scanner and the cost estimate. The results are in the order of `subjects`.
pub fn scan_all(selection: &Selection, runner: &Runner<'_>, subjects: &[Subject<'_>]) -> Vec<Scans> {
    let mut scans: Vec<Scans> = subjects.iter().map(|_| Scans::default()).collect();
    for scanner in &selection.config.policy.scanners {
        let program = &scanner.program;
        let runs = on_both_sides(selection, program, subjects, |target| runner.scan(program, target));
        scans.iter_mut().zip(runs).for_each(|(scans, run)| scans.scanners.push(run));
    }
    let costs = match selection.config.policy.cost.as_ref().map(|cost| &cost.source) {
        Some(CostSource::Command(program)) => {
            on_both_sides(selection, program, subjects, |target| runner.estimate(program, target))
        }
        Some(CostSource::File(file)) => estimates_in(file, subjects),
        None => Vec::new(),
    };
    scans.iter_mut().zip(costs).for_each(|(scans, run)| scans.cost = Some(run));
    scans
}

/// Reads cost estimates from a file. Such a file holds its own past costs, so there is no base run.
fn estimates_in(file: &str, subjects: &[Subject<'_>]) -> Vec<Run<Estimate>> {
    let top = select::top().unwrap_or_default();
    let mut files = BTreeMap::new();
    let mut runs = Vec::new();
    for Subject { name, head, .. } in subjects {
        let path = file.replace(DIR, head.dir);
        let whole = files.entry(path.clone()).or_insert_with(|| read_estimate(&top, &path));
        let own = whole.clone().map(|whole: Estimate| match name {
            None if subjects.len() == 1 => whole,
            _ if file.contains(DIR) => whole.of_environment(name.and_then(RootName::environment)),
            _ => whole.of_dir(head.dir).of_environment(name.and_then(RootName::environment)),
        });
        runs.push(Run { head: own.and_then(check_estimate), base: Baseline::Unknown });
    }
    runs
}

fn on_both_sides<T: Send>(
    selection: &Selection,
    program: &Program,
    subjects: &[Subject<'_>],
    run: impl Fn(Target<'_>) -> Result<T, RawDiagnostic> + Sync,
) -> Vec<Run<T>> {
    let mut runs: Vec<Run<T>> = Vec::new();
    runs.resize_with(subjects.len(), || Run { head: Err(RawDiagnostic::own("did not run")), base: Baseline::Unknown });
    let mut work = Vec::new();
    for (subject, Run { head, base }) in subjects.iter().zip(&mut runs) {
        work.push(ScanJob::Head(subject.head, head));
        work.push(ScanJob::Base(subject.base, base));
    }
    in_parallel(selection.jobs(), work, |work| match work {
        ScanJob::Head(target, result) => *result = run(target),
        ScanJob::Base(base, result) => *result = baseline(program, base, &run),
    });
    runs
}

/// One run, and where its result goes.
enum ScanJob<'a, T> {
    Head(Target<'a>, &'a mut Result<T, RawDiagnostic>),
    Base(Baseline<Base<'a>>, &'a mut Baseline<Result<T, RawDiagnostic>>),
}

fn baseline<T>(
    program: &Program,
    base: Baseline<Base<'_>>,
    run: impl Fn(Target<'_>) -> Result<T, RawDiagnostic>,
) -> Baseline<Result<T, RawDiagnostic>> {
    match base {
        Baseline::Known(Base::Whole(target)) => Baseline::Known(run(target)),
        Baseline::Known(Base::PlanOnly(target)) if program.takes(PLAN) && !program.takes(DIR) => {
            Baseline::Known(run(target))
        }
        // What broke base's plan can break the program too, and the pull request that mends it has to pass.
        Baseline::Known(Base::SourceOnly(target)) if !program.takes(PLAN) => {
            run(target).map_or(Baseline::Unknown, |results| Baseline::Known(Ok(results)))
        }
        Baseline::Known(_) | Baseline::Unknown => Baseline::Unknown,
        Baseline::Nothing => Baseline::Nothing,
        Baseline::SameAsHead => Baseline::SameAsHead,
    }
}

impl Planner<'_> {
    /// Scans the runs at these indexes. This undoes the previews' edits, so no later plan may need them.
    pub fn scan(&mut self, places: impl IntoIterator<Item = usize>) -> Result<()> {
        let selection = self.selection;
        let is_due = |at: &usize| self.runs[*at].plan(Side::Head).is_some_and(|plan| is_wanted(selection, plan));
        let (places, subjects): (Vec<usize>, Vec<Subject<'_>>) =
            places.into_iter().filter(is_due).filter_map(|at| Some((at, subject(&self.runs[at], selection)?))).unzip();

        let sides = places.iter().flat_map(|at| [&self.runs[*at].sides.head, &self.runs[*at].sides.base]).flatten();
        let copies = sides.filter_map(|side| side.workdir.as_ref()).map(|workdir| (&workdir.copy.top, workdir.copy));
        for copy in BTreeMap::from_iter(copies).into_values() {
            copy.undo_edits()?;
            put_policy_into(copy, selection)?;
        }

        let checkout = &self.comparison.checkout;
        let runner =
            Runner { scratch: &checkout.scratch, token: checkout.token.as_deref(), timeout: selection.timeout() };
        let scans = scan_all(selection, &runner, &subjects);
        places.into_iter().zip(scans).for_each(|(at, scans)| self.runs[at].scans = scans);
        Ok(())
    }
}

/// Puts base's version of the policy files into a private copy.
pub fn put_policy_into(copy: &Copy, selection: &Selection) -> Result<()> {
    let Some(comparison) = &selection.comparison else { return Ok(()) };
    copy.take_over(&comparison.checkout.repo, &comparison.listings.base, &selection.policy_files)
        .context("cannot give the scanners base's files")
}

fn subject<'r>(run: &'r RootRun<'_>, selection: &Selection) -> Option<Subject<'r>> {
    let base = match run.sides.base.as_ref().map(target) {
        _ if !selection.plans_base() => Baseline::Unknown,
        _ if run.pick.base.is_none() => Baseline::Nothing,
        None => Baseline::SameAsHead,
        Some(None) => Baseline::Unknown,
        Some(Some(target)) if run.plan(Side::Base).is_some() => Baseline::Known(Base::Whole(target)),
        Some(Some(target)) => Baseline::Known(Base::SourceOnly(target)),
    };
    Some(Subject { name: Some(&run.pick.name), head: target(run.sides.head.as_ref()?)?, base })
}

fn target<'r>(side: &'r SideRun<'_>) -> Option<Target<'r>> {
    let workdir = side.workdir.as_ref()?;
    Some(Target {
        top: &workdir.copy.top,
        dir: &workdir.source.root.dir,
        plan: side.attempt.json.as_ref(),
        source: Some(workdir.source),
    })
}
