//! Decides a review's labels, and what to write on its pull request.

use std::collections::HashSet;

use super::draft::{Draft, NeededLabel};
use super::facts::Facts;
use super::label::{self, Standing, Trust};
use super::marks;
use super::occasion::Occasion;
use super::record::Record;
use super::shown::Dated;
use crate::config::Approvers;
use crate::names::Fingerprint;
use crate::report::{Approval, Finding, Report, Summary};
use crate::text::{clip, code_list};

/// GitHub's limit.
const LONGEST_LABEL: usize = 50;

pub struct Settlement {
    pub approvals: Vec<Approval>,
    pub course: Course,
}

pub enum Course {
    Write(Box<Writes>),
    /// The pull request has a newer commit, or is merged.
    MovedOn,
    /// This very commit is now to be merged into another branch.
    Retargeted,
    /// A review of the same commit that started later has the comment.
    Superseded {
        newer_passes: bool,
    },
}

pub struct Writes {
    /// They come off before the comment is written, so that whoever reads it can add them at once.
    pub void_labels: Vec<String>,
    /// `None` where there is nothing to say, and no old comment to correct.
    pub comment: Option<Draft>,
    pub result_labels: ResultLabels,
    /// What the labels come to instead, if the token turns out to be read-only.
    pub if_read_only: Option<Vec<Approval>>,
}

#[derive(Default)]
pub struct ResultLabels {
    pub add: Vec<String>,
    pub remove: Vec<String>,
}

pub fn settle(report: &Report, occasion: &Occasion<'_>, facts: &Facts) -> Settlement {
    let summary = report.summary();
    // A review that failed may not know its states, and approves nothing by any record.
    let prior = facts
        .record
        .as_ref()
        .filter(|record| !summary.complete || record.format().is_of_same_states(record, report, occasion));
    let (needed, void_labels) = match summary.complete {
        true => weigh_labels(report, occasion, facts, prior, &occasion.policy.approvers),
        false => Default::default(),
    };
    let approvals = needed.iter().map(|label| label.approval.clone()).collect();
    if let Some(course) = reason_not_to_write(occasion, facts, prior) {
        return Settlement { approvals, course };
    }
    let may_lack_record = prior.is_none() && facts.request.is_untrusted && !occasion.policy.approvers.bare_label;
    let has_news = !report.roots.is_empty() || !report.findings.is_empty() || !report.errors.is_empty();
    let writes = Writes {
        void_labels,
        if_read_only: may_lack_record.then(|| without_record(&approvals, occasion, facts)),
        result_labels: result_labels(&summary, occasion, facts),
        comment: (has_news || report.edits_policy || facts.has_comment)
            .then(|| Draft::new(report, needed, occasion, facts.record.as_ref())),
    };
    Settlement { approvals, course: Course::Write(writes.into()) }
}

/// Each label that `report` needs, and those of them that are on and approve nothing.
pub(super) fn weigh_labels(
    report: &Report,
    occasion: &Occasion<'_>,
    facts: &Facts,
    prior: Option<&Record>,
    approvers: &Approvers,
) -> (Vec<NeededLabel>, Vec<String>) {
    let (mut needed, mut void_labels) = (Vec::new(), Vec::new());
    for (name, groups) in marks::by_label(report) {
        let marks = label::date(&groups, name, occasion.commits.ids(), prior);
        let standing = label::standing(name, marks.iter().flatten(), facts, approvers, Trust::of(approvers));
        if standing.is_void() {
            void_labels.extend(facts.request.label(name).map(str::to_owned));
        }
        let approval = explain(name, &standing, &groups.concat(), occasion, prior);
        needed.push(NeededLabel { marks, approval });
    }
    (needed, void_labels)
}

fn reason_not_to_write(occasion: &Occasion<'_>, facts: &Facts, prior: Option<&Record>) -> Option<Course> {
    let (request, commits) = (&facts.request, occasion.commits);
    if let Some(prior) = prior
        && prior.head == commits.head
        && prior.run.started.zip(occasion.run.started).is_some_and(|(theirs, ours)| theirs > ours)
    {
        return Some(Course::Superseded { newer_passes: label::is_cleared(prior, facts, &occasion.policy.approvers) });
    }
    // After the merge, the record is what `verify` goes by.
    if request.head != commits.head || request.is_merged {
        return Some(Course::MovedOn);
    }
    (request.target != commits.base_name).then_some(Course::Retargeted)
}

/// A refusal stays until the label approves, so that the run which its removal starts still says why it came off.
fn explain(
    name: &str,
    standing: &Standing,
    findings: &[&Finding],
    occasion: &Occasion<'_>,
    prior: Option<&Record>,
) -> Approval {
    let mut approval = standing.approval(name);
    match (standing, prior) {
        (Standing::TooEarly(unseen), Some(_)) => approval.refusal = Some(name_unseen(unseen, findings, occasion)),
        (Standing::Absent, Some(prior)) if prior.head == occasion.commits.head => {
            approval.refusal = prior.gates.get(name).and_then(|gate| gate.refusal.clone());
        }
        _ => {}
    }
    approval
}

fn name_unseen(unseen: &[Fingerprint], findings: &[&Finding], occasion: &Occasion<'_>) -> String {
    let unseen: HashSet<&Fingerprint> = unseen.iter().collect();
    let mut names = Vec::new();
    for finding in
        findings.iter().filter(|finding| unseen.contains(&marks::of_finding(finding, occasion.commits.ids())))
    {
        let file = finding.place.location.as_ref().map(|location| &location.file);
        let name = format!("{} {}", finding.rule, finding.address.as_ref().or(file).map_or("", String::as_str));
        names.push(clip(name.trim_end(), 90).into_owned());
    }
    let verb = if names.len() == 1 { "is" } else { "are" };
    let why = match findings.iter().any(|finding| finding.ends_with_commit()) {
        true => " An approval of what is hidden or was not planned ends with its commit.",
        false => "",
    };
    format!("{} {verb} new since it was added.{why}", code_list(&names, 2))
}

/// A read-only token keeps no record, so a label counts only in the run that adding it started.
fn without_record(needed: &[Approval], occasion: &Occasion<'_>, facts: &Facts) -> Vec<Approval> {
    let mut approvals = Vec::new();
    for Approval { label: name, .. } in needed {
        let started_this_run = occasion.label_just_added.is_some_and(|added| added.eq_ignore_ascii_case(name));
        let standing = if started_this_run || !facts.labels.contains_key(name) {
            label::standing(name, &[] as &[Dated], facts, &occasion.policy.approvers, Trust::LabelAlone)
        } else {
            Standing::Refused(
                "with a read-only token it counts only in the run that adding it starts. Remove it first.".into(),
            )
        };
        approvals.push(standing.approval(name));
    }
    approvals
}

fn result_labels(summary: &Summary, occasion: &Occasion<'_>, facts: &Facts) -> ResultLabels {
    let mut labels = ResultLabels::default();
    if !occasion.policy.result_labels {
        return labels;
    }
    let suffix = if occasion.id == "default" { String::new() } else { format!(":{}", occasion.id) };
    let is_quiet = summary.complete && summary.roots > 0 && summary.is_empty();
    for (name, applies) in [("plan:destroy", summary.totals.destroy > 0), ("plan:no-changes", is_quiet)] {
        let name = clip(&format!("{name}{suffix}"), LONGEST_LABEL).into_owned();
        match (facts.request.label(&name), applies) {
            (None, true) => labels.add.push(name),
            (Some(present), false) => labels.remove.push(present.to_owned()),
            _ => {}
        }
    }
    labels
}
