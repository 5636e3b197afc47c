//! Builds the observation for a delete or a replacement: why it happens, which replacements it sets off and what
//! depends on the object.

use super::destroy_reason::{self, DestroyReason};
use super::finding::{FindingCause, Observation};
use super::harm;
use super::rule::{ExaminedChange, RootFacts};
use super::wording::{AddressSample, RedactedView, Wording};
use crate::plan::{Action, Address};
use crate::report::Origin;
use crate::text::{code, escape_unprintable};

/// The data for the text of a `delete` or `replace` finding.
struct DestroyWording {
    reason: DestroyReason,
    /// The object's new address, if the object seems only to be renamed.
    renamed_to: Option<Address>,
    /// A sentence that says what changed, if the resource's own block did not.
    indirect_cause: Option<String>,
    /// The replacements that this replacement sets off.
    followers: Option<AddressSample>,
    /// The objects that depend on the destroyed object's block and outlive the apply.
    dependents: Option<AddressSample>,
}

/// Makes the observation for a change that deletes or replaces its object.
pub fn observe(facts: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Observation {
    let (change, cascades) = (examined.change, &facts.cascades);
    let mut destroy = DestroyWording {
        reason: DestroyReason::of(facts.root, change),
        renamed_to: facts.renamed_to.get(&change.address).copied().cloned(),
        indirect_cause: None,
        followers: cascades.followers.get(&change.address).cloned(),
        dependents: None,
    };
    if examined.origin != Origin::PreExisting {
        let edited_names = facts.edits.names_behind(change);
        destroy.indirect_cause = facts
            .chains
            .explain(facts.root, change)
            .or_else(|| destroy_reason::indirect_cause(facts.root, change, &edited_names));
    }
    if change.deposed.is_none() {
        destroy.dependents = cascades.dependents.get(change.address.block().as_str()).cloned();
    }
    let identity = destroy_reason::identity(change, &|address| escape_unprintable(address.identity()).into_owned());
    let mut observation = examined.observe(FindingCause::Quoting(identity), destroy);
    observation.holds_data = harm::of_type(&change.kind, facts.policy) > 0;
    observation.harm = harm::of_change(change, facts.policy);
    if change.action == Action::Replace {
        observation.caused_by = cascades.first_causes.get(&change.address).copied().cloned();
    }
    observation
}

impl Wording for DestroyWording {
    fn message(&self, shown: &RedactedView<'_>) -> String {
        let why = self.reason.sentence(shown);
        match (&self.renamed_to, shown.shifted_to) {
            (Some(to), _) => format!("{why} It looks renamed to {}.", code(&(shown.address)(to))),
            (_, Some(to)) => {
                format!("{why} The indexes shifted: this object now belongs at {}.", code(&(shown.address)(to)))
            }
            (None, None) => why,
        }
    }

    fn details(&self, shown: &RedactedView<'_>) -> Vec<String> {
        let Some(change) = shown.change else { return Vec::new() };
        let mut details = self.no_way_back(shown);
        details.extend(self.indirect_cause.clone());
        match change.action {
            Action::Replace if change.creates_first() => details.push("The new one is created first.".into()),
            Action::Replace => details.push("It is destroyed before the new one is created.".into()),
            _ => {}
        }
        if let Some(followers) = &self.followers {
            details.push(format!("Replacing it also replaces {}.", shown.addresses(followers)));
        }
        if let Some(dependents) = &self.dependents {
            let verb = if dependents.count == 1 { "depends" } else { "depend" };
            let on = if change.address.identity().contains('[') { "its block" } else { "it" };
            details.push(format!("{} {verb} on {on}.", shown.addresses(dependents)));
        }
        details
    }

    fn no_way_back(&self, shown: &RedactedView<'_>) -> Vec<String> {
        shown.change.map(harm::no_way_back).unwrap_or_default()
    }

    fn redacted_cause(&self, shown: &RedactedView<'_>) -> Option<String> {
        Some(destroy_reason::identity(shown.change?, shown.address))
    }
}
