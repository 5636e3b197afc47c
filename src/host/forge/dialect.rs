//! Where GitHub's REST API and Gitea's differ.

use anyhow::Result;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::http::{Http, segment, unless};
use super::interface::{Comment, LastEdit, Queue, QueueEntry};
use super::wire;

pub struct LabelEvent {
    pub label: String,
    pub is_addition: bool,
    pub by: Option<String>,
    pub at: Timestamp,
}

pub trait Dialect {
    const FILES_PATH: &str;
    /// The query of a list of issues, up to their author's login.
    const ISSUES_BY: &str;
    /// Where a branch has its commit's id.
    const TIP_POINTER: &str;

    fn http(&self) -> &Http;
    /// Every page.
    fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>>;
    /// The token's own.
    fn login(&self) -> Result<&str>;
    fn pulls_with(&self, commit: &str) -> Result<Vec<wire::Pull>>;
    fn queued_with(&self, entry: &QueueEntry) -> Result<Queue>;
    fn editor_of(&self, comment: &Comment) -> Result<LastEdit>;
    fn label_history(&self, request: u64) -> Result<Vec<LabelEvent>>;
    fn make_label_usable(&self, label: &str) -> Result<()>;
    /// What stands for a label of the request in a path; `None` where it is gone.
    fn label_segment(&self, request: u64, label: &str) -> Result<Option<String>>;
    fn has_write_access(&self, login: &str) -> Result<bool>;
    fn is_member(&self, login: &str, org: &str, team: &str) -> Result<bool>;

    /// GraphQL leaves `[bot]` off an app's name in some places. No person can have an app's name
    /// with it, so only that direction is forgiven.
    fn is_me(&self, user: Option<&wire::User>) -> Result<bool> {
        let Some(user) = user else { return Ok(false) };
        let me = self.login()?;
        Ok(user.login.eq_ignore_ascii_case(me) || user.login.eq_ignore_ascii_case(&format!("{me}[bot]")))
    }

    /// By the repository's own list of collaborators.
    fn is_writing_collaborator(&self, login: &str) -> Result<bool> {
        let path = format!("{}/collaborators/{}/permission", self.http().repo, segment(login));
        let answer: Value = unless(404, self.http().get(&path))?.unwrap_or_default();
        Ok(matches!(answer["permission"].as_str(), Some("admin" | "owner" | "maintain" | "write")))
    }
}
