//! Gives the interpreter the commands of a Makefile's targets.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::expansion::ShellState;
use super::interpreter::{Interpreter, assignment, distinct};
use super::shell::end_of_piece;
use super::text;

/// How often a variable may refer to another.
const MAX_NESTING: usize = 8;

static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:export\s+|override\s+)*([\w.-]+)\s*([:?+!]*=)\s*([^#]*)").expect("a valid pattern")
});

/// The variables of a Makefile, with their references not yet replaced.
type Variables = BTreeMap<String, String>;

#[derive(Default)]
struct Makefile {
    variables: Variables,
    targets: BTreeMap<String, Target>,
}

#[derive(Default)]
struct Target {
    /// The variables that hold for this target and its prerequisites.
    variables: Variables,
    prerequisites: Vec<String>,
    recipe: Vec<String>,
}

impl Interpreter<'_> {
    /// Follows a call of `make`.
    pub fn run_make(&mut self, arguments: &[String], caller: ShellState) -> Vec<ShellState> {
        let (mut state, mut name, mut goals, mut given) =
            (caller.clone(), "Makefile", Vec::new(), caller.make_overrides.clone());
        let mut rest = arguments.iter();
        while let Some(argument) = rest.next() {
            match (argument.as_str(), assignment(argument)) {
                ("-C", _) => state.dir = text::absolute(&state.dir, rest.next().map_or(".", String::as_str)),
                ("-f", _) => name = rest.next().map_or(name, String::as_str),
                (_, Some((variable, value))) => _ = given.insert(variable.to_owned(), value.to_owned()),
                (goal, None) => goals.extend((!goal.starts_with('-')).then(|| goal.to_owned())),
            }
        }
        let goals = Some(&goals[..]).filter(|goals| !goals.is_empty() && goals.iter().all(|goal| text::is_known(goal)));
        state.make_overrides.clone_from(&given);
        let usual = ["GNUmakefile", "makefile"].into_iter().filter(|_| name == "Makefile");
        let exists = |file: &String| text::in_repository(file).is_some_and(|file| self.tree.exists(&file));
        let file = usual
            .map(|name| text::absolute(&state.dir, name))
            .find(exists)
            .unwrap_or_else(|| text::absolute(&state.dir, name));
        let ends = self.calling(&file, |this, text| this.run_make_targets(text, goals, &given, &state));
        ends.unwrap_or_else(|| vec![state]).into_iter().map(|end| end.back_in(&caller)).collect()
    }

    /// Follows `goals` in order, or each target by itself. `given` are the variables on the command line.
    pub fn run_make_targets(
        &mut self,
        text: &str,
        goals: Option<&[String]>,
        given: &Variables,
        state: &ShellState,
    ) -> Vec<ShellState> {
        let ends = self.include_choices(text, given, state).into_iter();
        distinct(ends.flat_map(|state| self.run_targets_in(text, goals, given, &state)))
    }

    /// One state for each file that an `include` such as `env/$(ENV).mk` can mean.
    fn include_choices(&self, text: &str, given: &Variables, state: &ShellState) -> Vec<ShellState> {
        let mut variables = Variables::new();
        for line in text.lines().filter(|line| !line.starts_with('\t')) {
            assign(line, false, state, &mut variables);
            variables.extend(given.clone());
            let Some(files) = line.trim_start_matches('-').strip_prefix("include ") else { continue };
            for file in substitute(files, &variables, state, 0).split_whitespace().filter(|file| !text::is_known(file))
            {
                let choices = Vec::from_iter(self.fitting_files(file, state).into_iter().map(|(_, state)| state));
                if !choices.is_empty() {
                    return choices;
                }
            }
        }
        vec![state.clone()]
    }

    fn run_targets_in(
        &mut self,
        text: &str,
        goals: Option<&[String]>,
        given: &Variables,
        state: &ShellState,
    ) -> Vec<ShellState> {
        let mut makefile = Makefile { variables: given.clone(), ..Makefile::default() };
        self.read_makefile(text, state, &mut makefile);
        let run = |this: &mut Self, goal: &str, states| {
            let mut walk = TargetWalk { makefile: &makefile, given, done: BTreeSet::new() };
            walk.run(this, goal, &makefile.variables, states)
        };
        let Some(goals) = goals else {
            // A target that others need first gets its variables from those.
            let needed = BTreeSet::from_iter(makefile.targets.values().flat_map(|target| &target.prerequisites));
            for goal in makefile.targets.keys().filter(|goal| !needed.contains(goal)) {
                run(self, &goal.replace('%', &text::unknown("*")), vec![state.clone()]);
            }
            return vec![state.clone()];
        };
        goals.iter().fold(vec![state.clone()], |states, goal| run(self, goal, states))
    }

    fn read_makefile(&mut self, text: &str, state: &ShellState, makefile: &mut Makefile) {
        let (mut current, mut conditions): (Vec<String>, usize) = (Vec::new(), 0);
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let mut lines = text.lines();
        while let Some(line) = lines.next() {
            let first_word = line.split([' ', '(']).find(|word| !word.is_empty()).unwrap_or_default();
            if let Some(command) = line.strip_prefix('\t').filter(|_| !current.is_empty()) {
                let command = command.trim_start_matches(['@', '-', '+', '\t', ' ']);
                current
                    .iter()
                    .for_each(|name| makefile.targets.entry(name.clone()).or_default().recipe.push(command.to_owned()));
            } else if first_word == "define" {
                let body = lines.by_ref().take_while(|line| line.trim() != "endef");
                let body = Vec::from_iter(body.map(|line| line.trim_start_matches(['@', '\t', ' '])));
                makefile
                    .variables
                    .insert(line.split_whitespace().nth(1).unwrap_or_default().to_owned(), body.join("\n"));
            } else if ["ifeq", "ifneq", "ifdef", "ifndef", "endif"].contains(&first_word) {
                conditions = if first_word == "endif" { conditions.saturating_sub(1) } else { conditions + 1 };
            } else if first_word.trim_start_matches('-') == "include" {
                for file in substitute(line, &makefile.variables, state, 0).split_whitespace().skip(1) {
                    for (included, _) in self.fitting_files(file, state) {
                        self.reading(included, |this, text| this.read_makefile(text, state, makefile));
                    }
                }
            } else if assign(line, conditions > 0, state, &mut makefile.variables) {
                current.clear();
            } else if let Some((names, rest)) = line.split('#').next().and_then(|rule| rule.split_once(':')) {
                let names = substitute(names, &makefile.variables, state, 0);
                current = names.split_whitespace().filter(|name| !name.starts_with('.')).map(str::to_owned).collect();
                for name in &current {
                    let target = makefile.targets.entry(name.clone()).or_default();
                    if !assign(rest, false, state, &mut target.variables) {
                        target.prerequisites.extend(rest.split_whitespace().map(str::to_owned));
                    }
                }
            }
        }
    }
}

/// Makes the assignment in `line`, and returns whether there is one.
fn assign(line: &str, is_conditional: bool, state: &ShellState, variables: &mut Variables) -> bool {
    let Some(found) = ASSIGNMENT.captures(line) else { return false };
    let (name, value) = (&found[1], found[3].trim());
    let earlier = variables.get(name).map_or("", String::as_str);
    let value = match &found[2] {
        "?=" if state.variables.contains_key(name) || variables.contains_key(name) => return true,
        "+=" => format!("{earlier} {value}"),
        // Whoever calls `make` can give another value.
        "?=" if !value.contains("$(shell")
            && !name.starts_with("TF")
            && !value.starts_with("terr")
            && value != "tofu" =>
        {
            text::unknown(&format!("{name}:-{value}"))
        }
        _ if is_conditional => text::unknown(&format!("{earlier} | {value}")),
        _ => value.to_owned(),
    };
    variables.insert(name.to_owned(), value);
    true
}

/// Follows one goal through its prerequisites.
struct TargetWalk<'m> {
    makefile: &'m Makefile,
    given: &'m Variables,
    done: BTreeSet<String>,
}

impl TargetWalk<'_> {
    fn run(
        &mut self,
        interpreter: &mut Interpreter<'_>,
        goal: &str,
        inherited: &Variables,
        mut states: Vec<ShellState>,
    ) -> Vec<ShellState> {
        let by_pattern = |(name, target): (&String, _)| {
            let (start, end) = name.split_once('%')?;
            Some((goal.strip_prefix(start)?.strip_suffix(end)?, target))
        };
        let targets = &self.makefile.targets;
        let found = targets.get(goal).map(|target| ("", target)).or_else(|| targets.iter().find_map(by_pattern));
        let Some((stem, target)) =
            found.filter(|_| self.done.len() < targets.len() * 2 && self.done.insert(goal.to_owned()))
        else {
            return states;
        };
        let mut variables = inherited.clone();
        variables.extend(target.variables.clone().into_iter().chain(self.given.clone()));
        variables.extend([("*".to_owned(), stem.to_owned()), ("@".to_owned(), goal.to_owned())]);
        let needed = target.prerequisites.join(" ").replace('%', stem);
        let first = needed.split(' ').next().unwrap_or_default().to_owned();
        variables.extend([("<".to_owned(), first), ("^".to_owned(), needed)]);
        for prerequisite in &target.prerequisites {
            let start = states.first().cloned().unwrap_or_default();
            let prerequisite = substitute(&prerequisite.replace('%', stem), &variables, &start, 0);
            states = self.run(interpreter, &prerequisite, &variables, states);
        }
        for command in &target.recipe {
            // Each line has a shell of its own.
            let run_line = |caller: &ShellState| {
                let mut state = caller.clone();
                for (name, value) in &variables {
                    interpreter.assign(&mut state, name, substitute(value, &variables, caller, 0));
                }
                let ends = interpreter.run_text(&substitute(command, &variables, caller, 0), vec![state]);
                Vec::from_iter(ends.into_iter().map(|end| end.back_in(caller)))
            };
            states = distinct(states.iter().flat_map(run_line));
        }
        states
    }
}

/// The result of `$(call …)` or `$(foreach …)`, whose text between the brackets is `call`.
fn call_function(call: &str, variables: &Variables, state: &ShellState, depth: usize) -> Option<String> {
    let value_of = |text: &str| substitute(text, variables, state, depth);
    let with = |bound: Variables, text: &str| {
        substitute(text, &variables.clone().into_iter().chain(bound).collect(), state, depth)
    };
    if let Some(arguments) = call.strip_prefix("call ") {
        let mut arguments = arguments.split(',');
        let body = variables.get(arguments.next()?.trim())?;
        return Some(with((1..).map(|number| number.to_string()).zip(arguments.map(value_of)).collect(), body));
    }
    let [name, list, body] =
        <[&str; 3]>::try_from(Vec::from_iter(call.strip_prefix("foreach ")?.splitn(3, ','))).ok()?;
    let each = |word: &str| with([(name.trim().to_owned(), word.to_owned())].into(), body);
    Some(Vec::from_iter(value_of(list).split_whitespace().map(each)).join(" "))
}

/// `text` with Make's variables replaced by their values.
fn substitute(text: &str, variables: &Variables, state: &ShellState, depth: usize) -> String {
    let (letters, mut replaced, mut at) = (Vec::from_iter(text.chars()), String::new(), 0);
    while at < letters.len() {
        let end = if letters[at] == '$' { end_of_piece(&letters, at).max(at + 2).min(letters.len()) } else { at + 1 };
        replaced += &match &letters[at..end] {
            ['$', '$'] => "$".to_owned(),
            ['$', '(' | '{', name @ .., _] | ['$', name @ ..] if !name.is_empty() && depth < MAX_NESTING => {
                if let Some(result) = call_function(&String::from_iter(name), variables, state, depth + 1) {
                    (replaced, at) = (replaced + &result, end);
                    continue;
                }
                let name = substitute(&String::from_iter(name), variables, state, depth + 1);
                match (name.as_str(), variables.get(&name)) {
                    (_, Some(value)) => substitute(value, variables, state, depth + 1),
                    ("MAKE", None) => "make".to_owned(),
                    ("CURDIR" | "PWD" | "shell pwd", None) => state.dir.clone(),
                    (call, None) if call.starts_with("shell ") && text::is_known(call) => {
                        text::output_of(&call["shell ".len()..], &state.dir)
                    }
                    _ => state.variables.get(&name).cloned().unwrap_or_else(|| text::unknown(&name)),
                }
            }
            plain => String::from_iter(plain),
        };
        at = end;
    }
    text::limited(replaced)
}
