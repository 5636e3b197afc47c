//! Findings as the rows of the first table, and as warnings.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::document::{Cell, Inline, Line, prose, strong};
use super::item::{Content, Item, Need, Part};
use super::view::{View, Voice};
use crate::names::RuleId;
use crate::plan::address;
use crate::report::{Finding, Origin, Place, Report};
use crate::text::{code, code_list};

/// From this many on, findings that read the same share a row.
const FEWEST_FOLDED: usize = 4;

/// Findings that read the same, in one root or several.
pub struct Group<'a> {
    findings: Vec<&'a Finding>,
    roots: Vec<&'a str>,
}

/// Of plangate's own. The worst first; a cascade follows its cause.
pub fn groups(report: &Report, wanted: impl Fn(&Finding) -> bool) -> Vec<Group<'_>> {
    let several = report.roots.len() > 1;
    let roots = report
        .roots
        .iter()
        .map(|root| (several.then_some(&*root.name), &root.findings))
        .chain([(None, &report.findings)]);
    let mut ranked = Vec::new();
    let mut across_roots = HashMap::new();
    for (number, (root, findings)) in roots.enumerate() {
        let findings: Vec<&Finding> =
            findings.iter().filter(|finding| !finding.is_scanners() && wanted(finding)).collect();
        let family = |finding: &Finding| finding.caused_by.clone().or(finding.address.clone());
        let mut worst = HashMap::new();
        for (at, finding) in findings.iter().enumerate() {
            worst.entry(family(finding)).or_insert((Reverse((finding.blocking, finding.harm)), number, at));
        }
        for findings in fold(findings) {
            let first = findings[0];
            let addresses: Vec<_> = findings.iter().map(|finding| (&finding.address, own_place(finding))).collect();
            let at = *across_roots.entry((wording(first), addresses)).or_insert(ranked.len());
            if at == ranked.len() {
                ranked
                    .push(((worst[&family(first)], first.caused_by.is_some()), Group { findings, roots: Vec::new() }));
            }
            ranked[at].1.roots.extend(root);
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, group)| group).collect()
}

fn wording(finding: &Finding) -> impl std::hash::Hash + Eq + '_ {
    (
        &finding.rule,
        &finding.message,
        &finding.details,
        finding.blocking,
        &finding.label,
        finding.origin,
        &finding.caused_by,
        finding.holds_data,
    )
}

/// Of a finding that nothing but its line tells from another.
fn own_place(finding: &Finding) -> Option<&Place> {
    (finding.rule == RuleId::SUPPRESSION_ADDED).then_some(&finding.place)
}

fn is_warning(finding: &Finding) -> bool {
    !finding.blocking && !finding.is_destroy()
}

fn fold(findings: Vec<&Finding>) -> Vec<Vec<&Finding>> {
    let mut groups: Vec<Vec<&Finding>> = Vec::new();
    let mut known = HashMap::new();
    for finding in findings {
        let whole_root = [RuleId::ORPHANED_ROOT, RuleId::BACKEND_CHANGED].contains(&finding.rule);
        let block = if whole_root || is_warning(finding) {
            None
        } else {
            finding.address.as_deref().map(address::without_keys)
        };
        let at = *known.entry((wording(finding), block, own_place(finding))).or_insert(groups.len());
        match groups.get_mut(at) {
            Some(group) => group.push(finding),
            None => groups.push(vec![finding]),
        }
    }
    groups
        .into_iter()
        .flat_map(|group| {
            if group.len() < FEWEST_FOLDED && !is_warning(group[0]) {
                group.into_iter().map(|finding| vec![finding]).collect()
            } else {
                vec![group]
            }
        })
        .collect()
}

pub fn link(place: &Place, view: &View) -> Option<Inline> {
    let location = place.location.as_ref()?;
    let text = code(&format!("{}:{}", location.file, location.line));
    Some(match view.links.as_ref().and_then(|links| links.to(place)) {
        Some(url) => Inline::Link(text, url),
        None => prose(text),
    })
}

/// What the header does not say of its gate. `labels` is how many the report needs.
pub fn gate(finding: &Finding, view: &View, labels: usize) -> Option<Inline> {
    match (&finding.label, view.voice) {
        (_, Voice::Plain | Voice::Drift) => None,
        (None, _) => Some(if finding.blocking { strong("denied") } else { prose("not gated") }),
        (Some(label), _) => (labels > 1).then(|| prose(format!("needs {}", code(label)))),
    }
}

impl Group<'_> {
    fn count(&self) -> usize {
        self.findings.len() * self.roots.len().max(1)
    }

    fn addresses(&self, most: usize) -> String {
        code_list(self.findings.iter().filter_map(|finding| finding.address.as_deref()), most)
    }

    fn row(&self, view: &View, labels: usize, whole: bool) -> Vec<Cell> {
        let finding = self.findings[0];
        let name = if finding.rule == RuleId::DELETE { "destroy" } else { &*finding.rule };
        let times = if self.findings.len() > 1 { format!(" {} ×", self.findings.len()) } else { String::new() };
        let lead = finding.caused_by.as_ref().map(|_| prose("↳ "));
        let title: Line = lead
            .into_iter()
            .chain([strong(name), prose(format!("{times} {}", self.addresses(if whole { usize::MAX } else { 3 })))])
            .collect();
        let tags = [
            finding.holds_data.then(|| strong("holds data")),
            gate(finding, view, labels),
            (finding.origin == Origin::PreExisting).then(|| prose("already pending")),
            (!self.roots.is_empty())
                .then(|| prose(format!("in {}", code_list(&self.roots, if whole { usize::MAX } else { 3 })))),
            link(&finding.place, view),
        ];
        let tags: Line = tags.into_iter().flatten().flat_map(|tag| [prose(" · "), tag]).skip(1).collect();
        let details = if whole { &finding.details[..] } else { &[] };
        let why = std::iter::once(&finding.message).chain(details);
        vec![
            [title, tags].into_iter().filter(|line| !line.is_empty()).collect(),
            why.map(|sentence| vec![prose(sentence)]).collect(),
        ]
    }
}

/// `needs` are those of each row.
pub fn table(report: &Report, view: &View, needs: [Need; 3], wanted: impl Fn(&Finding) -> bool) -> Part {
    let item = |group: &Group<'_>| Item {
        content: Content::Row(
            group.row(view, report.approvals.len(), false),
            group.row(view, report.approvals.len(), true),
        ),
        needs,
        stands_for: (group.count(), "gated finding"),
    };
    let groups = groups(report, |finding| (finding.blocking || finding.is_destroy()) && wanted(finding));
    Part { title: None, columns: &["Resource", "Why"], items: groups.iter().map(item).collect() }
}

pub fn warnings(report: &Report, view: &View, pre_existing: bool) -> Part {
    let edited = edited_places(report);
    let item = |group: &Group<'_>| {
        let finding = group.findings[0];
        let roots = if group.roots.is_empty() { String::new() } else { format!(" in {}", code_list(&group.roots, 5)) };
        let subject = format!(" {}{roots}", group.addresses(2));
        let sentences = [std::slice::from_ref(&finding.message), &finding.details[..]].concat().join(" ");
        let place = link(edited.get(&std::ptr::from_ref(finding)).unwrap_or(&&finding.place), view)
            .into_iter()
            .flat_map(|link| [prose(" "), link]);
        let line = [prose("⚠️ "), strong(&*finding.rule), prose(format!("{}: {sentences}", subject.trim_end()))]
            .into_iter()
            .chain(place);
        let need = if pre_existing { Need::Address } else { Need::Warning };
        Item {
            content: Content::Bullet(line.collect()),
            needs: [need, need, Need::Whole],
            stands_for: (group.count(), "warning"),
        }
    };
    let groups =
        groups(report, |finding| is_warning(finding) && (finding.origin == Origin::PreExisting) == pre_existing);
    Part { items: groups.iter().map(item).collect(), ..Part::default() }
}

/// For each finding about a change, the line that the pull request has edited to bring that about.
pub fn edited_places(report: &Report) -> HashMap<*const Finding, &Place> {
    let mut places = HashMap::new();
    for root in report.roots.iter().filter(|root| !root.edits.is_empty()) {
        let edited = root.edited_places();
        let place = |finding: &Finding| edited.get(finding.address.as_deref()?).copied();
        places.extend(root.findings.iter().filter_map(|finding| Some((std::ptr::from_ref(finding), place(finding)?))));
    }
    places
}
