//! The secret values of a run.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rayon::prelude::*;

use super::by_name::Learn;
use super::matcher::{Matcher, Needle};
use super::names::{Suspicion, classify};
use super::shapes::per_task;
use super::{documents, looks, spellings};
use crate::config::Masking;
use crate::plan::{Digest, Spelling, Value, decoded, parse};

/// A shorter value is hidden only where it is marked: its copies cannot be told from chance.
const SHORTEST: usize = 4;
/// The same, of a value that is only probably secret.
const SHORTEST_SUSPECTED: usize = 6;
/// From this length on a copy is hidden inside a word too.
pub const DISTINCTIVE: usize = 8;
/// A shorter line of a secret is hidden only together with the others.
const SHORTEST_LINE: usize = 12;
pub const LONG: usize = 1_024;
const COMMON: [&str; 10] =
    ["true", "false", "null", "none", "test", "default", "enabled", "disabled", "required", "optional"];

#[derive(Clone, Default)]
pub struct Secrets {
    texts: HashSet<String>,
    /// What was found inside each long text, which the scrubber would otherwise search again.
    pub(super) searched: HashMap<Digest, Vec<Range<usize>>>,
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.searched.is_empty()
    }

    pub fn extend(&mut self, other: Secrets) {
        self.texts.extend(other.texts);
        self.searched.extend(other.searched);
    }

    /// A secret, and the parts of it that can travel alone: its lines, its JSON members, and what
    /// it encodes.
    pub fn learn(&mut self, text: &str) {
        match parse(text) {
            Ok(value @ (Value::Map(_) | Value::List(_))) => {
                self.learn_text(text, SHORTEST);
                self.learn_value(&value);
            }
            _ => self.learn_text(text, SHORTEST),
        }
    }

    /// The values of secret-looking variables, and credentials inside the others.
    pub fn learn_environment(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            self.learn_named(&name, &value);
            self.learn_inside(&value, &Masking::default());
        }
    }

    /// A value that only its name makes a secret.
    pub(super) fn learn_named(&mut self, name: &str, text: &str) {
        let suspicion = classify(name).suspicion();
        if suspicion >= Suspicion::Likely && looks::is_secret(text, suspicion) {
            self.learn_suspected(&Value::Text(text.into()), suspicion);
            if let Ok(value @ (Value::Map(_) | Value::List(_))) = parse(text) {
                self.learn_suspected(&value, suspicion);
            }
        }
    }

    /// The secrets in a text that is not one as a whole.
    pub(super) fn learn_inside(&mut self, text: &str, masking: &Masking) -> Vec<Range<usize>> {
        let found = documents::find(text, masking);
        for range in &found {
            self.learn_guess(&text[range.clone()], Suspicion::Sure, DISTINCTIVE);
        }
        found
    }

    /// Only the parts that look like a secret.
    pub(super) fn learn_suspected(&mut self, value: &Value, suspicion: Suspicion) {
        match value {
            Value::Text(text) | Value::Number(text) => {
                if self.learn_guess(text, suspicion, SHORTEST_SUSPECTED) {
                    self.learn_inside(text, &Masking::default());
                    decoded(text)
                        .into_iter()
                        .for_each(|inner| self.learn_suspected(&Value::Text(inner.into()), suspicion));
                }
            }
            Value::Json(json) => {
                if let Spelling::Text(text) = &json.spelling {
                    self.insert(text, DISTINCTIVE);
                    self.learn_inside(text, &Masking::default());
                }
                self.learn_suspected(&json.value, Suspicion::Likely);
            }
            _ => {
                let members = value.entries().iter().map(|(_, member)| member);
                members.chain(value.items()).for_each(|member| self.learn_suspected(member, Suspicion::Likely));
            }
        }
    }

    /// False where it is known already, or does not spread.
    fn learn_guess(&mut self, text: &str, suspicion: Suspicion, shortest: usize) -> bool {
        let is_new =
            !self.texts.contains(text.trim()) && looks::spreads(text, suspicion) && self.insert(text.trim(), shortest);
        for line in own_lines(text).filter(|_| is_new) {
            if !self.texts.contains(line) && looks::spreads(line, Suspicion::Possible) {
                self.insert(line, SHORTEST_LINE);
            }
        }
        is_new
    }

    pub(super) fn learn_value(&mut self, value: &Value) {
        self.learn_leaves(value, SHORTEST);
    }

    /// For a value that has no mark of its own, though something better than a guess says that it is secret.
    pub(super) fn learn_likely(&mut self, value: &Value) {
        self.learn_leaves(value, SHORTEST_SUSPECTED);
    }

    fn learn_leaves(&mut self, value: &Value, shortest: usize) {
        match value {
            Value::Text(text) | Value::Number(text) => self.learn_text(text, shortest),
            Value::Json(json) => {
                if let Spelling::Text(text) = &json.spelling {
                    self.insert(text, DISTINCTIVE);
                }
                self.learn_leaves(&json.value, shortest);
            }
            Value::List(items) => items.iter().for_each(|item| self.learn_leaves(item, shortest)),
            Value::Map(entries) => {
                for (key, value) in entries {
                    if !is_plain_name(key) {
                        self.insert(key, DISTINCTIVE);
                    }
                    self.learn_leaves(value, shortest);
                }
            }
            _ => {}
        }
    }

    fn learn_text(&mut self, text: &str, shortest: usize) {
        if !self.insert(text.trim(), shortest) {
            return;
        }
        for line in own_lines(text) {
            self.insert(line, SHORTEST_LINE);
        }
        self.learn_inside(text, &Masking::default());
        if let Some(decoded) = decoded(text) {
            self.learn_text(&decoded, DISTINCTIVE);
        }
    }

    fn insert(&mut self, text: &str, shortest: usize) -> bool {
        text.len() >= shortest
            && !COMMON.iter().any(|word| word.eq_ignore_ascii_case(text))
            && self.texts.insert(text.to_owned())
    }

    pub(super) fn matcher(&self) -> Matcher {
        let needles = |text: &String| {
            let spellings = spellings::of(text).into_par_iter().with_min_len(per_task(text));
            spellings.filter_map(|(spelling, encoding)| Needle::new(&spelling, encoding))
        };
        Matcher::new(self.texts.par_iter().flat_map(needles).collect())
    }
}

impl Learn for Secrets {
    fn suspected(&mut self, value: &Value, suspicion: Suspicion) {
        self.learn_suspected(value, suspicion);
    }

    fn configured(&mut self, value: &Value) {
        self.learn_likely(value);
    }

    fn text(&mut self, text: &str, masking: &Masking) {
        let found = self.learn_inside(text, masking);
        if text.len() >= LONG {
            self.searched.insert(Digest::of(text), found);
        }
    }
}

/// The frame of a PEM block is the same for every key and certificate.
fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.starts_with("-----"))
}

/// A key such as `db_host`, `tls.crt`, `API_URL` or `clientId`, which is no secret of its own.
fn is_plain_name(key: &str) -> bool {
    let all = |test: fn(&char) -> bool| key.chars().all(|c| test(&c) || "_-./".contains(c));
    all(char::is_ascii_lowercase) || all(char::is_ascii_uppercase) || key.chars().all(|c| c.is_ascii_alphabetic())
}
