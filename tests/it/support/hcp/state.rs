//! A workspace's current state, and its lock.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::api::Call;
use super::json_api::{bytes, error, id, one};
use super::workspaces;
use crate::support::server::Reply;

pub fn current(call: &Call, workspace: usize) -> Option<Reply> {
    call.hcp.organization().workspaces[workspace].state.as_ref()?;
    let url = format!("https://{}/api/v2/workspaces/{}/hosted-state", call.hcp.hostname, id("ws", workspace));
    let attributes = json!({"hosted-state-download-url": url, "status": "finalized"});
    Some(one(200, json!({"type": "state-versions", "id": id("sv", workspace), "attributes": attributes})))
}

pub fn download(call: &Call, workspace: usize) -> Option<Reply> {
    call.hcp.organization().workspaces[workspace].state.as_deref().map(bytes)
}

pub fn create(call: &Call, workspace: usize) -> Option<Reply> {
    let Some(state) = call.data["attributes"]["state"].as_str() else {
        // These words of an older server make the engine send the state inline, which spares an upload.
        return Some(error(422, "param is missing or the value is empty: state"));
    };
    call.hcp.organization().workspaces[workspace].state = Some(BASE64_STANDARD.decode(state).unwrap());
    current(call, workspace)
}

pub fn set_lock(call: &Call, workspace: usize, is_locked: bool) -> Reply {
    let was_locked = std::mem::replace(&mut call.hcp.organization().workspaces[workspace].is_locked, is_locked);
    if was_locked == is_locked {
        return error(409, "conflict");
    }
    workspaces::read(call, workspace)
}
