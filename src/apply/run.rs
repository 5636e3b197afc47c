//! A run of `apply`: its commit, its forge, and where it notes its progress.

use std::cell::RefCell;

use anyhow::{Result, ensure};

use super::progress::ApplyProgress;
use super::progress_issue::ProgressIssue;
use super::push::Push;
use crate::approval::RunContext;
use crate::config::Policy;
use crate::host::ci::CiEnvironment;
use crate::host::forge::Forge;
use crate::report::Commits;

/// One run of `plangate apply`.
pub struct ApplyRun<'a> {
    pub forge: &'a dyn Forge,
    pub ci: &'a CiEnvironment,
    pub push: Push,
    /// The `--id` of the review job whose approvals this run checks.
    pub review_id: &'a str,
    /// The id in the marker of this job's own comments.
    pub comment_id: String,
    pub progress_issue: ProgressIssue<'a>,
    /// The commits that `run_context` reports. Base and head are both the pushed commit.
    commits: Commits,
    /// The progress that this run last read from or wrote to the progress issue.
    saved_progress: RefCell<Option<ApplyProgress>>,
}

impl<'a> ApplyRun<'a> {
    /// Finds or creates the progress issue, and reads the job's progress. `name` distinguishes the job from other apply
    /// jobs.
    pub fn start(
        forge: &'a dyn Forge,
        ci: &'a CiEnvironment,
        push: Push,
        review_id: &'a str,
        name: &str,
    ) -> Result<Self> {
        let progress_issue = ProgressIssue::open(forge, name)?;
        let commits = Commits {
            base: push.commit.clone(),
            base_name: push.branch.clone(),
            head: push.commit.clone(),
            ..Commits::default()
        };
        let saved_progress = RefCell::new(progress_issue.read()?);
        Ok(Self {
            forge,
            ci,
            push,
            review_id,
            comment_id: format!("apply:{name}"),
            progress_issue,
            commits,
            saved_progress,
        })
    }

    pub fn saved_progress(&self) -> Option<ApplyProgress> {
        self.saved_progress.borrow().clone()
    }

    /// Saves progress. Fails if another run has saved some meanwhile, so that two runs never apply the same roots at
    /// once.
    pub fn save_progress(&self, progress: &ApplyProgress) -> Result<()> {
        if self.saved_progress().as_ref() == Some(progress) {
            return Ok(());
        }
        ensure!(
            self.progress_issue.read()? == self.saved_progress(),
            "another run of this job has begun to apply, so this one stops. Give the workflow a `concurrency` group"
        );
        self.progress_issue.write(progress)?;
        self.saved_progress.replace(Some(progress.clone()));
        Ok(())
    }

    /// Describes this run to the approval code. The `id` is that of this job's own comments, not the reviews' `--id`.
    /// The fields that only a review has are left empty.
    pub fn run_context<'o>(&'o self, policy: &'o Policy) -> RunContext<'o> {
        RunContext {
            id: &self.comment_id,
            commits: &self.commits,
            run: Default::default(),
            is_queued: false,
            policy,
            label_just_added: None,
            state_options: None,
        }
    }
}
