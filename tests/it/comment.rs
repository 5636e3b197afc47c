//! The one comment, the job summary and the step outputs, on the GitHub mock.

use serde_json::{Value, json};

use crate::support::github::{BOT, Fault, GitHub, TOKEN};
use crate::support::plans::deleting;
use crate::support::*;

#[test]
fn the_comment_is_found_on_any_page_by_marker_and_author_and_edited_in_place() {
    let github = GitHub::start();
    github.state().post(7, "stranger", "<!-- plangate:default -->\nforged");
    github.state().post(7, BOT, "another workflow quotes <!-- plangate:default -->");
    (0..230).for_each(|n| _ = github.state().post(7, "chatty", &n.to_string()));
    github.job("opened").review(&deleting(&["first"]), &[]).exits(3);
    github.job("synchronize").review(&deleting(&["second"]), &[]).exits(3);
    let comments = github.state().comments.clone();
    assert_eq!((comments.len(), comments[0].editor.clone(), comments[1].editor.clone()), (233, None, None));
    assert!(comments[232].body.contains("aws_s3_bucket.second") && !comments[232].body.contains("aws_s3_bucket.first"));
}

#[test]
fn the_same_review_is_not_written_again() {
    let github = GitHub::start();
    for run in ["100", "101"] {
        github.job("opened").with("GITHUB_RUN_ID", run).review(&deleting(&["a", "b"]), &[]).exits(3);
    }
    assert_eq!(github.writes(), 1);
}

#[test]
fn the_summary_outputs_and_annotations_agree_with_the_verdict() {
    let github = GitHub::start();
    let job = github.job("opened");
    let names: Vec<String> = (0..12).map(|n| format!("b{n}")).collect();
    let ran = job
        .review(&deleting(&names.iter().map(String::as_str).collect::<Vec<_>>()), &[])
        .exits(3)
        .logs("3 more are in the job summary");
    assert_eq!(ran.err.matches("::error ").count(), 10);
    assert!(job.file("summary").contains("Blocked: 12 resources"));
    assert_eq!(
        job.file("output"),
        "verdict=blocked\nhas-changes=true\nadd=0\nchange=0\ndestroy=12\nimport=0\nmove=0\nforget=0\n"
    );
}

#[test]
fn an_oversized_comment_is_shortened_and_thousands_of_findings_can_be_approved() {
    let huge =
        plan((0..3_000).map(|n| {
            change(&format!("aws_s3_bucket.b{n}"), "delete", json!({ "note": "🔥".repeat(50) }), Value::Null)
        }));
    for limit in [65_536, 10_000] {
        let github = GitHub::start();
        github.state().longest_comment = limit;
        let job = github.job("opened");
        job.review(&huge, &[]).exits(3);
        assert!(github.comment().contains("Left out to fit") && github.comment().contains("/actions/runs/100"));
        assert!(github.comment().lines().nth(1).unwrap().len() < 1_000 && job.file("summary").len() < 1 << 20);
        github.label("approve-destroy", "writer");
        github.job("labeled").review(&huge, &[]).exits(0);
        assert!(limit < 65_536 || github.writes() == 2, "a comment within GitHub's limit is taken at once");
    }
}

#[test]
fn jobs_with_their_own_ids_keep_their_own_comments() {
    let github = GitHub::start();
    github.job("opened").review(&deleting(&["a"]), &["--id=prod"]).exits(3);
    github.job("opened").review(&plan([]), &["--id=dev"]).exits(0);
    github.label("approve-destroy", "writer");
    github.job("labeled").review(&deleting(&["a"]), &["--id=prod"]).exits(0);
    assert_eq!(github.own_comments().iter().map(|body| body.contains("Approved")).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn a_pull_request_that_touches_no_root_gets_no_comment_but_an_old_one_is_updated() {
    let (github, project) = (GitHub::start(), Project::applied("tofu", &data("db", "triggers_replace = 1")));
    let push = |code| {
        github.edit_pull(|pull| pull.head = project.commit());
        github.job("synchronize").run(&mut project.plangate(&["ci"])).exits(code);
    };
    project.write("README.md", "words");
    push(0);
    assert_eq!(github.writes(), 0);
    project.edit("main.tf", "= 1", "= 2");
    push(3);
    assert!(github.comment().contains(&format!(
        "(<https://github.example/acme/infra/blob/{}/main.tf#L2>)",
        project.git(&["rev-parse", "HEAD"])
    )));
    project.edit("main.tf", "= 2", "= 1");
    push(0);
    assert!(github.comment().contains("no root is affected"));
}

#[test]
fn githubs_depth_one_merge_commit_is_compared_with_its_first_parent() {
    let (github, origin) = (GitHub::start(), Project::applied("tofu", &data("app", "input = 1")));
    let stale = origin.git(&["rev-parse", "main"]);
    let head = origin.edit("main.tf", "= 1", "= 2").commit();
    origin.git(&["switch", "main"]);
    let base = origin.write("db.tf", &data("db", "")).apply(".").commit();
    origin.git(&["switch", "--create", "merge"]);
    origin.git(&["merge", "--no-ff", "change", "--message=merge"]);
    let checkout = Project::clone_of(&origin, &["--depth=1", "--branch=merge"]);
    let before = checkout.write("terraform.tfstate", &origin.read("terraform.tfstate")).files();
    github.edit_pull(|pull| (pull.head, pull.base) = (head, stale));
    let ran = github.job("opened").run(&mut checkout.plangate(&["ci", "--format=json"])).exits(0);
    assert_eq!(
        (ran.changes(), &ran.json()["commits"]["base"]),
        (vec!["update terraform_data.app pull-request".to_owned()], &json!(base))
    );
    assert!(checkout.files() == before);

    // A new target branch comes with the old merge commit.
    origin.git(&["switch", "main"]);
    let tip = origin.commit();
    let mut retargeted = github.event(7, "edited", "");
    retargeted["changes"] = json!({ "base": { "ref": { "from": "old" } } });
    let ran = github.job_for(&retargeted).run(&mut checkout.plangate(&["ci", "--format=json"])).exits(0);
    assert_eq!(ran.json()["commits"]["base"], tip);
}

#[test]
fn a_rate_limit_is_waited_out() {
    let github = GitHub::start();
    github.state().faults = [(0, Fault::RateLimit), (1, Fault::Status(429)), (2, Fault::Status(502))].into();
    github
        .job("opened")
        .review(&plan([]), &[])
        .exits(0)
        .logs("answered 403 API rate limit exceeded; trying again in 1.0 s");
    assert!(github.comment().contains("No changes"));
}

#[test]
fn enterprise_paths_and_a_proxy_are_honoured() {
    let github = GitHub::start();
    let job =
        github.job("opened").with("GITHUB_API_URL", "http://github.example/api/v3").with("HTTP_PROXY", &github.url);
    job.review(&deleting(&["a"]), &[]).exits(3);
    let calls = github.state().calls.clone();
    assert!(
        calls.contains(&"POST /api/graphql".into())
            && calls.contains(&"POST /api/v3/repos/acme/infra/issues/7/comments".into())
    );
}

#[test]
fn a_token_that_is_missing_or_mangled_is_named_and_never_printed() {
    let github = GitHub::start();
    github.job("opened").with("GITHUB_TOKEN", "").review(&plan([]), &[]).exits(1).says("there is no token");
    github
        .job("opened")
        .with("GITHUB_TOKEN", "CANARY\nx")
        .review(&plan([]), &[])
        .exits(1)
        .says("line break")
        .omits("CANARY");
    github.job("opened").with("GITHUB_TOKEN", &format!("{TOKEN}\n")).review(&plan([]), &[]).exits(0);
}

#[test]
fn the_engine_gets_neither_the_token_nor_the_runners_files() {
    let (github, project) = (GitHub::start(), Project::applied("tofu", &data("db", "input = 1")));
    github.edit_pull(|pull| pull.head = project.edit("main.tf", "= 1", "= 2").commit());
    let engine = project.wrapped_engine("tofu", &format!("env >>{}", project.outside("seen").display()));
    let job = github.job("opened").with("COPY", &format!("x-access-token:{TOKEN}")).with("PROVIDER_TOKEN", "its-own");
    job.run(&mut project.plangate(&["ci", "--engine", &engine])).exits(0);
    let seen = std::fs::read_to_string(project.outside("seen")).unwrap();
    assert!(seen.contains("its-own") && !seen.contains(TOKEN) && !seen.contains("GITHUB_OUTPUT"));
}

#[test]
fn a_fork_is_planned_under_pull_request_target_only_by_choice() {
    let (github, project) = (GitHub::start(), Project::applied("tofu", &data("db", "triggers_replace = 1")));
    github.edit_pull(|pull| (pull.head, pull.from_fork) = (project.edit("main.tf", "= 1", "= 2").commit(), true));
    project.git(&["switch", "main"]);
    let job = github.job("opened").with("GITHUB_EVENT_NAME", "pull_request_target");
    job.run(&mut project.plangate(&["ci"])).exits(1).says("--allow-fork-plan").omits("terraform_data.db");
    job.run(&mut project.plangate(&["ci", "--allow-fork-plan"])).exits(3).says("terraform_data.db");
}
