//! Turns a script's command into a run of the engine.

use super::expansion::{ChosenState, ShellState};
use super::interpreter::{FEATURE_FLAGS, Interpreter};
use super::run::{DESTROY_FLAG, RunPlace, RunPurpose, ScriptRun, ScriptValue, ScriptVariable};
use super::text;
use crate::source::path;

const PROGRAMS: [&str; 5] = ["terraform", "tofu", "terragrunt", "tf", "plangate"];
/// The subcommands of the engines and of plangate that say how a root is applied.
const PLANNING: [&str; 7] = ["init", "workspace", "plan", "apply", "ci", "review", "drift"];
/// Other subcommands. What follows them is not a subcommand, even if it is called `plan`.
const OTHERS: [&str; 11] =
    ["destroy", "taint", "import", "output", "show", "fmt", "validate", "state", "test", "console", "refresh"];
/// The flags that can have their value in the next word.
const WITH_VALUES: [&str; 12] = [
    "var",
    "feature",
    "replace",
    "var-file",
    "backend-config",
    "workspace",
    "working-dir",
    "terragrunt-working-dir",
    "out",
    "target",
    "parallelism",
    "id",
];

/// The arguments of one command, without its program.
#[derive(Default)]
pub struct EngineArguments {
    /// The name of each flag, without dashes, and its value.
    pub flags: Vec<(String, String)>,
    pub words: Vec<String>,
}

impl EngineArguments {
    pub fn parse(arguments: &[String]) -> Self {
        let (mut parsed, mut rest) = (Self::default(), arguments.iter());
        while let Some(argument) = rest.next() {
            let Some(flag) = argument.strip_prefix('-').map(|flag| flag.trim_start_matches('-')) else {
                parsed.words.push(argument.clone());
                continue;
            };
            let separate =
                || (flag, if WITH_VALUES.contains(&flag) { rest.next().map_or("", String::as_str) } else { "" });
            let (name, value) = flag.split_once('=').unwrap_or_else(separate);
            parsed.flags.push((name.to_owned(), value.to_owned()));
        }
        parsed
    }

    fn values<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s str> {
        self.flags.iter().filter(move |(flag, _)| flag == name).map(|(_, value)| value.as_str())
    }

    fn has(&self, name: &str) -> bool {
        self.values(name).next().is_some()
    }
}

impl Interpreter<'_> {
    /// Notes the run that `arguments` make, if they start an engine. A wrapper such as `aws-vault exec` can come first.
    pub fn run_engine(&mut self, arguments: &[String], state: &mut ShellState) {
        let program_of =
            |word: &str| PROGRAMS.into_iter().find(|name| path::name(word).split(':').next() == Some(name));
        let has_engines_flags =
            arguments.iter().any(|word| word.starts_with("-var") || word.starts_with("-backend-config"));
        // A program that is not known, such as `$TF` or a wrapper of the team's, counts if it gets an engine's flags.
        let Some(at) = arguments.iter().position(|word| program_of(word).is_some()).or(has_engines_flags.then_some(0))
        else {
            return;
        };
        let mut parsed = EngineArguments::parse(&arguments[at + 1..]);
        let named =
            parsed.words.iter().position(|word| PLANNING.contains(&word.as_str()) || OTHERS.contains(&word.as_str()));
        let runs_all = parsed.has("all") || parsed.words.iter().any(|word| word == "run-all" || word == "stack");
        let subcommand = match named {
            Some(at) => parsed.words.drain(..=at).next_back().unwrap_or_default(),
            None if parsed.has("backend-config") => "init".to_owned(),
            None if has_engines_flags || parsed.words.first().is_some_and(|word| !text::is_known(word)) => {
                parsed.words.clear();
                "apply".to_owned()
            }
            None => return,
        };
        let is_plangate = program_of(&arguments[at]) == Some("plangate");
        let chdir =
            ["chdir", "working-dir", "terragrunt-working-dir"].iter().find_map(|flag| parsed.values(flag).last());
        let only_dir = parsed.words.first().filter(|_| is_plangate && parsed.words.len() == 1).map(String::as_str);
        let dir = text::absolute(&state.dir, chdir.or(only_dir).unwrap_or("."));
        let place = if runs_all || is_plangate { RunPlace::Under(dir.clone()) } else { RunPlace::In(dir.clone()) };

        let mut flags = added_flags(state, &subcommand);
        flags.append(&mut parsed.flags);
        parsed.flags = flags;
        let has_saved_plan = !is_plangate && parsed.words.iter().any(|word| text::is_known(word)) && !has_engines_flags;
        let purpose = match subcommand.as_str() {
            "init" | "workspace" => return self.choose_state(&parsed, place, dir, state),
            "destroy" => return self.add_destructive_run(DESTROY_FLAG, place, state),
            "apply" if parsed.has("destroy") => return self.add_destructive_run(DESTROY_FLAG, place, state),
            "taint" => return self.add_destructive_run(&format!("-replace={}", parsed.words.join(" ")), place, state),
            "apply" if !has_saved_plan => RunPurpose::Apply,
            "plan" if parsed.has("destroy") => return self.use_settings(),
            "plan" if parsed.has("out") => RunPurpose::Apply,
            "plan" | "drift" => RunPurpose::Plan,
            "ci" | "review" => RunPurpose::Review,
            _ => return self.use_settings(),
        };
        self.add_run(purpose, place, &parsed, state.chosen_states.get(&dir).cloned().unwrap_or_default(), state);
    }

    /// Remembers what `init` or `workspace select` chooses for the later commands in `dir`.
    fn choose_state(&mut self, parsed: &EngineArguments, place: RunPlace, dir: String, state: &mut ShellState) {
        let chosen = state.chosen_states.entry(dir).or_default();
        match &parsed.words[..] {
            [verb, name, ..] if verb == "select" || verb == "new" => chosen.workspace = Some(name.clone()),
            _ if parsed.has("backend-config") => {
                chosen.backend = parsed.values("backend-config").map(str::to_owned).collect()
            }
            _ => return,
        }
        let chosen = chosen.clone();
        self.unused_settings.iter_mut().for_each(|unused| (unused.backend, unused.workspace) = (Vec::new(), None));
        let run = self.run_in_state(place, &chosen, state);
        self.unused_settings.push(ScriptRun { purpose: RunPurpose::Plan, ..run });
    }

    /// Records that an engine has got the variables that were set so far.
    fn use_settings(&mut self) {
        self.unused_settings.iter_mut().for_each(|unused| unused.variables.clear());
    }

    fn run_in_state(&self, place: RunPlace, chosen: &ChosenState, state: &ShellState) -> ScriptRun {
        let context = self.context(state);
        ScriptRun {
            place,
            backend: chosen.backend.iter().map(|setting| context.value(setting)).collect(),
            // The backend lists the workspaces, so it does not matter where a script has their names from.
            workspace: chosen.workspace.clone().map(|text| ScriptValue { text, ..ScriptValue::default() }),
            ..self.new_run()
        }
    }

    pub(super) fn add_run(
        &mut self,
        purpose: RunPurpose,
        place: RunPlace,
        arguments: &EngineArguments,
        mut chosen: ChosenState,
        state: &ShellState,
    ) {
        let environment = state.job_variables.iter().chain(&state.variables);
        let by_environment =
            environment.clone().rfind(|(name, _)| *name == "TF_WORKSPACE").map(|(_, name)| name.as_str());
        chosen.workspace =
            arguments.values("workspace").last().or(by_environment).map(str::to_owned).or(chosen.workspace);
        chosen.backend.extend(arguments.values("backend-config").map(str::to_owned));
        if chosen.backend.is_empty() {
            chosen.backend.extend(
                EngineArguments { flags: added_flags(state, "init"), words: Vec::new() }
                    .values("backend-config")
                    .map(str::to_owned),
            );
        }
        let (mut run, context) = (self.run_in_state(place, &chosen, state), self.context(state));
        run.var_files = arguments.values("var-file").map(|file| context.value(file)).collect();
        for (name, value) in environment.filter(|(name, _)| self.is_input(name) && !state.unexported.contains(*name)) {
            run.variables.insert(name.clone(), ScriptVariable { value: context.value(value), is_flag: false });
        }
        for (name, value) in arguments.values("var").filter_map(|assignment| assignment.split_once('=')) {
            run.variables.insert(
                format!("TF_VAR_{}", name.trim()),
                ScriptVariable { value: context.value(value), is_flag: true },
            );
        }
        if arguments.has("feature") {
            let value = context.value(&Vec::from_iter(arguments.values("feature")).join(","));
            run.variables.insert(FEATURE_FLAGS.to_owned(), ScriptVariable { value, is_flag: false });
        }
        self.add_what_is_not_followed(&mut run, arguments, state);
        if run.chooses_a_state() {
            self.unused_settings.iter_mut().for_each(|unused| (unused.backend, unused.workspace) = (Vec::new(), None));
        }
        self.use_settings();
        self.runs.push(ScriptRun { purpose, ..run });
    }

    /// Adds a run that destroys without a plan to show it. `flag` is how `apply` would be told to do the same.
    pub(super) fn add_destructive_run(&mut self, flag: &str, place: RunPlace, state: &ShellState) {
        let unfollowed = [self.context(state).value(flag)].into();
        self.runs.push(ScriptRun { place, unfollowed, ..self.new_run() });
        self.use_settings();
    }

    /// Adds the earlier steps and the arguments whose effect on `run` is not known.
    fn add_what_is_not_followed(&self, run: &mut ScriptRun, arguments: &EngineArguments, state: &ShellState) {
        let context = self.context(state);
        run.unfollowed.extend(state.unfollowed.iter().map(|step| ScriptValue::clone(step)));
        run.unfollowed.extend(arguments.values("replace").map(|address| context.value(&format!("-replace={address}"))));
        let recipes = arguments.values("var-file").filter_map(|file| state.written_files.get(file));
        run.unfollowed.extend(recipes.map(|recipe| context.made_by(recipe, recipe)));
        let nameless = arguments.values("var").filter(|assignment| !assignment.contains('='));
        let may_be_flags = arguments.words.iter().map(String::as_str).filter(|word| text::is_wholly_unknown(word));
        let computed = nameless.chain(may_be_flags).map(|word| context.value(word));
        run.unfollowed.extend(computed.filter(|word| !word.sources.is_empty()));

        run.conditions.clone_from(&state.conditions);
        let is_ingredient = |(name, part): &(&String, &String)| {
            let is_named = name.starts_with(char::is_alphabetic) && !run.variables.contains_key(*name);
            is_named && !part.is_empty() && run.variables.values().any(|set| set.value.text.contains(*part))
        };
        let own = state.job_variables.iter().chain(&state.variables).filter(is_ingredient);
        run.ingredients = own.map(|(name, part)| (name.clone(), part.clone())).collect();

        let variables = run.variables.values_mut().map(|set| &mut set.value);
        for value in variables.chain(&mut run.var_files).filter(|value| text::has_unset_variable(&value.text)) {
            state.variable_loaders.iter().for_each(|loader| value.depend_on(loader));
        }
    }
}

/// The flags that the `TF_CLI_ARGS` variables add to `subcommand`.
pub fn added_flags(state: &ShellState, subcommand: &str) -> Vec<(String, String)> {
    // plangate and a saved plan take their values from `plan`.
    let own = if subcommand == "init" { vec!["init"] } else { vec!["plan", "apply"] };
    let names = ["TF_CLI_ARGS".to_owned()].into_iter().chain(own.iter().map(|name| format!("TF_CLI_ARGS_{name}")));
    let texts = names.filter_map(|name| state.variables.get(&name).or(state.job_variables.get(&name)));
    let mut flags =
        EngineArguments::parse(&Vec::from_iter(texts.flat_map(|text| shell_words::split(text).unwrap_or_default())))
            .flags;
    flags.dedup();
    flags
}
