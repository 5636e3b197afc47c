//! Names the plan files that a user gives, and finds the root that each belongs to.

use std::path::{Path, PathBuf};

use super::checkout;
use crate::names::RootName;
use crate::source::{Root, UNIT_FILE, is_configuration, path};

/// A plan that was made outside plangate.
pub struct PlanFile {
    /// The name of the plan's root in the report.
    pub name: RootName,
    pub path: PathBuf,
    /// The root whose configuration is in the same directory as the plan.
    pub root: Option<Root>,
}

impl PlanFile {
    /// Names each plan after its path. With no paths, the plan comes from standard input.
    pub fn as_given(paths: &[PathBuf]) -> Vec<Self> {
        let standard_input = [PathBuf::from("-")];
        let mut files = Vec::new();
        for path in if paths.is_empty() { &standard_input } else { paths } {
            let name = if path == &standard_input[0] { "stdin".into() } else { path.to_string_lossy() };
            files.push(Self { name: RootName::new(name), path: path.clone(), root: None });
        }
        files
    }

    /// Names each plan after the root that it lies in, as a review that planned the root would.
    pub fn in_roots(paths: &[PathBuf]) -> Vec<Self> {
        let repo_root = checkout::find_repo_root().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let mut files = Self::as_given(paths);
        for file in &mut files {
            let dir = Path::new(".").join(&file.path).parent().map(Path::to_owned).unwrap_or_default();
            if has_configuration(&dir) {
                file.root = checkout::relative_to(&repo_root, &dir).as_deref().map(Root::plain);
            }
            if !file.is_standard_input()
                && let Some(from_top) = checkout::relative_to(&repo_root, &file.path)
            {
                file.name = RootName::new(from_top);
            }
        }
        let roots: Vec<Option<Root>> = files.iter().map(|file| file.root.clone()).collect();
        for file in &mut files {
            if let Some(root) = &file.root
                && roots.iter().flatten().filter(|other| *other == root).count() == 1
            {
                file.name = root.name().clone();
            }
        }
        files
    }

    pub fn is_standard_input(&self) -> bool {
        self.path == Path::new("-")
    }

    /// The directory that a scanner gets as `{dir}`: the plan's own if it has configuration, or else the current one.
    pub fn dir_to_scan(&self) -> String {
        let beside = self.path.parent().map(|dir| Path::new(".").join(dir)).filter(|dir| has_configuration(dir));
        let in_repository =
            beside.iter().map(PathBuf::as_path).chain([Path::new(".")]).find_map(checkout::path_in_repository);
        in_repository.unwrap_or_else(|| path::join(".", &beside.unwrap_or_default().to_string_lossy()))
    }

    /// The directory of the plan's root, if known. A plan from standard input can belong to any root.
    pub fn dir(&self) -> Option<&str> {
        if self.is_standard_input() { None } else { Some(self.root.as_ref()?.dir()) }
    }
}

fn has_configuration(dir: &Path) -> bool {
    let mut names = std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.any(|name| name == UNIT_FILE || is_configuration(&name.to_string_lossy()))
}
