//! `plangate roots`: lists the roots that a change affects.

mod matrix;

use anyhow::{Result, bail, ensure};

use crate::approval::Progress;
use crate::cli::Roots;
use crate::flow::select::{self, Checkout, Push, Selection, Unfit, Which, shards};
use crate::flow::{Logbook, publish};
use crate::host::ci::{BranchEvent, CiEnvironment, Trigger};
use crate::host::{forge, log};
use crate::output::{Format, json};
use crate::source::{Pick, States, path};
use crate::text::{code, count, plain, visible};

pub fn run(options: &Roots, ci: &CiEnvironment) -> Result<u8> {
    let most = options.max_shards.into();
    let (selection, picks, shards);
    if let Some(pushed) = select_pushed(options, ci)? {
        selection = pushed;
        picks = selection.downstream.with_readers(selection.picks())?;
        ensure!(
            picks.len() <= most || options.format != Some(Format::Json),
            "{} do not fit a matrix of {most}, and each needs a job of its own. Use `plangate apply`",
            count(picks.len(), "root")
        );
        shards = picks.iter().map(|pick| vec![pick.clone()]).collect();
    } else {
        selection = select::for_matrix(&options.planning, if options.all { Which::All } else { Which::Affected }, ci)?;
        picks = selection.picks().to_vec();
        shards = shards::split(&picks, &selection.downstream, most);
    }
    warn(&selection);

    if options.format == Some(Format::Json) {
        let matrix = json::inert(matrix::of(&shards, &selection.downstream).to_string());
        ci.write_outputs(&[("matrix", matrix.clone()), ("root-count", picks.len().to_string())])?;
        publish::out(&(matrix + "\n"))?;
    } else {
        publish::out(&picks.iter().map(line).collect::<String>())?;
    }
    Ok(0)
}

/// Selects the roots that `apply` would look at. Returns `None` unless this is a push to the default branch and no
/// option says what to compare.
fn select_pushed(options: &Roots, ci: &CiEnvironment) -> Result<Option<Selection>> {
    if options.all || options.planning.base.is_some() || options.planning.head.is_some() {
        return Ok(None);
    }
    let Trigger::Branch(event @ BranchEvent { after: Some(_), .. }) = Trigger::read(ci)? else { return Ok(None) };
    let checkout = Checkout::open(ci.workflow_token(), ci)?;
    let Ok(push) = Push::of(&checkout.repo, &event, ci)? else { return Ok(None) };
    let noted = noted_progress(options, ci).inspect_err(|error| log::say(&format!("only this push counts: {error:#}")));
    let progress = noted.ok().flatten().unwrap_or_else(|| Progress::since(push.before.clone()));
    let range = match push.range(&checkout.repo, &progress)? {
        Ok(range) => range,
        Err(Unfit(why)) => bail!("{}", plain(&why)),
    };
    let is_pending = |root: &_| progress.is_pending(root);
    select::for_push(checkout, &push, &range, &options.planning, &options.job, &is_pending).map(Some)
}

fn noted_progress(options: &Roots, ci: &CiEnvironment) -> Result<Option<Progress>> {
    let forge = forge::connect(&ci.connection()?)?;
    let name = select::name_of_apply(&options.planning, &options.job.id);
    Logbook::find(&*forge, &name)?.map_or(Ok(None), |logbook| logbook.read())
}

fn warn(selection: &Selection) {
    for note in &selection.account.all_notes() {
        log::say(note);
    }
    // A root's own files may turn out to be those of its workspaces.
    let may_be_paired = |file: &str| {
        selection.picks().iter().any(|pick| {
            pick.root().is_some_and(|root| root.states == States::ToFind) && path::is_within(file, pick.dir())
        })
    };
    for found in selection.account.unreviewed.iter().filter(|found| !may_be_paired(&found.file)) {
        log::say(&format!(
            "{} changed, and no root is known to load it; a review blocks unless one does",
            code(&found.file)
        ));
    }
    for (file, error) in selection.comparison.iter().flat_map(|comparison| comparison.trees.head.unreadable()) {
        log::say(&format!("cannot parse {file}:{}, so any change picks the roots that use it", error.line));
    }
}

fn line(pick: &Pick) -> String {
    let name = visible(&pick.name).replace("::", ":\\u003a");
    format!("{name}\t{}\n", pick.reason.as_deref().unwrap_or("not affected"))
}
