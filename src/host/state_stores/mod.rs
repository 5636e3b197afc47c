//! Asks a backend's server whether a state exists. The `azurerm` and `consul` backends create a state that they do not
//! find, so for them the engine cannot be the one to ask.

mod azure_blob;
mod azure_login;
mod consul;

use std::process::Command;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use reqwest::StatusCode;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::Value;

const TIME_LIMIT: Duration = Duration::from_secs(30);

/// One state of a backend, with all that the engine would use to reach it. The settings can be secrets.
pub struct StateQuery<'a> {
    /// The type of the backend, such as `azurerm`.
    pub kind: &'a str,
    pub settings: &'a Value,
    /// `None` is the default workspace.
    pub workspace: Option<&'a str>,
    /// The value of an environment variable.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
    /// A command for a program, with the engine's environment.
    pub command: &'a dyn Fn(&str) -> Command,
}

impl StateQuery<'_> {
    /// Whether the engine would create this state if it opened it. If the server gives no clear answer, this is false:
    /// the engine then reports what is wrong with the settings, and no real state is ever taken for an empty one.
    pub fn would_be_created(&self) -> bool {
        let request = match (self.kind, self.workspace) {
            ("azurerm", _) => azure_blob::request_for(self),
            ("consul", Some(workspace)) => consul::request_for(self, workspace),
            _ => return false,
        };
        let Ok(response) = request.and_then(|request| Ok(request.send()?)) else { return false };
        // A missing container, or a server that is not Consul, answers with the same status.
        let is_about_the_state = response.headers().contains_key("x-consul-index")
            || response.headers().get("x-ms-error-code").is_some_and(|code| code == "BlobNotFound");
        response.status() == StatusCode::NOT_FOUND && is_about_the_state
    }

    /// A workspace of an `azurerm` backend in which `init` can start, if any but the default one has a state.
    pub fn first_named_workspace(&self) -> Result<Option<String>> {
        // The address of a request can hold a token, so an error must not quote it.
        azure_blob::first_named_workspace(self)
            .map_err(|_| anyhow!("The workspaces in the backend's container cannot be listed. Give the job permission to list the container's blobs."))
    }

    /// The backend's setting `key`, or else the environment variable that stands for it.
    fn setting(&self, key: &str, variable: &str) -> Option<String> {
        let written = match &self.settings[key] {
            Value::Null => (self.variable)(variable)?,
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        Some(written).filter(|text| !text.is_empty())
    }

    fn required(&self, key: &str) -> Result<&str> {
        let Some(text) = self.settings[key].as_str() else { bail!("`{key}` is not known") };
        Ok(text)
    }
}

fn client() -> Result<Client> {
    Ok(Client::builder().timeout(TIME_LIMIT).build()?)
}

/// The string at `pointer` in the JSON that `request` is answered with.
fn text_in_answer(request: RequestBuilder, pointer: &str) -> Result<String> {
    let answer: Value = serde_json::from_slice(&request.send()?.error_for_status()?.bytes()?)?;
    let Some(text) = answer.pointer(pointer).and_then(Value::as_str) else { bail!("the answer has no `{pointer}`") };
    Ok(text.to_owned())
}
