//! What plangate asks of a forge. It decides nothing.

use anyhow::Result;
use jiff::Timestamp;

use crate::approval::{Addition, ChangeRequest};

pub trait Forge {
    /// Its own time at its last answer.
    fn clock(&self) -> Option<Timestamp>;
    /// Where a browser finds the files of a commit, below the repository's address.
    fn files_path(&self, commit: &str) -> String;

    /// As it is now. A re-run's event has the labels and commit of its day.
    fn change_request(&self, number: u64) -> Result<ChangeRequest>;
    fn merged_as(&self, commit: &str) -> Result<Option<ChangeRequest>>;
    fn queue(&self, entry: &QueueEntry) -> Result<Queue>;
    fn tip(&self, branch: &str) -> Result<String>;
    fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>>;

    /// Ours that start with `marker`, oldest first. There is more than one only where two first runs raced.
    fn own_comments(&self, request: u64, marker: &str) -> Result<Vec<Comment>>;
    fn last_edit(&self, comment: &Comment) -> Result<LastEdit>;
    /// Leaves one comment that starts with `marker`, and makes `body` its text. `own` are those that were there.
    fn write_comment(&self, request: u64, marker: &str, own: &[Comment], body: &str) -> Result<()>;

    /// Of a label that is on the request; `None` where the history does not say.
    fn last_addition(&self, request: u64, label: &str) -> Result<Option<Addition>>;
    fn add_label(&self, request: u64, label: &str) -> Result<()>;
    fn remove_label(&self, request: u64, label: &str) -> Result<()>;

    fn can_write(&self, login: &str) -> Result<bool>;
    /// `team` is `org/name`.
    fn is_in_team(&self, login: &str, team: &str) -> Result<bool>;

    /// Ours that starts with `marker`, open or closed; the oldest, should there be several.
    fn own_issue(&self, marker: &str) -> Result<Option<Issue>>;
    fn open_issue(&self, marker: &str, title: &str, body: &str) -> Result<()>;
    fn update_issue(&self, issue: &Issue) -> Result<()>;
}

#[derive(Clone)]
pub struct Comment {
    pub body: String,
    pub updated_at: Timestamp,
    pub(super) id: u64,
    pub(super) global_id: Option<String>,
    pub(super) author: String,
}

pub enum LastEdit {
    /// Also where the forge cannot tell.
    Ours,
    SomeoneElses,
    /// The comment has changed since it was read.
    Newer,
}

pub struct Issue {
    pub number: u64,
    pub body: String,
    pub is_open: bool,
    pub labels: Vec<String>,
}

/// A commit that waits in a merge queue.
pub struct QueueEntry {
    pub head: String,
    pub head_ref: String,
    /// It can be the entry before this one.
    pub parent: String,
    pub target: String,
}

pub struct Queue {
    /// The requests that the queued commit holds.
    pub requests: Vec<u64>,
    /// The commit of the target branch that they are queued on.
    pub base: String,
}
