//! The way from an edited line, through outputs, to a destroy in another root. It names blocks, and no key or value.

use std::collections::{BTreeSet, HashMap};

use super::cause::arguments;
use super::edits::Edits;
use super::links::Basis;
use super::place;
use super::planned::PlannedRoot;
use super::trace;
use crate::names::RootName;
use crate::plan::{Action, Change};
use crate::report::Place;
use crate::source::{Declared, Expr, Source};
use crate::text::code;

/// A circle is refused before any plan, so this only bounds the work.
const LONGEST: usize = 50;

/// For each output that another root is planned against: what leads up to it, and the output itself.
#[derive(Default)]
pub struct Chains(HashMap<(RootName, String), Vec<String>>);

impl Chains {
    pub fn of(roots: &[PlannedRoot<'_>], edits: &[Edits]) -> Self {
        let with_edits = Vec::from_iter(roots.iter().zip(edits));
        let mut chains = Self::default();
        for upstream in roots.iter().flat_map(|root| &root.links.upstream) {
            for output in &upstream.outputs {
                chains.0.insert(
                    (upstream.root.clone(), output.clone()),
                    to_output(&with_edits, &upstream.root, output, LONGEST),
                );
            }
        }
        chains
    }

    /// `None` where the destroy does not come from another root.
    pub fn behind(&self, root: &PlannedRoot<'_>, change: &Change) -> Option<String> {
        let (upstream, output) = output_behind(root, &causes(root, change))?;
        Some(format!("It follows from {}.", self.0.get(&(upstream.clone(), output.clone()))?.join(" → ")))
    }
}

type Traced<'a> = (&'a PlannedRoot<'a>, &'a Edits);

fn to_output(roots: &[Traced<'_>], name: &RootName, output: &str, steps_left: usize) -> Vec<String> {
    let root = roots.iter().find(|(root, _)| root.name == *name).filter(|_| steps_left > 0);
    let mut chain = root.map(|root| leading_to(roots, *root, output, steps_left - 1)).unwrap_or_default();
    chain.push(format!("the output {} of {}", code(output), code(name)));
    chain
}

fn leading_to(roots: &[Traced<'_>], (root, edits): Traced<'_>, output: &str, steps_left: usize) -> Vec<String> {
    let Some(declared) = root.head_source().and_then(|source| declared_output(source, output)) else {
        return Vec::new();
    };
    let from_upstream = |expressions: &[&Expr]| {
        output_behind(root, expressions).map(|(upstream, output)| to_output(roots, upstream, output, steps_left))
    };
    let expressions = trace::expressions(&declared, "value");
    if let Some(change) = change_behind(root, &expressions) {
        let verb =
            if change.action == Action::Replace { "replaced".into() } else { format!("{}d", change.action.name()) };
        let own_edit =
            || first_line(edits, edits.of_changes.get(&change.key())).or_else(|| line(&place::of(root, change)));
        let mut chain = from_upstream(&causes(root, change)).unwrap_or_else(|| Vec::from_iter(own_edit()));
        chain.push(format!("{} is {verb}", code(&change.address.block())));
        return chain;
    }
    let own_edit = || first_line(edits, edits.of_outputs.get(output)).or_else(|| line(&Place::head(declared.header())));
    from_upstream(&expressions).unwrap_or_else(|| Vec::from_iter(own_edit()))
}

fn declared_output<'s>(source: &'s Source<'_>, name: &str) -> Option<Declared<'s>> {
    let module = source.root_module()?;
    let blocks = module.named("output", &[name]);
    (!blocks.is_empty()).then_some(Declared { module, callers: Vec::new(), blocks, is_remote: false })
}

/// The gravest change of an object that the expressions name, by itself or by its module.
fn change_behind<'p>(root: &'p PlannedRoot<'_>, expressions: &[&Expr]) -> Option<&'p Change> {
    let references = expressions.iter().flat_map(|expr| expr.references());
    let named: BTreeSet<String> = references.filter_map(|names| Some(names.get(..2)?.join("."))).collect();
    let is_named = |change: &&Change| change.address.parts().first().is_some_and(|part| named.contains(part.name));
    let is_edit =
        |change: &&Change| matches!(change.action, Action::Delete | Action::Replace | Action::Update | Action::Create);
    // What is replaced for an unknown value only follows another.
    let follows = |change: &Change| change.replace_paths.iter().all(|path| change.after.at(path).has_unknown());
    root.head
        .plan()?
        .changes
        .iter()
        .filter(is_named)
        .filter(is_edit)
        .min_by_key(|change| (change.action, follows(change)))
}

/// All that the arguments behind a change are made from. For a remote module, that is any argument of its call.
fn causes<'p>(root: &'p PlannedRoot<'_>, change: &Change) -> Vec<&'p Expr> {
    let Some(declared) = root.in_head(change).filter(|_| !root.links.upstream.is_empty()) else { return Vec::new() };
    let of_call =
        declared.blocks.iter().flat_map(|(_, block)| &block.attributes).map(|attribute| attribute.name.as_str());
    let names = if declared.is_remote { of_call.collect() } else { arguments(change) };
    let mut expressions: Vec<&Expr> = names.into_iter().flat_map(|name| trace::expressions(&declared, name)).collect();
    if !change.action.creates() {
        expressions
            .extend(declared.callers.iter().filter_map(|(_, _, call)| call.value("count").or(call.value("for_each"))));
    }
    let variables: Vec<_> =
        expressions.iter().flat_map(|expr| expr.references()).filter(|names| names[0] == "var").collect();
    for inputs in
        root.head_source().iter().flat_map(|source| &source.unit_files).filter_map(|(_, file)| file.value("inputs"))
    {
        expressions.extend(variables.iter().filter_map(|names| inputs.member(names.get(1)?)));
    }
    expressions
}

/// The changed output of another root that the expressions name.
fn output_behind<'p>(root: &'p PlannedRoot<'_>, expressions: &[&Expr]) -> Option<(&'p RootName, &'p String)> {
    if !matches!(root.links.basis, Basis::Planned | Basis::StandIns(_)) {
        return None;
    }
    let is_read = |part: &Expr| match part {
        Expr::Reference(names) => {
            names[0] == "dependency"
                || (names[0] == "data" && names.get(1).is_some_and(|kind| crate::plan::Reader::of(kind).is_some()))
        }
        _ => false,
    };
    if !expressions.iter().any(|expr| expr.any(is_read)) {
        return None;
    }
    let names = |output: &str, part: &Expr| match part {
        Expr::Reference(names) => names.iter().skip(2).any(|name| name == output),
        Expr::Other(name, _) => name == output,
        other => other.as_text() == Some(output),
    };
    let mut outputs =
        root.links.upstream.iter().flat_map(|upstream| upstream.outputs.iter().map(|output| (&upstream.root, output)));
    outputs.find(|(_, output)| expressions.iter().any(|expr| expr.any(|part| names(output, part))))
}

fn first_line(edits: &Edits, numbers: Option<&Vec<usize>>) -> Option<String> {
    line(&edits.list[*numbers?.first()?].place)
}

fn line(place: &Place) -> Option<String> {
    place.location.as_ref().map(|location| code(&format!("{}:{}", location.file, location.line)))
}
