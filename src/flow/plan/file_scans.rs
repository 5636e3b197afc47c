//! Runs the policy's programs on plans that already exist.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::scans::{self, ScanSubject, ScannableBase};
use crate::config::DIR;
use crate::flow::select::{self, Checkout, PlanFile, Selection};
use crate::host::copy::{CopyExtent, WorkingCopy};
use crate::host::environment::Environment;
use crate::host::git::TreeListing;
use crate::host::scanner::{ScanTarget, ScannerRunner};
use crate::host::scratch::{PlanJsonFile, ScratchDir};
use crate::judge::{HeadPlan, PlannedRoot};
use crate::scan::Baseline;

/// A root that was read from a file, with what its scanners need.
pub struct ReadRoot<'a> {
    pub root: PlannedRoot<'a>,
    pub file: &'a PlanFile,
    pub json: Option<PlanJsonFile>,
    pub base_json: Option<PlanJsonFile>,
}

/// Scans each root that has a complete plan, and stores the results in the root.
pub fn scan(
    selection: &Selection,
    environment: &Environment,
    scratch: &ScratchDir,
    roots: &mut [ReadRoot<'_>],
) -> Result<()> {
    let is_due = |read: &&mut ReadRoot<'_>| matches!(&read.root.head, HeadPlan::Planned(plan) if scans::is_wanted(selection, plan));
    let mut due: Vec<&mut ReadRoot<'_>> = roots.iter_mut().filter(is_due).collect();
    if due.is_empty() {
        return Ok(());
    }
    let repo_root = place_to_run(selection, environment, scratch)?;
    let dirs: Vec<String> = due.iter().map(|read| read.file.dir_to_scan()).collect();
    let mut subjects = Vec::new();
    for (read, dir) in due.iter().zip(&dirs) {
        let head = ScanTarget { repo_root: &repo_root, dir, plan: read.json.as_ref(), source: None, unit: None };
        let base = match &read.base_json {
            Some(json) if read.root.base.whole_plan().is_some() => {
                Baseline::Known(ScannableBase::PlanOnly(ScanTarget { plan: Some(json), ..head }))
            }
            _ => Baseline::Unknown,
        };
        subjects.push(ScanSubject { name: read.file.root.as_ref().map(|root| root.name()), head, base });
    }
    let runner = ScannerRunner { scratch, token: selection.workflow_token.as_deref(), timeout: selection.timeout() };
    let scans = scans::scan_all(selection, &runner, &subjects);
    due.iter_mut().zip(scans).for_each(|(read, scans)| read.root.scans = scans);
    Ok(())
}

/// The directory for scanners to run in: a copy of head or of the checkout, since a scanner may write.
/// Outside a repository, scanners run in the current directory.
fn place_to_run(selection: &Selection, environment: &Environment, scratch: &ScratchDir) -> Result<PathBuf> {
    let place = scratch.fresh_dir()?;
    if let Some(comparison) = &selection.comparison {
        let copy = WorkingCopy::make(
            &comparison.checkout.repo,
            &comparison.on_disk,
            &comparison.listings.head,
            &[],
            CopyExtent::Whole,
            &place,
        )?;
        scans::put_policy_into(&copy, selection)?;
        return Ok(copy.repo_root);
    }
    ensure!(
        selection.job.is_none() || !selection.config.policy.programs().any(|program| program.has_placeholder(DIR)),
        "a scanner reads the root's directory, and the job has no checkout of the pull request. Add a checkout step before plangate's step"
    );
    if select::find_repo_root().is_none() {
        return Ok(std::env::current_dir()?);
    }
    let as_on_disk = TreeListing::default();
    Ok(WorkingCopy::make(
        &Checkout::without_credentials(environment)?.repo,
        &as_on_disk,
        &as_on_disk,
        &[],
        CopyExtent::Whole,
        &place,
    )?
    .repo_root)
}
