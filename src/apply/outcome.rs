//! What became of each root in a run of `apply`, and how that is stored and reported.

use super::check::Judgement;
use super::engines::{ApplyEnd, RootStep};
use super::progress::RootProgress;
use crate::names::RootName;
use crate::plan::{Action, Operation};
use crate::report::{Diagnostic, RootApplyResult, RootReport, RootState, RootStatus};
use crate::source::CONFIG_FILE;
use crate::text::{clip, code};

/// The most characters of an error that the issue quotes.
const LONGEST_QUOTE: usize = 300;

/// One root in a run of `apply`.
pub struct RootWork {
    pub step: RootStep,
    /// The root's progress when the run started.
    pub at_start: RootProgress,
    /// The root's latest plan: its preview, or its plan with the lock.
    pub plan: RootReport,
    /// Whether this run has taken the root on, so that the root counts for the report and the exit code. A root that an
    /// earlier run left refused or failed is looked at too, but its trouble is not this run's.
    pub is_own: bool,
    pub judgement: Judgement,
    /// This is `None` until the run has dealt with the root.
    pub outcome: Option<Outcome>,
}

/// How a run ended for one root.
pub enum Outcome {
    Applied,
    Unchanged,
    /// The root was not planned, and its review had no plan of it either.
    LeftOut,
    /// The root has no plan. Its report has the errors.
    NoPlan,
    Refused,
    /// The engine's apply did not succeed.
    Failed(ApplyEnd),
    /// The root failed in an earlier run, and nothing has asked for another attempt.
    StillFailed,
    /// The root waits for this upstream root.
    WaitsFor(RootName),
    /// The root's new outputs would reach this root, which cannot follow them.
    WouldStrand(RootName),
}

impl RootWork {
    pub fn name(&self) -> &RootName {
        &self.step.root
    }

    /// Whether the root needs nothing more from this run.
    pub fn is_done(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Applied | Outcome::Unchanged | Outcome::LeftOut))
    }

    /// Whether the root goes on only after a person has added a label.
    pub fn needs_approval(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Refused)) || self.has_lost_its_state()
    }

    /// Whether this run has applied something that the root's backend may lack.
    pub fn has_lost_its_state(&self) -> bool {
        matches!(&self.outcome, Some(Outcome::Failed(end)) if end.is_state_in_doubt)
    }

    /// Replaces the root's plan with the plan that was made with the lock, which does not know why it was made.
    pub fn use_plan(&mut self, locked: RootReport) {
        let RootReport { reason, upstream, .. } = self.plan.clone();
        self.plan = RootReport { reason, upstream, ..locked };
    }

    /// The root that keeps this root from being applied, if that is why it is not.
    pub fn held_back_by(&self) -> Option<&RootName> {
        if let Some(Outcome::WaitsFor(other) | Outcome::WouldStrand(other)) = &self.outcome {
            Some(other)
        } else {
            None
        }
    }

    /// Whether the apply did everything except destroy objects that are no longer wanted. Such a destroy can fail because
    /// another root still uses the object.
    pub fn failed_only_to_remove(&self) -> bool {
        let Some(Outcome::Failed(end)) = &self.outcome else { return false };
        let is_completed = |index: usize, action: Action| match action {
            Action::Create | Action::Replace => end.completed.contains(&(Operation::Create, index)),
            Action::Update => end.completed.contains(&(Operation::Update, index)),
            _ => true,
        };
        let has_failed_destroy =
            end.started.iter().any(|started| started.0 == Operation::Delete && !end.completed.contains(started));
        has_failed_destroy
            && !end.is_state_in_doubt
            && self.plan.changes.iter().enumerate().all(|(index, change)| is_completed(index, change.action))
    }

    /// The sentence that says why the root is not current after this run.
    pub fn why_not_current(&self) -> String {
        let quoting = |start: &str, errors: &[Diagnostic]| match errors.first() {
            Some(Diagnostic { summary, detail, .. }) => {
                let words = Vec::from_iter(detail.split_whitespace()).join(" ");
                let quote = if words.is_empty() { summary.clone() } else { format!("{summary}: {words}") };
                format!("{start}: {}", code(&clip(&quote, LONGEST_QUOTE)))
            }
            None => format!("{start}."),
        };
        match &self.outcome {
            Some(Outcome::NoPlan) if self.step.has_unclear_files => format!(
                "plangate cannot tell which variable files this root needs. Name them in a `root` block of {}, as the run's summary shows.",
                code(CONFIG_FILE)
            ),
            Some(Outcome::NoPlan) => quoting("The plan failed", self.plan.errors()),
            Some(Outcome::Failed(end)) if end.is_state_in_doubt => {
                quoting("The apply may not have saved its state", &end.errors)
            }
            Some(Outcome::Failed(end)) if end.has_begun => quoting("The apply failed", &end.errors),
            Some(Outcome::Failed(end)) => quoting("The apply could not start", &end.errors),
            Some(Outcome::Refused) => self.why_refused(),
            Some(Outcome::WaitsFor(other)) => format!("This root waits for {}, which is not applied yet.", code(other)),
            Some(Outcome::WouldStrand(other)) => {
                format!(
                    "This root waits because it changes outputs that {} reads, and that root cannot be applied now. Applying only this root would leave that one with stale values.",
                    code(other)
                )
            }
            _ => "The run ended before it reached this root.".into(),
        }
    }

    fn why_refused(&self) -> String {
        let mut findings = self.judgement.gated.iter().flat_map(|gated| &gated.findings);
        match (findings.find(|finding| finding.blocking && finding.label.is_none()), self.judgement.pull_request) {
            (Some(denied), _) if denied.address.is_none() => denied.message.clone(),
            (Some(denied), _) => {
                format!("The config denies a change in this root, by the rule {}.", code(&denied.rule))
            }
            (None, Some(pull_request)) if self.judgement.lacks_only_approval => {
                format!("Pull request {} was merged without the approval that it needed.", pull_request.number())
            }
            (None, _) => {
                "The plan has a change that was not in any pull request's review, or that nobody approved.".into()
            }
        }
    }

    /// The root as the run's report shows it. `state` is the state that the run leaves the root in.
    pub fn report(&self, state: RootState) -> RootReport {
        let refused = self.judgement.gated.as_ref().filter(|_| matches!(self.outcome, Some(Outcome::Refused)));
        let mut report = match refused {
            Some(gated) => gated.clone(),
            None => RootReport { findings: Vec::new(), fixes: Vec::new(), ..self.plan.clone() },
        };
        report.value_marks = None;
        let reason = match self.at_start.is_current() || self.at_start.is_drift_repair {
            true => "the run was started for it, or a merged pull request's review lists it",
            false => "an earlier run left it unapplied",
        };
        report.reason = self.plan.reason.clone().or(Some(reason.into()));
        report.state = Some(state);
        report.result = Some(match &self.outcome {
            Some(Outcome::Applied) => {
                report.clear_values();
                RootApplyResult::Applied
            }
            Some(Outcome::Unchanged) => RootApplyResult::Unchanged,
            Some(Outcome::LeftOut) => RootApplyResult::LeftOut,
            Some(Outcome::NoPlan) if self.step.has_unclear_files => {
                report.findings.clone_from(&self.plan.findings);
                report.findings.iter_mut().for_each(|finding| (finding.blocking, finding.label) = (false, None));
                RootApplyResult::LeftOut
            }
            Some(Outcome::NoPlan) => RootApplyResult::Failed,
            Some(Outcome::Refused) => RootApplyResult::Refused,
            Some(Outcome::Failed(end)) => {
                report.status = RootStatus::Failed { errors: end.errors.clone() };
                report.notes.insert(0, end.account.clone());
                report.fixes.extend(end.imports.clone());
                RootApplyResult::Failed
            }
            Some(Outcome::WaitsFor(_) | Outcome::WouldStrand(_) | Outcome::StillFailed) | None => {
                report.notes.insert(0, self.why_not_current());
                RootApplyResult::Skipped
            }
        });
        report
    }
}
