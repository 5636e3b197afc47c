//! Reports a run of `apply` on the forge: its refusals where a label can approve them, its results on the merged pull
//! requests, and the roots that are not current on the issue.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use anyhow::Result;

use super::applier::Applied;
use super::check::{self, Merge, RefusedPlan};
use super::history::LOOK_BACK;
use super::outcome::{Outcome, RootWork};
use super::progress::RootProgress;
use super::run::ApplyRun;
use super::status;
use crate::approval::{self, Record, ThreadState};
use crate::config::Policy;
use crate::coverage::Coverage;
use crate::effects::ValueFingerprints;
use crate::flow::Reviewed;
use crate::flow::approve::{self, DecidedReview};
use crate::flow::grants;
use crate::flow::publish::tolerate_refusal;
use crate::host::forge::{Comment, ForgeResult};
use crate::host::log;
use crate::names::{Fingerprint, RootName, ThreadId};
use crate::output::{self, ApprovalPlace, Format, ThreadLink, View, comment};
use crate::report::{Report, RootApplyResult, RootReport, RootState, RootStatus};
use crate::requirement::STATE_CHECKED_LABEL;
use crate::text::{code_list, error_prose};

/// The most pull requests that get a comment from one run. The forge limits the number of calls and of writes.
const MAX_COMMENTED: usize = 20;
const RESOLVED: &str = "✅ Resolved: an apply did not save its state.";

/// Writes one run's results.
struct Publisher<'a, 'r> {
    run: &'a mut ApplyRun<'r>,
    applied: &'a Applied,
    policy: &'a Policy,
    /// The refusal to write on each thread that gets one.
    refusals: HashMap<ThreadId, Refusal>,
}

/// The refused plans that one thread can approve.
struct Refusal {
    /// The roots, made to block on what has to be approved.
    report: Report,
    plan: RefusedPlan,
    /// Whether people are asked to approve on this thread. A pull request also takes a label for what is asked on the
    /// issue, but it is not told so, and its own label is left on.
    is_asked_for: bool,
}

/// Saves the progress, writes everything to the forge, and returns the run's report and verdict. What cannot be written
/// becomes an error of the report, so that what was applied is always reported.
pub fn to_forge(run: &mut ApplyRun<'_>, applied: &Applied, policy: &Policy, view: &mut View) -> DecidedReview {
    run.note_backlog();
    let mut publisher = Publisher { run, applied, policy, refusals: HashMap::new() };
    let mut errors = Vec::from_iter(publisher.decide_refusals().err());
    errors.extend(publisher.run.save_progress().err());
    view.approve_on = publisher.approval_places();
    view.status_issue = (!publisher.run.progress.is_all_current()).then(|| publisher.link_to(publisher.run.issue.id()));

    errors.extend(publisher.write_on_issue(view).err());
    if let Err(error) = publisher.write_on_pull_requests(view) {
        log::say(&format!("cannot post the result on the merged pull requests: {error:#}"));
    }
    let mut report = publisher.report(|_| true);
    report.notes.extend(publisher.notes_on_other_roots());
    report.errors.extend(publisher.run.merges_left_over.clone());
    report.errors.extend(errors.iter().map(|error| error_prose(&format!("{error:#}"))));
    publisher.decide(report)
}

impl Publisher<'_, '_> {
    fn progress_of(&self, root: &RootWork) -> RootProgress {
        self.run.progress.of(root.name(), root.step.found_in.as_ref())
    }

    fn own_roots(&self) -> impl Iterator<Item = &RootWork> {
        self.applied.roots.iter().filter(|root| root.is_own)
    }

    /// The report of the run's own roots that `is_wanted` accepts.
    fn report(&self, is_wanted: impl Fn(&RootWork) -> bool) -> Report {
        let mut report = self.applied.frame.report.clone();
        let is_in_run = |name: &&RootName| self.applied.roots.iter().any(|root| root.name() == *name);
        let is_rerun = self.run.range.commits.is_empty() && !self.run.is_narrowed && !self.applied.roots.is_empty();
        for name in self.run.progress.applied_at(&self.run.push.commit).filter(|name| is_rerun && !is_in_run(name)) {
            let (result, state) = (Some(RootApplyResult::AppliedEarlier), Some(RootState::Current));
            report.roots.push(RootReport { result, state, ..RootReport::new(name, RootStatus::Planned) });
        }
        report.roots.extend(
            self.own_roots().filter(|root| is_wanted(root)).map(|root| root.report(self.progress_of(root).state)),
        );
        let has_refused_root = |refusal: &&Refusal| {
            let is_refused = |gated: &RootReport| {
                report.roots.iter().any(|root| root.name == gated.name && root.result == Some(RootApplyResult::Refused))
            };
            refusal.is_asked_for && refusal.report.roots.iter().any(is_refused)
        };
        let approvals = self.refusals.values().filter(has_refused_root).flat_map(|refusal| &refusal.plan.approvals);
        let mut approvals = Vec::from_iter(approvals.cloned());
        approvals
            .sort_by(|one, other| (&one.label, one.refusal.is_none()).cmp(&(&other.label, other.refusal.is_none())));
        approvals.dedup_by(|next, first| next.label == first.label);
        Report { approvals, ..report }
    }

    /// The verdict on the roots of `report`. A root that is held back counts like the root that holds it back.
    fn decide(&self, mut report: Report) -> DecidedReview {
        let root = |name: &RootName| self.applied.roots.iter().find(|root| root.name() == name);
        let (mut is_refused, mut unexplained) = (false, Vec::new());
        for own in report.roots.iter().filter_map(|reported| root(&reported.name)).filter(|root| !root.is_done()) {
            let chain = std::iter::successors(Some(own), |held| held.held_back_by().and_then(root));
            let cause = chain.take(self.applied.roots.len()).last().unwrap_or(own);
            if matches!(cause.outcome, Some(Outcome::Refused)) {
                is_refused = true;
            } else {
                unexplained.push(own.name());
            }
        }
        if !unexplained.is_empty() && report.summary().complete {
            report.errors.push(format!("Not applied: {}. The notes below say why.", code_list(unexplained, 10)));
        }
        let coverage = Coverage { error: self.applied.frame.coverage.error.clone(), ..Coverage::default() };
        approve::for_apply(Reviewed { coverage, report }, is_refused)
    }

    /// The notes on what this run has not taken on.
    fn notes_on_other_roots(&self) -> Vec<String> {
        let mut notes = Vec::new();
        let not_current = self.run.progress.not_current().map(|(name, _)| name);
        let others = Vec::from_iter(not_current.filter(|name| self.own_roots().all(|own| own.name() != *name)));
        if !others.is_empty() {
            notes.push(format!(
                "This run did not try to apply {}, which an earlier run left unapplied.",
                code_list(others, 10)
            ));
        }
        if self.run.is_first {
            notes.push(format!(
                "This is the job's first run, so it had no saved progress, and planned the roots that the last {LOOK_BACK} commits changed. If older commits are not applied yet, name the last applied commit with `--base`."
            ));
        }
        notes
    }

    /// Decides the labels on each thread that gets a refusal, and notes in the progress which labels each root needs.
    fn decide_refusals(&mut self) -> Result<()> {
        let issue = self.run.issue.id();
        let mut by_thread: HashMap<ThreadId, Vec<(&RootWork, RootReport)>> = HashMap::new();
        let applied = self.applied;
        let jobs = self.run.all_jobs();
        let mut not_current = jobs.iter().flat_map(|job| job.not_current().map(|(_, root)| root));
        let shows_other_plans = not_current.any(|root| root.state == RootState::Refused && root.approve_on.is_none());
        for root in applied.roots.iter().filter(|root| !root.is_done()) {
            let (progress, Some(mut gated)) = (self.progress_of(root), self.plan_to_approve(root)) else { continue };
            if progress.state == RootState::Unknown && shows_other_plans {
                gated = check::needing_state_check(&gated, self.policy);
            }
            let labels = gated.findings.iter().filter(|finding| finding.blocking).map(|finding| finding.label.clone());
            // A denied finding would keep the whole record from counting, and with it the other roots' approvals.
            let Some(labels) = labels.collect::<Option<BTreeSet<String>>>() else { continue };
            if matches!(progress.state, RootState::Refused | RootState::Unknown) {
                self.run.progress.set(root.name(), RootProgress { labels, is_off_issue: false, ..progress });
            }
            let is_for_pull_request =
                root.judgement.lacks_only_approval && matches!(root.outcome, Some(Outcome::Refused));
            let on_pull_request = root.judgement.pull_request.filter(|_| root.is_own || is_for_pull_request);
            for thread in on_pull_request.into_iter().chain((!is_for_pull_request).then_some(issue)) {
                by_thread.entry(thread).or_default().push((root, gated.clone()));
            }
        }
        // A thread that needs no new approval keeps its record, whose approval still counts for what is not applied.
        by_thread.retain(|_, roots| roots.iter().any(|(root, _)| root.needs_approval()));
        if let Some(shown) = by_thread.get(&issue) {
            self.run.progress.note_shown_on_issue(|name| shown.iter().any(|(root, _)| root.name() == name));
        }
        for (thread, roots) in by_thread {
            let is_asked_for = thread == issue || roots.iter().any(|(root, _)| root.judgement.lacks_only_approval);
            let report =
                Report { roots: roots.into_iter().map(|(_, gated)| gated).collect(), ..self.frame_without_messages() };
            let tickets = report.roots.iter().map(|root| self.run.ticket_of(root)).collect();
            let thread_state = self.read_thread(thread, &report)?;
            let plan = check::refuse(&report, tickets, &self.run.run_context(self.policy), &thread_state);
            self.refusals.insert(thread, Refusal { report, plan, is_asked_for });
        }
        Ok(())
    }

    /// What a label has to approve, or has approved, for `root` to go on.
    fn plan_to_approve(&self, root: &RootWork) -> Option<RootReport> {
        if !root.has_lost_its_state() {
            return root.judgement.gated.clone();
        }
        // The plan has been carried out, so only the hold is left to approve.
        let progress = self.progress_of(root);
        let empty = RootReport {
            value_marks: Some(ValueFingerprints::of_no_changes()),
            ..RootReport::new(root.name(), RootStatus::Planned)
        };
        let hold = check::state_unknown(root.name(), &progress);
        Some(check::gate_objections(&empty, &[hold], self.policy, &progress.ticket(root.name())))
    }

    fn frame_without_messages(&self) -> Report {
        Report { errors: Vec::new(), notes: Vec::new(), ..self.applied.frame.report.clone() }
    }

    /// The previous refusal on `thread`, and the grants that `refusal` needs.
    fn read_thread(&self, thread: ThreadId, refusal: &Report) -> Result<ThreadState> {
        let log = &self.run.merges.log;
        let (own, previous) = match log.merges.iter().find(|merge| merge.review.thread.id == thread) {
            Some(merge) => (merge.review.thread.clone(), &merge.refusal),
            None => (self.run.issue_thread(), &log.refusal_on_issue),
        };
        let mut thread_state = previous.clone().unwrap_or(ThreadState::new(own));
        grants::read(self.run.job.forge, vec![&mut thread_state], &refusal.labels(), &self.policy.approvers)?;
        Ok(thread_state)
    }

    /// Where the run's own refusals can be approved.
    fn approval_places(&self) -> Vec<ApprovalPlace> {
        let mut places: BTreeMap<(u64, BTreeSet<&String>), ApprovalPlace> = BTreeMap::new();
        for (thread, refusal) in self.refusals.iter().filter(|(_, refusal)| refusal.is_asked_for) {
            let is_asked_here = |root: &&RootWork| {
                root.needs_approval() && (*thread == self.run.issue.id() || root.judgement.lacks_only_approval)
            };
            for root in self.applied.roots.iter().filter(is_asked_here) {
                let Some(gated) = refusal.report.roots.iter().find(|gated| gated.name == *root.name()) else {
                    continue;
                };
                let labels = BTreeSet::from_iter(gated.findings.iter().flat_map(|finding| &finding.label));
                let place = places.entry((thread.number(), labels.clone())).or_insert_with(|| ApprovalPlace {
                    thread: self.link_to(*thread),
                    labels: labels.into_iter().cloned().collect(),
                    roots: Vec::new(),
                });
                place.roots.push(root.name().clone());
            }
        }
        places.into_values().collect()
    }

    fn link_to(&self, thread: ThreadId) -> ThreadLink {
        // If the number is a pull request's, each forge redirects this address to the pull request.
        let url =
            self.run.job.repository_url.as_ref().map(|repository| format!("{repository}/issues/{}", thread.number()));
        ThreadLink { name: thread.to_string(), url }
    }

    /// Writes the issue's refusal, an account of each lost state, and the issue's own text.
    fn write_on_issue(&mut self, view: &View) -> Result<()> {
        let (issue, forge) = (self.run.issue.id(), self.run.job.forge);
        let view = View { status_issue: None, ..view.clone() };
        for root in self.applied.roots.iter().filter(|root| root.has_lost_its_state()) {
            // Later runs rewrite the other comments, and this account is the only list of what was created.
            let attempt = Fingerprint::of([
                &self.run.ticket_of(&root.plan),
                &self.progress_of(root).attempts.to_string() as &str,
            ]);
            let id = format!("{}:lost:{attempt}", self.run.comment_id);
            self.write(issue, &id, &[], None, &self.decide(self.report(|other| other.name() == root.name())), &view)?;
        }

        let own = self.run.comments_on_issue()?;
        if let Some(refusal) = self.refusals.get(&issue) {
            let with_result =
                |gated: &RootReport| RootReport { result: Some(RootApplyResult::Refused), ..gated.clone() };
            let report = Report {
                roots: refusal.report.roots.iter().map(with_result).collect(),
                approvals: refusal.plan.approvals.clone(),
                ..refusal.report.clone()
            };
            let decided = approve::for_apply(Reviewed { coverage: Coverage::default(), report }, true);
            self.write_refusal(issue, &own.comments, refusal, &decided, &view)?;
        } else if !own.comments.is_empty() && !self.run.is_narrowed && self.applied.frame.coverage.error.is_none() {
            let marker = approval::marker(&self.run.comment_id);
            let record = own.record.filter(|_| !self.run.progress.is_all_current());
            let text = format!(
                "{marker}\n{}\n\nThis refusal is out of date: the plan has since been applied, or a newer plan has replaced it. There is nothing to approve here.",
                record.as_ref().map(Record::line).unwrap_or_default()
            );
            if own.comments[0].body.trim() != text {
                forge.write_comment(issue, &marker, &own.comments, &text)?;
            }
        }
        let jobs = self.run.all_jobs();
        if !status::has_entries(&jobs) {
            self.tidy_issue()?;
        }
        self.run.issue.show(&status::text(&jobs, self.run.job.repository_url.as_deref()), status::has_entries(&jobs))
    }

    /// Takes the used labels off the issue and folds the accounts of lost states, so that neither misleads the reader
    /// of a later refusal.
    fn tidy_issue(&self) -> Result<()> {
        let (issue, forge) = (&self.run.issue, self.run.job.forge);
        let is_approval = |label: &&String| **label == self.policy.label || *label == STATE_CHECKED_LABEL;
        issue.issue.labels.iter().filter(is_approval).try_for_each(|label| forge.remove_label(issue.id(), label))?;
        let is_open_account =
            |comment: &&Comment| comment.marker().contains(":lost:") && !comment.body.contains(RESOLVED);
        for account in issue.comments.iter().filter(is_open_account) {
            let text = comment::visible_part(&account.body);
            let folded =
                format!("{}\n\n<details><summary>{RESOLVED}</summary>\n\n{text}\n\n</details>", account.marker());
            if folded.len() < comment::MAX_LENGTH {
                forge.write_comment(issue.id(), account.marker(), std::slice::from_ref(account), &folded)?;
            }
        }
        Ok(())
    }

    /// Comments on the merged pull requests that the run concerns.
    fn write_on_pull_requests(&mut self, view: &View) -> Result<()> {
        let applied = self.applied;
        let own_roots = applied.roots.iter().filter(|root| root.is_own);
        let counts = self.run.read_unapplied(own_roots.clone().map(|root| &root.at_start))?;
        let unapplied = Vec::from_iter(own_roots.zip(counts));
        let mut written = 0;
        for (merge, comments) in self.run.merges.log.merges.iter().zip(&self.run.merges.comments) {
            let (thread, own) =
                (merge.review.thread.id, Comment::with_marker(comments, &approval::marker(&self.run.comment_id)));
            let refusal = self.refusals.get(&thread);
            if refusal.is_none() && (written >= MAX_COMMENTED || !self.concerns(merge, !own.is_empty(), &unapplied)) {
                continue;
            }
            written += 1;
            // An author is not asked to approve what another merge or a direct push has left.
            let mut report = self.report(|root| root.is_done() || merge.may_reach(root.name()));
            let is_missing = |gated: &&RootReport| report.roots.iter().all(|root| root.name != gated.name);
            let others = Vec::from_iter(
                refusal.iter().flat_map(|refusal| &refusal.report.roots).filter(is_missing).map(|gated| &gated.name),
            );
            let others = applied.roots.iter().filter(|root| others.contains(&root.name()));
            report.roots.extend(others.map(|root| root.report(self.progress_of(root).state)));
            let decided = self.decide(report);
            tolerate_refusal(match refusal {
                Some(refusal) => self.write_refusal(thread, &own, refusal, &decided, view),
                None => {
                    let earlier_refusal = merge.refusal.as_ref().and_then(|refusal| refusal.record.as_ref());
                    self.write(thread, &self.run.comment_id, &own, earlier_refusal, &decided, view)
                }
            })?;
        }
        Ok(())
    }

    /// Whether the run has something to say about `merge`. `unapplied` has the run's own roots, each with the number of
    /// commits that had not been applied to it.
    fn concerns(&self, merge: &Merge, has_result: bool, unapplied: &[(&RootWork, usize)]) -> bool {
        // A first run looks at merges that may have been applied long ago.
        let is_new = merge.age < if self.run.is_first { self.run.just_pushed() } else { self.run.range.commits.len() };
        let is_about = |(root, count): &(&RootWork, usize)| {
            let is_latest =
                merge.has_root(root.name()) && merge.age < self.run.merges.log.not_superseded(root.name(), *count);
            merge.age < *count
                && merge.may_reach(root.name())
                && (is_new || has_result || (is_latest && root.plan.has_work()))
        };
        unapplied.iter().any(is_about) || (is_new && !self.applied.frame.report.errors.is_empty())
    }

    /// Writes a refusal with its record, after removing the labels that do not approve it.
    fn write_refusal(
        &self,
        thread: ThreadId,
        own: &[Comment],
        refusal: &Refusal,
        decided: &DecidedReview,
        view: &View,
    ) -> ForgeResult<()> {
        let forge = self.run.job.forge;
        if refusal.is_asked_for {
            refusal.plan.void_labels.iter().try_for_each(|label| forge.remove_label(thread, label))?;
        }
        let record = refusal.plan.draft.record(comment::record_limit(comment::MAX_LENGTH));
        self.write(thread, &self.run.comment_id, own, Some(&record), decided, view)?;
        // The forge's clock counts whole seconds. A label that is added after this run must get a later time than the
        // comment.
        if record.shows_something_new() {
            forge.wait(Duration::from_secs(1));
        }
        Ok(())
    }

    /// Writes a report as the comment whose marker has `id`. `own` are the comments that have that marker already.
    fn write(
        &self,
        thread: ThreadId,
        id: &str,
        own: &[Comment],
        record: Option<&Record>,
        decided: &DecidedReview,
        view: &View,
    ) -> ForgeResult<()> {
        let marker = approval::marker(id);
        let hidden = format!("{marker}\n{}\n\n", record.map(Record::line).unwrap_or_default());
        let budget = view.budget.unwrap_or(comment::MAX_LENGTH).min(comment::MAX_LENGTH - hidden.len());
        let view = View { budget: Some(budget), ..view.clone() };
        let text = output::render(&decided.report, decided.verdict, Format::Markdown, &view);
        self.run.job.forge.write_comment(thread, &marker, own, &(hidden + &text))
    }
}
