//! This process's environment variables. They are read once, when plangate starts, and then passed down.

use std::collections::BTreeMap;

use super::added_flags::AddedFlags;

/// The environment variables that plangate was started with.
#[derive(Default)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    /// The engine flags in the `TF_CLI_ARGS` variables.
    pub added_flags: AddedFlags,
}

impl Environment {
    /// Reads every variable whose name and value are valid UTF-8.
    pub fn read() -> Self {
        Self::of(std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())))
    }

    pub fn of(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let variables = variables.into_iter().collect();
        Self { added_flags: AddedFlags::parse(&variables), variables }
    }

    /// The value of a variable. An empty variable counts as unset.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).filter(|value| !value.is_empty()).cloned()
    }

    /// The name and value of every variable.
    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.variables.iter().map(|(name, value)| (name.clone(), value.clone()))
    }

    /// Whether plangate runs in a CI job, whose checkout does not outlive the job.
    pub fn is_ci(&self) -> bool {
        ["GITHUB_ACTIONS", "CI"].iter().any(|name| self.variable(name).is_some_and(|value| value != "false"))
    }

    /// The value that the job gives the input variable `name`. The last `-var` flag wins over `TF_VAR_`.
    pub fn input_variable(&self, name: &str) -> Option<String> {
        let by_flag =
            self.added_flags.values("var").filter_map(|flag| flag.strip_prefix(name)?.strip_prefix('=')).last();
        by_flag.map(str::to_owned).or_else(|| self.variable(&format!("TF_VAR_{name}")))
    }

    /// Whether the job gives the input variable `name` a value, through `TF_VAR_` or a `-var` flag.
    pub fn sets_input_variable(&self, name: &str) -> bool {
        self.variable(&format!("TF_VAR_{name}")).is_some() || self.added_flags.variable_names().any(|set| set == name)
    }
}
