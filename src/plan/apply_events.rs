//! Reads the event stream of `apply -json`, which says when the engine starts and ends its work on each object.

use serde::Deserialize;

use super::address::Address;
use super::model::{Action, Change, Plan};

/// What the engine does to one object. A replacement is two operations.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

/// How far an operation has got.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum OperationStage {
    #[serde(rename = "apply_start")]
    Started,
    #[serde(rename = "apply_progress")]
    Running,
    #[serde(rename = "apply_complete")]
    Done,
    #[serde(rename = "apply_errored")]
    Failed,
}

/// One event of an apply. The object's id is left out, because it can be a secret that nothing has marked yet.
pub struct ApplyEvent {
    pub address: Address,
    pub operation: Operation,
    pub stage: OperationStage,
    /// The time since the operation started.
    pub seconds: u64,
}

#[derive(Deserialize)]
struct EventJson {
    #[serde(rename = "type")]
    stage: OperationStage,
    hook: HookJson,
}

#[derive(Deserialize)]
struct HookJson {
    resource: ResourceJson,
    action: Operation,
    #[serde(default)]
    elapsed_seconds: f64,
}

#[derive(Deserialize)]
struct ResourceJson {
    addr: String,
}

impl ApplyEvent {
    /// Returns `None` for any line that is not about an operation, such as a diagnostic or a provisioner's output.
    pub fn parse(line: &str) -> Option<Self> {
        let EventJson { stage, hook } = serde_json::from_str(line).ok()?;
        let address = Address::new(&hook.resource.addr);
        Some(Self { address, operation: hook.action, stage, seconds: hook.elapsed_seconds as u64 })
    }
}

/// The operations of a plan, split by whether the engine has completed them.
#[derive(Default)]
pub struct ApplyTally {
    pub done: Vec<(Operation, Address)>,
    pub not_done: Vec<(Operation, Address)>,
    /// Whether the plan imports, moves or forgets an object. `ApplyEvent` does not cover those changes.
    pub has_state_edits: bool,
}

impl ApplyTally {
    /// The tally before the apply of `plan` starts.
    pub fn of(plan: &Plan) -> Self {
        let mut not_done = Vec::new();
        for change in &plan.changes {
            let operations = [
                change.action.destroys().then_some(Operation::Delete),
                change.action.creates().then_some(Operation::Create),
                (change.action == Action::Update).then_some(Operation::Update),
            ];
            not_done.extend(operations.into_iter().flatten().map(|operation| (operation, change.address.clone())));
        }
        let edits_state = |change: &Change| {
            change.action == Action::Forget || change.previous_address.is_some() || change.import.is_some()
        };
        Self { done: Vec::new(), not_done, has_state_edits: plan.changes.iter().any(edits_state) }
    }

    pub fn record(&mut self, event: &ApplyEvent) {
        if event.stage != OperationStage::Done {
            return;
        }
        let completed = (event.operation, event.address.clone());
        if let Some(index) = self.not_done.iter().position(|planned| *planned == completed) {
            self.not_done.remove(index);
        }
        self.done.push(completed);
    }
}
