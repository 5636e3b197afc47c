//! Reads the flags that the job's `TF_CLI_ARGS` variables add to the engine commands that plangate runs.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::host::copy::PrivateCopy;
use crate::host::environment::{variable, variables};

const VARIABLES: [&str; 3] = ["TF_CLI_ARGS", "TF_CLI_ARGS_init", "TF_CLI_ARGS_plan"];
/// Flags that would make the engine move state, or plan less than an apply would do.
const REFUSED_FLAGS: [&str; 8] =
    ["migrate-state", "force-copy", "from-module", "refresh-only", "target", "target-file", "exclude", "exclude-file"];

/// The job's added flags, read once.
pub static ADDED_FLAGS: LazyLock<AddedFlags> = LazyLock::new(AddedFlags::read);

/// One flag, such as `-var-file=prod.tfvars`.
struct AddedFlag {
    /// The environment variable that holds the flag.
    variable: &'static str,
    /// The flag's name, without dashes.
    name: String,
    value: String,
}

/// The flags in `TF_CLI_ARGS`, `TF_CLI_ARGS_init` and `TF_CLI_ARGS_plan`.
#[derive(Default)]
pub struct AddedFlags {
    flags: Vec<AddedFlag>,
    /// The name of an environment variable whose value cannot be split into shell words.
    unparsable_variable: Option<&'static str>,
}

impl AddedFlags {
    fn read() -> Self {
        let mut added = Self::default();
        for name in VARIABLES {
            match shell_words::split(&variable(name).unwrap_or_default()) {
                Ok(words) => words.into_iter().for_each(|word| added.push(name, word)),
                Err(_) => added.unparsable_variable = Some(name),
            }
        }
        added
    }

    /// Adds one shell word, which is either a new flag or the value of the previous flag.
    fn push(&mut self, variable: &'static str, word: String) {
        if word.starts_with('-') {
            let (name, value) = word.split_once('=').unwrap_or((&word, ""));
            self.flags.push(AddedFlag { variable, name: name.trim_start_matches('-').into(), value: value.into() });
        } else if let Some(flag) = self.flags.last_mut().filter(|flag| flag.value.is_empty()) {
            flag.value = word;
        }
    }

    /// A message that says why no engine may run with these flags, or `None` if they are acceptable.
    pub fn refusal(&self) -> Option<String> {
        if let Some(variable) = self.unparsable_variable {
            return Some(format!("{variable} has a quote that is not closed."));
        }
        let is_refused = |flag: &&AddedFlag| REFUSED_FLAGS.contains(&flag.name.as_str()) && flag.value != "false";
        let AddedFlag { variable, name, .. } = self.flags.iter().find(is_refused)?;
        Some(format!("{variable} has -{name}, which would change state or hide changes. Unset it for the review."))
    }

    /// The values of every flag called `name`.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(move |flag| flag.name == name).map(|flag| flag.value.as_str())
    }

    /// Whether the flags include `-refresh=false`, in any spelling that the engine accepts.
    pub fn disables_refresh(&self) -> bool {
        self.values("refresh").any(|value| matches!(value, "false" | "False" | "FALSE" | "f" | "F" | "0"))
    }

    /// New values for the variables that name a file of the checkout by an absolute path. Each new value names the same
    /// file in `copy` instead.
    pub(super) fn rewritten_for_copy(&self, copy: &PrivateCopy) -> BTreeMap<&'static str, String> {
        let mut moved = BTreeMap::new();
        for name in VARIABLES {
            let given = shell_words::split(&variable(name).unwrap_or_default()).unwrap_or_default();
            let mut words = given.clone();
            for file in self.files().chain(self.values("generate-config-out")) {
                let Some(in_copy) = path_in_copy(file, copy) else { continue };
                for word in &mut words {
                    if let Some(flag @ ("" | "-var-file=" | "-backend-config=" | "-generate-config-out=")) =
                        single_dash(word).strip_suffix(file)
                    {
                        *word = format!("{flag}{in_copy}");
                    }
                }
            }
            if words != given {
                moved.insert(name, shell_words::join(words));
            }
        }
        moved
    }

    /// The `-var` and `-var-file` flags that `plan` gets.
    pub(super) fn plan_variable_flags(&self, copy: &PrivateCopy) -> Vec<String> {
        let mut values = Vec::new();
        for AddedFlag { name, value, .. } in self.flags.iter().filter(|flag| flag.variable != "TF_CLI_ARGS_init") {
            match name.as_str() {
                "var" => values.push(format!("-var={value}")),
                "var-file" => values.push(format!("-var-file={}", path_in_copy(value, copy).unwrap_or(value.clone()))),
                _ => {}
            }
        }
        values
    }

    /// The variable files and backend files that the flags name. A relative path starts from each root's directory.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.values("var-file").chain(self.values("backend-config").filter(|value| !value.contains('=')))
    }
}

/// Removes every `TF_CLI_ARGS` variable from a command that plangate runs for its own purposes. For example, `show`
/// refuses `-input=false`, which many jobs give to every command.
pub(super) fn withhold_from(command: &mut Command) {
    for (name, _) in variables().filter(|(name, _)| name.starts_with("TF_CLI_ARGS")) {
        command.env_remove(name);
    }
}

/// The path of `file` in `copy`, or `None` unless `file` is an absolute path into the checkout.
fn path_in_copy(file: &str, copy: &PrivateCopy) -> Option<String> {
    let file = Path::new(file);
    if file.is_relative() {
        return None;
    }
    let (dir, name) = (file.parent()?.canonicalize().ok()?, file.file_name()?);
    Some(copy.repo_root.join(dir.strip_prefix(&copy.checkout).ok()?).join(name).to_string_lossy().into_owned())
}

/// Turns `--flag` into `-flag`. The engine accepts both.
fn single_dash(word: &str) -> &str {
    if word.starts_with("--") { &word[1..] } else { word }
}
