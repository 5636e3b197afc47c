//! The roots that may read what the picked roots put out. Only a plan can tell whether they need one of their own.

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

#[derive(Default)]
pub struct Downstream {
    pub graph: Dependencies,
    /// Each is planned if an output that it may read changes.
    pub standby: Vec<Pick>,
    /// After a merge: those that a review or an earlier apply has, in some workspace that may not be picked.
    pub named: Vec<Pick>,
    /// The readers that this job will not plan against a changed output.
    pub left_out: BTreeSet<RootName>,
    /// The roots whose remote modules may read any state. Only a plan of their own would tell.
    pub unseen: Vec<RootName>,
    /// Readers are planned against outputs as they will be.
    pub previews: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It follows outputs into every root within `DIR`.
    Readers,
    /// It applies only the picked roots, but in order.
    Picks,
    /// It only names the readers.
    Names,
}

impl Downstream {
    /// `more` are roots that may be planned though the change does not affect them.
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

    /// A root that is not in it waits for none. A circle is an error.
    pub fn levels(&self) -> Result<BTreeMap<RootName, usize>> {
        levels(&Vec::from_iter(self.graph.edges()))
    }

    /// `picks` and all that their apply may leave with changes, in an order in which they can be applied.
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
