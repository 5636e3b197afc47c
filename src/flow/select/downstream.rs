//! Finds the downstream roots, which may read outputs of the selected roots. Only the upstream plan shows whether a
//! downstream root needs a plan too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::comparison::Comparison;
use super::roots::Chosen;
use crate::host::engine::ADDED_FLAGS;
use crate::host::environment;
use crate::names::RootName;
use crate::source::dependencies::{Dependencies, Surroundings, levels, possible_readers};
use crate::source::{Pick, Wanted, path};
use crate::text::code_list;

/// The dependencies between roots, and what the job does about each downstream root.
#[derive(Default)]
pub struct Downstream {
    pub graph: Dependencies,
    /// Downstream roots that are planned only if an output that they may read changes.
    pub standby: Vec<Pick>,
    /// After a merge, the roots that a review or an earlier apply names, in a workspace that may not be selected.
    pub named: Vec<Pick>,
    /// The readers that this job will not plan against a changed output.
    pub left_out: BTreeSet<RootName>,
    /// The roots whose remote modules may read any state. Only a plan of their own would tell.
    pub unseen: Vec<RootName>,
    /// Whether downstream roots are planned against the planned outputs of their upstream roots.
    pub previews: bool,
}

/// How far a job follows outputs into downstream roots.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Follow outputs into every root within `DIR`.
    Readers,
    /// Apply only the selected roots, but in dependency order.
    Picks,
    /// Only name the downstream roots.
    Names,
}

impl Downstream {
    /// Finds the downstream roots. `more` are roots that may be planned though the change does not affect them.
    pub fn find(
        comparison: &Comparison,
        chosen: &Chosen,
        more: &[Pick],
        dirs: &[String],
        reach: Reach,
    ) -> Result<Self> {
        let start: Vec<&RootName> = chosen.picks.iter().chain(more).map(|pick| &pick.name).collect();
        let top = comparison.checkout.repo.top.to_string_lossy();
        let around = Surroundings { tree: &comparison.trees.head, top: &top, is_set_by_job: &is_set_by_job };
        let graph = Dependencies::downstream_of(&start, chosen.roots.as_ref(), around)?;
        let mut found = Self { graph, previews: reach != Reach::Names, ..Self::default() };
        if found.previews {
            found.levels()?;
        }
        found.unseen = possible_readers(&chosen.roots.head, around.tree).iter().map(|root| root.name.clone()).collect();

        let is_reader = |pick: &&Pick| !found.graph.of(&pick.name).is_empty() && pick.head.is_some();
        let in_full = |pick: &Pick| Pick { workspaces: Wanted::All, ..pick.clone() };
        for pick in chosen.picks.iter().filter(is_reader) {
            match (reach, &pick.workspaces) {
                (Reach::Names, _) => _ = found.left_out.insert(pick.name.clone()),
                // Its other workspaces read them too.
                (Reach::Readers, Wanted::WithChangedValues) => found.standby.push(in_full(pick)),
                _ => {}
            }
        }
        for pick in chosen.others.iter().filter(is_reader) {
            if reach == Reach::Readers && is_in_scope(pick, dirs) {
                found.standby.push(in_full(pick));
            } else if more.iter().all(|named| named.name != pick.name) {
                found.left_out.insert(pick.name.clone());
            }
        }
        Ok(found)
    }

    /// Each root's level in the apply order. A root that is missing waits for no other. A cycle is an error.
    pub fn levels(&self) -> Result<BTreeMap<RootName, usize>> {
        levels(&Vec::from_iter(self.graph.edges()))
    }

    /// Lists `picks` and every root that applying them may leave with changes, in an order in which they can be
    /// applied.
    pub fn with_readers(&self, picks: &[Pick]) -> Result<Vec<Pick>> {
        let mut all = picks.to_vec();
        for pick in self.named.iter().chain(&self.standby) {
            if all.iter().any(|listed| listed.name == pick.name) {
                continue;
            }
            let upstream = BTreeSet::from_iter(self.graph.of(&pick.name).iter().map(|found| &found.upstream));
            let reason = match upstream.is_empty() {
                true => "an earlier apply did not finish it".to_owned(),
                false => format!("it depends on {}", code_list(upstream, 3)),
            };
            all.push(Pick { reason: Some(reason), ..pick.clone() });
        }
        let levels = self.levels()?;
        all.sort_by_key(|pick| (levels.get(&pick.name).copied().unwrap_or(1), pick.name.clone()));
        Ok(all)
    }
}

pub fn is_in_scope(pick: &Pick, dirs: &[String]) -> bool {
    dirs.is_empty() || dirs.iter().any(|dir| path::is_within(pick.dir(), dir))
}

pub fn is_set_by_job(variable: &str) -> bool {
    environment::variable(&format!("TF_VAR_{variable}")).is_some()
        || ADDED_FLAGS.values("var").any(|assignment| assignment.split('=').next() == Some(variable))
}
