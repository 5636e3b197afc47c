//! `plangate init`: writes the workflows and the config, and says what is left to do. It overwrites nothing, and runs no
//! engine.

mod backends;
mod checkout;
mod config;
mod engines;
mod estate;
mod inputs;
mod remarks;
mod sign_in;
mod templates;
mod tools;
mod workflow;

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use self::config::NewConfig;
use self::estate::Estate;
use self::remarks::Remarks;
use self::workflow::{JobSetup, Workflow};
use crate::cli::{InitArgs, PlanningArgs};
use crate::flow::publish;
use crate::flow::select::{self, RootFilter};
use crate::host::ci::CiEnvironment;
use crate::source::{CONFIG_FILE, path};
use crate::text::{code, code_list, count};

const MAX_ROOTS_LISTED: usize = 20;

pub fn run(options: &InitArgs, ci: &CiEnvironment) -> Result<u8> {
    let selection =
        select::local(&PlanningArgs { base: Some("HEAD".into()), ..PlanningArgs::default() }, RootFilter::All, ci)?;
    let estate = Estate::of(&selection)?;

    let mut remarks = Remarks::default();
    let mut config = NewConfig::propose(&estate, &mut remarks);
    backends::complete(&estate, &mut config, &mut remarks);
    let job = JobSetup {
        checkout_inputs: checkout::inputs(&estate, &mut remarks)?,
        install_steps: tools::install_steps(&estate, &mut config, &mut remarks),
        sign_in: sign_in::needed_by(&estate, &mut remarks),
        variables: inputs::job_variables(&estate, &config, &mut remarks),
        default_branch: estate.repo.known_default_branch(),
    };

    let mut lines = vec![match estate.roots.len() {
        0 => "Found no root. If there is one, give it a `root` block in `.plangate.hcl`.".to_owned(),
        found => {
            let names = estate.roots.iter().map(|source| source.root.name());
            format!("Found {}: {}.", count(found, "root"), code_list(names, MAX_ROOTS_LISTED))
        }
    }];
    let wanted = [(Workflow::Review, true), (Workflow::Apply, options.apply), (Workflow::Drift, options.drift)];
    let mut steps = Vec::new();
    let files = wanted.map(|(workflow, _)| workflow.file(estate.tree));
    let config_file = CONFIG_FILE.to_owned();
    let absent = files.iter().chain([&config_file]).filter(|file| !estate.repo_root().join(file).exists());
    let ignored = estate.repo.built_among(absent.collect())?;
    for (workflow, _) in wanted.into_iter().filter(|(_, is_wanted)| *is_wanted) {
        let (file, text) = (workflow.file(estate.tree), workflow.text(&job));
        let written = create(estate.repo_root(), &file, &text)?;
        lines.push(written.sentence(&file));
        let on_disk = std::fs::read_to_string(estate.repo_root().join(&file)).unwrap_or_default();
        steps.extend(workflow::placeholder_step(&file, &on_disk));
    }
    let written = create(estate.repo_root(), CONFIG_FILE, &config.text())?;
    lines.push(match config.settings() {
        Some(settings) if written == Written::LeftAlone && !estate.config_text().contains(&settings) => {
            format!("{} Add these settings to it:\n\n{settings}", written.sentence(CONFIG_FILE))
        }
        _ => written.sentence(CONFIG_FILE),
    });

    let is_written = |file: &&String| estate.repo_root().join(file).exists();
    steps.extend(
        ignored
            .iter()
            .filter(is_written)
            .map(|file| format!("A `.gitignore` matches {}, so add it with `git add --force`.", code(file))),
    );
    remarks.to_check.extend(workflow::remarks_on_other_workflows(&estate, &files));
    remarks.to_do.splice(..0, steps);
    remarks.to_do.push(format!(
        "In the repository's settings, create the label {}. People add it to approve a destroy. Once these files are merged, make `plangate` a required check. On Gitea, the check to require is called `plangate/gate`.",
        code(&selection.config.policy.label)
    ));
    lines.push(remarks.to_text());
    lines.extend(offer_of_other_workflows(&estate));
    lines.push(trial_instructions(&config));
    publish::out(&(lines.join("\n") + "\n"))?;
    Ok(0)
}

/// Offers the workflows that the repository does not have yet.
fn offer_of_other_workflows(estate: &Estate<'_>) -> Option<String> {
    let offers = [
        (
            Workflow::Apply,
            "  plangate init --apply    writes a workflow that applies each merge, and only what its review showed\n",
        ),
        (Workflow::Drift, "  plangate init --drift    writes a workflow that looks for drift every night\n"),
    ];
    let missing = offers.iter().filter(|(workflow, _)| !estate.repo_root().join(workflow.file(estate.tree)).exists());
    let missing = String::from_iter(missing.map(|(_, offer)| *offer));
    (!missing.is_empty()).then(|| format!("plangate can do more:\n{missing}"))
}

/// The sentences that give the command which tries the set-up against the real state.
fn trial_instructions(config: &NewConfig) -> String {
    // Unless the config is named, base is planned with its own, which does not have these settings yet.
    let here = select::path_in_repository(Path::new(".")).unwrap_or(".".into());
    let config_flag = if config.settings().is_some() {
        format!(" --config {}", path::relative(&here, CONFIG_FILE))
    } else {
        String::new()
    };
    format!(
        "To prove the set-up, sign in to your cloud on this machine and run the command below. It plans every root against\n\
         its real state, and changes nothing. A root is set up right if it shows no changes that you do not expect.\n\n  \
         plangate review --all{config_flag}"
    )
}

#[derive(PartialEq)]
enum Written {
    New,
    LeftAlone,
}

impl Written {
    /// The sentence that tells the user what became of `file`.
    fn sentence(&self, file: &str) -> String {
        match self {
            Self::New => format!("Wrote {}.", code(file)),
            Self::LeftAlone => format!("{} exists, and is left as it is.", code(file)),
        }
    }
}

/// Writes `file` unless it exists.
fn create(repo_root: &Path, file: &str, text: &str) -> Result<Written> {
    let path = repo_root.join(file);
    let write = || {
        std::fs::create_dir_all(path.parent().unwrap_or(repo_root))?;
        match std::fs::File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(Written::LeftAlone),
            created => created?.write_all(text.as_bytes()).map(|()| Written::New),
        }
    };
    write().with_context(|| format!("cannot write {file}"))
}
