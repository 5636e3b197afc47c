//! Follows what a script does around the engine: the variable files that it writes, and the variables that it loads.
//!
//! A step that can reach the engine and cannot be followed is kept as an *unfollowed step*, with all that it is made from.
//! Its effect stays unknown, but a change of it is seen.

use super::expansion::ShellState;
use super::interpreter::{Interpreter, assignment};
use super::run::{BuiltFile, RunPlace, ScriptRun, ScriptValue};
use super::shell;
use super::text;
use crate::source::kinds::{is_configuration, is_var_file};

/// A step that mentions one of these can give the engine a value or a state.
const ENGINE_WORDS: [&str; 5] = ["tfvars", "TF_VAR_", "TF_CLI_ARGS", "TF_WORKSPACE", "-var"];
/// The programs that write to their last argument.
const COPIERS: [&str; 6] = ["cp", "install", "ln", "mv", "rsync", "tee"];
/// The programs that pass the assignments in a file on as they are.
const FILTERS: [&str; 4] = ["cat", "egrep", "grep", "xargs"];
/// The programs and flags whose arguments are the very data that is written, which can be a secret.
const LITERAL_WRITERS: [&str; 5] = ["--arg", "--argjson", "<<", "echo", "printf"];
/// In the program of `sed` or `awk`, this many letters and digits in a row are taken for data.
const SHORTEST_LITERAL: usize = 6;

impl Interpreter<'_> {
    /// Follows what the pipeline `words` writes. Returns the states after it.
    pub fn follow_writes(&mut self, words: &[String], mut state: ShellState) -> Vec<ShellState> {
        let expanded = Vec::from_iter(words.iter().map(|word| state.expand(word)));
        let has = |names: &[&str]| expanded.iter().any(|word| names.contains(&word.as_str()));
        let edits_in_place = has(&["sed", "perl", "yq"]) && expanded.iter().any(|word| is_in_place_flag(word));
        let redirected =
            expanded.iter().skip_while(|word| ![">", ">>", "-o", "--output"].contains(&word.as_str())).nth(1);
        let last = expanded.last().filter(|_| has(&COPIERS) || edits_in_place || has(&["rm"]));
        let Some(target) = redirected.or(last) else { return vec![state] };

        let recipe = expanded.join(" ");
        if *target == text::unknown("GITHUB_ENV") {
            return self.follow_job_variables(&expanded, state);
        }
        let file = text::absolute(&state.dir, target);
        let is_values_file = is_var_file(target) || target.ends_with(".json");
        let is_new_file = text::in_repository(&file)
            .is_some_and(|file| text::is_known(&file) && (!self.tree.exists(&file) || self.tree.is_untracked(&file)));
        if is_values_file && is_new_file && !has(&["rm"]) {
            let file = self.context(&state).made_by(&file, &recipe);
            let command = self.command_to_offer(words, &state);
            let built_file = Some(BuiltFile { file, order: 0, command });
            self.runs.push(ScriptRun { place: RunPlace::In(state.dir.clone()), built_file, ..self.new_run() });
        } else if is_values_file && !is_var_file(target) {
            state.written_files.insert(target.clone(), recipe);
        } else if !has(&["terraform", "tofu", "terragrunt"])
            && expanded.iter().any(|word| is_var_file(word) || is_configuration(word))
        {
            self.add_unfollowed(&recipe, &mut state);
        }
        vec![state]
    }

    /// Follows a write to `GITHUB_ENV`, whose variables hold for the rest of the job.
    fn follow_job_variables(&mut self, words: &[String], mut state: ShellState) -> Vec<ShellState> {
        let before_redirect = words.split(|word| word.starts_with('>')).next().unwrap_or_default();
        if let Some(file) = filtered_file(before_redirect) {
            let mut ends = self.run_sourced(file, state.clone());
            for end in &mut ends {
                let is_new = |(name, value): &(String, String)| state.variables.get(name) != Some(value);
                end.job_variables.extend(end.variables.clone().into_iter().filter(is_new));
            }
            return ends;
        }
        let assignments = Vec::from_iter(words.iter().flat_map(|word| word.lines()).filter_map(assignment));
        for (name, value) in &assignments {
            self.assign(&mut state, name, (*value).to_owned());
            state.job_variables.insert((*name).to_owned(), (*value).to_owned());
        }
        if assignments.is_empty() {
            self.add_unknown_variables(&words.join(" "), &mut state);
        }
        vec![state]
    }

    /// Follows `export` or `eval` of `argument`, which is not known. It can be the contents of a file.
    pub fn follow_computed_variables(&mut self, argument: &str, mut state: ShellState) -> Vec<ShellState> {
        let statements = text::as_command(argument).map(|(_, command)| shell::parse(&command)).unwrap_or_default();
        let words = Vec::from_iter(statements.iter().flat_map(|statement| state.expand_all(statement.words())));
        if let Some(file) = filtered_file(&words) {
            return self.run_sourced(file, state);
        }
        self.add_unknown_variables(argument, &mut state);
        vec![state]
    }

    /// Records that `recipe` sets variables whose names are not known.
    pub fn add_unknown_variables(&self, recipe: &str, state: &mut ShellState) {
        let step = self.context(state).made_by(recipe, recipe);
        if self.mentions_the_engine(&step) {
            state.unfollowed.insert(step.into());
        } else if !step.sources.is_empty() {
            state.variable_loaders.insert(step.into());
        }
    }

    /// Records a program that is not followed, if it is in the repository and may write values for the engine.
    pub fn note_program(&self, arguments: &[String], state: &mut ShellState) {
        let is_interpreter =
            ["bash", "node", "npx", "perl", "poetry", "pwsh", "python", "ruby", "sh", "uv"].iter().any(|name| {
                arguments[0].trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.') == *name
            });
        if !is_interpreter && !arguments[0].contains('/') {
            return;
        }
        let step = self.context(state).made_by(&arguments.join(" "), &arguments.join(" "));
        if self.has_source_that_mentions_the_engine(&step) {
            state.unfollowed.insert(step.into());
        }
    }

    pub fn add_unfollowed(&self, recipe: &str, state: &mut ShellState) {
        let step = self.context(state).made_by(recipe, recipe);
        state.unfollowed.insert(step.into());
    }

    fn mentions_the_engine(&self, step: &ScriptValue) -> bool {
        step.definitions.iter().any(|line| has_engine_word(line)) || self.has_source_that_mentions_the_engine(step)
    }

    fn has_source_that_mentions_the_engine(&self, step: &ScriptValue) -> bool {
        let mut sources = step.sources.keys().filter_map(|file| self.tree.contents(file));
        sources.any(|source| has_engine_word(&source.text))
    }

    fn names_a_file(&self, word: &str, state: &ShellState) -> bool {
        let file = text::in_repository(&text::absolute(&state.dir, &state.expand(word)));
        file.is_some_and(|file| text::is_known(&file) && (self.tree.exists(&file) || is_var_file(&file)))
    }

    /// The command as it can stand in the config. Text that may be a secret is left for a person to fill in.
    fn command_to_offer(&self, words: &[String], state: &ShellState) -> String {
        let has_literal = |word: &String| {
            let mut pieces = word.split(|letter: char| !letter.is_alphanumeric());
            word.contains(['\'', '"', '/'])
                && !self.names_a_file(word, state)
                && pieces.any(|piece| piece.len() >= SHORTEST_LITERAL)
        };
        let edits_text = words.iter().any(|word| word == "sed" || word == "awk") && words.iter().any(has_literal);
        if edits_text
            || text::may_quote_a_secret(&words.join(" "))
            || words.iter().any(|word| LITERAL_WRITERS.contains(&word.as_str()))
        {
            return text::unknown("");
        }
        let offered = |word: &String| {
            let value = state.expand(word);
            match (word.contains('$') && !word.starts_with('\''), self.names_a_file(word, state)) {
                (false, _) => word.clone(),
                (true, true) => shell_words::quote(&value).into_owned(),
                (true, false) => text::unknown(""),
            }
        };
        // `envsubst` takes its values from the script's variables, which `prepare` does not have.
        let variables = words.iter().any(|word| word == "envsubst").then(|| text::unknown(""));
        Vec::from_iter(variables.into_iter().chain(words.iter().map(offered))).join(" ")
    }
}

fn has_engine_word(text: &str) -> bool {
    ENGINE_WORDS.iter().any(|word| text.contains(word))
}

fn is_in_place_flag(word: &str) -> bool {
    word.starts_with("-i") || word.starts_with("--in") || word == "-pi"
}

/// The file whose lines the pipeline `words` prints, if that is all that the pipeline does.
fn filtered_file(words: &[String]) -> Option<&str> {
    let mut commands = words.split(|word| word == "|");
    let is_filter = |command: &[String]| command.first().is_some_and(|name| FILTERS.contains(&name.as_str()));
    let first = commands.next().filter(|first| first.len() > 1 && is_filter(first))?;
    let reads_one_file = first[0] != "cat" || first.len() == 2;
    (reads_one_file && commands.all(is_filter)).then(|| first[first.len() - 1].as_str())
}
