//! Divides a Terragrunt stack into the units that it has generated, on either side.

use std::sync::Arc;

use super::task::{Setup, Task};
use crate::flow::select::Selection;
use crate::judge::{BasePlan, HeadPlan, PlannedRoot, Unseen};
use crate::sides::Sides;
use crate::source::{self, Pick, Root, Roots, STACK_FILE, States, Tree, UNIT_FILE, Wanted, is_cache, path};

/// The tasks into which a stack was divided.
#[derive(Default)]
pub struct Units<'a> {
    pub tasks: Vec<Task<'a>>,
    /// The stack itself, where there is something to say of it or no unit answers for it.
    pub stack: Option<PlannedRoot<'a>>,
}

/// Makes a task for each unit that needs a plan. `commits` are the two sides before anything was generated.
pub fn divide<'a>(task: &Task<'a>, commits: Sides<&'a Tree>, selection: &Selection) -> Units<'a> {
    let Sides { base, head } = task.sides.as_ref().map(Option::as_ref);
    let failure = |setup: Option<&Setup<'_>>| setup?.engine.as_ref().err().cloned();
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
    let is_prepared = task.pick.head.iter().chain(&task.pick.base).any(|root| !root.prepare.is_empty());
    let wants_all = task.pick.workspaces != Wanted::AffectedUnits || is_prepared;

    let mut units = Units::default();
    let mut picks = source::pick(trees, roots.as_ref());
    let outside: Vec<&str> = selection.picks().iter().map(Pick::dir).filter(|dir| *dir != task.pick.dir()).collect();
    source::add_dependents(&mut picks, roots.as_ref(), &outside);
    for mut pick in picks.into_iter().filter(|pick| wants_all || pick.reason.is_some()) {
        pick.workspaces = Wanted::All;
        let unit = Task::new(trees, pick, selection.options.setup.engine.as_deref());
        units.tasks.push(Task { layer: task.layer, plans_base: task.plans_base, ..unit });
    }
    let unseen = failure(base).map(|_| Unseen::UnitsOfBase);
    if units.tasks.is_empty() || unseen.is_some() {
        let mut stack = as_a_whole(task, HeadPlan::NotPlanned);
        stack.conditions.unseen = unseen;
        units.stack = Some(stack);
    }
    units
}

fn as_a_whole<'a>(task: &Task<'a>, head: HeadPlan) -> PlannedRoot<'a> {
    let mut root = PlannedRoot::new(task.pick.name.clone(), head, BasePlan::Absent);
    root.reason.clone_from(&task.pick.reason);
    root.sources = task.sides.as_ref().map(|setup| Some(Arc::clone(&setup.as_ref()?.source)));
    root
}

/// The units that one side of a stack generated. If the directory is an ordinary root on that side, returns that root.
fn units(setup: Option<&Setup<'_>>, commit: &Tree, selection: &Selection) -> Roots {
    let Some(setup) = setup.filter(|setup| setup.engine.is_ok()) else { return Roots::new() };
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
    for dir in tree.files_under(&stack.dir).filter(is_generated).map(path::parent) {
        if path::ancestors(dir).find(is_written_stack) == Some(&stack.dir) && !selection.config.roots.excludes(dir) {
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
            path::relative(dir, &path::join(&stack.dir, file))
        }
    };
    let unit = Root {
        workspace: stack.workspace.clone(),
        engine: stack.engine.clone(),
        env: stack.env.clone(),
        var_files: stack.var_files.iter().map(from_unit).collect(),
        backend_config: stack.backend_config.iter().map(from_unit).collect(),
        implied_files: stack.implied_files.clone(),
        states: States::FoundIn(stack.name.clone()),
        ..Root::plain(dir)
    };
    match stack.environment() {
        Some(name) => unit.in_environment(name),
        None => unit,
    }
}
