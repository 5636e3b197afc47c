//! Puts roots in an order in which each comes after those that it depends on.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::names::RootName;
use crate::text::code_list;

pub struct Edge<'a> {
    pub upstream: &'a RootName,
    pub reader: &'a RootName,
    pub is_sure: bool,
}

/// For each root of an edge: 1 if it waits for no other, else one more than the last that it waits for.
/// An edge that is not sure gives way where it would close a circle.
pub fn levels(edges: &[Edge<'_>]) -> Result<BTreeMap<RootName, usize>> {
    let graph_of = |is_kept: &dyn Fn(&Edge<'_>) -> bool| -> DiGraphMap<&RootName, ()> {
        let kept = edges.iter().filter(|edge| edge.upstream != edge.reader && is_kept(edge));
        kept.map(|edge| (edge.reader, edge.upstream)).collect()
    };
    let mut knots = BTreeMap::new();
    for (number, members) in tarjan_scc(&graph_of(&|_| true)).into_iter().enumerate() {
        knots.extend(members.into_iter().map(|root| (root, number)));
    }
    let graph = graph_of(&|edge| edge.is_sure || knots[edge.reader] != knots[edge.upstream]);

    let mut levels: BTreeMap<RootName, usize> = BTreeMap::new();
    // Each comes after all that it leads to.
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
