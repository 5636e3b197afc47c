//! Asks the rules, and weighs what they find by the policy: which block, and what label lets them through.

use super::facts::{Examined, ReviewFacts, RootFacts};
use super::finding::{Finding, Observation, Weight};
use super::rule::{Check, Rule};
use super::rules::{RULES, policy, unknown_action};
use crate::config::{Effect, Policy};
use crate::names::RuleId;
use crate::report::Origin;

/// Those whose severity the config can set.
pub fn configurable_rules() -> Vec<RuleId> {
    RULES.iter().filter(|rule| !rule.checks.is_empty()).map(|rule| rule.id.clone()).collect()
}

fn checks() -> impl Iterator<Item = (&'static Rule, &'static Check)> {
    RULES.iter().flat_map(|&rule| rule.checks.iter().map(move |check| (rule, check)))
}

pub fn review_findings(facts: &ReviewFacts<'_>) -> Vec<Finding> {
    findings(facts.policy, |check| match check {
        Check::Review(check) => check(facts),
        _ => Vec::new(),
    })
}

pub fn root_findings(facts: &RootFacts<'_>) -> Vec<Finding> {
    findings(facts.policy, |check| match check {
        Check::Root(check) => check(facts),
        _ => Vec::new(),
    })
}

pub fn change_findings(facts: &RootFacts<'_>, examined: &Examined<'_>) -> Vec<Finding> {
    findings(facts.policy, |check| match check {
        Check::Change(check) => check(facts, examined),
        Check::NewChange(check) if examined.origin != Origin::PreExisting => check(facts, examined),
        _ => Vec::new(),
    })
}

/// The one finding about what is done to an object.
pub fn action_finding(facts: &RootFacts<'_>, examined: &Examined<'_>) -> Option<Finding> {
    let observed = checks().find_map(|(rule, check)| match check {
        Check::Action(check) => Some((rule, check(facts, examined)?)),
        _ => None,
    });
    let Some(block) = facts.policy.matching(&facts.root.name, examined.change) else {
        let (rule, observation) = observed?;
        return weigh(rule, facts.policy.effect_of(&rule.id, rule.severity), observation, facts.policy);
    };
    let (rule, observation) =
        observed.unwrap_or_else(|| (&policy::RULE, policy::matched(examined, &block.attributes.patterns)));
    let finding = weigh(rule, block.effect.clone(), observation, facts.policy)?;
    Some(Finding { policy_reason: block.reason.clone(), ..finding })
}

fn findings(policy: &Policy, ask: impl Fn(&Check) -> Vec<Observation>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (rule, check) in checks() {
        for observation in ask(check) {
            let effect = policy.effect_of(&rule.id, observation.severity.unwrap_or(rule.severity));
            findings.extend(weigh(rule, effect, observation, policy));
        }
    }
    findings
}

fn weigh(rule: &Rule, effect: Effect, observation: Observation, policy: &Policy) -> Option<Finding> {
    let is_excused =
        observation.origin == Origin::PreExisting && !policy.gate_pre_existing && rule.id != unknown_action::RULE.id;
    let weight = match effect {
        Effect::Allow => return None,
        _ if observation.only_warns => Weight::Warning,
        Effect::Deny => Weight::Denied,
        Effect::Require(label) if !is_excused => Weight::NeedsLabel(label),
        Effect::Require(_) | Effect::Warn => Weight::Warning,
    };
    Some(Finding { rule: rule.id.clone(), weight, policy_reason: None, observation })
}
