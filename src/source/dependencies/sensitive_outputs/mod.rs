//! Finds the secrets among the outputs that a root reads from another root. The engines drop an output's sensitivity
//! marks when it is read from the state, so the reader can print the secret, or pass it on as a plain output.
//!
//! `index` lists the repository's outputs, and `trace` follows one part of an output back to a sensitive output.

mod index;
mod trace;

use self::index::OutputIndex;
use self::trace::{Part, SecretTrace, Step};
use crate::plan::Value;
use crate::source::module::Module;
use crate::source::tree::Tree;

/// Tells which parts of an output may come from a sensitive output. Outputs are matched by name alone, so the answer
/// does not depend on knowing whose state a root reads.
#[derive(Default)]
pub struct SensitiveOutputs<'t>(OutputIndex<'t>);

/// The parts of a value that may come from a sensitive output.
#[derive(Default)]
pub struct SecretParts<'v> {
    pub values: Vec<&'v Value>,
    /// The map keys that were made from a secret, as `for_each = toset([secret])` makes them.
    pub keys: Vec<&'v str>,
}

/// Says whether a part of some value may come from a sensitive output.
type SecretTest<'t> = &'t dyn Fn(Part<'_>) -> bool;

impl<'t> SensitiveOutputs<'t> {
    /// Reads every module and Terragrunt file of `tree`.
    pub fn add(&mut self, tree: &'t Tree) {
        self.0.add(tree);
    }

    /// Whether some module of the repository has an output called `name`.
    pub fn declares(&self, name: &str) -> bool {
        self.0.outputs.contains_key(name)
    }

    /// The modules that have been read, each with whether another module calls it.
    pub fn modules(&self) -> impl Iterator<Item = (&Module<'t>, bool)> {
        self.0.modules.iter().map(|module| (module, self.0.calls.contains_key(&module.dir)))
    }

    /// The secret parts of the outputs that a root has read from a state.
    pub fn in_outputs<'v>(&self, outputs: &'v Value) -> SecretParts<'v> {
        self.secret_parts(outputs, &|part| SecretTrace::new(&self.0).in_outputs(&part))
    }

    /// The secret parts of a root's variables, which a Terragrunt unit can set to another root's outputs.
    pub fn in_variables<'v>(&self, variables: &'v Value) -> SecretParts<'v> {
        self.secret_parts(variables, &|part| SecretTrace::new(&self.0).in_unit_inputs(&part))
    }

    fn secret_parts<'v>(&self, named_values: &'v Value, may_be_secret: SecretTest<'_>) -> SecretParts<'v> {
        if self.0.sensitive_names.is_empty() {
            return SecretParts::default();
        }
        let keys = named_values.entries().iter();
        let keys = keys.flat_map(|(name, value)| secret_keys(value, &[Step::Member(name)], may_be_secret)).collect();
        SecretParts { values: secret_members(named_values, &[], may_be_secret), keys }
    }
}

/// The members of `value`, which lies at `path`, that may hold a secret. A member is returned whole, unless only some
/// of its own members are secret.
fn secret_members<'v>(value: &'v Value, path: &[Step<'v>], may_be_secret: SecretTest<'_>) -> Vec<&'v Value> {
    let mut found = Vec::new();
    for (key, member) in value.entries() {
        let path = [path, &[Step::Member(key)]].concat();
        if !may_be_secret(Part::value_at(path.clone())) {
            continue;
        }
        let inner = secret_members(member, &path, may_be_secret);
        let is_wholly_secret =
            member.entries().iter().all(|(_, own)| inner.iter().any(|part| std::ptr::eq(*part, own)));
        if is_wholly_secret {
            found.push(member);
        } else {
            found.extend(inner);
        }
    }
    found
}

/// The keys that were made from a secret, in the maps at any depth of `value`, which lies at `path`.
fn secret_keys<'v>(value: &'v Value, path: &[Step<'v>], may_be_secret: SecretTest<'_>) -> Vec<&'v str> {
    let is_collection = !value.entries().is_empty() || !value.items().is_empty();
    if !is_collection || !may_be_secret(Part::computed_keys_at(path.to_vec())) {
        return Vec::new();
    }
    let with_step = |step| [path, &[step]].concat();
    let mut found = Vec::new();
    for (key, member) in value.entries() {
        if may_be_secret(Part::computed_keys_at(with_step(Step::Key(Some(key))))) {
            found.push(key.as_str());
        }
        found.extend(secret_keys(member, &with_step(Step::Member(key)), may_be_secret));
    }
    for item in value.items() {
        found.extend(secret_keys(item, &with_step(Step::AnyMember), may_be_secret));
    }
    found
}
