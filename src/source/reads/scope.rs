//! Evaluates an expression as far as the source allows, following locals, variables and the outputs of local modules. A
//! root's variables can be anything, unless the caller gives their values.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use compact_str::CompactString;

use super::value::{ANY_TEXT, PossibleValues, ROOT_DIR};
use crate::hcl::{Block, Expr, For};
use crate::source::kinds::VALUES_FILE;
use crate::source::module::{Dialect, Module};
use crate::source::path;
use crate::source::tree::Tree;

/// The most subexpressions that are evaluated for one expression, counting all that it refers to. Any further
/// subexpression counts as unknown.
const MAX_STEPS: usize = 20_000;
/// Frames that nest deeper than this are assumed to call each other in a circle.
const MAX_FRAME_DEPTH: usize = 32;

/// The context in which references are looked up: one call of a module, one file of a Terragrunt unit, or one template.
pub struct EvalFrame<'a> {
    pub tree: &'a Tree,
    /// The directory of the module or file.
    pub dir: &'a str,
    pub(super) kind: FrameKind<'a>,
    /// The values that were given or have been evaluated so far, under keys such as `local.name` and `var.name`.
    cache: RefCell<HashMap<String, PossibleValues>>,
    /// The number of subexpressions evaluated for the current expression. Inner frames share the counter.
    steps_taken: Rc<Cell<usize>>,
    /// The number of frames that led to this frame.
    depth: usize,
    /// The value of `terraform.workspace`.
    workspace: PossibleValues,
}

/// The kind of source that a frame evaluates.
pub enum FrameKind<'a> {
    /// A module. `caller` holds the calling frame and the name of the `module` block there. Without a caller, the
    /// module's variables are unknown unless they are given.
    Module { module: &'a Module<'a>, caller: Option<(&'a EvalFrame<'a>, &'a str)> },
    /// A Terragrunt file that is evaluated for the unit in the directory `unit`. `here` is what `get_terragrunt_dir()`
    /// returns, which for an included file is the unit's directory.
    Unit { unit: &'a str, here: &'a str, syntax: &'a Block },
    /// A template, with the object of variables that `templatefile` passes to it.
    Template { variables: PossibleValues },
}

/// A position within a frame, which adds the names that the enclosing block and loops define.
#[derive(Clone)]
pub struct EvalScope<'a> {
    pub frame: &'a EvalFrame<'a>,
    /// The block whose `for_each` defines `each`.
    block: Option<&'a Block>,
    /// The variables of the enclosing `for` expressions and `dynamic` blocks, innermost last.
    bindings: Vec<(CompactString, PossibleValues)>,
}

/// One step after the start of a reference: `.name` or `[index]`, or else the splat `[*]`.
enum AccessStep {
    Key(PossibleValues),
    Splat,
}

impl<'a> EvalFrame<'a> {
    pub fn new(tree: &'a Tree, dir: &'a str, kind: FrameKind<'a>) -> Self {
        Self {
            tree,
            dir,
            kind,
            cache: RefCell::default(),
            steps_taken: Rc::default(),
            depth: 0,
            workspace: PossibleValues::any_name(),
        }
    }

    /// Sets the variables and the workspace of a root, where they are known at least in part.
    pub fn with_root_values(self, variables: Vec<(&str, PossibleValues)>, workspace: PossibleValues) -> Self {
        self.cache.borrow_mut().extend(variables.into_iter().map(|(name, value)| (format!("var.{name}"), value)));
        Self { workspace, ..self }
    }

    /// The frame of a module or file that this frame leads into. Returns `None` if frames nest so deeply that they
    /// probably form a circle.
    pub fn inner(&self, dir: &'a str, place: FrameKind<'a>) -> Option<Self> {
        if self.depth >= MAX_FRAME_DEPTH {
            return None;
        }
        let workspace = self.workspace.clone();
        Some(Self {
            steps_taken: Rc::clone(&self.steps_taken),
            depth: self.depth + 1,
            workspace,
            ..Self::new(self.tree, dir, place)
        })
    }

    /// The scope for the expressions of `block`, or for expressions that cannot use `each`.
    pub fn scope(&'a self, block: Option<&'a Block>) -> EvalScope<'a> {
        EvalScope { frame: self, block, bindings: Vec::new() }
    }

    /// Evaluates a named value once, and caches it. A value that refers to itself sees itself as unknown.
    pub(super) fn cached(&self, name: String, compute: impl FnOnce() -> PossibleValues) -> PossibleValues {
        if let Some(value) = self.cache.borrow().get(&name) {
            return value.clone();
        }
        self.cache.borrow_mut().insert(name.clone(), PossibleValues::any());
        let value = compute().unknown_if_too_large();
        self.cache.borrow_mut().insert(name, value.clone());
        value
    }

    /// The values that `blocks`, such as a block and its overrides, give an argument. Returns `None` if no block sets
    /// it.
    fn argument<'b>(&self, blocks: impl IntoIterator<Item = &'b Block>, name: &str) -> Option<PossibleValues> {
        let value = |block: &Block| Some(self.scope(Some(block)).eval(block.value(name)?));
        let values: Vec<PossibleValues> = blocks.into_iter().filter_map(value).collect();
        if values.is_empty() { None } else { Some(PossibleValues::one_of(values)) }
    }

    pub(super) fn local(&self, name: &str) -> PossibleValues {
        self.cached(format!("local.{name}"), || {
            let value = match &self.kind {
                FrameKind::Module { module, .. } => {
                    self.argument(module.blocks("locals").map(|(_, block)| block), name)
                }
                FrameKind::Unit { syntax, .. } => self.argument(syntax.blocks("locals"), name),
                FrameKind::Template { .. } => None,
            };
            value.unwrap_or_else(PossibleValues::any)
        })
    }

    /// The value of `values.NAME`, which a stack gives to a unit that it generates.
    fn stack_value(&self, name: &str) -> Option<PossibleValues> {
        let FrameKind::Unit { unit, .. } = self.kind else { return None };
        self.argument(self.tree.syntax(&path::join(unit, VALUES_FILE)), name)
    }

    /// The value of `var.NAME`. In a called module, that may be the caller's argument or the default.
    fn variable(&self, name: &str) -> PossibleValues {
        let FrameKind::Module { module, caller: Some((caller, call)) } = &self.kind else {
            return self.cache.borrow().get(&format!("var.{name}")).cloned().unwrap_or_else(PossibleValues::any);
        };
        self.cached(format!("var.{name}"), || {
            let declared = self.blocks("variable", &[name]);
            let has_default =
                |kind: &Expr| matches!(kind, Expr::Call(name, given) if name == "optional" && given.len() > 1);
            let type_adds_defaults =
                declared.iter().filter_map(|block| block.value("type")).any(|kind| kind.any(has_default));
            if type_adds_defaults || !module.unparsable_files.is_empty() {
                return PossibleValues::any();
            }
            let given = caller.argument(caller.blocks("module", &[call]), name);
            PossibleValues::one_of(given.into_iter().chain(self.argument(declared, "default")))
        })
    }

    /// The module's blocks with this kind and these labels. Override files can make that more than one.
    fn blocks(&self, kind: &str, labels: &[&str]) -> Vec<&'a Block> {
        let FrameKind::Module { module, .. } = &self.kind else { return Vec::new() };
        module.blocks_named(kind, labels).into_iter().map(|(_, block)| block).collect()
    }

    /// The value of `module.CALL.NAME`, if the call is to a local module.
    fn output(&self, call: &str, name: &str) -> Option<PossibleValues> {
        let FrameKind::Module { module, .. } = &self.kind else { return None };
        let [block] = self.blocks("module", &[call])[..] else { return None };
        let called = Module::load(self.tree, &self.tree.real_path(&module.local_source(block)?), Dialect::Either);
        let frame = self.inner(&called.dir, FrameKind::Module { module: &called, caller: Some((self, call)) })?;
        frame.argument(frame.blocks("output", &[name]), "value")
    }

    /// A Terragrunt file as the object that `read_terragrunt_config` or an exposed `include` gives. Only its locals are
    /// evaluated, and its other members are unknown.
    pub(super) fn unit_file(&self, file: &str, here: &str) -> Option<PossibleValues> {
        let FrameKind::Unit { unit, .. } = self.kind else { return None };
        let syntax = self.tree.syntax(file)?;
        let frame = self.inner(path::parent(file), FrameKind::Unit { unit, here, syntax })?;
        let locals = syntax.blocks("locals").flat_map(|block| &block.attributes);
        let locals = PossibleValues::Object(
            locals.map(|local| (PossibleValues::text(&local.name), frame.local(&local.name))).collect(),
        );
        let others =
            syntax.attributes.iter().map(|other| &other.name).chain(syntax.blocks.iter().map(|block| &block.kind));
        let unknown =
            others.filter(|name| *name != "locals").map(|name| (PossibleValues::text(name), PossibleValues::any()));
        Some(PossibleValues::Object(unknown.chain([(PossibleValues::text("locals"), locals)]).collect()))
    }
}

impl EvalScope<'_> {
    /// Every value that `expr` may have. Each call starts with a fresh budget of steps.
    pub fn evaluate(&self, expr: &Expr) -> PossibleValues {
        self.frame.steps_taken.set(0);
        self.eval(expr).unknown_if_too_large()
    }

    /// The scope for the body of a `for` expression over `collection`.
    pub fn in_loop(&self, each: &For, collection: &PossibleValues) -> Self {
        let mut inner = self.clone();
        inner.bindings.extend(each.key_name.clone().map(|name| (name, collection.keys())));
        inner.bindings.push((each.value_name.clone(), collection.elements()));
        inner
    }

    /// The scope for the content of a `dynamic` block, in which its iterator is defined.
    pub fn in_dynamic(&self, block: &Block) -> Self {
        let name = match block.value("iterator") {
            Some(Expr::Reference(names)) => names[0].clone(),
            _ => block.label().into(),
        };
        let mut inner = self.clone();
        inner.bindings.push((
            name,
            iterator_object(&block.value("for_each").map_or_else(PossibleValues::any, |each| self.evaluate(each))),
        ));
        inner
    }

    /// Evaluates a subexpression within the budget of the current [`Self::evaluate`].
    pub(super) fn eval(&self, expr: &Expr) -> PossibleValues {
        let steps = &self.frame.steps_taken;
        if steps.replace(steps.get() + 1) > MAX_STEPS {
            return PossibleValues::any();
        }
        match expr {
            Expr::Null => PossibleValues::nothing(),
            Expr::Bool(flag) => PossibleValues::text(&flag.to_string()),
            Expr::Number(digits) => PossibleValues::text(digits),
            Expr::Text(text) => PossibleValues::text(text),
            Expr::Template(parts) => {
                parts.iter().fold(PossibleValues::text(""), |text, part| text.concat(&self.eval(part)))
            }
            Expr::List(items) => PossibleValues::list(PossibleValues::one_of(items.iter().map(|item| self.eval(item)))),
            Expr::Object(members) => {
                PossibleValues::Object(members.iter().map(|(key, value)| (self.eval(key), self.eval(value))).collect())
            }
            Expr::Reference(names) => self.eval_reference(names, &[]),
            Expr::Call(name, arguments) => self.eval_call(name, arguments).unwrap_or_else(PossibleValues::any),
            Expr::For(each) => self.eval_for(each),
            Expr::Other(operator, operands) => match (operator.as_str(), &operands[..]) {
                (".", [Expr::Reference(names), rest @ ..]) => self.eval_reference(names, rest),
                (".", [start, rest @ ..]) => follow_steps(self.eval(start), &self.eval_steps(rest)),
                ("?", [_, branches @ ..]) => PossibleValues::one_of(branches.iter().map(|branch| self.eval(branch))),
                ("...", [list]) => self.eval(list).elements(),
                // Every other operator gives a number or a bool.
                _ => PossibleValues::any_name(),
            },
            Expr::Unparsed(_) => PossibleValues::any(),
        }
    }

    fn eval_for(&self, each: &For) -> PossibleValues {
        let inner = self.in_loop(each, &self.eval(&each.collection));
        let value = inner.eval(&each.value).unknown_if_too_large();
        match &each.key {
            Some(key) => PossibleValues::Object(
                [(inner.eval(key), if each.is_grouped { PossibleValues::list(value) } else { value })].into(),
            ),
            None => PossibleValues::list(value),
        }
    }

    fn eval_steps(&self, written: &[Expr]) -> Vec<AccessStep> {
        let step = |step: &Expr| match step {
            Expr::Other(name, operands) if operands.is_empty() && name == "*" => AccessStep::Splat,
            Expr::Other(name, operands) if operands.is_empty() => AccessStep::Key(PossibleValues::text(name)),
            index => AccessStep::Key(self.eval(index)),
        };
        written.iter().map(step).collect()
    }

    /// Evaluates a reference. In `local.a[0].b`, `names` holds `local.a`, and `rest` holds `[0]` and `.b`.
    fn eval_reference(&self, names: &[CompactString], rest: &[Expr]) -> PossibleValues {
        let mut steps: Vec<AccessStep> =
            names[1..].iter().map(|name| AccessStep::Key(PossibleValues::text(name))).collect();
        steps.extend(self.eval_steps(rest));
        match self.reference_start(&names[0], &steps) {
            Some((value, used)) => follow_steps(value, &steps[used..]),
            None => PossibleValues::any(),
        }
    }

    /// The value that a reference starts from, and how many of `steps` were used to name that value. For `local.a.b`,
    /// these are the value of `local.a` and 1.
    fn reference_start(&self, first: &str, steps: &[AccessStep]) -> Option<(PossibleValues, usize)> {
        let frame = self.frame;
        if let Some((_, value)) = self.bindings.iter().rfind(|(name, _)| name == first) {
            return Some((value.clone(), 0));
        }
        if let FrameKind::Template { variables } = &frame.kind {
            return Some((variables.at(&PossibleValues::text(first)), 0));
        }
        let name = |at: usize| if let AccessStep::Key(key) = steps.get(at)? { key.exact_text() } else { None };
        // With `count` or `for_each`, an instance key comes before the attribute.
        let attribute_at = |blocks: &[&Block], at: usize| {
            let repeats = blocks.iter().any(|block| block.value("count").or(block.value("for_each")).is_some());
            if repeats && matches!(steps.get(at)?, AccessStep::Splat) { None } else { Some(at + usize::from(repeats)) }
        };
        Some(match (first, name(0)?) {
            ("path", "module") => (PossibleValues::in_repository(frame.dir), 1),
            ("path", "root") => (PossibleValues::text("."), 1),
            ("path", "cwd") => (PossibleValues::text(&format!("{ROOT_DIR}.")), 1),
            ("terraform" | "tofu", "workspace") => (frame.workspace.clone(), 1),
            ("count", "index") => (PossibleValues::any_name(), 1),
            ("each", _) => (iterator_object(&frame.scope(None).eval(self.block?.value("for_each")?)), 0),
            ("local", local) => (frame.local(local), 1),
            ("var", variable) => (frame.variable(variable), 1),
            ("include", label) => self.included_config(label)?,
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

    /// The file that `include.LABEL` refers to, and the number of steps that name it: 0 if the block has no label.
    fn included_config(&self, label: &str) -> Option<(PossibleValues, usize)> {
        let FrameKind::Unit { here, syntax, .. } = self.frame.kind else { return None };
        let block = syntax.blocks("include").find(|block| block.labels.is_empty() || block.label() == label)?;
        let config = self.frame.cached(format!("include.{label}"), || {
            let file = block.value("path").and_then(|file| self.exact_path(file));
            file.and_then(|file| self.frame.unit_file(&file, here)).unwrap_or_else(PossibleValues::any)
        });
        Some((config, block.labels.len()))
    }
}

/// The object with `key` and `value` that `each`, or the iterator of a `dynamic` block, stands for.
fn iterator_object(collection: &PossibleValues) -> PossibleValues {
    PossibleValues::Object(
        [(PossibleValues::text("key"), collection.keys()), (PossibleValues::text("value"), collection.elements())]
            .into(),
    )
}

/// Applies the attribute accesses, indexes and splats in `steps` to `value`.
fn follow_steps(mut value: PossibleValues, steps: &[AccessStep]) -> PossibleValues {
    for (at, step) in steps.iter().enumerate() {
        match step {
            AccessStep::Key(key) => value = value.at(key),
            // An index after a splat applies to each element after `[*]`, but to the list after `.*`. The two spellings
            // are not told apart here, so both results are possible.
            AccessStep::Splat => {
                let element = follow_steps(value.flattened(), &steps[at + 1..]);
                let is_unknown = element.texts().any(|text| text.contains(ANY_TEXT));
                return if is_unknown {
                    PossibleValues::any()
                } else {
                    PossibleValues::one_of([PossibleValues::list(element.clone()), element])
                };
            }
        }
    }
    value
}
