//! Keeps the apply jobs' progress on the forge: one comment for each job, on one issue.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::ApplyProgress;
use crate::approval::{id_in, marker};
use crate::host::forge::{Comment, Forge, Issue, LastEdit};
use crate::names::ThreadId;
use crate::text::{code, code_list};

const TITLE: &str = "plangate: what has been applied";
const NEEDS: &str = "`apply` saves its progress on an issue. Enable issues in the repository, and give the job the permission `issues: write`";
/// A new issue can take a moment to be listed.
const LISTING_WAITS: [u64; 4] = [0, 1, 3, 10];

/// The issue that stores how far each root has got, with plangate's comments on it as they were last read.
pub struct ProgressIssue<'a> {
    forge: &'a dyn Forge,
    pub issue: Issue,
    pub comments: Vec<Comment>,
}

impl<'a> ProgressIssue<'a> {
    pub fn find(forge: &'a dyn Forge) -> Result<Option<Self>> {
        let Some(issue) = forge.own_issue(&issue_marker()).map_err(|error| error.with_advice(NEEDS))? else {
            return Ok(None);
        };
        let mut found = Self { forge, issue, comments: Vec::new() };
        found.read_comments()?;
        Ok(Some(found))
    }

    /// Finds the issue. If the repository has none, it is created with `text`, and closed.
    pub fn open(forge: &'a dyn Forge, text: &str) -> Result<Self> {
        if let Some(found) = Self::find(forge)? {
            return Ok(found);
        }
        forge.open_issue(&issue_marker(), TITLE, &format!("{}\n\n{text}", issue_marker())).context(NEEDS)?;
        for wait in LISTING_WAITS {
            forge.wait(Duration::from_secs(wait));
            if let Some(mut found) = Self::find(forge)? {
                found.show(text, false)?;
                return Ok(found);
            }
        }
        bail!("the server does not list the issue that `apply` has just opened. Run the job again")
    }

    pub fn id(&self) -> ThreadId {
        ThreadId::Issue(self.issue.number)
    }

    pub fn read_comments(&mut self) -> Result<()> {
        self.comments = self.forge.all_own_comments(self.id())?;
        Ok(())
    }

    /// Sets the issue's text, and whether it is open.
    pub fn show(&mut self, text: &str, is_open: bool) -> Result<()> {
        let body = format!("{}\n\n{text}", issue_marker());
        if (self.issue.body.trim(), self.issue.is_open) == (body.trim(), is_open) {
            return Ok(());
        }
        (self.issue.body, self.issue.is_open) = (body, is_open);
        self.forge.update_issue(&self.issue).context(NEEDS)
    }

    /// The progress of the job called `name`, which is `None` before the job's first run.
    pub fn progress_of(&self, name: &str) -> Result<Option<ApplyProgress>> {
        let comments = self.comments_of(name);
        let Some(comment) = comments.first() else { return Ok(None) };
        let why = match (ApplyProgress::read(&comment.body), self.forge.last_edit(comment)?) {
            (Some(progress), LastEdit::Ours) => return Ok(Some(progress)),
            (_, LastEdit::Newer) => {
                bail!("another run of this job is applying. Give the workflow a `concurrency` group")
            }
            (_, LastEdit::SomeoneElses) => "was edited by someone else",
            (None, LastEdit::Ours) => "is damaged, or was written by a newer release of plangate",
        };
        bail!(
            "this job's comment on {} {why}, so its saved progress cannot be trusted. Delete the comment, and name the last applied commit with `--base`",
            self.id()
        )
    }

    /// The name and the progress of every job that has not given way to another. Nobody has checked who edited these
    /// last, so they must approve nothing.
    pub fn jobs(&self) -> Vec<(&str, ApplyProgress)> {
        let with_name = self
            .comments
            .iter()
            .filter_map(|comment| Some((id_in(comment.marker())?.strip_prefix("progress:")?, comment)));
        let all =
            Vec::from_iter(with_name.filter_map(|(name, comment)| Some((name, ApplyProgress::read(&comment.body)?))));
        let has_given_way = |(name, job): &&(&str, ApplyProgress)| {
            job.is_only_by_hand && all.iter().any(|(other, wider)| other != name && wider.scope.covers(&job.scope))
        };
        all.iter().filter(|job| !has_given_way(job)).cloned().collect()
    }

    /// Saves the progress of the job called `name`. Fails unless the forge still has `saved`, which this run read or
    /// wrote last, so that two runs never apply the same roots at once.
    pub fn save(&mut self, name: &str, progress: &ApplyProgress, saved: Option<&ApplyProgress>) -> Result<()> {
        self.read_comments()?;
        let own = self.comments_of(name);
        let stored = own.first().and_then(|comment| ApplyProgress::read(&comment.body));
        ensure!(
            stored.map(|stored| stored.line()) == saved.map(ApplyProgress::line),
            "another run of this job has begun to apply, so this one stops. Give the workflow a `concurrency` group"
        );
        let since =
            progress.since.as_ref().map_or("no commit yet".into(), |commit| format!("the merges up to {commit}"));
        let dirs = match progress.scope.dirs.is_empty() {
            true => String::new(),
            false => format!(", which applies {},", code_list(&progress.scope.dirs, 5)),
        };
        let text = format!(
            "{}\n{}\n\nThe job {}{dirs} has handled {since}. This comment stores its progress, so do not edit it.",
            progress_marker(name),
            progress.line(),
            code(name)
        );
        self.forge.write_comment(self.id(), &progress_marker(name), &own, &text).context(NEEDS)
    }

    fn comments_of(&self, name: &str) -> Vec<Comment> {
        Comment::with_marker(&self.comments, &progress_marker(name))
    }
}

fn progress_marker(name: &str) -> String {
    marker(&format!("progress:{name}"))
}

fn issue_marker() -> String {
    marker("applies")
}
