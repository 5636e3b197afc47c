//! Proves moves by planning again with them. The caller runs the engine.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::matching::{self, Pair};
use super::{blocks, identity};
use crate::plan::{Action, Address, Change, Plan};

/// Each plan makes known the values that hang on the objects moved so far, so a chain of renamed
/// resources can take one for each link.
const MOST_PLANS: usize = 8;

pub enum Proof {
    /// There is no engine, or no whole plan to try them on.
    NotTried,
    /// The plan with the blocks failed.
    Failed,
    /// Only the moves that a plan bore out.
    Done(Moves),
}

#[derive(Clone, Default)]
pub struct Moves {
    /// One for each object.
    pub pairs: Vec<Pair>,
    /// One for each `moved` block.
    pub blocks: Vec<Pair>,
    pub proven: bool,
}

impl Moves {
    pub fn suggest(plan: &Plan) -> Self {
        Self::of(plan, matching::pairs(plan))
    }

    fn of(plan: &Plan, pairs: Vec<Pair>) -> Self {
        Self { blocks: blocks::blocks(plan, &pairs), pairs, proven: false }
    }

    fn hcl(&self) -> String {
        let blocks = self.blocks.iter().map(|block| blocks::moved_block(block.from.identity(), block.to.identity()));
        blocks.collect::<Vec<_>>().join("\n\n")
    }

    /// `replan` plans head with some blocks added.
    pub fn prove(plan: &Plan, mut replan: impl FnMut(&str) -> Option<Plan>) -> Proof {
        let destroyed: HashSet<_> =
            plan.changes.iter().filter(|change| change.action.destroys()).map(|change| change.slot).collect();
        let mut moves = Self::suggest(plan);
        let mut best = Self::default();
        let mut tried: BTreeSet<Pair> = moves.pairs.iter().cloned().collect();
        for _ in 0..MOST_PLANS {
            if moves.pairs.is_empty() {
                break;
            }
            let Some(trial) = replan(&moves.hcl()) else {
                return if best.proven { Proof::Done(best) } else { Proof::Failed };
            };
            let outcomes: HashMap<&Address, &Change> =
                trial.changes.iter().map(|change| (&change.address, change)).collect();
            let holds = |pair: &Pair| outcomes.get(&pair.to).is_some_and(|change| is_kept(change));
            let harmless =
                trial.changes.iter().all(|change| !change.action.destroys() || destroyed.contains(&change.slot));
            let all_hold = moves.pairs.iter().all(holds);
            if all_hold && harmless {
                best = Self { proven: true, ..moves.clone() };
            }
            let old_addresses: HashSet<&Address> = plan.changes.iter().map(|change| &change.address).collect();
            let mut more = matching::pairs(&trial);
            // A wide block also carries along objects that stay deleted; their new addresses are not in state.
            more.retain(|pair| old_addresses.contains(&pair.from) && tried.insert(pair.clone()));
            if more.is_empty() && all_hold {
                break;
            }
            let mut pairs: Vec<Pair> =
                moves.pairs.iter().filter(|pair| !more.is_empty() || holds(pair)).cloned().collect();
            pairs.append(&mut more);
            pairs.sort();
            moves = Self::of(plan, pairs);
        }
        Proof::Done(best)
    }
}

/// An update proves nothing by itself: a move between two different objects can plan as one.
fn is_kept(change: &Change) -> bool {
    change.previous_address.is_some()
        && (change.action == Action::NoOp
            || (change.action == Action::Update && identity::is_namesake(&change.before, &change.after)))
}
