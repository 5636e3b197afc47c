//! The whole job against a real Gitea, real engines and an S3 backend.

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
