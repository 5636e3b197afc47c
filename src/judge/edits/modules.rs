//! A root's modules on both sides, those that were downloaded too, by the names of the calls that lead to each.

use std::collections::HashMap;

use crate::judge::planned::PlannedRoot;
use crate::sides::Sides;
use crate::source::{Block, Dialect, Fetched, Module, Source};

/// A module that calls itself has no plan, but its source is read all the same.
const MOST_MODULES: usize = 5_000;

pub struct Modules<'a>(Sides<HashMap<Vec<&'a str>, Loaded<'a>>>);

/// A block's kind and labels.
type Header<'a> = (&'a str, Vec<&'a str>);

pub struct Loaded<'a> {
    pub module: Module<'a>,
    /// Its files are not the repository's.
    pub is_fetched: bool,
    /// Each with its file. An override comes before its block.
    blocks: HashMap<Header<'a>, Vec<(&'a str, &'a Block)>>,
}

impl<'a> Modules<'a> {
    pub fn of(root: &'a PlannedRoot<'_>) -> Self {
        let (Some(base), Some(head)) = (root.base_source(), root.head_source()) else { return Self(Sides::default()) };
        Self(Sides { base: load(base, &root.fetched.base), head: load(head, &root.fetched.head) })
    }

    pub fn at(&self, calls: &[&'a str]) -> Sides<Option<&Loaded<'a>>> {
        self.0.as_ref().map(|modules| modules.get(calls))
    }
}

impl<'a> Loaded<'a> {
    fn new(module: Module<'a>, is_fetched: bool) -> Self {
        let mut blocks: HashMap<_, Vec<_>> = HashMap::new();
        for (file, syntax) in module.files() {
            for block in &syntax.blocks {
                let labels = block.labels.iter().map(|label| label.as_str()).collect();
                blocks.entry((block.kind.as_str(), labels)).or_default().push((file, block));
            }
        }
        Self { module, is_fetched, blocks }
    }

    pub fn named(&self, kind: &'a str, labels: &[&'a str]) -> &[(&'a str, &'a Block)] {
        self.blocks.get(&(kind, labels.to_vec())).map_or(&[], Vec::as_slice)
    }
}

fn load<'a>(source: &'a Source<'_>, fetched: &'a Fetched) -> HashMap<Vec<&'a str>, Loaded<'a>> {
    let mut modules = HashMap::new();
    let mut waiting = Vec::from_iter(source.root_module().map(|module| (Vec::new(), module)));
    while let Some((calls, module)) = waiting.pop().filter(|_| modules.len() < MOST_MODULES) {
        for (_, call) in module.blocks("module").filter(|_| calls.len() < 20) {
            let called = module.local_source(call).and_then(|dir| source.module(&dir));
            waiting.extend(called.map(|called| ([&calls[..], &[call.label()]].concat(), called)));
        }
        modules.insert(calls, Loaded::new(module.clone(), false));
    }
    for (calls, dir) in &fetched.dirs {
        let module = Module::load(&fetched.tree, dir, Dialect::Either);
        modules.insert(calls.iter().map(String::as_str).collect(), Loaded::new(module, true));
    }
    modules
}
