//! A large plan gives the same answer, or the same refusal, from a file as from standard input.

use serde_json::json;

use crate::support::plans::cases;
use crate::support::run::{program, top};
use crate::support::*;

#[track_caller]
fn check_both_ways(plan: &str) -> Ran {
    let file = TemporaryFile::with(plan);
    let from_file = plangate(&["check"]).arg(file.path()).run();
    let piped = plangate(&["check"]).feed(plan.as_bytes());
    assert_eq!(from_file.code, piped.code, "{}", from_file.all());
    // A failure names the file.
    let last_line = |ran: &Ran| ran.err.rsplit(": ").next().unwrap().to_owned();
    assert_eq!(last_line(&from_file), last_line(&piped));
    assert!(piped.code == 1 || from_file.out == piped.out, "{}\n{}", from_file.out, piped.out);
    from_file
}

fn large_plan() -> String {
    program("python3").arg(top().join("scripts/bigplan.py")).arg("700").run().exits(0).out
}

#[test]
fn real_plans_and_a_large_one_read_alike() {
    for case in cases() {
        check_both_ways(&std::fs::read_to_string(fixture(&case)).unwrap()).omits("CANARY");
    }
    check_both_ways(&large_plan()).exits(3).says("5 to destroy").omits("CANARY");
}

#[test]
fn damage_in_any_section_is_refused_with_its_place() {
    let plan = large_plan();
    for eighth in 1..8 {
        let at = plan.len() * eighth / 8;
        let at = at + plan[at..].find("\"mode\":").unwrap();
        check_both_ways(&format!("{}x{}", &plan[..at], &plan[at..])).exits(1).says("invalid at line 1, column");
        check_both_ways(&plan[..at]).exits(1).says("truncated");
    }
    check_both_ways(&plan.replace(",\"timestamp\":", ",\"resource_changes\":[],\"timestamp\":")).exits(1);
    check_both_ways(&format!("{plan}Error: it broke\n")).exits(1);
}

#[test]
fn a_value_that_looks_like_a_section_or_a_change_is_a_value() {
    let plan = large_plan();
    let decoy = r#"{"a":1,"planned_values":{},"resource_changes":[{"address":"a.b","change":{"actions":["delete"]}}],"prior_state":{},"configuration":{}}"#;
    let in_variable = format!(",\"variables\":{{\"v\":{{\"value\":{decoy}}}}},\"planned_values\":");
    let list = r#""list":[{"a":{}},{"address":"a.b","change":{"actions":["delete"]}}],"region":"#;
    for edited in [
        plan.replace(",\"planned_values\":", &in_variable),
        plan.replace("\"description\":null", &format!("\"description\":{decoy}")),
        plan.replace("\"region\":", list),
    ] {
        check_both_ways(&edited).exits(3).says("5 to destroy");
    }
}

#[test]
fn a_count_that_shrinks_is_explained_however_large_its_objects_are() {
    let user = |name: &str| json!({ "name": name, "padding": "x".repeat(300_000) });
    let changes = [
        change("a_b.user[0]", "no-op", user("ann"), user("ann")),
        change("a_b.user[1]", "delete,create", user("bob"), user("cy")),
        change("a_b.user[2]", "delete", user("cy"), json!(null)),
    ];
    // In the engines' order, where `change` comes last.
    let entry = |entry: &serde_json::Value| {
        format!("{{\"address\":{},\"type\":\"a_b\",\"change\":{}}}", entry["address"], entry["change"])
    };
    let entries = changes.each_ref().map(entry).join(",");
    let plan = format!("{{\"format_version\":\"1.2\",\"planned_values\":{{}},\"resource_changes\":[{entries}]}}");
    check_both_ways(&plan).exits(3).says("\"ann\"");
}
