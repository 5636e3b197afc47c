//! The reasons not to apply a plan, and their wording.

use crate::names::{Fingerprint, RootName, RuleId, ThreadId};
use crate::plan::{Action, Operation};
use crate::source::CONFIG_FILE;
use crate::text::{code, quoted};

/// One reason not to apply a root's plan.
pub struct Objection {
    pub root: RootName,
    /// The address as the report shows it, or `None` for an objection to the whole root.
    pub address: Option<String>,
    pub reason: ObjectionReason,
    /// The fingerprints of the values that are objected to.
    pub marks: Vec<Fingerprint>,
}

/// What the reviews failed to show or approve.
pub enum ObjectionReason {
    NoMergedRequest {
        commit: String,
    },
    NoCompleteReview,
    /// This pull request was merged while its review blocked.
    MergedBlocked(ThreadId),
    NotShown(Action),
    AttributeNotShown(String),
    /// The new value at this path differs from the reviewed value.
    OtherValue(String),
    /// Some value of a new or imported object differs from the reviewed value.
    OtherValues,
    /// The value that is overwritten at this path differs from the reviewed value, and no reviewed merge set it.
    OtherOldValue(String),
    /// A review showed this action at the address, but for another object.
    OtherObject(Action),
    FindingNotShown {
        rule: RuleId,
        finding: Fingerprint,
    },
    /// No review showed this output or invoked action with this value.
    SideEffectNotShown,
    NotApproved {
        rule: RuleId,
        finding: Fingerprint,
    },
    /// The last apply may not have saved its state.
    StateUnknown,
    /// An earlier apply has done this to the object, or may have.
    Repeated(Operation),
    StateGuessed,
    StateInCheckout,
}

impl Objection {
    pub fn new(root: &RootName, reason: ObjectionReason) -> Self {
        Self { root: root.clone(), address: None, reason, marks: Vec::new() }
    }

    /// The fingerprint of the plan's own finding that is objected to, if the objection is to a finding.
    pub fn finding(&self) -> Option<&Fingerprint> {
        match &self.reason {
            ObjectionReason::NotApproved { finding, .. } | ObjectionReason::FindingNotShown { finding, .. } => {
                Some(finding)
            }
            _ => None,
        }
    }

    pub fn can_be_approved(&self) -> bool {
        !matches!(self.reason, ObjectionReason::StateInCheckout)
    }

    /// The text that goes into the fingerprint of a refusal. Approvals are stored by that fingerprint, so this text must
    /// never change. The sentences among these texts are how release 0.2 worded the objection.
    pub fn identity(&self) -> String {
        let address = code(self.address.as_deref().unwrap_or(&self.root));
        match &self.reason {
            ObjectionReason::NoCompleteReview => {
                "The pull request has no complete review of its last commit, so nothing in this plan was shown.".into()
            }
            ObjectionReason::NotShown(Action::NoOp) => format!("The move or import of {address} was not shown."),
            ObjectionReason::NotShown(action) => format!("The {} of {address} was not shown.", action.name()),
            ObjectionReason::AttributeNotShown(name) => {
                format!("The change to {} of {address} was not shown.", code(name))
            }
            ObjectionReason::OtherValue(path) => {
                format!("The value for {} of {address} is not the one that was shown.", code(path))
            }
            ObjectionReason::OtherValues => format!("The values of {address} are not those that were shown."),
            ObjectionReason::SideEffectNotShown => format!("{address} was not shown with this value."),
            ObjectionReason::NotApproved { rule, .. } if rule.scanner().is_none() => {
                format!("The {rule} of {address} was not approved.")
            }
            ObjectionReason::NotApproved { rule, .. } => {
                format!("A finding of {} in {address} was not approved.", code(rule))
            }
            ObjectionReason::NoMergedRequest { commit } => {
                format!("No merged pull request has the commit {}, so nothing in this plan was reviewed.", code(commit))
            }
            ObjectionReason::MergedBlocked(pull_request) => {
                format!("Pull request {} was merged, and its review is not approved.", pull_request.number())
            }
            ObjectionReason::FindingNotShown { rule, .. } => format!("finding-not-shown {address} {rule}"),
            ObjectionReason::Repeated(Operation::Create) => format!("repeated-create {address}"),
            ObjectionReason::Repeated(_) => format!("repeated-destroy {address}"),
            ObjectionReason::OtherOldValue(path) => format!("other-old-value {address} {}", code(path)),
            ObjectionReason::OtherObject(action) => format!("other-object {address} {}", action.name()),
            ObjectionReason::StateUnknown => format!("state-unknown {address}"),
            ObjectionReason::StateGuessed => format!("state-guessed {address}"),
            ObjectionReason::StateInCheckout => format!("state-in-checkout {address}"),
        }
    }

    pub fn sentence(&self) -> String {
        let address = code(self.address.as_deref().unwrap_or(&self.root));
        match &self.reason {
            ObjectionReason::NoMergedRequest { commit } => {
                format!("No merged pull request has the commit {}, so nothing in this plan was reviewed.", code(commit))
            }
            ObjectionReason::NoCompleteReview => {
                "The pull request has no complete review of its last commit, so nothing in this plan was reviewed."
                    .into()
            }
            ObjectionReason::MergedBlocked(pull_request) => {
                format!(
                    "Pull request {} was merged while plangate's review of it still needed approval.",
                    pull_request.number()
                )
            }
            ObjectionReason::NotShown(Action::NoOp) => {
                format!("The move or import of {address} was not in any review.")
            }
            ObjectionReason::NotShown(action) => format!("The {} of {address} was not in any review.", action.name()),
            ObjectionReason::AttributeNotShown(name) => {
                format!("The change to {} of {address} was not in any review.", code(name))
            }
            ObjectionReason::OtherValue(path) => format!(
                "The value for {} of {address} differs from the one in the review. If it differs on every run, add {} to {}.",
                code(path),
                code(&format!("volatile = [{}]", quoted(path))),
                code(CONFIG_FILE)
            ),
            ObjectionReason::OtherValues => format!(
                "The values of {address} differ from those in the review. If one of them differs on every run, list it under `volatile` in {}.",
                code(CONFIG_FILE)
            ),
            ObjectionReason::OtherOldValue(path) => format!(
                "The current value of {} in {address} is not the one that the review showed, and no reviewed merge set it. It may have been changed by hand, and this apply would overwrite it.",
                code(path)
            ),
            ObjectionReason::OtherObject(action) => format!(
                "{address} is no longer the object that the review showed, because its id has changed. So its {} needs a new approval.",
                action.name()
            ),
            ObjectionReason::FindingNotShown { rule, .. } => {
                format!(
                    "The plan now has the finding {} for {address}, and no pull request's review listed that finding.",
                    code(rule)
                )
            }
            ObjectionReason::SideEffectNotShown => format!(
                "No review had {address} with this value. If the value differs on every run, list it under `volatile` in {}.",
                code(CONFIG_FILE)
            ),
            ObjectionReason::NotApproved { rule, .. } if rule.scanner().is_some() => {
                format!("A finding of {} in {address} was not approved.", code(rule))
            }
            ObjectionReason::NotApproved { rule, .. } if [RuleId::DELETE, RuleId::REPLACE].contains(rule) => {
                format!("The {rule} of {address} was not approved.")
            }
            ObjectionReason::NotApproved { rule, .. } => {
                format!("The finding {} for {address} was not approved.", code(rule))
            }
            ObjectionReason::StateUnknown => format!(
                "The last apply of {address} may not have saved its state. Make sure that the apply is no longer running, and remove its lock if one is left. Then check that the state has every object that the apply created, and import what is missing. Approve only after that."
            ),
            ObjectionReason::Repeated(Operation::Create) => format!(
                "An earlier apply may have created {address} without saving that in the state. Check whether the new object exists. If it does, import it, so that it is not created twice. If the state still lists an old object at this address, run `terraform state rm` before the import."
            ),
            ObjectionReason::Repeated(_) => {
                format!(
                    "An earlier apply may have destroyed {address} already. An approval is used only once, so this destroy needs a new one."
                )
            }
            ObjectionReason::StateGuessed => format!(
                "plangate guessed the workspace of the root {address} from the names of its variable files, and that workspace's state is empty. If the environment is deployed from another workspace or backend, this apply would create it a second time. Name the right workspace and files in a `root` block of {}, or approve this if the environment is new.",
                code(CONFIG_FILE)
            ),
            ObjectionReason::StateInCheckout => format!(
                "The state of {address} would be a file in the checkout, and would be lost with the runner. Give the root a `backend` block that stores the state elsewhere."
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reworded_objection_keeps_the_text_that_stored_approvals_were_made_with() {
        let identity = |reason| Objection::new(&RootName::new("app"), reason).identity();
        assert_eq!(identity(ObjectionReason::SideEffectNotShown), "`app` was not shown with this value.");
        assert_eq!(identity(ObjectionReason::OtherValues), "The values of `app` are not those that were shown.");
        assert_eq!(
            identity(ObjectionReason::OtherValue("size".into())),
            "The value for `size` of `app` is not the one that was shown."
        );
    }
}
