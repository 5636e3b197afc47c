//! Writes on a locked conversation. GitHub lets no workflow's token comment there, but does let it lift the lock. Without
//! a comment nothing could be approved, so the lock is lifted for the one write, and then put back.

use http::Method;
use serde_json::{Value, json};

use super::error::{ForgeError, ForgeResult};
use super::http::ForgeClient;
use crate::names::ThreadId;

/// Calls `write`, and if `thread` is locked, calls it again without the lock.
pub fn despite_lock(http: &ForgeClient, thread: ThreadId, write: impl Fn() -> ForgeResult<()>) -> ForgeResult<()> {
    match write() {
        Err(error) if error.is_about_a_lock() => {}
        result => return result,
    }
    let issue_path = format!("{}/issues/{}", http.repo, thread.number());
    let still_locked = |error| ForgeError::Locked { thread, cause: Box::new(error) };
    let issue: Value = http.get(&issue_path).map_err(still_locked)?;
    // Another job has the lock off at this moment, and will put it back.
    if issue["locked"] != true {
        return write().map_err(still_locked);
    }
    let lock_path = format!("{issue_path}/lock");
    http.call(Method::DELETE, &lock_path, None).map_err(still_locked)?;
    let written = write();
    let reason = issue["active_lock_reason"].as_str().map_or(json!({}), |reason| json!({ "lock_reason": reason }));
    http.call(Method::PUT, &lock_path, Some(&reason)).map_err(|error| {
        ForgeError::other(format!(
            "plangate unlocked {thread} to comment, and could not lock it again. Lock it by hand. {error}"
        ))
    })?;
    written
}
