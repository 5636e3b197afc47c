//! Works out which outputs of an upstream root a configuration refers to.

use std::collections::BTreeSet;

use crate::hcl::{Accessor, Block, Expr, Referent, ResolvedReference};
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

/// How a Terragrunt unit uses its `dependency` blocks.
#[derive(Default)]
pub struct DependencyUses<'a> {
    /// The name and the upstream directory of each block, as far as the source tells.
    pub blocks: Vec<(String, String)>,
    /// Whether all of the unit's files are known, and spell each use of any dependency as `dependency.NAME.outputs` or
    /// `dependency.NAME.config_path`.
    pub are_all_direct: bool,
    /// Whether the unit calls `run_cmd` with the word `output`, and so may read outputs without a `dependency` block.
    pub runs_output_command: bool,
    references: Vec<ResolvedReference<'a>>,
}

/// The module's data sources that read a state, such as `terraform_remote_state`, each with its type and name.
pub fn state_reader_blocks<'a>(module: &Module<'a>) -> impl Iterator<Item = (StateReaderKind, &'a str, &'a Block)> {
    module
        .blocks("data")
        .filter_map(|(_, block)| Some((StateReaderKind::of(block.label())?, block.labels.get(1)?.as_str(), block)))
}

impl<'a> DependencyUses<'a> {
    /// The uses in the unit in `dir`. There are none if `dir` is not a unit.
    pub fn of(tree: &'a Tree, dir: &str) -> Self {
        let Some(unit) = Unit::in_dir(tree, dir) else { return Self::default() };
        let files = || unit.files.iter().map(|(_, syntax)| *syntax);
        let references = Vec::from_iter(files().flat_map(Block::references));
        // `read_terragrunt_config(…).dependency` takes the dependencies of another file.
        let takes_dependencies_of_a_call = files()
            .flat_map(Block::all_attributes)
            .any(|attribute| attribute.value.any(|part| part.accesses("dependency")));
        let asks_for_outputs = |part: &Expr| match part {
            Expr::Call(name, _) if name == "run_cmd" => {
                part.literals().iter().any(|text| text.split(' ').any(|word| word == "output"))
            }
            _ => false,
        };
        let runs_output_command =
            files().flat_map(Block::all_attributes).any(|attribute| attribute.value.any(asks_for_outputs));
        let are_all_direct = !unit.has_unknown_files
            && !runs_output_command
            && !takes_dependencies_of_a_call
            && !references.iter().any(uses_a_dependency_indirectly);
        Self { blocks: unit.dependency_blocks, are_all_direct, runs_output_command, references }
    }

    /// The outputs that the unit uses from the block `name`.
    pub fn outputs_of(&self, name: &str) -> UsedOutputs {
        let uses =
            self.references.iter().filter(|used| matches!(used.referent, Referent::Dependency(own) if own == name));
        if self.are_all_direct { UsedOutputs::from_uses(uses, &["outputs"]) } else { UsedOutputs::All }
    }
}

/// Whether a reference reaches a `dependency` block in another way than `dependency.NAME.outputs` or
/// `dependency.NAME.config_path`.
fn uses_a_dependency_indirectly(used: &ResolvedReference<'_>) -> bool {
    match used.referent {
        Referent::Dependency(_) => {
            !matches!(used.rest.first().and_then(Accessor::name), Some("outputs" | "config_path"))
        }
        Referent::Unknown if used.reference.root == "dependency" => true,
        _ => used.reference.steps.iter().any(|step| step.name() == Some("dependency")),
    }
}

impl UsedOutputs {
    /// The outputs that `module` uses from its data source of the type `reader` that is called `name`.
    pub fn of_data_source(module: &Module<'_>, reader: StateReaderKind, name: &str) -> Self {
        let is_unparsed = |part: &Expr| matches!(part, Expr::Unparsed(_));
        let mut attributes = module.syntax().flat_map(Block::all_attributes);
        if !module.unparsable_files.is_empty() || attributes.any(|attribute| attribute.value.any(is_unparsed)) {
            return Self::All;
        }
        let references = Vec::from_iter(module.syntax().flat_map(Block::references));
        let is_use = |used: &&ResolvedReference<'_>| matches!(used.referent, Referent::StateReader(kind, own) if (kind, own) == (reader, name));
        Self::from_uses(references.iter().filter(is_use), reader.attributes())
    }

    /// The outputs that `uses` take from the data source or dependency that they all refer to. `holders` are its
    /// attributes that hold the outputs.
    fn from_uses<'a>(uses: impl Iterator<Item = &'a ResolvedReference<'a>>, holders: &[&str]) -> Self {
        let is_holder = |step: &Accessor| step.name().is_some_and(|name| holders.contains(&name));
        let mut named = BTreeSet::new();
        for ResolvedReference { rest, .. } in uses {
            // An instance key can come before the attribute that holds the outputs.
            match rest.iter().take(2).position(is_holder).and_then(|holder| rest.get(holder + 1)?.name()) {
                Some(name) => _ = named.insert(name.to_owned()),
                None => return Self::All,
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
