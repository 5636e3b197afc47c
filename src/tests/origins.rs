//! Values that a workflow feeds from its secrets, that git does not track, or that another repository's state holds.

use serde_json::Value;

use super::harness::top;
use crate::config::Masking;
use crate::plan::{self, SecretSink};
use crate::redact::{Origin, SecretCollector};
use crate::source::FileContents;

/// Whether any part of the case's value is hidden, once the collector has seen where it comes from.
fn is_hidden(case: &Value) -> bool {
    let [source, name, via, value] = ["source", "name", "via", "value"].map(|field| case[field].as_str().unwrap());
    let (masking, variable) = (Masking::default(), format!("TF_VAR_{name}"));
    let collector = SecretCollector::new(&masking);
    match source {
        "workflow" => collector.learn_written(Origin::KeptSecret, &[&variable, via], value),
        "job" => collector.learn_written(Origin::OutsideGit, &[&variable], value),
        "untracked" => {
            let text = match via.ends_with(".json") {
                true => serde_json::json!({ name: value }).to_string(),
                false => format!("{name} = {}\n", plan::literal(value)),
            };
            collector.learn_untracked(via, &FileContents::read(via, text.as_bytes()));
        }
        _ => {
            let read = serde_json::json!({ "outputs": { name: value } }).to_string();
            collector.take("terraform_remote_state", plan::parse(&read).unwrap(), &plan::Value::Null);
        }
    }
    if matches!(source, "workflow" | "job") {
        collector.learn_settings([(variable, value.to_owned())]);
    }
    collector.learn_from_plans(&mut []).text(value) != value
}

#[test]
fn labelled_values_are_told_apart_by_origin_name_and_look() {
    let cases = std::fs::read_to_string(top().join("fixtures/origins.jsonl")).unwrap();
    let cases: Vec<Value> = cases.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!([cases.len(), cases.iter().filter(|case| case["secret"] == true).count()], [450, 150]);
    let wrong = |is_secret: bool| {
        let cases = cases.iter().filter(|case| case["secret"] == is_secret && is_hidden(case) != is_secret);
        Vec::from_iter(cases.map(|case| case["name"].as_str().unwrap()))
    };
    // These are the known misses. Whoever mends one takes it off its list, and corrects the figures in docs/secrets.md.
    assert_eq!(wrong(true), ["pihole", "keystore", "pgpass", "wifi"], "secrets that are printed");
    assert_eq!(wrong(false), ["wifi_ssid", "node_role", "sql_admin_login", "nightly"], "look-alikes that are hidden");
}
