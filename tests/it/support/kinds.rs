//! The cases of fixtures/reads, each a way for the root `app` to depend on a file.

use std::fs;

use walkdir::WalkDir;

use super::project::Project;
use super::run::{Run, program, top};

pub fn all() -> Vec<String> {
    let entries = fs::read_dir(top().join("fixtures/reads")).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Copies the case to `dir`, links as links.
pub fn lay(project: &Project, kind: &str, dir: &str) {
    program("cp").arg("-RP").arg(top().join("fixtures/reads").join(kind)).arg(project.dir.join(dir)).run().exits(0);
}

/// The files in which `v1` reaches a resource.
pub fn editable(project: &Project) -> Vec<String> {
    let is_own = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        name != ".git" && !name.starts_with(".terra") && !name.contains("tfstate")
    };
    let entries = WalkDir::new(&project.dir).sort_by_file_name().into_iter().filter_entry(is_own).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file());
    let edits = files.filter(|file| fs::read_to_string(file.path()).is_ok_and(|text| text.contains("v1")));
    edits.map(|file| file.path().strip_prefix(&project.dir).unwrap().display().to_string()).collect()
}

/// What the engine's own plan says.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Answer {
    Harmless,
    Destroys,
    Fails,
}

pub fn ask_engine(project: &Project, dir: &str, environment: &[(&str, String)], arguments: &[String]) -> Answer {
    let mut plan = project.engine_command(dir, &["plan", "-input=false", "-lock=false", "-no-color"]);
    let ran = plan.args(arguments).envs(environment.iter().cloned()).run();
    match ran.code {
        0 if ran.out.contains(" to destroy") && !ran.out.contains(" 0 to destroy") => Answer::Destroys,
        0 => Answer::Harmless,
        _ => Answer::Fails,
    }
}
