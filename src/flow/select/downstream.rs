//! Finds the downstream roots, which may read outputs of the selected roots. Only the upstream plan shows whether a
//! downstream root needs a plan too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::comparison::Comparison;
use super::roots::SelectedRoots;
use crate::host::environment::Environment;
use crate::names::RootName;
use crate::source::dependencies::{Dependencies, EvalContext, dependency_levels, roots_with_remote_state_readers};
use crate::source::{ChangedRoot, WorkspaceFilter, path};
use crate::text::code_list;

/// The dependencies between roots, and what the job does about each downstream root.
#[derive(Default)]
pub struct Downstream {
    pub graph: Dependencies,
    /// Downstream roots that are planned only if an output that they may read changes.
    pub candidate_readers: Vec<ChangedRoot>,
    /// After a merge, the roots that a review or an earlier apply names, in a workspace that may not be selected.
    pub named: Vec<ChangedRoot>,
    /// The readers that this job will not plan against a changed output.
    pub left_out: BTreeSet<RootName>,
    /// The roots whose remote modules may read any state. Only a plan of their own would tell.
    pub unseen: Vec<RootName>,
    /// Whether downstream roots are planned against the planned outputs of their upstream roots.
    pub previews: bool,
}

/// How far a job follows outputs into downstream roots.
#[derive(Clone, Copy, PartialEq)]
pub enum DownstreamMode {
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
        chosen: &SelectedRoots,
        more: &[ChangedRoot],
        dirs: &[String],
        reach: DownstreamMode,
        environment: &Environment,
    ) -> Result<Self> {
        let start: Vec<&RootName> =
            chosen.changed_roots.iter().chain(more).map(|changed_root| &changed_root.name).collect();
        let top = comparison.checkout.repo.repo_root.to_string_lossy();
        let is_set_by_job = |name: &str| environment.sets_input_variable(name);
        let around = EvalContext { tree: &comparison.trees.head, repo_root: &top, is_set_by_job: &is_set_by_job };
        let graph = Dependencies::downstream_of(&start, chosen.roots.as_ref(), around)?;
        let mut found = Self { graph, previews: reach != DownstreamMode::Names, ..Self::default() };
        if found.previews {
            found.levels()?;
        }
        found.unseen = roots_with_remote_state_readers(&chosen.roots.head, around.tree)
            .iter()
            .map(|root| root.name().clone())
            .collect();

        let is_reader =
            |changed_root: &&ChangedRoot| !found.graph.of(&changed_root.name).is_empty() && changed_root.head.is_some();
        let in_full =
            |changed_root: &ChangedRoot| ChangedRoot { workspaces: WorkspaceFilter::All, ..changed_root.clone() };
        for changed_root in chosen.changed_roots.iter().filter(is_reader) {
            match (reach, &changed_root.workspaces) {
                (DownstreamMode::Names, _) => _ = found.left_out.insert(changed_root.name.clone()),
                // Its other workspaces read them too.
                (DownstreamMode::Readers, WorkspaceFilter::WithChangedVarFiles) => {
                    found.candidate_readers.push(in_full(changed_root))
                }
                _ => {}
            }
        }
        for changed_root in chosen.others.iter().filter(is_reader) {
            if reach == DownstreamMode::Readers && is_in_scope(changed_root, dirs) {
                found.candidate_readers.push(in_full(changed_root));
            } else if more.iter().all(|named| named.name != changed_root.name) {
                found.left_out.insert(changed_root.name.clone());
            }
        }
        Ok(found)
    }

    /// Each root's level in the apply order. A root that is missing waits for no other. A cycle is an error.
    pub fn levels(&self) -> Result<BTreeMap<RootName, usize>> {
        dependency_levels(&Vec::from_iter(self.graph.edges()))
    }

    /// Lists `changed_roots` and every root that applying them may leave with changes, in an order in which they can be
    /// applied.
    pub fn with_readers(&self, changed_roots: &[ChangedRoot]) -> Result<Vec<ChangedRoot>> {
        let mut all = changed_roots.to_vec();
        for changed_root in self.named.iter().chain(&self.candidate_readers) {
            if all.iter().any(|listed| listed.name == changed_root.name) {
                continue;
            }
            let upstream = BTreeSet::from_iter(self.graph.of(&changed_root.name).iter().map(|found| &found.upstream));
            let reason = match upstream.is_empty() {
                true => "an earlier apply did not finish it".to_owned(),
                false => format!("it depends on {}", code_list(upstream, 3)),
            };
            all.push(ChangedRoot { reason: Some(reason), ..changed_root.clone() });
        }
        let levels = self.levels()?;
        all.sort_by_key(|changed_root| {
            (levels.get(&changed_root.name).copied().unwrap_or(1), changed_root.name.clone())
        });
        Ok(all)
    }
}

pub fn is_in_scope(changed_root: &ChangedRoot, dirs: &[String]) -> bool {
    dirs.is_empty() || dirs.iter().any(|dir| path::is_within(changed_root.dir(), dir))
}
