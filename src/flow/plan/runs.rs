//! Runs the engines: every `init` first, so that no download meets a running provider, then every plan.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::base_refresh;
use super::empty_base::{self, ShowRole};
use super::setup::{Copies, PlanContext, RootSetup};
use crate::host::engine::{
    Failure, PlanAttempt, PlanOutcome, ProviderInstaller, Refresh, Workdir, Workspace, WorkspaceScope,
};
use crate::host::log::{self, ProgressDisplay};
use crate::host::process::in_parallel;
use crate::judge::moves::{MoveProof, Moves};
use crate::judge::{NewObjects, OutputLinks, PreviewAccuracy};
use crate::names::RootName;
use crate::plan::{Digest, Plan, RawDiagnostic, StateObject, StateRead};
use crate::scan::RootScans;
use crate::sides::{Side, Sides};
use crate::source::dependencies::StateLocation;
use crate::source::scripts::ScriptChoice;
use crate::source::{ChangedRoot, Root, Source, WorkspaceChoice};

/// The runs of several roots, by the name of each root.
pub type Runs<'a> = BTreeMap<RootName, RootRun<'a>>;

/// The engine runs of one root, and all that they have found out so far.
pub struct RootRun<'a> {
    pub changed_root: ChangedRoot,
    pub sources: Sides<Option<Arc<Source<'a>>>>,
    /// For a unit of a stack, the stack that generates the unit at head.
    pub stack: Option<Arc<Source<'a>>>,
    /// The run of each side that needs an engine.
    pub sides: Sides<Option<SideRun<'a>>>,
    pub proof: MoveProof,
    /// The random id of the root's state, if it was needed.
    pub lineage: Option<String>,
    /// The files of an earlier build that head's `prepare` commands did not write again.
    pub stale_build_files: Vec<String>,
    /// Whether the root is planned only because it may read a changed output. If it is unaffected, it is dropped again.
    pub is_candidate_reader: bool,
    /// Whether the root's backend lists any workspace besides the default one.
    pub has_workspaces: bool,
    /// The other root that this pull request makes use the same state.
    pub shares_state_with: Option<RootName>,
    /// What the plans take from the team's own scripts.
    pub scripts: ScriptChoice,
    /// The changed variable files that Terragrunt has been seen to read for this unit.
    pub var_files_of_unit: Vec<String>,
    pub links: OutputLinks,
    /// The objects that the roots upstream of this one create.
    pub new_upstream_objects: NewObjects,
    pub scans: RootScans,
}

/// The engine run for one side of a root.
pub struct SideRun<'a> {
    /// The root and the side, for the log.
    pub title: String,
    /// The working directory, or `None` if no engine could be set up for this side.
    pub workdir: Option<Workdir<'a>>,
    /// The latest attempt to plan. If `init` has failed, the attempt has those errors.
    pub attempt: PlanAttempt,
    /// Whether the side's first plan refreshes.
    refresh: Refresh,
    /// The objects in the state, for a base that has no plan.
    pub state: Option<Vec<StateObject>>,
    /// Where the state is stored, or `None` if `init` has failed.
    pub location: Option<StateLocation>,
    /// The latest preview, or `None` while `attempt` rests on the current outputs of other roots.
    pub preview: Option<Preview>,
}

/// What is remembered of a side's latest preview.
pub struct Preview {
    /// The attempt on the current outputs, or `None` if that attempt is still the side's result.
    pub on_current_outputs: Option<PlanAttempt>,
    /// The digest of the preview's input.
    pub input: Digest,
    /// The states that any of the side's plans has read.
    pub reads: Vec<StateRead>,
    pub accuracy: PreviewAccuracy,
}

impl<'a> SideRun<'a> {
    fn new(root: &RootName, side: Side, workdir: Result<Workdir<'a>, Failure>) -> Self {
        let (workdir, attempt) = match workdir {
            Ok(workdir) => (Some(workdir), PlanAttempt::default()),
            Err(errors) => (None, PlanAttempt::failed(errors)),
        };
        Self {
            title: format!("{} ({side})", if **root == *"." { "top directory" } else { root }),
            workdir,
            attempt,
            refresh: Refresh::Yes,
            state: None,
            location: None,
            preview: None,
        }
    }

    /// The working directory, if nothing has failed and nothing has been planned in it yet.
    fn ready(&self) -> Option<&Workdir<'a>> {
        self.workdir.as_ref().filter(|_| matches!(self.attempt.outcome, PlanOutcome::NotRun))
    }

    pub fn is_left_alone(&self) -> bool {
        matches!(self.attempt.outcome, PlanOutcome::LeftAlone(_))
    }

    /// Initialises this side, unless Terragrunt leaves it alone. A unit that head deletes has to be listed even then.
    fn init(&mut self, is_deleted: bool, providers: &ProviderInstaller, progress: &ProgressDisplay) {
        let Some(workdir) = self.workdir.as_mut().filter(|_| !self.attempt.has_errors()) else { return };
        progress.start(&format!("init {}", self.title));
        match workdir.ask_terragrunt() {
            Ok(Some(exclusion)) if !is_deleted => self.attempt.outcome = PlanOutcome::LeftAlone(exclusion),
            asked => {
                if let Err(errors) = asked.and_then(|_| workdir.init(providers)) {
                    self.attempt = PlanAttempt::failed(errors);
                }
            }
        }
    }

    /// Takes over the result of `init` in `other`, or the errors of that `init`.
    fn reuse_init_of(&mut self, other: &Self) {
        let reused = match (&self.workdir, other.ready()) {
            (Some(own), Some(other)) => own.reuse_init_of(other),
            _ => Err(other.attempt.diagnostics.clone()),
        };
        if let Err(errors) = reused {
            self.attempt = PlanAttempt::failed(errors);
        }
    }

    /// Plans this side. For a root that head deletes, it lists the objects in the state instead.
    fn plan(&mut self, is_deleted: bool, role: &ShowRole, progress: &ProgressDisplay) {
        if self.workdir.is_none() || matches!(self.attempt.outcome, PlanOutcome::PutOff) {
            return;
        }
        progress.start(&format!("plan {}", self.title));
        let start = Instant::now();
        if let Some(workdir) = self.ready() {
            let location = workdir.state_location();
            (self.attempt, self.state) =
                if is_deleted { list_deleted(workdir) } else { plan(workdir, self.refresh, role) };
            self.location = Some(location);
        }
        let is_planned = matches!(self.attempt.outcome, PlanOutcome::Planned(_) | PlanOutcome::Saved);
        let is_done = if is_deleted { self.state.is_some() } else { is_planned };
        let verb = match is_done {
            true => "done",
            false if self.is_left_alone() => "found to be excluded",
            false => "failed",
        };
        progress.finish(&format!("{}: {verb} in {:.1} s", self.title, start.elapsed().as_secs_f64()));
    }
}

/// Plans one side. If base has no plan, the objects in its state are returned too.
fn plan(workdir: &Workdir<'_>, refresh: Refresh, role: &ShowRole) -> (PlanAttempt, Option<Vec<StateObject>>) {
    let mut attempt = workdir.plan_and_maybe_show(refresh, &|events| role.decide(events));
    match (workdir.side, &attempt.outcome) {
        (Side::Base, PlanOutcome::Planned(_) | PlanOutcome::Saved) => {}
        (Side::Base, _) => return (attempt, workdir.list_state(WorkspaceScope::Selected).ok()),
        // HCP Terraform plans with the engine version of its workspace.
        (Side::Head, _) if workdir.runs_remotely() => {}
        (Side::Head, _) => {
            let version = attempt.even_partial_plan().and_then(|plan| plan.engine_version.as_deref());
            if let Some(mismatch) =
                version.and_then(|version| workdir.engine.version_mismatch(version, &workdir.source))
            {
                attempt.fail(vec![RawDiagnostic::from_plangate(mismatch)]);
            }
        }
    }
    (attempt, None)
}

/// Lists the objects in the state of a root that head deletes.
fn list_deleted(workdir: &Workdir<'_>) -> (PlanAttempt, Option<Vec<StateObject>>) {
    let root = &workdir.source.root;
    let is_whole_directory = root.workspace_choice == WorkspaceChoice::ToFind
        || (root.settings.workspace.is_none() && root.id.is_only_a_dir());
    match workdir.list_state(if is_whole_directory { WorkspaceScope::All } else { WorkspaceScope::Selected }) {
        Ok(objects) => (PlanAttempt::default(), Some(objects)),
        Err(errors) => (PlanAttempt::failed(errors), None),
    }
}

impl<'a> RootRun<'a> {
    pub fn new(setup: RootSetup<'a>, context: &PlanContext<'a>, copies: &Copies) -> Self {
        let start = |side| Some(SideRun::new(&setup.changed_root.name, side, setup.workdir(side, context, copies)?));
        let mut run = Self {
            scripts: ScriptChoice::default(),
            sources: setup.sources(),
            sides: Sides { head: start(Side::Head), base: start(Side::Base) },
            proof: MoveProof::NotTried,
            lineage: None,
            is_candidate_reader: false,
            has_workspaces: false,
            shares_state_with: None,
            var_files_of_unit: Vec::new(),
            links: OutputLinks::default(),
            new_upstream_objects: NewObjects::default(),
            scans: RootScans::default(),
            stale_build_files: setup.sides.head.map(|head| head.stale_build_files).unwrap_or_default(),
            changed_root: setup.changed_root,
            stack: setup.stack,
        };
        run.take_script_values(context);
        run
    }

    pub fn name(&self) -> &RootName {
        &self.changed_root.name
    }

    /// The root's name in the selection, before any division into workspaces or units.
    pub fn selected_name(&self) -> &RootName {
        self.changed_root.root().and_then(Root::found_in).unwrap_or(self.name())
    }

    /// The run of each side that has one, head first.
    pub fn each_side(&self) -> impl Iterator<Item = &SideRun<'a>> {
        self.sides.head.iter().chain(&self.sides.base)
    }

    pub(super) fn each_side_mut(&mut self) -> impl Iterator<Item = &mut SideRun<'a>> {
        self.sides.head.iter_mut().chain(&mut self.sides.base)
    }

    pub fn head_workdir(&self) -> Option<&Workdir<'a>> {
        self.sides.head.as_ref()?.workdir.as_ref()
    }

    /// The working directory of a side whose `init` has succeeded, and which has not been planned yet.
    pub fn ready(&self, side: Side) -> Option<&Workdir<'a>> {
        self.sides.get(side).as_ref()?.ready()
    }

    /// Leaves head without a plan for now. Its `init` must have succeeded.
    pub fn put_off(&mut self) {
        let location = self.ready(Side::Head).map(Workdir::state_location);
        if let Some(head) = self.sides.head.as_mut().filter(|_| location.is_some()) {
            (head.location, head.attempt.outcome) = (location, PlanOutcome::PutOff);
        }
    }

    pub fn is_put_off(&self) -> bool {
        self.sides.head.as_ref().is_some_and(|head| matches!(head.attempt.outcome, PlanOutcome::PutOff))
    }

    /// The complete plan of one side.
    pub fn plan(&self, side: Side) -> Option<&Plan> {
        self.sides.get(side).as_ref()?.attempt.plan()
    }

    /// Whether applying head's plan in a CI job would write the state to a file in the checkout.
    pub fn would_lose_its_state(&self) -> bool {
        let Some(SideRun { workdir: Some(workdir), location: Some(location), attempt, .. }) = &self.sides.head else {
            return false;
        };
        let is_in_checkout = |file: &str| workdir.copy.is_in_checkout(Path::new(file));
        workdir.environment().is_ci()
            && attempt.plan().is_some_and(Plan::has_work)
            && location.file().is_some_and(is_in_checkout)
    }

    /// Whether base can take over what `init` makes for head.
    fn shares_init(&self) -> bool {
        let workdirs = self.sides.as_ref().map(|run| run.as_ref()?.workdir.as_ref());
        let Sides { base: Some(base), head: Some(head) } = workdirs else { return false };
        let is_prepared = [head, base].iter().any(|side| !side.source.root.settings.prepare.is_empty());
        let fetches_own_code = head.source.calls_the_target_branch();
        !head.source.kind.uses_terragrunt()
            && !is_prepared
            && !fetches_own_code
            && head.source.init_digest() == base.source.init_digest()
    }

    /// How many sides run an `init` of their own. Head is the first of them.
    fn init_count(&self) -> usize {
        if self.shares_init() { 1 } else { 2 }
    }

    /// Gives base the result of head's `init`, or the errors of that `init`.
    fn reuse_heads_init(&mut self) {
        let Sides { base: Some(base), head: Some(head) } = &mut self.sides else { return };
        base.reuse_init_of(head);
    }

    /// Gives each side the result of `init` for that side of `earlier`, which is the same root in another copy.
    pub fn reuse_inits_of(&mut self, earlier: &Self) {
        self.each_side_mut().zip(earlier.each_side()).for_each(|(side, earlier)| side.reuse_init_of(earlier));
    }

    /// Whether a module that `init` has downloaded may open files that the root's partial copy leaves out.
    pub fn needs_whole_copy(&self) -> bool {
        self.each_side().take(self.init_count()).filter_map(SideRun::ready).any(Workdir::downloads_need_whole_copy)
    }

    /// The workspaces of a root for which nobody has chosen one. The list is empty if the root has only its default
    /// workspace. If the backend cannot list its workspaces, the root is recorded as failed.
    pub fn list_workspaces(&mut self) -> Vec<Workspace> {
        if self.ready(Side::Head).is_none() {
            return Vec::new();
        }
        let to_ask =
            |side| self.ready(side).filter(|workdir| workdir.source.root.workspace_choice == WorkspaceChoice::ToFind);
        let (mut base, head) = (to_ask(Side::Base), to_ask(Side::Head));
        // Base is asked too only if its backend may have workspaces that head's does not.
        if base.zip(head).is_some_and(|(base, head)| base.source.backend_digest() == head.source.backend_digest()) {
            base = None;
        }
        let listed: Result<Vec<_>, Failure> = head.into_iter().chain(base).map(Workdir::list_workspaces).collect();
        let mut workspaces = match listed {
            Ok(listed) => listed.concat(),
            Err(errors) => {
                self.sides.head.iter_mut().for_each(|head| head.attempt.fail(errors.clone()));
                return Vec::new();
            }
        };
        // If the sides disagree about a workspace, the one that found a state wins.
        workspaces.sort_by(|one, other| (&one.name, !one.has_state).cmp(&(&other.name, !other.has_state)));
        workspaces.dedup_by(|next, first| next.name == first.name);
        workspaces
    }

    /// Whether the result of either side may be due to a file that its partial copy left out.
    pub fn may_miss_a_file(&self) -> bool {
        self.each_side().any(|run| run.workdir.as_ref().is_some_and(|workdir| workdir.may_miss_a_file(&run.attempt)))
    }

    /// Fills in an empty base plan whose `show` was skipped: from head's plan if there is one, or else by running
    /// `show`.
    fn complete_base(&mut self) {
        let Sides { base: Some(SideRun { workdir: Some(workdir), attempt, state, .. }), head } = &mut self.sides else {
            return;
        };
        if !matches!(attempt.outcome, PlanOutcome::Saved) {
            return;
        }
        match head.as_ref().and_then(|head| head.attempt.plan()) {
            Some(heads_plan) => attempt.set_plan(heads_plan.no_op_copy().into()),
            None => workdir.show(attempt),
        }
        if attempt.plan().is_none() {
            *state = workdir.list_state(WorkspaceScope::Selected).ok();
        }
    }

    /// Plans base again with a refresh, if its plan without one may differ from that.
    fn refresh_base_if_needed(&mut self, changed_files: &BTreeSet<&str>) {
        let Sides { base: Some(base), head: Some(head) } = &mut self.sides else { return };
        let (Some(base_dir), Some(head_dir), Refresh::No) = (&base.workdir, &head.workdir, base.refresh) else {
            return;
        };
        let attempts = Sides { base: &base.attempt, head: &head.attempt };
        if base_refresh::is_needed(Sides { base: base_dir, head: head_dir }, attempts, changed_files) {
            log::say(&format!(
                "{}: planning the base branch again with a refresh, because changes made outside Terraform could affect the report",
                base.title
            ));
            (base.attempt, base.state) = plan(base_dir, Refresh::Yes, &ShowRole::Independent);
        }
    }

    /// Reads the lineage of head's state, or of base's if the root is deleted.
    pub fn read_lineage(&mut self) {
        let Some(SideRun { workdir: Some(workdir), attempt, .. }) = self.each_side_mut().next() else { return };
        if attempt.has_errors() {
            return;
        }
        match workdir.lineage() {
            Ok(lineage) => self.lineage = lineage,
            Err(errors) => attempt.fail(errors),
        }
    }

    /// Checks proposed `moved` blocks by planning head again with them.
    pub fn prove_moves(&mut self) {
        if let Some(SideRun { workdir: Some(workdir), attempt, .. }) = &self.sides.head
            && let Some(plan) = attempt.plan()
        {
            let has_drift =
                !plan.not_found.is_empty() || plan.refreshed.iter().any(|object| !object.drifted.is_empty());
            let refresh = if has_drift { Refresh::Yes } else { Refresh::No };
            self.proof = Moves::prove(plan, |blocks| workdir.plan_with_extra_blocks(blocks, refresh, attempt.own_path));
        }
    }
}

/// Initialises every side of every root.
pub fn init_all(runs: &mut [RootRun<'_>], providers: &ProviderInstaller, context: &PlanContext<'_>) {
    if runs.is_empty() {
        return;
    }
    let progress = ProgressDisplay::new(runs.iter().flat_map(RootRun::each_side).count(), context.engines.environment);
    add_upstream_files(runs);
    let mut own_inits = Vec::new();
    for run in runs.iter_mut() {
        let (is_deleted, sides) = (run.changed_root.head.is_none(), run.init_count());
        own_inits.extend(run.each_side_mut().take(sides).map(|side| (side, is_deleted)));
    }
    in_parallel(context.selection.jobs(), own_inits, |(side, is_deleted)| side.init(is_deleted, providers, &progress));
    // This has to happen before any plan, because a plan can write into the modules that base copies from head.
    runs.iter_mut().filter(|run| run.shares_init()).for_each(RootRun::reuse_heads_init);
}

/// The second pass of planning: plans every side of every root.
pub fn plan_all(runs: &mut Runs<'_>, context: &PlanContext<'_>) {
    if runs.is_empty() {
        return;
    }
    let progress =
        ProgressDisplay::new(runs.values().flat_map(RootRun::each_side).count(), context.engines.environment);
    let (trees, jobs) = (&context.comparison.trees, context.selection.jobs());
    let changed_files = trees.base.changed_files(&trees.head);
    let mut plans = Vec::new();
    for run in runs.values_mut() {
        let workdirs = Sides { base: run.ready(Side::Base), head: run.ready(Side::Head) };
        let roles = empty_base::roles(workdirs, &changed_files, &*context.collector);
        let refresh = base_refresh::of_first_plan(workdirs);
        run.sides.base.iter_mut().for_each(|base| base.refresh = refresh);
        let is_deleted = run.changed_root.head.is_none();
        plans.extend(run.sides.head.as_mut().map(|side| (side, is_deleted, roles.head)));
        plans.extend(run.sides.base.as_mut().map(|side| (side, is_deleted, roles.base)));
    }
    in_parallel(jobs, plans, |(side, is_deleted, role)| side.plan(is_deleted, &role, &progress));
    in_parallel(jobs, runs.values_mut().collect(), RootRun::complete_base);
    in_parallel(jobs, runs.values_mut().collect(), |run| run.refresh_base_if_needed(&changed_files));
    in_parallel(jobs, runs.values_mut().collect(), RootRun::drop_values_that_do_not_fit);
}

/// Gives the copies what the units in `runs` read of other units: states that are in a cache, and the units of other
/// stacks. Each stack is generated once in a copy, and a side fails if that does.
fn add_upstream_files(runs: &mut [RootRun<'_>]) {
    let mut generated = BTreeSet::new();
    for side in runs.iter_mut().flat_map(RootRun::each_side_mut) {
        let Some(workdir) = &side.workdir else { continue };
        workdir.recover_unit_states();
        let is_due = |stack: &str| generated.insert(workdir.copy.repo_root.join(stack));
        if let Some(Err(errors)) = workdir.terragrunt().map(|terragrunt| terragrunt.generate_upstream_stacks(is_due)) {
            side.attempt = PlanAttempt::failed(errors);
        }
    }
}
