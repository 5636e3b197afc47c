//! Collects the options that distinguish one job from another.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::json;

use super::checkout::path_in_repository;
use super::comparison::Comparison;
use super::selection::Selection;
use crate::approval::StateOptions;
use crate::cli::PlanningArgs;
use crate::config::Masking;
use crate::flow::job::Job;
use crate::host::engine::{DataDir, is_steering_variable, steering_variables};
use crate::host::environment::Environment;
use crate::names::Fingerprint;
use crate::output::Format;
use crate::redact::{JobOptions, SecretCollector, is_secret_name};
use crate::source::{Dialect, EnvValue, LOCK_FILE, Module, Root, Tree, configures_engine, path};

/// The options of a `ci` job.
pub fn of_job(job: &Job<'_>, selection: &Selection) -> JobOptions {
    let options = job.options;
    let PlanningArgs { dirs, base, head, setup, .. } = &options.planning;
    let commits = job.commits_of_event();
    let here = path_in_repository(Path::new("."));
    JobOptions {
        id: job.id().to_owned(),
        head: commits.head,
        branch: commits.base_name,
        roots: Fingerprint::of([json!([here, dirs, base, head, setup.config, options.plans]).to_string()]),
        name: json!([job.ci.job_name, setup.engine, job.is_shard(), options.reports.is_empty()]).to_string(),
        always_plans: has_files_of_its_own(selection)
            || is_state_chosen_by_a_secret(selection)
            || (!options.reports.is_empty() && options.display.format.is_some_and(Format::needs_plans)),
        ..state_choosing_options(&options.planning, &job.ci.environment, selection.comparison.as_ref())
    }
}

/// The options of a local review, whose JSON report can be passed to `ci --reports`.
pub fn of_review(selection: &Selection, environment: &Environment) -> JobOptions {
    JobOptions {
        id: "default".into(),
        always_plans: true,
        ..state_choosing_options(&selection.options, environment, selection.comparison.as_ref())
    }
}

/// An apply's `DIR` arguments, from the top of the repository.
pub fn dirs_of_apply(options: &PlanningArgs) -> Vec<String> {
    options.dirs.iter().map(|dir| path_in_repository(dir).unwrap_or_default()).collect()
}

/// A name that distinguishes one apply job from another, and stays the same from commit to commit.
/// `other_branch` is the branch that is applied, unless that is the default branch.
pub fn name_of_apply(
    options: &PlanningArgs,
    dirs: &[String],
    id: &str,
    other_branch: Option<&str>,
    environment: &Environment,
) -> String {
    let masking = Masking::default();
    let collector = SecretCollector::new(&masking);
    collector.learn_settings(environment.variables());
    let states = state_choosing_options(options, environment, None).fingerprints(&collector.scrubber(), &[]).states;
    format!(
        "{id}:{}",
        Fingerprint::of(dirs.iter().cloned().chain([states.to_string()]).chain(other_branch.map(str::to_owned)))
    )
}

/// Collects the options and environment variables that decide which state and values a plan uses.
fn state_choosing_options(
    options: &PlanningArgs,
    environment: &Environment,
    comparison: Option<&Comparison>,
) -> JobOptions {
    let trees: Vec<&Tree> = comparison.into_iter().flat_map(|both| [&both.trees.base, &both.trees.head]).collect();
    let with_added = |given: &[String], flag| {
        given.iter().cloned().chain(environment.added_flags.values(flag).map(str::to_owned)).collect()
    };
    let mut found = JobOptions {
        var_files: with_added(&options.var_files, "var-file"),
        backend: with_added(&options.backend_config, "backend-config"),
        workspace: workspace(options, environment),
        config: options.setup.config.as_ref().map(|file| file.to_string_lossy().into_owned()),
        environment: steering_variables(
            environment,
            &trees.iter().flat_map(|tree| tree.get_env_names()).collect::<Vec<_>>(),
        ),
        ..JobOptions::default()
    };
    if let Some(comparison) = comparison {
        add_choices_of_earlier_steps(&mut found, comparison, environment);
    }
    let candidates = found.environment.keys();
    found.sensitive_variables = candidates
        .filter(|name| variables_set_by(name, environment).any(|set| is_sensitive(set, &trees)))
        .cloned()
        .collect();
    found
}

/// Adds the state that an earlier step chose with `workspace select` or `init -backend-config`.
fn add_choices_of_earlier_steps(job: &mut JobOptions, comparison: &Comparison, environment: &Environment) {
    let (mut workspaces, mut settings) = (BTreeSet::new(), BTreeSet::new());
    let tree = &comparison.trees.head;
    for dir in tree.module_dirs() {
        let data_dir = DataDir::of(&comparison.checkout.repo.repo_root.join(dir), environment);
        workspaces.extend(data_dir.selected_workspace());
        for setting in data_dir.backend_settings() {
            let block = Module::load(tree, dir, Dialect::Either).backend().map(|(_, block)| block);
            let (key, value) = setting.split_once('=').unwrap_or_default();
            if block.is_some_and(|block| block.text(key) != Some(value)) {
                settings.insert(setting);
            }
        }
    }
    if job.workspace.is_none() && !workspaces.is_empty() {
        job.workspace = Some(Vec::from_iter(workspaces).join(" "));
    }
    if job.backend.is_empty() {
        job.backend.extend(settings);
    }
}

/// Whether the job plans with values that no commit has. The values can be secrets, so no record can distinguish them
/// from another job's.
fn has_files_of_its_own(selection: &Selection) -> bool {
    let Some(comparison) = &selection.comparison else { return false };
    let is_own = |file: &str| !comparison.listings.head.entries.contains_key(&comparison.trees.head.real_path(file));
    let mut generated =
        comparison.trees.head.files().filter(|file| configures_engine(file) && path::name(file) != LOCK_FILE);
    let mut named = selection
        .changed_roots()
        .iter()
        .filter_map(|changed_root| changed_root.head.as_ref())
        .flat_map(Root::named_files);
    comparison.has_uncommitted_edits || generated.any(is_own) || named.any(|file| is_own(&file))
}

/// Whether `env_from` passes on a variable that chooses the state or the values. Such a variable counts as a secret, so
/// no record can hold it.
fn is_state_chosen_by_a_secret(selection: &Selection) -> bool {
    let mut settings = selection
        .changed_roots()
        .iter()
        .filter_map(|changed_root| changed_root.head.as_ref())
        .flat_map(|root| &root.settings.env);
    settings.any(|(name, value)| matches!(value, EnvValue::FromJob(_)) && is_steering_variable(name))
}

/// The job's own options that choose a state, for comparing with a record.
pub fn state_options<'a>(job: &Job<'a>) -> StateOptions<'a> {
    let planning = &job.options.planning;
    StateOptions {
        var_files: &planning.var_files,
        backend_config: &planning.backend_config,
        workspace: workspace(planning, &job.ci.environment),
        merges_reports: !job.options.reports.is_empty(),
    }
}

/// The workspace that the options or the environment name.
fn workspace(options: &PlanningArgs, environment: &Environment) -> Option<String> {
    options.workspace.clone().or_else(|| environment.variable("TF_WORKSPACE"))
}

/// The input variables that an environment variable gives a value.
fn variables_set_by<'a>(name: &'a str, environment: &'a Environment) -> impl Iterator<Item = &'a str> {
    let by_flags = environment.added_flags.variable_names().filter(move |_| name.starts_with("TF_CLI_ARGS"));
    name.strip_prefix("TF_VAR_").into_iter().chain(by_flags)
}

/// Whether the input variable has a secret's name, or any module declares it as sensitive.
fn is_sensitive(variable: &str, trees: &[&Tree]) -> bool {
    let mut modules =
        trees.iter().flat_map(|tree| tree.module_dirs().map(|dir| Module::load(tree, dir, Dialect::Either)));
    is_secret_name(variable)
        || modules.any(|module| module.sensitive_variables().any(|block| block.label() == variable))
}
