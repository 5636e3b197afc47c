//! Follows the commands of a script, and of the scripts that it calls, to the runs of the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::expansion::{ELEMENT_BREAK, ShellState};
use super::makefile::is_makefile;
use super::origin::ValueContext;
use super::pipeline::is_pipeline;
use super::run::{RunPlace, ScriptRun, ScriptVariable};
use super::shell::{self, Statement};
use super::text::{self, TOP};
use crate::source::kinds::is_var_file;
use crate::source::path;
use crate::source::settings_files::is_sample;
use crate::source::tree::{Tree, TreeEntry};

/// The most commands that are followed from one script, and the longest chain of calls.
const MAX_COMMANDS: usize = 50_000;
const MAX_DEPTH: usize = 12;
/// Beyond this many ways through a script, they are merged, and the variables in which they differ become unknown.
const MAX_STATES: usize = 32;

static VARIABLE_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:TF_VAR_|(?:^|[\s"'(])--?var["']?[=,\s]+f?[\\"']*)([A-Za-z_][\w-]*)["'\]]*\s*[:=]"#)
        .expect("a valid pattern")
});

/// Whether `file` is of a kind that teams run the engine from.
pub fn is_script(file: &str, entry: &TreeEntry) -> bool {
    let is_foreign =
        || is_sample(file, None) || file.split('/').any(|name| matches!(name, "node_modules" | "vendor" | "test"));
    let name = path::name(file);
    let is_other_runner = name.ends_with(".ps1")
        || ["justfile", "Justfile", "Jenkinsfile", "tasks.py", "deploy.py", "mise.toml"].contains(&name);
    (is_shell_script(file, entry) || is_makefile(file) || is_pipeline(file) || is_other_runner) && !is_foreign()
}

fn is_shell_script(file: &str, entry: &TreeEntry) -> bool {
    let name = path::name(file);
    [".sh", ".bash", ".env", ".envrc"].iter().any(|ending| name.ends_with(ending))
        || name.starts_with(".env.")
        || (entry.is_executable && !name.contains('.'))
}

/// Every run of the engine in the scripts of `tree`, apart from those that are excluded.
pub fn read_runs(tree: &Tree, is_excluded: &dyn Fn(&str) -> bool) -> Vec<ScriptRun> {
    let is_wanted = |file: &&str| tree.entry(file).is_some_and(|entry| is_script(file, entry)) && !is_excluded(file);
    let scripts = BTreeSet::from_iter(tree.files().filter(is_wanted));
    if scripts.is_empty() {
        return Vec::new();
    }
    let unit_variables = tree.get_env_names().collect();
    let mut interpreter = Interpreter::new(tree, &scripts, unit_variables);
    let mut runs_by_script = BTreeMap::new();
    for script in &scripts {
        interpreter.read(script);
        runs_by_script.insert(*script, std::mem::take(&mut interpreter.runs));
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
    let context = ValueContext { tree, scripts: &scripts, dir: TOP };
    lines_by_name.retain(|name, lines| {
        !lines.contains(" destroy") && own_runs.iter().all(|run| !run.variables.contains_key(name))
    });
    let unknown = |(name, lines): (String, String)| {
        (name, ScriptVariable { value: context.value(&text::unknown(&lines)), is_flag: false })
    };
    let variables = BTreeMap::from_iter(lines_by_name.into_iter().map(unknown));
    (!variables.is_empty()).then(|| ScriptRun { scripts: scripts.clone(), variables, ..ScriptRun::default() })
}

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
    called: BTreeSet<String>,
    /// The script that is being read, and those that it has called so far.
    visited: Vec<String>,
    depth: usize,
    commands_left: usize,
}

/// The functions that a script has defined.
type Functions<'s> = BTreeMap<&'s str, &'s [Statement]>;

impl<'a> Interpreter<'a> {
    fn new(tree: &'a Tree, scripts: &'a BTreeSet<&'a str>, unit_variables: BTreeSet<&'a str>) -> Self {
        let (runs, unused_settings, called, visited) = Default::default();
        Self { tree, scripts, unit_variables, runs, unused_settings, called, visited, depth: 0, commands_left: 0 }
    }

    /// Follows a script that nothing is known to call.
    fn read(&mut self, script: &str) {
        let Some(contents) = self.tree.contents(script) else { return };
        (self.visited, self.commands_left) = (vec![script.to_owned()], MAX_COMMANDS);
        let runs_in_own_dir = is_makefile(script) || self.tree.is_plannable(path::parent(script));
        let mut state = ShellState::in_dir(if runs_in_own_dir { path::parent(script) } else { "." });
        self.as_job(|this| {
            if is_pipeline(script) {
                this.run_pipeline(&contents.text, &BTreeMap::new(), &ShellState::in_dir("."));
            } else if is_makefile(script) {
                this.run_make_targets(&contents.text, None, &BTreeMap::new(), &state);
            } else if this.tree.entry(script).is_some_and(|entry| is_shell_script(script, entry)) {
                state.variables.insert("0".into(), text::absolute(TOP, script));
                this.run_text(&contents.text, vec![state]);
            }
        });
    }

    /// Runs `work`. What it sets and then hands to no engine may be for a program that runs the engine out of sight.
    pub fn as_job(&mut self, work: impl FnOnce(&mut Self)) {
        let earlier = self.unused_settings.len();
        work(self);
        let unused = self.unused_settings.split_off(earlier.min(self.unused_settings.len()));
        self.runs.extend(unused.into_iter().filter(ScriptRun::has_settings));
    }

    pub fn context<'s>(&'s self, state: &'s ShellState) -> ValueContext<'s> {
        ValueContext { tree: self.tree, scripts: &self.visited, dir: &state.dir }
    }

    /// A run without settings, which is made by the scripts that are being followed.
    pub fn new_run(&self) -> ScriptRun {
        ScriptRun { scripts: self.visited.clone(), ..ScriptRun::default() }
    }

    /// Whether the environment variable `name` gives a root a value.
    pub fn is_input(&self, name: &str) -> bool {
        name.starts_with("TF_VAR_") || self.unit_variables.contains(name)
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
        let script = text::in_repository(file).filter(|script| self.scripts.contains(script.as_str()))?;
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
            Statement::Function(name, body) => {
                functions.insert(name, body);
                vec![state]
            }
            Statement::Subshell(body) => {
                self.run_all(body, vec![state.clone()], functions).into_iter().map(|end| end.back_in(&state)).collect()
            }
        }
    }

    /// Follows each branch that can be taken.
    fn run_branches<'s>(
        &mut self,
        branches: &'s [(Vec<Statement>, Vec<Statement>)],
        state: ShellState,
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
                _ => (self.run_all(condition, vec![state.clone()], functions), condition.is_empty()),
            };
            let after = self.run_all(body, start, functions);
            ends.extend(after.into_iter().filter(|_| !gives_up(body) || branches.len() == 1 && is_certain));
            if is_certain {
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

    /// Follows each command of a pipeline, and notes the files that the pipeline writes.
    fn run_pipe<'s>(
        &mut self,
        words: &[String],
        mut state: ShellState,
        functions: &mut Functions<'s>,
    ) -> Vec<ShellState> {
        self.note_writes(words, &mut state);
        let mut states = vec![state];
        for command in words.split(|word| word == "|") {
            let command = command.split(|word| [">", "<", "<<"].contains(&word.as_str())).next().unwrap_or_default();
            states = states.into_iter().flat_map(|state| self.run_command(command, state, functions)).collect();
        }
        states
    }

    /// Notes a variable that is written to `GITHUB_ENV`, and a variable file that is built.
    fn note_writes(&mut self, words: &[String], state: &mut ShellState) {
        let copies = words.iter().any(|word| ["cp", "tee", "ln", "mv"].contains(&word.as_str()));
        let redirected = words.iter().skip_while(|word| ![">", "-o", "--output"].contains(&word.as_str())).nth(1);
        let Some(target) = redirected.or(words.last().filter(|_| copies)).map(|word| state.expand(word)) else {
            return;
        };
        let expanded = Vec::from_iter(words.iter().map(|word| state.expand(word)));
        if target == text::unknown("GITHUB_ENV") {
            for (name, value) in expanded.iter().flat_map(|word| word.lines()).filter_map(assignment) {
                self.assign(state, name, value.to_owned());
                state.job_variables.insert(name.to_owned(), value.to_owned());
            }
        } else if is_var_file(&target) || target.ends_with(".json") {
            let file = self.context(state).made_by(&text::absolute(&state.dir, &target), &expanded.join(" "));
            let command = if words.contains(&"<<".to_owned()) { text::unknown("") } else { words.join(" ") };
            let place = RunPlace::In(state.dir.clone());
            self.runs.push(ScriptRun { place, built_file: Some((file, command)), ..self.new_run() });
        }
    }

    fn run_command<'s>(
        &mut self,
        words: &[String],
        mut state: ShellState,
        functions: &mut Functions<'s>,
    ) -> Vec<ShellState> {
        let is_declaration = |word: &&String| {
            ["export", "local", "readonly", "declare", "env", "-a", "-r", "-x"].contains(&word.as_str())
        };
        let leading = words.iter().take_while(|word| is_declaration(word) || assignment(word).is_some()).count();
        let caller = state.clone();
        for (name, value) in words[..leading].iter().filter_map(|word| assignment(word)) {
            let appended = name.strip_suffix('+').map(|name| (name, state.expand(&format!("${name}"))));
            let separator = if value.starts_with('(') { ELEMENT_BREAK.to_string() } else { String::new() };
            let (name, start) = appended.map_or((name, String::new()), |(name, start)| (name, start + &separator));
            let value = start + &state.expand(value);
            self.assign(&mut state, name, value);
        }
        let arguments = caller.expand_all(&words[leading..]);
        let mut ends = self.run_program(&arguments, state, functions);
        // An assignment before a program is for that program alone.
        if leading > 0 && !arguments.is_empty() {
            ends.iter_mut().for_each(|end| end.variables.clone_from(&caller.variables));
        }
        ends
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
            ["cd" | "pushd", dir, ..] => {
                let dir = if dir == "-" { state.expand("$OLDPWD") } else { dir.to_owned() };
                let next = text::absolute(&state.dir, &dir);
                state.variables.insert("OLDPWD".into(), std::mem::replace(&mut state.dir, next));
            }
            ["popd", ..] => state.dir = text::absolute(&state.dir, &state.expand("$OLDPWD")),
            ["shift"] if state.variables.contains_key("@") => {
                let rest = Vec::from_iter(state.variables["@"].split(ELEMENT_BREAK).skip(1).map(str::to_owned));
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
                    None => self.run_engine(arguments, &mut state),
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

    /// Follows `source FILE`. A name such as `$ENV.env` is tried with each file that fits it.
    fn run_sourced(&mut self, file: &str, state: ShellState) -> Vec<ShellState> {
        let (pattern, mut ends) = (text::absolute(&state.dir, file), Vec::new());
        let candidates = self.scripts.iter().filter(|_| !text::is_wholly_unknown(path::name(file)));
        for script in candidates.map(|script| text::absolute(TOP, script)) {
            let Some(bindings) = text::bindings(&pattern, &script) else { continue };
            let start = bindings.iter().fold(state.clone(), |state, (part, value)| state.assuming(part, value));
            ends.extend(self.calling(&script, |this, text| this.run_text(text, vec![start])).into_iter().flatten());
        }
        if ends.is_empty() { vec![state] } else { ends }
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
    for state in states {
        if !kept.contains(&state) {
            kept.push(state);
        }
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
