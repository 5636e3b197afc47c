//! The whole job against a real Gitea, real engines and an S3 backend.

use base64::prelude::*;
use serde_json::{Value, json};

use crate::support::gitea::{Gitea, REPO};
use crate::support::moto::Moto;
use crate::support::*;

pub fn ci(gitea: &Gitea, project: &Project, number: u64, action: &str) -> Ran {
    let head = project.git(&["rev-parse", "change"]);
    let pull = gitea.until(|| gitea.pull(number), |pull| pull["head"]["sha"] == head);
    let checkout = gitea.checkout(project, "change");
    gitea.job(json!({ "action": action, "pull_request": pull })).run(&mut checkout.plangate(&[
        "ci",
        "--engine",
        project.engine,
    ]))
}

/// Applied in S3 and pushed, with a pull request that replaces `db`.
fn opened(gitea: &Gitea, moto: &Moto, engine: &'static str, policy: &str) -> (Project, u64) {
    let mut project = Project::new(engine);
    project.environment = moto.environment();
    let resources = data("db", "triggers_replace = 1") + &data("queue", "triggers_replace = \"a\"");
    project
        .write(".plangate.hcl", policy)
        .write("backend.tf", &Moto::backend("key = \"prod\""))
        .write("main.tf", &resources)
        .apply(".")
        .branch();
    project.edit("main.tf", "= 1", "= 2").commit();
    ["main", "change"].iter().for_each(|branch| gitea.push(&project, branch));
    let number = gitea.open_pull("change");
    (project, number)
}

fn blocked_then_approved(engine: &'static str) {
    let (gitea, moto) = (Gitea::start(), Moto::start());
    let (project, number) = opened(&gitea, &moto, engine, "");
    let state = (moto.get("prod"), moto.get(""));

    ci(&gitea, &project, number, "opened").exits(3).omits("cannot fetch");
    let [blocked] = &gitea.comments(number)[..] else { panic!("not one comment") };
    assert!(blocked["body"].as_str().unwrap().contains("Blocked: 1 resource"));

    // These fill whole pages of the timeline, and Gitea then leaves them out.
    let remarks = vec![json!({ "path": "main.tf", "body": "why?", "new_position": 2 }); 110];
    gitea.ok(
        "writer",
        "POST",
        &format!("{REPO}/pulls/{number}/reviews"),
        json!({ "event": "COMMENT", "comments": remarks }),
    );
    gitea.approve("writer", number);
    for action in ["labeled", "synchronized"] {
        ci(&gitea, &project, number, action).exits(0);
        let [approved] = &gitea.comments(number)[..] else { panic!("not one comment") };
        assert_eq!(approved["id"], blocked["id"]);
        assert!(approved["body"].as_str().unwrap().contains("Approved: 1 resource"));
    }
    assert_eq!((moto.get("prod"), moto.get("")), state);
}

#[test]
fn a_replacement_is_blocked_until_the_label_is_added() {
    engines().into_iter().for_each(blocked_then_approved);
}

#[test]
fn a_deleted_comment_that_mentioned_the_pull_request_does_not_stop_its_approval() {
    let (gitea, moto) = (Gitea::start(), Moto::start());
    let (project, number) = opened(&gitea, &moto, "tofu", "");
    ci(&gitea, &project, number, "opened").exits(3);
    let issue = gitea.ok("writer", "POST", &format!("{REPO}/issues"), json!({ "title": "other" }))["number"].clone();
    let mention = json!({ "body": format!("see #{number}") });
    let comment = gitea.ok("writer", "POST", &format!("{REPO}/issues/{issue}/comments"), mention)["id"].clone();
    gitea.ok("writer", "DELETE", &format!("{REPO}/issues/comments/{comment}"), Value::Null);
    let timeline = gitea.ok("owner", "GET", &format!("{REPO}/issues/{number}/timeline"), Value::Null);
    assert!(timeline.as_array().unwrap().contains(&Value::Null), "{timeline}");
    gitea.approve("writer", number);
    ci(&gitea, &project, number, "labeled").exits(0);
}

#[test]
fn a_token_that_cannot_write_the_status_gets_a_warning() {
    let (gitea, moto) = (Gitea::start(), Moto::start());
    let (project, number) = opened(&gitea, &moto, "tofu", "");
    ci(&gitea, &project, number, "opened").exits(3).omits("could not be set");
    gitea.ok("owner", "PUT", &format!("{REPO}/collaborators/bot"), json!({ "permission": "read" }));
    ci(&gitea, &project, number, "synchronized").exits(3).logs("The commit status `plangate/gate` could not be set");
}

#[test]
fn branch_protection_refuses_the_merge_until_each_destroy_is_approved_and_verify_agrees() {
    let (gitea, moto) = (Gitea::start(), Moto::start());
    let (project, number) = opened(&gitea, &moto, "tofu", "result_labels = true\n");
    let protection = json!({ "rule_name": "main", "enable_status_check": true, "status_check_contexts": ["plangate"], "block_admin_merge_override": true });
    gitea.ok("owner", "POST", &format!("{REPO}/branch_protections"), protection);
    // As a runner does, the job's exit code becomes the commit's status.
    let review_and_merge = |action: &str, method: &str| {
        let state = if ci(&gitea, &project, number, action).code == 0 { "success" } else { "failure" };
        gitea.ok(
            "bot",
            "POST",
            &format!("{REPO}/statuses/{}", project.git(&["rev-parse", "change"])),
            json!({ "context": "plangate", "state": state }),
        );
        let merge = || gitea.call("author", "POST", &format!("{REPO}/pulls/{number}/merge"), json!({ "Do": method }));
        let (status, answer) = gitea.until(merge, |(_, answer)| !answer.to_string().contains("try again later"));
        (status, answer["message"].as_str().unwrap_or_default().to_lowercase())
    };
    let refused = |(status, message): (u16, String)| {
        assert!(status == 405 && message.contains("status checks"), "{status} {message}")
    };
    let labels = || {
        gitea.pull(number)["labels"].as_array().unwrap().iter().map(|label| label["name"].clone()).collect::<Vec<_>>()
    };

    refused(review_and_merge("opened", "merge"));
    gitea.approve("writer", number);
    ci(&gitea, &project, number, "labeled").exits(0);
    project.edit("main.tf", "\"a\"", "\"b\"").commit();
    gitea.push(&project, "change");
    refused(review_and_merge("synchronized", "merge"));
    assert_eq!(labels(), ["plan:destroy"]);
    gitea.approve("writer", number);
    assert_eq!(review_and_merge("labeled", "merge").0, 200);

    let merged = gitea.pull(number)["merge_commit_sha"].as_str().unwrap().to_owned();
    let verify = |arguments: &[&str]| {
        project.engine(".", &[&["plan", "-out=tfplan"], arguments].concat());
        gitea.job(Value::Null).with("GITHUB_SHA", &merged).run(&mut project.plangate(&["verify", "tfplan"]))
    };
    verify(&[]).exits(0).says("Verified");
    verify(&["-destroy"]).exits(3).says("was not approved");

    // Merged and not yet applied is drift, until it is applied.
    project.git(&["branch", "--force", "main", "change"]);
    let drift = || {
        gitea.job(Value::Null).run(&mut project.plangate(&["drift", "--engine=tofu"])).exits(0);
        let issues = gitea.ok("owner", "GET", &format!("{REPO}/issues?type=issues&state=all"), Value::Null);
        issues.as_array().unwrap().iter().map(|issue| issue["state"].clone()).collect::<Vec<_>>()
    };
    assert_eq!([drift(), drift()], [["open"], ["open"]]);
    project.apply(".");
    assert_eq!(drift(), ["closed"]);
}

#[test]
fn a_member_of_a_team_that_can_only_read_does_not_approve_and_one_of_a_team_that_can_write_does() {
    let (gitea, repo) = (Gitea::start(), "/repos/acme/infra");
    let post = |user, path: &str, body| gitea.ok(user, "POST", path, body);
    post("owner", "/orgs", json!({ "username": "acme" }));
    post(
        "owner",
        "/orgs/acme/repos",
        json!({ "name": "infra", "private": true, "auto_init": true, "default_branch": "main" }),
    );
    for (team, level, member) in [("readers", "read", "reader"), ("writers", "write", "writer")] {
        let units = json!({ "repo.code": level, "repo.issues": level, "repo.pulls": level });
        let team = post(
            "owner",
            "/orgs/acme/teams",
            json!({ "name": team, "includes_all_repositories": true, "units_map": units }),
        );
        gitea.ok("owner", "PUT", &format!("/teams/{}/members/{member}", team["id"]), Value::Null);
    }
    for (user, permission) in [("bot", "write"), ("author", "admin")] {
        gitea.ok("owner", "PUT", &format!("{repo}/collaborators/{user}"), json!({ "permission": permission }));
    }
    let config = BASE64_STANDARD.encode("approval {\n  reviews = 1\n}\n");
    post("owner", &format!("{repo}/contents/.plangate.hcl"), json!({ "content": config }));
    post("owner", &format!("{repo}/contents/note"), json!({ "content": "", "new_branch": "change" }));
    let pull = post("owner", &format!("{repo}/pulls"), json!({ "title": "change", "head": "change", "base": "main" }));

    // These accounts have write access, are an administrator, and own the organisation. Gitea tells each of them more.
    let review_as_each_bot = |code| {
        ["bot", "author", "owner"].map(|bot| {
            let job = gitea.job(json!({ "action": "opened", "pull_request": pull }));
            let job = job.with("GITHUB_REPOSITORY", "acme/infra").with("GITHUB_TOKEN", &gitea.tokens[bot]);
            job.review(&plans::deleting(&["a"]), &[]).exits(code)
        })
    };
    review_as_each_bot(3);
    post("reader", &format!("{repo}/pulls/1/reviews"), json!({ "event": "APPROVED" }));
    let [as_writer, _, as_owner] = review_as_each_bot(3);
    as_writer.says("`reader` might have only read access");
    as_owner.says("`reader` has no write access");
    post("writer", &format!("{repo}/pulls/1/reviews"), json!({ "event": "APPROVED" }));
    review_as_each_bot(0);
}
