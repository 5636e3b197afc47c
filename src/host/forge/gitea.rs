//! The `RestDialect` of Gitea and Forgejo.

use std::cell::OnceCell;
use std::collections::HashMap;

use anyhow::Context;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::dialect::{LabelEvent, RestDialect};
use super::error::{ForgeError, ForgeResult, none_on_status};
use super::http::{ForgeClient, encode_segment};
use super::interface::{Comment, LastEdit, QueueEntry, QueuedPullRequests};
use super::pages::{self, ListEnd, Paging};
use super::wire::{LabelJson, Pull, User};
use crate::approval::WriteAccess;
use crate::names::{PullRequestNumber, ThreadId};

/// Gitea takes review comments out of a timeline after paging it, which can leave pages empty.
const TIMELINE_PAGING: Paging = Paging { end: ListEnd::EmptyPages(20), ..Gitea::PAGING };

/// A repository on Gitea or Forgejo.
pub struct Gitea {
    http: ForgeClient,
    login: OnceCell<String>,
}

/// An entry in the history of a pull request.
#[derive(Deserialize)]
struct TimelineEntry {
    #[serde(rename = "type")]
    kind: String,
    /// In an entry about a label, the body is "1" if the label was added.
    body: Option<String>,
    label: Option<LabelJson>,
    review_id: Option<u64>,
    user: Option<User>,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct Team {
    id: u64,
    name: String,
    permission: Option<String>,
    /// The permission for each part of a repository, such as `repo.code`.
    units_map: Option<HashMap<String, String>>,
}

impl Team {
    fn can_write_code(&self) -> bool {
        let for_code = self.units_map.as_ref().and_then(|units| units.get("repo.code"));
        for_code.or(self.permission.as_ref()).is_some_and(|level| ["write", "admin", "owner"].contains(&&**level))
    }
}

impl Gitea {
    pub fn new(http: ForgeClient) -> Self {
        Self { http, login: OnceCell::new() }
    }

    /// Whether one of `teams` has `login`, or `None` if that depends on a team whose members the token cannot see.
    fn is_in_any(&self, login: &str, teams: &[Team]) -> ForgeResult<Option<bool>> {
        let mut answer = Some(false);
        for team in teams {
            let members = self.list::<User>(&format!("/teams/{}/members", team.id));
            match none_on_status(403, none_on_status(404, members))?.flatten() {
                Some(members) if members.iter().any(|member| member.login == login) => return Ok(Some(true)),
                Some(_) => {}
                None => answer = None,
            }
        }
        Ok(answer)
    }

    fn timeline(&self, number: u64) -> ForgeResult<Vec<TimelineEntry>> {
        // An entry is null if it stood for a mention in a comment that has since been deleted.
        let entries: Vec<Option<TimelineEntry>> =
            pages::list(&self.http, &format!("{}/issues/{number}/timeline", self.http.repo), &TIMELINE_PAGING)?;
        Ok(entries.into_iter().flatten().collect())
    }
}

impl RestDialect for Gitea {
    const FILES_PATH: &str = "src/commit";
    const ISSUE_AUTHOR_QUERY: &str = "type=issues&created_by";
    const TIP_POINTER: &str = "/commit/id";
    const LINKS_MERGES_LATE: bool = false;
    const NEEDS_STATUS: bool = true;
    const LAST_UPDATED_FIRST: &str = "sort=recentupdate";
    const NEWEST_COMMENTS_FIRST: &str = "";
    const HAS_SUGGESTIONS: bool = false;
    /// Gitea ignores paging on some lists, and sends no links on others.
    const PAGING: Paging = Paging { size: "limit=50", end: ListEnd::EmptyPages(1) };

    fn http(&self) -> &ForgeClient {
        &self.http
    }

    fn login(&self) -> ForgeResult<&str> {
        if let Some(login) = self.login.get() {
            return Ok(login);
        }
        let user: User =
            self.http.get("/user").map_err(|error| error.with_advice("the token needs the scope read:user"))?;
        Ok(self.login.get_or_init(|| user.login))
    }

    fn pulls_with(&self, commit: &str) -> ForgeResult<Vec<Pull>> {
        let pull =
            none_on_status(404, self.http.get(&format!("{}/commits/{}/pull", self.http.repo, encode_segment(commit))))?;
        Ok(Vec::from_iter(pull))
    }

    /// Gitea associates a commit only with the pull request that merged it.
    fn open_pulls_with(&self, _: &str) -> ForgeResult<Vec<Pull>> {
        self.list(&format!("{}/pulls?state=open", self.http.repo))
    }

    fn queued_with(&self, _: &QueueEntry) -> ForgeResult<QueuedPullRequests> {
        Err(ForgeError::other("Gitea and Forgejo have no merge queue"))
    }

    /// Gitea does not say who edited a comment.
    fn editors_of(&self, comments: &[&Comment]) -> ForgeResult<Vec<LastEdit>> {
        Ok(comments.iter().map(|_| LastEdit::Ours).collect())
    }

    fn label_history(&self, thread: ThreadId) -> ForgeResult<Vec<LabelEvent>> {
        let mut history = Vec::new();
        for entry in self.timeline(thread.number())? {
            let Some(label) = entry.label else { continue };
            let is_addition = entry.kind == "label" && entry.body.as_deref() == Some("1");
            let by = entry.user.map(|user| user.login);
            history.push(LabelEvent {
                number: thread.number(),
                label: label.name,
                is_addition,
                by,
                at: entry.created_at,
            });
        }
        Ok(history)
    }

    fn review_submissions(&self, number: PullRequestNumber) -> ForgeResult<HashMap<u64, Timestamp>> {
        let submissions = self.timeline(number.0)?.into_iter().filter(|entry| entry.kind == "review");
        Ok(submissions.filter_map(|entry| Some((entry.review_id?, entry.created_at))).collect())
    }

    fn latest_label_events(&self, _: &[(ThreadId, String)]) -> ForgeResult<Vec<LabelEvent>> {
        Ok(Vec::new())
    }

    /// Asked to add a label that the repository lacks, Gitea answers 200 and does nothing.
    fn make_label_usable(&self, label: &str) -> ForgeResult<()> {
        let path = format!("{}/labels", self.http.repo);
        let exists = || Ok(self.list::<LabelJson>(&path)?.iter().any(|known| known.name == label));
        if exists()? {
            return Ok(());
        }
        self.http.create(&path, &json!({ "name": label, "color": "#ededed" }), exists)
    }

    fn label_segment(&self, thread: ThreadId, label: &str) -> ForgeResult<Option<String>> {
        let labels: Vec<LabelJson> = self.http.get(&format!("{}/issues/{}/labels", self.http.repo, thread.number()))?;
        let found = labels.into_iter().find(|known| known.name == label);
        Ok(found.and_then(|found| found.id).map(|id| id.to_string()))
    }

    /// Gitea tells only an administrator a user's permission, and leaves out what a team grants. Its list of possible
    /// assignees has all who can write, and also the members of teams that can only read.
    fn access_of(&self, login: &str) -> ForgeResult<WriteAccess> {
        let is_collaborator = none_on_status(403, self.is_writing_collaborator(login))?;
        if is_collaborator == Some(true) {
            return Ok(WriteAccess::Yes);
        }
        let assignees: Vec<User> = self.http.get(&format!("{}/assignees", self.http.repo))?;
        if !assignees.iter().any(|user| user.login == login) {
            return Ok(WriteAccess::No);
        }
        // A repository that no organisation owns has no teams, which Gitea answers with 405.
        let teams = none_on_status(403, none_on_status(405, self.http.get(&format!("{}/teams", self.http.repo))))?;
        let Some(teams) = teams else { return Ok(WriteAccess::Unconfirmed) };
        let (writing, reading): (Vec<Team>, Vec<Team>) =
            Option::<Vec<Team>>::into_iter(teams).flatten().partition(Team::can_write_code);
        if self.is_in_any(login, &reading)? == Some(false) {
            return Ok(WriteAccess::Yes);
        }
        Ok(match (self.is_in_any(login, &writing)?, is_collaborator) {
            (Some(true), _) => WriteAccess::Yes,
            (Some(false), Some(false)) => WriteAccess::No,
            _ => WriteAccess::Unconfirmed,
        })
    }

    fn is_member(&self, login: &str, org: &str, team: &str) -> ForgeResult<bool> {
        let teams: Vec<Team> = self.list(&format!("/orgs/{}/teams", encode_segment(org)))?;
        let team = teams.iter().find(|known| known.name.eq_ignore_ascii_case(team)).context("it is not listed")?;
        let path = format!("/teams/{}/members/{}", team.id, encode_segment(login));
        Ok(none_on_status(404, self.http.call(Method::GET, &path, None))?.is_some())
    }
}
