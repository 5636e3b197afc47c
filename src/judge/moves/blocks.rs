//! Turns the moves of single objects into the fewest `moved` blocks that make exactly those moves.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;

use super::matching::AddressMove;
use crate::plan::{Action, Address, Plan, address};

/// The HCL text of a `moved` block.
pub fn moved_block(from: &str, to: &str) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}")
}

/// The `from` and `to` of each block that `pairs` needs. One block moves a whole module or resource where that is safe.
pub fn blocks(plan: &Plan, pairs: &[AddressMove]) -> Vec<AddressMove> {
    if pairs.is_empty() {
        return Vec::new();
    }
    let changed = plan
        .changes
        .iter()
        .filter(|change| change.action != Action::Read)
        .map(|change| (change.address.identity(), change.action));
    let checker = MoveChecker {
        actions: plan.unchanged.iter().map(|address| (address.identity(), Action::NoOp)).chain(changed).collect(),
        targets: pairs.iter().map(|pair| (pair.from.identity(), pair.to.identity())).collect(),
    };
    let mut is_safe_cache: HashMap<(&str, &str), bool> = HashMap::new();
    let mut widest = BTreeSet::new();
    for pair in pairs {
        let wider = wider_moves(pair)
            .into_iter()
            .find(|(from, to)| *is_safe_cache.entry((from, to)).or_insert_with(|| checker.allows(from, to)));
        widest.insert(wider.unwrap_or((pair.from.identity(), pair.to.identity())));
    }
    widest.into_iter().map(|(from, to)| AddressMove { from: Address::new(from), to: Address::new(to) }).collect()
}

/// The moves of a whole module or resource that would include `pair`, widest first.
fn wider_moves(pair: &AddressMove) -> Vec<(&str, &str)> {
    let (from, to) = (pair.from.identity(), pair.to.identity());
    let (old, new) = (pair.from.parts(), pair.to.parts());
    let mut moves = Vec::new();
    for (old, new) in old.iter().rev().zip(new.iter().rev()) {
        moves.push((&from[..old.end], &to[..new.end]));
        if old.key != new.key {
            break;
        }
        moves.push((&from[..old.end - old.key.len()], &to[..new.end - new.key.len()]));
        if old.name != new.name {
            break;
        }
    }
    moves.reverse();
    moves
}

/// The facts of a plan that decide whether a wide `moved` block is safe.
struct MoveChecker<'a> {
    /// The planned action for each address, including the addresses that do not change.
    actions: BTreeMap<&'a str, Action>,
    /// The new address of each object that should move, by its old address.
    targets: HashMap<&'a str, &'a str>,
}

impl MoveChecker<'_> {
    /// The rest of each address that lies under the prefix `start`, with its action. `with_instances` includes the
    /// instances of `start` itself, such as `start[0]`.
    fn under<'s>(&'s self, start: &'s str, with_instances: bool) -> impl Iterator<Item = (&'s str, Action)> {
        let following = self.actions.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let rests = following.map_while(move |(address, action)| Some((address.strip_prefix(start)?, *action)));
        rests.filter(move |(rest, _)| {
            rest.is_empty() || rest.starts_with('.') || (with_instances && rest.starts_with('['))
        })
    }

    /// Whether a block that moves `from` to `to` is safe: everything under `from` is being deleted, everything under
    /// `to` is new, and no object lands on the address of a different one.
    fn allows(&self, from: &str, to: &str) -> bool {
        let with_instances = !from.ends_with(']') && !to.ends_with(']');
        let is_data = |rest: &str| {
            address::parts(rest.trim_start_matches('.')).last().is_some_and(|part| part.name.starts_with("data."))
        };
        let goes_along = |(rest, action): (&str, Action)| {
            let landing = format!("{to}{rest}");
            let target = self.targets.get(format!("{from}{rest}").as_str());
            action == Action::Delete
                && target.map_or(!self.actions.contains_key(landing.as_str()), |target| *target == landing)
        };
        self.under(from, with_instances).all(goes_along)
            && self.under(to, with_instances).all(|(rest, action)| action == Action::Create || is_data(rest))
    }
}
