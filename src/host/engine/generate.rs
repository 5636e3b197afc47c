//! Runs what comes before `init`: a root's `prepare` commands, and the generation of a Terragrunt stack's units.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::workdir::{Failure, Workdir, own_error};
use crate::host::git::{Listing, Repo};
use crate::plan::{RawDiagnostic, last_lines};
use crate::source::{Contents, STACK_DIR, Tree, is_configuration, is_override, is_state, path};

pub struct Generated {
    /// The side's files, as they are afterwards.
    pub tree: Tree,
    /// The checkout's outputs of an earlier build, which this one neither made again nor removed.
    pub left_over: Vec<String>,
}

impl Workdir<'_> {
    /// No other root may use this copy.
    pub fn generate(&self, tracked: &Listing) -> Result<Generated, Failure> {
        let (tree, root) = (self.source.tree, &self.source.root);
        let copied = self.copy.snapshot();
        if !root.prepare.is_empty() {
            Repo::index(&self.copy.top).map_err(|error| own_error(&error))?;
            self.copy.relocate_python_environments(&copied);
        }
        self.copy.backdate(&copied, tracked);
        let before = self.copy.snapshot();
        let mut left_over = Vec::new();
        if !root.prepare.is_empty() {
            self.remove_generated_resources(tracked)?;
            for (number, script) in (1..).zip(&root.prepare) {
                self.run_script(number, script)?;
            }
            left_over = self.copy.left_over(&before, tracked);
        }
        if tree.is_stack(&root.dir) {
            self.generate_units()?;
        }
        let written = self.copy.written_since(&before, &root.dir).map_err(|error| own_error(&error))?;
        Ok(Generated { tree: tree.with_generated(written), left_over })
    }

    /// A generator that writes a file for each of its inputs leaves the file of one that is gone.
    fn remove_generated_resources(&self, tracked: &Listing) -> Result<(), Failure> {
        for entry in fs::read_dir(self.dir()).into_iter().flatten().flatten() {
            let file = path::join(&self.source.root.dir, &entry.file_name().to_string_lossy());
            if !is_configuration(&file) || is_override(&file) || tracked.entries.contains_key(&file) {
                continue;
            }
            let syntax = Contents::read(&file, &fs::read(entry.path()).unwrap_or_default()).syntax.unwrap_or_default();
            if syntax.blocks("resource").chain(syntax.blocks("module")).next().is_some() {
                fs::remove_file(entry.path()).map_err(|error| own_error(&error.into()))?;
            }
        }
        Ok(())
    }

    fn run_script(&self, number: usize, script: &str) -> Result<(), Failure> {
        // The directory itself can be what is generated.
        fs::create_dir_all(self.dir()).map_err(|error| own_error(&error.into()))?;
        // One stream, so that its lines stay in order.
        let output =
            self.run("prepare", self.program(Path::new("sh")).args(["-ec", &format!("exec 2>&1\n{script}")]))?;
        if output.status.success() {
            return Ok(());
        }
        let summary = format!("`prepare` command {number} failed ({})", output.status);
        let detail = last_lines(&[output.stdout, output.stderr].concat());
        Err(self.localise(vec![RawDiagnostic { detail, ..RawDiagnostic::error(summary) }]))
    }

    /// Terragrunt leaves a unit in place that the stack no longer has. Local state stays.
    fn generate_units(&self) -> Result<(), Failure> {
        for entry in WalkDir::new(self.dir().join(STACK_DIR)).into_iter().flatten() {
            let is_kept = entry.file_type().is_dir() || is_state(&entry.file_name().to_string_lossy());
            if !is_kept {
                fs::remove_file(entry.path()).map_err(|error| own_error(&error.into()))?;
            }
        }
        let mut command = self.program(self.engine.wrapper.as_ref().unwrap_or(&self.engine.program));
        self.succeed("stack generate", command.args(["stack", "generate", "--non-interactive", "--no-color"])).map(drop)
    }
}
