//! `orphaned-root` and `backend-changed`: objects that no state will track after the merge.

use std::collections::HashSet;

use crate::config::{Policy, Rule};
use crate::report::Place;
use crate::review::harm;
use crate::review::subject::{Base, Head, Observation, Subject};

pub fn backend_may_differ(subject: &Subject<'_>) -> bool {
    subject
        .base_source
        .zip(subject.head_source)
        .is_some_and(|(base, head)| base.backend_digest() != head.backend_digest())
}

pub fn left_behind(subject: &Subject<'_>, policy: &Policy) -> Vec<Observation> {
    let (Base::Planned(old) | Base::Listed(old) | Base::Failed(_, Some(old))) = &subject.base else {
        return Vec::new();
    };
    let (rule, message, held) = match &subject.head {
        Head::Deleted => (
            Rule::OrphanedRoot,
            "Its root was deleted, but it is still in state: it stays, and nothing manages it. Destroy or move it first.",
            HashSet::new(),
        ),
        // With one backend, two plans differ in their objects only when an apply runs between them.
        Head::Planned(new) if new.inventory.is_empty() || backend_may_differ(subject) => (
            Rule::BackendChanged,
            "The root now points at a state that lacks it: it stays, and nothing manages it. Migrate the state first.",
            new.inventory.iter().map(|object| object.identity).collect(),
        ),
        _ => return Vec::new(),
    };
    let is_held =
        |identity| held.contains(identity) || subject.held_elsewhere.is_some_and(|held| held.contains(identity));
    let backend =
        subject.head_source.and_then(|source| source.backend()).map(|(file, block)| Place::head((file, block.line)));
    let lost = old.inventory.iter().filter(|object| !object.importing && !is_held(&object.identity));
    lost.map(|object| {
        let declared = || Some(Place::base(subject.base_source?.declared(&object.address)?.header()));
        let harm = harm::of_type(&object.kind, policy);
        let observation = Observation::new(rule, Some(&object.address), "", message);
        Observation {
            harm,
            holds_data: harm > 0,
            ..observation.at(backend.clone().or_else(declared).unwrap_or_default())
        }
    })
    .collect()
}
