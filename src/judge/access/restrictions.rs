//! Finds the restrictions that an update lifts: an allow list that is emptied, a repository that becomes public, or a
//! condition that a policy loses.

use super::{ACCESS, is_within_pattern, is_word, texts};
use crate::diff::attribute_of;
use crate::judge::value_paths::{is_set_at, members_at, text_at};
use crate::plan::Value;
use crate::text::{code, code_list};
use crate::words::is_type_match;

/// One sentence for each restriction that `before` has and `after` lacks. A sentence can quote a secret.
pub fn lifted(kind: &str, before: &Value, after: &Value) -> Vec<String> {
    if *before == Value::Null || *after == Value::Null {
        return Vec::new();
    }
    let has_value = |object: &Value, (path, value): (&str, &str)| match value {
        "false" => !is_set_at(object, path) && *object.get(attribute_of(path)) != Value::Null,
        _ => text_at(object, path).is_some_and(|text| text.eq_ignore_ascii_case(value)),
    };
    let settings = |list| paths_for(kind, list).filter_map(|setting| setting.split_once('='));
    let is_closed = settings("closed-setting").any(|setting| has_value(after, setting));
    let is_emptied = |path: &&str| !is_closed && is_set_at(before, path) && !is_set_at(after, path);
    let mut sentences = Vec::new();
    for path in paths_for(kind, "empty-means-everyone").filter(is_emptied) {
        sentences.push(format!("{} is emptied, and an empty list lets everyone in.", code(path)));
    }
    for setting @ (path, value) in settings("open-setting") {
        if has_value(after, setting) && !has_value(before, setting) {
            sentences.push(format!("It is made public: {} becomes {}.", code(path), code(value)));
        }
    }
    let was_private = before.get("private").is_true() && *after.get("private") == Value::Bool(false);
    if kind == "github_repository" && was_private && sentences.is_empty() {
        sentences.push("It is made public: `private` becomes `false`.".into());
    }
    if let Some(flag) = lifted_public_access_block(kind, before, after) {
        // This sentence goes into the finding's fingerprint, so rewording it would void stored approvals.
        sentences.push(format!("The bucket can be made public: `{flag}` is lifted."));
    }
    for (attribute, policy) in after.entries().iter().filter(|(_, value)| matches!(value, Value::Json(_))) {
        sentences.extend(loosened_conditions(before.get(attribute), policy));
        sentences.extend(dropped_denials(before.get(attribute), policy));
    }
    sentences.sort();
    sentences.dedup();
    sentences
}

/// The paths that the list called `list` has for the resource type `kind`. Its words are written as `type/path`.
fn paths_for(kind: &str, list: &str) -> impl Iterator<Item = &'static str> {
    let entries = ACCESS.get(list).iter().filter_map(|entry| entry.split_once('/'));
    entries.filter(move |(pattern, _)| is_type_match(pattern, kind)).map(|(_, path)| path)
}

/// The first flag of an S3 public access block that is switched off.
fn lifted_public_access_block(kind: &str, before: &Value, after: &Value) -> Option<&'static str> {
    let is_lifted =
        |flag: &&str| before.get(flag).is_true() && matches!(after.get(flag), Value::Null | Value::Bool(false));
    ACCESS.get("public-access-block").iter().copied().filter(|_| kind.ends_with("public_access_block")).find(is_lifted)
}

/// A sentence for each principal that an AWS policy lets in under fewer or wider conditions than before.
fn loosened_conditions(old_policy: &Value, new_policy: &Value) -> Vec<String> {
    let (old_grants, mut sentences) = (grants(old_policy), Vec::new());
    // A policy that comes to allow any principal without a condition has a finding of its own.
    let is_told_already = |new: &Grant| new.principal == "*" && new.conditions.is_empty();
    for new in grants(new_policy).iter().filter(|new| !is_told_already(new)) {
        let is_same_grant = |old: &&Grant| {
            old.principal == new.principal && old.actions.iter().any(|action| new.actions.contains(action))
        };
        let loosened: Option<Vec<&String>> =
            old_grants.iter().filter(is_same_grant).map(|old| old.first_condition_loosened_in(new)).collect();
        if let Some([key, ..]) = loosened.as_deref() {
            sentences.push(format!(
                "Its policy now allows {} without the condition on {} that it had before.",
                code(&new.principal),
                code(key)
            ));
        }
    }
    sentences
}

/// A sentence on the actions that an AWS policy no longer denies to anyone.
fn dropped_denials(old_policy: &Value, new_policy: &Value) -> Option<String> {
    let [old, new] = [old_policy, new_policy].map(|policy| {
        let statements = members_at(policy, "Statement");
        let denials = statements.iter().filter(|statement| is_word(statement.get("Effect"), "deny"));
        Vec::from_iter(denials.flat_map(|statement| texts(statement.get("Action"))).map(str::to_owned))
    });
    let is_denied = |action: &str| new.iter().any(|pattern| is_within_pattern(action, pattern));
    let dropped = Vec::from_iter(old.iter().filter(|action| !is_denied(action)));
    (!dropped.is_empty()).then(|| format!("Its policy no longer denies {}.", code_list(dropped, 5)))
}

/// What one `Allow` statement gives to one principal.
struct Grant {
    principal: String,
    actions: Vec<Value>,
    /// The key of each condition, with the values that it accepts.
    conditions: Vec<(String, Vec<String>)>,
}

fn grants(policy: &Value) -> Vec<Grant> {
    let mut grants = Vec::new();
    for statement in
        members_at(policy, "Statement").iter().filter(|statement| is_word(statement.get("Effect"), "allow"))
    {
        let tests = statement.get("Condition").entries().iter().flat_map(|(_, tests)| tests.entries());
        let conditions =
            Vec::from_iter(tests.map(|(key, values)| (key.to_string(), texts(values).map(str::to_owned).collect())));
        let principal = statement.get("Principal");
        for principal in texts(principal).chain(principal.entries().iter().flat_map(|(_, who)| texts(who))) {
            grants.push(Grant {
                principal: principal.to_owned(),
                actions: members_at(statement, "Action"),
                conditions: conditions.clone(),
            });
        }
    }
    grants
}

impl Grant {
    /// The key of the first condition that `new` drops, or in which it turns an old value into a wider pattern.
    fn first_condition_loosened_in(&self, new: &Self) -> Option<&String> {
        let is_loosened = |(key, old_values): &&(String, Vec<String>)| {
            let widens = |pattern: &String| {
                let start = pattern.split_once('*').map(|(start, _)| start).filter(|_| !old_values.contains(pattern));
                let is_wider_than = |old: &String| {
                    start.is_some_and(|start| old.starts_with(start) && !old[start.len()..].starts_with('*'))
                };
                let is_any_address = pattern.ends_with("/0") && !old_values.contains(pattern);
                is_any_address || old_values.iter().any(is_wider_than)
            };
            new.conditions
                .iter()
                .find(|(other, _)| other.eq_ignore_ascii_case(key))
                .is_none_or(|(_, values)| values.iter().any(widens))
        };
        self.conditions.iter().find(is_loosened).map(|(key, _)| key)
    }
}
