//! The mock itself, against an engine run by hand.

use super::*;

#[test]
fn the_mock_serves_an_engine_by_hand_and_logs_its_writes() {
    on_each_engine(|engine| {
        let hosted = Hosted::changed(engine, CLOUD, Workspace::remote("app"));
        assert_eq!(actions(hosted.plan(None, &[]).says("To view this run in a browser")), REPLACE_AND_DELETE);
        assert_eq!(hosted.hcp.take_writes(), [""; 0]);

        hosted.plan(None, &["-out=saved"]).exits(0);
        assert_eq!(hosted.hcp.take_writes().last().unwrap(), "POST /api/v2/runs");

        hosted.engine(None, &["plan"]).env("TF_FORCE_LOCAL_BACKEND", "1").run().exits(0);
        assert!(hosted.hcp.take_writes()[0].ends_with("/actions/lock"));

        hosted.write_backend(CLOUD, "name = \"typo\"");
        fs::remove_dir_all(hosted.project.outside("data")).unwrap();
        hosted.engine(None, &["init", "-input=false"]).run().exits(0);
        assert_eq!(hosted.hcp.take_writes()[0], "POST /api/v2/organizations/acme/workspaces");
    });
}

#[test]
fn the_mock_gives_a_json_plan_to_an_admin_alone() {
    let hosted = Hosted::changed("tofu", REMOTE, Workspace::remote("app"));
    let planned = hosted.plan(None, &[]).exits(0);
    let run = Regex::new(r"/runs/run-\w+").unwrap().find(&planned.out).unwrap().as_str();
    let url = format!("https://{}/api/v2{run}/plan/json-output", hosted.hcp.hostname);

    let authority = reqwest::Certificate::from_pem(hosted.hcp.authority.as_bytes()).unwrap();
    let client = reqwest::Client::builder().tls_certs_only([authority]).no_proxy().build().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let get = |token| runtime.block_on(async { client.get(&url).bearer_auth(token).send().await }).unwrap();
    assert_eq!(get("wrong").status(), 401);
    assert_eq!(get(PLAN_TOKEN).status(), 404);
    assert!(runtime.block_on(get(ADMIN_TOKEN).text()).unwrap().contains("\"prior_state\""));
}
