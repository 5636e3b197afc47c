//! A repository in memory, whose reviews and applies run plangate's own code for every decision.

use std::cell::RefCell;
use std::collections::BTreeMap;

use anyhow::Result;

use super::engines::{ModelEngines, RootPlans, changes_root, review_plans};
use super::estate::{Estate, output_in};
use super::forge::MemoryForge;
use super::oracle::Oracle;
use crate::apply::applier::{self, Applied};
use crate::apply::history::BranchHistory;
use crate::apply::progress::JobScope;
use crate::apply::publish;
use crate::apply::push::{ApplyError, Push};
use crate::apply::rerun::WorkflowJob;
use crate::apply::run::{ApplyJob, ApplyRun};
use crate::approval::{self, PublishDecision, PullRequestInfo, RecordedRun, RunContext};
use crate::flow::approve::{self, DecidedReview};
use crate::flow::job_comments::JobComments;
use crate::flow::select::Selection;
use crate::host::forge::Forge;
use crate::names::PullRequestNumber;
use crate::output::{ReportKind, View, comment};
use crate::redact::JobOptions;
use crate::report::Commits;
use crate::tests::common::histories::*;
use crate::tests::harness::selection_with;

const ID: &str = "default";

pub struct Simulation {
    /// The source at each commit of the branch.
    pub main: Vec<Settings>,
    pub forge: MemoryForge,
    pub estate: RefCell<Estate>,
    pub oracle: RefCell<Oracle>,
    pub after_merge: Selection,
    for_review: Selection,
    edits: BTreeMap<u64, Settings>,
    has_had_full_run: bool,
}

fn commit_id(index: usize) -> String {
    format!("commit-{index}")
}

pub fn commit_index(id: &str) -> usize {
    id.strip_prefix("commit-").unwrap().parse().unwrap()
}

impl Simulation {
    pub fn new(history: &History) -> Self {
        let (source, selection) = (first_settings(), || selection_with(history.policy()).unwrap());
        Self {
            forge: MemoryForge::default(),
            estate: Estate::of(&source).into(),
            oracle: Oracle::new(history.holds_data, &source).into(),
            after_merge: selection().after_merge(),
            for_review: selection(),
            edits: BTreeMap::new(),
            has_had_full_run: false,
            main: vec![source],
        }
    }

    fn tip_with(&self, edit: &Settings) -> Settings {
        self.main.last().unwrap().iter().chain(edit).map(|(key, value)| (*key, *value)).collect()
    }

    /// The plans of the roots that `head` changes, and of `app` if `net`'s output changes.
    fn plans_for_review(&self, head: &Settings) -> Vec<RootPlans> {
        let (base, estate) = (self.main.last().unwrap(), self.estate.borrow());
        let output_on = |side| if changes_root(base, head, "net") { output_in(side) } else { estate.net_output() };
        let is_affected =
            |root: &&str| changes_root(base, head, root) || (*root == "app" && output_on(head) != estate.net_output());
        let plans_of = |root| {
            let [base, head] = [base, head].map(|side| estate.plan(root, side, output_on(side)));
            self.oracle.borrow_mut().note_plan(root, &head);
            RootPlans { root, head: Some(head), base: Some(base) }
        };
        ROOTS.into_iter().filter(is_affected).map(plans_of).collect()
    }

    /// The steps of `command::apply`, with the model in place of git and the engines.
    fn run_apply(&self, request: &ApplyRequest, is_killed: &mut bool) -> Result<DecidedReview, ApplyError> {
        let only = if let Trigger::ByHand(root) = request.trigger { root } else { None };
        let job = ApplyJob {
            forge: &self.forge,
            history: self,
            workflow: Some(request),
            review_id: ID,
            name: only.unwrap_or(ID).into(),
            scope: JobScope { settings: ID.into(), dirs: Vec::from_iter(only.map(str::to_owned)) },
            base: None,
            actor: "author".into(),
            run_id: None,
            repository_url: None,
        };
        let push = Push {
            branch: "main".into(),
            is_on_default_branch: true,
            commit: commit_id(request.commit),
            before: Some(commit_id(request.commit - 1)),
            is_by_hand: matches!(request.trigger, Trigger::ByHand(_)),
            is_rerun: request.is_rerun,
        };
        let (mut run, policy) = (ApplyRun::start(&job, push)?, &self.after_merge.config.policy);
        let source = self.main[commit_index(&run.push.commit)].clone();
        let mut engines =
            ModelEngines { world: self, source, fault: request.fault, locked: BTreeMap::new(), is_killed: false };
        let applied = match run.has_nothing_to_do() {
            true => Ok(Applied::already()),
            false => run.read_new_merges().and_then(|()| {
                let preview = engines.preview(&run, only);
                applier::apply(&mut run, preview, &mut engines, policy)
            }),
        };
        let applied = applied.unwrap_or_else(|error| Applied::stopped(&mut run, &error));
        *is_killed = engines.is_killed;
        Ok(publish::to_forge(
            &mut run,
            &applied,
            policy,
            &mut View { report_kind: ReportKind::Apply, ..View::default() },
        ))
    }
}

impl World for Simulation {
    fn open_pull_request(&mut self, edit: &Settings) -> u64 {
        let mut forge = self.forge.state();
        let number = forge.new_number();
        let pull_request = PullRequestInfo {
            number: PullRequestNumber(number),
            head: format!("head-{number}"),
            target: "main".into(),
            author: "author".into(),
            ..PullRequestInfo::default()
        };
        forge.pull_requests.insert(number, pull_request);
        self.edits.insert(number, edit.clone());
        number
    }

    fn review(&mut self, number: u64) -> i32 {
        let pull_request = self.forge.pull_request(PullRequestNumber(number)).unwrap();
        let (thread, head) = (pull_request.thread_id(), pull_request.head.clone());
        self.for_review.job = Some(JobOptions { id: ID.into(), head: head.clone(), ..JobOptions::default() });
        let plans = self.plans_for_review(&self.tip_with(&self.edits[&number]));
        let (mut reviewed, policy) = (review_plans(&self.for_review, &plans), &self.for_review.config.policy);

        let own = JobComments::read(&self.forge, thread, ID).unwrap();
        let labels = reviewed.report.labels();
        let state = own.thread_state(&self.forge, pull_request.thread(), labels, &policy.approvers).unwrap();
        let base = commit_id(self.main.len() - 1);
        let context = RunContext {
            id: ID,
            commits: &Commits { base, base_name: "main".into(), head, ..Commits::default() },
            run: RecordedRun::default(),
            is_queued: false,
            policy,
            label_just_added: None,
            state_options: None,
        };
        let decision = approval::decide_approvals(&reviewed.report, &context, &pull_request, &state);
        let PublishDecision::Write(writes) = decision.to_publish else { panic!("the review writes nothing") };
        writes.void_labels.iter().for_each(|label| self.forge.remove_label(thread, label).unwrap());
        if let Some(draft) = writes.comment {
            let record = draft.record(comment::record_limit(comment::MAX_LENGTH));
            let body = comment::body(ID, &record, &reviewed.report, &View::default());
            let text = comment::assemble(ID, &record, "", &body);
            self.forge.write_comment(thread, &approval::marker(ID), &own.comments, &text).unwrap();
        }
        self.oracle.borrow_mut().note_end_of_job(&self.forge.state());
        reviewed.report.approvals = decision.approvals;
        approve::without_labels(reviewed).verdict.exit_code().into()
    }

    fn label(&mut self, number: u64, label: &str) {
        self.forge.state().add_label(number, label);
        self.oracle.borrow_mut().note_label(&self.forge.state(), number);
    }

    fn merge(&mut self, number: u64) {
        self.push(&self.edits[&number].clone());
        let mut forge = self.forge.state();
        let pull_request = forge.pull_requests.get_mut(&number).unwrap();
        (pull_request.is_merged, pull_request.merge_commit) = (true, Some(commit_id(self.main.len() - 1)));
        self.oracle.borrow_mut().note_accepted(&forge, number);
    }

    fn push(&mut self, edit: &Settings) {
        self.main.push(self.tip_with(edit));
    }

    fn drift(&mut self, root: &'static str, resource: &'static str, drift: Drift) {
        self.estate.borrow_mut().drift(root, resource, drift);
    }

    fn apply(&mut self, request: &ApplyRequest) -> Option<(i32, Vec<String>)> {
        if let Some((_, Fault::ForgeFailsAfter(calls))) = request.fault {
            self.forge.state().calls_left = Some(calls);
        }
        let mut is_killed = false;
        let ended = self.run_apply(request, &mut is_killed);
        let has_lost_forge = self.forge.state().calls_left.take() == Some(0);
        self.oracle.borrow_mut().note_end_of_job(&self.forge.state());
        // A run for one root knows nothing of the others until a run for all of them has saved its progress.
        self.has_had_full_run |= !matches!(request.trigger, Trigger::ByHand(Some(_))) && !has_lost_forge;
        let DecidedReview { report, verdict } = match ended {
            _ if is_killed => return None,
            Ok(decided) => decided,
            Err(ApplyError::UnfitCommit(_)) => return Some((3, Vec::new())),
            Err(ApplyError::Failed(error)) => {
                assert!(has_lost_forge, "{error:#}");
                return Some((1, Vec::new()));
            }
        };
        // A run that cannot write the issue has to fail, and that failure is its report.
        if self.has_had_full_run && (!has_lost_forge || verdict.passes()) {
            let (issue, source) = (self.open_issue().map(|(_, text)| text), self.main.last().unwrap());
            self.oracle.borrow().check_nothing_is_forgotten(source, &self.estate.borrow(), issue.as_deref());
        }
        let result_of = |root: &crate::report::RootReport| {
            format!("{} {}", root.name, serde_json::to_value(root.result).unwrap().as_str().unwrap())
        };
        Some((verdict.exit_code().into(), report.roots.iter().map(result_of).collect()))
    }

    fn open_issue(&self) -> Option<(u64, String)> {
        self.forge.state().issue.clone().filter(|issue| issue.is_open).map(|issue| (issue.number.0, issue.body))
    }

    fn repair_state(&mut self, root: &'static str) {
        let estate = self.estate.get_mut();
        estate.states.extend(estate.unsaved.remove_entry(root));
    }

    fn objects(&self) -> (Vec<String>, usize) {
        (self.estate.borrow().describe(), self.estate.borrow().created)
    }
}

impl BranchHistory for Simulation {
    fn find(&self, name: &str) -> Result<Option<String>> {
        Ok(Some(name.to_owned()))
    }

    fn descends_from(&self, later: &str, earlier: &str) -> Result<bool> {
        Ok(commit_index(later) >= commit_index(earlier))
    }

    fn first_parents(&self, commit: &str, since: Option<&str>, most: usize) -> Result<Vec<String>> {
        let oldest = since.map_or(0, |since| commit_index(since) + 1);
        Ok((oldest..=commit_index(commit)).rev().take(most).map(commit_id).collect())
    }

    fn tip(&self, _: &Push) -> Result<String> {
        Ok(commit_id(self.main.len() - 1))
    }
}

impl WorkflowJob for ApplyRequest {
    fn obstacle_to(&self, _: &str, _: &str) -> Result<Option<String>> {
        Ok(matches!(self.trigger, Trigger::Rerun { has_built_file: true, .. }).then(|| "a file was built".into()))
    }
}
