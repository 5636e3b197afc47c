//! Follows the commands of a script, and of the scripts that it calls, to the runs of the engine.

use std::collections::{BTreeMap, BTreeSet};

use super::expansion::{ELEMENT_BREAK, ShellState};
use super::formats::{is_makefile, is_pipeline, is_shell_script};
use super::origin::{OriginCache, ValueContext};
use super::run::{RunPlace, ScriptRun, ScriptVariable};
use super::shell::{self, Statement};
use super::text::{self, TOP};
use crate::source::path;
use crate::source::tree::Tree;

/// The most commands that are followed from one script, and the longest chain of calls.
const MAX_COMMANDS: usize = 50_000;
const MAX_DEPTH: usize = 12;
/// Beyond this many ways through a script, they are merged, and the variables in which they differ become unknown.
const MAX_STATES: usize = 32;

/// The environment variable that stands for Terragrunt's `--feature`.
pub const FEATURE_FLAGS: &str = "TG_FEATURE";

/// Follows scripts, and collects their runs of the engine.
pub struct Interpreter<'a> {
    pub tree: &'a Tree,
    scripts: &'a BTreeSet<&'a str>,
    /// The environment variables that Terragrunt's files read.
    unit_variables: BTreeSet<&'a str>,
    pub runs: Vec<ScriptRun>,
    /// The settings that the current job has made and that no command of the engine has got yet.
    pub unused_settings: Vec<ScriptRun>,
    /// The scripts that another script calls.
    pub called: BTreeSet<String>,
    /// The script that is being read, and those that it has called so far.
    visited: Vec<String>,
    depth: usize,
    commands_left: usize,
    cache: OriginCache,
}

/// The functions that a script has defined.
type Functions<'s> = BTreeMap<&'s str, &'s [Statement]>;

impl<'a> Interpreter<'a> {
    pub fn new(tree: &'a Tree, scripts: &'a BTreeSet<&'a str>, unit_variables: BTreeSet<&'a str>) -> Self {
        let (runs, unused_settings, called, visited, cache) = Default::default();
        Self {
            tree,
            scripts,
            unit_variables,
            runs,
            unused_settings,
            called,
            visited,
            cache,
            depth: 0,
            commands_left: 0,
        }
    }

    /// Follows a script that nothing is known to call.
    pub fn read(&mut self, script: &str) {
        let Some(contents) = self.tree.contents(script) else { return };
        (self.visited, self.commands_left) = (vec![script.to_owned()], MAX_COMMANDS);
        let runs_in_own_dir = is_makefile(script) || self.tree.is_plannable(path::parent(script));
        let mut state = ShellState::in_dir(if runs_in_own_dir { path::parent(script) } else { "." });
        self.as_job(|this| {
            if is_pipeline(script) {
                this.run_pipeline(&contents.text, &BTreeMap::new(), &ShellState::in_dir("."));
            } else if path::name(script) == "package.json" {
                this.run_package_scripts(&contents.text, &ShellState::in_dir(path::parent(script)));
            } else if is_makefile(script) {
                this.run_make_targets(&contents.text, None, &BTreeMap::new(), &state);
            } else if this.tree.entry(script).is_some_and(|entry| is_shell_script(script, entry)) {
                state.variables.insert("0".into(), text::absolute(TOP, script));
                state.exports_all = path::name(script).contains(".env");
                this.run_text(&contents.text, vec![state]);
            }
        });
    }

    /// Follows each of the `scripts` of an npm package.
    fn run_package_scripts(&mut self, json: &str, state: &ShellState) {
        let package = crate::plan::parse(json).unwrap_or_default();
        for script in package.get("scripts").entries().iter().filter_map(|(_, script)| script.as_str()) {
            self.run_text(script, vec![state.clone()]);
        }
    }

    /// Runs `work`. What it sets and then hands to no engine may be for a program that runs the engine out of sight.
    pub fn as_job(&mut self, work: impl FnOnce(&mut Self)) {
        let earlier = self.unused_settings.len();
        work(self);
        let unused = self.unused_settings.split_off(earlier.min(self.unused_settings.len()));
        self.runs.extend(unused.into_iter().filter(ScriptRun::has_settings));
    }

    pub fn context<'s>(&'s self, state: &'s ShellState) -> ValueContext<'s> {
        ValueContext {
            tree: self.tree,
            scripts: &self.visited,
            dir: &state.dir,
            variables: &state.variables,
            cache: &self.cache,
        }
    }

    /// A run without settings, which is made by the scripts that are being followed.
    pub fn new_run(&self) -> ScriptRun {
        ScriptRun { scripts: self.visited.clone(), ..ScriptRun::default() }
    }

    /// Whether the environment variable `name` gives a root a value.
    pub fn is_input(&self, name: &str) -> bool {
        name.starts_with("TF_VAR_") || name == FEATURE_FLAGS || self.unit_variables.contains(name)
    }

    pub fn assign(&mut self, state: &mut ShellState, name: &str, value: String) {
        if self.is_input(name) {
            let variable = ScriptVariable { value: self.context(state).value(&value), is_flag: false };
            let place = RunPlace::Under(state.dir.clone());
            self.unused_settings.push(ScriptRun {
                place,
                variables: [(name.to_owned(), variable)].into(),
                ..self.new_run()
            });
        }
        state.variables.insert(name.to_owned(), value);
    }

    /// Runs `work` with the text of the script at the absolute path `file`, if there is such a script.
    pub fn calling<T>(&mut self, file: &str, work: impl FnOnce(&mut Self, &'a str) -> T) -> Option<T> {
        let may_set_variables = |script: &str| {
            let is_runnable =
                is_pipeline(script) || self.tree.entry(script).is_some_and(|entry| is_shell_script(script, entry));
            is_runnable && self.tree.contents(script).is_some_and(|contents| contents.text.contains("GITHUB_ENV"))
        };
        let is_followed = |script: &String| self.scripts.contains(script.as_str()) || may_set_variables(script);
        let script = text::in_repository(file).filter(is_followed)?;
        self.reading(script, work)
    }

    /// Like `calling`, for a file that is read as a script whatever its name.
    pub fn reading<T>(&mut self, script: String, work: impl FnOnce(&mut Self, &'a str) -> T) -> Option<T> {
        let contents = self.tree.contents(&script).filter(|_| self.depth < MAX_DEPTH)?;
        if !self.visited.contains(&script) {
            self.called.insert(script.clone());
            self.visited.push(script);
        }
        self.depth += 1;
        let result = work(self, &contents.text);
        self.depth -= 1;
        Some(result)
    }

    /// Follows shell commands from each of `states`, and returns the states after them.
    pub fn run_text(&mut self, script: &str, states: Vec<ShellState>) -> Vec<ShellState> {
        self.run_all(&shell::parse(script), states, &mut Functions::new())
    }

    fn run_all<'s>(
        &mut self,
        statements: &'s [Statement],
        mut states: Vec<ShellState>,
        functions: &mut Functions<'s>,
    ) -> Vec<ShellState> {
        for statement in statements {
            states = distinct(states.into_iter().flat_map(|state| self.run(statement, state, functions)));
        }
        states
    }

    fn run<'s>(
        &mut self,
        statement: &'s Statement,
        state: ShellState,
        functions: &mut Functions<'s>,
    ) -> Vec<ShellState> {
        let Some(left) = self.commands_left.checked_sub(1) else { return vec![state] };
        self.commands_left = left;
        match statement {
            Statement::Command(words) => self.run_pipe(words, state, functions),
            Statement::If(branches) => self.run_branches(branches, state, functions),
            Statement::Case(subject, arms) => self.run_case(subject, arms, &state, functions),
            Statement::For(name, words, body) => {
                let values = state.expand_all(words).into_iter();
                let values = values
                    .map(|value| if value.contains('*') { value.replace('*', &text::unknown(name)) } else { value });
                values.fold(vec![state], |mut states, value| {
                    states.iter_mut().for_each(|state| _ = state.variables.insert(name.clone(), value.clone()));
                    self.run_all(body, states, functions)
                })
            }
            Statement::While(condition, body) => self.run_loop(condition, body, state, functions),
            Statement::Function(name, body) => {
                functions.insert(name, body);
                vec![state]
            }
            Statement::Subshell(body) => {
                self.run_all(body, vec![state.clone()], functions).into_iter().map(|end| end.back_in(&state)).collect()
            }
        }
    }

    /// Follows a loop once for each of the script's options if it reads those, and otherwise once.
    fn run_loop<'s>(
        &mut self,
        condition: &[String],
        body: &'s [Statement],
        state: ShellState,
        functions: &mut Functions<'s>,
    ) -> Vec<ShellState> {
        let Some(arguments) = state.arguments() else { return self.run_all(body, vec![state], functions) };
        if let [getopts, letters, name, ..] = condition
            && getopts == "getopts"
        {
            let (mut states, mut rest) = (vec![state], arguments.iter());
            while let Some(letter) = rest.next().and_then(|option| option.strip_prefix('-')) {
                let value = letters.contains(&format!("{letter}:")).then(|| rest.next()).flatten();
                let given = [(name.clone(), letter.to_owned()), ("OPTARG".into(), value.cloned().unwrap_or_default())];
                states.iter_mut().for_each(|state| state.variables.extend(given.clone()));
                states = self.run_all(body, states, functions);
            }
            return states;
        }
        let reads_options = condition.iter().any(|word| word.contains("$#") || word.contains("$1"));
        let mut states = vec![state];
        for _ in 0..if reads_options { arguments.len() } else { 1 } {
            let has_options =
                |state: &ShellState| !reads_options || state.arguments().is_some_and(|rest| !rest.is_empty());
            let (going_on, done): (Vec<_>, Vec<_>) = states.into_iter().partition(has_options);
            states = [self.run_all(body, going_on, functions), done].concat();
        }
        states
    }

    /// Follows each branch that can be taken.
    fn run_branches<'s>(
        &mut self,
        branches: &'s [(Vec<Statement>, Vec<Statement>)],
        mut state: ShellState,
        functions: &mut Functions<'s>,
    ) -> Vec<ShellState> {
        let mut ends = Vec::new();
        for (condition, body) in branches {
            let words = condition.first().filter(|_| condition.len() == 1).map(|only| state.expand_all(only.words()));
            let (start, is_certain) = match &Vec::from_iter(words.iter().flatten().map(String::as_str))[..] {
                ["[" | "[[", one, operator @ ("=" | "==" | "!="), other, _]
                    if text::is_known(other) && !other.contains('*') =>
                {
                    match text::is_known(one) {
                        true if (one == other) == (*operator == "!=") => continue,
                        true => (vec![state.clone()], true),
                        false if *operator == "!=" => (vec![state.clone()], false),
                        false => (vec![state.assuming(one, other)], false),
                    }
                }
                ["[" | "[[", "-z", value, _] if text::is_known(value) => continue,
                ["[" | "[[", "-n", value, _] if text::is_known(value) => (vec![state.clone()], true),
                _ => (self.run_all(condition, vec![state.clone()], functions), condition.is_empty()),
            };
            let after = self.run_all(body, start, functions);
            if !is_certain && after.iter().any(|end| end.variables != state.variables) {
                let words = condition.iter().flat_map(|statement| state.expand_all(statement.words()));
                state.conditions.insert(Vec::from_iter(words).join(" "));
            }
            ends.extend(after.into_iter().filter(|_| !gives_up(body) || branches.len() == 1 && is_certain));
            if is_certain {
                ends.iter_mut()
                    .for_each(|end: &mut ShellState| end.conditions.extend(state.conditions.iter().cloned()));
                return ends;
            }
        }
        ends.into_iter().chain([state]).collect()
    }

    fn run_case<'s>(
        &mut self,
        subject: &str,
        arms: &'s [(Vec<String>, Vec<Statement>)],
        state: &ShellState,
        functions: &mut Functions<'s>,
    ) -> Vec<ShellState> {
        let (subject, mut ends) = (state.expand(subject), Vec::new());
        for (patterns, body) in arms {
            for pattern in patterns.iter().map(|pattern| state.expand(pattern)) {
                let may_match =
                    text::bindings(&pattern.replace('*', &text::unknown("*")), &subject).is_some() || pattern == "*";
                if text::is_known(&subject) && may_match {
                    return self.run_all(body, vec![state.clone()], functions);
                }
                if !text::is_known(&subject) {
                    let start = if pattern.contains('*') { state.clone() } else { state.assuming(&subject, &pattern) };
                    ends.extend(self.run_all(body, vec![start], functions).into_iter().filter(|_| !gives_up(body)));
                }
            }
        }
        if ends.is_empty() { vec![state.clone()] } else { ends }
    }

    /// Follows each command of a pipeline, and what the pipeline writes.
    fn run_pipe<'s>(&mut self, words: &[String], state: ShellState, functions: &mut Functions<'s>) -> Vec<ShellState> {
        let builds_before = self.runs.len();
        let mut states = self.follow_writes(words, state);
        // A program whose output is a built file is accounted for by that file.
        if self.runs.len() > builds_before {
            return states;
        }
        for command in words.split(|word| word == "|") {
            let command = command.split(|word| word.starts_with(['>', '<'])).next().unwrap_or_default();
            states = states.into_iter().flat_map(|state| self.run_command(command, state, functions)).collect();
        }
        states
    }

    fn run_command<'s>(
        &mut self,
        words: &[String],
        mut state: ShellState,
        functions: &mut Functions<'s>,
    ) -> Vec<ShellState> {
        let is_declaration = |word: &&String| {
            ["export", "local", "readonly", "declare", "env", "-a", "-A", "-r", "-x"].contains(&word.as_str())
        };
        let leading = words.iter().take_while(|word| is_declaration(word) || assignment(word).is_some()).count();
        let caller = state.clone();
        let exports = words[..leading].iter().any(|word| word == "export" || word == "-x");
        for (name, value) in words[..leading].iter().filter_map(|word| assignment(word)) {
            if exports || state.exports_all || leading < words.len() {
                state.unexported.remove(name);
            } else if !state.variables.contains_key(name) {
                state.unexported.insert(name.to_owned());
            }
            // A script can keep what the engine prints in a variable.
            let inner = value.trim_matches('"').strip_prefix("$(").and_then(|rest| rest.strip_suffix(')'));
            if let Some(command) = inner.filter(|command| command.contains("apply") || command.contains("plan")) {
                self.nested(state.clone(), |this, state| this.run_text(command, vec![state]));
            }
            let appended = name.strip_suffix('+').map(|name| (name, state.expand(&format!("${name}"))));
            let separator = if value.starts_with('(') { ELEMENT_BREAK.to_string() } else { String::new() };
            let (name, start) = appended.map_or((name, String::new()), |(name, start)| (name, start + &separator));
            let value = start + &state.expand(value);
            self.assign(&mut state, name, value);
        }
        // `: "${SIZE:=large}"` gives a variable its default.
        for word in words.iter().filter(|_| words[0] == ":") {
            if let Some((name, _)) = word.trim_start_matches(['"', '$', '{']).split_once(":=") {
                let value = state.expand(&word.replacen(":=", ":-", 1));
                self.assign(&mut state, name, value);
            }
        }
        let arguments = caller.expand_all(&words[leading..]);
        if exports {
            return self.export(&arguments, state);
        }
        if let Some(computed) = arguments.first().filter(|first| words[0] == "env" && !text::is_known(first)) {
            let states = self.follow_computed_variables(computed, state).into_iter();
            return states.flat_map(|state| self.run_program(&arguments[1..], state, functions)).collect();
        }
        let mut ends = self.run_program(&arguments, state, functions);
        // An assignment before a program is for that program alone.
        if leading > 0 && !arguments.is_empty() {
            ends.iter_mut().for_each(|end| end.variables.clone_from(&caller.variables));
        }
        ends
    }

    /// Follows the arguments of `export` that are no plain assignments.
    fn export(&mut self, arguments: &[String], state: ShellState) -> Vec<ShellState> {
        arguments.iter().fold(vec![state], |states, argument| {
            let export_one = |mut state: ShellState| match assignment(argument) {
                Some((name, value)) => {
                    self.assign(&mut state, name, value.to_owned());
                    vec![state]
                }
                None if text::is_known(argument) => {
                    state.unexported.remove(argument);
                    vec![state]
                }
                None => self.follow_computed_variables(argument, state),
            };
            states.into_iter().flat_map(export_one).collect()
        })
    }

    fn run_program<'s>(
        &mut self,
        arguments: &[String],
        mut state: ShellState,
        functions: &mut Functions<'s>,
    ) -> Vec<ShellState> {
        let names = Vec::from_iter(arguments.iter().map(String::as_str));
        match names[..] {
            [] | ["echo" | "printf" | "grep" | "[" | "[[" | "test" | "chmod" | "shellcheck", ..] => {}
            ["set", flags, ..] if flags.contains('a') || names.contains(&"allexport") => {
                state.exports_all = flags.starts_with('-')
            }
            ["unset", ..] => state.variables.retain(|name, _| !names.contains(&name.as_str())),
            ["eval", computed] if !text::is_known(computed) && !computed.contains(' ') => {
                return self.follow_computed_variables(computed, state);
            }
            ["cd" | "pushd", dir, ..] => {
                let dir = if dir == "-" { state.expand("$OLDPWD") } else { dir.to_owned() };
                let next = text::absolute(&state.dir, &dir);
                state.variables.insert("OLDPWD".into(), std::mem::replace(&mut state.dir, next));
            }
            ["popd", ..] => state.dir = text::absolute(&state.dir, &state.expand("$OLDPWD")),
            ["shift", ..] if state.variables.contains_key("@") => {
                let count = names.get(1).and_then(|count| count.parse().ok()).unwrap_or(1);
                let rest = Vec::from_iter(state.variables["@"].split(ELEMENT_BREAK).skip(count).map(str::to_owned));
                state.set_arguments(&rest);
            }
            ["source" | "." | "dotenv", file, ..] => return self.run_sourced(file, state),
            ["make", ..] => return self.run_make(&arguments[1..], state),
            ["bash" | "sh" | "exec" | "eval" | "time", ..] => {
                let rest = arguments[1..].iter().skip_while(|word| word.starts_with('-'));
                if names[0] == "eval" || names.get(1) == Some(&"-c") {
                    return self.nested(state, |this, state| {
                        this.run_text(&Vec::from_iter(rest.cloned()).join(" "), vec![state])
                    });
                }
                return self.run_program(&Vec::from_iter(rest.cloned()), state, functions);
            }
            [name, ..] if functions.contains_key(name) && self.depth < MAX_DEPTH => {
                let (body, own) = (functions[name], state.variables.clone());
                state.set_arguments(&arguments[1..]);
                let mut ends = self.nested(state, |this, state| this.run_all(body, vec![state], functions));
                for end in &mut ends {
                    let is_argument = |name: &String| name == "@" || name.parse::<usize>().is_ok();
                    end.variables.retain(|name, _| !is_argument(name));
                    end.variables.extend(own.clone().into_iter().filter(|(name, _)| is_argument(name)));
                }
                return ends;
            }
            [program, ..] => {
                let (file, mut child) = (text::absolute(&state.dir, program), state.clone());
                child.set_arguments(&arguments[1..]);
                child.variables.insert("0".into(), file.clone());
                match self.calling(&file, |this, script| this.run_text(script, vec![child])) {
                    Some(ends) => return ends.into_iter().map(|end| end.back_in(&state)).collect(),
                    None => {
                        self.note_program(arguments, &mut state);
                        self.run_engine(arguments, &mut state)
                    }
                }
            }
        }
        vec![state]
    }

    fn nested(
        &mut self,
        state: ShellState,
        work: impl FnOnce(&mut Self, ShellState) -> Vec<ShellState>,
    ) -> Vec<ShellState> {
        if self.depth >= MAX_DEPTH {
            return vec![state];
        }
        self.depth += 1;
        let ends = work(self, state);
        self.depth -= 1;
        ends
    }

    /// The files that `file` may name, each with the state in which it does. A name such as `$ENV.env` can fit several.
    pub fn fitting_files(&self, file: &str, state: &ShellState) -> Vec<(String, ShellState)> {
        let pattern = text::absolute(&state.dir, file);
        let with_state = |candidate: String| {
            let bindings = text::bindings(&pattern, &text::absolute(TOP, &candidate))?;
            Some((candidate, bindings.iter().fold(state.clone(), |state, (part, value)| state.assuming(part, value))))
        };
        self.context(state).files_matching(&pattern).into_iter().filter_map(with_state).collect()
    }

    /// Follows `source FILE`, or another way to load the variables in a file.
    pub fn run_sourced(&mut self, file: &str, mut state: ShellState) -> Vec<ShellState> {
        let mut ends = Vec::new();
        for (script, start) in self.fitting_files(file, &state) {
            // A file of plain assignments is there to be exported, in one way or another.
            let start = ShellState { exports_all: true, ..start };
            ends.extend(self.reading(script, |this, text| this.run_text(text, vec![start])).into_iter().flatten());
        }
        ends.iter_mut().for_each(|end| end.exports_all = state.exports_all);
        if ends.is_empty() {
            self.add_unknown_variables(file, &mut state);
            return vec![state];
        }
        ends
    }
}

/// The name and the value of `NAME=value`. The name of `NAME+=value` ends in the plus sign.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word
        .strip_prefix('"')
        .filter(|rest| rest.starts_with("TF_"))
        .map_or(word, |rest| rest.trim_end_matches('"'))
        .split_once('=')?;
    let is_name = name.trim_end_matches('+').chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    (is_name && !name.is_empty()).then_some((name, value))
}

/// Whether a branch ends the script, as one does that refuses its arguments.
fn gives_up(body: &[Statement]) -> bool {
    let last = body.last().and_then(|statement| statement.words().first());
    last.is_some_and(|word| ["exit", "die", "usage"].contains(&word.as_str()))
}

/// The different states among `states`, merged into one if they are too many.
pub fn distinct(states: impl IntoIterator<Item = ShellState>) -> Vec<ShellState> {
    let mut kept: Vec<ShellState> = Vec::new();
    // What is not followed counts for every way, or each such step would double the ways.
    let (mut unfollowed, mut variable_loaders, mut written_files) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    let mut conditions = BTreeSet::new();
    for mut state in states {
        conditions.append(&mut state.conditions);
        unfollowed.append(&mut state.unfollowed);
        variable_loaders.append(&mut state.variable_loaders);
        written_files.append(&mut state.written_files);
        if !kept.contains(&state) {
            kept.push(state);
        }
    }
    for state in &mut kept {
        state.unfollowed.clone_from(&unfollowed);
        state.conditions.clone_from(&conditions);
        state.variable_loaders.clone_from(&variable_loaders);
        state.written_files.clone_from(&written_files);
    }
    if kept.len() <= MAX_STATES {
        return kept;
    }
    let mut merged = kept[0].clone();
    for name in BTreeSet::from_iter(kept.iter().flat_map(|state| state.variables.keys())) {
        let values = BTreeSet::from_iter(kept.iter().map(|state| state.variables.get(name).map_or("", String::as_str)));
        if values.len() > 1 {
            merged.variables.insert(name.clone(), text::unknown(&Vec::from_iter(values).join(" | ")));
        }
    }
    vec![merged]
}
