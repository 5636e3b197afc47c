//! Applies what was merged: every check first, then root by root. Only `Rollout::apply` writes to state.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::rollout::{FailedApply, Rollout, RolloutStep};
use super::run::ApplyRun;
use super::unapplied_merges::UnappliedMerges;
use super::{merges, refusal};
use crate::config::Policy;
use crate::flow::select::Selection;
use crate::flow::{Reviewed, judge, redact};
use crate::host::{interrupt, log};
use crate::names::RootName;
use crate::report::{Diagnostic, Report, RootApplyResult, RootReport, RootStatus};
use crate::text::{code, error_prose};

/// The outcome of an apply run.
pub struct Applied {
    /// The report, in which each root has its result.
    pub reviewed: Reviewed,
    /// The plans that are still to be applied, gated on what no merge's review covers. `None` where nothing was refused.
    pub refusal: Option<Report>,
}

/// The state of an apply as it works through the roots.
struct Applier<'a, 'r> {
    run: &'a ApplyRun<'r>,
    unapplied_merges: &'a mut UnappliedMerges,
    policy: &'a Policy,
    rollout: Rollout<'a>,
    /// The preview, but for each root that was refused after its plan with the lock.
    reviewed: Reviewed,
    results: BTreeMap<RootName, (RootApplyResult, Option<Remark>)>,
}

/// The explanation that goes with a root's result in the report.
enum Remark {
    Note(String),
    Errors(Vec<Diagnostic>),
    FailedApply(FailedApply),
}

/// Plans every root and checks the plans against the reviews, then applies the roots in dependency order.
pub fn apply<'a>(
    run: &'a ApplyRun<'_>,
    selection: &'a Selection,
    unapplied_merges: &'a mut UnappliedMerges,
) -> Result<Applied> {
    let policy = &selection.config.policy;
    let (rollout, planned) = Rollout::preview(selection, &run.ci.environment, unapplied_merges)?;
    let reviewed = redact(judge(planned));
    ensure!(reviewed.report.errors.is_empty(), "{}", reviewed.report.errors.join(" "));
    merges::read_labels(run, unapplied_merges, &reviewed.report, &policy.approvers)?;

    let by_reviews_alone = UnappliedMerges { refusals: Vec::new(), ..unapplied_merges.clone() };
    let mut applier = Applier { run, unapplied_merges, policy, rollout, reviewed, results: BTreeMap::new() };
    if applier.check_preview()
        && let Err(error) = applier.apply_in_order()
    {
        applier.reviewed.report.errors.push(error_prose(&format!("{error:#}")));
    }
    Ok(applier.conclude(&by_reviews_alone))
}

impl Applier<'_, '_> {
    /// Checks the first plans against the reviews. Returns false if nothing may be applied.
    fn check_preview(&mut self) -> bool {
        let report = &self.reviewed.report;
        let objections = self.unapplied_merges.objections(report, self.policy);
        for root in &report.roots {
            let result = match root.status {
                RootStatus::Failed { .. } => RootApplyResult::Failed,
                _ if objections.iter().any(|objection| objection.root == root.name) => RootApplyResult::Refused,
                RootStatus::NotPlanned => RootApplyResult::LeftOut,
                RootStatus::Planned => continue,
            };
            self.results.insert(root.name.clone(), (result, None));
        }
        if !objections.is_empty() {
            return false;
        }
        let mut accepted = Report { roots: self.still_to_apply(), ..report.clone() };
        accepted.roots.iter_mut().for_each(|root| root.findings.clear());
        self.unapplied_merges.accept(&accepted, &self.run.run_context(self.policy), self.run.progress_issue.id());
        self.skip_upstreams_of_failed_roots();
        true
    }

    /// Skips roots whose outputs reach a root that failed to plan. Applying them would leave the change half made.
    fn skip_upstreams_of_failed_roots(&mut self) {
        let mut stuck: BTreeMap<RootName, RootName> = BTreeMap::new();
        for step in self.rollout.steps.iter().rev() {
            let failed = match stuck.get(&step.root) {
                _ if self.result_of(&step.root) == Some(RootApplyResult::Failed) => step.root.clone(),
                Some(failed) => failed.clone(),
                None => continue,
            };
            let note = format!("It was not applied, since its outputs reach {}, which has no plan.", code(&failed));
            self.results.entry(step.root.clone()).or_insert((RootApplyResult::Skipped, Some(Remark::Note(note))));
            stuck.extend(step.fed_by.iter().map(|upstream| (upstream.clone(), failed.clone())));
        }
    }

    fn apply_in_order(&mut self) -> Result<()> {
        let commit = &self.run.push.commit;
        let with_work = self.reviewed.report.roots.iter().filter(|root| root.has_work() || root.has_failed());
        self.unapplied_merges
            .progress
            .start_commit(commit, with_work.flat_map(|root| root.found_in.iter().chain([&root.name])));
        self.run.save_progress(&self.unapplied_merges.progress)?;

        interrupt::begin_applying();
        for step in self.rollout.steps.clone() {
            if self.results.contains_key(&step.root) {
                continue;
            }
            let (result, remark) = self.apply_root(&step)?;
            if matches!(result, RootApplyResult::Applied | RootApplyResult::Unchanged) {
                self.unapplied_merges.progress.finish(&step.root, commit);
            }
            self.results.insert(step.root, (result, remark));
            if result == RootApplyResult::Applied {
                self.run.save_progress(&self.unapplied_merges.progress)?;
            }
        }
        let is_complete = self.results.values().all(|(result, _)| result.is_done());
        if is_complete {
            self.unapplied_merges.progress.complete(commit);
        }
        self.run.save_progress(&self.unapplied_merges.progress)?;
        ensure!(is_complete || !is_interrupted(), "the job was interrupted. Run it again to apply the rest");
        Ok(())
    }

    /// Plans one root again with the state lock, and applies that plan if the reviews cover it.
    fn apply_root(&mut self, step: &RolloutStep) -> Result<(RootApplyResult, Option<Remark>)> {
        let result_of = |upstream| self.result_of(upstream);
        if let Some(upstream) =
            step.waits_for.iter().find(|upstream| !result_of(upstream).is_some_and(RootApplyResult::is_done))
        {
            let note = format!("It waits for {}, which is not applied.", code(upstream));
            return Ok((RootApplyResult::Skipped, Some(Remark::Note(note))));
        }
        let follows_an_apply =
            step.waits_for.iter().any(|upstream| result_of(upstream) == Some(RootApplyResult::Applied));
        if !follows_an_apply && !self.root(&step.root)?.has_work() {
            return Ok((RootApplyResult::Unchanged, None));
        }
        if is_interrupted() {
            return Ok((RootApplyResult::Skipped, None));
        }

        log::say(&format!("{}: planning with the lock", step.root));
        let Reviewed { mut report, .. } = redact(judge(self.rollout.plan_with_lock(step)?));
        ensure!(report.errors.is_empty(), "{}", report.errors.join(" "));
        let is_refused = !self.unapplied_merges.objections(&report, self.policy).is_empty();
        let plan = String::from_iter(crate::output::plan_lines(&report).iter().map(|line| format!("\n  {line}")));
        let Some(locked) = report.roots.pop() else { anyhow::bail!("{}", report.errors.join(" ")) };
        match locked.status {
            _ if is_interrupted() => return Ok((RootApplyResult::Skipped, None)),
            RootStatus::Failed { errors } => return Ok((RootApplyResult::Failed, Some(Remark::Errors(errors)))),
            RootStatus::NotPlanned => return Ok((RootApplyResult::LeftOut, None)),
            RootStatus::Planned => {}
        }
        let result = match (is_refused, locked.has_work()) {
            (true, _) => RootApplyResult::Refused,
            (false, false) => RootApplyResult::Unchanged,
            (false, true) => {
                log::say(&format!("{}: applying this plan{plan}", step.root));
                self.unapplied_merges.progress.begin(&step.root);
                self.run.save_progress(&self.unapplied_merges.progress)?;
                if let Some(failed) = self.rollout.apply(step)? {
                    return Ok((RootApplyResult::Failed, Some(Remark::FailedApply(failed))));
                }
                RootApplyResult::Applied
            }
        };
        let previewed = self.root(&step.root)?;
        *previewed =
            RootReport { reason: previewed.reason.take(), upstream: std::mem::take(&mut previewed.upstream), ..locked };
        Ok((result, None))
    }

    fn root(&mut self, name: &RootName) -> Result<&mut RootReport> {
        let found = self.reviewed.report.roots.iter_mut().find(|root| root.name == *name);
        found.ok_or_else(|| anyhow::anyhow!("{name} has no preview"))
    }

    fn result_of(&self, root: &RootName) -> Option<RootApplyResult> {
        self.results.get(root).map(|(result, _)| *result)
    }

    /// The roots that have not failed to plan and are not yet applied or known to be unchanged.
    fn still_to_apply(&self) -> Vec<RootReport> {
        let is_done = |root: &RootReport| {
            matches!(self.result_of(&root.name), Some(RootApplyResult::Applied | RootApplyResult::Unchanged))
        };
        self.reviewed.report.roots.iter().filter(|root| !root.has_failed() && !is_done(root)).cloned().collect()
    }

    /// Puts the results in the report. A refusal replaces the previous refusal, so it must block on everything that the
    /// merges' own reviews do not cover.
    fn conclude(mut self, by_reviews_alone: &UnappliedMerges) -> Applied {
        let mut waiting = Report { roots: self.still_to_apply(), errors: Vec::new(), ..self.reviewed.report.clone() };
        let is_refused = self.results.values().any(|(result, _)| *result == RootApplyResult::Refused);
        let objections = if is_refused { by_reviews_alone.objections(&waiting, self.policy) } else { Vec::new() };
        for root in waiting.roots.iter_mut().chain(&mut self.reviewed.report.roots) {
            refusal::gate_objections(root, &objections, &self.policy.label);
        }

        let roots = &mut self.reviewed.report.roots;
        for root in roots.iter_mut() {
            let unreached = if root.has_work() { RootApplyResult::Skipped } else { RootApplyResult::Unchanged };
            let (result, remark) = self.results.remove(&root.name).unwrap_or((unreached, None));
            root.result = Some(result);
            root.value_marks = None;
            root.reason.get_or_insert_with(|| "a review or an earlier run has it".into());
            if result == RootApplyResult::Applied {
                root.clear_values();
            }
            match remark {
                Some(Remark::Note(note)) => root.notes.insert(0, note),
                Some(Remark::Errors(errors)) => root.status = RootStatus::Failed { errors },
                Some(Remark::FailedApply(FailedApply { errors, progress, imports })) => {
                    root.fixes.extend(imports);
                    root.status = RootStatus::Failed { errors };
                    root.notes.insert(0, progress);
                }
                None => {}
            }
        }
        for name in &self.rollout.done {
            roots.push(RootReport {
                result: Some(RootApplyResult::AppliedEarlier),
                ..RootReport::new(name, RootStatus::Planned)
            });
        }
        roots.sort_by_key(|root| self.rollout.steps.iter().position(|step| step.root == root.name));
        Applied { reviewed: self.reviewed, refusal: is_refused.then_some(waiting) }
    }
}

fn is_interrupted() -> bool {
    interrupt::registry().is_asked_to_stop()
}
