//! What gates, and who may approve it.

use std::collections::BTreeMap;

use globset::GlobSet;

use super::attribute::{Attributes, EditedPath};
use super::cost::Cost;
use super::scanner::{PLAN, Program, Scanner};
use super::severity::Severity;
use crate::names::{RootName, RuleId};
use crate::plan::{Action, Address, Change, address};

#[derive(Clone, PartialEq)]
pub enum Effect {
    Allow,
    Warn,
    Require(String),
    Deny,
}

/// A `rule` block. An empty list matches everything, but for `actions`, where it is the destroys, or with
/// `attributes` the updates and replacements.
pub struct Match {
    pub roots: GlobSet,
    pub addresses: GlobSet,
    pub kinds: GlobSet,
    pub actions: Vec<Action>,
    pub attributes: Attributes,
    pub effect: Effect,
    pub reason: Option<String>,
}

#[derive(Clone)]
pub struct Approvers {
    pub users: Vec<String>,
    /// As `org/team`.
    pub teams: Vec<String>,
    pub allow_author: bool,
    /// The label approves whatever is planned while it is on.
    pub bare_label: bool,
}

pub struct Policy {
    pub label: String,
    pub approvers: Approvers,
    pub matches: Vec<Match>,
    pub severities: BTreeMap<RuleId, Severity>,
    pub max_destroys: Option<usize>,
    pub gate_pre_existing: bool,
    pub result_labels: bool,
    /// Resource types that hold data, beyond the built-in table.
    pub data_types: GlobSet,
    /// The readers of an output that changes are planned against it.
    pub downstream: bool,
    /// Values that may differ between a review and its apply, as `path` or `type.path`.
    pub volatile: GlobSet,
    pub scanners: Vec<Scanner>,
    pub cost: Option<Cost>,
}

impl Approvers {
    /// For a refusal: a label that is still on from the review has not seen it.
    pub fn by_record_alone(&self) -> Self {
        Self { bare_label: false, ..self.clone() }
    }

    /// Also true where the policy names nobody.
    pub fn admit_by_name(&self, login: &str) -> bool {
        (self.users.is_empty() && self.teams.is_empty())
            || self.users.iter().any(|user| user.eq_ignore_ascii_case(login))
    }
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
            downstream: true,
            volatile: GlobSet::empty(),
            scanners: Vec::new(),
            cost: None,
        }
    }
}

impl Policy {
    /// `default` is the rule's own severity.
    pub fn effect_of(&self, rule: &RuleId, default: Severity) -> Effect {
        match self.severities.get(rule).unwrap_or(&default) {
            Severity::Deny => Effect::Deny,
            Severity::Block => Effect::Require(self.label.clone()),
            Severity::Warn => Effect::Warn,
            Severity::Off => Effect::Allow,
        }
    }

    /// The most that a finding of `scanner` can weigh.
    pub fn gravest_of(&self, scanner: &Scanner) -> Severity {
        let of_its_rules = self.severities.iter().filter(|(rule, _)| rule.scanner() == Some(&scanner.name));
        of_its_rules.map(|(_, severity)| *severity).fold(scanner.severity, Severity::min)
    }

    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.scanners.iter().map(|scanner| &scanner.program).chain(self.cost.as_ref().and_then(Cost::program))
    }

    pub fn scans(&self) -> bool {
        !self.scanners.is_empty() || self.cost.is_some()
    }

    pub fn takes_plans(&self) -> bool {
        self.programs().any(|program| program.takes(PLAN))
    }

    /// For a command that gates nothing.
    pub fn drop_programs(&mut self) {
        (self.scanners, self.cost) = (Vec::new(), None);
    }

    /// After the merge nobody reads a warning, so the job needs only the programs that can stop it.
    pub fn keep_gating_programs(&mut self) {
        let mut scanners = std::mem::take(&mut self.scanners);
        scanners.retain(|scanner| self.gravest_of(scanner) <= Severity::Block);
        (self.scanners, self.cost) = (scanners, None);
    }

    /// The `rule` block for a change. An object that moves gets the stricter of its two addresses' rules.
    pub fn matching(&self, root: &RootName, change: &Change) -> Option<&Match> {
        let strictness = |rule: &Option<&Match>| match rule.map(|rule| &rule.effect) {
            None if change.action.destroys() => 2,
            None | Some(Effect::Allow) => 0,
            Some(Effect::Warn) => 1,
            Some(Effect::Require(_)) => 3,
            Some(Effect::Deny) => 4,
        };
        let addresses = change.previous_address.iter().chain([&change.address]);
        // Of several that are as strict, the last counts.
        addresses.flat_map(|address| self.deciding(root, address, change).into_iter().rev()).max_by_key(strictness)?
    }

    /// The first rule for each of a change's edits, so that a rule about one attribute lets no other edit off.
    /// `None` stands for the edits that no rule matches.
    fn deciding(&self, root: &RootName, address: &Address, change: &Change) -> Vec<Option<&Match>> {
        let mut rules = Vec::new();
        let (mut paths, mut fallback) = (None, None);
        for rule in self.matches.iter().filter(|rule| rule.fits(root, address, change)) {
            if rule.attributes.is_empty() {
                fallback = Some(rule);
                break;
            }
            let (edited, undecided) =
                paths.get_or_insert_with(|| (EditedPath::all(change), EditedPath::decisive(change)));
            if !edited.iter().any(|path| rule.attributes.may_cover(path)) {
                continue;
            }
            rules.push(Some(rule));
            edited.retain(|path| !rule.attributes.cover(path));
            undecided.retain(|path| !rule.attributes.cover(path));
        }
        if rules.is_empty() || paths.is_some_and(|(_, undecided)| !undecided.is_empty()) {
            rules.push(fallback);
        }
        rules
    }
}

impl Match {
    fn fits(&self, root: &RootName, address: &Address, change: &Change) -> bool {
        let fits_action = match self.actions[..] {
            [] if self.attributes.is_empty() => change.action.destroys(),
            [] => matches!(change.action, Action::Update | Action::Replace),
            _ => self.actions.contains(&change.action),
        };
        fits_action
            && (admits(&self.roots, root) || admits(&self.roots, root.dir()))
            && admits(&self.kinds, &change.kind)
            && (self.addresses.is_empty() || self.names_a_start_of(address))
    }

    /// A module or a block stands for all that is in it.
    fn names_a_start_of(&self, address: &Address) -> bool {
        address.parts().iter().any(|part| {
            let start = &address.identity()[..part.end];
            let spellings = [start, &start[..start.len() - part.key.len()], &address::without_keys(start)];
            spellings.iter().any(|spelling| self.addresses.is_match(spelling))
        })
    }
}

fn admits(globs: &GlobSet, text: &str) -> bool {
    globs.is_empty() || globs.is_match(text)
}
