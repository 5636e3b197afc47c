//! Stores the values that a review showed as fingerprints, so that a later plan can be compared with them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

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
    /// The fingerprints of the objects and old values that the changes start from, and of the findings that describe an
    /// effect. They are kept apart from `marks`, so that the digests in a record of release 0.2 still match.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    details: Option<ShownFingerprints>,
}

/// The full contents of a `ValueRecord`, before they are cut to fit the comment.
pub struct ValueDraft {
    groups: Vec<Vec<Fingerprint>>,
    detail_groups: Option<Vec<Vec<Fingerprint>>>,
    masks: BTreeSet<PathMask>,
    states: BTreeMap<Fingerprint, Fingerprint>,
}

impl ValueDraft {
    /// Returns `None` if a root comes from a saved report that has no values.
    pub fn new(report: &Report) -> Option<Self> {
        let mut draft = Self {
            groups: groups(report),
            detail_groups: detail_groups(report),
            masks: BTreeSet::new(),
            states: BTreeMap::new(),
        };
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
        let cut_to_size = |groups: &Vec<_>| ShownFingerprints::undated(groups, (limit / 2).max(1));
        ValueRecord {
            marks: cut_to_size(&self.groups),
            masks,
            states,
            details: self.detail_groups.as_ref().map(cut_to_size),
        }
    }
}

impl ValueRecord {
    /// Prepares the stored values for comparison with a later `report`.
    pub fn for_comparison_with(&self, report: &Report) -> ReviewedValues<'_> {
        ReviewedValues { masks: &self.masks, fingerprints: self.marks.known(groups(report)) }
    }

    /// The stored details, prepared for comparison with a later `report`.
    pub fn details_for(&self, report: &Report) -> Option<HashSet<Fingerprint>> {
        Some(self.details.as_ref()?.known(detail_groups(report).unwrap_or_default()))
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

/// Three groups for each root: its objects, its old values, and its findings that describe an effect. Returns `None` if
/// a root comes from a saved report that lacks them.
fn detail_groups(report: &Report) -> Option<Vec<Vec<Fingerprint>>> {
    let mut groups = Vec::new();
    for root in &report.roots {
        let Some(values) = &root.value_marks else { continue };
        let before = values.before.as_ref()?;
        groups.extend([&before.objects, &before.values].map(|joined| Fingerprint::split(joined).collect()));
        let effects = root.findings.iter().filter(|finding| finding.describes_an_effect());
        groups.push(effects.map(|finding| finding.fingerprint.clone()).collect());
    }
    Some(groups)
}
