//! Asks the forge which pull request made a commit, and reads its review. This module writes nothing and decides
//! nothing.

use std::collections::HashSet;

use anyhow::Result;

use super::run::ApplyRun;
use super::select::{Checkout, Range};
use super::threads::{self, Thread};
use crate::approval::{Backlog, ChangeRequest, Facts, Merge, Progress};
use crate::config::Approvers;
use crate::host::ci::CiEnvironment;
use crate::host::forge::Forge;
use crate::host::log;
use crate::names::RootName;
use crate::report::Report;
use crate::verdict::Evidence;

const MOST_EARLIER_COMMITS: usize = 50;

/// Reads the pull request that was merged as `commit`, without its label history. `id` is the review's `--id`.
pub fn read(forge: &dyn Forge, commit: &str, id: &str) -> Result<Merge> {
    let mut merge = Merge { commit: commit.to_owned(), facts: None };
    if let Some(request) = forge.merged_as(commit)? {
        merge.facts = Some(Thread::read(forge, request.number, id)?.without_labels(request));
    }
    Ok(merge)
}

/// Reads the unapplied merges and earlier refusals. Their labels are read later, after the plans.
pub fn backlog(run: &ApplyRun<'_>, range: &Range, progress: Progress) -> Result<Backlog> {
    let mut backlog = Backlog { merges: Vec::new(), refusals: Vec::new(), progress };
    for commit in &range.commits {
        let mut merge = read(run.forge, commit, run.review_id)?;
        merge.facts = merge.facts.filter(|facts| run.push.is_on(&facts.request.target));
        backlog.merges.push(merge);
    }
    for request in places(run, &backlog) {
        let thread = Thread::read(run.forge, request.number, &run.comment_id)?;
        if let Some(record) = &thread.record {
            backlog.refusals.push(thread.without_labels(ChangeRequest { head: record.head.clone(), ..request }));
        }
    }
    Ok(backlog)
}

/// Lists where the run's comments can be: the progress issue, then each merged pull request, oldest first.
pub fn places(run: &ApplyRun<'_>, backlog: &Backlog) -> Vec<ChangeRequest> {
    let (number, labels) = (run.logbook.issue.number, run.logbook.issue.labels.clone());
    let author = run.ci.actor.clone().unwrap_or_default();
    let mut places = vec![ChangeRequest { number, labels, author, ..ChangeRequest::default() }];
    places.extend(backlog.merges.iter().filter_map(|merge| Some(merge.facts.as_ref()?.request.clone())));
    // A rebase gives one request several commits.
    places.dedup_by_key(|request| request.number);
    places
}

/// Reads the state of the place for a refusal: the newest merged pull request, or else the progress issue.
pub fn for_refusal(run: &ApplyRun<'_>, backlog: &Backlog, refusal: &Report, approvers: &Approvers) -> Result<Facts> {
    let mut request = places(run, backlog).pop().unwrap_or_default();
    if request.is_merged {
        request = run.forge.change_request(request.number)?;
    }
    let mut thread = Thread::read(run.forge, request.number, &run.comment_id)?;
    // The issue can still hold a record, and its label, for commits that were applied long ago.
    thread.record = thread.record.filter(|record| backlog.place_of(&record.head).is_some());
    thread.facts(run.forge, request, refusal.labels(), approvers)
}

pub fn read_labels(run: &ApplyRun<'_>, backlog: &mut Backlog, report: &Report, approvers: &Approvers) -> Result<()> {
    for facts in backlog.merges.iter_mut().filter_map(|merge| merge.facts.as_mut()).chain(&mut backlog.refusals) {
        if facts.request.is_merged && !facts.request.labels.is_empty() {
            // A label may have been removed while the plans ran.
            facts.request.labels = run.forge.change_request(facts.request.number)?.labels;
        }
        threads::read_labels(run.forge, facts, report.labels(), approvers)?;
    }
    Ok(())
}

/// The reviews of `root` that were merged before `last`, newest first. A review shows all that its base has left
/// pending, so the search ends at the base of any that it has met.
pub fn earlier(forge: &dyn Forge, last: &Merge, root: &RootName, id: &str, ci: &CiEnvironment) -> Result<Vec<Facts>> {
    let base_of =
        |facts: &Facts| facts.final_record().filter(|record| record.has_root(root)).map(|record| record.base.clone());
    let mut bases: HashSet<String> = last.facts.iter().filter_map(base_of).collect();
    let mut numbers: HashSet<u64> = last.facts.iter().map(|facts| facts.request.number).collect();
    let history = Checkout::open(ci.token.clone(), ci)
        .and_then(|checkout| checkout.repo.first_parents(&last.commit, None, MOST_EARLIER_COMMITS + 1))
        .inspect_err(|error| log::say(&format!("earlier merges are not looked at: {error:#}")));

    let mut found = Vec::new();
    for commit in history.unwrap_or_default().iter().skip(1) {
        if bases.contains(commit) {
            break;
        }
        if let Some(facts) = read(forge, commit, id)?.facts
            && let Some(base) = base_of(&facts)
            && numbers.insert(facts.request.number)
        {
            bases.insert(base);
            found.push(facts);
        }
    }
    Ok(found)
}
