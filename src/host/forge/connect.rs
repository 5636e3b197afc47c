//! Tells which forge an address is.

use anyhow::Result;

use super::gitea::Gitea;
use super::github::GitHub;
use super::http::{Connection, Http};
use super::interface::Forge;

pub fn connect(connection: &Connection) -> Result<Box<dyn Forge>> {
    let http = Http::new(connection)?;
    // Forgejo has Gitea's API, at the same path.
    Ok(if http.api.ends_with("/api/v1") { Box::new(Gitea::new(http)) } else { Box::new(GitHub::new(http)) })
}
