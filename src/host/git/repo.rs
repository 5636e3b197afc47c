//! The user's repository, opened so that new objects, the index and fetched history all land in a scratch directory.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::lfs;
use super::run::{fields, git, parse_id, run_checked, text, truncated_answer, trust_any_owner};
use crate::host::scratch::ScratchDir;

/// The git settings that override the user's, so that no hook runs and the scratch index stays a single file.
const OWN_SETTINGS: [&str; 7] = [
    "index.skipHash=true",
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.safecrlf=false",
    "user.name=plangate",
    "user.email=plangate@example.invalid",
];

/// The forge's address, and the token that reads from it.
#[derive(Clone)]
pub struct GitCredentials {
    pub server: String,
    pub token: String,
}

/// How git may reach the checkout and its remote.
#[derive(Clone, Default)]
pub struct GitAccess {
    pub credentials: Option<GitCredentials>,
    /// Whether the checkout may belong to another user, as it does in a job that runs in a container.
    pub trusts_any_owner: bool,
}

/// The user's repository, together with the scratch repository that receives all writes.
#[derive(Clone)]
pub struct Repo {
    /// The absolute path of the checkout's top directory.
    pub repo_root: PathBuf,
    /// The commit that is checked out.
    pub checked_out: String,
    /// A bare repository that borrows the user's objects.
    pub(super) store: PathBuf,
    pub(super) access: GitAccess,
    /// The git settings with which to read from the remote.
    pub(super) fetch_settings: Vec<(String, String)>,
}

impl GitAccess {
    /// A git command for the checkout that contains `dir`.
    pub(super) fn git_in(&self, dir: &Path) -> Command {
        let mut command = git(dir);
        if self.trusts_any_owner {
            trust_any_owner(&mut command);
        }
        command
    }
}

impl Repo {
    /// Opens the repository that contains the current directory.
    pub fn open(scratch: &ScratchDir, access: GitAccess) -> Result<Self> {
        let mut locate = access.git_in(Path::new("."));
        locate.args(["rev-parse", "--path-format=absolute", "--show-toplevel"]);
        locate.args(["--git-path", "objects", "--git-path", "index", "--git-path", "shallow", "HEAD"]);
        let advice = "plangate needs a git repository with at least one commit, and cannot open one here";
        let found = text(&run_checked(&mut locate, Vec::new()).context(advice)?);
        let [top, objects, index, shallow, head] = found.lines().collect::<Vec<_>>()[..] else {
            bail!("git did not say where the repository is; plangate needs git 2.38 or later")
        };
        let checked_out = parse_id("the commit that is checked out", head.as_bytes())?;
        let store = scratch.path().join("git");
        make_repository(&store, Path::new(objects), &checked_out, true)?;
        if Path::new(shallow).exists() {
            fs::copy(shallow, store.join("shallow"))?;
        }
        copy_index(Path::new(index), &store)?;
        let repo_root = Path::new(top).canonicalize()?;
        let mut repo = Self { repo_root, checked_out, store, access, fetch_settings: Vec::new() };
        repo.fetch_settings = repo.read_fetch_settings()?;
        Ok(repo)
    }

    /// Runs a command that prepares a throwaway repository.
    pub fn run_setup_command(dir: &Path, arguments: &[&str]) -> Result<()> {
        let mut command = git(dir);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        command.args(["-c", "user.name=plangate", "-c", "user.email=plangate@example.invalid"]).args(arguments);
        run_checked(&mut command, Vec::new()).map(drop)
    }

    /// A git command with the user's settings (filters, line ends, ignores), and the scratch objects and index. Any
    /// command can need the remote, because a partial clone and Git LFS fetch what they lack on demand.
    pub(super) fn command(&self) -> Command {
        let mut command = self.with_credentials();
        lfs::use_filter(&mut command, &self.store);
        command.env("GIT_OBJECT_DIRECTORY", self.store.join("objects")).env("GIT_INDEX_FILE", self.store.join("index"));
        command.env("GIT_SHALLOW_FILE", self.store.join("shallow"));
        for setting in OWN_SETTINGS {
            command.args(["-c", setting]);
        }
        command
    }

    /// A git command that sees every object which is here, and fetches none on demand.
    pub(super) fn without_remote(&self) -> Command {
        let mut command = git(&self.store);
        command.env("GIT_DIR", &self.store);
        command
    }

    /// Like `command`, but with a separate, full index in `dir`, even if the user's index is sparse.
    pub(super) fn with_index_in(&self, dir: &Path) -> Command {
        let mut command = self.command();
        command.env("GIT_INDEX_FILE", dir.join("index")).args([
            "-c",
            "core.sparseCheckout=false",
            "-c",
            "index.sparse=false",
        ]);
        command
    }

    pub(super) fn run(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        self.run_with_input(arguments, Vec::new())
    }

    /// Runs git with `input` on its standard input, and returns its standard output.
    pub(super) fn run_with_input(&self, arguments: &[&str], input: Vec<u8>) -> Result<Vec<u8>> {
        run_checked(self.command().args(arguments), input)
    }

    /// Each key and value of the user's git config.
    pub(super) fn settings(&self) -> Result<Vec<(String, String)>> {
        // A setting on the command line is listed last.
        let listed = self.run(&["-c", "plangate.end=1", "config", "--list", "-z"])?;
        let listed = listed.strip_suffix(b"plangate.end\n1\0").ok_or_else(|| truncated_answer("its settings"))?;
        let entries = fields(listed).filter_map(|entry| str::from_utf8(entry).ok()?.split_once('\n'));
        Ok(entries.map(|(key, value)| (key.to_owned(), value.to_owned())).collect())
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.store.join("shallow").exists()
    }
}

/// Copies the index into `dir` with its modification time, if the index exists.
pub(super) fn copy_index(index: &Path, dir: &Path) -> Result<()> {
    if let Ok(written) = fs::metadata(index).and_then(|index| index.modified()) {
        fs::copy(index, dir.join("index"))?;
        // git rereads any file that is not older than the index.
        fs::File::options().write(true).open(dir.join("index"))?.set_modified(written)?;
    }
    Ok(())
}

/// Writes a minimal git directory that borrows `objects` and has its HEAD at the commit `head`.
pub(super) fn make_repository(dir: &Path, objects: &Path, head: &str, bare: bool) -> Result<()> {
    fs::create_dir_all(dir.join("objects/info"))?;
    fs::create_dir(dir.join("refs"))?;
    fs::write(dir.join("objects/info/alternates"), [objects.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    fs::write(dir.join("HEAD"), format!("{head}\n"))?;
    let format = if head.len() == 64 { "sha256" } else { "sha1" };
    let config = format!("[core]\nrepositoryformatversion = 1\nbare = {bare}\n[extensions]\nobjectformat = {format}\n");
    Ok(fs::write(dir.join("config"), config)?)
}
