//! Makes a job's report: by planning, from ready plans, or from other jobs' saved reports.

use anyhow::Result;

use crate::approval::Scope;
use crate::cli::{Ci, Planning};
use crate::config::{FILE_NAME, Policy};
use crate::host::actions;
use crate::host::forge::Forge;
use crate::pipeline::checkout::{self, Checkout, Revisions};
use crate::pipeline::files::{self, PlanFile};
use crate::pipeline::settings::{self, Named, Settings};
use crate::pipeline::survey::{Survey, Which};
use crate::pipeline::{review_roots, shards};
use crate::plan::is_secret_name;
use crate::report::{Commits, Report, fingerprint};
use crate::review;
use serde_json::json;

pub fn scope(options: &Ci, branch: &str) -> Scope {
    if options.save.is_some() || !options.reports.is_empty() {
        return Scope { states: fingerprint([branch]), roots: fingerprint(["matrix"]) };
    }
    let Planning { dirs, base, head, var_files, backend_config, workspace, setup, .. } = &options.planning;
    let backend: Vec<_> = backend_config
        .iter()
        .filter(|setting| !is_secret_name(setting.split('=').next().unwrap_or_default()))
        .collect();
    let workspace = workspace.clone().or_else(|| actions::variable("TF_WORKSPACE"));
    let here = checkout::top().and_then(|top| checkout::within(&top, ".".as_ref()));
    Scope {
        states: fingerprint([json!([branch, var_files, backend, workspace]).to_string()]),
        roots: fingerprint([json!([here, dirs, base, head, setup.config, options.plans]).to_string()]),
    }
}

pub fn in_checkout(options: &Ci, checkout: &Checkout, revisions: &Revisions) -> Result<(Report, Policy)> {
    let planning = &options.planning;
    let survey = Survey::take(checkout, revisions, planning, Which::Affected, Named::FromCommits)?;
    let mut report = if !options.reports.is_empty() {
        shards::merge(&survey, &options.reports)
    } else if !options.plans.is_empty() {
        let trees = Some([&survey.base, &survey.head]);
        Report {
            roots: files::review(
                &PlanFile::in_roots(&options.plans),
                None,
                planning.setup.engine.as_deref(),
                &survey.settings.config,
                trees,
            )?,
            ..survey.report()
        }
    } else {
        let share = options
            .shard
            .map(|shard| shards::split(&survey.picks, shard.of).into_iter().nth(shard.index - 1).unwrap_or_default());
        Report { roots: review_roots(&survey, share.as_ref().unwrap_or(&survey.picks), planning)?, ..survey.report() }
    };
    if options.save.is_none() {
        review::finish(&mut report, &survey.settings.config.policy);
    }
    Ok((report, survey.settings.config.policy))
}

/// Ready plans, with the policy read through the API.
pub fn without_checkout(options: &Ci, forge: &Forge, commits: &Commits) -> Result<(Report, Policy)> {
    let setup = &options.planning.setup;
    let name = setup.config.as_ref().map_or(FILE_NAME.into(), |file| file.to_string_lossy());
    let in_repo = setup.config.as_ref().is_none_or(|file| file.is_relative());
    let versions = [&commits.base, &commits.head]
        .map(|commit| if in_repo { forge.file(commit, name.trim_start_matches("./")) } else { Ok(None) });
    let (config, note) = match versions {
        [Ok(None), Ok(None)] if setup.config.is_some() => (settings::on_disk(setup)?, None),
        [base, head] => Settings::of(&name, base?, head?)
            .map(|settings| (settings.note(), settings.config))
            .map(|(note, config)| (config, note))?,
    };
    let roots = files::review(&PlanFile::in_roots(&options.plans), None, setup.engine.as_deref(), &config, None)?;
    let mut report = Report { roots, edits_policy: note.is_some(), notes: Vec::from_iter(note), ..Report::default() };
    review::finish(&mut report, &config.policy);
    Ok((report, config.policy))
}
