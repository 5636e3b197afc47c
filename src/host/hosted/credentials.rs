//! Finds the token for an HCP Terraform host in the places where the engines look.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::hcl::Expr;
use crate::source::FileContents;

/// The token for `hostname`, from a `TF_TOKEN_*` variable or else from a credentials file.
pub fn find(hostname: &str, variables: &BTreeMap<String, String>) -> Option<String> {
    let names_host = |name: &str| {
        let host = name.strip_prefix("TF_TOKEN_").map(|host| host.replace("__", "-").replace('_', "."));
        host.is_some_and(|host| host.eq_ignore_ascii_case(hostname))
    };
    let by_variable = variables.iter().find(|(name, _)| names_host(name)).map(|(_, token)| token.clone());
    by_variable.or_else(|| credential_files(variables).iter().find_map(|file| token_in_file(file, hostname)))
}

/// The files that can hold credentials, in order of precedence.
fn credential_files(variables: &BTreeMap<String, String>) -> Vec<PathBuf> {
    let path = |name: &str| variables.get(name).map(PathBuf::from);
    let home = path("HOME").unwrap_or_default();
    let tofu_dir = path("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("opentofu");
    let mut files = Vec::from_iter(path("TF_CLI_CONFIG_FILE").or(path("TERRAFORM_CONFIG")));
    files.extend([home.join(".terraform.d"), tofu_dir.clone()].map(|dir| dir.join("credentials.tfrc.json")));
    files.extend([home.join(".tofurc"), home.join(".terraformrc"), tofu_dir.join("tofurc")]);
    files
}

/// The token for `hostname` in a CLI configuration file, which is HCL or JSON.
fn token_in_file(file: &Path, hostname: &str) -> Option<String> {
    let settings = FileContents::read(&file.to_string_lossy(), &std::fs::read(file).ok()?).syntax.ok()?;
    let in_block = settings.blocks("credentials").find(|block| block.label().eq_ignore_ascii_case(hostname));
    let in_json = || settings.value("credentials")?.member(&hostname.to_lowercase())?.member("token");
    in_block.and_then(|block| block.value("token")).or_else(in_json).and_then(Expr::as_text).map(str::to_owned)
}
