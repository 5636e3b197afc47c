//! Describes where a state is stored, in a form that is the same for a root's backend and for a data source that reads
//! the state. Comparing two locations tells whose state a data source reads.

use serde_json::Value as Json;

use crate::source::path;
use crate::source::reads::{ANY_SUBPATH, ANY_TEXT, PossibleValues, REPO_DIR, ROOT_DIR, is_exact};
use crate::source::root_id::DEFAULT_WORKSPACE;

/// The location of a state, as far as it is known. Each field lists the values that it may have, and an unknown part of
/// a value is the placeholder `ANY_TEXT`.
#[derive(Clone)]
pub struct StateLocation {
    /// The type of the backend, such as `s3`.
    kind: Vec<String>,
    /// The container of the state, such as a bucket, a database or an organization.
    store: Vec<String>,
    /// The state's key within the store, which includes the workspace.
    key: Vec<String>,
}

/// A backend's settings, as seen from the root in `dir`.
struct BackendSettings<'a> {
    values: &'a PossibleValues,
    workspace: &'a PossibleValues,
    /// The absolute path of the checkout.
    top: &'a str,
    dir: &'a str,
}

impl StateLocation {
    /// A location of which nothing is known, so that it may be any state.
    pub(super) fn anywhere() -> Self {
        Self {
            kind: comparable_texts(&PossibleValues::any()),
            store: comparable_texts(&PossibleValues::any()),
            key: comparable_texts(&PossibleValues::any()),
        }
    }

    /// The location for a backend of the type `kind` with the settings `values`. `top` is the checkout's absolute path,
    /// and `dir` is the root's path within the checkout.
    pub(super) fn new(
        kind: &PossibleValues,
        values: &PossibleValues,
        workspace: &PossibleValues,
        top: &str,
        dir: &str,
    ) -> Self {
        let Some(kind) = kind.exact_text() else { return Self::anywhere() };
        let kind = if kind == "cloud" { "remote" } else { kind };
        let (store, key) = BackendSettings { values, workspace, top, dir }.locate(kind);
        Self { kind: vec![kind.to_owned()], store: comparable_texts(&store), key: comparable_texts(&key) }
    }

    /// The location for backend settings that the engine has evaluated.
    pub fn resolved(kind: &str, settings: &Json, workspace: Option<&str>, top: &str, dir: &str) -> Self {
        let workspace = PossibleValues::text(workspace.unwrap_or(DEFAULT_WORKSPACE));
        Self::new(&PossibleValues::text(kind), &from_json(settings), &workspace, top, dir)
    }

    fn parts(&self) -> [&[String]; 3] {
        [&self.kind, &self.store, &self.key]
    }

    /// Whether the two locations may be the same state.
    pub fn may_be(&self, other: &Self) -> bool {
        let overlap = |(ours, theirs): (&[String], &[String])| {
            ours.iter().any(|one| theirs.iter().any(|other| may_equal(one, other)))
        };
        self.parts().into_iter().zip(other.parts()).all(overlap)
    }

    /// Whether this is one exact location, and `states` lists it exactly. A match through an unknown part does not
    /// count.
    pub fn is_surely_among(&self, states: &Self) -> bool {
        let is_among =
            |(ours, theirs): (&[String], &[String])| matches!(ours, [only] if is_exact(only) && theirs.contains(only));
        self.parts().into_iter().zip(states.parts()).all(is_among)
    }

    /// The absolute path of the state file, if the backend is `local` and the path is known.
    pub fn file(&self) -> Option<&str> {
        match &self.key[..] {
            [file] if self.kind == ["local"] && is_exact(file) => Some(file),
            _ => None,
        }
    }

    /// A text for this location that is the same in any checkout. It is for comparing, and must never be printed.
    pub fn identity(&self, top: &str) -> String {
        self.parts().concat().join("\n").replace(&format!("\n{top}/"), "\n")
    }
}

impl BackendSettings<'_> {
    /// The store, and the state's key within it, as a backend of the type `kind` lays them out.
    fn locate(&self, kind: &str) -> (PossibleValues, PossibleValues) {
        let (text, required) = (PossibleValues::text, |key| self.setting_or(key, PossibleValues::any()));
        let with_suffix = |name: PossibleValues, separator: &str| {
            self.by_workspace(name.clone(), |workspace| joined(&[&name, &text(separator), workspace]))
        };
        match kind {
            "local" => {
                let others = self.setting_or("workspace_dir", text("terraform.tfstate.d"));
                let file = self.by_workspace(self.setting_or("path", text("terraform.tfstate")), |workspace| {
                    joined(&[&others, &text("/"), workspace, &text("/terraform.tfstate")])
                });
                (text(""), file.map_texts(|file| self.absolute(file)))
            }
            "s3" => {
                let (key, prefix) = (required("key"), self.setting_or("workspace_key_prefix", text("env:")));
                let in_workspace =
                    |workspace: &PossibleValues| joined(&[&prefix, &text("/"), workspace, &text("/"), &key]);
                (required("bucket"), without_extra_slashes(&self.by_workspace(key.clone(), in_workspace)))
            }
            "gcs" => (
                required("bucket"),
                without_extra_slashes(&joined(&[&self.setting_or("prefix", text("")), &text("/"), self.workspace])),
            ),
            "azurerm" => {
                let container = joined(&[&required("storage_account_name"), &text("/"), &required("container_name")]);
                (container, with_suffix(required("key"), "env:"))
            }
            "consul" => (text(""), with_suffix(required("path"), "-env:")),
            "pg" => {
                let schema = self.setting_or("schema_name", text("terraform_remote_state"));
                (required("conn_str").map_texts(database_name), joined(&[&schema, &text("/"), self.workspace]))
            }
            "http" => (text(""), required("address").map_texts(without_credentials)),
            "kubernetes" => (required("namespace"), joined(&[self.workspace, &text("-"), &required("secret_suffix")])),
            "remote" => (required("organization"), self.hosted_workspace()),
            _ => {
                let (prefix, key) =
                    (self.setting_or("prefix", text("")), self.setting_or("key", text("terraform.tfstate")));
                (
                    required("bucket"),
                    without_extra_slashes(&joined(&[&prefix, &text("/"), self.workspace, &text("/"), &key])),
                )
            }
        }
    }

    /// The setting `key`, or `default` if the setting is absent or empty.
    fn setting_or(&self, key: &str, default: PossibleValues) -> PossibleValues {
        non_empty_or(self.values.at(&PossibleValues::text(key)), default)
    }

    /// The state's key in each possible workspace. Many backends treat the default workspace differently from others.
    fn by_workspace(
        &self,
        in_default: PossibleValues,
        in_other: impl Fn(&PossibleValues) -> PossibleValues,
    ) -> PossibleValues {
        let mut keys = Vec::new();
        for workspace in self.workspace.texts() {
            if may_equal(workspace, DEFAULT_WORKSPACE) {
                keys.push(in_default.clone());
            }
            if workspace != DEFAULT_WORKSPACE {
                keys.push(in_other(&PossibleValues::text(workspace)));
            }
        }
        PossibleValues::one_of(keys)
    }

    /// The name of the HCP Terraform workspace that a `cloud` or `remote` backend selects.
    fn hosted_workspace(&self) -> PossibleValues {
        let mapping = self.values.at(&PossibleValues::text("workspaces")).flattened();
        let prefix = non_empty_or(mapping.at(&PossibleValues::text("prefix")), PossibleValues::text(""));
        non_empty_or(mapping.at(&PossibleValues::text("name")), joined(&[&prefix, self.workspace]))
    }

    /// The absolute, normalised path of a local state file.
    fn absolute(&self, file: &str) -> String {
        let whole = match file.rfind([REPO_DIR, ROOT_DIR]) {
            // The unknown part can climb to any directory, so only the file's name is known.
            _ if file.contains(ANY_TEXT) => return format!("{ANY_TEXT}{}", path::name(file)),
            Some(at) if file[at..].starts_with(REPO_DIR) => format!("{}/{}", self.top, &file[at + 1..]),
            Some(at) => format!("{}/{}/{}", self.top, self.dir, &file[at + 1..]),
            None if file.starts_with('/') => file.to_owned(),
            None => format!("{}/{}/{file}", self.top, self.dir),
        };
        format!("/{}", path::join(".", whole.trim_start_matches('/')))
    }
}

/// `value` if it may be a string that is not empty, and otherwise `default`.
fn non_empty_or(value: PossibleValues, default: PossibleValues) -> PossibleValues {
    if value.texts().any(|text| !text.is_empty()) { value } else { default }
}

fn joined(parts: &[&PossibleValues]) -> PossibleValues {
    parts.iter().fold(PossibleValues::text(""), |text, part| text.concat(part))
}

/// Drops a slash that is doubled or at either end of a key, as the backends do.
fn without_extra_slashes(key: &PossibleValues) -> PossibleValues {
    key.map_texts(|key| key.split('/').filter(|name| !name.is_empty()).collect::<Vec<_>>().join("/"))
}

/// The host and path of a URL, without the scheme, the login and the query.
fn without_credentials(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    rest.rsplit('@').next().and_then(|rest| rest.split('?').next()).unwrap_or_default().to_owned()
}

/// The database's name in a PostgreSQL connection string. The rest is ignored, because one server can have several
/// names, and a downstream root can have a login of its own.
fn database_name(connection: &str) -> String {
    if connection.contains("://") {
        path::name(&without_credentials(connection)).to_owned()
    } else {
        ANY_TEXT.to_string()
    }
}

/// The strings that `value` may be, with `ANY_TEXT` as their only placeholder.
fn comparable_texts(value: &PossibleValues) -> Vec<String> {
    let is_placeholder = |letter| [ANY_TEXT, ANY_SUBPATH, REPO_DIR, ROOT_DIR].contains(&letter);
    value
        .texts()
        .map(|text| {
            if text.contains([REPO_DIR, ROOT_DIR]) {
                ANY_TEXT.into()
            } else {
                text.replace(is_placeholder, &ANY_TEXT.to_string())
            }
        })
        .collect()
}

/// Whether two strings with unknown parts may be equal. Only the known prefix and suffix of each are compared.
fn may_equal(one: &str, other: &str) -> bool {
    let ends = |text| {
        Some((str::split_once(text, [ANY_TEXT, ANY_SUBPATH])?.0, str::rsplit_once(text, [ANY_TEXT, ANY_SUBPATH])?.1))
    };
    match (ends(one), ends(other)) {
        (None, None) => one == other,
        (Some((start, end)), None) => other.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        (None, Some(_)) => may_equal(other, one),
        (Some((start, end)), Some((other_start, other_end))) => {
            (start.starts_with(other_start) || other_start.starts_with(start))
                && (end.ends_with(other_end) || other_end.ends_with(end))
        }
    }
}

fn from_json(json: &Json) -> PossibleValues {
    match json {
        Json::String(text) => PossibleValues::text(text),
        Json::Array(items) => PossibleValues::list(PossibleValues::one_of(items.iter().map(from_json))),
        Json::Object(members) => PossibleValues::Object(
            members.iter().map(|(name, value)| (PossibleValues::text(name), from_json(value))).collect(),
        ),
        _ => PossibleValues::nothing(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn two_spellings_of_one_state_are_equal_and_two_states_are_not() {
        let at = |kind, settings: Json, workspace| StateLocation::resolved(kind, &settings, workspace, "/repo", "app");
        let states = [
            (
                at("local", json!({}), Some("a")),
                at("local", json!({ "path": "/repo/app/terraform.tfstate.d/a/terraform.tfstate" }), None),
            ),
            (at("local", json!({ "path": "../../s" }), None), at("local", json!({ "path": "/s" }), None)),
            (
                at("s3", json!({ "bucket": "b", "key": "k" }), Some("a")),
                at("s3", json!({ "bucket": "b", "key": "env:/a/k" }), None),
            ),
            (
                at("s3", json!({ "bucket": "b", "key": "k" }), None),
                at("s3", json!({ "bucket": "b", "key": "k" }), Some("default")),
            ),
            (
                at("gcs", json!({ "bucket": "b", "prefix": "k/" }), None),
                at("gcs", json!({ "bucket": "b", "prefix": "k" }), None),
            ),
            (
                at("http", json!({ "address": "https://u:p@h/a" }), None),
                at("http", json!({ "address": "https://h/a" }), None),
            ),
            (
                at("cloud", json!({ "organization": "o", "workspaces": { "name": "p-a" } }), None),
                at("remote", json!({ "organization": "o", "workspaces": [{ "prefix": "p-" }] }), Some("a")),
            ),
        ];
        for (row, (one, _)) in states.iter().enumerate() {
            for (other_row, (_, other)) in states.iter().enumerate() {
                assert_eq!([one.may_be(other), one.is_surely_among(other)], [row == other_row; 2], "{row} {other_row}");
            }
        }
    }
}
