//! Shows the secret collector every source of secrets that the job can see besides the plans: the environment and the
//! workflows that feed it, the files that git does not track, and all roots' declarations.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use walkdir::WalkDir;

use crate::flow::select::{Comparison, Selection};
use crate::hcl::{Block, Expr};
use crate::host::engine::Workdir;
use crate::host::environment::Environment;
use crate::plan::{RenderedUnit, SecretSink, Value, parse};
use crate::redact::{Origin, SecretCollector, is_sure_secret_name};
use crate::source::scripts::{Feed, ScriptRun, VariableFeeds};
use crate::source::{
    FileContents, Module, Source, Tree, configures_engine, is_cache, is_configuration, is_state_file, path,
};

/// A larger file that a root opens is taken for the result of a build, and not for a place where secrets are kept.
const MAX_OPENED_FILE_BYTES: u64 = 256 * 1024;
/// The search of an untracked directory ends here, since a larger one holds installed packages or a build.
const MAX_ENTRIES_OF_A_DIRECTORY: usize = 500;

/// Makes the secret collector, and teaches it the secrets that are known before any plan.
pub fn new_collector<'a>(selection: &'a Selection, environment: &Environment) -> Arc<SecretCollector<'a>> {
    let mut collector = SecretCollector::new(&selection.config.masking);
    let mut feeds = VariableFeeds::default();
    collector.learn_settings(environment.variables());
    if let Some(comparison) = &selection.comparison {
        for tree in [&comparison.trees.base, &comparison.trees.head] {
            collector.learn_repository(tree, &|name| value_given_by_job(name, environment));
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

/// The name and the value of each `-var` flag that the job adds.
fn variable_flags(environment: &Environment) -> impl Iterator<Item = (&str, &str)> {
    environment.added_flags.values("var").filter_map(|flag| flag.split_once('='))
}

fn value_given_by_job(variable: &str, environment: &Environment) -> Option<String> {
    let by_flag = variable_flags(environment).filter(|(name, _)| *name == variable).last();
    by_flag.map(|(_, value)| value.to_owned()).or_else(|| environment.variable(&format!("TF_VAR_{variable}")))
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
    variable_flags(environment).for_each(|(name, value)| learn(name, value, true));
}

/// Learns from the variable files, Terragrunt files and configuration that git does not track, and from the other untracked
/// files that a root opens.
fn learn_untracked_files(comparison: &Comparison, collector: &SecretCollector<'_>) {
    let tree = &comparison.trees.head;
    let holds_values = |file: &&str| {
        tree.is_var_file(file) || is_configuration(file) || (file.ends_with(".hcl") && !file.ends_with(".lock.hcl"))
    };
    for file in tree.files().filter(holds_values).filter(|file| tree.is_untracked(file)) {
        tree.contents(file).inspect(|contents| collector.learn_untracked(file, contents));
    }
    for file in BTreeSet::from_iter(tree.built_paths.iter().chain(&comparison.trees.base.built_paths)) {
        learn_opened_file(file, &comparison.checkout.repo.repo_root.join(file), collector);
    }
}

fn learn_opened_file(file: &str, on_disk: &Path, collector: &SecretCollector<'_>) {
    if on_disk.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_OPENED_FILE_BYTES) {
        read(file, on_disk).inspect(|contents| collector.learn_untracked(file, contents));
    }
}

/// Learns from the untracked files that a root may open under a computed path: those of which the source mentions the
/// name, or the name of a directory above.
fn learn_mentioned_files(source: &Source<'_>, comparison: &Comparison, collector: &SecretCollector<'_>) {
    let code = source.modules.iter().flat_map(Module::files).map(|(file, _)| file);
    let files = code
        .chain(source.unit_files.iter().map(|(file, _)| file.as_ref()))
        .chain(source.tree.settings_files_of(Some(source.root.dir())));
    let texts = Vec::from_iter(files.filter_map(|file| source.tree.contents(file)).map(|contents| &contents.text));
    let is_mentioned = |file: &str| {
        // A computed part often stands for the stem, as in `${var.env}.secrets.json`.
        let ending = file.rsplit('/').next().and_then(|name| name.find('.').map(|dot| format!("}}{}", &name[dot..])));
        let mut names =
            path::ancestors(file).map(|part| path::name(part).to_owned()).filter(|name| name != ".").take(2);
        let is_in_code = |name: String| texts.iter().any(|text| text.contains(&name));
        names.next().is_some_and(is_in_code) || ending.is_some_and(is_in_code) || names.any(|dir| is_in_code(dir + "/"))
    };
    let top = &comparison.checkout.repo.repo_root;
    for place in comparison.untracked_paths.iter().filter(|place| !is_cache(place)) {
        let entries = WalkDir::new(top.join(place)).into_iter().flatten().take(MAX_ENTRIES_OF_A_DIRECTORY);
        for file in entries.filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.to_str()?.to_owned())) {
            if !is_cache(&file) && !is_state_file(&file) && !configures_engine(&file) && is_mentioned(&file) {
                learn_opened_file(&file, &top.join(&file), collector);
            }
        }
    }
}

fn read(name: &str, file: &Path) -> Option<FileContents> {
    Some(FileContents::read(name, &std::fs::read(file).ok()?))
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

/// Learns from the locals and inputs of a unit whose files decrypt values with SOPS, or get them from a command.
fn learn_fetched_by_terragrunt(unit: &RenderedUnit, source: &Source<'_>, collector: &SecretCollector<'_>) {
    let files = source.unit_files.iter().filter_map(|(file, _)| source.tree.contents(file));
    let code = String::from_iter(files.map(|contents| contents.text.as_str()));
    if !code.contains("sops_decrypt_file") && !code.contains("run_cmd") {
        return;
    }
    let fetches_a_secret = |value: &Expr| {
        value.any(|part| match part {
            Expr::Call(name, _) if name == "sops_decrypt_file" => true,
            _ => part.as_text() == Some("--terragrunt-quiet"),
        })
    };
    let is_fetched = |name: &str| {
        source.unit_files.iter().any(|(_, file)| {
            let inputs = file.value("inputs").and_then(|inputs| inputs.member(name));
            file.blocks("locals").filter_map(|locals| locals.value(name)).chain(inputs).any(fetches_a_secret)
        })
    };
    for (name, value) in unit.locals().chain(unit.inputs()) {
        let origin = if is_fetched(name) { Origin::KeptSecret } else { Origin::OutsideGit };
        let value = parse(&value.to_string()).unwrap_or_default();
        collector.learn_computed(origin, name, &without_texts_in(&code, value));
    }
}

/// `value` without the strings that are written in `code`, which everyone can read.
fn without_texts_in(code: &str, value: Value) -> Value {
    match value {
        Value::Text(text) if code.contains(text.as_str()) => Value::Null,
        Value::List(items) => Value::List(items.into_iter().map(|item| without_texts_in(code, item)).collect()),
        Value::Map(entries) => {
            Value::Map(entries.into_iter().map(|(key, member)| (key, without_texts_in(code, member))).collect())
        }
        other => other,
    }
}

/// Learns from the files outside the checkout that the root opens by a literal path, as `file("~/.datadog")` does.
fn learn_files_outside_the_checkout(workdir: &Workdir<'_>, collector: &SecretCollector<'_>) {
    let (dir, home) = (workdir.source.root.dir(), workdir.env_var("HOME").unwrap_or_default());
    let attributes = workdir.source.modules.iter().flat_map(Module::syntax).flat_map(Block::all_attributes);
    let mut files = BTreeSet::new();
    for attribute in attributes {
        attribute.value.walk(&mut |part| {
            if let Expr::Call(name, _) = part
                && name == "file"
            {
                let leaves = |file: &&str| file.starts_with(['/', '~']) || path::join(dir, file).starts_with("../");
                files.extend(part.literals().into_iter().filter(leaves));
            }
            true
        });
    }
    for file in files {
        let expanded = file.strip_prefix('~').map_or(file.to_owned(), |rest| format!("{home}{rest}"));
        learn_opened_file(file, &workdir.copy.checkout.join(dir).join(expanded), collector);
    }
}
