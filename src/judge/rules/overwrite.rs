//! Reports a create that would wipe out something which exists, such as a second policy for one bucket. If plangate
//! could not check whether anything is there, the finding is a warning.

use std::collections::HashMap;

use super::prelude::*;
use crate::judge::attribution::place_of;
use crate::judge::harm;
use crate::judge::overwrites::{Candidate, ImportId, LostPart, OverwritingType, candidates, lost_parts};
use crate::judge::recovery::Recovery;
use crate::judge::value_paths::is_unknown_at;
use crate::plan::{Address, Change, Digest, Plan, Value};
use crate::text::count;

pub static RULE: Rule = Rule {
    id: RuleId::OVERWRITE,
    severity: Severity::Block,
    summary: "A new resource would overwrite an object that already exists in the cloud, such as a bucket's policy.",
    advice: "Import the existing object, and copy the settings that you want to keep into your `resource` block.",
    checks: &[RuleCheck::Root(overwrites)],
};

/// How many lost parts a finding lists.
const MAX_LISTED_PARTS: usize = 8;

/// The data for the text about a create whose object exists.
struct Overwrite {
    overwriting_type: &'static OverwritingType,
    /// The resource of the same root that has the object in its state.
    managed_by: Option<Address>,
}

/// The data for the text about two creates that write to one object.
struct Rivals {
    overwriting_type: &'static OverwritingType,
    other: Address,
}

fn overwrites(facts: &RootFacts<'_>) -> Vec<Observation> {
    let Some(plan) = facts.root.head.plan() else { return Vec::new() };
    let mut first_writers: HashMap<Digest, &Change> = HashMap::new();
    let mut observations = Vec::new();
    for candidate in candidates(plan, &facts.new_objects) {
        let change = candidate.change;
        let examined = ExaminedChange { change, origin: facts.origins.of(change), place: place_of(facts.root, change) };
        let first_writer = candidate.target.map(|target| *first_writers.entry(target).or_insert(change));
        let rival = first_writer.and_then(|first| observe_rival(&candidate, first, &examined));
        observations.extend(match plan.probes.existing_at(&change.address) {
            Some(existing) => observe_existing(&candidate, existing, plan, &examined).or(rival),
            None if rival.is_some() || !candidate.may_exist || plan.probes.absent.contains(&change.address) => rival,
            // After the merge nobody reads a warning, and one that the review lacked would stop the apply.
            None if facts.root.conditions.is_after_merge => None,
            None => Some(observe_unchecked(facts, &candidate, &examined)),
        });
    }
    observations
}

/// Whether giving an object that has `existing` the values `planned` loses anything.
fn loses_anything(overwriting_type: &'static OverwritingType, existing: &Change, planned: &Change) -> bool {
    overwriting_type.holds.is_empty() || !lost_parts(overwriting_type, &existing.after, &planned.after).is_empty()
}

fn observe_existing(
    candidate: &Candidate<'_>,
    existing: &Change,
    plan: &Plan,
    examined: &ExaminedChange<'_>,
) -> Option<Observation> {
    let overwriting_type = candidate.overwriting_type;
    let lost = lost_parts(overwriting_type, &existing.before, &existing.after);
    let are_values_known = !matches!(existing.before, Value::Null);
    if lost.is_empty() && are_values_known && !overwriting_type.holds.is_empty() {
        return None;
    }
    let id = existing.before.get("id").as_str();
    let stays_in_state =
        |address: &Address| !plan.changes.iter().any(|change| change.address == *address && change.forgets());
    let manager = plan.inventory.iter().find(|object| {
        object.kind == existing.kind && id.is_some() && object.id.as_deref() == id && stays_in_state(&object.address)
    });
    let wording = Overwrite { overwriting_type, managed_by: manager.map(|object| object.address.clone()) };
    Some(examined.observe(FindingCause::Quoting(identity(&lost)), wording).into_loss(harm::OF_OVERWRITE))
}

fn observe_rival(candidate: &Candidate<'_>, first: &Change, examined: &ExaminedChange<'_>) -> Option<Observation> {
    let (overwriting_type, second) = (candidate.overwriting_type, candidate.change);
    let differ = || loses_anything(overwriting_type, first, second) || loses_anything(overwriting_type, second, first);
    (first.address != second.address && differ()).then(|| {
        let wording = Rivals { overwriting_type, other: first.address.clone() };
        examined.observe(FindingCause::Names(first.address.block()), wording).into_loss(harm::OF_OVERWRITE)
    })
}

fn observe_unchecked(facts: &RootFacts<'_>, candidate: &Candidate<'_>, examined: &ExaminedChange<'_>) -> Observation {
    let why = match candidate.id {
        _ if !facts.root.conditions.was_probed => "it was given a plan file and did not run the plan itself".to_owned(),
        ImportId::Unsupported => "the provider has no way to look it up".to_owned(),
        ImportId::Unknown(argument) => format!("{} is not known until the apply", code(argument)),
        _ => "the trial import failed".to_owned(),
    };
    let message = format!(
        "Creating this replaces {}, if that exists already. plangate could not check, because {why}. Look for yourself before you merge.",
        candidate.overwriting_type.what
    );
    Observation { severity: Some(Severity::Warn), ..examined.observe(FindingCause::names("unchecked"), message) }
}

/// The text that ties an approval to the parts that are lost.
fn identity(lost: &[LostPart]) -> String {
    let mut parts = Vec::from_iter(lost.iter().map(LostPart::identity));
    parts.sort();
    parts.join("\n")
}

impl Overwrite {
    fn lost_parts(&self, shown: &RedactedView<'_>) -> Vec<LostPart> {
        let lost = |existing: &Change| lost_parts(self.overwriting_type, &existing.before, &existing.after);
        shown.existing.map(lost).unwrap_or_default()
    }
}

impl Wording for Overwrite {
    fn message(&self, shown: &RedactedView<'_>) -> String {
        let lead = format!("Creating this resource overwrites {}.", self.overwriting_type.what);
        let is_unknown =
            |existing: &Change| self.overwriting_type.holds.iter().any(|path| is_unknown_at(&existing.after, path));
        let lost = self.lost_parts(shown);
        let verdict = match (lost.len(), shown.existing.is_some_and(is_unknown)) {
            (0, _) => "Whatever it holds now is replaced".to_owned(),
            (1, false) => "What would be lost".to_owned(),
            (several, false) => format!("{several} parts are lost"),
            (_, true) => "The new contents are not known until the apply, so this may be lost".to_owned(),
        };
        match &lost[..] {
            [only] => format!("{lead} {verdict}: {}.", only.describe()),
            _ => format!("{lead} {verdict}."),
        }
    }

    fn details(&self, shown: &RedactedView<'_>) -> Vec<String> {
        let lost = self.lost_parts(shown);
        let listed = lost.iter().take(if lost.len() == 1 { 0 } else { MAX_LISTED_PARTS });
        let mut details = Vec::from_iter(listed.map(|part| format!("It has {}.", part.describe())));
        if lost.len() > MAX_LISTED_PARTS {
            details.push(format!(
                "An `import` block for the object makes the plan list the other {}.",
                count(lost.len() - MAX_LISTED_PARTS, "part")
            ));
        }
        details.extend(self.managed_by.as_ref().map(|manager| {
            format!(
                "{} manages the same object, and two resources would undo each other on every apply. Either add the new settings to that resource, or replace its block with a `removed` block and import the object here.",
                code(&(shown.address)(manager))
            )
        }));
        details
    }

    fn recovery(&self, _: &RedactedView<'_>) -> Option<Recovery> {
        Some(match self.managed_by {
            Some(_) => Recovery::Possible(
                "If you revert the merge and apply once more, the old contents are written again.".into(),
            ),
            None => Recovery::Impossible("Reverting the merge does not bring the old contents back.".into()),
        })
    }

    fn redacted_cause(&self, shown: &RedactedView<'_>) -> Option<String> {
        Some(identity(&self.lost_parts(shown)))
    }
}

impl Wording for Rivals {
    fn message(&self, shown: &RedactedView<'_>) -> String {
        format!(
            "Both this resource and {} set {}. Whichever is applied last wipes out the other. Merge the two into one resource.",
            code(&(shown.address)(&self.other)),
            self.overwriting_type.what
        )
    }
}
