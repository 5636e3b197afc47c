//! Finds the team's scripts, and has the interpreter follow those that can lead to the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::formats::{is_makefile, is_pipeline, is_shell_script};
use super::interpreter::Interpreter;
use super::origin::{OriginCache, ValueContext};
use super::run::{RunPurpose, ScriptRun, ScriptVariable};
use super::text::{self, TOP};
use crate::source::path;
use crate::source::settings_files::is_sample;
use crate::source::tree::{Tree, TreeEntry};

/// A command of an engine, an Action that runs one, or a setting for one.
static ENGINE_MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let command = r#"(?:terraform|tofu|terragrunt|plangate|\btf|\$[({]?(?:TF|TERRAFORM)\w*[)}]?)"?\s+(?:-|\$|"\$|\\|apply|ci|destroy|taint|init|plan|run|stack|workspace)"#;
    Regex::new(&format!(
        r"{command}|uses:.*(?i:terra|tofu|plangate|/tf-)|TF_(?:VAR|CLI|WORKSPACE)|TG_|tfvars|-var\b|-backend-config"
    ))
    .expect("a valid pattern")
});
static ON_PUSH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?:on:.*\bpush\b|\s+push:\s*(?:$|\{|\[))").expect("a valid pattern"));
static VARIABLE_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:TF_VAR_|(?:^|[\s"'(])--?var["']?[=,\s]+f?[\\"']*)([A-Za-z_][\w-]*)(?:["'\]]*\s*[:=]|["'],)"#)
        .expect("a valid pattern")
});

/// Whether `file` is of a kind that teams run the engine from.
pub fn is_script(file: &str, entry: &TreeEntry) -> bool {
    let is_foreign =
        || is_sample(file, None) || file.split('/').any(|name| matches!(name, "node_modules" | "vendor" | "test"));
    let name = path::name(file);
    let is_other_runner = name.ends_with(".ps1")
        || ["justfile", "Justfile", "Jenkinsfile", "tasks.py", "deploy.py", "mise.toml", "package.json"]
            .contains(&name);
    (is_shell_script(file, entry) || is_makefile(file) || is_pipeline(file) || is_other_runner) && !is_foreign()
}

/// Every run of the engine in the scripts of `tree`, apart from those that are excluded.
pub fn read_runs(tree: &Tree, is_excluded: &dyn Fn(&str) -> bool) -> Vec<ScriptRun> {
    let is_wanted = |file: &&str| tree.entry(file).is_some_and(|entry| is_script(file, entry)) && !is_excluded(file);
    let scripts = BTreeSet::from_iter(tree.files().filter(is_wanted));
    if scripts.is_empty() {
        return Vec::new();
    }
    let unit_variables = tree.get_env_names().collect();
    let scripts = leading_to_the_engine(tree, &scripts, &unit_variables);
    let mut interpreter = Interpreter::new(tree, &scripts, unit_variables);
    let mut runs_by_script = BTreeMap::new();
    for script in &scripts {
        interpreter.read(script);
        let mut runs = std::mem::take(&mut interpreter.runs);
        // A script that can apply as well as destroy is asked to destroy on purpose, unless a push starts it.
        let applies =
            runs.iter().any(|run| run.purpose == RunPurpose::Apply && !run.destroys() && run.built_file.is_none());
        let runs_on_push = || tree.contents(script).is_some_and(|contents| ON_PUSH.is_match(&contents.text));
        if if is_pipeline(script) { !runs_on_push() } else { applies } {
            runs.retain(|run| !run.destroys());
        }
        runs_by_script.insert(*script, runs);
    }
    // A script that another one calls has its arguments and environment from there.
    runs_by_script.retain(|script, _| !interpreter.called.contains(*script));
    let mut runs = Vec::from_iter(runs_by_script.into_values().flatten());
    for script in &scripts {
        runs.extend(settings_that_were_not_followed(tree, script, &runs));
    }
    runs
}

/// A run with an unknown value for each variable that `script` sets and that none of its `runs` has. This covers the
/// formats and the constructs that are not understood.
fn settings_that_were_not_followed(tree: &Tree, script: &str, runs: &[ScriptRun]) -> Option<ScriptRun> {
    let own_runs = Vec::from_iter(runs.iter().filter(|run| run.scripts.iter().any(|own| own == script)));
    let mut lines_by_name: BTreeMap<String, String> = BTreeMap::new();
    for line in tree.contents(script)?.text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        for found in VARIABLE_SETTING.captures_iter(line) {
            *lines_by_name.entry(format!("TF_VAR_{}", &found[1])).or_default() += line;
        }
    }
    let scripts = vec![script.to_owned()];
    let context =
        ValueContext { tree, scripts: &scripts, dir: TOP, variables: &BTreeMap::new(), cache: &OriginCache::default() };
    lines_by_name.retain(|name, lines| {
        !lines.contains(" destroy") && own_runs.iter().all(|run| !run.variables.contains_key(name))
    });
    let unknown = |(name, lines): (String, String)| {
        (name, ScriptVariable { value: context.value(&text::unknown(&lines)), is_flag: false })
    };
    let variables = BTreeMap::from_iter(lines_by_name.into_iter().map(unknown));
    (!variables.is_empty()).then(|| ScriptRun { scripts: scripts.clone(), variables, ..ScriptRun::default() })
}

/// Those of `scripts` that mention the engine or one of `variables`, and those that name such a script.
fn leading_to_the_engine<'t>(
    tree: &Tree,
    scripts: &BTreeSet<&'t str>,
    variables: &BTreeSet<&str>,
) -> BTreeSet<&'t str> {
    let text_of = |script: &str| tree.contents(script).map_or("", |contents| contents.text.as_str());
    let is_direct = |script: &&str| {
        let text = text_of(script);
        ENGINE_MENTION.is_match(text) || variables.iter().any(|name| text.contains(name))
    };
    let mut found = BTreeSet::from_iter(scripts.iter().copied().filter(is_direct));
    let mut waiting = Vec::from_iter(found.iter().copied());
    while let Some(called) = waiting.pop() {
        let name = match path::name(called) {
            _ if is_makefile(called) => "make",
            "action.yml" | "action.yaml" => path::parent(called),
            name => name,
        };
        let callers =
            Vec::from_iter(scripts.difference(&found).copied().filter(|script| text_of(script).contains(name)));
        found.extend(&callers);
        waiting.extend(callers);
    }
    found
}
