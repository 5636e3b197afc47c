//! Writes the notes about a Terragrunt unit: why it was left alone, and which of its values are mocks.

use std::collections::BTreeSet;

use super::scrubber::Scrubber;
use crate::judge::{UnitConditions, UsedMocks};
use crate::plan::{Exclusion, MockedOutput};
use crate::text::{code, code_list};

const MAX_MOCKS: usize = 20;

pub fn notes(unit: &UnitConditions, scrubber: &Scrubber<'_>) -> Vec<String> {
    let mut notes = Vec::from_iter(unit.exclusion.as_ref().map(exclusion_note));
    if unit.was_excluded {
        notes.push("Terragrunt excludes this unit on the base branch, and no longer does after the merge. So the merge also applies whatever has changed in the unit meanwhile.".into());
    }
    let UsedMocks { until_upstream_is_applied, applied, refused } = &unit.mocks;
    let endings = [
        (until_upstream_is_applied, "The real values will differ, and are known once {} is applied."),
        (
            applied,
            "{} does not give this unit those outputs, so a real apply uses the mock values too. Check that you want them deployed.",
        ),
        (
            refused,
            "⚠️ {} does not have those outputs. Terragrunt does not allow these mocks in an apply, so `plangate apply` refuses this unit until the outputs exist.",
        ),
    ];
    for (mocks, ending) in endings.into_iter().filter(|(mocks, _)| !mocks.is_empty()) {
        let references = code_list(mocks.iter().map(|mock| scrubber.text(&mock.reference()).into_owned()), MAX_MOCKS);
        notes.push(format!(
            "This unit was planned on mock outputs for {references}. {}",
            ending.replace("{}", &upstreams(mocks))
        ));
    }
    notes
}

fn upstreams(mocks: &[MockedOutput]) -> String {
    code_list(BTreeSet::from_iter(mocks.iter().map(|mock| &mock.upstream_dir)), 5)
}

fn exclusion_note(exclusion: &Exclusion) -> String {
    let why = match exclusion {
        Exclusion::OwnBlock => "its `exclude` block excludes it from an apply".to_owned(),
        Exclusion::DependencyOf(dir) => format!("the `exclude` block of {} excludes its dependencies", code(dir)),
        Exclusion::ListedIn(file) => format!("{} excludes it", code(file)),
        Exclusion::Skip => "`skip = true` excludes it".to_owned(),
    };
    format!(
        "This unit is neither planned nor applied, because {why}. `terragrunt run --all apply` leaves it alone too."
    )
}
