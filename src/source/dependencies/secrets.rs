//! The names under which a sensitive output reaches another root. The engines drop its mark on the way,
//! so a root in between can put it out again as a plain output.

use std::collections::{BTreeMap, BTreeSet};

use super::usage::{Names, as_traversal};
use crate::plan::{Reader, Value};
use crate::source::module::{Dialect, Module};
use crate::source::syntax::{Block, Expr};
use crate::source::tree::Tree;

/// A longer path is cut, and then stands for all that lies below it. Outputs of one name could lengthen it forever.
const MOST_STEPS: usize = 8;
/// Past this many expressions, one within another, a value is taken for a secret.
const DEEPEST: usize = 100;
/// The members of their result are those of their arguments.
const KEEP_MEMBERS: [&str; 6] = ["merge", "try", "coalesce", "tomap", "nonsensitive", "sensitive"];

/// By name alone, so that it does not depend on telling whose state a root reads.
#[derive(Default)]
pub struct SensitiveOutputs<'t> {
    marked: BTreeSet<&'t str>,
    modules: Vec<Module<'t>>,
    outputs: BTreeMap<&'t str, Vec<Written<'t>>>,
    /// What Terragrunt's units give each variable.
    inputs: BTreeMap<&'t str, Vec<Written<'t>>>,
    /// For each directory, the `module` blocks that call it, each with the module that it is in.
    calls: BTreeMap<String, Vec<(usize, &'t Block)>>,
}

#[derive(Clone, Copy)]
struct Written<'t> {
    expr: &'t Expr,
    /// Its place among the modules. `None` in a unit's file.
    module: Option<usize>,
}

impl<'t> SensitiveOutputs<'t> {
    pub fn add(&mut self, tree: &'t Tree) {
        for dir in tree.module_dirs() {
            self.add_module(Module::load(tree, dir, Dialect::Either));
        }
        let unit_files = tree.files().filter(|file| file.ends_with(".hcl")).filter_map(|file| tree.syntax(file));
        for inputs in unit_files.filter_map(|file| file.value("inputs")) {
            inputs.walk(&mut |part| {
                let Expr::Object(members) = part else { return true };
                for (name, expr) in members.iter().filter_map(|(name, expr)| Some((name.as_text()?, expr))) {
                    self.inputs.entry(name).or_default().push(Written { expr, module: None });
                }
                true
            });
        }
    }

    fn add_module(&mut self, module: Module<'t>) {
        let at = self.modules.len();
        for (_, output) in module.blocks("output") {
            if output.value("sensitive").is_some_and(|flag| *flag != Expr::Bool(false)) {
                self.marked.insert(output.label());
            }
            let written = output.value("value").map(|expr| Written { expr, module: Some(at) });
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
        secret_parts(outputs, &[], &|path| Search::new(self).output(path))
    }

    /// Those of a root's variables, which a Terragrunt unit can set to an output.
    pub fn in_variables<'v>(&self, variables: &'v Value) -> Vec<&'v Value> {
        secret_parts(variables, &[], &|path| Search::new(self).by_name(&self.inputs, path))
    }
}

/// A member is taken whole, unless only some of its own members are secret.
fn secret_parts<'v>(value: &'v Value, path: &[Step<'v>], may_hold: &dyn Fn(&[Step<'_>]) -> bool) -> Vec<&'v Value> {
    let mut parts = Vec::new();
    for (key, member) in value.entries() {
        let path = [path, &[Some(key.as_str())]].concat();
        if !may_hold(&path) {
            continue;
        }
        let inner = secret_parts(member, &path, may_hold);
        let is_all = member.entries().iter().all(|(_, own)| inner.iter().any(|part| std::ptr::eq(*part, own)));
        if is_all {
            parts.push(member);
        } else {
            parts.extend(inner);
        }
    }
    parts
}

/// `None` for one that is computed.
type Step<'a> = Option<&'a str>;

/// Each method answers whether a sensitive output can be in what lies at `path` below the thing that it is named for.
struct Search<'a> {
    known: &'a SensitiveOutputs<'a>,
    visited: BTreeSet<(*const Expr, Option<usize>, Names<'a>)>,
    depth: usize,
}

impl<'a> Search<'a> {
    fn new(known: &'a SensitiveOutputs<'a>) -> Self {
        Self { known, visited: BTreeSet::new(), depth: 0 }
    }

    fn output(&mut self, path: &[Step<'a>]) -> bool {
        let SensitiveOutputs { marked, outputs, .. } = self.known;
        match path.first() {
            Some(Some(name)) => marked.contains(name) || self.by_name(outputs, path),
            _ => !marked.is_empty(),
        }
    }

    fn by_name(&mut self, table: &'a BTreeMap<&'a str, Vec<Written<'a>>>, path: &[Step<'a>]) -> bool {
        let [Some(name), rest @ ..] = path else { return false };
        table.get(name).into_iter().flatten().any(|written| self.expression(written.expr, written.module, rest))
    }

    fn expression(&mut self, expr: &'a Expr, module: Option<usize>, path: &[Step<'a>]) -> bool {
        let path = &path[..path.len().min(MOST_STEPS)];
        if self.known.marked.is_empty() || !self.visited.insert((expr, module, path.to_vec())) {
            return false;
        }
        self.depth += 1;
        let is_secret = self.depth > DEEPEST || self.parts_of(expr, module, path);
        self.depth -= 1;
        is_secret
    }

    fn parts_of(&mut self, expr: &'a Expr, module: Option<usize>, path: &[Step<'a>]) -> bool {
        match (expr, as_traversal(expr)) {
            (_, Some(names)) => self.reference(&[&names, path].concat(), module),
            (Expr::Object(members), _) => {
                let (wanted, rest) = path.split_first().unwrap_or((&None, &[]));
                let may_be_wanted = |key: &Expr| wanted.zip(key.as_text()).is_none_or(|(wanted, key)| wanted == key);
                members.iter().any(|(key, value)| may_be_wanted(key) && self.expression(value, module, rest))
            }
            (Expr::Call(function, arguments), _) if KEEP_MEMBERS.contains(&function.as_str()) => {
                arguments.iter().any(|argument| self.expression(argument, module, path))
            }
            (Expr::Call(function, arguments), _) if function == "lookup" && arguments.len() > 1 => {
                self.expression(&arguments[0], module, &[&[arguments[1].as_text()], path].concat())
                    || arguments.get(2).is_some_and(|default| self.expression(default, module, path))
            }
            _ => operands(expr).into_iter().any(|operand| self.expression(operand, module, &[])),
        }
    }

    fn reference(&mut self, names: &[Step<'a>], module: Option<usize>) -> bool {
        match (names, module) {
            ([Some("dependency"), _, Some("outputs"), path @ ..], _) => self.output(path),
            (_, None) => false,
            ([Some("local"), Some(name), path @ ..], Some(at)) => {
                self.known.modules[at].local(name).is_some_and(|(_, local)| self.expression(&local.value, module, path))
            }
            ([Some("var"), path @ ..], Some(at)) => self.variable(at, path),
            ([Some("module"), Some(name), path @ ..], Some(at)) => self.call(at, name, path),
            ([Some("data"), Some(kind), Some(name), path @ ..], Some(at)) => match Reader::of(kind) {
                Some(reader) => self.state(reader, path),
                None => self.object(at, "data", [kind, name], path),
            },
            ([Some(kind), Some(name), path @ ..], Some(at)) => self.object(at, "resource", [kind, name], path),
            _ => false,
        }
    }

    /// An instance's key can come first.
    fn state(&mut self, reader: Reader, path: &[Step<'a>]) -> bool {
        let holds_outputs = |step: &Step<'_>| step.is_some_and(|name| reader.attributes().contains(&name));
        match path.iter().take(2).position(holds_outputs) {
            Some(at) => self.output(&path[at + 1..]),
            None => path.len() < 2 && self.output(&[]),
        }
    }

    fn variable(&mut self, module: usize, path: &[Step<'a>]) -> bool {
        let SensitiveOutputs { modules, inputs, calls, .. } = self.known;
        let [Some(name), rest @ ..] = path else { return false };
        let mut callers = calls.get(&modules[module].dir).into_iter().flatten();
        self.by_name(inputs, path)
            || callers.any(|(at, call)| call.value(name).is_some_and(|given| self.expression(given, Some(*at), rest)))
    }

    /// Of a remote module, only an output that bears an argument's name is followed.
    fn call(&mut self, module: usize, name: &str, path: &[Step<'a>]) -> bool {
        let modules = &self.known.modules;
        let mut calls = modules[module].named("module", &[name]).into_iter().map(|(_, call)| call);
        let Some(call) = calls.find(|call| call.attribute("source").is_some()) else { return false };
        let Some(dir) = modules[module].local_source(call) else { return self.arguments(module, call, path) };
        let (wanted, rest) = past_key(call, path);
        for (at, called) in modules.iter().enumerate().filter(|(_, called)| called.dir == dir) {
            let outputs = called.blocks("output").map(|(_, output)| output);
            let outputs = outputs.filter(|output| wanted.is_none_or(|wanted| wanted == output.label()));
            if outputs.filter_map(|output| output.value("value")).any(|value| self.expression(value, Some(at), rest)) {
                return true;
            }
        }
        false
    }

    fn object(&mut self, module: usize, kind: &str, labels: [&str; 2], path: &[Step<'a>]) -> bool {
        let blocks = self.known.modules[module].named(kind, &labels);
        blocks.into_iter().any(|(_, block)| self.arguments(module, block, path))
    }

    fn arguments(&mut self, module: usize, block: &'a Block, path: &[Step<'a>]) -> bool {
        let (wanted, rest) = past_key(block, path);
        let written = match wanted {
            Some("output") if block.label() == "terraform_data" => block.expressions("input"),
            Some(name) => block.expressions(name),
            None => block.all_attributes().into_iter().map(|attribute| &attribute.value).collect(),
        };
        written.into_iter().any(|expr| self.expression(expr, Some(module), rest))
    }
}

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

/// The attribute of one of `block`'s instances that `path` leads to, and the steps after that.
fn past_key<'p, 'a>(block: &Block, path: &'p [Step<'a>]) -> (Step<'a>, &'p [Step<'a>]) {
    let is_repeated = block.attribute("count").or(block.attribute("for_each")).is_some();
    match path.get(usize::from(is_repeated)..) {
        Some([attribute, rest @ ..]) => (*attribute, rest),
        _ => (None, &[]),
    }
}
