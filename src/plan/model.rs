//! A plan with its secrets masked.

use std::collections::{BTreeMap, BTreeSet};

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use super::value::{Digest, Step, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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
    pub const ALL: [Action; 8] =
        [Self::Create, Self::Update, Self::Replace, Self::Delete, Self::Forget, Self::Read, Self::NoOp, Self::Unknown];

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
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
            Self::Forget => "forget",
            Self::Read => "read",
            Self::NoOp => "no-op",
            Self::Unknown => "unknown",
        }
    }

    pub fn destroys(self) -> bool {
        matches!(self, Self::Delete | Self::Replace)
    }

    pub fn creates(self) -> bool {
        matches!(self, Self::Create | Self::Replace)
    }
}

#[derive(Clone, Debug)]
pub struct Change {
    pub address: String,
    pub previous_address: Option<String>,
    /// The object's place in state before any move. Equal across plans, even where a key is hidden.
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
    pub replace_paths: Vec<Vec<Step>>,
    /// The id of an import; null where it has none.
    pub import: Option<Value>,
}

impl Change {
    /// Also true of a create that forgets the object it supersedes.
    pub fn forgets(&self) -> bool {
        self.action == Action::Forget || (self.action == Action::Create && self.verbs.len() == 2)
    }

    pub fn creates_first(&self) -> bool {
        self.verbs.first().is_some_and(|verb| verb == "create")
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    pub name: String,
    pub action: Action,
    pub before: Value,
    pub after: Value,
}

#[derive(Clone, Debug)]
pub struct StateObject {
    pub address: String,
    pub kind: CompactString,
    /// Of its type and `id`; of its address where it has no id.
    pub identity: Digest,
    /// It is not in state yet: this plan imports it.
    pub importing: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub engine_version: Option<String>,
    /// Why the plan does not show everything that an apply would do.
    pub partial: Option<String>,
    /// Without plain no-ops.
    pub changes: Vec<Change>,
    pub unchanged: Vec<String>,
    /// Unchanged instances of a `count` that loses an instance.
    pub siblings: Vec<Change>,
    /// Changes made outside the engine that bear on this plan.
    pub drift: Vec<Change>,
    pub unrelated_drift: usize,
    pub outputs: Vec<Output>,
    /// Address and message.
    pub failed_checks: Vec<(String, String)>,
    pub invocations: Vec<String>,
    /// For each object in state that has any, the blocks that it depends on.
    pub dependencies: BTreeMap<String, Vec<String>>,
    /// Digests of the root module's variables.
    pub variables: BTreeMap<String, Digest>,
    /// The addresses of the `module` blocks, where the plan has its configuration.
    pub module_calls: Option<BTreeSet<String>>,
    /// Empty unless it was asked for.
    pub inventory: Vec<StateObject>,
}
