//! From a blocked preview to a clean plan, on a real Gitea.

use serde_json::{Value, json};

use crate::support::gitea::Gitea;
use crate::support::layers::LAYERS;
use crate::support::moto::Moto;
use crate::support::trunk::Push;
use crate::support::*;

struct Estate {
    gitea: Gitea,
    moto: Moto,
    project: Project,
}

impl Estate {
    fn new(engine: &'static str) -> Self {
        let (gitea, moto) = (Gitea::start(), Moto::start());
        let project = Project::layered_in(&moto, engine);
        project.branch();
        gitea.push(&project, "main");
        Self { gitea, moto, project }
    }

    fn run(&self, command: &str, branch: &str, event: Value) -> Ran {
        let checkout = self.gitea.checkout(&self.project, branch);
        let job = self.gitea.job(event).with("GITHUB_ACTOR", "author");
        job.run(&mut checkout.plangate(&[command, "--engine", self.project.engine]))
    }

    /// A pull request that replaces the network, and its first review.
    fn propose(&self) -> (u64, Ran) {
        self.project.edit("network/main.tf", "10.0.0.0", "10.1.0.0").commit();
        self.gitea.push(&self.project, "change");
        let number = self.gitea.open_pull("change");
        (number, self.run("ci", "change", json!({ "action": "opened", "pull_request": self.gitea.pull(number) })))
    }

    fn squash(&self, number: u64) -> Push {
        let before = self.project.git(&["rev-parse", "main"]);
        self.gitea.squash(number);
        self.gitea.pull_main(&self.project);
        Push { before, after: self.project.git(&["rev-parse", "main"]) }
    }

    fn apply(&self, push: &Push) -> Ran {
        self.run("apply", "main", push.event())
    }

    fn comments(&self, number: u64) -> Vec<String> {
        self.gitea.comments(number).iter().map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
    }

    #[track_caller]
    fn plans_clean(&self) {
        for root in LAYERS {
            self.project.engine(root, &["plan", "-input=false", "-detailed-exitcode"]);
        }
        assert!(!self.moto.get("").contains("tflock"));
    }
}

fn from_blocked_to_clean(engine: &'static str) {
    let estate = Estate::new(engine);
    let states = estate.moto.get("");
    let (number, review) = estate.propose();
    review.exits(3).says("Blocked: 2 resources").says("terraform_data.db");
    estate.gitea.approve("writer", number);
    estate.run("ci", "change", json!({ "action": "labeled", "pull_request": estate.gitea.pull(number) })).exits(0);
    let push = estate.squash(number);
    assert_eq!(estate.moto.get(""), states);

    estate.apply(&push).exits(0).says("Applied 3 roots").says("2 added, 1 changed, 2 destroyed");
    estate.plans_clean();
    let [_, result] = &estate.comments(number)[..] else { panic!("not a review and a result") };
    assert!(result.contains("Applied 3 roots"), "{result}");

    let states = estate.moto.get("");
    estate.apply(&push).exits(0).says("Nothing to apply");
    assert_eq!(estate.moto.get(""), states);
}

#[test]
fn three_layers_go_from_a_blocked_preview_to_a_clean_plan() {
    engines().into_iter().for_each(from_blocked_to_clean);
}

#[test]
fn a_merge_without_the_label_changes_no_state_until_the_label_is_added_there() {
    for engine in engines() {
        let estate = Estate::new(engine);
        let states = estate.moto.get("");
        let (number, _) = estate.propose();
        let push = estate.squash(number);
        for _ in 0..2 {
            estate.apply(&push).exits(3).says("Apply refused").says(&format!("to [pull request {number}]"));
            assert_eq!(estate.moto.get(""), states);
        }
        estate.gitea.approve("writer", number);
        estate.apply(&push).exits(0);
        estate.plans_clean();
    }
}

#[test]
fn a_direct_push_is_shown_on_the_issue_and_the_label_approves_it_there() {
    let estate = Estate::new("tofu");
    let (states, before) = (estate.moto.get(""), estate.project.git(&["rev-parse", "main"]));
    estate.project.git(&["switch", "main"]);
    let push = Push { before, after: estate.project.edit("app/main.tf", "size = 1", "size = 2").commit() };
    estate.gitea.push(&estate.project, "main");

    estate.apply(&push).exits(3).says("to [issue 1]");
    assert_eq!(estate.moto.get(""), states);
    assert!(estate.comments(1).iter().any(|comment| comment.contains("terraform_data.web")));
    estate.gitea.approve("writer", 1);
    estate.apply(&push).exits(0).says("Applied 1 root");
    estate.plans_clean();
}
