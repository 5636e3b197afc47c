//! Lists the environment variables that steer a plan: they can make two jobs plan the same root differently.

use std::collections::BTreeMap;

use crate::host::environment::Environment;

const PREFIXES: [&str; 5] = ["TF_VAR_", "TF_CLI_ARGS", "TF_CLOUD_", "TG_", "TERRAGRUNT_"];
/// Variables that choose an account, a region or a state. Credentials are left out, since they differ from run to run.
const NAMES: [&str; 17] = [
    "ARM_SUBSCRIPTION_ID",
    "ARM_TENANT_ID",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT_URL",
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_ROLE_ARN",
    "CLOUDSDK_CORE_PROJECT",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_PROJECT",
    "GOOGLE_REGION",
    "KUBE_CONFIG_PATH",
    "KUBE_CTX",
    "PG_CONN_STR",
    "PG_SCHEMA_NAME",
    "TF_DATA_DIR",
    "TF_HTTP_ADDRESS",
];

/// The job's variables that steer a plan. `read` adds the names that the configuration itself reads.
pub fn steering_variables(environment: &Environment, read: &[&str]) -> BTreeMap<String, String> {
    environment.variables().filter(|(name, _)| is_steering_variable(name) || read.contains(&name.as_str())).collect()
}

/// Whether the environment variable `name` is known to affect what a plan does.
pub fn is_steering_variable(name: &str) -> bool {
    PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || NAMES.contains(&name)
}
