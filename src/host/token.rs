//! Finds the forge token, and keeps the token from the pull request's code.

use std::process::Command;

use super::environment::Environment;

/// The variables that can hold the token. The first variable that is set is used.
const VARIABLES: [&str; 4] = ["PLANGATE_TOKEN", "GITHUB_TOKEN", "GH_TOKEN", "GITEA_TOKEN"];
/// The variables with which a plan could write the job's outputs, summary, caches and later steps' environment.
const RUNNER_ACCESS: [&str; 6] =
    ["ACTIONS_RUNTIME_TOKEN", "GITHUB_OUTPUT", "GITHUB_ENV", "GITHUB_PATH", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];

/// The first token that the job gives.
pub fn find(environment: &Environment) -> Option<String> {
    VARIABLES
        .iter()
        .filter_map(|name| environment.variable(name))
        .map(|token| token.trim().to_owned())
        .find(|token| !token.is_empty())
}

/// Removes the token, under whatever name it has, and the `RUNNER_ACCESS` variables from the command's environment. A
/// different token, such as one for the GitHub provider, stays.
pub fn withhold(token: Option<&str>, command: &mut Command) {
    // The command inherits the process's own variables, including any that are not valid UTF-8.
    for (name, value) in std::env::vars_os() {
        if is_withheld(token, &name.to_string_lossy(), &value.to_string_lossy()) {
            command.env_remove(name);
        }
    }
}

/// Whether the variable `name` must be kept from child processes.
pub fn is_withheld(token: Option<&str>, name: &str, value: &str) -> bool {
    let holds_token = token.is_some_and(|token| value.trim() == token || (token.len() >= 8 && value.contains(token)));
    holds_token || name == VARIABLES[0] || RUNNER_ACCESS.contains(&name)
}

/// Stops children of the same user from reading this process's environment through `/proc`.
pub fn hide_own_environment() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable);
}
