//! Whether one label approves what needs it.

use std::collections::HashSet;

use super::facts::{Addition, Facts, Label, Rights};
use super::marks;
use super::record::Record;
use super::shown::{Dated, Shown};
use crate::config::Approvers;
use crate::names::Fingerprint;
use crate::report::{Approval, Finding, Report};
use crate::sides::Sides;
use crate::text::code;

/// What a label may rest on.
#[derive(Clone, Copy, PartialEq)]
pub enum Trust {
    /// The record of what was shown before it.
    Record,
    /// Nothing but being there: by the policy, or because adding it started this run on a fork.
    LabelAlone,
}

pub enum Standing {
    Absent,
    Approves(Addition),
    /// Whoever added it may not approve, for this reason.
    Refused(String),
    /// These marks were not shown before it was added.
    TooEarly(Vec<Fingerprint>),
}

impl Trust {
    pub fn of(approvers: &Approvers) -> Self {
        if approvers.bare_label { Self::LabelAlone } else { Self::Record }
    }
}

pub fn standing<'a>(
    label: &str,
    needs: impl IntoIterator<Item = &'a Dated>,
    facts: &Facts,
    approvers: &Approvers,
    trust: Trust,
) -> Standing {
    let (addition, rights) = match facts.labels.get(label) {
        None => return Standing::Absent,
        Some(Label::Unattributed) => return Standing::Refused("the forge does not say who added it.".into()),
        Some(Label::Added(addition, rights)) => (addition, *rights),
    };
    if let Some(objection) = objection(&addition.by, rights, &facts.request.author, approvers) {
        return Standing::Refused(format!("{} {objection}.", code(&addition.by)));
    }
    // A tie does not approve: the clock counts whole seconds.
    let unseen = needs.into_iter().filter(|need| need.shown_at.is_none_or(|shown| shown >= addition.at));
    let unseen: Vec<Fingerprint> = unseen.map(|need| need.mark.clone()).collect();
    if unseen.is_empty() || trust == Trust::LabelAlone {
        Standing::Approves(addition.clone())
    } else {
        Standing::TooEarly(unseen)
    }
}

fn objection(login: &str, rights: Rights, author: &str, approvers: &Approvers) -> Option<&'static str> {
    if !approvers.allow_author && login.eq_ignore_ascii_case(author) {
        Some("is the author, and the policy asks for someone else")
    } else if !rights.can_write {
        Some("has no write access")
    } else if !approvers.admit_by_name(login) && !rights.is_in_named_team {
        Some("is not one of the policy's approvers")
    } else {
        None
    }
}

impl Standing {
    /// The label is there and approves nothing, so it has to come off before it can be added again.
    pub fn is_void(&self) -> bool {
        matches!(self, Self::Refused(_) | Self::TooEarly(_))
    }

    pub fn approval(&self, label: &str) -> Approval {
        let mut approval = Approval::new(label, matches!(self, Self::Approves(_)));
        match self {
            Self::Absent => {}
            Self::Approves(Addition { by, at }) => (approval.by, approval.at) = (Some(by.clone()), Some(*at)),
            Self::Refused(why) => approval.refusal = Some(why.clone()),
            Self::TooEarly(_) => approval.refusal = Some("it was added before this review was shown.".into()),
        }
        approval
    }
}

/// Of each label that `record`'s own review needs.
pub fn standings_of<'a>(record: &'a Record, facts: &Facts, approvers: &Approvers) -> Vec<(&'a str, Standing)> {
    let mut standings = Vec::new();
    for (label, gate) in &record.gates {
        let needs: Vec<Dated> = gate.shown.entries().collect();
        standings.push((label.as_str(), standing(label, &needs, facts, approvers, Trust::of(approvers))));
    }
    standings
}

/// Whether nothing in `record`'s review blocks, as the labels are now.
pub fn is_cleared(record: &Record, facts: &Facts, approvers: &Approvers) -> bool {
    let standings = standings_of(record, facts, approvers);
    let approvals: Vec<Approval> = standings.iter().map(|(label, standing)| standing.approval(label)).collect();
    record.summary.is_cleared_by(&approvals)
}

/// Those of `report` that a label approved on the request. `base` is the commit that `record` is held against.
pub fn approved_findings(
    report: &Report,
    record: Option<&Record>,
    base: &str,
    facts: &Facts,
    approvers: &Approvers,
) -> HashSet<Fingerprint> {
    let commits = Sides { base, head: &facts.request.head };
    let mut approved = HashSet::new();
    for (name, groups) in marks::by_label(report) {
        let needs = date(&groups, name, commits, record);
        let unseen = match standing(name, needs.iter().flatten(), facts, approvers, Trust::of(approvers)) {
            Standing::Absent | Standing::Refused(_) => continue,
            Standing::Approves(_) => HashSet::new(),
            Standing::TooEarly(unseen) => HashSet::from_iter(unseen),
        };
        let seen =
            groups.into_iter().flatten().filter(|finding| !unseen.contains(&marks::of_finding(finding, commits)));
        approved.extend(seen.map(|finding| finding.fingerprint.clone()));
    }
    approved
}

/// The mark of each finding at these `commits`, and when `record` first showed it for `label`.
pub(super) fn date(
    groups: &[Vec<&Finding>],
    label: &str,
    commits: Sides<&str>,
    record: Option<&Record>,
) -> Vec<Vec<Dated>> {
    let each = |mark: &dyn Fn(&Finding) -> Fingerprint| -> Vec<Vec<Fingerprint>> {
        groups.iter().map(|findings| findings.iter().map(|finding| mark(finding)).collect()).collect()
    };
    let mut dated = match record.and_then(|record| Some((record, record.gates.get(label)?))) {
        Some((record, gate)) => {
            gate.shown.date(each(&|finding| record.format().fingerprint_of(record, finding, commits)))
        }
        None => Shown::default().date(each(&|finding| finding.fingerprint.clone())),
    };
    for (entry, finding) in dated.iter_mut().flatten().zip(groups.iter().flatten()) {
        entry.mark = marks::of_finding(finding, commits);
    }
    dated
}
