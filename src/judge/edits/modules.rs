//! Loads all modules of a root on both sides, including the downloaded ones, and indexes their blocks for the search
//! for edits.

use std::collections::HashMap;

use crate::hcl::Block;
use crate::judge::planned::PlannedRoot;
use crate::sides::Sides;
use crate::source::{Dialect, FetchedFiles, Module, Source};

/// The most modules to load for one side. A module that calls itself has no plan, but its source is still read.
const MAX_MODULES: usize = 5_000;

/// The modules of one root on each side, by the names of the calls that lead to each module.
pub struct RootModules<'a>(Sides<HashMap<Vec<&'a str>, IndexedModule<'a>>>);

/// A block's kind and labels.
type KindAndLabels<'a> = (&'a str, Vec<&'a str>);

/// A module whose blocks can be looked up by kind and labels.
pub struct IndexedModule<'a> {
    pub module: Module<'a>,
    /// Whether the module was downloaded, so that its files are not in the repository.
    pub is_fetched: bool,
    /// The blocks by kind and labels, each with its file. An override comes before the block that it overrides.
    blocks: HashMap<KindAndLabels<'a>, Vec<(&'a str, &'a Block)>>,
}

impl<'a> RootModules<'a> {
    pub fn of(root: &'a PlannedRoot<'_>) -> Self {
        let (Some(base), Some(head)) = (root.base_source(), root.head_source()) else { return Self(Sides::default()) };
        Self(Sides { base: load(base, &root.fetched.base), head: load(head, &root.fetched.head) })
    }

    /// The module that the `calls` lead to, on each side that has it.
    pub fn at(&self, calls: &[&'a str]) -> Sides<Option<&IndexedModule<'a>>> {
        self.0.as_ref().map(|modules| modules.get(calls))
    }
}

impl<'a> IndexedModule<'a> {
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

    /// The blocks with this kind and these labels, each with its file.
    pub fn named(&self, kind: &'a str, labels: &[&'a str]) -> &[(&'a str, &'a Block)] {
        self.blocks.get(&(kind, labels.to_vec())).map_or(&[], Vec::as_slice)
    }
}

fn load<'a>(source: &'a Source<'_>, fetched: &'a FetchedFiles) -> HashMap<Vec<&'a str>, IndexedModule<'a>> {
    let mut modules = HashMap::new();
    let mut to_visit = Vec::from_iter(source.root_module().map(|module| (Vec::new(), module)));
    while let Some((calls, module)) = to_visit.pop().filter(|_| modules.len() < MAX_MODULES) {
        for (_, call) in module.blocks("module").filter(|_| calls.len() < 20) {
            let called = module.local_source(call).and_then(|dir| source.module(&dir));
            to_visit.extend(called.map(|called| ([&calls[..], &[call.label()]].concat(), called)));
        }
        modules.insert(calls, IndexedModule::new(module.clone(), false));
    }
    for (calls, dir) in &fetched.module_dirs {
        let module = Module::load(&fetched.tree, dir, Dialect::Either);
        modules.insert(calls.iter().map(String::as_str).collect(), IndexedModule::new(module, true));
    }
    modules
}
