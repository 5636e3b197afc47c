//! Stores the values that a review showed as fingerprints, so that a later plan can be compared with them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::fingerprints;
use super::shown::ShownFingerprints;
use crate::diff::{PathMask, ReviewedValues};
use crate::names::{Fingerprint, RootName};
use crate::report::{Report, RootReport};

/// The fingerprints of the values that a review showed, and masks for the parts it could not show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ValueRecord {
    marks: ShownFingerprints,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    masks: Vec<PathMask>,
    /// The fingerprint of each state location, by the fingerprint of its root.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    states: BTreeMap<Fingerprint, Fingerprint>,
}

/// The full contents of a `ValueRecord`, before they are cut to fit the comment.
pub struct ValueDraft {
    groups: Vec<Vec<Fingerprint>>,
    masks: BTreeSet<PathMask>,
    states: BTreeMap<Fingerprint, Fingerprint>,
}

impl ValueDraft {
    /// Returns `None` if a root comes from a saved report that has no values.
    pub fn new(report: &Report) -> Option<Self> {
        let mut draft = Self { groups: groups(report), masks: BTreeSet::new(), states: BTreeMap::new() };
        for root in report.roots.iter().filter(|root| !root.has_failed()) {
            let values = root.value_marks.as_ref()?;
            draft.masks.extend(values.masks.iter().cloned());
            draft.states.extend(values.state.clone().map(|state| (fingerprints::of_root(&root.name), state)));
        }
        Some(draft)
    }

    /// Fits the draft into the room of about `limit` fingerprints. A change whose mask or fingerprints do not fit has
    /// to be exactly the same in a later plan.
    pub fn record(&self, limit: usize) -> ValueRecord {
        let mut room = (limit / 4).saturating_mul(Fingerprint::LENGTH);
        let mut masks = Vec::new();
        for mask in &self.masks {
            if let Some(left) = room.checked_sub(mask.as_str().len() + 3) {
                room = left;
                masks.push(mask.clone());
            }
        }
        let states = self.states.clone().into_iter().take(limit / 10).collect();
        ValueRecord { marks: ShownFingerprints::undated(&self.groups, (limit / 2).max(1)), masks, states }
    }
}

impl ValueRecord {
    /// Prepares the stored values for comparison with a later `report`.
    pub fn for_comparison_with(&self, report: &Report) -> ReviewedValues<'_> {
        ReviewedValues { masks: &self.masks, fingerprints: self.marks.known(groups(report)) }
    }

    /// False only if the record and `root` both say where the state is, and name different places.
    pub fn may_have_state_of(&self, root: &RootReport) -> bool {
        let now = root.value_marks.as_ref().and_then(|values| values.state.as_ref());
        self.state_of(&root.name).zip(now).is_none_or(|(then, now)| then == now)
    }

    fn state_of(&self, root: &RootName) -> Option<&Fingerprint> {
        self.states.get(&fingerprints::of_root(root))
    }
}

/// The fingerprints of the report's values, in one group per root.
fn groups(report: &Report) -> Vec<Vec<Fingerprint>> {
    let of_roots = report.roots.iter().filter_map(|root| root.value_marks.as_ref());
    of_roots.map(|values| Fingerprint::split(&values.marks).collect()).collect()
}
