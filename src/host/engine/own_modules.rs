//! Has the engine fetch this repository's own modules from the private copy instead of from the forge. Each side then
//! gets the module as it is on that side.

use std::collections::BTreeMap;
use std::process::Command;

use super::workdir::Workdir;
use crate::source::GitSource;

const SETTINGS_COUNT: &str = "GIT_CONFIG_COUNT";

impl Workdir<'_> {
    /// Adds the git settings that rewrite the repository's address, if the root calls a module on the target branch.
    pub(super) fn redirect_own_modules(&self, command: &mut Command) {
        if self.may_write() || !self.source.calls_the_target_branch() {
            return;
        }
        let copy = format!("file://{}/.git", self.copy.repo_root.display());
        let mut rewrites = BTreeMap::new();
        for source in &self.source.inputs.git_sources {
            let is_own = self.source.tree.own_repository.parse(source).is_some();
            // git rewrites by the longest prefix, so `infra-modules` needs a rule that keeps it from counting as `infra`.
            for url in GitSource::parse(source).iter().flat_map(GitSource::urls_for_git) {
                rewrites.insert(url.clone(), if is_own { copy.clone() } else { url });
            }
        }
        let own_urls = Vec::from_iter(rewrites.iter().filter(|(_, to)| **to == copy).map(|(url, _)| url.clone()));
        rewrites.retain(|url, _| own_urls.iter().any(|own| url.starts_with(own)));

        let first: usize = self.env_var(SETTINGS_COUNT).and_then(|count| count.parse().ok()).unwrap_or(0);
        command.env(SETTINGS_COUNT, (first + rewrites.len()).to_string());
        for (number, (url, replacement)) in (first..).zip(rewrites) {
            command.env(format!("GIT_CONFIG_KEY_{number}"), format!("url.{replacement}.insteadOf"));
            command.env(format!("GIT_CONFIG_VALUE_{number}"), url);
        }
    }
}
