//! Plans a root with the values that the team's own scripts give it, and lets the state decide whether those scripts are
//! really how the root is applied.

use super::runs::{RootRun, SideRun};
use super::setup::PlanContext;
use crate::flow::select::Mode;
use crate::host::engine::DataDir;
use crate::judge::ScriptConditions;
use crate::plan::Action;
use crate::redact::is_secret_name;
use crate::source::scripts::{self, JobState, JobValues, ScriptChoice};
use crate::source::{DEFAULT_WORKSPACE, Root};

impl RootRun<'_> {
    /// Gives each side its values. `apply` takes none from a script, because it must not write on a guess.
    pub(super) fn take_script_values(&mut self, context: &PlanContext<'_>) {
        let Some(head) = self.sources.head.as_deref().filter(|_| context.selection.mode != Mode::AfterMerge) else {
            return;
        };
        let (environment, checkout) = (context.engines.environment, &context.comparison.checkout.repo.repo_root);
        let variable = |name: &str| match name.strip_prefix("TF_VAR_") {
            Some(input) => environment.input_variable(input),
            None => environment.variable(name),
        };
        let written = |file: &str| checkout.join(file).metadata().and_then(|metadata| metadata.modified()).ok();
        let job = JobValues {
            state: job_state(&head.root, context),
            has_own_state: has_own_state(context),
            variable: &variable,
            is_up_to_date: &|file, sources| {
                written(file).is_some() && sources.iter().all(|source| written(source) <= written(file))
            },
        };
        self.scripts = scripts::choose_values(self.sources.base.as_deref(), head, &job);
        for (run, values) in
            [(&mut self.sides.base, &self.scripts.values.base), (&mut self.sides.head, &self.scripts.values.head)]
        {
            run.iter_mut().flat_map(|run| &mut run.workdir).for_each(|workdir| workdir.script_values = values.clone());
        }
    }

    /// Plans again without the scripts' values if those do not fit the state, and keeps whichever plans fit it better. A
    /// script can be out of use, or be meant for another state.
    pub(super) fn drop_values_that_do_not_fit(&mut self) {
        let is_optional =
            !self.scripts.scripts.is_empty() && !self.scripts.is_changed && self.changed_root.base.is_some();
        let (base, head) = (self.sides.base.as_mut(), self.sides.head.as_mut());
        let (reference, other) = if base.is_some() { (base, head) } else { (head, None) };
        let Some(reference) = reference.filter(|run| is_optional && run.location.is_some() && pending_changes(run) > 0)
        else {
            return;
        };
        let Some(workdir) = &mut reference.workdir else { return };
        let values = std::mem::take(&mut workdir.script_values);
        let (without, with) = (workdir.plan(), pending_changes(reference));
        let earlier = std::mem::replace(&mut reference.attempt, without);
        if pending_changes(reference) >= with {
            reference.attempt = earlier;
            return reference.workdir.iter_mut().for_each(|workdir| workdir.script_values = values.clone());
        }
        if let Some(SideRun { workdir: Some(workdir), attempt, location: Some(_), .. }) = other {
            workdir.script_values = Default::default();
            *attempt = workdir.plan();
        }
        self.scripts = ScriptChoice { unclear: std::mem::take(&mut self.scripts.unclear), ..ScriptChoice::default() };
    }

    /// What the judge step has to know about the root's scripts.
    pub(super) fn script_conditions(&self, context: &PlanContext<'_>) -> ScriptConditions {
        let Some(head) = self.sources.head.as_deref().filter(|_| context.selection.plans_base()) else {
            return ScriptConditions::default();
        };
        let all_roots = context.selection.all_roots.iter().filter_map(|root| root.head.as_ref());
        let in_dir = Vec::from_iter(all_roots.filter(|root| root.dir() == head.root.dir()).chain([&head.root]));
        let unplanned = scripts::unplanned_state(&head.root, &in_dir, head.tree, &job_state(&head.root, context));
        ScriptConditions {
            choice: self.scripts.clone(),
            with_unplanned_state: unplanned
                .filter(|_| !has_own_state(context))
                .and_then(|run| run.scripts.last().cloned()),
            proposal: scripts::proposal_for_runs(&head.root, &is_secret_name),
        }
    }
}

/// How far a side's plan is from the state. A plan that failed is as far as can be.
fn pending_changes(run: &SideRun<'_>) -> usize {
    let changes = run.attempt.plan().map(|plan| plan.changes.iter().filter(|change| change.action != Action::Read));
    changes.map_or(usize::MAX, Iterator::count)
}

/// Whether the job is one of several, each with a state of its own.
fn has_own_state(context: &PlanContext<'_>) -> bool {
    let (selection, environment) = (context.selection, context.engines.environment);
    selection.job.as_ref().is_some_and(|job| job.id != "default")
        || selection.options.workspace.is_some()
        || environment.variable("TF_WORKSPACE").is_some()
        || !selection.options.backend_config.is_empty()
        || environment.added_flags.values("backend-config").next().is_some()
}

fn job_state(root: &Root, context: &PlanContext<'_>) -> JobState {
    let environment = context.engines.environment;
    let by_hand = DataDir::of(&context.comparison.checkout.repo.repo_root.join(root.dir()), environment);
    let uses_earlier_init = root.settings.backend_config.is_empty() && root.environment().is_none();
    let mut backend = if uses_earlier_init { by_hand.backend_settings() } else { Vec::new() };
    backend.extend(environment.added_flags.values("backend-config").map(str::to_owned));
    let workspace = environment.variable("TF_WORKSPACE").or_else(|| by_hand.selected_workspace());
    JobState { workspace: workspace.filter(|name| name != DEFAULT_WORKSPACE), backend }
}
