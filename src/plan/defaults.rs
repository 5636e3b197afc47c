//! The tags and labels that a provider adds to every resource.

use super::model::Change;
use super::value::Value;

/// The names involved in one kind of provider-wide default, such as AWS's `default_tags`.
pub struct ProviderDefaults {
    /// The resource's own argument, such as `tags`.
    pub own: &'static str,
    /// The attribute that combines the resource's entries with the provider's, such as `tags_all`.
    pub all: &'static str,
    /// The provider's argument.
    pub setting: &'static str,
}

pub const DEFAULTS: [ProviderDefaults; 3] = [
    ProviderDefaults { own: "tags", all: "tags_all", setting: "default_tags" },
    ProviderDefaults { own: "labels", all: "terraform_labels", setting: "default_labels" },
    ProviderDefaults { own: "labels", all: "effective_labels", setting: "default_labels" },
];

/// Removes drift that only comes from an edited default. A refresh counts every tag that is not a default as the
/// resource's own, so the old default seems to have been added, though the tags in the cloud have not changed.
pub(super) fn forget_false_drift(drift: &mut Change) {
    for ProviderDefaults { own, all, .. } in DEFAULTS {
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
