//! Lists the outputs, module calls and Terragrunt inputs of a repository, so that a value can be followed through them.

use std::collections::{BTreeMap, BTreeSet};

use crate::hcl::{Block, Expr, Referent, Scope};
use crate::source::kinds::UNIT_FILE;
use crate::source::module::{Dialect, Module};
use crate::source::path;
use crate::source::terragrunt::Unit;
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
    /// The `inputs` that take whole objects from a dependency, as `inputs = dependency.db.outputs` does.
    pub spread_inputs: Vec<SpreadInputs<'t>>,
    /// The `module` blocks that call each directory, each with the module that holds the block.
    pub calls: BTreeMap<String, Vec<(ModuleId, &'t Block)>>,
}

/// The `inputs` of a Terragrunt file that can set variables which the file does not name.
pub struct SpreadInputs<'t> {
    pub value: &'t Expr,
    /// The variables that the unit's module declares, or `None` if the module is not known.
    variables: Option<BTreeSet<&'t str>>,
}

impl<'t> SpreadInputs<'t> {
    /// Returns `None` if `inputs`, which is in `file`, uses dependencies only in the members that it names.
    fn of(tree: &'t Tree, file: &str, inputs: &'t Expr) -> Option<Self> {
        let mut is_spread = false;
        Scope::default().walk(inputs, &mut |part, scope| {
            let referent = part.as_reference().map(|reference| scope.resolve(reference).referent);
            is_spread |= matches!(referent, Some(Referent::Dependency(_)));
            !matches!(part, Expr::Object(_))
        });
        is_spread.then(|| Self { value: inputs, variables: declared_variables(tree, file) })
    }

    pub fn may_set(&self, variable: &str) -> bool {
        self.variables.as_ref().is_none_or(|variables| variables.contains(variable))
    }
}

/// The variables of the unit whose own file is `file`. They are not known for a file that units include, nor for a
/// remote module.
fn declared_variables<'t>(tree: &'t Tree, file: &str) -> Option<BTreeSet<&'t str>> {
    let dir = path::parent(file);
    let unit = Unit::in_dir(tree, dir).filter(|unit| path::name(file) == UNIT_FILE && !unit.is_opaque)?;
    if unit.has_source && unit.module.is_none() {
        return None;
    }
    let modules = [dir].into_iter().chain(unit.module.as_deref()).map(|dir| Module::load(tree, dir, Dialect::Either));
    Some(modules.flat_map(|module| Vec::from_iter(module.blocks("variable").map(|(_, block)| block.label()))).collect())
}

impl<'t> OutputIndex<'t> {
    /// Adds every module and Terragrunt file of `tree`.
    pub fn add(&mut self, tree: &'t Tree) {
        for dir in tree.module_dirs() {
            self.add_module(Module::load(tree, dir, Dialect::Either));
        }
        for file in tree.files().filter(|file| file.ends_with(".hcl")) {
            let Some(inputs) = tree.syntax(file).and_then(|syntax| syntax.value("inputs")) else { continue };
            self.spread_inputs.extend(SpreadInputs::of(tree, file, inputs));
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
