//! Lists the outputs, module calls and Terragrunt inputs of a repository, so that a value can be followed through them.

use std::collections::{BTreeMap, BTreeSet};

use crate::hcl::{Block, Expr, Scope};
use crate::source::module::{Dialect, Module};
use crate::source::tree::Tree;

/// An index into [`OutputIndex::modules`].
pub type ModuleId = usize;

#[derive(Default)]
pub struct OutputIndex<'t> {
    /// The names of the outputs that are declared `sensitive`.
    pub sensitive_names: BTreeSet<&'t str>,
    pub modules: Vec<Module<'t>>,
    /// The `value` of every output with its module, by the output's name.
    pub outputs: BTreeMap<&'t str, Vec<(ModuleId, &'t Expr)>>,
    /// The expressions that the `inputs` of Terragrunt units give each variable, by the variable's name.
    pub unit_inputs: BTreeMap<&'t str, Vec<(Scope<'t>, &'t Expr)>>,
    /// The `module` blocks that call each directory, each with the module that holds the block.
    pub calls: BTreeMap<String, Vec<(ModuleId, &'t Block)>>,
}

impl<'t> OutputIndex<'t> {
    /// Adds every module and Terragrunt file of `tree`.
    pub fn add(&mut self, tree: &'t Tree) {
        for dir in tree.module_dirs() {
            self.add_module(Module::load(tree, dir, Dialect::Either));
        }
        let unit_files = tree.files().filter(|file| file.ends_with(".hcl")).filter_map(|file| tree.syntax(file));
        for inputs in unit_files.filter_map(|file| file.value("inputs")) {
            // `inputs` is often a `merge` of objects, so the members of any object inside it count.
            Scope::default().walk(inputs, &mut |part, scope| {
                let Expr::Object(members) = part else { return true };
                for (name, value) in members.iter().filter_map(|(name, value)| Some((name.as_text()?, value))) {
                    self.unit_inputs.entry(name).or_default().push((scope.clone(), value));
                }
                true
            });
        }
    }

    fn add_module(&mut self, module: Module<'t>) {
        let id = self.modules.len();
        for (_, output) in module.blocks("output") {
            if output.may_be_true("sensitive") {
                self.sensitive_names.insert(output.label());
            }
            self.outputs.entry(output.label()).or_default().extend(output.value("value").map(|value| (id, value)));
        }
        for (_, call) in module.blocks("module") {
            if let Some(dir) = module.local_source(call) {
                self.calls.entry(dir).or_default().push((id, call));
            }
        }
        self.modules.push(module);
    }
}
