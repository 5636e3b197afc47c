//! The engine's errors and warnings. Their source snippets and value dumps are never kept.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::secrets::Scrubber;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Diagnostic {
    pub summary: String,
    pub detail: String,
    pub file: Option<String>,
    pub line: Option<usize>,
}

impl Diagnostic {
    /// One of plangate's own, which holds nothing from a plan.
    pub fn own(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }
}

/// A diagnostic that may quote secrets.
#[derive(Clone)]
pub struct RawDiagnostic {
    pub is_error: bool,
    inner: Diagnostic,
}

#[derive(Deserialize)]
struct Event {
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

static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?m)\x1b\[[0-9;]*m|^[0-9:]{8}\.[0-9]{3} (?:ERROR|STDERR) +(?:\[[^\]\n]*\] )?(?:tofu: |terraform: )?|^[0-9:]{8}\.[0-9]{3} [A-Z]+ .*",
    )
});
static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *on (.+?) line ([0-9]+)[,:]"));
static SNIPPET: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *([0-9]+:( |$)|[├│╷╵])"));

impl RawDiagnostic {
    pub fn error(summary: impl Into<String>) -> Self {
        Self { is_error: true, inner: Diagnostic::own(summary) }
    }

    /// From the events that `plan -json` prints.
    pub fn from_events(stream: &str) -> Vec<Self> {
        let events = stream.lines().filter(|line| line.contains("\"diagnostic\""));
        let diagnostics =
            events.filter_map(|line| serde_json::from_str::<Event>(line).ok()).map(|event| event.diagnostic);
        let convert = |EventDiagnostic { severity, summary, detail, range }| {
            let (file, line) = range.map(|range| (range.filename, range.start.line)).unzip();
            Self { is_error: severity != "warning", inner: Diagnostic { summary, detail, file, line } }
        };
        diagnostics.map(convert).collect()
    }

    /// The errors in a failed command's standard error.
    pub fn from_text(text: &str) -> Vec<Self> {
        let mut errors: Vec<Diagnostic> = Vec::new();
        for line in DECORATION.replace_all(text, "").lines() {
            let line = line.strip_prefix("│ ").unwrap_or(line).trim_end();
            match (line.trim_start().strip_prefix("Error: "), errors.last_mut()) {
                _ if line.trim().is_empty() || SNIPPET.is_match(line) => {}
                (Some(summary), _) => errors.push(Diagnostic::own(summary)),
                (None, None) => errors.push(Diagnostic::own(line)),
                (None, Some(error)) => match PLACE.captures(line) {
                    Some(place) => (error.file, error.line) = (Some(place[1].to_owned()), place[2].parse().ok()),
                    None => error.detail.extend([line, "\n"]),
                },
            }
        }
        errors.dedup();
        errors.into_iter().map(|inner| Self { is_error: true, inner }).collect()
    }

    pub fn mentions(&self, phrase: &str) -> bool {
        self.inner.summary.contains(phrase) || self.inner.detail.contains(phrase)
    }

    /// `locate` gives a file's path in the repository. One that is not there is named in the text.
    pub fn localise(&mut self, rewrite: impl Fn(&str) -> String, locate: impl Fn(&str) -> Option<String>) {
        let Diagnostic { summary, detail, file, line } = &mut self.inner;
        let named = file.take().map(|file| rewrite(&file));
        *file = named.as_deref().and_then(locate);
        if let (None, Some(named), Some(line)) = (&file, named, line) {
            summary.push_str(&format!(" ({named}, line {line})"));
        }
        [summary, detail].into_iter().for_each(|text| *text = rewrite(text));
    }

    pub fn mask(&self, scrubber: &Scrubber<'_>) -> Diagnostic {
        let Diagnostic { summary, detail, file, line } = &self.inner;
        Diagnostic {
            summary: scrubber.text(summary).into_owned(),
            detail: scrubber.message(detail.trim_end()),
            file: file.clone(),
            line: *line,
        }
    }
}
