//! Splits the roots over the jobs of a matrix.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;

use super::downstream::Downstream;
use crate::cli::Shard;
use crate::names::RootName;
use crate::source::ChangedRoot;

/// Splits the roots into at most `max_shards` shards, none of them empty.
pub fn split(changed_roots: &[ChangedRoot], downstream: &Downstream, max_shards: usize) -> Vec<Vec<ChangedRoot>> {
    let groups = inseparable_groups(changed_roots, downstream);
    let count = groups.len().min(max_shards);
    let mut shards = vec![Vec::new(); count];
    for (at, group) in groups.into_iter().enumerate() {
        shards[at % count].extend(group);
    }
    shards
}

/// The roots that one shard plans.
pub fn roots_of(changed_roots: &[ChangedRoot], downstream: &Downstream, shard: Shard) -> Vec<ChangedRoot> {
    split(changed_roots, downstream, shard.of).into_iter().nth(shard.index - 1).unwrap_or_default()
}

/// The groups of roots that have to be planned in one job.
fn inseparable_groups(changed_roots: &[ChangedRoot], downstream: &Downstream) -> Vec<Vec<ChangedRoot>> {
    let mut numbers: BTreeMap<&RootName, usize> = BTreeMap::new();
    for (number, changed_root) in changed_roots.iter().chain(&downstream.candidate_readers).enumerate() {
        numbers.entry(&changed_root.name).or_insert(number);
    }
    let mut linked = UnionFind::new(changed_roots.len() + downstream.candidate_readers.len());
    for edge in downstream.graph.edges().filter(|_| downstream.previews) {
        if let (Some(upstream), Some(reader)) = (numbers.get(edge.upstream), numbers.get(edge.reader)) {
            linked.union(*upstream, *reader);
        }
    }
    // A deleted root may be a new one under another name, which shows only when both are planned together.
    let deleted = changed_roots.iter().position(|changed_root| changed_root.head.is_none());
    for (number, changed_root) in changed_roots.iter().enumerate() {
        if let Some(deleted) = deleted
            && (changed_root.head.is_none() || changed_root.base.is_none())
        {
            linked.union(deleted, number);
        }
    }

    let mut by_group: BTreeMap<usize, Vec<ChangedRoot>> = BTreeMap::new();
    for (number, changed_root) in changed_roots.iter().enumerate() {
        by_group.entry(linked.find(number)).or_default().push(changed_root.clone());
    }
    let mut groups: Vec<Vec<ChangedRoot>> = by_group.into_values().collect();
    let has_deleted = |group: &[ChangedRoot]| group.iter().any(|changed_root| changed_root.head.is_none());
    groups.sort_by_key(|group| (has_deleted(group), group[0].name.clone()));
    groups
}
