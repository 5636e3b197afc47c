//! A `rule` block's `attribute`: patterns for paths inside an object, held against what a change edits.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use globset::GlobSet;
use regex::Regex;

use crate::plan::{Change, Step, Value};

/// A provider fills each from another attribute, so its edit is that one's.
const COPIES: [&str; 3] = ["tags_all", "effective_labels", "terraform_labels"];

#[derive(Default)]
pub struct Attributes {
    /// With dots between all steps.
    pub patterns: Vec<String>,
    pub globs: GlobSet,
}

/// A value that differs between before and after.
pub struct EditedPath {
    steps: Vec<Step>,
    is_unknown: bool,
}

/// `ingress[0].tags["a"]` as `ingress.0.tags.a`.
pub fn dotted(pattern: &str) -> String {
    static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\["?([^\]"]*)"?\]"#).expect("a valid pattern"));
    KEY.replace_all(pattern, ".$1").into_owned()
}

impl Attributes {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// A pattern stands for all that is under it, and need not name a list's indexes.
    pub fn cover(&self, path: &EditedPath) -> bool {
        path.starts().iter().any(|start| self.globs.is_match(start))
    }

    /// Also where a pattern points into a value that is not known yet.
    pub fn may_cover(&self, path: &EditedPath) -> bool {
        let lies_inside = |pattern: &String| {
            [true, false].into_iter().any(|indexes| pattern.starts_with(&format!("{}.", spell(&path.steps, indexes))))
        };
        self.cover(path) || (path.is_unknown && self.patterns.iter().any(lies_inside))
    }
}

impl EditedPath {
    pub fn all(change: &Change) -> Vec<Self> {
        let mut found = Vec::new();
        collect(&change.before, &change.after, &mut Vec::new(), &mut found);
        found
    }

    /// Those that a rule has to cover before it may let the change off: for a destroy, what forces it.
    pub fn decisive(change: &Change) -> Vec<Self> {
        if !change.action.destroys() {
            let mut edits = Self::all(change);
            edits.retain(|edit| !edit.is_copy(change));
            return edits;
        }
        // With no path, something other than an attribute is the cause, and no pattern covers that.
        let paths = if change.replace_paths.is_empty() { &[Vec::new()][..] } else { &change.replace_paths };
        let mut forcing = Vec::new();
        for steps in paths {
            let known = forcing.len();
            if !steps.is_empty() {
                // An engine names the whole of a map, where one key has changed.
                forcing.extend(Self::all(change).into_iter().filter(|edit| edit.steps.starts_with(steps)));
            }
            if forcing.len() == known {
                forcing.push(Self { steps: steps.clone(), is_unknown: false });
            }
        }
        forcing
    }

    fn is_copy(&self, change: &Change) -> bool {
        let Some(Step::Key(name)) = self.steps.first() else { return false };
        COPIES.contains(&name.as_str()) || (change.kind == "terraform_data" && name == "output")
    }

    fn starts(&self) -> Vec<String> {
        let starts = (1..=self.steps.len()).map(|length| &self.steps[..length]);
        starts.flat_map(|start| [spell(start, true), spell(start, false)]).collect()
    }
}

fn spell(steps: &[Step], with_indexes: bool) -> String {
    let mut names = Vec::new();
    for step in steps {
        match step {
            Step::Key(key) => names.push(key.to_string()),
            Step::Index(index) if with_indexes => names.push(index.to_string()),
            Step::Index(_) | Step::Element => {}
        }
    }
    names.join(".")
}

fn collect(before: &Value, after: &Value, steps: &mut Vec<Step>, found: &mut Vec<EditedPath>) {
    if before == after || (before.is_blank() && after.is_blank()) {
        return;
    }
    let known = found.len();
    if *after != Value::Unknown {
        let keys: BTreeSet<_> = before.entries().iter().chain(after.entries()).map(|(key, _)| key).collect();
        let indexes = 0..before.items().len().max(after.items().len());
        for step in keys.into_iter().cloned().map(Step::Key).chain(indexes.map(Step::Index)) {
            let (before, after) = (before.at(std::slice::from_ref(&step)), after.at(std::slice::from_ref(&step)));
            steps.push(step);
            collect(before, after, steps, found);
            steps.pop();
        }
    }
    if found.len() == known && !steps.is_empty() {
        found.push(EditedPath { steps: steps.clone(), is_unknown: *after == Value::Unknown });
    }
}
