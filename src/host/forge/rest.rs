//! Implements `Forge` with the part of the REST API that GitHub and Gitea share. Each forge supplies its differences as
//! a `RestDialect`.

use std::time::Duration;

use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::dialect::{LabelEvent, RestDialect};
use super::error::{ForgeResult, none_on_status};
use super::http::{encode_path, encode_segment};
use super::interface::{Comment, Forge, Issue, LastEdit, OpenReviews, QueueEntry, QueuedPullRequests, SubmittedReview};
use super::statuses::{CommitStatus, NewStatus};
use super::suggestions::SuggestionApi;
use super::{comments, in_bulk, locked, open_reviews, reviews, wire};
use crate::approval::{LabelAddition, PullRequestInfo, WriteAccess};
use crate::names::{PullRequestNumber, ThreadId};

/// The pause before each attempt to read the label history, which can lag behind the label itself.
const HISTORY_WAITS: [Duration; 3] = [Duration::ZERO, Duration::from_millis(250), Duration::from_secs(1)];

impl<D: RestDialect> Forge for D {
    fn clock(&self) -> Option<Timestamp> {
        self.http().clock()
    }

    fn files_path(&self, commit: &str) -> String {
        format!("{}/{commit}", D::FILES_PATH)
    }

    fn pull_request(&self, number: PullRequestNumber) -> ForgeResult<PullRequestInfo> {
        let http = self.http();
        Ok(http.get::<wire::Pull>(&format!("{}/pulls/{}", http.repo, number.0))?.into_request(&http.repository))
    }

    fn merged_with(&self, commit: &str) -> ForgeResult<Vec<PullRequestInfo>> {
        let pull_requests = self.pulls_with(commit)?.into_iter().map(|pull| pull.into_request(&self.http().repository));
        Ok(pull_requests.filter(|pull_request| pull_request.is_merged).collect())
    }

    fn merged_with_each(&self, commits: &[String], later_commits: usize) -> ForgeResult<Vec<Vec<PullRequestInfo>>> {
        in_bulk::merged_with_each(self, commits, later_commits)
    }

    fn links_merges_late(&self) -> bool {
        D::LINKS_MERGES_LATE
    }

    fn needs_status(&self) -> bool {
        D::NEEDS_STATUS
    }

    fn queue(&self, entry: &QueueEntry) -> ForgeResult<QueuedPullRequests> {
        self.queued_with(entry)
    }

    fn tip(&self, branch: &str) -> ForgeResult<String> {
        let answer: Value = self.http().get(&format!("{}/branches/{}", self.http().repo, encode_path(branch)))?;
        let commit = answer.pointer(D::TIP_POINTER).and_then(Value::as_str);
        Ok(commit.context("the server does not say which commit the branch is at. Run the job again")?.to_owned())
    }

    fn has_failed_check_since(&self, commit: &str, time: Timestamp) -> Option<bool> {
        Some(self.starts_of_failed_checks(commit)?.iter().any(|start| *start > time))
    }

    fn statuses(&self, commit: &str, name: &str) -> ForgeResult<Vec<CommitStatus>> {
        let mut all: Vec<CommitStatus> =
            self.list(&format!("{}/commits/{}/statuses", self.http().repo, encode_segment(commit)))?;
        all.retain(|status| status.context.eq_ignore_ascii_case(name));
        Ok(all)
    }

    fn set_status(&self, commit: &str, status: &NewStatus<'_>) -> ForgeResult<u64> {
        // Writing a status twice does no harm, so the request may be repeated.
        let path = format!("{}/statuses/{}", self.http().repo, encode_segment(commit));
        let answer = self.http().call(Method::POST, &path, Some(&json!(status)))?;
        Ok(answer["id"].as_u64().context("the server does not confirm the new commit status. Run the job again")?)
    }

    fn open_with_head(&self, commit: &str) -> ForgeResult<Vec<PullRequestInfo>> {
        let candidates =
            self.open_pulls_with(commit)?.into_iter().map(|pull| pull.into_request(&self.http().repository));
        Ok(candidates.filter(|pull_request| pull_request.is_open && pull_request.head == commit).collect())
    }

    fn file(&self, commit: &str, path: &str) -> ForgeResult<Option<Vec<u8>>> {
        let address = format!("{}/contents/{}?ref={}", self.http().repo, encode_path(path), encode_segment(commit));
        let Some(file) = none_on_status(404, self.http().get::<Value>(&address))? else { return Ok(None) };
        let unreadable = || format!("cannot read {path} from the server");
        let encoded = file["content"].as_str().context("it is not a file").with_context(unreadable)?;
        Ok(BASE64_STANDARD.decode(encoded.replace('\n', "")).map(Some).with_context(unreadable)?)
    }

    fn all_own_comments(&self, thread: ThreadId) -> ForgeResult<Vec<Comment>> {
        comments::find(self, thread)
    }

    fn all_own_comments_of_each(&self, pull_requests: &[PullRequestInfo]) -> ForgeResult<Vec<Vec<Comment>>> {
        in_bulk::own_comments_of_each(self, pull_requests)
    }

    fn other_open_reviews(&self, own: &PullRequestInfo) -> ForgeResult<OpenReviews> {
        open_reviews::beside(self, own)
    }

    fn last_edit_of_each(&self, comments: &[&Comment]) -> ForgeResult<Vec<LastEdit>> {
        self.editors_of(comments)
    }

    fn write_comment(&self, thread: ThreadId, marker: &str, own: &[Comment], body: &str) -> ForgeResult<()> {
        locked::despite_lock(self.http(), thread, || comments::write(self, thread, marker, own, body))
    }

    fn delete_comment(&self, comment: &Comment) -> ForgeResult<()> {
        comments::delete(self, comment)
    }

    fn suggestions(&self) -> Option<&dyn SuggestionApi> {
        D::HAS_SUGGESTIONS.then_some(self)
    }

    fn last_addition(&self, thread: ThreadId, label: &str) -> ForgeResult<Option<LabelAddition>> {
        for wait in HISTORY_WAITS {
            std::thread::sleep(wait);
            let events = self.label_history(thread)?.into_iter();
            let last = events.filter(|event| event.is_about(thread, label)).max_by_key(|event| event.at);
            if let Some(LabelEvent { is_addition: true, by, at, .. }) = last {
                return Ok(by.map(|by| LabelAddition { by, at }));
            }
        }
        Ok(None)
    }

    fn last_addition_of_each(&self, labels: &[(ThreadId, String)]) -> ForgeResult<Vec<Option<LabelAddition>>> {
        in_bulk::last_addition_of_each(self, labels)
    }

    fn add_label(&self, thread: ThreadId, label: &str) -> ForgeResult<()> {
        self.make_label_usable(label)?;
        let path = format!("{}/issues/{}/labels", self.http().repo, thread.number());
        self.http().call(Method::POST, &path, Some(&json!({ "labels": [label] }))).map(drop)
    }

    fn remove_label(&self, thread: ThreadId, label: &str) -> ForgeResult<()> {
        let Some(segment) = self.label_segment(thread, label)? else { return Ok(()) };
        let path = format!("{}/issues/{}/labels/{segment}", self.http().repo, thread.number());
        none_on_status(404, self.http().call(Method::DELETE, &path, None)).map(drop)
    }

    fn reviews(&self, number: PullRequestNumber) -> ForgeResult<Vec<SubmittedReview>> {
        reviews::of_pull_request(self, number)
    }

    fn approving_comments(&self, thread: ThreadId) -> ForgeResult<Vec<SubmittedReview>> {
        reviews::in_comments(self, thread)
    }

    fn write_access(&self, login: &str) -> ForgeResult<WriteAccess> {
        self.access_of(login)
    }

    fn is_in_team(&self, login: &str, team: &str) -> ForgeResult<bool> {
        let (org, name) = team.split_once('/').unwrap_or_default();
        Ok(self.is_member(login, org, name).with_context(|| {
            format!("cannot see the team {team}: the token must be able to read the organisation's members")
        })?)
    }

    fn own_issue(&self, marker: &str) -> ForgeResult<Option<Issue>> {
        let path = format!(
            "{}/issues?state=all&{}={}",
            self.http().repo,
            D::ISSUE_AUTHOR_QUERY,
            encode_segment(self.login()?)
        );
        let mut own = Vec::new();
        for issue in self.list::<wire::IssueJson>(&path)? {
            let body = issue.body.unwrap_or_default();
            if body.lines().next() == Some(marker)
                && issue.pull_request.is_none()
                && self.is_token_account(issue.user.as_ref())?
            {
                let labels = issue.labels.into_iter().flatten().map(|label| label.name).collect();
                own.push(Issue { number: issue.number, body, is_open: issue.state == "open", labels });
            }
        }
        Ok(own.into_iter().min_by_key(|issue| issue.number))
    }

    fn open_issue(&self, marker: &str, title: &str, body: &str) -> ForgeResult<()> {
        let exists = || Ok(self.own_issue(marker)?.is_some());
        self.http().create(&format!("{}/issues", self.http().repo), &json!({ "title": title, "body": body }), exists)
    }

    fn update_issue(&self, issue: &Issue) -> ForgeResult<()> {
        let update = json!({ "body": issue.body, "state": if issue.is_open { "open" } else { "closed" } });
        let path = format!("{}/issues/{}", self.http().repo, issue.number.0);
        self.http().call(Method::PATCH, &path, Some(&update)).map(drop)
    }
}
