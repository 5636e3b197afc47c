//! Runs the engines: every `init` first, so that no download meets a running provider, then every plan.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::Result;

use super::survey::Survey;
use crate::host::copy::Copy;
use crate::host::engine::{Attempt, Engine, Providers, Settings, Workdir};
use crate::host::log::Progress;
use crate::host::process::in_parallel;
use crate::plan::RawDiagnostic;
use crate::source::{Dialect, Pick, Root, Source, Tree};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Head,
    Base,
}

/// One root on one side.
pub struct Task<'a> {
    pub pick: &'a Pick,
    pub side: Side,
    pub source: Source<'a>,
    /// `None` for a base that is the same as head, and so is not planned.
    engine: Option<Result<Engine>>,
    /// Environments of one directory each need a copy of it.
    layer: usize,
}

/// Head's, then base's, for each pick.
pub fn tasks<'a>(survey: &'a Survey<'_>, picks: &'a [Pick], engine: Option<&str>) -> Vec<Task<'a>> {
    let mut layers: BTreeMap<&str, usize> = BTreeMap::new();
    let mut tasks = Vec::new();
    for pick in picks {
        let layer = *layers.entry(pick.dir()).and_modify(|layer| *layer += 1).or_default();
        let mut chosen: Option<Engine> = None;
        let sides: [(Side, &Tree, &Option<Root>); 2] =
            [(Side::Head, &survey.head, &pick.head), (Side::Base, &survey.base, &pick.base)];
        for (side, tree, root) in sides {
            let Some(root) = root else { continue };
            let source = Source::new(tree, root, Dialect::Either);
            let same = chosen.take().filter(|engine| engine.wrapper.is_some() == tree.is_unit(&root.dir));
            let engine = same.map_or_else(|| Engine::choose(engine, &source), Ok);
            chosen = engine.as_ref().ok().cloned();
            let source = source.in_dialect(chosen.as_ref().map_or(Dialect::Either, Engine::dialect));
            tasks.push(Task {
                pick,
                side,
                source,
                engine: (side == Side::Head || pick.reason.is_some()).then_some(engine),
                layer,
            });
        }
    }
    tasks
}

pub type Copies = BTreeMap<(Side, usize), Copy>;

pub fn copies(survey: &Survey<'_>, tasks: &[Task<'_>]) -> Result<Copies> {
    let mut inputs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for task in tasks.iter().filter(|task| matches!(task.engine, Some(Ok(_)))) {
        inputs.entry((task.side, task.layer)).or_default().push(&task.source.inputs);
    }
    let make = |((side, layer), inputs): &((Side, usize), Vec<_>)| {
        let (name, files) =
            if *side == Side::Head { ("head", &survey.head_files) } else { ("base", &survey.base_files) };
        let place = survey.checkout.scratch.dir(&format!("{name}{layer}"))?;
        Ok(((*side, *layer), Copy::make(&survey.checkout.repo, &survey.files_on_disk, files, inputs, &place)?))
    };
    in_parallel(4, &inputs.into_iter().collect::<Vec<_>>(), make).into_iter().collect()
}

/// One for each task that has an engine.
pub fn workdirs<'a>(
    survey: &Survey<'_>,
    tasks: &'a [Task<'a>],
    copies: &'a Copies,
    settings: &'a Settings<'a>,
) -> Result<Vec<Option<Workdir<'a>>>> {
    let workdir = |(number, task): (usize, &'a Task<'a>)| match &task.engine {
        Some(Ok(engine)) => {
            let private = survey.checkout.scratch.dir(&number.to_string())?;
            Ok(Some(Workdir::new(engine.clone(), &task.source, &copies[&(task.side, task.layer)], settings, private)))
        }
        _ => Ok(None),
    };
    tasks.iter().enumerate().map(workdir).collect()
}

#[derive(Default)]
pub struct Outcome {
    pub attempt: Attempt,
    /// Of a base that has no plan: the objects in its state.
    pub state: Attempt,
}

pub fn run(tasks: &[Task<'_>], workdirs: &[Option<Workdir<'_>>], providers: &Providers, jobs: usize) -> Vec<Outcome> {
    let numbers: Vec<usize> = (0..tasks.len()).collect();
    let progress = Progress::new(workdirs.iter().flatten().count());
    let title =
        |task: &Task<'_>| format!("{} ({})", task.pick.name, if task.side == Side::Head { "head" } else { "base" });
    // A base follows its head in the list.
    let donor = |number: usize| {
        let head = workdirs[number
            .checked_sub(1)
            .filter(|_| tasks[number].side == Side::Base && tasks[number].pick.head.is_some())?]
        .as_ref()?;
        (head.engine.wrapper.is_none() && head.source.init_digest() == tasks[number].source.init_digest())
            .then_some(head)
    };
    let inits = in_parallel(jobs, &numbers, |&number| {
        let workdir = workdirs[number].as_ref().filter(|_| donor(number).is_none())?;
        progress.start(&format!("init {}", title(&tasks[number])));
        Some(workdir.init(providers))
    });
    let ready = |number: usize, workdir: &Workdir<'_>| match (&inits[number], donor(number)) {
        (None, Some(head)) => inits[number - 1].clone().unwrap_or(Ok(())).and_then(|()| workdir.adopt(head)),
        (init, _) => init.clone().unwrap_or(Ok(())),
    };
    // Before any plan, which may write into what is adopted.
    let ready: Vec<_> = workdirs
        .iter()
        .enumerate()
        .map(|(number, workdir)| workdir.as_ref().map_or(Ok(()), |workdir| ready(number, workdir)))
        .collect();
    in_parallel(jobs, &numbers, |&number| {
        let (task, start) = (&tasks[number], Instant::now());
        let Some(workdir) = &workdirs[number] else {
            let missing = task.engine.iter().filter_map(|engine| engine.as_ref().err());
            return Outcome {
                attempt: Attempt::failed(missing.map(|error| RawDiagnostic::error(format!("{error:#}"))).collect()),
                ..Outcome::default()
            };
        };
        progress.start(&format!("plan {}", title(task)));
        let outcome = match &ready[number] {
            Err(errors) => Outcome { attempt: Attempt::failed(errors.clone()), ..Outcome::default() },
            Ok(()) if task.pick.head.is_none() => {
                let is_whole_directory = task.source.root.workspace.is_none() && task.pick.name == task.pick.dir();
                Outcome { attempt: workdir.list_state(is_whole_directory), ..Outcome::default() }
            }
            Ok(()) => {
                let attempt = workdir.plan();
                let state = if task.side == Side::Base && attempt.has_failed() {
                    workdir.list_state(false)
                } else {
                    Attempt::default()
                };
                Outcome { attempt, state }
            }
        };
        let verb = if outcome.attempt.has_failed() { "failed" } else { "done" };
        progress.finish(&format!("{}: {verb} in {:.1} s", title(task), start.elapsed().as_secs_f64()));
        outcome
    })
}
