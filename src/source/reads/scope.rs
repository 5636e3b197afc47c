//! Evaluates an expression as far as the source allows. A root's variables can be anything.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use compact_str::CompactString;

use super::value::{ANY, ROOT, Value};
use crate::source::kinds::VALUES_FILE;
use crate::source::module::{Dialect, Module};
use crate::source::path;
use crate::source::syntax::{Block, Expr, For};
use crate::source::tree::Tree;

/// For one expression, with all that it refers to. What comes after is unknown.
const MOST_STEPS: usize = 20_000;
const DEEPEST_FRAME: usize = 32;

/// One module as one block calls it, one file of a Terragrunt unit, or one template.
pub struct Frame<'a> {
    pub tree: &'a Tree,
    /// Of the module or file.
    pub dir: &'a str,
    pub(super) place: Place<'a>,
    /// Its locals and variables, as they are asked for.
    known: RefCell<HashMap<String, Value>>,
    steps: Rc<Cell<usize>>,
    depth: usize,
    workspace: Value,
}

pub enum Place<'a> {
    /// `caller` has the name of its `module` block. Without one, its variables are unknown.
    Module {
        module: &'a Module<'a>,
        caller: Option<(&'a Frame<'a>, &'a str)>,
    },
    /// `here` is what Terragrunt takes for the file's directory: for an included one, the unit's.
    Unit {
        unit: &'a str,
        here: &'a str,
        syntax: &'a Block,
    },
    Template {
        variables: Value,
    },
}

/// A place in a frame.
#[derive(Clone)]
pub struct Scope<'a> {
    pub frame: &'a Frame<'a>,
    /// The block whose `for_each` gives `each`.
    block: Option<&'a Block>,
    /// The names of the loops around it, innermost last.
    bindings: Vec<(CompactString, Value)>,
}

enum Step {
    Key(Value),
    Splat,
}

impl<'a> Frame<'a> {
    pub fn new(tree: &'a Tree, dir: &'a str, place: Place<'a>) -> Self {
        Self { tree, dir, place, known: RefCell::default(), steps: Rc::default(), depth: 0, workspace: Value::plain() }
    }

    /// For a root whose variables and workspace are known, at least in part.
    pub fn given(self, variables: Vec<(&str, Value)>, workspace: Value) -> Self {
        self.known.borrow_mut().extend(variables.into_iter().map(|(name, value)| (format!("var.{name}"), value)));
        Self { workspace, ..self }
    }

    /// One that an expression of this frame leads into. `None` where they go round in a circle.
    pub fn inner(&self, dir: &'a str, place: Place<'a>) -> Option<Self> {
        if self.depth >= DEEPEST_FRAME {
            return None;
        }
        let workspace = self.workspace.clone();
        Some(Self {
            steps: Rc::clone(&self.steps),
            depth: self.depth + 1,
            workspace,
            ..Self::new(self.tree, dir, place)
        })
    }

    pub fn scope(&'a self, block: Option<&'a Block>) -> Scope<'a> {
        Scope { frame: self, block, bindings: Vec::new() }
    }

    /// What refers to itself is unknown.
    pub(super) fn remember(&self, name: String, work_out: impl FnOnce() -> Value) -> Value {
        if let Some(value) = self.known.borrow().get(&name) {
            return value.clone();
        }
        self.known.borrow_mut().insert(name.clone(), Value::any());
        let value = work_out().bounded();
        self.known.borrow_mut().insert(name, value.clone());
        value
    }

    /// Of a block and its overrides. `None` where none of them sets it.
    fn argument<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>, name: &str) -> Option<Value> {
        let value = |block: &Block| Some(self.scope(Some(block)).eval(block.value(name)?));
        let values: Vec<Value> = blocks.into_iter().filter_map(value).collect();
        if values.is_empty() { None } else { Some(Value::one_of(values)) }
    }

    pub(super) fn local(&self, name: &str) -> Value {
        self.remember(format!("local.{name}"), || {
            let value = match &self.place {
                Place::Module { module, .. } => self.argument(module.blocks("locals").map(|(_, block)| block), name),
                Place::Unit { syntax, .. } => self.argument(syntax.blocks("locals"), name),
                Place::Template { .. } => None,
            };
            value.unwrap_or_else(Value::any)
        })
    }

    /// One that a stack has given the unit that it generated.
    fn stack_value(&self, name: &str) -> Option<Value> {
        let Place::Unit { unit, .. } = self.place else { return None };
        self.argument(self.tree.syntax(&path::join(unit, VALUES_FILE)), name)
    }

    fn variable(&self, name: &str) -> Value {
        let Place::Module { module, caller: Some((caller, call)) } = &self.place else {
            return self.known.borrow().get(&format!("var.{name}")).cloned().unwrap_or_else(Value::any);
        };
        self.remember(format!("var.{name}"), || {
            let declared = self.blocks("variable", &[name]);
            let has_default =
                |kind: &Expr| matches!(kind, Expr::Call(name, given) if name == "optional" && given.len() > 1);
            let fills_in = declared.iter().filter_map(|block| block.value("type")).any(|kind| kind.any(has_default));
            if fills_in || !module.unreadable.is_empty() {
                return Value::any();
            }
            let given = caller.argument(caller.blocks("module", &[call]), name);
            Value::one_of(given.into_iter().chain(self.argument(declared, "default")))
        })
    }

    fn blocks(&self, kind: &str, labels: &[&str]) -> Vec<&'a Block> {
        let Place::Module { module, .. } = &self.place else { return Vec::new() };
        module.named(kind, labels).into_iter().map(|(_, block)| block).collect()
    }

    fn output(&self, call: &str, name: &str) -> Option<Value> {
        let Place::Module { module, .. } = &self.place else { return None };
        let [block] = self.blocks("module", &[call])[..] else { return None };
        let called = Module::load(self.tree, &self.tree.real(&module.local_source(block)?), Dialect::Either);
        let frame = self.inner(&called.dir, Place::Module { module: &called, caller: Some((self, call)) })?;
        frame.argument(frame.blocks("output", &[name]), "value")
    }

    /// A Terragrunt file, as `read_terragrunt_config` and an exposed `include` give it.
    pub(super) fn unit_file(&self, file: &str, here: &str) -> Option<Value> {
        let Place::Unit { unit, .. } = self.place else { return None };
        let syntax = self.tree.syntax(file)?;
        let frame = self.inner(path::parent(file), Place::Unit { unit, here, syntax })?;
        let locals = syntax.blocks("locals").flat_map(|block| &block.attributes);
        let locals = Value::Object(locals.map(|local| (Value::text(&local.name), frame.local(&local.name))).collect());
        let others =
            syntax.attributes.iter().map(|other| &other.name).chain(syntax.blocks.iter().map(|block| &block.kind));
        let unknown = others.filter(|name| *name != "locals").map(|name| (Value::text(name), Value::any()));
        Some(Value::Object(unknown.chain([(Value::text("locals"), locals)]).collect()))
    }
}

impl Scope<'_> {
    pub fn evaluate(&self, expr: &Expr) -> Value {
        self.frame.steps.set(0);
        self.eval(expr).bounded()
    }

    pub fn in_loop(&self, each: &For, collection: &Value) -> Self {
        let mut inner = self.clone();
        inner.bindings.extend(each.key_name.clone().map(|name| (name, collection.keys())));
        inner.bindings.push((each.value_name.clone(), collection.elements()));
        inner
    }

    pub fn in_dynamic(&self, block: &Block) -> Self {
        let name = match block.value("iterator") {
            Some(Expr::Reference(names)) => names[0].clone(),
            _ => block.label().into(),
        };
        let mut inner = self.clone();
        inner
            .bindings
            .push((name, iterator(&block.value("for_each").map_or_else(Value::any, |each| self.evaluate(each)))));
        inner
    }

    pub(super) fn eval(&self, expr: &Expr) -> Value {
        let steps = &self.frame.steps;
        if steps.replace(steps.get() + 1) > MOST_STEPS {
            return Value::any();
        }
        match expr {
            Expr::Null => Value::nothing(),
            Expr::Bool(flag) => Value::text(&flag.to_string()),
            Expr::Number(digits) => Value::text(digits),
            Expr::Text(text) => Value::text(text),
            Expr::Template(parts) => {
                parts.iter().fold(Value::text(""), |text, part| text.followed_by(&self.eval(part)))
            }
            Expr::List(items) => Value::list(Value::one_of(items.iter().map(|item| self.eval(item)))),
            Expr::Object(members) => {
                Value::Object(members.iter().map(|(key, value)| (self.eval(key), self.eval(value))).collect())
            }
            Expr::Reference(names) => self.reference(names, &[]),
            Expr::Call(name, arguments) => self.call(name, arguments).unwrap_or_else(Value::any),
            Expr::For(each) => self.repeat(each),
            Expr::Other(operator, operands) => match (operator.as_str(), &operands[..]) {
                (".", [Expr::Reference(names), rest @ ..]) => self.reference(names, rest),
                (".", [start, rest @ ..]) => follow(self.eval(start), &self.steps(rest)),
                ("?", [_, branches @ ..]) => Value::one_of(branches.iter().map(|branch| self.eval(branch))),
                ("...", [list]) => self.eval(list).elements(),
                // A number, or true or false.
                _ => Value::plain(),
            },
            Expr::Unparsed(_) => Value::any(),
        }
    }

    fn repeat(&self, each: &For) -> Value {
        let inner = self.in_loop(each, &self.eval(&each.collection));
        let value = inner.eval(&each.value).bounded();
        match &each.key {
            Some(key) => {
                Value::Object([(inner.eval(key), if each.is_grouped { Value::list(value) } else { value })].into())
            }
            None => Value::list(value),
        }
    }

    fn steps(&self, written: &[Expr]) -> Vec<Step> {
        let step = |step: &Expr| match step {
            Expr::Other(name, operands) if operands.is_empty() && name == "*" => Step::Splat,
            Expr::Other(name, operands) if operands.is_empty() => Step::Key(Value::text(name)),
            index => Step::Key(self.eval(index)),
        };
        written.iter().map(step).collect()
    }

    fn reference(&self, names: &[CompactString], rest: &[Expr]) -> Value {
        let mut steps: Vec<Step> = names[1..].iter().map(|name| Step::Key(Value::text(name))).collect();
        steps.extend(self.steps(rest));
        match self.start_of(&names[0], &steps) {
            Some((value, used)) => follow(value, &steps[used..]),
            None => Value::any(),
        }
    }

    /// What a reference starts with, and how many of its steps name that.
    fn start_of(&self, first: &str, steps: &[Step]) -> Option<(Value, usize)> {
        let frame = self.frame;
        if let Some((_, value)) = self.bindings.iter().rfind(|(name, _)| name == first) {
            return Some((value.clone(), 0));
        }
        if let Place::Template { variables } = &frame.place {
            return Some((variables.at(&Value::text(first)), 0));
        }
        let name = |at: usize| if let Step::Key(key) = steps.get(at)? { key.exact() } else { None };
        // A block that repeats has a key before its attribute.
        let attribute_at = |blocks: &[&Block], at: usize| {
            let repeats = blocks.iter().any(|block| block.value("count").or(block.value("for_each")).is_some());
            if repeats && matches!(steps.get(at)?, Step::Splat) { None } else { Some(at + usize::from(repeats)) }
        };
        Some(match (first, name(0)?) {
            ("path", "module") => (Value::in_repository(frame.dir), 1),
            ("path", "root") => (Value::text("."), 1),
            ("path", "cwd") => (Value::text(&format!("{ROOT}.")), 1),
            ("terraform" | "tofu", "workspace") => (frame.workspace.clone(), 1),
            ("count", "index") => (Value::plain(), 1),
            ("each", _) => (iterator(&frame.scope(None).eval(self.block?.value("for_each")?)), 0),
            ("local", local) => (frame.local(local), 1),
            ("var", variable) => (frame.variable(variable), 1),
            ("include", label) => self.included(label)?,
            ("values", name) => (frame.stack_value(name)?, 1),
            ("module", call) => {
                let at = attribute_at(&frame.blocks("module", &[call]), 1)?;
                (frame.output(call, name(at)?)?, at + 1)
            }
            (_, second) => {
                let (blocks, at) = match first {
                    "data" => (frame.blocks("data", &[second, name(1)?]), 2),
                    _ => (frame.blocks("resource", &[first, second]), 1),
                };
                let at = attribute_at(&blocks, at)?;
                (frame.argument(blocks, name(at)?)?, at + 1)
            }
        })
    }

    fn included(&self, label: &str) -> Option<(Value, usize)> {
        let Place::Unit { here, syntax, .. } = self.frame.place else { return None };
        let block = syntax.blocks("include").find(|block| block.labels.is_empty() || block.label() == label)?;
        let config = self.frame.remember(format!("include.{label}"), || {
            let file = block.value("path").and_then(|file| self.exact_path(file));
            file.and_then(|file| self.frame.unit_file(&file, here)).unwrap_or_else(Value::any)
        });
        Some((config, block.labels.len()))
    }
}

fn iterator(collection: &Value) -> Value {
    Value::Object([(Value::text("key"), collection.keys()), (Value::text("value"), collection.elements())].into())
}

fn follow(mut value: Value, steps: &[Step]) -> Value {
    for (at, step) in steps.iter().enumerate() {
        match step {
            Step::Key(key) => value = value.at(key),
            // Whether an index after it is into each element or into the list depends on how it is spelled.
            Step::Splat => {
                let element = follow(value.flattened(), &steps[at + 1..]);
                let is_unknown = element.texts().any(|text| text.contains(ANY));
                return if is_unknown { Value::any() } else { Value::one_of([Value::list(element.clone()), element]) };
            }
        }
    }
    value
}
