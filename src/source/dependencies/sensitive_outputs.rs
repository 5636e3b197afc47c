//! Traces a sensitive output into the roots that read it. The engines drop an output's sensitivity marks when another
//! root reads it from the state, so that root can print the secret, or pass it on as a plain output.

use std::collections::{BTreeMap, BTreeSet};

use super::usage::{Traversal, as_traversal};
use crate::hcl::{Block, Expr};
use crate::plan::{StateReaderKind, Value};
use crate::source::module::{Dialect, Module};
use crate::source::tree::Tree;

/// A path into a value is cut to this many steps, and then stands for everything below it. Without a limit, outputs
/// that share a name could lengthen a path forever.
const MAX_PATH_STEPS: usize = 8;
/// A value that is traced through more nested expressions than this is assumed to be secret.
const MAX_DEPTH: usize = 100;
/// The functions whose result has the same members as their arguments.
const MEMBER_KEEPING_FUNCTIONS: [&str; 6] = ["merge", "try", "coalesce", "tomap", "nonsensitive", "sensitive"];

/// A key that no object in a configuration has.
const UNWRITTEN_KEY: &str = "\0";

/// An index of the repository's outputs, which tells whether an output may hold a sensitive value. Outputs are matched
/// by name alone, so the answer does not depend on knowing whose state a root reads.
#[derive(Default)]
pub struct SensitiveOutputs<'t> {
    /// The names of the outputs that are declared `sensitive`.
    sensitive_names: BTreeSet<&'t str>,
    modules: Vec<Module<'t>>,
    /// The `value` of every output, by the output's name.
    outputs: BTreeMap<&'t str, Vec<ModuleExpr<'t>>>,
    /// The expressions that the `inputs` of Terragrunt units give each variable, by the variable's name.
    inputs: BTreeMap<&'t str, Vec<ModuleExpr<'t>>>,
    /// The `module` blocks that call each directory, each with the index in `modules` of the module that holds it.
    calls: BTreeMap<String, Vec<(usize, &'t Block)>>,
}

/// An expression, and the module in which its references are looked up.
#[derive(Clone, Copy)]
struct ModuleExpr<'t> {
    expr: &'t Expr,
    /// An index into `SensitiveOutputs::modules`, or `None` for an expression in a Terragrunt file.
    module: Option<usize>,
}

impl<'t> SensitiveOutputs<'t> {
    /// Adds every module and Terragrunt file of `tree` to the index.
    pub fn add(&mut self, tree: &'t Tree) {
        for dir in tree.module_dirs() {
            self.add_module(Module::load(tree, dir, Dialect::Either));
        }
        let unit_files = tree.files().filter(|file| file.ends_with(".hcl")).filter_map(|file| tree.syntax(file));
        for inputs in unit_files.filter_map(|file| file.value("inputs")) {
            inputs.walk(&mut |part| {
                let Expr::Object(members) = part else { return true };
                for (name, expr) in members.iter().filter_map(|(name, expr)| Some((name.as_text()?, expr))) {
                    self.inputs.entry(name).or_default().push(ModuleExpr { expr, module: None });
                }
                true
            });
        }
    }

    fn add_module(&mut self, module: Module<'t>) {
        let at = self.modules.len();
        for (_, output) in module.blocks("output") {
            if output.value("sensitive").is_some_and(|flag| *flag != Expr::Bool(false)) {
                self.sensitive_names.insert(output.label());
            }
            let written = output.value("value").map(|expr| ModuleExpr { expr, module: Some(at) });
            self.outputs.entry(output.label()).or_default().extend(written);
        }
        for (_, call) in module.blocks("module") {
            if let Some(dir) = module.local_source(call) {
                self.calls.entry(dir).or_default().push((at, call));
            }
        }
        self.modules.push(module);
    }

    /// The secret parts of the outputs that a root has read from a state.
    pub fn in_outputs<'v>(&self, outputs: &'v Value) -> Vec<&'v Value> {
        secret_parts(outputs, &[], &|path| SecretTrace::new(self).in_output(path))
    }

    /// The secret parts of a root's variables, which a Terragrunt unit can set to another root's outputs.
    pub fn in_variables<'v>(&self, variables: &'v Value) -> Vec<&'v Value> {
        secret_parts(variables, &[], &|path| SecretTrace::new(self).in_named_entry(&self.inputs, path))
    }
}

/// The members of `value`, which lies at `path`, that may hold a secret. A member is returned whole, unless only some
/// of its own members are secret.
fn secret_parts<'v>(
    value: &'v Value,
    path: &[TraversalStep<'v>],
    may_hold_secret: &dyn Fn(&[TraversalStep<'_>]) -> bool,
) -> Vec<&'v Value> {
    let mut parts = Vec::new();
    for (key, member) in value.entries() {
        let path = [path, &[Some(key.as_str())]].concat();
        if !may_hold_secret(&path) {
            continue;
        }
        let inner = secret_parts(member, &path, may_hold_secret);
        let is_wholly_secret =
            member.entries().iter().all(|(_, own)| inner.iter().any(|part| std::ptr::eq(*part, own)));
        if is_wholly_secret {
            parts.push(member);
        } else {
            parts.extend(inner);
        }
    }
    parts
}

/// One step of a path into a value: an attribute or key, or `None` if its name is not known.
type TraversalStep<'a> = Option<&'a str>;

/// One search backwards from a value to the outputs that it is made from.
///
/// Each `in_…` method answers one question: can a sensitive output be in the part at `path` of the thing that the
/// method names? A `module` parameter is an index into `SensitiveOutputs::modules`.
struct SecretTrace<'a> {
    index: &'a SensitiveOutputs<'a>,
    /// The expressions that were searched already, each with its module and path. This ends circular references.
    visited: BTreeSet<(*const Expr, Option<usize>, Traversal<'a>)>,
    depth: usize,
}

impl<'a> SecretTrace<'a> {
    fn new(index: &'a SensitiveOutputs<'a>) -> Self {
        Self { index, visited: BTreeSet::new(), depth: 0 }
    }

    /// Searches the outputs of any root. `path` starts with the output's name.
    fn in_output(&mut self, path: &[TraversalStep<'a>]) -> bool {
        let SensitiveOutputs { sensitive_names, outputs, .. } = self.index;
        match path.first() {
            Some(Some(name)) => sensitive_names.contains(name) || self.in_named_entry(outputs, path),
            _ => !sensitive_names.is_empty(),
        }
    }

    /// Searches the expressions that `table` lists under the first step of `path`.
    fn in_named_entry(
        &mut self,
        table: &'a BTreeMap<&'a str, Vec<ModuleExpr<'a>>>,
        path: &[TraversalStep<'a>],
    ) -> bool {
        let [Some(name), rest @ ..] = path else { return false };
        table.get(name).into_iter().flatten().any(|written| self.in_expression(written.expr, written.module, rest))
    }

    fn in_expression(&mut self, expr: &'a Expr, module: Option<usize>, path: &[TraversalStep<'a>]) -> bool {
        let path = &path[..path.len().min(MAX_PATH_STEPS)];
        if self.index.sensitive_names.is_empty() || !self.visited.insert((expr, module, path.to_vec())) {
            return false;
        }
        self.depth += 1;
        let is_secret = self.depth > MAX_DEPTH || self.in_parts_of(expr, module, path);
        self.depth -= 1;
        is_secret
    }

    fn in_parts_of(&mut self, expr: &'a Expr, module: Option<usize>, path: &[TraversalStep<'a>]) -> bool {
        match (expr, as_traversal(expr)) {
            (_, Some(names)) if names[0] == Some("each") => {
                module.is_some_and(|at| self.in_each(at, expr, &[&names[1..], path].concat()))
            }
            (_, Some(names)) => self.in_reference(&[&names, path].concat(), module),
            (Expr::Object(members), _) => {
                let (wanted, rest) = path.split_first().unwrap_or((&None, &[]));
                let may_be_wanted = |key: &Expr| wanted.zip(key.as_text()).is_none_or(|(wanted, key)| wanted == key);
                members.iter().any(|(key, value)| may_be_wanted(key) && self.in_expression(value, module, rest))
            }
            (Expr::Call(function, arguments), _) if MEMBER_KEEPING_FUNCTIONS.contains(&function.as_str()) => {
                arguments.iter().any(|argument| self.in_expression(argument, module, path))
            }
            (Expr::Call(function, arguments), _) if function == "lookup" && arguments.len() > 1 => {
                self.in_expression(&arguments[0], module, &[&[arguments[1].as_text()], path].concat())
                    || arguments.get(2).is_some_and(|default| self.in_expression(default, module, path))
            }
            _ => operands(expr).into_iter().any(|operand| self.in_expression(operand, module, &[])),
        }
    }

    fn in_reference(&mut self, names: &[TraversalStep<'a>], module: Option<usize>) -> bool {
        match (names, module) {
            ([Some("dependency"), _, Some("outputs"), path @ ..], _) => self.in_output(path),
            (_, None) => false,
            ([Some("local"), Some(name), path @ ..], Some(at)) => self.index.modules[at]
                .local(name)
                .is_some_and(|(_, local)| self.in_expression(&local.value, module, path)),
            ([Some("var"), path @ ..], Some(at)) => self.in_variable(at, path),
            ([Some("module"), Some(name), path @ ..], Some(at)) => self.in_module_call(at, name, path),
            ([Some("data"), Some(kind), Some(name), path @ ..], Some(at)) => match StateReaderKind::of(kind) {
                Some(reader) => self.in_state(reader, path),
                None => self.in_resource(at, "data", [kind, name], path),
            },
            ([Some(kind), Some(name), path @ ..], Some(at)) => self.in_resource(at, "resource", [kind, name], path),
            _ => false,
        }
    }

    /// Searches the `for_each` of the block that contains `reference`, which starts with `each`. `path` starts with
    /// `key` or `value`, or is empty for `each` as a whole.
    fn in_each(&mut self, module: usize, reference: &Expr, path: &[TraversalStep<'a>]) -> bool {
        let files = &self.index.modules[module];
        let contains_reference = |block: &&Block| {
            block.all_attributes().iter().any(|attribute| attribute.value.any(|part| std::ptr::eq(part, reference)))
        };
        let Some(block) = files.syntax().flat_map(|file| &file.blocks).find(contains_reference) else { return false };
        let path_in_collection = match path {
            // A key is secret only if the whole collection is, and so even a member that nobody wrote would be.
            [Some("key"), ..] => vec![Some(UNWRITTEN_KEY)],
            [Some("value"), rest @ ..] => [&[None], rest].concat(),
            _ => vec![None],
        };
        // An override file can set the `for_each` of a block in another file.
        let same_blocks = files.blocks(&block.kind).filter(|(_, other)| other.labels == block.labels);
        let mut collections = same_blocks.filter_map(|(_, other)| other.value("for_each"));
        collections.any(|collection| self.in_expression(collection, Some(module), &path_in_collection))
    }

    /// Searches a data source that reads a state. An instance key can come before the attribute with the outputs.
    fn in_state(&mut self, reader: StateReaderKind, path: &[TraversalStep<'a>]) -> bool {
        let holds_outputs = |step: &TraversalStep<'_>| step.is_some_and(|name| reader.attributes().contains(&name));
        match path.iter().take(2).position(holds_outputs) {
            Some(at) => self.in_output(&path[at + 1..]),
            None => path.len() < 2 && self.in_output(&[]),
        }
    }

    /// Searches the values that units and calling modules give the variable which `path` starts with.
    fn in_variable(&mut self, module: usize, path: &[TraversalStep<'a>]) -> bool {
        let SensitiveOutputs { modules, inputs, calls, .. } = self.index;
        let [Some(name), rest @ ..] = path else { return false };
        let mut callers = calls.get(&modules[module].dir).into_iter().flatten();
        self.in_named_entry(inputs, path)
            || callers
                .any(|(at, call)| call.value(name).is_some_and(|given| self.in_expression(given, Some(*at), rest)))
    }

    /// Searches the outputs of the module call `name`. The code of a remote module cannot be seen, so each of its
    /// outputs is assumed to pass on the argument of the same name, if there is one.
    fn in_module_call(&mut self, module: usize, name: &str, path: &[TraversalStep<'a>]) -> bool {
        let modules = &self.index.modules;
        let mut calls = modules[module].blocks_named("module", &[name]).into_iter().map(|(_, call)| call);
        let Some(call) = calls.find(|call| call.attribute("source").is_some()) else { return false };
        if self.in_instance_keys(module, call, path) {
            return true;
        }
        let Some(dir) = modules[module].local_source(call) else { return self.in_arguments(module, call, path) };
        let (wanted, rest) = split_attribute(call, path);
        for (at, called) in modules.iter().enumerate().filter(|(_, called)| called.dir == dir) {
            let outputs = called.blocks("output").map(|(_, output)| output);
            let outputs = outputs.filter(|output| wanted.is_none_or(|wanted| wanted == output.label()));
            if outputs.filter_map(|output| output.value("value")).any(|value| self.in_expression(value, Some(at), rest))
            {
                return true;
            }
        }
        false
    }

    /// Searches a resource or a data source.
    fn in_resource(&mut self, module: usize, kind: &str, labels: [&str; 2], path: &[TraversalStep<'a>]) -> bool {
        let blocks = self.index.modules[module].blocks_named(kind, &labels);
        blocks
            .into_iter()
            .any(|(_, block)| self.in_instance_keys(module, block, path) || self.in_arguments(module, block, path))
    }

    /// Searches the keys that `for_each` gives the instances of `block`, unless `path` leads into an instance.
    fn in_instance_keys(&mut self, module: usize, block: &'a Block, path: &[TraversalStep<'a>]) -> bool {
        matches!(path, [] | [Some(UNWRITTEN_KEY)])
            && block
                .value("for_each")
                .is_some_and(|collection| self.in_expression(collection, Some(module), &[Some(UNWRITTEN_KEY)]))
    }

    /// Searches the argument of `block` that `path` leads to, or all arguments if `path` names none.
    fn in_arguments(&mut self, module: usize, block: &'a Block, path: &[TraversalStep<'a>]) -> bool {
        let (wanted, rest) = split_attribute(block, path);
        let written = match wanted {
            Some("output") if block.label() == "terraform_data" => block.expressions("input"),
            Some(name) => block.expressions(name),
            None => block.all_attributes().into_iter().map(|attribute| &attribute.value).collect(),
        };
        written.into_iter().any(|expr| self.in_expression(expr, Some(module), rest))
    }
}

/// The direct subexpressions of `expr`.
fn operands(expr: &Expr) -> Vec<&Expr> {
    let mut found = Vec::new();
    expr.walk(&mut |part| {
        let is_itself = std::ptr::eq(part, expr);
        if !is_itself {
            found.push(part);
        }
        is_itself
    });
    found
}

/// Skips the instance key in `path`, if `block` has `count` or `for_each`. Returns the attribute that comes next, and
/// the steps after that attribute.
fn split_attribute<'p, 'a>(
    block: &Block,
    path: &'p [TraversalStep<'a>],
) -> (TraversalStep<'a>, &'p [TraversalStep<'a>]) {
    let is_repeated = block.attribute("count").or(block.attribute("for_each")).is_some();
    match path.get(usize::from(is_repeated)..) {
        Some([attribute, rest @ ..]) => (*attribute, rest),
        _ => (None, &[]),
    }
}
