//! `reverts-drift` and `refresh-disabled`: changes made by hand, undone or unseen.

use crate::config::Rule;
use crate::diff;
use crate::plan::{Action, Change};
use crate::report::{Origin, Place};
use crate::review::subject::{Observation, Seen, Subject};
use crate::source::Source;
use crate::text::code_list;

pub fn reverted(seen: Seen<'_>, drift: &Change) -> Option<Observation> {
    if drift.action == Action::Delete {
        let message = "It was deleted outside the engine, and the apply creates it again.";
        return (seen.change.action == Action::Create).then(|| seen.observe(Rule::RevertsDrift, "deleted", message));
    }
    let (now, planned) = (&seen.change.before, &seen.change.after);
    let by_hand = diff::between("", now, &drift.before);
    let undone = diff::between("", now, planned).into_iter().filter(|edit| {
        let blank =
            |side: &Option<String>| side.as_deref().is_none_or(|text| matches!(text, "null" | "\"\"" | "[]" | "{}"));
        by_hand.contains(edit) && !(blank(&edit.before) && blank(&edit.after) && edit.lines.is_empty())
    });
    let mut paths: Vec<String> = undone.map(|edit| edit.path).collect();
    paths.dedup();
    let message = format!("The apply undoes a change made outside the engine to {}.", code_list(&paths, 3));
    let attributes: Vec<&str> = paths.iter().map(|path| diff::attribute_of(path)).collect();
    (!paths.is_empty()).then(|| seen.observe(Rule::RevertsDrift, attributes.join(" "), message))
}

pub fn refresh_disabled(subject: &Subject<'_>) -> Vec<Observation> {
    let observation = Observation::new(
        Rule::RefreshDisabled,
        None,
        "",
        "The plan runs with `-refresh=false`, so it does not see changes made outside the engine.",
    );
    match (subject.head_source.and_then(disabling_line), subject.base_source.and_then(disabling_line)) {
        (Some(line), None) => vec![observation.at(Place::head(line))],
        _ if subject.refresh_disabled => vec![Observation { origin: Origin::Unattributed, ..observation }],
        _ => Vec::new(),
    }
}

/// In a Terragrunt unit's `extra_arguments`.
fn disabling_line<'a>(source: &'a Source<'_>) -> Option<(&'a str, usize)> {
    source.unit_files.iter().find_map(|(file, syntax)| {
        let mut settings = syntax.blocks("terraform").flat_map(|block| block.all_attributes());
        Some((
            file.as_str(),
            settings.find(|setting| setting.value.any(|part| part.as_text() == Some("-refresh=false")))?.line,
        ))
    })
}
