//! Plans an uploaded configuration with a real engine. It sees nothing of the client's but the run.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::Workspace;
use crate::support::run::{Ran, Run, program};

pub struct Job<'a> {
    pub engine: &'static str,
    pub workspace: &'a Workspace,
    pub archive: &'a [u8],
    /// The run's attributes.
    pub options: &'a Value,
    pub is_structured: bool,
}

#[derive(Default)]
pub struct Plan {
    pub log: String,
    pub has_errored: bool,
    pub has_changes: bool,
    pub json: Option<String>,
    /// What the engine prints a structured run from.
    pub to_render: Option<Value>,
}

impl Job<'_> {
    pub fn plan(&self) -> Plan {
        let upload = tempfile::tempdir().unwrap();
        program("tar").args(["-xzf", "-"]).current_dir(&upload).feed(self.archive).exits(0);
        let dir = upload.path().join(self.workspace.working_directory);
        if !dir.is_dir() {
            let log =
                format!("Error: the working directory {} is not in the upload\n", self.workspace.working_directory);
            return Plan { log, has_errored: true, ..Plan::default() };
        }
        fs::write(dir.join("zzz_backend_override.tf"), "terraform {\n  backend \"local\" {}\n}\n").unwrap();
        let init = self.engine(&dir, &["init", "-input=false"]);
        if init.code != 0 {
            return Plan { log: init.all(), has_errored: true, ..Plan::default() };
        }
        // A state that is there at `init` would be offered for migration.
        self.write_state(&dir);
        self.write_variables(&dir);

        let planned = self.engine(&dir, &self.plan_arguments());
        let mut plan = Plan {
            log: planned.out + &planned.err,
            has_errored: planned.code != 0 && planned.code != 2,
            has_changes: planned.code == 2,
            ..Plan::default()
        };
        if dir.join("run.tfplan").exists() {
            let shown = self.engine(&dir, &["show", "-json", "run.tfplan"]).exits(0);
            if self.is_structured {
                plan.to_render = Some(self.with_schemas(&dir, &shown.json()));
            }
            plan.json = Some(shown.out);
        }
        plan
    }

    fn write_state(&self, dir: &Path) {
        let states = dir.join("terraform.tfstate.d").join(&self.workspace.name);
        fs::create_dir_all(&states).unwrap();
        if let Some(state) = &self.workspace.state {
            fs::write(states.join("terraform.tfstate"), state).unwrap();
        }
    }

    fn write_variables(&self, dir: &Path) {
        let mut of_workspace = json!({});
        for variable in &self.workspace.variables {
            of_workspace[variable.key] = variable.value.into();
        }
        fs::write(dir.join("workspace.tfvars.json"), of_workspace.to_string()).unwrap();

        // A run's values are HCL already.
        let mut of_run = String::new();
        for variable in self.options["variables"].as_array().into_iter().flatten() {
            of_run += &format!("{} = {}\n", variable["key"].as_str().unwrap(), variable["value"].as_str().unwrap());
        }
        fs::write(dir.join("run.tfvars"), of_run).unwrap();
    }

    fn plan_arguments(&self) -> Vec<&'static str> {
        let mut arguments = vec!["plan", "-input=false", "-detailed-exitcode", "-out=run.tfplan"];
        // The run's variables win over the workspace's, and both over the files in the upload.
        arguments.extend(["-var-file=workspace.tfvars.json", "-var-file=run.tfvars"]);
        if self.is_structured {
            arguments.push("-json");
        }
        if self.options["is-destroy"] == true {
            arguments.push("-destroy");
        }
        if self.options["refresh"] == false {
            arguments.push("-refresh=false");
        }
        arguments
    }

    fn with_schemas(&self, dir: &Path, plan: &Value) -> Value {
        let schemas = self.engine(dir, &["providers", "schema", "-json"]).exits(0).json();
        json!({
            "plan_format_version": plan["format_version"],
            "resource_changes": plan["resource_changes"],
            "resource_drift": plan["resource_drift"],
            "output_changes": plan["output_changes"],
            "relevant_attributes": plan["relevant_attributes"],
            "provider_format_version": schemas["format_version"],
            "provider_schemas": schemas["provider_schemas"],
        })
    }

    fn engine(&self, dir: &Path, arguments: &[&str]) -> Ran {
        let mut command = program(self.engine);
        command.env("TF_WORKSPACE", &self.workspace.name).env("TF_IN_AUTOMATION", "1");
        command.args(arguments).current_dir(dir).run()
    }
}
