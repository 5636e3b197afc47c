//! A job that is run again still has its old merge commit, and the state has moved on.

use crate::support::github::GitHub;
use crate::support::*;

/// The origin, and a clone of the forge's trial merge of `change` into `main`.
fn with_trial_merge(engine: &'static str, github: &GitHub, clone: &[&str]) -> (Project, Project) {
    let origin = Project::applied(engine, &data("app", "input = 1"));
    let (base, head) = (origin.git(&["rev-parse", "main"]), origin.edit("main.tf", "= 1", "= 2").commit());
    origin.git(&["switch", "--create", "merge", "main"]);
    origin.git(&["merge", "--no-ff", "change", "--message=merge"]);
    let checkout = Project::clone_of(&origin, &[&["--branch=merge"], clone].concat());
    // The forge drops a trial merge when it makes the next.
    origin.git(&["switch", "main"]);
    origin.git(&["branch", "--delete", "--force", "merge"]);
    github.edit_pull(|pull| (pull.head, pull.base) = (head, base));
    checkout.write("terraform.tfstate", &origin.read("terraform.tfstate"));
    (origin, checkout)
}

#[test]
fn base_is_the_branchs_tip_and_a_colleagues_resource_is_not_destroyed() {
    for (engine, clone) in BOTH_ENGINES.into_iter().zip([&["--depth=1"][..], &[]]) {
        let github = GitHub::start();
        let (origin, checkout) = with_trial_merge(engine, &github, clone);
        let run = |attempt| {
            let mut ci = checkout.plangate(&["ci", "--format=json", "--engine", engine]);
            github.job("opened").with("GITHUB_RUN_ATTEMPT", attempt).run(&mut ci)
        };
        run("1").exits(0);
        let tip = origin.write("colleague.tf", &data("theirs", "")).apply(".").commit();
        let before = checkout.write("terraform.tfstate", &origin.read("terraform.tfstate")).files();

        let ran = run("2").exits(0).omits("removed {");
        assert_eq!(ran.changes(), ["update terraform_data.app pull-request"]);
        assert!(ran.json()["commits"]["base"] == tip && github.record().contains(&tip) && checkout.files() == before);
    }
}

#[test]
fn where_git_cannot_reach_the_remote_the_forge_says_whether_the_tip_is_at_hand() {
    let github = GitHub::start();
    let (origin, checkout) = with_trial_merge("tofu", &github, &[]);
    checkout.git(&["remote", "set-url", "origin", checkout.outside("gone").to_str().unwrap()]);
    let run = |tip: String| {
        github.state().tip = Some(tip);
        github.job("opened").run(&mut checkout.plangate(&["ci"]))
    };
    run(origin.git(&["rev-parse", "main"])).exits(0).says("1 to change");
    run(origin.commit()).exits(1).says("cannot fetch the base branch");
}
