//! Writes the report as JSON, and reads a saved report back. The fields are a public interface: see docs/formats.md.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::report::{Report, SCHEMA_VERSION, Totals};
use crate::text::is_unprintable;
use crate::verdict::{Outcome, Verdict};

/// The top-level JSON object: the report's own fields, with a version and a summary.
#[derive(Serialize)]
struct Envelope<'a> {
    schema_version: u32,
    verdict: Outcome,
    totals: Totals,
    #[serde(flatten)]
    report: &'a Report,
}

pub fn write(report: &Report, verdict: Verdict) -> String {
    let envelope = Envelope {
        schema_version: SCHEMA_VERSION,
        verdict: verdict.outcome(),
        totals: report.summary().totals,
        report,
    };
    escape_for_log(serde_json::to_string_pretty(&envelope).unwrap_or_default()) + "\n"
}

/// The same JSON, with nothing in it that a terminal or the Actions runner would act on.
pub fn escape_for_log(json: String) -> String {
    let unsafe_char = |c: char| c != '\n' && is_unprintable(c);
    let escape = |c: char| if unsafe_char(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    let json = if json.contains(unsafe_char) { json.chars().map(escape).collect() } else { json };
    json.replace("##[", "##\\u005b")
}

/// Parses a saved report, and refuses one with another schema version.
pub fn read(bytes: &[u8]) -> Result<Report> {
    #[derive(Deserialize)]
    struct Versioned {
        schema_version: u32,
    }
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let version =
        serde_json::from_str::<Versioned>(&text).ok().context("it is not a saved plangate report")?.schema_version;
    ensure!(
        version == SCHEMA_VERSION,
        "its `schema_version` is {version}, and this version of plangate reads {SCHEMA_VERSION}. Use one version of plangate in all jobs"
    );
    serde_json::from_str(&text).ok().context("the saved report is damaged. Re-run all jobs")
}
