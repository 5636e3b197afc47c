//! What `apply` says first: whether it is done, what became of each root, and the next step.

use super::approvals;
use super::document::{DocumentBlock, Inline, Line, Tone, prose, strong};
use super::view::{ApprovalPlace, ThreadLink, View};
use crate::report::{Report, RootApplyResult, RootReport, RootState, Totals};
use crate::text::{code, code_list, count};
use crate::verdict::Outcome;

pub fn header(report: &Report, outcome: Outcome, view: &View) -> Vec<DocumentBlock<'static>> {
    let roots_with = |result| report.roots.iter().filter(move |root| root.result == Some(result));
    let (applied, failed) = (roots_with(RootApplyResult::Applied).count(), roots_with(RootApplyResult::Failed).count());
    let (tone, title) = match outcome {
        Outcome::Incomplete if failed > 0 => (Tone::Unsure, format!("⚠️ Apply failed in {}", count(failed, "root"))),
        Outcome::Incomplete => (Tone::Unsure, "⚠️ The apply could not finish".into()),
        Outcome::Blocked if report.roots.is_empty() => (Tone::Bad, "🛑 Apply refused".into()),
        Outcome::Blocked => (Tone::Bad, "🛑 Apply refused: not all of it was reviewed and approved".into()),
        _ if applied == 0 => (Tone::Good, "✅ Nothing to apply".into()),
        _ => (Tone::Good, format!("✅ Applied {}", count(applied, "root"))),
    };
    let Totals { add, change, destroy, .. } = roots_with(RootApplyResult::Applied).map(|root| root.totals).sum();
    let mut line = match (applied, failed) {
        (0, 0) => vec![strong("No state was changed")],
        (0, _) => vec![strong("No root was applied in full")],
        _ => vec![strong(format!("{add} added, {change} changed, {destroy} destroyed"))],
    };
    let commit = report.commits.as_ref().and_then(|commits| commits.head.get(..7));
    line.push(prose(commit.map_or(".".into(), |commit| format!(" for the commit {}.", code(commit)))));

    if roots_with(RootApplyResult::Failed).any(|root| root.state != Some(RootState::Waiting)) {
        line.push(prose(" A root that failed may have been applied in part."));
    }

    let mut blocks = vec![DocumentBlock::Heading(tone, title), DocumentBlock::Paragraph(line)];
    blocks.extend(next_steps(report, outcome, view).into_iter().map(DocumentBlock::Paragraph));
    blocks
}

fn next_steps(report: &Report, outcome: Outcome, view: &View) -> Vec<Line> {
    let mut steps = Vec::new();
    let has_lost_state = |root: &&RootReport| root.has_failed() && root.state == Some(RootState::Unknown);
    let lost = Vec::from_iter(report.roots.iter().filter(has_lost_state).map(|root| &root.name));
    if !lost.is_empty() {
        steps.push(vec![prose(format!(
            "The state of {} may lack what was just applied, so plangate applies nothing more there until you confirm that the state is repaired. First put what was created into the state, with `terraform state push` or by importing it.",
            code_list(&lost, 5)
        ))]);
    }
    if outcome == Outcome::Incomplete && (!report.errors.is_empty() || report.summary().failed_roots > lost.len()) {
        steps.push(vec![prose(
            "Fix the error below and run the job again, or merge a fix. The next run applies only what is left.",
        )]);
    }
    let denied = report.summary().denied;
    if denied > 0 {
        let findings = count(denied, "finding");
        steps.push(vec![prose(format!(
            "Nobody can approve {findings} marked as denied. Merge a change that removes the cause."
        ))]);
    }
    let so_far = [approvals::why_label_did_not_count(&report.approvals), approvals::reviews_so_far(&report.approvals)];
    steps.extend(so_far.into_iter().flatten().map(|text| vec![prose(text)]));
    for ApprovalPlace { thread, labels, roots } in &view.approve_on {
        let listed = Vec::from_iter(roots.iter().filter(|name| report.roots.iter().any(|root| root.name == **name)));
        let purpose = match listed.iter().all(|name| lost.contains(name)) {
            true => format!("Once the state of {} is repaired", code_list(&listed, 5)),
            false => format!("To approve what is listed for {}", code_list(&listed, 5)),
        };
        let (before, after) = approvals::how_to_approve_after_merge(labels);
        let (ask, rest) = (prose(format!("{purpose}, {before}")), prose(format!("{after}, and run the job again.")));
        steps.extend((!listed.is_empty()).then(|| vec![ask, link(thread), rest]));
    }
    let status = |issue| {
        vec![prose("Each root that is not fully applied is listed in "), link(issue), prose(", with its next step.")]
    };
    steps.extend(view.status_issue.as_ref().map(status));
    steps
}

fn link(ThreadLink { name, url }: &ThreadLink) -> Inline {
    url.as_ref().map_or_else(|| prose(name), |url| Inline::Link(name.clone(), url.clone()))
}

/// What `apply` did with the root, for the table of roots. Returns `None` outside an apply.
pub fn result(root: &RootReport) -> Option<Inline> {
    Some(match root.result? {
        RootApplyResult::Applied => prose("applied"),
        RootApplyResult::AppliedEarlier => prose("applied earlier"),
        RootApplyResult::Unchanged => prose("no changes"),
        RootApplyResult::Failed => strong("failed"),
        RootApplyResult::Refused => strong("refused"),
        RootApplyResult::Skipped => strong("waiting"),
        RootApplyResult::LeftOut => prose("left out"),
    })
}
