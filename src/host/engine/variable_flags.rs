//! Passes a root's `-var` and `-var-file` flags to each command that accepts them. Not only `plan` needs variables: a
//! backend, a module's source or an encryption key can use one.

use super::cli_args::added_variable_flags;
use super::workdir::Workdir;
use crate::source::scripts::ScriptValues;
use crate::source::{VarFiles, WorkspaceChoice, allows, path};

impl Workdir<'_> {
    /// The `-var` and `-var-file` flags for `subcommand`. `plan` gets only the root's own files and values, because it
    /// reads the job's flags from `TF_CLI_ARGS`.
    pub(super) fn variable_flags(&self, subcommand: &[&str]) -> Vec<String> {
        let flag = |file: &String| format!("-var-file={}", self.dir().join(file).display());
        let mut own_flags: Vec<String> = self.source.root.settings.var_files.iter().map(flag).collect();
        let ScriptValues { var_files, variables, .. } = &self.script_values;
        own_flags
            .extend(var_files.iter().map(|file| format!("-var-file={}", self.copy.repo_root.join(file).display())));
        own_flags.extend(variables.iter().map(|(name, value)| format!("-var={name}={value}")));
        match subcommand.first() {
            Some(&"plan") => return own_flags,
            Some(&"apply") if self.has_ephemeral_variables() || self.accepts_variable_flags(subcommand) => {
                return [added_variable_flags(self.context.environment, &self.copy), own_flags].concat();
            }
            _ => {}
        }
        let flags = [
            Vec::from_iter(self.borrowed_var_file.get().map(flag)),
            added_variable_flags(self.context.environment, &self.copy),
            own_flags,
        ]
        .concat();
        if !flags.is_empty() && self.accepts_variable_flags(subcommand) { flags } else { Vec::new() }
    }

    /// Lends `init` one of the root's variable files, and returns whether there was a file to lend.
    ///
    /// The right file depends on the workspace, and the workspaces are known only after `init`. No file is lent if a
    /// variable could choose the backend, and no plan gets the borrowed file.
    pub(super) fn borrow_var_file(&self) -> bool {
        let root = &self.source.root;
        if root.workspace_choice != WorkspaceChoice::ToFind
            || self.source.has_computed_backend()
            || !self.accepts_variable_flags(&["init"])
        {
            return false;
        }
        let files = VarFiles::of(self.source.tree, root.dir()).own;
        files.first().is_some_and(|file| self.borrowed_var_file.set(path::relative(root.dir(), file)).is_ok())
    }

    /// Whether the engine accepts variable flags for `subcommand`. Older engines refuse them.
    fn accepts_variable_flags(&self, subcommand: &[&str]) -> bool {
        if self.engine.is_tofu() {
            return self.version().is_some_and(|version| allows(">= 1.8", version));
        }
        self.source.has_constant_variables() && matches!(subcommand, ["init" | "show", ..] | ["state", "pull", ..])
    }
}
