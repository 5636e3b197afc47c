//! The one issue that reports drift.

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::http::{Forge, segment};
use crate::host::actions::User;

#[derive(Deserialize)]
pub struct Issue {
    pub number: u64,
    pub body: Option<String>,
    state: String,
    user: Option<User>,
    pull_request: Option<Value>,
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }
}

impl Forge {
    /// Open or closed; the oldest, should there be several.
    pub fn own_issue(&self, marker: &str) -> Result<Option<Issue>> {
        let filter = if self.is_gitea() { "type=issues&created_by" } else { "creator" };
        let mut own = Vec::new();
        for issue in
            self.list::<Issue>(&format!("{}/issues?state=all&{filter}={}", self.repo, segment(self.whoami()?)))?
        {
            let marked = issue.body.as_deref().and_then(|body| body.lines().next()) == Some(marker);
            if marked && issue.pull_request.is_none() && self.is_me(issue.user.as_ref())? {
                own.push(issue);
            }
        }
        Ok(own.into_iter().min_by_key(|issue| issue.number))
    }

    pub fn open_issue(&self, marker: &str, title: &str, body: &str) -> Result<()> {
        self.create(&format!("{}/issues", self.repo), &json!({ "title": title, "body": body }), || {
            Ok(self.own_issue(marker)?.is_some())
        })
    }

    pub fn update_issue(&self, issue: &Issue, body: &str, open: bool) -> Result<()> {
        let update = json!({ "body": body, "state": if open { "open" } else { "closed" } });
        self.call(Method::PATCH, &format!("{}/issues/{}", self.repo, issue.number), Some(&update)).map(drop)
    }
}
