//! Finds what an unknown value is made from, so that an edit of any of that counts as a change of the value.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::Hash;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::run::ScriptValue;
use super::text::{self, TOP};
use crate::source::kinds::{is_configuration, is_docs_or_tooling};
use crate::source::path;
use crate::source::tree::Tree;

/// A shell's or Make's variable, or a name in a workflow's expression.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"\$[{(]?(\w+)(?:[^\w. ]|$)|\b(steps\.[\w-]+)\.outputs\.[\w-]+|\b(?:inputs|outputs|env|matrix)\.([\w-]+)",
    )
    .expect("a valid pattern")
});
/// The first word of a command whose output is used.
static COMMAND: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\$\{output in [^\n]*\n|\$\(|^\$\{)([\w-]+)[ )}]").expect("a valid pattern"));
/// The most lines that are followed from one value.
const MAX_DEFINITIONS: usize = 50;

/// The characters between the words that may be paths.
const NOT_IN_A_PATH: fn(char) -> bool = |letter| !letter.is_alphanumeric() && !"./_-*".contains(letter);

/// A variable or another computed part inside a path.
static COMPUTED_PART: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{\{[^}]*\}\}|\$\{[\w.:=-]+\}|\$\(\w+\)|\$\w+|\{\w+\}").expect("a valid pattern"));

/// The scripts that are being followed, the working directory, and the shell's variables.
pub struct ValueContext<'a> {
    pub tree: &'a Tree,
    pub scripts: &'a [String],
    pub dir: &'a str,
    pub variables: &'a BTreeMap<String, String>,
    pub cache: &'a OriginCache,
}

/// What has been looked up in one tree. A script in a matrix or a loop is followed many times, with the same questions.
#[derive(Default)]
pub struct OriginCache {
    /// The names that a line uses.
    names: Memo<String>,
    /// The lines that define a name, by script and name.
    definitions: Memo<(String, String)>,
    /// The files that a text names, by the text and the working directory.
    files_in_texts: Memo<(String, String)>,
    /// The files that a file names, by its path and the working directory.
    files_in_files: Memo<(String, String)>,
    capitalised_words: Memo<String>,
}

#[derive(Default)]
struct Memo<K>(RefCell<HashMap<K, Rc<[String]>>>);

impl<K: Eq + Hash> Memo<K> {
    fn get_or(&self, key: K, compute: impl FnOnce() -> Vec<String>) -> Rc<[String]> {
        if let Some(known) = self.0.borrow().get(&key) {
            return Rc::clone(known);
        }
        let computed: Rc<[String]> = compute().into();
        self.0.borrow_mut().insert(key, Rc::clone(&computed));
        computed
    }
}

impl ValueContext<'_> {
    pub fn value(&self, text: &str) -> ScriptValue {
        if text::is_known(text) {
            ScriptValue { text: text.to_owned(), ..ScriptValue::default() }
        } else {
            self.made_by(text, text)
        }
    }

    /// The value `text`, which is the work of `recipe`.
    pub fn made_by(&self, text: &str, recipe: &str) -> ScriptValue {
        let (mut definitions, mut next) = (vec![text::readable(recipe)], 0);
        while next < definitions.len().min(MAX_DEFINITIONS) {
            let names = self.cache.names.get_or(definitions[next].clone(), || names_in(&definitions[next]));
            for (name, script) in names.iter().flat_map(|name| self.scripts.iter().map(move |script| (name, script))) {
                let found =
                    self.cache.definitions.get_or((script.clone(), name.clone()), || self.definitions_of(name, script));
                let new = Vec::from_iter(found.iter().filter(|definition| !definitions.contains(definition)).cloned());
                definitions.extend(new);
            }
            next += 1;
        }
        let mut files = BTreeSet::from_iter(definitions.iter().flat_map(|line| self.files_named_in(line)));
        // A program or a template that computes the value reads further files, and the shell's variables.
        for (file, contents) in files.clone().iter().filter_map(|file| Some((file, self.tree.contents(file)?))) {
            let key = (file.clone(), self.dir.to_owned());
            files.extend(self.cache.files_in_files.get_or(key, || self.files_named_in(&contents.text)).iter().cloned());
            let words = self.cache.capitalised_words.get_or(file.clone(), || capitalised_words(&contents.text));
            for (name, value) in self.variables.iter().filter(|(name, _)| words.binary_search(name).is_ok()) {
                definitions.push(format!("{name}={}", text::readable(value)));
                if !text::is_known(value) {
                    files.extend(self.files_named_in(&text::readable(value)));
                }
            }
        }
        files.retain(|file| !self.scripts.contains(file));
        let sources = files.into_iter().filter_map(|file| Some((self.tree.entry(&file)?.id.clone(), file)));
        ScriptValue { text: text.to_owned(), definitions, sources: sources.map(|(id, file)| (file, id)).collect() }
    }

    /// The parts of `script` that define `name`: an assignment, a function, a loop, or a key in YAML with what is under it.
    fn definitions_of(&self, name: &str, script: &str) -> Vec<String> {
        let lines = Vec::from_iter(self.tree.contents(script).into_iter().flat_map(|contents| contents.text.lines()));
        let (assignment, key, function) = (format!("{name}="), format!("{name}:"), format!("{name}()"));
        if let Some(id) = name.strip_prefix("steps.") {
            return step_with_id(&lines, id);
        }
        let mut found = Vec::new();
        for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.contains(name)) {
            let words =
                Vec::from_iter(line.split([' ', '\t', '"', '\'', ';', '{', ',']).filter(|word| !word.is_empty()));
            let follows = |first: &str| words.windows(2).any(|pair| pair == [first, name]);
            if words.contains(&name) && ["for", "mapfile", "read"].iter().any(|word| words.contains(word)) {
                let input = lines[at..].iter().find(|later| later.trim_start().starts_with("done"));
                found.push(format!("{} {}", line.trim(), input.map_or("", |done| done.trim())));
            }
            let has_body = words.contains(&key.as_str())
                || words.contains(&function.as_str())
                || follows("function")
                || follows("name:");
            if has_body || words.iter().any(|word| word.starts_with(&assignment)) {
                let below = lines[at + 1..]
                    .iter()
                    .take_while(|next| has_body && (next.trim().is_empty() || indent(next) > indent(line)));
                let code = [line]
                    .into_iter()
                    .chain(below)
                    .map(|line| line.trim())
                    .filter(|line| !line.is_empty() && !line.starts_with('#'));
                found.push(Vec::from_iter(code).join("\n"));
            }
        }
        found
    }

    fn files_named_in(&self, text: &str) -> Vec<String> {
        let find = || {
            // A pattern such as `modules/*` is for listing or matching names, and not for reading a value.
            let words = path_patterns(text).into_iter().filter(|word| !text::is_wholly_unknown(path::name(word)));
            let patterns = words.flat_map(|word| [self.dir, TOP].map(|dir| text::absolute(dir, &word)));
            let is_source = |file: &String| !self.tree.is_untracked(file) && !is_configuration(file);
            patterns.flat_map(|pattern| self.files_matching(&pattern)).filter(is_source).collect()
        };
        self.cache.files_in_texts.get_or((text.to_owned(), self.dir.to_owned()), find).to_vec()
    }

    /// The files that the absolute path `pattern` may name.
    pub fn files_matching(&self, pattern: &str) -> Vec<String> {
        let Some(pattern) = text::in_repository(pattern) else { return Vec::new() };
        if text::is_known(&pattern) {
            return Vec::from_iter(self.tree.entry(&pattern).map(|_| pattern.clone()));
        }
        let dir = path::ancestors(path::parent(&pattern)).find(|dir| text::is_known(dir)).unwrap_or(".");
        self.tree.files_under(dir).filter(|file| fits(&pattern, file)).map(str::to_owned).collect()
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// What each step of a workflow with this `id` is given and runs. Its name and its Action's version do not count.
fn step_with_id(lines: &[&str], id: &str) -> Vec<String> {
    let key_of = |line: &str| line.trim_start_matches([' ', '-']).to_owned();
    let step_at = |at: usize| {
        let start = lines[..=at].iter().rposition(|line| line.trim_start().starts_with("- "))?;
        let rest =
            lines[start + 1..].iter().take_while(|line| line.trim().is_empty() || indent(line) > indent(lines[start]));
        let counts = |line: &String| !["id:", "name:", "uses:", "#"].iter().any(|key| line.starts_with(key));
        Some(Vec::from_iter([&lines[start]].into_iter().chain(rest).map(|line| key_of(line)).filter(counts)).join("\n"))
    };
    (0..lines.len()).filter(|at| key_of(lines[*at]).trim_end() == format!("id: {id}")).filter_map(step_at).collect()
}

/// The names in `line` that a script may define: variables, functions, and the matrix that a `matrix.` value is from.
fn names_in(line: &str) -> Vec<String> {
    let variables = NAME.captures_iter(line).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()));
    let commands = COMMAND.captures_iter(line).filter_map(|found| Some(found.get(1)?.as_str()));
    variables.chain(commands).chain(line.contains("matrix.").then_some("matrix")).map(str::to_owned).collect()
}

/// The sorted words of `text` that look like the names of environment variables.
fn capitalised_words(text: &str) -> Vec<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let words = BTreeSet::from_iter(words.filter(|word| word.starts_with(|first: char| first.is_ascii_uppercase())));
    words.into_iter().map(str::to_owned).collect()
}

/// The words of `text` that may be paths. A variable or a wildcard in one becomes an unknown part.
fn path_patterns(text: &str) -> Vec<String> {
    let text = COMPUTED_PART.replace_all(text, "*");
    let words = BTreeSet::from_iter(text.split(NOT_IN_A_PATH).filter(|word| word.contains(char::is_alphanumeric)));
    // `$ROOT/config/prod.json` starts at a directory that is not known, which is often the top or the current one.
    words.into_iter().map(|word| word.strip_prefix("*/").unwrap_or(word).replace('*', &text::unknown("*"))).collect()
}

/// Whether `file` fits a path with unknown parts, each of which stands for one name or less. A path that does not
/// say where the file is or what kind it has fits nothing, and documents are never meant.
fn fits(pattern: &str, file: &str) -> bool {
    let says_enough =
        path::name(pattern).contains('.') || (pattern.contains('/') && text::is_known(path::parent(pattern)));
    says_enough
        && file.split('/').count() == pattern.split('/').count()
        && !is_docs_or_tooling(path::name(file).trim_start_matches('.'))
        && text::bindings(pattern, file).is_some()
}

/// The `files` that `script`, whose text is `text`, may name. Their contents are needed to follow the script.
pub fn files_named_by_scripts<'f>(script: &str, text: &str, files: &'f BTreeMap<&str, Vec<&'f str>>) -> Vec<&'f str> {
    let mut named = Vec::new();
    for word in path_patterns(text) {
        // The directory that a command runs in is not known yet, so the end of the path decides.
        let end = word.trim_start_matches(['.', '/']);
        if text::is_known(&word) {
            named.extend(files.get(path::name(&word)).into_iter().flatten().filter(|file| file.ends_with(end)));
        } else {
            let patterns = [path::parent(script), "."].map(|dir| path::join(dir, &word));
            named.extend(files.values().flatten().filter(|file| patterns.iter().any(|pattern| fits(pattern, file))));
        }
    }
    named
}
