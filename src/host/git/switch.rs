//! Moves the user's checkout to another commit, and back again. Only `apply` does this, because it runs the engine in
//! the checkout. A review must never use it.

use anyhow::{Context, Result, ensure};

use super::repo::Repo;
use super::run::{fields, run_checked, run_unchecked, text};
use crate::host::log;
use crate::source::differing_files;
use crate::text::code;

/// The checkout while it is at another commit. Dropping this moves the checkout back.
pub struct SwitchedCheckout {
    repo: Repo,
    /// The branch that was checked out, or the commit if no branch was.
    original: String,
}

impl Repo {
    /// Checks out `commit`, which is fetched first if the user's repository lacks it.
    pub fn switch_to(&self, commit: &str) -> Result<SwitchedCheckout> {
        let cannot = || format!("cannot check out the commit {}", code(commit));
        ensure!(
            !self.moves_a_submodule(commit)?,
            "{}, because it uses another version of a submodule. Have the checkout step check out that commit with its submodules",
            cannot()
        );
        let has_commit = run_unchecked(self.with_credentials().args(["cat-file", "-e", commit]), Vec::new())?;
        if !has_commit.status.success() {
            self.fetch_into_checkout(commit).with_context(cannot)?;
        }
        let branch = run_unchecked(self.with_credentials().args(["branch", "--show-current"]), Vec::new())?;
        let original = Some(text(&branch.stdout)).filter(|name| !name.is_empty()).unwrap_or(self.checked_out.clone());
        self.check_out(commit).with_context(cannot)?;
        Ok(SwitchedCheckout { repo: self.clone(), original })
    }

    fn check_out(&self, name: &str) -> Result<()> {
        let mut command = self.with_credentials();
        command.args(["-c", "core.hooksPath=/dev/null", "checkout", "--quiet", "--no-recurse-submodules", name, "--"]);
        run_checked(&mut command, Vec::new()).map(drop)
    }

    /// Whether a submodule is at another commit in `commit` than in the commit that is checked out.
    pub fn moves_a_submodule(&self, commit: &str) -> Result<bool> {
        let (own, other) = (self.list(&self.checked_out)?, self.list(commit)?);
        Ok(other.submodules.iter().any(|dir| own.entries.get(dir) != other.entries.get(dir)))
    }

    /// The tracked files in which `commit` differs from the commit that is checked out.
    pub fn files_changed_by(&self, commit: &str) -> Result<Vec<String>> {
        let (own, other) = (self.list(&self.checked_out)?, self.list(commit)?);
        Ok(differing_files(&own.entries, &other.entries).into_iter().map(str::to_owned).collect())
    }

    /// The files and directories that were edited or added since the commit was checked out, ignored or not.
    pub fn files_written_since_checkout(&self) -> Result<Vec<String>> {
        let listed = self.run(&["status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "-uall"])?;
        // Each entry starts with two letters for its status, and a space.
        Ok(fields(&listed).map(|entry| text(entry.get(3..).unwrap_or_default())).collect())
    }
}

impl Drop for SwitchedCheckout {
    fn drop(&mut self) {
        if let Err(error) = self.repo.check_out(&self.original) {
            log::say(&format!(
                "plangate checked out the commit that it applied, and cannot restore the earlier checkout. Later steps see the applied commit: {error:#}"
            ));
        }
    }
}
