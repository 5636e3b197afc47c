//! Gives a root's variables to each command that takes them. A backend, a module's source or an encryption key can need one.

use super::flags::ADDED_FLAGS;
use super::workdir::Workdir;
use crate::source::{Environments, States, allows, path};

impl Workdir<'_> {
    pub(super) fn value_flags(&self, subcommand: &[&str]) -> Vec<String> {
        let flag = |file: &String| format!("-var-file={}", self.dir().join(file).display());
        let own: Vec<String> = self.source.root.var_files.iter().map(flag).collect();
        match subcommand.first() {
            Some(&"plan") => return own,
            Some(&"apply") if self.has_ephemeral_variables() || self.takes_values(subcommand) => {
                return [ADDED_FLAGS.values_of_plan(self.copy), own].concat();
            }
            _ => {}
        }
        let flags =
            [Vec::from_iter(self.borrowed_values.get().map(flag)), ADDED_FLAGS.values_of_plan(self.copy), own].concat();
        if !flags.is_empty() && self.takes_values(subcommand) { flags } else { Vec::new() }
    }

    /// Only `init` leads to the workspaces, and so to their variable files. Where it needs a variable, it is lent one of
    /// those files, unless that could choose the backend. No plan gets it. False where there is none to lend.
    pub(super) fn borrow_values(&self) -> bool {
        let root = &self.source.root;
        if root.states != States::ToFind || self.source.has_computed_backend() || !self.takes_values(&["init"]) {
            return false;
        }
        let files = Environments::of(self.source.tree, &root.dir).own;
        files.first().is_some_and(|file| self.borrowed_values.set(path::relative(&root.dir, file)).is_ok())
    }

    /// An older engine refuses the flags.
    fn takes_values(&self, subcommand: &[&str]) -> bool {
        if self.engine.is_tofu() {
            return self.version().is_some_and(|version| allows(">= 1.8", version));
        }
        self.source.has_constant_variables() && matches!(subcommand, ["init" | "show", ..] | ["state", "pull", ..])
    }
}
