//! Generates the units of a Terragrunt stack.

use std::fs;

use walkdir::WalkDir;

use super::Terragrunt;
use crate::host::engine::workdir::{Failure, failure_from};
use crate::source::{STACK_DIR, is_state_file, upstream_stacks};

impl Terragrunt<'_> {
    /// Generates each other stack that the unit depends on, or that has a unit which it depends on, if that `is_due`.
    pub fn generate_upstream_stacks(&self, mut is_due: impl FnMut(&str) -> bool) -> Result<(), Failure> {
        let source = &self.workdir.source;
        for stack in upstream_stacks(source.tree, source.root.dir()).iter().filter(|stack| is_due(stack)) {
            self.set_up()?;
            self.generate_units(stack)?;
        }
        Ok(())
    }

    /// Runs `terragrunt stack generate` for the stack in `dir`. Earlier generated files are removed first, except for
    /// local state, because Terragrunt leaves a unit in place that the stack no longer has.
    pub(in crate::host::engine) fn generate_units(&self, dir: &str) -> Result<(), Failure> {
        let dir = self.workdir.copy.repo_root.join(dir);
        for entry in WalkDir::new(dir.join(STACK_DIR)).into_iter().flatten() {
            let is_kept = entry.file_type().is_dir() || is_state_file(&entry.file_name().to_string_lossy());
            if !is_kept {
                fs::remove_file(entry.path()).map_err(|error| failure_from(&error.into()))?;
            }
        }
        let mut command = self.command(&["stack", "generate"]);
        self.workdir.run_checked("stack generate", command.current_dir(&dir).env("PWD", &dir)).map(drop)
    }
}
