//! Describes the other states that a plan has read, with the data sources' arguments as the engine evaluated them.

use serde_json::{Value as Json, json};

use super::address::Address;
use super::wire::StateResource;

/// A type of data source that reads another root's outputs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum StateReaderKind {
    RemoteState,
    HostedOutputs,
}

impl StateReaderKind {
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

    /// The attributes that hold the outputs.
    pub fn attributes(self) -> &'static [&'static str] {
        match self {
            Self::RemoteState => &["outputs"],
            Self::HostedOutputs => &["values", "nonsensitive_values"],
        }
    }

    /// The arguments that say which state is read.
    pub fn arguments(self) -> &'static [&'static str] {
        match self {
            Self::RemoteState => &["backend", "config", "workspace"],
            Self::HostedOutputs => &["organization", "workspace"],
        }
    }
}

/// One instance of a data source that reads another root's outputs.
#[derive(Clone, PartialEq, Hash)]
pub struct StateRead {
    pub address: Address,
    pub reader: StateReaderKind,
    /// The values of the reader's arguments. They can hold credentials.
    arguments: Vec<Json>,
}

impl StateRead {
    pub(super) fn of(resource: &StateResource<'_>) -> Option<Self> {
        let reader = StateReaderKind::of(&resource.kind)?;
        let values: std::collections::HashMap<String, &serde_json::value::RawValue> =
            serde_json::from_str(resource.values?.get()).ok()?;
        let argument = |name: &&str| values.get(*name).and_then(|raw| serde_json::from_str(raw.get()).ok());
        let arguments = reader.arguments().iter().map(|name| argument(name).unwrap_or_default()).collect();
        Some(Self { address: Address::new(&resource.address), reader, arguments })
    }

    /// The name of the `data` block, such as `network` in `data.terraform_remote_state.network`.
    pub fn name(&self) -> String {
        self.address.block().rsplit('.').next().unwrap_or_default().to_owned()
    }

    /// The arguments as a JSON list. They can hold credentials, so this is only for the engine.
    pub fn identity(&self) -> String {
        Json::from(self.arguments.clone()).to_string()
    }

    /// The backend's kind and settings, and the workspace.
    pub fn target(&self) -> (&str, Json, Option<&str>) {
        let workspace = self.arguments.last().and_then(Json::as_str);
        match self.reader {
            StateReaderKind::RemoteState => {
                (self.arguments[0].as_str().unwrap_or_default(), self.arguments[1].clone(), workspace)
            }
            StateReaderKind::HostedOutputs => ("remote", json!({ "organization": self.arguments[0] }), workspace),
        }
    }
}
