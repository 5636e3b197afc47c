//! A plan.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::address::Address;
use super::marks::Marks;
use super::state_reads::StateRead;
use super::value::{Digest, Step, Value};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    Unknown,
    Delete,
    Replace,
    Forget,
    Update,
    Create,
    NoOp,
    Read,
}

impl Action {
    pub(super) fn of(verbs: &[CompactString]) -> Self {
        let verb = |at: usize| verbs.get(at).map(CompactString::as_str);
        match (verb(0), verb(1), verb(2)) {
            (Some("no-op"), None, _) => Self::NoOp,
            (Some("read"), None, _) => Self::Read,
            (Some("update"), None, _) => Self::Update,
            (Some("delete"), None, _) => Self::Delete,
            (Some("forget"), None, _) => Self::Forget,
            (Some("create"), None, _)
            | (Some("create"), Some("forget"), None)
            | (Some("forget"), Some("create"), None) => Self::Create,
            (Some("delete"), Some("create"), None) | (Some("create"), Some("delete"), None) => Self::Replace,
            _ => Self::Unknown,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Replace)
    }

    pub fn creates(self) -> bool {
        matches!(self, Self::Create | Self::Replace)
    }
}

#[derive(Clone)]
pub struct Change {
    pub address: Address,
    pub previous_address: Option<Address>,
    /// The object's place in state before any move. Equal across plans.
    pub slot: Digest,
    pub kind: CompactString,
    pub provider: CompactString,
    pub deposed: Option<String>,
    pub action: Action,
    /// The engine's own list of actions.
    pub verbs: Vec<CompactString>,
    pub reason: Option<String>,
    pub before: Value,
    pub after: Value,
    pub marks: Option<Box<Marks>>,
    pub replace_paths: Vec<Vec<Step>>,
    /// The id of an import; null where it has none.
    pub import: Option<Value>,
}

impl Change {
    /// Tells it from the other changes of its plan.
    pub fn key(&self) -> Digest {
        Digest::of(&(&self.address, &self.deposed))
    }

    /// Also true of a create that forgets the object it supersedes.
    pub fn forgets(&self) -> bool {
        self.action == Action::Forget || (self.action == Action::Create && self.verbs.len() == 2)
    }

    pub fn creates_first(&self) -> bool {
        self.verbs.first().is_some_and(|verb| verb == "create")
    }
}

#[derive(Clone)]
pub struct Output {
    pub name: String,
    pub action: Action,
    pub before: Value,
    pub after: Value,
    pub marks: Option<Box<Marks>>,
    /// Its type, as the engine writes that in JSON. Where the new value is not wholly known, the old one's.
    pub kind: Value,
}

impl Output {
    /// JSON writes a list and a set alike, so an update that keeps the value may change its type.
    pub fn may_differ_for_readers(&self) -> bool {
        self.before != self.after || self.action == Action::Update
    }
}

/// A Terraform action that the apply runs.
pub struct Invocation {
    pub address: Address,
    pub kind: String,
    /// The resource whose change sets it off.
    pub trigger: Option<Address>,
    pub arguments: Value,
    /// What is sensitive in `arguments`.
    pub marks: Value,
}

#[derive(Clone)]
pub struct StateObject {
    pub address: Address,
    pub kind: CompactString,
    /// Of its type and `id`; of its address where it has no id.
    pub identity: Digest,
    /// It is not in state yet: this plan imports it.
    pub importing: bool,
}

#[derive(Default)]
pub struct ShownState {
    pub objects: Vec<StateObject>,
    pub has_outputs: bool,
}

#[derive(Default)]
pub struct Plan {
    pub engine_version: Option<String>,
    /// Why the plan does not show everything that an apply would do.
    pub partial: Option<String>,
    /// Without plain no-ops.
    pub changes: Vec<Change>,
    pub unchanged: Vec<Address>,
    /// Unchanged instances of a `count` that loses an instance.
    pub siblings: Vec<Change>,
    /// Changes made outside the engine that bear on this plan.
    pub drift: Vec<Change>,
    pub unrelated_drift: usize,
    /// The arguments of the objects that the refresh did not find.
    pub texts_of_vanished: Vec<CompactString>,
    pub outputs: Vec<Output>,
    /// Address and message.
    pub failed_checks: Vec<(Address, String)>,
    pub invocations: Vec<Invocation>,
    /// For each object in state that has any, the blocks that it depends on.
    pub dependencies: BTreeMap<Address, Vec<String>>,
    /// Digests of the root module's variables.
    pub variables: BTreeMap<String, Digest>,
    /// The addresses of the `module` blocks, where the plan has its configuration.
    pub module_calls: Option<BTreeSet<String>>,
    /// Those of them whose source is no path.
    pub remote_calls: Vec<String>,
    /// That of AWS which its state lies in, if an object tells.
    pub account: Option<String>,
    /// Empty unless it was asked for.
    pub inventory: Vec<StateObject>,
    pub state_reads: Vec<StateRead>,
}

impl Plan {
    pub(super) fn append_changes(&mut self, later: Self) {
        self.changes.extend(later.changes);
        self.unchanged.extend(later.unchanged);
        self.siblings.extend(later.siblings);
    }

    /// One that changes nothing, on the same state and with the same variables.
    pub fn empty_twin(&self) -> Self {
        let inventory = self.inventory.iter().filter(|object| !object.importing).cloned().collect();
        Self { variables: self.variables.clone(), inventory, ..Self::default() }
    }

    pub fn does_the_same_as(&self, other: &Self) -> bool {
        let effect = |plan: &Self| {
            let changes: Vec<_> =
                plan.changes.iter().map(|change| (&change.address, &change.verbs, &change.after)).collect();
            let outputs: Vec<_> =
                plan.outputs.iter().map(|output| (&output.name, &output.after, &output.kind)).collect();
            Digest::of(&(changes, outputs))
        };
        effect(self) == effect(other)
    }
}
