//! Tells one object from another object that is later at the same address, so that an approval is for one object.

use crate::diff::fingerprint_of_value;
use crate::names::Fingerprint;
use crate::plan::{Change, Value};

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

/// The fingerprint of the object that `change` starts from, or `None` if there is no object yet. The change must be
/// redacted. An object without a visible identifying attribute is identified by all of its visible values.
pub fn of(change: &Change) -> Option<Fingerprint> {
    let object = &change.before;
    if *object == Value::Null {
        return None;
    }
    // Kubernetes keeps an object's unique id in its `metadata` block.
    let in_metadata = object.get("metadata").items().first().map(|metadata| ("uid", metadata.get("uid")));
    let attributes = IDENTIFYING_ATTRIBUTES.into_iter().map(|name| (name, object.get(name))).chain(in_metadata);
    let visible = attributes.filter_map(|(name, value)| Some([name, value.as_str()?]));
    let identity = Vec::from_iter(visible.filter(|[_, text]| !["", CONSTANT_ID].contains(text)).flatten());
    Some(if identity.is_empty() { fingerprint_of_value(object) } else { Fingerprint::of(identity) })
}
