//! The scanners' new findings, and how many others they have.

use std::collections::{BTreeMap, HashMap};

use super::document::{Cell, Line, prose, strong};
use super::findings::{gate, link};
use super::item::{Content, Item, Need, Part};
use super::view::View;
use crate::report::{Finding, Report, ScanReport};
use crate::text::{code, code_list, count};

/// The rest are folded, and get room after the plan's own changes.
const MOST_GATED_UNFOLDED: usize = 20;
const MOST_WARNINGS_UNFOLDED: usize = 5;
const COLUMNS: &[&str] = &["Check", "Finding"];

pub struct Scans {
    pub gated: Part,
    pub warnings: Part,
    pub counts: Part,
    pub folded: Part,
    pub folded_count: usize,
}

/// Findings that read the same at one line, as in a module that several roots use.
struct Row<'a> {
    finding: &'a Finding,
    roots: Vec<&'a str>,
    count: usize,
}

pub fn arrange(report: &Report, view: &View) -> Scans {
    let (mut gated, mut warnings): (Vec<Row<'_>>, Vec<Row<'_>>) =
        rows(report).into_iter().partition(|row| row.finding.blocking);
    gated.sort_by_key(|row| row.finding.label.is_some());
    let mut rest = gated.split_off(gated.len().min(MOST_GATED_UNFOLDED));
    rest.extend(warnings.drain(warnings.len().min(MOST_WARNINGS_UNFOLDED)..));
    let table = |rows: &[Row<'_>], need| Part {
        title: None,
        columns: COLUMNS,
        items: rows.iter().map(|row| row.item(report, view, need)).collect(),
    };
    Scans {
        gated: table(&gated, Need::Scanned),
        warnings: Part { items: warnings.iter().map(|row| row.bullet(report, view)).collect(), ..Part::default() },
        counts: counts(report),
        folded: table(&rest, Need::Aside),
        folded_count: rest.iter().map(|row| row.count).sum(),
    }
}

fn rows(report: &Report) -> Vec<Row<'_>> {
    let mut rows: Vec<Row<'_>> = Vec::new();
    let mut known = HashMap::new();
    for root in &report.roots {
        for finding in root.findings.iter().filter(|finding| finding.is_scanners()) {
            let key = (&finding.rule, &finding.message, &finding.place, finding.blocking);
            let at = *known.entry(key).or_insert(rows.len());
            if at == rows.len() {
                rows.push(Row { finding, roots: Vec::new(), count: 0 });
            }
            rows[at].count += 1;
            if rows[at].roots.last() != Some(&&*root.name) {
                rows[at].roots.push(&root.name);
            }
        }
    }
    rows
}

impl Row<'_> {
    fn title(&self) -> Line {
        let times = if self.count > self.roots.len() { format!(" {} ×", self.count) } else { String::new() };
        vec![prose(code(&self.finding.rule) + &times)]
    }

    fn tags(&self, report: &Report, view: &View) -> Line {
        let gate = if self.finding.blocking { gate(self.finding, view, report.approvals.len()) } else { None };
        let roots = (report.roots.len() > 1).then(|| prose(format!("in {}", code_list(&self.roots, 3))));
        let tags = [gate, roots, link(&self.finding.place, view)];
        tags.into_iter().flatten().flat_map(|tag| [prose(" · "), tag]).skip(1).collect()
    }

    fn noun(&self) -> (usize, &'static str) {
        (self.count, if self.finding.blocking { "gated finding" } else { "warning" })
    }

    fn item(&self, report: &Report, view: &View, need: Need) -> Item {
        let sign = if self.finding.blocking { Vec::new() } else { vec![prose("⚠️ ")] };
        let check = [[sign, self.title()].concat(), self.tags(report, view)];
        let cells: Vec<Cell> =
            vec![check.into_iter().filter(|line| !line.is_empty()).collect(), vec![vec![prose(&self.finding.message)]]];
        Item {
            content: Content::Row(cells.clone(), cells),
            needs: [need, need, need.max(Need::GatedWhole)],
            stands_for: self.noun(),
        }
    }

    fn bullet(&self, report: &Report, view: &View) -> Item {
        let message = prose(format!(": {} ", self.finding.message));
        let line = [vec![prose("⚠️ ")], self.title(), vec![message], self.tags(report, view)].concat();
        Item {
            content: Content::Bullet(line),
            needs: [Need::Listed, Need::Listed, Need::Whole],
            stands_for: self.noun(),
        }
    }
}

fn counts(report: &Report) -> Part {
    let mut by_scanner: BTreeMap<&str, Vec<&ScanReport>> = BTreeMap::new();
    // What an apply has let through is none of its news.
    for root in report.roots.iter().filter(|root| root.result.is_none()) {
        root.scans.iter().for_each(|scan| by_scanner.entry(&scan.scanner).or_default().push(scan));
    }
    let item = |(scanner, scans): (&str, Vec<&ScanReport>)| Item {
        content: Content::Bullet(vec![strong("Scanner"), prose(format!(" {}: {}.", code(scanner), tally(&scans)))]),
        needs: [Need::Warning; 3],
        stands_for: (1, "note"),
    };
    Part { items: by_scanner.into_iter().map(item).collect(), ..Part::default() }
}

fn tally(scans: &[&ScanReport]) -> String {
    let sum = |number: fn(&ScanReport) -> usize| scans.iter().map(|scan| number(scan)).sum::<usize>();
    let new = sum(|scan| if scan.compared { scan.new } else { 0 });
    let undated = sum(|scan| scan.new) - new;
    let mut parts = Vec::new();
    if scans.iter().any(|scan| scan.compared) {
        parts.push(count(new, "new finding"));
    }
    if undated > 0 {
        parts.push(format!("{} with no base to compare with", count(undated, "finding")));
    }
    let others =
        [(sum(|scan| scan.fixed), "fixed"), (sum(|scan| scan.old), "old"), (sum(|scan| scan.suppressed), "suppressed")];
    parts.extend(others.into_iter().filter(|(number, _)| *number > 0).map(|(number, word)| format!("{number} {word}")));
    if parts.is_empty() { "no findings".to_owned() } else { parts.join(", ") }
}
