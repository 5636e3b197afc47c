//! Finds the downstream roots, which may read outputs of the selected roots. Only the upstream plan shows whether a
//! downstream root needs a plan too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::comparison::Comparison;
use super::roots::SelectedRoots;
use crate::host::environment::Environment;
use crate::names::RootName;
use crate::sides::Sides;
use crate::source::dependencies::{Dependencies, EvalContext, dependency_levels, roots_with_remote_state_readers};
use crate::source::{ChangedRoot, WorkspaceFilter, path};
use crate::text::code_list;

/// The dependencies between roots, and what the job does about each downstream root.
#[derive(Default)]
pub struct Downstream {
    pub graph: Dependencies,
    /// After a merge, the dependencies that the selected roots had before it.
    pub former_graph: Dependencies,
    /// Downstream roots that are planned only if an output that they may read changes.
    pub candidate_readers: Vec<ChangedRoot>,
    /// After a merge, the roots that a review or an earlier apply names, in a workspace that may not be selected.
    pub named: Vec<ChangedRoot>,
    /// The readers that this job will not plan against a changed output.
    pub left_out: BTreeSet<RootName>,
    /// The roots whose remote modules may read any state. Only a plan of their own would tell.
    pub possible_remote_readers: Vec<RootName>,
    /// Whether downstream roots are planned against the planned outputs of their upstream roots.
    pub previews: bool,
}

/// How far a job follows outputs into downstream roots.
#[derive(Clone, Copy, PartialEq)]
pub enum DownstreamMode {
    /// Outputs are followed into every root within the directories that the job was given.
    PlanReaders,
    /// Only the selected roots are applied, but in dependency order.
    OnlyOrder,
    /// The downstream roots are only named in the report.
    OnlyName,
}

impl Downstream {
    /// Finds the downstream roots. `also_named` are roots that may be planned although the change does not affect them.
    pub fn find(
        comparison: &Comparison,
        selected: &SelectedRoots,
        also_named: &[ChangedRoot],
        dirs: &[String],
        downstream_mode: DownstreamMode,
        environment: &Environment,
    ) -> Result<Self> {
        let start: Vec<&RootName> =
            selected.changed_roots.iter().chain(also_named).map(|changed_root| &changed_root.name).collect();
        let repo_root = comparison.checkout.repo.repo_root.to_string_lossy();
        let is_set_by_job = |name: &str| environment.sets_input_variable(name);
        let context =
            EvalContext { tree: &comparison.trees.head, repo_root: &repo_root, is_set_by_job: &is_set_by_job };
        let graph = Dependencies::downstream_of(&start, selected.roots.as_ref(), context)?;
        let mut found = Self { graph, previews: downstream_mode != DownstreamMode::OnlyName, ..Self::default() };
        if found.previews {
            found.levels()?;
        }
        found.possible_remote_readers = roots_with_remote_state_readers(&selected.roots.head, context.tree)
            .iter()
            .map(|root| root.name().clone())
            .collect();

        let is_reader =
            |changed_root: &&ChangedRoot| !found.graph.of(&changed_root.name).is_empty() && changed_root.head.is_some();
        let with_all_workspaces =
            |changed_root: &ChangedRoot| ChangedRoot { workspaces: WorkspaceFilter::All, ..changed_root.clone() };
        for changed_root in selected.changed_roots.iter().filter(is_reader) {
            match (downstream_mode, &changed_root.workspaces) {
                (DownstreamMode::OnlyName, _) => _ = found.left_out.insert(changed_root.name.clone()),
                // Only some workspaces of this root are selected, and the others read the same outputs.
                (DownstreamMode::PlanReaders, WorkspaceFilter::WithChangedVarFiles) => {
                    found.candidate_readers.push(with_all_workspaces(changed_root))
                }
                _ => {}
            }
        }
        for changed_root in selected.others.iter().filter(is_reader) {
            if downstream_mode == DownstreamMode::PlanReaders && is_in_scope(changed_root, dirs) {
                found.candidate_readers.push(with_all_workspaces(changed_root));
            } else if also_named.iter().all(|named| named.name != changed_root.name) {
                found.left_out.insert(changed_root.name.clone());
            }
        }
        Ok(found)
    }

    /// The dependencies on the selected roots that base has. They only improve the order of removals, so a base whose
    /// config is wrong gives none.
    pub fn former_graph(comparison: &Comparison, selected: &SelectedRoots, environment: &Environment) -> Dependencies {
        let start = Vec::from_iter(selected.changed_roots.iter().map(|changed_root| &changed_root.name));
        let repo_root = comparison.checkout.repo.repo_root.to_string_lossy();
        let is_set_by_job = |name: &str| environment.sets_input_variable(name);
        let context =
            EvalContext { tree: &comparison.trees.base, repo_root: &repo_root, is_set_by_job: &is_set_by_job };
        let roots = Sides { base: &selected.roots.base, head: &selected.roots.base };
        Dependencies::downstream_of(&start, roots, context).unwrap_or_default()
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

/// Whether the root lies in one of the directories that the job was given. Without any, every root does.
pub fn is_in_scope(changed_root: &ChangedRoot, dirs: &[String]) -> bool {
    dirs.is_empty() || dirs.iter().any(|dir| path::is_within(changed_root.dir(), dir))
}
