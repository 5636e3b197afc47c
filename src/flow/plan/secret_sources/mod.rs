//! Shows the secret collector every source of secrets that the job can see besides the plans: the environment and the
//! workflows that feed it, the files that git does not track, and all roots' declarations.

mod files;
mod units;

use std::sync::Arc;

use self::files::{learn_files_outside_the_checkout, learn_mentioned_files, learn_untracked_files, read};
use self::units::learn_fetched_by_terragrunt;
use crate::flow::select::{Comparison, Selection};
use crate::host::engine::Workdir;
use crate::host::environment::Environment;
use crate::plan::SecretSink;
use crate::redact::{Origin, SecretCollector, is_sure_secret_name};
use crate::source::scripts::{Feed, ScriptRun, VariableFeeds};
use crate::source::{Module, Tree, path};

/// Makes the secret collector, and teaches it the secrets that are known before any plan.
pub fn new_collector<'a>(selection: &'a Selection, environment: &Environment) -> Arc<SecretCollector<'a>> {
    let mut collector = SecretCollector::new(&selection.config.masking);
    let mut feeds = VariableFeeds::default();
    collector.learn_settings(environment.variables());
    if let Some(comparison) = &selection.comparison {
        for tree in [&comparison.trees.base, &comparison.trees.head] {
            collector.learn_repository(tree, &|name| environment.input_variable(name));
            feeds.add(tree);
        }
        learn_untracked_files(comparison, &collector);
    }
    collector.lacks_a_secret = environment.variables().any(|(name, value)| {
        value.is_empty() && name.starts_with("TF_VAR_") && matches!(feeds.of(&name, &value), Feed::Secrets(_))
    });
    learn_job_variables(&feeds, environment, &collector);
    // A variable that `env_from` passes on is a secret. Every root's programs inherit it, so it is learnt for all roots.
    for value in selection.config.roots.env_from_names().into_iter().filter_map(|name| environment.variable(name)) {
        collector.take_text(&value);
    }
    Arc::new(collector)
}

/// Learns from the variables that a workflow feeds from its secrets, and from input variables of unknown origin.
fn learn_job_variables(feeds: &VariableFeeds<'_>, environment: &Environment, collector: &SecretCollector<'_>) {
    let commit = environment.variable("GITHUB_SHA").unwrap_or_default();
    let learn = |name: &str, value: &str, is_input: bool| match feeds.of(name, value) {
        Feed::Secrets(secrets) => collector.learn_written(Origin::KeptSecret, &[&[name], &secrets[..]].concat(), value),
        // A step often hands on the commit, as the tag of an image.
        Feed::Unknown if commit.starts_with(value) => {}
        Feed::Unknown if is_input || is_sure_secret_name(name) => {
            collector.learn_written(Origin::OutsideGit, &[name], value)
        }
        Feed::Unknown | Feed::Public => {}
    };
    // The flags in a `TF_CLI_ARGS` variable are judged one by one.
    for (name, value) in environment.variables().filter(|(name, _)| !name.starts_with("TF_CLI_ARGS")) {
        learn(&name, &value, name.starts_with("TF_VAR_"));
    }
    let flags = environment.added_flags.values("var").filter_map(|flag| flag.split_once('='));
    flags.for_each(|(name, value)| learn(name, value, true));
}

fn is_in_git(file: &str, tree: &Tree) -> bool {
    tree.exists(file) && !tree.is_untracked(file) && !tree.is_generated(file)
}

/// Tells the collector of the secrets in a root's variable files, backend settings and added environment.
pub fn learn_secrets(workdir: &Workdir<'_>, comparison: &Comparison, collector: &SecretCollector<'_>) {
    if workdir.source.inputs.unresolved_reads().next().is_some() || workdir.source.kind.uses_terragrunt() {
        learn_mentioned_files(&workdir.source, comparison, collector);
    }
    learn_files_outside_the_checkout(workdir, collector);
    let (root, tree) = (&workdir.source.root, workdir.source.tree);
    let of_unit = workdir.terragrunt().map(|terragrunt| terragrunt.var_files()).unwrap_or_default();
    let passed = root.files_of_scripts().chain(of_unit.iter().map(String::as_str));
    let generated = tree.files_under(root.dir()).filter(|file| tree.is_var_file(file) && tree.is_generated(file));
    let from_top = passed.chain(generated).map(|file| path::relative(root.dir(), file));
    let of_job = workdir.environment().added_flags.values("var-file").map(str::to_owned);
    let named =
        root.settings.var_files.iter().chain(&root.settings.implied_files).chain(workdir.borrowed_var_file.get());
    let mut files = Vec::new();
    for file in named.chain(&root.settings.backend_config).cloned().chain(from_top).chain(of_job) {
        let Some(contents) = read(&file, &workdir.dir().join(&file)) else { continue };
        if !is_in_git(&path::join(root.dir(), &file), tree) && !root.settings.backend_config.contains(&file) {
            collector.learn_untracked(&file, &contents);
        }
        files.extend(contents.syntax);
    }
    let downloaded = workdir.terragrunt().map(|terragrunt| terragrunt.downloaded_variables()).unwrap_or_default();
    if let Some(unit) = workdir.rendered_unit() {
        let is_sensitive =
            |name: &str| downloaded.iter().any(|own| own.label() == name && own.may_be_true("sensitive"));
        unit.collect_secrets(is_sensitive, collector);
        learn_fetched_by_terragrunt(unit, &workdir.source, collector);
    }
    for (name, value) in root.settings.scripts.iter().flat_map(ScriptRun::known_settings) {
        collector.learn_settings([(name.to_owned(), value.to_owned())]);
        let mut sensitive = workdir.source.modules.iter().flat_map(Module::sensitive_variables);
        if sensitive.any(|variable| name.strip_prefix("TF_VAR_") == Some(variable.label())) {
            collector.take_text(value);
        }
    }
    collector.learn_declared(&workdir.source, &downloaded, &files, &|name| workdir.env_var(&format!("TF_VAR_{name}")));
    collector.learn_settings(workdir.added_env.clone());
    let settings = root.settings.backend_config.iter().filter_map(|setting| setting.split_once('='));
    collector.learn_settings(settings.map(|(key, value)| (key.into(), value.into())));
}
