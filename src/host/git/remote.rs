//! Fetches into the scratch repository, with the user's remote and credentials.

use std::fs;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;

use super::repo::{Access, Repo};
use super::run::{git, succeed};

static FOR_FETCHING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(remote\..*\.(url|promisor|partialclonefilter)|(http|url|credential|safe)\..*|core\.sshcommand)$")
        .expect("a valid pattern")
});
/// What git says when the remote answered, and lacks what was asked for.
const LACKING: [&str; 3] = ["couldn't find remote ref", "not our ref", "unadvertised object"];

/// There is no remote, or it does not have the commit. Any other failure of a fetch proves nothing.
#[derive(Debug)]
pub struct NotOnRemote(String);

impl std::error::Error for NotOnRemote {}

impl std::fmt::Display for NotOnRemote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// How much history a shallow clone gets.
#[derive(Clone, Copy)]
pub enum Depth {
    One,
    Whole,
}

impl Repo {
    /// The commit that `wanted` names on the remote.
    pub(super) fn fetch(&self, wanted: &str, depth: Depth) -> Result<String> {
        let settings = self.fetch_settings()?;
        let remotes: Vec<&str> =
            settings.iter().filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url")).collect();
        let Some(remote) = remotes.iter().find(|name| **name == "origin").or(remotes.first()) else {
            return Err(NotOnRemote("the repository has no remote to fetch it from".into()).into());
        };

        let mut command = git(&self.top);
        command.env("GIT_DIR", &self.store).env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (at, (key, value)) in settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{at}"), key).env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        command.args(["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules"]);
        if self.is_shallow() {
            command.arg(match depth {
                Depth::One => "--depth=1",
                Depth::Whole => "--unshallow",
            });
        }
        let result_file = self.store.join("FETCH_HEAD");
        fs::write(&result_file, "")?;
        if let Err(error) = succeed(command.args(["--end-of-options", remote, wanted]), Vec::new()) {
            let said = error.to_string();
            let is_lacking = LACKING.iter().any(|phrase| said.contains(phrase));
            return Err(if is_lacking { NotOnRemote(said).into() } else { error });
        }
        let fetched = fs::read_to_string(result_file)?;
        let (id, _) = fetched.split_once('\t').context("git fetched nothing")?;
        self.commit(id)?.context("git fetched no commit")
    }

    fn fetch_settings(&self) -> Result<Vec<(String, String)>> {
        let mut settings = self.settings()?;
        settings.retain(|(key, _)| FOR_FETCHING.is_match(key));
        let first_header = settings.iter().position(|(key, _)| key.ends_with(".extraheader"));
        match (first_header, &self.access) {
            // The system's and the user's own settings are read anyway, and a header must not be sent twice.
            (Some(at), _) => settings.insert(at, (settings[at].0.clone(), String::new())),
            (None, Some(Access { server, token })) => {
                let credentials = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
                settings.push((format!("http.{server}/.extraheader"), format!("Authorization: Basic {credentials}")));
            }
            (None, None) => {}
        }
        Ok(settings)
    }
}
