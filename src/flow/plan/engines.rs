//! Runs the engines: every `init` first, so that no download meets a running provider, then every plan.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::empty_base::{self, ShowRole};
use crate::host::engine::{Failure, PlanAttempt, ProviderInstaller, Workdir, Workspace, WorkspaceScope};
use crate::host::environment::Environment;
use crate::host::log::ProgressDisplay;
use crate::host::process::in_parallel;
use crate::judge::moves::{MoveProof, Moves};
use crate::judge::{OutputLinks, PreviewAccuracy};
use crate::names::RootName;
use crate::plan::{Digest, Plan, RawDiagnostic, SecretSink, StateObject, StateRead};
use crate::scan::RootScans;
use crate::sides::{Side, Sides};
use crate::source::dependencies::StateLocation;
use crate::source::{ChangedRoot, Root, Source, WorkspaceChoice};

/// One root's engine runs. A side that needs none has `None`.
pub struct RootRun<'a> {
    pub changed_root: &'a ChangedRoot,
    pub sources: Sides<Option<Arc<Source<'a>>>>,
    pub sides: Sides<Option<SideRun<'a>>>,
    pub proof: MoveProof,
    pub lineage: Option<String>,
    pub left_over: &'a [String],
    /// Whether the root is planned only because it may read a changed output. If it is unaffected, it is dropped again.
    pub is_candidate_reader: bool,
    pub links: OutputLinks,
    pub scans: RootScans,
}

/// The engine run for one side of a root.
pub struct SideRun<'a> {
    pub title: String,
    /// The working directory, or `None` if no engine could be set up for this side.
    pub workdir: Option<Workdir<'a>>,
    /// The latest plan attempt. Before the plan runs, this holds the errors so far.
    pub attempt: PlanAttempt,
    /// The objects in state, for a base that has no plan.
    pub state: Option<Vec<StateObject>>,
    /// Where the state is stored, or `None` if `init` has failed.
    pub location: Option<StateLocation>,
    /// The latest preview, or `None` while `attempt` rests on the current outputs of other roots.
    pub previewed: Option<Previewed>,
}

/// What is remembered of a side's latest preview.
pub struct Previewed {
    /// The attempt on the current outputs, or `None` if that attempt is still the side's result.
    pub today: Option<PlanAttempt>,
    /// The digest of the preview's input.
    pub input: Digest,
    /// The states that any of its plans has read.
    pub reads: Vec<StateRead>,
    pub basis: PreviewAccuracy,
}

impl<'a> SideRun<'a> {
    pub fn new(changed_root: &ChangedRoot, side: Side, workdir: Result<Workdir<'a>, Failure>) -> Self {
        let (workdir, attempt) = match workdir {
            Ok(workdir) => (Some(workdir), PlanAttempt::default()),
            Err(errors) => (None, PlanAttempt::failed(errors)),
        };
        Self {
            title: format!("{} ({side})", changed_root.name),
            workdir,
            attempt,
            state: None,
            location: None,
            previewed: None,
        }
    }

    fn init(&mut self, providers: &ProviderInstaller, progress: &ProgressDisplay) {
        let Some(workdir) = &self.workdir else { return };
        progress.start(&format!("init {}", self.title));
        self.attempt.diagnostics = workdir.init(providers).err().unwrap_or_default();
    }

    fn plan(&mut self, changed_root: &ChangedRoot, part: &ShowRole, progress: &ProgressDisplay) {
        let Some(workdir) = &self.workdir else { return };
        progress.start(&format!("plan {}", self.title));
        let start = Instant::now();
        if self.attempt.diagnostics.is_empty() {
            self.location = Some(workdir.state_location());
            (self.attempt, self.state) =
                if changed_root.head.is_some() { plan(workdir, part) } else { list_deleted(workdir) };
        }
        let is_planned = self.attempt.awaits_show || !self.attempt.has_failed();
        let is_done = if changed_root.head.is_some() { is_planned } else { self.state.is_some() };
        let verb = if is_done { "done" } else { "failed" };
        progress.finish(&format!("{}: {verb} in {:.1} s", self.title, start.elapsed().as_secs_f64()));
    }
}

fn plan(workdir: &Workdir<'_>, part: &ShowRole) -> (PlanAttempt, Option<Vec<StateObject>>) {
    let mut attempt = workdir.plan_and_maybe_show(&|events| part.decide(events));
    match workdir.side {
        Side::Base if attempt.awaits_show => (attempt, None),
        Side::Base if attempt.has_failed() => (attempt, workdir.list_state(WorkspaceScope::Selected).ok()),
        Side::Base => (attempt, None),
        Side::Head if attempt.is_remote => (attempt, None),
        Side::Head => {
            let version = attempt.plan.as_ref().and_then(|plan| plan.engine_version.as_deref());
            let mismatch = version.and_then(|version| workdir.engine.version_mismatch(version, workdir.source));
            attempt.diagnostics.extend(mismatch.map(RawDiagnostic::from_plangate));
            (attempt, None)
        }
    }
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
    fn each_side(&mut self) -> impl Iterator<Item = &mut SideRun<'a>> {
        self.sides.head.iter_mut().chain(&mut self.sides.base)
    }

    /// The root's name in the selection, before any division into workspaces or units.
    pub fn listed_name(&self) -> &'a RootName {
        self.changed_root.root().and_then(Root::found_in).unwrap_or(&self.changed_root.name)
    }

    pub fn head_workdir(&self) -> Option<&Workdir<'a>> {
        self.sides.head.as_ref()?.workdir.as_ref()
    }

    /// The plan of one side, unless the attempt has failed.
    pub fn plan(&self, side: Side) -> Option<&Plan> {
        let attempt = &self.sides.get(side).as_ref()?.attempt;
        if attempt.has_failed() { None } else { attempt.plan.as_ref() }
    }

    /// Whether base can take over what `init` makes for head.
    fn shares_init(&self) -> bool {
        let workdirs = self.sides.as_ref().map(|run| run.as_ref()?.workdir.as_ref());
        let Sides { base: Some(base), head: Some(head) } = workdirs else { return false };
        let is_prepared = [head, base].iter().any(|side| !side.source.root.settings.prepare.is_empty());
        head.engine.terragrunt.is_none() && !is_prepared && head.source.init_digest() == base.source.init_digest()
    }

    fn adopt_init(&mut self) {
        let Sides { base: Some(base), head: Some(head) } = &mut self.sides else { return };
        base.attempt.diagnostics = match (&base.workdir, &head.workdir) {
            (Some(to), Some(from)) if head.attempt.diagnostics.is_empty() => {
                to.reuse_init_of(from).err().unwrap_or_default()
            }
            _ => head.attempt.diagnostics.clone(),
        };
    }

    /// The workspaces of a root that nobody has chosen one for; empty where it has only its default.
    /// If the backend cannot list its workspaces, the root is recorded as failed.
    pub fn list_workspaces(&mut self) -> Vec<Workspace> {
        if self.ready(Side::Head).is_none() {
            return Vec::new();
        }
        let to_find =
            |side| self.ready(side).filter(|workdir| workdir.source.root.workspace_choice == WorkspaceChoice::ToFind);
        let (mut base, head) = (to_find(Side::Base), to_find(Side::Head));
        // Base is asked too where head may not reach all that it did.
        if base.zip(head).is_some_and(|(base, head)| base.source.backend_digest() == head.source.backend_digest()) {
            base = None;
        }
        let surveys: Vec<_> = head.into_iter().chain(base).map(Workdir::list_workspaces).collect();
        let mut workspaces: Vec<Workspace> = Vec::new();
        for survey in surveys {
            match survey {
                Ok(found) => workspaces.extend(found),
                Err(errors) => {
                    self.sides.head.iter_mut().for_each(|head| head.attempt.diagnostics.clone_from(&errors));
                    return Vec::new();
                }
            }
        }
        workspaces.sort_by(|one, other| (&one.name, !one.has_state).cmp(&(&other.name, !other.has_state)));
        workspaces.dedup_by(|next, first| next.name == first.name);
        workspaces
    }

    /// The working directory of a side whose `init` succeeded.
    pub fn ready(&self, side: Side) -> Option<&Workdir<'a>> {
        let run = self.sides.get(side).as_ref()?;
        if run.attempt.diagnostics.is_empty() { run.workdir.as_ref() } else { None }
    }

    pub fn may_miss_a_file(&self) -> bool {
        let mut sides = self.sides.head.iter().chain(&self.sides.base);
        sides.any(|run| run.workdir.as_ref().is_some_and(|workdir| workdir.may_miss_a_file(&run.attempt)))
    }

    /// Fills in an empty base plan whose `show` was skipped: from head's plan if there is one, or else by running
    /// `show`.
    fn complete_base(&mut self) {
        if !self.sides.base.as_ref().is_some_and(|base| base.attempt.awaits_show) {
            return;
        }
        let twin = self.plan(Side::Head).map(Plan::no_op_copy);
        let Some(SideRun { workdir: Some(workdir), attempt, state, .. }) = &mut self.sides.base else { return };
        match twin {
            Some(plan) => (attempt.plan, attempt.awaits_show) = (Some(plan), false),
            None => workdir.show(attempt),
        }
        if attempt.has_failed() {
            *state = workdir.list_state(WorkspaceScope::Selected).ok();
        }
    }

    pub fn read_lineage(&mut self) {
        let Some(SideRun { workdir: Some(workdir), attempt, .. }) = self.each_side().next() else { return };
        if attempt.diagnostics.iter().any(|said| said.is_error) {
            return;
        }
        match workdir.lineage() {
            Ok(lineage) => self.lineage = lineage,
            Err(errors) => attempt.diagnostics.extend(errors),
        }
    }

    /// Checks proposed `moved` blocks by planning head again with them.
    pub fn prove_moves(&mut self) {
        if let Some(SideRun { workdir: Some(workdir), attempt, .. }) = &self.sides.head
            && let Some(plan) = &attempt.plan
            && !attempt.has_failed()
        {
            self.proof = Moves::prove(plan, |blocks| workdir.plan_with_extra_blocks(blocks, attempt.own_path));
        }
    }
}

fn progress(roots: &mut [RootRun<'_>], environment: &Environment) -> ProgressDisplay {
    ProgressDisplay::new(roots.iter_mut().flat_map(RootRun::each_side).count(), environment)
}

pub fn init_all(roots: &mut [RootRun<'_>], providers: &ProviderInstaller, jobs: usize, environment: &Environment) {
    let progress = progress(roots, environment);
    let mut own_inits = Vec::new();
    for root in roots.iter_mut() {
        if root.shares_init() {
            own_inits.extend(&mut root.sides.head);
        } else {
            own_inits.extend(root.each_side());
        }
    }
    in_parallel(jobs, own_inits, |run| run.init(providers, &progress));
    // Before any plan, which may write into what is adopted.
    roots.iter_mut().filter(|root| root.shares_init()).for_each(RootRun::adopt_init);
}

/// Plans every side of every root. `changed` are the files in which the sides differ.
pub fn plan_all(
    roots: &mut [RootRun<'_>],
    changed: &BTreeSet<&str>,
    secrets: &dyn SecretSink,
    jobs: usize,
    environment: &Environment,
) {
    let progress = progress(roots, environment);
    let mut plans = Vec::new();
    for root in roots.iter_mut() {
        let parts =
            empty_base::parts(Sides { base: root.ready(Side::Base), head: root.ready(Side::Head) }, changed, secrets);
        plans.extend(root.sides.head.as_mut().map(|run| (root.changed_root, run, parts.head)));
        plans.extend(root.sides.base.as_mut().map(|run| (root.changed_root, run, parts.base)));
    }
    in_parallel(jobs, plans, |(changed_root, run, part)| run.plan(changed_root, &part, &progress));
    in_parallel(jobs, roots.iter_mut().collect(), RootRun::complete_base);
}
