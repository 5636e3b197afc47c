//! A reason not to apply a plan.

use crate::names::{Fingerprint, RootName, RuleId};
use crate::plan::Action;
use crate::text::code;

pub struct Objection {
    pub root: RootName,
    /// As it is shown.
    pub address: Option<String>,
    pub ground: Ground,
    /// Of the values that it objects to.
    pub marks: Vec<Fingerprint>,
}

pub enum Ground {
    NoMergedRequest {
        commit: String,
    },
    NoCompleteReview,
    /// The request was merged while its review blocked.
    MergedBlocked(u64),
    NotShown(Action),
    AttributeNotShown(String),
    /// Of this attribute, where that can be told.
    OtherValue(Option<String>),
    /// Of an output or an action.
    SideEffectNotShown,
    NotApproved {
        rule: RuleId,
        finding: Fingerprint,
    },
}

impl Objection {
    pub(super) fn new(root: &RootName, ground: Ground) -> Self {
        Self { root: root.clone(), address: None, ground, marks: Vec::new() }
    }

    pub fn sentence(&self) -> String {
        let address = code(self.address.as_deref().unwrap_or(&self.root));
        match &self.ground {
            Ground::NoMergedRequest { commit } => {
                format!("No merged pull request has the commit {}, so nothing in this plan was reviewed.", code(commit))
            }
            Ground::NoCompleteReview => {
                "The pull request has no complete review of its last commit, so nothing in this plan was shown.".into()
            }
            Ground::MergedBlocked(number) => {
                format!("Pull request {number} was merged, and its review is not approved.")
            }
            Ground::NotShown(Action::NoOp) => format!("The move or import of {address} was not shown."),
            Ground::NotShown(action) => format!("The {} of {address} was not shown.", action.name()),
            Ground::AttributeNotShown(name) => format!("The change to {} of {address} was not shown.", code(name)),
            Ground::OtherValue(Some(name)) => {
                format!("The value for {} of {address} is not the one that was shown.", code(name))
            }
            Ground::OtherValue(None) => format!("The values of {address} are not those that were shown."),
            Ground::SideEffectNotShown => format!("{address} was not shown with this value."),
            Ground::NotApproved { rule, .. } if rule.scanner().is_some() => {
                format!("A finding of {} in {address} was not approved.", code(rule))
            }
            Ground::NotApproved { rule, .. } => format!("The {rule} of {address} was not approved."),
        }
    }
}
