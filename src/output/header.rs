//! The header of a review: the verdict, the totals and the next step. Its length is bounded, since it is never cut.

use super::approvals;
use super::document::{DocumentBlock, Line, Tone, prose, strong};
use super::view::ReportKind;
use crate::names::RuleId;
use crate::report::{Approval, Summary, Totals, WorstLoss};
use crate::text::{clip, code, count};
use crate::verdict::Outcome;

/// `root` is the name to put before the totals, if the report has only one root.
pub fn header(
    summary: &Summary,
    approvals: &[Approval],
    verdict: Outcome,
    root: Option<&str>,
    report_kind: ReportKind,
) -> Vec<DocumentBlock<'static>> {
    let (tone, title) = title(summary, verdict, report_kind);
    let sign = match tone {
        Tone::Good => "✅",
        Tone::Bad => "🛑",
        Tone::Unsure => "⚠️",
    };
    let mut line: Line = Vec::new();
    line.extend(root.filter(|root| *root != ".").map(|root| prose(format!("{}: ", code(&clip(root, 80))))));
    line.extend([strong(totals(summary.totals)), prose(if summary.complete { "." } else { ", as far as is known." })]);
    if summary.outputs > 0 && summary.totals == Totals::default() {
        line.push(prose(format!(" Only {} would change.", count(summary.outputs, "output"))));
    }
    let mut blocks = vec![DocumentBlock::Heading(tone, format!("{sign} {title}")), DocumentBlock::Paragraph(line)];
    if report_kind == ReportKind::Gate {
        blocks.extend(
            next_steps(summary, approvals, verdict).into_iter().map(|step| DocumentBlock::Paragraph(vec![prose(step)])),
        );
    }
    blocks
}

/// The verdict as one line of plain text, for the commit status. GitHub refuses emoji there.
pub fn status_description(summary: &Summary, approvals: &[Approval], verdict: Outcome) -> String {
    // The status has no room for names, and the comment has them.
    let (_, title) = title(&Summary { worst_loss: None, ..summary.clone() }, verdict, ReportKind::Gate);
    let waiting = Vec::from_iter(approvals.iter().filter(|approval| !approval.approved));
    match verdict == Outcome::Blocked && summary.denied == 0 && !waiting.is_empty() {
        true => format!("{title}. {}", approvals::missing_in_short(&waiting)),
        false => title,
    }
}

/// The totals in the engine's words, such as "1 to add, 0 to change, 2 to destroy".
pub fn totals(totals: Totals) -> String {
    let always_listed = [(totals.add, "add"), (totals.change, "change"), (totals.destroy, "destroy")];
    let listed_unless_zero = [(totals.import, "import"), (totals.moves, "move"), (totals.forget, "forget")];
    let counts = always_listed.into_iter().chain(listed_unless_zero.into_iter().filter(|(n, _)| *n > 0));
    counts.map(|(n, verb)| format!("{n} to {verb}")).collect::<Vec<_>>().join(", ")
}

fn title(summary: &Summary, verdict: Outcome, report_kind: ReportKind) -> (Tone, String) {
    let harm = harm_phrase(summary);
    let others = summary.gated_others - summary.harm.gated_losses;
    let findings = |n, noun| match (verdict, summary.denied, n) {
        (Outcome::Blocked, 0, 1) => format!("{} needs approval", count(n, noun)),
        (Outcome::Blocked, 0, _) => format!("{} need approval", count(n, noun)),
        _ => count(n, noun),
    };
    let gated = match (summary.gated_destroys + summary.harm.gated_losses, others) {
        (0, others) => findings(others, "finding"),
        (_, 0) if loses_anything(summary) => harm.clone(),
        (_, 0) if verdict == Outcome::Blocked => format!("{harm}, which loses nothing but needs approval"),
        (_, 0) => format!("{harm}, and nothing is lost"),
        (_, others) => format!("{harm}, and {}", findings(others, "other finding")),
    };
    match (verdict, report_kind) {
        (Outcome::Incomplete, _) => match (summary.failed_roots, summary.roots) {
            (0, _) => (Tone::Unsure, "Incomplete: the review could not finish".into()),
            (_, 1) => (Tone::Unsure, "Incomplete: the plan failed or is not complete".into()),
            (failed, roots) => (Tone::Unsure, format!("Incomplete: no complete plan for {failed} of {roots} roots")),
        },
        (_, ReportKind::Drift) if summary.is_empty() => (Tone::Good, "No drift".into()),
        (_, ReportKind::Drift) => (Tone::Unsure, "Drift: what is deployed differs from the default branch".into()),
        _ if summary.roots == 0 && summary.is_empty() => (Tone::Good, "No changes: no root is affected".into()),
        _ if summary.is_empty() => (Tone::Good, "No changes".into()),
        (_, ReportKind::Plain) if loses_anything(summary) => (Tone::Bad, harm),
        (_, ReportKind::Plain) if summary.totals.destroy > 0 && others == 0 => {
            (Tone::Good, format!("{harm}, and nothing is lost"))
        }
        (Outcome::Pass, ReportKind::Plain) => (Tone::Good, "Nothing would be destroyed".into()),
        (_, ReportKind::Plain) => (Tone::Bad, format!("Needs a look: {}", count(summary.gated_others, "finding"))),
        (Outcome::Blocked, _) => (Tone::Bad, format!("Blocked: {gated}")),
        (Outcome::Approved, _) => (Tone::Good, format!("Approved: {gated}")),
        (Outcome::Pass, _) if loses_anything(summary) => {
            (Tone::Good, format!("Passed: {harm}, which the config allows"))
        }
        (Outcome::Pass, _) if summary.totals.destroy > 0 => {
            (Tone::Good, format!("Passed: {harm}, and nothing is lost"))
        }
        (Outcome::Pass, _) => (Tone::Good, "Passed: nothing would be destroyed".into()),
    }
}

/// The number of destroys that are not routine.
fn real_destroys(Summary { totals, harm, .. }: &Summary) -> usize {
    totals.destroy.saturating_sub(harm.redeploys + harm.routine_deletes)
}

fn loses_anything(summary: &Summary) -> bool {
    real_destroys(summary)
        + summary.harm.losing_data
        + summary.harm.overwritten
        + summary.harm.orphaned
        + summary.harm.unmanaged
        > 0
}

/// Counts the losses and then the routine changes, and names the worst loss, as in "3 resources would be destroyed,
/// including `aws_db_instance.orders`, and 2 would be redeployed".
fn harm_phrase(summary: &Summary) -> String {
    let mut fates = [
        (real_destroys(summary), "be destroyed", &[RuleId::DELETE, RuleId::REPLACE][..]),
        (summary.harm.losing_data, "lose data", &[RuleId::HARMFUL_UPDATE]),
        (summary.harm.overwritten, "be overwritten", &[RuleId::OVERWRITE]),
        (summary.harm.orphaned, "be left behind", &[RuleId::ORPHANED_OBJECT]),
        (summary.harm.unmanaged, "be left unmanaged", &[RuleId::ORPHANED_ROOT, RuleId::BACKEND_CHANGED]),
        (summary.harm.redeploys, "be redeployed", &[]),
        (summary.harm.routine_deletes, "be removed", &[]),
    ];
    let worst_among = |rules: &[RuleId]| summary.worst_loss.as_ref().filter(|worst| rules.contains(&worst.rule));
    fates.sort_by_key(|(_, _, rules)| worst_among(rules).is_none());
    let mut clauses: Vec<String> = Vec::new();
    for (n, fate, rules) in fates.into_iter().filter(|(n, ..)| *n > 0) {
        let name = |worst: &WorstLoss| {
            code(&worst.address) + &worst.root.as_ref().map_or(String::new(), |root| format!(" in {}", code(root)))
        };
        clauses.push(match worst_among(rules) {
            Some(worst) if n > 1 => format!("{n} resources would {fate}, including {}", name(worst)),
            Some(worst) if worst.rule == RuleId::REPLACE => format!("{} would be destroyed and recreated", name(worst)),
            Some(worst) => format!("{} would {fate}", name(worst)),
            None => {
                format!("{} would {fate}", count(n, if clauses.is_empty() { "resource" } else { "other resource" }))
            }
        });
    }
    let last = clauses.pop().unwrap_or_default();
    if clauses.is_empty() { last } else { format!("{}, and {last}", clauses.join(", ")) }
}

/// Paragraphs that say what to do next, and who has approved.
fn next_steps(summary: &Summary, approvals: &[Approval], verdict: Outcome) -> Vec<String> {
    if verdict == Outcome::Incomplete {
        return vec!["Fix the error and run the review again. An incomplete review cannot be approved.".into()];
    }
    let mut steps = Vec::from_iter(approvals::why_label_did_not_count(approvals));
    match summary.denied {
        0 => steps.extend(approvals::still_needed(approvals)),
        denied => steps.push(format!(
            "Nobody can approve the {} marked as denied. Take that change out of the pull request.",
            if denied == 1 { "finding".into() } else { count(denied, "finding") }
        )),
    }
    let closing = (verdict == Outcome::Approved).then(|| "It can be merged.".to_owned());
    let sentences = Vec::from_iter(approvals::who_approved(approvals).into_iter().chain(closing));
    steps.extend((!sentences.is_empty()).then(|| sentences.join(" ")));
    steps
}
