//! Keeps a single comment for each job on a pull request. The comment is recognised by its marker and its author.

use http::Method;
use serde_json::json;

use super::dialect::RestDialect;
use super::error::{ForgeResult, none_on_status};
use super::interface::Comment;
use super::wire;
use crate::approval::id_in;
use crate::names::ThreadId;

/// Implements `Forge::all_own_comments`.
pub fn find(forge: &impl RestDialect, thread: ThreadId) -> ForgeResult<Vec<Comment>> {
    own_among(forge, forge.list(&format!("{}/issues/{}/comments", forge.http().repo, thread.number()))?)
}

/// plangate's own comments among `listed`, oldest first.
pub fn own_among(forge: &impl RestDialect, listed: Vec<wire::CommentJson>) -> ForgeResult<Vec<Comment>> {
    let mut own = Vec::new();
    for comment in listed {
        if comment.body.lines().next().and_then(id_in).is_some() && forge.is_token_account(comment.user.as_ref())? {
            let wire::CommentJson { id, node_id, body, user, updated_at, .. } = comment;
            let author = user.map(|user| user.login).unwrap_or_default();
            own.push(Comment { id, global_id: node_id, author, body, updated_at });
        }
    }
    own.sort_by_key(|comment| comment.id);
    Ok(own)
}

/// Implements `Forge::write_comment`: edits the oldest comment or creates a comment, then deletes any duplicates.
pub fn write(forge: &impl RestDialect, thread: ThreadId, marker: &str, own: &[Comment], body: &str) -> ForgeResult<()> {
    let (http, text) = (forge.http(), json!({ "body": body }));
    let path = |comment: &Comment| format!("{}/issues/comments/{}", http.repo, comment.id);
    let edit = |comment: &Comment| http.call(Method::PATCH, &path(comment), Some(&text));
    let was_edited = match own.first() {
        Some(first) => none_on_status(404, edit(first))?.is_some(),
        None => false,
    };
    let mut own = own.to_vec();
    if !was_edited {
        let find_again = || find(forge, thread).map(|all| Comment::with_marker(&all, marker));
        let exists = || Ok(!find_again()?.is_empty());
        http.create(&format!("{}/issues/{}/comments", http.repo, thread.number()), &text, exists)?;
        own = find_again()?;
        // Another first run posted before this one did.
        if let Some(first) = own.first().filter(|first| first.body.trim() != body.trim()) {
            edit(first)?;
        }
    }
    own.iter().skip(1).try_for_each(|extra| delete(forge, extra))
}

/// Implements `Forge::delete_comment`.
pub fn delete(forge: &impl RestDialect, comment: &Comment) -> ForgeResult<()> {
    let path = format!("{}/issues/comments/{}", forge.http().repo, comment.id);
    none_on_status(404, forge.http().call(Method::DELETE, &path, None)).map(drop)
}
