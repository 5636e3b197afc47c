//! The JSON plan of a run that has ended, and the secrets that only the workspace marks.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::workspaces::{Hosted, Remote};
use crate::plan::{self, SecretSink, Value};

#[derive(Default, Deserialize)]
struct Variables<'a> {
    #[serde(borrow, default)]
    variables: BTreeMap<String, &'a RawValue>,
}

impl Hosted {
    pub fn plan_of_run(&self, run: &str, remote: &Remote, secrets: &dyn SecretSink) -> Result<Vec<u8>> {
        let host = &self.api.hostname;
        let found = self.api.get(&["runs", run])?.with_context(|| format!("{host} does not show the run {run}"))?;
        let related = |name: &str| found["data"]["relationships"][name]["data"]["id"].as_str();
        ensure!(related("workspace").is_none_or(|id| id == remote.id), "the run {run} is another workspace's");
        let plan = related("plan").with_context(|| format!("the run {run} has no plan"))?;
        let json = self.api.bytes(&["plans", plan, "json-output"])?.with_context(|| {
            format!("{host} does not give the JSON plan of {run}. That takes a user's or team's token with admin access to the workspace")
        })?;
        let planned: Variables<'_> = serde_json::from_slice(&json).unwrap_or_default();
        for name in self.sensitive_variables(remote)? {
            if let Some(given) = planned.variables.get(&name) {
                secrets.take("var", plan::parse(given.get()).unwrap_or_default(), &Value::Bool(true));
            }
        }
        Ok(json)
    }

    /// The input variables that are sensitive in the workspace. They have no mark in a plan.
    pub fn sensitive_variables(&self, remote: &Remote) -> Result<Vec<String>> {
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

    /// Older releases lack the list that includes variable sets.
    fn variables_by_set(&self, remote: &Remote) -> Result<Vec<serde_json::Value>> {
        let refusal = "the token cannot list the workspace's variables, so its secrets could not be hidden";
        let mut variables = self.api.list(&["workspaces", &remote.id, "vars"], &[])?.context(refusal)?;
        for set in self.api.list(&["workspaces", &remote.id, "varsets"], &[])?.unwrap_or_default() {
            let id = set["id"].as_str().unwrap_or_default();
            variables.extend(self.api.list(&["varsets", id, "relationships", "vars"], &[])?.context(refusal)?);
        }
        Ok(variables)
    }
}
