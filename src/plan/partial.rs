//! Decides whether a plan shows all that an apply of its configuration would do.

use std::collections::HashSet;

use super::address::Address;
use super::model::Plan;
use super::wire::{Document, StateValues};
use crate::text::count;

/// The reason why a plan is incomplete, if it is. The changes must already have been read into `plan`.
pub fn why_partial(document: &Document<'_>, plan: &Plan) -> Option<String> {
    if document.errored == Some(true) {
        return Some("Terraform marked this plan as errored, so changes are missing from it. The cause is in the output of `plan`.".into());
    }
    if !document.deferred_changes.is_empty() {
        return Some(format!(
            "Terraform deferred {} to a later plan, so this plan does not show everything that the apply would do. Apply what those changes wait for first.",
            count(document.deferred_changes.len(), "change")
        ));
    }
    if document.complete == Some(false) {
        return Some(
            "Terraform marked this plan as incomplete, which happens with `-target`. Plan the whole configuration."
                .into(),
        );
    }
    let skipped = skipped_objects(document, plan).filter(|skipped| *skipped > 0)?;
    Some(format!(
        "The plan says nothing of {} in the state. That happens with `-refresh-only`, `-target` or `-exclude`. Plan the whole configuration.",
        count(skipped, "object")
    ))
}

/// Counts the objects in state that the plan omits. A complete plan has an entry for every object, if only a no-op.
/// The `complete` flag is not enough: OpenTofu has none, and Terraform calls a refresh-only plan complete.
fn skipped_objects(document: &Document<'_>, plan: &Plan) -> Option<usize> {
    let mut listed = plan.changes.iter().map(|change| &change.address).chain(&plan.unchanged).peekable();
    if document.complete == Some(true) && listed.peek().is_some() {
        return None;
    }
    let covered: HashSet<&str> = listed.map(Address::identity).collect();
    let mut objects = document.prior_state.as_ref()?.values.as_ref()?.root_module.all_resources();
    objects.retain(|object| object.is_managed() && !covered.contains(object.address.as_ref()));
    if objects.is_empty() {
        return None;
    }
    let planned = document.planned_values.and_then(|planned| serde_json::from_str::<StateValues>(planned.get()).ok());
    let planned: HashSet<&str> = planned
        .iter()
        .flat_map(|planned| planned.root_module.all_resources())
        .map(|object| object.address.as_ref())
        .collect();
    Some(objects.iter().filter(|object| !planned.contains(object.address.as_ref())).count())
}
