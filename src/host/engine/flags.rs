//! The flags that `TF_CLI_ARGS` adds to what plangate runs.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::host::copy::Copy;
use crate::host::environment::{variable, variables};

const VARIABLES: [&str; 3] = ["TF_CLI_ARGS", "TF_CLI_ARGS_init", "TF_CLI_ARGS_plan"];
/// With these an engine would move state, or plan less than an apply does.
const REFUSED: [&str; 8] =
    ["migrate-state", "force-copy", "from-module", "refresh-only", "target", "target-file", "exclude", "exclude-file"];

pub static ADDED_FLAGS: LazyLock<AddedFlags> = LazyLock::new(AddedFlags::read);

struct Flag {
    variable: &'static str,
    name: String,
    value: String,
}

#[derive(Default)]
pub struct AddedFlags {
    flags: Vec<Flag>,
    /// A variable that cannot be split into words.
    unreadable: Option<&'static str>,
}

impl AddedFlags {
    fn read() -> Self {
        let mut added = Self::default();
        for name in VARIABLES {
            match shell_words::split(&variable(name).unwrap_or_default()) {
                Ok(words) => words.into_iter().for_each(|word| added.push(name, word)),
                Err(_) => added.unreadable = Some(name),
            }
        }
        added
    }

    fn push(&mut self, variable: &'static str, word: String) {
        if word.starts_with('-') {
            let (name, value) = word.split_once('=').unwrap_or((&word, ""));
            self.flags.push(Flag { variable, name: name.trim_start_matches('-').into(), value: value.into() });
        } else if let Some(flag) = self.flags.last_mut().filter(|flag| flag.value.is_empty()) {
            flag.value = word;
        }
    }

    pub fn refusal(&self) -> Option<String> {
        if let Some(variable) = self.unreadable {
            return Some(format!("{variable} has a quote that is not closed."));
        }
        let is_refused = |flag: &&Flag| REFUSED.contains(&flag.name.as_str()) && flag.value != "false";
        let Flag { variable, name, .. } = self.flags.iter().find(is_refused)?;
        Some(format!("{variable} has -{name}, which would change state or hide changes. Unset it for the review."))
    }

    /// Those of every flag called `name`.
    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.flags.iter().filter(move |flag| flag.name == name).map(|flag| flag.value.as_str())
    }

    pub fn disable_refresh(&self) -> bool {
        self.values("refresh").any(|value| matches!(value, "false" | "False" | "FALSE" | "f" | "F" | "0"))
    }

    /// Each variable that names a file of the checkout by an absolute path, with that file's path in `copy` instead.
    pub(super) fn moved_into(&self, copy: &Copy) -> BTreeMap<&'static str, String> {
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
    pub(super) fn values_of_plan(&self, copy: &Copy) -> Vec<String> {
        let mut values = Vec::new();
        for Flag { name, value, .. } in self.flags.iter().filter(|flag| flag.variable != "TF_CLI_ARGS_init") {
            match name.as_str() {
                "var" => values.push(format!("-var={value}")),
                "var-file" => values.push(format!("-var-file={}", path_in_copy(value, copy).unwrap_or(value.clone()))),
                _ => {}
            }
        }
        values
    }

    /// Variable and backend files, relative to each root.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.values("var-file").chain(self.values("backend-config").filter(|value| !value.contains('=')))
    }
}

/// For a command that only plangate asks for. `show` refuses `-input=false`, which many jobs give to every command.
pub(super) fn withhold_from(command: &mut Command) {
    for (name, _) in variables().filter(|(name, _)| name.starts_with("TF_CLI_ARGS")) {
        command.env_remove(name);
    }
}

/// `None` unless it is an absolute path into the checkout.
fn path_in_copy(file: &str, copy: &Copy) -> Option<String> {
    let file = Path::new(file);
    if file.is_relative() {
        return None;
    }
    let (dir, name) = (file.parent()?.canonicalize().ok()?, file.file_name()?);
    Some(copy.top.join(dir.strip_prefix(&copy.checkout).ok()?).join(name).to_string_lossy().into_owned())
}

fn single_dash(word: &str) -> &str {
    if word.starts_with("--") { &word[1..] } else { word }
}
