//! Follows a value back through locals, variables, modules, other objects and other roots, and collects each edit on the way.
//! It evaluates nothing, so it finds every edit that can reach the value, and some that do not.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

use super::modules::{Loaded, Modules};
use super::site::Site;
use crate::judge::cause::arguments;
use crate::judge::planned::PlannedRoot;
use crate::plan::{Action, Change, Reader};
use crate::sides::Sides;
use crate::source::differences::{self, Difference, Part};
use crate::source::{Block, Expr, Source, Tree, path};

pub const REPETITION: [&str; 2] = ["count", "for_each"];

/// Something that has a value, in one module of one root.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node<'a> {
    pub root: usize,
    pub calls: Vec<&'a str>,
    pub item: Item<'a>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Item<'a> {
    /// Of the block with this kind and these labels.
    Argument {
        kind: &'a str,
        labels: Vec<&'a str>,
        name: &'a str,
    },
    /// With the member of it that is used, if that is known.
    Local(&'a str, Option<&'a str>),
    Variable(&'a str, Option<&'a str>),
    /// That the block is there, and has the instances that it has.
    Presence {
        kind: &'a str,
        labels: Vec<&'a str>,
    },
}

impl<'a> Node<'a> {
    pub fn output(root: usize, name: &'a str) -> Self {
        Self { root, calls: Vec::new(), item: Item::Argument { kind: "output", labels: vec![name], name: "value" } }
    }

    pub fn beside(&self, item: Item<'a>) -> Self {
        Self { item, ..self.clone() }
    }

    /// Of the call of its module.
    pub fn in_call(&self, item: impl Fn(Vec<&'a str>) -> Item<'a>) -> Option<Self> {
        let (call, above) = self.calls.split_last()?;
        Some(Self { root: self.root, calls: above.to_vec(), item: item(vec![call]) })
    }
}

/// The edits of one node itself, and the nodes that it is made from.
#[derive(Default)]
pub struct Step<'a> {
    pub sites: Vec<Site<'a>>,
    pub next: Vec<Node<'a>>,
}

pub struct Flow<'a> {
    roots: &'a [PlannedRoot<'a>],
    modules: &'a [Modules<'a>],
    /// For each root, its changes by their block.
    changes: Vec<HashMap<String, Vec<&'a Change>>>,
    steps: RefCell<HashMap<Node<'a>, Rc<Step<'a>>>>,
    found: RefCell<HashMap<Node<'a>, Rc<[Site<'a>]>>>,
}

impl<'a> Flow<'a> {
    pub fn new(roots: &'a [PlannedRoot<'a>], modules: &'a [Modules<'a>]) -> Self {
        let by_block = |root: &'a PlannedRoot<'a>| {
            let mut changes: HashMap<String, Vec<&Change>> = HashMap::new();
            for change in
                root.head.plan().filter(|_| root.base_source().is_some()).into_iter().flat_map(|plan| &plan.changes)
            {
                changes.entry(change.address.block()).or_default().push(change);
            }
            changes
        };
        Self {
            roots,
            modules,
            changes: roots.iter().map(by_block).collect(),
            steps: RefCell::default(),
            found: RefCell::default(),
        }
    }

    /// The nearest first.
    pub fn sites_behind(&self, start: Node<'a>) -> Rc<[Site<'a>]> {
        if let Some(known) = self.found.borrow().get(&start) {
            return Rc::clone(known);
        }
        let (mut sites, mut known_sites) = (Vec::new(), HashSet::new());
        let (mut waiting, mut seen) = (VecDeque::from([start.clone()]), HashSet::from([start.clone()]));
        while let Some(node) = waiting.pop_front() {
            let step =
                Rc::clone(self.steps.borrow_mut().entry(node).or_insert_with_key(|node| Rc::new(self.step(node))));
            sites.extend(step.sites.iter().filter(|site| known_sites.insert(site.identity())).cloned());
            waiting.extend(step.next.iter().filter(|next| seen.insert((*next).clone())).cloned());
        }
        Rc::clone(self.found.borrow_mut().entry(start).or_insert(sites.into()))
    }

    pub fn modules_of(&self, node: &Node<'a>) -> Sides<Option<&'a Loaded<'a>>> {
        self.modules[node.root].at(&node.calls)
    }

    pub fn sources_of(&self, node: &Node<'a>) -> Option<Sides<&'a Source<'a>>> {
        let root = &self.roots[node.root];
        Some(Sides { base: root.base_source()?, head: root.head_source()? })
    }

    fn step(&self, node: &Node<'a>) -> Step<'a> {
        let (mut step, modules) = (Step::default(), self.modules_of(node));
        match &node.item {
            _ if modules.head.is_none() && modules.base.is_none() => self.through_unread_module(node, &mut step),
            Item::Argument { kind, labels, name } => {
                let has_it = |(_, block): &&(&str, &Block)| {
                    !block.expressions(name).is_empty() || block.nested(name).next().is_some()
                };
                let blocks = modules.map(|module| module?.named(kind, labels).iter().find(has_it).copied());
                let mut found = differences::of_argument(blocks.map(|block| Some(block?.1)), name);
                if *kind == "module" && matches!(*name, "source" | "version") {
                    found.iter_mut().for_each(|difference| _ = difference.names.splice(0..0, ["module", labels[0]]));
                }
                self.record(node, found, blocks.map(|block| block.map_or("", |(file, _)| file)), &mut step);
                for expr in blocks.head.iter().flat_map(|(_, block)| block.expressions(name)) {
                    self.follow(node, expr, &mut step);
                }
            }
            Item::Local(name, member) => {
                let locals = modules.map(|module| module?.module.local(name));
                let found = of_member(differences::of_attribute(locals.map(|local| Some(local?.1))), *member);
                self.record(node, found, locals.map(|local| local.map_or("", |(file, _)| file)), &mut step);
                locals.head.iter().for_each(|(_, local)| self.follow_member(node, &local.value, *member, &mut step));
            }
            Item::Variable(name, member) => self.variable(node, name, *member, &mut step),
            Item::Presence { kind, labels } => self.presence(node, kind, labels, &mut step),
        }
        step
    }

    fn presence(&self, node: &Node<'a>, kind: &'a str, labels: &[&'a str], step: &mut Step<'a>) {
        let modules = self.modules_of(node);
        step.next.extend(node.in_call(|labels| Item::Presence { kind: "module", labels }));
        let blocks = modules.map(|module| module?.named(kind, labels).last().copied());
        if modules.base.is_none() || modules.head.is_none() {
            return;
        }
        if blocks.base.is_some() != blocks.head.is_some() {
            let names = if kind == "resource" { labels.to_vec() } else { [&[kind], labels].concat() };
            let sides = blocks.map(|block| Some(Part::Block(block?.1)));
            let files = blocks.map(|block| block.map_or("", |(file, _)| file));
            return self.record(node, vec![Difference { names, sides, is_element: false }], files, step);
        }
        let has_switch = blocks
            .head
            .is_some_and(|(_, block)| block.blocks("lifecycle").any(|rules| rules.attribute("enabled").is_some()));
        let names = REPETITION.into_iter().chain(has_switch.then_some("lifecycle"));
        step.next.extend(names.map(|name| node.beside(Item::Argument { kind, labels: labels.to_vec(), name })));
    }

    /// Any argument of its call can be behind anything in it.
    fn through_unread_module(&self, node: &Node<'a>, step: &mut Step<'a>) {
        let Some(call) = node.in_call(|labels| Item::Presence { kind: "module", labels }) else { return };
        let modules = self.modules_of(&call);
        let label = &node.calls[call.calls.len()..];
        for (_, block) in
            [modules.head, modules.base].into_iter().flatten().flat_map(|module| module.named("module", label))
        {
            let argument = |name| call.beside(Item::Argument { kind: "module", labels: label.to_vec(), name });
            step.next.extend(block.argument_names().into_iter().map(argument));
        }
        step.next.push(call);
    }

    /// What differs inside a downloaded module does so because its call names another version.
    pub fn record(&self, node: &Node<'a>, found: Vec<Difference<'a>>, files: Sides<&'a str>, step: &mut Step<'a>) {
        let (modules, Some(sources)) = (self.modules_of(node), self.sources_of(node)) else { return };
        if found.is_empty() {
            return;
        }
        if [modules.base, modules.head].into_iter().flatten().any(|module| module.is_fetched) {
            return self.upgrade(node, step);
        }
        let is_new_module = modules.base.is_none() || modules.head.is_none();
        step.next.extend(node.in_call(|labels| Item::Presence { kind: "module", labels }).filter(|_| is_new_module));
        if !is_new_module {
            step.sites.extend(sites(found, files, sources.map(|source| source.tree)));
        }
    }

    pub fn upgrade(&self, node: &Node<'a>, step: &mut Step<'a>) {
        let mut inner = Some(node.clone());
        while let Some(module) = inner {
            for name in ["version", "source"] {
                step.next.extend(module.in_call(|labels| Item::Argument { kind: "module", labels, name }));
            }
            inner = module.in_call(|labels| Item::Presence { kind: "module", labels });
        }
        step.sites.extend(self.sources_of(node).map(Self::unit_source).unwrap_or_default());
    }

    pub fn follow_member(&self, node: &Node<'a>, expr: &'a Expr, member: Option<&'a str>, step: &mut Step<'a>) {
        match (expr, member) {
            (Expr::Reference(names), Some(_)) if names.len() == 2 && names[0] == "var" => {
                step.next.push(node.beside(Item::Variable(&names[1], member)))
            }
            (Expr::Reference(names), Some(_)) if names.len() == 2 && names[0] == "local" => {
                step.next.push(node.beside(Item::Local(&names[1], member)))
            }
            _ => self.follow(node, member.and_then(|member| expr.member(member)).unwrap_or(expr), step),
        }
    }

    pub fn follow(&self, node: &Node<'a>, expr: &'a Expr, step: &mut Step<'a>) {
        expr.walk(&mut |part| {
            match part {
                Expr::Reference(names) => {
                    self.reference(node, &Vec::from_iter(names.iter().map(|name| name.as_str())), expr, step)
                }
                Expr::Call(function, given) if function.contains("file") => self.files(node, given.first(), step),
                _ => {}
            }
            true
        });
    }

    /// `whole` is the expression that it stands in, which may name a member after an index.
    fn reference(&self, node: &Node<'a>, names: &[&'a str], whole: &'a Expr, step: &mut Step<'a>) {
        let is_named = |member: &str| names.iter().skip(2).any(|name| *name == member) || names_member(whole, member);
        match *names {
            ["local", name, ..] => step.next.push(node.beside(Item::Local(name, names.get(2).copied()))),
            ["var", name, ..] => step.next.push(node.beside(Item::Variable(name, names.get(2).copied()))),
            ["each" | "count", ..] => {
                if let Item::Argument { kind, labels, .. } = &node.item {
                    let name = if names[0] == "each" { "for_each" } else { return };
                    step.next.push(node.beside(Item::Argument { kind, labels: labels.clone(), name }));
                }
            }
            ["module", call, ..] => {
                let inner = Node { calls: [&node.calls[..], &[call]].concat(), ..node.clone() };
                let outputs =
                    self.modules_of(&inner).head.into_iter().flat_map(|module| module.module.blocks("output"));
                let mut outputs = Vec::from_iter(outputs.map(|(_, output)| output.label()));
                if outputs.iter().any(|output| is_named(output)) {
                    outputs.retain(|output| is_named(output));
                }
                outputs.extend(outputs.is_empty().then_some(""));
                step.next.extend(outputs.into_iter().map(|name| inner.beside(Node::output(0, name).item)));
            }
            ["dependency", ..] => self.other_roots(node, &is_named, step),
            ["data", kind, ..] if Reader::of(kind).is_some() => self.other_roots(node, &is_named, step),
            ["data", kind, label, ..] => {
                for (_, block) in
                    self.modules_of(node).head.into_iter().flat_map(|module| module.named("data", &[kind, label]))
                {
                    let argument = |name| node.beside(Item::Argument { kind: "data", labels: vec![kind, label], name });
                    step.next.extend(block.argument_names().into_iter().map(argument));
                }
            }
            // Any change of the object sets `replace_triggered_by` off.
            [kind, label] if matches!(node.item, Item::Argument { name: "lifecycle", .. }) => {
                self.object(node, [kind, label], &|_| true, step)
            }
            [kind, label, ..] => self.object(node, [kind, label], &is_named, step),
            _ => {}
        }
    }

    fn other_roots(&self, node: &Node<'a>, is_named: &dyn Fn(&str) -> bool, step: &mut Step<'a>) {
        let upstream = &self.roots[node.root].links.upstream;
        for upstream in upstream {
            let Some(at) = self.roots.iter().position(|root| root.name == upstream.root) else { continue };
            step.next.extend(upstream.outputs.iter().filter(|name| is_named(name)).map(|name| Node::output(at, name)));
        }
    }

    /// Only what the plan does to it can reach those that use it.
    fn object(&self, node: &Node<'a>, labels: [&'a str; 2], is_named: &dyn Fn(&str) -> bool, step: &mut Step<'a>) {
        let module: String = node.calls.iter().map(|call| format!("module.{call}.")).collect();
        let mut names = HashSet::new();
        for change in self.changes[node.root].get(&(module + &labels.join("."))).into_iter().flatten() {
            let own = arguments(change);
            match change.action {
                Action::Create | Action::Delete => step.next.extend(
                    names.insert("").then(|| node.beside(Item::Presence { kind: "resource", labels: labels.to_vec() })),
                ),
                Action::Update if !own.iter().any(|name| is_named(name)) => {}
                _ => {
                    let argument =
                        |name| node.beside(Item::Argument { kind: "resource", labels: labels.to_vec(), name });
                    step.next.extend(own.into_iter().filter(|name| names.insert(*name)).map(argument));
                }
            }
        }
    }

    pub fn files(&self, node: &Node<'a>, path: Option<&'a Expr>, step: &mut Step<'a>) {
        let fetched = &self.roots[node.root].fetched;
        let written = match path {
            Some(Expr::Template(parts)) => parts.last().and_then(Expr::as_text),
            other => other.and_then(Expr::as_text),
        };
        for (file, head) in
            fetched.head.texts.iter().filter(|(file, _)| written.is_none_or(|end| file.ends_with(path::name(end))))
        {
            let base = fetched.base.texts.get(file).map_or("", String::as_str);
            step.sites.extend(Site::of_text(file, Sides { base, head }));
        }
    }
}

pub fn sites<'a>(
    found: Vec<Difference<'a>>,
    files: Sides<&'a str>,
    trees: Sides<&'a Tree>,
) -> impl Iterator<Item = Site<'a>> {
    found.into_iter().map(move |difference| Site::Syntax { difference, files, trees, is_sensitive: false })
}

/// Without those in other members of the value.
pub fn of_member<'a>(mut found: Vec<Difference<'a>>, member: Option<&str>) -> Vec<Difference<'a>> {
    found.retain(|difference| difference.names.get(1).zip(member).is_none_or(|(name, member)| *name == member));
    found
}

fn names_member(expr: &Expr, member: &str) -> bool {
    expr.any(|part| matches!(part, Expr::Other(name, _) if name == member) || part.as_text() == Some(member))
}
