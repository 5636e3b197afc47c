//! The operations that plangate needs from a forge. A forge reads and writes, but makes no decisions.

use std::time::Duration;

use jiff::Timestamp;

use super::error::ForgeResult;
use super::statuses::{CommitStatus, NewStatus};
use super::suggestions::SuggestionApi;
use crate::approval::{LabelAddition, PullRequestInfo, WriteAccess};
use crate::names::{IssueNumber, PullRequestNumber, ThreadId};
use crate::requirement::Statement;

/// One repository on a forge. "Own" comments and issues were written by the token's account, and a `marker` is the
/// first line by which plangate recognises them.
pub trait Forge {
    /// The time on the forge's clock when the forge last answered.
    fn clock(&self) -> Option<Timestamp>;
    /// Lets time pass on the forge.
    fn wait(&self, duration: Duration) {
        std::thread::sleep(duration);
    }
    /// Where a browser finds the files of a commit, below the repository's address.
    fn files_path(&self, commit: &str) -> String;

    /// The pull request as it is now. The event of a re-run still has the labels and commit of the first run.
    fn pull_request(&self, number: PullRequestNumber) -> ForgeResult<PullRequestInfo>;
    /// The merged pull requests that `commit` belongs to, into any branch.
    fn merged_with(&self, commit: &str) -> ForgeResult<Vec<PullRequestInfo>>;
    /// The result of `merged_with` for each of `commits`, which are newest first. The branch has `later_commits` more.
    fn merged_with_each(&self, commits: &[String], later_commits: usize) -> ForgeResult<Vec<Vec<PullRequestInfo>>>;
    /// Whether `merged_with` can be empty for a while after a merge.
    fn links_merges_late(&self) -> bool;
    /// Whether every team needs the commit status, because it is what the branch rules require.
    fn needs_status(&self) -> bool;
    /// The pull requests that a commit in the merge queue contains.
    fn queue(&self, entry: &QueueEntry) -> ForgeResult<QueuedPullRequests>;
    /// The commit that `branch` points to now.
    fn tip(&self, branch: &str) -> ForgeResult<String>;
    /// Whether a check of `commit` that started after `time` has failed, or `None` if the forge does not tell.
    fn has_failed_check_since(&self, commit: &str, time: Timestamp) -> Option<bool>;
    /// The history of the status called `name` on `commit`.
    fn statuses(&self, commit: &str, name: &str) -> ForgeResult<Vec<CommitStatus>>;
    /// Sets a status on `commit`, and returns the id of that entry in its history.
    fn set_status(&self, commit: &str, status: &NewStatus<'_>) -> ForgeResult<u64>;
    /// The open pull requests whose head is `commit`.
    fn open_with_head(&self, commit: &str) -> ForgeResult<Vec<PullRequestInfo>>;
    /// The contents of the file at `path` in `commit`, or `None` if there is no such file.
    fn file(&self, commit: &str, path: &str) -> ForgeResult<Option<Vec<u8>>>;

    /// plangate's comments that start with `marker`, oldest first. There are several only if two first runs raced.
    fn own_comments(&self, thread: ThreadId, marker: &str) -> ForgeResult<Vec<Comment>> {
        Ok(Comment::with_marker(&self.all_own_comments(thread)?, marker))
    }
    /// plangate's comments with any marker, oldest first.
    fn all_own_comments(&self, thread: ThreadId) -> ForgeResult<Vec<Comment>>;
    /// The result of `all_own_comments` for each of `pull_requests`.
    fn all_own_comments_of_each(&self, pull_requests: &[PullRequestInfo]) -> ForgeResult<Vec<Vec<Comment>>>;
    /// plangate's comments on the other open pull requests into the same branch as `own`, as far as a few calls reach.
    fn other_open_reviews(&self, own: &PullRequestInfo) -> ForgeResult<OpenReviews>;
    /// Who edited the comment last.
    fn last_edit(&self, comment: &Comment) -> ForgeResult<LastEdit> {
        Ok(self.last_edit_of_each(&[comment])?.remove(0))
    }
    /// The result of `last_edit` for each of `comments`.
    fn last_edit_of_each(&self, comments: &[&Comment]) -> ForgeResult<Vec<LastEdit>>;
    /// Leaves exactly one comment that starts with `marker`, with `body` as its text. `own` is the earlier result of
    /// `own_comments`.
    fn write_comment(&self, thread: ThreadId, marker: &str, own: &[Comment], body: &str) -> ForgeResult<()>;
    fn delete_comment(&self, comment: &Comment) -> ForgeResult<()>;

    /// The calls for suggestions, if the forge can commit a suggestion.
    fn suggestions(&self) -> Option<&dyn SuggestionApi> {
        None
    }

    /// Who last added a label that is on the thread, and when. Returns `None` if the history does not say.
    fn last_addition(&self, thread: ThreadId, label: &str) -> ForgeResult<Option<LabelAddition>>;
    /// The result of `last_addition` for each thread and label.
    fn last_addition_of_each(&self, labels: &[(ThreadId, String)]) -> ForgeResult<Vec<Option<LabelAddition>>>;
    fn add_label(&self, thread: ThreadId, label: &str) -> ForgeResult<()>;
    fn remove_label(&self, thread: ThreadId, label: &str) -> ForgeResult<()>;

    /// The reviews that approve, ask for changes or were dismissed.
    fn reviews(&self, number: PullRequestNumber) -> ForgeResult<Vec<SubmittedReview>>;
    /// The comments that stand for a review. An edited comment is left out, since any writer can edit it.
    fn approving_comments(&self, thread: ThreadId) -> ForgeResult<Vec<SubmittedReview>>;

    /// Whether the user has write access to the repository.
    fn write_access(&self, login: &str) -> ForgeResult<WriteAccess>;
    /// Whether the user is a member of `team`, which is written as `org/name`.
    fn is_in_team(&self, login: &str, team: &str) -> ForgeResult<bool>;

    /// plangate's issue that starts with `marker`, open or closed. If there are several, the oldest is returned.
    fn own_issue(&self, marker: &str) -> ForgeResult<Option<Issue>>;
    fn open_issue(&self, marker: &str, title: &str, body: &str) -> ForgeResult<()>;
    /// Writes the issue's body and whether it is open. The labels are not written.
    fn update_issue(&self, issue: &Issue) -> ForgeResult<()>;
}

/// A comment that plangate wrote on a pull request or an issue.
#[derive(Clone)]
pub struct Comment {
    pub body: String,
    pub updated_at: Timestamp,
    pub id: u64,
    /// The comment's id in GitHub's GraphQL API.
    pub global_id: Option<String>,
    pub author: String,
}

impl Comment {
    /// The comment's first line.
    pub fn marker(&self) -> &str {
        self.body.lines().next().unwrap_or_default()
    }

    /// Those of `comments` that start with `marker`.
    pub fn with_marker(comments: &[Self], marker: &str) -> Vec<Self> {
        comments.iter().filter(|comment| comment.marker() == marker).cloned().collect()
    }
}

/// plangate's comments on open pull requests.
pub struct OpenReviews {
    pub comments: Vec<(PullRequestNumber, Vec<Comment>)>,
    /// Whether every open pull request is in the list.
    pub is_whole: bool,
}

/// Who edited a comment last. The record in a comment that someone else edited may be forged.
pub enum LastEdit {
    /// plangate wrote the current text, or the forge cannot tell who did.
    Ours,
    SomeoneElses,
    /// The comment has changed since it was read.
    Newer,
}

/// A review as the forge lists it, or a comment that stands for a review.
#[derive(Clone)]
pub struct SubmittedReview {
    pub by: String,
    /// The account belongs to an app, or is the one that plangate's token belongs to.
    pub is_by_bot: bool,
    /// Gitea marks the review as one by someone who can write code.
    pub is_official: bool,
    pub at: Timestamp,
    /// This is `None` for a review that asks for changes or was dismissed.
    pub statement: Option<Statement>,
}

/// An issue that plangate opened.
#[derive(Clone)]
pub struct Issue {
    pub number: IssueNumber,
    pub body: String,
    pub is_open: bool,
    pub labels: Vec<String>,
}

/// A commit that waits in a merge queue.
pub struct QueueEntry {
    pub head: String,
    /// The queue's temporary ref, which ends in `pr-NUMBER-PARENT`.
    pub head_ref: String,
    /// The commit that `head` is built on, which can be the previous entry of the queue.
    pub parent: String,
    /// The name of the branch that the queue merges into.
    pub target: String,
}

/// What a commit in a merge queue would merge.
pub struct QueuedPullRequests {
    /// The numbers of the pull requests that the queued commit contains.
    pub numbers: Vec<PullRequestNumber>,
    /// The commit of the target branch that the pull requests are queued on.
    pub base: String,
}
