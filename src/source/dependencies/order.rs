//! Orders roots so that each root comes after the roots that it depends on.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::names::RootName;
use crate::text::code_list;

/// One root's dependency on another root.
pub struct DependencyEdge<'a> {
    pub upstream: &'a RootName,
    /// The downstream root.
    pub reader: &'a RootName,
    /// The dependency is known to exist, and is not merely possible.
    pub is_sure: bool,
}

/// The level of each root that `edges` link to another root. A root that waits for no other has level 1. Any other root
/// is one level above its highest upstream root.
///
/// An edge that is not sure is ignored if it is part of a cycle. A cycle of sure edges is an error.
pub fn dependency_levels(edges: &[DependencyEdge<'_>]) -> Result<BTreeMap<RootName, usize>> {
    let graph_of = |is_kept: &dyn Fn(&DependencyEdge<'_>) -> bool| -> DiGraphMap<&RootName, ()> {
        let kept = edges.iter().filter(|edge| edge.upstream != edge.reader && is_kept(edge));
        kept.map(|edge| (edge.reader, edge.upstream)).collect()
    };
    let mut component_of = BTreeMap::new();
    for (number, members) in tarjan_scc(&graph_of(&|_| true)).into_iter().enumerate() {
        component_of.extend(members.into_iter().map(|root| (root, number)));
    }
    let graph = graph_of(&|edge| edge.is_sure || component_of[edge.reader] != component_of[edge.upstream]);

    let mut levels: BTreeMap<RootName, usize> = BTreeMap::new();
    // `tarjan_scc` gives each root after all its upstream roots, so their levels are known by then.
    for mut members in tarjan_scc(&graph) {
        let [root] = members[..] else {
            members.sort();
            bail!(
                "the roots {} depend on each other in a circle, so none can be applied first. Remove one of the links",
                code_list(members, 20)
            );
        };
        let last_upstream = graph.neighbors(root).map(|upstream| levels[upstream]).max();
        levels.insert(root.clone(), last_upstream.unwrap_or(0) + 1);
    }
    Ok(levels)
}
