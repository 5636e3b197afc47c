//! The finding for a delete or a replacement, with what it sets off and what depends on it.

use super::cause::{self, Why};
use super::facts::{Examined, RootFacts};
use super::finding::{Cause, Observation};
use super::harm;
use super::wording::{Sample, Shown, Wording};
use crate::plan::{Action, Address};
use crate::report::Origin;
use crate::text::{code, visible};

struct Destroy {
    why: Why,
    renamed_to: Option<Address>,
    /// What changed, where the block itself did not.
    behind: Option<String>,
    followers: Option<Sample>,
    dependents: Option<Sample>,
}

pub fn observe(facts: &RootFacts<'_>, examined: &Examined<'_>) -> Observation {
    let (change, cascades) = (examined.change, &facts.cascades);
    let mut destroy = Destroy {
        why: cause::why(facts.root, change),
        renamed_to: facts.renamed_to.get(&change.address).copied().cloned(),
        behind: None,
        followers: cascades.followers.get(&change.address).cloned(),
        dependents: None,
    };
    if examined.origin != Origin::PreExisting {
        let edited = facts.edits.names_behind(change);
        destroy.behind = facts.chains.behind(facts.root, change).or_else(|| cause::behind(facts.root, change, &edited));
    }
    if change.deposed.is_none() {
        destroy.dependents = cascades.dependents.get(change.address.block().as_str()).cloned();
    }
    let identity = cause::identity(change, &|address| visible(address.identity()).into_owned());
    let mut observation = examined.observe(Cause::Quoting(identity), destroy);
    observation.holds_data = harm::of_type(&change.kind, facts.policy) > 0;
    observation.harm = harm::of_change(change, facts.policy);
    if change.action == Action::Replace {
        observation.caused_by = cascades.causes.get(&change.address).copied().cloned();
    }
    observation
}

impl Wording for Destroy {
    fn message(&self, shown: &Shown<'_>) -> String {
        let why = self.why.sentence(shown);
        match (&self.renamed_to, shown.shifted_to) {
            (Some(to), _) => format!("{why} It looks renamed to {}.", code(&(shown.address)(to))),
            (_, Some(to)) => {
                format!("{why} The indexes shifted: this object now belongs at {}.", code(&(shown.address)(to)))
            }
            (None, None) => why,
        }
    }

    fn details(&self, shown: &Shown<'_>) -> Vec<String> {
        let Some(change) = shown.change else { return Vec::new() };
        let mut details = self.no_way_back(shown);
        details.extend(self.behind.clone());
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

    fn no_way_back(&self, shown: &Shown<'_>) -> Vec<String> {
        shown.change.map(harm::no_way_back).unwrap_or_default()
    }

    fn cause(&self, shown: &Shown<'_>) -> Option<String> {
        Some(cause::identity(shown.change?, shown.address))
    }
}
