//! Roots on HCP Terraform: the review equals the plan made by hand, and the server sees no write.

mod mock;
mod runs;
mod secrets;
mod tokens;
mod units;
mod workspaces;

use std::fs;
use std::process::Command;
use std::sync::Arc;

use regex::Regex;
use serde_json::json;

use crate::support::hcp::{ADMIN_TOKEN, Hcp, ORGANIZATION, PLAN_TOKEN, Variable, Workspace};
use crate::support::*;

const CLOUD: &str = "cloud";
const REMOTE: &str = "backend \"remote\"";
const BY_NAME: &str = "name = \"app\"";
const BY_TAGS: &str = "tags = [\"app\"]";
const REPLACE_AND_DELETE: [&str; 2] = ["delete terraform_data.old", "replace terraform_data.db"];

/// A repository whose root is `app`, and the server that has its workspaces.
struct Hosted {
    project: Project,
    hcp: Arc<Hcp>,
}

impl Hosted {
    fn new(engine: &'static str, workspaces: impl IntoIterator<Item = Workspace>) -> Self {
        let mut hosted = Self { project: Project::new(engine), hcp: Hcp::start(engine) };
        for workspace in workspaces {
            hosted.hcp.add(workspace);
        }
        hosted.set_file("SSL_CERT_FILE", &hosted.hcp.authority.clone());
        hosted.sign_in(ADMIN_TOKEN);
        hosted
    }

    /// `main` has `two_objects` applied in the workspace `app`, and the branch replaces one and deletes the other.
    fn changed(engine: &'static str, kind: &str, workspace: Workspace) -> Self {
        let hosted = Self::new(engine, [workspace]);
        hosted.write_backend(kind, BY_NAME).apply_and_change();
        hosted
    }

    fn set(&mut self, name: &'static str, value: &str) {
        self.project.environment.push((name, value.to_owned()));
    }

    fn set_file(&mut self, name: &'static str, text: &str) {
        let file = self.project.outside(name);
        fs::write(&file, text).unwrap();
        self.set(name, file.to_str().unwrap());
    }

    fn sign_in(&mut self, token: &str) {
        let credentials = format!("credentials \"{}\" {{\n  token = \"{token}\"\n}}\n", self.hcp.hostname);
        self.set_file("TF_CLI_CONFIG_FILE", &credentials);
    }

    fn address(&self) -> String {
        format!("hostname = \"{}\"\norganization = \"{ORGANIZATION}\"\n", self.hcp.hostname)
    }

    fn backend(&self, kind: &str, workspaces: &str) -> String {
        format!("terraform {{\n{kind} {{\n{}workspaces {{\n{workspaces}\n}}\n}}\n}}\n", self.address())
    }

    fn write_backend(&self, kind: &str, workspaces: &str) -> &Self {
        self.project.write("app/backend.tf", &self.backend(kind, workspaces));
        self
    }

    /// The engine in `app`. Its data directory is elsewhere, so that the review starts as in a fresh checkout.
    fn engine(&self, workspace: Option<&str>, arguments: &[&str]) -> Command {
        let mut command = self.project.engine_command("app", arguments);
        command.env("TF_DATA_DIR", self.project.outside("data"));
        if let Some(workspace) = workspace {
            command.env("TF_WORKSPACE", workspace);
        }
        command
    }

    /// Applies here whatever the execution mode is, since the mock only plans.
    #[track_caller]
    fn apply(&self, workspace: Option<&str>, arguments: &[&str]) {
        self.engine(workspace, &["init", "-input=false"]).run().exits(0);
        let mut apply = self.engine(workspace, &["apply", "-auto-approve", "-input=false"]);
        apply.args(arguments).env("TF_FORCE_LOCAL_BACKEND", "1").run().exits(0);
        self.hcp.take_writes();
    }

    #[track_caller]
    fn apply_and_change(&self) {
        self.project.write("app/main.tf", &two_objects());
        self.apply(None, &[]);
        self.project.branch().write("app/main.tf", &data("db", "triggers_replace = 2"));
    }

    /// `dev` and `prod` hold two objects each, as `env/WORKSPACE.tfvars` asks. The branch leaves each with one.
    #[track_caller]
    fn apply_and_change_dev_and_prod(&self) {
        self.project.write(
            "app/main.tf",
            &format!("variable \"names\" {{}}\n{}", data("db", "for_each = toset(split(\",\", var.names))")),
        );
        for name in ["dev", "prod"] {
            self.project.write(&format!("app/env/{name}.tfvars"), &format!("names = \"kept,{name}\"\n"));
            self.apply(Some(name), &[&format!("-var-file=env/{name}.tfvars")]);
        }
        self.project.branch().edit("app/main.tf", "split(\",\", var.names)", "slice(split(\",\", var.names), 0, 1)");
    }

    fn plan(&self, workspace: Option<&str>, arguments: &[&str]) -> Ran {
        self.engine(workspace, &["plan", "-no-color", "-input=false", "-lock=false"]).args(arguments).run()
    }

    /// The review's report, once it is known that the server saw no write.
    #[track_caller]
    fn report(&self, arguments: &[&str]) -> Ran {
        let ran = self.project.report(arguments);
        assert_eq!(self.hcp.take_writes(), [""; 0], "{}", ran.all());
        ran.omits(ADMIN_TOKEN).omits(PLAN_TOKEN)
    }

    #[track_caller]
    fn assert_review_finds_the_replace_and_the_delete(&self) {
        assert_eq!(actions(self.plan(None, &[])), REPLACE_AND_DELETE);
        let ran = self.report(&[]).exits(3);
        assert_eq!(ran.changes(), by_the_pull_request(&REPLACE_AND_DELETE), "{}", ran.all());
    }

    #[track_caller]
    fn assert_review_plans_dev_and_prod(&self, plan: impl Fn(&str) -> Ran) {
        let by_hand = [actions(plan("dev")), actions(plan("prod"))].concat();
        assert_eq!(by_hand, ["delete terraform_data.db[\"dev\"]", "delete terraform_data.db[\"prod\"]"]);
        let ran = self.report(&[]).exits(3).omits("unreviewed");
        assert_eq!(root_names(&ran), ["app:dev", "app:prod"]);
        assert_eq!(ran.changes(), by_the_pull_request(&by_hand));
    }

    fn plan_with_its_file(&self, workspace: &str) -> Ran {
        self.plan(Some(workspace), &[&format!("-var-file=env/{workspace}.tfvars")])
    }
}

fn two_objects() -> String {
    data("db", "triggers_replace = 1") + &data("old", "")
}

fn tagged(name: &str, tags: &[(&'static str, &'static str)]) -> Workspace {
    Workspace { tags: tags.to_vec(), ..Workspace::remote(name) }
}

fn variable(key: &'static str, value: &'static str) -> Variable {
    Variable { key, value, ..Variable::default() }
}

/// What a plan says it will do. It is read from the text, which is all that a speculative run leaves the engine.
#[track_caller]
fn actions(plan: Ran) -> Vec<String> {
    let text = Regex::new("\x1b\\[[0-9;]*m").unwrap().replace_all(&plan.exits(0).all(), "").into_owned();
    let mut actions = Vec::new();
    for heading in Regex::new(r"# (\S+) (?:will|must) be (\w+)").unwrap().captures_iter(&text) {
        let action = match &heading[2] {
            "created" => "create",
            "updated" => "update",
            "replaced" => "replace",
            "destroyed" => "delete",
            other => other,
        };
        actions.push(format!("{action} {}", &heading[1]));
    }
    actions.sort();
    actions
}

fn by_the_pull_request(actions: &[impl AsRef<str>]) -> Vec<String> {
    actions.iter().map(|action| format!("{} pull-request", action.as_ref())).collect()
}

fn root_names(ran: &Ran) -> Vec<String> {
    ran.json()["roots"].as_array().unwrap().iter().map(|root| root["name"].as_str().unwrap().to_owned()).collect()
}

/// The engines run side by side, since an engine sleeps through most of a remote run.
fn on_each_engine(test: impl Fn(&'static str) + Sync) {
    std::thread::scope(|scope| {
        for engine in engines() {
            std::thread::Builder::new().name(engine.into()).spawn_scoped(scope, || test(engine)).unwrap();
        }
    });
}
