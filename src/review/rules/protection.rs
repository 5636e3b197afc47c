//! `protection-removed`: a guard against deletion is switched off.

use crate::config::Rule;
use crate::plan::{Action, address};
use crate::report::Place;
use crate::review::subject::{Observation, Seen, Subject};
use crate::source::{Block, Expr};
use crate::text::code;

const SWITCHES: [&str; 7] = [
    "deletion_protection",
    "deletion_protection_enabled",
    "enable_deletion_protection",
    "delete_protection",
    "disable_api_termination",
    "termination_protection",
    "purge_protection_enabled",
];

pub fn switched_off(seen: Seen<'_>) -> Vec<Observation> {
    if !matches!(seen.change.action, Action::Update | Action::Replace) {
        return Vec::new();
    }
    let off = seen.report.diff.iter().filter(|edit| {
        matches!(
            (edit.before.as_deref(), edit.after.as_deref()),
            (Some("true"), None | Some("false")) | (Some("\"ACTIVE\""), Some("\"INACTIVE\""))
        ) && SWITCHES.contains(&edit.path.rsplit('.').next().unwrap_or_default())
    });
    off.map(|edit| seen.observe(Rule::ProtectionRemoved, &edit.path, format!("{} is switched off.", code(&edit.path))))
        .collect()
}

pub fn prevent_destroy_removed(subject: &Subject<'_>) -> Vec<Observation> {
    let (Some(base), Some(head), Some(plan)) = (subject.base_source, subject.head_source, subject.plan()) else {
        return Vec::new();
    };
    let guards = |block: &Block| {
        block.blocks("lifecycle").any(|rules| rules.value("prevent_destroy") == Some(&Expr::Bool(true)))
    };
    let observe = |block: String| {
        let change = plan
            .changes
            .iter()
            .find(|change| address::without_keys(change.previous_address.as_ref().unwrap_or(&change.address)) == block);
        let now = change.map_or(block.clone(), |change| address::without_keys(&change.address));
        let (message, place) = match head.declared(&now) {
            Some(new)
                if new.is_remote
                    || new.lifecycle("prevent_destroy").is_some_and(|(_, flag)| flag.value != Expr::Bool(false)) =>
            {
                return None;
            }
            Some(new) => ("`prevent_destroy` is switched off.", Place::head(new.header())),
            None if change?.action == Action::Delete => (
                "Its block had `prevent_destroy`, which guards nothing once the block is gone.",
                Place::base(base.declared(&block)?.header()),
            ),
            None => return None,
        };
        Some(Observation::new(Rule::ProtectionRemoved, Some(&now), "prevent_destroy", message).at(place))
    };
    base.resources(&guards).into_iter().filter_map(observe).collect()
}
