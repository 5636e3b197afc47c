//! Splits the roots over the jobs of a matrix.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use super::downstream::Downstream;
use crate::cli::Shard;
use crate::names::RootName;
use crate::source::Pick;

/// Splits the roots into at most `most` shards, none of them empty.
pub fn split(picks: &[Pick], downstream: &Downstream, most: usize) -> Vec<Vec<Pick>> {
    let units = inseparable(picks, downstream);
    let count = units.len().min(most);
    let mut shards = vec![Vec::new(); count];
    for (at, unit) in units.into_iter().enumerate() {
        shards[at % count].extend(unit);
    }
    shards
}

pub fn share(picks: &[Pick], downstream: &Downstream, shard: Shard) -> Vec<Pick> {
    split(picks, downstream, shard.of).into_iter().nth(shard.index - 1).unwrap_or_default()
}

/// The groups of roots that have to be planned in one job.
fn inseparable(picks: &[Pick], downstream: &Downstream) -> Vec<Vec<Pick>> {
    let mut numbers: BTreeMap<&RootName, usize> = BTreeMap::new();
    for (number, pick) in picks.iter().chain(&downstream.standby).enumerate() {
        numbers.entry(&pick.name).or_insert(number);
    }
    let mut groups = UnionFind::new(picks.len() + downstream.standby.len());
    for edge in downstream.graph.edges().filter(|_| downstream.previews) {
        if let (Some(upstream), Some(reader)) = (numbers.get(edge.upstream), numbers.get(edge.reader)) {
            groups.union(*upstream, *reader);
        }
    }
    // A deleted root may be a new one under another name, which shows only when both are planned together.
    let deleted = picks.iter().position(|pick| pick.head.is_none());
    for (number, pick) in picks.iter().enumerate() {
        if let Some(deleted) = deleted
            && (pick.head.is_none() || pick.base.is_none())
        {
            groups.union(deleted, number);
        }
    }

    let mut by_group: BTreeMap<usize, Vec<Pick>> = BTreeMap::new();
    for (number, pick) in picks.iter().enumerate() {
        by_group.entry(groups.find(number)).or_default().push(pick.clone());
    }
    let mut units: Vec<Vec<Pick>> = by_group.into_values().collect();
    let has_deleted = |unit: &[Pick]| unit.iter().any(|pick| pick.head.is_none());
    units.sort_by_key(|unit| (has_deleted(unit), unit[0].name.clone()));
    units
}
