//! Asks the forge which pull request made a commit, and reads its review. This module writes nothing and decides
//! nothing.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::progress::ApplyProgress;
use super::push::CommitRange;
use super::run::ApplyRun;
use super::unapplied_merges::UnappliedMerges;
use super::verify::Merge;
use crate::approval::{PullRequestInfo, Thread, ThreadState};
use crate::config::Approvers;
use crate::flow::job_comments::{self, JobComments};
use crate::flow::select::Checkout;
use crate::host::ci::CiEnvironment;
use crate::host::forge::Forge;
use crate::host::log;
use crate::names::{RootName, ThreadId};
use crate::report::Report;
use crate::verdict::ReviewEvidence;

const MAX_EARLIER_COMMITS: usize = 50;
/// The pauses, in seconds, between attempts to find the pull request of a new commit. GitHub has been seen to take 13
/// seconds to link the two.
const LINK_WAITS: [u64; 5] = [1, 2, 4, 8, 15];

/// Reads the pull request that was merged as `commit`, without its label history. `id` is the review's `--id`.
pub fn read(forge: &dyn Forge, commit: &str, id: &str) -> Result<Merge> {
    let merged = forge.merged_with(commit)?.into_iter();
    with_review(forge, commit, merged.min_by_key(|pull_request| !is_merged_as(pull_request, commit)), id)
}

fn is_merged_as(pull_request: &PullRequestInfo, commit: &str) -> bool {
    pull_request.merge_commit.as_deref() == Some(commit)
}

/// The merge of `pull_request` as `commit`, with the record of the review that has the `--id` `id`.
fn with_review(forge: &dyn Forge, commit: &str, pull_request: Option<PullRequestInfo>, id: &str) -> Result<Merge> {
    let mut merge = Merge { commit: commit.to_owned(), thread_state: None };
    if let Some(thread) = pull_request.as_ref().map(PullRequestInfo::thread) {
        merge.thread_state = Some(JobComments::read(forge, thread.id, id)?.without_labels(thread));
    }
    Ok(merge)
}

/// Reads the unapplied merges and earlier refusals. Their labels are read later, after the plans.
pub fn unapplied_merges(run: &ApplyRun<'_>, range: &CommitRange, progress: ApplyProgress) -> Result<UnappliedMerges> {
    let mut unapplied_merges = UnappliedMerges { merges: Vec::new(), refusals: Vec::new(), progress };
    // An earlier run that refused this commit has waited already.
    let earlier_refusal = JobComments::read(run.forge, run.progress_issue.id(), &run.comment_id)?.record;
    let has_waited = earlier_refusal.is_some_and(|refusal| refusal.head == run.push.commit);
    let commits_of_this_push =
        range.commits.rsplit(|commit| Some(commit) == run.push.before.as_ref()).next().unwrap_or_default();
    let is_worth_waiting_for = |commit: &String| !has_waited && commits_of_this_push.contains(commit);
    let mut waits = LINK_WAITS.into_iter().map(Duration::from_secs);
    for commit in &range.commits {
        let mut merged = run.forge.merged_with(commit)?;
        if merged.is_empty() && is_worth_waiting_for(commit) && run.forge.links_merges_late() {
            merged = wait_for_link(run, commit, &mut waits)?;
        }
        let pull_requests = on_applied_branch(run, commit, merged);
        if pull_requests.is_empty() {
            unapplied_merges.merges.push(Merge { commit: commit.clone(), thread_state: None });
        }
        for pull_request in pull_requests {
            unapplied_merges.merges.push(with_review(run.forge, commit, Some(pull_request), run.review_id)?);
        }
    }
    for thread in comment_threads(run, &unapplied_merges) {
        let own_comments = JobComments::read(run.forge, thread.id, &run.comment_id)?;
        if let Some(record) = &own_comments.record {
            unapplied_merges.refusals.push(own_comments.without_labels(Thread { head: record.head.clone(), ..thread }));
        }
    }
    Ok(unapplied_merges)
}

/// Asks again for the pull requests of `commit`, until the forge names some or `waits` are used up. All commits of a
/// push share the waits, because they were all merged before the run began.
fn wait_for_link(
    run: &ApplyRun<'_>,
    commit: &str,
    waits: &mut impl Iterator<Item = Duration>,
) -> Result<Vec<PullRequestInfo>> {
    for wait in waits {
        log::say(&format!("the forge names no pull request for {commit} yet; asking again in {} s", wait.as_secs()));
        std::thread::sleep(wait);
        let merged = run.forge.merged_with(commit)?;
        if !merged.is_empty() {
            return Ok(merged);
        }
    }
    Ok(Vec::new())
}

/// The pull requests among `merged` that brought `commit` to the branch that is applied, from the bottom of a stack to
/// its top. A pull request into another branch was reviewed against another base, so it is left out,
/// unless it is stacked directly on a pull request in the result.
fn on_applied_branch(run: &ApplyRun<'_>, commit: &str, mut merged: Vec<PullRequestInfo>) -> Vec<PullRequestInfo> {
    // A rebase merges several commits, and only the last is the pull request's merge commit.
    merged.sort_by_key(|pull_request| !is_merged_as(pull_request, commit));
    let is_bottom = |pull_request: &PullRequestInfo| {
        run.push.is_on(&pull_request.target)
            && pull_request.stack_target.as_ref().is_none_or(|trunk| *trunk == pull_request.target)
    };
    let mut stack = Vec::new();
    let mut next = merged.iter().position(is_bottom);
    while let Some(index) = next {
        let below = merged.remove(index);
        next = merged.iter().position(|above| {
            above.stack_target.is_some() && above.target == below.branch && is_merged_as(above, commit)
        });
        stack.push(below);
    }
    stack
}

/// Lists where the run's comments can be: the progress issue, then each merged pull request, oldest first.
pub fn comment_threads(run: &ApplyRun<'_>, unapplied_merges: &UnappliedMerges) -> Vec<Thread> {
    let pull_requests = unapplied_merges.merges.iter().filter_map(|merge| merge.thread_state.as_ref());
    let mut threads = vec![progress_thread(run)];
    threads.extend(pull_requests.map(|state| state.thread.clone()));
    // A rebase gives one pull request several commits.
    threads.dedup_by_key(|thread| thread.id);
    threads
}

/// The progress issue, as the place to approve a push that has no pull request.
fn progress_thread(run: &ApplyRun<'_>) -> Thread {
    Thread {
        id: run.progress_issue.id(),
        head: run.push.commit.clone(),
        author: run.ci.actor.clone().unwrap_or_default(),
        labels: run.progress_issue.issue.labels.clone(),
    }
}

/// Reads the state of the place for a refusal: the newest merged pull request, or else the progress issue.
pub fn for_refusal(
    run: &ApplyRun<'_>,
    unapplied_merges: &UnappliedMerges,
    refusal: &Report,
    approvers: &Approvers,
) -> Result<ThreadState> {
    let thread = match comment_threads(run, unapplied_merges).last().map(|newest| newest.id) {
        Some(ThreadId::PullRequest(number)) => run.forge.pull_request(number)?.thread(),
        Some(ThreadId::Issue(_)) | None => progress_thread(run),
    };
    let mut own_comments = JobComments::read(run.forge, thread.id, &run.comment_id)?;
    // The issue can still hold a record, and its label, for commits that were applied long ago.
    own_comments.record = own_comments.record.filter(|record| unapplied_merges.index_of(&record.head).is_some());
    own_comments.thread_state(run.forge, thread, refusal.labels(), approvers)
}

/// Reads who added the labels of each merged pull request and of each refusal.
pub fn read_labels(
    run: &ApplyRun<'_>,
    unapplied_merges: &mut UnappliedMerges,
    report: &Report,
    approvers: &Approvers,
) -> Result<()> {
    for thread_state in unapplied_merges
        .merges
        .iter_mut()
        .filter_map(|merge| merge.thread_state.as_mut())
        .chain(&mut unapplied_merges.refusals)
    {
        if let ThreadId::PullRequest(number) = thread_state.thread.id
            && !thread_state.thread.labels.is_empty()
        {
            // A label may have been removed while the plans ran.
            thread_state.thread.labels = run.forge.pull_request(number)?.labels;
        }
        job_comments::read_labels(run.forge, thread_state, report.labels(), approvers)?;
    }
    Ok(())
}

/// The reviews of `root` that were merged before `last`, newest first. A review shows all that its base has left
/// pending, so the search ends at the base of any that it has met.
pub fn earlier_reviews(
    forge: &dyn Forge,
    last: &Merge,
    root: &RootName,
    id: &str,
    ci: &CiEnvironment,
) -> Result<Vec<ThreadState>> {
    let base_of = |thread_state: &ThreadState| {
        thread_state.final_record().filter(|record| record.has_root(root)).map(|record| record.base.clone())
    };
    let mut bases: HashSet<String> = last.thread_state.iter().filter_map(base_of).collect();
    let mut seen: HashSet<ThreadId> = last.thread_state.iter().map(|thread_state| thread_state.thread.id).collect();
    let history = Checkout::open(ci.token.clone(), ci)
        .and_then(|checkout| checkout.repo.first_parents(&last.commit, None, MAX_EARLIER_COMMITS + 1))
        .inspect_err(|error| log::say(&format!("earlier merges are not looked at: {error:#}")));

    let mut found = Vec::new();
    for commit in history.unwrap_or_default().iter().skip(1) {
        if bases.contains(commit) {
            break;
        }
        if let Some(thread_state) = read(forge, commit, id)?.thread_state
            && let Some(base) = base_of(&thread_state)
            && seen.insert(thread_state.thread.id)
        {
            bases.insert(base);
            found.push(thread_state);
        }
    }
    Ok(found)
}
