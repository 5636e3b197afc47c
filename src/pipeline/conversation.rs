//! Brings a pull request up to date with a review: its labels, its comment, and the record in it.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::approvals::{self, Thread};
use crate::approval::{self, Decision, Groups, Record, Run, Scope, Trust};
use crate::config::Policy;
use crate::host::actions::{self, Event, Pull};
use crate::host::forge::{ApiError, Forge};
use crate::host::log;
use crate::output::{self, SMALLEST_BUDGET, View, comment};
use crate::report::{Approval, Commits, Report, Summary, Verdict};
use crate::text::{clip, code_list};

pub struct Conversation<'a> {
    pub forge: &'a Forge,
    pub event: &'a Event,
    pub number: u64,
    pub id: &'a str,
    pub scope: Scope,
    pub run: Run,
}

/// What a label event came to.
pub struct Redecided {
    pub summary: Summary,
    pub verdict: Verdict,
    pub markdown: String,
}

impl Conversation<'_> {
    /// The thread, if a label event started this run and its record is of this very review.
    pub fn reusable(&self, commits: &Commits) -> Result<Option<Thread>> {
        let thread =
            self.event.may_leave_code_alone().then(|| Thread::read(self.forge, self.number, self.id)).transpose()?;
        let fits = |record: &Record| {
            record.summary.complete
                && (&record.head, &record.base, &record.scope) == (&commits.head, &commits.base, &self.scope)
        };
        Ok(thread.filter(|thread| {
            thread.record.as_ref().is_some_and(fits) && comment::body_of(&thread.comments[0].body).is_some()
        }))
    }

    /// Decides again from the record alone.
    pub fn redecide(&self, thread: &Thread, policy: &Policy) -> Result<Option<Redecided>> {
        let (Some(prior), Some(body)) = (&thread.record, comment::body_of(&thread.comments[0].body)) else {
            return Ok(None);
        };
        let pull = self.forge.pull(self.number)?;
        let needs = prior.stored_needs();
        let decisions = approvals::decide(self.forge, &pull, &needs, Some(prior), &policy.approvers)?;
        let mut record = prior.clone();
        let approvals = record.note_refusals(&decisions);
        let text = comment::assemble(self.id, &record, &approvals, body);
        // A review that finished while the labels were being read has the last word.
        let now = self.forge.own_comments(self.number, &approval::marker(self.id))?;
        if now.first().is_none_or(|comment| comment.body != thread.comments[0].body) {
            return Ok(None);
        }
        if pull.head.sha == record.head {
            tolerate_refusal(self.remove_void(&pull, &decisions).and_then(|()| self.write(thread, &record, &text)))?;
        }
        let markdown = format!("{}\n{body}", comment::heading(&record, &approvals));
        Ok(Some(Redecided { verdict: record.summary.verdict(&approvals), summary: record.summary, markdown }))
    }

    /// Decides `report`'s approvals, and shows it.
    pub fn settle(&self, report: &mut Report, commits: &Commits, policy: &Policy, view: &View) -> Result<()> {
        let (pull, mut thread) = (self.forge.pull(self.number)?, Thread::read(self.forge, self.number, self.id)?);
        thread.record.take_if(|record| record.scope.states != self.scope.states);
        let prior = thread.record.as_ref();
        let needs = if report.summary().complete { Record::needs(report) } else { BTreeMap::new() };
        let mut decisions = approvals::decide(self.forge, &pull, &needs, prior, &policy.approvers)?;
        decisions.iter_mut().filter(|_| prior.is_some()).for_each(|decision| name_unseen(decision, report));
        report.approvals = decisions.iter().map(|decision| decision.approval.clone()).collect();

        if let Some(newer) = prior.filter(|prior| prior.is_newer_than(&commits.head, &commits.base, self.run)) {
            // Both runs report on one commit, and the last to finish must not turn its check green.
            let needs = newer.stored_needs();
            let standing: Vec<Approval> = approvals::decide(self.forge, &pull, &needs, prior, &policy.approvers)?
                .into_iter()
                .map(|decision| decision.approval)
                .collect();
            let is_worse = newer.summary.verdict(&standing) > report.verdict().max(Verdict::Approved);
            let said = "A newer review of this commit has the comment".to_owned();
            if is_worse {
                report.errors.push(said + ", and it does not pass.")
            } else {
                report.notes.push(said + ".")
            }
            return Ok(());
        }
        // After the merge, the record is what `verify` goes by.
        if pull.head.sha != commits.head || pull.merged_at.is_some() || pull.base.name != commits.base_name {
            report.notes.push("The pull request has a newer commit or base, or is merged, so this run leaves its comment and labels alone.".into());
            return Ok(());
        }
        let written =
            self.remove_void(&pull, &decisions).and_then(|()| self.show(report, commits, &thread, &decisions, view));
        if tolerate_refusal(written)? {
            return tolerate_refusal(self.follow_result(&pull, &report.summary(), policy)).map(drop);
        }
        if prior.is_none()
            && !policy.approvers.bare_label
            && (pull.is_from_fork() || pull.author() == "dependabot[bot]")
        {
            report.approvals = needs
                .iter()
                .map(|(name, needs)| self.without_record(&pull, name, needs, policy))
                .collect::<Result<_>>()?;
        }
        Ok(())
    }

    /// A read-only token keeps no record, so the label counts only in the run that adding it started.
    fn without_record(&self, pull: &Pull, name: &str, needs: &Groups, policy: &Policy) -> Result<Approval> {
        if pull.label(name).is_some() && !self.event.added(name) {
            let refusal = "with a read-only token it counts only in the run that adding it starts. Remove it first.";
            return Ok(Approval { refusal: Some(refusal.into()), ..Approval::new(name, false) });
        }
        Ok(approval::decide(
            name,
            needs,
            None,
            &approvals::label(self.forge, pull, name, &policy.approvers)?,
            Trust::LabelAlone,
        )
        .approval)
    }

    /// Before the comment is written, so that whoever reads it can add the label at once.
    fn remove_void(&self, pull: &Pull, decisions: &[Decision]) -> Result<()> {
        let mut void = decisions
            .iter()
            .filter(|decision| decision.is_void)
            .filter_map(|decision| pull.label(&decision.approval.label));
        void.try_for_each(|label| self.forge.remove_label(self.number, label))
    }

    fn show(
        &self,
        report: &mut Report,
        commits: &Commits,
        thread: &Thread,
        decisions: &[Decision],
        view: &View,
    ) -> Result<()> {
        if thread.comments.is_empty()
            && report.roots.is_empty()
            && report.findings.is_empty()
            && report.errors.is_empty()
            && !report.edits_policy
        {
            return Ok(());
        }
        let mut budget = view.budget.unwrap_or(comment::LIMIT).min(comment::LIMIT);
        loop {
            let mut record = Record::of(
                report,
                (&commits.head, &commits.base),
                &self.scope,
                self.run,
                thread.record.as_ref(),
                comment::record_limit(budget),
            );
            report.approvals = record.note_refusals(decisions);
            let body = comment::body(self.id, &record, report, &View { budget: Some(budget), ..view.clone() });
            match self.write(thread, &record, &comment::assemble(self.id, &record, &report.approvals, &body)) {
                // A forge or a proxy with a lower limit than GitHub's.
                Err(error) if matches!(ApiError::status_of(&error), Some(413 | 422)) && budget > SMALLEST_BUDGET => {
                    budget = (budget / 2).max(SMALLEST_BUDGET)
                }
                result => return result,
            }
        }
    }

    fn write(&self, thread: &Thread, record: &Record, text: &str) -> Result<()> {
        let unchanged = thread.record.as_ref().zip(thread.comments.first()).is_some_and(|(prior, old)| {
            let link = |id| format!("<{}>", actions::run_url(id).unwrap_or_default());
            let old_text = comment::shown_part(&old.body).replace(&link(prior.run.id), &link(record.run.id));
            *prior == (Record { run: prior.run, ..record.clone() }) && old_text == comment::shown_part(text)
        });
        if !unchanged || thread.comments.len() > 1 {
            self.forge.publish(self.number, &approval::marker(self.id), &thread.comments, text)?;
        }
        // The forge's clock counts seconds, and a label added once this run has ended must not tie.
        if record.shows_something_new() {
            std::thread::sleep(Duration::from_secs(1));
        }
        Ok(())
    }

    fn follow_result(&self, pull: &Pull, summary: &Summary, policy: &Policy) -> Result<()> {
        let suffix = if self.id == "default" { String::new() } else { format!(":{}", self.id) };
        let results = [
            ("plan:destroy", summary.totals.destroy > 0),
            ("plan:no-changes", summary.complete && summary.roots > 0 && summary.is_empty()),
        ];
        for (name, applies) in results.into_iter().filter(|_| policy.result_labels) {
            let name = clip(&format!("{name}{suffix}"), 50).into_owned();
            match (pull.label(&name), applies) {
                (None, true) => self.forge.add_label(self.number, &name)?,
                (Some(label), false) => self.forge.remove_label(self.number, label)?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// False where the token may not write: that loses the comment, but not the verdict.
fn tolerate_refusal(written: Result<()>) -> Result<bool> {
    match written {
        Err(error) if ApiError::status_of(&error) == Some(403) => {
            let message = format!(
                "The token cannot write to the pull request, so the review is only in the job summary. Unless this is a fork, grant `pull-requests: write`. {error:#}"
            );
            log::raw(&output::annotation("warning", "plangate", None, &message));
            Ok(false)
        }
        written => written.map(|()| true),
    }
}

fn name_unseen(decision: &mut Decision, report: &Report) {
    let unseen: std::collections::HashSet<&String> = decision.unseen.iter().collect();
    let new = report.all_findings().filter(|finding| unseen.contains(&finding.fingerprint));
    let names: Vec<String> = new
        .map(|finding| {
            clip(&format!("{} {}", finding.rule.id(), finding.address.as_deref().unwrap_or_default()), 90).into_owned()
        })
        .collect();
    if !names.is_empty() {
        decision.approval.refusal = Some(format!(
            "{} {} new since it was added.",
            code_list(&names, 2),
            if names.len() == 1 { "is" } else { "are" }
        ));
    }
}
