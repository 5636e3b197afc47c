//! Whether one label approves what needs it.

use jiff::Timestamp;

use super::record::{Gate, Record};
use super::shown::Groups;
use crate::report::Approval;
use crate::text::code;

/// What the forge says of a label.
#[derive(Clone, Debug)]
pub enum Label {
    Absent,
    /// With its last addition, where the forge's history has one.
    Present(Option<Added>),
}

#[derive(Clone, Debug)]
pub struct Added {
    pub by: String,
    /// By the forge's clock.
    pub at: Timestamp,
    /// Why this person may not approve: "has no write access".
    pub objection: Option<String>,
}

/// What a label may rest on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    /// The record of what was shown before it.
    Record,
    /// Nothing but being there: by the policy, or because adding it started this run on a fork.
    LabelAlone,
}

#[derive(Debug)]
pub struct Decision {
    pub approval: Approval,
    /// The fingerprints that were not shown before the label was added.
    pub unseen: Vec<String>,
    /// The label is there and approves nothing, so it has to come off before it can be added again.
    pub is_void: bool,
}

/// `gate` is the record's entry for this label as it stood before this run.
pub fn decide(name: &str, needs: &Groups, gate: Option<&Gate>, label: &Label, trust: Trust) -> Decision {
    let mut decision = Decision { approval: Approval::new(name, false), unseen: Vec::new(), is_void: false };
    let refusal = match label {
        Label::Absent => return decision,
        Label::Present(None) => "the forge does not say who added it.".to_owned(),
        Label::Present(Some(Added { by, objection: Some(objection), .. })) => format!("{} {objection}.", code(by)),
        Label::Present(Some(added)) => {
            if trust == Trust::Record {
                let times = gate.cloned().unwrap_or_default().shown.times(needs).concat();
                // A tie does not approve: the clock counts whole seconds.
                let unseen =
                    needs.iter().flatten().zip(times).filter(|(_, shown)| shown.is_none_or(|shown| shown >= added.at));
                decision.unseen = unseen.map(|(mark, _)| mark.clone()).collect();
            }
            if decision.unseen.is_empty() {
                decision.approval =
                    Approval { by: Some(added.by.clone()), at: Some(added.at), ..Approval::new(name, true) };
                return decision;
            }
            if gate.is_some() {
                "it was added before all of this was shown."
            } else {
                "it was added before this review was shown."
            }
            .to_owned()
        }
    };
    decision.approval.refusal = Some(refusal);
    Decision { is_void: true, ..decision }
}

impl Record {
    /// Keeps each refusal until the label approves, so that the run which its removal starts, or a
    /// re-run, still says why it came off.
    pub fn note_refusals(&mut self, decisions: &[Decision]) -> Vec<Approval> {
        let note = |Decision { approval, .. }: &Decision| {
            let gate = self.gates.entry(approval.label.clone()).or_default();
            gate.refusal = approval.refusal.clone().or(gate.refusal.take()).filter(|_| !approval.approved);
            Approval { refusal: gate.refusal.clone(), ..approval.clone() }
        };
        decisions.iter().map(note).collect()
    }
}
