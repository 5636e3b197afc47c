//! Seeded: no masking config, on either side, changes a verdict or which finding is which.

use std::collections::HashSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::github::{BASE, GitHub, HEAD, LABEL};
use crate::support::*;

const KEYS: [&str; 4] = ["production", "staging", "payments", "eu-west-1"];
const PATTERNS: [&str; 10] = [
    "production",
    "staging|payments",
    "[a-z]+",
    ".",
    "true|false",
    "[0-9]+",
    "0\\\\.0\\\\.0\\\\.0",
    "protection",
    "s3:",
    "Allow",
];
const ATTRIBUTES: [&str; 8] =
    ["*", "tags", "settings", "ingress", "policy", "deletion_protection", "keepers", "aws_*.*"];
const RULES: [&str; 5] = ["delete", "replace", "protection-removed", "access-widened", "forget"];

fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn any_change(rng: &mut Rng, number: usize) -> Vec<Value> {
    let key = pick(rng, &KEYS);
    let named = |kind: &str, key: &str| format!("{kind}.r{number}[\"{key}\"]");
    let address = |kind: &str| if number.is_multiple_of(2) { named(kind, key) } else { format!("{kind}.r{number}") };
    let update = |kind, side: &dyn Fn(bool) -> Value| change(&address(kind), "update", side(true), side(false));
    let open =
        json!({ "ingress": [{ "from_port": 22, "to_port": 22, "protocol": "tcp", "cidr_blocks": ["0.0.0.0/0"] }] });
    match rng.u8(..9) {
        0 => KEYS
            .iter()
            .map(|key| change(&named("aws_db_instance", key), "delete", json!({ "name": key }), Value::Null))
            .collect(),
        1 => {
            let side = |version| json!({ "keepers": { key: version } });
            let mut replaced = change(&address("random_id"), "delete,create", side(1), side(2));
            replaced["change"]["replace_paths"] = json!([["keepers", key]]);
            vec![replaced]
        }
        2 => vec![update("aws_db_instance", &|on| json!({ "deletion_protection": on, "tags": { key: on, "b": on } }))],
        3 => vec![update(
            "google_sql",
            &|on| json!({ "settings": [{ "name": key, "deletion_protection_enabled": on }] }),
        )],
        4 => vec![change(&address("aws_security_group"), "create", Value::Null, open)],
        5 => {
            let policy =
                |old| json!({ "Statement": [{ "Effect": "Allow", "Action": if old { "s3:Get" } else { "s3:*" } }] });
            vec![update("aws_iam_policy", &|old| json!({ "policy": policy(old).to_string() }))]
        }
        // A rename, which lets nobody new in.
        6 => vec![
            change(&named("aws_security_group", key), "delete", open.clone(), Value::Null),
            change(&named("aws_security_group", "renamed"), "create", Value::Null, open),
        ],
        7 => vec![change(&address("aws_s3_bucket"), "forget", json!({ "bucket": key }), Value::Null)],
        _ => vec![update("aws_instance", &|old| json!({ "tags": { "a": old, key: old } }))],
    }
}

fn any_policy(rng: &mut Rng) -> String {
    let severities =
        RULES.map(|rule| format!("{rule} = \"{}\"", pick(rng, &["block", "block", "warn", "warn", "off", "deny"])));
    let mut policy = format!("severity = {{ {} }}\n", severities.join(", "));
    for _ in 0..rng.u8(..3) {
        let (key, action) = (pick(rng, &KEYS), pick(rng, &["delete", "replace", "update"]));
        let effect = pick(rng, &["allow", "require", "require", "deny"]);
        policy +=
            &format!("rule {{\n address = \"*[\\\"{key}\\\"]\"\n action = \"{action}\"\n effect = \"{effect}\"\n}}\n");
    }
    policy
}

fn any_masking(rng: &mut Rng) -> String {
    let mut lines = vec![format!("hide_all = {}", rng.u8(..4) == 0)];
    for (key, choices) in [("patterns", &PATTERNS[..]), ("attributes", &ATTRIBUTES), ("exempt", &ATTRIBUTES)] {
        if rng.bool() {
            lines.push(format!("{key} = [\"{}\"]", pick(rng, choices)));
        }
    }
    format!("secrets {{\n{}\n}}\n", lines.join("\n"))
}

/// The exit codes before and after the label is added, and the findings.
fn review(plan: &Value, base_config: &str, head_config: &str) -> ([i32; 2], Vec<Value>) {
    let github = GitHub::start();
    for (commit, config) in [(BASE, base_config), (HEAD, head_config)] {
        github.state().files.insert((commit.into(), ".plangate.hcl".into()), config.into());
    }
    let first = github.job("opened").review(plan, &["--format=json"]);
    github.label(LABEL, "writer");
    let findings = first.json()["roots"][0]["findings"].as_array().unwrap_or_else(|| panic!("{}", first.all())).clone();
    ([first.code, github.job("labeled").review(plan, &[]).code], findings)
}

/// Returns the exit codes, and how many findings had part of their identity hidden.
fn check_seed(seed: u64) -> ([i32; 2], usize) {
    let rng = &mut Rng::with_seed(seed);
    let plan = plan((0..rng.usize(1..5)).flat_map(|number| any_change(rng, number)).collect::<Vec<_>>());
    let policy = any_policy(rng);
    let [base, head] = match rng.u8(..3) {
        0 => [any_masking(rng), String::new()],
        1 => [String::new(), any_masking(rng)],
        _ => [any_masking(rng), any_masking(rng)],
    };
    let (plain_codes, plain) = review(&plan, &policy, &policy);
    let (codes, masked) = review(&plan, &(policy.clone() + &base), &(policy.clone() + &head));

    assert_eq!((codes, masked.len()), (plain_codes, plain.len()), "seed {seed}");
    for (masked, plain) in masked.iter().zip(&plain) {
        for field in ["rule", "blocking", "label", "origin", "harm", "holds_data"] {
            assert_eq!(masked[field], plain[field], "seed {seed}: {field}");
        }
        // A finding keeps its fingerprint, unless that would be the digest of what is hidden.
        let is_stand_in = masked["only_this_commit"] == true;
        assert_eq!(masked["fingerprint"] != plain["fingerprint"], is_stand_in, "seed {seed}: {masked}");
        assert!(is_stand_in || masked["address"] == plain["address"], "seed {seed}: {masked}");
    }
    let distinct = |findings: &[Value]| {
        findings.iter().map(|finding| finding["fingerprint"].to_string()).collect::<HashSet<_>>().len()
    };
    assert_eq!(distinct(&masked), distinct(&plain), "seed {seed}");
    (codes, masked.iter().filter(|finding| finding["only_this_commit"] == true).count())
}

#[test]
fn no_masking_config_changes_a_verdict_or_a_findings_identity() {
    // A run that shows a new finding waits a second for the forge's clock, so many go at once.
    let seeds_of_a_worker = tier::amount(2, 8);
    let results: Vec<([i32; 2], usize)> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..12)
            .map(|worker| {
                scope.spawn(move || (0..seeds_of_a_worker).map(|n| check_seed(worker * 8 + n)).collect::<Vec<_>>())
            })
            .collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    for expected in [[0, 0], [3, 0], [3, 3]] {
        let count = results.iter().filter(|(codes, _)| *codes == expected).count();
        assert!(count >= tier::amount(2, 8), "too few seeds give {expected:?}");
    }
    let hiding = results.iter().filter(|(_, hidden)| *hidden > 0).count();
    assert!(hiding >= tier::amount(4, 15), "too few seeds hide an identity");
}
