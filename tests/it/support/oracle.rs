//! The engine's own answer, to hold a review to.

use super::project::Project;
use super::run::Ran;

impl Project {
    /// `values` go to every command.
    #[track_caller]
    pub fn planned_by_hand(&self, dir: &str, values: &[&str]) -> Vec<String> {
        let saved = self.outside("by-hand.tfplan").display().to_string();
        self.engine(dir, &[&["plan", "-input=false", "-out", &saved], values].concat());
        let shown = self.engine(dir, &[&["show", "-json"], values, &[&saved]].concat()).out;
        // A hook may print before and after it.
        let json = shown[shown.find("{\"format_version").unwrap()..].lines().next().unwrap();
        changes_in(&serde_json::from_str(json).unwrap())
    }
}

/// The action and address of each change, in the report's words and in order of their text.
pub fn changes_in(plan: &serde_json::Value) -> Vec<String> {
    let mut changes = Vec::new();
    for entry in plan["resource_changes"].as_array().into_iter().flatten() {
        let action = match &entry["change"]["actions"].as_array().unwrap()[..] {
            [only] => only.as_str().unwrap(),
            _ => "replace",
        };
        if action != "no-op" && entry["mode"] != "ephemeral" {
            changes.push(format!("{action} {}", entry["address"].as_str().unwrap()));
        }
    }
    changes.sort();
    changes
}

impl Ran {
    /// The review has these changes and no others, and lays each to the pull request.
    #[track_caller]
    pub fn agrees_with(self, by_hand: &[String]) -> Self {
        assert!(!by_hand.is_empty());
        let expected: Vec<String> = by_hand.iter().map(|change| format!("{change} pull-request")).collect();
        assert_eq!(self.changes(), expected, "{}", self.all());
        self
    }
}
