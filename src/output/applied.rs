//! What `apply` says first: whether it is done, what became of each root, and the next step.

use super::document::{DocumentBlock, Inline, Line, Tone, prose, strong};
use super::header;
use super::view::{ThreadLink, View};
use crate::report::{Report, RootApplyResult, RootReport, Totals};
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

    if failed > 0 {
        line.push(prose(" A root that failed may have been applied in part, which is not counted."));
    }

    let mut blocks = vec![DocumentBlock::Heading(tone, title), DocumentBlock::Paragraph(line)];
    blocks.extend(next_steps(report, outcome, view).into_iter().map(DocumentBlock::Paragraph));
    blocks
}

fn next_steps(report: &Report, outcome: Outcome, view: &View) -> Vec<Line> {
    let mut steps = Vec::new();
    if outcome == Outcome::Incomplete {
        steps.push(vec![prose(
            "Fix the error below and run the job again, or merge a fix. That applies only the rest.",
        )]);
    }
    let denied = report.summary().denied;
    if denied > 0 {
        let findings = count(denied, "finding");
        steps.push(vec![prose(format!(
            "No label can approve {findings}, marked as denied. Merge a change that avoids that."
        ))]);
    } else if let Some(ThreadLink { name, url }) = view.approve_on.clone() {
        let labels = code_list(report.approvals.iter().map(|approval| &approval.label), 3);
        let noun = if report.approvals.len() == 1 { "label" } else { "labels" };
        steps.extend(header::why_label_did_not_count(&report.approvals).into_iter().map(|why| vec![prose(why)]));
        let place = match url {
            Some(url) => Inline::Link(name, url),
            None => prose(name),
        };
        let ask = format!("To approve what is listed, add the {noun} {labels} to ");
        steps.push(vec![prose(ask), place, prose(", and run the job again.")]);
    }
    steps
}

/// What `apply` did with the root, for the table of roots. Returns `None` outside an apply.
pub fn result(root: &RootReport) -> Option<Inline> {
    Some(match root.result? {
        RootApplyResult::Applied => prose("applied"),
        RootApplyResult::AppliedEarlier => prose("applied earlier"),
        RootApplyResult::Unchanged => prose("no changes"),
        RootApplyResult::Failed => strong("failed"),
        RootApplyResult::Refused => strong("refused"),
        RootApplyResult::Skipped => strong("skipped"),
        RootApplyResult::LeftOut => prose("left out"),
    })
}
