//! The edges between roots, from some roots to all that are downstream of them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::givens::Surroundings;
use super::location::StateLocation;
use super::order::Edge;
use super::readings::{Reading, state_readings};
use super::usage::{UnitDependency, Used, unit_dependencies};
use crate::names::RootName;
use crate::sides::Sides;
use crate::source::affected::Roots;
use crate::source::inputs::Inputs;
use crate::source::kinds::generating_stack;
use crate::source::path;
use crate::source::root::{Root, States};
use crate::source::tree::Tree;
use crate::text::code;

#[derive(Default)]
pub struct Dependencies {
    by_reader: BTreeMap<RootName, Vec<Dependency>>,
}

pub struct Dependency {
    pub upstream: RootName,
    pub tie: Tie,
    pub used: Used,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    /// A data source reads its state.
    Reads,
    /// Only the engine can tell whose state a data source reads, or what a stack's units depend on.
    MayRead,
    /// Terragrunt's `dependency` or `dependencies`.
    Unit,
    /// The config's `depends_on`.
    Declared,
    /// The same, in base's config alone.
    WasDeclared,
}

impl Tie {
    pub fn is_sure(self) -> bool {
        !matches!(self, Self::MayRead | Self::WasDeclared)
    }
}

/// All the ways in which one root names others.
struct Reader<'a> {
    root: &'a Root,
    inputs: &'a Inputs,
    readings: Vec<Reading>,
    units: Vec<UnitDependency>,
    declared: Sides<BTreeSet<&'a RootName>>,
    is_stack: bool,
}

impl Dependencies {
    /// `around` has head's files.
    pub fn downstream_of(start: &[&RootName], roots: Sides<&Roots>, around: Surroundings<'_>) -> Result<Self> {
        let mut readers = Vec::new();
        for (root, inputs) in roots.head.values() {
            check_declared(root, roots, around.tree)?;
            readers.extend(Reader::new(root, inputs, roots, around));
        }
        let reads_states = readers.iter().any(|reader| !reader.readings.is_empty());

        let mut found = Self::default();
        let mut reached: BTreeSet<&RootName> = start.iter().copied().collect();
        let mut waiting = start.to_vec();
        while let Some(name) = waiting.pop() {
            let Some((upstream, _)) = roots.head.get(name) else { continue };
            let location = if reads_states { around.location(upstream) } else { StateLocation::anywhere() };
            for reader in &readers {
                let ties = reader.ties_to(upstream, &location, around.tree);
                if ties.is_empty() {
                    continue;
                }
                let dependencies = ties.into_iter().map(|(tie, used)| Dependency { upstream: name.clone(), tie, used });
                found.by_reader.entry(reader.root.name.clone()).or_default().extend(dependencies);
                if reached.insert(&reader.root.name) {
                    waiting.push(&reader.root.name);
                }
            }
        }
        Ok(found)
    }

    pub fn of(&self, reader: &RootName) -> &[Dependency] {
        self.by_reader.get(reader).map_or(&[], Vec::as_slice)
    }

    pub fn edges(&self) -> impl Iterator<Item = Edge<'_>> {
        self.by_reader.iter().flat_map(|(reader, dependencies)| {
            dependencies.iter().map(move |Dependency { upstream, tie, .. }| Edge {
                upstream,
                reader,
                is_sure: tie.is_sure(),
            })
        })
    }
}

impl<'a> Reader<'a> {
    /// `None` for a root that names no other.
    fn new(root: &'a Root, inputs: &'a Inputs, roots: Sides<&'a Roots>, around: Surroundings<'_>) -> Option<Self> {
        let declared = roots.map(|side| {
            let names = side.get(&root.name).into_iter().flat_map(|(own, _)| &own.depends_on);
            names.flat_map(|name| meant_by(name, root, roots.head)).collect::<BTreeSet<_>>()
        });
        let readings = state_readings(around, root, inputs);
        let is_stack = around.tree.is_stack(&root.dir);
        let is_declared = !declared.head.is_empty() || !declared.base.is_empty();
        if readings.is_empty() && inputs.upstream.is_empty() && !is_declared && !is_stack {
            return None;
        }
        Some(Self { root, inputs, readings, units: unit_dependencies(around.tree, &root.dir), declared, is_stack })
    }

    fn ties_to(&self, upstream: &Root, location: &StateLocation, tree: &Tree) -> Vec<(Tie, Used)> {
        let mut ties = Vec::new();
        for reading in self.readings.iter().filter(|reading| reading.target.may_be(location)) {
            let is_sure = !reading.is_repeated && reading.target.is_surely_among(location);
            ties.push((if is_sure { Tie::Reads } else { Tie::MayRead }, reading.used.clone()));
        }

        let is_upstream = |dir: &str| generating_stack(dir).unwrap_or(dir) == upstream.dir;
        if self.inputs.upstream.iter().any(|dir| is_upstream(dir)) {
            // Units outside a stack can depend on some of its units, and others of those on them.
            let tie = if tree.is_stack(&upstream.dir) { Tie::MayRead } else { Tie::Unit };
            ties.push((tie, Used::Named(BTreeSet::new())));
            ties.extend(self.units.iter().filter(|unit| is_upstream(&unit.dir)).map(|unit| (tie, unit.used.clone())));
        }
        if self.is_stack && (tree.is_unit(&upstream.dir) || tree.is_stack(&upstream.dir)) {
            ties.push((Tie::MayRead, Used::Named(BTreeSet::new())));
        }

        if self.declared.head.contains(&upstream.name) {
            ties.push((Tie::Declared, Used::All));
        } else if self.declared.base.contains(&upstream.name) {
            ties.push((Tie::WasDeclared, Used::All));
        }
        ties
    }
}

/// A directory stands for its environment of the reader's own name, or else for them all.
fn meant_by<'a>(name: &str, reader: &Root, roots: &'a Roots) -> Vec<&'a RootName> {
    let name = RootName::new(path::join(".", name));
    let is_named = |root: &&Root| {
        root.name == name || root.dir == *name || (root.states == States::ToFind && *root.name == *name.dir())
    };
    let mut named: Vec<&Root> = roots.values().map(|(root, _)| root).filter(is_named).collect();
    if named.iter().any(|root| root.environment() == reader.environment()) {
        named.retain(|root| root.environment() == reader.environment());
    }
    named.into_iter().map(|root| &root.name).filter(|name| **name != reader.name).collect()
}

/// A typo would have the two applied in any order.
fn check_declared(root: &Root, roots: Sides<&Roots>, tree: &Tree) -> Result<()> {
    for name in &root.depends_on {
        let is_root = [roots.head, roots.base].iter().any(|side| !meant_by(name, &Root::default(), side).is_empty());
        if !is_root && !tree.is_plannable(&path::join(".", name)) {
            bail!(
                "`depends_on` of {} has {}, which is no root. Name it as `plangate roots --all` does",
                code(&root.name),
                code(name)
            );
        }
    }
    Ok(())
}
