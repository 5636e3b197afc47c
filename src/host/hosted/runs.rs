//! Downloads the JSON plan of a finished run, and finds the variables that only the workspace declares sensitive.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::workspaces::{HostedWorkspace, HostedWorkspaces};
use crate::plan::{self, SecretSink, Value};

/// The statuses of a run whose policy may be overridden. The first two are Sentinel's, and the last is OPA's.
const AWAITING_OVERRIDE: [&str; 3] = ["policy_soft_failed", "policy_override", "post_plan_awaiting_decision"];

/// The `variables` member of a JSON plan.
#[derive(Default, Deserialize)]
struct PlanVariables<'a> {
    #[serde(borrow, default)]
    variables: BTreeMap<String, &'a RawValue>,
}

impl HostedWorkspaces {
    /// Downloads the JSON plan of `run`, and collects the values of the workspace's sensitive variables as secrets.
    pub fn plan_of_run(&self, run: &str, remote: &HostedWorkspace, secrets: &dyn SecretSink) -> Result<Vec<u8>> {
        let host = &self.api.hostname;
        let found = self.api.get(&["runs", run])?.with_context(|| {
            format!("{host} does not find the run {run}. Check that the token can read the workspace's runs")
        })?;
        let related = |name: &str| found["data"]["relationships"][name]["data"]["id"].as_str();
        ensure!(
            related("workspace").is_none_or(|id| id == remote.id),
            "the run {run} belongs to another workspace than the one that plangate expected. Name the root's workspace in .plangate.hcl"
        );
        let plan = related("plan")
            .with_context(|| format!("the HCP Terraform run {run} has no plan. Open that run to see why"))?;
        let json = self.api.bytes(&["plans", plan, "json-output"])?.with_context(|| {
            format!("{host} does not give the JSON plan of {run}. That takes a user's or team's token with admin access to the workspace")
        })?;
        let planned: PlanVariables<'_> = serde_json::from_slice(&json).unwrap_or_default();
        for name in self.sensitive_variables(remote)? {
            if let Some(given) = planned.variables.get(&name) {
                secrets.take("var", plan::parse(given.get()).unwrap_or_default(), &Value::Bool(true));
            }
        }
        Ok(json)
    }

    /// Whether `run` has a finished plan, and stopped only at a failed policy that someone may override.
    pub fn awaits_policy_override(&self, run: &str) -> bool {
        let data = |path: &[&str]| Some(self.api.get(path).ok()??["data"].take());
        let Some(run) = data(&["runs", run]) else { return false };
        let plan = || data(&["plans", run["relationships"]["plan"]["data"]["id"].as_str()?]);
        AWAITING_OVERRIDE.iter().any(|status| run["attributes"]["status"] == *status)
            && plan().is_some_and(|plan| plan["attributes"]["status"] == "finished")
    }

    /// The names of the input variables that are sensitive in the workspace. They have no sensitivity marks in a plan.
    pub fn sensitive_variables(&self, remote: &HostedWorkspace) -> Result<Vec<String>> {
        let stored = match self.api.list(&["workspaces", &remote.id, "all-vars"], &[])? {
            Some(all) => all,
            None => self.variables_by_set(remote)?,
        };
        let mut names = Vec::new();
        for variable in stored.iter().map(|entry| &entry["attributes"]).filter(|variable| variable["sensitive"] == true)
        {
            let key = variable["key"].as_str().unwrap_or_default();
            let name = if variable["category"] == "env" { key.strip_prefix("TF_VAR_") } else { Some(key) };
            names.extend(name.map(str::to_owned));
        }
        Ok(names)
    }

    /// The variables of the workspace and of each of its variable sets, for older releases that lack `all-vars`.
    fn variables_by_set(&self, remote: &HostedWorkspace) -> Result<Vec<serde_json::Value>> {
        let refusal = "the token cannot list the workspace's variables, so plangate could not hide their values. Use a token that can read them";
        let mut variables = self.api.list(&["workspaces", &remote.id, "vars"], &[])?.context(refusal)?;
        for set in self.api.list(&["workspaces", &remote.id, "varsets"], &[])?.unwrap_or_default() {
            let id = set["id"].as_str().unwrap_or_default();
            variables.extend(self.api.list(&["varsets", id, "relationships", "vars"], &[])?.context(refusal)?);
        }
        Ok(variables)
    }
}
