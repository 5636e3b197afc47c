//! Reports an update in place that loses data or interrupts service, such as a shorter backup retention. The known
//! cases are listed in `data/harmful-updates.txt`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::prelude::*;
use crate::diff::brief;
use crate::plan::{Action, Change, Value};

pub static RULE: Rule =
    Rule { id: RuleId::built_in("harmful-update"), severity: Severity::Warn, checks: &[RuleCheck::NewChange(harmful)] };

/// One line of `data/harmful-updates.txt`, for one of the line's resource types.
struct HarmfulUpdate {
    /// The resource type, which may end in `*`.
    kind: &'static str,
    /// Whether the resource is a setting of a bucket, so that creating the resource changes an existing bucket.
    is_bucket_setting: bool,
    /// The path of the attribute to watch. A path passes through lists.
    path: Vec<&'static str>,
    /// What has to happen to the attribute, such as `falls` or `off`. The data file explains each word.
    event: &'static str,
    /// The sentence that says what is lost.
    effect: &'static str,
}

static HARMFUL_UPDATES: LazyLock<Vec<HarmfulUpdate>> = LazyLock::new(|| {
    let mut harms = Vec::new();
    for line in include_str!("../../../data/harmful-updates.txt").lines().filter(|line| !line.starts_with('#')) {
        let [kinds, path, event, effect] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { continue };
        for kind in kinds.split(',') {
            harms.push(HarmfulUpdate {
                kind: kind.trim_end_matches('+'),
                is_bucket_setting: kind.ends_with('+'),
                path: path.split('.').collect(),
                event,
                effect,
            });
        }
    }
    harms
});

fn harmful(facts: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Vec<Observation> {
    let change = examined.change;
    let mut observations = Vec::new();
    for harm in HARMFUL_UPDATES.iter().filter(|harm| harm.is_for_type(&change.kind)) {
        let applies = change.action == Action::Update
            || (change.action == Action::Create && harm.is_bucket_setting && is_for_existing_bucket(facts, change));
        // The update must also be harmful compared with what base's plan would leave.
        let after_base = facts.origins.pending(change).map_or(&change.before, |pending| &pending.after);
        if applies
            && harm.harmful_values(&change.before, &change.after).is_some()
            && harm.harmful_values(after_base, &change.after).is_some()
        {
            observations.push(examined.observe(FindingCause::Names(harm.path.join(".")), harm));
        }
    }
    observations
}

/// Whether `setting` belongs to a bucket that already exists, and not to one that the same plan creates.
fn is_for_existing_bucket(facts: &RootFacts<'_>, setting: &Change) -> bool {
    let bucket = setting.after.get("bucket");
    let is_new_bucket = |change: &Change| {
        change.kind == "aws_s3_bucket" && change.action.creates() && change.after.get("bucket") == bucket
    };
    *bucket != Value::Unknown && !facts.root.head.plan().is_some_and(|plan| plan.changes.iter().any(is_new_bucket))
}

impl HarmfulUpdate {
    fn is_for_type(&self, kind: &str) -> bool {
        self.kind.strip_suffix('*').map_or(kind == self.kind, |prefix| kind.starts_with(prefix))
    }

    /// The first old and new value at the path for which the harmful event happens.
    fn harmful_values<'v>(&self, before: &'v Value, after: &'v Value) -> Option<(&'v Value, &'v Value)> {
        let (mut old, mut new) = (BTreeMap::new(), BTreeMap::new());
        collect_by_rule(before, &self.path, "", &mut old);
        collect_by_rule(after, &self.path, "", &mut new);
        // A lifecycle rule with a new name may be a renamed one, so it is compared with a rule whose name is gone.
        let renamed = old.iter().find(|(rule, _)| !new.contains_key(*rule)).map_or(&Value::Null, |(_, value)| *value);
        let mut pairs = new.into_iter().map(|(rule, new)| (old.get(rule).copied().unwrap_or(renamed), new));
        pairs.find(|(old, new)| self.happens(old, new))
    }

    /// Whether going from `old` to `new` is the harmful event.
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

/// Parses a number, or a duration such as `600s`.
fn number(value: &Value) -> Option<f64> {
    value.as_str()?.trim_end_matches('s').parse().ok()
}

/// Collects the values at `path`, by the name of the lifecycle rule that each is in. If several share a name or have
/// none, the smallest positive number counts.
fn collect_by_rule<'v>(value: &'v Value, path: &[&str], rule: &'v str, found: &mut BTreeMap<&'v str, &'v Value>) {
    match (value, path.split_first()) {
        (Value::List(items), _) => {
            for item in items.iter().filter(|item| path.len() == 1 || is_deleting_rule(item)) {
                let name = ["id", "name", "rule_name"].iter().find_map(|key| item.get(key).as_str());
                collect_by_rule(item, path, name.unwrap_or(rule), found);
            }
        }
        (_, Some((name, rest))) => collect_by_rule(value.get(name), rest, rule, found),
        (_, None) => {
            let known = found.entry(rule).or_insert(value);
            if number(value).is_some_and(|new| new > 0.0 && number(known).is_none_or(|old| old <= 0.0 || new < old)) {
                *known = value;
            }
        }
    }
}

/// Whether a lifecycle rule is enabled and deletes objects, as opposed to only moving them.
fn is_deleting_rule(rule: &Value) -> bool {
    let only_moves = rule.get("action").items().iter().any(|action| action.get("type").as_str() != Some("Delete"));
    rule.get("status").as_str() != Some("Disabled") && *rule.get("enabled") != Value::Bool(false) && !only_moves
}

impl Wording for &'static HarmfulUpdate {
    fn message(&self, shown: &RedactedView<'_>) -> String {
        let path = code(&self.path.join("."));
        let is_quotable =
            |(old, new): &(&Value, &Value)| !old.has_secret() && !new.has_secret() && brief(new).len() < 40;
        match self.harmful_values(shown.before(), shown.after()).filter(is_quotable) {
            Some((Value::Null, new)) => format!("{path} is set to {}. {}", code(&brief(new)), self.effect),
            Some((old, new)) => format!("{path}: {} → {}. {}", code(&brief(old)), code(&brief(new)), self.effect),
            None => format!("{path} changes. {}", self.effect),
        }
    }
}
