//! Asks the forge which pull request made a commit, and reads its review. This module writes nothing and decides
//! nothing.

use std::collections::HashSet;

use anyhow::Result;

use super::job_comments::{self, JobComments};
use super::run::ApplyRun;
use super::select::{Checkout, CommitRange};
use crate::approval::{ApplyProgress, Merge, PullRequestInfo, PullRequestState, UnappliedMerges};
use crate::config::Approvers;
use crate::host::ci::CiEnvironment;
use crate::host::forge::Forge;
use crate::host::log;
use crate::names::RootName;
use crate::report::Report;
use crate::verdict::ReviewEvidence;

const MOST_EARLIER_COMMITS: usize = 50;

/// Reads the pull request that was merged as `commit`, without its label history. `id` is the review's `--id`.
pub fn read(forge: &dyn Forge, commit: &str, id: &str) -> Result<Merge> {
    let mut merge = Merge { commit: commit.to_owned(), pull_request_state: None };
    if let Some(request) = forge.merged_as(commit)? {
        merge.pull_request_state = Some(JobComments::read(forge, request.number, id)?.without_labels(request));
    }
    Ok(merge)
}

/// Reads the unapplied merges and earlier refusals. Their labels are read later, after the plans.
pub fn unapplied_merges(run: &ApplyRun<'_>, range: &CommitRange, progress: ApplyProgress) -> Result<UnappliedMerges> {
    let mut unapplied_merges = UnappliedMerges { merges: Vec::new(), refusals: Vec::new(), progress };
    for commit in &range.commits {
        let mut merge = read(run.forge, commit, run.review_id)?;
        merge.pull_request_state =
            merge.pull_request_state.filter(|pull_request_state| run.push.is_on(&pull_request_state.request.target));
        unapplied_merges.merges.push(merge);
    }
    for request in comment_targets(run, &unapplied_merges) {
        let thread = JobComments::read(run.forge, request.number, &run.comment_id)?;
        if let Some(record) = &thread.record {
            unapplied_merges
                .refusals
                .push(thread.without_labels(PullRequestInfo { head: record.head.clone(), ..request }));
        }
    }
    Ok(unapplied_merges)
}

/// Lists where the run's comments can be: the progress issue, then each merged pull request, oldest first.
pub fn comment_targets(run: &ApplyRun<'_>, unapplied_merges: &UnappliedMerges) -> Vec<PullRequestInfo> {
    let (number, labels) = (run.progress_issue.issue.number, run.progress_issue.issue.labels.clone());
    let author = run.ci.actor.clone().unwrap_or_default();
    let mut places = vec![PullRequestInfo { number, labels, author, ..PullRequestInfo::default() }];
    places.extend(
        unapplied_merges.merges.iter().filter_map(|merge| Some(merge.pull_request_state.as_ref()?.request.clone())),
    );
    // A rebase gives one request several commits.
    places.dedup_by_key(|request| request.number);
    places
}

/// Reads the state of the place for a refusal: the newest merged pull request, or else the progress issue.
pub fn for_refusal(
    run: &ApplyRun<'_>,
    unapplied_merges: &UnappliedMerges,
    refusal: &Report,
    approvers: &Approvers,
) -> Result<PullRequestState> {
    let mut request = comment_targets(run, unapplied_merges).pop().unwrap_or_default();
    if request.is_merged {
        request = run.forge.change_request(request.number)?;
    }
    let mut thread = JobComments::read(run.forge, request.number, &run.comment_id)?;
    // The issue can still hold a record, and its label, for commits that were applied long ago.
    thread.record = thread.record.filter(|record| unapplied_merges.index_of(&record.head).is_some());
    thread.pull_request_state(run.forge, request, refusal.labels(), approvers)
}

pub fn read_labels(
    run: &ApplyRun<'_>,
    unapplied_merges: &mut UnappliedMerges,
    report: &Report,
    approvers: &Approvers,
) -> Result<()> {
    for pull_request_state in unapplied_merges
        .merges
        .iter_mut()
        .filter_map(|merge| merge.pull_request_state.as_mut())
        .chain(&mut unapplied_merges.refusals)
    {
        if pull_request_state.request.is_merged && !pull_request_state.request.labels.is_empty() {
            // A label may have been removed while the plans ran.
            pull_request_state.request.labels = run.forge.change_request(pull_request_state.request.number)?.labels;
        }
        job_comments::read_labels(run.forge, pull_request_state, report.labels(), approvers)?;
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
) -> Result<Vec<PullRequestState>> {
    let base_of = |pull_request_state: &PullRequestState| {
        pull_request_state.final_record().filter(|record| record.has_root(root)).map(|record| record.base.clone())
    };
    let mut bases: HashSet<String> = last.pull_request_state.iter().filter_map(base_of).collect();
    let mut numbers: HashSet<u64> =
        last.pull_request_state.iter().map(|pull_request_state| pull_request_state.request.number).collect();
    let history = Checkout::open(ci.token.clone(), ci)
        .and_then(|checkout| checkout.repo.first_parents(&last.commit, None, MOST_EARLIER_COMMITS + 1))
        .inspect_err(|error| log::say(&format!("earlier merges are not looked at: {error:#}")));

    let mut found = Vec::new();
    for commit in history.unwrap_or_default().iter().skip(1) {
        if bases.contains(commit) {
            break;
        }
        if let Some(pull_request_state) = read(forge, commit, id)?.pull_request_state
            && let Some(base) = base_of(&pull_request_state)
            && numbers.insert(pull_request_state.request.number)
        {
            bases.insert(base);
            found.push(pull_request_state);
        }
    }
    Ok(found)
}
