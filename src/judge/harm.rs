//! Scores how bad it is to lose an object, so that the worst destroys are listed first.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::config::Policy;
use crate::plan::{Action, Change};
use crate::words::WordLists;

/// The group of each resource type that holds data. Group 1 is the worst to lose.
static HOLDS_DATA: LazyLock<HashMap<&str, u8>> = LazyLock::new(|| {
    let mut groups = HashMap::new();
    for (group, kinds) in (1..).zip(WordLists::parse(include_str!("../../data/holds-data.txt")).all()) {
        groups.extend(kinds.iter().map(|kind| (*kind, group)));
    }
    groups
});

/// Settings that make a destroy irreversible, each with its effect. They are read from the object that is destroyed.
const NO_WAY_BACK: [(&str, &str); 3] = [
    ("skip_final_snapshot", "no final snapshot is taken"),
    ("force_destroy", "all that it holds is deleted with it"),
    ("force_delete", "all that it holds is deleted with it"),
];

/// The harm of losing an object of this resource type, which is zero if the type holds no data. A type that only the
/// config's `data_types` lists counts as the worst group.
pub fn of_type(kind: &str, policy: &Policy) -> u8 {
    let configured_group = || (!policy.data_types.is_empty() && policy.data_types.is_match(kind)).then_some(1);
    HOLDS_DATA.get(kind).copied().or_else(configured_group).map_or(0, |group| 200 - 10 * group)
}

/// The harm of a destroy. The resource type counts most, then irreversible settings, and then the action.
pub fn of_change(change: &Change, policy: &Policy) -> u8 {
    let action_harm = match change.action {
        Action::Delete if change.deposed.is_none() => 3,
        Action::Replace if !change.creates_first() => 2,
        _ => 1,
    };
    of_type(&change.kind, policy) + action_harm + if no_way_back(change).is_empty() { 0 } else { 4 }
}

/// One sentence for each setting of the object that makes its loss irreversible.
pub fn no_way_back(change: &Change) -> Vec<String> {
    let enabled = NO_WAY_BACK.iter().filter(|(setting, _)| change.before.get(setting).is_true());
    enabled.map(|(setting, effect)| format!("`{setting}` is on: {effect}.")).collect()
}
