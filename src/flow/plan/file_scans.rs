//! Runs the policy's programs on plans that already exist.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::scans::{self, Base, Subject};
use crate::config::DIR;
use crate::flow::select::{self, Checkout, PlanFile, Selection};
use crate::host::copy::{Copy, Extent};
use crate::host::git::Listing;
use crate::host::scanner::{Runner, Target};
use crate::host::scratch::{PlanJson, Scratch};
use crate::judge::{HeadPlan, PlannedRoot};
use crate::scan::Baseline;

/// A root that was read from a file, with what its scanners need.
pub struct ReadRoot<'a> {
    pub root: PlannedRoot<'a>,
    pub file: &'a PlanFile,
    pub json: Option<PlanJson>,
    pub base_json: Option<PlanJson>,
}

pub fn scan(selection: &Selection, scratch: &Scratch, roots: &mut [ReadRoot<'_>]) -> Result<()> {
    let is_due = |read: &&mut ReadRoot<'_>| matches!(&read.root.head, HeadPlan::Planned(plan) if scans::is_wanted(selection, plan));
    let mut due: Vec<&mut ReadRoot<'_>> = roots.iter_mut().filter(is_due).collect();
    if due.is_empty() {
        return Ok(());
    }
    let top = place_to_run(selection, scratch)?;
    let dirs: Vec<String> = due.iter().map(|read| read.file.dir_to_scan()).collect();
    let mut subjects = Vec::new();
    for (read, dir) in due.iter().zip(&dirs) {
        let head = Target { top: &top, dir, plan: read.json.as_ref(), source: None };
        let base = match &read.base_json {
            Some(json) if read.root.base.whole_plan().is_some() => {
                Baseline::Known(Base::PlanOnly(Target { plan: Some(json), ..head }))
            }
            _ => Baseline::Unknown,
        };
        subjects.push(Subject { name: read.file.root.as_ref().map(|root| &root.name), head, base });
    }
    let runner = Runner { scratch, token: selection.workflow_token.as_deref(), timeout: selection.timeout() };
    let scans = scans::scan_all(selection, &runner, &subjects);
    due.iter_mut().zip(scans).for_each(|(read, scans)| read.root.scans = scans);
    Ok(())
}

/// The directory for scanners to run in: a copy of head or of the checkout, since a scanner may write.
/// Outside a repository, scanners run in the current directory.
fn place_to_run(selection: &Selection, scratch: &Scratch) -> Result<PathBuf> {
    let place = scratch.fresh_dir()?;
    if let Some(comparison) = &selection.comparison {
        let copy = Copy::make(
            &comparison.checkout.repo,
            &comparison.on_disk,
            &comparison.listings.head,
            &[],
            Extent::Whole,
            &place,
        )?;
        scans::put_policy_into(&copy, selection)?;
        return Ok(copy.top);
    }
    ensure!(
        selection.job.is_none() || !selection.config.policy.programs().any(|program| program.takes(DIR)),
        "a scanner reads the root's directory, and the job has no checkout of the pull request"
    );
    if select::top().is_none() {
        return Ok(std::env::current_dir()?);
    }
    let as_on_disk = Listing::default();
    Ok(Copy::make(&Checkout::without_credentials()?.repo, &as_on_disk, &as_on_disk, &[], Extent::Whole, &place)?.top)
}
