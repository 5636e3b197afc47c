//! Explains a destroy that an upstream root causes, as a chain that leads from an edited line, through outputs, to the
//! downstream root. A chain names only blocks and outputs, never a key or a value, so it holds no secret.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::argument_inputs;
use super::destroy_reason::causing_arguments;
use super::edits::RootEdits;
use super::links::PreviewAccuracy;
use super::planned::PlannedRoot;
use crate::hcl::{Accessor, Expr, Referent, ResolvedReference};
use crate::names::RootName;
use crate::plan::{Action, Change, Digest};
use crate::report::ChainStep;
use crate::source::{ResourceDeclaration, Source};

/// The most roots that a chain passes through. A cycle of roots is refused before any plan, so this only bounds the
/// work.
const MAX_CHAIN_ROOTS: usize = 50;

/// The chain for each output that a downstream root is previewed against, by root and output name.
#[derive(Default)]
pub struct UpstreamChains(HashMap<(RootName, String), Vec<ChainStep>>);

impl UpstreamChains {
    /// Builds all chains. `edits` has one entry for each of `roots`.
    pub fn of(roots: &[PlannedRoot<'_>], edits: &[RootEdits]) -> Self {
        let with_edits = Vec::from_iter(roots.iter().zip(edits));
        let mut chains = Self::default();
        for upstream in roots.iter().flat_map(|root| &root.links.upstream) {
            for output in &upstream.outputs {
                chains.0.insert(
                    (upstream.root.clone(), output.clone()),
                    chain_to_output(&with_edits, &upstream.root, output, MAX_CHAIN_ROOTS),
                );
            }
        }
        chains
    }

    /// The steps that lead to `change`. There are none if no upstream output causes the change.
    pub fn steps_to(&self, root: &PlannedRoot<'_>, change: &Change) -> Vec<ChainStep> {
        let output = output_behind(root, &causing_expressions(root, change), Some(change));
        let chain = output.and_then(|(upstream, output)| self.0.get(&(upstream.clone(), output.clone())));
        chain.cloned().unwrap_or_default()
    }
}

/// A root, and the source edits that were found behind its changes.
type RootWithEdits<'a> = (&'a PlannedRoot<'a>, &'a RootEdits);

/// The chain that ends with the output `output` of the root `name`.
fn chain_to_output(roots: &[RootWithEdits<'_>], name: &RootName, output: &str, steps_left: usize) -> Vec<ChainStep> {
    let root = roots.iter().find(|(root, _)| root.name == *name).filter(|_| steps_left > 0);
    let mut chain = root.map(|root| chain_before_output(roots, *root, output, steps_left - 1)).unwrap_or_default();
    chain.push(ChainStep::Output { root: name.clone(), name: output.to_owned() });
    chain
}

/// The part of a chain that comes before `output`: the edit or upstream output where it starts, and then the changed
/// object that the output refers to, if there is one.
fn chain_before_output(
    roots: &[RootWithEdits<'_>],
    (root, edits): RootWithEdits<'_>,
    output: &str,
    steps_left: usize,
) -> Vec<ChainStep> {
    let Some(declared) = root.head_source().and_then(|source| declared_output(source, output)) else {
        return Vec::new();
    };
    let from_upstream = |expressions: &[&Expr], change| {
        output_behind(root, expressions, change)
            .map(|(upstream, output)| chain_to_output(roots, upstream, output, steps_left))
    };
    let expressions = argument_inputs::expressions(&declared, "value");
    if let Some(change) = edits.changes_behind_outputs.get(output).and_then(|keys| worst_change(root, keys)) {
        let own_edit = || first_edit_line(edits, edits.of_changes.get(&change.key()));
        let mut chain = from_upstream(&causing_expressions(root, change), Some(change))
            .unwrap_or_else(|| Vec::from_iter(own_edit()));
        chain.push(ChainStep::Change { root: root.name.clone(), block: change.address.block(), action: change.action });
        return chain;
    }
    let own_edit = || first_edit_line(edits, edits.of_outputs.get(output));
    from_upstream(&expressions, None).unwrap_or_else(|| Vec::from_iter(own_edit()))
}

fn declared_output<'s>(source: &'s Source<'_>, name: &str) -> Option<ResourceDeclaration<'s>> {
    let module = source.root_module()?;
    let blocks = module.blocks_named("output", &[name]);
    (!blocks.is_empty()).then_some(ResourceDeclaration { module, callers: Vec::new(), blocks, is_remote: false })
}

/// The most severe of the changes that have these `keys`.
fn worst_change<'p>(root: &'p PlannedRoot<'_>, keys: &HashSet<Digest>) -> Option<&'p Change> {
    let is_named = |change: &&Change| keys.contains(&change.key());
    let is_edit =
        |change: &&Change| matches!(change.action, Action::Delete | Action::Replace | Action::Update | Action::Create);
    // An object that is replaced only for an unknown value follows another change, so the other change is preferred.
    let follows_another = |change: &Change| change.replace_paths.iter().all(|path| change.after.at(path).has_unknown());
    root.head
        .plan()?
        .changes
        .iter()
        .filter(is_named)
        .filter(is_edit)
        .min_by_key(|change| (change.action, follows_another(change)))
}

/// Every expression that feeds the arguments which cause `change`, including a Terragrunt unit's `inputs`. For a
/// resource in a remote module, every argument of the module call counts.
fn causing_expressions<'p>(root: &'p PlannedRoot<'_>, change: &Change) -> Vec<&'p Expr> {
    let Some(declared) = root.declared_in_head(change).filter(|_| !root.links.upstream.is_empty()) else {
        return Vec::new();
    };
    let call_arguments =
        declared.blocks.iter().flat_map(|(_, block)| &block.attributes).map(|attribute| attribute.name.as_str());
    let names = if declared.is_remote { call_arguments.collect() } else { causing_arguments(change) };
    let mut expressions: Vec<&Expr> =
        names.into_iter().flat_map(|name| argument_inputs::expressions(&declared, name)).collect();
    if !change.action.creates() {
        expressions
            .extend(declared.callers.iter().filter_map(|(_, _, call)| call.value("count").or(call.value("for_each"))));
    }
    let references = expressions.iter().flat_map(|expr| expr.references());
    let variables = Vec::from_iter(references.filter_map(|used| match used.referent {
        Referent::Variable(name) => Some(name),
        _ => None,
    }));
    for inputs in
        root.head_source().iter().flat_map(|source| &source.unit_files).filter_map(|(_, file)| file.value("inputs"))
    {
        expressions.extend(variables.iter().filter_map(|name| inputs.member(name)));
    }
    expressions
}

/// The first changed upstream output that the expressions of `change` refer to, with its root.
fn output_behind<'p>(
    root: &'p PlannedRoot<'_>,
    expressions: &[&Expr],
    change: Option<&Change>,
) -> Option<(&'p RootName, &'p String)> {
    if !matches!(root.links.accuracy, PreviewAccuracy::Exact | PreviewAccuracy::StandIns(_)) {
        return None;
    }
    let references = Vec::from_iter(expressions.iter().flat_map(|expr| expr.references()));
    if !references.iter().any(ResolvedReference::reads_another_root) {
        return None;
    }
    let is_selected = |output: &str| {
        references.iter().any(|used| used.selects(output))
            || expressions.iter().any(|expr| expr.selects_indirectly(output))
    };
    let outputs =
        root.links.upstream.iter().flat_map(|upstream| upstream.outputs.iter().map(|output| (&upstream.root, output)));
    let selected = Vec::from_iter(outputs.filter(|(_, output)| is_selected(output)));
    let first = *selected.first()?;
    let same_name = Vec::from_iter(selected.into_iter().filter(|(_, output)| *output == first.1));
    if same_name.len() == 1 {
        return Some(first);
    }
    // Several roots have an output of this name. The name of the data source, or a key, usually says which is read.
    let keys =
        change.into_iter().flat_map(|change| change.address.parts()).map(|part| part.key.trim_matches(['[', ']', '"']));
    let in_source = references
        .iter()
        .filter(|used| used.selects(first.1))
        .flat_map(|used| used.reference.steps.iter().filter_map(Accessor::name));
    let hints = BTreeSet::from_iter(keys.chain(in_source));
    let mut hinted = same_name.into_iter().filter(|(root, _)| root.split(['/', ':']).any(|word| hints.contains(word)));
    hinted.next().filter(|_| hinted.next().is_none())
}

/// The line of the first edit that `indexes` selects from `edits.list`.
fn first_edit_line(edits: &RootEdits, indexes: Option<&Vec<usize>>) -> Option<ChainStep> {
    edits.list[*indexes?.first()?].place.location.clone().map(ChainStep::Edit)
}
