//! What gates, and who may approve it.

use std::collections::BTreeMap;

use globset::GlobSet;
use serde::{Deserialize, Serialize};

use crate::plan::{Action, Change, address};

/// Each has an entry in docs/rules.md.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Delete,
    Replace,
    UnknownAction,
    OrphanedRoot,
    BackendChanged,
    TooManyDestroys,
    Policy,
    ProtectionRemoved,
    AccessWidened,
    Forget,
    PerpetualDiff,
    RevertsDrift,
    OmittedField,
    RefreshDisabled,
    StateCommitted,
    UnpinnedProvider,
    ProviderUpgrade,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Severity {
    /// No label approves it.
    Deny,
    Block,
    Warn,
    Off,
}

impl Rule {
    /// Each rule's id and default severity.
    pub const ALL: [(Rule, &str, Severity); 17] = [
        (Self::Delete, "delete", Severity::Block),
        (Self::Replace, "replace", Severity::Block),
        (Self::UnknownAction, "unknown-action", Severity::Deny),
        (Self::OrphanedRoot, "orphaned-root", Severity::Block),
        (Self::BackendChanged, "backend-changed", Severity::Block),
        (Self::TooManyDestroys, "too-many-destroys", Severity::Deny),
        (Self::Policy, "policy", Severity::Warn),
        (Self::ProtectionRemoved, "protection-removed", Severity::Warn),
        (Self::AccessWidened, "access-widened", Severity::Warn),
        (Self::Forget, "forget", Severity::Warn),
        (Self::PerpetualDiff, "perpetual-diff", Severity::Warn),
        (Self::RevertsDrift, "reverts-drift", Severity::Warn),
        (Self::OmittedField, "omitted-field", Severity::Warn),
        (Self::RefreshDisabled, "refresh-disabled", Severity::Warn),
        (Self::StateCommitted, "state-committed", Severity::Warn),
        (Self::UnpinnedProvider, "unpinned-provider", Severity::Warn),
        (Self::ProviderUpgrade, "provider-upgrade", Severity::Warn),
    ];

    pub fn id(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Allow,
    Warn,
    Require(String),
    Deny,
}

/// A `rule` block. An empty list matches everything, but for `actions`, where it is the destroys.
#[derive(Debug)]
pub struct Match {
    pub roots: GlobSet,
    pub addresses: GlobSet,
    pub kinds: GlobSet,
    pub actions: Vec<Action>,
    pub effect: Effect,
    pub reason: Option<String>,
}

#[derive(Debug)]
pub struct Approvers {
    pub users: Vec<String>,
    /// As `org/team`.
    pub teams: Vec<String>,
    pub allow_author: bool,
    /// The label approves whatever is planned while it is on.
    pub bare_label: bool,
}

#[derive(Debug)]
pub struct Policy {
    pub label: String,
    pub approvers: Approvers,
    pub matches: Vec<Match>,
    pub severities: BTreeMap<Rule, Severity>,
    pub max_destroys: Option<usize>,
    pub gate_pre_existing: bool,
    pub result_labels: bool,
    /// Resource types that hold data, beyond the built-in table.
    pub data_types: GlobSet,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            label: "approve-destroy".into(),
            approvers: Approvers { users: Vec::new(), teams: Vec::new(), allow_author: true, bare_label: false },
            matches: Vec::new(),
            severities: BTreeMap::new(),
            max_destroys: None,
            gate_pre_existing: true,
            result_labels: false,
            data_types: GlobSet::empty(),
        }
    }
}

impl Policy {
    /// `None` where the rule is off.
    pub fn effect_of(&self, rule: Rule) -> Option<Effect> {
        match self.severities.get(&rule).unwrap_or(&Rule::ALL[rule as usize].2) {
            Severity::Deny => Some(Effect::Deny),
            Severity::Block => Some(Effect::Require(self.label.clone())),
            Severity::Warn => Some(Effect::Warn),
            Severity::Off => None,
        }
    }

    /// The `rule` block for a change. An object that moves gets the stricter of its two addresses' rules.
    pub fn matching(&self, root: &str, change: &Change) -> Option<&Match> {
        let strictness = |rule: &Option<&Match>| match rule.map(|rule| &rule.effect) {
            Some(Effect::Allow) => 0,
            Some(Effect::Warn) => 1,
            None => {
                if change.action.destroys() {
                    2
                } else {
                    0
                }
            }
            Some(Effect::Require(_)) => 3,
            Some(Effect::Deny) => 4,
        };
        let first = |address| self.matches.iter().find(|rule| rule.fits(root, address, change));
        change.previous_address.iter().chain([&change.address]).map(|address| first(address)).max_by_key(strictness)?
    }
}

impl Match {
    fn fits(&self, root: &str, address: &str, change: &Change) -> bool {
        let fits = |globs: &GlobSet, text: &str| globs.is_empty() || globs.is_match(text);
        // A module or a block stands for all that is in it.
        let holds = |part: &address::Part<'_>| {
            let starts = [
                &address[..part.end],
                &address[..part.end - part.key.len()],
                &address::without_keys(&address[..part.end]),
            ];
            starts.iter().any(|start| fits(&self.addresses, start))
        };
        (if self.actions.is_empty() { change.action.destroys() } else { self.actions.contains(&change.action) })
            && (fits(&self.roots, root) || root.rsplit_once(':').is_some_and(|(dir, _)| fits(&self.roots, dir)))
            && fits(&self.kinds, &change.kind)
            && (self.addresses.is_empty() || address::parts(address).iter().any(holds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_rule_has_one_id_and_an_entry_in_the_docs() {
        let docs = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md")).unwrap();
        for (rule, id, _) in Rule::ALL {
            assert_eq!((rule.id(), serde_json::to_value(rule).unwrap()), (id, id.into()));
            assert!(docs.contains(&format!("### {id}\n")), "docs/rules.md has no entry for {id}");
        }
    }
}
