//! The flags that `TF_CLI_ARGS` adds to what plangate runs.

/// With these an engine would move state, or plan less than an apply does.
const REFUSED: [&str; 8] =
    ["migrate-state", "force-copy", "from-module", "refresh-only", "target", "target-file", "exclude", "exclude-file"];

/// Each flag's variable, name and value.
fn flags() -> Vec<(&'static str, String, String)> {
    let mut flags: Vec<(_, String, String)> = Vec::new();
    for variable in ["TF_CLI_ARGS", "TF_CLI_ARGS_init", "TF_CLI_ARGS_plan"] {
        for word in std::env::var(variable).unwrap_or_default().replace(['"', '\''], "").split_whitespace() {
            let (name, value) = word.split_once('=').unwrap_or((word, ""));
            match flags.last_mut() {
                _ if word.starts_with('-') => flags.push((variable, name.trim_start_matches('-').into(), value.into())),
                Some((.., value)) if value.is_empty() => *value = word.into(),
                _ => {}
            }
        }
    }
    flags
}

pub fn refusal() -> Option<String> {
    let (variable, name, _) = flags().into_iter().find(|(_, name, _)| REFUSED.contains(&name.as_str()))?;
    Some(format!("{variable} has -{name}, which would change state or hide changes. Unset it for the review."))
}

pub fn refresh_is_disabled() -> bool {
    flags().iter().any(|(_, name, value)| name == "refresh" && value == "false")
}

/// Variable and backend files, relative to each root.
pub fn implied_files() -> Vec<String> {
    let files = flags()
        .into_iter()
        .filter(|(_, name, value)| matches!(name.as_str(), "var-file" | "backend-config") && !value.contains('='));
    files.map(|(.., file)| file).collect()
}
