//! Reports a state file, a plan file or a `.terraform` directory that the pull request adds.

use super::prelude::*;
use crate::source::is_state_file;

pub static RULE: Rule = Rule {
    id: RuleId::STATE_COMMITTED,
    severity: Severity::Warn,
    summary: "A state or plan file is committed, and can hold secrets.",
    advice: "Remove the file from the branch's history, and change the secrets that it holds.",
    checks: &[RuleCheck::Review(committed)],
};

fn committed(facts: &ReviewFacts<'_>) -> Vec<Observation> {
    let Some(trees) = facts.trees else { return Vec::new() };
    let mut observations: Vec<Observation> = Vec::new();
    for file in trees.base.changed_files(trees.head).into_iter().filter(|file| trees.base.entry(file).is_none()) {
        let (path, why) = match format!("/{file}").find("/.terraform/") {
            Some(at) => (
                format!("{}.terraform", &file[..at]),
                "That directory holds providers, and backend settings that can include credentials",
            ),
            None if is_state_file(file) => (file.to_owned(), "State holds secrets in plain text"),
            None if facts.coverage.committed_plans.iter().any(|plan| plan == file) => {
                (file.to_owned(), "A plan holds the secrets of the state and the variables in plain text")
            }
            None => continue,
        };
        // All files of one `.terraform` directory make a single finding.
        if observations.last().is_some_and(|last| last.cause.identity() == path) {
            continue;
        }
        let message = format!(
            "{} is committed in this pull request. {why}, so remove it, and add it to `.gitignore`.",
            code(&path)
        );
        observations.push(Observation::new(FindingCause::Names(path), message).at(Place::head((file, 1))));
    }
    observations
}
