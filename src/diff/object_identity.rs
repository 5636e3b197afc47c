//! Tells one object from another object that is later at the same address, so that an approval is for one object.

use super::canonical::fingerprint_of_value;
use crate::names::Fingerprint;
use crate::plan::Value;

/// The attributes that identify an object and stay the same while it lives. Other attributes are left out, because some
/// of them change by the minute, such as a database's `latest_restorable_time`.
const IDENTIFYING_ATTRIBUTES: [&str; 18] = [
    "arn",
    "bucket",
    "cluster_identifier",
    "create_date",
    "create_time",
    "created_at",
    "created_date",
    "creation_date",
    "creation_time",
    "creation_timestamp",
    "filename",
    "id",
    "identifier",
    "name",
    "resource_id",
    "self_link",
    "uid",
    "unique_id",
];
/// The `id` that some providers give to every object of a type.
const CONSTANT_ID: &str = "none";

/// The fingerprint of `object`, or `None` if there is no object yet. The object must be redacted, and only its visible
/// identifying attributes count. An object of a type that has none is identified by all of its visible values.
pub fn of(object: &Value) -> Option<Fingerprint> {
    let attributes = identifying_attributes(object);
    match object {
        Value::Null => None,
        _ if attributes.is_empty() => Some(fingerprint_of_value(object)),
        _ => Some(fingerprint_of_visible(attributes.iter())),
    }
}

/// Each fingerprint that a review can have given the unredacted `object`. Which attributes a review hides depends on
/// what it knew, so there is one for each set of attributes that it can have seen.
pub fn possible(object: &Value) -> impl Iterator<Item = Fingerprint> {
    let attributes = identifying_attributes(object);
    (0..1_usize << attributes.len()).rev().map(move |visible| {
        let chosen = attributes.iter().enumerate().filter(|(index, _)| visible & (1 << index) != 0);
        fingerprint_of_visible(chosen.map(|(_, attribute)| attribute))
    })
}

fn identifying_attributes(object: &Value) -> Vec<(&'static str, &Value)> {
    // Kubernetes keeps an object's unique id in its `metadata` block.
    let in_metadata = object.get("metadata").items().first().map(|metadata| ("uid", metadata.get("uid")));
    let attributes = IDENTIFYING_ATTRIBUTES.into_iter().map(|name| (name, object.get(name))).chain(in_metadata);
    attributes.filter(|(_, value)| !value.is_blank() && value.as_str() != Some(CONSTANT_ID)).collect()
}

fn fingerprint_of_visible<'a>(attributes: impl Iterator<Item = &'a (&'static str, &'a Value)>) -> Fingerprint {
    Fingerprint::of(attributes.filter_map(|(name, value)| Some([name, value.as_str()?])).flatten())
}
