//! Divides a root into the workspaces that its backend has, each with the variable file that bears its name.
//! It does not guess: a workspace whose file is unclear gets no plan.

use super::runs::RootRun;
use super::setup::PlanContext;
use super::shared_backends;
use super::var_file_matcher::VarFileMatcher;
use crate::flow::select::Mode;
use crate::host::engine::Workspace;
use crate::judge::{BasePlan, HeadPlan, PlannedRoot, UnmatchedFiles};
use crate::names::RootName;
use crate::plan::RawDiagnostic;
use crate::sides::Side;
use crate::source::scripts::var_files_in_workspace;
use crate::source::{
    ChangedRoot, DEFAULT_WORKSPACE, EnvironmentChooser, Root, VarFileMatch, WorkspaceChoice, WorkspaceFilter,
};
use crate::text::code;

/// What one selected root is divided into.
#[derive(Default)]
pub struct WorkspaceDivision<'a> {
    /// Whether the root's own run is dropped, because `states` and `unplanned` stand for the root.
    pub replaces_root: bool,
    /// The workspaces that need a run of their own.
    pub states: Vec<ChangedRoot>,
    /// The workspaces that get no plan, or the root itself if the change affects none of its workspaces.
    pub unplanned: Vec<PlannedRoot<'a>>,
    /// The states that will be planned without a variable or backend file, each with the files that it may need.
    pub unmatched_files: Vec<(RootName, UnmatchedFiles)>,
}

/// Divides one root into its workspaces.
struct Divider<'s> {
    changed_root: &'s ChangedRoot,
    head: VarFileMatcher<'s>,
    base: Option<VarFileMatcher<'s>>,
    /// The workspaces that the backend lists.
    found: &'s [Workspace],
    /// Those of the workspaces that belong to other roots with the same backend.
    of_other_roots: Vec<&'s String>,
    not_current: &'s [RootName],
    /// The workspace that was selected by hand in the checkout.
    selected: Option<String>,
    is_after_merge: bool,
}

/// Divides an initialised root. `found` are its workspaces, and is empty if it has only its default workspace.
pub fn divide<'a>(run: &RootRun<'a>, found: &[Workspace], context: &PlanContext<'_>) -> WorkspaceDivision<'a> {
    let mut division = WorkspaceDivision::default();
    let Some(workdir) = run.ready(Side::Head) else {
        division.unmatched_files.extend(files_that_init_may_lack(run).map(|files| (run.name().clone(), files)));
        return division;
    };
    if workdir.source.root.workspace_choice != WorkspaceChoice::ToFind {
        division.states = dropped_workspaces(&run.changed_root, workdir.workspace().as_deref(), found);
        return division;
    }
    let divider = Divider {
        changed_root: &run.changed_root,
        head: VarFileMatcher::new(&workdir.source, found),
        base: run.sources.base.as_deref().map(|source| VarFileMatcher::new(source, found)),
        found,
        of_other_roots: shared_backends::workspaces_of_other_roots(run, found, context),
        not_current: &context.selection.not_current,
        selected: workdir.workspace(),
        is_after_merge: context.selection.mode == Mode::AfterMerge,
    };
    let workspaces = divider.workspaces_in_use();
    for workspace in &workspaces {
        let name = divider.head.root.id.in_workspace(workspace).name().clone();
        let files = divider.head.unused_backends().or_else(|| divider.head.unmatched_var_files(workspace, &workspaces));
        division.unmatched_files.extend(files.map(|files| (name, files)));
    }
    let has_one_hosted_workspace = workdir.is_hosted() && found.is_empty();
    if has_one_hosted_workspace && !matches!(run.changed_root.workspaces, WorkspaceFilter::Named(_)) {
        return division;
    }
    let (states, unplanned) = divider.divide(&workspaces);
    if unplanned.is_empty() && divider.is_set_up_for(&states) {
        return division;
    }
    WorkspaceDivision { replaces_root: true, states, unplanned, ..division }
}

/// The backend or variable files for want of which the root's `init` may have failed.
fn files_that_init_may_lack(run: &RootRun<'_>) -> Option<UnmatchedFiles> {
    let source = run.sources.head.as_deref().filter(|head| head.root.workspace_choice == WorkspaceChoice::ToFind)?;
    let matcher = VarFileMatcher::new(source, &[]);
    let mut errors = run.sides.head.iter().flat_map(|head| &head.attempt.diagnostics);
    let may_lack_a_variable = errors.any(RawDiagnostic::may_lack_a_variable);
    let var_files = || matcher.unmatched_var_files(DEFAULT_WORKSPACE, &[DEFAULT_WORKSPACE]);
    matcher.unused_backends().or_else(|| var_files().filter(|_| may_lack_a_variable))
}

/// The workspaces that head stops planning, as deleted roots.
/// Where head's config chooses one of the workspaces that base has, no plan will look at the others again.
fn dropped_workspaces(changed_root: &ChangedRoot, kept: Option<&str>, found: &[Workspace]) -> Vec<ChangedRoot> {
    let is_dropped = |workspace: &&Workspace| {
        workspace.has_state && workspace.name != DEFAULT_WORKSPACE && Some(workspace.name.as_str()) != kept
    };
    let roots = found
        .iter()
        .filter(is_dropped)
        .filter_map(|workspace| Some(changed_root.base.as_ref()?.in_workspace(&workspace.name)));
    let reason = Some("`.plangate.hcl` no longer lists this workspace".to_owned());
    roots
        .map(|root| ChangedRoot {
            name: root.name().clone(),
            base: Some(root),
            head: None,
            reason: reason.clone(),
            workspaces: WorkspaceFilter::All,
        })
        .collect()
}

impl Divider<'_> {
    /// The workspaces that the user asked for, or else those that have a state or are about to get one.
    fn workspaces_in_use(&self) -> Vec<&str> {
        if let WorkspaceFilter::Named(asked) = &self.changed_root.workspaces {
            return asked.iter().map(String::as_str).collect();
        }
        // The only job cannot leave the other workspaces to another job, unless its file is named for this one.
        let covers_the_root = |chosen: &&str| {
            self.head.root.settings.chooser != EnvironmentChooser::OnlyJob
                || self.head.workspace_named_by_job() == Some(chosen)
        };
        if let Some(chosen) = self.chosen_by_values().filter(covers_the_root) {
            return vec![chosen];
        }
        let file_of =
            |name: &str| if let VarFileMatch::File(file) = self.head.var_file_for(name) { Some(file) } else { None };
        // A file that belongs to a workspace with a state is no sign that another workspace is about to get one.
        let is_taken =
            |file: &str| self.found.iter().any(|other| other.has_state && file_of(&other.name) == Some(file));
        let is_in_use = |Workspace { name, has_state, .. }: &&Workspace| {
            let is_unfinished = self.not_current.contains(self.head.root.id.in_workspace(name).name());
            let is_being_set_up =
                file_of(name).is_some_and(|file| (self.has_changed(file) || is_unfinished) && !is_taken(file));
            (*has_state && !self.of_other_roots.contains(&name))
                || is_being_set_up
                || self.selected.as_ref() == Some(name)
        };
        let names: Vec<&str> = self.found.iter().filter(is_in_use).map(|workspace| workspace.name.as_str()).collect();
        if names.is_empty() { vec![DEFAULT_WORKSPACE] } else { names }
    }

    /// The workspace that one environment's variable file is meant for, where nobody has named a workspace. That is the
    /// workspace that was selected by hand, or the default one if it has a state, or else the one that the job's file is
    /// named for. The other workspaces must not be planned with that file.
    fn chosen_by_values(&self) -> Option<&str> {
        let has_chosen = |matcher: &VarFileMatcher<'_>| !matcher.chosen.is_empty();
        let selected = self.selected.as_deref().unwrap_or(DEFAULT_WORKSPACE);
        let has_state = self.found.iter().any(|found| found.name == selected && found.has_state);
        let chosen =
            if has_state || self.selected.is_some() { Some(selected) } else { self.head.workspace_named_by_job() };
        chosen.filter(|_| has_chosen(&self.head) && self.base.as_ref().is_none_or(has_chosen))
    }

    /// Sorts `workspaces` into those to plan and those whose variable file is unclear. A workspace that the change does
    /// not affect is in neither list.
    fn divide<'a>(&self, workspaces: &[&str]) -> (Vec<ChangedRoot>, Vec<PlannedRoot<'a>>) {
        let (mut changed_roots, mut unplanned) = (Vec::new(), Vec::new());
        let is_whole_root_affected = self.changed_root.workspaces != WorkspaceFilter::WithChangedVarFiles;
        for workspace in workspaces {
            match self.var_file_for(workspace) {
                VarFileMatch::Ambiguous(files) => {
                    let mut root = self.not_planned(&self.head.root.in_workspace(workspace));
                    root.conditions.unmatched_files = Some(self.head.unmatched(&files, workspaces));
                    unplanned.push(root);
                }
                _ if is_whole_root_affected => {
                    changed_roots.push(self.changed_workspace(workspace, self.changed_root.reason.clone()))
                }
                matched => {
                    let own = if let VarFileMatch::File(file) = matched { Some(file) } else { None };
                    let mut files = own.into_iter().chain(self.files_of_scripts(workspace).unwrap_or_default());
                    let reason =
                        files.find(|file| self.has_changed(file)).map(|file| format!("{} changed", code(file)));
                    changed_roots.extend(reason.map(|reason| self.changed_workspace(workspace, Some(reason))));
                }
            }
        }
        if changed_roots.is_empty() && unplanned.is_empty() {
            unplanned.push(self.not_planned(self.head.root));
        }
        (changed_roots, unplanned)
    }

    /// The variable file of `workspace`, judged by both sides.
    fn var_file_for(&self, workspace: &str) -> VarFileMatch<'_> {
        let exists = workspace == DEFAULT_WORKSPACE || self.found.iter().any(|found| found.name == workspace);
        match (self.head.var_file_for(workspace), self.base.as_ref().map(|base| base.var_file_for(workspace))) {
            // The root's `init` will report the missing workspace.
            _ if !exists => VarFileMatch::NoFile,
            _ if self.chosen_by_values() == Some(workspace) => VarFileMatch::NoFile,
            (VarFileMatch::Ambiguous(_), _) if self.files_of_scripts(workspace).is_some() => VarFileMatch::NoFile,
            // The workspace's state was made with a file that is gone.
            (VarFileMatch::NoFile, Some(VarFileMatch::File(_))) => VarFileMatch::Ambiguous(Vec::new()),
            (at_head, _) => at_head,
        }
    }

    /// The variable files that the team's scripts pass in `workspace`. `apply` does not go by a script.
    fn files_of_scripts(&self, workspace: &str) -> Option<Vec<&str>> {
        let files = var_files_in_workspace(self.head.root, workspace).filter(|_| !self.is_after_merge)?;
        let has_named_files = self.head.chosen.iter().all(|file| files.contains(file));
        (has_named_files && files.iter().all(|file| self.head.tree.exists(file))).then_some(files)
    }

    /// Whether the pull request edits `file`, or a link on the way to it.
    fn has_changed(&self, file: &str) -> bool {
        let (Some(base), head) = (&self.base, self.head.tree) else { return false };
        head.aliases(file).iter().any(|file| base.tree.entry(file) != head.entry(file))
    }

    fn changed_workspace(&self, workspace: &str, reason: Option<String>) -> ChangedRoot {
        let (base, head) = (self.base.as_ref().map(|base| base.root_in(workspace)), self.head.root_in(workspace));
        ChangedRoot { name: head.name().clone(), base, head: Some(head), reason, workspaces: WorkspaceFilter::All }
    }

    fn not_planned<'a>(&self, root: &Root) -> PlannedRoot<'a> {
        let mut planned = PlannedRoot::new(root.name().clone(), HeadPlan::NotPlanned, BasePlan::Absent);
        planned.reason.clone_from(&self.changed_root.reason);
        planned.conditions.found_in = root.found_in().cloned();
        planned
    }

    /// Whether the existing private copy already suits `changed_roots`, as it does for most roots, which have one state.
    fn is_set_up_for(&self, changed_roots: &[ChangedRoot]) -> bool {
        let [only] = changed_roots else { return false };
        let has_files_of = |root: &Option<Root>, selected: &Option<Root>| {
            root.as_ref().map(|root| &root.settings.var_files) == selected.as_ref().map(|root| &root.settings.var_files)
        };
        only.name == self.changed_root.name
            && self.selected.is_none()
            && has_files_of(&only.head, &self.changed_root.head)
            && has_files_of(&only.base, &self.changed_root.base)
    }
}
