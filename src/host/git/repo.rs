//! Runs git so that new objects, the index and fetched history all land in a scratch directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::host::scratch::Scratch;
use crate::host::{actions, process};
use crate::plan::{Masking, Scrubber, Secrets};

const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
/// Set when git runs a hook or alias, and wrong for any other repository.
const INHERITED: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

pub struct Repo {
    pub top: PathBuf,
    /// The commit that is checked out.
    pub checked_out: String,
    /// A bare repository that borrows the user's objects.
    pub(super) store: PathBuf,
    token: Option<String>,
}

pub fn git(dir: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(dir).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
    INHERITED.iter().for_each(|name| _ = command.env_remove(name));
    command
}

pub fn attempt(command: &mut Command, input: Vec<u8>) -> Result<Output> {
    process::run(command, input, TIME_LIMIT).context("cannot run `git`: is it installed?")
}

pub fn succeed(command: &mut Command, input: Vec<u8>) -> Result<Vec<u8>> {
    let output = attempt(command, input)?;
    if !output.status.success() {
        // A remote's address can hold credentials.
        let masking = Masking::default();
        let said = String::from_utf8_lossy(&output.stderr);
        bail!("git: {}", Scrubber::new(&Secrets::default(), &masking)?.text(said.trim()));
    }
    Ok(output.stdout)
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}

impl Repo {
    /// The repository around the current directory. `token` is for fetching from the forge.
    pub fn open(scratch: &Scratch, token: Option<String>) -> Result<Self> {
        let paths = ["--git-path", "objects", "--git-path", "index", "--git-path", "shallow"];
        let found = succeed(
            git(Path::new("."))
                .args(["rev-parse", "--path-format=absolute", "--show-toplevel"])
                .args(paths)
                .arg("HEAD"),
            Vec::new(),
        );
        let found = text(&found.context("this needs a git checkout with a commit in it")?);
        let [top, objects, index, shallow, head] = found.lines().collect::<Vec<_>>()[..] else {
            bail!("plangate needs git 2.38 or later")
        };
        let store = scratch.path().join("git");
        make_repository(&store, Path::new(objects), head, true)?;
        if Path::new(shallow).exists() {
            fs::copy(shallow, store.join("shallow"))?;
        }
        if let Ok(written) = fs::metadata(index).and_then(|index| index.modified()) {
            fs::copy(index, store.join("index"))?;
            // git rereads any file that is not older than the index.
            fs::File::options().write(true).open(store.join("index"))?.set_modified(written)?;
        }
        Ok(Self { top: Path::new(top).canonicalize()?, checked_out: head.to_owned(), store, token })
    }

    /// Runs a command that prepares a throwaway repository.
    pub fn set_up(dir: &Path, arguments: &[&str]) -> Result<()> {
        let mut command = git(dir);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        succeed(
            command.args(["-c", "user.name=plangate", "-c", "user.email=plangate@example.invalid"]).args(arguments),
            Vec::new(),
        )
        .map(drop)
    }

    /// With the user's settings (filters, line ends, ignores), and our objects and index.
    pub(super) fn command(&self) -> Command {
        let mut command = git(&self.top);
        command.env("GIT_OBJECT_DIRECTORY", self.store.join("objects")).env("GIT_INDEX_FILE", self.store.join("index"));
        command.env("GIT_SHALLOW_FILE", self.store.join("shallow"));
        for setting in [
            "core.splitIndex=false",
            "core.fsmonitor=false",
            "core.hooksPath=/dev/null",
            "core.safecrlf=false",
            "user.name=plangate",
            "user.email=plangate@example.invalid",
        ] {
            command.args(["-c", setting]);
        }
        command
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        succeed(self.command().args(arguments), Vec::new())
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.store.join("shallow").exists()
    }

    /// Fetches into the scratch repository, and returns the commit that `wanted` names.
    pub(super) fn fetch(&self, wanted: &str, whole_history: bool) -> Result<String> {
        let settings = self.run(&[
            "config",
            "-z",
            "--get-regexp",
            r"^(remote\..*\.(url|promisor|partialclonefilter)|(http|url|credential|safe)\..*|core\.sshcommand)$",
        ]);
        let settings = text(&settings.unwrap_or_default());
        let mut settings: Vec<(String, String)> = settings
            .split('\0')
            .filter_map(|entry| entry.split_once('\n'))
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        // The system's and the user's own settings are read anyway, and a header must not be sent twice.
        let has_header = settings.iter().any(|(key, _)| key.ends_with(".extraheader"));
        if let Some(at) = settings.iter().position(|(key, _)| key.ends_with(".extraheader")) {
            settings.insert(at, (settings[at].0.clone(), String::new()));
        }
        if let (Some(token), Some(server), false) = (&self.token, actions::variable("GITHUB_SERVER_URL"), has_header) {
            let header = format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{token}")));
            settings.push((format!("http.{}/.extraheader", server.trim_end_matches('/')), header));
        }
        let remotes: Vec<&str> =
            settings.iter().filter_map(|(key, _)| key.strip_prefix("remote.")?.strip_suffix(".url")).collect();
        let remote = remotes
            .iter()
            .find(|name| **name == "origin")
            .or(remotes.first())
            .context("the repository has no remote to fetch it from")?;

        let mut command = git(&self.top);
        command.env("GIT_DIR", &self.store).env("GIT_CONFIG_COUNT", settings.len().to_string());
        for (at, (key, value)) in settings.iter().enumerate() {
            command.env(format!("GIT_CONFIG_KEY_{at}"), key).env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        command.args(["fetch", "--quiet", "--no-tags", "--no-auto-gc", "--no-recurse-submodules"]);
        command.args(self.is_shallow().then_some(if whole_history { "--unshallow" } else { "--depth=1" }));
        succeed(command.args(["--end-of-options", remote, wanted]), Vec::new())?;
        let fetched = fs::read_to_string(self.store.join("FETCH_HEAD"))?;
        self.commit(fetched.split('\t').next().unwrap_or_default()).context("git fetched no commit")
    }

    pub(super) fn commit(&self, name: &str) -> Option<String> {
        self.run(&["rev-parse", "--quiet", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
            .ok()
            .map(|id| text(&id))
    }

    /// Makes `dir` a checkout, for Terragrunt's `get_repo_root()`. It has no remote and no credentials.
    pub fn mark_as_checkout(&self, dir: &Path) -> Result<()> {
        make_repository(&dir.join(".git"), &self.store.join("objects"), &self.checked_out, false)?;
        if self.is_shallow() {
            fs::copy(self.store.join("shallow"), dir.join(".git/shallow"))?;
        }
        Ok(())
    }
}

fn make_repository(dir: &Path, objects: &Path, head: &str, bare: bool) -> Result<()> {
    fs::create_dir_all(dir.join("objects/info"))?;
    fs::create_dir(dir.join("refs"))?;
    fs::write(dir.join("objects/info/alternates"), [objects.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    fs::write(dir.join("HEAD"), format!("{head}\n"))?;
    let format = if head.len() == 64 { "sha256" } else { "sha1" };
    Ok(fs::write(
        dir.join("config"),
        format!("[core]\nrepositoryformatversion = 1\nbare = {bare}\n[extensions]\nobjectformat = {format}\n"),
    )?)
}
