//! `plangate roots`: lists the roots that a change affects.

use anyhow::Result;
use serde_json::json;

use crate::cli::Roots;
use crate::host::actions::{self, Event};
use crate::host::forge::Forge;
use crate::host::log;
use crate::output::{Format, json};
use crate::pipeline::checkout::Checkout;
use crate::pipeline::settings::{self, Named};
use crate::pipeline::survey::{Survey, Which};
use crate::pipeline::{print, queue, shards};
use crate::source::Pick;
use crate::text::visible;

pub fn run(options: &Roots) -> Result<u8> {
    let planning = &options.planning;
    let checkout = Checkout::open(settings::workflow_token())?;
    // In a workflow it must see the same two commits as the jobs that it feeds.
    let event = Event::read()?.filter(|_| planning.base.is_none()).unwrap_or_default();
    let (revisions, named) = match (&event.pull_request, &event.merge_group) {
        (Some(pull), _) => (checkout.of_pull(&event, pull, planning)?, Named::FromCommits),
        (_, Some(group)) => {
            (queue::revisions(&checkout, &Forge::connect(checkout.token.as_deref())?, group)?.0, Named::FromCommits)
        }
        _ => (checkout.local(planning)?, Named::AsGiven),
    };
    let survey =
        Survey::take(&checkout, &revisions, planning, if options.all { Which::All } else { Which::Affected }, named)?;
    survey.report().notes.iter().for_each(|note| log::say(note));
    for (file, error) in survey.head.unreadable() {
        log::say(&format!("cannot parse {file}:{}, so any change picks the roots that use it", error.line));
    }
    if options.format == Some(Format::Json) {
        let matrix = json::inert(matrix(&survey.picks, options.max_shards.into()).to_string());
        actions::write_outputs(&[("matrix", matrix.clone()), ("root-count", survey.picks.len().to_string())])?;
        print::out(&(matrix + "\n"))?;
    } else {
        let line = |pick: &Pick| {
            format!(
                "{}\t{}\n",
                visible(&pick.name).replace("::", ":\\u003a"),
                pick.reason.as_deref().unwrap_or("not affected")
            )
        };
        print::out(&survey.picks.iter().map(line).collect::<String>())?;
    }
    Ok(0)
}

fn matrix(picks: &[Pick], most: usize) -> serde_json::Value {
    let shards = shards::split(picks, most);
    let entry = |(number, picks): (usize, &Vec<Pick>)| {
        let (shard, names) =
            (format!("{number}-of-{}", shards.len()), picks.iter().map(|pick| &pick.name).collect::<Vec<_>>());
        match &picks[..] {
            [only] => {
                json!({ "name": only.name, "dir": only.dir(), "shard": shard, "roots": names, "reason": only.reason })
            }
            _ => {
                json!({ "name": format!("{} and {} more", names[0], names.len() - 1), "dir": picks[0].dir(), "shard": shard, "roots": names, "reason": null })
            }
        }
    };
    json!({ "include": (1..).zip(&shards).map(entry).collect::<Vec<_>>() })
}
