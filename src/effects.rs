//! The values that a root's plan sets. They are used to check a plan made after the merge against the review made
//! before the merge.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::diff::{PathMask, ValueTransition, object_identity};
use crate::names::Fingerprint;

/// Fingerprints of the values that a review showed for one root, which go into the record. No fingerprint is a hash of
/// a secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ValueFingerprints {
    /// The fingerprint of the location of the root's state. A plan that was given as a file does not reveal the
    /// location.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Fingerprint>,
    /// The sets of attribute paths that were left out of the fingerprints for being unknown, hidden or volatile.
    pub masks: BTreeSet<PathMask>,
    /// The fingerprints, concatenated.
    pub marks: String,
    /// What the changes start from. A report that release 0.2 saved lacks this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<BeforeFingerprints>,
}

/// Fingerprints of what a root's changes start from. Each field is a concatenation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BeforeFingerprints {
    /// The identity of each object that is changed or destroyed.
    pub objects: String,
    /// The values that the changes overwrite.
    pub values: String,
}

/// Everything that a plan made after the merge would do. The effects hold unredacted values, which can be compared but
/// not printed.
#[derive(Clone, Default)]
pub struct Effects {
    /// The resource changes, by `ChangeReport::key`.
    pub resource_changes: BTreeMap<String, PlannedEffect>,
    /// The output changes and the actions that the plan invokes, by their printable address.
    pub outputs_and_actions: BTreeMap<String, PlannedEffect>,
}

/// One resource change, output change or invoked action of a plan made after the merge.
#[derive(Clone)]
pub struct PlannedEffect {
    /// The `fingerprint_subject` of the object, output or action.
    pub subject: String,
    /// The values before and after the change, with no secret hidden.
    pub real: ValueTransition<'static>,
    /// The fingerprints that a review of this very plan would have recorded.
    pub fingerprints: Vec<Fingerprint>,
    /// The fingerprints of the overwritten values that a review of this very plan would have recorded.
    pub old_values: Vec<Fingerprint>,
    /// The fingerprint of the identity of the object that the change starts from, if there is one.
    pub object: Option<Fingerprint>,
    /// The fingerprint of all the values of the object that the change destroys, if it destroys one.
    pub destroyed_object: Option<Fingerprint>,
    /// Whether the object is replaced because it is tainted.
    pub is_tainted: bool,
}

impl ValueFingerprints {
    /// The fingerprints of a plan that changes nothing.
    pub fn of_no_changes() -> Self {
        Self { before: Some(BeforeFingerprints::default()), ..Self::default() }
    }
}

impl PlannedEffect {
    /// Whether `is_known` accepts a fingerprint that another plan can have given the object that this change starts from.
    pub fn has_object_among(&self, is_known: impl Fn(&Fingerprint) -> bool) -> bool {
        let possible =
            object_identity::possible(&self.real.before).map(|object| object_fingerprint(&self.subject, &object));
        self.object.iter().cloned().chain(possible).any(|object| is_known(&object))
    }
}

impl fmt::Debug for Effects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Effects").finish_non_exhaustive()
    }
}

/// The text that names one object, output or action of a root. Every fingerprint of its values starts with this text.
pub fn fingerprint_subject(root: &str, identity: &str) -> String {
    format!("{root}\n{identity}")
}

/// The fingerprint which says that the object with this `identity` is at the subject's address.
pub fn object_fingerprint(subject: &str, identity: &Fingerprint) -> Fingerprint {
    Fingerprint::of([subject, "object", identity])
}

/// The fingerprint of an import. `id` is the import id as the report shows it, with secrets hidden.
pub fn import_fingerprint(subject: &str, id: &str) -> Fingerprint {
    Fingerprint::of([subject, "import", id])
}
