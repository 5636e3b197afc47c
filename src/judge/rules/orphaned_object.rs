//! Reports an object that still exists, and that head's provider no longer finds because it looks in another account,
//! project or region.

use super::prelude::*;
use crate::judge::edits::SourceEdit;
use crate::judge::planned::BasePlan;
use crate::judge::recovery::Recovery;
use crate::judge::{harm, orphans};
use crate::plan::{Address, StateObject};
use crate::text::code_list;

pub static RULE: Rule = Rule {
    id: RuleId::ORPHANED_OBJECT,
    severity: Severity::Block,
    summary: "An object would be left behind in another account, project or region.",
    advice: "Add a provider alias with the old account, project or region, and use it for the resources that should remain there.",
    checks: &[RuleCheck::Root(left_behind)],
};

/// The data for the text about one object that head does not find.
struct Orphan {
    /// The names of the edited settings that the object's provider depends on.
    edited: Vec<String>,
    /// Whether base's plan found the object. Otherwise base has no plan.
    is_confirmed: bool,
    /// Whether head creates another object at the address.
    is_created_again: bool,
}

fn left_behind(facts: &RootFacts<'_>) -> Vec<Observation> {
    let Some(plan) = facts.root.head.plan() else { return Vec::new() };
    let edits_behind = |address: &Address| {
        let indexes = facts.edits.of_objects_not_found.get(address).into_iter().flatten();
        Vec::from_iter(indexes.map(|index| &facts.edits.list[*index]))
    };
    let is_confirmed = !matches!(facts.root.base, BasePlan::Failed { .. });
    let objects: Vec<&StateObject> = match is_confirmed {
        true => orphans::of(facts.root),
        // Without base's refresh, an edit of the provider is reason enough to doubt that the object is gone.
        false => plan.not_found.iter().filter(|object| !edits_behind(&object.address).is_empty()).collect(),
    };
    let observe = |object: &StateObject| {
        let edits = edits_behind(&object.address);
        let change = plan.changes.iter().find(|change| change.address == object.address);
        let declared = facts.root.base_source().and_then(|source| source.declaration_of(&object.address));
        let place = edits.first().map(|edit| edit.place.clone());
        let wording = Orphan {
            edited: edits.iter().map(|edit| setting_name(edit)).collect(),
            is_confirmed,
            is_created_again: change.is_some_and(|change| change.action.creates()),
        };
        let observation = Observation::new(FindingCause::none(), wording)
            .about(object.address.clone())
            .at(place.or(declared.map(|declared| Place::base(declared.header_line()))).unwrap_or_default())
            .into_loss(harm::of_partial_loss(&object.kind, facts.policy));
        Observation { holds_data: harm::of_type(&object.kind, facts.policy) > 0, ..observation }
    };
    objects.into_iter().map(observe).collect()
}

/// The name of what `edit` changes, without any key from inside a value. For a line of text, this is its file.
fn setting_name(edit: &SourceEdit) -> String {
    match &edit.place.location {
        Some(location) if edit.names.is_empty() => location.file.clone(),
        _ => edit.names[..edit.own_names.min(edit.names.len())].join("."),
    }
}

impl Wording for Orphan {
    fn message(&self, _: &RedactedView<'_>) -> String {
        let cause = match &self.edited[..] {
            [] => "with this pull request's provider settings and credentials".to_owned(),
            edited => format!("after the edit to {}", code_list(edited, 3)),
        };
        match self.is_confirmed {
            true => format!(
                "The object still exists, but {cause} the provider looks for it in another account, project or region."
            ),
            false => format!(
                "The provider does not find the object {cause}. The base branch could not be planned, so plangate cannot tell whether it still exists in the old account, project or region."
            ),
        }
    }

    fn details(&self, _: &RedactedView<'_>) -> Vec<String> {
        let successor = if self.is_created_again { ", and creates a new one without its data" } else { "" };
        vec![format!(
            "The apply stops managing the old object{successor}. To keep managing it, give it a provider with the old settings."
        )]
    }

    fn recovery(&self, _: &RedactedView<'_>) -> Option<Recovery> {
        Some(Recovery::Possible("It is not deleted, so you can import it again with the old provider settings.".into()))
    }
}
