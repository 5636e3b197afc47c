//! The tags and labels that a provider adds to every resource.

use super::model::Change;
use super::value::Value;

pub struct Defaults {
    /// The resource's argument.
    pub own: &'static str,
    /// The attribute that has those and the provider's.
    pub all: &'static str,
    /// The provider's argument.
    pub setting: &'static str,
}

pub const DEFAULTS: [Defaults; 3] = [
    Defaults { own: "tags", all: "tags_all", setting: "default_tags" },
    Defaults { own: "labels", all: "terraform_labels", setting: "default_labels" },
    Defaults { own: "labels", all: "effective_labels", setting: "default_labels" },
];

/// A refresh takes every tag that is no default for the resource's own. So once a default is edited, the old one
/// seems to have been added, though the cloud has the tags that it had.
pub(super) fn forget_false_drift(drift: &mut Change) {
    for Defaults { own, all, .. } in DEFAULTS {
        let (had, has) = (drift.before.get(all), drift.after.get(all));
        let Value::Map(tags) = drift.after.get(own) else { continue };
        let old = drift.before.get(own);
        let is_untouched = |key: &str| *has.get(key) != Value::Null && had.get(key) == has.get(key);
        let mut real = Vec::from_iter(tags.iter().filter(|(key, _)| !is_untouched(key)).cloned());
        real.extend(old.entries().iter().filter(|(key, _)| is_untouched(key)).cloned());
        real.sort_by(|one, other| one.0.cmp(&other.0));
        if let Value::Map(attributes) = &mut drift.after
            && let Some((_, value)) = attributes.iter_mut().find(|(name, _)| name == own)
        {
            *value = Value::Map(real);
        }
    }
}
