//! Starts git, and checks that its answer is whole.

use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};

use crate::host::process;
use crate::redact;

const TIME_LIMIT: Duration = Duration::from_secs(30 * 60);
/// Set when git runs a hook or alias, and wrong for any other repository.
const INHERITED: [&str; 4] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX"];

pub fn git(dir: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(dir).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
    for name in INHERITED {
        command.env_remove(name);
    }
    command
}

pub fn attempt(command: &mut Command, input: Vec<u8>) -> Result<Output> {
    process::run(command, input, TIME_LIMIT).context("cannot run `git`: is it installed?")
}

pub fn succeed(command: &mut Command, input: Vec<u8>) -> Result<Vec<u8>> {
    let output = attempt(command, input)?;
    if !output.status.success() {
        // A remote's address can hold credentials.
        bail!("git: {}", redact::by_shape(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(output.stdout)
}

pub fn cut_short(what: &str) -> anyhow::Error {
    anyhow!("git's answer about {what} is empty or cut short. Run the review again")
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}

pub fn is_id(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// An answer that is one object id.
pub fn id_of(what: &str, answer: &[u8]) -> Result<String> {
    let id = text(answer);
    if is_id(&id) { Ok(id) } else { Err(cut_short(what)) }
}

/// The fields of an answer to `-z`.
pub fn fields(answer: &[u8]) -> impl Iterator<Item = &[u8]> {
    answer.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// The input for `-z --stdin`.
pub fn as_fields<S: AsRef<str>>(names: &[S]) -> Vec<u8> {
    names.iter().flat_map(|name| [name.as_ref(), "\0"]).collect::<String>().into()
}
