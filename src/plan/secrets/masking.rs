//! The user's masking settings, and the hiding of unmarked values by their names.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use globset::GlobSet;
use regex::Regex;

use super::known::Secrets;
use super::names::{STEMS, is_descriptive_member, is_reference, is_secret_name};
use crate::plan::value::Value;

#[derive(Clone, Debug, Default)]
pub struct Masking {
    /// Text to hide wherever it appears.
    pub patterns: Vec<Regex>,
    /// Attributes to hide, as `name` or `type.name`.
    pub attributes: Vec<GlobSet>,
    /// Attributes that are not to be hidden by name or shape. Marked values stay hidden.
    pub exempt: GlobSet,
    pub hide_all: bool,
}

/// Text that holds none of these has no secret name and no credentials in a URL.
static HINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let capitalised = |stem: &str| stem[..1].to_uppercase() + &stem[1..];
    let hints = STEMS.iter().flat_map(|stem| [stem.to_string(), stem.to_uppercase(), capitalised(stem)]);
    let mut builder = AhoCorasick::builder();
    builder
        .match_kind(aho_corasick::MatchKind::LeftmostFirst)
        .build(hints.chain(["://".to_owned()]))
        .expect("a few short patterns")
});

/// Objects that pair a name with a value, such as a container's environment.
const PAIRS: [(&str, &str); 5] =
    [("ParameterKey", "ParameterValue"), ("name", "value"), ("Name", "Value"), ("key", "value"), ("Key", "Value")];

impl Masking {
    /// Also hides what `other` hides. It takes none of its exemptions.
    pub fn tighten(&mut self, other: Masking) {
        self.patterns.extend(other.patterns);
        self.attributes.extend(other.attributes);
        self.hide_all |= other.hide_all;
    }

    pub(in crate::plan) fn may_hide(&self, json: &str) -> bool {
        self.attributes.iter().any(|globs| !globs.is_empty()) || HINTS.is_match(json)
    }

    pub(super) fn exempts(&self, kind: &str, name: &str) -> bool {
        names(&self.exempt, kind, name)
    }

    pub(in crate::plan) fn hide_by_name(&self, kind: &str, value: &mut Value, secrets: &mut Secrets) {
        let secret = |name: &str| is_secret_name(name) && !self.exempts(kind, name);
        let has_value = value.entries().iter().any(|(key, _)| key.ends_with("alue"));
        let paired = PAIRS
            .iter()
            .filter(|_| has_value)
            .find(|(name, _)| value.get(name).as_str().is_some_and(secret))
            .map(|(_, value)| *value);
        match value {
            Value::Map(entries) => {
                for (name, value) in entries {
                    if self.attributes.iter().any(|globs| names(globs, kind, name)) {
                        secrets.learn_likely(value);
                        value.hide();
                    } else if self.exempts(kind, name) {
                        continue;
                    } else if paired == Some(name.as_str()) || is_secret_name(name) {
                        hide_leaves(value, secrets);
                    }
                    self.hide_by_name(kind, value, secrets);
                }
            }
            Value::List(items) => {
                let mut after_flag = false;
                for item in items {
                    let flag = item
                        .as_str()
                        .and_then(|text| text.strip_prefix("--"))
                        .is_some_and(|flag| !flag.contains('=') && secret(flag));
                    if after_flag && !item.as_str().is_some_and(|text| text.starts_with("--")) {
                        hide_leaves(item, secrets);
                    }
                    self.hide_by_name(kind, item, secrets);
                    after_flag = flag;
                }
            }
            Value::Json(json) => self.hide_by_name(kind, &mut json.value, secrets),
            Value::Text(text) if HINTS.is_match(text.as_str()) => secrets.learn_shapes(text),
            _ => {}
        }
    }
}

fn names(globs: &GlobSet, kind: &str, name: &str) -> bool {
    !globs.is_empty() && (globs.is_match(name) || globs.is_match(format!("{kind}.{name}")))
}

fn hide_leaves(value: &mut Value, secrets: &mut Secrets) {
    match value {
        Value::Text(text) if text.is_empty() || is_reference(text) => {}
        Value::Text(_) | Value::Number(_) | Value::Json(_) => {
            secrets.learn_likely(value);
            value.hide();
        }
        Value::List(items) => items.iter_mut().for_each(|item| hide_leaves(item, secrets)),
        Value::Map(entries) => {
            let members = entries.iter_mut().filter(|(name, _)| !is_descriptive_member(name));
            members.for_each(|(_, value)| hide_leaves(value, secrets));
        }
        _ => {}
    }
}
