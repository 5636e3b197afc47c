//! Follows one part of a value back through the source, to see whether it is made from a sensitive output. Where the
//! source does not say which part of a value is used, the whole value counts.

use std::collections::HashSet;
use std::rc::Rc;

use super::index::{ModuleId, OutputIndex};
use crate::hcl::{Accessor, Block, Expr, For, LoopRole, Reference, Referent, Scope};

/// A path into a value is cut to this many steps, and then stands for everything below it. Without a limit, outputs
/// that share a name could lengthen a path forever.
const MAX_PATH_STEPS: usize = 8;
/// A value that is traced through more nested expressions than this is assumed to be secret.
const MAX_DEPTH: usize = 100;
/// For these functions, a path into the result is also a path into each argument.
const MEMBER_KEEPING_FUNCTIONS: [&str; 11] = [
    "merge",
    "try",
    "coalesce",
    "tomap",
    "nonsensitive",
    "sensitive",
    "toset",
    "tolist",
    "concat",
    "distinct",
    "setunion",
];

/// The arguments that tell the engine how to treat a block. They are not among the block's attributes.
const META_ARGUMENTS: [&str; 3] = ["for_each", "depends_on", "providers"];

/// One step of a path into a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step<'a> {
    /// The attribute or map member with this name.
    Member(&'a str),
    /// Any element of a list, or any member of a map.
    AnyMember,
    /// `[*]`, which takes any element of a list. It leaves every other value as it is.
    Splat,
    /// A key of the collection instead of a member: the key with this text, or any key. A path ends here.
    Key(Option<&'a str>),
}

/// The part of a value that the trace asks about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Part<'a> {
    /// The steps to the part. Everything below the last step belongs to the part, with the keys of its maps.
    path: Vec<Step<'a>>,
    /// Only a key that an expression makes from a secret counts. The keys that a sensitive map came with, such as `host`
    /// and `port`, are ordinary words that must stay readable.
    only_computed_keys: bool,
}

impl<'a> Part<'a> {
    pub fn value_at(path: Vec<Step<'a>>) -> Self {
        Self { path, only_computed_keys: false }
    }

    pub fn computed_keys_at(path: Vec<Step<'a>>) -> Self {
        Self { path, only_computed_keys: true }
    }

    /// The key that the first step names, whether it asks for the key itself or for that key's member.
    fn first_key(&self) -> Option<&'a str> {
        match self.path.first()? {
            Step::Member(key) | Step::Key(Some(key)) => Some(key),
            Step::AnyMember | Step::Splat | Step::Key(None) => None,
        }
    }

    fn is_about_keys(&self) -> bool {
        self.only_computed_keys || matches!(self.path.last(), Some(Step::Key(_)))
    }

    /// The same question about another path.
    fn at(&self, path: &[Step<'a>]) -> Self {
        Self { path: path[..path.len().min(MAX_PATH_STEPS)].to_vec(), ..*self }
    }

    /// The same question about a value that is known not to be a list, so that a splat takes no step into it.
    fn of_object(&self) -> Self {
        let splats = self.path.iter().take_while(|step| **step == Step::Splat).count();
        self.at(&self.path[splats..])
    }

    /// The same question about every member of the collection, whichever one the first step selects.
    fn of_any_member(&self) -> Self {
        self.at(self.path.get(1..).unwrap_or_default()).below(&[Step::AnyMember])
    }

    /// Puts `steps` before the path. For example, `.password` below `.db` is `.db.password`.
    fn below(&self, steps: &[Step<'a>]) -> Self {
        self.at(&[steps, &self.path].concat())
    }

    /// Like [`Self::below`], for the steps as they are written in the source.
    fn below_accessors(&self, accessors: &'a [Accessor]) -> Self {
        let step = |accessor: &'a Accessor| match accessor {
            Accessor::Splat => Step::Splat,
            _ => accessor.name().map_or(Step::AnyMember, Step::Member),
        };
        let steps = Vec::from_iter(accessors.iter().map(step));
        // A splat collects its results in a list of its own, in which this part's path means something else.
        if accessors.contains(&Accessor::Splat) { self.at(&steps) } else { self.below(&steps) }
    }
}

/// Where an expression stands, which decides what its references mean.
#[derive(Clone, Default)]
struct ExprContext<'a> {
    /// The module, or `None` in a Terragrunt file.
    module: Option<ModuleId>,
    scope: Scope<'a>,
    /// The top-level block that defines `each`, and the key of the instance that is asked about, if that is known.
    instance: Option<(&'a Block, Option<&'a str>)>,
    /// The collection of an enclosing `for` expression, and the key of the one member that is asked about.
    loop_member: Option<(*const Expr, &'a str)>,
    /// The `module` block through which the trace entered this module. Without one, any call may set the variables.
    call: Option<Rc<ExprContext<'a>>>,
}

/// The form of an `ExprContext` that can be hashed. A visit has one for each module in its chain of calls.
#[derive(PartialEq, Eq, Hash)]
struct ContextId<'a> {
    module: Option<ModuleId>,
    instance: Option<(*const Block, Option<&'a str>)>,
    loop_member: Option<(*const Expr, &'a str)>,
}

impl<'a> ExprContext<'a> {
    fn in_module(module: ModuleId) -> Self {
        Self { module: Some(module), ..Self::default() }
    }

    /// The context inside a top-level block of the same module. `key` is the key of the instance, if that is known.
    fn in_block(&self, block: &'a Block, key: Option<&'a str>) -> Self {
        Self { instance: Some((block, key)), ..self.in_local() }
    }

    /// The context inside a local of the same module, where there is no `each` and no loop variable.
    fn in_local(&self) -> Self {
        Self { scope: Scope::default(), instance: None, loop_member: None, ..self.clone() }
    }

    fn with_scope(&self, scope: Scope<'a>) -> Self {
        Self { scope, ..self.clone() }
    }

    fn id(&self) -> Vec<ContextId<'a>> {
        let id = |at: &Self| ContextId {
            module: at.module,
            instance: at.instance.map(|(block, key)| (std::ptr::from_ref(block), key)),
            loop_member: at.loop_member,
        };
        std::iter::successors(Some(self), |context| context.call.as_deref()).map(id).collect()
    }
}

/// One search backwards from a value to the outputs that it is made from.
///
/// Each `in_…` method answers one question: can `part` of the thing that the method names come from a sensitive output?
pub struct SecretTrace<'a> {
    index: &'a OutputIndex<'a>,
    /// The questions that were asked already. This ends circular references.
    visited: HashSet<(*const Expr, Vec<ContextId<'a>>, Part<'a>)>,
    depth: usize,
}

impl<'a> SecretTrace<'a> {
    pub fn new(index: &'a OutputIndex<'a>) -> Self {
        Self { index, visited: HashSet::new(), depth: 0 }
    }

    /// Searches the outputs of all roots. The path of `part` starts with the output's name.
    pub fn in_outputs(&mut self, part: &Part<'a>) -> bool {
        let OutputIndex { sensitive_names, outputs, .. } = self.index;
        let part = &part.of_object();
        let (names, rest) = match &part.path[..] {
            [Step::Key(_), ..] => return false,
            [Step::Member(name), rest @ ..] => (vec![*name], rest),
            path => (outputs.keys().copied().collect(), path.get(1..).unwrap_or_default()),
        };
        if !part.only_computed_keys && names.iter().any(|name| sensitive_names.contains(name)) {
            return true;
        }
        let mut values = names.iter().filter_map(|name| outputs.get(name)).flatten();
        values.any(|(module, value)| self.in_expression(value, &ExprContext::in_module(*module), &part.at(rest)))
    }

    /// Searches the `inputs` of all Terragrunt units. The path of `part` starts with the variable's name.
    pub fn in_unit_inputs(&mut self, part: &Part<'a>) -> bool {
        let [Step::Member(name), rest @ ..] = &part.path[..] else { return false };
        let mut named = self.index.unit_inputs.get(name).into_iter().flatten();
        let mut spread = self.index.spread_inputs.iter().filter(|inputs| inputs.may_set(name));
        named.any(|(scope, value)| {
            self.in_expression(value, &ExprContext::default().with_scope(scope.clone()), &part.at(rest))
        }) || spread.any(|inputs| self.in_expression(inputs.value, &ExprContext::default(), part))
    }

    fn in_expression(&mut self, expr: &'a Expr, at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        if !self.visited.insert((expr, at.id(), part.clone())) {
            return false;
        }
        self.depth += 1;
        let is_secret = self.depth > MAX_DEPTH || self.in_operands(expr, at, part);
        self.depth -= 1;
        is_secret
    }

    fn in_operands(&mut self, expr: &'a Expr, at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        match expr {
            Expr::Reference(reference) => self.in_reference(reference, at, part),
            Expr::Access(start, accessors) => self.in_expression(start, at, &part.below_accessors(accessors)),
            Expr::Object(members) => self.in_object(members, at, part),
            Expr::List(items) => items.iter().any(|item| self.in_element(item, at, part)),
            Expr::For(each) => self.in_for(each, at, part),
            Expr::Call(function, arguments) => self.in_call(function, arguments, at, part),
            Expr::ExpandedArgument(list) => self.in_expression(list, at, &part.below(&[Step::AnyMember])),
            Expr::Conditional(choice) => {
                self.in_condition(&choice.condition, at, part)
                    || self.in_expression(&choice.when_true, at, part)
                    || self.in_expression(&choice.when_false, at, part)
            }
            _ => expr.operands().into_iter().any(|operand| self.in_expression(operand, at, &part.at(&[]))),
        }
    }

    /// Searches a condition. A value that a secret condition chooses is secret, as it is for the engine. A key that is
    /// chosen in that way is not, or that word would be hidden throughout the report.
    fn in_condition(&mut self, condition: &'a Expr, at: &ExprContext<'a>, part_of_result: &Part<'a>) -> bool {
        !part_of_result.is_about_keys() && self.in_expression(condition, at, &part_of_result.at(&[]))
    }

    /// Searches one element of a list. A list can be turned into a set, whose keys are its elements.
    fn in_element(&mut self, element: &'a Expr, at: &ExprContext<'a>, part_of_list: &Part<'a>) -> bool {
        self.in_expression(element, at, &part_of_list.at(part_of_list.path.get(1..).unwrap_or_default()))
    }

    fn in_object(&mut self, members: &'a [(Expr, Expr)], at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        let is_spelled_out = |wanted: &str| members.iter().any(|(key, _)| key.as_text() == Some(wanted));
        if let [Step::Key(Some(wanted))] = part.path[..]
            && is_spelled_out(wanted)
        {
            return false;
        }
        members.iter().any(|(key, value)| self.in_member(key, value, at, part))
    }

    /// Searches one `key = value` of a map, for `part` of the whole map.
    fn in_member(&mut self, key: &'a Expr, value: &'a Expr, at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        let (whole_key, part) = (Part::value_at(Vec::new()), &part.of_object());
        match &part.path[..] {
            [] => self.in_expression(key, at, &whole_key) || self.in_expression(value, at, part),
            [Step::Key(_), ..] => self.in_expression(key, at, &whole_key),
            [Step::Member(wanted), ..] if key.as_text().is_some_and(|key| key != *wanted) => false,
            [_, rest @ ..] => self.in_expression(value, at, &part.at(rest)),
        }
    }

    /// Searches a `for` expression. Its collection is reached through the loop's variables.
    fn in_for(&mut self, each: &'a For, at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        let mut inside = at.with_scope(at.scope.in_for(each));
        // `{ for k, v in all : k => … }` keeps the keys, so each of its members comes from one member of `all`.
        let key_reference = each.key.as_ref().and_then(Expr::as_reference).filter(|key| key.steps.is_empty());
        if key_reference.is_some_and(|key| each.key_name.as_ref() == Some(&key.root)) {
            inside.loop_member = part.first_key().map(|key| (std::ptr::from_ref(&each.collection), key));
        }
        let in_result = match &each.key {
            // Grouping puts the values into lists, so the rest of the path does not fit the value any more.
            Some(key) if each.is_grouped => {
                self.in_member(key, &each.value, &inside, &part.at(&part.path[..part.path.len().min(1)]))
            }
            Some(key) => self.in_member(key, &each.value, &inside, part),
            None => self.in_element(&each.value, &inside, part),
        };
        in_result || each.condition.as_ref().is_some_and(|condition| self.in_condition(condition, &inside, part))
    }

    fn in_call(&mut self, function: &str, arguments: &'a [Expr], at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        match (function, arguments) {
            // A member of a set is its own key, so a key that the list spells out is no secret.
            ("toset", [Expr::List(items)])
                if part.first_key().is_some_and(|key| items.iter().any(|item| item.as_text() == Some(key))) =>
            {
                false
            }
            _ if MEMBER_KEEPING_FUNCTIONS.contains(&function) => {
                arguments.iter().any(|argument| self.in_expression(argument, at, part))
            }
            ("lookup", [map, key, default @ ..]) => {
                let member = key.as_text().map_or(Step::AnyMember, Step::Member);
                self.in_expression(map, at, &part.below(&[member]))
                    || default.iter().any(|default| self.in_expression(default, at, part))
            }
            ("keys", [map]) => !part.only_computed_keys && self.in_expression(map, at, &part.at(&[Step::Key(None)])),
            ("values", [map]) => self.in_expression(map, at, &part.of_any_member()),
            ("zipmap", [keys, values]) => {
                let part = part.of_object();
                let asks_for_keys = matches!(part.path[..], [] | [Step::Key(_), ..]);
                let asks_for_values = !matches!(part.path[..], [Step::Key(_), ..]);
                (asks_for_keys && self.in_expression(keys, at, &Part::value_at(Vec::new())))
                    || (asks_for_values && self.in_expression(values, at, &part.of_any_member()))
            }
            // The values of the argument become the keys of the result.
            ("transpose", [map]) => self.in_expression(map, at, &Part::value_at(Vec::new())),
            _ => arguments.iter().any(|argument| self.in_expression(argument, at, &part.at(&[]))),
        }
    }

    fn in_reference(&mut self, reference: &'a Reference, at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        let resolved = at.scope.resolve(reference);
        let part = &part.below_accessors(resolved.rest);
        match (resolved.referent, at.module) {
            (Referent::Loop(variable), _) => {
                let Some(collection) = variable.collection else { return false };
                let key = at.loop_member.filter(|(own, _)| std::ptr::eq(*own, collection)).map(|(_, key)| key);
                let outside = at.with_scope(at.scope.outside(&variable));
                part_of_collection(variable.role, key, part)
                    .is_some_and(|part| self.in_expression(collection, &outside, &part))
            }
            (Referent::Dependency(_), _) => self.in_attribute_with_outputs(&["outputs"], part),
            (Referent::StateReader(reader, _), _) => self.in_attribute_with_outputs(reader.attributes(), part),
            (Referent::Each, _) => at.instance.is_some_and(|(block, key)| {
                part_of_collection(LoopRole::Iterator, key, part).is_some_and(|part| self.in_for_each(block, at, &part))
            }),
            (Referent::Local(name), Some(module)) => {
                let local = self.index.modules[module].local(name);
                local.is_some_and(|(_, local)| self.in_expression(&local.value, &at.in_local(), part))
            }
            (Referent::Variable(name), Some(module)) => self.in_variable(module, name, at, part),
            (Referent::ModuleCall(name), _) => self.in_instances("module", &[name], at, part),
            (Referent::Resource(labels), _) => {
                // A provider's resource that is handed on whole carries whatever the provider made of its arguments.
                let names_no_attribute = matches!(resolved.rest, [] | [Accessor::Index(_) | Accessor::Splat]);
                let is_whole = names_no_attribute && labels[0] != "terraform_data" && !part.is_about_keys();
                self.in_instances("resource", &labels, at, &part.at(if is_whole { &[] } else { &part.path }))
            }
            (Referent::DataSource(labels), _) => self.in_instances("data", &labels, at, part),
            _ => false,
        }
    }

    /// Searches a data source or a dependency that has another root's outputs in one of its `attributes`. An instance key
    /// can come before that attribute.
    fn in_attribute_with_outputs(&mut self, attributes: &[&str], part: &Part<'a>) -> bool {
        let holds_outputs = |step: &Step<'_>| matches!(step, Step::Member(name) if attributes.contains(name));
        let attribute = part.path.iter().position(holds_outputs);
        let mut steps_before = part.path[..attribute.unwrap_or(part.path.len())].to_vec();
        steps_before.retain(|step| *step != Step::Splat);
        match (attribute, &steps_before[..]) {
            // The path is like `.outputs.x` or `["key"].outputs.x`.
            (Some(attribute), [] | [_]) => self.in_outputs(&part.at(&part.path[attribute + 1..])),
            // The path takes the whole block, a whole instance, or an attribute whose name is computed.
            (_, [] | [Step::Member(_) | Step::AnyMember] | [_, Step::AnyMember, ..]) => self.in_outputs(&part.at(&[])),
            _ => false,
        }
    }

    /// Searches the values that calling modules and Terragrunt units give the variable `name` of `module`.
    fn in_variable(&mut self, module: ModuleId, name: &'a str, at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        if let Some(call) = &at.call {
            return self.in_argument(name, call, part);
        }
        let mut calls = self.index.calls.get(&self.index.modules[module].dir).into_iter().flatten();
        self.in_unit_inputs(&part.below(&[Step::Member(name)]))
            || calls.any(|(caller, call)| {
                self.in_argument(name, &ExprContext::in_module(*caller).in_block(call, None), part)
            })
    }

    /// Searches a resource, a data source or a module call, with all its instances.
    fn in_instances(&mut self, kind: &str, labels: &[&str], at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        let blocks = self.blocks_named(kind, labels, at);
        let Some(block) = blocks.last().copied() else { return false };
        // Only `count` makes a list of the instances.
        let is_list = blocks.iter().any(|block| block.value("count").is_some());
        let part = if is_list { part.clone() } else { part.of_object() };
        let (key, in_instance) = match &part.path[..] {
            path if !blocks.iter().any(|block| block.is_repeated()) => (None, path),
            [Step::Key(key), ..] => return self.in_instance_keys(block, *key, at),
            [] if self.in_instance_keys(block, None, at) => return true,
            [Step::Member(key), rest @ ..] => (Some(*key), rest),
            path => (None, path.get(1..).unwrap_or_default()),
        };
        let (inside, part) = (at.in_block(block, key), part.at(in_instance).of_object());
        let called_dir = at.module.and_then(|module| {
            blocks.iter().filter(|_| kind == "module").find_map(|call| self.index.modules[module].local_source(call))
        });
        match (called_dir, &part.path[..]) {
            (_, [Step::Key(_), ..]) => false,
            (Some(dir), _) => self.in_module_outputs(&dir, inside, &part),
            (None, [Step::Member("output"), rest @ ..]) if block.label() == "terraform_data" => {
                self.in_argument("input", &inside, &part.at(rest))
            }
            // The code of a remote module or a data source cannot be seen, and can build any result from any argument.
            (None, [Step::Member(_), ..]) if kind != "resource" => {
                blocks.iter().any(|block| self.in_block(block, &inside, &part.at(&[])))
            }
            // A resource's attribute is taken to hold the argument of the same name, so that its ids stay readable.
            (None, _) => blocks.iter().any(|block| self.in_block(block, &inside, &part)),
        }
    }

    /// Searches the keys that `for_each` gives the instances of `block`: the key with the text `key`, or any.
    fn in_instance_keys(&mut self, block: &'a Block, key: Option<&'a str>, at: &ExprContext<'a>) -> bool {
        self.in_for_each(block, at, &Part::value_at(vec![Step::Key(key)]))
    }

    fn in_for_each(&mut self, block: &'a Block, at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        self.in_argument("for_each", &at.in_block(block, None), part)
    }

    /// Searches the outputs of the local module in `dir`, as the `module` block at `call` calls it.
    fn in_module_outputs(&mut self, dir: &str, call: ExprContext<'a>, part: &Part<'a>) -> bool {
        let (call, rest) = (Some(Rc::new(call)), part.at(part.path.get(1..).unwrap_or_default()));
        let is_wanted = |output: &&Block| !matches!(part.path[..], [Step::Member(name), ..] if name != output.label());
        // The index has the directory once for each side.
        self.index.modules.iter().enumerate().filter(|(_, module)| module.dir == dir).any(|(id, module)| {
            let inside = ExprContext { call: call.clone(), ..ExprContext::in_module(id) };
            let outputs = module.blocks("output").map(|(_, output)| output).filter(is_wanted);
            outputs.filter_map(|output| output.value("value")).any(|value| self.in_expression(value, &inside, &rest))
        })
    }

    /// Searches the argument `name` of the top-level block at `at`, and of the overrides of that block.
    fn in_argument(&mut self, name: &'a str, at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        let Some((block, _)) = at.instance else { return false };
        let labels = Vec::from_iter(block.labels.iter().map(|label| label.as_str()));
        let mut values = self.blocks_named(&block.kind, &labels, at).into_iter().filter_map(|block| block.value(name));
        values.any(|value| self.in_expression(value, at, part))
    }

    /// Searches the arguments and nested blocks of `block`, as the members of an object.
    fn in_block(&mut self, block: &'a Block, at: &ExprContext<'a>, part: &Part<'a>) -> bool {
        let rest = part.at(part.path.get(1..).unwrap_or_default());
        let is_wanted = |name: &str| match part.path.first() {
            Some(Step::Member(wanted)) => *wanted == name,
            Some(Step::Key(_)) => false,
            Some(Step::AnyMember | Step::Splat) | None => !META_ARGUMENTS.contains(&name),
        };
        let mut attributes = block.attributes.iter().filter(|attribute| is_wanted(&attribute.name));
        if attributes.any(|attribute| self.in_expression(&attribute.value, at, &rest)) {
            return true;
        }
        // A provider gives nested blocks as a list of objects, or as one object if there can be only one.
        let selects_element = matches!(rest.path[..], [Step::AnyMember | Step::Splat, ..]);
        let in_nested = if selects_element { rest.at(&rest.path[1..]).of_object() } else { rest };
        block.blocks.iter().any(|nested| match nested.kind.as_str() {
            "dynamic" => {
                let inside = at.with_scope(at.scope.in_block(nested));
                is_wanted(nested.label())
                    && nested.blocks("content").any(|content| self.in_block(content, &inside, &in_nested))
            }
            name => is_wanted(name) && self.in_block(nested, at, &in_nested),
        })
    }

    /// The blocks with this kind and these labels in the module at `at`. The overrides come first, and the original
    /// last.
    fn blocks_named(&self, kind: &str, labels: &[&str], at: &ExprContext<'a>) -> Vec<&'a Block> {
        let blocks = at.module.map(|module| self.index.modules[module].blocks_named(kind, labels));
        blocks.into_iter().flatten().map(|(_, block)| block).collect()
    }
}

/// The part of a loop's collection that `part` of a loop variable comes from. `key` is the key of the member that is
/// asked about, if that is known.
fn part_of_collection<'a>(role: LoopRole, key: Option<&'a str>, part: &Part<'a>) -> Option<Part<'a>> {
    match (role, &part.path[..]) {
        // A key is a string, which has no keys of its own.
        (LoopRole::Key, _) => (!part.only_computed_keys).then(|| part.at(&[Step::Key(key)])),
        (LoopRole::Value, _) => Some(part.below(&[key.map_or(Step::AnyMember, Step::Member)])),
        (LoopRole::Iterator, [Step::Member("key"), ..]) => part_of_collection(LoopRole::Key, key, part),
        (LoopRole::Iterator, [Step::Member("value"), rest @ ..]) => {
            part_of_collection(LoopRole::Value, key, &part.at(rest))
        }
        (LoopRole::Iterator, _) => Some(part.at(&[])),
    }
}
