//! Holds what a shell knows at one point of a script, and expands words by that.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::run::ScriptValue;
use super::shell::end_of_piece;
use super::text::{self, TOP};
use crate::source::path;

/// Separates the elements of an array, and the arguments in `$@`.
pub const ELEMENT_BREAK: char = '\u{1f}';
/// The variables that hold the path of the checkout.
const TOP_VARIABLES: [&str; 3] = ["GITHUB_WORKSPACE", "CI_PROJECT_DIR", "CODEBUILD_SRC_DIR"];

/// One way in which a script can have got to its current command.
#[derive(Clone, Default, PartialEq)]
pub struct ShellState {
    /// The variables, and the arguments under their numbers.
    pub variables: BTreeMap<String, String>,
    /// The variables that a step has written to `GITHUB_ENV`, which outlive the step.
    pub job_variables: BTreeMap<String, String>,
    /// The absolute path of the working directory.
    pub dir: String,
    /// The state that `init` and `workspace select` have chosen in each directory.
    pub chosen_states: BTreeMap<String, ChosenState>,
    /// The variables that are set for the shell alone, so that the engine does not get them.
    pub unexported: BTreeSet<String>,
    /// Whether each assignment is exported, as after `set -a` and in a file of variables.
    pub exports_all: bool,
    /// The steps so far that can change what the engine does, and whose effect is not known.
    pub unfollowed: BTreeSet<Rc<ScriptValue>>,
    /// The steps so far that have loaded variables of unknown names from the repository's files.
    pub variable_loaders: BTreeSet<Rc<ScriptValue>>,
    /// The conditions so far that could not be decided, and on which a variable may depend.
    pub conditions: BTreeSet<String>,
    /// The variables on the command line of `make`, which hold for each `make` that it starts too.
    pub make_overrides: BTreeMap<String, String>,
    /// The command that has written each JSON file that is not a new file in the repository, by the path that the script uses.
    pub written_files: BTreeMap<String, String>,
}

#[derive(Clone, Default, PartialEq)]
pub struct ChosenState {
    pub backend: Vec<String>,
    pub workspace: Option<String>,
}

impl ShellState {
    /// A shell that starts in `dir`, which is given from the top of the repository.
    pub fn in_dir(dir: &str) -> Self {
        Self { dir: text::absolute(TOP, dir), ..Self::default() }
    }

    /// This state with the variables and the directory of `caller`, as after a subshell or a called script.
    pub fn back_in(self, caller: &Self) -> Self {
        let Self { variables, dir, unexported, exports_all, make_overrides, .. } = caller.clone();
        Self { variables, dir, unexported, exports_all, make_overrides, ..self }
    }

    /// Makes `arguments` the values of `$1`, `$2` and so on.
    pub fn set_arguments(&mut self, arguments: &[String]) {
        self.variables.retain(|name, _| name == "0" || name.parse::<usize>().is_err());
        let numbered =
            (1..=9).map(|number| (number.to_string(), arguments.get(number - 1).cloned().unwrap_or_default()));
        self.variables.extend(numbered.chain([("@".to_owned(), arguments.join(&ELEMENT_BREAK.to_string()))]));
    }

    /// The arguments that are left, or `None` if the script's caller is not known.
    pub fn arguments(&self) -> Option<Vec<String>> {
        let all = self.variables.get("@")?;
        Some(all.split(ELEMENT_BREAK).filter(|argument| !argument.is_empty()).map(str::to_owned).collect())
    }

    /// This state, knowing that the unknown text `part` is `value`.
    pub fn assuming(&self, part: &str, value: &str) -> Self {
        let (mut state, bindings) = (self.clone(), [(part.to_owned(), value.to_owned())]);
        state.variables.values_mut().for_each(|text| *text = text::bound(text, &bindings));
        // The part can also be a variable that was never set.
        let name = text::readable(part);
        let name = name.trim_matches(['$', '{', '}']).split(":-").next().unwrap_or_default();
        state.variables.entry(name.to_owned()).or_insert(value.to_owned());
        for ChosenState { backend, workspace } in state.chosen_states.values_mut() {
            backend.iter_mut().chain(workspace).for_each(|text| *text = text::bound(text, &bindings));
        }
        state
    }

    /// The arguments that `words` give a command.
    pub fn expand_all(&self, words: &[String]) -> Vec<String> {
        let expanded = words.iter().map(|word| self.expand_pieces(&Vec::from_iter(word.chars()), Quoting::None));
        let fields = |word: String| {
            Vec::from_iter(word.split(ELEMENT_BREAK).filter(|field| !field.is_empty()).map(str::to_owned))
        };
        expanded.flat_map(fields).collect()
    }

    /// The value of `word` where it is not split, as in an assignment.
    pub fn expand(&self, word: &str) -> String {
        if let Some(elements) = word.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
            let statements = super::shell::parse(elements);
            let words = statements.iter().flat_map(|statement| statement.words()).cloned();
            return self.expand_all(&Vec::from_iter(words)).join(&ELEMENT_BREAK.to_string());
        }
        self.expand_pieces(&Vec::from_iter(word.chars()), Quoting::NoSplitting)
    }

    fn expand_pieces(&self, word: &[char], quoting: Quoting) -> String {
        let (mut expanded, mut at) = (String::new(), 0);
        while at < word.len() {
            let is_plain_quote = quoting == Quoting::Double && word[at] == '\'';
            let mut end = if is_plain_quote { at + 1 } else { end_of_piece(word, at) };
            if word[at] == '$' && end == at + 1 {
                let name = word[end..].iter().take_while(|letter| letter.is_alphanumeric() || **letter == '_').count();
                let is_short = word.get(end).is_some_and(|letter| letter.is_ascii_digit() || "@*".contains(*letter));
                end += if is_short { 1 } else { name };
            }
            let substituted = |value: String| match quoting {
                Quoting::None => value.replace([' ', '\n'], &ELEMENT_BREAK.to_string()),
                _ => value,
            };
            expanded += &match &word[at..end] {
                ['\\', letter] if quoting != Quoting::Double || "\"$`\\".contains(*letter) => letter.to_string(),
                ['\'', inner @ .., '\''] => String::from_iter(inner),
                ['"', inner @ .., '"'] => self.expand_pieces(inner, Quoting::Double),
                ['$', '(', inner @ .., ')'] | ['`', inner @ .., '`'] => substituted(self.output_of(inner)),
                ['$', '{', inner @ .., '}'] => substituted(self.parameter(&String::from_iter(inner))),
                ['$', name @ ..] if !name.is_empty() => substituted(self.parameter(&String::from_iter(name))),
                plain => String::from_iter(plain),
            };
            at = end;
        }
        text::limited(expanded)
    }

    /// The value of `${expression}`.
    fn parameter(&self, expression: &str) -> String {
        if let Some(name) = expression.strip_prefix('!').and_then(|pointer| self.variables.get(pointer)) {
            let fitting = self.variables.iter().filter(|(other, _)| text::bindings(name, other).is_some());
            return match Vec::from_iter(fitting.map(|(_, value)| value.as_str()))[..] {
                [only] if text::is_known(name) => only.to_owned(),
                ref values => text::unknown(&format!("{name} {}", values.join(" | "))),
            };
        }
        let length = expression.find(|letter: char| !letter.is_alphanumeric() && !"_@*".contains(letter));
        let (name, rest) = expression.split_at(length.unwrap_or(expression.len()));
        let name = match name {
            "BASH_SOURCE" => "0",
            "*" => "@",
            _ => name,
        };
        let value = match self.variables.get(name).or(self.job_variables.get(name)) {
            _ if name == "PWD" => Some(self.dir.as_str()),
            None if TOP_VARIABLES.contains(&name) => Some(TOP),
            value => value.map(String::as_str),
        };
        let default = [":-", ":=", "-"].iter().find_map(|operator| rest.strip_prefix(operator));
        let gives_the_value =
            matches!(rest, "" | "[@]" | "[*]" | "[0]") || rest.starts_with(":?") || rest.starts_with('?');
        match (value, default) {
            (Some(""), Some(default)) => self.expand(default),
            (Some(value), Some(_)) if text::is_known(value) => value.to_owned(),
            (Some(value), None) if gives_the_value => value.to_owned(),
            (None, None) if gives_the_value => text::unknown(name),
            (value, _) => text::unknown(&format!("{}{rest}", value.unwrap_or(name))),
        }
    }

    /// The output of a command. Only the usual ways to find a directory have a known one.
    fn output_of(&self, command: &[char]) -> String {
        let statements = super::shell::parse(&String::from_iter(command));
        let commands = Vec::from_iter(statements.iter().map(|statement| self.expand_all(statement.words())));
        let commands = Vec::from_iter(
            commands.iter().map(|words| Vec::from_iter(words.iter().map(String::as_str).filter(|word| *word != "--"))),
        );
        match &Vec::from_iter(commands.iter().map(Vec::as_slice))[..] {
            [["pwd", ..]] => self.dir.clone(),
            [["git", "rev-parse", "--show-toplevel"]] => TOP.to_owned(),
            [["dirname", file]] if text::is_known(file) => path::parent(file).to_owned(),
            [["basename", file]] if text::is_known(file) => path::name(file).to_owned(),
            [["realpath", file] | ["readlink", "-f", file]] | [["cd", file, ..], .., ["pwd", ..]] => {
                text::absolute(&self.dir, file)
            }
            [words] if words.iter().all(|word| text::is_known(word)) => {
                let quote = |word: &&str| {
                    if ["|", "<"].contains(word) { (*word).to_owned() } else { shell_words::quote(word).into_owned() }
                };
                text::output_of(&Vec::from_iter(words.iter().map(quote)).join(" "), &self.dir)
            }
            _ => text::unknown(&Vec::from_iter(commands.iter().map(|words| words.join(" "))).join("; ")),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    /// The value of a variable is split at its spaces.
    None,
    NoSplitting,
    Double,
}
