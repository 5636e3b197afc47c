//! Compares a scanner's findings on head with those on base to tell which are new, and weighs them by the policy.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::attribution::place_of;
use super::finding::Weight;
use super::planned::PlannedRoot;
use crate::config::{Policy, PolicyEffect, Scanner, Severity};
use crate::names::RuleId;
use crate::plan::{Change, Digest, RawDiagnostic};
use crate::report::{Origin, Place};
use crate::scan::{Baseline, HitLevel, HitSite, ProgramRun, ScannerHit, ScannerResults, SiteAnchor};
use crate::sides::Side;

/// One scanner's findings in one root.
pub struct JudgedScan {
    pub scanner: String,
    /// The findings on head, the pre-existing ones first. A suppressed finding is listed only if it is new and the rule
    /// `suppression-added` does not already report its comment.
    pub findings: Vec<JudgedHit>,
    /// How many of base's findings are gone in head.
    pub fixed: usize,
    /// How many of head's findings are suppressed.
    pub suppressed: usize,
    /// Whether head's findings could be compared with base's.
    pub is_compared: bool,
    /// Whether a scanner that only warns said that none of its rules applied.
    pub checked_nothing: bool,
    /// The directories of modules that gained one call and lost another. Base's findings there may belong to the lost
    /// call, so head's findings count as new.
    pub exchanged: BTreeSet<String>,
    /// The side on which the scanner failed, and the error.
    pub failure: Option<(Side, RawDiagnostic)>,
}

/// One finding of a scanner, with its weight, its origin and the line to point to.
pub struct JudgedHit {
    pub hit: ScannerHit,
    pub weight: Weight,
    pub origin: Origin,
    pub place: Place,
}

/// Judges the results of all scanners. `runs` is in the order of `policy.scanners`.
pub fn judge_scans(root: &PlannedRoot<'_>, runs: Vec<ProgramRun<ScannerResults>>, policy: &Policy) -> Vec<JudgedScan> {
    policy.scanners.iter().zip(runs).map(|(scanner, run)| judge_scan(root, scanner, run, policy)).collect()
}

fn judge_scan(
    root: &PlannedRoot<'_>,
    scanner: &Scanner,
    run: ProgramRun<ScannerResults>,
    policy: &Policy,
) -> JudgedScan {
    let mut scan = JudgedScan {
        scanner: scanner.name.clone(),
        findings: Vec::new(),
        fixed: 0,
        suppressed: 0,
        is_compared: true,
        checked_nothing: false,
        exchanged: BTreeSet::new(),
        failure: None,
    };
    let head = match run.head {
        Ok(head) => head,
        Err(error) => return JudgedScan { failure: Some((Side::Head, error)), is_compared: false, ..scan },
    };
    let has_rules_on_base = matches!(&run.base, Baseline::Known(Ok(base)) if !base.checked_nothing);
    let can_block = scanner.severity <= Severity::Block;
    if head.checked_nothing && (has_rules_on_base || can_block) {
        let error = RawDiagnostic::from_plangate(match has_rules_on_base {
            true => {
                "has rules to check on the base branch and none in this pull request. Check that the scanner's `files` in the config match all of its policy files."
            }
            false => {
                "found no rule to check, so it would pass anything. If the policy is not in the package `main`, add --all-namespaces to the scanner's command."
            }
        });
        return JudgedScan { failure: Some((Side::Head, error)), is_compared: false, ..scan };
    }
    scan.checked_nothing = head.checked_nothing;
    let weight = |hit: &ScannerHit| weight(hit, scanner, policy);
    let all_with_origin = |origin| vec![origin; head.hits.len()];
    let origins = match run.base {
        Baseline::SameAsHead => all_with_origin(Origin::PreExisting),
        Baseline::NewRoot => all_with_origin(Origin::PullRequest),
        Baseline::Known(Ok(base)) => {
            let (mut origins, fixed) = compare(&base.hits, &head.hits);
            let exchanged = exchanged_modules(root);
            for (hit, origin) in head.hits.iter().zip(&mut origins) {
                if let Some(HitSite { anchor: SiteAnchor::Block { dir, .. }, .. }) = &hit.site
                    && *origin == Origin::PreExisting
                    && !hit.is_suppressed
                    && exchanged.contains(dir)
                {
                    *origin = Origin::PullRequest;
                    scan.exchanged.insert(dir.clone());
                }
            }
            scan.fixed = fixed.into_iter().filter(|hit| !hit.is_suppressed && weight(hit).is_some()).count();
            origins
        }
        Baseline::Known(Err(error)) => {
            (scan.failure, scan.is_compared) = (Some((Side::Base, error)), false);
            all_with_origin(Origin::Unattributed)
        }
        Baseline::Unknown => {
            scan.is_compared = false;
            all_with_origin(Origin::Unattributed)
        }
    };

    let changes = root.head.plan().iter().flat_map(|plan| &plan.changes).map(with_block_address).collect();
    for (hit, origin) in head.hits.into_iter().zip(origins) {
        let Some(weight) = weight(&hit) else { continue };
        if hit.is_suppressed {
            scan.suppressed += 1;
            let is_in_block = matches!(hit.site, Some(HitSite { anchor: SiteAnchor::Block { .. }, .. }));
            if origin != Origin::PullRequest || (head.suppresses_by_known_comments && is_in_block) {
                continue;
            }
        }
        let place = match &hit.site {
            Some(site) => Place::head((&site.file, site.line)),
            None => named_change(&hit.message, &changes).map(|change| place_of(root, change)).unwrap_or_default(),
        };
        scan.findings.push(JudgedHit { hit, weight, origin, place });
    }
    scan.findings.sort_by_key(|finding| finding.origin != Origin::PreExisting);
    scan
}

/// The directories of modules that gained one call while another was edited or removed. A scanner's finding in a module
/// does not say which call it comes from, so such findings cannot be matched with base's.
fn exchanged_modules(root: &PlannedRoot<'_>) -> BTreeSet<String> {
    match (root.base_source(), root.head_source()) {
        (Some(base), Some(head)) => head.modules_with_exchanged_calls(base),
        _ => BTreeSet::new(),
    }
}

/// The weight of a scanner's finding, or `None` if the policy turns its rule off.
fn weight(hit: &ScannerHit, scanner: &Scanner, policy: &Policy) -> Option<Weight> {
    // A scanner can lower the level of a suppressed finding, so a suppressed warning may have been an error.
    let default = match hit.level {
        HitLevel::Warning if !hit.is_suppressed => scanner.severity.max(Severity::Warn),
        _ => scanner.severity,
    };
    let mut effect = policy.effect_of(&scanner.rule(&hit.rule), default);
    if hit.is_suppressed && policy.severities.contains_key(&RuleId::SUPPRESSION_ADDED) {
        effect = policy.effect_of(&RuleId::SUPPRESSION_ADDED, default);
    }
    match effect {
        PolicyEffect::Allow => None,
        PolicyEffect::Warn => Some(Weight::Warning),
        PolicyEffect::Require(requirement) => Some(Weight::NeedsApproval(requirement)),
        PolicyEffect::Deny => Some(Weight::Denied),
    }
}

/// How much a finding on head must share with one on base to count as the same finding, from strictest to loosest.
#[derive(Clone, Copy)]
enum MatchLevel {
    /// The same block, the same text on the line, and the same other lines in its nested block.
    SameNeighbours,
    /// The same block, and the same text on the line.
    SameLine,
    /// The same block. A finding outside any block still needs the same text.
    SameBlock,
    /// Like `SameBlock`, but head suppresses the finding. Base's finding then does not count as fixed.
    Suppressed,
}

/// The parts of a finding that have to be equal at one level of `MatchLevel`.
#[derive(PartialEq, Eq, Hash)]
struct HitKey<'a> {
    rule: &'a str,
    gist: String,
    anchor: Option<&'a SiteAnchor>,
    text: Option<&'a str>,
    neighbours: Option<Digest>,
    level_and_suppression: Option<(HitLevel, bool)>,
}

impl<'a> HitKey<'a> {
    fn of(hit: &'a ScannerHit, match_level: MatchLevel) -> Self {
        let anchor = hit.site.as_ref().map(|site| &site.anchor);
        let (text, neighbours) = match (&hit.site, match_level) {
            (Some(site), MatchLevel::SameNeighbours) => (Some(site.text.as_str()), Some(site.neighbours)),
            (Some(site), MatchLevel::SameLine) | (Some(site @ HitSite { anchor: SiteAnchor::File(_), .. }), _) => {
                (Some(site.text.as_str()), None)
            }
            _ => (None, None),
        };
        let level_and_suppression =
            if let MatchLevel::Suppressed = match_level { None } else { Some((hit.level, hit.is_suppressed)) };
        Self { rule: &hit.rule, gist: hit.message_without_location(), anchor, text, neighbours, level_and_suppression }
    }
}

/// Returns the origin of each of head's findings, and the findings of base that are gone. Each finding of base is
/// matched with at most one of head.
fn compare<'b>(base: &'b [ScannerHit], head: &[ScannerHit]) -> (Vec<Origin>, Vec<&'b ScannerHit>) {
    let mut origins = vec![Origin::PullRequest; head.len()];
    let mut unmatched: Vec<&ScannerHit> = base.iter().collect();
    for match_level in [MatchLevel::SameNeighbours, MatchLevel::SameLine, MatchLevel::SameBlock, MatchLevel::Suppressed]
    {
        let mut by_key: HashMap<HitKey<'_>, Vec<&'b ScannerHit>> = HashMap::new();
        unmatched.drain(..).for_each(|hit| by_key.entry(HitKey::of(hit, match_level)).or_default().push(hit));
        for (hit, origin) in head.iter().zip(&mut origins).filter(|(_, origin)| **origin == Origin::PullRequest) {
            let Some(candidates) = by_key.get_mut(&HitKey::of(hit, match_level)) else { continue };
            match match_level {
                MatchLevel::Suppressed if hit.is_suppressed => drop(candidates.pop()),
                MatchLevel::Suppressed => {}
                _ if candidates.pop().is_some() => *origin = Origin::PreExisting,
                _ => {}
            }
        }
        unmatched.extend(by_key.into_values().flatten());
    }
    (origins, unmatched)
}

fn with_block_address(change: &Change) -> (String, &Change) {
    (change.address.block(), change)
}

/// The first change whose address a scanner's message names. A policy that checks the plan gives no source line, but
/// its message usually has an address.
fn named_change<'c>(message: &str, changes: &HashMap<String, &'c Change>) -> Option<&'c Change> {
    let is_in_address = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    static INSTANCE_KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\[(?:\d+|"[^"]*")\]"#).expect("a valid pattern"));
    let without_keys = INSTANCE_KEY.replace_all(message, "");
    without_keys
        .split(|letter| !is_in_address(letter))
        .find_map(|word| changes.get(word.trim_end_matches('.')).copied())
}
