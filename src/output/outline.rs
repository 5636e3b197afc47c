//! What a report shows below its header, in order: the dangerous things first and never folded.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use super::causes::{self, Cause};
use super::document::{Cell, Line, prose, strong};
use super::engine_warnings::{self, diagnostic};
use super::item::{Content, Item, Need, Part, Section};
use super::view::{View, Voice};
use super::{applied, changes, cost, effects, findings, header, scans};
use crate::plan::Action;
use crate::report::{Difference, Finding, FixKind, Origin, Report, RootReport, RootResult, Status, Totals};
use crate::text::{code, code_list, count, visible};

pub fn outline(report: &Report, view: &View) -> Vec<Section> {
    let Gated { tables, in_full, summarised } = gated(report, view);
    let is_summed_up = summarised > 0 || report.roots.iter().any(|root| !root.edits.is_empty());
    let open = |parts| Section { fold: None, prominent: true, is_summed_up, parts };
    let folded = |title: &str, n: usize, prominent, parts| Section {
        fold: Some(format!("{title} ({n})")),
        prominent,
        is_summed_up,
        parts,
    };
    let by_origin = |title: &str, origin| {
        let (mut parts, n) = changes::parts(report, origin);
        parts.splice(0..0, (origin == Origin::PreExisting).then(|| findings::warnings(report, view, true)));
        folded(title, n, origin != Origin::PreExisting, parts)
    };
    let differences =
        |title: &str, noun, prominent, pick: fn(&RootReport) -> &Vec<Difference>, verb: fn(Action) -> String| {
            let part = |root: &RootReport| Part {
                title: (report.roots.len() > 1).then(|| vec![prose(format!("In {}:", code(&root.name)))]),
                items: pick(root)
                    .iter()
                    .map(|difference| changes::difference(difference, &verb(difference.action), noun))
                    .collect(),
                ..Part::default()
            };
            folded(
                title,
                report.roots.iter().map(|root| pick(root).len()).sum(),
                prominent,
                report.roots.iter().map(part).collect(),
            )
        };
    let attributed =
        report.roots.iter().flat_map(|root| &root.changes).any(|change| change.origin != Origin::Unattributed);
    let hints = fixes(report, true);
    let only_outputs = report.summary().totals == Totals::default();
    let warnings = engine_warnings::arrange(&shared_by(report, |root| &root.warnings), report, view);
    let scans = scans::arrange(report, view);
    vec![
        open(vec![errors(report, view)]),
        open(tables),
        open(vec![scans.gated]),
        open(vec![roots(report), config_blocks(report), fixes(report, false)]),
        open(vec![
            findings::warnings(report, view, false),
            scans.warnings,
            scans.counts,
            notes(report),
            warnings.unfolded,
        ]),
        open(cost::parts(report)),
        folded("Each destroy in full", summarised, false, vec![in_full]),
        by_origin(
            if view.voice == Voice::Apply { "Changes" } else { "Changes from this pull request" },
            Origin::PullRequest,
        ),
        by_origin(if attributed { "Unattributed changes" } else { "Changes" }, Origin::Unattributed),
        folded("More findings of the scanners", scans.folded_count, false, vec![scans.folded]),
        by_origin("Already pending on the base branch", Origin::PreExisting),
        differences(
            "Pending on the base branch, and cancelled by this pull request",
            "cancelled change",
            true,
            |root| &root.cancelled,
            |action| format!("no longer: {}", changes::verb(action)),
        ),
        differences("Outputs", "output", only_outputs, |root| &root.outputs, |action| action.name().to_owned()),
        differences(
            "Changed outside the engine",
            "drifted resource",
            false,
            |root| &root.drift,
            |action| if action == Action::Delete { "deleted" } else { "changed" }.to_owned(),
        ),
        folded("More warnings of the engine", warnings.folded.items.len(), false, vec![warnings.folded]),
        Section { fold: Some("Keep a removed resource".into()), prominent: false, is_summed_up, parts: vec![hints] },
        open(vec![scope(report)]),
    ]
}

struct Gated {
    /// The one with the worst finding first.
    tables: Vec<Part>,
    /// The findings that a row only sums up, and their number.
    in_full: Part,
    summarised: usize,
}

fn gated(report: &Report, view: &View) -> Gated {
    let causes = causes::causes(report);
    let findings_of = |wanted: fn(&Cause<'_>) -> bool| -> HashSet<*const Finding> {
        causes.iter().filter(|cause| wanted(cause)).flat_map(Cause::findings).map(std::ptr::from_ref).collect()
    };
    let (in_rows, summarised) = (findings_of(|_| true), findings_of(|cause| !effects::is_told_in_full(cause)));
    let stands_alone = |finding: &Finding| !finding.is_scanners() && !in_rows.contains(&std::ptr::from_ref(finding));
    let alone = findings::table(report, view, [Need::Gated, Need::Gated, Need::GatedDetail], stands_alone);
    let mut tables = vec![effects::table(&causes, report, view), alone];

    let others =
        report.all_findings().filter(|finding| (finding.blocking || finding.is_destroy()) && stands_alone(finding));
    if others.map(|finding| (finding.blocking, finding.harm)).max() > causes.first().and_then(Cause::weight) {
        tables.reverse();
    }
    let needs = [Need::Listed, Need::Listed, Need::GatedWhole];
    let in_full = findings::table(report, view, needs, |finding| summarised.contains(&std::ptr::from_ref(finding)));
    Gated { tables, in_full, summarised: summarised.len() }
}

fn bullet(line: Line, need: Need, noun: &'static str) -> Item {
    Item { content: Content::Bullet(line), needs: [need, need, Need::Whole], stands_for: (1, noun) }
}

fn part(items: impl IntoIterator<Item = Item>) -> Part {
    Part { items: items.into_iter().collect(), ..Part::default() }
}

fn shared<'a, T: PartialEq>(report: &'a Report, pick: impl Fn(&'a RootReport) -> &'a [T]) -> Vec<(&'a T, String)> {
    shared_by(report, pick).into_iter().map(|(thing, roots)| (thing, code_list(roots, 10))).collect()
}

/// Each thing once, with the roots that have it.
fn shared_by<'a, T: PartialEq>(
    report: &'a Report,
    pick: impl Fn(&'a RootReport) -> &'a [T],
) -> Vec<(&'a T, Vec<&'a str>)> {
    let mut things: Vec<(&T, Vec<&str>)> = Vec::new();
    for root in &report.roots {
        for thing in pick(root) {
            // A repeat is near, and a search of them all would be slow where there are thousands.
            match things.iter_mut().rev().take(200).find(|(known, _)| *known == thing) {
                Some((_, roots)) => roots.extend((roots.last() != Some(&&*root.name)).then_some(&*root.name)),
                None => things.push((thing, vec![&root.name])),
            }
        }
    }
    things
}

fn in_roots(report: &Report, roots: &str) -> String {
    if report.roots.len() > 1 { format!("In {roots}: ") } else { String::new() }
}

fn errors(report: &Report, view: &View) -> Part {
    let own = report.errors.iter().map(|error| Content::Bullet(vec![prose(error)]));
    let engine = shared(report, RootReport::errors)
        .into_iter()
        .map(|(error, roots)| diagnostic(vec![strong("Error"), prose(format!(" in {roots}"))], error, view));
    let item = |(at, content)| {
        let need = if at == 0 { Need::FirstError } else { Need::Error };
        Item { content, needs: [need, need, Need::GatedWhole], stands_for: (1, "error") }
    };
    part(own.chain(engine).enumerate().map(item))
}

fn notes(report: &Report) -> Part {
    let of_roots = shared(report, |root| &root.notes).into_iter().map(|(note, roots)| in_roots(report, &roots) + note);
    part(report.notes.iter().cloned().chain(of_roots).map(|note| bullet(vec![prose(note)], Need::Warning, "note")))
}

fn fixes(report: &Report, hints: bool) -> Part {
    let wanted =
        shared(report, |root| &root.fixes).into_iter().filter(|(fix, _)| (fix.kind == FixKind::Removed) == hints);
    part(wanted.map(|(fix, roots)| {
        let lines = fix.blocks.join("\n\n").lines().map(|line| visible(line).into_owned()).collect();
        let content = Content::Snippet(vec![prose(in_roots(report, &roots) + &fix.message)], "hcl", lines);
        Item {
            content,
            needs: [if hints { Need::Aside } else { Need::Fix }; 3],
            stands_for: (fix.blocks.len(), "suggested block"),
        }
    }))
}

fn config_blocks(report: &Report) -> Part {
    let blocks: BTreeSet<&str> = report.all_findings().filter_map(|finding| finding.config.as_deref()).collect();
    part(blocks.into_iter().map(|block| {
        let lead = prose("To have it planned, check that this is how it is applied, and add it to `.plangate.hcl`:");
        let content =
            Content::Snippet(vec![lead], "hcl", block.lines().map(|line| visible(line).into_owned()).collect());
        Item { content, needs: [Need::Fix; 3], stands_for: (1, "suggested block") }
    }))
}

fn is_quiet(root: &RootReport) -> bool {
    matches!(root.status, Status::Planned)
        && root.result.is_none()
        && root.changes.is_empty()
        && root.findings.is_empty()
        && root.outputs.is_empty()
}

fn roots(report: &Report) -> Part {
    let mut roots: Vec<&RootReport> = report
        .roots
        .iter()
        .filter(|root| root.result.is_some() || (report.roots.len() > 1 && !is_quiet(root)))
        .collect();
    let worst = |root: &RootReport| root.findings.iter().map(|finding| (finding.blocking, finding.harm)).max();
    // An apply's are in its order.
    if roots.iter().all(|root| root.result.is_none()) {
        roots.sort_by_key(|root| Reverse((root.has_failed(), worst(root), root.totals.destroy)));
    }
    let with_reasons = roots.iter().any(|root| root.reason.is_some());
    let item = |root: &&RootReport| {
        let gated = root.findings.iter().filter(|finding| finding.blocking).count();
        let result = match (root.has_failed(), gated) {
            (true, _) => strong("failed"),
            (false, 0) => prose("ok"),
            (false, gated) => strong(format!("{gated} gated")),
        };
        let result = applied::result(root).unwrap_or(result);
        let plan = match root.status {
            _ if root.result == Some(RootResult::AppliedEarlier) => String::new(),
            Status::NotPlanned => "not planned".to_owned(),
            Status::Failed { .. } if root.changes.is_empty() => "unknown".to_owned(),
            _ => header::totals(root.totals),
        };
        let reason = with_reasons.then(|| prose(root.reason.clone().unwrap_or_default()));
        let cells: Vec<Cell> = [prose(code(&root.name)), result, prose(plan)]
            .into_iter()
            .chain(reason)
            .map(|inline| vec![vec![inline]])
            .collect();
        let need = if gated > 0 || root.has_failed() { Need::Error } else { Need::Warning };
        Item { content: Content::Row(cells.clone(), cells), needs: [need, need, Need::Whole], stands_for: (1, "root") }
    };
    let columns: &[&str] =
        if with_reasons { &["Root", "Result", "Plan", "Planned because"] } else { &["Root", "Result", "Plan"] };
    Part { title: None, columns, items: roots.iter().map(item).collect() }
}

/// What was planned, and against what.
fn scope(report: &Report) -> Part {
    let quiet: Vec<&str> = report.roots.iter().filter(|root| is_quiet(root)).map(|root| &*root.name).collect();
    let mut sentences = Vec::new();
    match &report.roots[..] {
        [root] if matches!(root.status, Status::NotPlanned) || root.result.is_some() => {}
        [root] => sentences.extend(root.reason.as_ref().map(|reason| format!("Planned because {reason}."))),
        _ if quiet.is_empty() => {}
        _ => sentences.push(format!("No changes in {}: {}.", count(quiet.len(), "root"), code_list(quiet, 30))),
    }
    if let Some(commits) = report.commits.as_ref().filter(|commits| commits.base != commits.head) {
        let [head, base] = [&commits.head, &commits.base].map(|commit| code(commit.get(..7).unwrap_or_default()));
        let edited = if commits.head_is_edited { " and your uncommitted edits" } else { "" };
        sentences.push(format!("Head is {head}{edited}. Compared with {} at {base}.", code(&commits.base_name)));
    }
    let item = |line| Item {
        content: Content::Snippet(vec![prose(line)], "", Vec::new()),
        needs: [Need::Warning, Need::Warning, Need::Whole],
        stands_for: (1, "note"),
    };
    part(Some(sentences.join(" ")).filter(|line| !line.is_empty()).map(item))
}
