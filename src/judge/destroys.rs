//! Builds the observation for a delete or a replacement: why it happens, which replacements it sets off and what
//! depends on the object.

use super::destroy_reason::{self, DestroyReason};
use super::finding::{FindingCause, Observation};
use super::recovery::Recovery;
use super::rule::{ExaminedChange, RootFacts};
use super::wording::{AddressSample, RedactedView, Wording};
use super::{collision, harm, routine};
use crate::diff::brief;
use crate::plan::{Action, Address, Change};
use crate::report::{ChainStep, Origin};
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
    holds_data: bool,
    is_routine: bool,
    /// Whether the new object is created first, under the name that the old one still has.
    collides: bool,
    /// Whether the change is of a routine type, and may run a destroy-time provisioner.
    has_provisioner: bool,
}

/// Makes the observation for a change that deletes or replaces its object.
pub fn observe(facts: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Observation {
    let (change, cascades) = (examined.change, &facts.cascades);
    let holds_data = harm::of_type(&change.kind, facts.policy) > 0;
    let is_routine = facts.routine.contains(&change.key());
    let mut destroy = DestroyWording {
        reason: DestroyReason::of(facts.root, change),
        renamed_to: facts.renamed_to.get(&change.address).copied().cloned(),
        indirect_cause: None,
        followers: cascades.followers.get(&change.address).cloned(),
        dependents: None,
        holds_data,
        is_routine,
        collides: collision::collides_with_old_object(change),
        has_provisioner: routine::is_held_back_by_a_provisioner(facts.root, change),
    };
    let mut chain = Vec::new();
    if examined.origin != Origin::PreExisting {
        chain = facts.chains.steps_to(facts.root, change);
        destroy.indirect_cause = match &chain[..] {
            [] => destroy_reason::indirect_cause(facts.root, change, &facts.edits.names_behind(change)),
            steps => {
                Some(format!("It follows from {}.", Vec::from_iter(steps.iter().map(ChainStep::phrase)).join(" → ")))
            }
        };
    }
    let looks_renamed = destroy.renamed_to.is_some();
    if change.deposed.is_none() {
        destroy.dependents = cascades.dependents.get(change.address.block().as_str()).cloned();
    }
    let identity = destroy_reason::identity(change, &|address| escape_unprintable(address.identity()).into_owned());
    let mut observation = examined.observe(FindingCause::Quoting(identity), destroy);
    (observation.holds_data, observation.is_routine) = (holds_data, is_routine);
    observation.harm = if is_routine { 0 } else { harm::of_change(change, looks_renamed, facts.policy) };
    observation.chain = chain;
    if change.action == Action::Replace {
        observation.caused_by = cascades.first_causes.get(&change.address).copied().cloned();
    }
    observation
}

/// The sentence for a replacement that creates the new object first, under the same name. `change` must be redacted.
fn collision_sentence(change: &Change) -> String {
    let name = collision::name_of(&change.after).map(|name| format!(", {}", code(&brief(name)))).unwrap_or_default();
    format!(
        "The new one is created first and has the same name{name}, so the two will collide: either the create fails, or it takes over the old object, which is then destroyed."
    )
}

impl Wording for DestroyWording {
    fn message(&self, shown: &RedactedView<'_>) -> String {
        let why = self.reason.sentence(shown);
        match (&self.renamed_to, shown.shifted_to) {
            (Some(to), _) => format!("{why} It seems to have been renamed to {}.", code(&(shown.address)(to))),
            (_, Some(to)) => {
                format!(
                    "{why} The list behind its `count` has shifted, so its settings move to {}.",
                    code(&(shown.address)(to))
                )
            }
            (None, None) => why,
        }
    }

    fn details(&self, shown: &RedactedView<'_>) -> Vec<String> {
        let Some(change) = shown.change else { return Vec::new() };
        let mut details = Vec::from_iter(self.indirect_cause.clone());
        match change.action {
            Action::Replace if self.collides => details.push(collision_sentence(change)),
            Action::Replace if change.creates_first() => details.push("The new one is created first.".into()),
            Action::Replace => details.push("It is destroyed before the new one is created.".into()),
            _ => {}
        }
        if self.has_provisioner {
            details.push(
                "It may run a provisioner when it is destroyed, so plangate does not count this change as harmless."
                    .into(),
            );
        }
        if let Some(followers) = &self.followers {
            details.push(format!("Replacing it also replaces {}.", shown.addresses(followers)));
        }
        if let Some(dependents) = &self.dependents {
            let verb = if dependents.count == 1 { "depends" } else { "depend" };
            let on = if change.address.identity().contains('[') {
                "this instance, or on another instance of the same resource"
            } else {
                "it"
            };
            details.push(format!("{} {verb} on {on}.", shown.addresses(dependents)));
        }
        details
    }

    fn recovery(&self, shown: &RedactedView<'_>) -> Option<Recovery> {
        let from_table = shown.change.filter(|_| !self.is_routine).and_then(Recovery::from_table);
        from_table.or_else(|| self.holds_data.then(Recovery::unknown))
    }

    fn redacted_cause(&self, shown: &RedactedView<'_>) -> Option<String> {
        Some(destroy_reason::identity(shown.change?, shown.address))
    }
}
