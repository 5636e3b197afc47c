//! Step 3: makes findings from unredacted addresses and values. This step must read neither display text nor head's
//! policy.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::plan::Planned;
use super::plan::saved::SavedReports;
use super::select::{Mode, Selection};
use crate::coverage::Coverage;
use crate::judge::{JudgedFinding, JudgedRoot, ReviewFacts, judge_roots, review_findings};
use crate::redact::SecretCollector;
use crate::report::Origin;

/// The plans with their findings, before redaction.
pub struct Judged<'a> {
    pub selection: &'a Selection,
    pub coverage: Coverage,
    pub roots: Vec<JudgedRoot<'a>>,
    pub saved: SavedReports,
    /// The findings that concern the whole review rather than one root.
    pub findings: Vec<JudgedFinding>,
    pub collector: Arc<SecretCollector<'a>>,
}

pub fn judge(Planned { selection, coverage, roots, saved, collector }: Planned<'_>) -> Judged<'_> {
    let policy = &selection.config.policy;
    let roots = judge_roots(roots, policy);
    let mut findings = Vec::new();
    if selection.mode == Mode::Review {
        let trees = selection.comparison.as_ref().map(|comparison| comparison.trees.as_ref());
        findings = review_findings(&ReviewFacts {
            coverage: &coverage,
            policy,
            trees,
            destroys: destroys(&roots, &saved),
            cost_increases: cost_increases(&roots, &saved),
        });
    }
    Judged { selection, coverage, roots, saved, findings, collector }
}

fn destroys(roots: &[JudgedRoot<'_>], saved: &SavedReports) -> Vec<Origin> {
    let saved_changes = saved.roots.iter().flat_map(|root| &root.changes);
    let mut origins: Vec<Origin> =
        saved_changes.filter(|change| change.action.destroys()).map(|change| change.origin).collect();
    origins.extend(roots.iter().flat_map(|root| &root.destroys));
    origins
}

/// Sums the change in cost over this job's roots and the shards' roots, in cents for each currency.
fn cost_increases(roots: &[JudgedRoot<'_>], saved: &SavedReports) -> BTreeMap<String, i64> {
    let own = roots.iter().flat_map(|root| &root.cost).flatten().map(|cost| (&cost.currency, cost.difference));
    let of_shards = saved.roots.iter().flat_map(|root| &root.cost).map(|cost| (&cost.currency, cost.difference_cents));
    let mut sums: BTreeMap<String, i64> = BTreeMap::new();
    for (currency, difference) in own.chain(of_shards) {
        let sum = sums.entry(currency.clone()).or_default();
        *sum = sum.saturating_add(difference);
    }
    sums
}
