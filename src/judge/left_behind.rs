//! Finds the objects in base's state that no state will track after the merge. The rules `orphaned-root` and
//! `backend-changed` share this code.

use std::collections::HashSet;

use super::finding::{FindingCause, Observation};
use super::harm;
use super::rule::RootFacts;
use crate::plan::StateObject;
use crate::report::Place;

/// Makes an observation for each object in base's state that is neither in `kept` nor in the state of a new root.
pub fn observe(facts: &RootFacts<'_>, kept: &[StateObject], message: &'static str) -> Vec<Observation> {
    let root = facts.root;
    let kept: HashSet<_> = kept.iter().map(|object| object.identity).collect();
    let backend = root.head_source().and_then(|source| source.backend());
    let mut observations = Vec::new();
    for object in root.base.objects() {
        if object.importing || kept.contains(&object.identity) || facts.objects_in_new_roots.contains(&object.identity)
        {
            continue;
        }
        let place = match (backend, root.base_source().and_then(|source| source.declaration_of(&object.address))) {
            (Some((file, block)), _) => Place::head((file, block.line)),
            (None, Some(declared)) => Place::base(declared.header_line()),
            (None, None) => Place::default(),
        };
        let harm = harm::of_type(&object.kind, facts.policy);
        let observation = Observation::new(FindingCause::none(), message).about(object.address.clone()).at(place);
        observations.push(Observation { harm, holds_data: harm > 0, ..observation });
    }
    observations
}
