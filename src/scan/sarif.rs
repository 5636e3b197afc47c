//! Reads a scanner's SARIF. Its snippets of source are never kept.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use percent_encoding::percent_decode_str;
use serde_sarif::sarif::{ArtifactLocation, ReportingDescriptor, Result as Entry, ResultKind, ResultLevel, Run, Sarif};

use super::document;
use super::results::{Hit, Level, Results};
use super::site::{Anchor, Site};

/// tflint puts these at whichever block it came to first.
const OF_A_WHOLE_MODULE: [&str; 2] = ["terraform_required_providers", "terraform_required_version"];
const MOST_NESTED_BASES: usize = 8;

pub enum Reading {
    Results(Results),
    /// The tool says that it has failed, in these words of its own.
    Failed(String),
}

/// Finds the site of a path as the tool gives it, absolute or not, and a line.
pub type Locate<'a> = dyn FnMut(&str, Option<usize>) -> Option<Site> + 'a;

pub fn read(bytes: &[u8], locate: &mut Locate<'_>) -> Result<Reading> {
    let log: Sarif = document::read(bytes, "SARIF")?;
    ensure!(log.version == "2.1.0", "its `version` is not 2.1.0");
    ensure!(!log.runs.is_empty(), "it has no run");
    let mut results = Results::default();
    let (mut skipped, mut all) = (0, 0);
    for run in &log.runs {
        if let Some(said) = failure(run) {
            return Ok(Reading::Failed(said));
        }
        results.has_known_comments |= run.tool.driver.name == "Checkov";
        let rules = Rules::of(run);
        for entry in run.results.as_ref().context("a run has no `results`, which is how a tool says that it failed")? {
            results.hits.extend(hit(entry, &rules, run, locate)?);
            let is_skip = entry.rule_id.as_ref().is_some_and(|id| id.ends_with("/skip"));
            skipped += usize::from(is_skip && run.tool.driver.name == "conftest");
            all += 1;
        }
    }
    results.checked_nothing = skipped > 0 && skipped == all;
    Ok(Reading::Results(results))
}

fn failure(run: &Run) -> Option<String> {
    let (mut said, mut has_failed) = (Vec::new(), false);
    for invocation in run.invocations.iter().flatten() {
        let notifications = [&invocation.tool_execution_notifications, &invocation.tool_configuration_notifications];
        let errors = notifications.into_iter().flatten().flatten();
        let errors = errors.filter(|notification| notification.level.as_ref().is_some_and(|level| level == "error"));
        said.extend(errors.map(|error| error.message.text.as_deref().unwrap_or_default()));
        has_failed |= !invocation.execution_successful;
    }
    // As findings, its errors would be on both sides, and so pass for old.
    if run.tool.driver.name == "tflint-errors" {
        said.extend(run.results.iter().flatten().map(|error| error.message.text.as_deref().unwrap_or_default()));
    }
    (has_failed || !said.is_empty()).then(|| said.join("\n"))
}

struct Rules<'a> {
    listed: &'a [ReportingDescriptor],
    by_id: HashMap<&'a str, &'a ReportingDescriptor>,
}

impl<'a> Rules<'a> {
    fn of(run: &'a Run) -> Self {
        let components = run.tool.extensions.iter().flatten().chain([&run.tool.driver]);
        let all = components.flat_map(|component| component.rules.iter().flatten());
        Self {
            listed: run.tool.driver.rules.as_deref().unwrap_or_default(),
            by_id: all.map(|rule| (rule.id.as_str(), rule)).collect(),
        }
    }

    fn id_of(&self, entry: &'a Entry) -> &'a str {
        let reference = entry.rule.as_ref();
        let index = entry.rule_index.or(reference.and_then(|rule| rule.index));
        let listed = index.and_then(|index| self.listed.get(usize::try_from(index).ok()?)).map(|rule| &rule.id);
        let id = entry.rule_id.as_ref().or(reference.and_then(|rule| rule.id.as_ref())).or(listed);
        id.map_or("unnamed", String::as_str)
    }
}

/// `None` for a check that has passed.
fn hit<'a>(entry: &'a Entry, rules: &Rules<'a>, run: &Run, locate: &mut Locate<'_>) -> Result<Option<Hit>> {
    let id = rules.id_of(entry);
    let rule = rules.by_id.get(id).copied();
    let Some(level) = level(entry, rule)? else { return Ok(None) };
    let mut message = message(entry, rule);
    if run.tool.driver.name == "Trivy" {
        message = without_trivys_frame(&message).to_owned();
    }
    let mut site = place(entry, run).and_then(|(path, line)| locate(&path, line));
    if let Some(Site { anchor: Anchor::Block { header, .. }, .. }) = &mut site
        && OF_A_WHOLE_MODULE.contains(&id)
    {
        header.clear();
    }
    let mut suppressions = entry.suppressions.iter().flatten();
    let is_suppressed =
        suppressions.any(|suppression| suppression.status.as_ref().is_none_or(|status| status == "accepted"));
    Ok(Some(Hit { rule: id.to_owned(), level, message, site, is_suppressed }))
}

fn level(entry: &Entry, rule: Option<&ReportingDescriptor>) -> Result<Option<Level>> {
    match entry.kind {
        _ if entry.baseline_state.as_ref().is_some_and(|state| state == "absent") => return Ok(None),
        Some(ResultKind::Pass | ResultKind::NotApplicable | ResultKind::Informational) => return Ok(None),
        Some(ResultKind::Review | ResultKind::Open) if entry.level != Some(ResultLevel::Error) => {
            return Ok(Some(Level::Warning));
        }
        _ => {}
    }
    let level = match (entry.level, rule.and_then(|rule| rule.default_configuration.as_ref()?.level.clone())) {
        (Some(level), _) => level,
        (None, Some(default)) => {
            serde_json::from_value(default).map_err(|_| anyhow!("a rule has an unknown `level`"))?
        }
        (None, None) => ResultLevel::Warning,
    };
    Ok(match level {
        ResultLevel::Error => Some(Level::Error),
        // It is how conftest says that a policy has passed.
        ResultLevel::None if entry.kind.is_none() => None,
        ResultLevel::Warning | ResultLevel::Note | ResultLevel::None => Some(Level::Warning),
    })
}

fn message(entry: &Entry, rule: Option<&ReportingDescriptor>) -> String {
    let message = &entry.message;
    let by_id = || Some(&rule?.message_strings.as_ref()?.get(message.id.as_ref()?)?.text);
    let mut text = message.text.as_ref().or_else(by_id).or(message.markdown.as_ref()).cloned().unwrap_or_default();
    for (number, argument) in message.arguments.iter().flatten().enumerate() {
        text = text.replacen(&format!("{{{number}}}"), argument, 1);
    }
    text
}

/// It puts the file, the rule's id and a link around what it has to say.
fn without_trivys_frame(message: &str) -> &str {
    let said = message.split_once("\nMessage: ").and_then(|(_, rest)| rest.rsplit_once("\nLink: "));
    said.map_or(message, |(said, _)| said)
}

fn place(entry: &Entry, run: &Run) -> Option<(String, Option<usize>)> {
    let place = entry.locations.iter().flatten().find_map(|location| location.physical_location.as_ref())?;
    let mut artifact = place.artifact_location.as_ref()?;
    if artifact.uri.is_none() {
        artifact = run.artifacts.as_ref()?.get(usize::try_from(artifact.index?).ok()?)?.location.as_ref()?;
    }
    let line = place.region.as_ref().and_then(|region| usize::try_from(region.start_line?).ok());
    Some((path_of(artifact, run), line))
}

fn path_of<'a>(mut artifact: &'a ArtifactLocation, run: &'a Run) -> String {
    let mut path = std::path::PathBuf::new();
    for _ in 0..MOST_NESTED_BASES {
        let uri = artifact.uri.as_deref().unwrap_or_default();
        let part = percent_decode_str(uri.strip_prefix("file://").unwrap_or(uri)).decode_utf8_lossy();
        path = std::path::Path::new(part.as_ref()).join(path);
        let bases = run.original_uri_base_ids.as_ref();
        let Some(base) = bases.and_then(|bases| bases.get(artifact.uri_base_id.as_ref()?)) else { break };
        artifact = base;
    }
    path.to_string_lossy().trim_end_matches('/').to_owned()
}
