//! The one comment of a job: found by marker and author, never posted twice.

use anyhow::Result;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::http::{Forge, unless};
use crate::host::actions::User;

#[derive(Clone, Debug, Deserialize)]
pub struct Comment {
    id: u64,
    node_id: Option<String>,
    #[serde(default)]
    pub body: String,
    user: Option<User>,
    pub updated_at: Timestamp,
}

impl Forge {
    /// Oldest first. There is more than one only where two first runs raced.
    pub fn own_comments(&self, pull: u64, marker: &str) -> Result<Vec<Comment>> {
        let mut own = Vec::new();
        for comment in self.list::<Comment>(&format!("{}/issues/{pull}/comments", self.repo))? {
            if comment.body.lines().next() == Some(marker) && self.is_me(comment.user.as_ref())? {
                own.push(comment);
            }
        }
        own.sort_by_key(|comment| comment.id);
        Ok(own)
    }

    /// False too where the forge cannot tell; `None` where the comment has changed since it was read.
    pub fn was_edited_by_another(&self, comment: &Comment) -> Result<Option<bool>> {
        let query = "query($id: ID!) { node(id: $id) { ... on IssueComment { body author { login } editor { login } lastEditedAt } } }";
        let Some(answer) = self.graphql(query, json!({ "id": comment.node_id }))? else { return Ok(Some(false)) };
        let node = &answer["node"];
        // The editor of an edited comment is null when that account is gone.
        let edited = !node["editor"].is_null() || !node["lastEditedAt"].is_null();
        let rewritten_since = node["body"].as_str().is_some_and(|body| body != comment.body);
        let by_author = node["editor"]["login"].as_str().is_some_and(|editor| {
            let author = node["author"]["login"].as_str().or(comment.user.as_ref().map(|user| user.login.as_str()));
            author.is_some_and(|author| author.trim_end_matches("[bot]") == editor.trim_end_matches("[bot]"))
        });
        Ok((!rewritten_since).then_some(node.is_null() || (edited && !by_author)))
    }

    /// Edits the first of `own`, or posts where there is none, and deletes any others.
    pub fn publish(&self, pull: u64, marker: &str, own: &[Comment], body: &str) -> Result<()> {
        let path = |comment: &Comment| format!("{}/issues/comments/{}", self.repo, comment.id);
        let edit = |comment: &Comment| self.call(Method::PATCH, &path(comment), Some(&json!({ "body": body })));
        let mut own = own.to_vec();
        if own.first().map(|comment| unless(&[404], edit(comment))).transpose()?.flatten().is_none() {
            let posted = || Ok(!self.own_comments(pull, marker)?.is_empty());
            self.create(&format!("{}/issues/{pull}/comments", self.repo), &json!({ "body": body }), posted)?;
            own = self.own_comments(pull, marker)?;
            own.first().filter(|first| first.body.trim() != body.trim()).map(edit).transpose()?;
        }
        own.iter().skip(1).try_for_each(|extra| unless(&[404], self.call(Method::DELETE, &path(extra), None)).map(drop))
    }
}
