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
        doubts.push(
            Doubt::new(format!("{root}\n{file}"), uncovered_file_message(found, is_deleted), remedy(found)).at(place),
        );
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
fn uncovered_file_message(
    UnreviewedChange { root: name, file: found_file, gap }: &UnreviewedChange,
    is_deleted: bool,
) -> String {
    let (root, file) = (code(name), code(found_file));
    match gap {
        CoverageGap::NotLoaded { .. } if is_deleted => format!(
            "{file} is deleted, and no plan shows what becomes of the environment that used it. If you are retiring that environment, run `terraform destroy` in it before you merge. Otherwise its resources keep running. Approve this once the environment is gone, or if nothing used the file."
        ),
        CoverageGap::NotLoaded { setting, proposal } => {
            let place = match (proposal, name.is_empty()) {
                (Some(_), _) => {
                    "as in the block below. If that block names workspaces or backend files, check that they are the ones you use".to_owned()
                }
                (None, true) => {
                    "in the `root` block of the root that uses it. The path is relative to that root".to_owned()
                }
                (None, false) => format!("in the block for the environment of {root} that uses it"),
            };
            format!(
                "{file} changed, and no plan loads it, so plangate cannot tell what the change does. To have it planned, put {} in {}, {place}. If nothing uses the file, list it under `exclude` in a separate pull request, and merge that first.",
                code(setting),
                code(CONFIG_FILE)
            )
        }
        CoverageGap::Stack { deployed_by } => {
            let stack = deployed_by.as_ref().map_or("It is part of a Terraform Stack".into(), |stack| {
                format!("The Terraform Stack in {} deploys it", code(stack))
            });
            format!(
                "{file} changed. {stack}, and plangate cannot plan Stacks. Read the Stack's own plan before you approve. To stop asking about this file, add {} to {}.",
                exclude_setting(found_file),
                code(CONFIG_FILE)
            )
        }
        CoverageGap::Submodule => format!(
            "The submodule {file} now points at another commit or was removed, and the checkout lacks its files, so plangate cannot see what changed. In a workflow, set `submodules: true` on the checkout step. If the submodule holds no Terraform files, put {} in {}.",
            exclude_setting(found_file),
            code(CONFIG_FILE)
        ),
        CoverageGap::EmptySubmodule => format!(
            "{root} reads the submodule {file}, which is not checked out, so its plans lack those files. Check the submodule out; in a workflow, set `submodules: true` on the checkout step."
        ),
        CoverageGap::SubmoduleOnBase => format!(
            "The submodule {file} has roots, and the checkout lacks its commit on the base branch, so plangate would not notice if this pull request deleted a root there. Fetch that commit; in a workflow, set `fetch-depth: 0` on the checkout step."
        ),
        CoverageGap::UndoneInCheckout => format!(
            "This pull request changes {file}, but an uncommitted edit in the job's checkout undoes that change, so no plan shows it. Run the review in a clean checkout, or remove the step that makes the edit."
        ),
        CoverageGap::NonUtf8Name => format!(
            "{file} changed, and its name is not UTF-8, so plangate cannot compare it with the base branch. Rename the file."
        ),
        CoverageGap::NoPlan => format!(
            "{file} changed, and the job has no plan of {root}. Add one, as in {}. If another job reviews that root, give this job an `--id`, which tells plangate that it is one of several.",
            code(&format!("--plan {}", path::join(name.dir(), "tfplan")))
        ),
        CoverageGap::DeletedWithoutPlan => format!(
            "{file} is deleted with its root {root}, and the plan files that this job was given cannot show which resources stay in that root's state. Run `plangate review` on your machine, which reads that state itself."
        ),
        CoverageGap::PlannedWithOtherValues { added } => format!(
            "{file} changed. This pull request also edits `.plangate.hcl` so that {root} loads {}, so the change was not planned with the variable files that the base branch uses. Make the edit to `.plangate.hcl` in a pull request of its own.",
            code(added)
        ),
        CoverageGap::DroppedFromConfig { setting, spelling } => format!(
            "No plan of {root} loads {file}, since this pull request takes it out of `.plangate.hcl`. To have the change planned with it, keep {} for that root.",
            code(&format!("{setting} = [{}]", quoted(spelling)))
        ),
        CoverageGap::Overridden { by } => format!(
            "{file} changed, but this pull request also makes {root} load {}, which overrides the same variables. To have the change planned, take that second file out of `var_files`.",
            code(by)
        ),
    }
}

/// The `exclude` setting that would leave `file` out of reviews, formatted as code.
pub(super) fn exclude_setting(file: &str) -> String {
    code(&format!("exclude = [{}]", quoted(file)))
}
