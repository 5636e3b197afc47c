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
    /// Whether the upstream root has to come first. A dependency that is only possible, or through which no changed
    /// output passes, gives way if it is part of a cycle.
    pub is_binding: bool,
}

type Graph<'a> = DiGraphMap<&'a RootName, ()>;

fn graph_of<'a, 'e: 'a>(edges: impl IntoIterator<Item = &'a DependencyEdge<'e>>) -> Graph<'e> {
    edges.into_iter().filter(|edge| edge.upstream != edge.reader).map(|edge| (edge.reader, edge.upstream)).collect()
}

/// The edges that decide the order: the binding ones, and those that are part of no cycle.
pub fn ordering_edges<'a, 'e>(edges: &'a [DependencyEdge<'e>]) -> Vec<&'a DependencyEdge<'e>> {
    let mut component_of = BTreeMap::new();
    for (number, members) in tarjan_scc(&graph_of(edges)).into_iter().enumerate() {
        component_of.extend(members.into_iter().map(|root| (root, number)));
    }
    let is_in_cycle = |edge: &DependencyEdge<'_>| component_of.get(edge.reader) == component_of.get(edge.upstream);
    edges.iter().filter(|edge| edge.is_binding || !is_in_cycle(edge)).collect()
}

/// The level of each root that `edges` link to another root. A root that waits for no other has level 1. Any other root
/// is one level above its highest upstream root. A cycle of binding edges is an error.
pub fn dependency_levels(edges: &[DependencyEdge<'_>]) -> Result<BTreeMap<RootName, usize>> {
    let graph = graph_of(ordering_edges(edges));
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
