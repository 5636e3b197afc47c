//! The comments by which source silences a scanner.

use std::sync::LazyLock;

use regex::Regex;

use super::site::{Site, SourceFile};
use crate::source::Contents;

/// The words of each tool's comment, before the ids.
const MARKERS: [(&str, &str); 3] = [
    ("checkov", r"(?:checkov|bridgecrew|cortex):skip="),
    ("trivy", r"(?:trivy|tfsec):(?:exp:[0-9-]+:)?ignore:"),
    ("tflint", r"tflint-ignore(?:-file)?:\s*"),
];

pub struct Suppression {
    pub tool: &'static str,
    /// The rules' ids, and nothing else of the line.
    pub rules: String,
    /// With what narrows it, such as a date or a port. For comparing, never for printing.
    pub written: String,
    pub site: Site,
}

pub fn tools() -> impl Iterator<Item = &'static str> {
    MARKERS.iter().map(|(tool, _)| *tool)
}

pub fn find(name: &str, contents: &Contents) -> Vec<Suppression> {
    static PATTERNS: LazyLock<Vec<(&str, Regex)>> = LazyLock::new(|| {
        let pattern = |marker| Regex::new(&format!(r"{marker}([\w*-]+(?:, ?[\w*-]+)*)(?:\[\S*|:(?:exp|ws):\S*)?"));
        MARKERS.iter().map(|(tool, marker)| (*tool, pattern(marker).expect("a valid pattern"))).collect()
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
