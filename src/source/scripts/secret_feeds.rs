//! Finds out which environment variables the team's workflows feed from the forge's store of secrets.
//!
//! This reads the text line by line and follows names alone, so it needs no understanding of the steps. A name that is
//! fed from a secret anywhere counts as secret everywhere.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::discover::is_script;
use crate::source::tree::Tree;

static SECRET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\$\{\{[^}]*\b(?i:secrets)(?:\.|\['?)([\w-]*)"#).expect("a valid pattern"));
/// `toJSON(secrets)`, with which a step can turn any secret into a variable.
static ALL_SECRETS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)toJSON\(\s*secrets\s*\)").expect("a valid pattern"));
/// The start of `NAME: value`, `NAME=value` or `NAME<<EOF`.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"([A-Za-z_][\w-]*)["']?(?::(?:\s|$)|=|<<)"#).expect("a valid pattern"));
/// A use of a shell variable, or of a workflow's variable, input or output.
static USE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:\$\{?|\b(?:env|inputs|outputs)\.)([A-Za-z_][\w-]*)").expect("a valid pattern"));
/// An expression whose value everyone who reads the repository can see.
static PUBLIC: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{\{\s*(?:vars\.|matrix\.|github\.(?:sha|ref|head_ref|run_|event\.|repository))[\w.-]*\s*\}\}|\$\{?GITHUB_(?:SHA|REF|RUN)\w*")
        .expect("a valid pattern")
});

/// Where the scripts take the value of one name from.
pub enum Feed<'f> {
    /// From the secrets with these names.
    Secrets(Vec<&'f str>),
    /// From text in the scripts, or from what the forge shows to everyone.
    Public,
    /// From somewhere that the scripts do not show.
    Unknown,
}

/// The right-hand sides of the assignments in the scripts, by the name that is assigned.
#[derive(Default)]
pub struct VariableFeeds<'t>(BTreeMap<&'t str, BTreeSet<&'t str>>);

impl<'t> VariableFeeds<'t> {
    /// Adds the workflows and scripts of `tree`.
    pub fn add(&mut self, tree: &'t Tree) {
        let scripts = tree.files().filter(|file| tree.entry(file).is_some_and(|entry| is_script(file, entry)));
        scripts.filter_map(|file| tree.contents(file)).for_each(|contents| self.add_script(&contents.text));
    }

    fn add_script(&mut self, text: &'t str) {
        let mut rest = text;
        while !rest.is_empty() {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            for found in ASSIGNMENT.captures_iter(line).filter(|_| !line.trim_start().starts_with('#')) {
                let (Some(name), start) = (found.get(1), found.get_match().end()) else { continue };
                let is_continued = line[start..].trim().trim_end_matches(['-', '+']).chars().all(|c| "|>".contains(c));
                let continued = match found[0].ends_with("<<") {
                    true => after.split('\n').next().map_or(0, |value| value.len() + 1),
                    false if is_continued => indented_length(after, indent(line)),
                    false => 0,
                };
                let end = line.len() + continued;
                self.0.entry(name.as_str()).or_default().insert(&rest[start..end.min(rest.len())]);
            }
            rest = after;
        }
    }

    /// Where the value of the variable, flag or input `name` comes from. `value` is what it has in this job.
    pub fn of(&self, name: &str, value: &str) -> Feed<'t> {
        let (mut seen, mut waiting, mut secrets) = (BTreeSet::from([name]), vec![name], Vec::new());
        while let Some(name) = waiting.pop() {
            for written in self.0.get(name).into_iter().flatten().copied() {
                secrets.extend(SECRET.captures_iter(written).filter_map(|found| Some(found.get(1)?.as_str())));
                let used = USE.captures_iter(written).filter_map(|found| Some(found.get(1)?.as_str()));
                waiting.extend(used.filter(|name| seen.insert(name)));
            }
        }
        let own = Vec::from_iter(self.0.get(name).into_iter().flatten());
        let is_public = |written: &&&str| PUBLIC.is_match(written) && !PUBLIC.replace_all(written, "").contains('$');
        if !value.is_empty() && own.iter().any(|written| written.contains(value)) {
            Feed::Public
        } else if !secrets.is_empty() {
            Feed::Secrets(secrets)
        } else if !own.is_empty() && own.iter().all(is_public) {
            Feed::Public
        } else if name.starts_with("TF_VAR_") && self.0.values().flatten().any(|written| ALL_SECRETS.is_match(written))
        {
            Feed::Secrets(Vec::new())
        } else {
            Feed::Unknown
        }
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '-']).len()
}

/// The length of the lines at the start of `text` that are indented by more than `outer`, with a newline before each.
fn indented_length(text: &str, outer: usize) -> usize {
    let lines = text.split('\n').take_while(|line| line.trim().is_empty() || indent(line) > outer);
    lines.map(|line| line.len() + 1).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn feed_of(script: &str) -> String {
        let mut feeds = VariableFeeds::default();
        feeds.add_script(script);
        match feeds.of("TF_VAR_a", "the-value") {
            Feed::Secrets(names) => names.join(" "),
            Feed::Public => "public".into(),
            Feed::Unknown => "unknown".into(),
        }
    }

    #[test]
    fn a_secret_is_followed_through_variables_inputs_and_outputs() {
        for script in [
            "env:\n  TF_VAR_a: ${{ secrets.DD }}\n",
            "env:\r\n  \"TF_VAR_a\": \"${{secrets['DD']}}\"\r\n",
            "env:\n  TF_VAR_a: >-\n    ${{ secrets.DD }}\n  OTHER: ${{ secrets.OTHER }}",
            "env:\n  TF_VAR_a:\n    ${{ github.ref == 'main' && secrets.DD || 'none' }}\n",
            "- run: echo \"TF_VAR_a=$X\" >> $GITHUB_ENV\n  env:\n    X: ${{ secrets.DD }}\n",
            "with:\n  dd-value: ${{ secrets.DD }}\nenv:\n  TF_VAR_a: ${{ inputs.dd-value }}\n",
            "- run: echo v=${{ secrets.DD }} >>$GITHUB_OUTPUT\n- env:\n    TF_VAR_a: ${{ steps.x.outputs.v }}\n",
        ] {
            assert_eq!(feed_of(script), "DD", "{script}");
        }
    }

    #[test]
    fn a_secret_with_a_computed_name_or_in_a_here_document_counts_too() {
        assert_eq!(feed_of("TF_VAR_a: ${{ secrets[matrix.name] }}"), "matrix");
        assert_eq!(feed_of("echo 'TF_VAR_a<<END'\necho '${{ secrets.DD }}'\n"), "DD");
        assert_eq!(feed_of("with:\n  secrets: ${{ toJSON(secrets) }}\n"), "");
    }

    #[test]
    fn a_value_is_public_only_where_the_scripts_show_it() {
        assert_eq!(feed_of("TF_VAR_a: the-value\nTF_VAR_b: ${{ secrets.B }}\n"), "public");
        assert_eq!(feed_of("TF_VAR_a: app-${{ github.sha }}\n"), "public");
        assert_eq!(feed_of("TF_VAR_a: ${{ vars.SIZE }}\n"), "public");
        assert_eq!(feed_of("TF_VAR_a: another-value\n"), "unknown");
        assert_eq!(feed_of("export TF_VAR_a=$(vault read x)\n"), "unknown");
        assert_eq!(feed_of("# TF_VAR_a: the-value\n"), "unknown");
    }
}
