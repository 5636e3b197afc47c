//! Reads the event stream of `apply -json`, which says when the engine starts and ends its work on each object.

use std::collections::HashMap;

use serde::Deserialize;

use super::address::Address;
use super::model::{Action, Change, Plan};

/// What the engine does to one object. A replacement is two operations.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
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

/// One operation that a plan asks for.
pub struct PlannedOperation {
    pub operation: Operation,
    pub address: Address,
    /// The index of the operation's change in the plan.
    pub change: usize,
    /// The stage that the engine reported last, or `None` before it has started.
    stage: Option<OperationStage>,
}

/// The operations of a plan, and how far the engine has got with each.
#[derive(Default)]
pub struct ApplyTally {
    operations: Vec<PlannedOperation>,
    /// The indexes into `operations` for each address. A deposed object has the address of the current object.
    by_address: HashMap<(Operation, Address), Vec<usize>>,
    /// The indexes of the completed operations, in the order of their completion.
    completed: Vec<usize>,
    /// Whether the plan imports, moves or forgets an object. `ApplyEvent` does not cover those changes.
    pub has_state_edits: bool,
}

impl ApplyTally {
    /// The tally before the apply of `plan` starts.
    pub fn of(plan: &Plan) -> Self {
        let edits_state = |change: &Change| {
            change.action == Action::Forget || change.previous_address.is_some() || change.import.is_some()
        };
        let mut tally = Self { has_state_edits: plan.changes.iter().any(edits_state), ..Self::default() };
        for (index, Change { action, address, .. }) in plan.changes.iter().enumerate() {
            let operations = [
                action.destroys().then_some(Operation::Delete),
                action.creates().then_some(Operation::Create),
                (*action == Action::Update).then_some(Operation::Update),
            ];
            for operation in operations.into_iter().flatten() {
                tally.by_address.entry((operation, address.clone())).or_default().push(tally.operations.len());
                tally.operations.push(PlannedOperation {
                    operation,
                    address: address.clone(),
                    change: index,
                    stage: None,
                });
            }
        }
        tally
    }

    pub fn record(&mut self, event: &ApplyEvent) {
        let mut candidates = self.by_address.get(&(event.operation, event.address.clone())).into_iter().flatten();
        let Some(&index) = candidates.find(|index| self.operations[**index].stage != Some(OperationStage::Done)) else {
            return;
        };
        self.operations[index].stage = Some(event.stage);
        self.completed.extend((event.stage == OperationStage::Done).then_some(index));
    }

    /// The operations that the engine has started, however they ended.
    pub fn started(&self) -> impl Iterator<Item = &PlannedOperation> {
        self.operations.iter().filter(|planned| planned.stage.is_some())
    }

    pub fn done(&self) -> impl Iterator<Item = &PlannedOperation> {
        self.completed.iter().map(|index| &self.operations[*index])
    }

    pub fn not_done(&self) -> impl Iterator<Item = &PlannedOperation> {
        self.operations.iter().filter(|planned| planned.stage != Some(OperationStage::Done))
    }
}
