//! Splits the roots over an Actions matrix, and puts the jobs' saved reports together again.

use std::collections::BTreeMap;
use std::path::PathBuf;

use walkdir::WalkDir;

use super::survey::Survey;
use crate::output::json;
use crate::plan::Diagnostic;
use crate::report::{Report, RootReport, Status};
use crate::source::Pick;
use crate::text::error_prose;

/// At most `most` shards, none empty.
pub fn split(picks: &[Pick], most: usize) -> Vec<Vec<Pick>> {
    // A deleted root may be a new one under another name, which shows only when both are planned together.
    let any_deleted = picks.iter().any(|pick| pick.head.is_none());
    let (together, alone): (Vec<Pick>, Vec<Pick>) =
        picks.iter().cloned().partition(|pick| any_deleted && (pick.head.is_none() || pick.base.is_none()));
    let units: Vec<Vec<Pick>> =
        alone.into_iter().map(|pick| vec![pick]).chain(any_deleted.then_some(together)).collect();
    let count = units.len().min(most);
    let mut shards = vec![Vec::new(); count];
    units.into_iter().enumerate().for_each(|(at, unit)| shards[at % count].extend(unit));
    shards
}

/// A root that no current report covers has failed.
pub fn merge(survey: &Survey<'_>, paths: &[PathBuf]) -> Report {
    let mut report = survey.report();
    let mut roots: BTreeMap<String, RootReport> = BTreeMap::new();
    let mut stale = Vec::new();
    let entries = paths.iter().flat_map(|path| WalkDir::new(path).sort_by_file_name()).flatten();
    for file in entries.filter(|entry| {
        entry.path().is_file() && (entry.depth() == 0 || entry.path().extension().is_some_and(|end| end == "json"))
    }) {
        let saved = std::fs::read(file.path()).map_err(anyhow::Error::from).and_then(|bytes| json::read(&bytes));
        let saved = match saved {
            Ok(saved) => saved,
            Err(error) => {
                report.errors.push(error_prose(&format!("{}: {error:#}", file.path().display())));
                continue;
            }
        };
        report.errors.extend(saved.errors);
        let commits = &survey.revisions.commits;
        if saved.commits.is_none_or(|theirs| (&theirs.base, &theirs.head) != (&commits.base, &commits.head)) {
            stale.extend(saved.roots.into_iter().map(|root| root.name));
            continue;
        }
        // Of two reports on one root, the graver stands.
        let gravity =
            |root: &RootReport| (root.has_failed(), root.findings.iter().filter(|finding| finding.blocking).count());
        for root in saved.roots {
            if roots.get(&root.name).is_none_or(|known| gravity(&root) > gravity(known)) {
                roots.insert(root.name.clone(), root);
            }
        }
    }
    for pick in &survey.picks {
        let why = match stale.contains(&pick.name) {
            true => "Its saved report is stale: it is of another base or head commit. Re-run all jobs.",
            false => {
                "Its saved report is missing: its shard failed, did not run, or uploaded nothing. Re-run all jobs."
            }
        };
        roots
            .entry(pick.name.clone())
            .or_insert_with(|| RootReport::new(&pick.name, Status::Failed { errors: vec![Diagnostic::own(why)] }));
    }
    report.errors.dedup();
    Report { roots: roots.into_values().collect(), ..report }
}
