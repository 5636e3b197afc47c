//! The line to point to for a change.

use super::planned::PlannedRoot;
use crate::plan::{Action, Change};
use crate::report::Place;

pub fn of(root: &PlannedRoot<'_>, change: &Change) -> Place {
    if matches!(change.action, Action::Delete | Action::Forget)
        && let Some(declared) = root.in_base(change)
    {
        return Place::base(declared.header());
    }
    let Some(declared) = root.in_head(change) else {
        return root.head_source().and_then(|source| source.unit_source()).map(Place::head).unwrap_or_default();
    };
    if change.reason.as_deref() == Some("replace_by_triggers")
        && let Some((file, triggers)) = declared.lifecycle("replace_triggered_by")
    {
        return Place::head((file, triggers.line));
    }
    let mut forcing = change.replace_paths.iter().map(|path| declared.line_of(path));
    Place::head(forcing.find(|line| *line != declared.header()).unwrap_or(declared.header()))
}
