//! Plans to review: the real ones in fixtures/plans, and small ones made to order.

use serde_json::{Value, json};

use super::programs::top;

pub const FORMATS: [&str; 4] = ["markdown", "terminal", "html", "json"];

pub fn fixture(case: &str) -> String {
    top().join(format!("fixtures/plans/{case}/plan.json")).display().to_string()
}

pub fn cases() -> Vec<String> {
    let entries = std::fs::read_dir(top().join("fixtures/plans")).unwrap();
    let cases: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    assert!(cases.len() >= 24);
    cases
}

/// `actions` are joined by commas.
pub fn change(address: &str, actions: &str, before: Value, after: Value) -> Value {
    let kind = address.split('[').next().unwrap().rsplit('.').nth(1).unwrap();
    let change = json!({ "actions": actions.split(',').collect::<Vec<_>>(), "before": before, "after": after });
    json!({ "address": address, "mode": "managed", "type": kind, "change": change })
}

pub fn plan(changes: impl IntoIterator<Item = Value>) -> Value {
    json!({ "format_version": "1.2", "planned_values": {}, "resource_changes": changes.into_iter().collect::<Vec<_>>() })
}

/// A plan that deletes these buckets.
pub fn deleting(names: &[&str]) -> Value {
    plan(
        names
            .iter()
            .map(|name| change(&format!("aws_s3_bucket.{name}"), "delete", json!({ "bucket": name }), Value::Null)),
    )
}
