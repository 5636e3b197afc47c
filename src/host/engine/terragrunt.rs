//! What is different when Terragrunt runs the engine: its command line, its cache, and the units of a stack.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::{DirEntry, WalkDir};

use super::workdir::{Failure, Workdir, failure_from};
use crate::source::{STACK_DIR, UNIT_FILE, is_state_file};

/// The directory in a unit where Terragrunt keeps the unit's source and runs the engine, in a run by hand.
pub(super) const USUAL_CACHE: &str = ".terragrunt-cache";
/// The cache that a review gives Terragrunt instead, relative to the unit.
///
/// It is below the unit, so that a version manager finds the same files as in a run by hand. It is not the usual cache
/// itself, or a dependency would be initialised in its own cache while being planned there. It is inside that cache, or
/// the engine's writes would count as edits of the unit's source.
const REVIEW_CACHE: &str = ".terragrunt-cache/review";
const LOCAL_STATE: &str = "terraform.tfstate";

/// Terragrunt, as it runs in the working directory of one unit or stack.
pub(super) struct Terragrunt<'w> {
    workdir: &'w Workdir<'w>,
    program: &'w Path,
}

/// Removes the engine's data directories from a unit's cache when it is dropped. They link to providers in plangate's
/// temporary directory, and Terragrunt makes them again when it needs them.
pub(super) struct CacheCleanup(PathBuf);

impl Drop for CacheCleanup {
    fn drop(&mut self) {
        let dirs = entries_of_cache(WalkDir::new(&self.0)).filter(|entry| entry.file_type().is_dir());
        for dir in Vec::from_iter(dirs) {
            let _ = fs::remove_dir_all(dir.path().join(".terraform"));
        }
    }
}

impl Workdir<'_> {
    /// Terragrunt, if this root is a unit or a stack.
    pub(super) fn terragrunt(&self) -> Option<Terragrunt<'_>> {
        Some(Terragrunt { workdir: self, program: self.engine.terragrunt.as_ref()? })
    }

    /// Copies the state of a unit without a backend into the private copy. Such a unit keeps its state in Terragrunt's
    /// cache, which is otherwise not copied. The root need not be a unit any more.
    pub(super) fn recover_unit_state(&self) {
        let cache = self.copy.checkout.join(self.source.root.dir()).join(USUAL_CACHE);
        let states =
            entries_of_cache(WalkDir::new(cache).max_depth(8)).filter(|entry| entry.file_name() == LOCAL_STATE);
        let has_backend = self.source.unit_files.iter().any(|(_, file)| file.blocks("remote_state").next().is_some());
        let has_state = has_backend || self.source.backend().is_some() || self.dir().join(LOCAL_STATE).exists();
        if !has_state && let Some(state) = newest(states.map(DirEntry::into_path)) {
            let _ = fs::copy(state, self.dir().join(LOCAL_STATE));
        }
    }
}

impl Terragrunt<'_> {
    /// The directory into which Terragrunt downloads the unit's source.
    pub fn cache(&self) -> PathBuf {
        self.workdir.dir().join(self.cache_name())
    }

    /// An apply runs one unit at a time, and uses the paths of a run by hand.
    fn cache_name(&self) -> &'static str {
        if self.workdir.copy.is_checkout() { USUAL_CACHE } else { REVIEW_CACHE }
    }

    pub fn cache_cleanup(&self) -> CacheCleanup {
        CacheCleanup(self.cache())
    }

    /// Adds the variables that tell Terragrunt which engine to run, and where.
    pub fn add_variables(&self, command: &mut Command) {
        command
            .env("TG_TF_PATH", &self.workdir.engine.program)
            .env("TG_DOWNLOAD_DIR", self.cache())
            .env("TG_TF_FORWARD_STDOUT", "true");
    }

    /// A command that passes the arguments which are added to it on to the engine. The first will be `subcommand`.
    pub fn engine_command(&self, subcommand: &str) -> Command {
        let mut command = self.workdir.program_command(self.program);
        command.args(["run", "--non-interactive", "--no-color"]);
        command.args((subcommand != "init").then_some("--no-auto-init")).arg("--");
        command
    }

    /// The unit's whole configuration as Terragrunt evaluates it, or `None` if that fails.
    pub fn render(&self) -> Option<serde_json::Value> {
        let mut command = self.workdir.program_command(self.program);
        let json = self.workdir.run_checked("render", command.args(["render", "--json", "--non-interactive"])).ok()?;
        serde_json::from_slice(&json).ok()
    }

    /// Runs `terragrunt stack generate`. Earlier generated files are removed first, except for local state, because
    /// Terragrunt leaves a unit in place that the stack no longer has.
    pub fn generate_units(&self) -> Result<(), Failure> {
        for entry in WalkDir::new(self.workdir.dir().join(STACK_DIR)).into_iter().flatten() {
            let is_kept = entry.file_type().is_dir() || is_state_file(&entry.file_name().to_string_lossy());
            if !is_kept {
                fs::remove_file(entry.path()).map_err(|error| failure_from(&error.into()))?;
            }
        }
        let mut command = self.workdir.program_command(self.program);
        command.args(["stack", "generate", "--non-interactive", "--no-color"]);
        self.workdir.run_checked("stack generate", &mut command).map(drop)
    }

    /// A directory that is as far below the unit as the one in which the engine runs, from the top of the repository. A
    /// relative path in the unit's backend starts from there.
    pub fn start_of_relative_paths(&self) -> String {
        format!("{}/{}/unit/source", self.workdir.source.root.dir(), self.cache_name())
    }

    /// The unit's own copy of `file`, which `init` writes where the engine runs. The unit's dependencies are initialised
    /// in the same cache, but earlier, so the newest copy is the unit's.
    pub fn written_by_init(&self, file: &str) -> Option<PathBuf> {
        let dirs = entries_of_cache(WalkDir::new(self.cache())).map(DirEntry::into_path).chain([self.workdir.dir()]);
        newest(dirs.map(|dir| dir.join(file)))
    }

    /// The directory in which the engine ran, or `None` if Terragrunt has downloaded no source.
    pub fn engine_dir(&self) -> Option<PathBuf> {
        let version_files = entries_of_cache(WalkDir::new(self.cache()))
            .filter(|file| file.file_name() == ".terragrunt-source-version");
        let version_file = newest(version_files.map(DirEntry::into_path))?;
        let download = version_file.parent()?;
        let unit_file = WalkDir::new(download).into_iter().flatten().find(|file| file.file_name() == UNIT_FILE);
        Some(unit_file.as_ref().and_then(|file| file.path().parent()).unwrap_or(download).to_owned())
    }

    /// The JSON that `show -json` printed, without what hooks printed around it. Returns `None` unless `output` holds
    /// exactly one JSON document.
    pub fn without_hook_output<'o>(&self, output: &'o [u8]) -> Option<&'o [u8]> {
        let document_in = |line: &'o [u8]| Some(&line[memchr::memmem::find(line, b"{\"format_version\":")?..]);
        match Vec::from_iter(output.split(|byte| *byte == b'\n').filter_map(document_in))[..] {
            [only] => Some(only),
            _ => None,
        }
    }

    /// Whether any of the unit's files has an `exclude` block, which can keep Terragrunt from running the engine.
    pub fn has_exclude_block(&self) -> bool {
        self.workdir.source.unit_files.iter().any(|(_, file)| file.blocks("exclude").next().is_some())
    }
}

/// The files and directories of a cache, without what the engine has installed there.
fn entries_of_cache(walk: WalkDir) -> impl Iterator<Item = DirEntry> {
    walk.into_iter().filter_entry(|entry| entry.file_name() != ".terraform").flatten()
}

/// The most recently written of the `files` that exist.
fn newest(files: impl Iterator<Item = PathBuf>) -> Option<PathBuf> {
    let (_, newest) = files.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file))).max()?;
    Some(newest)
}
