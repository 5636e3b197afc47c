//! The objections that come from a root's own history and state. No review answers them: only a person's approval does.

use std::collections::BTreeSet;

use super::objection::{Objection, ObjectionReason};
use crate::apply::progress::RootProgress;
use crate::effects::fingerprint_subject;
use crate::names::{Fingerprint, RootName};
use crate::plan::Operation;
use crate::report::{ChangeReport, RootReport, RootState};

/// What is known about the state that a root would be applied to.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum StateChoice {
    /// The state is in use, or the config or the job names it, or the root can have no other.
    #[default]
    Certain,
    /// The state is empty, and the commits that this run looks at introduce it.
    Introduced,
    /// The state is empty, and only the names of files and workspaces have led to it.
    Guessed,
    /// The state is a file in the checkout of a CI job, which goes with the runner.
    InCheckout,
}

/// The objections to applying `root`, whatever its reviews showed.
pub(super) fn holds(root: &RootReport, progress: &RootProgress, state: StateChoice) -> Vec<Objection> {
    let mut objections = Vec::new();
    match state {
        _ if !root.has_work() => {}
        StateChoice::InCheckout => objections.push(Objection::new(&root.name, ObjectionReason::StateInCheckout)),
        StateChoice::Guessed if !progress.is_new => {
            objections.push(Objection::new(&root.name, ObjectionReason::StateGuessed))
        }
        _ => {}
    }
    objections.extend((progress.state == RootState::Unknown).then(|| state_unknown(&root.name, progress)));
    for change in root.changes.iter().filter(|_| !progress.not_to_repeat.is_empty()) {
        let is_remembered = |done: &Fingerprint| progress.not_to_repeat.contains(done);
        let effect = root.effects.resource_changes.get(&change.key());
        let destroys_again =
            change.action.destroys() && effect.is_some_and(|effect| effect.has_object_among(is_remembered));
        // A tainted object is in the state, so the create that made it was saved.
        let creates_again = fingerprint_of(root, change, Operation::Create)
            .is_some_and(|create| is_remembered(&create))
            && !effect.is_some_and(|effect| effect.is_tainted);
        for operation in [destroys_again.then_some(Operation::Delete), creates_again.then_some(Operation::Create)]
            .into_iter()
            .flatten()
        {
            objections.push(Objection {
                address: Some(change.address.clone()),
                marks: effect.and_then(|effect| effect.object.clone()).into_iter().chain([attempt(progress)]).collect(),
                ..Objection::new(&root.name, ObjectionReason::Repeated(operation))
            });
        }
    }
    objections
}

/// The objection to a root whose last apply may not have saved its state.
pub fn state_unknown(root: &RootName, progress: &RootProgress) -> Objection {
    Objection { marks: vec![attempt(progress)], ..Objection::new(root, ObjectionReason::StateUnknown) }
}

/// A fingerprint of the latest attempt, so that an approval after one attempt does not count after the next.
fn attempt(progress: &RootProgress) -> Fingerprint {
    Fingerprint::of(["attempt", &progress.attempts.to_string()])
}

/// What to remember of `operations`, each with the index of its change in `root`, so that no later plan repeats them
/// unnoticed.
pub fn operations_not_to_repeat(root: &RootReport, operations: &[(Operation, usize)]) -> BTreeSet<Fingerprint> {
    let fingerprint =
        |(operation, change): &(Operation, usize)| fingerprint_of(root, root.changes.get(*change)?, *operation);
    operations.iter().filter_map(fingerprint).collect()
}

/// The fingerprint of the destroy or the create that is part of `change`, if the change has that operation.
fn fingerprint_of(root: &RootReport, change: &ChangeReport, operation: Operation) -> Option<Fingerprint> {
    match operation {
        Operation::Delete if change.action.destroys() => {
            root.effects.resource_changes.get(&change.key())?.object.clone()
        }
        Operation::Create if change.action.creates() => {
            Some(Fingerprint::of([&fingerprint_subject(&root.name, &change.identity()), "create"]))
        }
        _ => None,
    }
}
