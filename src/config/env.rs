//! Reads a root's `env` and `env_from`.

use std::collections::BTreeMap;

use super::fields::{Fields, Result, mistake};
use crate::source::EnvValue;
use crate::text::code;

pub fn read(fields: &Fields<'_>) -> Result<BTreeMap<String, EnvValue>> {
    let mut env = BTreeMap::new();
    for (key, value_of) in [("env", EnvValue::Text as fn(String) -> EnvValue), ("env_from", EnvValue::From)] {
        for (name, value) in fields.pairs(key)? {
            if let Some(why) = refusal(&name) {
                return mistake(fields.line(key), format!("`{key}` cannot set {}: {why}", code(&name)));
            }
            // The value is not quoted: it may be the secret itself.
            if key == "env_from" && !is_name(&value) {
                let message = format!("`env_from` takes the name of one of the job's variables for {}", code(&name));
                return mistake(fields.line(key), message);
            }
            if env.insert(name.clone(), value_of(value)).is_some() {
                return mistake(fields.line(key), format!("{} is in both `env` and `env_from`", code(&name)));
            }
        }
    }
    Ok(env)
}

fn is_name(name: &str) -> bool {
    name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter))
}

fn refusal(name: &str) -> Option<&'static str> {
    match name {
        _ if !is_name(name) => Some("that is no variable's name"),
        "TF_WORKSPACE" => Some("use `workspace`"),
        "TG_TF_PATH" => Some("use `engine`"),
        _ if name.starts_with("TF_CLI_ARGS") => Some("use `var_files` and `backend_config`"),
        "TF_DATA_DIR" | "TG_DOWNLOAD_DIR" | "TG_WORKING_DIR" | "TG_ALL" | "TG_BACKEND_BOOTSTRAP" | "PWD" | "TMPDIR" => {
            Some("a review sets that itself, so that it writes nowhere but in its copy")
        }
        _ => None,
    }
}
