//! Checks one root's plan after the merge against what reviews showed and approved.

use std::collections::{BTreeSet, HashMap};

use super::objection::{Objection, ObjectionReason};
use super::review::EarlierReview;
use crate::approval::fingerprints::{self, ChangeName};
use crate::config::Policy;
use crate::effects::{PlannedEffect, fingerprint_subject, import_fingerprint};
use crate::plan::Action;
use crate::report::{ChangeReport, Finding, RootReport};

/// One root's plan after the merge, with the reviews that may cover the plan.
pub struct PostMergeCheck<'a> {
    pub root: &'a RootReport,
    pub reviews: Vec<&'a EarlierReview<'a>>,
    pub policy: &'a Policy,
    /// Whether every merge passed its own review, so that none left an unapproved destroy pending.
    pub are_all_cleared: bool,
    /// An apply of this root has begun, and has not ended well.
    pub follows_failure: bool,
}

/// A review, and the name under which it showed a change.
struct ShownChange<'a> {
    review: &'a EarlierReview<'a>,
    name: ChangeName<'a>,
}

impl<'a> PostMergeCheck<'a> {
    /// The objections to the root's resource changes and blocking findings.
    pub fn objections_to_changes(&self) -> Vec<Objection> {
        let mut objections = Vec::new();
        let mut shown_by: HashMap<&str, Vec<&EarlierReview<'_>>> = HashMap::new();
        for change in self.root.changes.iter().filter(|change| change.action != Action::Read) {
            let Some(effect) = self.root.effects.resource_changes.get(&change.key()) else {
                objections.push(self.objection_at(&change.address, ObjectionReason::NotShown(change.action), None));
                continue;
            };
            let showings = self.showings(change, effect);
            for reason in self.reasons_against(change, effect, &showings) {
                objections.push(self.objection_at(&change.address, reason, Some(effect)));
            }
            shown_by.entry(&change.address).or_default().extend(showings.iter().map(|showing| showing.review));
        }
        for finding in self.root.findings.iter().filter(|finding| finding.blocking) {
            if !self.is_approved(finding, finding.address.as_deref().and_then(|address| shown_by.get(address))) {
                let reason =
                    ObjectionReason::NotApproved { rule: finding.rule.clone(), finding: finding.fingerprint.clone() };
                objections
                    .push(Objection { address: finding.address.clone(), ..Objection::new(&self.root.name, reason) });
            }
        }
        objections
    }

    /// The objections to the root's outputs and invoked actions.
    pub fn objections_to_side_effects(&self) -> Vec<Objection> {
        let mut objections = Vec::new();
        for (identity, effect) in &self.root.effects.outputs_and_actions {
            let subject = fingerprint_subject(&self.root.name, identity);
            let values = || self.reviews.iter().map(|review| &review.values);
            let has_each_value = || {
                let set = effect.real.set_values(&self.policy.volatile);
                effect.real.action != Action::Create
                    && set.iter().all(|value| values().any(|values| values.covers_value(value, &subject, false)))
            };
            let is_shown = values().any(|values| values.covers_side_effect(effect, &subject)) || has_each_value();
            if !is_shown {
                objections.push(self.objection_at(identity, ObjectionReason::SideEffectNotShown, Some(effect)));
            }
        }
        objections
    }

    fn objection_at(&self, address: &str, reason: ObjectionReason, effect: Option<&PlannedEffect>) -> Objection {
        let marks = effect
            .iter()
            .flat_map(|effect| effect.fingerprints.iter().chain(&effect.destroyed_object))
            .cloned()
            .collect();
        Objection { root: self.root.name.clone(), address: Some(address.to_owned()), reason, marks }
    }

    /// The reviews that showed `change`, whatever values they showed.
    fn showings(&self, change: &ChangeReport, effect: &PlannedEffect) -> Vec<ShownChange<'a>> {
        let showing = |review: &&'a EarlierReview<'a>| {
            Some(ShownChange { review, name: review.name_of(self.root, change, effect, self.follows_failure)? })
        };
        self.reviews.iter().filter_map(showing).collect()
    }

    /// Why `showings` do not cover `change`. The result is empty if they do.
    fn reasons_against(
        &self,
        change: &ChangeReport,
        effect: &PlannedEffect,
        showings: &[ShownChange<'_>],
    ) -> Vec<ObjectionReason> {
        let only_updates =
            change.action == Action::Update && change.previous_address.is_none() && change.import_id.is_none();
        if only_updates && effect.real.sets_only_volatile_values(&self.policy.volatile) {
            return Vec::new();
        }
        if showings.is_empty() {
            return vec![ObjectionReason::NotShown(change.action)];
        }
        if showings.iter().any(|showing| showing.covers_whole_change(change, effect)) {
            return Vec::new();
        }
        if change.action == Action::Create || !showings.iter().any(|showing| showing.has_import(change)) {
            return vec![ObjectionReason::OtherValue(None)];
        }
        if !matches!(change.action, Action::Update | Action::Replace) {
            return Vec::new();
        }

        // Two merges can each edit a part of one object.
        let set = effect.real.set_values(&self.policy.volatile);
        let mut attributes = BTreeSet::new();
        for value in &set {
            let has_value = |showing: &ShownChange<'_>| {
                showing.review.values.covers_value(value, &showing.subject(), showing.has_attribute(value.attribute()))
            };
            if !showings.iter().any(has_value) {
                attributes.insert(value.attribute());
            }
        }
        let reason = |attribute: &str| match showings.iter().any(|showing| showing.has_attribute(attribute)) {
            true => ObjectionReason::OtherValue(Some(attribute.to_owned())),
            false => ObjectionReason::AttributeNotShown(attribute.to_owned()),
        };
        attributes.into_iter().map(reason).collect()
    }

    /// `shown_by` are the reviews that showed the finding's change, if the finding is about a change.
    fn is_approved(&self, finding: &Finding, shown_by: Option<&Vec<&EarlierReview<'_>>>) -> bool {
        if let Some(scanner) = finding.rule.scanner() {
            return self.scanner_finding_passes(finding, scanner);
        }
        if finding.label.is_none() {
            return false;
        }
        let Some(reviews) = shown_by else {
            return self.reviews.iter().any(|review| review.approved.contains(&finding.fingerprint));
        };
        // A finding's fingerprint can change once unknown values are known. A review that passed still covers the
        // finding if its values could be compared.
        let vouches = |review: &EarlierReview<'_>| match self.policy.gate_pre_existing {
            true => review.values.can_be_compared(),
            false => self.are_all_cleared,
        };
        reviews
            .iter()
            .any(|review| review.approved.contains(&finding.fingerprint) || (review.is_cleared && vouches(review)))
    }

    /// Whether a scanner's finding may pass. A later plan has no base, so only a review can say that the finding is
    /// old.
    fn scanner_finding_passes(&self, finding: &Finding, scanner: &str) -> bool {
        let has_passed = |review: &&EarlierReview<'_>| {
            review.approved.contains(&finding.fingerprint) || (review.is_cleared && review.has(&finding.fingerprint))
        };
        // A scanner that this merge adds has no review to compare with, so it only judges later pull requests.
        let (root, scan) = (fingerprints::of_root(&self.root.name), fingerprints::of_scan(&self.root.name, scanner));
        let of_root: Vec<_> = self.reviews.iter().filter(|review| review.has(&root)).collect();
        let is_new_scanner = !of_root.is_empty() && of_root.iter().all(|review| !review.has(&scan));
        is_new_scanner || self.reviews.iter().any(has_passed)
    }
}

impl ShownChange<'_> {
    fn subject(&self) -> String {
        fingerprint_subject(self.name.root, &self.name.address)
    }

    fn covers_whole_change(&self, change: &ChangeReport, effect: &PlannedEffect) -> bool {
        self.review.values.covers_change(change, effect, &self.subject(), self.has_import(change))
    }

    /// Whether the review covers the change's import id. True for a change that imports nothing.
    fn has_import(&self, change: &ChangeReport) -> bool {
        let marks = Vec::from_iter(change.import_id.as_deref().map(|id| import_fingerprint(&self.subject(), id)));
        self.review.values.covers(&marks)
    }

    fn has_attribute(&self, attribute: &str) -> bool {
        self.name.action != Action::Update || self.review.has(&self.name.attribute_fingerprint(attribute))
    }
}
