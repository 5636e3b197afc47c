//! Reads a scanner's results from SARIF. The snippets of source code in the SARIF are never kept.

use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, ensure};
use percent_encoding::percent_decode_str;
use serde_sarif::sarif::{
    ArtifactLocation, ReportingDescriptor, Result as SarifResult, ResultKind, ResultLevel, Run, Sarif,
};

use super::document;
use super::results::{HitLevel, ScannerHit, ScannerResults};
use super::site::{HitSite, SiteAnchor};

/// The rules of tflint that are about a whole module. tflint reports them at whichever block it came to first.
const WHOLE_MODULE_RULES: [&str; 2] = ["terraform_required_providers", "terraform_required_version"];
/// The limit on a chain of `uriBaseId` references, which could otherwise be circular.
const MAX_NESTED_BASES: usize = 8;

/// What a valid SARIF log says.
pub enum SarifOutcome {
    Results(ScannerResults),
    /// The scanner says that it has failed. The text holds its own error messages.
    Failed(String),
}

/// A function that finds the site for a path and a line. The path is as the scanner gives it, absolute or relative.
pub type Locate<'a> = dyn FnMut(&str, Option<usize>) -> Option<HitSite> + 'a;

pub fn read(bytes: &[u8], locate: &mut Locate<'_>) -> Result<SarifOutcome> {
    let log: Sarif = document::read(bytes, "SARIF")?;
    ensure!(log.version == "2.1.0", "its `version` is not 2.1.0");
    ensure!(!log.runs.is_empty(), "its `runs` list is empty");
    let mut results = ScannerResults::default();
    let (mut skipped, mut total) = (0, 0);
    for run in &log.runs {
        if let Some(messages) = failure_message(run) {
            return Ok(SarifOutcome::Failed(messages));
        }
        results.suppresses_by_known_comments |= run.tool.driver.name == "Checkov";
        let rules = SarifRules::of(run);
        for entry in run
            .results
            .as_ref()
            .context("an entry of `runs` has no `results`, which is how a tool says that it failed")?
        {
            results.hits.extend(convert_result(entry, &rules, run, locate)?);
            let is_skip = entry.rule_id.as_ref().is_some_and(|id| id.ends_with("/skip"));
            skipped += usize::from(is_skip && run.tool.driver.name == "conftest");
            total += 1;
        }
    }
    results.checked_nothing = skipped > 0 && skipped == total;
    Ok(SarifOutcome::Results(results))
}

/// The scanner's error messages, if the run says that it failed.
fn failure_message(run: &Run) -> Option<String> {
    let (mut messages, mut has_failed) = (Vec::new(), false);
    for invocation in run.invocations.iter().flatten() {
        let notifications = [&invocation.tool_execution_notifications, &invocation.tool_configuration_notifications];
        let errors = notifications.into_iter().flatten().flatten();
        let errors = errors.filter(|notification| notification.level.as_ref().is_some_and(|level| level == "error"));
        messages.extend(errors.map(|error| error.message.text.as_deref().unwrap_or_default()));
        has_failed |= !invocation.execution_successful;
    }
    // tflint reports its own errors as results. As hits, they would appear on both sides and pass for pre-existing.
    if run.tool.driver.name == "tflint-errors" {
        messages.extend(run.results.iter().flatten().map(|error| error.message.text.as_deref().unwrap_or_default()));
    }
    (has_failed || !messages.is_empty()).then(|| messages.join("\n"))
}

/// The rules that a SARIF run describes. A result refers to its rule by index or by id.
struct SarifRules<'a> {
    /// The rules of the scanner itself, in the order that indexes refer to.
    listed: &'a [ReportingDescriptor],
    /// The rules of the scanner and of its extensions.
    by_id: HashMap<&'a str, &'a ReportingDescriptor>,
}

impl<'a> SarifRules<'a> {
    fn of(run: &'a Run) -> Self {
        let components = run.tool.extensions.iter().flatten().chain([&run.tool.driver]);
        let all = components.flat_map(|component| component.rules.iter().flatten());
        Self {
            listed: run.tool.driver.rules.as_deref().unwrap_or_default(),
            by_id: all.map(|rule| (rule.id.as_str(), rule)).collect(),
        }
    }

    fn id_of(&self, entry: &'a SarifResult) -> &'a str {
        let reference = entry.rule.as_ref();
        let index = entry.rule_index.or(reference.and_then(|rule| rule.index));
        let listed = index.and_then(|index| self.listed.get(usize::try_from(index).ok()?)).map(|rule| &rule.id);
        let id = entry.rule_id.as_ref().or(reference.and_then(|rule| rule.id.as_ref())).or(listed);
        id.map_or("unnamed", String::as_str)
    }
}

/// Converts one SARIF result. Returns `None` for a result that reports no problem, such as a check that has passed.
fn convert_result<'a>(
    entry: &'a SarifResult,
    rules: &SarifRules<'a>,
    run: &Run,
    locate: &mut Locate<'_>,
) -> Result<Option<ScannerHit>> {
    let id = rules.id_of(entry);
    let rule = rules.by_id.get(id).copied();
    let Some(level) = level_of(entry, rule)? else { return Ok(None) };
    let mut message = message_of(entry, rule);
    if run.tool.driver.name == "Trivy" {
        message = strip_trivy_boilerplate(&message).to_owned();
    }
    let mut site = path_and_line(entry, run).and_then(|(path, line)| locate(&path, line));
    if let Some(HitSite { anchor: SiteAnchor::Block { header, .. }, .. }) = &mut site
        && WHOLE_MODULE_RULES.contains(&id)
    {
        header.clear();
    }
    let mut suppressions = entry.suppressions.iter().flatten();
    let is_suppressed =
        suppressions.any(|suppression| suppression.status.as_ref().is_none_or(|status| status == "accepted"));
    Ok(Some(ScannerHit { rule: id.to_owned(), level, message, site, is_suppressed }))
}

/// The level of a result, which defaults to its rule's level. Returns `None` if the result reports no problem.
fn level_of(entry: &SarifResult, rule: Option<&ReportingDescriptor>) -> Result<Option<HitLevel>> {
    match entry.kind {
        _ if entry.baseline_state.as_ref().is_some_and(|state| state == "absent") => return Ok(None),
        Some(ResultKind::Pass | ResultKind::NotApplicable | ResultKind::Informational) => return Ok(None),
        Some(ResultKind::Review | ResultKind::Open) if entry.level != Some(ResultLevel::Error) => {
            return Ok(Some(HitLevel::Warning));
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
        ResultLevel::Error => Some(HitLevel::Error),
        // conftest reports a policy that has passed with the level `none` and no kind.
        ResultLevel::None if entry.kind.is_none() => None,
        ResultLevel::Warning | ResultLevel::Note | ResultLevel::None => Some(HitLevel::Warning),
    })
}

/// The text of a result's message, with placeholders such as `{0}` filled in.
fn message_of(entry: &SarifResult, rule: Option<&ReportingDescriptor>) -> String {
    let message = &entry.message;
    let by_id = || Some(&rule?.message_strings.as_ref()?.get(message.id.as_ref()?)?.text);
    let mut text = message.text.as_ref().or_else(by_id).or(message.markdown.as_ref()).cloned().unwrap_or_default();
    for (number, argument) in message.arguments.iter().flatten().enumerate() {
        text = text.replacen(&format!("{{{number}}}"), argument, 1);
    }
    text
}

/// Strips the file, the rule's id and the link that Trivy puts around each message.
fn strip_trivy_boilerplate(message: &str) -> &str {
    let inner = message.split_once("\nMessage: ").and_then(|(_, rest)| rest.rsplit_once("\nLink: "));
    inner.map_or(message, |(text, _)| text)
}

/// The path and the line of a result's first physical location.
fn path_and_line(entry: &SarifResult, run: &Run) -> Option<(String, Option<usize>)> {
    let place = entry.locations.iter().flatten().find_map(|location| location.physical_location.as_ref())?;
    let mut artifact = place.artifact_location.as_ref()?;
    if artifact.uri.is_none() {
        artifact = run.artifacts.as_ref()?.get(usize::try_from(artifact.index?).ok()?)?.location.as_ref()?;
    }
    let line = place.region.as_ref().and_then(|region| usize::try_from(region.start_line?).ok());
    Some((path_of(artifact, run), line))
}

/// The decoded path of `artifact`, joined to the base URIs that it is relative to.
fn path_of<'a>(mut artifact: &'a ArtifactLocation, run: &'a Run) -> String {
    let mut path = std::path::PathBuf::new();
    for _ in 0..MAX_NESTED_BASES {
        let uri = artifact.uri.as_deref().unwrap_or_default();
        let part = percent_decode_str(uri.strip_prefix("file://").unwrap_or(uri)).decode_utf8_lossy();
        path = std::path::Path::new(part.as_ref()).join(path);
        let bases = run.original_uri_base_ids.as_ref();
        let Some(base) = bases.and_then(|bases| bases.get(artifact.uri_base_id.as_ref()?)) else { break };
        artifact = base;
    }
    path.to_string_lossy().trim_end_matches('/').to_owned()
}
