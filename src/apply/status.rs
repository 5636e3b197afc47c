//! Writes the text of the issue that lists each root that is not current, why, and the next step.

use super::progress::{ApplyProgress, RootProgress};
use crate::names::RootName;
use crate::output::{StatusRow, how_to_approve_after_merge, status_markdown};
use crate::report::RootState;
use crate::text::capitalised;

/// The issue's text for the progress of all `jobs`. `repository_url` is the repository's address in a browser.
pub fn text(jobs: &[ApplyProgress], repository_url: Option<&str>) -> String {
    let roots = jobs.iter().flat_map(ApplyProgress::not_current);
    let rows = Vec::from_iter(roots.map(|(name, root)| row(name, root, repository_url)));
    status_markdown(&rows, &Vec::from_iter(jobs.iter().filter_map(|job| job.backlog.as_deref())))
}

/// Whether the issue has anything to list, and so has to be open.
pub fn has_entries(jobs: &[ApplyProgress]) -> bool {
    jobs.iter().any(|job| job.backlog.is_some() || job.not_current().next().is_some())
}

fn row<'a>(name: &'a RootName, root: &'a RootProgress, repository_url: Option<&str>) -> StatusRow<'a> {
    StatusRow {
        root: name,
        state: root.state,
        why: root.why.as_deref().unwrap_or("No run has finished this root yet."),
        next_step: next_step(root),
        run_url: repository_url.zip(root.run).map(|(repository, run)| format!("{repository}/actions/runs/{run}")),
    }
}

fn next_step(root: &RootProgress) -> String {
    let approve_on = |place: &str| {
        let (before, after) = how_to_approve_after_merge(&root.labels);
        format!("{before}{place}{after}")
    };
    match (root.state, root.approve_on) {
        (RootState::Current | RootState::Waiting, _) => "Remove the cause, and run the job again for all roots.".into(),
        _ if root.is_off_issue => "Run the job again for all roots. This root's plan is then posted here again, so that you can approve it.".into(),
        (RootState::Failed, _) => "Remove the cause and run the job again, or merge a fix to this root.".into(),
        (RootState::Refused, _) if root.labels.is_empty() => {
            "Nobody can approve this plan. Merge a change that removes the cause.".into()
        }
        (RootState::Refused, Some(number)) => {
            let step = approve_on(&format!("pull request #{number}"));
            format!("{}, and run the job again.", capitalised(&step))
        }
        (RootState::Refused, None) => format!(
            "Read its plan in the comment \"Apply refused\" below. To apply that plan, {} and run the job again. Otherwise, merge a change that makes the plan right.",
            approve_on("this issue")
        ),
        (RootState::Unknown, _) if root.labels.is_empty() => {
            "Wait until that apply has ended, and run the job again. The new run will not apply this root. It only lists what to check in the state, and how to approve the apply afterwards.".into()
        }
        (RootState::Unknown, _) => format!(
            "Check that the state has everything that the apply created, as the comments below describe. Only then {}, and run the job again.",
            approve_on("this issue")
        ),
    }
}
