//! Finds the changes that the plans of the selected roots will not look at.

use std::collections::BTreeSet;

use super::plan_files::PlanFile;
use super::roots::SelectedRoots;
use crate::cli::CiArgs;
use crate::coverage::{Coverage, CoverageGap, UnreviewedChange};
use crate::sides::Sides;
use crate::source::{
    CONFIG_FILE, ChangedRoot, DEFAULT_WORKSPACE, Inputs, Root, Tree, VarFiles, WorkspaceChoice, is_configuration,
    is_docs_or_tooling, path,
};

/// Finds changes that an edit to the config hides. Head is planned by its own config, so a pull request could otherwise
/// choose the values that it is reviewed with.
pub fn of_settings(trees: Sides<&Tree>, selected: &SelectedRoots) -> Vec<UnreviewedChange> {
    let finder = GapFinder::new(trees);
    let mut unreviewed = Vec::new();
    let has_other_settings = |changed_root: &&ChangedRoot| {
        changed_root.base.as_ref().map(Root::without_scripts) != changed_root.head.as_ref().map(Root::without_scripts)
    };
    for changed_root in selected.changed_roots.iter().filter(has_other_settings) {
        let Some(old) = &changed_root.base else { continue };
        let successors = successors(changed_root, selected);
        let mut gaps = [finder.dropped_from_config(old, &successors), finder.overridden(old, &successors)].concat();
        if gaps.is_empty() {
            gaps.extend(finder.planned_with_other_values(old, &successors));
        }
        for (file, gap) in gaps {
            unreviewed.push(UnreviewedChange { root: changed_root.name.clone(), file, gap });
        }
    }
    unreviewed
}

/// The roots that replace this root in head. A renamed environment appears as one deleted root and one new root.
fn successors<'a>(changed_root: &'a ChangedRoot, selected: &'a SelectedRoots) -> Vec<&'a Root> {
    if let Some(new) = &changed_root.head {
        return vec![new];
    }
    let added = selected.changed_roots.iter().filter(|other| other.base.is_none() && other.dir() == changed_root.dir());
    added.filter_map(|other| other.head.as_ref()).collect()
}

/// Records in `coverage` each affected root that has no plan file: as unreviewed if the job has too few plans, and
/// otherwise as a note. This replaces `of_settings`, since the config has no say in how ready plans were made.
pub fn of_ready_plans(
    coverage: &mut Coverage,
    trees: Sides<&Tree>,
    selected: &SelectedRoots,
    files: &[PlanFile],
    options: &CiArgs,
) {
    let roots_in = |dir: &str| {
        selected.changed_roots.iter().chain(&selected.others).filter(|changed_root| changed_root.dir() == dir).count()
    };
    let plans_in = |dir: &str| files.iter().filter(|file| file.dir() == Some(dir)).count();
    // A plan belongs to the root of its directory. Plans of any root are often saved at the top of the repository, so
    // several plans there do not say which roots they are for.
    let identifies_a_root = |dir: &str| roots_in(dir) > 0 && (dir != "." || plans_in(dir) == 1);
    let unidentified = files.iter().filter(|file| !file.dir().is_some_and(identifies_a_root)).count();
    let affected = || selected.changed_roots.iter().filter(|changed_root| changed_root.reason.is_some());
    let planning = &options.planning;
    let has_own_scope = options.job.has_own_id() || planning.workspace.is_some() || !planning.var_files.is_empty();

    let (mut possibly_missing, mut left_out) = (Vec::new(), Vec::new());
    let finder = GapFinder::new(trees);
    // Any change selects a stack, and only its generated units could show whether the change affects one.
    let may_be_untouched = |changed_root: &ChangedRoot| {
        changed_root
            .head
            .as_ref()
            .is_some_and(|root| trees.head.is_stack(root.dir()) && finder.input_of(root).is_none())
    };
    let needing_plans = Vec::from_iter(affected().filter(|changed_root| !may_be_untouched(changed_root)));
    let lacking_in = |dir: &str| {
        let needed = needing_plans.iter().filter(|changed_root| changed_root.dir() == dir).count();
        needed.saturating_sub(if identifies_a_root(dir) { plans_in(dir) } else { 0 })
    };
    let dirs = BTreeSet::from_iter(needing_plans.iter().map(|changed_root| changed_root.dir()));
    coverage.missing_plans = dirs.into_iter().map(lacking_in).sum::<usize>().saturating_sub(unidentified);
    for changed_root in affected() {
        let has_plan = plans_in(changed_root.dir()) > 0;
        if has_plan && identifies_a_root(changed_root.dir()) && roots_in(changed_root.dir()) == 1 {
            continue;
        }
        let is_uncertain = has_plan || unidentified > 0;
        let may_have_a_plan = coverage.missing_plans == 0 || lacking_in(changed_root.dir()) == 0;
        if may_have_a_plan || may_be_untouched(changed_root) || (is_uncertain && has_own_scope) {
            possibly_missing.push(&changed_root.name);
        } else if has_own_scope && planning.dirs.is_empty() {
            left_out.push(&changed_root.name);
        } else {
            coverage.unreviewed.push(UnreviewedChange {
                root: changed_root.name.clone(),
                file: finder.file_to_blame(changed_root),
                gap: if changed_root.head.is_some() { CoverageGap::NoPlan } else { CoverageGap::DeletedWithoutPlan },
            });
        }
    }
    coverage.note_possibly_missing_plans(possibly_missing);
    coverage.note_roots_left_out(left_out);
}

/// Whether base left it to the backend to list the workspaces, while head names one of them and loads every variable
/// file that is named after it. Those files then do not count as new values.
fn names_a_found_state(old: &Root, new: &Root, head: &Tree) -> bool {
    let Some(workspace) = new.settings.workspace.as_deref().filter(|name| *name != DEFAULT_WORKSPACE) else {
        return false;
    };
    let (files, loaded) = (VarFiles::of(head, old.dir()), new.loaded_var_files(head));
    let mut named_for_it = files.own.iter().filter(|file| files.is_named_for(file, workspace));
    old.workspace_choice == WorkspaceChoice::ToFind
        && named_for_it.all(|file| loaded.iter().any(|loaded| loaded == file))
}

/// Finds the changed files that no plan will look at, from both trees and the files that differ between them.
struct GapFinder<'a> {
    trees: Sides<&'a Tree>,
    files: BTreeSet<&'a str>,
}

impl<'a> GapFinder<'a> {
    fn new(trees: Sides<&'a Tree>) -> Self {
        Self { trees, files: trees.base.changed_files(trees.head) }
    }

    /// Whether `file` differs between base and head, or a path that it leads to through symbolic links does.
    fn is_changed(&self, file: &str) -> bool {
        self.trees.head.aliases(file).iter().any(|alias| self.files.contains(alias.as_str()))
    }

    /// A changed file that the root can read, preferably in the root's own directory.
    fn input_of(&self, root: &Root) -> Option<&'a str> {
        let inputs = self.trees.map(|tree| Inputs::of(tree, root));
        let is_named =
            |file: &str| inputs.base.paths().chain(inputs.head.paths()).any(|named| path::is_within(file, named));
        let read = self.files.iter().copied().filter(|file| !is_docs_or_tooling(file) && is_named(file));
        read.min_by_key(|file| path::parent(file) != root.dir())
    }

    /// The changed file to name as the reason that a root is affected.
    fn file_to_blame(&self, changed_root: &ChangedRoot) -> String {
        let input = changed_root.head.iter().chain(&changed_root.base).find_map(|root| self.input_of(root));
        let by_settings = self.files.get(CONFIG_FILE).or(self.files.first()).copied();
        input.or(by_settings).unwrap_or(changed_root.dir()).to_owned()
    }

    /// Finds files that base's config names and that still exist, but that head's config no longer names. A pull
    /// request that only edits the config changes nothing that these files could show.
    fn dropped_from_config(&self, old: &Root, successors: &[&Root]) -> Vec<(String, CoverageGap)> {
        let head = self.trees.head;
        let loaded: Vec<String> = successors
            .iter()
            .flat_map(|root| root.loaded_var_files(head).into_iter().chain(root.backend_files()))
            .map(|file| head.real_path(&file))
            .collect();
        let var_files = old.settings.var_files.iter().map(|spelling| ("var_files", spelling));
        let backend_files = old.settings.backend_config.iter().filter(|setting| !setting.contains('='));
        let mut dropped_from_config = Vec::new();
        for (setting, spelling) in var_files.chain(backend_files.map(|spelling| ("backend_config", spelling))) {
            let file = path::join(old.dir(), spelling);
            // A dropped backend file that is unchanged shows in the state that is planned, which `backend-changed`
            // compares.
            let matters = self.is_changed(&file) || (setting == "var_files" && self.input_of(old).is_some());
            if !successors.is_empty() && head.exists(&file) && !loaded.contains(&head.real_path(&file)) && matters {
                dropped_from_config
                    .push((file, CoverageGap::DroppedFromConfig { setting, spelling: spelling.clone() }));
            }
        }
        dropped_from_config
    }

    /// Finds edited variable files whose values head overrides with a later file that base did not load after them.
    fn overridden(&self, old: &Root, successors: &[&Root]) -> Vec<(String, CoverageGap)> {
        let head = self.trees.head;
        let before = old.loaded_var_files(head);
        let mut overridden = Vec::new();
        for now in successors.iter().map(|root| root.loaded_var_files(head)) {
            for file in before.iter().filter(|file| self.is_changed(file)) {
                let later = |files: &[String]| {
                    files.iter().skip_while(|other| *other != file).skip(1).cloned().collect::<Vec<_>>()
                };
                let mut added = later(&now).into_iter().filter(|other| !later(&before).contains(other));
                if let Some(by) = added.find(|other| self.share_a_variable(file, other)) {
                    overridden.push((file.clone(), CoverageGap::Overridden { by }));
                }
            }
        }
        overridden
    }

    /// Finds edited configuration for which every root of head loads a variable file that base did not.
    fn planned_with_other_values(&self, old: &Root, successors: &[&Root]) -> Option<(String, CoverageGap)> {
        let head = self.trees.head;
        // The team's scripts can have been passing the files that the config now names.
        let before = [old.loaded_var_files(head), old.files_of_scripts().map(str::to_owned).collect()].concat();
        let inputs = Inputs::of(head, old);
        let edited_configuration =
            self.files.iter().find(|file| is_configuration(file) && inputs.dirs.contains(path::parent(file)))?;
        let renamed = old.loaded_var_files(head).iter().filter(|file| !head.exists(file)).count();
        let is_added = |file: &String| {
            !before.contains(file) && head.syntax(file).is_none_or(|values| !values.attributes.is_empty())
        };
        let mut added = None;
        for root in successors {
            if names_a_found_state(old, root, head) {
                return None;
            }
            added = Some(root.loaded_var_files(head).into_iter().filter(is_added).nth(renamed)?);
        }
        Some(((*edited_configuration).to_owned(), CoverageGap::PlannedWithOtherValues { added: added? }))
    }

    /// Whether two variable files set the same variable. A file that cannot be parsed may set any variable.
    fn share_a_variable(&self, one: &str, other: &str) -> bool {
        let (Some(one), Some(other)) = (self.trees.head.syntax(one), self.trees.head.syntax(other)) else {
            return true;
        };
        one.attributes.iter().any(|variable| other.attribute(&variable.name).is_some())
    }
}
