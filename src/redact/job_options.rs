//! Fingerprints the options of a CI job. The fingerprints go into the record, which is public, so none of the stored
//! ones may be a hash of a secret.

use std::collections::BTreeMap;

use serde_json::json;

use super::names::is_secret_name;
use super::scrubber::Scrubber;
use crate::names::Fingerprint;
use crate::plan::HIDDEN;
use crate::report::JobFingerprints;

/// Backend settings that authenticate a job and do not choose a state, but whose names do not look like a secret's.
const CREDENTIAL_SETTINGS: [&str; 7] =
    ["http_auth", "credentials", "headers", "client_certificate", "client_key", "key_material", "sse_customer_key"];

/// Everything that can make one job's plans differ from another job's plans of the same two commits.
#[derive(Clone, Default)]
pub struct JobOptions {
    /// The job's `--id`.
    pub id: String,
    /// The head commit.
    pub head: String,
    /// The name of the base branch.
    pub branch: String,
    pub var_files: Vec<String>,
    /// The `--backend-config` values. Each is `key=value` or the path of a backend file.
    pub backend: Vec<String>,
    pub workspace: Option<String>,
    /// The path given with `--config`.
    pub config: Option<String>,
    /// The fingerprint of the options that choose the roots.
    pub roots: Fingerprint,
    /// The job's place in its workflow, and the engine that the job asks for.
    pub name: String,
    /// The environment variables that influence a plan.
    pub environment: BTreeMap<String, String>,
    /// The names in `environment` that set a sensitive variable. Such a value can be too short for the scrubber to
    /// find.
    pub sensitive_variables: Vec<String>,
    /// Whether the job has to plan every time, instead of reusing the review in a record.
    pub always_plans: bool,
}

impl JobOptions {
    /// A fingerprint that is equal only for the same job. It may be a hash of a secret, so only `fingerprints` may
    /// store it.
    pub fn identity(&self) -> Fingerprint {
        let Self { id, head, branch, var_files, workspace, roots, name, environment, .. } = self;
        let all =
            json!([id, head, branch, var_files, self.state_location_settings(), workspace, roots, name, environment]);
        Fingerprint::of([all.to_string()])
    }

    /// A fingerprint for each option that is set. Any of them may be a hash of a secret, so only `fingerprints` may
    /// store them.
    pub fn option_fingerprints(&self) -> BTreeMap<String, Fingerprint> {
        let lists = [
            ("--var-file", self.var_files.iter().collect()),
            ("--backend-config", self.state_location_settings()),
            ("--workspace", self.workspace.iter().collect()),
            ("--config", self.config.iter().collect()),
        ];
        let set = lists.into_iter().filter(|(_, values)| !values.is_empty());
        let variables = self.environment.iter().map(|(name, value)| (name.as_str(), vec![value]));
        set.chain(variables).map(|(name, values)| (name.to_owned(), Fingerprint::of(values))).collect()
    }

    /// Whether a backend setting that locates the state also holds a secret.
    pub fn hides_backend(&self, scrubber: &Scrubber<'_>) -> bool {
        self.state_location_settings().into_iter().any(|setting| redact_setting(setting, scrubber) != *setting)
    }

    /// The fingerprints that are safe to store. The `lineages` of the job's states stand in for the hidden parts of its
    /// backend settings.
    pub fn fingerprints(&self, scrubber: &Scrubber<'_>, lineages: &[&str]) -> JobFingerprints {
        let mut safe_backend: Vec<String> =
            self.state_location_settings().iter().map(|setting| redact_setting(setting, scrubber)).collect();
        safe_backend.extend(lineages.iter().map(|lineage| (*lineage).to_owned()));
        let hides_backend = self.hides_backend(scrubber);
        let is_secret = |option: &str| match self.environment.get(option) {
            Some(value) => self.is_secret_variable(option, value, scrubber),
            None => option == "--backend-config" && hides_backend,
        };
        let options: BTreeMap<String, Option<Fingerprint>> = self
            .option_fingerprints()
            .into_iter()
            .map(|(name, fingerprint)| (name.clone(), (!is_secret(&name)).then_some(fingerprint)))
            .collect();
        let has_no_secret_option = options.values().all(Option::is_some);
        JobFingerprints {
            id: self.id.clone(),
            states: Fingerprint::of([json!([self.branch, self.var_files, safe_backend, self.workspace]).to_string()]),
            only_this_commit: hides_backend,
            roots: self.roots.clone(),
            reusable_by: if has_no_secret_option && !self.always_plans { vec![self.identity()] } else { Vec::new() },
            options,
        }
    }

    /// The backend settings that say where the state is, without the credentials.
    fn state_location_settings(&self) -> Vec<&String> {
        let is_credential =
            |key: &str| !is_connection_string(key) && (is_secret_name(key) || CREDENTIAL_SETTINGS.contains(&key));
        self.backend
            .iter()
            .filter(|setting| !setting.split_once('=').is_some_and(|(key, _)| is_credential(key)))
            .collect()
    }

    /// Whether the environment variable `name` is a secret or contains one.
    fn is_secret_variable(&self, name: &str, value: &str, scrubber: &Scrubber<'_>) -> bool {
        let holds_credential =
            || self.backend.iter().any(|setting| value.contains(setting) && !self.is_public_setting(setting, scrubber));
        is_secret_name(name)
            || is_connection_string(name)
            || self.sensitive_variables.iter().any(|sensitive| sensitive == name)
            || scrubber.message(value) != value
            || holds_credential()
    }

    /// Whether a backend setting is no credential and holds no secret.
    fn is_public_setting(&self, setting: &String, scrubber: &Scrubber<'_>) -> bool {
        self.state_location_settings().contains(&setting) && redact_setting(setting, scrubber) == *setting
    }
}

/// Whether `name` names a connection string, like the `pg` backend's `conn_str`, which both locates the state and can
/// hold a password.
fn is_connection_string(name: &str) -> bool {
    name.to_lowercase().ends_with("conn_str")
}

/// The backend setting with every part hidden that may be a secret.
fn redact_setting(setting: &str, scrubber: &Scrubber<'_>) -> String {
    let Some((key, value)) = setting.split_once('=') else { return setting.to_owned() };
    let has_credentials = value.contains("://") && value.contains(['@', '?']);
    if is_connection_string(key) || has_credentials {
        return format!("{key}={HIDDEN} {}", server_and_path(value));
    }
    format!("{key}={}", scrubber.text(value))
}

/// The server and the path or database in `connection`, which is a URL or a list of `key=value` words.
fn server_and_path(connection: &str) -> String {
    let Some((_, rest)) = connection.split_once("://") else {
        let is_place = |word: &&str| ["host=", "hostaddr=", "port=", "dbname="].iter().any(|key| word.starts_with(key));
        return connection.split_whitespace().filter(is_place).collect::<Vec<_>>().join(" ");
    };
    let after_credentials = rest.rsplit('@').next().unwrap_or_default();
    after_credentials.split('?').next().unwrap_or_default().to_owned()
}
