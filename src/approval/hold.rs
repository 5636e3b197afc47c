//! Holds one root's plan after the merge against what reviews showed and approved.

use std::collections::{BTreeSet, HashMap};

use super::marks::{self, ChangeName};
use super::objection::{Ground, Objection};
use super::review::Review;
use crate::config::Policy;
use crate::effects::{Effect, import_mark, subject};
use crate::plan::Action;
use crate::report::{ChangeReport, Finding, RootReport};

pub struct Hold<'a> {
    pub root: &'a RootReport,
    pub reviews: Vec<&'a Review<'a>>,
    pub policy: &'a Policy,
    /// Every merge has passed its own review, so none has left a destroy pending that nobody approved.
    pub are_all_cleared: bool,
    /// An apply of this root has begun, and has not ended well.
    pub follows_failure: bool,
}

/// A review, and the name under which it showed a change.
struct Showing<'a> {
    review: &'a Review<'a>,
    name: ChangeName<'a>,
}

impl<'a> Hold<'a> {
    pub fn to_changes(&self) -> Vec<Objection> {
        let mut objections = Vec::new();
        let mut shown_by: HashMap<&str, Vec<&Review<'_>>> = HashMap::new();
        for change in self.root.changes.iter().filter(|change| change.action != Action::Read) {
            let Some(effect) = self.root.effects.of_changes.get(&change.key()) else {
                objections.push(self.about(&change.address, Ground::NotShown(change.action), None));
                continue;
            };
            let showings = self.showings(change, effect);
            for ground in self.grounds(change, effect, &showings) {
                objections.push(self.about(&change.address, ground, Some(effect)));
            }
            shown_by.entry(&change.address).or_default().extend(showings.iter().map(|showing| showing.review));
        }
        for finding in self.root.findings.iter().filter(|finding| finding.blocking) {
            if !self.is_approved(finding, finding.address.as_deref().and_then(|address| shown_by.get(address))) {
                let ground = Ground::NotApproved { rule: finding.rule.clone(), finding: finding.fingerprint.clone() };
                objections
                    .push(Objection { address: finding.address.clone(), ..Objection::new(&self.root.name, ground) });
            }
        }
        objections
    }

    /// Its outputs, and the actions that it invokes.
    pub fn to_side_effects(&self) -> Vec<Objection> {
        let mut objections = Vec::new();
        for (identity, effect) in &self.root.effects.others {
            let subject = subject(&self.root.name, identity);
            let values = || self.reviews.iter().map(|review| &review.values);
            let has_each_value = || {
                let set = effect.real.set_values(&self.policy.volatile);
                effect.real.action != Action::Create
                    && set.iter().all(|value| values().any(|values| values.covers_value(value, &subject, false)))
            };
            let is_shown = values().any(|values| values.covers_side_effect(effect, &subject)) || has_each_value();
            if !is_shown {
                objections.push(self.about(identity, Ground::SideEffectNotShown, Some(effect)));
            }
        }
        objections
    }

    fn about(&self, address: &str, ground: Ground, effect: Option<&Effect>) -> Objection {
        let marks = effect.iter().flat_map(|effect| effect.marks.iter().chain(&effect.old)).cloned().collect();
        Objection { root: self.root.name.clone(), address: Some(address.to_owned()), ground, marks }
    }

    fn showings(&self, change: &ChangeReport, effect: &Effect) -> Vec<Showing<'a>> {
        let showing = |review: &&'a Review<'a>| {
            Some(Showing { review, name: review.name_of(self.root, change, effect, self.follows_failure)? })
        };
        self.reviews.iter().filter_map(showing).collect()
    }

    fn grounds(&self, change: &ChangeReport, effect: &Effect, showings: &[Showing<'_>]) -> Vec<Ground> {
        let only_updates =
            change.action == Action::Update && change.previous_address.is_none() && change.import_id.is_none();
        if only_updates && effect.real.sets_only_volatile_values(&self.policy.volatile) {
            return Vec::new();
        }
        if showings.is_empty() {
            return vec![Ground::NotShown(change.action)];
        }
        if showings.iter().any(|showing| showing.has_whole(change, effect)) {
            return Vec::new();
        }
        if change.action == Action::Create || !showings.iter().any(|showing| showing.has_import(change)) {
            return vec![Ground::OtherValue(None)];
        }
        if !matches!(change.action, Action::Update | Action::Replace) {
            return Vec::new();
        }

        // Two merges can each edit a part of one object.
        let set = effect.real.set_values(&self.policy.volatile);
        let mut attributes = BTreeSet::new();
        for value in &set {
            let has_value = |showing: &Showing<'_>| {
                showing.review.values.covers_value(value, &showing.subject(), showing.has_attribute(value.attribute()))
            };
            if !showings.iter().any(has_value) {
                attributes.insert(value.attribute());
            }
        }
        let ground = |attribute: &str| match showings.iter().any(|showing| showing.has_attribute(attribute)) {
            true => Ground::OtherValue(Some(attribute.to_owned())),
            false => Ground::AttributeNotShown(attribute.to_owned()),
        };
        attributes.into_iter().map(ground).collect()
    }

    /// `shown_by` are the reviews that showed its change, where it is about one.
    fn is_approved(&self, finding: &Finding, shown_by: Option<&Vec<&Review<'_>>>) -> bool {
        if let Some(scanner) = finding.rule.scanner() {
            return self.is_settled(finding, scanner);
        }
        if finding.label.is_none() {
            return false;
        }
        let Some(reviews) = shown_by else {
            return self.reviews.iter().any(|review| review.approved.contains(&finding.fingerprint));
        };
        // A cause can read otherwise once it is known, but then the values were compared.
        let vouches = |review: &Review<'_>| match self.policy.gate_pre_existing {
            true => review.values.can_be_compared(),
            false => self.are_all_cleared,
        };
        reviews
            .iter()
            .any(|review| review.approved.contains(&finding.fingerprint) || (review.is_cleared && vouches(review)))
    }

    /// A later plan has no base, so only a review can say that a scanner's finding is old.
    fn is_settled(&self, finding: &Finding, scanner: &str) -> bool {
        let has_passed = |review: &&Review<'_>| {
            review.approved.contains(&finding.fingerprint) || (review.is_cleared && review.has(&finding.fingerprint))
        };
        // A scanner that the merge has added judges the pull requests after it.
        let (root, scan) = (marks::of_root(&self.root.name), marks::of_scan(&self.root.name, scanner));
        let of_root: Vec<_> = self.reviews.iter().filter(|review| review.has(&root)).collect();
        let is_new_scanner = !of_root.is_empty() && of_root.iter().all(|review| !review.has(&scan));
        is_new_scanner || self.reviews.iter().any(has_passed)
    }
}

impl Showing<'_> {
    fn subject(&self) -> String {
        subject(self.name.root, &self.name.address)
    }

    fn has_whole(&self, change: &ChangeReport, effect: &Effect) -> bool {
        self.review.values.covers_change(change, effect, &self.subject(), self.has_import(change))
    }

    fn has_import(&self, change: &ChangeReport) -> bool {
        let marks = Vec::from_iter(change.import_id.as_deref().map(|id| import_mark(&self.subject(), id)));
        self.review.values.covers(&marks)
    }

    fn has_attribute(&self, attribute: &str) -> bool {
        self.name.action != Action::Update || self.review.has(&self.name.mark_of(attribute))
    }
}
