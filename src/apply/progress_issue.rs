//! Keeps each apply job's progress on the forge: one comment for each, on one closed issue.

use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::progress::ApplyProgress;
use crate::approval::marker;
use crate::host::forge::{Forge, Issue, LastEdit};
use crate::names::ThreadId;
use crate::text::code;

const TITLE: &str = "plangate: what has been applied";
const TEXT: &str = "`plangate apply` notes here how far it has got, and shows here what it refuses of a push that has no pull request. The issue can stay closed.";
const NEEDS: &str =
    "`apply` notes its progress on an issue, so the repository needs issues and the job `issues: write`";
/// A new issue can take a moment to be listed.
const LISTING_WAITS: [Duration; 4] =
    [Duration::ZERO, Duration::from_secs(1), Duration::from_secs(3), Duration::from_secs(10)];

/// One apply job's access to the issue that stores which commits have been applied.
pub struct ProgressIssue<'a> {
    forge: &'a dyn Forge,
    pub issue: Issue,
    /// The job's id and a fingerprint of its directories and states.
    name: String,
}

impl<'a> ProgressIssue<'a> {
    pub fn find(forge: &'a dyn Forge, name: &str) -> Result<Option<Self>> {
        let issue = forge.own_issue(&issue_marker()).context(NEEDS)?;
        Ok(issue.map(|issue| Self { forge, issue, name: name.to_owned() }))
    }

    /// Finds the issue, or creates and closes it if the repository has none.
    pub fn open(forge: &'a dyn Forge, name: &str) -> Result<Self> {
        if let Some(progress_issue) = Self::find(forge, name)? {
            return Ok(progress_issue);
        }
        forge.open_issue(&issue_marker(), TITLE, &format!("{}\n\n{TEXT}", issue_marker())).context(NEEDS)?;
        for wait in LISTING_WAITS {
            std::thread::sleep(wait);
            if let Some(mut progress_issue) = Self::find(forge, name)? {
                progress_issue.issue.is_open = false;
                forge.update_issue(&progress_issue.issue).context(NEEDS)?;
                return Ok(progress_issue);
            }
        }
        bail!("the forge does not list the issue that `apply` has just opened. Run the job again")
    }

    pub fn id(&self) -> ThreadId {
        ThreadId::Issue(self.issue.number)
    }

    /// Reads the job's progress, which is `None` before the job's first run.
    pub fn read(&self) -> Result<Option<ApplyProgress>> {
        let comments = self.forge.own_comments(self.id(), &self.marker())?;
        let Some(comment) = comments.first() else { return Ok(None) };
        let why = match (ApplyProgress::read(&comment.body), self.forge.last_edit(comment)?) {
            (Some(progress), LastEdit::Ours) => return Ok(Some(progress)),
            (_, LastEdit::Newer) => {
                bail!("another run of this job is applying. Give the workflow a `concurrency` group")
            }
            (_, LastEdit::SomeoneElses) => "was edited by someone else",
            (None, LastEdit::Ours) => "is damaged, or of a later release",
        };
        bail!("this job's comment on {} {why}. Delete it, and name the last applied commit with `--base`", self.id())
    }

    pub fn write(&self, progress: &ApplyProgress) -> Result<()> {
        let applied = progress.since.as_ref().map_or("nothing in full".into(), |commit| format!("all up to {commit}"));
        let mut text =
            format!("{}\n{}\n\nThe job {} has applied {applied}.", self.marker(), progress.line(), code(&self.name));
        if let Some(newest) = progress.newest.as_ref().filter(|_| progress.newest != progress.since) {
            text += &format!(" It has begun on {newest}.");
        }
        let own = self.forge.own_comments(self.id(), &self.marker())?;
        self.forge.write_comment(self.id(), &self.marker(), &own, &text).context(NEEDS)
    }

    fn marker(&self) -> String {
        marker(&format!("progress:{}", self.name))
    }
}

fn issue_marker() -> String {
    marker("applies")
}
