//! Reviews one root.

use rayon::prelude::*;

use super::destroys::Destroys;
use super::moves::{self, Moves};
use super::origin::Origins;
use super::subject::{Base, Head, Seen, Subject};
use super::{gate, rules};
use crate::config::{Policy, Rule};
use crate::diff;
use crate::plan::{Action, Change, Diagnostic, Plan, Value};
use crate::report::{ChangeReport, Difference, Place, RootReport, Status, Totals};
use crate::text::{code, code_list, count};

pub fn review(subject: &Subject<'_>, policy: &Policy) -> RootReport {
    let mut report = RootReport::new(&subject.name, status(subject));
    report.reason = subject.reason.clone();
    report.upstream = subject.head_source.iter().flat_map(|source| &source.inputs.upstream).cloned().collect();
    report.warnings = subject.warnings.clone();
    let mut observations = rules::of_root(subject, policy);
    if let Some(plan) = subject.plan() {
        let origins = Origins::new(subject);
        report.changes =
            plan.changes.par_iter().with_min_len(256).map(|change| describe(subject, &origins, change)).collect();
        report.totals = plan.changes.iter().map(totals).sum();
        report.cancelled = origins.cancelled();
        describe_rest(plan, &mut report);

        let moves = subject.moves.clone().unwrap_or_else(|| Moves::suggest(plan));
        let shifts = moves::shifts(plan);
        report.fixes = moves::fixes(plan, &moves, &shifts);
        let destroys = Destroys::new(subject, plan, &moves, &shifts, policy);
        let seen: Vec<Seen<'_>> =
            plan.changes.iter().zip(&report.changes).map(|(change, report)| Seen { change, report }).collect();
        let own_finding = |seen: &Seen<'_>| {
            let verbs = seen.change.verbs.join(", ");
            let observed = match seen.change.action {
                Action::Delete | Action::Replace => Some(destroys.observe(*seen)),
                Action::Unknown => {
                    let message = format!(
                        "This release does not know the action {}, so it cannot tell what is lost. Upgrade plangate.",
                        code(&verbs)
                    );
                    Some(super::subject::Observation {
                        harm: u8::MAX,
                        ..seen.observe(Rule::UnknownAction, &verbs, message)
                    })
                }
                _ => None,
            };
            gate::weigh_change(&subject.name, *seen, observed, policy)
        };
        report.findings = seen.iter().filter_map(own_finding).collect();
        observations.extend(rules::of_changes(subject, &origins, &moves, &seen));
    }
    report
        .findings
        .extend(observations.into_iter().filter_map(|observation| gate::weigh(&subject.name, observation, policy)));
    report.findings.sort_by_key(|finding| std::cmp::Reverse((finding.blocking, finding.harm)));
    report.notes.extend(notes(subject));
    report
}

fn status(subject: &Subject<'_>) -> Status {
    let unchecked =
        |why: &str, errors: &[Diagnostic]| Status::Failed { errors: [&[Diagnostic::own(why)], errors].concat() };
    match (&subject.head, &subject.base) {
        (Head::Failed(errors, _), _) => Status::Failed { errors: errors.clone() },
        (Head::Deleted, Base::Failed(errors, None)) => {
            unchecked("The root was deleted, and its state could not be read to see what that leaves behind.", errors)
        }
        (Head::Planned(_), Base::Failed(errors, None)) if rules::backend_may_differ(subject) => unchecked(
            "The backend settings changed, and the old state could not be read to compare the new one with it.",
            errors,
        ),
        (Head::Planned(Plan { partial: Some(why), .. }), _) => unchecked(why, &[]),
        _ => Status::Planned,
    }
}

/// As the engine's `Plan:` line counts them.
fn totals(change: &Change) -> Totals {
    Totals {
        add: change.action.creates().into(),
        change: (change.action == Action::Update).into(),
        destroy: change.action.destroys().into(),
        import: change.import.is_some().into(),
        moves: change.previous_address.is_some().into(),
        forget: change.forgets().into(),
    }
}

fn describe(subject: &Subject<'_>, origins: &Origins<'_>, change: &Change) -> ChangeReport {
    ChangeReport {
        address: change.address.clone(),
        action: change.action,
        origin: origins.of(change),
        place: place(subject, change).unwrap_or_default(),
        previous_address: change.previous_address.clone(),
        deposed: change.deposed.clone(),
        import_id: change.import.as_ref().map(|id| if *id == Value::Null { String::new() } else { diff::brief(id) }),
        forgets: change.forgets(),
        diff: diff::of_change(change),
    }
}

fn place(subject: &Subject<'_>, change: &Change) -> Option<Place> {
    let leaves = matches!(change.action, Action::Delete | Action::Forget);
    if let Some(declared) = leaves.then(|| subject.in_base(change)).flatten() {
        return Some(Place::base(declared.header()));
    }
    let Some(declared) = subject.in_head(change) else {
        return subject.head_source?.unit_source().map(Place::head);
    };
    let triggers =
        declared.lifecycle("replace_triggered_by").filter(|_| change.reason.as_deref() == Some("replace_by_triggers"));
    let forcing =
        || change.replace_paths.iter().map(|path| declared.line_of(path)).find(|line| *line != declared.header());
    Some(Place::head(
        triggers.map(|(file, triggers)| (file, triggers.line)).or_else(forcing).unwrap_or_else(|| declared.header()),
    ))
}

fn describe_rest(plan: &Plan, report: &mut RootReport) {
    for output in &plan.outputs {
        let diff = diff::between(&output.name, &output.before, &output.after);
        report.outputs.push(Difference { address: format!("output.{}", output.name), action: output.action, diff });
    }
    for drift in &plan.drift {
        let diff =
            if drift.action == Action::Update { diff::between("", &drift.before, &drift.after) } else { Vec::new() };
        report.drift.push(Difference { address: drift.address.clone(), action: drift.action, diff });
    }
    let checks = plan.failed_checks.iter().map(|(address, message)| Diagnostic {
        detail: message.clone(),
        ..Diagnostic::own(format!("{address} failed"))
    });
    // The engine warns of a failed check too, in the same words and with its line.
    let unsaid: Vec<_> = checks
        .filter(|check| {
            !report.warnings.iter().any(|warning| !check.detail.is_empty() && warning.detail == check.detail)
        })
        .collect();
    report.warnings.extend(unsaid);
    if !plan.invocations.is_empty() {
        report.notes.push(format!(
            "The apply also invokes {}. A plan does not show what an action does.",
            code_list(&plan.invocations, 5)
        ));
    }
    if plan.unrelated_drift > 0 {
        report.notes.push(format!(
            "Not shown: drift in {} that this plan does not act on.",
            count(plan.unrelated_drift, "resource")
        ));
    }
}

fn notes(subject: &Subject<'_>) -> Vec<String> {
    let mut notes = subject.notes.clone();
    if let (Base::Failed(errors, _), Head::Planned(_)) = (&subject.base, &subject.head) {
        let why = errors.first().map_or(String::new(), |error| format!(" ({})", code(&error.summary)));
        notes.push(format!(
            "The base plan failed{why}, so these changes are unattributed: some may have been pending already."
        ));
    }
    let never_applied = |plan: &Plan| {
        plan.inventory.is_empty()
            && plan.drift.is_empty()
            && plan.changes.iter().any(|change| change.action == Action::Create)
    };
    if subject.head_source.is_some()
        && subject
            .base_plan()
            .or(subject.plan().filter(|_| matches!(subject.base, Base::Same)))
            .is_some_and(never_applied)
    {
        notes.push("Its state is empty, so no plan can show a destroy. If the root has been applied, this is the wrong backend or workspace.".into());
    }
    let unreadable =
        [subject.head_source, subject.base_source].into_iter().flatten().flat_map(|source| source.unreadable());
    let mut files: Vec<String> = unreadable.map(|(file, line)| format!("{file}:{line}")).collect();
    files.sort();
    files.dedup();
    if !files.is_empty() && matches!(subject.head, Head::Planned(_)) {
        notes.push(format!(
            "plangate could not parse {}, so changes declared there have no location.",
            code_list(&files, 5)
        ));
    }
    notes
}
