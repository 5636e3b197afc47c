//! An argument was deleted from a block, and its value resets.

use super::prelude::*;
use crate::diff::{brief, path_text};
use crate::plan::{Action, Step};
use crate::source::Block;

pub static RULE: Rule =
    Rule { id: RuleId::built_in("omitted-field"), severity: Severity::Warn, checks: &[Check::NewChange(omitted)] };

/// An argument that base has and head lacks. Its path is made of names in the source.
struct Dropped {
    path: Vec<Step>,
    line: usize,
}

fn omitted(facts: &RootFacts<'_>, examined: &Examined<'_>) -> Vec<Observation> {
    let change = examined.change;
    let (Some(base), Some(head)) = (facts.root.in_base(change), facts.root.in_head(change)) else { return Vec::new() };
    let ([(file, old)], [(_, new)]) = (&base.blocks[..], &head.blocks[..]) else { return Vec::new() };
    if head.is_remote || !matches!(change.action, Action::Update | Action::Replace) {
        return Vec::new();
    }
    let mut observations = Vec::new();
    for dropped in dropped_arguments(old, new, &[]) {
        if change.before.at(&dropped.path).loose_hash() != change.after.at(&dropped.path).loose_hash() {
            let place = Place::base((file, dropped.line));
            observations.push(examined.observe(Cause::Names(path_text(&dropped.path)), dropped).at(place));
        }
    }
    observations
}

fn dropped_arguments(old: &Block, new: &Block, path: &[Step]) -> Vec<Dropped> {
    let mut dropped = Vec::new();
    for argument in old.attributes.iter().filter(|argument| new.expressions(&argument.name).is_empty()) {
        dropped.push(Dropped { path: [path, &[Step::Key(argument.name.clone())]].concat(), line: argument.line });
    }
    for nested in &old.blocks {
        let twins: Vec<&Block> = new.blocks(&nested.kind).collect();
        if let ([twin], 1) = (&twins[..], old.blocks(&nested.kind).count()) {
            let inside = [path, &[Step::Key(nested.kind.clone()), Step::Index(0)]].concat();
            dropped.extend(dropped_arguments(nested, twin, &inside));
        }
    }
    dropped
}

impl Wording for Dropped {
    fn message(&self, shown: &Shown<'_>) -> String {
        let [before, after] = [shown.before(), shown.after()].map(|object| code(&brief(object.at(&self.path))));
        format!("Deleting {} does not keep its value: {before} resets to {after}.", code(&path_text(&self.path)))
    }
}
