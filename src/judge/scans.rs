//! Tells a scanner's new findings from those that base has too, and weighs them.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use regex::Regex;

use super::finding::Weight;
use super::place;
use super::planned::PlannedRoot;
use crate::config::{Effect, Policy, Scanner, Severity};
use crate::names::RuleId;
use crate::plan::{Change, Digest, RawDiagnostic};
use crate::report::{Origin, Place};
use crate::scan::{Anchor, Baseline, Hit, Level, Results, Run, Site};
use crate::sides::Side;

/// One scanner's findings in one root.
pub struct JudgedScan {
    pub scanner: String,
    /// Head's, the old ones first. One that is suppressed is among them only if that is news.
    pub findings: Vec<JudgedHit>,
    pub fixed: usize,
    pub suppressed: usize,
    pub is_compared: bool,
    pub checked_nothing: bool,
    /// Modules in which base's findings may be those of another call, and so stand for none of head's.
    pub exchanged: BTreeSet<String>,
    pub failure: Option<(Side, RawDiagnostic)>,
}

pub struct JudgedHit {
    pub hit: Hit,
    pub weight: Weight,
    pub origin: Origin,
    pub place: Place,
}

pub fn judge_scans(root: &PlannedRoot<'_>, runs: Vec<Run<Results>>, policy: &Policy) -> Vec<JudgedScan> {
    policy.scanners.iter().zip(runs).map(|(scanner, run)| judge_scan(root, scanner, run, policy)).collect()
}

fn judge_scan(root: &PlannedRoot<'_>, scanner: &Scanner, run: Run<Results>, policy: &Policy) -> JudgedScan {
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
    scan.checked_nothing = head.checked_nothing;
    let weight = |hit: &Hit| weight(hit, scanner, policy);
    let all = |origin| vec![origin; head.hits.len()];
    let origins = match run.base {
        Baseline::SameAsHead => all(Origin::PreExisting),
        Baseline::Nothing => all(Origin::PullRequest),
        Baseline::Known(Ok(base)) if head.checked_nothing && !base.checked_nothing => {
            let error = RawDiagnostic::own(
                "has rules to check on base and none on head. Does `files` match all of its policy?",
            );
            return JudgedScan {
                failure: Some((Side::Head, error)),
                is_compared: false,
                checked_nothing: false,
                ..scan
            };
        }
        Baseline::Known(Ok(base)) => {
            let (mut origins, fixed) = compare(&base.hits, &head.hits);
            let exchanged = exchanged_modules(root);
            for (hit, origin) in head.hits.iter().zip(&mut origins) {
                if let Some(Site { anchor: Anchor::Block { dir, .. }, .. }) = &hit.site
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
            all(Origin::Unattributed)
        }
        Baseline::Unknown => {
            scan.is_compared = false;
            all(Origin::Unattributed)
        }
    };

    let changes = root.head.plan().iter().flat_map(|plan| &plan.changes).map(by_address).collect();
    for (hit, origin) in head.hits.into_iter().zip(origins) {
        let Some(weight) = weight(&hit) else { continue };
        if hit.is_suppressed {
            scan.suppressed += 1;
            let is_in_block = matches!(hit.site, Some(Site { anchor: Anchor::Block { .. }, .. }));
            if origin != Origin::PullRequest || (head.has_known_comments && is_in_block) {
                continue;
            }
        }
        let place = match &hit.site {
            Some(site) => Place::head((&site.file, site.line)),
            None => named_change(&hit.message, &changes).map(|change| place::of(root, change)).unwrap_or_default(),
        };
        scan.findings.push(JudgedHit { hit, weight, origin, place });
    }
    scan.findings.sort_by_key(|finding| finding.origin != Origin::PreExisting);
    scan
}

/// A finding in a module does not say which call it comes from.
fn exchanged_modules(root: &PlannedRoot<'_>) -> BTreeSet<String> {
    match (root.base_source(), root.head_source()) {
        (Some(base), Some(head)) => head.modules_with_exchanged_calls(base),
        _ => BTreeSet::new(),
    }
}

/// `None` where its rule is off.
fn weight(hit: &Hit, scanner: &Scanner, policy: &Policy) -> Option<Weight> {
    // A tool can lower the level of what is suppressed, and it may have been an error.
    let default = match hit.level {
        Level::Warning if !hit.is_suppressed => scanner.severity.max(Severity::Warn),
        _ => scanner.severity,
    };
    let mut effect = policy.effect_of(&scanner.rule(&hit.rule), default);
    if hit.is_suppressed && policy.severities.contains_key(&RuleId::SUPPRESSION_ADDED) {
        effect = policy.effect_of(&RuleId::SUPPRESSION_ADDED, default);
    }
    match effect {
        Effect::Allow => None,
        Effect::Warn => Some(Weight::Warning),
        Effect::Require(label) => Some(Weight::NeedsLabel(label)),
        Effect::Deny => Some(Weight::Denied),
    }
}

/// How much two findings have to share to be taken for one.
#[derive(Clone, Copy)]
enum Likeness {
    SameNeighbours,
    SameLine,
    SameBlock,
    /// One of base's is suppressed in head, and so not fixed.
    Suppressed,
}

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    rule: &'a str,
    gist: String,
    anchor: Option<&'a Anchor>,
    text: Option<&'a str>,
    neighbours: Option<Digest>,
    standing: Option<(Level, bool)>,
}

impl<'a> Key<'a> {
    fn of(hit: &'a Hit, likeness: Likeness) -> Self {
        let anchor = hit.site.as_ref().map(|site| &site.anchor);
        let (text, neighbours) = match (&hit.site, likeness) {
            (Some(site), Likeness::SameNeighbours) => (Some(site.text.as_str()), Some(site.neighbours)),
            (Some(site), Likeness::SameLine) | (Some(site @ Site { anchor: Anchor::File(_), .. }), _) => {
                (Some(site.text.as_str()), None)
            }
            _ => (None, None),
        };
        let standing = if let Likeness::Suppressed = likeness { None } else { Some((hit.level, hit.is_suppressed)) };
        Self { rule: &hit.rule, gist: hit.gist(), anchor, text, neighbours, standing }
    }
}

/// The origin of each of head's findings, and those of base's that are gone. Each of base's stands for one at most.
fn compare<'b>(base: &'b [Hit], head: &[Hit]) -> (Vec<Origin>, Vec<&'b Hit>) {
    let mut origins = vec![Origin::PullRequest; head.len()];
    let mut left: Vec<&Hit> = base.iter().collect();
    for likeness in [Likeness::SameNeighbours, Likeness::SameLine, Likeness::SameBlock, Likeness::Suppressed] {
        let mut by_key: HashMap<Key<'_>, Vec<&'b Hit>> = HashMap::new();
        left.drain(..).for_each(|hit| by_key.entry(Key::of(hit, likeness)).or_default().push(hit));
        for (hit, origin) in head.iter().zip(&mut origins).filter(|(_, origin)| **origin == Origin::PullRequest) {
            let Some(twins) = by_key.get_mut(&Key::of(hit, likeness)) else { continue };
            match likeness {
                Likeness::Suppressed if hit.is_suppressed => drop(twins.pop()),
                Likeness::Suppressed => {}
                _ if twins.pop().is_some() => *origin = Origin::PreExisting,
                _ => {}
            }
        }
        left.extend(by_key.into_values().flatten());
    }
    (origins, left)
}

fn by_address(change: &Change) -> (String, &Change) {
    (change.address.block(), change)
}

/// A policy about the plan has no line, but its message mostly has an address.
fn named_change<'c>(message: &str, changes: &HashMap<String, &'c Change>) -> Option<&'c Change> {
    let is_in_address = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\[(?:\d+|"[^"]*")\]"#).expect("a valid pattern"));
    let bare = KEY.replace_all(message, "");
    bare.split(|letter| !is_in_address(letter)).find_map(|word| changes.get(word.trim_end_matches('.')).copied())
}
