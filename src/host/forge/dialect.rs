//! The points at which GitHub's REST API and Gitea's differ.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::{ForgeResult, none_on_status};
use super::http::{ForgeClient, encode_segment};
use super::interface::{Comment, LastEdit, QueueEntry, QueuedPullRequests};
use super::pages::{self, Paging};
use super::wire;
use crate::approval::WriteAccess;
use crate::names::{PullRequestNumber, ThreadId};

/// The addition or removal of a label, in a pull request's history.
pub struct LabelEvent {
    /// The number of the issue or the pull request.
    pub number: u64,
    pub label: String,
    pub is_addition: bool,
    pub by: Option<String>,
    pub at: Timestamp,
}

impl LabelEvent {
    pub fn is_about(&self, thread: ThreadId, label: &str) -> bool {
        self.number == thread.number() && self.label.eq_ignore_ascii_case(label)
    }
}

/// One forge's variant of the GitHub-style REST API. `rest.rs` implements `Forge` for every `RestDialect`.
pub trait RestDialect {
    /// The part of a file's browser address between the repository and the commit, such as `blob`.
    const FILES_PATH: &str;
    /// The query that filters issues by author, without the final `=LOGIN`.
    const ISSUE_AUTHOR_QUERY: &str;
    /// The JSON pointer to the commit id in the API's description of a branch.
    const TIP_POINTER: &str;
    /// Whether `pulls_with` can be empty for a while after a merge.
    const LINKS_MERGES_LATE: bool;
    /// Whether every team needs the commit status, because it is what the branch rules require.
    const NEEDS_STATUS: bool;
    /// The query that sorts pull requests by their last update, newest first.
    const LAST_UPDATED_FIRST: &str;
    /// What to add to a query of the repository's comments to get the newest first, if the forge can do that.
    const NEWEST_COMMENTS_FIRST: &str;
    /// Whether a `suggestion` fence in a comment on a line can be committed with a click.
    const HAS_SUGGESTIONS: bool;
    const PAGING: Paging;

    fn http(&self) -> &ForgeClient;
    /// Reads every page of the list at `path`.
    fn list<T: DeserializeOwned>(&self, path: &str) -> ForgeResult<Vec<T>> {
        pages::list(self.http(), path, &Self::PAGING)
    }
    /// The login of the account that the token belongs to.
    fn login(&self) -> ForgeResult<&str>;
    /// The pull requests that the forge associates with `commit`.
    fn pulls_with(&self, commit: &str) -> ForgeResult<Vec<wire::Pull>>;
    /// A list that includes every open pull request which has `commit`.
    fn open_pulls_with(&self, commit: &str) -> ForgeResult<Vec<wire::Pull>> {
        self.pulls_with(commit)
    }
    /// When each check of `commit` started that has failed, or `None` if the token cannot see them all.
    fn starts_of_failed_checks(&self, _commit: &str) -> Option<Vec<Timestamp>> {
        None
    }
    /// The forge's implementation of `Forge::queue`.
    fn queued_with(&self, entry: &QueueEntry) -> ForgeResult<QueuedPullRequests>;
    /// The forge's implementation of `Forge::last_edit_of_each`.
    fn editors_of(&self, comments: &[&Comment]) -> ForgeResult<Vec<LastEdit>>;
    fn label_history(&self, thread: ThreadId) -> ForgeResult<Vec<LabelEvent>>;
    /// When each review was submitted, by its id, if the forge's list of reviews does not say that.
    fn review_submissions(&self, _: PullRequestNumber) -> ForgeResult<HashMap<u64, Timestamp>> {
        Ok(HashMap::new())
    }
    /// The latest label events of the whole repository, newest first and without a gap. They go back until they
    /// include one for each of `wanted`, if that is cheap. There are none if the forge has no such list.
    fn latest_label_events(&self, wanted: &[(ThreadId, String)]) -> ForgeResult<Vec<LabelEvent>>;
    /// Creates the label in the repository, if the forge needs that before the label can be added.
    fn make_label_usable(&self, label: &str) -> ForgeResult<()>;
    /// The URL path segment that identifies a label of the pull request, or `None` if the label is known to be gone.
    fn label_segment(&self, thread: ThreadId, label: &str) -> ForgeResult<Option<String>>;
    /// The forge's implementation of `Forge::write_access`.
    fn access_of(&self, login: &str) -> ForgeResult<WriteAccess>;
    /// Whether `login` is a member of the team `org/team`.
    fn is_member(&self, login: &str, org: &str, team: &str) -> ForgeResult<bool>;

    /// Whether `user` is the token's account. GraphQL leaves `[bot]` off an app's name in some places, so the token's
    /// login also matches with `[bot]` added. No person can have such a name. The reverse is not safe, and does not
    /// match.
    fn is_token_account(&self, user: Option<&wire::User>) -> ForgeResult<bool> {
        let Some(user) = user else { return Ok(false) };
        let me = self.login()?;
        Ok(user.login.eq_ignore_ascii_case(me) || user.login.eq_ignore_ascii_case(&format!("{me}[bot]")))
    }

    /// Whether the repository's list of collaborators gives the user write access.
    fn is_writing_collaborator(&self, login: &str) -> ForgeResult<bool> {
        let path = format!("{}/collaborators/{}/permission", self.http().repo, encode_segment(login));
        let answer: Value = none_on_status(404, self.http().get(&path))?.unwrap_or_default();
        Ok(matches!(answer["permission"].as_str(), Some("admin" | "owner" | "maintain" | "write")))
    }
}
