//! Reports that a guard against deletion is switched off: a provider's setting such as `deletion_protection`, or
//! `prevent_destroy`.

use super::prelude::*;
use crate::diff::{UnredactedEdit, UnredactedPath};
use crate::hcl::{Block, Expr};
use crate::plan::{Action, Address, Plan, Value};
use crate::source::{FetchedFiles, Source};

pub static RULE: Rule = Rule {
    id: RuleId::built_in("protection-removed"),
    severity: Severity::Warn,
    summary: "A protection against deletion is switched off.",
    advice: "Leave the protection on, unless the object is about to be destroyed.",
    checks: &[
        RuleCheck::NewChange(switched_off),
        RuleCheck::Root(prevent_destroy_removed),
        RuleCheck::Root(unit_unguarded),
    ],
};

/// The attributes with which providers protect an object from deletion.
const SWITCHES: [&str; 7] = [
    "deletion_protection",
    "deletion_protection_enabled",
    "enable_deletion_protection",
    "delete_protection",
    "disable_api_termination",
    "termination_protection",
    "purge_protection_enabled",
];

/// A switch that is turned off at a path which may hold a secret key, so that the message has to wait for redaction.
struct SwitchedOff {
    switch: &'static str,
    path: UnredactedPath,
}

fn switched_off(_: &RootFacts<'_>, examined: &ExaminedChange<'_>) -> Vec<Observation> {
    let change = examined.change;
    let has_switch = |value: &Value| value.entries().iter().any(|(name, _)| SWITCHES.contains(&name.as_str()));
    if !matches!(change.action, Action::Update | Action::Replace) || !change.before.any(&has_switch) {
        return Vec::new();
    }
    let mut observations = Vec::new();
    for path in UnredactedEdit::of_change(change).iter().filter(|edit| is_switched_off(edit)).map(UnredactedEdit::path)
    {
        let text = path.identity().to_owned();
        let Some(switch) = SWITCHES.into_iter().find(|switch| text.rsplit('.').next() == Some(switch)) else {
            continue;
        };
        observations.push(if has_only_names(&path, switch) {
            examined.observe(FindingCause::names(&text), format!("{} is switched off.", code(&text)))
        } else {
            examined.observe(FindingCause::Quoting(text), SwitchedOff { switch, path })
        });
    }
    observations
}

fn is_switched_off(edit: &UnredactedEdit) -> bool {
    edit.changes_from_to(Some("true"), None)
        || edit.changes_from_to(Some("true"), Some("false"))
        || edit.changes_from_to(Some("\"ACTIVE\""), Some("\"INACTIVE\""))
}

/// Whether only list indexes lie between the top-level attribute and the switch, and so no map key that could be a
/// secret.
fn has_only_names(path: &UnredactedPath, switch: &str) -> bool {
    let inside = &path.identity()[path.attribute().len()..];
    inside.trim_end_matches(switch).chars().all(|c| c.is_ascii_digit() || "[].".contains(c))
}

impl Wording for SwitchedOff {
    fn message(&self, shown: &RedactedView<'_>) -> String {
        match self.path.text_if_visible_in(shown.diff) {
            Some(path) => format!("{} is switched off.", code(path)),
            None => format!("{} is switched off, inside {}.", code(self.switch), code(self.path.attribute())),
        }
    }

    fn redacted_cause(&self, shown: &RedactedView<'_>) -> Option<String> {
        Some(self.path.text_if_visible_in(shown.diff).unwrap_or(self.path.attribute()).to_owned())
    }
}

fn prevent_destroy_removed(facts: &RootFacts<'_>) -> Vec<Observation> {
    let root = facts.root;
    let (Some(base), Some(head), Some(plan)) = (root.base_source(), root.head_source(), root.head.plan()) else {
        return Vec::new();
    };
    let is_guarded = |block: &Block| {
        block.blocks("lifecycle").any(|rules| rules.value("prevent_destroy") == Some(&Expr::Bool(true)))
    };
    let mut found =
        Vec::from_iter(base.resources(&is_guarded).iter().filter_map(|block| unguarded(block, base, head, plan)));

    let downloaded = root.fetched.as_ref().map(FetchedFiles::resources);
    for (block, _) in downloaded.base.iter().filter(|(_, block)| is_guarded(block)) {
        let (address, in_head) = (Address::new(block), downloaded.head.get(block));
        let is_deleted =
            plan.changes.iter().any(|change| change.action == Action::Delete && change.address.block() == *block);
        let declared = head.declaration_of(&address);
        if in_head.map_or(is_deleted, |block| !is_guarded(block))
            && declared.as_ref().is_none_or(|declared| declared.is_remote)
        {
            let line = declared.map(|call| call.header_line()).or(head.unit_source());
            let message = "The new version of the module no longer has `prevent_destroy` for this resource.";
            let observation = Observation::new(FindingCause::names("prevent_destroy"), message).about(address);
            found.push(observation.at(line.map(Place::head).unwrap_or_default()));
        }
    }
    found
}

/// Terragrunt's `prevent_destroy` guards a whole unit against `terragrunt destroy`.
fn unit_unguarded(facts: &RootFacts<'_>) -> Vec<Observation> {
    let root = facts.root;
    if !root.conditions.unit.loses_prevent_destroy {
        return Vec::new();
    }
    let [in_base, in_head] = [root.base_source(), root.head_source()].map(|source| {
        let mut files = source.into_iter().flat_map(|source| &source.unit_files);
        files.find_map(|(file, syntax)| Some((file.as_str(), syntax.attribute("prevent_destroy")?.line)))
    });
    let place = in_head.map(Place::head).or(in_base.map(Place::base)).unwrap_or_default();
    let message = format!(
        "{} no longer has `prevent_destroy`, so `terragrunt destroy` can delete every resource of that unit.",
        code(&root.name)
    );
    vec![Observation::new(FindingCause::names("prevent_destroy"), message).at(place)]
}

/// Makes an observation if `block`, which has `prevent_destroy` in base, loses that guard in head.
fn unguarded(block: &str, base: &Source<'_>, head: &Source<'_>, plan: &Plan) -> Option<Observation> {
    let change =
        plan.changes.iter().find(|change| change.previous_address.as_ref().unwrap_or(&change.address).block() == block);
    let in_head = Address::new(&change.map_or(block.to_owned(), |change| change.address.block()));
    let (message, place) = match head.declaration_of(&in_head) {
        Some(declared) => {
            let flag = declared.lifecycle_attribute("prevent_destroy");
            if declared.is_remote || flag.is_some_and(|(_, flag)| flag.value != Expr::Bool(false)) {
                return None;
            }
            ("`prevent_destroy` is switched off.", Place::head(declared.header_line()))
        }
        None if change?.action == Action::Delete => (
            "Its block had `prevent_destroy`, but that no longer protects the resource once the block is removed.",
            Place::base(base.declaration_of(&Address::new(block))?.header_line()),
        ),
        None => return None,
    };
    Some(Observation::new(FindingCause::names("prevent_destroy"), message).about(in_head).at(place))
}
