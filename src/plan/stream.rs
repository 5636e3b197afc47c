//! Finds the plans in a file, also among the logs of wrappers. If the file holds no plan, says what it holds instead.

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::{Result, anyhow, bail};
use regex::Regex;
use serde_json::error::Category;

use super::wire::Document;

pub const MAX_BYTES: u64 = 1 << 30;

const REMEDY: &str =
    "Make the right file with `terraform plan -out=tfplan && terraform show -json tfplan > plan.json` (or `tofu`)";

static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("a valid pattern"));

/// Terragrunt's `time LEVEL [unit] engine: ` before a line.
static TERRAGRUNT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3} ([A-Z]+) *(\[[^\]]*\] )?(?:[A-Za-z0-9_./-]+: )?")
        .expect("a valid pattern")
});

/// Older releases write `[unit] ` before the engine's lines, and their own as `time=… level=…`.
static OLDER_TERRAGRUNT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"^(?:time=\S+ level=([a-z]+) .*|(\[[^\]"{]+\])(?: |$))"#).expect("a valid pattern"));

/// What the wrappers of setup-terraform and setup-opentofu print around the engine's output, and
/// what people paste around it.
const WRAPPER_LINES: [&str; 5] = ["[command]", "::debug::", "::set-output ", "```", "//"];

/// Whether the bytes are a saved plan (a zip archive, or OpenTofu's encrypted form), which only an engine can read.
pub fn needs_engine(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(4096)];
    start.starts_with(b"PK\x03\x04")
        || (start.starts_with(b"{\"meta\":") && memchr::memmem::find(bytes, b"\"encrypted_data\"").is_some())
}

/// Whether the bytes are a saved plan that is not encrypted, or the JSON of a plan.
pub fn is_plan_file(bytes: &[u8]) -> bool {
    let has = |text: &str, within: &[u8]| memchr::memmem::find(within, text.as_bytes()).is_some();
    // An archive names its entries in plain text, and every saved plan has these two.
    let is_saved_plan = bytes.starts_with(b"PK\x03\x04") && has("tfplan", bytes) && has("tfstate", bytes);
    let text = encoding_rs::UTF_8.decode(bytes).0;
    let keys = ["\"format_version\"", "\"planned_values\""];
    is_saved_plan || (text.trim_start().starts_with('{') && keys.iter().all(|key| has(key, text.as_bytes())))
}

pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    if malformed {
        bail!("the file is not valid {} text: it is cut short, or in another encoding. {REMEDY}", encoding.name());
    }
    Ok(text)
}

/// Calls `each` with every plan in `text`, and its JSON. Anything else in it is an error: it may be what a
/// failed plan left behind.
pub fn each_plan(text: &str, each: &mut impl FnMut(Document<'_>, &str) -> Result<()>) -> Result<()> {
    let mut found = 0;
    let mut units: Vec<(String, String)> = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let line_number = || text[..text.len() - rest.len()].matches('\n').count() + 1;
        if rest.is_empty() {
            break;
        }
        if rest.starts_with('{') {
            let mut documents = serde_json::Deserializer::from_str(rest).into_iter::<Document>();
            let Some(document) = documents.next() else { break };
            each(
                only_plan(document.map_err(|error| malformed(&error, line_number()))?)?,
                &rest[..documents.byte_offset()],
            )?;
            found += 1;
            rest = &rest[documents.byte_offset()..];
            continue;
        }
        let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
        let line = COLOUR.replace_all(line, "");
        if let Some(prefix) = TERRAGRUNT.captures(&line).or_else(|| OLDER_TERRAGRUNT.captures(&line)) {
            let level = prefix.get(1).map_or("STDOUT".into(), |level| level.as_str().to_uppercase());
            let unit = prefix.get(2).map_or("", |unit| unit.as_str().trim_end());
            let payload = format!("{}\n", &line[prefix[0].len()..]);
            match (level.as_str(), units.iter_mut().find(|(name, _)| name == unit)) {
                ("STDOUT", Some((_, output))) => output.push_str(&payload),
                ("STDOUT", None) => units.push((unit.to_owned(), payload)),
                ("ERROR" | "FATAL", _) => {
                    bail!(
                        "Terragrunt reports an error on line {}, so a plan is missing. Fix that error, and plan again",
                        line_number()
                    )
                }
                _ => {}
            }
        } else if !is_noise(&line) {
            bail!("{}. {REMEDY}", describe(rest, line_number()));
        }
        rest = after;
    }
    for (_, output) in &units {
        // Only one prefix is removed, because a unit's output carries no prefixes of its own.
        if !output.trim_start().starts_with('{') {
            bail!("{}. {REMEDY}", describe(output, 1));
        }
        let (mut documents, mut start) = (serde_json::Deserializer::from_str(output).into_iter::<Document>(), 0);
        while let Some(document) = documents.next() {
            let end = documents.byte_offset();
            each(only_plan(document.map_err(|error| malformed(&error, 1))?)?, &output[start..end])?;
            (found, start) = (found + 1, end);
        }
    }
    if found == 0 {
        bail!("the file is empty, or holds no plan. {REMEDY}");
    }
    Ok(())
}

fn is_noise(line: &str) -> bool {
    // Terragrunt's list of units runs on without a prefix.
    WRAPPER_LINES.iter().any(|start| line.starts_with(start)) || line.starts_with("- Unit ") || line.trim().is_empty()
}

/// Says what `rest` is instead of plan JSON. The text may hold secrets, so it is never quoted.
fn describe(rest: &str, line: usize) -> String {
    let human = ["will perform the following actions", "No changes.", "Plan: ", "Changes to Outputs:"];
    if rest.bytes().take(8).any(|byte| byte == 0) {
        "the file is binary, or UTF-16 without a byte order mark".to_owned()
    } else if human.iter().any(|phrase| rest.contains(phrase)) {
        "this is the plan's human-readable text, not its JSON".to_owned()
    } else if rest.starts_with("::error::") || rest.contains("Error: ") {
        format!("line {line} starts an error message, not a plan")
    } else {
        format!("line {line} is not plan JSON")
    }
}

/// serde's own message can quote a value, so only its position is kept.
fn malformed(error: &serde_json::Error, first_line: usize) -> anyhow::Error {
    let place = format!("line {}, column {}", first_line + error.line().saturating_sub(1), error.column());
    match error.classify() {
        Category::Eof => anyhow!("the JSON is truncated: it ends at {place}. {REMEDY}"),
        Category::Data => anyhow!("the JSON does not have the shape of a plan, at {place}. {REMEDY}"),
        Category::Syntax | Category::Io => anyhow!("the JSON is invalid at {place}. {REMEDY}"),
    }
}

/// Accepts a document only if it is a plan in a supported format.
fn only_plan(mut document: Document<'_>) -> Result<Document<'_>> {
    let planned =
        document.planned_values.is_some() || document.resource_changes.is_some() || document.output_changes.is_some();
    let version = document.format_version.as_deref();
    if document.level.is_some() {
        bail!("this is the event stream of `plan -json`, not a plan. {REMEDY}");
    }
    if document.lineage.is_some() || document.values.is_some() {
        bail!("this is state, not a plan. {REMEDY}");
    }
    if version.is_none() || !(planned || document.errored == Some(true)) {
        bail!("this JSON is not a plan. {REMEDY}");
    }
    if !version.is_some_and(|version| version.starts_with("0.") || version.starts_with("1.")) {
        bail!("the plan's `format_version` is not 0.x or 1.x, which are the ones this release reads. Upgrade plangate");
    }
    if let Some(state) = document.prior_state.as_mut().and_then(|state| state.values.as_mut()) {
        state.root_module.complete_addresses();
    }
    Ok(document)
}
