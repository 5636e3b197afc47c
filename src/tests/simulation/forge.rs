//! A forge in memory, with one branch.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::approval::{LabelAddition, PullRequestInfo, WriteAccess};
use crate::host::forge::{
    Comment, CommitStatus, Forge, ForgeResult, Issue, LastEdit, NewStatus, OpenReviews, QueueEntry, QueuedPullRequests,
    SubmittedReview,
};
use crate::names::{IssueNumber, PullRequestNumber, ThreadId};

#[derive(Default)]
pub struct MemoryForge(RefCell<ForgeState>);

#[derive(Default)]
pub struct ForgeState {
    seconds: i64,
    last_number: u64,
    pub pull_requests: BTreeMap<u64, PullRequestInfo>,
    pub issue: Option<Issue>,
    /// Each comment, with the number of its thread.
    pub comments: Vec<(u64, Comment)>,
    labels: BTreeMap<(u64, String), LabelAddition>,
    /// How many more calls are answered, if the forge is about to fail or the run is killed.
    pub calls_left: Option<usize>,
}

impl ForgeState {
    pub fn new_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn tick(&mut self) -> Timestamp {
        self.seconds += 1;
        Timestamp::from_second(self.seconds).unwrap()
    }

    pub fn add_label(&mut self, number: u64, label: &str) {
        let addition = LabelAddition { by: "writer".into(), at: self.tick() };
        self.labels.insert((number, label.to_owned()), addition);
    }

    fn labels_on(&self, number: u64) -> Vec<String> {
        self.labels.keys().filter(|(thread, _)| *thread == number).map(|(_, label)| label.clone()).collect()
    }

    fn pull_request(&self, number: u64) -> PullRequestInfo {
        PullRequestInfo { labels: self.labels_on(number), ..self.pull_requests[&number].clone() }
    }

    fn comments_on(&self, thread: ThreadId) -> Vec<Comment> {
        let own = self.comments.iter().filter(|(number, _)| *number == thread.number());
        own.map(|(_, comment)| comment.clone()).collect()
    }
}

impl MemoryForge {
    pub fn state(&self) -> RefMut<'_, ForgeState> {
        self.0.borrow_mut()
    }

    /// The state, for one call of plangate's.
    fn call(&self) -> ForgeResult<RefMut<'_, ForgeState>> {
        let mut state = self.state();
        if state.calls_left == Some(0) {
            return Err(anyhow::anyhow!("the forge does not answer").into());
        }
        state.calls_left = state.calls_left.map(|left| left - 1);
        Ok(state)
    }
}

impl Forge for MemoryForge {
    fn clock(&self) -> Option<Timestamp> {
        Some(self.state().tick())
    }

    fn wait(&self, _: Duration) {}

    fn has_failed_check_since(&self, _: &str, _: Timestamp) -> Option<bool> {
        None
    }

    fn delete_comment(&self, deleted: &Comment) -> ForgeResult<()> {
        self.call()?.comments.retain(|(_, comment)| comment.id != deleted.id);
        Ok(())
    }

    fn files_path(&self, commit: &str) -> String {
        commit.to_owned()
    }

    fn pull_request(&self, number: PullRequestNumber) -> ForgeResult<PullRequestInfo> {
        Ok(self.call()?.pull_request(number.0))
    }

    fn merged_with(&self, commit: &str) -> ForgeResult<Vec<PullRequestInfo>> {
        let state = self.call()?;
        let merged = state.pull_requests.iter().filter(|(_, pull)| pull.merge_commit.as_deref() == Some(commit));
        Ok(merged.map(|(number, _)| state.pull_request(*number)).collect())
    }

    fn merged_with_each(&self, commits: &[String], _: usize) -> ForgeResult<Vec<Vec<PullRequestInfo>>> {
        commits.iter().map(|commit| self.merged_with(commit)).collect()
    }

    fn links_merges_late(&self) -> bool {
        false
    }

    fn needs_status(&self) -> bool {
        false
    }

    fn queue(&self, _: &QueueEntry) -> ForgeResult<QueuedPullRequests> {
        panic!("an apply asks about no merge queue")
    }

    fn tip(&self, _: &str) -> ForgeResult<String> {
        panic!("git knows the tip")
    }

    fn statuses(&self, _: &str, _: &str) -> ForgeResult<Vec<CommitStatus>> {
        panic!("an apply reads no status")
    }

    fn set_status(&self, _: &str, _: &NewStatus<'_>) -> ForgeResult<u64> {
        panic!("an apply sets no status")
    }

    fn open_with_head(&self, _: &str) -> ForgeResult<Vec<PullRequestInfo>> {
        panic!("an apply asks about no open pull request")
    }

    fn file(&self, _: &str, _: &str) -> ForgeResult<Option<Vec<u8>>> {
        panic!("git has the files")
    }

    fn all_own_comments(&self, thread: ThreadId) -> ForgeResult<Vec<Comment>> {
        Ok(self.call()?.comments_on(thread))
    }

    fn all_own_comments_of_each(&self, pull_requests: &[PullRequestInfo]) -> ForgeResult<Vec<Vec<Comment>>> {
        pull_requests.iter().map(|pull_request| self.all_own_comments(pull_request.thread_id())).collect()
    }

    fn other_open_reviews(&self, _: &PullRequestInfo) -> ForgeResult<OpenReviews> {
        panic!("an apply asks about no open pull request")
    }

    fn last_edit_of_each(&self, comments: &[&Comment]) -> ForgeResult<Vec<LastEdit>> {
        Ok(comments.iter().map(|_| LastEdit::Ours).collect())
    }

    fn write_comment(&self, thread: ThreadId, marker: &str, _: &[Comment], body: &str) -> ForgeResult<()> {
        let mut state = self.call()?;
        let (updated_at, id) = (state.tick(), state.seconds.unsigned_abs());
        state.comments.retain(|(number, comment)| (*number, comment.marker()) != (thread.number(), marker));
        let comment = Comment { body: body.to_owned(), updated_at, id, global_id: None, author: "bot".into() };
        state.comments.push((thread.number(), comment));
        Ok(())
    }

    fn last_addition(&self, thread: ThreadId, label: &str) -> ForgeResult<Option<LabelAddition>> {
        Ok(self.call()?.labels.get(&(thread.number(), label.to_owned())).cloned())
    }

    fn last_addition_of_each(&self, labels: &[(ThreadId, String)]) -> ForgeResult<Vec<Option<LabelAddition>>> {
        labels.iter().map(|(thread, label)| self.last_addition(*thread, label)).collect()
    }

    fn add_label(&self, _: ThreadId, _: &str) -> ForgeResult<()> {
        panic!("an apply adds no label")
    }

    fn remove_label(&self, thread: ThreadId, label: &str) -> ForgeResult<()> {
        self.call()?.labels.remove(&(thread.number(), label.to_owned()));
        Ok(())
    }

    fn reviews(&self, _: PullRequestNumber) -> ForgeResult<Vec<SubmittedReview>> {
        panic!("the policy asks for no reviews")
    }

    fn approving_comments(&self, _: ThreadId) -> ForgeResult<Vec<SubmittedReview>> {
        panic!("the policy asks for no reviews")
    }

    fn write_access(&self, login: &str) -> ForgeResult<WriteAccess> {
        Ok(if login == "writer" { WriteAccess::Yes } else { WriteAccess::No })
    }

    fn is_in_team(&self, _: &str, _: &str) -> ForgeResult<bool> {
        panic!("the policy names no team")
    }

    fn own_issue(&self, _: &str) -> ForgeResult<Option<Issue>> {
        let state = self.call()?;
        Ok(state.issue.clone().map(|issue| Issue { labels: state.labels_on(issue.number.0), ..issue }))
    }

    fn open_issue(&self, _: &str, _: &str, body: &str) -> ForgeResult<()> {
        let mut state = self.call()?;
        let number = IssueNumber(state.new_number());
        state.issue = Some(Issue { number, body: body.to_owned(), is_open: true, labels: Vec::new() });
        Ok(())
    }

    fn update_issue(&self, issue: &Issue) -> ForgeResult<()> {
        self.call()?.issue = Some(issue.clone());
        Ok(())
    }
}
