//! Older releases of Terragrunt, which create the state's bucket unless they are stopped.

use std::os::unix::fs::symlink;

use crate::support::moto::Moto;
use crate::support::run::{path, tools};
use crate::support::*;

fn unit_with_state_in(bucket: &str, endpoint: &str) -> String {
    let flags = [
        "force_path_style",
        "skip_credentials_validation",
        "skip_requesting_account_id",
        "skip_metadata_api_check",
        "skip_bucket_root_access",
        "skip_bucket_enforced_tls",
        "skip_bucket_ssencryption",
    ];
    let flags = String::from_iter(flags.map(|flag| format!("    {flag} = true\n")));
    let config = format!(
        "    bucket = \"{bucket}\"\n    key = \"app\"\n    region = \"us-east-1\"\n    endpoint = \"{endpoint}\"\n{flags}"
    );
    let generate = "generate = { path = \"backend.tf\", if_exists = \"overwrite\" }";
    format!("remote_state {{\n  backend = \"s3\"\n  {generate}\n  config = {{\n{config}  }}\n}}\n")
}

/// A project whose `terragrunt` is `tool`, with a new unit that keeps its state in `bucket`.
fn with_release(tool: &str, moto: &Moto, bucket: &str) -> Project {
    let mut project = Project::new("tofu");
    std::fs::create_dir(project.outside("bin")).unwrap();
    symlink(tools().join("bin").join(tool), project.outside("bin/terragrunt")).unwrap();
    project.environment = moto.environment();
    let endpoint = project.environment[0].1.clone();
    // These releases ask AWS itself who they are, whatever endpoint is set.
    let own_path = format!("{}:{}", project.outside("bin").display(), path());
    project.environment.extend([("PATH", own_path), ("HTTPS_PROXY", endpoint.clone())]);
    project.branch().write("app/terragrunt.hcl", &unit_with_state_in(bucket, &endpoint));
    project.write("app/main.tf", &data("db", "triggers_replace = 1")).commit();
    project
}

#[test]
fn a_review_with_the_oldest_supported_release_creates_no_bucket() {
    let moto = Moto::start();
    let project = with_release("terragrunt-old", &moto, "missing");
    project.review(&[]).exits(1);
    assert!(!moto.has_bucket("missing"));
    project.engine_command("app", &["init"]).run();
    assert!(moto.has_bucket("missing"), "this release no longer creates the bucket by hand");
}

#[test]
fn the_oldest_supported_release_is_reviewed_like_the_newest() {
    let moto = Moto::start();
    let project = with_release("terragrunt-old", &moto, "state");
    project.apply("app").edit("app/main.tf", "= 1", "= 2");
    project.report(&["--base=HEAD"]).exits(3).agrees_with(&project.planned_by_hand("app", &[]));
    let unit = project.read("app/terragrunt.hcl") + "skip = true\n";
    project.write("app/terragrunt.hcl", &unit).review(&["--base=HEAD"]).exits(0).says("`skip = true` excludes it");
}

#[test]
fn a_release_that_is_too_old_gets_a_clear_message_and_writes_nothing() {
    let moto = Moto::start();
    with_release("terragrunt-unsupported", &moto, "missing")
        .review(&[])
        .exits(1)
        .says("Install Terragrunt 0.79 or later");
    assert!(!moto.has_bucket("missing"));
}
