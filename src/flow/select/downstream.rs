//! Finds the downstream roots, which may read outputs of the selected roots. Only the upstream plan shows whether a
//! downstream root needs a plan too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::comparison::Comparison;
use super::roots::SelectedRoots;
use crate::host::environment::Environment;
use crate::names::RootName;
use crate::sides::Sides;
use crate::source::dependencies::{
    Dependencies, Dependency, EvalContext, dependency_levels, roots_with_remote_state_readers,
};
use crate::source::{ChangedRoot, Root, WorkspaceFilter, path};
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
    pub remote_readers: RemoteReaders,
    /// Whether the readers that are left out are so by the user's choice, which makes them a note and not a doubt.
    pub is_limited_by_choice: bool,
    /// Whether downstream roots are planned against the planned outputs of their upstream roots.
    pub previews: bool,
}

/// The roots whose remote modules may read any state. Only the fetched code can tell.
#[derive(Default)]
pub struct RemoteReaders {
    /// The roots whose modules are searched once an output changes.
    pub to_search: Vec<ChangedRoot>,
    /// The roots that this job may not plan.
    pub left_out: Vec<RootName>,
    /// The dependencies on the roots in `to_search`, and on the roots downstream of those.
    pub graph: Dependencies,
    /// The readers in that graph.
    pub readers: Vec<ChangedRoot>,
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
        let previews = downstream_mode != DownstreamMode::OnlyName;
        let mut found = Self { graph, previews, is_limited_by_choice: true, ..Self::default() };
        if found.previews {
            found.levels()?;
        }
        let may_plan = |root: &ChangedRoot| downstream_mode == DownstreamMode::PlanReaders && is_in_scope(root, dirs);
        found.remote_readers = RemoteReaders::find(selected, &may_plan, context)?;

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
            if may_plan(changed_root) {
                found.candidate_readers.push(with_all_workspaces(changed_root));
            } else if also_named.iter().all(|named| named.name != changed_root.name) {
                found.left_out.insert(changed_root.name.clone());
            }
        }
        Ok(found)
    }

    /// The dependencies of `reader`, also on the roots that only a search of remote modules can bring into the review.
    pub fn dependencies_of(&self, reader: &RootName) -> impl Iterator<Item = &Dependency> {
        self.graph.of(reader).iter().chain(self.remote_readers.graph.of(reader))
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
                true => "an earlier apply did not finish applying it".to_owned(),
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

impl RemoteReaders {
    fn find(
        selected: &SelectedRoots,
        may_plan: &dyn Fn(&ChangedRoot) -> bool,
        context: EvalContext<'_>,
    ) -> Result<Self> {
        let callers = roots_with_remote_state_readers(&selected.roots.head, context.tree);
        let callers = BTreeSet::from_iter(callers.into_iter().map(Root::name));
        // Only some workspaces of a selected root may be planned, and the others read the same outputs.
        let partly_planned =
            selected.changed_roots.iter().filter(|root| root.workspaces == WorkspaceFilter::WithChangedVarFiles);
        let unplanned = selected.others.iter().chain(partly_planned).filter(|root| root.head.is_some());
        let unplanned =
            Vec::from_iter(unplanned.map(|root| ChangedRoot { workspaces: WorkspaceFilter::All, ..root.clone() }));
        let (to_search, left_out): (Vec<_>, Vec<_>) =
            unplanned.iter().filter(|root| callers.contains(&root.name)).cloned().partition(may_plan);
        let mut found =
            Self { left_out: left_out.into_iter().map(|root| root.name).collect(), to_search, ..Self::default() };
        if !found.to_search.is_empty() {
            let start = Vec::from_iter(found.to_search.iter().map(|root| &root.name));
            found.graph = Dependencies::downstream_of(&start, selected.roots.as_ref(), context)?;
            found.readers =
                unplanned.into_iter().filter(|root| may_plan(root) && !found.graph.of(&root.name).is_empty()).collect();
        }
        Ok(found)
    }
}

/// Whether the root lies in one of the directories that the job was given. Without any, every root does.
pub fn is_in_scope(changed_root: &ChangedRoot, dirs: &[String]) -> bool {
    dirs.is_empty() || dirs.iter().any(|dir| path::is_within(changed_root.dir(), dir))
}
