//! Reading plans: the real ones, and the forms in which people save them.

use serde_json::Value;

use crate::support::plans::{FORMATS, cases};
use crate::support::*;

/// The exit code and the verdict that follow from the engine's own text of a plan.
fn outcome_by_the_engine(case: &str) -> (i32, &'static str) {
    let beside_the_plan = |name: &str| top().join("fixtures/plans").join(case).join(name);
    let text = std::fs::read_to_string(beside_the_plan("plan.txt")).unwrap();
    let destroys = text.lines().any(|line| line.starts_with("Plan: ") && !line.contains(" 0 to destroy"));
    match (beside_the_plan("plan.err").exists(), destroys) {
        (true, _) => (1, "incomplete"),
        (false, true) => (3, "blocked"),
        (false, false) => (0, "pass"),
    }
}

#[test]
fn every_real_plan_renders_as_reviewed_and_leaks_nothing() {
    for case in cases() {
        let (plan, (code, verdict)) = (std::fs::read(fixture(&case)).unwrap(), outcome_by_the_engine(&case));
        for format in FORMATS {
            let ran = plangate(&["check", "--format", format]).feed(&plan).exits(code).omits("CANARY");
            // A crash exits 1 just as the failed plan does, so the report has to be whole as well.
            match format {
                "json" => assert_eq!(ran.json()["verdict"], verdict, "{case}"),
                "html" => assert!(ran.out.contains("<h3>") && ran.out.ends_with("</html>\n"), "{case}: {}", ran.all()),
                _ => assert!(!ran.out.is_empty(), "{case}: {}", ran.all()),
            }
            if format == "markdown" || (format == "terminal" && case == "aws-realistic") {
                insta::assert_snapshot!(format!("{case}.{format}"), ran.out);
            }
        }
    }
}

#[test]
fn render_flags_destroys_but_exits_zero_and_names_no_label() {
    for format in FORMATS {
        plangate(&["render", "--format", format, &fixture("mixed")])
            .run()
            .exits(0)
            .says("forces replacement")
            .omits("label");
    }
}

#[test]
fn check_blocks_a_destroy_until_the_label_is_given() {
    plangate(&["check", &fixture("mixed"), "--label", "other"]).run().exits(3).says("Blocked");
    plangate(&["check", &fixture("mixed"), "--label", "approve-destroy"]).run().exits(0).says("Approved");
    for harmless in ["no-changes", "outputs-only", "failed-check", "forget", "import-and-update"] {
        plangate(&["check", &fixture(harmless)]).run().exits(0);
    }
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean = std::fs::read_to_string(fixture("hostile-text")).unwrap();
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&clean).unwrap()).unwrap();
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let prefixed = |text: &str| {
        text.lines().map(|line| format!("\x1b[90m10:00:01.123\x1b[0m STDOUT [app] tofu: {line}\n")).collect::<String>()
    };
    let forms = [
        utf16(&pretty.replace('\n', "\r\n"), u16::to_le_bytes),
        utf16(&clean, u16::to_be_bytes),
        format!("\u{feff}{clean}\r\n\r\n").into(),
        format!("[command]/opt/terraform-bin show -json tfplan\n{clean}::debug::stdout: {clean}::debug::exitcode: 0\n")
            .into(),
        format!("10:00:00.000 INFO   Downloading\n{}", prefixed(&clean)).into(),
        prefixed(&pretty).into(),
        format!("time=2024-01-02T10:00:00Z level=info msg=Downloading prefix=[envs/a]\n[envs/a] {clean}").into(),
        pretty.lines().map(|line| format!("[envs/a] {line}\n")).collect::<String>().into(),
        format!("// prod\n```json\n{pretty}\n```\n").into(),
    ];
    let expected = plangate(&["check"]).feed(clean.as_bytes()).out;
    for form in forms {
        assert_eq!(plangate(&["check", "-"]).feed(&form).exits(3).out, expected);
    }
}

#[test]
fn a_saved_plan_is_read_through_the_engine_that_made_it() {
    for engine in BOTH_ENGINES {
        let project = Project::applied(engine, &data("db", "triggers_replace = 1"));
        project.edit("main.tf", "= 1", "= 2").engine(".", &["plan", "-out=tfplan"]);
        plangate(&["check", project.dir.join("tfplan").to_str().unwrap()]).run().exits(3).says("terraform_data.db");
        project.plangate(&["check"]).feed(&std::fs::read(project.dir.join("tfplan")).unwrap()).exits(3);
        project
            .plangate(&["check", "tfplan"])
            .env("PATH", "/nonexistent")
            .run()
            .exits(1)
            .says("only Terraform or OpenTofu can read");
    }
}
