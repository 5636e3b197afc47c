//! Everything in the repository that a root's plan can depend on.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::module::{Dialect, Module};
use super::path;
use super::pattern::{Named, Pattern, Scope};
use super::roots::Root;
use super::terragrunt::Unit;
use super::tree::{Tree, VERSION_FILES};

#[derive(Debug, Default)]
pub struct Inputs {
    /// The root's directory and its local modules, at any depth.
    pub dirs: BTreeSet<String>,
    pub(super) reads: BTreeSet<Pattern>,
    /// Terragrunt units whose outputs it reads.
    pub upstream: BTreeSet<String>,
    /// Some of it could not be followed, so any change may matter.
    pub(super) is_opaque: bool,
}

impl Inputs {
    pub fn of(tree: &Tree, root: &Root) -> Self {
        Graph::new(tree).inputs(root)
    }

    /// The paths that it may read to the last file.
    pub fn read_whole(&self) -> impl Iterator<Item = &str> {
        self.reads.iter().filter_map(|read| if let Pattern::Exact(path) = read { Some(path.as_str()) } else { None })
    }

    /// The directories and files that it names.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        let reads = self.reads.iter().filter_map(|read| match read {
            Pattern::Exact(path) => Some(path.as_str()),
            Pattern::Between(start, _) => Some(path::parent(start)),
            Pattern::Unknown => None,
        });
        self.dirs.iter().chain(&self.upstream).map(String::as_str).chain(reads)
    }
}

struct Node {
    calls: Vec<String>,
    named: Vec<Named>,
    is_opaque: bool,
}

/// Reads each module once, however many roots use it.
pub struct Graph<'a> {
    tree: &'a Tree,
    nodes: RefCell<HashMap<String, Rc<Node>>>,
}

impl<'a> Graph<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self { tree, nodes: RefCell::default() }
    }

    pub fn inputs(&self, root: &Root) -> Inputs {
        let tree = self.tree;
        let mut inputs = Inputs::default();
        let mut reads: Vec<Pattern> = root.files().map(Pattern::Exact).collect();
        let mut queue = vec![root.dir.clone()];
        let mut working_dirs = queue.clone();
        if tree.is_unit(&root.dir) {
            let unit = Unit::read(tree, &root.dir);
            queue.extend(unit.module.clone());
            working_dirs.extend(unit.module);
            reads.extend(unit.reads);
            (inputs.upstream, inputs.is_opaque) = (unit.dependencies, unit.is_opaque);
        }
        while let Some(dir) = queue.pop() {
            let mut aliases = tree.aliases(&dir);
            let real = aliases.pop().unwrap_or_default();
            reads.extend(aliases.into_iter().map(Pattern::Exact));
            if !inputs.dirs.insert(real.clone()) {
                continue;
            }
            let node = self.node(&real);
            queue.extend(node.calls.iter().cloned());
            reads.extend(working_dirs.iter().flat_map(|dir| node.named.iter().map(|named| named.seen_from(dir))));
            reads.extend(
                tree.links_under(&real)
                    .filter(|(link, _)| self.owns(&real, link))
                    .map(|(link, _)| Pattern::Exact(link.clone())),
            );
            // A module that the tree does not hold is in a submodule, or missing.
            reads.extend((!tree.is_plannable(&real)).then(|| Pattern::Exact(real.clone())));
            inputs.is_opaque |= node.is_opaque;
        }
        let pins =
            path::ancestors(&root.dir).flat_map(|dir| VERSION_FILES.iter().map(move |name| path::join(dir, name)));
        reads.extend(pins.filter(|file| tree.entry(file).is_some()).map(Pattern::Exact));
        while let Some(read) = reads.pop() {
            if inputs.reads.insert(read.clone()) {
                reads.extend(self.through_links(&read));
            }
        }
        inputs
    }

    fn owns(&self, dir: &str, file: &str) -> bool {
        path::ancestors(path::parent(file)).find(|dir| self.tree.is_plannable(dir)) == Some(dir)
    }

    fn through_links(&self, read: &Pattern) -> Vec<Pattern> {
        let dir = match read {
            Pattern::Exact(path) => path,
            Pattern::Between(start, _) => path::parent(start),
            Pattern::Unknown => return Vec::new(),
        };
        let inside = self.tree.links_under(dir).map(|(link, _)| self.tree.real(link));
        let aliases = self.tree.aliases(dir).into_iter().skip(1);
        // A link that leads into itself makes ever longer paths.
        aliases.chain(inside).filter(|path| self.tree.exists(path)).map(Pattern::Exact).collect()
    }

    fn node(&self, dir: &str) -> Rc<Node> {
        let mut nodes = self.nodes.borrow_mut();
        Rc::clone(nodes.entry(dir.to_owned()).or_insert_with(|| Rc::new(self.read_node(dir))))
    }

    fn read_node(&self, dir: &str) -> Node {
        let module = Module::load(self.tree, dir, Dialect::Either);
        let scope = Scope {
            tree: self.tree,
            dir,
            unit: dir,
            locals: module.blocks("locals").map(|(_, block)| block).collect(),
        };
        let mut node = Node { calls: Vec::new(), named: Vec::new(), is_opaque: !module.unreadable.is_empty() };
        for block in module.syntax().flat_map(|file| &file.blocks) {
            for attribute in block.all_attributes() {
                match (block.kind.as_str(), attribute.name.as_str()) {
                    ("module", "source") => {
                        node.calls.extend(module.local_source(block));
                        node.is_opaque |=
                            attribute.value.as_text().is_none() && scope.evaluate(&attribute.value).is_local_source();
                    }
                    ("variable" | "output", "description") => {}
                    _ => scope.collect(&attribute.value, &mut node.named),
                }
            }
        }
        let values = self.tree.files_under(dir).filter(|file| path::parent(file) == dir && file.contains(".tfvars"));
        for attribute in values.filter_map(|file| self.tree.syntax(file)).flat_map(|file| &file.attributes) {
            scope.collect(&attribute.value, &mut node.named);
        }
        node.named.sort();
        node.named.dedup();
        node
    }
}
