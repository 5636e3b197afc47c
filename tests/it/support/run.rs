//! Runs programs in an environment that holds nothing of the machine's but its PATH.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const ENGINES: [&str; 2] = ["terraform", "tofu"];

pub fn top() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn tools() -> PathBuf {
    let tools = std::env::var_os("PLANGATE_TOOLS").map_or(top().join(".tools"), PathBuf::from);
    assert!(tools.join("mirror.tfrc").exists(), "run scripts/install-tools.sh first");
    tools
}

pub fn path() -> String {
    format!("{}:{}", tools().join("bin").display(), std::env::var("PATH").unwrap())
}

pub fn program(name: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(name);
    command.env_clear().env("PATH", path()).env("HOME", env!("CARGO_TARGET_TMPDIR"));
    command.env("TF_CLI_CONFIG_FILE", tools().join("mirror.tfrc")).env("GIT_CONFIG_NOSYSTEM", "1");
    command.envs([
        ("CHECKPOINT_DISABLE", "1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("ACT_DISABLE_VERSION_CHECK", "1"),
        ("CKV_SKIP_PACKAGE_UPDATE_CHECK", "true"),
        // The engines start thousands of times, and each start costs less with fewer collections.
        ("GOGC", "400"),
    ]);
    command
}

pub fn plangate(arguments: &[&str]) -> Command {
    let mut command = program(env!("CARGO_BIN_EXE_plangate"));
    command.args(arguments).current_dir(top());
    command
}

pub trait Run {
    fn feed(&mut self, input: &[u8]) -> Ran;

    fn run(&mut self) -> Ran {
        self.feed(b"")
    }
}

impl Run for Command {
    fn feed(&mut self, input: &[u8]) -> Ran {
        let mut child = self.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_vec());
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }
}

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn all(&self) -> String {
        format!("{}\n{}", self.out, self.err)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.all());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.all().contains(text), "no {text:?} in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "{text:?} is in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON:\n{}", self.all()))
    }

    /// Some fields of each entry in every root's `list`, joined by spaces, in order of their text.
    pub fn each(&self, list: &str, fields: &[&str]) -> Vec<String> {
        let report = self.json();
        let entries = report["roots"].as_array().unwrap().iter().flat_map(|root| root[list].as_array().unwrap());
        let field = |entry: &Value, name: &str| {
            let value = entry.pointer(&format!("/{name}")).unwrap_or(&Value::Null);
            value.as_str().map_or(value.to_string(), str::to_owned)
        };
        let mut found: Vec<String> =
            entries.map(|entry| fields.iter().map(|name| field(entry, name)).collect::<Vec<_>>().join(" ")).collect();
        found.sort();
        found
    }

    pub fn changes(&self) -> Vec<String> {
        self.each("changes", &["action", "address", "origin"])
    }

    pub fn findings(&self) -> Vec<String> {
        self.each("findings", &["rule", "address"])
    }
}
