//! One root's configuration on one side: from an address to the block that declares it.

use std::collections::BTreeMap;

use super::declared::Declared;
use super::inputs::Inputs;
use super::kinds::LOCK_FILE;
use super::module::{Dialect, Module};
use super::path;
use super::providers::{self, Requirement};
use super::root::Root;
use super::syntax::Block;
use super::terragrunt::Unit;
use super::tree::Tree;
use crate::plan::Address;

pub struct Source<'a> {
    pub tree: &'a Tree,
    pub root: Root,
    /// The root module and its local modules.
    pub modules: Vec<Module<'a>>,
    pub inputs: Inputs,
    /// Where the root module is: for a Terragrunt unit, its source.
    module_dir: String,
    /// A Terragrunt unit's own file, and those that it includes or reads.
    pub unit_files: Vec<(String, &'a Block)>,
}

impl<'a> Source<'a> {
    pub fn new(tree: &'a Tree, root: &Root, dialect: Dialect) -> Self {
        let unit = if tree.is_unit(&root.dir) { Unit::read(tree, &root.dir) } else { Unit::default() };
        let inputs = Inputs::of(tree, root);
        let modules = inputs.dirs.iter().map(|dir| Module::load(tree, dir, dialect)).collect();
        Self {
            tree,
            root: root.clone(),
            modules,
            inputs,
            module_dir: unit.module.unwrap_or_else(|| root.dir.clone()),
            unit_files: unit.files,
        }
    }

    pub fn in_dialect(self, dialect: Dialect) -> Self {
        Self { modules: self.inputs.dirs.iter().map(|dir| Module::load(self.tree, dir, dialect)).collect(), ..self }
    }

    pub fn module(&self, dir: &str) -> Option<&Module<'a>> {
        let find = |dir: &str| self.modules.iter().find(|module| module.dir == dir);
        find(dir).or_else(|| find(&self.tree.real(dir)))
    }

    pub fn root_module(&self) -> Option<&Module<'a>> {
        self.module(&self.module_dir)
    }

    pub fn declared(&self, resource: &Address) -> Option<Declared<'_>> {
        let mut module = self.root_module()?;
        let mut callers = Vec::new();
        for part in resource.parts() {
            let Some(name) = part.module_name() else {
                let (kind, name) =
                    part.name.strip_prefix("data.").map_or(("resource", part.name), |name| ("data", name));
                let blocks = module.named(kind, &name.split('.').collect::<Vec<_>>());
                return (!blocks.is_empty()).then_some(Declared { module, callers, blocks, is_remote: false });
            };
            let blocks = module.named("module", &[name]);
            let (file, call) = *blocks.last()?;
            let Some(called) = module.local_source(call).and_then(|dir| self.module(&dir)) else {
                return Some(Declared { module, callers, blocks, is_remote: true });
            };
            callers.push((module, file, call));
            module = called;
        }
        None
    }

    /// The `module` blocks that lead to `module`, as far as they are in the repository.
    pub fn calls_to(&self, module: &Address) -> Vec<&'a Block> {
        let (mut calls, mut next) = (Vec::new(), self.root_module());
        for name in module.parts().iter().filter_map(|part| part.module_name()) {
            let Some(caller) = next else { break };
            calls.extend(caller.named("module", &[name]).into_iter().map(|(_, call)| call));
            next = calls.last().and_then(|call| caller.local_source(call)).and_then(|dir| self.module(&dir));
        }
        calls
    }

    /// The address of each resource block that passes `test`, through local modules.
    pub fn resources(&self, test: &dyn Fn(&Block) -> bool) -> Vec<String> {
        let mut found = Vec::new();
        let mut queue: Vec<_> = self.root_module().map(|root| (String::new(), vec![root])).into_iter().collect();
        while let Some((prefix, chain)) = queue.pop() {
            let module = chain[chain.len() - 1];
            found.extend(
                module
                    .blocks("resource")
                    .filter(|(_, block)| test(block))
                    .map(|(_, block)| prefix.clone() + &block.labels.join(".")),
            );
            for (_, call) in module.blocks("module") {
                let called = module.local_source(call).and_then(|dir| self.module(&dir));
                let onward = called.filter(|called| chain.iter().all(|above| above.dir != called.dir));
                queue.extend(
                    onward
                        .map(|called| (format!("{prefix}module.{}.", call.label()), [&chain[..], &[called]].concat())),
                );
            }
        }
        found.sort();
        found.dedup();
        found
    }

    /// Each provider's locked version, else its constraints.
    pub fn provider_versions(&self) -> BTreeMap<String, String> {
        let constraints = self.providers().into_iter().map(|(name, needs)| (name, needs.constraints.join(", ")));
        let locked =
            self.locked().into_iter().filter_map(|(name, entry)| Some((name, entry.text("version")?.to_owned())));
        constraints.filter(|(_, version)| !version.is_empty()).chain(locked).collect()
    }

    /// A Terragrunt unit's `source`, which stands for every resource of a remote module.
    pub fn unit_source(&self) -> Option<(&str, usize)> {
        let source = |syntax: &Block| {
            syntax.blocks("terraform").find_map(|block| block.attribute("source")).map(|source| source.line)
        };
        self.unit_files.iter().find_map(|(file, syntax)| Some((file.as_str(), source(syntax)?)))
    }

    pub fn backend(&self) -> Option<(&'a str, &'a Block)> {
        self.root_module()?.backend()
    }

    pub fn providers(&self) -> BTreeMap<String, Requirement<'a>> {
        providers::required(&self.modules)
    }

    pub fn lock_file(&self) -> String {
        path::join(&self.root.dir, LOCK_FILE)
    }

    pub fn locked(&self) -> BTreeMap<String, &'a Block> {
        self.tree.syntax(&self.lock_file()).map(providers::locked).unwrap_or_default()
    }

    pub fn required_versions(&self) -> Vec<&'a str> {
        self.modules
            .iter()
            .flat_map(|module| module.blocks("terraform"))
            .filter_map(|(_, block)| block.text("required_version"))
            .collect()
    }

    /// The configuration files that are for the other engine.
    pub fn ignored(&self) -> impl Iterator<Item = &'a str> {
        self.modules.iter().flat_map(|module| module.ignored.iter().copied())
    }

    pub fn unreadable(&self) -> impl Iterator<Item = (&'a str, usize)> {
        self.modules.iter().flat_map(|module| module.unreadable.iter().copied())
    }
}
