//! Orders the roots of an apply. An upstream root goes first, unless it removes what a downstream root still uses.

use anyhow::Result;

use super::engines::RootStep;
use crate::names::RootName;
use crate::plan::Action;
use crate::report::Report;
use crate::source::dependencies::{DependencyEdge, dependency_levels};

/// Sorts `steps`, whose plans are in `previews`, so that each comes after the roots that it waits for.
pub fn in_order(steps: Vec<RootStep>, previews: &Report) -> Result<Vec<RootStep>> {
    // Turning some links around can make a circle, and then none is turned.
    sorted(with_removals_last(steps.clone(), previews)).or_else(|_| sorted(steps))
}

/// Makes a root that deletes objects wait for the roots that may still use them, where those do not need it first.
fn with_removals_last(mut steps: Vec<RootStep>, previews: &Report) -> Vec<RootStep> {
    let actions = |root: &RootName| {
        let changes =
            previews.roots.iter().filter(|preview| preview.name == *root).flat_map(|preview| &preview.changes);
        Vec::from_iter(changes.map(|change| change.action).filter(|action| *action != Action::Read))
    };
    let only_deletes = |actions: &[Action]| actions.iter().all(|action| *action == Action::Delete);
    let mut turned = Vec::new();
    for reader in &mut steps {
        let own = actions(&reader.root);
        let can_let_go = own.iter().any(|action| *action != Action::Create);
        for upstream in Vec::from_iter(reader.waits_for.iter().chain(&reader.former_upstreams).cloned()) {
            let theirs = actions(&upstream);
            let is_needed_first = reader.fed_by.contains(&upstream)
                || (reader.waits_for.contains(&upstream) && !only_deletes(&own) && !only_deletes(&theirs));
            if can_let_go && theirs.contains(&Action::Delete) && !is_needed_first {
                reader.waits_for.retain(|other| *other != upstream);
                turned.push((upstream, reader.root.clone()));
            }
        }
    }
    for step in &mut steps {
        step.waits_for
            .extend(turned.iter().filter(|(upstream, _)| *upstream == step.root).map(|(_, reader)| reader.clone()));
    }
    steps
}

fn sorted(mut steps: Vec<RootStep>) -> Result<Vec<RootStep>> {
    let mut edges = Vec::new();
    for step in &steps {
        edges.extend(step.waits_for.iter().map(|upstream| DependencyEdge {
            upstream,
            reader: &step.root,
            is_binding: true,
        }));
    }
    let levels = dependency_levels(&edges)?;
    steps.sort_by_key(|step| (levels.get(&step.root).copied().unwrap_or(1), step.root.clone()));
    Ok(steps)
}
