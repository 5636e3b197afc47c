//! Weighs observations by the policy: which block, and what label lets them through.

use super::subject::{Observation, Seen};
use crate::config::{Effect, Policy, Rule};
use crate::plan::Action;
use crate::report::{Finding, Origin, Place, Report, fingerprint};
use crate::source::{Tree, is_state};
use crate::text::code;

pub fn weigh(root: &str, observation: Observation, policy: &Policy) -> Option<Finding> {
    finding(root, policy.effect_of(observation.rule)?, observation, policy)
}

/// A change's own finding. `observed` is what it gets where no `rule` block matches it.
pub fn weigh_change(root: &str, seen: Seen<'_>, observed: Option<Observation>, policy: &Policy) -> Option<Finding> {
    let change = seen.change;
    let Some(rule) = policy.matching(root, change) else {
        return weigh(root, observed?, policy);
    };
    let mut observation = observed.unwrap_or_else(|| {
        let paths: Vec<&str> = seen
            .report
            .diff
            .iter()
            .filter(|_| change.action == Action::Update)
            .map(|edit| crate::diff::attribute_of(&edit.path))
            .collect();
        seen.observe(
            Rule::Policy,
            format!("{} {}", change.action.name(), paths.join(" ")),
            format!("A policy rule matches this {}.", change.action.name()),
        )
    });
    observation.details.extend(rule.reason.as_deref().map(|reason| format!("Policy: {}", code(reason))));
    finding(root, rule.effect.clone(), observation, policy)
}

fn finding(root: &str, effect: Effect, observation: Observation, policy: &Policy) -> Option<Finding> {
    let Observation { rule, address, cause, message, details, origin, place, holds_data, caused_by, harm } =
        observation;
    let excused = origin == Origin::PreExisting && !policy.gate_pre_existing && rule != Rule::UnknownAction;
    let (blocking, label) = match effect {
        Effect::Allow => return None,
        Effect::Deny => (true, None),
        Effect::Require(label) if !excused => (true, Some(label)),
        Effect::Require(_) | Effect::Warn => (false, None),
    };
    let fingerprint = fingerprint([root, rule.id(), address.as_deref().unwrap_or_default(), &cause]);
    Some(Finding {
        rule,
        address,
        blocking,
        label,
        message,
        details,
        origin,
        place,
        holds_data,
        caused_by,
        harm,
        fingerprint,
    })
}

pub fn cap_destroys(report: &mut Report, policy: &Policy) {
    let changes = report.roots.iter().flat_map(|root| &root.changes);
    let destroys = changes
        .filter(|change| change.action.destroys() && (policy.gate_pre_existing || change.origin != Origin::PreExisting))
        .count();
    if let Some(cap) = policy.max_destroys.filter(|cap| destroys > *cap) {
        let message = format!("{destroys} destroys are more than the policy's `max_destroys`, {cap}.");
        let observation = Observation::new(Rule::TooManyDestroys, None, destroys.to_string(), message);
        report.findings.extend(weigh("", Observation { harm: u8::MAX, ..observation }, policy));
    }
}

/// State and engine caches that the pull request adds, each with the path that it is about.
pub fn committed_state(base: &Tree, head: &Tree, policy: &Policy) -> Vec<Finding> {
    let added = head.files().filter(|file| base.entry(file).is_none());
    let offending = |file: &'_ str| match format!("/{file}").find("/.terraform/") {
        Some(at) => Some((format!("{}.terraform", &file[..at]), "It holds backend settings and providers")),
        None => is_state(file).then(|| (file.to_owned(), "State holds secrets in plain text")),
    };
    let mut found: Vec<_> = added.filter_map(|file| Some((offending(file)?, file))).collect();
    found.dedup_by(|a, b| a.0 == b.0);
    let observe = |((path, why), file): ((String, &str), &str)| {
        let message = format!("{} is in the pull request. {why}: remove it, and add it to `.gitignore`.", code(&path));
        weigh("", Observation::new(Rule::StateCommitted, None, path, message).at(Place::head((file, 1))), policy)
    };
    found.into_iter().filter_map(observe).collect()
}
