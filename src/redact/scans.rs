//! Turns the results of scanners and of the cost estimate into parts of the report. A scanner's message can quote any
//! value of a plan, so the message is scrubbed and is printed as user-supplied text.

use std::collections::{BTreeMap, HashMap};

use super::addresses::AddressPrinter;
use super::scrubber::Scrubber;
use crate::judge::{CostChange, JudgedHit, JudgedRoot, JudgedScan, Weight};
use crate::names::{Fingerprint, RuleId};
use crate::plan::{Address, RawDiagnostic};
use crate::report::{CostCause, CostReport, Diagnostic, Finding, Origin, RootReport, ScanReport};
use crate::scan::SiteAnchor;
use crate::sides::Side;
use crate::text::{clip, code, code_list};

const MAX_MESSAGE_LENGTH: usize = 2_000;
const MAX_RULE_LENGTH: usize = 200;

/// Adds one scanner's findings, counts and notes to the report of a root.
pub fn add_to(root: &mut RootReport, scan: &JudgedScan, scrubber: &Scrubber<'_>) {
    let mut report = ScanReport {
        scanner: scan.scanner.clone(),
        compared: scan.is_compared,
        fixed: scan.fixed,
        suppressed: scan.suppressed,
        ..ScanReport::default()
    };
    // Identical findings are numbered, so that a second occurrence has its own fingerprint and needs its own approval.
    let mut occurrences: HashMap<Fingerprint, usize> = HashMap::new();
    for judged in &scan.findings {
        let is_old = judged.origin == Origin::PreExisting;
        let mut finding = scanner_finding(&root.name, &scan.scanner, judged, scrubber);
        let number = occurrences.entry(finding.fingerprint.clone()).or_default();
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
            "This pull request adds one `module` block that uses {}, and edits or removes another. The scanner {} does not say which block a finding belongs to, so all findings in that module count as new.",
            code_list(&scan.exchanged, 5),
            code(&scan.scanner)
        ));
    }
    if scan.failure.is_none() {
        root.scans.push(report);
    }
}

/// Turns one result of a scanner into a finding.
fn scanner_finding(root: &str, scanner: &str, judged: &JudgedHit, scrubber: &Scrubber<'_>) -> Finding {
    let JudgedHit { hit, weight, origin, place } = judged;
    let rule = RuleId::of_scanner(scanner, &clip(&scrubber.text(&hit.rule), MAX_RULE_LENGTH));
    let (real, shown) = (hit.message_without_location(), scrubber.message(&hit.message));
    let gist = scrubber.message(&real);
    let anchor = hit.site.as_ref().map(|site| &site.anchor);
    // A fingerprint may include neither a secret nor the text of a source line. Where one of them would be needed, the
    // same fingerprint could mean another finding in the next commit.
    let only_this_commit = gist != real || matches!(anchor, Some(SiteAnchor::File(_) | SiteAnchor::Version { .. }));
    Finding {
        fingerprint: Fingerprint::of([root, &rule, &anchor.map(SiteAnchor::identity).unwrap_or_default(), &gist]),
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

/// Turns a scanner's finding into a finding that says that it is now suppressed.
fn as_suppression(finding: Finding) -> Finding {
    Finding {
        message: format!(
            "A finding of {} is now suppressed, for example by an ignore comment. The scanner's message was: {}",
            code(&finding.rule),
            finding.message
        ),
        fingerprint: Fingerprint::of([&*RuleId::SUPPRESSION_ADDED, &finding.fingerprint]),
        rule: RuleId::SUPPRESSION_ADDED,
        ..finding
    }
}

/// Puts a message on one line, shortens it and makes it a code span. The message must already be scrubbed, because a
/// secret that is cut or rewrapped can no longer be found.
fn as_code(scrubbed: &str) -> String {
    let lines: Vec<&str> = scrubbed.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    code(&clip(&lines.join(" "), MAX_MESSAGE_LENGTH))
}

pub(super) fn cost(cost: &CostChange, addresses: &AddressPrinter<'_>, scrubber: &Scrubber<'_>) -> CostReport {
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

/// The error messages for the scanners that failed.
pub fn scan_errors(roots: &[JudgedRoot<'_>], scrubber: &Scrubber<'_>) -> Vec<String> {
    let mut failures = Vec::new();
    for root in roots {
        for scan in &root.scans {
            let name = format!("The scanner {}", code(&scan.scanner));
            failures.extend(scan.failure.as_ref().map(|failure| (name, root, failure)));
        }
    }
    failure_messages(failures, scrubber)
}

/// The error messages for the cost estimates that failed.
pub fn cost_errors(roots: &[JudgedRoot<'_>], scrubber: &Scrubber<'_>) -> Vec<String> {
    let mut failures = Vec::new();
    for root in roots {
        if let Some(Err(failure)) = &root.cost {
            failures.push(("The cost estimate".to_owned(), root, failure));
        }
    }
    failure_messages(failures, scrubber)
}

/// One message for each distinct failure, naming all the roots that had it. Each of `failures` holds the name of the
/// program, the root, and the side with its error.
fn failure_messages(
    failures: Vec<(String, &JudgedRoot<'_>, &(Side, RawDiagnostic))>,
    scrubber: &Scrubber<'_>,
) -> Vec<String> {
    let mut roots_by_error: BTreeMap<(String, String), Vec<&str>> = BTreeMap::new();
    for (name, root, (side, error)) in failures {
        let version = match side {
            Side::Base => "the base branch's version of",
            Side::Head if root.planned.head_source().is_none() => "the plan from",
            Side::Head => "this change's version of",
        };
        let key = (format!("{name} failed on {version}"), describe_error(error, scrubber));
        roots_by_error.entry(key).or_default().push(&root.planned.name);
    }
    let sentence = |((subject, cause), roots)| format!("{subject} {}. {cause}", code_list(roots, 5));
    roots_by_error.into_iter().map(sentence).collect()
}

fn describe_error(error: &RawDiagnostic, scrubber: &Scrubber<'_>) -> String {
    let Diagnostic { summary, detail, .. } = scrubber.diagnostic(error);
    let detail = if detail.trim().is_empty() { String::new() } else { format!(": {}", as_code(&detail)) };
    format!("{}{detail}", code(&format!("It {summary}")))
}
