//! Finds what an unknown value is made from, so that an edit of any of that counts as a change of the value.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::run::ScriptValue;
use super::text::{self, TOP};
use crate::source::kinds::is_configuration;
use crate::source::tree::Tree;

/// A shell's or Make's variable, or a name in a workflow's expression.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$[{(]?(\w+)(?:[^\w. ]|$)|\b(?:inputs|outputs|env|matrix)\.([\w-]+)").expect("a valid pattern")
});
/// The most lines that are followed from one value.
const MAX_DEFINITIONS: usize = 50;

/// The scripts that are being followed, and the working directory.
pub struct ValueContext<'a> {
    pub tree: &'a Tree,
    pub scripts: &'a [String],
    pub dir: &'a str,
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
            let names = NAME.captures_iter(&definitions[next]).filter_map(|found| found.get(1).or(found.get(2)));
            for definition in Vec::from_iter(names.flat_map(|name| self.definitions_of(name.as_str()))) {
                if !definitions.contains(&definition) {
                    definitions.push(definition);
                }
            }
            next += 1;
        }
        let mut sources = self.files_named_in(&definitions.join("\n"));
        // A script that computes the value reads further files.
        for script in Vec::from_iter(sources.keys().filter_map(|file| self.tree.contents(file))) {
            sources.extend(self.files_named_in(&script.text));
        }
        ScriptValue { text: text.to_owned(), definitions, sources }
    }

    /// The lines that assign `name`. In YAML, the lines that are indented under its key count too.
    fn definitions_of(&self, name: &str) -> Vec<String> {
        let (assignment, key) = (format!("{name}="), format!("{name}:"));
        let indent = |line: &str| line.len() - line.trim_start().len();
        let mut found = Vec::new();
        for contents in self.scripts.iter().filter_map(|script| self.tree.contents(script)) {
            let lines = Vec::from_iter(contents.text.lines());
            for (at, line) in lines.iter().enumerate().filter(|(_, line)| line.contains(name)) {
                let assigns = line.split([' ', '\t', '"', '\'']).any(|word| word.starts_with(&assignment));
                if assigns || line.trim_start_matches([' ', '-']).starts_with(&key) {
                    let below = lines[at + 1..].iter().take_while(|next| !assigns && indent(next) > indent(line));
                    found.push(Vec::from_iter([line].into_iter().chain(below).map(|line| line.trim())).join("\n"));
                }
            }
        }
        found
    }

    fn files_named_in(&self, text: &str) -> BTreeMap<String, String> {
        let words = text.split(|letter: char| !letter.is_alphanumeric() && !"./_-".contains(letter));
        let paths =
            words.filter(|word| !word.is_empty()).flat_map(|word| [self.dir, TOP].map(|dir| text::absolute(dir, word)));
        let files = paths.filter_map(|file| text::in_repository(&file));
        let is_source =
            |file: &String| !self.tree.is_untracked(file) && !is_configuration(file) && !self.scripts.contains(file);
        files.filter(is_source).filter_map(|file| Some((file.clone(), self.tree.entry(&file)?.id.clone()))).collect()
    }
}
