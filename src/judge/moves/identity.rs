//! Decides from their values whether an object in state and a planned object are the same object.

use crate::plan::Value;

/// Attributes that name an object in its cloud.
const NAMES: [&str; 12] = [
    "name",
    "bucket",
    "identifier",
    "cluster_identifier",
    "cluster_id",
    "replication_group_id",
    "function_name",
    "domain_name",
    "filename",
    "dataset_id",
    "secret_id",
    "account_id",
];
/// The last words of attributes that say where an object lives, such as `id` in `vpc_id`. Two objects with the same
/// name are different objects if such an attribute differs.
const SCOPES: [&str; 16] = [
    "id",
    "ids",
    "arn",
    "name",
    "region",
    "location",
    "zone",
    "project",
    "namespace",
    "type",
    "key",
    "path",
    "role",
    "instance",
    "cluster",
    "engine",
];

/// The object's name in its cloud, from one of `NAMES` or from a Kubernetes `metadata` block.
pub fn name(object: &Value) -> Option<&Value> {
    let metadata = object.get("metadata").items().first().map(|metadata| metadata.get("name"));
    NAMES
        .iter()
        .map(|name| object.get(name))
        .chain(metadata)
        .find(|name| name.as_str().is_some_and(|name| !name.is_empty()))
}

/// Whether both objects have the same name in the same scope, whatever else was edited.
pub fn has_same_name_and_scope(before: &Value, after: &Value) -> bool {
    name(after).is_some_and(|named| name(before) == Some(named)) && same_scope(before, after)
}

fn same_scope(before: &Value, after: &Value) -> bool {
    let is_scope = |key: &str| NAMES.contains(&key) || SCOPES.contains(&key.rsplit('_').next().unwrap_or(key));
    // An attribute such as `instance_type` is only a setting. One that is just called `type`, as in a DNS record,
    // identifies the object.
    let mut members = after.entries().iter().filter(|(key, _)| !key.ends_with("_type"));
    members.all(|(key, new)| match (key.as_str(), before.get(key).items(), new.items()) {
        ("metadata", [old], [new]) => same_scope(old, new),
        _ => !is_scope(key) || agrees(before.get(key), new),
    })
}

/// Whether every known value of `after` matches the value in `before`. The order of lists and the layout of JSON are
/// ignored, and a blank in `after` matches `false` or `"0"`.
pub fn agrees(before: &Value, after: &Value) -> bool {
    match (before, after) {
        (_, Value::Unknown) => true,
        (Value::Map(old), Value::Map(new)) => {
            new.iter().all(|(key, value)| agrees(before.get(key), value))
                && old.iter().all(|(key, value)| *after.get(key) != Value::Null || agrees(value, &Value::Null))
        }
        (Value::List(old), Value::List(new)) if old.len() == new.len() => {
            let sorted = |items: &[Value]| {
                let mut hashes: Vec<u64> = items.iter().map(Value::loose_hash).collect();
                hashes.sort();
                hashes
            };
            old.iter().zip(new).all(|(old, new)| agrees(old, new)) || sorted(old) == sorted(new)
        }
        // A provider fills an unset argument with its type's zero.
        _ if after.is_blank() => before.is_blank() || *before == Value::Bool(false) || before.as_str() == Some("0"),
        _ => before == after || before.loose_hash() == after.loose_hash(),
    }
}
