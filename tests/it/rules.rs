//! Each case of fixtures/rules that needs more than its plans, such as a backend or a change made by hand: its head
//! sets the rule off, and its near miss does not.

use crate::support::cases::{project_of, review_side};
use crate::support::*;

fn fires(name: &str, code: i32, expected: &[&str]) {
    let case = format!("rules/{name}");
    for engine in engines() {
        let project = project_of(&case, engine);
        assert_eq!(project.report(&["root"]).exits(0).findings(), [""; 0], "base against itself");
        if name == "reverts-drift" {
            std::fs::remove_file(project.dir.join("root/motd.txt")).unwrap();
        }
        assert_eq!(review_side(&project, &case, "head").exits(code).findings(), expected, "{engine}");
        assert_eq!(review_side(&project, &case, "near-miss").exits(0).findings(), [""; 0], "{engine}");
    }
}

macro_rules! rules {
    ($($test:ident: $name:literal, $code:literal, $expected:expr;)*) => {$(
        #[test]
        fn $test() {
            fires($name, $code, &$expected);
        }
    )*};
}

rules! {
    a_deleted_root_blocks_and_a_moved_one_does_not: "orphaned-root", 3, ["orphaned-root terraform_data.app"];
    another_state_blocks_and_the_same_one_respelled_does_not: "backend-changed", 3, ["backend-changed terraform_data.app"];
    undoing_a_change_made_by_hand_warns: "reverts-drift", 0, ["reverts-drift local_file.motd"];
    disabling_refresh_warns: "refresh-disabled", 0, ["refresh-disabled null"];
    committing_state_warns: "state-committed", 0, ["state-committed null"];
    a_major_provider_upgrade_warns: "provider-upgrade", 0, ["provider-upgrade null"];
}

#[test]
fn a_pending_update_from_formatting_alone_is_named_but_not_blamed_on_the_pull_request() {
    let project = Project::new("tofu");
    project
        .write("main.tf", &data("policy", r#"input = "{\"a\":1}""#))
        .apply(".")
        .edit("main.tf", ":1", ": 1")
        .branch();
    let ran = project.write("new.tf", &data("new", "")).report(&[]).exits(0);
    assert_eq!(ran.each("findings", &["rule", "origin"]), ["perpetual-diff pre-existing"]);
}
