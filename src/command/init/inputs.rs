//! Finds the inputs that the roots expect from the job: variables without a value, environment variables and programs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::config::NewConfig;
use super::estate::Estate;
use super::remarks::{Remarks, for_each_fact, names};
use crate::hcl::Expr;
use crate::source::{Source, VarFiles, is_hosted_backend};

const MAX_EXAMPLES: usize = 3;

/// A line of a workflow that sets an environment variable from the repository's secrets or variables.
static FROM_THE_FORGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^ +(\w+): *["']?\$\{\{ *((?:secrets|vars)\.\w+) *\}\}["']?\s*(?:#|$)"#).expect("a valid pattern")
});
static DEPLOYMENT_ENVIRONMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^ {4}environment:").expect("a valid pattern"));
/// A setting with which a Terramate stack is ordered before or after another.
static TERRAMATE_ORDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^\s*(?:after|before)\s*=").expect("a valid pattern"));

/// The environment variables that the job can take over from the team's own workflows, each with its expression.
pub fn job_variables(estate: &Estate<'_>, config: &NewConfig, remarks: &mut Remarks) -> BTreeMap<String, String> {
    let wanted = BTreeSet::from_iter(estate.roots.iter().flat_map(names_read_by));
    let mut expressions: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    let mut workflows_with_environments = BTreeSet::new();
    for (file, text) in estate.scripts().filter(|(file, _)| file.contains("/workflows/")) {
        for (_, [name, expression]) in FROM_THE_FORGE.captures_iter(text).map(|line| line.extract()) {
            // plangate keeps the workflow's own token from the engine.
            if wanted.contains(name) && expression != "secrets.GITHUB_TOKEN" {
                expressions.entry(name).or_default().insert(expression);
                workflows_with_environments.extend(DEPLOYMENT_ENVIRONMENT.is_match(text).then_some(file));
            }
        }
    }
    let mut variables = BTreeMap::new();
    for (name, mut found) in expressions.into_iter().filter(|(_, found)| found.len() == 1) {
        variables.extend(found.pop_first().map(|expression| (name.to_owned(), format!("${{{{ {expression} }}}}"))));
    }
    if !variables.is_empty() {
        let mut remark = format!("The workflow sets {} as your own workflows do.", names(variables.keys()));
        if !workflows_with_environments.is_empty() {
            remark += &format!(
                " The jobs of {} have an `environment`. If the secrets for those variables are stored there, name the same environment in plangate's workflow.",
                names(workflows_with_environments)
            );
        }
        remarks.to_check.push(remark);
    }

    let lacking = |needs: &dyn Fn(&Source<'_>) -> BTreeSet<String>| {
        let each = estate.roots.iter().map(|source| {
            let is_given = |name: &String| variables.contains_key(name) || source.root.settings.env.contains_key(name);
            (BTreeSet::from_iter(needs(source).into_iter().filter(|name| !is_given(name))), source.root.dir())
        });
        Vec::from_iter(each.filter(|(missing, _)| !missing.is_empty()))
    };
    remarks.to_do.extend(for_each_fact(lacking(&|source| variables_without_a_value(source, config)), |missing, dirs| {
        let missing = names(missing.iter().map(|name| name.trim_start_matches("TF_VAR_")));
        format!("Nothing gives a value to {missing}, which must be set in {dirs}. Set each variable in a variable file, or as `TF_VAR_name` in the workflow.")
    }));
    remarks.to_do.extend(for_each_fact(lacking(&required_environment_variables), |missing, dirs| {
        format!("Terragrunt needs the environment variables {} to plan {dirs}. Set each under `env` in a `root` block of `.plangate.hcl`, or in the workflow.", names(missing))
    }));
    let loaded = estate.roots.iter().flat_map(|source| {
        let own =
            VarFiles::of(estate.tree, source.root.dir()).own.into_iter().chain(config.files_of(source.root.dir()));
        source.root.loaded_files(estate.tree).into_iter().chain(own.map(str::to_owned))
    });
    if let Some(files) =
        Some(names(loaded.filter(|file| estate.tree.is_untracked(file)))).filter(|files| !files.is_empty())
    {
        remarks.to_do.push(format!(
            "git does not track {files}, so a runner will plan without those values. Commit each file, or set its values as `TF_VAR_name` in the workflow."
        ));
    }
    remarks.to_check.extend(programs_and_files(estate));
    remarks.to_check.extend(terramate_order(estate));
    variables
}

/// The environment variables from which a root can take a value.
fn names_read_by(source: &Source<'_>) -> Vec<String> {
    let declared = source.root_module().into_iter().flat_map(|module| module.blocks("variable"));
    let declared = declared.map(|(_, variable)| format!("TF_VAR_{}", variable.label()));
    declared.chain(get_env_calls(source).into_iter().map(|(name, _)| name)).collect()
}

/// The name in each `get_env` call of a unit, and whether the call has a default.
fn get_env_calls(source: &Source<'_>) -> Vec<(String, bool)> {
    let mut calls = Vec::new();
    for attribute in source.unit_files.iter().flat_map(|(_, file)| file.all_attributes()) {
        attribute.value.walk(&mut |expr| {
            if let Expr::Call(function, arguments) = expr
                && function == "get_env"
            {
                calls.extend(
                    arguments.first().and_then(Expr::as_text).map(|name| (name.to_owned(), arguments.len() > 1)),
                );
            }
            true
        });
    }
    calls
}

fn required_environment_variables(source: &Source<'_>) -> BTreeSet<String> {
    get_env_calls(source).into_iter().filter(|(_, has_default)| !has_default).map(|(name, _)| name).collect()
}

/// The root's variables that have no default, and that no file or script sets. Each is named as in the environment.
fn variables_without_a_value(source: &Source<'_>, config: &NewConfig) -> BTreeSet<String> {
    // Terragrunt's inputs and a hosted workspace's variables cannot be seen here.
    if source.kind.uses_terragrunt() || source.backend().is_some_and(|(_, backend)| is_hosted_backend(backend)) {
        return BTreeSet::new();
    }
    let (tree, root) = (source.tree, &source.root);
    let (loaded, own) = (root.loaded_var_files(tree), VarFiles::of(tree, root.dir()).own);
    let files =
        loaded.iter().map(String::as_str).chain(own).chain(root.files_of_scripts()).chain(config.files_of(root.dir()));
    let in_files = files.filter_map(|file| tree.syntax(file)).flat_map(|values| &values.attributes);
    let in_scripts = root.settings.scripts.iter().flat_map(|run| run.known_settings()).map(|(name, _)| name.to_owned());
    let set = BTreeSet::from_iter(in_files.map(|value| format!("TF_VAR_{}", value.name)).chain(in_scripts));

    let variables = source.root_module().into_iter().flat_map(|module| module.blocks("variable"));
    let required = variables.filter(|(_, variable)| variable.attribute("default").is_none());
    required.map(|(_, variable)| format!("TF_VAR_{}", variable.label())).filter(|name| !set.contains(name)).collect()
}

/// The remarks on programs that a plan starts, and on files that it reads and that `init` cannot find.
fn programs_and_files(estate: &Estate<'_>) -> Vec<String> {
    let unprepared = || estate.roots.iter().filter(|source| source.root.settings.prepare.is_empty());
    let mut remarks = Vec::new();
    let with_programs =
        Vec::from_iter(unprepared().filter(|source| source.inputs.runs_a_program).map(|source| source.root.dir()));
    if !with_programs.is_empty() {
        remarks.push(format!(
            "A plan of {} starts other programs, through `external`, `run_cmd` or a hook. Install what those need in the workflow.",
            names(with_programs)
        ));
    }
    let built = unprepared().flat_map(|source| source.inputs.paths_not_in_git.intersection(&estate.tree.built_paths));
    if let Some(files) = Some(names(built)).filter(|files| !files.is_empty()) {
        remarks.push(format!("Plans read {files}, which git does not track. Put the commands that make such files under `prepare` in `.plangate.hcl`."));
    }

    // Many roots have the same expression, each on a line of its own.
    let (mut examples, mut dirs) = (BTreeMap::new(), Vec::new());
    for source in unprepared() {
        for expression in source.inputs.unresolved_reads_of_own_code() {
            examples.entry(expression.split(" at `").next()).or_insert(expression);
            dirs.push(source.root.dir());
        }
    }
    if !dirs.is_empty() {
        remarks.push(format!(
            "plangate cannot tell all the files that {} may read, for example through {}. To be safe, it plans such a root even when an unrelated file changes. To avoid those plans, list the files that are really read under `reads` in `.plangate.hcl`. If one of those files is not in git, an earlier step of the job has to create it.",
            names(dirs),
            Vec::from_iter(examples.into_values().take(MAX_EXAMPLES)).join(", or ")
        ));
    }
    remarks
}

fn terramate_order(estate: &Estate<'_>) -> Option<String> {
    let files = Vec::from_iter(estate.tree.files().filter(|file| file.ends_with(".tm.hcl") || file.ends_with(".tm")));
    let is_ordered =
        |file: &&str| estate.tree.contents(file).is_some_and(|contents| TERRAMATE_ORDER.is_match(&contents.text));
    let ordered = Vec::from_iter(files.iter().copied().filter(is_ordered));
    let examples =
        if ordered.is_empty() { String::new() } else { format!(", and by `after` or `before` in {}", names(ordered)) };
    (!files.is_empty()).then(|| format!(
        "Terramate orders stacks by their nesting{examples}. plangate does not read that order. Repeat it with `depends_on` in `.plangate.hcl`, so that `apply` follows it. Commit what `terramate generate` writes, because that is what plangate plans."
    ))
}
