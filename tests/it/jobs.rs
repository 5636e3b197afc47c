//! What one job found never stands in for another's.

use crate::support::pull::PullRequest;
use crate::support::*;

/// It replaces the database where `size` is "large", which is prod's value, and changes nothing for "small".
fn harmless_for_dev(engine: &'static str, declaration: &str) -> PullRequest {
    open_harmless_change(Project::new(engine), declaration)
}

/// The config says that the root has one state, so the variable files that a job leaves out raise no doubt.
fn with_one_state(engine: &'static str, declaration: &str) -> PullRequest {
    let project = Project::new(engine);
    project.write(".plangate.hcl", "root \".\" {\n  workspace = \"default\"\n}\n");
    open_harmless_change(project, declaration)
}

fn open_harmless_change(project: Project, declaration: &str) -> PullRequest {
    let db = data("db", "triggers_replace = nonsensitive(sensitive(var.size == \"never\"))");
    project.write("main.tf", &format!("variable \"size\" {{\n  default = \"small\"\n{declaration}}}\n{db}")).apply(".");
    project.write("dev.tfvars", "size = \"small\"").write("prod.tfvars", "size = \"large\"");
    project.branch().edit("main.tf", "never", "large");
    PullRequest::open(project)
}

const NO_PLAN: &str = "without planning";

#[test]
fn a_record_is_reused_only_by_the_job_that_made_it() {
    let pairs = [
        [("TF_VAR_size", "small"), ("TF_VAR_size", "large")],
        [("TF_CLI_ARGS_plan", "-var-file=dev.tfvars"), ("TF_CLI_ARGS_plan", "-var-file=prod.tfvars")],
        [("TF_CLI_ARGS_plan", "-var 'size=small'"), ("TF_CLI_ARGS_plan", "-var 'size=large'")],
        [("UNRELATED", ""), ("TF_VAR_size", "large")],
    ];
    for (engine, [dev, prod]) in BOTH_ENGINES.into_iter().cycle().zip(pairs) {
        let pull = with_one_state(engine, "");
        pull.ci_with("opened", &[dev], &[]).exits(0);
        pull.ci_with("edited", &[dev], &[]).exits(0).logs(NO_PLAN);
        pull.ci_with("edited", &[prod], &[]).exits(3).omits(NO_PLAN);
    }
}

#[test]
fn another_job_of_the_workflow_or_another_account_plans_for_itself() {
    let pull = with_one_state("tofu", "");
    for name in ["GITHUB_JOB", "AWS_PROFILE"] {
        pull.ci_with("opened", &[(name, "dev")], &[]).exits(0);
        pull.ci_with("edited", &[(name, "prod")], &[]).exits(0).omits(NO_PLAN);
    }
}

#[test]
fn a_job_with_a_secret_input_stores_no_digest_of_it_and_plans_again() {
    let pull = with_one_state("tofu", "  sensitive = true\n");
    let mut records = Vec::new();
    for secret in ["ab", "cd"] {
        pull.github.state().comments.clear();
        pull.ci_with("opened", &[("TF_VAR_size", secret)], &[]).exits(0);
        records.push(pull.github.record().split("\"run\"").next().unwrap().to_owned());
        pull.ci_with("edited", &[("TF_VAR_size", secret)], &[]).exits(0).omits(NO_PLAN);
    }
    assert_eq!(records[0], records[1]);
    pull.ci_with("edited", &[("TF_VAR_size", "large")], &[]).exits(3);
    pull.approve().ci_with("labeled", &[("TF_VAR_size", "large")], &[]).exits(0);
}

/// Saves the one shard's report, as the job called `name` does, and returns the `--reports` for it.
fn shard(pull: &PullRequest, action: &str, name: &str, arguments: &[&str]) -> String {
    let dir = pull.project.outside(name).display().to_string();
    let _ = std::fs::remove_dir_all(&dir);
    pull.ci(action, &[&["--shard=1-of-1", &format!("--save={dir}/report.json")], arguments].concat()).exits(0);
    format!("--reports={dir}")
}

#[test]
fn a_shard_of_another_job_leaves_the_review_incomplete() {
    for engine in engines() {
        let pull = harmless_for_dev(engine, "");
        let prod_job = ["--id=prod", "--var-file=prod.tfvars"];
        let merge = |reports: &[&str]| pull.ci("opened", &[&prod_job[..], reports].concat());
        for dev_job in [&["--id=dev", "--var-file=dev.tfvars"][..], &["--var-file=dev.tfvars"], &["--id=dev"], &[]] {
            merge(&[&shard(&pull, "opened", "dev", dev_job)]).exits(1).says("another job's");
        }
        let (dev, prod) =
            (shard(&pull, "opened", "dev", &["--var-file=dev.tfvars"]), shard(&pull, "opened", "prod", &prod_job));
        merge(&[&dev, &prod]).exits(3);
        pull.ci("opened", &["--id=prod", &prod]).exits(3);
        pull.ci("opened", &["--id=prod", &dev, &prod]).exits(1).says("Two jobs");
    }
}

#[test]
fn a_matrix_approval_is_of_the_states_that_its_shards_planned() {
    let pull = harmless_for_dev("tofu", "");
    pull.project.write("other.tfvars", "size = \"large\"");
    pull.push().ci("opened", &[&shard(&pull, "opened", "a", &["--var-file=prod.tfvars"])]).exits(3);

    pull.approve();
    let skipped = shard(&pull, "labeled", "a", &["--var-file=prod.tfvars"]);
    assert!(!pull.project.outside("a").exists());
    pull.ci("labeled", &[&skipped]).exits(0).logs(NO_PLAN);
    pull.ci("synchronize", &[&skipped]).exits(1);
    pull.ci("synchronize", &[&shard(&pull, "synchronize", "a", &["--var-file=prod.tfvars"])]).exits(0);

    pull.ci("edited", &[&shard(&pull, "edited", "a", &["--var-file=other.tfvars"])]).exits(3).omits(NO_PLAN);
}

#[test]
fn a_queued_commit_does_not_pass_on_the_approval_of_another_jobs_states() {
    let pull = harmless_for_dev("tofu", "");
    pull.project.write("other.tfvars", "size = \"large\"");
    pull.push().ci("opened", &["--var-file=prod.tfvars"]).exits(3);
    pull.approve();
    let [base, head] = ["main", "change"].map(|name| pull.project.git(&["rev-parse", name]));
    let head_ref = format!("refs/heads/gh-readonly-queue/main/pr-7-{base}");
    let group = serde_json::json!({ "merge_group": { "head_sha": head, "head_ref": head_ref, "base_sha": base, "base_ref": "refs/heads/main" } });
    for (values, code) in [("prod.tfvars", 0), ("other.tfvars", 3)] {
        pull.github
            .job_for(&group)
            .run(&mut pull.project.plangate(&["ci", "--engine=tofu", "--var-file", values]))
            .exits(code);
    }
}

#[test]
fn what_an_earlier_step_set_up_tells_two_jobs_apart() {
    let steps: [fn(&Project); 4] = [
        |project| _ = project.write("ci.auto.tfvars", "size = \"large\""),
        |project| _ = project.write("dev.tfvars", "size = \"large\""),
        |project| _ = project.engine(".", &["workspace", "new", "prod"]),
        |project| _ = project.engine(".", &["init", "-reconfigure", "-backend-config=path=prod.tfstate"]),
    ];
    for step in steps {
        let project = Project::new("tofu");
        project.write("main.tf", "terraform {\n  backend \"local\" {}\n}\nvariable \"size\" {}\n");
        project.write("dev.tfvars", "size = 1").branch().write("new.tf", "").engine(".", &["init"]);
        let (pull, options) = (PullRequest::open(project), ["--var-file=dev.tfvars"]);
        pull.ci("opened", &options).exits(0);
        pull.ci("edited", &options).exits(0).logs(NO_PLAN);
        step(&pull.project);
        pull.ci("edited", &options).exits(0).omits(NO_PLAN);
    }
}

#[test]
fn the_json_of_a_local_review_is_no_shard_of_a_job_with_other_values() {
    let pull = harmless_for_dev("tofu", "");
    let saved = pull.project.outside("dev.json");
    std::fs::write(&saved, pull.project.report(&["--var-file=dev.tfvars"]).exits(0).out).unwrap();
    let merge = |values| pull.ci("opened", &["--var-file", values, "--reports", saved.to_str().unwrap()]);
    merge("dev.tfvars").exits(0);
    merge("prod.tfvars").exits(1).says("another job's");
}

#[test]
fn a_hidden_backend_setting_needs_the_id_to_vouch_for_its_shard() {
    let address = server::serve(|_| server::Reply::Answer(404, Vec::new(), Vec::new()));
    let project = Project::new("tofu");
    project.branch().write("main.tf", "terraform {\n  backend \"http\" {}\n}\n");
    let pull = PullRequest::open(project);
    let [dev, prod] = ["dev", "prod"].map(|name| format!("--backend-config=address={address}/state?env={name}"));
    pull.ci("opened", &["--id=prod", &prod, &shard(&pull, "opened", "a", &[&dev])]).exits(1).says("--id differs");
    pull.ci("opened", &["--id=prod", &prod, &shard(&pull, "opened", "a", &["--id=prod", &prod])]).exits(0);
}
