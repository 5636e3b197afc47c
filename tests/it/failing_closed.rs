//! A plan that failed, is missing or is not understood never passes, label or not.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::*;

const APPROVED: [&str; 2] = ["--label", "approve-destroy"];

#[test]
fn a_file_that_is_no_plan_gets_its_cause_and_the_right_command() {
    let real = std::fs::read_to_string(fixture("sensitive")).unwrap();
    let text = std::fs::read_to_string(fixture("sensitive").replace(".json", ".txt")).unwrap();
    let wrong = [
        ("", "empty"),
        (" \r\n", "empty"),
        (&real[..real.len() / 2], "truncated"),
        (&text, "human-readable"),
        (r#"{"@level":"info","type":"version"}"#, "event stream"),
        (r#"{"version":4,"lineage":"x","resources":[]}"#, "state, not a plan"),
        (r#"{"format_version":"1.0","values":{"root_module":{}}}"#, "state, not a plan"),
        (r#"{"format_version":"1.0"}"#, "not a plan"),
        ("{}", "not a plan"),
        ("[]", "not plan JSON"),
        ("{\0\"\0", "invalid"),
        (r#"{"format_version":"1.2","resource_changes":"CANARY"}"#, "shape of a plan"),
        (r#"{"format_version":"1.2","resource_changes":[{"address":"a.b","change":{}}]}"#, "shape of a plan"),
        (&format!("{real}\nError: the second plan failed"), "error message"),
        (&format!("{real}{}", &real[..100]), "truncated"),
    ];
    for (input, cause) in wrong {
        for command in [&["render"][..], &["check", APPROVED[0], APPROVED[1]]] {
            plangate(command).feed(input.as_bytes()).exits(1).says(cause).logs("terraform show -json").omits("CANARY");
        }
    }
    plangate(&["check", "no-such-file"]).run().exits(1).says("no-such-file").says("cannot open");
}

#[test]
fn input_past_a_limit_is_refused_and_input_within_it_is_read() {
    let nested = |depth: usize| {
        let value = |leaf| format!("{}{leaf}{}", "{\"a\":".repeat(depth), "}".repeat(depth));
        plan([change("a_b.c", "update", json!("OLD"), json!("NEW"))])
            .to_string()
            .replace("\"OLD\"", &value(1))
            .replace("\"NEW\"", &value(2))
    };
    plangate(&["check"]).feed(nested(500).as_bytes()).exits(0).says("1 → 2");
    plangate(&["check"]).feed(nested(100_000).as_bytes()).exits(1).says("500 levels");
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len((1 << 30) + 1).unwrap();
    plangate(&["check", huge.path().to_str().unwrap()]).run().exits(1).says("limit of 1024 MiB");
}

#[test]
fn wrong_usage_exits_two() {
    for arguments in [&["check", "--nope"][..], &["render", "--max-chars", "1999"], &["ci", "--id", "a b"], &[]] {
        plangate(arguments).run().exits(2);
    }
}

#[test]
fn a_failed_plan_shows_the_engines_error_and_its_line() {
    for engine in BOTH_ENGINES {
        let project =
            Project::applied(engine, &data("db", "triggers_replace = 1; lifecycle {; prevent_destroy = true; }"));
        project
            .edit("main.tf", "= 1", "= 2")
            .review(&APPROVED)
            .exits(1)
            .says("cannot be destroyed")
            .says("`main.tf:1`");
        project.write("main.tf", "\nresource {").review(&APPROVED).exits(1).says("`main.tf:2`");
    }
}

#[test]
fn an_engine_that_is_missing_silent_or_slow_fails_the_review() {
    let project = Project::applied("tofu", &data("db", "input = 1"));
    project.edit("main.tf", "= 1", "= 2");
    let review =
        |engine: &str| project.plangate(&["review", "--timeout=2", "--engine", engine]).args(APPROVED).run().exits(1);
    review("no-such-engine").says("cannot find the engine");
    review(&project.wrapped_engine("mute", "exit 0")).says("cannot read the output");
    review(&project.wrapped_engine("crash", "kill -9 $$")).says("gave no reason");
    review(&project.wrapped_engine("slow", "sleep 600")).says("timed out");
}

#[test]
fn flags_from_the_environment_cannot_hide_a_destroy_or_move_state() {
    let project = Project::applied("tofu", &(data("db", "") + &data("app", "")));
    project.write("main.tf", &data("app", ""));
    for (name, flags) in [
        ("TF_CLI_ARGS_plan", "-target=terraform_data.app"),
        ("TF_CLI_ARGS_plan", "-refresh-only"),
        ("TF_CLI_ARGS_init", "-force-copy"),
    ] {
        project.plangate(&["review"]).env(name, flags).run().exits(1).says(name);
    }
    project
        .plangate(&["review"])
        .env("TF_CLI_ARGS_plan", "-detailed-exitcode -refresh=false")
        .run()
        .exits(3)
        .says("refresh-disabled");
}

#[test]
fn a_signal_reaches_the_engine_and_leaves_no_temporary_file() {
    for (signal, name) in [(Signal::INT, "INT"), (Signal::TERM, "TERM")] {
        let project = Project::applied("tofu", &data("db", "input = 1"));
        let (started, got) = (project.outside("started"), project.outside("got"));
        let script = format!(
            "trap 'echo {name} >{}; exit 1' {name}; touch {}; while :; do sleep 0.1; done",
            got.display(),
            started.display()
        );
        let engine = project.edit("main.tf", "= 1", "= 2").wrapped_engine("waiting", &script);
        let child = project
            .plangate(&["review", "--engine", &engine])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        assert!((0..3_000).any(|_| (std::thread::sleep(Duration::from_millis(20)), started.exists()).1));
        let private = std::fs::read_dir(&project.temporary)
            .unwrap()
            .map(|entry| entry.unwrap().metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(private.collect::<Vec<_>>(), [0o700]);

        kill_process(Pid::from_child(&child), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
        assert_eq!(std::fs::read_to_string(got).unwrap().trim(), name);
        assert_eq!(std::fs::read_dir(&project.temporary).unwrap().count(), 0);
    }
}

#[test]
fn a_ready_plan_that_skips_objects_is_incomplete() {
    for engine in BOTH_ENGINES {
        let project = Project::applied(engine, &(data("db", "") + &data("app", "")));
        project.write("main.tf", &data("app", ""));
        for flag in ["-refresh-only", "-target=terraform_data.app"] {
            project.engine(".", &["plan", "-out=tfplan", flag]);
            project.plangate(&["check", "tfplan"]).run().exits(1).logs("Plan the whole configuration");
        }
    }
}
