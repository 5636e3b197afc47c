//! What a root's plan sets, for holding a plan after the merge against the review before it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::diff::{Mask, Transition};
use crate::names::Fingerprint;

/// None is the digest of a secret.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ValueMarks {
    /// Of where the root's state is. A ready plan does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Fingerprint>,
    pub masks: BTreeSet<Mask>,
    /// Fingerprints, end to end.
    pub marks: String,
}

/// Of a plan after the merge, by subject. They hold real values, which can be compared and not read.
#[derive(Clone, Default)]
pub struct Effects {
    pub of_changes: BTreeMap<String, Effect>,
    /// Of its outputs, and the actions that it invokes.
    pub others: BTreeMap<String, Effect>,
}

#[derive(Clone)]
pub struct Effect {
    pub real: Transition<'static>,
    /// Those that a review of this very plan would hold.
    pub marks: Vec<Fingerprint>,
    /// Of the object that it destroys.
    pub old: Option<Fingerprint>,
    pub is_tainted: bool,
}

impl fmt::Debug for Effects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Effects").finish_non_exhaustive()
    }
}

/// What the marks of one object, output or action start from.
pub fn subject(root: &str, identity: &str) -> String {
    format!("{root}\n{identity}")
}

/// `id` is as it is shown.
pub fn import_mark(subject: &str, id: &str) -> Fingerprint {
    Fingerprint::of([subject, "import", id])
}
