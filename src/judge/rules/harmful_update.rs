//! An update in place that loses data or interrupts service.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::prelude::*;
use crate::diff::brief;
use crate::plan::{Action, Change, Value};

pub static RULE: Rule =
    Rule { id: RuleId::built_in("harmful-update"), severity: Severity::Warn, checks: &[Check::NewChange(harmful)] };

/// One type's line of the table.
struct Harm {
    kind: &'static str,
    /// Creating it changes a bucket.
    is_setting: bool,
    path: Vec<&'static str>,
    event: &'static str,
    effect: &'static str,
}

static HARMS: LazyLock<Vec<Harm>> = LazyLock::new(|| {
    let mut harms = Vec::new();
    for line in include_str!("../../../data/harmful-updates.txt").lines().filter(|line| !line.starts_with('#')) {
        let [kinds, path, event, effect] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { continue };
        for kind in kinds.split(',') {
            harms.push(Harm {
                kind: kind.trim_end_matches('+'),
                is_setting: kind.ends_with('+'),
                path: path.split('.').collect(),
                event,
                effect,
            });
        }
    }
    harms
});

fn harmful(facts: &RootFacts<'_>, examined: &Examined<'_>) -> Vec<Observation> {
    let change = examined.change;
    let mut observations = Vec::new();
    for harm in HARMS.iter().filter(|harm| {
        harm.kind.strip_suffix('*').map_or(change.kind == harm.kind, |start| change.kind.starts_with(start))
    }) {
        let applies = change.action == Action::Update
            || (change.action == Action::Create && harm.is_setting && is_of_old_bucket(facts, change));
        let start = facts.origins.pending(change).map_or(&change.before, |pending| &pending.after);
        if applies
            && harm.values(&change.before, &change.after).is_some()
            && harm.values(start, &change.after).is_some()
        {
            observations.push(examined.observe(Cause::Names(harm.path.join(".")), harm));
        }
    }
    observations
}

fn is_of_old_bucket(facts: &RootFacts<'_>, setting: &Change) -> bool {
    let bucket = setting.after.get("bucket");
    let is_new_bucket = |change: &Change| {
        change.kind == "aws_s3_bucket" && change.action.creates() && change.after.get("bucket") == bucket
    };
    *bucket != Value::Unknown && !facts.root.head.plan().is_some_and(|plan| plan.changes.iter().any(is_new_bucket))
}

impl Harm {
    /// The first old and new value that it happens to.
    fn values<'v>(&self, before: &'v Value, after: &'v Value) -> Option<(&'v Value, &'v Value)> {
        let (mut old, mut new) = (BTreeMap::new(), BTreeMap::new());
        gather(before, &self.path, "", &mut old);
        gather(after, &self.path, "", &mut new);
        // A rule with a new name may be one that has lost its old one.
        let renamed = old.iter().find(|(rule, _)| !new.contains_key(*rule)).map_or(&Value::Null, |(_, value)| *value);
        let mut pairs = new.into_iter().map(|(rule, new)| (old.get(rule).copied().unwrap_or(renamed), new));
        pairs.find(|(old, new)| self.happens(old, new))
    }

    fn happens(&self, old: &Value, new: &Value) -> bool {
        let lifetime = |value| number(value).filter(|days| *days > 0.0).unwrap_or(f64::INFINITY);
        match self.event {
            _ if old == new || *new == Value::Unknown => false,
            "falls" => number(old).zip(number(new)).is_some_and(|(old, new)| new < old),
            "expires" => lifetime(new) < lifetime(old),
            "off" => old.is_true(),
            "on" => new.is_true(),
            "changes" => !old.is_blank() && !new.is_blank(),
            becomes => becomes.strip_prefix('=') == new.as_str(),
        }
    }
}

/// Also of a duration such as `600s`.
fn number(value: &Value) -> Option<f64> {
    value.as_str()?.trim_end_matches('s').parse().ok()
}

/// The values at `path`, by the name of the rule that each is in. Of a rule without a name, the smallest counts.
fn gather<'v>(value: &'v Value, path: &[&str], rule: &'v str, found: &mut BTreeMap<&'v str, &'v Value>) {
    match (value, path.split_first()) {
        (Value::List(items), _) => {
            for item in items.iter().filter(|item| path.len() == 1 || is_live(item)) {
                let name = ["id", "name", "rule_name"].iter().find_map(|key| item.get(key).as_str());
                gather(item, path, name.unwrap_or(rule), found);
            }
        }
        (_, Some((name, rest))) => gather(value.get(name), rest, rule, found),
        (_, None) => {
            let known = found.entry(rule).or_insert(value);
            if number(value).is_some_and(|new| new > 0.0 && number(known).is_none_or(|old| old <= 0.0 || new < old)) {
                *known = value;
            }
        }
    }
}

/// Whether a lifecycle rule is on, and deletes.
fn is_live(rule: &Value) -> bool {
    let only_moves = rule.get("action").items().iter().any(|action| action.get("type").as_str() != Some("Delete"));
    rule.get("status").as_str() != Some("Disabled") && *rule.get("enabled") != Value::Bool(false) && !only_moves
}

impl Wording for &'static Harm {
    fn message(&self, shown: &Shown<'_>) -> String {
        let path = code(&self.path.join("."));
        match self
            .values(shown.before(), shown.after())
            .filter(|(old, new)| !old.has_secret() && !new.has_secret() && brief(new).len() < 40)
        {
            Some((Value::Null, new)) => format!("{path} is set to {}. {}", code(&brief(new)), self.effect),
            Some((old, new)) => format!("{path}: {} → {}. {}", code(&brief(old)), code(&brief(new)), self.effect),
            None => format!("{path} changes. {}", self.effect),
        }
    }
}
