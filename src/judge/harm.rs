//! How bad it is to lose an object.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::config::Policy;
use crate::plan::{Action, Change};
use crate::words::Lists;

/// Each type's group, counted from the worst.
static HOLDS_DATA: LazyLock<HashMap<&str, u8>> = LazyLock::new(|| {
    let mut groups = HashMap::new();
    for (group, kinds) in (1..).zip(Lists::read(include_str!("../../data/holds-data.txt")).all()) {
        groups.extend(kinds.iter().map(|kind| (*kind, group)));
    }
    groups
});

/// Settings that take away a safety net, read from the object that is destroyed.
const NO_WAY_BACK: [(&str, &str); 3] = [
    ("skip_final_snapshot", "no final snapshot is taken"),
    ("force_destroy", "all that it holds is deleted with it"),
    ("force_delete", "all that it holds is deleted with it"),
];

/// Zero for a type that holds no data.
pub fn of_type(kind: &str, policy: &Policy) -> u8 {
    let own = || (!policy.data_types.is_empty() && policy.data_types.is_match(kind)).then_some(1);
    HOLDS_DATA.get(kind).copied().or_else(own).map_or(0, |group| 200 - 10 * group)
}

pub fn of_change(change: &Change, policy: &Policy) -> u8 {
    let of_action = match change.action {
        Action::Delete if change.deposed.is_none() => 3,
        Action::Replace if !change.creates_first() => 2,
        _ => 1,
    };
    of_type(&change.kind, policy) + of_action + if no_way_back(change).is_empty() { 0 } else { 4 }
}

pub fn no_way_back(change: &Change) -> Vec<String> {
    let on = NO_WAY_BACK.iter().filter(|(setting, _)| change.before.get(setting).is_true());
    on.map(|(setting, effect)| format!("`{setting}` is on: {effect}.")).collect()
}
