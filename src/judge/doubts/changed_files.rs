//! The doubts about changed files that no plan covers.

use super::{Doubt, Remedy};
use crate::coverage::{CoverageGap, UnreviewedChange};
use crate::judge::rule::ReviewFacts;
use crate::report::Place;
use crate::source::{CONFIG_FILE, file_list_setting, path};
use crate::text::{code, quoted};

pub fn uncovered_files(facts: &ReviewFacts<'_>) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for found @ UnreviewedChange { root, file, .. } in &facts.coverage.unreviewed {
        let is_deleted = facts.trees.is_some_and(|trees| trees.head.entry(file).is_none());
        let place = if is_deleted { Place::base((file, 1)) } else { Place::head((file, 1)) };
        doubts.push(Doubt::new(format!("{root}\n{file}"), uncovered_file_message(found), remedy(found)).at(place));
    }
    doubts
}

fn remedy(UnreviewedChange { root, file, gap }: &UnreviewedChange) -> Remedy {
    match gap {
        CoverageGap::NotLoaded { proposal: Some(proposal), .. } => Remedy::Config(proposal.clone()),
        CoverageGap::Stack { .. } | CoverageGap::Submodule | CoverageGap::SubmoduleOnBase => Remedy::exclude(file),
        CoverageGap::DroppedFromConfig { setting, spelling } if root.suffix().is_none() => {
            Remedy::setting(root.dir(), &file_list_setting(setting, std::slice::from_ref(spelling)))
        }
        _ => Remedy::StepInMessage,
    }
}

/// The message for a changed file that no plan covers.
fn uncovered_file_message(UnreviewedChange { root: name, file: found_file, gap }: &UnreviewedChange) -> String {
    let (root, file) = (code(name), code(found_file));
    match gap {
        CoverageGap::NotLoaded { setting, proposal } => {
            let place = match (proposal, name.is_empty()) {
                (Some(_), _) => "as in the block below, whose states must exist".to_owned(),
                (None, true) => "with the path as seen from the root that uses it".to_owned(),
                (None, false) => format!("in the block of the one state of {root} that uses it"),
            };
            format!(
                "{file} changed, and no plan loads it. To have it planned, put {} in {}, {place}. If nothing uses the file, list it under `exclude`.",
                code(setting),
                code(CONFIG_FILE)
            )
        }
        CoverageGap::Stack { deployed_by } => {
            let stack = deployed_by
                .as_ref()
                .map_or("It is part of a stack".into(), |stack| format!("The stack in {} deploys it", code(stack)));
            format!(
                "{file} changed. {stack}, and plangate cannot plan that: read the stack's own plan. {} in {} leaves it out for good.",
                exclude_setting(found_file),
                code(CONFIG_FILE)
            )
        }
        CoverageGap::Submodule => format!(
            "The submodule {file} moved or was removed, and the checkout lacks its files, so plangate cannot see what changed. Check it out, or if it has no configuration, put {} in {}.",
            exclude_setting(found_file),
            code(CONFIG_FILE)
        ),
        CoverageGap::EmptySubmodule => format!(
            "{root} reads the submodule {file}, which is not checked out, so its plans lack those files. Check the submodule out; in a workflow, set `submodules: true` on the checkout step."
        ),
        CoverageGap::SubmoduleOnBase => format!(
            "The submodule {file} has roots, and the checkout lacks its commit on the base branch, so a root that this pull request deletes there is not seen. Fetch that commit; in a workflow, set `fetch-depth: 0` on the checkout step."
        ),
        CoverageGap::NonUtf8Name => format!(
            "{file} changed, and its name is not UTF-8, so plangate cannot give each side its own version. Rename it."
        ),
        CoverageGap::NoPlan => format!(
            "{file} changed, and the job has no plan of {root}. Add one, as in {}. If another job reviews that root, give this job its own `--id`.",
            code(&format!("--plan {}", path::join(name.dir(), "tfplan")))
        ),
        CoverageGap::DeletedWithoutPlan => format!(
            "{file} is deleted with its root {root}, and ready plans cannot show what that leaves in state. Check with `plangate review`."
        ),
        CoverageGap::PlannedWithOtherValues { added } => format!(
            "{file} changed, and this pull request also has {root} load {}, so no plan shows the change with today's values. To have one, edit the config in a pull request of its own.",
            code(added)
        ),
        CoverageGap::DroppedFromConfig { setting, spelling } => format!(
            "No plan of {root} loads {file}, since this pull request takes it out of the config. To have the change planned with it, keep {} for that root.",
            code(&format!("{setting} = [{}]", quoted(spelling)))
        ),
        CoverageGap::Overridden { by } => format!(
            "{file} changed, but this pull request also has {root} load {}, which sets the same variables. To have the change planned, leave that out of `var_files`.",
            code(by)
        ),
    }
}

/// The `exclude` setting that would leave `file` out of reviews, formatted as code.
pub(super) fn exclude_setting(file: &str) -> String {
    code(&format!("exclude = [{}]", quoted(file)))
}
