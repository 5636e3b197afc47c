//! Roots that a team applies with a script of its own. Running that script for real is the oracle of a review.
//!
//! In every root, turning `v1` into `v2` in any file may destroy something, and turning `t1` into `t2` only updates.

use std::fs;
use std::path::PathBuf;

use super::kinds::Answer;
use super::layers::remote_state;
use super::project::Project;
use super::run::{Ran, Run, program};
use crate::common::hcl::{data, module_call, output};

/// How a team gives a root its values and its state.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Habit {
    VariablesInWorkflow,
    FlagsInWorkflow,
    VariablesInShellScript,
    VariablesInDotEnv,
    FlagsInMakefile,
    /// The script computes the values from a YAML file.
    ComputedVariables,
    JsonFile,
    /// The review's job builds the ignored variable file too, as the script does.
    FileBuiltBeforeReview,
    FileBuiltOnlyToApply,
    StateKeysInScript,
    WorkspacesInScript,
    ModuleAtOwnAddress,
    ReaderInRemoteModule,
}

pub const HABITS: [Habit; 13] = [
    Habit::VariablesInWorkflow,
    Habit::FlagsInWorkflow,
    Habit::VariablesInShellScript,
    Habit::VariablesInDotEnv,
    Habit::FlagsInMakefile,
    Habit::ComputedVariables,
    Habit::JsonFile,
    Habit::FileBuiltBeforeReview,
    Habit::FileBuiltOnlyToApply,
    Habit::StateKeysInScript,
    Habit::WorkspacesInScript,
    Habit::ModuleAtOwnAddress,
    Habit::ReaderInRemoteModule,
];

/// A repository with a remote called `origin`, whose states are outside the checkout.
pub struct Team {
    pub project: Project,
    /// Each root's name and habit.
    roots: Vec<(String, Habit)>,
}

impl Team {
    /// Lays a root for each habit, applies them all, and checks out the branch `change`.
    pub fn with_habits(engine: &'static str, habits: &[Habit]) -> Self {
        let project = Project::new(engine);
        project.write(".gitignore", ".terraform*\nterraform.tfvars\n");
        fs::create_dir(project.outside("states")).unwrap();
        let origin = project.outside("origin.git").display().to_string();
        project.git(&["init", "--bare", "--initial-branch=main", &origin]);
        project.git(&["remote", "add", "origin", &format!("file://{origin}")]);
        let roots = habits.iter().enumerate().map(|(number, habit)| (format!("app{number}"), *habit)).collect();
        let team = Self { project, roots };
        team.roots.iter().for_each(|(name, habit)| team.lay(name, *habit));
        team.project.branch();
        team.project.git(&["push", "origin", "main"]);
        team.roots.iter().for_each(|(name, habit)| _ = team.run_script(name, *habit).exits(0));
        team.clean();
        team
    }

    /// The tracked files that have `text`.
    pub fn files_with(&self, text: &str) -> Vec<String> {
        self.project.git(&["grep", "--files-with-matches", text]).lines().map(str::to_owned).collect()
    }

    /// Reviews the committed change in a checkout as a new job has it.
    pub fn review(&self) -> Ran {
        for (name, _) in self.roots.iter().filter(|(_, habit)| *habit == Habit::FileBuiltBeforeReview) {
            self.shell(&build_command(name)).exits(0);
        }
        let ran = self.project.report(&["--base=main"]);
        self.clean();
        ran
    }

    /// What the scripts do after the change is merged. The states and the remote are then put back.
    pub fn ask_scripts(&self) -> Answer {
        let [states, saved] = ["states", "saved"].map(|name| self.project.outside(name));
        program("cp").arg("-r").args([&states, &saved]).run().exits(0);
        self.project.git(&["push", "--force", "origin", "HEAD:main"]);
        let runs = Vec::from_iter(self.roots.iter().map(|(name, habit)| self.run_script(name, *habit)));
        self.project.git(&["push", "--force", "origin", "main"]);
        fs::remove_dir_all(&states).unwrap();
        fs::rename(saved, states).unwrap();
        self.clean();
        match (runs.iter().any(|ran| ran.code != 0), runs.iter().any(|ran| ran.out.contains("Destruction complete"))) {
            (true, _) => Answer::Fails,
            (_, true) => Answer::Destroys,
            _ => Answer::Harmless,
        }
    }

    /// Merges `config` in a pull request of its own, and puts the change on top of it.
    pub fn merge_config(&self, config: &str) {
        self.project.git(&["switch", "main"]);
        let earlier = fs::read_to_string(self.project.dir.join(".plangate.hcl")).unwrap_or_default();
        self.project.write(".plangate.hcl", &format!("{earlier}{config}\n")).commit();
        self.project.git(&["push", "origin", "main"]);
        self.project.git(&["rebase", "main", "change"]);
    }

    fn clean(&self) {
        self.project.git(&["clean", "-xdff"]);
    }

    fn shell(&self, script: &str) -> Ran {
        program("sh").args(["-ec", script]).current_dir(&self.project.dir).env("TF_CLI_ARGS_apply", "-no-color").run()
    }

    fn run_script(&self, name: &str, habit: Habit) -> Ran {
        match habit {
            Habit::VariablesInWorkflow | Habit::FlagsInWorkflow => {
                let workflow = self.project.read(&workflow_of(name));
                let commands = workflow.lines().filter_map(|line| match line.trim().split_once(": ")? {
                    ("- run", command) => Some(command.to_owned()),
                    (variable, value) => variable.starts_with("TF_VAR_").then(|| format!("export {variable}={value}")),
                });
                self.shell(&format!("cd {name}\n{}", Vec::from_iter(commands).join("\n")))
            }
            Habit::FlagsInMakefile => self.shell(&format!("make -C {name} apply")),
            _ => self.shell(&format!("sh -e scripts/{name}.sh")),
        }
    }

    fn state(&self, name: &str) -> PathBuf {
        self.project.outside("states").join(name)
    }

    fn backend(&self, name: &str) -> String {
        let (path, workspaces) = (self.state(&format!("{name}.tfstate")), self.state(name));
        format!(
            "terraform {{\n  backend \"local\" {{\n    path = {path:?}\n    workspace_dir = {workspaces:?}\n  }}\n}}\n"
        )
    }

    fn lay(&self, name: &str, habit: Habit) {
        let (project, engine) = (&self.project, self.project.engine);
        let (init, apply) = (format!("{engine} init -input=false"), format!("{engine} apply -auto-approve"));
        let in_root = |flags: &str| format!("cd {name}\n{init}\n{apply} {flags}\n");
        let script = |text: String| _ = project.write(&format!("scripts/{name}.sh"), &format!("#!/bin/sh\n{text}"));
        let workflow = |variables: &str, flags: &str| {
            let job = format!("    defaults:\n      run:\n        working-directory: {name}\n{variables}");
            let steps = format!("    steps:\n      - run: {init}\n      - run: {apply} {flags}\n");
            project.write(&workflow_of(name), &format!("on: push\njobs:\n  apply:\n{job}{steps}"));
        };
        let yaml = || _ = project.write(&format!("config/{name}.yaml"), "size: large-v1\ntag: t1\n");
        project.write(&format!("{name}/backend.tf"), &self.backend(name)).write(&format!("{name}/main.tf"), &root());
        match habit {
            Habit::VariablesInWorkflow => workflow("    env:\n      TF_VAR_size: large-v1\n      TF_VAR_tag: t1\n", ""),
            Habit::FlagsInWorkflow => workflow("", "-var size=large-v1 -var=\"tag=t1\""),
            Habit::VariablesInShellScript => {
                script(format!("SIZE=large-v1\nexport TF_VAR_size=\"$SIZE\" TF_VAR_tag=t1\n{}", in_root("")))
            }
            Habit::VariablesInDotEnv => {
                project.write(&format!("config/{name}.env"), "TF_VAR_size=large-v1\nTF_VAR_tag=t1\n");
                script(format!("set -a\n. ./config/{name}.env\n{}", in_root("")));
            }
            Habit::FlagsInMakefile => {
                let recipes = format!("init:\n\t{init}\napply: init\n\t{apply} -var size=$(SIZE) -var tag=t1\n");
                project.write(&format!("{name}/Makefile"), &format!("SIZE ?= large-v1\n{recipes}"));
            }
            Habit::ComputedVariables => {
                yaml();
                let compute = |key: &str| format!("export TF_VAR_{key}=$(sed -n 's/^{key}: //p' config/{name}.yaml)\n");
                script(compute("size") + &compute("tag") + &in_root(""));
            }
            Habit::JsonFile => {
                project.write(&format!("config/{name}.json"), r#"{ "size": "large-v1", "tag": "t1" }"#);
                script(in_root(&format!("-var-file=../config/{name}.json")));
            }
            Habit::FileBuiltBeforeReview | Habit::FileBuiltOnlyToApply => {
                yaml();
                script(format!("{}\n{}", build_command(name), in_root("")));
            }
            Habit::StateKeysInScript => {
                project.write(&format!("{name}/backend.tf"), "terraform {\n  backend \"local\" {}\n}\n");
                project.write(&format!("{name}/vars/dev.tfvars"), "size = \"v1\"\n");
                project.write(&format!("{name}/vars/prod.tfvars"), "size = \"large-v1\"\ntag = \"t1\"\n");
                let state = format!("-backend-config=\"path={}-$env.tfstate\"", self.state(name).display());
                let body = format!("  {init} -reconfigure {state}\n  {apply} -var-file=\"vars/$env.tfvars\"\n");
                script(format!("cd {name}\nfor env in dev prod; do\n{body}done\n"));
            }
            Habit::WorkspacesInScript => {
                let select = format!("{engine} workspace select -or-create \"$1\"");
                let function = format!("deploy() {{\n  {select}\n  {apply} -var \"size=$2\" -var tag=t1\n}}\n");
                script(format!("{function}cd {name}\n{init}\ndeploy dev v1\ndeploy prod large-v1\n"));
            }
            Habit::ModuleAtOwnAddress => {
                let source =
                    format!("git::file://{}//modules/{name}?ref=main", project.outside("origin.git").display());
                project.write(&format!("{name}/main.tf"), &module_call("db", &source));
                project.write(
                    &format!("modules/{name}/main.tf"),
                    &data("db", "triggers_replace = \"v1\"; input = \"t1\""),
                );
                script(in_root(""));
            }
            Habit::ReaderInRemoteModule => {
                project.write(&format!("{name}/main.tf"), &(output("id", "\"v1\"") + &output("tag", "\"t1\"")));
                project.write(&format!("{name}-reader/backend.tf"), &self.backend(&format!("{name}-reader")));
                project.write(&format!("{name}-reader/main.tf"), &module_call("db", &self.publish_reader_of(name)));
                script(format!("for root in {name} {name}-reader; do\n  (cd \"$root\" && {init} && {apply})\ndone\n"));
            }
        }
    }

    /// Makes another repository with a module that reads the state of `name`, and returns its address.
    fn publish_reader_of(&self, name: &str) -> String {
        let (dir, state) = (self.project.outside(&format!("{name}-library")), self.state(&format!("{name}.tfstate")));
        let reading = remote_state("up", &format!("backend = \"local\"; config = {{ path = {state:?} }}"));
        let outputs = "data.terraform_remote_state.up.outputs";
        fs::create_dir(&dir).unwrap();
        let db = data("db", &format!("triggers_replace = {outputs}.id; input = {outputs}.tag"));
        fs::write(dir.join("main.tf"), reading + &db).unwrap();
        for arguments in [&["init"][..], &["add", "."], &["commit", "--message=module"]] {
            self.project.git(&[&["-C", dir.to_str().unwrap()], arguments].concat());
        }
        format!("git::file://{}", dir.display())
    }
}

/// Only the script's large size makes a replica, so an edit of the replica has no effect with the defaults.
fn root() -> String {
    let variables = ["size", "tag"].map(|name| format!("variable \"{name}\" {{\n  default = \"\"\n}}\n")).concat();
    let replica = data("replica", "count = length(var.size) > 4 ? 1 : 0; triggers_replace = \"v1\"");
    variables + &data("db", "triggers_replace = var.size; input = [var.tag, \"t1\"]") + &replica
}

fn workflow_of(name: &str) -> String {
    format!(".github/workflows/{name}.yml")
}

fn build_command(name: &str) -> String {
    format!("sed 's/: \\(.*\\)/ = \"\\1\"/' config/{name}.yaml > {name}/terraform.tfvars")
}

/// The config that the report's blocking findings offer, without repeats.
pub fn offered_config(ran: &Ran) -> Vec<String> {
    let report = ran.json();
    let lists = report["roots"].as_array().unwrap().iter().map(|root| &root["findings"]).chain([&report["findings"]]);
    let offers = lists.flat_map(|list| list.as_array().unwrap()).filter_map(|finding| finding["config"].as_str());
    Vec::from_iter(std::collections::BTreeSet::from_iter(offers.map(str::to_owned)))
}
