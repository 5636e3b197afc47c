//! Reports an update in place that does harm. One that deletes data blocks, such as a shorter backup retention. One that
//! removes members or interrupts service warns.

use super::prelude::*;
use crate::diff::{attribute_of, brief, on_one_line};
use crate::judge::harm;
use crate::judge::harmful_updates::{Harm, HarmKind, HarmfulUpdate};
use crate::judge::recovery::Recovery;
use crate::plan::{Action, Change, Value};
use crate::report::Origin;
use crate::text::code_list;

pub static RULE: Rule = Rule {
    id: RuleId::HARMFUL_UPDATE,
    severity: Severity::Warn,
    summary: "An update in place deletes data, removes parts of a resource, or interrupts service.",
    advice: "Check that what the update removes is no longer needed. If the finding blocks, add the approval label.",
    checks: &[RuleCheck::Change(harmful)],
};

/// How many lost members a finding names.
const MAX_NAMED_MEMBERS: usize = 12;

/// The data for the text of one finding.
struct HarmWording {
    entry: &'static HarmfulUpdate,
    deletes_data: bool,
    /// Whether the new value is not known yet, so that the harm is only possible.
    is_uncertain: bool,
}

fn harmful(facts: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Vec<Observation> {
    let change = examined.change;
    let existing = facts.root.head.plan().and_then(|plan| plan.probes.existing_at(&change.address));
    let before = &existing.unwrap_or(change).before;
    let mut observations = Vec::new();
    for (kind, entry) in HarmfulUpdate::of_type(&change.kind).filter(|(_, entry)| can_do_harm(facts, change, entry)) {
        let Some(harm) = entry.harm(before, &change.after) else { continue };
        let (deletes_data, is_uncertain) = (kind == HarmKind::DeletesData, matches!(harm, Harm::NotKnownYet));
        // The harm is pending if base's plan does it too, whatever else the pull request changes in the object.
        let is_pending = examined.origin == Origin::PreExisting
            || facts.origins.pending(change).is_some_and(|pending| entry.harm(&pending.after, &change.after).is_none());
        let wording = HarmWording { entry, deletes_data, is_uncertain };
        if deletes_data {
            let cause = match is_uncertain {
                true => FindingCause::Unexamined(entry.path.clone()),
                false => FindingCause::Quoting(identity(entry, Some(harm))),
            };
            let observation = examined.observe(cause, wording);
            observations.push(Observation {
                origin: if is_pending && examined.origin == Origin::PullRequest {
                    Origin::PreExisting
                } else {
                    examined.origin
                },
                severity: Some(Severity::Block),
                holds_data: harm::of_type(&change.kind, facts.policy) > 0,
                harm: if is_uncertain { 0 } else { harm::of_partial_loss(&change.kind, facts.policy) },
                loss_at: Some(&entry.path),
                ..observation
            });
        } else if !is_pending && !is_uncertain {
            observations.push(examined.observe(FindingCause::names(&entry.path), wording));
        }
    }
    observations
}

/// Whether `change` alters an object that exists: by an update, or by creating a setting of that object.
fn can_do_harm(facts: &RootFacts<'_>, change: &Change, entry: &HarmfulUpdate) -> bool {
    match (&entry.setting_of, facts.root.head.plan()) {
        (Some(parents), Some(plan)) if change.action.creates() => {
            !facts.new_objects.include_parent_of(change, parents, plan)
        }
        _ => change.action == Action::Update,
    }
}

/// The text that ties an approval to the new value or the lost members. An approval of 30 days is not one of 1 day.
fn identity(entry: &HarmfulUpdate, harm: Option<Harm>) -> String {
    let what = match harm {
        Some(Harm::Setting { new: value, .. } | Harm::WiderRule(value)) => on_one_line(&value, usize::MAX),
        Some(Harm::LostMembers(names)) => names.join(" "),
        Some(Harm::NotKnownYet) | None => String::new(),
    };
    format!("{} {what}", entry.path)
}

impl Wording for HarmWording {
    fn message(&self, shown: &RedactedView<'_>) -> String {
        let HarmfulUpdate { path, effect, .. } = self.entry;
        let path = code(path.trim_end_matches(".*"));
        let is_quotable = |value: &Value| !value.has_secret() && brief(value).len() < 40;
        let what = match self.entry.harm(shown.before(), shown.after()) {
            _ if self.is_uncertain => {
                return format!(
                    "The new value of {path} is not known until the apply, so plangate cannot tell whether it deletes data."
                );
            }
            Some(Harm::Setting { old, new }) if is_quotable(&old) && is_quotable(&new) => match (&old, &new) {
                (Value::Null, _) => format!("{path} is set to {}", code(&brief(&new))),
                (_, Value::Null) => format!("{path} was {} and is removed", code(&brief(&old))),
                _ => format!("{path}: {} → {}", code(&brief(&old)), code(&brief(&new))),
            },
            Some(Harm::WiderRule(_)) => format!("{} now applies to more objects", code(attribute_of(&self.entry.path))),
            Some(Harm::LostMembers(names)) => format!("{path} loses {}", code_list(names, MAX_NAMED_MEMBERS)),
            _ => format!("{path} changes"),
        };
        format!("{what}. {effect}")
    }

    fn recovery(&self, _: &RedactedView<'_>) -> Option<Recovery> {
        let no_way_back =
            || Recovery::Impossible("Reverting the merge restores the setting, but not what has been deleted.".into());
        (self.deletes_data && !self.is_uncertain)
            .then(|| self.entry.way_back.clone().map_or_else(no_way_back, Recovery::Possible))
    }

    fn redacted_cause(&self, shown: &RedactedView<'_>) -> Option<String> {
        (self.deletes_data && !self.is_uncertain)
            .then(|| identity(self.entry, self.entry.harm(shown.before(), shown.after())))
    }
}
