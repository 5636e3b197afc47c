//! The fewest `moved` blocks that make exactly the given moves.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;

use super::matching::Pair;
use crate::plan::{Action, Address, Plan, address};

pub fn moved_block(from: &str, to: &str) -> String {
    format!("moved {{\n  from = {from}\n  to   = {to}\n}}")
}

pub fn blocks(plan: &Plan, pairs: &[Pair]) -> Vec<Pair> {
    if pairs.is_empty() {
        return Vec::new();
    }
    let changed = plan
        .changes
        .iter()
        .filter(|change| change.action != Action::Read)
        .map(|change| (change.address.identity(), change.action));
    let planned = Planned {
        actions: plan.unchanged.iter().map(|address| (address.identity(), Action::NoOp)).chain(changed).collect(),
        targets: pairs.iter().map(|pair| (pair.from.identity(), pair.to.identity())).collect(),
    };
    let mut safe: HashMap<(&str, &str), bool> = HashMap::new();
    let mut widest = BTreeSet::new();
    for pair in pairs {
        let wider = wider_moves(pair)
            .into_iter()
            .find(|(from, to)| *safe.entry((from, to)).or_insert_with(|| planned.allows(from, to)));
        widest.insert(wider.unwrap_or((pair.from.identity(), pair.to.identity())));
    }
    widest.into_iter().map(|(from, to)| Pair { from: Address::new(from), to: Address::new(to) }).collect()
}

/// Moves of a whole module or resource that would carry this pair along, widest first.
fn wider_moves(pair: &Pair) -> Vec<(&str, &str)> {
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

struct Planned<'a> {
    actions: BTreeMap<&'a str, Action>,
    targets: HashMap<&'a str, &'a str>,
}

impl Planned<'_> {
    /// Each address under `start`, without `start`.
    fn under<'s>(&'s self, start: &'s str, with_instances: bool) -> impl Iterator<Item = (&'s str, Action)> {
        let following = self.actions.range::<str, _>((Bound::Included(start), Bound::Unbounded));
        let rests = following.map_while(move |(address, action)| Some((address.strip_prefix(start)?, *action)));
        rests.filter(move |(rest, _)| {
            rest.is_empty() || rest.starts_with('.') || (with_instances && rest.starts_with('['))
        })
    }

    /// The old place is given up whole, the new one is empty, and nothing lands on another object.
    fn allows(&self, from: &str, to: &str) -> bool {
        let whole = !from.ends_with(']') && !to.ends_with(']');
        let is_data = |rest: &str| {
            address::parts(rest.trim_start_matches('.')).last().is_some_and(|part| part.name.starts_with("data."))
        };
        let goes_along = |(rest, action): (&str, Action)| {
            let landing = format!("{to}{rest}");
            let target = self.targets.get(format!("{from}{rest}").as_str());
            action == Action::Delete
                && target.map_or(!self.actions.contains_key(landing.as_str()), |target| *target == landing)
        };
        self.under(from, whole).all(goes_along)
            && self.under(to, whole).all(|(rest, action)| action == Action::Create || is_data(rest))
    }
}
