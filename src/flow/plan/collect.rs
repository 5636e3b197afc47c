//! Turns what the engines gave for a root into what is judged.

use super::engines::{RootRun, SideRun};
use crate::host::engine::{ADDED_FLAGS, OwnPath, Workdir};
use crate::judge::moves::Proof;
use crate::judge::{BasePlan, Basis, HeadPlan, LogEntry, PlannedRoot, Unseen};
use crate::plan::RawDiagnostic;
use crate::redact::Learner;
use crate::sides::{Side, Sides};
use crate::source::{Contents, Fetched, Pick, Root, States};

/// Moves the plans and diagnostics out of `run` into a root that can be judged.
pub fn collect<'a>(run: &mut RootRun<'a>, compares: bool, learner: &Learner<'_>) -> PlannedRoot<'a> {
    let RootRun { pick, sources, sides, proof, lineage, left_over, links, scans, .. } = run;
    let mut root = PlannedRoot::new(pick.name.clone(), HeadPlan::Deleted, BasePlan::New);
    (root.reason, root.sources, root.proof) =
        (pick.reason.clone(), sources.clone(), std::mem::replace(proof, Proof::NotTried));
    (root.links, root.scans) = (std::mem::take(links), std::mem::take(scans));
    if root.reason.is_none() {
        root.reason = root.links.reason();
    }
    root.conditions.lineage = lineage.take();
    root.conditions.left_over = left_over.to_vec();
    root.conditions.found_in = pick.root().and_then(Root::found_in).cloned();
    root.conditions.refresh_disabled = ADDED_FLAGS.disable_refresh();
    root.conditions.displaced =
        sides.as_ref().map(|run| run.as_ref().is_some_and(|run| run.attempt.own_path == OwnPath::InCopy));
    for (side, run) in [(Side::Head, &sides.head), (Side::Base, &sides.base)] {
        let Some(run) = run else { continue };
        if let Some(workdir) = &run.workdir {
            learn_secrets(workdir, learner);
            root.log.extend(workdir.steps().into_iter().map(|step| LogEntry::Step(side, step)));
        }
        root.log.extend(run.attempt.diagnostics.iter().map(|said| LogEntry::Said(side, said.clone())));
    }
    root.fetched = fetched(sides);
    if let Some(head) = &mut sides.head {
        collect_head(head, &mut root);
    }
    root.warnings.base =
        sides.base.iter().flat_map(|base| &base.attempt.diagnostics).filter(|said| !said.is_error).cloned().collect();
    root.base = match &mut sides.base {
        _ if pick.base.is_none() => BasePlan::New,
        _ if !compares => BasePlan::Absent,
        None => BasePlan::Identical,
        Some(base) => collect_base(base, pick),
    };
    root
}

/// Reads each side's downloaded modules, but only where head has a change to explain.
fn fetched(sides: &Sides<Option<SideRun<'_>>>) -> Sides<Fetched> {
    let has_changes = sides
        .head
        .iter()
        .flat_map(|run| &run.attempt.plan)
        .any(|plan| !plan.changes.is_empty() || !plan.outputs.is_empty());
    let workdirs = sides.as_ref().map(|run| run.as_ref()?.workdir.as_ref());
    let (Some(base), Some(head), true) = (workdirs.base, workdirs.head, has_changes) else { return Sides::default() };
    let mut opened = base.source.tree.changes(head.source.tree);
    opened.retain(|file| head.source.inputs.opens(file));
    Sides { base, head }.map(|workdir| workdir.fetched(&opened))
}

fn collect_head(run: &mut SideRun<'_>, root: &mut PlannedRoot<'_>) {
    let attempt = std::mem::take(&mut run.attempt);
    if let Some(workdir) = &run.workdir {
        let top = workdir.copy.checkout.to_string_lossy();
        root.conditions.state = run.location.as_ref().map(|location| location.identity(&top));
        let Root { dir, states, .. } = &workdir.source.root;
        if *root.name == **dir || *states != States::Chosen {
            root.conditions.workspace = workdir.workspace();
        }
        let engine = &workdir.engine;
        if !engine.is_named && workdir.source.declared_dialect() != Some(engine.dialect()) {
            root.conditions.guessed_engine = Some(engine.name());
        }
    }
    root.conditions.used_mocks = attempt.used_mocks;
    let (errors, warnings): (Vec<RawDiagnostic>, _) = attempt.diagnostics.into_iter().partition(|said| said.is_error);
    root.warnings.head = warnings;
    root.conditions.unseen = attempt.is_excluded.then_some(Unseen::Excluded);
    root.head = match attempt.plan {
        None if attempt.is_excluded => HeadPlan::NotPlanned,
        Some(plan) if errors.is_empty() => HeadPlan::of(plan),
        // The failure may have nothing to do with this change.
        _ if root.links.basis == Basis::TargetUnknown => HeadPlan::NotPlanned,
        partial => HeadPlan::Failed { errors, partial },
    };
}

fn collect_base(run: &mut SideRun<'_>, pick: &Pick) -> BasePlan {
    let (attempt, state) = (std::mem::take(&mut run.attempt), run.state.take());
    let mut errors: Vec<RawDiagnostic> = attempt.diagnostics.into_iter().filter(|said| said.is_error).collect();
    if attempt.is_excluded {
        errors.push(RawDiagnostic::own("its `exclude` block stops Terragrunt"));
    }
    if errors.is_empty() {
        errors.extend(attempt.plan.as_ref().and_then(|plan| plan.partial.as_ref()).map(RawDiagnostic::own));
    }
    match (attempt.plan, state) {
        (_, Some(objects)) if pick.head.is_none() => BasePlan::Listed(objects),
        (Some(plan), _) if errors.is_empty() => BasePlan::Planned(plan),
        (partial, state) => BasePlan::Failed { errors, partial, state },
    }
}

/// Tells the collector of the secrets in a root's variable files, backend settings and added environment.
pub fn learn_secrets(workdir: &Workdir<'_>, learner: &Learner<'_>) {
    let root = &workdir.source.root;
    let read = |file: &String| Contents::read(file, &std::fs::read(workdir.dir().join(file)).ok()?).syntax.ok();
    let named = root
        .var_files
        .iter()
        .chain(&root.backend_config)
        .chain(&root.implied_files)
        .chain(workdir.borrowed_values.get());
    let files: Vec<_> = named.filter_map(read).collect();
    learner.learn_declared(workdir.source, &files, &|name| workdir.variable(&format!("TF_VAR_{name}")));
    learner.learn_settings(workdir.added_variables.clone());
    let settings = root.backend_config.iter().filter_map(|setting| setting.split_once('='));
    learner.learn_settings(settings.map(|(key, value)| (key.into(), value.into())));
}
