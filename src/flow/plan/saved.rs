//! Merges the reports that the shards of a matrix job saved. A root that no accepted report covers counts as failed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::flow::select::Selection;
use crate::names::RootName;
use crate::output::json;
use crate::redact::JobOptions;
use crate::report::{Diagnostic, JobFingerprints, Report, RootReport, RootStatus};
use crate::text::error_prose;

const MISSING: &str = "This root's saved report is missing: the matrix job that plans it failed, did not run, or uploaded nothing. Re-run all jobs.";
const STALE: &str =
    "This root's saved report is stale: the pull request or the base branch has a newer commit. Re-run all jobs.";
const OF_TWO_JOBS: &str = "Two jobs have planned this root with different variable files, workspaces or backends, under the same id. Give each job its own `--id`.";

/// Prefixes of environment variables that may differ, since a shard can have its own region or role.
const PREFIXES_THAT_MAY_DIFFER: [&str; 5] = ["ARM_", "AWS_", "CLOUDSDK_", "GOOGLE_", "KUBE_"];

/// The merged reports of all shards.
#[derive(Default)]
pub struct SavedReports {
    pub roots: Vec<RootReport>,
    pub errors: Vec<String>,
    /// The job fingerprints of each accepted report; `None` for a report from release 0.1.
    pub shards: Vec<Option<JobFingerprints>>,
    /// The expected roots that no shard planned, because a shard's own options chose the state of their directory.
    pub replaced_by_options: Vec<RootName>,
}

/// Collects the reports one by one.
#[derive(Default)]
struct ReportMerger {
    saved: SavedReports,
    roots: BTreeMap<RootName, (RootReport, Option<JobFingerprints>)>,
    /// Why a report of a root was not taken.
    refused: BTreeMap<RootName, String>,
}

/// Reads the reports in `paths`, which are files or directories. An expected root without a report counts as failed.
pub fn merge(selection: &Selection, paths: &[PathBuf]) -> SavedReports {
    let mut merge = ReportMerger::default();
    for file in report_files(paths) {
        match read(&file) {
            Ok(report) => merge.add(report, selection),
            Err(error) => merge.saved.errors.push(error_prose(&format!("{}: {error:#}", file.display()))),
        }
    }
    let ReportMerger { mut saved, mut roots, refused } = merge;
    let expected = &selection.coverage.roots;
    for name in expected {
        if roots.values().any(|(root, _)| root.covers(name)) {
            continue;
        }
        let whole_dir = RootName::new(name.dir());
        if !expected.contains(&whole_dir)
            && roots.get(&whole_dir).is_some_and(|(_, job)| job.as_ref().is_none_or(chooses_state))
        {
            saved.replaced_by_options.push(name.clone());
        } else {
            roots.insert(
                name.clone(),
                (failed(name, refused.get(name).or(refused.get(&whole_dir)).map_or(MISSING, String::as_str)), None),
            );
        }
    }
    saved.errors.dedup();
    SavedReports { roots: roots.into_values().map(|(root, _)| root).collect(), ..saved }
}

/// Whether a shard was given an option that chooses the state to plan.
fn chooses_state(job: &JobFingerprints) -> bool {
    ["--backend-config", "--var-file", "--workspace"].iter().any(|option| job.options.contains_key(*option))
}

/// The files that `paths` name, and the JSON files under the directories that they name.
fn report_files(paths: &[PathBuf]) -> Vec<PathBuf> {
    let entries = paths.iter().flat_map(|path| WalkDir::new(path).sort_by_file_name()).flatten();
    let named_or_json =
        entries.filter(|entry| entry.depth() == 0 || entry.path().extension().is_some_and(|end| end == "json"));
    named_or_json.map(walkdir::DirEntry::into_path).filter(|path| path.is_file()).collect()
}

fn read(file: &Path) -> Result<Report> {
    json::read(&std::fs::read(file)?)
}

fn failed(name: &RootName, why: &str) -> RootReport {
    RootReport::new(name, RootStatus::Failed { errors: vec![Diagnostic::from_plangate(why)] })
}

impl ReportMerger {
    /// Takes a report if it is of the same job and the same commits.
    fn add(&mut self, report: Report, selection: &Selection) {
        if let (Some(ours), Some(theirs)) = (&selection.job, &report.job)
            && let Some(option) = differing_option(ours, theirs)
        {
            let why = format!(
                "This root's saved report is another job's: {option} differs. Give the matrix jobs and this job the same options, and re-run all jobs."
            );
            return self.refuse(report, &why);
        }
        self.saved.errors.extend(report.errors.iter().cloned());
        let is_current = match (&report.commits, selection.commits()) {
            (Some(theirs), Some(ours)) => (&theirs.base, &theirs.head) == (&ours.base, &ours.head),
            _ => false,
        };
        if !is_current {
            return self.refuse(report, STALE);
        }
        for root in report.roots {
            self.add_root(root, report.job.clone());
        }
        self.saved.shards.push(report.job);
    }

    /// Remembers why the report's roots were not taken.
    fn refuse(&mut self, report: Report, why: &str) {
        self.refused.extend(report.roots.into_iter().map(|root| (root.found_in.unwrap_or(root.name), why.to_owned())));
    }

    /// Adds a root's report. Of two reports from the same job, the one that fails or blocks more is kept.
    fn add_root(&mut self, mut root: RootReport, job: Option<JobFingerprints>) {
        let severity =
            |root: &RootReport| (root.has_failed(), root.findings.iter().filter(|finding| finding.blocking).count());
        if let Some((known, known_job)) = self.roots.get(&root.name) {
            if known_job.as_ref().zip(job.as_ref()).is_some_and(|(one, other)| one.options != other.options) {
                root = failed(&root.name, OF_TWO_JOBS);
            }
            if severity(&root) <= severity(known) {
                return;
            }
        }
        self.roots.insert(root.name.clone(), (root, job));
    }
}

/// The first option in which a shard differs from the merging job. The merging job runs no engine, so it need not
/// repeat the shards' options, but the options that it has must match.
fn differing_option(ours: &JobOptions, theirs: &JobFingerprints) -> Option<String> {
    if theirs.id != ours.id && theirs.id != "default" {
        return Some("--id".into());
    }
    for (name, fingerprint) in ours.option_fingerprints() {
        let differs = match theirs.options.get(&name) {
            _ if PREFIXES_THAT_MAY_DIFFER.iter().any(|prefix| name.starts_with(prefix)) => false,
            Some(Some(theirs)) => *theirs != fingerprint,
            // A hidden setting cannot be compared, so only the id can vouch for it.
            Some(None) if name == "--backend-config" && theirs.id != ours.id => return Some("--id".into()),
            Some(None) => false,
            None => name.starts_with("--") && name != "--config",
        };
        if differs {
            return Some(name);
        }
    }
    None
}
