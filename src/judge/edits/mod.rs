//! From each change of the pull request back to the lines that it edited.

mod choose;
mod flow;
mod modules;
mod site;
mod variables;

use std::collections::HashMap;

use self::flow::{Flow, Node};
use self::site::Site;
pub use self::site::{Operation, SourceEdit};
use super::cascade::Cascades;
use super::origin::Origins;
use super::planned::PlannedRoot;
use crate::plan::{Change, Digest};
use crate::report::Origin;

#[derive(Default)]
pub struct Edits {
    pub list: Vec<SourceEdit>,
    /// By a change's key: places in `list`.
    pub of_changes: HashMap<Digest, Vec<usize>>,
    /// By name, for the outputs that another root is planned against.
    pub of_outputs: HashMap<String, Vec<usize>>,
}

impl Edits {
    /// The first name of each edit that is behind it.
    pub fn names_behind(&self, change: &Change) -> Vec<&str> {
        let own = self.of_changes.get(&change.key()).into_iter().flatten();
        own.map(|at| self.list[*at].names.first().map_or("", String::as_str)).collect()
    }
}

/// One for each root.
pub fn edits(roots: &[PlannedRoot<'_>]) -> Vec<Edits> {
    let modules = Vec::from_iter(roots.iter().map(modules::Modules::of));
    let flow = Flow::new(roots, &modules);
    let mut speller = site::Speller::default();
    (0..roots.len()).map(|at| of_root(&flow, at, roots, &mut speller)).collect()
}

fn of_root<'a>(flow: &Flow<'a>, at: usize, roots: &'a [PlannedRoot<'_>], speller: &mut site::Speller<'a>) -> Edits {
    let (root, mut edits) = (&roots[at], Edits::default());
    let Some(plan) = root.head.plan().filter(|_| root.base_source().is_some()) else { return edits };
    let mut places: HashMap<Digest, usize> = HashMap::new();
    let mut number = |sites: Vec<Site<'a>>, list: &mut Vec<SourceEdit>| -> Vec<usize> {
        let mut add = |site: &Site<'a>| {
            *places.entry(site.identity()).or_insert_with(|| {
                list.push(speller.edit(site));
                list.len() - 1
            })
        };
        let mut numbers = Vec::from_iter(sites.iter().map(&mut add));
        numbers.sort();
        numbers.dedup();
        numbers
    };

    let (origins, cascades) = (Origins::new(root), Cascades::of(plan));
    let changes: HashMap<_, _> =
        plan.changes.iter().filter(|change| change.deposed.is_none()).map(|change| (&change.address, change)).collect();
    for change in plan.changes.iter().filter(|change| origins.of(change) == Origin::PullRequest) {
        let leader = cascades.causes.get(&change.address).and_then(|first| changes.get(first));
        let leader = leader.copied().filter(|leader| origins.of(leader) == Origin::PullRequest).unwrap_or(change);
        let sites = choose::behind(flow, at, leader, origins.pending(leader));
        if !sites.is_empty() {
            edits.of_changes.insert(change.key(), number(sites, &mut edits.list));
        }
    }
    let read = roots.iter().flat_map(|reader| &reader.links.upstream).filter(|upstream| upstream.root == root.name);
    for output in read.flat_map(|upstream| &upstream.outputs) {
        let sites = flow.sites_behind(Node::output(at, output)).to_vec();
        edits.of_outputs.insert(output.clone(), number(sites, &mut edits.list));
    }
    edits
}
