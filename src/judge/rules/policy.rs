//! A `rule` block of the config matches a change that has no finding of its own.

use super::prelude::*;
use crate::diff::{RealEdit, attribute_of};
use crate::plan::{Action, Step};
use crate::text::code_list;

/// The block says how much it weighs, so it has no check.
pub static RULE: Rule = Rule { id: RuleId::built_in("policy"), severity: Severity::Warn, checks: &[] };

struct Matched {
    action: Action,
    /// The block's `attribute`.
    patterns: Vec<String>,
}

pub fn matched(examined: &Examined<'_>, patterns: &[String]) -> Observation {
    let change = examined.change;
    let paths: Vec<_> = RealEdit::of_change(change).iter().map(RealEdit::path).collect();
    let mut attributes: Vec<&str> = paths.iter().map(|path| path.attribute()).collect();
    // How many edits a sensitive value has is part of the secret.
    let is_marked = |name: &str| change.marks.as_ref().is_some_and(|marks| marks.cover(&[Step::Key(name.into())]));
    attributes.dedup_by(|next, first| next == first && is_marked(first));
    examined.observe(
        Cause::Names(cause(change.action, &attributes)),
        Matched { action: change.action, patterns: patterns.to_vec() },
    )
}

/// `attributes` has an entry for each edit.
fn cause(action: Action, attributes: &[&str]) -> String {
    let edited = if action == Action::Update { attributes.join(" ") } else { String::new() };
    format!("{} {edited}", action.name())
}

impl Wording for Matched {
    fn message(&self, _: &Shown<'_>) -> String {
        let about =
            if self.patterns.is_empty() { String::new() } else { format!(" about {}", code_list(&self.patterns, 5)) };
        format!("A policy rule{about} matches this {}.", self.action.name())
    }

    fn cause(&self, shown: &Shown<'_>) -> Option<String> {
        let attributes: Vec<&str> = shown.diff.iter().map(|edit| attribute_of(&edit.path)).collect();
        Some(cause(self.action, &attributes))
    }
}
