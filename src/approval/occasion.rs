//! What the approval logic has to know about the workflow run that asks for a decision.

use super::record::Run;
use crate::config::Policy;
use crate::report::Commits;

pub struct Occasion<'a> {
    /// The job's `--id`.
    pub id: &'a str,
    pub commits: &'a Commits,
    pub run: Run,
    /// The run reviews a commit in the merge queue, not a pull request.
    pub is_queued: bool,
    pub policy: &'a Policy,
    /// The label whose addition started this very run.
    pub label_just_added: Option<&'a str>,
    /// This is `None` for a run that is no review, such as `apply`.
    pub state_options: Option<StateOptions<'a>>,
}

/// The job's options that choose which states it plans.
pub struct StateOptions<'a> {
    pub var_files: &'a [String],
    pub backend_config: &'a [String],
    pub workspace: Option<String>,
    /// The job plans nothing itself, and merges the reports of a matrix's shards.
    pub merges_reports: bool,
}
