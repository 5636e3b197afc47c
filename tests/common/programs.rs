//! Runs programs in an environment that holds nothing of the machine's but its PATH.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::ran::Ran;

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
    program_on_path(name, &path())
}

pub fn program_on_path(name: impl AsRef<OsStr>, path: &str) -> Command {
    // With a bare name, the standard library forks to search the new PATH, and a fork of this large process is slow.
    let file = which::which_in(&name, Some(path), top()).unwrap_or_else(|_| panic!("{:?} is missing", name.as_ref()));
    let mut command = Command::new(file);
    let home = tools().join("home");
    std::fs::create_dir_all(&home).unwrap();
    command.env_clear().env("PATH", path).env("HOME", home);
    command.env("TF_CLI_CONFIG_FILE", tools().join("mirror.tfrc")).env("GIT_CONFIG_NOSYSTEM", "1");
    command.envs([
        ("CHECKPOINT_DISABLE", "1"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("ACT_DISABLE_VERSION_CHECK", "1"),
        ("CKV_SKIP_PACKAGE_UPDATE_CHECK", "true"),
        // The engines start thousands of times, and each start costs less with fewer collections and threads.
        ("GOGC", "400"),
        ("GOMAXPROCS", "1"),
    ]);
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
