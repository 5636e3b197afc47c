//! Finds the roots that may read a state from within a remote module, whose code is not in the repository.

use std::collections::BTreeMap;

use crate::plan::StateReaderKind;
use crate::source::affected::RootsWithInputs;
use crate::source::calls::called_dirs;
use crate::source::inputs::Inputs;
use crate::source::module::{Dialect, Module};
use crate::source::root::Root;
use crate::source::terragrunt::Unit;
use crate::source::tree::Tree;

const PUBLIC_REGISTRIES: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];

/// The roots that call, directly or through local modules, a remote module which may read a state. A Terragrunt
/// unit's own remote `source` counts too.
pub fn roots_with_remote_state_readers<'a>(roots: &'a RootsWithInputs, tree: &Tree) -> Vec<&'a Root> {
    let mut by_dir = BTreeMap::new();
    let mut found = Vec::new();
    for (root, inputs) in roots.values() {
        if has_unseen_unit_code(tree, root.dir())
            || inputs.dirs.iter().any(|dir| *by_dir.entry(dir).or_insert_with(|| has_remote_reader(tree, dir)))
        {
            found.push(root);
        }
    }
    found
}

/// The same question for the one root in `dir`.
pub fn may_fetch_a_state_reader(tree: &Tree, dir: &str, inputs: &Inputs) -> bool {
    has_unseen_unit_code(tree, dir) || inputs.dirs.iter().any(|dir| has_remote_reader(tree, dir))
}

/// Whether the unit in `dir` has a remote `source`, or generates code that reads a state.
fn has_unseen_unit_code(tree: &Tree, dir: &str) -> bool {
    let Some(unit) = Unit::in_dir(tree, dir) else { return false };
    let mut texts = unit.files.iter().filter_map(|(file, _)| tree.contents(file));
    (unit.has_source && unit.module.is_none())
        || texts.any(|contents| StateReaderKind::ALL.iter().any(|reader| contents.text.contains(reader.kind())))
}

/// Whether the module in `dir` calls a remote module that may read a state.
fn has_remote_reader(tree: &Tree, dir: &str) -> bool {
    let module = Module::load(tree, dir, Dialect::Either);
    let mut calls = module.blocks("module").map(|(_, call)| call);
    calls.any(|call| call.text("source").is_none_or(may_read_a_state) && called_dirs(tree, &module, call).is_empty())
}

/// Whether the remote module at `source` may read one of the team's states. A module in a public registry is written
/// for everyone, so it is assumed to read none unless its address says that it is about states or stacks.
fn may_read_a_state(source: &str) -> bool {
    let package = source.split("//").next().unwrap_or_default();
    let is_public = match package.split('/').collect::<Vec<_>>()[..] {
        [namespace, _, _] => !namespace.contains(['.', ':']),
        [host, _, _, _] => PUBLIC_REGISTRIES.contains(&host),
        _ => false,
    };
    !is_public || ["state", "stack-config"].iter().any(|word| source.contains(word))
}

#[cfg(test)]
mod tests {
    use super::may_read_a_state;

    #[test]
    fn only_a_public_registry_s_module_for_another_purpose_is_taken_to_read_no_state() {
        for source in ["acme/vpc/aws", "acme/eks/aws//modules/nodes", "registry.terraform.io/acme/vpc/aws"] {
            assert!(!may_read_a_state(source), "{source}");
        }
        let others = [
            "acme/config/yaml//modules/remote-state",
            "app.terraform.io/acme/vpc/aws",
            "github.com/acme/vpc",
            "git@example.invalid:acme/infra/vpc.git",
            "git::https://example.invalid/vpc.git?ref=v1",
        ];
        for source in others {
            assert!(may_read_a_state(source), "{source}");
        }
    }
}
