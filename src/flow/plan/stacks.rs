//! Divides a Terragrunt stack into the units that it has generated, on either side.

use super::setup::{PlanContext, RootSetup, SideSetup};
use crate::flow::select::Selection;
use crate::judge::{BasePlan, HeadPlan, PlannedRoot, TerragruntGap};
use crate::sides::Sides;
use crate::source::{
    self, ChangedRoot, Root, RootKind, RootSettings, RootsWithInputs, STACK_FILE, Tree, UNIT_FILE, WorkspaceChoice,
    WorkspaceFilter, is_cache, path,
};

/// What a stack is divided into.
pub struct StackDivision<'a> {
    /// The units that need a plan.
    pub units: Vec<RootSetup<'a>>,
    /// The units that need a plan only if an output which they read changes.
    pub unaffected: Vec<RootSetup<'a>>,
    /// The stack itself, if generating it has failed, or if none of its units is there to stand for it in the review.
    pub stack: Option<PlannedRoot<'a>>,
}

/// Sets up each unit of `stack` that needs a plan. The stack's generators must have run.
pub fn divide<'a>(stack: &RootSetup<'a>, context: &PlanContext<'a>) -> StackDivision<'a> {
    let (selection, committed) = (context.selection, context.comparison.trees.as_ref());
    let Sides { base, head } = stack.sides.as_ref().map(Option::as_ref);
    let errors_of = |side: Option<&SideSetup<'_>>| side?.engine.as_ref().err().cloned();
    if let Some(errors) = errors_of(head.or(base)) {
        let failed = as_one_root(stack, HeadPlan::Failed { errors, partial: None });
        return StackDivision { units: Vec::new(), unaffected: Vec::new(), stack: Some(failed) };
    }
    // A base that is not planned has not been generated either, so head stands in for it.
    let base = if stack.plans_base { base } else { head };
    let generated = Sides {
        base: base.map_or(committed.base, |side| side.source.tree),
        head: head.map_or(committed.head, |side| side.source.tree),
    };
    let roots = Sides { base: units(base, committed.base, selection), head: units(head, committed.head, selection) };
    let mut changed_units = source::find_changed_roots(generated, roots.as_ref());
    let other_changed_dirs = selection.changed_roots().iter().map(ChangedRoot::dir);
    let other_changed_dirs = Vec::from_iter(other_changed_dirs.filter(|dir| *dir != stack.changed_root.dir()));
    source::add_dependents(&mut changed_units, roots.as_ref(), &other_changed_dirs);

    // What `prepare` writes outside the stack is not known, so then no unit is skipped.
    let is_prepared = stack.each_side().any(|side| !side.source.root.settings.prepare.is_empty());
    let plans_all = stack.changed_root.workspaces != WorkspaceFilter::AffectedUnits || is_prepared;
    let setups = changed_units.into_iter().map(|unit| RootSetup {
        sides: SideSetup::of_both_sides(context, generated, &unit),
        changed_root: ChangedRoot { workspaces: WorkspaceFilter::All, ..unit },
        copy: stack.copy.clone(),
        plans_base: stack.plans_base,
        stack: stack.sources().head.filter(|source| source.kind == RootKind::Stack),
    });
    let (units, unaffected): (Vec<_>, Vec<_>) =
        setups.partition(|unit| plans_all || unit.changed_root.reason.is_some());

    let gap = errors_of(base).map(|_| TerragruntGap::BaseUnitsNotGenerated);
    let itself = (units.is_empty() || gap.is_some()).then(|| {
        let mut root = as_one_root(stack, HeadPlan::NotPlanned);
        root.conditions.unit.gap = gap;
        root
    });
    StackDivision { units, unaffected, stack: itself }
}

/// The whole stack as a root of the review, with `head` as its result.
fn as_one_root<'a>(stack: &RootSetup<'a>, head: HeadPlan) -> PlannedRoot<'a> {
    PlannedRoot {
        reason: stack.changed_root.reason.clone(),
        sources: stack.sources(),
        ..PlannedRoot::new(stack.changed_root.name.clone(), head, BasePlan::Absent)
    }
}

/// The units that one side of a stack generated. If the directory is an ordinary root on that side, returns that root.
fn units(setup: Option<&SideSetup<'_>>, commit: &Tree, selection: &Selection) -> RootsWithInputs {
    let Some(setup) = setup.filter(|setup| setup.engine.is_ok()) else { return RootsWithInputs::new() };
    let (tree, stack) = (setup.source.tree, &setup.source.root);
    if !setup.is_stack() {
        return source::with_inputs(tree, std::slice::from_ref(stack));
    }
    let is_generated = |file: &&str| {
        path::name(file).trim_end_matches(".json") == UNIT_FILE
            && !is_cache(file)
            && tree.entry(file) != commit.entry(file)
    };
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
