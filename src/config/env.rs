//! Reads a root's `env` and `env_from`, which set environment variables for the engine.

use std::collections::BTreeMap;

use super::fields::{ConfigBlock, ConfigResult, error_at};
use crate::source::EnvValue;
use crate::text::code;

/// The environment variables that a `root` or `environment` block sets, by name.
pub fn read(fields: &ConfigBlock<'_>) -> ConfigResult<BTreeMap<String, EnvValue>> {
    let mut env = BTreeMap::new();
    for (key, value_of) in [("env", EnvValue::Text as fn(String) -> EnvValue), ("env_from", EnvValue::FromJob)] {
        for (name, value) in fields.pairs(key)? {
            if let Some(why) = why_forbidden(&name) {
                return error_at(fields.line(key), format!("`{key}` cannot set {}: {why}", code(&name)));
            }
            // The error does not quote the value, because the value may be the secret itself.
            if key == "env_from" && !is_variable_name(&value) {
                let message = format!(
                    "in `env_from`, the value of {} must be the name of an environment variable that the job sets",
                    code(&name)
                );
                return error_at(fields.line(key), message);
            }
            if env.insert(name.clone(), value_of(value)).is_some() {
                return error_at(fields.line(key), format!("{} is in both `env` and `env_from`", code(&name)));
            }
        }
    }
    Ok(env)
}

fn is_variable_name(name: &str) -> bool {
    name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter))
}

/// The reason why the config may not set the environment variable `name`, if there is a reason.
fn why_forbidden(name: &str) -> Option<&'static str> {
    match name {
        _ if !is_variable_name(name) => Some("that is not a valid name for an environment variable"),
        "TF_WORKSPACE" => Some("set the key `workspace` instead"),
        "TG_TF_PATH" => Some("set the key `engine` instead"),
        _ if name.starts_with("TF_CLI_ARGS") => Some("set the keys `var_files` and `backend_config` instead"),
        "TF_DATA_DIR" | "TG_DOWNLOAD_DIR" | "TG_WORKING_DIR" | "TG_ALL" | "TG_BACKEND_BOOTSTRAP" | "PWD" | "TMPDIR" => {
            Some("plangate sets that variable itself, so that a review cannot write to your state or your checkout")
        }
        _ => None,
    }
}
