//! Compares the cost estimates of base and head, to find how one root's monthly cost changes.

use std::collections::BTreeSet;

use crate::plan::{Address, RawDiagnostic};
use crate::scan::infracost::{CostEstimate, MonthlyCosts};
use crate::scan::{Baseline, ProgramRun};
use crate::sides::Side;

/// How many resources are listed as the causes of a change in cost.
const MAX_CAUSES: usize = 3;

/// The change in one root's monthly cost. All amounts are in cents.
pub struct CostChange {
    pub currency: String,
    /// The monthly cost of head.
    pub monthly: i64,
    /// Head's cost minus base's. If base's cost is unknown, this equals `monthly`.
    pub difference: i64,
    /// Whether base's cost is known.
    pub is_compared: bool,
    /// The resources whose cost changes most, with the difference for each, largest first.
    pub causes: Vec<(Address, i64)>,
    /// How many more resources change in cost.
    pub other_causes: usize,
    /// How many resources the estimate has no price for.
    pub unpriced: usize,
}

/// Compares the two estimates. An error names the side whose estimate is unusable.
pub fn judge_cost(run: ProgramRun<CostEstimate>) -> Result<CostChange, (Side, RawDiagnostic)> {
    let head = run.head.map_err(|error| (Side::Head, error))?;
    let base_prices = match run.base {
        Baseline::Known(base) => {
            let base = base.map_err(|error| (Side::Base, error))?;
            if base.currency != head.currency {
                return Err((
                    Side::Base,
                    RawDiagnostic::from_plangate(
                        "is in another currency than the estimate for this pull request. Make both estimates in one currency",
                    ),
                ));
            }
            Some(base.planned())
        }
        Baseline::SameAsHead => Some(head.planned()),
        Baseline::NewRoot => Some(MonthlyCosts::default()),
        Baseline::Unknown => head.past(),
    };
    let (is_compared, before, after) = (base_prices.is_some(), base_prices.unwrap_or_default(), head.planned());

    let mut causes = Vec::new();
    for address in BTreeSet::from_iter(before.by_address.keys().chain(after.by_address.keys())) {
        let [before, after] = [&before, &after].map(|prices| prices.by_address.get(address).copied().unwrap_or(0.0));
        causes.push((Address::new(address), cents(after - before)));
    }
    causes.retain(|(_, difference)| *difference != 0);
    causes.sort_by_key(|(_, difference)| std::cmp::Reverse(difference.abs()));
    let other_causes = causes.split_off(causes.len().min(MAX_CAUSES)).len();
    Ok(CostChange {
        monthly: cents(after.total),
        difference: cents(after.total - before.total),
        is_compared,
        causes,
        other_causes,
        unpriced: head.projects.iter().map(|project| project.unpriced).sum(),
        currency: head.currency,
    })
}

fn cents(amount: f64) -> i64 {
    (amount * 100.0).round() as i64
}
