//! Turns what the engines gave for a root into what is judged.

use super::engines::{RootRun, SideRun};
use crate::host::engine::{AbsolutePathSeen, Workdir};
use crate::host::environment::Environment;
use crate::judge::moves::MoveProof;
use crate::judge::{BasePlan, HeadPlan, LogEntry, PlannedRoot, PreviewAccuracy, TerragruntGap};
use crate::plan::RawDiagnostic;
use crate::redact::SecretCollector;
use crate::sides::{Side, Sides};
use crate::source::{ChangedRoot, FetchedFiles, FileContents, Root, WorkspaceChoice};

/// Moves the plans and diagnostics out of `run` into a root that can be judged.
pub fn collect<'a>(
    run: &mut RootRun<'a>,
    compares: bool,
    environment: &Environment,
    collector: &SecretCollector<'_>,
) -> PlannedRoot<'a> {
    let RootRun { changed_root, sources, sides, proof, lineage, left_over, links, scans, .. } = run;
    let mut root = PlannedRoot::new(changed_root.name.clone(), HeadPlan::Deleted, BasePlan::New);
    (root.reason, root.sources, root.proof) =
        (changed_root.reason.clone(), sources.clone(), std::mem::replace(proof, MoveProof::NotTried));
    (root.links, root.scans) = (std::mem::take(links), std::mem::take(scans));
    if root.reason.is_none() {
        root.reason = root.links.reason();
    }
    root.conditions.lineage = lineage.take();
    root.conditions.stale_build_files = left_over.to_vec();
    root.conditions.found_in = changed_root.root().and_then(Root::found_in).cloned();
    root.conditions.refresh_disabled = environment.added_flags.disables_refresh();
    root.conditions.planned_at_other_path =
        sides.as_ref().map(|run| run.as_ref().is_some_and(|run| run.attempt.own_path == AbsolutePathSeen::InCopy));
    for (side, run) in [(Side::Head, &sides.head), (Side::Base, &sides.base)] {
        let Some(run) = run else { continue };
        if let Some(workdir) = &run.workdir {
            learn_secrets(workdir, collector);
            root.log.extend(workdir.steps().into_iter().map(|step| LogEntry::Step(side, step)));
        }
        root.log.extend(run.attempt.diagnostics.iter().map(|said| LogEntry::Diagnostic(side, said.clone())));
    }
    root.fetched = fetched(sides);
    if let Some(head) = &mut sides.head {
        collect_head(head, &mut root);
    }
    root.warnings.base =
        sides.base.iter().flat_map(|base| &base.attempt.diagnostics).filter(|said| !said.is_error).cloned().collect();
    root.base = match &mut sides.base {
        _ if changed_root.base.is_none() => BasePlan::New,
        _ if !compares => BasePlan::Absent,
        None => BasePlan::Identical,
        Some(base) => collect_base(base, changed_root),
    };
    root
}

/// Reads each side's downloaded modules, but only where head has a change to explain.
fn fetched(sides: &Sides<Option<SideRun<'_>>>) -> Sides<FetchedFiles> {
    let has_changes = sides
        .head
        .iter()
        .flat_map(|run| &run.attempt.plan)
        .any(|plan| !plan.changes.is_empty() || !plan.outputs.is_empty());
    let workdirs = sides.as_ref().map(|run| run.as_ref()?.workdir.as_ref());
    let (Some(base), Some(head), true) = (workdirs.base, workdirs.head, has_changes) else { return Sides::default() };
    let mut opened = base.source.tree.changed_files(head.source.tree);
    opened.retain(|file| head.source.inputs.opens(file));
    Sides { base, head }.map(|workdir| workdir.read_downloaded_modules(&opened))
}

fn collect_head(run: &mut SideRun<'_>, root: &mut PlannedRoot<'_>) {
    let attempt = std::mem::take(&mut run.attempt);
    if let Some(workdir) = &run.workdir {
        let top = workdir.copy.checkout.to_string_lossy();
        root.conditions.state_location = run.location.as_ref().map(|location| location.identity(&top));
        let Root { id, workspace_choice, .. } = &workdir.source.root;
        if id.is_only_a_dir() || *workspace_choice != WorkspaceChoice::Chosen {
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
    root.conditions.terragrunt_gap = attempt.is_excluded.then_some(TerragruntGap::Excluded);
    root.head = match attempt.plan {
        None if attempt.is_excluded => HeadPlan::NotPlanned,
        Some(plan) if errors.is_empty() => HeadPlan::of(plan),
        // The failure may have nothing to do with this change.
        _ if root.links.accuracy == PreviewAccuracy::TargetUnknown => HeadPlan::NotPlanned,
        partial => HeadPlan::Failed { errors, partial },
    };
}

fn collect_base(run: &mut SideRun<'_>, changed_root: &ChangedRoot) -> BasePlan {
    let (attempt, state) = (std::mem::take(&mut run.attempt), run.state.take());
    let mut errors: Vec<RawDiagnostic> = attempt.diagnostics.into_iter().filter(|said| said.is_error).collect();
    if attempt.is_excluded {
        errors.push(RawDiagnostic::from_plangate("its `exclude` block stops Terragrunt"));
    }
    if errors.is_empty() {
        errors.extend(attempt.plan.as_ref().and_then(|plan| plan.partial.as_ref()).map(RawDiagnostic::from_plangate));
    }
    match (attempt.plan, state) {
        (_, Some(objects)) if changed_root.head.is_none() => BasePlan::Listed(objects),
        (Some(plan), _) if errors.is_empty() => BasePlan::Planned(plan),
        (partial, state) => BasePlan::Failed { errors, partial, state },
    }
}

/// Tells the collector of the secrets in a root's variable files, backend settings and added environment.
pub fn learn_secrets(workdir: &Workdir<'_>, collector: &SecretCollector<'_>) {
    let root = &workdir.source.root;
    let read = |file: &String| FileContents::read(file, &std::fs::read(workdir.dir().join(file)).ok()?).syntax.ok();
    let named = root
        .settings
        .var_files
        .iter()
        .chain(&root.settings.backend_config)
        .chain(&root.settings.implied_files)
        .chain(workdir.borrowed_var_file.get());
    let files: Vec<_> = named.filter_map(read).collect();
    collector.learn_declared(workdir.source, &files, &|name| workdir.env_var(&format!("TF_VAR_{name}")));
    collector.learn_settings(workdir.added_env.clone());
    let settings = root.settings.backend_config.iter().filter_map(|setting| setting.split_once('='));
    collector.learn_settings(settings.map(|(key, value)| (key.into(), value.into())));
}
