//! Passes the job's `TF_CLI_ARGS` flags on to an engine in a private copy, or withholds them from a command.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use crate::host::added_flags::FLAG_VARIABLES;
use crate::host::copy::WorkingCopy;
use crate::host::environment::Environment;

/// New values for the `TF_CLI_ARGS` environment variables that name a file of the checkout by an absolute path. Each
/// new value names the same file in `copy` instead.
pub(super) fn rewritten_for_copy(environment: &Environment, copy: &WorkingCopy) -> BTreeMap<&'static str, String> {
    let flags = &environment.added_flags;
    let mut rewritten = BTreeMap::new();
    for name in FLAG_VARIABLES {
        let given = shell_words::split(&environment.variable(name).unwrap_or_default()).unwrap_or_default();
        let mut words = given.clone();
        for file in flags.files().chain(flags.values("generate-config-out")) {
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
            rewritten.insert(name, shell_words::join(words));
        }
    }
    rewritten
}

/// The `-var` and `-var-file` flags that `plan` reads from `TF_CLI_ARGS`, for other commands that need the same values.
pub(super) fn added_variable_flags(environment: &Environment, copy: &WorkingCopy) -> Vec<String> {
    let flag = |(name, value): (&str, &str)| match name {
        "var" => Some(format!("-var={value}")),
        "var-file" => Some(format!("-var-file={}", path_in_copy(value, copy).unwrap_or(value.to_owned()))),
        _ => None,
    };
    environment.added_flags.for_plan().filter_map(flag).collect()
}

/// Removes every `TF_CLI_ARGS` variable from a command other than `init` and `plan`. For example, `show`
/// refuses `-input=false`, which many jobs give to every command.
pub(super) fn withhold_from(command: &mut Command, environment: &Environment) {
    for (name, _) in environment.variables().filter(|(name, _)| name.starts_with("TF_CLI_ARGS")) {
        command.env_remove(name);
    }
}

/// The path of `file` in `copy`, or `None` unless `file` is an absolute path into the checkout.
fn path_in_copy(file: &str, copy: &WorkingCopy) -> Option<String> {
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
