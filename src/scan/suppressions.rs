//! Finds the comments that silence a scanner, such as `#checkov:skip=CKV_AWS_18`.

use std::sync::LazyLock;

use regex::Regex;

use super::site::{HitSite, SourceFile};
use crate::source::FileContents;

/// Each scanner's name, and a pattern for the words that come before the rule ids in its comments.
const COMMENT_PREFIXES: [(&str, &str); 3] = [
    ("checkov", r"(?:checkov|bridgecrew|cortex):skip="),
    ("trivy", r"(?:trivy|tfsec):(?:exp:[0-9-]+:)?ignore:"),
    ("tflint", r"tflint-ignore(?:-file)?:\s*"),
];

/// One comment that silences rules of a scanner.
pub struct Suppression {
    pub tool: &'static str,
    /// The ids of the silenced rules, without anything else from the line.
    pub rules: String,
    /// The whole directive, including what narrows it, such as a date or a port. It is for comparing, and must never be
    /// printed.
    pub written: String,
    pub site: HitSite,
}

/// The names of the scanners whose comments plangate recognises.
pub fn tools() -> impl Iterator<Item = &'static str> {
    COMMENT_PREFIXES.iter().map(|(tool, _)| *tool)
}

/// The suppressions in the file `name`.
pub fn find(name: &str, contents: &FileContents) -> Vec<Suppression> {
    static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
        let pattern = |marker| Regex::new(&format!(r"{marker}([\w*-]+(?:, ?[\w*-]+)*)(?:\[\S*|:(?:exp|ws):\S*)?"));
        COMMENT_PREFIXES.iter().map(|(tool, marker)| (*tool, pattern(marker).expect("a valid pattern"))).collect()
    });
    let mut found = Vec::new();
    for (tool, pattern) in PATTERNS.iter().filter(|(_, pattern)| pattern.is_match(&contents.text)) {
        let file = SourceFile::new(name, contents);
        for (number, line) in (1..).zip(contents.text.lines()) {
            for comment in pattern.captures_iter(line) {
                let (rules, written) = (comment[1].to_owned(), comment[0].to_owned());
                found.push(Suppression { tool, rules, written, site: file.site(Some(number)) });
            }
        }
    }
    found
}
