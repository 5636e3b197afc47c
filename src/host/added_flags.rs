//! Parses the flags that the job's `TF_CLI_ARGS` variables add to the engine commands that plangate runs.

use std::collections::BTreeMap;

/// The variables whose flags reach `init` or `plan`.
pub const FLAG_VARIABLES: [&str; 3] = ["TF_CLI_ARGS", "TF_CLI_ARGS_init", "TF_CLI_ARGS_plan"];
/// Flags that would make the engine move state, or plan less than an apply would do.
const REFUSED_FLAGS: [&str; 8] =
    ["migrate-state", "force-copy", "from-module", "refresh-only", "target", "target-file", "exclude", "exclude-file"];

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
    pub(super) fn parse(variables: &BTreeMap<String, String>) -> Self {
        let mut added = Self::default();
        for name in FLAG_VARIABLES {
            match shell_words::split(variables.get(name).map_or("", String::as_str)) {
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

    /// The name and value of each flag that `plan` gets.
    pub fn for_plan(&self) -> impl Iterator<Item = (&str, &str)> {
        let flags = self.flags.iter().filter(|flag| flag.variable != "TF_CLI_ARGS_init");
        flags.map(|flag| (flag.name.as_str(), flag.value.as_str()))
    }

    /// The names of the input variables that `-var` flags set.
    pub fn variable_names(&self) -> impl Iterator<Item = &str> {
        self.values("var").filter_map(|assignment| assignment.split('=').next())
    }

    /// The variable files and backend files that the flags name. A relative path starts from each root's directory.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.values("var-file").chain(self.values("backend-config").filter(|value| !value.contains('=')))
    }
}
