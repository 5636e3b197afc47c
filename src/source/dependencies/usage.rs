//! Works out which outputs of an upstream root a configuration refers to.

use std::collections::BTreeSet;

use crate::hcl::{Block, Expr};
use crate::plan::StateReaderKind;
use crate::source::module::Module;
use crate::source::terragrunt::Unit;
use crate::source::tree::Tree;

/// The outputs of an upstream root that a downstream root uses.
#[derive(Clone)]
pub enum UsedOutputs {
    /// Any output may be used, for example because the outputs are passed on whole or looked up by a computed name.
    All,
    Named(BTreeSet<String>),
}

/// A `dependency` block of a Terragrunt unit.
pub struct UnitDependency {
    pub name: String,
    /// The directory of the upstream unit.
    pub dir: String,
    pub used: UsedOutputs,
    /// The unit could be read in full, and spells each use of any dependency as `dependency.NAME.outputs` or
    /// `dependency.NAME.config_path`.
    pub has_only_direct_uses: bool,
}

/// The module's data sources that read a state, such as `terraform_remote_state`, each with its type and name.
pub fn state_reader_blocks<'a>(module: &Module<'a>) -> impl Iterator<Item = (StateReaderKind, &'a str, &'a Block)> {
    module
        .blocks("data")
        .filter_map(|(_, block)| Some((StateReaderKind::of(block.label())?, block.labels.get(1)?.as_str(), block)))
}

/// The `dependency` blocks through which the unit in `dir` reads outputs. Empty if `dir` is not a unit.
pub fn unit_dependencies(tree: &Tree, dir: &str) -> Vec<UnitDependency> {
    if !tree.is_unit(dir) {
        return Vec::new();
    }
    let unit = Unit::read(tree, dir);
    let uses = traversals(unit.files.iter().map(|(_, syntax)| *syntax));
    let is_indirect_use = |names: &Traversal<'_>| {
        let has_only_direct_uses =
            matches!(names[..], [Some("dependency"), Some(_), Some("outputs" | "config_path"), ..]);
        names.contains(&Some("dependency")) && !has_only_direct_uses
    };
    let has_only_direct_uses = !unit.is_opaque && !uses.iter().any(is_indirect_use);

    let mut found = Vec::new();
    for (name, dir) in &unit.dependency_blocks {
        let used = if has_only_direct_uses {
            UsedOutputs::from_references(&uses, &["dependency", name], &["outputs"])
        } else {
            UsedOutputs::All
        };
        found.push(UnitDependency { name: name.clone(), dir: dir.clone(), used, has_only_direct_uses });
    }
    found
}

impl UsedOutputs {
    /// The outputs that `module` uses from its data source of the type `reader` that is called `name`.
    pub fn of_data_source(module: &Module<'_>, reader: StateReaderKind, name: &str) -> Self {
        let is_unparsed = |part: &Expr| matches!(part, Expr::Unparsed(_));
        let mut attributes = module.syntax().flat_map(Block::all_attributes);
        if !module.unparsable_files.is_empty() || attributes.any(|attribute| attribute.value.any(is_unparsed)) {
            return Self::All;
        }
        Self::from_references(&traversals(module.syntax()), &["data", reader.kind(), name], reader.attributes())
    }

    /// The outputs that the references in `uses` take from the object `start`, such as
    /// `data.terraform_remote_state.vpc`. `holders` are the attributes of that object which hold the outputs.
    fn from_references(uses: &[Traversal<'_>], start: &[&str], holders: &[&str]) -> Self {
        let start: Traversal<'_> = start.iter().copied().map(Some).collect();
        let is_holder = |name: &Option<&str>| name.is_some_and(|name| holders.contains(&name));
        let mut named = BTreeSet::new();
        for rest in uses.iter().filter_map(|names| names.strip_prefix(&start[..])) {
            // An instance key can come before the attribute that holds the outputs.
            match rest.iter().take(2).position(is_holder).and_then(|at| rest.get(at + 1)) {
                Some(Some(name)) => _ = named.insert((*name).to_owned()),
                _ => return Self::All,
            }
        }
        Self::Named(named)
    }

    pub fn has(&self, output: &str) -> bool {
        match self {
            Self::All => true,
            Self::Named(names) => names.contains(output),
        }
    }
}

/// The steps of a reference, with `None` for a step whose name is not known. `local.a[var.key].b` has the steps
/// `local`, `a`, `None` and `b`.
pub(super) type Traversal<'a> = Vec<Option<&'a str>>;

/// Every reference in `files`.
fn traversals<'a>(files: impl Iterator<Item = &'a Block>) -> Vec<Traversal<'a>> {
    files.flat_map(Block::all_attributes).flat_map(|attribute| traversals_in(&attribute.value)).collect()
}

/// Every reference in `expr`, including the references within another reference's indexes.
fn traversals_in(expr: &Expr) -> Vec<Traversal<'_>> {
    let mut found = Vec::new();
    expr.walk(&mut |part| {
        let Some(names) = as_traversal(part) else { return true };
        found.push(names);
        if let Expr::Other(_, operands) = part {
            found.extend(operands[1..].iter().flat_map(traversals_in));
        }
        false
    });
    found
}

/// The steps of `expr`, if it is a reference.
pub(super) fn as_traversal(expr: &Expr) -> Option<Traversal<'_>> {
    let (names, steps) = match expr {
        Expr::Reference(names) => (names, &[][..]),
        Expr::Other(operator, operands) if operator == "." => match &operands[..] {
            [Expr::Reference(names), steps @ ..] => (names, steps),
            _ => return None,
        },
        _ => return None,
    };
    Some(names.iter().map(|name| Some(name.as_str())).chain(steps.iter().map(step_name)).collect())
}

fn step_name(step: &Expr) -> Option<&str> {
    match step {
        Expr::Other(name, operands) if operands.is_empty() && name != "*" => Some(name),
        step => step.as_text(),
    }
}
