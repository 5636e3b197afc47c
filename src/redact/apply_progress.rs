//! Writes the messages that say what an apply is doing and has done. An instance key that holds a secret is hidden.

use super::scrubber::Scrubber;
use crate::plan::{Address, ApplyEvent, ApplyTally, HIDDEN, Operation, OperationStage};
use crate::text::{code, escape_unprintable};

/// The most operations that one sentence names. The log has them all.
const MAX_NAMED: usize = 20;

impl Scrubber<'_> {
    /// One line for each operation that is still to be done, such as `destroy aws_instance.web`.
    pub fn planned_operations(&self, tally: &ApplyTally) -> Vec<String> {
        let line =
            |(operation, address): &(Operation, Address)| format!("{} {}", verb(*operation), self.address(address));
        tally.not_done.iter().map(line).collect()
    }

    /// The log's line for `event`, such as `still creating aws_instance.web, after 20 s`.
    pub fn apply_event(&self, event: &ApplyEvent) -> String {
        let (ongoing, past) = match event.operation {
            Operation::Create => ("creating", "created"),
            Operation::Update => ("updating", "updated"),
            Operation::Delete => ("destroying", "destroyed"),
        };
        let (address, seconds) = (self.address(&event.address), event.seconds);
        match event.stage {
            OperationStage::Started => format!("{ongoing} {address}"),
            OperationStage::Running => format!("still {ongoing} {address}, after {seconds} s"),
            OperationStage::Done => format!("{past} {address} in {seconds} s"),
            OperationStage::Failed => format!("could not {} {address}", verb(event.operation)),
        }
    }

    /// The sentences that say what a failed apply did and did not do.
    pub fn partial_apply(&self, tally: &ApplyTally) -> String {
        let sentence = |start: &str, operations: &[(Operation, Address)]| {
            let name = |(operation, address): &(Operation, Address)| {
                format!("{} {}", verb(*operation), code(&self.address(address)))
            };
            let mut named = Vec::from_iter(operations.iter().take(MAX_NAMED).map(name));
            named.extend((operations.len() > MAX_NAMED).then(|| format!("and {} more", operations.len() - MAX_NAMED)));
            format!("{start}: {}.", if named.is_empty() { "nothing".to_owned() } else { named.join(", ") })
        };
        let mut sentences = vec![sentence("Completed", &tally.done), sentence("Not completed", &tally.not_done)];
        if tally.has_state_edits {
            sentences.push("Imports, moves and forgets are not listed, and may have been saved to the state.".into());
        }
        sentences.join(" ")
    }

    /// `address` with each key that holds a secret hidden whole.
    fn address(&self, address: &Address) -> String {
        let shown = address.parts().into_iter().map(|part| match self.text(part.key) == part.key {
            true => format!("{}{}", part.name, part.key),
            false => format!("{}[{HIDDEN}]", part.name),
        });
        escape_unprintable(&Vec::from_iter(shown).join(".")).into_owned()
    }
}

fn verb(operation: Operation) -> &'static str {
    match operation {
        Operation::Create => "create",
        Operation::Update => "update",
        Operation::Delete => "destroy",
    }
}
