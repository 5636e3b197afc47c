//! Hiding changes what is printed: never what is judged, nor what an approval is of.

use base64::prelude::*;
use sha2::{Digest, Sha256};

use crate::support::pull::PullRequest;
use crate::support::*;

/// The recipe in docs/formats.md, as anyone who reads a record can follow it.
fn fingerprint(parts: &[&str]) -> String {
    let bytes = parts.iter().flat_map(|part| [&(part.len() as u64).to_le_bytes()[..], part.as_bytes()].concat());
    BASE64_STANDARD.encode(&Sha256::digest(bytes.collect::<Vec<u8>>())[..9])
}

/// The keys of `db` also occur in a sensitive variable. `drop` names the one to destroy.
fn with_secret_keys(engine: &'static str) -> Project {
    let variables = "variable \"users\" {\n  sensitive = true\n  default = [\"reporting\", \"payments\"]\n}\n\
        variable \"drop\" {\n  default = \"nothing\"\n}\n";
    let db = data("db", "for_each = setsubtract([\"payments\", \"reporting\"], [var.drop])");
    Project::applied(engine, &(variables.to_owned() + &db))
}

#[test]
fn approving_the_destroy_of_one_hidden_key_does_not_approve_another() {
    for engine in engines() {
        let project = with_secret_keys(engine);
        project.edit("main.tf", "\"nothing\"", "\"reporting\"");
        let pull = PullRequest::open(project);
        pull.ci("opened", &[]).exits(3).says("terraform_data.db[(sensitive) 1]").omits("reporting");
        pull.approve().ci("labeled", &[]).exits(0);
        pull.ci("synchronize", &[]).exits(0);

        pull.project.edit("main.tf", "default = \"reporting\"", "default = \"payments\"");
        pull.push().ci("synchronize", &[]).exits(3).says("approved again after each push").omits("payments");
        assert!(pull.github.labels().is_empty());
    }
}

#[test]
fn two_hidden_keys_are_told_apart_within_one_commit_and_after_the_merge() {
    let project = with_secret_keys("tofu");
    project.write("touch.tf", "");
    let pull = PullRequest::open(project);
    let dropping = |key| [("TF_VAR_drop", key)];
    pull.ci_with("opened", &dropping("reporting"), &[]).exits(3);
    pull.approve().ci_with("synchronize", &dropping("reporting"), &[]).exits(0);

    let merged = pull.github.state().clone();
    pull.ci_with("synchronize", &dropping("payments"), &[]).exits(3);

    let (github, project) = (github::GitHub::from(merged), &pull.project);
    github.edit_pull(|pull| pull.merged_as = Some(github::HEAD.into()));
    for (key, code) in [("reporting", 0), ("payments", 3)] {
        project.engine(".", &["plan", &format!("-var=drop={key}"), "-out=tfplan"]);
        let mut verify = project.plangate(&["verify", "--engine=tofu", "tfplan"]);
        github.job("closed").with("GITHUB_SHA", github::HEAD).run(&mut verify).exits(code).omits(key);
    }
}

#[test]
fn no_output_has_the_fingerprint_of_a_hidden_key() {
    let guesses = [
        fingerprint(&[".", "delete", "terraform_data.db[\"reporting\"]", "delete delete_because_each_key  "]),
        fingerprint(&[".", "terraform_data.db[\"reporting\"]", "delete", "", ""]),
    ];
    let found = |sensitive: &str, config: &str| {
        let project = with_secret_keys("tofu");
        project.edit("main.tf", "\"nothing\"", "\"reporting\"").edit("main.tf", "true", sensitive);
        project.write(".plangate.hcl", config);
        let pull = PullRequest::open(project);
        let outputs = pull.ci("opened", &["--format=json"]).exits(3).all() + &pull.github.record();
        guesses.iter().filter(|guess| outputs.contains(*guess)).count()
    };
    let by_pattern = "secrets {\n  patterns = [\"report[a-z]+\"]\n}\n";
    assert_eq!([found("true", ""), found("false", by_pattern)], [0, 0]);

    // Where nothing is secret the guesses are right, so they are the ones to look for.
    let project = Project::applied("tofu", &data("db", "for_each = toset([\"reporting\"])"));
    project.edit("main.tf", "\"reporting\"", "");
    let pull = PullRequest::open(project);
    let outputs = pull.ci("opened", &["--format=json"]).exits(3).all() + &pull.github.record();
    assert!(guesses.iter().all(|guess| outputs.contains(guess)));
}

#[test]
fn the_record_is_the_same_whatever_the_password_in_a_backend_setting() {
    let record_with = |setting: &str| {
        let github = github::GitHub::start();
        github.job("opened").review(&plans::deleting(&["a"]), &["--backend-config", setting]).exits(3).omits("CANARY");
        github.record()
    };
    for setting in [
        "conn_str=postgres://app:CANARY-1@db.internal/prod",
        "conn_str=postgres://db.internal/prod?password=CANARY-1",
        "conn_str=host=db.internal dbname=prod password='a CANARY-1'",
        "address=https://CANARY-1@state.internal/prod",
    ] {
        assert_eq!(record_with(setting), record_with(&setting.replace("CANARY-1", "CANARY-2")), "{setting}");
        assert_ne!(record_with(setting), record_with(&setting.replace("prod", "dev")), "{setting}");
    }
}

#[test]
fn an_approval_under_a_hidden_backend_setting_ends_with_its_commit() {
    let github = github::GitHub::start();
    let review =
        |action| github.job(action).review(&plans::deleting(&["a"]), &["--backend-config=conn_str=postgres://u:p@h/d"]);
    review("opened").exits(3);
    github.label(github::LABEL, "writer");
    review("labeled").exits(0);
    github.edit_pull(|pull| pull.head = "2".repeat(40));
    review("synchronize").exits(3);
}

#[test]
fn an_approval_under_a_hidden_backend_setting_does_not_pass_another_state() {
    for engine in engines() {
        let project = Project::new(engine);
        let backend = "terraform {\n  backend \"local\" {}\n}\n";
        project.write("main.tf", &(backend.to_owned() + &data("db", "")));
        project.write(".plangate.hcl", "secrets {\n  patterns = [\"tenant-[0-9]+\"]\n}\n");
        let [one, other] = [1, 2].map(|n| format!("--backend-config=path=terraform.tfstate.tenant-{n}"));
        for setting in [&one, &other] {
            project.engine(".", &["init", "-reconfigure", &setting[1..]]);
            project.engine(".", &["apply", "-auto-approve"]);
        }
        project.branch().write("main.tf", backend);
        let pull = PullRequest::open(project);
        pull.ci("opened", &[&one]).exits(3);
        pull.approve().ci("edited", &[&one]).exits(0);
        pull.ci("edited", &[&other]).exits(3);
    }
}

#[test]
fn a_pull_request_cannot_hide_an_address_from_a_deny_rule() {
    let policy = "rule {\n  address = \"terraform_data.db[\\\"production\\\"]\"\n  effect = \"deny\"\n}\n\
        rule {\n  effect = \"allow\"\n}\n";
    for engine in engines() {
        let project = Project::new(engine);
        project.write("main.tf", &data("db", "for_each = toset([\"production\", \"staging\"])")).apply(".");
        project.write(".plangate.hcl", policy).branch();
        project
            .write(".plangate.hcl", &format!("{policy}secrets {{\n  patterns = [\"production\", \"staging\"]\n}}\n"));
        project.edit("main.tf", ", \"staging\"", "").review(&[]).exits(0);
        project.edit("main.tf", "\"production\"", "\"staging\"");
        project.review(&["--label=approve-destroy"]).exits(3).says("denied").omits("production");
    }
}

#[test]
fn hide_all_on_either_side_does_not_switch_a_rule_off() {
    let (policy, hide_all) = ("severity = { protection-removed = \"deny\" }\n", "secrets {\n  hide_all = true\n}\n");
    for engine in engines() {
        for (in_base, in_head) in [("", hide_all), (hide_all, ""), ("", "secrets {\n  attributes = [\"input\"]\n}\n")] {
            let project = Project::new(engine);
            project
                .write("main.tf", &data("db", "input = { deletion_protection = true, size = \"CANARY\" }"))
                .apply(".");
            project.write(".plangate.hcl", &format!("{policy}{in_base}")).branch();
            project.write(".plangate.hcl", &format!("{policy}{in_head}")).edit("main.tf", "true", "false");
            let ran = project.report(&["--label=approve-destroy"]).exits(3).omits("CANARY");
            assert_eq!(ran.findings(), ["protection-removed terraform_data.db"]);
        }
    }
}

#[test]
fn a_merge_into_base_ends_the_approval_of_a_hidden_key() {
    let project = with_secret_keys("tofu");
    project.git(&["switch", "main"]);
    project.write("drop.auto.tfvars", "drop = \"payments\"").apply(".").commit();
    project.git(&["switch", "change"]);
    project.write("main.tf", project.read("main.tf").split("resource").next().unwrap());
    let pull = PullRequest::open(project);
    pull.ci("opened", &[]).exits(3);
    pull.approve().ci("synchronize", &[]).exits(0);

    pull.project.git(&["switch", "main"]);
    pull.project.write("drop.auto.tfvars", "drop = \"reporting\"").apply(".").commit();
    pull.project.git(&["switch", "change"]);
    pull.ci("edited", &[]).exits(3).omits("payments");
}

#[test]
fn a_ready_plan_hides_what_only_base_declares_sensitive() {
    let variable = "variable \"s\" {\n  sensitive = true\n  default = \"CANARY-value\"\n}\n";
    let project = Project::applied("tofu", &(variable.to_owned() + &data("a", "input = nonsensitive(var.s)")));
    project.write("main.tf", &data("a", "input = 1"));
    let pull = PullRequest::open(project);
    pull.project.save_plan(".", "plan.json");
    pull.ci("opened", &["--plan=plan.json"]).exits(0).says("1 to change").omits("CANARY");
}
