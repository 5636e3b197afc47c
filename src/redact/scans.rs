//! Words what the scanners found. A message can quote any value of a plan, so it is masked, and stays users' text.

use std::collections::{BTreeMap, HashMap};

use super::addresses::Addresses;
use super::scrubber::Scrubber;
use crate::judge::{CostChange, JudgedHit, JudgedRoot, JudgedScan, Weight};
use crate::names::{Fingerprint, RuleId};
use crate::plan::{Address, RawDiagnostic};
use crate::report::{CostCause, CostReport, Diagnostic, Finding, Origin, RootReport, ScanReport};
use crate::scan::Anchor;
use crate::sides::Side;
use crate::text::{clip, code, code_list};

const LONGEST_MESSAGE: usize = 2_000;
const LONGEST_RULE: usize = 200;

pub fn add_to(root: &mut RootReport, scan: &JudgedScan, scrubber: &Scrubber<'_>) {
    let mut report = ScanReport {
        scanner: scan.scanner.clone(),
        compared: scan.is_compared,
        fixed: scan.fixed,
        suppressed: scan.suppressed,
        ..ScanReport::default()
    };
    // Findings that read the same are numbered, so that a second one is another.
    let mut numbers: HashMap<Fingerprint, usize> = HashMap::new();
    for judged in &scan.findings {
        let is_old = judged.origin == Origin::PreExisting;
        let mut finding = word(&root.name, &scan.scanner, judged, scrubber);
        let number = numbers.entry(finding.fingerprint.clone()).or_default();
        *number += 1;
        finding.fingerprint = Fingerprint::of([&finding.fingerprint, number.to_string().as_str()]);
        if judged.hit.is_suppressed {
            root.findings.push(as_suppression(finding));
            continue;
        }
        if finding.blocking {
            report.gated.push(finding.fingerprint.clone());
        }
        if is_old {
            report.old += 1;
        } else {
            report.new += 1;
            root.findings.push(finding);
        }
    }
    if scan.checked_nothing {
        let name = code(&scan.scanner);
        root.notes.push(format!("The scanner {name} found no rule to check. Is its policy in another namespace?"));
    }
    if !scan.exchanged.is_empty() {
        root.notes.push(format!(
            "This pull request adds a call of {} and edits or removes another. The scanner {} does not say which call has a finding, so all of its findings there count as new.",
            code_list(&scan.exchanged, 5),
            code(&scan.scanner)
        ));
    }
    if scan.failure.is_none() {
        root.scans.push(report);
    }
}

fn word(root: &str, scanner: &str, judged: &JudgedHit, scrubber: &Scrubber<'_>) -> Finding {
    let JudgedHit { hit, weight, origin, place } = judged;
    let rule = RuleId::of_scanner(scanner, &clip(&scrubber.text(&hit.rule), LONGEST_RULE));
    let (real, shown) = (hit.gist(), scrubber.message(&hit.message));
    let gist = scrubber.message(&real);
    let anchor = hit.site.as_ref().map(|site| &site.anchor);
    // Neither a secret nor a line's text may go into a fingerprint, so the next commit can mean another by it.
    let only_this_commit = gist != real || matches!(anchor, Some(Anchor::File(_) | Anchor::Version { .. }));
    Finding {
        fingerprint: Fingerprint::of([root, &rule, &anchor.map(Anchor::identity).unwrap_or_default(), &gist]),
        rule,
        blocking: *weight != Weight::Warning,
        label: weight.label(),
        message: as_code(&shown),
        origin: *origin,
        place: place.clone(),
        only_this_commit,
        ..Finding::default()
    }
}

fn as_suppression(finding: Finding) -> Finding {
    Finding {
        message: format!("A finding of {} is now suppressed: {}", code(&finding.rule), finding.message),
        fingerprint: Fingerprint::of([&*RuleId::SUPPRESSION_ADDED, &finding.fingerprint]),
        rule: RuleId::SUPPRESSION_ADDED,
        ..finding
    }
}

/// `masked` has to be, since a secret that is cut or rewrapped can no longer be found.
fn as_code(masked: &str) -> String {
    let lines: Vec<&str> = masked.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    code(&clip(&lines.join(" "), LONGEST_MESSAGE))
}

pub(super) fn cost(cost: &CostChange, addresses: &Addresses<'_>, scrubber: &Scrubber<'_>) -> CostReport {
    let cause = |(address, difference): &(Address, i64)| CostCause {
        address: scrubber.text(&addresses.show(address)).into_owned(),
        difference_cents: *difference,
    };
    CostReport {
        currency: cost.currency.clone(),
        monthly_cents: cost.monthly,
        difference_cents: cost.difference,
        compared: cost.is_compared,
        causes: cost.causes.iter().map(cause).collect(),
        other_causes: cost.other_causes,
        unpriced: cost.unpriced,
    }
}

pub fn scan_errors(roots: &[JudgedRoot<'_>], scrubber: &Scrubber<'_>) -> Vec<String> {
    let mut failures = Vec::new();
    for root in roots {
        for scan in &root.scans {
            let name = format!("The scanner {}", code(&scan.scanner));
            failures.extend(scan.failure.as_ref().map(|failure| (name, root, failure)));
        }
    }
    sentences(failures, scrubber)
}

pub fn cost_errors(roots: &[JudgedRoot<'_>], scrubber: &Scrubber<'_>) -> Vec<String> {
    let mut failures = Vec::new();
    for root in roots {
        if let Some(Err(failure)) = &root.cost {
            failures.push(("The cost estimate".to_owned(), root, failure));
        }
    }
    sentences(failures, scrubber)
}

/// One for each way in which a program has failed.
fn sentences(failures: Vec<(String, &JudgedRoot<'_>, &(Side, RawDiagnostic))>, scrubber: &Scrubber<'_>) -> Vec<String> {
    let mut roots_by_error: BTreeMap<(String, String), Vec<&str>> = BTreeMap::new();
    for (name, root, (side, error)) in failures {
        let key = (format!("{name} failed on {side}"), cause(error, scrubber));
        roots_by_error.entry(key).or_default().push(&root.planned.name);
    }
    let sentence = |((subject, cause), roots)| format!("{subject} of {}. {cause}", code_list(roots, 5));
    roots_by_error.into_iter().map(sentence).collect()
}

fn cause(error: &RawDiagnostic, scrubber: &Scrubber<'_>) -> String {
    let Diagnostic { summary, detail, .. } = scrubber.diagnostic(error);
    let detail = if detail.trim().is_empty() { String::new() } else { format!(": {}", as_code(&detail)) };
    format!("{}{detail}", code(&format!("It {summary}")))
}
