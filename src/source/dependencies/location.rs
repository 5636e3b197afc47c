//! Where a state is stored, in one spelling for a root's backend and for a data source that reads it.

use serde_json::Value as Json;

use crate::source::path;
use crate::source::reads::{ANY, INSIDE, ROOT, TOP, Value, is_exact};
use crate::source::root::DEFAULT_WORKSPACE;

/// Each part lists what it may be. An unknown stretch of a text is a wildcard.
#[derive(Clone)]
pub struct StateLocation {
    kind: Vec<String>,
    /// Such as the bucket.
    store: Vec<String>,
    /// The state's place in the store, with its workspace.
    place: Vec<String>,
}

/// A backend's settings, as seen from the root in `dir`.
struct Settings<'a> {
    values: &'a Value,
    workspace: &'a Value,
    top: &'a str,
    dir: &'a str,
}

impl StateLocation {
    pub(super) fn anywhere() -> Self {
        Self { kind: texts(&Value::any()), store: texts(&Value::any()), place: texts(&Value::any()) }
    }

    /// `top` is the checkout's absolute path, and `dir` the root's path in it.
    pub(super) fn new(kind: &Value, values: &Value, workspace: &Value, top: &str, dir: &str) -> Self {
        let Some(kind) = kind.exact() else { return Self::anywhere() };
        let kind = if kind == "cloud" { "remote" } else { kind };
        let (store, place) = Settings { values, workspace, top, dir }.locate(kind);
        Self { kind: vec![kind.to_owned()], store: texts(&store), place: texts(&place) }
    }

    /// From settings that the engine has worked out.
    pub fn resolved(kind: &str, settings: &Json, workspace: Option<&str>, top: &str, dir: &str) -> Self {
        let workspace = Value::text(workspace.unwrap_or(DEFAULT_WORKSPACE));
        Self::new(&Value::text(kind), &of_json(settings), &workspace, top, dir)
    }

    fn parts(&self) -> [&[String]; 3] {
        [&self.kind, &self.store, &self.place]
    }

    pub fn may_be(&self, other: &Self) -> bool {
        let overlap = |(ours, theirs): (&[String], &[String])| {
            ours.iter().any(|one| theirs.iter().any(|other| may_equal(one, other)))
        };
        self.parts().into_iter().zip(other.parts()).all(overlap)
    }

    /// Whether this is known in full, and is one of the states that `states` is known to stand for.
    pub fn is_surely_among(&self, states: &Self) -> bool {
        let is_among =
            |(ours, theirs): (&[String], &[String])| matches!(ours, [only] if is_exact(only) && theirs.contains(only));
        self.parts().into_iter().zip(states.parts()).all(is_among)
    }

    /// The path of a local state.
    pub fn file(&self) -> Option<&str> {
        match &self.place[..] {
            [file] if self.kind == ["local"] && is_exact(file) => Some(file),
            _ => None,
        }
    }

    /// The same in any checkout. For comparing, never for printing.
    pub fn identity(&self, top: &str) -> String {
        self.parts().concat().join("\n").replace(&format!("\n{top}/"), "\n")
    }
}

impl Settings<'_> {
    /// The store, and the place in it.
    fn locate(&self, kind: &str) -> (Value, Value) {
        let (text, needed) = (Value::text, |key| self.or(key, Value::any()));
        let with_suffix = |name: Value, joint: &str| {
            self.by_workspace(name.clone(), |workspace| joined(&[&name, &text(joint), workspace]))
        };
        match kind {
            "local" => {
                let others = self.or("workspace_dir", text("terraform.tfstate.d"));
                let file = self.by_workspace(self.or("path", text("terraform.tfstate")), |workspace| {
                    joined(&[&others, &text("/"), workspace, &text("/terraform.tfstate")])
                });
                (text(""), file.map_texts(|file| self.absolute(file)))
            }
            "s3" => {
                let (key, prefix) = (needed("key"), self.or("workspace_key_prefix", text("env:")));
                let in_workspace = |workspace: &Value| joined(&[&prefix, &text("/"), workspace, &text("/"), &key]);
                (needed("bucket"), tidy(&self.by_workspace(key.clone(), in_workspace)))
            }
            "gcs" => (needed("bucket"), tidy(&joined(&[&self.or("prefix", text("")), &text("/"), self.workspace]))),
            "azurerm" => {
                let container = joined(&[&needed("storage_account_name"), &text("/"), &needed("container_name")]);
                (container, with_suffix(needed("key"), "env:"))
            }
            "consul" => (text(""), with_suffix(needed("path"), "-env:")),
            "pg" => {
                let schema = self.or("schema_name", text("terraform_remote_state"));
                (needed("conn_str").map_texts(database), joined(&[&schema, &text("/"), self.workspace]))
            }
            "http" => (text(""), needed("address").map_texts(without_credentials)),
            "kubernetes" => (needed("namespace"), joined(&[self.workspace, &text("-"), &needed("secret_suffix")])),
            "remote" => (needed("organization"), self.hosted_workspace()),
            _ => {
                let (prefix, key) = (self.or("prefix", text("")), self.or("key", text("terraform.tfstate")));
                (needed("bucket"), tidy(&joined(&[&prefix, &text("/"), self.workspace, &text("/"), &key])))
            }
        }
    }

    fn or(&self, key: &str, default: Value) -> Value {
        set_or(self.values.at(&Value::text(key)), default)
    }

    fn by_workspace(&self, in_default: Value, in_other: impl Fn(&Value) -> Value) -> Value {
        let mut places = Vec::new();
        for workspace in self.workspace.texts() {
            if may_equal(workspace, DEFAULT_WORKSPACE) {
                places.push(in_default.clone());
            }
            if workspace != DEFAULT_WORKSPACE {
                places.push(in_other(&Value::text(workspace)));
            }
        }
        Value::one_of(places)
    }

    fn hosted_workspace(&self) -> Value {
        let mapping = self.values.at(&Value::text("workspaces")).flattened();
        let prefix = set_or(mapping.at(&Value::text("prefix")), Value::text(""));
        set_or(mapping.at(&Value::text("name")), joined(&[&prefix, self.workspace]))
    }

    fn absolute(&self, file: &str) -> String {
        let whole = match file.rfind([TOP, ROOT]) {
            // It can climb anywhere, so only its end is known.
            _ if file.contains(ANY) => return format!("{ANY}{}", path::name(file)),
            Some(at) if file[at..].starts_with(TOP) => format!("{}/{}", self.top, &file[at + 1..]),
            Some(at) => format!("{}/{}/{}", self.top, self.dir, &file[at + 1..]),
            None if file.starts_with('/') => file.to_owned(),
            None => format!("{}/{}/{file}", self.top, self.dir),
        };
        format!("/{}", path::join(".", whole.trim_start_matches('/')))
    }
}

fn set_or(value: Value, default: Value) -> Value {
    if value.texts().any(|text| !text.is_empty()) { value } else { default }
}

fn joined(parts: &[&Value]) -> Value {
    parts.iter().fold(Value::text(""), |text, part| text.followed_by(part))
}

/// The backends drop a slash that is doubled, or at either end.
fn tidy(key: &Value) -> Value {
    key.map_texts(|key| key.split('/').filter(|name| !name.is_empty()).collect::<Vec<_>>().join("/"))
}

fn without_credentials(url: &str) -> String {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    rest.rsplit('@').next().and_then(|rest| rest.split('?').next()).unwrap_or_default().to_owned()
}

/// One server can go by several names, and a reader can have a login of its own.
fn database(connection: &str) -> String {
    if connection.contains("://") { path::name(&without_credentials(connection)).to_owned() } else { ANY.to_string() }
}

fn texts(value: &Value) -> Vec<String> {
    let is_open = |letter| [ANY, INSIDE, TOP, ROOT].contains(&letter);
    value
        .texts()
        .map(|text| if text.contains([TOP, ROOT]) { ANY.into() } else { text.replace(is_open, &ANY.to_string()) })
        .collect()
}

fn may_equal(one: &str, other: &str) -> bool {
    let ends = |text| Some((str::split_once(text, [ANY, INSIDE])?.0, str::rsplit_once(text, [ANY, INSIDE])?.1));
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

fn of_json(json: &Json) -> Value {
    match json {
        Json::String(text) => Value::text(text),
        Json::Array(items) => Value::list(Value::one_of(items.iter().map(of_json))),
        Json::Object(members) => {
            Value::Object(members.iter().map(|(name, value)| (Value::text(name), of_json(value))).collect())
        }
        _ => Value::nothing(),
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
