//! Chooses the path for the event. Whatever goes wrong, the job gets a report and the verdict "incomplete".

use anyhow::{Result, bail, ensure};

use super::{conclude, produce};
use crate::approval::Run;
use crate::cli::Ci;
use crate::config::Policy;
use crate::host::actions::{self, Event, MergeGroup, Pull};
use crate::host::forge::Forge;
use crate::host::{log, token};
use crate::output::Format;
use crate::pipeline::checkout::{self, Checkout, Revisions};
use crate::pipeline::conversation::Conversation;
use crate::pipeline::queue;
use crate::pipeline::settings::{Named, Settings};
use crate::report::{Commits, Report};
use crate::text::error_prose;

pub fn run(options: &Ci) -> Result<u8> {
    for_event(options)
        .or_else(|error| conclude::with(&Report::failed(&error), options, &conclude::view(options, None, None)))
}

fn for_event(options: &Ci) -> Result<u8> {
    let Some(event) = Event::read()? else {
        bail!("GITHUB_EVENT_PATH is not set. Outside a workflow, use `plangate review`")
    };
    let forge = Forge::connect(token::find().as_deref())?;
    match (&event.pull_request, &event.merge_group) {
        (Some(pull), _) => for_pull(options, &forge, &event, pull),
        (_, Some(group)) => for_queue(options, &forge, group),
        _ => bail!("the event is about no pull request. Run `ci` on pull_request or merge_group"),
    }
}

fn for_pull(options: &Ci, forge: &Forge, event: &Event, pull: &Pull) -> Result<u8> {
    // Fails before any plan if the forge is out of reach, and reads its clock.
    forge.pull(pull.number)?;
    let run = Run { id: actions::run_id(), started: forge.clock() };
    let conversation = Conversation {
        forge,
        event,
        number: pull.number,
        id: &options.job.id,
        scope: produce::scope(options, &pull.base.name),
        run,
    };
    let located = locate(options, event, pull);
    let revisions = located.as_ref().ok().and_then(|found| Some(&found.as_ref()?.1));
    let of_event =
        || Commits { base: pull.base.sha.clone(), base_name: pull.base.name.clone(), head: pull.head.sha.clone() };
    let commits = revisions.map_or_else(of_event, |revisions| revisions.commits.clone());
    let view = conclude::view(options, Some(forge), revisions);

    // Ready plans may differ from run to run, and JSON is more than the record holds.
    let may_reuse = options.plans.is_empty() && options.display.format != Some(Format::Json);
    if let (true, Ok(Some((checkout, _)))) = (may_reuse, &located)
        && let Some(thread) = conversation.reusable(&commits)?
    {
        if options.save.is_some() {
            log::say(
                "base and head are as they were, so the merging job decides from the record and nothing is planned",
            );
            return Ok(0);
        }
        let settings =
            Settings::load(checkout, &commits.base, &commits.base, &options.planning.setup, Named::FromCommits)?;
        if let Some(redecided) = conversation.redecide(&thread, &settings.config.policy)? {
            return conclude::redecided(&redecided, options);
        }
    }
    let produced = located.and_then(|found| match &found {
        Some((checkout, revisions)) => produce::in_checkout(options, checkout, revisions),
        None => produce::without_checkout(options, forge, &commits),
    });
    let (mut report, policy) = produced.unwrap_or_else(|error| (Report::failed(&error), Policy::default()));
    if options.save.is_none()
        && let Err(error) = conversation.settle(&mut report, &commits, &policy, &view)
    {
        report.errors.push(error_prose(&format!("{error:#}")));
    }
    conclude::with(&report, options, &view)
}

/// `None` where there are ready plans and no checkout of the pull request.
fn locate(options: &Ci, event: &Event, pull: &Pull) -> Result<Option<(Checkout, Revisions)>> {
    let runs_its_code = options.plans.is_empty() && options.reports.is_empty();
    let is_privileged = actions::variable("GITHUB_EVENT_NAME").as_deref() == Some("pull_request_target");
    ensure!(
        !(runs_its_code && is_privileged && pull.is_from_fork()) || options.allow_fork_plan,
        "planning runs the fork's code, and under pull_request_target that code can read this job's secrets. Use pull_request, or opt in with --allow-fork-plan"
    );
    if !options.plans.is_empty() && checkout::top().is_none() {
        return Ok(None);
    }
    let found = Checkout::open(token::find())
        .and_then(|checkout| checkout.of_pull(event, pull, &options.planning).map(|revisions| (checkout, revisions)));
    if options.plans.is_empty() { found.map(Some) } else { Ok(found.ok()) }
}

fn for_queue(options: &Ci, forge: &Forge, group: &MergeGroup) -> Result<u8> {
    let checkout = Checkout::open(token::find())?;
    let (revisions, pulls) = queue::revisions(&checkout, forge, group)?;
    let (mut report, policy) = produce::in_checkout(options, &checkout, &revisions)?;
    if let Err(error) = queue::decide(&mut report, forge, &pulls, &options.job.id, &policy) {
        report.errors.push(error_prose(&format!("{error:#}")));
    }
    conclude::with(&report, options, &conclude::view(options, Some(forge), Some(&revisions)))
}
