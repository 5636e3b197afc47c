//! Gives the interpreter the steps of a workflow. GitHub's and Gitea's syntax is followed in detail. The YAML of other
//! CI systems is searched for the keys under which they keep commands, variables and directories.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::engine_command::{EngineArguments, added_flags};
use super::expansion::{ChosenState, ShellState};
use super::interpreter::{Interpreter, distinct};
use super::run::{DESTROY_FLAG, RunPlace, RunPurpose};
use super::text::{self, TOP};
use crate::plan::Value;
use crate::plan::yaml::{Yaml, YamlNode};

const VARIABLE_KEYS: [&str; 3] = ["env", "variables", "environment"];
const DIR_KEYS: [&str; 4] = ["working-directory", "working_directory", "workingDirectory", "dir"];
const COMMAND_KEYS: [&str; 8] = ["before_script", "run", "script", "bash", "command", "commands", "cmds", "cmd"];
/// The inputs with which Actions name the engine's directory, with `_` for each `-`.
const DIR_INPUTS: [&str; 8] =
    ["dirs", "path", "dir", "directory", "working_dir", "working_directory", "tf_dir", "tg_dir"];
/// The inputs of Actions that stand for a flag of the engine.
const FLAG_INPUTS: [(&str, &[&str]); 5] = [
    ("replace", &["replace", "arg_replace"]),
    ("var-file", &["var_file", "var_files", "arg_var_file", "tfvars_file"]),
    ("var", &["variables", "vars", "var", "arg_var"]),
    ("backend-config", &["backend_config", "backend_config_file", "arg_backend_config"]),
    ("workspace", &["workspace", "arg_workspace"]),
];
const MAX_MATRIX_JOBS: usize = 256;

static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{\{\s*(.*?)\s*\}\}").expect("a valid pattern"));
/// A parameter of CircleCI, or a variable of a Taskfile.
static PARAMETER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:<<\s*(?:\w+\.)+|\{\{\s*\.)([\w-]+)\s*(?:>>|\}\})").expect("a valid pattern"));
static CONTEXT_NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\b\w+(?:\.[\w-]+)+").expect("a valid pattern"));

/// The values of names such as `matrix.size` and `inputs.dir`.
type Contexts = BTreeMap<String, String>;

/// A node of a YAML file, with the file's text.
#[derive(Clone, Copy)]
struct Node<'y> {
    node: &'y YamlNode,
    source: &'y str,
}

impl<'y> Node<'y> {
    fn members(self) -> impl Iterator<Item = (&'y str, Self)> {
        let members = if let YamlNode::Map(members) = self.node { &members[..] } else { &[] };
        members.iter().map(move |(key, node)| (key.as_str(), Self { node, ..self }))
    }

    fn items(self) -> impl Iterator<Item = Self> {
        let items = if let YamlNode::List(items) = self.node { &items[..] } else { &[] };
        items.iter().map(move |node| Self { node, ..self })
    }

    fn at(self, keys: &[&str]) -> Option<Self> {
        keys.iter().try_fold(self, |node, key| node.members().find(|(name, _)| name == key).map(|(_, member)| member))
    }

    fn text(self) -> Option<&'y str> {
        match self.node {
            YamlNode::Scalar { value: Value::Text(text), .. } => Some(text),
            YamlNode::Scalar { place, .. } => Some(&self.source[place.clone()]),
            _ => None,
        }
    }

    /// Each scalar in the node, under `prefix` and the keys that lead to it.
    fn flattened(self, prefix: &str) -> Contexts {
        let nested = self.members().flat_map(|(key, member)| member.flattened(&format!("{prefix}.{key}")));
        nested.chain(self.text().map(|text| (prefix.to_owned(), text.to_owned()))).collect()
    }
}

impl Interpreter<'_> {
    /// Follows a workflow or a composite Action that is given `inputs`.
    pub fn run_pipeline(&mut self, source: &str, inputs: &Contexts, state: &ShellState) -> Vec<ShellState> {
        let Some(Yaml { root, .. }) = Yaml::parse(source) else { return vec![state.clone()] };
        let (file, mut contexts) = (Node { node: &root, source }, inputs.clone());
        let declared = file.at(&["on", "workflow_call", "inputs"]).or(file.at(&["inputs"]));
        for (name, input) in declared.into_iter().flat_map(Node::members) {
            let default = input.at(&["default"]).and_then(Node::text).map(|text| substitute(text, inputs, state));
            contexts.entry(format!("inputs.{name}")).or_insert(default.unwrap_or_default());
        }
        let state = self.entering(file, &contexts, state);
        if let Some(action) = file.at(&["runs"]) {
            return self.run_node(action, &contexts, &state);
        }
        let jobs = file.at(&["jobs"]).unwrap_or(file);
        for job in jobs.members().map(|(_, job)| job).chain(jobs.items()) {
            for values in matrix_jobs(job) {
                let values = values.into_iter().map(|(name, text)| (name, substitute(&text, &contexts, &state)));
                let contexts = contexts.clone().into_iter().chain(values).collect();
                self.as_job(|this| _ = this.run_node(job, &contexts, &state));
            }
        }
        vec![state]
    }

    /// `state` with the variables and the directory that `node` sets.
    fn entering(&mut self, node: Node<'_>, contexts: &Contexts, state: &ShellState) -> ShellState {
        let mut state = state.clone();
        state.variables.extend(state.job_variables.clone());
        let dir =
            node.at(&["defaults", "run", "working-directory"]).or(DIR_KEYS.iter().find_map(|key| node.at(&[key])));
        let variables = VARIABLE_KEYS.iter().filter_map(|key| node.at(&[key]));
        for (name, value) in variables.flat_map(|map| map.at(&["variables"]).unwrap_or(map).members()) {
            let Some(value) = value.text().map(|text| substitute(text, contexts, &state)) else { continue };
            self.assign(&mut state, name, value);
        }
        if let Some(dir) = dir.and_then(Node::text) {
            state.dir = text::absolute(TOP, &substitute(dir, contexts, &state));
        }
        state
    }

    /// Follows a job, a step, or a list of steps.
    fn run_node(&mut self, node: Node<'_>, contexts: &Contexts, caller: &ShellState) -> Vec<ShellState> {
        let mut states = vec![self.entering(node, contexts, caller)];
        let condition = node.at(&["if"]).and_then(Node::text);
        if condition.is_some_and(|condition| is_false(condition, contexts)) {
            return vec![caller.clone()];
        }
        for command in COMMAND_KEYS.iter().filter_map(|key| node.at(&[key])) {
            let lines =
                Vec::from_iter(command.text().into_iter().chain(command.items().filter_map(Node::text))).join("\n");
            states = distinct(
                states.into_iter().flat_map(|state| self.run_text(&substitute(&lines, contexts, &state), vec![state])),
            );
        }
        if let Some(action) = node.at(&["uses"]).and_then(Node::text) {
            states = distinct(states.iter().flat_map(|state| self.run_action(action, node, contexts, state)));
        }
        let is_nested = |(key, _): &(&str, Node<'_>)| {
            !VARIABLE_KEYS.contains(key) && !["with", "strategy", "defaults"].contains(key)
        };
        let members = node.members().filter(is_nested).map(|(_, member)| member);
        for inner in members.chain(node.items()).filter(|inner| inner.text().is_none()) {
            states = distinct(states.iter().flat_map(|state| self.run_node(inner, contexts, state)));
        }
        let mut ends = Vec::from_iter(states.into_iter().map(|end| end.back_in(caller)));
        // A step that may be skipped leaves the job's variables as they were, or as it sets them.
        if let Some(condition) = condition.filter(|_| ends.iter().any(|end| end.job_variables != caller.job_variables))
        {
            let mut skipped = caller.clone();
            skipped.conditions.insert(condition.to_owned());
            ends.push(skipped);
        }
        ends
    }

    /// Follows a step or a job that `uses` an Action or another workflow.
    fn run_action(&mut self, action: &str, step: Node<'_>, contexts: &Contexts, state: &ShellState) -> Vec<ShellState> {
        let inputs = step.at(&["with"]).map(|with| with.flattened("inputs")).unwrap_or_default();
        let inputs =
            Contexts::from_iter(inputs.into_iter().map(|(name, text)| (name, substitute(&text, contexts, state))));
        let start = ShellState { dir: TOP.to_owned(), ..state.clone() };
        for file in ["", "action.yml", "action.yaml"].iter().filter(|_| action.starts_with("./")) {
            let file = text::absolute(&text::absolute(TOP, action), file);
            if let Some(ends) = self.calling(&file, |this, source| this.run_pipeline(source, &inputs, &start)) {
                return ends;
            }
        }

        let input = |wanted: &str| {
            inputs
                .iter()
                .find(|(name, _)| name["inputs.".len()..].replace('-', "_") == wanted)
                .map(|(_, text)| text.as_str())
        };
        let name = action.to_lowercase();
        let is_about_the_engine = ["terra", "tofu", "plangate", "/tf-"].iter().any(|word| name.contains(word));
        // An Action such as one that retries can be given the commands to run.
        if let Some(commands) = ["command", "run"].into_iter().find_map(input).filter(|_| !is_about_the_engine) {
            return self.run_text(commands, vec![start]);
        }
        let free_text = ["args", "arguments", "extra_args", "tg_command", "command"].into_iter().filter_map(input);
        let mut arguments = EngineArguments::parse(&Vec::from_iter(
            free_text.flat_map(|text| shell_words::split(text).unwrap_or_default()),
        ));
        arguments.flags.splice(0..0, added_flags(state, "apply"));
        for (flag, names) in FLAG_INPUTS {
            let lines = names
                .iter()
                .filter_map(|name| input(name))
                .flat_map(|text| text.split(if flag == "var" { &['\n'][..] } else { &['\n', ','] }));
            arguments.flags.extend(
                lines
                    .map(str::trim)
                    .filter(|line| !line.is_empty())
                    .map(|line| (flag.to_owned(), without_hcl_quotes(line))),
            );
        }
        if is_about_the_engine && name.contains("destroy") {
            let dir = text::absolute(TOP, DIR_INPUTS.into_iter().find_map(input).unwrap_or("."));
            self.add_destructive_run(DESTROY_FLAG, RunPlace::In(dir), state);
        }
        let only_assists = ["setup", "fmt", "valid", "docs", "lint", "scan", "output", "destroy", "version", "comment"];
        if is_about_the_engine && !only_assists.iter().any(|word| name.contains(word)) {
            let has = |word: &str| name.contains(word) || arguments.words.iter().any(|given| given == word);
            let purpose = match (has("apply"), has("plangate"), has("plan") || has("check")) {
                (false, true, _) => RunPurpose::Review,
                (false, false, true) => RunPurpose::Plan,
                _ => RunPurpose::Apply,
            };
            let dirs = DIR_INPUTS.into_iter().find_map(input).unwrap_or(".");
            for dir in dirs.lines().map(|dir| text::absolute(TOP, dir.trim())) {
                let place = if has("plangate") || has("grunt") { RunPlace::Under(dir) } else { RunPlace::In(dir) };
                self.add_run(purpose, place, &arguments, ChosenState::default(), state);
            }
        }
        vec![state.clone()]
    }
}

/// Turns `size = "large"`, as some Actions take a variable, into `size=large`.
fn without_hcl_quotes(line: &str) -> String {
    let Some((name, value)) = line.split_once('=') else { return line.to_owned() };
    let unquoted = value.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    format!("{}={}", name.trim(), unquoted.unwrap_or(value.trim()))
}

/// The values of `matrix` for each job that the job's strategy makes. Without a matrix there is one job.
fn matrix_jobs(job: Node<'_>) -> Vec<Contexts> {
    let Some(matrix) = job.at(&["strategy", "matrix"]) else { return vec![Contexts::new()] };
    let entries = |key| matrix.at(&[key]).into_iter().flat_map(Node::items).map(|entry| entry.flattened("matrix"));
    let mut jobs = vec![Contexts::new()];
    let axes = matrix.members().filter(|(name, axis)| !["include", "exclude"].contains(name) && axis.text().is_none());
    for (name, axis) in axes {
        let with_each_value = |job: Contexts| {
            axis.items()
                .map(move |value| job.clone().into_iter().chain(value.flattened(&format!("matrix.{name}"))).collect())
        };
        jobs = jobs.into_iter().flat_map(with_each_value).take(MAX_MATRIX_JOBS).collect();
    }
    jobs.retain(|job| {
        !job.is_empty()
            && !entries("exclude").any(|entry| entry.iter().all(|(name, value)| job.get(name) == Some(value)))
    });
    let originals = jobs.clone();
    for entry in entries("include") {
        let fits = |job: &Contexts| entry.iter().all(|(name, value)| job.get(name).is_none_or(|own| own == value));
        jobs.iter_mut()
            .zip(&originals)
            .filter(|(_, original)| fits(original))
            .for_each(|(job, _)| job.extend(entry.clone()));
        if !originals.iter().any(fits) {
            jobs.push(entry);
        }
    }
    if jobs.is_empty() { vec![Contexts::new()] } else { jobs }
}

/// Whether a condition compares a known name with a text, and does not hold.
fn is_false(condition: &str, contexts: &Contexts) -> bool {
    let words = Vec::from_iter(condition.split_whitespace().filter(|word| !["${{", "}}"].contains(word)));
    let [name, operator @ ("==" | "!="), text] = words[..] else { return false };
    let is_equal = |value: &String| value.eq_ignore_ascii_case(text.trim_matches('\''));
    contexts
        .get(name)
        .is_some_and(|value| text::is_known(value) && text.starts_with('\'') && is_equal(value) == (operator == "!="))
}

/// `text` with each `${{ }}` expression replaced by its value, which may be unknown.
fn substitute(text: &str, contexts: &Contexts, state: &ShellState) -> String {
    let value_of = |name: &str| match name.strip_prefix("env.") {
        Some(variable) => state.variables.get(variable).cloned(),
        None if name == "github.workspace" => Some(TOP.to_owned()),
        None => contexts.get(name).cloned(),
    };
    let with_values = |name: &Captures<'_>| value_of(&name[0]).map_or(name[0].to_owned(), |value| format!("'{value}'"));
    let evaluate = |found: &Captures<'_>| {
        value_of(&found[1]).unwrap_or_else(|| text::unknown(&CONTEXT_NAME.replace_all(&found[1], with_values)))
    };
    let parameter = |found: &Captures<'_>| text::unknown(&format!("inputs.{}", &found[1]));
    PARAMETER.replace_all(&EXPRESSION.replace_all(text, evaluate), parameter).into_owned()
}
