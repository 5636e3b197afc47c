//! Divides a Terragrunt stack into the units that it has generated, on either side.

use std::sync::Arc;

use super::task::{PlanTask, SideSetup};
use crate::flow::select::Selection;
use crate::host::environment::Environment;
use crate::judge::{BasePlan, HeadPlan, PlannedRoot, TerragruntGap};
use crate::sides::Sides;
use crate::source::{
    self, ChangedRoot, Root, RootSettings, RootsWithInputs, STACK_FILE, Tree, UNIT_FILE, WorkspaceChoice,
    WorkspaceFilter, is_cache, path,
};

/// The tasks into which a stack was divided.
#[derive(Default)]
pub struct Units<'a> {
    pub tasks: Vec<PlanTask<'a>>,
    /// The stack itself, where there is something to say of it or no unit answers for it.
    pub stack: Option<PlannedRoot<'a>>,
}

/// Makes a task for each unit that needs a plan. `commits` are the two sides before anything was generated.
pub fn divide<'a>(
    task: &PlanTask<'a>,
    commits: Sides<&'a Tree>,
    selection: &Selection,
    environment: &Environment,
) -> Units<'a> {
    let Sides { base, head } = task.sides.as_ref().map(Option::as_ref);
    let failure = |setup: Option<&SideSetup<'_>>| setup?.engine.as_ref().err().cloned();
    if let Some(errors) = failure(head.or(base)) {
        return Units { stack: Some(as_a_whole(task, HeadPlan::Failed { errors, partial: None })), ..Units::default() };
    }
    let base = if task.plans_base { base } else { head };
    let trees = Sides {
        base: base.map_or(commits.base, |setup| setup.source.tree),
        head: head.map_or(commits.head, |setup| setup.source.tree),
    };
    let roots = Sides { base: units(base, commits.base, selection), head: units(head, commits.head, selection) };
    // What `prepare` writes outside the stack is not known, so then no unit is skipped.
    let is_prepared =
        task.changed_root.head.iter().chain(&task.changed_root.base).any(|root| !root.settings.prepare.is_empty());
    let wants_all = task.changed_root.workspaces != WorkspaceFilter::AffectedUnits || is_prepared;

    let mut units = Units::default();
    let mut changed_roots = source::find_changed_roots(trees, roots.as_ref());
    let outside: Vec<&str> =
        selection.changed_roots().iter().map(ChangedRoot::dir).filter(|dir| *dir != task.changed_root.dir()).collect();
    source::add_dependents(&mut changed_roots, roots.as_ref(), &outside);
    for mut changed_root in changed_roots.into_iter().filter(|changed_root| wants_all || changed_root.reason.is_some())
    {
        changed_root.workspaces = WorkspaceFilter::All;
        let unit = PlanTask::new(trees, changed_root, selection.options.setup.engine.as_deref(), environment);
        units.tasks.push(PlanTask { layer: task.layer, plans_base: task.plans_base, ..unit });
    }
    let unseen = failure(base).map(|_| TerragruntGap::BaseUnitsNotGenerated);
    if units.tasks.is_empty() || unseen.is_some() {
        let mut stack = as_a_whole(task, HeadPlan::NotPlanned);
        stack.conditions.terragrunt_gap = unseen;
        units.stack = Some(stack);
    }
    units
}

fn as_a_whole<'a>(task: &PlanTask<'a>, head: HeadPlan) -> PlannedRoot<'a> {
    let mut root = PlannedRoot::new(task.changed_root.name.clone(), head, BasePlan::Absent);
    root.reason.clone_from(&task.changed_root.reason);
    root.sources = task.sides.as_ref().map(|setup| Some(Arc::clone(&setup.as_ref()?.source)));
    root
}

/// The units that one side of a stack generated. If the directory is an ordinary root on that side, returns that root.
fn units(setup: Option<&SideSetup<'_>>, commit: &Tree, selection: &Selection) -> RootsWithInputs {
    let Some(setup) = setup.filter(|setup| setup.engine.is_ok()) else { return RootsWithInputs::new() };
    let (tree, stack) = (setup.source.tree, &setup.source.root);
    if !setup.is_stack() {
        return source::with_inputs(tree, std::slice::from_ref(stack));
    }
    let is_generated =
        |file: &&str| path::name(file) == UNIT_FILE && !is_cache(file) && tree.entry(file) != commit.entry(file);
    // A stack in a directory below is a root of its own.
    let is_written_stack =
        |dir: &&str| source::generating_stack(dir).is_none() && commit.exists(&path::join(dir, STACK_FILE));
    let mut units = Vec::new();
    for dir in tree.files_under(stack.dir()).filter(is_generated).map(path::parent) {
        if path::ancestors(dir).find(is_written_stack) == Some(stack.dir()) && !selection.config.roots.excludes(dir) {
            units.push(unit_of(stack, dir));
        }
    }
    source::with_inputs(tree, &units)
}

/// The root for the unit in `dir`, which inherits the stack's settings.
fn unit_of(stack: &Root, dir: &str) -> Root {
    let from_unit = |file: &String| {
        if file.starts_with('/') || file.contains('=') {
            file.clone()
        } else {
            path::relative(dir, &path::join(stack.dir(), file))
        }
    };
    let of_stack = &stack.settings;
    let settings = RootSettings {
        workspace: of_stack.workspace.clone(),
        engine: of_stack.engine.clone(),
        env: of_stack.env.clone(),
        var_files: of_stack.var_files.iter().map(from_unit).collect(),
        backend_config: of_stack.backend_config.iter().map(from_unit).collect(),
        implied_files: of_stack.implied_files.clone(),
        ..RootSettings::default()
    };
    let unit = Root { settings, workspace_choice: WorkspaceChoice::FoundIn(stack.name().clone()), ..Root::plain(dir) };
    match stack.environment() {
        Some(name) => unit.in_environment(name),
        None => unit,
    }
}
