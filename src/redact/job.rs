//! Fingerprints of a job's options. They go into a public record, so none is the digest of a secret.

use std::collections::BTreeMap;

use serde_json::json;

use super::names::is_secret_name;
use super::scrubber::Scrubber;
use crate::names::Fingerprint;
use crate::plan::HIDDEN;
use crate::report::JobMarks;

/// Backend settings that let a job in and choose no state, though their names do not say so.
const CREDENTIALS: [&str; 7] =
    ["http_auth", "credentials", "headers", "client_certificate", "client_key", "key_material", "sse_customer_key"];

/// All that makes one job's plans differ from another's, at the same two commits.
#[derive(Clone, Default)]
pub struct JobOptions {
    pub id: String,
    pub head: String,
    pub branch: String,
    pub var_files: Vec<String>,
    /// Each is `key=value`, or a file.
    pub backend: Vec<String>,
    pub workspace: Option<String>,
    pub config: Option<String>,
    /// Of the options that choose the roots.
    pub roots: Fingerprint,
    /// The job's place in its workflow, and the engine that it asks for.
    pub name: String,
    /// The environment variables that steer a plan.
    pub environment: BTreeMap<String, String>,
    /// Those of them that set a sensitive variable, whose value can be too short to be found by its text.
    pub sensitive: Vec<String>,
    /// No record stands in for its plans.
    pub always_plans: bool,
}

impl JobOptions {
    /// Equal only for the same job. It may be the digest of a secret, so only `marks` may store it.
    pub fn identity(&self) -> Fingerprint {
        let Self { id, head, branch, var_files, workspace, roots, name, environment, .. } = self;
        let all = json!([id, head, branch, var_files, self.locating_backend(), workspace, roots, name, environment]);
        Fingerprint::of([all.to_string()])
    }

    /// Each option that is set. One may be the digest of a secret, so only `marks` may store them.
    pub fn each(&self) -> BTreeMap<String, Fingerprint> {
        let lists = [
            ("--var-file", self.var_files.iter().collect()),
            ("--backend-config", self.locating_backend()),
            ("--workspace", self.workspace.iter().collect()),
            ("--config", self.config.iter().collect()),
        ];
        let set = lists.into_iter().filter(|(_, values)| !values.is_empty());
        let variables = self.environment.iter().map(|(name, value)| (name.as_str(), vec![value]));
        set.chain(variables).map(|(name, values)| (name.to_owned(), Fingerprint::of(values))).collect()
    }

    pub fn hides_backend(&self, scrubber: &Scrubber<'_>) -> bool {
        self.locating_backend().into_iter().any(|setting| safe_setting(setting, scrubber) != *setting)
    }

    /// The `lineages` of its states stand in for what is hidden of its backend settings.
    pub fn marks(&self, scrubber: &Scrubber<'_>, lineages: &[&str]) -> JobMarks {
        let mut safe_backend: Vec<String> =
            self.locating_backend().iter().map(|setting| safe_setting(setting, scrubber)).collect();
        safe_backend.extend(lineages.iter().map(|lineage| (*lineage).to_owned()));
        let hides_backend = self.hides_backend(scrubber);
        let is_secret = |option: &str| match self.environment.get(option) {
            Some(value) => self.is_secret_variable(option, value, scrubber),
            None => option == "--backend-config" && hides_backend,
        };
        let options: BTreeMap<String, Option<Fingerprint>> =
            self.each().into_iter().map(|(name, mark)| (name.clone(), (!is_secret(&name)).then_some(mark))).collect();
        let can_be_told = options.values().all(Option::is_some);
        JobMarks {
            id: self.id.clone(),
            states: Fingerprint::of([json!([self.branch, self.var_files, safe_backend, self.workspace]).to_string()]),
            only_this_commit: hides_backend,
            roots: self.roots.clone(),
            reusable_by: if can_be_told && !self.always_plans { vec![self.identity()] } else { Vec::new() },
            options,
        }
    }

    /// The settings that say where the state is.
    fn locating_backend(&self) -> Vec<&String> {
        let is_credential = |key: &str| !is_connection(key) && (is_secret_name(key) || CREDENTIALS.contains(&key));
        self.backend
            .iter()
            .filter(|setting| !setting.split_once('=').is_some_and(|(key, _)| is_credential(key)))
            .collect()
    }

    fn is_secret_variable(&self, name: &str, value: &str, scrubber: &Scrubber<'_>) -> bool {
        let holds_credential =
            || self.backend.iter().any(|setting| value.contains(setting) && !self.is_plain(setting, scrubber));
        is_secret_name(name)
            || is_connection(name)
            || self.sensitive.iter().any(|sensitive| sensitive == name)
            || scrubber.message(value) != value
            || holds_credential()
    }

    fn is_plain(&self, setting: &String, scrubber: &Scrubber<'_>) -> bool {
        self.locating_backend().contains(&setting) && safe_setting(setting, scrubber) == *setting
    }
}

fn is_connection(name: &str) -> bool {
    name.to_lowercase().ends_with("conn_str")
}

/// As much of a backend setting as can be told to be no secret.
fn safe_setting(setting: &str, scrubber: &Scrubber<'_>) -> String {
    let Some((key, value)) = setting.split_once('=') else { return setting.to_owned() };
    let has_credentials = value.contains("://") && value.contains(['@', '?']);
    if is_connection(key) || has_credentials {
        return format!("{key}={HIDDEN} {}", place_in(value));
    }
    format!("{key}={}", scrubber.text(value))
}

/// The server and path of a URL, or of a list of `key=value` words.
fn place_in(connection: &str) -> String {
    let Some((_, rest)) = connection.split_once("://") else {
        let is_place = |word: &&str| ["host=", "hostaddr=", "port=", "dbname="].iter().any(|key| word.starts_with(key));
        return connection.split_whitespace().filter(is_place).collect::<Vec<_>>().join(" ");
    };
    let after_credentials = rest.rsplit('@').next().unwrap_or_default();
    after_credentials.split('?').next().unwrap_or_default().to_owned()
}
