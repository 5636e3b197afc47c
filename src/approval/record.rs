//! The hidden record at the top of the comment. Its format is released: see docs/formats.md.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::shown::{Groups, Shown};
use crate::diff::attribute_of;
use crate::plan::Action;
use crate::report::{Report, RootReport, Summary, fingerprint};

const VERSION: u32 = 1;
const OPENING: &str = "<!-- plangate-record ";
const CLOSING: &str = " -->";

/// The first line of the comment of the job called `id`.
pub fn marker(id: &str) -> String {
    format!("<!-- plangate:{id} -->")
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    pub head: String,
    pub base: String,
    pub scope: Scope,
    pub run: Run,
    pub summary: Summary,
    /// By label.
    pub gates: BTreeMap<String, Gate>,
    /// Every root and change of the review, for `verify`.
    pub changes: Shown,
    /// The root's name, where there is just one.
    pub only_root: Option<String>,
}

/// Fingerprints of the options that a review ran with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// Those that say what is deployed. Under others, one address is another object.
    pub states: String,
    /// Those that say which roots are looked at.
    pub roots: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: Option<u64>,
    /// By the forge's clock.
    pub started: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub shown: Shown,
    /// Why the label was last taken off. It stays until the next push or approval.
    pub refusal: Option<String>,
}

impl Record {
    /// A record of `report` in which nothing is dated yet. `limit` bounds its fingerprints.
    pub fn of(
        report: &Report,
        (head, base): (&str, &str),
        scope: &Scope,
        run: Run,
        prior: Option<&Record>,
        limit: usize,
    ) -> Self {
        let summary = report.summary();
        let needs = Self::needs(report);
        let gate = |(label, groups): (&String, &Groups)| {
            let old = prior.and_then(|prior| prior.gates.get(label)).cloned().unwrap_or_default();
            let refusal = old.refusal.filter(|_| prior.is_some_and(|prior| prior.head == head));
            (
                label.clone(),
                Gate { shown: Shown::new(groups, &old.shown.times(groups), (limit / 3 / needs.len()).max(1)), refusal },
            )
        };
        // A failed run must not cost the approval of the complete runs around it.
        let gates = if summary.complete {
            needs.iter().map(gate).collect()
        } else {
            prior.map(|prior| prior.gates.clone()).unwrap_or_default()
        };
        let marks: Groups = report
            .roots
            .iter()
            .flat_map(|root| {
                [vec![root_mark(&root.name)], change_marks(root).into_iter().map(|(mark, _)| mark).collect()]
            })
            .collect();
        let dated: Vec<_> = marks.iter().map(|marks| vec![Some(Timestamp::UNIX_EPOCH); marks.len()]).collect();
        Self {
            version: VERSION,
            head: head.to_owned(),
            base: base.to_owned(),
            scope: scope.clone(),
            run,
            summary,
            gates,
            changes: Shown::new(&marks, &dated, (limit * 2 / 3).max(1)),
            only_root: if let [root] = &report.roots[..] {
                Some(root.name.clone()).filter(|name| name.len() <= 200)
            } else {
                None
            },
        }
    }

    /// The fingerprints that each label has to approve.
    pub fn needs(report: &Report) -> BTreeMap<String, Groups> {
        let mut needs: BTreeMap<String, Groups> = BTreeMap::new();
        for findings in report.roots.iter().map(|root| &root.findings).chain([&report.findings]) {
            let mut of_root: BTreeMap<&String, Vec<String>> = BTreeMap::new();
            for finding in findings {
                finding
                    .label
                    .iter()
                    .for_each(|label| of_root.entry(label).or_default().push(finding.fingerprint.clone()));
            }
            of_root.into_iter().for_each(|(label, marks)| needs.entry(label.clone()).or_default().push(marks));
        }
        needs
    }

    /// What each label had to approve when this record was written.
    pub fn stored_needs(&self) -> BTreeMap<String, Groups> {
        self.gates.iter().map(|(label, gate)| (label.clone(), gate.shown.groups())).collect()
    }

    /// The record on a comment's second line, as of the comment's last write. `None` for one that
    /// is damaged or of a later release, which approves nothing.
    pub fn read(body: &str, written: Timestamp) -> Option<Self> {
        let json = body.lines().nth(1)?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?;
        let mut record = serde_json::from_str::<Self>(json).ok().filter(|record| record.version == VERSION)?;
        record.gates.values_mut().for_each(|gate| gate.shown.settle(written));
        Some(record)
    }

    pub fn line(&self) -> String {
        let json = serde_json::to_string(self).unwrap_or_default();
        format!("{OPENING}{}{CLOSING}", json.replace('<', "\\u003c").replace('>', "\\u003e").replace('@', "\\u0040"))
    }

    /// Whether writing it shows a finding for the first time.
    pub fn shows_something_new(&self) -> bool {
        self.gates.values().any(|gate| gate.shown.has_undated())
    }

    /// Whether it comes from a review that a run of these commits must not overwrite.
    pub fn is_newer_than(&self, head: &str, base: &str, run: Run) -> bool {
        let later = |ours: Option<Timestamp>| self.run.started.zip(ours).is_some_and(|(theirs, ours)| theirs > ours);
        // A re-run starts late, but replays an old merge with an old base.
        let replayed = self.base != base && self.run.id.zip(run.id).is_some_and(|(theirs, ours)| theirs > ours);
        self.head == head && (later(run.started) || replayed)
    }
}

pub fn root_mark(name: &str) -> String {
    fingerprint(["root", name])
}

/// A fingerprint for each change and for each attribute that an update edits, with its description.
pub fn change_marks(root: &RootReport) -> Vec<(String, (&crate::report::ChangeReport, Option<&str>))> {
    let mut marks = Vec::new();
    for change in root.changes.iter().filter(|change| change.action != Action::Read) {
        let import = if change.import_id.is_some() { "import" } else { "" };
        let deed = [
            &root.name,
            &change.address,
            change.action.name(),
            change.previous_address.as_deref().unwrap_or_default(),
            import,
        ];
        let mut attributes: Vec<&str> = change
            .diff
            .iter()
            .filter(|_| change.action == Action::Update)
            .map(|edit| attribute_of(&edit.path))
            .collect();
        attributes.dedup();
        marks.push((fingerprint(deed), (change, None)));
        marks.extend(
            attributes.into_iter().map(|name| (fingerprint(deed.into_iter().chain([name])), (change, Some(name)))),
        );
    }
    marks
}
