//! Base is planned without a refresh where that cannot change the report. The real AWS provider runs on moto.

use std::fs;

use fastrand::Rng;
use serde_json::Value;

use crate::support::moto::Moto;
use crate::support::*;

const REFRESHED: &str = "planning the base branch again with a refresh";
/// A shell script that removes `-refresh=false` from the engine's arguments.
const ALWAYS_REFRESH: &str = r#"for word; do shift; [ "$word" = -refresh=false ] || set -- "$@" "$word"; done"#;

/// The parts of the root that a side can vary.
#[derive(Clone, Copy, Debug)]
struct Variant {
    retention: &'static str,
    /// The value that another resource takes, which can be the retention.
    copied: &'static str,
    release: u8,
}

const APPLIED: Variant = Variant { retention: "retention_in_days = 30", copied: "30", release: 1 };
const RETENTIONS: [&str; 4] = [
    "retention_in_days = 60",
    "",
    "retention_in_days = 60\n  lifecycle {\n    ignore_changes = [retention_in_days]\n  }",
    APPLIED.retention,
];

impl Variant {
    fn main_tf(self) -> String {
        let group =
            format!("resource \"aws_cloudwatch_log_group\" \"a\" {{\n  name = \"a\"\n  {}\n}}\n", self.retention);
        group
            + &data("copy", &format!("triggers_replace = {}", self.copied))
            + &data("app", &format!("input = {}", self.release))
    }

    fn varied(self, rng: &mut Rng) -> Self {
        Self {
            retention: if rng.bool() { self.retention } else { rng.choice(RETENTIONS).unwrap() },
            copied: rng
                .choice([self.copied, self.copied, "30", "aws_cloudwatch_log_group.a.retention_in_days"])
                .unwrap(),
            release: self.release + 1,
        }
    }
}

/// A repository with `APPLIED` on moto, and its state in a file.
fn applied(engine: &'static str) -> (Project, Moto) {
    let (mut project, moto) = (Project::new(engine), Moto::start());
    project.environment = moto.environment();
    project.write("app/provider.tf", &moto.provider("")).write("app/main.tf", &APPLIED.main_tf()).apply("app").branch();
    (project, moto)
}

/// Reviews with an engine that runs `script` before each of its commands.
fn review_with(project: &Project, script: &str) -> Ran {
    project.plangate(&["review", "--format=json", "--engine", &project.wrapped_engine(project.engine, script)]).run()
}

/// The number of plans that refresh in a review.
fn refreshes(project: &Project) -> usize {
    let notes = project.outside("notes");
    fs::write(&notes, "").unwrap();
    review_with(project, &format!("echo \"$@\" >>{}", notes.display()));
    let commands = fs::read_to_string(notes).unwrap();
    commands.lines().filter(|command| command.starts_with("plan") && !command.contains("-refresh=false")).count()
}

#[test]
fn base_refreshes_only_for_drift_or_another_provider_setting() {
    for engine in engines() {
        let (project, moto) = applied(engine);
        assert_eq!(refreshes(project.edit("app/main.tf", "input = 1", "input = 2")), 1);
        assert_eq!(refreshes(project.write("app/provider.tf", &moto.provider("max_retries = 3"))), 2);
        project.write("app/provider.tf", &moto.provider(""));
        moto.ask("logs", r#"Logs_20140328.PutRetentionPolicy {"logGroupName": "a", "retentionInDays": 7}"#);
        assert_eq!(
            project.report(&[]).logs(REFRESHED).changes(),
            ["update aws_cloudwatch_log_group.a pre-existing", "update terraform_data.app pull-request"]
        );
    }
}

#[test]
fn base_also_refreshes_for_drift_that_only_a_default_tag_or_a_postcondition_touches() {
    let (project, moto) = applied("terraform");
    let tag = |value: &str| format!("default_tags {{\n    tags = {{ Env = \"{value}\" }}\n  }}");
    project.git(&["switch", "main"]);
    project.write("app/provider.tf", &moto.provider(&tag("dev"))).apply("app").commit();
    project.git(&["switch", "-C", "change"]);
    moto.ask("logs", r#"Logs_20140328.TagLogGroup {"logGroupName": "a", "tags": {"Env": "prod"}}"#);
    let report = project.write("app/provider.tf", &moto.provider(&tag("prod"))).report(&[]);
    assert_eq!(report.each("cancelled", &["address"]), ["aws_cloudwatch_log_group.a"]);

    let checked = "lifecycle {\n    postcondition {\n      condition = self.retention_in_days == 0\n      error_message = \"x\"\n    }\n  }";
    project.git(&["switch", "main"]);
    project.write("app/main.tf", &Variant { retention: checked, ..APPLIED }.main_tf()).apply("app").commit();
    project.git(&["switch", "-C", "change"]);
    let state = project.read("app/terraform.tfstate");
    project.write("app/terraform.tfstate", &state.replace("\"kms_key_id\": \"\"", "\"kms_key_id\": \"old\""));
    assert_eq!(refreshes(project.edit("app/main.tf", "input = 1", "input = 2")), 2);
}

/// `PLANGATE_SEEDS=40` tries 40 pull requests.
#[test]
fn the_report_is_the_one_that_refreshing_both_sides_gives() {
    let seeds: u64 = std::env::var("PLANGATE_SEEDS").map_or(tier::amount(6, 12), |seeds| seeds.parse().unwrap());
    let (project, _moto) = applied("terraform");
    let state = project.read("app/terraform.tfstate");
    let mut spared = 0;
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        // The cloud stays as it is, and the state is made to differ from it.
        let drift = match seed % 6 {
            0 | 3 => ("", ""),
            1 | 4 => ("\"retention_in_days\": 30", "\"retention_in_days\": 60"),
            2 => ("\"kms_key_id\": \"\"", "\"kms_key_id\": \"old\""),
            _ => ("\"id\": \"a\"", "\"id\": \"gone\""),
        };
        assert!(state.contains(drift.0), "{state}");
        let base = APPLIED.varied(rng);
        let head = base.varied(rng);
        project.git(&["switch", "--force", "main"]);
        project.write("app/main.tf", &format!("{}# {seed}\n", base.main_tf())).commit();
        project.git(&["switch", "-C", "change"]);
        project.write("app/main.tf", &head.main_tf()).write("app/terraform.tfstate", &state.replace(drift.0, drift.1));

        let (ours, both) = (review_with(&project, ""), review_with(&project, ALWAYS_REFRESH));
        let report: Value = ours.json();
        assert_eq!(report["roots"][0]["status"], "planned", "{}", ours.all());
        assert_eq!(report, both.json(), "seed {seed}: {drift:?}, {base:?}, {head:?}");
        spared += u64::from(!ours.all().contains(REFRESHED));
    }
    println!("{spared} of {seeds} reviews needed no refresh of base");
    assert!(spared > 0 && spared < seeds, "{spared} of {seeds}");
}
