//! Lays out the scanners' new findings, and counts their old, fixed and suppressed findings.

use std::collections::{BTreeMap, HashMap};

use super::document::{Cell, Line, prose, strong};
use super::findings::{gate_tag, link};
use super::item::{ItemContent, ItemGroup, Priority, ReportItem};
use super::view::View;
use crate::report::{Finding, Report, ScanReport};
use crate::text::{code, code_list, count};

/// Findings beyond this limit and the next are folded, and get room after the plan's own changes.
const MAX_UNFOLDED_GATED: usize = 20;
const MAX_UNFOLDED_WARNINGS: usize = 5;
const COLUMNS: &[&str] = &["Check", "Finding"];

/// The scanners' results, split by where they go in the report.
pub struct ScanGroups {
    /// The table of the first findings that block.
    pub gated: ItemGroup,
    /// Bullets for the first findings that do not block.
    pub warnings: ItemGroup,
    /// A bullet for each scanner, with its numbers of findings.
    pub counts: ItemGroup,
    /// The table of all other findings.
    pub folded: ItemGroup,
    /// How many findings the rows of `folded` stand for.
    pub folded_count: usize,
}

/// Findings that read the same and are at the same line, as in a module that several roots use.
struct ScanRow<'a> {
    finding: &'a Finding,
    roots: Vec<&'a str>,
    count: usize,
}

pub fn arrange(report: &Report, view: &View) -> ScanGroups {
    let (mut gated, mut warnings): (Vec<ScanRow<'_>>, Vec<ScanRow<'_>>) =
        rows(report).into_iter().partition(|row| row.finding.blocking);
    // Denied findings, which have no label, come first.
    gated.sort_by_key(|row| row.finding.label.is_some());
    let mut rest = gated.split_off(gated.len().min(MAX_UNFOLDED_GATED));
    rest.extend(warnings.drain(warnings.len().min(MAX_UNFOLDED_WARNINGS)..));
    let table = |rows: &[ScanRow<'_>], priority| ItemGroup {
        title: None,
        columns: COLUMNS,
        items: rows.iter().map(|row| row.table_row(report, view, priority)).collect(),
    };
    ScanGroups {
        gated: table(&gated, Priority::GatedScan),
        warnings: ItemGroup {
            items: warnings.iter().map(|row| row.bullet(report, view)).collect(),
            ..ItemGroup::default()
        },
        counts: counts(report),
        folded: table(&rest, Priority::Aside),
        folded_count: rest.iter().map(|row| row.count).sum(),
    }
}

fn rows(report: &Report) -> Vec<ScanRow<'_>> {
    let mut rows: Vec<ScanRow<'_>> = Vec::new();
    let mut index_of = HashMap::new();
    for root in &report.roots {
        for finding in root.findings.iter().filter(|finding| finding.is_from_scanner()) {
            let key = (&finding.rule, &finding.message, &finding.place, finding.blocking);
            let at = *index_of.entry(key).or_insert(rows.len());
            if at == rows.len() {
                rows.push(ScanRow { finding, roots: Vec::new(), count: 0 });
            }
            rows[at].count += 1;
            if rows[at].roots.last() != Some(&&*root.name) {
                rows[at].roots.push(&root.name);
            }
        }
    }
    rows
}

impl ScanRow<'_> {
    fn title(&self) -> Line {
        let times = if self.count > self.roots.len() { format!(" {} ×", self.count) } else { String::new() };
        vec![prose(code(&self.finding.rule) + &times)]
    }

    /// The row's gate status, roots and link, separated by dots.
    fn tags(&self, report: &Report, view: &View) -> Line {
        let gate = if self.finding.blocking { gate_tag(self.finding, view, report.approvals.len()) } else { None };
        let roots = (report.roots.len() > 1).then(|| prose(format!("in {}", code_list(&self.roots, 3))));
        let tags = [gate, roots, link(&self.finding.place, view)];
        tags.into_iter().flatten().flat_map(|tag| [prose(" · "), tag]).skip(1).collect()
    }

    fn counted_as(&self) -> (usize, &'static str) {
        (self.count, if self.finding.blocking { "blocking finding" } else { "warning" })
    }

    fn table_row(&self, report: &Report, view: &View, priority: Priority) -> ReportItem {
        let sign = if self.finding.blocking { Vec::new() } else { vec![prose("⚠️ ")] };
        let check = [[sign, self.title()].concat(), self.tags(report, view)];
        let cells: Vec<Cell> =
            vec![check.into_iter().filter(|line| !line.is_empty()).collect(), vec![vec![prose(&self.finding.message)]]];
        ReportItem {
            content: ItemContent::Row(cells.clone(), cells),
            priorities: [priority, priority, priority.max(Priority::GatedWhole)],
            counted_as: self.counted_as(),
        }
    }

    fn bullet(&self, report: &Report, view: &View) -> ReportItem {
        let message = prose(format!(": {} ", self.finding.message));
        let line = [vec![prose("⚠️ ")], self.title(), vec![message], self.tags(report, view)].concat();
        ReportItem {
            content: ItemContent::Bullet(line),
            priorities: [Priority::Supporting, Priority::Supporting, Priority::Whole],
            counted_as: self.counted_as(),
        }
    }
}

fn counts(report: &Report) -> ItemGroup {
    let mut by_scanner: BTreeMap<&str, Vec<&ScanReport>> = BTreeMap::new();
    // A root that went through `apply` is skipped: findings that were let through are no news there.
    for root in report.roots.iter().filter(|root| root.result.is_none()) {
        root.scans.iter().for_each(|scan| by_scanner.entry(&scan.scanner).or_default().push(scan));
    }
    let item = |(scanner, scans): (&str, Vec<&ScanReport>)| ReportItem {
        content: ItemContent::Bullet(vec![strong("Scanner"), prose(format!(" {}: {}.", code(scanner), tally(&scans)))]),
        priorities: [Priority::Warning; 3],
        counted_as: (1, "note"),
    };
    ItemGroup { items: by_scanner.into_iter().map(item).collect(), ..ItemGroup::default() }
}

/// One scanner's numbers over all roots, such as "2 new findings, 1 fixed, 5 old".
fn tally(scans: &[&ScanReport]) -> String {
    let sum = |number: fn(&ScanReport) -> usize| scans.iter().map(|scan| number(scan)).sum::<usize>();
    let new = sum(|scan| if scan.compared { scan.new } else { 0 });
    let uncompared = sum(|scan| scan.new) - new;
    let mut parts = Vec::new();
    if scans.iter().any(|scan| scan.compared) {
        parts.push(count(new, "new finding"));
    }
    if uncompared > 0 {
        parts.push(format!(
            "{}, counted as new because there is no scan of the base branch to compare with",
            count(uncompared, "finding")
        ));
    }
    let others =
        [(sum(|scan| scan.fixed), "fixed"), (sum(|scan| scan.old), "old"), (sum(|scan| scan.suppressed), "suppressed")];
    parts.extend(others.into_iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")));
    if parts.is_empty() { "no findings".to_owned() } else { parts.join(", ") }
}
