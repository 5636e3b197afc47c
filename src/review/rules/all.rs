//! Runs every rule.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;

use super::{access, arguments, drift, protection, providers, state};
use crate::config::{Policy, Rule};
use crate::report::Origin;
use crate::review::moves::Moves;
use crate::review::origin::Origins;
use crate::review::subject::{Observation, Seen, Subject};

pub fn of_root(subject: &Subject<'_>, policy: &Policy) -> Vec<Observation> {
    let rules = [
        state::left_behind(subject, policy),
        protection::prevent_destroy_removed(subject),
        drift::refresh_disabled(subject),
        providers::unpinned(subject),
        providers::upgraded(subject),
    ];
    rules.into_iter().flatten().collect()
}

pub fn of_changes(
    subject: &Subject<'_>,
    origins: &Origins<'_>,
    moves: &Moves,
    changes: &[Seen<'_>],
) -> Vec<Observation> {
    let renamed: HashSet<&str> = moves.pairs.iter().flat_map(|pair| [pair.from.as_str(), pair.to.as_str()]).collect();
    let drifted: HashMap<&str, _> =
        subject.plan().iter().flat_map(|plan| &plan.drift).map(|drift| (drift.address.as_str(), drift)).collect();
    let observe = |seen: &Seen<'_>| {
        let (seen, address) = (*seen, seen.change.address.as_str());
        let mut found = Vec::from_iter(drifted.get(address).and_then(|drift| drift::reverted(seen, drift)));
        if seen.report.origin == Origin::PreExisting {
            found.extend(arguments::formatting_only(seen));
            return found;
        }
        if seen.change.forgets() {
            found.push(seen.observe(
                Rule::Forget,
                "",
                "It leaves the state. The object stays, and nothing manages it any more.",
            ));
        }
        found.extend(protection::switched_off(seen));
        found.extend(arguments::volatile(subject, seen));
        found.extend(arguments::omitted(subject, seen));
        if !renamed.contains(address) {
            found.extend(access::widened(seen, origins.pending(seen.change)));
        }
        found
    };
    changes.par_iter().with_min_len(256).flat_map_iter(observe).collect()
}
