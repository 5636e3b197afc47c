//! From picked roots to their reports: plan, learn every secret, mask, prove moves, review.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::planning::{self, Outcome, Side, Task};
use super::survey::Survey;
use crate::cli::Planning;
use crate::host::engine::{self, Attempt, Providers, Workdir};
use crate::host::process::in_parallel;
use crate::host::{actions, log, token};
use crate::plan::{Diagnostic, Digest, Plan, Scrubber, Secrets};
use crate::report::RootReport;
use crate::review::moves::Moves;
use crate::review::{self, Base, Head, Subject};
use crate::source::{Contents, Pick};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1_800);

/// One root on one side, masked.
struct Masked<'a> {
    task: &'a Task<'a>,
    workdir: Option<&'a Workdir<'a>>,
    attempt: Attempt,
    plan: Option<Plan>,
    state: Option<Plan>,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

pub fn review_roots(survey: &Survey<'_>, picks: &[Pick], options: &Planning) -> Result<Vec<RootReport>> {
    let config = &survey.settings.config;
    let timeout = options
        .timeout
        .map(|seconds| Duration::from_secs(seconds.get().into()))
        .or(config.timeout)
        .unwrap_or(DEFAULT_TIMEOUT);
    // An engine mostly waits for its providers' APIs; each can take most of a gigabyte.
    let jobs = options.jobs.map_or_else(
        || std::thread::available_parallelism().map_or(2, |cores| (2 * cores.get()).min(8)),
        |jobs| jobs.get(),
    );
    let settings = engine::Settings { masking: &config.masking, token: survey.checkout.token.as_deref(), timeout };

    let tasks = planning::tasks(survey, picks, options.setup.engine.as_deref());
    let copies = planning::copies(survey, &tasks)?;
    let workdirs = planning::workdirs(survey, &tasks, &copies, &settings)?;
    let outcomes = planning::run(&tasks, &workdirs, &Providers::new(survey.checkout.scratch.dir("plugins")?), jobs);

    // One root's secret can reach another through remote state, where it has no mark.
    let scrubber = Scrubber::new(&secrets(&workdirs, &outcomes), &config.masking)?;
    let mut sides = tasks
        .iter()
        .zip(&workdirs)
        .zip(outcomes)
        .map(|((task, workdir), outcome)| mask(task, workdir.as_ref(), outcome, &scrubber))
        .peekable();
    let mut next = |wanted: bool| sides.next_if(|_| wanted);
    let pairs: Vec<_> = picks.iter().map(|pick| (pick, next(pick.head.is_some()), next(pick.base.is_some()))).collect();
    pairs.iter().for_each(|(pick, head, base)| {
        log::group(&pick.name, &[head, base].into_iter().flatten().flat_map(log_lines).collect::<Vec<_>>())
    });

    let proofs = in_parallel(jobs, &pairs, |(_, head, _)| prove(head.as_ref()?, &scrubber));
    let in_new_roots =
        pairs.iter().filter(|(pick, ..)| pick.base.is_none()).filter_map(|(_, head, _)| head.as_ref()?.plan.as_ref());
    let held: HashSet<Digest> = in_new_roots.flat_map(|plan| &plan.inventory).map(|object| object.identity).collect();
    let compared = survey.revisions.compares;
    let report = |((pick, head, base), proof): ((&Pick, _, _), Option<Option<Moves>>)| {
        let mut subject = Subject { held_elsewhere: Some(&held), ..subject(pick, head, base, compared) };
        if matches!(proof, Some(None)) {
            subject.notes.push(
                "Some resources look renamed, but a plan with `moved` blocks for them failed, so none is suggested."
                    .into(),
            );
        }
        subject.moves = proof.map(Option::unwrap_or_default);
        review::review(&subject, &config.policy)
    };
    Ok(pairs.into_iter().zip(proofs).map(report).collect())
}

fn secrets(workdirs: &[Option<Workdir<'_>>], outcomes: &[Outcome]) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.learn_environment(token::environment());
    for plan in outcomes.iter().flat_map(|outcome| [&outcome.attempt.plan, &outcome.state.plan]).flatten() {
        secrets.extend(plan.secrets().clone());
    }
    for workdir in workdirs.iter().flatten() {
        let root = workdir.source.root;
        let files = root
            .var_files
            .iter()
            .chain(&root.backend_config)
            .chain(&root.implied_files)
            .filter_map(|file| Contents::read(file, &std::fs::read(workdir.dir().join(file)).ok()?).syntax.ok());
        let files: Vec<_> = files.collect();
        workdir.source.learn_secrets(
            &|name| actions::variable(&format!("TF_VAR_{name}")),
            &files.iter().collect::<Vec<_>>(),
            &mut secrets,
        );
        secrets.learn_environment(
            root.backend_config
                .iter()
                .filter_map(|setting| setting.split_once('='))
                .map(|(key, value)| (key.into(), value.into())),
        );
    }
    secrets
}

fn mask<'a>(
    task: &'a Task<'a>,
    workdir: Option<&'a Workdir<'a>>,
    outcome: Outcome,
    scrubber: &Scrubber<'_>,
) -> Masked<'a> {
    let Outcome { mut attempt, state } = outcome;
    let plan = attempt.plan.take().map(|plan| plan.mask(scrubber));
    let of_kind = |errors: bool| {
        attempt
            .diagnostics
            .iter()
            .filter(|found| found.is_error == errors)
            .map(|found| found.mask(scrubber))
            .collect::<Vec<_>>()
    };
    let (mut errors, warnings) = (of_kind(true), of_kind(false));
    let version = plan.as_ref().and_then(|plan| plan.engine_version.as_deref()).filter(|_| task.side == Side::Head);
    errors.extend(
        workdir
            .zip(version)
            .and_then(|(workdir, version)| workdir.engine.mismatch(version, &task.source))
            .map(Diagnostic::own),
    );
    if errors.is_empty() {
        errors.extend(plan.as_ref().and_then(|plan| plan.partial.clone()).map(Diagnostic::own));
    }
    Masked { task, workdir, attempt, plan, state: state.plan.map(|state| state.mask(scrubber)), errors, warnings }
}

fn log_lines(side: &Masked<'_>) -> Vec<String> {
    let name = if side.task.side == Side::Head { "head" } else { "base" };
    let steps = side.workdir.into_iter().flat_map(|workdir| {
        workdir
            .steps()
            .into_iter()
            .map(|(step, took)| format!("{name}: {} {step}, {:.1} s", workdir.engine.name(), took.as_secs_f64()))
    });
    let said = [("error", &side.errors), ("warning", &side.warnings)].into_iter().flat_map(|(level, said)| {
        said.iter().map(move |said| format!("{name}: {level}: {}\n{}", said.summary, said.detail))
    });
    steps.chain(said).collect()
}

/// `None` where nothing was tried; `Some(None)` where the trial plan failed.
fn prove(head: &Masked<'_>, scrubber: &Scrubber<'_>) -> Option<Option<Moves>> {
    let (workdir, plan) = head.workdir.zip(head.plan.as_ref()).filter(|_| head.errors.is_empty())?;
    Some(Moves::prove(plan, |blocks| {
        let trial = workdir.plan_with(blocks, head.attempt.was_disguised());
        Some(trial).filter(|trial| !trial.has_failed())?.plan.map(|plan| plan.mask(scrubber))
    }))
}

fn subject<'a>(pick: &Pick, head: Option<Masked<'a>>, base: Option<Masked<'a>>, compared: bool) -> Subject<'a> {
    let mut subject = Subject::new(&pick.name, Head::Deleted, Base::New);
    subject.reason = pick.reason.clone();
    subject.refresh_disabled = engine::refresh_is_disabled();
    if let Some(head) = head {
        if let Some(workspace) = head.workdir.and_then(Workdir::workspace).filter(|_| pick.name == pick.dir()) {
            subject.notes.push(format!("It was planned in the workspace {}.", crate::text::code(&workspace)));
        }
        if head.attempt.used_mocks {
            subject.notes.push(
                "It was planned on mock outputs, since a dependency has none yet. The real values will differ.".into(),
            );
        }
        if head.attempt.is_displaced {
            subject.notes.push("It uses its own absolute path and had to be planned at another one. A change in that path alone would not happen in the checkout.".into());
        }
        (subject.head_source, subject.warnings) = (Some(&head.task.source), head.warnings);
        subject.head = match head.plan {
            Some(plan) if head.errors.is_empty() => Head::Planned(plan),
            partial => Head::Failed(head.errors, partial),
        };
    }
    if let Some(base) = base {
        (subject.base_source, subject.base_is_displaced) = (Some(&base.task.source), base.attempt.is_displaced);
        subject.base = match base.plan {
            _ if !compared => Base::Absent,
            _ if pick.reason.is_none() => Base::Same,
            Some(state) if pick.head.is_none() => Base::Listed(state),
            Some(plan) if base.errors.is_empty() => Base::Planned(plan),
            _ => Base::Failed(base.errors, base.state),
        };
    }
    subject
}
