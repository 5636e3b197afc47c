//! The engine's errors and warnings. Their source snippets and value dumps are never kept.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

/// How many lines are kept from the end of a failed command's output, where the cause usually is.
const MOST_LINES: usize = 40;

/// A diagnostic that may quote secrets.
#[derive(Clone, PartialEq)]
pub struct RawDiagnostic {
    pub is_error: bool,
    pub author: DiagnosticAuthor,
    pub summary: String,
    pub detail: String,
    pub file: Option<String>,
    pub line: Option<usize>,
}

/// Who wrote a diagnostic's text.
#[derive(Clone, Copy, PartialEq)]
pub enum DiagnosticAuthor {
    /// The text is plangate's own, and holds nothing from a plan.
    Plangate,
    Other,
}

/// A line of `plan -json` that carries a diagnostic.
#[derive(Deserialize)]
struct DiagnosticEvent {
    diagnostic: EventDiagnostic,
}

#[derive(Deserialize)]
struct EventDiagnostic {
    severity: String,
    summary: String,
    #[serde(default)]
    detail: String,
    range: Option<Range>,
}

#[derive(Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Deserialize)]
struct Position {
    line: usize,
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// Colour codes and Terragrunt's log prefixes and log lines.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)\x1b\[[0-9;]*m|^[0-9:]{8}\.[0-9]{3} (?:ERROR|STDERR) +(?:\[[^\]\n]*\] )?(?:tofu: |terraform: )?|^[0-9:]{8}\.[0-9]{3} [A-Z]+ .*",
    )
});
/// The start of Terragrunt's closing summary, which repeats the engine's errors.
static TERRAGRUNTS_SUMMARY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^[0-9:]{8}\.[0-9]{3} ERROR +(?:error|[0-9]+ errors) occurred:"));
static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *on (.+?) line ([0-9]+)[,:]"));
static SNIPPET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *([0-9]+:( |$)|[├│╷╵])"));

static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*[mK]"));

/// A program's output as text. A colour inside a secret would keep it from being found.
pub fn without_colour(output: &[u8]) -> String {
    COLOUR.replace_all(&String::from_utf8_lossy(output), "").into_owned()
}

impl RawDiagnostic {
    pub fn error(summary: impl Into<String>) -> Self {
        let (summary, detail) = (summary.into(), String::new());
        Self { is_error: true, author: DiagnosticAuthor::Other, summary, detail, file: None, line: None }
    }

    /// An error in plangate's own words.
    pub fn from_plangate(summary: impl Into<String>) -> Self {
        Self { author: DiagnosticAuthor::Plangate, ..Self::error(summary) }
    }

    /// Reads the diagnostics among the events that `plan -json` prints.
    pub fn from_events(stream: &str) -> Vec<Self> {
        let events = stream.lines().filter(|line| line.contains("\"diagnostic\""));
        let diagnostics =
            events.filter_map(|line| serde_json::from_str::<DiagnosticEvent>(line).ok()).map(|event| event.diagnostic);
        let convert = |EventDiagnostic { severity, summary, detail, range }| {
            let (file, line) = range.map(|range| (range.filename, range.start.line)).unzip();
            Self { is_error: severity != "warning", author: DiagnosticAuthor::Other, summary, detail, file, line }
        };
        diagnostics.map(convert).collect()
    }

    /// The errors in a failed command's standard error.
    pub fn from_text(text: &str) -> Vec<Self> {
        let mut errors: Vec<Self> = Vec::new();
        let text = match TERRAGRUNTS_SUMMARY.find(text) {
            Some(summary) if text[..summary.start()].contains("Error: ") => &text[..summary.start()],
            _ => text,
        };
        for line in DECORATION.replace_all(text, "").lines() {
            let line = line.strip_prefix("│ ").unwrap_or(line).trim_end();
            match (line.trim_start().strip_prefix("Error: "), errors.last_mut()) {
                _ if line.trim().is_empty() || SNIPPET.is_match(line) => {}
                (Some(summary), _) => errors.push(Self::error(summary)),
                (None, None) => errors.push(Self::error(line)),
                (None, Some(error)) => match PLACE.captures(line) {
                    Some(place) => (error.file, error.line) = (Some(place[1].to_owned()), place[2].parse().ok()),
                    None => error.detail.extend([line, "\n"]),
                },
            }
        }
        errors.dedup();
        // `init` introduces the errors in a configuration with a paragraph that says nothing about them.
        if errors.len() > 1 {
            errors.retain(|error| !error.summary.contains(" encountered problems during initiali"));
        }
        errors
    }

    pub fn mentions(&self, phrase: &str) -> bool {
        self.summary.contains(phrase) || self.detail.contains(phrase)
    }

    pub fn may_lack_a_variable(&self) -> bool {
        self.mentions("var.") || self.mentions("required variable")
    }

    /// Rewrites the texts with `rewrite`, and sets `file` to the path in the repository that `locate` gives. A file
    /// outside the repository is named in the summary instead.
    pub fn localise(&mut self, rewrite: impl Fn(&str) -> String, locate: impl Fn(&str) -> Option<String>) {
        let Self { summary, detail, file, line, .. } = self;
        let named = file.take().map(|file| rewrite(&file));
        *file = named.as_deref().and_then(locate);
        if let (None, Some(named), Some(line)) = (&file, named, line) {
            summary.push_str(&format!(" ({named}, line {line})"));
        }
        [summary, detail].into_iter().for_each(|text| *text = rewrite(text));
    }
}

/// The end of a command's output, without colour codes.
pub fn last_lines(output: &[u8]) -> String {
    let text = without_colour(output);
    let lines: Vec<&str> = text.lines().collect();
    match lines.len().saturating_sub(MOST_LINES) {
        0 => text,
        // A PEM key that is cut would lose the first line, by which it is recognised as a secret.
        _ if text.contains("-----BEGIN") => text,
        cut => format!("({cut} earlier lines are left out)\n{}", lines[cut..].join("\n")),
    }
}
