//! Runs what comes before `init`: a root's `prepare` commands, and the generation of a Terragrunt stack's units.

use std::fs;
use std::path::Path;

use super::workdir::{Failure, Workdir, failure_from};
use crate::host::git::TreeListing;
use crate::plan::{RawDiagnostic, last_lines};
use crate::source::{FileContents, RootKind, Tree, is_configuration, is_override, path};

/// The result of running a root's generators on one side.
pub struct GeneratedFiles {
    /// The side's files, including the generated files.
    pub tree: Tree,
    /// Outputs of an earlier build in the checkout, which this build neither wrote again nor removed.
    pub stale_build_files: Vec<String>,
}

impl Workdir<'_> {
    /// Runs the root's `prepare` commands, then `stack generate` for a stack. `tracked` lists the side's files in git.
    /// No other root may use the same private copy.
    pub fn generate(&self, tracked: &TreeListing) -> Result<GeneratedFiles, Failure> {
        let (tree, root) = (self.source.tree, &self.source.root);
        let copied = self.copy.snapshot();
        if !root.settings.prepare.is_empty() && !self.copy.is_checkout() {
            self.copy.relocate_python_environments(&copied);
        }
        // An apply does this in the checkout too, so that it builds the same archives as the review did.
        self.copy.backdate(&copied, tracked);
        let before = self.copy.snapshot();
        let mut stale_build_files = Vec::new();
        if !root.settings.prepare.is_empty() {
            self.remove_generated_resources(tracked)?;
            for (number, script) in (1..).zip(&root.settings.prepare) {
                self.run_prepare_command(number, script)?;
            }
            stale_build_files = self.copy.left_over(&before, tracked);
        }
        if let Some(terragrunt) = self.terragrunt().filter(|_| self.source.kind == RootKind::Stack) {
            terragrunt.set_up()?;
            terragrunt.generate_units(root.dir())?;
        }
        let written = self.copy.written_since(&before, root.dir()).map_err(|error| failure_from(&error))?;
        Ok(GeneratedFiles { tree: tree.with_generated(written), stale_build_files })
    }

    /// Removes the root's untracked configuration files that declare resources or modules. A generator that writes one
    /// file for each input would otherwise leave the file of an input that was deleted.
    fn remove_generated_resources(&self, tracked: &TreeListing) -> Result<(), Failure> {
        for entry in fs::read_dir(self.dir()).into_iter().flatten().flatten() {
            let file = path::join(self.source.root.dir(), &entry.file_name().to_string_lossy());
            if !is_configuration(&file) || is_override(&file) || tracked.entries.contains_key(&file) {
                continue;
            }
            let syntax =
                FileContents::read(&file, &fs::read(entry.path()).unwrap_or_default()).syntax.unwrap_or_default();
            if syntax.blocks("resource").chain(syntax.blocks("module")).next().is_some() {
                fs::remove_file(entry.path()).map_err(|error| failure_from(&error.into()))?;
            }
        }
        Ok(())
    }

    /// Runs one `prepare` command. `number` counts from 1, and identifies the command in an error.
    fn run_prepare_command(&self, number: usize, script: &str) -> Result<(), Failure> {
        // The root's directory may not exist yet, because the command can be what generates it.
        fs::create_dir_all(self.dir()).map_err(|error| failure_from(&error.into()))?;
        // Standard error is joined to standard output, so that the lines stay in order.
        let output =
            self.run("prepare", self.program_command(Path::new("sh")).args(["-ec", &format!("exec 2>&1\n{script}")]))?;
        if output.status.success() {
            return Ok(());
        }
        let summary = format!("`prepare` command {number} failed ({})", output.status);
        let detail = last_lines(&[output.stdout, output.stderr].concat());
        Err(self.with_checkout_paths(vec![RawDiagnostic { detail, ..RawDiagnostic::error(summary) }]))
    }
}
