//! A run of `apply`: its job, the progress that it starts from and saves, and the merges that it has read.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::check::{AcceptedPlans, Evidence, Judgement, Merge, RootHistory, StateChoice};
use super::history::{self, BranchHistory, CommitRange, LOOK_BACK};
use super::merges::{self, MergeReader};
use super::progress::{ApplyProgress, JobScope, ProgressIssue, RootProgress, as_listed};
use super::push::{ApplyError, Push};
use super::rerun::{NewerMerges, WorkflowJob};
use super::status;
use crate::approval::{RunContext, Thread};
use crate::config::Policy;
use crate::flow::job_comments::JobComments;
use crate::flow::select::PushedCommits;
use crate::host::forge::Forge;
use crate::host::log;
use crate::names::{Fingerprint, RootName};
use crate::report::{Commits, Report, RootReport};
use crate::text::{code, code_list};

/// What a run is started with.
pub struct ApplyJob<'a> {
    pub forge: &'a dyn Forge,
    pub history: &'a dyn BranchHistory,
    /// This is `None` outside a workflow, where no run can cancel another.
    pub workflow: Option<&'a dyn WorkflowJob>,
    /// The `--id` of the review job whose approvals this run checks.
    pub review_id: &'a str,
    /// The name that distinguishes the job from other apply jobs.
    pub name: String,
    pub scope: JobScope,
    /// The commit that `--base` names.
    pub base: Option<&'a str>,
    /// The login of the person who started the run.
    pub actor: String,
    pub run_id: Option<u64>,
    /// The repository's address in a browser.
    pub repository_url: Option<String>,
}

/// One run of `plangate apply`.
pub struct ApplyRun<'a> {
    pub job: &'a ApplyJob<'a>,
    pub push: Push,
    /// The sentence about newer merges that this run may have kept from being applied.
    pub merges_left_over: Option<String>,
    pub issue: ProgressIssue<'a>,
    /// The name of the job whose progress this run keeps. That is another job's if the run is narrowed.
    name: String,
    /// The id in the marker of that job's results and refusals.
    pub comment_id: String,
    /// Whether the run was started by hand for only some of a job's roots.
    pub is_narrowed: bool,
    /// Whether nothing said how far the applies had got.
    pub is_first: bool,
    pub progress: ApplyProgress,
    /// The progress that this run last read from the issue or wrote to it.
    saved: Option<ApplyProgress>,
    pub range: CommitRange,
    pub merges: MergeReader<'a>,
    /// The commits that `run_context` reports. Base and head are both the pushed commit.
    commits: Commits,
    /// For each commit that some root is applied up to, the number of commits after it.
    unapplied_counts: HashMap<Option<String>, usize>,
}

/// A plan to be judged, with where its root stands.
pub struct PlanToJudge<'p> {
    pub root: &'p RootReport,
    pub progress: RootProgress,
    pub state: StateChoice,
}

impl<'a> ApplyRun<'a> {
    /// Reads the job's progress, and finds the commits that no run has looked at. The progress of a first run is saved
    /// at once, so that the next run starts from the same commit.
    pub fn start(job: &'a ApplyJob<'a>, mut push: Push) -> Result<Self, ApplyError> {
        let mut issue = ProgressIssue::open(job.forge, &status::text(&[], None))?;
        let wider_job = wider_job(job, &push, &issue);
        let name = wider_job.clone().unwrap_or_else(|| job.name.clone());
        let saved = issue.progress_of(&name)?;
        let is_first = saved.is_none() && job.base.is_none();
        let mut progress = match &saved {
            Some(saved) => saved.clone(),
            None => first_progress(job, &push, &issue)?,
        };
        if wider_job.is_none() {
            progress.scope = job.scope.clone();
            progress.is_only_by_hand = push.is_by_hand && saved.as_ref().is_none_or(|saved| saved.is_only_by_hand);
        }
        if let Some(base) = job.base {
            let found = job.history.find(base)?;
            progress.start_from(found.with_context(|| format!("cannot find the commit {}", code(base)))?);
        }

        let newer = job.workflow.map(|workflow| NewerMerges::find(&push, &progress, job.history, job.forge, workflow));
        let mut merges_left_over = None;
        match newer.transpose()? {
            None | Some(NewerMerges::NotThisRuns) => {}
            Some(NewerMerges::LeftOver(why)) => merges_left_over = Some(why),
            Some(NewerMerges::TakenOver(tip)) => {
                log::say(&format!(
                    "re-running this old run may have cancelled the queued run for the newer commit {tip}, so this run applies that commit"
                ));
                (push.commit, push.is_rerun) = (tip, true);
            }
        }
        let range = match CommitRange::of(&push, &progress, job.history) {
            // The issue has to list the newer merges, although this run applies nothing.
            Err(ApplyError::UnfitCommit(why)) if merges_left_over.is_some() => {
                progress.backlog = merges_left_over;
                issue.save(&name, &progress, saved.as_ref())?;
                issue.read_comments()?;
                let jobs = Vec::from_iter(issue.jobs().into_iter().map(|(_, progress)| progress));
                issue.show(&status::text(&as_listed(&jobs), job.repository_url.as_deref()), true)?;
                return Err(ApplyError::UnfitCommit(why));
            }
            range => range?,
        };

        if !push.is_by_hand && !range.commits.is_empty() {
            progress.drop_drift_repairs();
        }
        if wider_job.is_none() {
            let others = issue.jobs().into_iter().filter(|(other, _)| *other != name).map(|(_, other)| other);
            progress.take_notices(&Vec::from_iter(others), &range.commits);
        }

        let (comment_id, commit) = (format!("apply:{name}"), &push.commit);
        let mut run = Self {
            range,
            merges: MergeReader::new(job.forge, push.branch_name(), job.review_id, Some(comment_id.clone())),
            commits: Commits {
                base: commit.clone(),
                base_name: push.branch.clone(),
                head: commit.clone(),
                ..Commits::default()
            },
            is_narrowed: wider_job.is_some(),
            unapplied_counts: HashMap::new(),
            job,
            push,
            merges_left_over,
            issue,
            name,
            comment_id,
            is_first,
            progress,
            saved,
        };
        run.save_progress()?;
        Ok(run)
    }

    /// Whether a person has asked for this run, as a re-run or by hand. Such a run takes on every root that is not
    /// current, also one that has failed.
    pub fn is_retry(&self) -> bool {
        self.push.is_by_hand || self.push.is_rerun || self.range.commits.is_empty()
    }

    /// Whether there is nothing to plan. A run by hand plans the roots that it names, so that it can repair their drift.
    pub fn has_nothing_to_do(&self) -> bool {
        let names_roots = self.push.is_by_hand && !self.job.scope.dirs.is_empty();
        self.range.commits.is_empty() && self.progress.is_all_current() && !names_roots
    }

    /// The commits to select roots by.
    pub fn pushed_commits(&self) -> PushedCommits<'_> {
        self.range.for_selection(&self.push)
    }

    /// How many of the new commits belong to the push that started this run.
    pub fn just_pushed(&self) -> usize {
        let commits = &self.range.commits;
        commits.iter().position(|commit| Some(commit) == self.push.before.as_ref()).unwrap_or(commits.len())
    }

    /// Reads the merges that no run has looked at, and the refusal on the issue.
    pub fn read_new_merges(&mut self) -> Result<()> {
        self.merges.log.refusal_on_issue = merges::refusal_in(&self.comments_on_issue()?, self.issue_thread());
        self.merges.read(&self.range.commits, self.just_pushed())
    }

    /// The job's results and refusal on the issue, as they were last read.
    pub fn comments_on_issue(&self) -> Result<JobComments> {
        JobComments::among(self.job.forge, self.issue.id(), &self.issue.comments, &self.comment_id)
    }

    /// The issue, as the place to approve what no pull request answers for.
    pub fn issue_thread(&self) -> Thread {
        Thread {
            id: self.issue.id(),
            head: self.push.commit.clone(),
            author: self.job.actor.clone(),
            labels: self.issue.issue.labels.clone(),
            takes_comments_since: Some(jiff::Timestamp::UNIX_EPOCH),
        }
    }

    /// Whether the select step has to list `root`, whatever its files say.
    pub fn names(&self, root: &RootName) -> bool {
        self.progress.needs_look_at(root) || self.is_in_a_new_review(root)
    }

    /// Whether a root that the plan step has found has to be applied, whatever its files say.
    pub fn requires(&self, root: &RootName, found_in: Option<&RootName>) -> bool {
        !self.progress.of(root, found_in).is_current() || self.is_in_a_new_review(root)
    }

    fn is_in_a_new_review(&self, root: &RootName) -> bool {
        self.merges.log.latest(self.range.commits.len()).any(|merge| merge.has_root(root))
    }

    /// For each root's progress, how many of the newest commits have not been applied to that root. Their merges are
    /// read all at once, which takes the fewest calls.
    pub fn read_unapplied<'p>(&mut self, roots: impl Iterator<Item = &'p RootProgress>) -> Result<Vec<usize>> {
        let (mut counts, mut longest) = (Vec::new(), Vec::new());
        for RootProgress { applied, .. } in roots {
            if !self.unapplied_counts.contains_key(applied) {
                let commits = history::commits_after(self.job.history, applied.as_deref(), &self.push.commit)?;
                self.unapplied_counts.insert(applied.clone(), commits.len());
                longest = std::cmp::max_by_key(longest, commits, Vec::len);
            }
            counts.push(self.unapplied_counts[applied]);
        }
        self.merges.read(&longest, 0).inspect_err(|_| self.unapplied_counts.clear())?;
        Ok(counts)
    }

    /// Decides on each of `plans`, which are roots of `report`. This reads as many merges and labels as that takes.
    pub fn judge(
        &mut self,
        report: &Report,
        plans: &[PlanToJudge<'_>],
        accepted: Option<&AcceptedPlans>,
        policy: &Policy,
    ) -> Result<Vec<Judgement>> {
        if plans.is_empty() {
            return Ok(Vec::new());
        }
        let counts = self.read_unapplied(plans.iter().map(|plan| &plan.progress))?;
        let bears_on_a_plan = |merge: &Merge| {
            let may_count = |root: &RootName| merge.may_reach(root) || merge.refusal.is_some();
            plans.iter().zip(&counts).any(|(plan, count)| merge.age < *count && may_count(&plan.root.name))
        };
        let usual =
            Vec::from_iter(plans.iter().map(|plan| policy.in_root(policy.requirement(), &plan.root.name).to_string()));
        let labels = report.labels().into_iter().chain(usual.iter().map(String::as_str)).collect();
        self.merges.read_grants(bears_on_a_plan, &labels, &policy.approvers)?;

        let decide = |merges: &MergeReader<'_>| {
            let evidence = Evidence::new(&merges.log, accepted, report, policy);
            let judge = |(plan, count): (&PlanToJudge<'_>, &usize)| {
                evidence.judge(
                    plan.root,
                    &RootHistory { progress: &plan.progress, unapplied_commits: *count, state: plan.state },
                )
            };
            Vec::from_iter(plans.iter().zip(&counts).map(judge))
        };
        let judgements = decide(&self.merges);
        if !judgements.iter().any(|judgement| judgement.wants_older_reviews) {
            return Ok(judgements);
        }
        let depth = counts.iter().max().copied().unwrap_or_default() + LOOK_BACK;
        self.merges.read(&self.job.history.first_parents(&self.push.commit, None, depth)?, 0)?;
        Ok(decide(&self.merges))
    }

    /// Notes in the progress which merges wait although no root's entry says so.
    pub fn note_backlog(&mut self) {
        let commit = code(self.push.commit.get(..7).unwrap_or(&self.push.commit));
        // A run by hand cancels the waiting run of its concurrency group too.
        let not_looked_at = (self.is_narrowed && !self.range.commits.is_empty()).then(|| {
            format!(
                "A manually started run handled the merges up to {commit} only for {}. Start the workflow for all roots, so that the other roots get those merges too.",
                code_list(&self.job.scope.dirs, 5)
            )
        });
        self.progress.backlog = self.merges_left_over.clone().or(self.progress.backlog.take()).or(not_looked_at);
    }

    /// Saves the progress, if it has changed. Fails if another run has saved some meanwhile.
    pub fn save_progress(&mut self) -> Result<()> {
        if self.saved.as_ref() != Some(&self.progress) {
            self.issue.save(&self.name, &self.progress, self.saved.as_ref())?;
            self.saved = Some(self.progress.clone());
        }
        Ok(())
    }

    /// The progress of every job as the issue lists it, with this run's as it is now.
    pub fn all_jobs(&self) -> Vec<ApplyProgress> {
        let mut jobs = self.issue.jobs();
        match jobs.iter_mut().find(|(name, _)| *name == self.name) {
            Some((_, own)) => own.clone_from(&self.progress),
            None => jobs.push((&self.name, self.progress.clone())),
        }
        as_listed(&Vec::from_iter(jobs.into_iter().map(|(_, progress)| progress)))
    }

    /// The ticket under which a refusal of `root` is approved.
    pub fn ticket_of(&self, root: &RootReport) -> Fingerprint {
        self.progress.of(&root.name, root.found_in.as_ref()).ticket(&root.name)
    }

    /// Describes this run to the approval code. The `id` is that of this job's own comments, not the reviews' `--id`.
    /// The fields that only a review has are left empty.
    pub fn run_context<'o>(&'o self, policy: &'o Policy) -> RunContext<'o> {
        RunContext {
            id: &self.comment_id,
            commits: &self.commits,
            run: Default::default(),
            is_queued: false,
            policy,
            label_just_added: None,
            state_options: None,
        }
    }
}

/// The name of the job that a run by hand narrows to some of its roots. Such a run must share that job's progress, or it
/// would miss a root's hold, and use an approval a second time.
fn wider_job(job: &ApplyJob<'_>, push: &Push, issue: &ProgressIssue<'_>) -> Option<String> {
    let jobs = issue.jobs();
    if !push.is_by_hand || job.scope.dirs.is_empty() || jobs.iter().any(|(name, _)| *name == job.name) {
        return None;
    }
    let found = jobs.iter().find(|(_, progress)| progress.scope.covers(&job.scope));
    found.or(jobs.iter().find(|(name, _)| *name == job.scope.settings)).map(|(name, _)| (*name).to_owned())
}

/// The progress that a job's first run starts from. It takes over what is left by jobs that apply the same states.
fn first_progress(job: &ApplyJob<'_>, push: &Push, issue: &ProgressIssue<'_>) -> Result<ApplyProgress> {
    let since = if job.base.is_some() { None } else { history::start_of_first_run(push, job.history)? };
    let mut progress = ApplyProgress::since(since);
    progress.scope = job.scope.clone();
    let others = as_listed(&Vec::from_iter(issue.jobs().into_iter().map(|(_, other)| other)));
    others
        .iter()
        .filter(|other| other.scope.settings == job.scope.settings)
        .for_each(|other| progress.take_over_from(other));
    Ok(progress)
}
