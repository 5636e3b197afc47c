//! What a report shows below its header, in order: the dangerous things first and never folded.

use std::cmp::Reverse;

use super::document::{Cell, Line, prose, strong};
use super::item::{Content, Item, Need, Part, Section};
use super::view::View;
use super::{changes, findings, header};
use crate::plan::{Action, Diagnostic};
use crate::report::{Difference, FixKind, Location, Origin, Place, Report, RootReport, Totals};
use crate::text::{code, code_list, count, visible};

pub fn outline(report: &Report, view: &View) -> Vec<Section> {
    let open = |parts| Section { fold: None, prominent: true, parts };
    let folded =
        |title: &str, n: usize, prominent, parts| Section { fold: Some(format!("{title} ({n})")), prominent, parts };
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
    vec![
        open(vec![errors(report, view), roots(report), findings::table(report, view), fixes(report, false)]),
        open(vec![findings::warnings(report, view, false), notes(report), engine_warnings(report, view)]),
        by_origin("Changes from this pull request", Origin::PullRequest),
        by_origin(if attributed { "Unattributed changes" } else { "Changes" }, Origin::Unattributed),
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
        Section { fold: Some("Keep a removed resource".into()), prominent: false, parts: vec![hints] },
        open(vec![scope(report)]),
    ]
}

fn bullet(line: Line, need: Need, noun: &'static str) -> Item {
    Item { content: Content::Bullet(line), needs: [need, need, Need::Whole], stands_for: (1, noun) }
}

fn part(items: impl IntoIterator<Item = Item>) -> Part {
    Part { items: items.into_iter().collect(), ..Part::default() }
}

/// Each thing once, with the roots that have it.
fn shared<'a, T: PartialEq>(report: &'a Report, pick: impl Fn(&'a RootReport) -> &'a [T]) -> Vec<(&'a T, String)> {
    let mut things: Vec<(&T, Vec<&str>)> = Vec::new();
    for root in &report.roots {
        for thing in pick(root) {
            // A repeat is near, and a search of them all would be slow where there are thousands.
            match things.iter_mut().rev().take(200).find(|(known, _)| *known == thing) {
                Some((_, roots)) => {
                    roots.extend((roots.last() != Some(&root.name.as_str())).then_some(root.name.as_str()))
                }
                None => things.push((thing, vec![&root.name])),
            }
        }
    }
    things.into_iter().map(|(thing, roots)| (thing, code_list(roots, 10))).collect()
}

fn in_roots(report: &Report, roots: &str) -> String {
    if report.roots.len() > 1 { format!("In {roots}: ") } else { String::new() }
}

fn diagnostic(lead: Line, diagnostic: &Diagnostic, view: &View) -> Content {
    let location = diagnostic.file.clone().map(|file| Location { file, line: diagnostic.line.unwrap_or(1) });
    let place =
        findings::link(&Place { location, in_base: false }, view).into_iter().flat_map(|link| [prose(" at "), link]);
    let text = diagnostic.summary.lines().chain(diagnostic.detail.lines()).flat_map(wrap);
    let lines = text.map(|line| format!("│ {}", visible(&line)).trim_end().to_owned()).collect();
    Content::Snippet(lead.into_iter().chain(place).chain([prose(":")]).collect(), "text", lines)
}

/// A code block does not wrap, and the engines write a paragraph as one line.
fn wrap(line: &str) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in line.split_inclusive(' ') {
        match lines.last_mut().filter(|line| line.is_empty() || line.len() + word.len() <= 110) {
            Some(line) => line.push_str(word),
            None => lines.push(word.to_owned()),
        }
    }
    lines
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

fn engine_warnings(report: &Report, view: &View) -> Part {
    let item = |(warning, roots): (&Diagnostic, String)| {
        let roots = if report.roots.len() > 1 { format!(" in {roots}") } else { String::new() };
        let content = diagnostic(vec![strong("The engine warns"), prose(roots)], warning, view);
        Item { content, needs: [Need::Address, Need::Address, Need::Whole], stands_for: (1, "warning") }
    };
    part(shared(report, |root| &root.warnings).into_iter().map(item))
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

fn is_quiet(root: &RootReport) -> bool {
    !root.has_failed() && root.changes.is_empty() && root.findings.is_empty() && root.outputs.is_empty()
}

fn roots(report: &Report) -> Part {
    let mut roots: Vec<&RootReport> =
        report.roots.iter().filter(|root| report.roots.len() > 1 && !is_quiet(root)).collect();
    let worst = |root: &RootReport| root.findings.iter().map(|finding| (finding.blocking, finding.harm)).max();
    roots.sort_by_key(|root| Reverse((root.has_failed(), worst(root), root.totals.destroy)));
    let with_reasons = roots.iter().any(|root| root.reason.is_some());
    let item = |root: &&RootReport| {
        let gated = root.findings.iter().filter(|finding| finding.blocking).count();
        let result = match (root.has_failed(), gated) {
            (true, _) => strong("failed"),
            (false, 0) => prose("ok"),
            (false, gated) => strong(format!("{gated} gated")),
        };
        let plan = if root.has_failed() && root.changes.is_empty() {
            "unknown".to_owned()
        } else {
            header::totals(root.totals)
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
    let quiet: Vec<&str> = report.roots.iter().filter(|root| is_quiet(root)).map(|root| root.name.as_str()).collect();
    let mut sentences = Vec::new();
    match &report.roots[..] {
        [root] => sentences.extend(root.reason.as_ref().map(|reason| format!("Planned because {reason}."))),
        _ if quiet.is_empty() => {}
        _ => sentences.push(format!("No changes in {}: {}.", count(quiet.len(), "root"), code_list(quiet, 30))),
    }
    if let Some(commits) = report.commits.as_ref().filter(|commits| commits.base != commits.head) {
        sentences.push(format!(
            "Compared with {} at {}.",
            code(&commits.base_name),
            code(commits.base.get(..7).unwrap_or_default())
        ));
    }
    let item = |line| Item {
        content: Content::Snippet(vec![prose(line)], "", Vec::new()),
        needs: [Need::Warning, Need::Warning, Need::Whole],
        stands_for: (1, "note"),
    };
    part(Some(sentences.join(" ")).filter(|line| !line.is_empty()).map(item))
}
