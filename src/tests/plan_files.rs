//! Reading plans: their totals, streams of several, and a base plan.

use serde_json::{Value, json};

use super::harness::*;

#[test]
fn totals_equal_the_engines_plan_line() {
    for case in super::common::plans::cases() {
        let text = std::fs::read_to_string(fixture(&case).replace(".json", ".txt")).unwrap();
        let line = text.lines().find(|line| line.starts_with("Plan: ")).unwrap_or_default();
        let totals = &feed(&["render", "--format=json", &fixture(&case)], b"").json()["totals"];
        for verb in ["add", "change", "destroy", "import"] {
            let said = line
                .split_once(&format!(" to {verb}"))
                .map_or(0, |(before, _)| before.rsplit(' ').next().unwrap().parse().unwrap());
            assert_eq!(totals[verb], said, "{case}: {verb}");
        }
    }
}

#[test]
fn rare_actions_count_as_the_engine_counts_them() {
    let mut deposed = change("a_b.old", "delete", json!({}), Value::Null);
    deposed["deposed"] = json!("00c0ffee");
    let mut source = change("data.a_b.gone", "delete", json!({}), Value::Null);
    source["mode"] = json!("data");
    let superseding = ["create,forget", "forget,create"]
        .map(|actions| change(&format!("a_b.{}", &actions[..1]), actions, json!({}), json!({})));
    let ran = check(&plan([deposed, source].into_iter().chain(superseding)), &["--format=json"])
        .exits(3)
        .says("deposed object");
    assert_eq!(
        ran.json()["totals"],
        json!({ "add": 2, "change": 0, "destroy": 1, "import": 0, "move": 0, "forget": 2 })
    );
    assert_eq!(ran.findings(), ["delete a_b.old", "forget a_b.c", "forget a_b.f"]);
}

#[test]
fn no_plan_in_a_stream_is_dropped() {
    let read = |case| std::fs::read_to_string(fixture(case)).unwrap();
    for joint in ["", "\n", "\n[command]terraform show\n", "\u{feff}"] {
        let stream =
            [read("no-changes"), read("mixed"), read("tainted")].map(|plan| plan.trim().to_owned()).join(joint);
        let report = feed(&["check", "--format=json"], stream.as_bytes()).exits(3).json();
        assert_eq!((report["roots"].as_array().unwrap().len(), &report["totals"]["destroy"]), (3, &json!(3)));
    }
}

#[test]
fn older_terragrunt_prefixes_keep_units_apart_and_hide_no_error() {
    let line =
        |unit: &str, case: &str| format!("[envs/{unit}] {}\n", std::fs::read_to_string(fixture(case)).unwrap().trim());
    let stream = line("a", "no-changes") + &line("b", "mixed");
    assert_eq!(
        feed(&["check", "--format=json"], stream.as_bytes()).exits(3).json()["roots"].as_array().unwrap().len(),
        2
    );
    for failure in ["[envs/b] Error: no plan file\n", "time=2024-01-02T10:00:00Z level=error msg=exit status 1\n"] {
        feed(&["check"], (line("a", "no-changes") + failure).as_bytes()).exits(1);
    }
}

#[test]
fn a_base_plan_tells_pending_changes_from_new_ones() {
    let base = TemporaryFile::with(deleting(&["pending", "spared"]).to_string());
    let ran = check(&deleting(&["pending", "new"]), &["--format=json", "--base-plan", base.path().to_str().unwrap()])
        .exits(3);
    assert_eq!(ran.changes(), ["delete aws_s3_bucket.new pull-request", "delete aws_s3_bucket.pending pre-existing"]);
    assert_eq!(ran.each("cancelled", &["address"]), ["aws_s3_bucket.spared"]);
}
