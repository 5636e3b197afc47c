//! Where the config comes from. The policy is base's, so that a pull request cannot relax its own gate.

use std::path::Path;

use anyhow::{Context, Result};

use super::checkout::{self, Checkout};
use crate::cli::Setup;
use crate::config::{Config, FILE_NAME};
use crate::host::{actions, token};
use crate::source::{Contents, Selection};

pub struct Settings {
    /// Base's, and it hides what either side asks to hide.
    pub config: Config,
    /// Head is planned with the roots and environments that it declares.
    pub head_selection: Selection,
    /// The file's name, where the pull request edits it.
    pub edited: Option<String>,
}

/// Whether a `--config` file in the repository is read from its commits, like the default one.
#[derive(Clone, Copy, PartialEq)]
pub enum Named {
    AsGiven,
    FromCommits,
}

/// Outside a workflow, a token in the environment is the user's own business, and may be a provider's.
pub fn workflow_token() -> Option<String> {
    token::find().filter(|_| actions::is_running())
}

pub fn parse(name: &str, bytes: Option<&[u8]>) -> Result<Config> {
    bytes.map_or(Ok(Config::default()), |bytes| Config::read(name, &Contents::read(FILE_NAME, bytes)))
}

fn read(file: &Path) -> Result<Vec<u8>> {
    std::fs::read(file).with_context(|| format!("cannot read the config file {}", file.display()))
}

/// For commands that have no base.
pub fn on_disk(setup: &Setup) -> Result<Config> {
    let default = checkout::top().unwrap_or_default().join(FILE_NAME);
    match &setup.config {
        Some(file) => parse(&file.to_string_lossy(), Some(&read(file)?)),
        None => parse(FILE_NAME, default.symlink_metadata().is_ok().then(|| read(&default)).transpose()?.as_deref()),
    }
}

impl Settings {
    /// `head` is a commit or a tree.
    pub fn load(checkout: &Checkout, base: &str, head: &str, setup: &Setup, named: Named) -> Result<Self> {
        let in_repo = |file: &Path| checkout.path_of(file).ok().filter(|_| named == Named::FromCommits);
        let name = setup.config.as_deref().map_or(Some(FILE_NAME.to_owned()), in_repo);
        let versions = name
            .as_deref()
            .map(|name| Ok::<_, anyhow::Error>([checkout.repo.read(base, name)?, checkout.repo.read(head, name)?]))
            .transpose()?;
        match (name, versions, &setup.config) {
            (_, None | Some([None, None]), Some(file)) => {
                let bytes = Some(read(file)?);
                Self::of(&file.to_string_lossy(), bytes.clone(), bytes)
            }
            (name, versions, _) => {
                let [old, new] = versions.unwrap_or_default();
                Self::of(&name.unwrap_or_default(), old, new)
            }
        }
    }

    pub fn of(name: &str, base: Option<Vec<u8>>, head: Option<Vec<u8>>) -> Result<Self> {
        // Head's is checked too, or a mistake would be merged and then fail every review.
        let new = parse(name, head.as_deref())?;
        let mut config = parse(name, base.as_deref()).context("in the base branch")?;
        config.masking.tighten(new.masking);
        Ok(Self { config, head_selection: new.selection, edited: (base != head).then(|| name.to_owned()) })
    }

    pub fn note(&self) -> Option<String> {
        let name = crate::text::code(self.edited.as_ref()?);
        Some(format!(
            "This pull request edits {name}. Its policy applies after the merge; this review uses the base branch's."
        ))
    }
}
