//! Where the token comes from, and what it may do.

use super::*;

#[test]
fn the_token_that_a_login_saved_is_used() {
    on_each_engine(|engine| {
        let mut hosted = Hosted::changed(engine, CLOUD, Workspace::remote("app"));
        let home = hosted.project.outside("home");
        let credentials = json!({"credentials": {&hosted.hcp.hostname: {"token": ADMIN_TOKEN}}});
        fs::create_dir_all(home.join(".terraform.d")).unwrap();
        fs::write(home.join(".terraform.d/credentials.tfrc.json"), credentials.to_string()).unwrap();
        hosted.set("HOME", home.to_str().unwrap());
        // While this names a file, the engines read no other.
        hosted.set("TF_CLI_CONFIG_FILE", "");
        hosted.assert_review_finds_the_replace_and_the_delete();
    });
}

#[test]
fn the_token_in_the_block_wins_over_the_credentials() {
    on_each_engine(|engine| {
        let mut hosted = Hosted::new(engine, [Workspace::remote("app")]);
        hosted.sign_in("expired");
        hosted.write_backend(CLOUD, BY_NAME);
        hosted.project.edit("app/backend.tf", "workspaces {", &format!("token = \"{ADMIN_TOKEN}\"\nworkspaces {{"));
        hosted.apply_and_change();
        hosted.assert_review_finds_the_replace_and_the_delete();
    });
}

#[test]
fn a_refused_token_is_an_error_that_does_not_quote_it() {
    on_each_engine(|engine| {
        let mut hosted = Hosted::changed(engine, CLOUD, Workspace::remote("app"));
        hosted.sign_in("third-team-of-acme");
        hosted.plan(None, &[]).exits(1).logs("unauthorized");
        hosted.report(&[]).exits(1).omits("third-team-of-acme");
    });
}

#[test]
fn a_token_that_can_plan_but_not_read_the_json_plan_is_told_to_be_an_admin() {
    on_each_engine(|engine| {
        let mut hosted = Hosted::changed(engine, CLOUD, Workspace::remote("app"));
        hosted.sign_in(PLAN_TOKEN);
        assert_eq!(actions(hosted.plan(None, &[])), REPLACE_AND_DELETE);
        hosted.report(&[]).exits(1).says("admin");
    });
}
