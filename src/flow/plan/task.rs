//! Describes a changed root with all that is known of it before `init`.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::collect::learn_secrets;
use super::engines::{RootRun, SideRun};
use crate::flow::select::{Comparison, Mode, Selection};
use crate::host::copy::PrivateCopy;
use crate::host::engine::{Engine, EngineContext, Failure, GeneratedFiles, Workdir, failure_from};
use crate::host::environment::Environment;
use crate::judge::OutputLinks;
use crate::judge::moves::MoveProof;
use crate::plan::RawDiagnostic;
use crate::redact::SecretCollector;
use crate::sides::{Side, Sides};
use crate::source::dependencies::state_reader_blocks;
use crate::source::{ChangedRoot, Dialect, Root, RootKind, Source, Tree};

/// The private copies, keyed by side and by `PlanTask::layer`.
pub type Copies = BTreeMap<(Side, usize), PrivateCopy>;

/// A root that is about to be planned.
pub struct PlanTask<'a> {
    pub changed_root: ChangedRoot,
    pub sides: Sides<Option<SideSetup<'a>>>,
    /// Which copy of each side it runs in. Environments of one directory need one each, as does what generates files.
    pub layer: usize,
    /// Whether base gets its own plan. It does not after a merge, or where head's plan is base's too.
    pub plans_base: bool,
}

/// The source and the engine of one side of a task.
pub struct SideSetup<'a> {
    pub source: Arc<Source<'a>>,
    /// The engine, or the reason why there is nothing to run.
    pub engine: Result<Engine, Failure>,
    /// Files from an earlier build that this side's build has left in place.
    left_over: Vec<String>,
}

pub fn tasks<'a>(
    trees: Sides<&'a Tree>,
    changed_roots: &[ChangedRoot],
    selection: &Selection,
    environment: &Environment,
) -> Vec<PlanTask<'a>> {
    let engine = selection.options.setup.engine.as_deref();
    // Change detection can miss an input, so only the absence of any change shows that the two sides are the same.
    let any_file_differs = !trees.base.changed_files(trees.head).is_empty();
    let mut layers: BTreeMap<&str, usize> = BTreeMap::new();
    let mut tasks = Vec::new();
    for (at, changed_root) in changed_roots.iter().enumerate() {
        let mut task = PlanTask::new(trees, changed_root.clone(), engine, environment);
        let shared_layer = *layers.entry(changed_root.dir()).and_modify(|layer| *layer += 1).or_default();
        let is_reader = !selection.downstream.graph.of(&changed_root.name).is_empty();
        task.layer = if task.generates() || (is_reader && task.reads_states_in_a_module()) {
            changed_roots.len() + at
        } else {
            shared_layer
        };
        task.plans_base = selection.mode != Mode::AfterMerge && (any_file_differs || changed_root.reason.is_some());
        tasks.push(task);
    }
    tasks
}

impl<'a> SideSetup<'a> {
    fn new(
        tree: &'a Tree,
        root: &Root,
        requested: Option<&str>,
        environment: &Environment,
        other_side: Option<&Self>,
    ) -> Self {
        let source = Source::new(tree, root, Dialect::Either);
        let is_terragrunts = tree.kind_of(root.dir()).uses_terragrunt();
        let engine = match other_side.map(|other| &other.engine) {
            Some(Ok(engine)) if engine.terragrunt.is_some() == is_terragrunts => Ok(engine.clone()),
            _ => Engine::choose(requested, &source, environment).map_err(|error| failure_from(&error)),
        };
        let dialect = engine.as_ref().map_or(Dialect::Either, Engine::dialect);
        Self { source: Arc::new(source.in_dialect(dialect)), engine, left_over: Vec::new() }
    }

    fn take_generated(
        &mut self,
        generated: Result<GeneratedFiles, Failure>,
        requested: Option<&str>,
        environment: &Environment,
        other_side: Option<&Self>,
    ) {
        let root = self.source.root.clone();
        match generated {
            // Like the commits' own trees, it is read until the report is made.
            Ok(GeneratedFiles { tree, left_over }) if tree.is_plannable(root.dir()) || tree.is_stack(root.dir()) => {
                *self = Self {
                    left_over,
                    ..Self::new(Box::leak(Box::new(tree)), &root, requested, environment, other_side)
                };
            }
            Ok(_) => {
                self.engine = Err(vec![RawDiagnostic::from_plangate(
                    "Its `prepare` commands left no configuration in its directory.",
                )])
            }
            Err(errors) => self.engine = Err(errors),
        }
    }

    pub fn is_stack(&self) -> bool {
        self.source.kind == RootKind::Stack
    }

    fn generates(&self) -> bool {
        !self.source.root.settings.prepare.is_empty() || self.is_stack()
    }
}

impl<'a> PlanTask<'a> {
    pub fn new(
        trees: Sides<&'a Tree>,
        changed_root: ChangedRoot,
        engine: Option<&str>,
        environment: &Environment,
    ) -> Self {
        let head = changed_root.head.as_ref().map(|root| SideSetup::new(trees.head, root, engine, environment, None));
        let base =
            changed_root.base.as_ref().map(|root| SideSetup::new(trees.base, root, engine, environment, head.as_ref()));
        Self { changed_root, sides: Sides { base, head }, layer: 0, plans_base: true }
    }

    fn generates(&self) -> bool {
        self.sides.base.iter().chain(&self.sides.head).any(SideSetup::generates)
    }

    /// Whether a called module reads another state. A preview edits that module, which other roots can share.
    fn reads_states_in_a_module(&self) -> bool {
        let mut modules = self.sides.base.iter().chain(&self.sides.head).flat_map(|setup| &setup.source.modules);
        modules.any(|module| module.dir != self.changed_root.dir() && state_reader_blocks(module).next().is_some())
    }

    pub fn to_run(&self, side: Side) -> Option<&SideSetup<'a>> {
        if side == Side::Base && !self.plans_base { None } else { self.sides.get(side).as_ref() }
    }

    fn workdir<'w>(
        &'w self,
        side: Side,
        copies: &'w Copies,
        shared: &'w EngineContext<'w>,
    ) -> Option<Result<Workdir<'w>, Failure>> {
        let SideSetup { source, engine, .. } = self.to_run(side)?;
        Some(engine.clone().and_then(|engine| Workdir::new(engine, side, source, &copies[&(side, self.layer)], shared)))
    }

    /// The side's files after `prepare` and `stack generate`. `None` where it has neither.
    pub fn generate(
        &self,
        side: Side,
        comparison: &Comparison,
        copies: &Copies,
        shared: &EngineContext<'_>,
        collector: &SecretCollector<'_>,
    ) -> Option<Result<GeneratedFiles, Failure>> {
        if !self.to_run(side)?.generates() {
            return None;
        }
        let generate = |workdir: Workdir<'_>| {
            let generated = workdir.generate(comparison.listings.get(side));
            learn_secrets(&workdir, collector);
            generated
        };
        Some(self.workdir(side, copies, shared)?.and_then(generate))
    }

    /// Reads each side again from what was generated, head first.
    pub fn take_generated(
        &mut self,
        generated: Sides<Option<Result<GeneratedFiles, Failure>>>,
        requested: Option<&str>,
        environment: &Environment,
    ) {
        let Sides { base, head } = &mut self.sides;
        if let Some((setup, generated)) = head.as_mut().zip(generated.head) {
            setup.take_generated(generated, requested, environment, None);
        }
        if let Some((setup, generated)) = base.as_mut().zip(generated.base) {
            setup.take_generated(generated, requested, environment, head.as_ref());
        }
    }

    pub fn start(&'a self, copies: &'a Copies, shared: &'a EngineContext<'a>) -> RootRun<'a> {
        let start = |side| Some(SideRun::new(&self.changed_root, side, self.workdir(side, copies, shared)?));
        RootRun {
            changed_root: &self.changed_root,
            sources: self.sides.as_ref().map(|setup| Some(Arc::clone(&setup.as_ref()?.source))),
            sides: Sides { head: start(Side::Head), base: start(Side::Base) },
            proof: MoveProof::NotTried,
            lineage: None,
            is_candidate_reader: false,
            links: OutputLinks::default(),
            scans: Default::default(),
            left_over: self.sides.head.as_ref().map_or(&[], |head| &head.left_over),
        }
    }
}
