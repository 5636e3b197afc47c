//! Lists what a report shows below its header, in order. The dangerous things come first and are never folded.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use super::causes::{self, CauseGroup};
use super::document::{Cell, Line, prose, strong};
use super::engine_warnings::{self, diagnostic};
use super::item::{ItemContent, ItemGroup, Priority, ReportItem, Section};
use super::view::{ReportKind, View};
use super::{applied, cause_table, changes, cost, diagram, findings, header, overlaps, rule_links, scans};
use crate::config::ALLOW_ROUTINE;
use crate::plan::Action;
use crate::report::{
    DifferenceReport, Finding, FixKind, Origin, Report, RootApplyResult, RootReport, RootStatus, Totals,
};
use crate::text::{code, code_list, count, escape_unprintable};

/// Every section of the report's body. A section without items prints nothing.
pub fn outline(report: &Report, view: &View) -> Vec<Section> {
    let FindingTables { groups: finding_groups, all_destroys, destroy_count } = finding_tables(report, view);
    let is_summed_up = destroy_count > 0 || report.roots.iter().any(|root| !root.edits.is_empty());
    let unfolded = |groups| Section { fold_title: None, is_prominent: true, is_summed_up, groups };
    let folded = |title: &str, n: usize, is_prominent, groups| Section {
        fold_title: Some(format!("{title} ({n})")),
        is_prominent,
        is_summed_up,
        groups,
    };
    let by_origin = |title: &str, origin| {
        let (mut groups, n) = changes::item_groups(report, origin);
        groups.splice(
            0..0,
            (origin == Origin::PreExisting).then(|| findings::warnings(report, view, findings::is_folded_as_pending)),
        );
        folded(title, n, origin != Origin::PreExisting, groups)
    };
    // A fold for one of each root's lists of differences: cancelled changes, outputs or drift.
    let differences = |title: &str,
                       noun,
                       is_prominent,
                       list_of: fn(&RootReport) -> &Vec<DifferenceReport>,
                       verb: fn(Action) -> String| {
        let group = |root: &RootReport| ItemGroup {
            title: (report.roots.len() > 1).then(|| vec![prose(format!("In {}:", code(&root.name)))]),
            items: list_of(root)
                .iter()
                .map(|difference| changes::difference_item(difference, &verb(difference.action), noun))
                .collect(),
            ..ItemGroup::default()
        };
        folded(
            title,
            report.roots.iter().map(|root| list_of(root).len()).sum(),
            is_prominent,
            report.roots.iter().map(group).collect(),
        )
    };
    let has_attributed_changes =
        report.roots.iter().flat_map(|root| &root.changes).any(|change| change.origin != Origin::Unattributed);
    let removal_hints = fixes(report, true);
    let totals = report.summary().totals;
    let only_outputs = totals == Totals::default();
    let warnings = engine_warnings::arrange(&with_roots(report, |root| &root.warnings), report, view);
    let scans = scans::arrange(report, view);
    let mut sections = vec![
        unfolded(vec![errors(report, view)]),
        unfolded(finding_groups),
        unfolded(vec![scans.gated, diagram_of_chains(report)]),
        unfolded(vec![config_blocks(report, view), fixes(report, false), roots_table(report)]),
        unfolded(vec![
            scans.warnings,
            scans.counts,
            group(overlaps::lines(report).into_iter().map(|line| bullet(line, Priority::Warning, "note"))),
            notes(report),
            warnings.unfolded,
        ]),
        unfolded(cost::item_groups(report)),
        Section {
            fold_title: Some(destroys_title(destroy_count, totals)),
            is_prominent: false,
            is_summed_up,
            groups: vec![all_destroys],
        },
        by_origin(
            if view.report_kind == ReportKind::Apply { "Changes" } else { "Resources that this pull request changes" },
            Origin::PullRequest,
        ),
        by_origin(
            if has_attributed_changes {
                "Changes that may come from this pull request or from the base branch"
            } else {
                "Changes"
            },
            Origin::Unattributed,
        ),
        folded("More findings from the scanners", scans.folded_count, false, vec![scans.folded]),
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
            "Changed outside Terraform",
            "drifted resource",
            false,
            |root| &root.drift,
            |action| if action == Action::Delete { "deleted" } else { "changed" }.to_owned(),
        ),
        folded("More warnings from Terraform", warnings.folded.items.len(), false, vec![warnings.folded]),
        Section {
            fold_title: Some("How to keep a resource whose block is removed".into()),
            is_prominent: false,
            is_summed_up,
            groups: vec![removal_hints],
        },
        unfolded(vec![scope_note(report, view)]),
    ];
    if let Some(docs_url) = &view.docs_url {
        rule_links::add(&mut sections, docs_url);
    }
    sections
}

/// The findings, laid out.
struct FindingTables {
    /// The table of causes, the table of the other blocking findings, and the other warnings. The worst comes first.
    groups: Vec<ItemGroup>,
    /// Every destroy in full, if a row of causes only sums some of them up.
    all_destroys: ItemGroup,
    /// How many findings `all_destroys` has.
    destroy_count: usize,
}

fn finding_tables(report: &Report, view: &View) -> FindingTables {
    let causes = causes::causes(report);
    let findings_of = |wanted: fn(&CauseGroup<'_>) -> bool| -> HashSet<*const Finding> {
        causes.iter().filter(|cause| wanted(cause)).flat_map(CauseGroup::findings).map(std::ptr::from_ref).collect()
    };
    let (mut in_rows, summarised) = (findings_of(|_| true), findings_of(|cause| !cause_table::is_told_in_full(cause)));
    in_rows.extend(causes.iter().flat_map(|cause| &cause.alerts).map(|(_, finding)| std::ptr::from_ref(*finding)));
    let stands_alone =
        |finding: &Finding| !finding.is_from_scanner() && !in_rows.contains(&std::ptr::from_ref(finding));
    let gated = [Priority::Gated, Priority::Gated, Priority::GatedDetail];
    let mut groups =
        vec![cause_table::table(&causes, report, view), findings::table(report, view, gated, stands_alone, |_| false)];

    let others =
        report.all_findings().filter(|finding| (finding.blocking || finding.is_destroy()) && stands_alone(finding));
    let worst_cause = causes.first().and_then(CauseGroup::worst_finding);
    let others_are_worse = others.map(|finding| (finding.blocking, finding.harm)).max() > worst_cause;
    if others_are_worse {
        groups.reverse();
    }
    let warnings =
        findings::warnings(report, view, |finding| stands_alone(finding) && !findings::is_folded_as_pending(finding));
    // Warnings go above a table that has only harmless edits.
    groups.insert(if worst_cause.is_some() { groups.len() } else { usize::from(others_are_worse) }, warnings);

    let is_listed = |finding: &Finding| finding.is_destroy() && !summarised.is_empty();
    let is_told = |finding: &Finding| !summarised.contains(&std::ptr::from_ref(finding));
    let priorities = [Priority::Supporting, Priority::Supporting, Priority::GatedWhole];
    FindingTables {
        groups,
        all_destroys: findings::table(report, view, priorities, is_listed, is_told),
        destroy_count: report.all_findings().filter(|finding| is_listed(finding)).count(),
    }
}

/// The title of the fold with the destroys. The config can allow a destroy, which then has no finding.
fn destroys_title(listed: usize, Totals { destroy, .. }: Totals) -> String {
    match listed == destroy {
        true => format!("Why each resource is destroyed or replaced ({listed})"),
        false => {
            format!("Why each resource is destroyed or replaced ({listed} of {destroy}; the config allows the others)")
        }
    }
}

fn diagram_of_chains(report: &Report) -> ItemGroup {
    let (lines, left_out) = diagram::mermaid(report);
    let remark = (left_out > 0)
        .then(|| vec![prose(format!("The diagram has no room for {}.", count(left_out, "more destroy")))]);
    let item = |lines| ReportItem {
        content: ItemContent::Diagram(lines, remark),
        priorities: [Priority::Diagram; 3],
        counted_as: (1, "diagram"),
    };
    group((!lines.is_empty()).then(|| item(lines)))
}

fn bullet(line: Line, priority: Priority, noun: &'static str) -> ReportItem {
    ReportItem {
        content: ItemContent::Bullet(line),
        priorities: [priority, priority, Priority::Whole],
        counted_as: (1, noun),
    }
}

fn group(items: impl IntoIterator<Item = ReportItem>) -> ItemGroup {
    ItemGroup { items: items.into_iter().collect(), ..ItemGroup::default() }
}

/// The result of `with_roots`, with the roots' names already joined into a list for a sentence.
fn with_root_names<'a, T: PartialEq>(
    report: &'a Report,
    list_of: impl Fn(&'a RootReport) -> &'a [T],
) -> Vec<(&'a T, String)> {
    with_roots(report, list_of).into_iter().map(|(thing, roots)| (thing, code_list(roots, 10))).collect()
}

/// Each thing that `list_of` gives, once, with the roots that have it.
fn with_roots<'a, T: PartialEq>(
    report: &'a Report,
    list_of: impl Fn(&'a RootReport) -> &'a [T],
) -> Vec<(&'a T, Vec<&'a str>)> {
    let mut things: Vec<(&T, Vec<&str>)> = Vec::new();
    for root in &report.roots {
        for thing in list_of(root) {
            // Only recent entries are searched. A repeat is usually near, and a search of thousands would be slow.
            match things.iter_mut().rev().take(200).find(|(known, _)| *known == thing) {
                Some((_, roots)) => roots.extend((roots.last() != Some(&&*root.name)).then_some(&*root.name)),
                None => things.push((thing, vec![&root.name])),
            }
        }
    }
    things
}

/// The prefix "In `a`, `b`: ", which a report with a single root does not need.
fn roots_prefix(report: &Report, roots: &str) -> String {
    if report.roots.len() > 1 { format!("In {roots}: ") } else { String::new() }
}

fn errors(report: &Report, view: &View) -> ItemGroup {
    let own = report.errors.iter().map(|error| ItemContent::Bullet(vec![prose(error)]));
    let engine = with_root_names(report, RootReport::errors)
        .into_iter()
        .map(|(error, roots)| diagnostic(vec![strong("Error"), prose(format!(" in {roots}"))], error, view));
    let item = |(at, content)| {
        let priority = if at == 0 { Priority::FirstError } else { Priority::Error };
        ReportItem { content, priorities: [priority, priority, Priority::GatedWhole], counted_as: (1, "error") }
    };
    group(own.chain(engine).enumerate().map(item))
}

fn notes(report: &Report) -> ItemGroup {
    let of_roots = with_root_names(report, |root| &root.notes)
        .into_iter()
        .map(|(note, roots)| roots_prefix(report, &roots) + note);
    group(report.notes.iter().cloned().chain(of_roots).map(|note| bullet(vec![prose(note)], Priority::Warning, "note")))
}

/// The suggested HCL blocks: only the hints on keeping a removed resource if `removal_hints`, and otherwise the rest.
fn fixes(report: &Report, removal_hints: bool) -> ItemGroup {
    let wanted = with_root_names(report, |root| &root.fixes)
        .into_iter()
        .filter(|(fix, _)| (fix.kind == FixKind::Removed) == removal_hints);
    group(wanted.map(|(fix, roots)| {
        let lines = fix.blocks.join("\n\n").lines().map(|line| escape_unprintable(line).into_owned()).collect();
        let content = ItemContent::Snippet(vec![prose(roots_prefix(report, &roots) + &fix.message)], "hcl", lines);
        ReportItem {
            content,
            priorities: [if removal_hints { Priority::Aside } else { Priority::Fix }; 3],
            counted_as: (fix.blocks.len(), "suggested block"),
        }
    }))
}

/// The blocks that findings suggest adding to the config file.
fn config_blocks(report: &Report, view: &View) -> ItemGroup {
    let blocks = BTreeSet::from_iter(report.all_findings().filter_map(|finding| {
        let routine_rule_helps =
            finding.routine && finding.blocking && !finding.set_by_rule_block && view.report_kind == ReportKind::Gate;
        let for_doubt = finding.config.as_deref().map(|block| (false, block));
        for_doubt.or(routine_rule_helps.then_some((true, ALLOW_ROUTINE)))
    }));
    group(blocks.into_iter().map(|(is_for_routine, block)| {
        let lead = prose(match is_for_routine {
            true => "To let changes that lose nothing pass without approval, add this rule to `.plangate.hcl` in a pull request of its own:",
            false => "To have this planned, check the following config, fill in any `…`, and add it to `.plangate.hcl`:",
        });
        let content = ItemContent::Snippet(
            vec![lead],
            "hcl",
            block.lines().map(|line| escape_unprintable(line).into_owned()).collect(),
        );
        ReportItem { content, priorities: [Priority::Fix; 3], counted_as: (1, "suggested block") }
    }))
}

/// Whether the root was planned and has nothing to report.
fn is_quiet(root: &RootReport) -> bool {
    matches!(root.status, RootStatus::Planned)
        && root.result.is_none()
        && root.changes.is_empty()
        && root.findings.is_empty()
        && root.outputs.is_empty()
}

/// The table of roots. A review lists the roots with something to report, if it has several; an apply lists all
/// results.
fn roots_table(report: &Report) -> ItemGroup {
    let mut roots: Vec<&RootReport> = report
        .roots
        .iter()
        .filter(|root| root.result.is_some() || (report.roots.len() > 1 && !is_quiet(root)))
        .collect();
    let worst = |root: &RootReport| root.findings.iter().map(|finding| (finding.blocking, finding.harm)).max();
    // The roots of an apply stay in the order in which they were applied.
    if roots.iter().all(|root| root.result.is_none()) {
        roots.sort_by_key(|root| Reverse((root.has_failed(), worst(root), root.totals.destroy)));
    }
    let with_reasons = roots.iter().any(|root| root.reason.is_some());
    let item = |root: &&RootReport| {
        let gated = root.findings.iter().filter(|finding| finding.blocking).count();
        let result = match (root.has_failed(), gated) {
            (true, _) => strong("failed"),
            (false, 0) => prose("ok"),
            (false, gated) => strong(count(gated, "blocking finding")),
        };
        let result = applied::result(root).unwrap_or(result);
        let plan = match root.status {
            _ if root.result == Some(RootApplyResult::AppliedEarlier) => String::new(),
            RootStatus::NotPlanned => "not planned".to_owned(),
            RootStatus::Failed { .. } if root.changes.is_empty() => "unknown".to_owned(),
            _ => header::totals(root.totals),
        };
        let reason = with_reasons.then(|| prose(root.reason.clone().unwrap_or_default()));
        let cells: Vec<Cell> = [prose(code(&root.name)), result, prose(plan)]
            .into_iter()
            .chain(reason)
            .map(|inline| vec![vec![inline]])
            .collect();
        let priority = if gated > 0 || root.has_failed() { Priority::Error } else { Priority::Warning };
        ReportItem {
            content: ItemContent::Row(cells.clone(), cells),
            priorities: [priority, priority, Priority::Whole],
            counted_as: (1, "root"),
        }
    };
    let columns: &[&str] =
        if with_reasons { &["Root", "Result", "Plan", "Why it was planned"] } else { &["Root", "Result", "Plan"] };
    ItemGroup { title: None, columns, items: roots.iter().map(item).collect() }
}

/// The closing note: what was planned, and against which commits.
fn scope_note(report: &Report, view: &View) -> ItemGroup {
    let is_old_name = |root: &RootReport| report.roots.iter().any(|other| other.formerly.as_ref() == Some(&root.name));
    let quiet = report.roots.iter().filter(|root| is_quiet(root) && !is_old_name(root));
    let quiet = Vec::from_iter(quiet.map(|root| &*root.name));
    let mut sentences = Vec::new();
    match &report.roots[..] {
        [root] if matches!(root.status, RootStatus::NotPlanned) || root.result.is_some() => {}
        [root] => {
            sentences.extend(root.reason.as_ref().map(|reason| format!("This root was planned because {reason}.")))
        }
        _ if quiet.is_empty() => {}
        _ => sentences.push(format!("No changes in {}: {}.", count(quiet.len(), "root"), code_list(quiet, 30))),
    }
    if let Some(commits) = report.commits.as_ref().filter(|commits| commits.base != commits.head) {
        let [head, base] = [&commits.head, &commits.base].map(|commit| code(commit.get(..7).unwrap_or_default()));
        let edited = if commits.head_is_edited { " and the checkout's uncommitted edits" } else { "" };
        let branch = code(&commits.base_name);
        sentences.push(match view.report_kind {
            ReportKind::Apply => format!("This run covers the commits of {branch} after {base}, up to {head}{edited}."),
            _ => format!("plangate compared the commit {head}{edited} with {branch} at {base}."),
        });
    }
    let item = |line| ReportItem {
        content: ItemContent::Snippet(vec![prose(line)], "", Vec::new()),
        priorities: [Priority::Warning, Priority::Warning, Priority::Whole],
        counted_as: (1, "note"),
    };
    group(Some(sentences.join(" ")).filter(|line| !line.is_empty()).map(item))
}
