//! Plans that a real engine made for a test's configuration, kept in fixtures/recorded.
//!
//! Each plan is stored under a digest of the files that were applied and planned. So a test whose configuration
//! changes finds no plan, and fails until `scripts/record-plans.sh` has asked the engine again.

use std::cell::Cell;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tempfile::TempDir;

use super::repository::{File, Files};
use super::{Ran, top};
use crate::names::Fingerprint;
use crate::tests::common::programs::{Run, program};
use crate::tests::common::tier;

thread_local! {
    /// Ids in a state are random, so two repositories of one test must not share a plan, even with the same files.
    static REPOSITORIES_OF_THIS_TEST: Cell<usize> = const { Cell::new(0) };
}

/// One line of a test's recording.
#[derive(Serialize, Deserialize)]
struct RecordedPlan {
    inputs: Fingerprint,
    plan: Box<RawValue>,
}

/// Answers as an engine would for one repository: from the recording, or by running the engine.
pub struct RecordedEngine {
    name: &'static str,
    /// A digest of all that has been applied so far.
    history: Fingerprint,
    live: Option<LiveEngine>,
}

impl RecordedEngine {
    /// The full tier asks the engine again, which shows that the tests do not pass only on old recordings.
    pub fn new(name: &'static str) -> Self {
        let number = REPOSITORIES_OF_THIS_TEST.replace(REPOSITORIES_OF_THIS_TEST.get() + 1);
        let live = (new_recordings().is_some() || tier::is_full()).then(|| LiveEngine::new(name));
        Self { name, history: Fingerprint::of([name, &number.to_string()]), live }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub fn apply(&mut self, files: &Files, dir: &str) {
        self.history = self.digest_of_inputs(files, dir);
        if let Some(live) = &mut self.live {
            live.initialise(files, dir);
            live.run(dir, &["apply", "-auto-approve", "-input=false"]);
        }
    }

    /// What `show -json` prints for a plan of `dir`.
    pub fn plan(&mut self, files: &Files, dir: &str) -> String {
        let inputs = self.digest_of_inputs(files, dir);
        match (&mut self.live, new_recordings()) {
            (Some(live), Some(new)) => {
                find_recorded(&new, &inputs).unwrap_or_else(|| record(&new, inputs, live.plan(files, dir)))
            }
            (Some(live), None) => live.plan(files, dir),
            (None, _) => find_recorded(&recordings(), &inputs).unwrap_or_else(|| {
                panic!("this plan is not recorded. Run: scripts/record-plans.sh {}", tier::test_name())
            }),
        }
    }

    fn digest_of_inputs(&self, files: &Files, dir: &str) -> Fingerprint {
        Fingerprint::of([json!([self.history, dir, files]).to_string()])
    }
}

fn recordings() -> PathBuf {
    top().join("fixtures/recorded")
}

/// The directory in which `scripts/record-plans.sh` collects recordings, until all of its tests have passed.
fn new_recordings() -> Option<PathBuf> {
    std::env::var_os("PLANGATE_RECORD_INTO").map(PathBuf::from)
}

fn file_of_this_test(recordings: &Path) -> PathBuf {
    let name = tier::test_name().trim_start_matches("tests::").replace("::", "/");
    recordings.join(format!("{name}.jsonl"))
}

fn find_recorded(recordings: &Path, inputs: &Fingerprint) -> Option<String> {
    let lines = fs::read_to_string(file_of_this_test(recordings)).ok()?;
    let mut plans = lines.lines().map(|line| serde_json::from_str::<RecordedPlan>(line).unwrap());
    plans.find(|recorded| recorded.inputs == *inputs).map(|recorded| recorded.plan.get().to_owned())
}

/// Adds the plan to this test's recording, and returns it.
fn record(recordings: &Path, inputs: Fingerprint, plan: String) -> String {
    let path = file_of_this_test(recordings);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let recorded = RecordedPlan { inputs, plan: RawValue::from_string(plan.clone()).unwrap() };
    let mut file = OpenOptions::new().create(true).append(true).open(path).unwrap();
    writeln!(file, "{}", serde_json::to_string(&recorded).unwrap()).unwrap();
    plan
}

/// A real engine, with local state in a temporary directory.
struct LiveEngine {
    name: &'static str,
    top: TempDir,
    /// The test's files that are on disk now. Whatever else is there, the engine wrote.
    written: Vec<PathBuf>,
}

impl LiveEngine {
    fn new(name: &'static str) -> Self {
        Self { name, top: TempDir::new().unwrap(), written: Vec::new() }
    }

    fn initialise(&mut self, files: &Files, dir: &str) {
        self.written.drain(..).for_each(|path| fs::remove_file(path).unwrap());
        for (name, file) in files {
            let path = self.top.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match file {
                File::Text(text) => fs::write(&path, text).unwrap(),
                File::Link(target) => symlink(target, &path).unwrap(),
            }
            self.written.push(path);
        }
        self.run(dir, &["init", "-input=false"]);
    }

    fn plan(&mut self, files: &Files, dir: &str) -> String {
        self.initialise(files, dir);
        self.run(dir, &["plan", "-input=false", "-out=tfplan"]);
        self.run(dir, &["show", "-json", "tfplan"]).out
    }

    fn run(&self, dir: &str, arguments: &[&str]) -> Ran {
        program(self.name).args(arguments).current_dir(self.top.path().join(dir)).run().exits(0)
    }
}

#[test]
fn each_recording_belongs_to_a_test_and_is_of_a_pinned_engine() {
    let pins = fs::read_to_string(top().join("scripts/install-tools.sh")).unwrap();
    let is_pinned =
        |version: &str| tier::BOTH_ENGINES.iter().any(|name| pins.contains(&format!(" {name}) echo {version} ;;")));
    let entries = walkdir::WalkDir::new(recordings()).into_iter().flatten().map(walkdir::DirEntry::into_path);
    let files: Vec<PathBuf> = entries.filter(|path| path.extension().is_some_and(|end| end == "jsonl")).collect();
    assert!(!files.is_empty());
    for file in files {
        let module = file.parent().unwrap().strip_prefix(recordings()).unwrap().with_extension("rs");
        let tests = fs::read_to_string(top().join("src/tests").join(module)).unwrap_or_default();
        let name = file.file_stem().unwrap().display();
        assert!(tests.contains(&format!("fn {name}()")), "{} belongs to no test, so delete it", file.display());
        for line in fs::read_to_string(&file).unwrap().lines() {
            let recorded: serde_json::Value = serde_json::from_str(line).unwrap();
            let version = recorded["plan"]["terraform_version"].as_str().unwrap();
            assert!(is_pinned(version), "{name} was recorded with version {version}. Run: scripts/record-plans.sh");
        }
    }
}
