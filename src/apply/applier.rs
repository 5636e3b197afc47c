//! Takes each previewed root through its states: checks its plan, applies it or says why not, and saves its progress.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::check::{self, AcceptedPlans, Judgement, StateChoice};
use super::engines::{ApplyEnd, Engines, Preview, RootStep};
use super::order;
use super::outcome::{Outcome, RootWork};
use super::progress::{ReaderNotice, RootProgress};
use super::run::{ApplyRun, PlanToJudge};
use crate::config::Policy;
use crate::flow::Reviewed;
use crate::host::log;
use crate::names::{Fingerprint, RootName};
use crate::output;
use crate::plan::Operation;
use crate::report::{Report, RootState, RootStatus};
use crate::text::{code, error_prose};

/// The most operations of one root that its progress lists as not to be repeated. The root's hold does not depend on
/// that list, and a comment has no room for thousands.
const MAX_REMEMBERED: usize = 300;
/// In a run with more roots than this, the end of one root is saved only with the start of the next, to spare the forge.
const MAX_ROOTS_SAVED_SINGLY: usize = 15;

/// The result of a run.
pub struct Applied {
    /// The preview's report without its roots. It has the errors that belong to no root.
    pub frame: Reviewed,
    /// The roots, in the order in which they were applied.
    pub roots: Vec<RootWork>,
}

/// The state of a run as it works through the roots.
struct Applier<'a, 'r> {
    run: &'a mut ApplyRun<'r>,
    engines: &'a mut dyn Engines,
    policy: &'a Policy,
    roots: Vec<RootWork>,
    accepted: Option<AcceptedPlans>,
}

impl Applied {
    /// The result of a run that finds its commit applied, and every root current.
    pub fn already() -> Self {
        let note = "This commit is already applied to every root, so there is nothing to do. If you expected this job to apply something, check that it runs for the newest commit. If you have several apply jobs, another one may have marked this commit as applied, so give each job its own `--id`.";
        Self { frame: Reviewed::with_note(note.into()), roots: Vec::new() }
    }

    /// The result of a run that stopped before it knew which roots to apply.
    pub fn stopped(run: &mut ApplyRun<'_>, error: &anyhow::Error) -> Self {
        let frame = Reviewed::failed(error);
        let commit = run.push.commit.get(..7).unwrap_or(&run.push.commit);
        if !run.range.commits.is_empty() && !run.is_narrowed {
            run.progress.backlog = Some(format!(
                "The run for {commit} stopped before it knew which roots to apply, and its log says why. Fix that, and run the job again."
            ));
        }
        Self { frame, roots: Vec::new() }
    }
}

/// Checks every preview, and then applies the roots in order.
pub fn apply(run: &mut ApplyRun<'_>, preview: Preview, engines: &mut dyn Engines, policy: &Policy) -> Result<Applied> {
    let Preview { reviewed: mut frame, steps } = preview;
    ensure!(frame.report.errors.is_empty(), "{}", frame.report.errors.join(" "));
    let steps = order::in_order(steps, &frame.report)?;
    let roots = take_on(run, steps, &frame.report)?;

    let mut applier = Applier { run, engines, policy, roots, accepted: None };
    let mut ended = applier.check_previews(&frame.report).and_then(|()| applier.apply_in_order());
    if ended.is_ok() && applier.engines.is_interrupted() && applier.roots.iter().any(|root| !root.is_done()) {
        ended = Err(anyhow::anyhow!("the job was interrupted. Run it again to apply the rest"));
    }
    applier.note_remaining_outcomes();
    frame.report.errors.extend(ended.err().map(|error| error_prose(&format!("{error:#}"))));
    frame.report.roots.clear();
    Ok(Applied { frame, roots: applier.roots })
}

/// Decides which roots are this run's own, and saves that they wait. From then on no merge can be forgotten, however the
/// run ends.
fn take_on(run: &mut ApplyRun<'_>, steps: Vec<RootStep>, previews: &Report) -> Result<Vec<RootWork>> {
    let (mut roots, mut reached) = (Vec::new(), BTreeSet::new());
    for step in steps {
        let plan = previews
            .roots
            .iter()
            .find(|root| root.name == step.root)
            .context("internal error: a root was not planned before its apply. Please report this")?
            .clone();
        let mut at_start = run.progress.of(&step.root, step.found_in.as_ref());
        // A root that has been renamed keeps the hold of its state.
        let hold = step.state_id.as_ref().and_then(|id| run.progress.hold_on(id));
        if let Some(hold) = hold.filter(|_| at_start.state != RootState::Unknown) {
            at_start = RootProgress { found_in: at_start.found_in, ..hold.clone() };
        }
        let is_reached = step.is_changed
            || run.range.compare_with.is_none()
            || step.fed_by.iter().any(|upstream| reached.contains(upstream));
        reached.extend(is_reached.then(|| step.root.clone()));
        let is_untried = at_start.is_current() || (at_start.state == RootState::Waiting && at_start.why.is_none());
        let is_own = is_reached || is_untried || run.is_retry();
        roots.push(RootWork { step, at_start, plan, is_own, judgement: Judgement::default(), outcome: None });
    }

    let commit = &run.push.commit;
    if !run.is_narrowed {
        // An entry goes once its root is gone. A root without a plan does not tell which workspaces it has.
        let may_hide = |root: &RootWork, parent: &RootName| {
            root.name() == parent && !matches!(root.plan.status, RootStatus::Planned)
        };
        let may_be_renamed = roots.iter().any(|root| root.plan.has_failed() && root.step.state_id.is_none());
        run.progress.advance_to(commit, |_, entry| {
            (entry.state == RootState::Unknown && may_be_renamed)
                || entry.found_in.iter().any(|parent| roots.iter().any(|root| may_hide(root, parent)))
        });
    }
    run.progress.newest = Some(commit.clone());
    for root in &roots {
        let mut progress = root.at_start.clone();
        if root.is_own && progress.state != RootState::Unknown {
            progress = progress.in_state(RootState::Waiting, None);
        }
        progress.is_undivided = root.plan.has_failed() && (root.is_own || root.at_start.is_undivided);
        progress.is_drift_repair |= run.is_narrowed && root.at_start.is_current() && run.range.commits.is_empty();
        progress.is_new |= root.step.state == StateChoice::Introduced;
        run.progress.set(root.name(), progress);
    }
    run.save_progress()?;
    Ok(roots)
}

impl Applier<'_, '_> {
    fn progress_of(&self, index: usize) -> RootProgress {
        let step = &self.roots[index].step;
        self.run.progress.of(&step.root, step.found_in.as_ref())
    }

    fn root(&self, name: &RootName) -> Option<&RootWork> {
        self.roots.iter().find(|root| root.name() == name)
    }

    /// Checks the previews, so that linked roots are held back before any of them is changed.
    fn check_previews(&mut self, previews: &Report) -> Result<()> {
        let mut to_judge = Vec::new();
        for index in 0..self.roots.len() {
            let (progress, root) = (self.progress_of(index), &mut self.roots[index]);
            let is_judged_later = root.step.saw_other_path && root.step.state != StateChoice::InCheckout;
            if root.plan.has_failed() || root.step.has_unclear_files {
                root.outcome = Some(Outcome::NoPlan);
            } else if progress.state == RootState::Failed && root.plan.has_work() {
                root.outcome = Some(Outcome::StillFailed);
            } else if (root.plan.has_work() || progress.state == RootState::Unknown) && !is_judged_later {
                to_judge.push((index, progress));
            }
        }
        let plan_of = |(index, progress): &(usize, RootProgress)| PlanToJudge {
            root: &self.roots[*index].plan,
            progress: progress.clone(),
            state: self.roots[*index].step.state,
        };
        let judgements = self.run.judge(previews, &Vec::from_iter(to_judge.iter().map(plan_of)), None, self.policy)?;

        let mut acceptable = Report::default();
        for ((index, _), judgement) in to_judge.into_iter().zip(judgements) {
            let root = &mut self.roots[index];
            match judgement.is_refused {
                true => root.outcome = Some(Outcome::Refused),
                false => acceptable.roots.push(root.plan.clone()),
            }
            root.judgement = judgement;
        }
        self.accepted = Some(AcceptedPlans::new(acceptable, &self.run.run_context(self.policy), self.run.issue.id()));
        self.hold_back_upstreams();
        Ok(())
    }

    /// Holds back each root whose new outputs reach a root that cannot be applied. Applying it would leave the change
    /// half made.
    fn hold_back_upstreams(&mut self) {
        let mut stranded: BTreeMap<RootName, RootName> = BTreeMap::new();
        for root in self.roots.iter_mut().rev() {
            let stuck = match stranded.get(root.name()) {
                _ if root.outcome.is_some() => root.name().clone(),
                Some(stuck) => stuck.clone(),
                None => continue,
            };
            root.outcome.get_or_insert(Outcome::WouldStrand(stuck.clone()));
            stranded.extend(root.step.fed_by.iter().map(|upstream| (upstream.clone(), stuck.clone())));
        }
    }

    fn apply_in_order(&mut self) -> Result<()> {
        let mut last_applied = None;
        for index in 0..self.roots.len() {
            if self.roots[index].outcome.is_none() {
                self.apply_root(index)?;
                last_applied =
                    matches!(self.roots[index].outcome, Some(Outcome::Applied)).then_some(index).or(last_applied);
            }
        }

        // A root that was applied later may have let go of what an earlier root could not remove. That root is tried
        // once more, and so are the roots that follow it, because its outputs can change only now.
        let mut repeated = BTreeSet::new();
        for index in 0..self.roots.len() {
            let root = &self.roots[index];
            let may_succeed_now = root.failed_only_to_remove() && Some(index) < last_applied;
            let follows_one = root.step.waits_for.iter().any(|upstream| repeated.contains(upstream))
                && (root.is_done() || matches!(root.outcome, Some(Outcome::WaitsFor(_))));
            if may_succeed_now || follows_one {
                self.apply_root(index)?;
                repeated.extend(self.roots[index].is_done().then(|| self.roots[index].name().clone()));
            }
        }
        Ok(())
    }

    /// Plans one root with the state lock, and applies that plan if the reviews cover it.
    fn apply_root(&mut self, index: usize) -> Result<()> {
        let root = &self.roots[index];
        let upstreams = Vec::from_iter(root.step.waits_for.iter().filter_map(|upstream| self.root(upstream)));
        let follows_an_apply =
            upstreams.iter().any(|upstream| matches!(upstream.outcome, Some(Outcome::Applied | Outcome::Failed(_))));
        let unfinished = upstreams.iter().find(|upstream| !upstream.is_done() && !upstream.failed_only_to_remove());
        let needs_upstreams = root.plan.has_work() || !root.step.fed_by.is_empty();
        let without_plan = match unfinished {
            _ if root.step.is_put_off => None,
            _ if matches!(root.plan.status, RootStatus::NotPlanned) => Some(Outcome::LeftOut),
            Some(upstream) if needs_upstreams || follows_an_apply => Some(Outcome::WaitsFor(upstream.name().clone())),
            _ if !root.plan.has_work() && !follows_an_apply => Some(Outcome::Unchanged),
            _ => None,
        };
        let outcome = match without_plan {
            Some(outcome) => Some(outcome),
            None if self.engines.is_interrupted() => None,
            None => self.plan_and_apply(index)?,
        };
        let Some(outcome) = outcome else { return Ok(()) };
        let root = &mut self.roots[index];
        if !matches!((&root.outcome, &outcome), (Some(Outcome::Applied), Outcome::Unchanged)) {
            root.outcome = Some(outcome);
        }
        self.note_outcome(index);
        let has_written = matches!(self.roots[index].outcome, Some(Outcome::Applied | Outcome::Failed(_)));
        if has_written && self.roots.len() <= MAX_ROOTS_SAVED_SINGLY {
            self.run.save_progress()?;
        }
        Ok(())
    }

    /// Returns `None` if the job is interrupted before the apply starts.
    fn plan_and_apply(&mut self, index: usize) -> Result<Option<Outcome>> {
        let name = self.roots[index].name().clone();
        let report = self.engines.plan_with_lock(&name)?;
        ensure!(report.errors.is_empty(), "{}", report.errors.join(" "));
        let locked = report.roots.first().with_context(|| format!("{name} has no plan"))?;
        if self.engines.is_interrupted() {
            return Ok(None);
        }
        let was_applied = matches!(self.roots[index].outcome, Some(Outcome::Applied));
        let outcome = match locked.status {
            RootStatus::Failed { .. } => Some(Outcome::NoPlan),
            RootStatus::NotPlanned => Some(Outcome::LeftOut),
            RootStatus::Planned => {
                let plan = PlanToJudge {
                    root: locked,
                    progress: self.progress_of(index),
                    state: self.roots[index].step.state,
                };
                let judgement =
                    self.run.judge(&report, &[plan], self.accepted.as_ref(), self.policy)?.pop().unwrap_or_default();
                let root = &mut self.roots[index];
                if judgement.is_refused || root.judgement.gated.is_none() {
                    root.judgement = judgement;
                }
                root.judgement
                    .is_refused
                    .then_some(Outcome::Refused)
                    .or((!locked.has_work()).then_some(Outcome::Unchanged))
            }
        };
        if !(was_applied && matches!(outcome, Some(Outcome::Unchanged))) {
            self.roots[index].use_plan(locked.clone());
        }
        if outcome.is_some() {
            return Ok(outcome);
        }
        let plan = String::from_iter(output::plan_lines(&report).iter().map(|line| format!("\n  {line}")));
        log::say(&format!("{name}: applying this plan{plan}"));
        self.run_engine(index).map(Some)
    }

    /// Applies the plan with the lock. The root is stored as unknown meanwhile, which is right if this run is killed.
    fn run_engine(&mut self, index: usize) -> Result<Outcome> {
        let (before, root) = (self.progress_of(index), &mut self.roots[index]);
        root.is_own = true;
        // Whoever released the root from its hold has checked what the last attempt left.
        let done_before =
            if before.state == RootState::Unknown { BTreeSet::new() } else { before.not_to_repeat.clone() };
        let remembering = |operations: &[(Operation, usize)]| {
            let done = check::operations_not_to_repeat(&root.plan, operations);
            done.into_iter().chain(done_before.clone()).take(MAX_REMEMBERED).collect()
        };
        let planned =
            (0..root.plan.changes.len()).flat_map(|change| [(Operation::Delete, change), (Operation::Create, change)]);
        let running = RootProgress {
            attempts: before.attempts + 1,
            not_to_repeat: remembering(&Vec::from_iter(planned)),
            run: self.run.job.run_id,
            state_id: root.step.state_id.clone(),
            ..before.in_state(RootState::Unknown, Some("An apply of this root has started and has not reported its result. It may still be running, or it may have been killed.".into()))
        };
        self.run.progress.set(root.name(), running.clone());
        // A reader that this run leaves out has to be planned by the next run of its own job.
        let id = Fingerprint::of([&before.ticket(root.name()), &running.attempts.to_string() as &str]);
        let notice = ReaderNotice { id, commit: self.run.push.commit.clone(), since: before.applied.clone() };
        self.run
            .progress
            .notices
            .extend(root.step.readers_left_out.iter().map(|reader| (reader.clone(), notice.clone())));
        for reader in root.step.readers_left_out.iter().filter(|_| self.run.is_narrowed) {
            let progress = self.run.progress.of(reader, None);
            if progress.is_current() {
                let why = format!(
                    "This root reads outputs of {}, and a manually started run has changed those outputs. So this root still has to be applied.",
                    code(root.name())
                );
                let waiting = RootProgress { is_undivided: true, ..progress.in_state(RootState::Waiting, Some(why)) };
                self.run.progress.set(reader, waiting);
            }
        }
        if let Err(error) = self.run.save_progress() {
            self.run.progress.set(root.name(), before);
            return Err(error);
        }

        let end: ApplyEnd = self.engines.apply(root.name())?;
        let destroyed =
            Vec::from_iter(end.completed.iter().copied().filter(|(operation, _)| *operation == Operation::Delete));
        let after = match end.is_state_in_doubt {
            true => RootProgress { not_to_repeat: remembering(&end.started), ..running },
            false => RootProgress {
                attempts: before.attempts + u32::from(end.has_begun),
                not_to_repeat: remembering(&destroyed),
                ..running.in_state(RootState::Waiting, None)
            },
        };
        self.run.progress.set(root.name(), after);
        Ok(if end.errors.is_empty() { Outcome::Applied } else { Outcome::Failed(end) })
    }

    /// Puts the outcomes into the progress that `apply_root` has not put there.
    fn note_remaining_outcomes(&mut self) {
        for index in 0..self.roots.len() {
            if !self.roots[index].is_done() {
                self.note_outcome(index);
            }
        }
    }

    /// Moves the root to the state that its outcome leaves it in.
    fn note_outcome(&mut self, index: usize) {
        let (now, root) = (self.progress_of(index), &self.roots[index]);
        let explained = |state| RootProgress {
            // The run that has the details is the last one to take the root on.
            run: if root.is_own { self.run.job.run_id } else { now.run },
            is_undivided: now.is_undivided,
            ..now.in_state(state, Some(root.why_not_current()))
        };
        // A root that was applied on the outputs of an unfinished root has to be planned again after that root.
        let is_unfinished = |upstream: &&RootName| {
            self.root(upstream).is_some_and(|upstream| {
                !upstream.is_done() || !self.run.progress.of(upstream.name(), None).is_current()
            })
        };
        let may_follow = !root.step.fed_by.is_empty() || matches!(root.outcome, Some(Outcome::Applied));
        let unfinished_upstream = root.step.waits_for.iter().find(is_unfinished).filter(|_| may_follow);
        // A run by hand for some roots cannot tell whether this root still waits for one of the others.
        let may_wait_for_another = self.run.is_narrowed
            && root.at_start.state == RootState::Waiting
            && self.run.progress.not_current().any(|(name, _)| self.root(name).is_none());
        let progress = match (&root.outcome, unfinished_upstream) {
            (Some(Outcome::Applied | Outcome::Unchanged), Some(upstream)) => now.in_state(
                RootState::Waiting,
                Some(format!("This root has to be planned again once {} is applied.", code(upstream))),
            ),
            _ if root.is_done() && may_wait_for_another => root.at_start.clone(),
            _ if root.is_done() => now.finished_at(&self.run.push.commit),
            (Some(Outcome::Failed(end)), _) if end.is_state_in_doubt => explained(RootState::Unknown),
            // Only an approval ends a hold, and only a new attempt ends a failure.
            (None | Some(Outcome::StillFailed), _) => return,
            _ if matches!(now.state, RootState::Unknown | RootState::Failed) => return,
            (Some(Outcome::Failed(end)), _) if end.has_begun => explained(RootState::Failed),
            (Some(Outcome::Refused), _) => RootProgress {
                approve_on: root
                    .judgement
                    .pull_request
                    .filter(|_| root.judgement.lacks_only_approval)
                    .map(|thread| thread.number()),
                ..explained(RootState::Refused)
            },
            _ => explained(RootState::Waiting),
        };
        self.run.progress.set(root.name(), progress);
    }
}
