//! The other states that a plan has read, as the engine worked their settings out.

use serde_json::{Value as Json, json};

use super::address::Address;
use super::wire::StateResource;

/// A data source that reads another root's outputs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reader {
    RemoteState,
    HostedOutputs,
}

impl Reader {
    pub const ALL: [Self; 2] = [Self::RemoteState, Self::HostedOutputs];

    pub fn of(kind: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|reader| reader.kind() == kind)
    }

    pub fn kind(self) -> &'static str {
        match self {
            Self::RemoteState => "terraform_remote_state",
            Self::HostedOutputs => "tfe_outputs",
        }
    }

    /// Those that hold the outputs.
    pub fn attributes(self) -> &'static [&'static str] {
        match self {
            Self::RemoteState => &["outputs"],
            Self::HostedOutputs => &["values", "nonsensitive_values"],
        }
    }

    /// Those that say which state it reads.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::RemoteState => &["backend", "config", "workspace"],
            Self::HostedOutputs => &["organization", "workspace"],
        }
    }
}

/// One instance of such a data source.
#[derive(Clone, PartialEq, Hash)]
pub struct StateRead {
    pub address: Address,
    pub reader: Reader,
    /// The values of the reader's arguments. They can hold credentials.
    arguments: Vec<Json>,
}

impl StateRead {
    pub(super) fn of(resource: &StateResource<'_>) -> Option<Self> {
        let reader = Reader::of(&resource.kind)?;
        let values: std::collections::HashMap<String, &serde_json::value::RawValue> =
            serde_json::from_str(resource.values?.get()).ok()?;
        let argument = |name: &&str| values.get(*name).and_then(|raw| serde_json::from_str(raw.get()).ok());
        let arguments = reader.arguments().iter().map(|name| argument(name).unwrap_or_default()).collect();
        Some(Self { address: Address::new(&resource.address), reader, arguments })
    }

    /// That of its block.
    pub fn name(&self) -> String {
        self.address.block().rsplit('.').next().unwrap_or_default().to_owned()
    }

    /// Its arguments as a JSON list, for the engine alone.
    pub fn identity(&self) -> String {
        Json::from(self.arguments.clone()).to_string()
    }

    /// The backend's kind and settings, and the workspace.
    pub fn target(&self) -> (&str, Json, Option<&str>) {
        let workspace = self.arguments.last().and_then(Json::as_str);
        match self.reader {
            Reader::RemoteState => {
                (self.arguments[0].as_str().unwrap_or_default(), self.arguments[1].clone(), workspace)
            }
            Reader::HostedOutputs => ("remote", json!({ "organization": self.arguments[0] }), workspace),
        }
    }
}
