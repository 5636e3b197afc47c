//! The `RestDialect` of GitHub and GitHub Enterprise Server.

use std::cell::OnceCell;
use std::cmp::Reverse;

use anyhow::Context;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::dialect::{LabelEvent, RestDialect};
use super::error::{ForgeError, ForgeResult, none_on_status};
use super::http::{ForgeClient, encode_path, encode_segment};
use super::in_bulk::FEW;
use super::interface::{Comment, LastEdit, QueueEntry, QueuedPullRequests};
use super::pages::{self, ListEnd, Listed, Paging};
use super::wire::{LabelJson, Pull, User};
use crate::approval::WriteAccess;
use crate::names::{PullRequestNumber, ThreadId};

const EDITOR_FIELDS: &str = "{ ... on IssueComment { body author { login } editor { login } lastEditedAt } }";
/// The most objects that one GraphQL query may name.
const MAX_NODES: usize = 100;

/// A repository on GitHub.
pub struct GitHub {
    http: ForgeClient,
    login: OnceCell<String>,
}

/// The first page of a commit's checks.
#[derive(Deserialize)]
struct CheckRuns {
    total_count: usize,
    check_runs: Vec<CheckRun>,
}

#[derive(Deserialize)]
struct CheckRun {
    conclusion: Option<String>,
    started_at: Option<Timestamp>,
}

/// An entry in the history of an issue or a pull request.
#[derive(Deserialize)]
struct IssueEvent {
    event: String,
    label: Option<LabelJson>,
    actor: Option<User>,
    created_at: Timestamp,
    /// Only the list of the whole repository's events has this field.
    #[serde(default)]
    issue: Value,
}

impl IssueEvent {
    /// The event as one of the issue or pull request with that `number`, if it is about a label.
    fn of_label(&self, number: u64) -> Option<LabelEvent> {
        Some(LabelEvent {
            number,
            label: self.label.as_ref()?.name.clone(),
            is_addition: self.event == "labeled",
            by: self.actor.as_ref().map(|actor| actor.login.clone()),
            at: self.created_at,
        })
    }
}

impl GitHub {
    pub fn new(http: ForgeClient) -> Self {
        Self { http, login: OnceCell::new() }
    }

    /// Runs a query and returns its `data`, or `None` if the server has no GraphQL API.
    fn graphql(&self, query: &str, variables: Value) -> ForgeResult<Option<Value>> {
        let address = format!("{}/graphql", self.http.api.strip_suffix("/v3").unwrap_or(&self.http.api));
        let body = json!({ "query": query, "variables": variables });
        let Some(mut answer) = none_on_status(404, self.http.send_with_retries(&Method::POST, &address, Some(&body)))?
        else {
            return Ok(None);
        };
        let errors = &answer.json["errors"];
        if !errors.is_null() {
            let message = errors[0]["message"].as_str().unwrap_or("an error");
            return Err(ForgeError::other(format!("GraphQL answered: {message}")));
        }
        Ok(Some(answer.json["data"].take()))
    }

    fn editor_of(&self, comment: &Comment) -> ForgeResult<LastEdit> {
        let query = format!("query($id: ID!) {{ node(id: $id) {EDITOR_FIELDS} }}");
        let data = self.graphql(&query, json!({ "id": comment.global_id }))?;
        Ok(data.map_or(LastEdit::Ours, |data| last_edit(comment, &data["node"])))
    }

    fn ask_login(&self) -> ForgeResult<String> {
        // `/user` refuses the token of a workflow or an app.
        if let Some(Some(user)) = none_on_status(403, none_on_status(404, self.http.get::<User>("/user")))? {
            return Ok(user.login);
        }
        let data =
            none_on_status(403, self.graphql("query { viewer { login } }", json!({})))?.flatten().unwrap_or_default();
        Ok(data["viewer"]["login"].as_str().unwrap_or("github-actions[bot]").to_owned())
    }
}

impl RestDialect for GitHub {
    const FILES_PATH: &str = "blob";
    const ISSUE_AUTHOR_QUERY: &str = "creator";
    const TIP_POINTER: &str = "/commit/sha";
    const LINKS_MERGES_LATE: bool = true;
    const NEEDS_STATUS: bool = false;
    const LAST_UPDATED_FIRST: &str = "sort=updated&direction=desc";
    const NEWEST_COMMENTS_FIRST: &str = "&sort=updated&direction=desc";
    const HAS_SUGGESTIONS: bool = true;
    const PAGING: Paging = Paging { size: "per_page=100", end: ListEnd::NoLink };

    fn http(&self) -> &ForgeClient {
        &self.http
    }

    fn login(&self) -> ForgeResult<&str> {
        if let Some(login) = self.login.get() {
            return Ok(login);
        }
        let login = self.ask_login()?;
        Ok(self.login.get_or_init(|| login))
    }

    fn pulls_with(&self, commit: &str) -> ForgeResult<Vec<Pull>> {
        self.list(&format!("{}/commits/{}/pulls", self.http.repo, encode_segment(commit)))
    }

    fn starts_of_failed_checks(&self, commit: &str) -> Option<Vec<Timestamp>> {
        let path = format!("{}/commits/{}/check-runs?filter=all&per_page=100", self.http.repo, encode_segment(commit));
        let CheckRuns { total_count, check_runs } = self.http.get(&path).ok()?;
        // A run that was cancelled or timed out has given no verdict, and so has not failed.
        let failed = check_runs.iter().filter(|run| run.conclusion.as_deref() == Some("failure"));
        if total_count > check_runs.len() { None } else { failed.map(|run| run.started_at).collect() }
    }

    fn queued_with(&self, entry: &QueueEntry) -> ForgeResult<QueuedPullRequests> {
        let path =
            format!("{}/git/matching-refs/heads/gh-readonly-queue/{}/", self.http.repo, encode_path(&entry.target));
        let refs: Vec<Value> = self.http.get(&path)?;
        let entry_at = |commit: &str| {
            let queued = refs.iter().find(|queued| queued["object"]["sha"] == commit)?;
            number_and_parent(queued["ref"].as_str()?)
        };
        let own = number_and_parent(&entry.head_ref);
        let (own, _) = own.with_context(|| format!("{} is not a branch of GitHub's merge queue", entry.head_ref))?;
        let mut queue = QueuedPullRequests { numbers: vec![own], base: entry.parent.clone() };
        while let Some((number, parent)) = entry_at(&queue.base) {
            if queue.numbers.contains(&number) {
                return Err(ForgeError::other(
                    "cannot work out the order of the merge queue. Take the pull request out of the queue, and add it again",
                ));
            }
            queue.numbers.push(number);
            queue.base = parent.to_owned();
        }
        Ok(queue)
    }

    fn editors_of(&self, comments: &[&Comment]) -> ForgeResult<Vec<LastEdit>> {
        let query = format!("query($ids: [ID!]!) {{ nodes(ids: $ids) {EDITOR_FIELDS} }}");
        let mut edits = Vec::new();
        for batch in comments.chunks(MAX_NODES) {
            let ids = Vec::from_iter(batch.iter().map(|comment| &comment.global_id));
            let data = if batch.len() > FEW { self.graphql(&query, json!({ "ids": ids }))? } else { None };
            for (index, comment) in batch.iter().enumerate() {
                edits.push(match data.as_ref().and_then(|data| data["nodes"].get(index)) {
                    Some(node) => last_edit(comment, node),
                    None => self.editor_of(comment)?,
                });
            }
        }
        Ok(edits)
    }

    fn label_history(&self, thread: ThreadId) -> ForgeResult<Vec<LabelEvent>> {
        let events: Vec<IssueEvent> = self.list(&format!("{}/issues/{}/events", self.http.repo, thread.number()))?;
        Ok(events.iter().filter_map(|event| event.of_label(thread.number())).collect())
    }

    fn latest_label_events(&self, wanted: &[(ThreadId, String)]) -> ForgeResult<Vec<LabelEvent>> {
        let of_labels = |events: &[IssueEvent]| {
            Vec::from_iter(events.iter().filter_map(|event| event.of_label(event.issue["number"].as_u64()?)))
        };
        let is_enough = |events: &[IssueEvent]| {
            let found = of_labels(events);
            let has = |(thread, label): &(ThreadId, String)| found.iter().any(|event| event.is_about(*thread, label));
            // Beyond this length, the list has cost half as many calls as asking about each label.
            events.len() > 50 * wanted.len() || wanted.iter().all(has)
        };
        let path = format!("{}/issues/events", self.http.repo);
        let listed = none_on_status(404, pages::list_until(&self.http, &path, &Self::PAGING, is_enough))?;
        let Some(Listed { items: events, is_whole }) = listed else { return Ok(Vec::new()) };
        // GitHub does not document the order, and in any other order a later event could be missing.
        let is_newest_first =
            events.first().map(|event| event.created_at) > events.last().map(|event| event.created_at);
        let mut found = if is_whole || is_newest_first { of_labels(&events) } else { Vec::new() };
        found.sort_by_key(|event| Reverse(event.at));
        Ok(found)
    }

    /// GitHub creates a missing label by itself.
    fn make_label_usable(&self, _: &str) -> ForgeResult<()> {
        Ok(())
    }

    fn label_segment(&self, _: ThreadId, label: &str) -> ForgeResult<Option<String>> {
        Ok(Some(encode_segment(label)))
    }

    fn access_of(&self, login: &str) -> ForgeResult<WriteAccess> {
        Ok(if self.is_writing_collaborator(login)? { WriteAccess::Yes } else { WriteAccess::No })
    }

    fn is_member(&self, login: &str, org: &str, team: &str) -> ForgeResult<bool> {
        let team = format!("/orgs/{}/teams/{}", encode_segment(org), encode_segment(team));
        match none_on_status(404, self.http.get::<Value>(&format!("{team}/memberships/{}", encode_segment(login))))? {
            Some(membership) => Ok(membership["state"] == "active"),
            // The answer is the same for a team that the token cannot see.
            None => self.http.get::<Value>(&team).map(|_| false),
        }
    }
}

/// Who edited `comment` last, by its `node` in GraphQL.
fn last_edit(comment: &Comment, node: &Value) -> LastEdit {
    if node["body"].as_str().is_some_and(|body| body != comment.body) {
        return LastEdit::Newer;
    }
    let author = node["author"]["login"].as_str().unwrap_or(&comment.author);
    let is_ours = match node["editor"]["login"].as_str() {
        Some(editor) => editor.trim_end_matches("[bot]") == author.trim_end_matches("[bot]"),
        // The editor of an edited comment is null when that account is gone.
        None => !node.is_null() && node["editor"].is_null() && node["lastEditedAt"].is_null(),
    };
    if is_ours { LastEdit::Ours } else { LastEdit::SomeoneElses }
}

/// The pull request number and the parent commit in a merge queue's ref, which ends in `pr-NUMBER-PARENT`.
fn number_and_parent(queued_ref: &str) -> Option<(PullRequestNumber, &str)> {
    let (number, parent) = queued_ref.rsplit_once("/pr-")?.1.split_once('-')?;
    Some((PullRequestNumber(number.parse().ok()?), parent))
}
