//! Evaluates an expression as far as the source allows, following locals, variables and the outputs of local modules. A
//! root's variables can be anything, unless the caller gives their values.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::value::{ANY_TEXT, PossibleValues, ROOT_DIR};
use crate::hcl::{Accessor, Block, Expr, For, LoopRole, Reference, Referent, Scope};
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
    /// The variables of the enclosing `for` expressions and `dynamic` blocks.
    pub(super) names: Scope<'a>,
    /// The collection that each of those loops runs over, outermost first.
    collections: Vec<PossibleValues>,
}

/// An [`Accessor`] after evaluation: the keys that `.name` or `[index]` may select, or else the splat `[*]`.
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
        EvalScope { frame: self, block, names: Scope::default(), collections: Vec::new() }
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

impl<'a> EvalScope<'a> {
    /// Every value that `expr` may have. Each call starts with a fresh budget of steps.
    pub fn evaluate(&self, expr: &Expr) -> PossibleValues {
        self.frame.steps_taken.set(0);
        self.eval(expr).unknown_if_too_large()
    }

    /// The scope for the body of a `for` expression over `collection`.
    pub fn in_for(&self, each: &'a For, collection: PossibleValues) -> Self {
        self.in_loop(self.names.in_for(each), collection)
    }

    /// The scope for the content of a `dynamic` block, in which its iterator is defined.
    pub fn in_dynamic(&self, block: &'a Block) -> Self {
        let collection = block.value("for_each").map_or_else(PossibleValues::any, |each| self.evaluate(each));
        self.in_loop(self.names.in_block(block), collection)
    }

    fn in_loop(&self, names: Scope<'a>, collection: PossibleValues) -> Self {
        Self { names, collections: [&self.collections[..], &[collection]].concat(), ..*self }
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
            Expr::Reference(reference) => self.eval_reference(reference).unwrap_or_else(PossibleValues::any),
            Expr::Access(start, steps) => follow_steps(self.eval(start), &self.eval_steps(steps)),
            Expr::Call(name, arguments) => self.eval_call(name, arguments).unwrap_or_else(PossibleValues::any),
            Expr::For(each) => self.eval_for(each),
            Expr::ExpandedArgument(list) => self.eval(list).elements(),
            Expr::Conditional(choice) => {
                PossibleValues::one_of([self.eval(&choice.when_true), self.eval(&choice.when_false)])
            }
            // An operator gives a number or a bool.
            Expr::Unary(..) | Expr::Binary(..) => PossibleValues::any_name(),
            Expr::Unparsed(_) => PossibleValues::any(),
        }
    }

    fn eval_for(&self, each: &For) -> PossibleValues {
        let inner = self.in_for(each, self.eval(&each.collection));
        let value = inner.eval(&each.value).unknown_if_too_large();
        match &each.key {
            Some(key) => PossibleValues::Object(
                [(inner.eval(key), if each.is_grouped { PossibleValues::list(value) } else { value })].into(),
            ),
            None => PossibleValues::list(value),
        }
    }

    fn eval_steps(&self, written: &[Accessor]) -> Vec<AccessStep> {
        let step = |step: &Accessor| match step {
            Accessor::Attribute(name) => AccessStep::Key(PossibleValues::text(name)),
            Accessor::Index(index) => AccessStep::Key(self.eval(index)),
            Accessor::Splat => AccessStep::Splat,
        };
        written.iter().map(step).collect()
    }

    /// The values that a reference may have, or `None` if the source does not tell.
    fn eval_reference(&self, reference: &Reference) -> Option<PossibleValues> {
        let (frame, resolved) = (self.frame, self.names.resolve(reference));
        if let FrameKind::Template { variables } = &frame.kind
            && !matches!(resolved.referent, Referent::Loop(_))
        {
            let variable = variables.at(&PossibleValues::text(&reference.root));
            return Some(follow_steps(variable, &self.eval_steps(&reference.steps)));
        }
        let steps = self.eval_steps(resolved.rest);
        let all_steps = &steps[..];
        let argument = |kind, labels: [&str; 2]| {
            let blocks = frame.blocks(kind, &labels);
            let (name, rest) = split_attribute(&blocks, all_steps)?;
            Some((frame.argument(blocks, name)?, rest))
        };
        // A referent that is too large to evaluate whole, such as a resource, also uses the step that names its member.
        let (value, steps_left) = match resolved.referent {
            Referent::Local(name) => (frame.local(name), all_steps),
            Referent::Variable(name) => (frame.variable(name), all_steps),
            Referent::ModuleCall(call) => {
                let (name, rest) = split_attribute(&frame.blocks("module", &[call]), all_steps)?;
                (frame.output(call, name)?, rest)
            }
            Referent::Resource(labels) => argument("resource", labels)?,
            Referent::DataSource(labels) => argument("data", labels)?,
            Referent::StateReader(reader, name) => argument("data", [reader.kind(), name])?,
            Referent::Each => {
                let block = self.block?;
                // An override file can give the block another `for_each`.
                let labels = Vec::from_iter(block.labels.iter().map(|label| label.as_str()));
                let others =
                    frame.blocks(&block.kind, &labels).into_iter().filter(|other| !std::ptr::eq(*other, block));
                let collections = Vec::from_iter(others.chain([block]).filter_map(|block| block.value("for_each")));
                if collections.is_empty() {
                    return None;
                }
                let collection = PossibleValues::one_of(collections.iter().map(|each| frame.scope(None).eval(each)));
                (loop_value(LoopRole::Iterator, &collection), all_steps)
            }
            Referent::Loop(variable) => (loop_value(variable.role, &self.collections[variable.depth]), all_steps),
            Referent::CountIndex => (PossibleValues::any_name(), all_steps),
            Referent::ModulePath => (PossibleValues::in_repository(frame.dir), all_steps),
            Referent::RootPath => (PossibleValues::text("."), all_steps),
            Referent::WorkingDir => (PossibleValues::text(&format!("{ROOT_DIR}.")), all_steps),
            Referent::Workspace => (frame.workspace.clone(), all_steps),
            Referent::Include => {
                let (config, label_steps) = self.included_config(steps.first()?.exact_key()?)?;
                (config, steps.get(label_steps..)?)
            }
            Referent::StackValues => (frame.stack_value(steps.first()?.exact_key()?)?, &steps[1..]),
            Referent::Dependency(_) | Referent::Unknown => return None,
        };
        Some(follow_steps(value, steps_left))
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

impl AccessStep {
    /// The key that the step selects, if it can select only one.
    fn exact_key(&self) -> Option<&str> {
        if let Self::Key(key) = self { key.exact_text() } else { None }
    }
}

/// Splits the steps into an instance of `blocks` into the attribute that they select and the steps after it. With
/// `count` or `for_each`, an instance key comes before the attribute.
fn split_attribute<'s>(blocks: &[&Block], steps: &'s [AccessStep]) -> Option<(&'s str, &'s [AccessStep])> {
    let is_repeated = blocks.iter().any(|block| block.is_repeated());
    match (is_repeated, steps) {
        (true, [AccessStep::Key(_), attribute, rest @ ..]) | (false, [attribute, rest @ ..]) => {
            Some((attribute.exact_key()?, rest))
        }
        _ => None,
    }
}

/// The values of a loop variable that runs over `collection`.
fn loop_value(role: LoopRole, collection: &PossibleValues) -> PossibleValues {
    match role {
        LoopRole::Key => collection.keys(),
        LoopRole::Value => collection.elements(),
        LoopRole::Iterator => PossibleValues::Object(
            [(PossibleValues::text("key"), collection.keys()), (PossibleValues::text("value"), collection.elements())]
                .into(),
        ),
    }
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
