//! A repository of Terragrunt units on the GitHub mock. The states are files outside the checkout, so that Terragrunt's
//! own `run --all apply` can work on a copy of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use walkdir::WalkDir;

use super::project::Project;
use super::run::{Ran, Run, program};
use super::trunk::Trunk;
use crate::common::hcl::data;

const SHARED: &str = r#"
remote_state {
  backend  = "local"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { path = "${get_env("STATES")}/${path_relative_to_include()}.json" }
}
"#;
pub const LOCAL_SOURCE: &str = "${get_repo_root()}/modules//db";

/// A module whose `db` is replaced when `key` changes. Its output `name` is known in a plan.
pub fn module() -> String {
    let variables = "variable \"key\" {\n  type = string\n}\nvariable \"note\" {\n  default = \"n1\"\n}\n";
    let db = data("db", "triggers_replace = var.key; input = var.note");
    format!("{variables}{db}output \"name\" {{\n  value = \"db-${{var.key}}\"\n}}\n")
}

/// A unit with this `source`. `in_terraform` goes into its `terraform` block, and `rest` after that block.
pub fn unit_of(source: &str, in_terraform: &str, rest: &str) -> String {
    let include = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";
    format!("{include}terraform {{\n  source = \"{source}\"\n{in_terraform}}}\n{rest}")
}

pub fn unit(rest: &str) -> String {
    unit_of(LOCAL_SOURCE, "", rest)
}

pub fn keyed(key: &str) -> String {
    format!("inputs = {{ key = \"{key}\" }}\n")
}

pub struct Estate {
    pub trunk: Trunk,
}

impl Estate {
    /// `main` has the shared file and the module. The module is also the tag `v1` of a repository of its own.
    pub fn new(engine: &'static str) -> Self {
        let mut trunk = Trunk::of_roots(engine, &[]);
        let states = trunk.project.outside("states").display().to_string();
        // Terragrunt merges `autoinclude` blocks unasked from 1.1.
        trunk.project.environment.extend([("STATES", states), ("TG_EXPERIMENT", "stack-dependencies".into())]);
        let project = &trunk.project;
        project.write(".gitignore", ".terraform*\n.terragrunt-cache\n.terragrunt-stack\n");
        project.write("root.hcl", SHARED).write("modules/db/main.tf", &module());
        project.git(&["init", "--initial-branch=main", &project.outside("modules").display().to_string()]);
        let estate = Self { trunk };
        estate.release("v1", &module());
        estate
    }

    pub fn project(&self) -> &Project {
        &self.trunk.project
    }

    /// Gives the remote module this code under a new tag.
    pub fn release(&self, tag: &str, code: &str) {
        let (project, dir) = (self.project(), self.project().outside("modules"));
        fs::create_dir_all(dir.join("db")).unwrap();
        fs::write(dir.join("db/main.tf"), code).unwrap();
        for arguments in [&["add", "--all"][..], &["commit", "--allow-empty", "--message=release"], &["tag", tag]] {
            project.git(&[&["-C", dir.to_str().unwrap()], arguments].concat());
        }
    }

    pub fn remote_source(&self, tag: &str) -> String {
        format!("git::file://{}//db?ref={tag}", self.project().outside("modules").display())
    }

    /// Writes `files` to `main`, and applies everything with Terragrunt.
    #[track_caller]
    pub fn applied_with(self, files: &[(&str, &str)]) -> Self {
        self.commit(files).run_all_apply(&self.states_dir()).exits(0);
        self
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> &Self {
        files.iter().fold(self.project(), |project, (file, text)| project.write(file, text)).commit();
        self
    }

    pub fn states_dir(&self) -> PathBuf {
        self.project().outside("states")
    }

    /// Terragrunt's own apply of the checkout's commit, in a fresh clone.
    pub fn run_all_apply(&self, states: &Path) -> Ran {
        let clone = Project::clone_of(self.project(), &[]);
        let mut command = program("terragrunt");
        command.args(["run", "--all", "--non-interactive", "--filter=!./catalog/**", "--", "apply"]);
        command.envs(clone.environment.clone()).env("TG_TF_PATH", clone.engine).env("STATES", states);
        command.current_dir(&clone.dir).run()
    }

    /// What Terragrunt's own apply would make of the states, and whether it would succeed. The real states stay.
    pub fn states_by_terragrunt(&self) -> (States, bool) {
        let copy = tempfile::tempdir().unwrap();
        program("cp").arg("-r").arg(self.states_dir().join(".")).arg(copy.path()).run().exits(0);
        let ran = self.run_all_apply(copy.path());
        (states_in(copy.path()), ran.code == 0)
    }

    pub fn states(&self) -> States {
        states_in(&self.states_dir())
    }

    /// A review of the uncommitted edits.
    #[track_caller]
    pub fn report(&self) -> Ran {
        let before = self.states();
        let ran = self.project().report(&["--base=HEAD"]);
        assert_eq!(self.states(), before);
        ran
    }

    /// Reviews, approves if that is needed, merges and applies the edits. Returns the result of the apply.
    #[track_caller]
    pub fn land_and_apply(&self, number: u64, edits: &[(&str, &str, &str)]) -> Ran {
        let push = self.trunk.land(number, edits);
        self.trunk.job(&push).run(&mut self.apply_command())
    }

    pub fn apply_command(&self) -> Command {
        self.trunk.command("apply", &["--format=json"])
    }
}

/// The arguments of each object and the outputs, by the state's name. An empty state is left out.
pub type States = BTreeMap<String, Vec<String>>;

fn states_in(dir: &Path) -> States {
    let mut states = States::new();
    for file in WalkDir::new(dir).into_iter().flatten().filter(|file| file.path().extension() == Some("json".as_ref()))
    {
        let state: Value = serde_json::from_slice(&fs::read(file.path()).unwrap()).unwrap_or_default();
        let mut lines = Vec::new();
        for resource in
            state["resources"].as_array().into_iter().flatten().filter(|resource| resource["mode"] == "managed")
        {
            let values = &resource["instances"][0]["attributes"];
            lines.push(format!(
                "{} {} {}",
                resource["name"], values["triggers_replace"]["value"], values["input"]["value"]
            ));
        }
        let outputs = state["outputs"].as_object().into_iter().flatten();
        lines.extend(outputs.map(|(name, output)| format!("{name} = {}", output["value"])));
        let name = file.path().strip_prefix(dir).unwrap().with_extension("");
        states.extend((!lines.is_empty()).then(|| (name.display().to_string(), lines)));
    }
    states
}
