//! Runs the engines: every `init` first, so that no download meets a running provider, then every plan.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::empty_base::{self, ShowRole};
use crate::host::engine::{Attempt, Failure, Providers, Workdir, Workspace, Workspaces};
use crate::host::log::Progress;
use crate::host::process::in_parallel;
use crate::judge::moves::{Moves, Proof};
use crate::judge::{Basis, Links};
use crate::names::RootName;
use crate::plan::{Digest, Plan, RawDiagnostic, SecretSink, StateObject, StateRead};
use crate::scan::Scans;
use crate::sides::{Side, Sides};
use crate::source::dependencies::StateLocation;
use crate::source::{Pick, Root, Source, States};

/// One root's engine runs. A side that needs none has `None`.
pub struct RootRun<'a> {
    pub pick: &'a Pick,
    pub sources: Sides<Option<Arc<Source<'a>>>>,
    pub sides: Sides<Option<SideRun<'a>>>,
    pub proof: Proof,
    pub lineage: Option<String>,
    pub left_over: &'a [String],
    /// Whether the root is planned only because it may read a changed output. If it is unaffected, it is dropped again.
    pub is_standby: bool,
    pub links: Links,
    pub scans: Scans,
}

/// The engine run for one side of a root.
pub struct SideRun<'a> {
    pub title: String,
    /// The working directory, or `None` if no engine could be set up for this side.
    pub workdir: Option<Workdir<'a>>,
    /// The latest plan attempt. Before the plan runs, this holds the errors so far.
    pub attempt: Attempt,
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
    pub today: Option<Attempt>,
    /// The digest of the preview's input.
    pub input: Digest,
    /// The states that any of its plans has read.
    pub reads: Vec<StateRead>,
    pub basis: Basis,
}

impl<'a> SideRun<'a> {
    pub fn new(pick: &Pick, side: Side, workdir: Result<Workdir<'a>, Failure>) -> Self {
        let (workdir, attempt) = match workdir {
            Ok(workdir) => (Some(workdir), Attempt::default()),
            Err(errors) => (None, Attempt::failed(errors)),
        };
        Self {
            title: format!("{} ({side})", pick.name),
            workdir,
            attempt,
            state: None,
            location: None,
            previewed: None,
        }
    }

    fn init(&mut self, providers: &Providers, progress: &Progress) {
        let Some(workdir) = &self.workdir else { return };
        progress.start(&format!("init {}", self.title));
        self.attempt.diagnostics = workdir.init(providers).err().unwrap_or_default();
    }

    fn plan(&mut self, pick: &Pick, part: &ShowRole, progress: &Progress) {
        let Some(workdir) = &self.workdir else { return };
        progress.start(&format!("plan {}", self.title));
        let start = Instant::now();
        if self.attempt.diagnostics.is_empty() {
            self.location = Some(workdir.state_location());
            (self.attempt, self.state) = if pick.head.is_some() { plan(workdir, part) } else { list_deleted(workdir) };
        }
        let is_planned = self.attempt.is_unshown || !self.attempt.has_failed();
        let is_done = if pick.head.is_some() { is_planned } else { self.state.is_some() };
        let verb = if is_done { "done" } else { "failed" };
        progress.finish(&format!("{}: {verb} in {:.1} s", self.title, start.elapsed().as_secs_f64()));
    }
}

fn plan(workdir: &Workdir<'_>, part: &ShowRole) -> (Attempt, Option<Vec<StateObject>>) {
    let mut attempt = workdir.plan_and(&|events| part.decide(events));
    match workdir.side {
        Side::Base if attempt.is_unshown => (attempt, None),
        Side::Base if attempt.has_failed() => (attempt, workdir.list_state(Workspaces::Selected).ok()),
        Side::Base => (attempt, None),
        Side::Head if attempt.is_remote => (attempt, None),
        Side::Head => {
            let version = attempt.plan.as_ref().and_then(|plan| plan.engine_version.as_deref());
            let mismatch = version.and_then(|version| workdir.engine.mismatch(version, workdir.source));
            attempt.diagnostics.extend(mismatch.map(RawDiagnostic::own));
            (attempt, None)
        }
    }
}

/// Lists the objects in the state of a root that head deletes.
fn list_deleted(workdir: &Workdir<'_>) -> (Attempt, Option<Vec<StateObject>>) {
    let root = &workdir.source.root;
    let is_whole_directory = root.states == States::ToFind || (root.workspace.is_none() && *root.name == root.dir);
    match workdir.list_state(if is_whole_directory { Workspaces::All } else { Workspaces::Selected }) {
        Ok(objects) => (Attempt::default(), Some(objects)),
        Err(errors) => (Attempt::failed(errors), None),
    }
}

impl<'a> RootRun<'a> {
    fn each_side(&mut self) -> impl Iterator<Item = &mut SideRun<'a>> {
        self.sides.head.iter_mut().chain(&mut self.sides.base)
    }

    /// The root's name in the selection, before any division into workspaces or units.
    pub fn listed_name(&self) -> &'a RootName {
        self.pick.root().and_then(Root::found_in).unwrap_or(&self.pick.name)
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
        let is_prepared = [head, base].iter().any(|side| !side.source.root.prepare.is_empty());
        head.engine.wrapper.is_none() && !is_prepared && head.source.init_digest() == base.source.init_digest()
    }

    fn adopt_init(&mut self) {
        let Sides { base: Some(base), head: Some(head) } = &mut self.sides else { return };
        base.attempt.diagnostics = match (&base.workdir, &head.workdir) {
            (Some(to), Some(from)) if head.attempt.diagnostics.is_empty() => to.adopt(from).err().unwrap_or_default(),
            _ => head.attempt.diagnostics.clone(),
        };
    }

    /// The workspaces of a root that nobody has chosen one for; empty where it has only its default.
    /// If the backend cannot list its workspaces, the root is recorded as failed.
    pub fn survey(&mut self) -> Vec<Workspace> {
        if self.ready(Side::Head).is_none() {
            return Vec::new();
        }
        let to_find = |side| self.ready(side).filter(|workdir| workdir.source.root.states == States::ToFind);
        let (mut base, head) = (to_find(Side::Base), to_find(Side::Head));
        // Base is asked too where head may not reach all that it did.
        if base.zip(head).is_some_and(|(base, head)| base.source.backend_digest() == head.source.backend_digest()) {
            base = None;
        }
        let surveys: Vec<_> = head.into_iter().chain(base).map(Workdir::survey).collect();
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
        if !self.sides.base.as_ref().is_some_and(|base| base.attempt.is_unshown) {
            return;
        }
        let twin = self.plan(Side::Head).map(Plan::empty_twin);
        let Some(SideRun { workdir: Some(workdir), attempt, state, .. }) = &mut self.sides.base else { return };
        match twin {
            Some(plan) => (attempt.plan, attempt.is_unshown) = (Some(plan), false),
            None => workdir.show(attempt),
        }
        if attempt.has_failed() {
            *state = workdir.list_state(Workspaces::Selected).ok();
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
            self.proof = Moves::prove(plan, |blocks| workdir.plan_with(blocks, attempt.own_path));
        }
    }
}

fn progress(roots: &mut [RootRun<'_>]) -> Progress {
    Progress::new(roots.iter_mut().flat_map(RootRun::each_side).count())
}

pub fn init_all(roots: &mut [RootRun<'_>], providers: &Providers, jobs: usize) {
    let progress = progress(roots);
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
pub fn plan_all(roots: &mut [RootRun<'_>], changed: &BTreeSet<&str>, secrets: &dyn SecretSink, jobs: usize) {
    let progress = progress(roots);
    let mut plans = Vec::new();
    for root in roots.iter_mut() {
        let parts =
            empty_base::parts(Sides { base: root.ready(Side::Base), head: root.ready(Side::Head) }, changed, secrets);
        plans.extend(root.sides.head.as_mut().map(|run| (root.pick, run, parts.head)));
        plans.extend(root.sides.base.as_mut().map(|run| (root.pick, run, parts.base)));
    }
    in_parallel(jobs, plans, |(pick, run, part)| run.plan(pick, &part, &progress));
    in_parallel(jobs, roots.iter_mut().collect(), RootRun::complete_base);
}
