//! Plans that a real engine made for a test's configuration, kept in fixtures/recorded.
//!
//! Each plan is stored under a digest of the files that were applied and planned. So a test whose configuration
//! changes finds no plan, and fails until `scripts/record-plans.sh` has asked the engine again.

use std::cell::Cell;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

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
        let live = (is_recording() || tier::is_full()).then(|| LiveEngine::new(name));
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
        let Some(live) = &mut self.live else {
            return find_recorded(&inputs).expect("this plan is not recorded: run scripts/record-plans.sh");
        };
        if !is_recording() {
            return live.plan(files, dir);
        }
        find_recorded(&inputs).unwrap_or_else(|| record(inputs, live.plan(files, dir)))
    }

    fn digest_of_inputs(&self, files: &Files, dir: &str) -> Fingerprint {
        Fingerprint::of([json!([self.history, dir, files]).to_string()])
    }
}

fn is_recording() -> bool {
    std::env::var_os("PLANGATE_RECORD_PLANS").is_some()
}

fn recording_of_this_test() -> PathBuf {
    let name = tier::test_name().trim_start_matches("tests::").replace("::", "/");
    top().join(format!("fixtures/recorded/{name}.jsonl"))
}

fn find_recorded(inputs: &Fingerprint) -> Option<String> {
    let lines = fs::read_to_string(recording_of_this_test()).ok()?;
    let mut plans = lines.lines().map(|line| serde_json::from_str::<RecordedPlan>(line).unwrap());
    plans.find(|recorded| recorded.inputs == *inputs).map(|recorded| recorded.plan.get().to_owned())
}

/// Adds the plan to this test's recording, and returns it.
fn record(inputs: Fingerprint, plan: String) -> String {
    let path = recording_of_this_test();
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
