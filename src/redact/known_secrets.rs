//! The set of secret values that a run knows. To "learn" a secret is to add it to this set, so that its copies are
//! hidden wherever they appear.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use rayon::prelude::*;

use super::by_name::SecretReceiver;
use super::matcher::{Needle, SecretMatcher};
use super::names::{Suspicion, classify};
use super::settings::is_never_secret;
use super::shapes::searches_per_thread;
use super::{appearance, documents, spellings};
use crate::config::Masking;
use crate::plan::{Digest, JsonLayout, Value, decoded, parse};

/// A shorter secret is hidden only where it has a sensitivity mark, because its copies cannot be told from
/// coincidences.
const MIN_SECRET_LENGTH: usize = 4;
/// Like `MIN_SECRET_LENGTH`, for a value that is only probably a secret.
const MIN_SUSPECTED_LENGTH: usize = 6;
/// A copy of a secret of at least this length is hidden even in the middle of a word.
pub const DISTINCTIVE_LENGTH: usize = 8;
/// A shorter line of a multi-line secret is hidden only together with the other lines.
const MIN_LINE_LENGTH: usize = 12;
/// The search result for a text of at least this length is kept in `Secrets::search_cache`.
pub const MIN_CACHED_LENGTH: usize = 1_024;
/// Words that are too common to hide everywhere, even if a secret has that value.
const COMMON_WORDS: [&str; 10] =
    ["true", "false", "null", "none", "test", "default", "enabled", "disabled", "required", "optional"];

/// The texts that are known to be secret.
#[derive(Clone, Default)]
pub struct Secrets {
    texts: HashSet<String>,
    /// The ranges of the secrets inside each long text, which the scrubber would otherwise search again.
    pub(super) search_cache: HashMap<Digest, Vec<Range<usize>>>,
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty() && self.search_cache.is_empty()
    }

    pub fn extend(&mut self, other: Secrets) {
        self.texts.extend(other.texts);
        self.search_cache.extend(other.search_cache);
    }

    /// Learns a secret, and the parts of it that can be copied alone: its lines, its JSON members, and its
    /// base64-decoded text.
    pub fn learn(&mut self, text: &str) {
        match parse(text) {
            Ok(value @ (Value::Map(_) | Value::List(_))) => {
                self.learn_text(text, MIN_SECRET_LENGTH);
                self.learn_value(&value);
            }
            _ => self.learn_text(text, MIN_SECRET_LENGTH),
        }
    }

    /// Learns the values of the variables that have a secret's name, and any credentials inside the other values.
    pub fn learn_environment(&mut self, variables: impl IntoIterator<Item = (String, String)>) {
        for (name, value) in variables {
            self.learn_named(&name, &value);
            self.learn_inside(&value, &Masking::default());
        }
    }

    /// Learns `text` if `name` suggests a secret and the text looks like one.
    pub(super) fn learn_named(&mut self, name: &str, text: &str) {
        let suspicion = classify(name).suspicion();
        if suspicion >= Suspicion::Likely && appearance::is_secret(text, suspicion) {
            self.learn_suspected(&Value::Text(text.into()), suspicion);
            if let Ok(value @ (Value::Map(_) | Value::List(_))) = parse(text) {
                self.learn_suspected(&value, suspicion);
            }
        }
    }

    /// Learns the secrets inside a text that is not a secret as a whole, and returns their ranges.
    pub(super) fn learn_inside(&mut self, text: &str, masking: &Masking) -> Vec<Range<usize>> {
        let found = documents::find(text, masking);
        for range in &found {
            self.learn_guess(&text[range.clone()], Suspicion::Sure, DISTINCTIVE_LENGTH);
        }
        found
    }

    /// Learns the parts of `value` that look like a secret, given the `suspicion` of the value's name.
    pub(super) fn learn_suspected(&mut self, value: &Value, suspicion: Suspicion) {
        match value {
            Value::Text(text) | Value::Number(text) => {
                if self.learn_guess(text, suspicion, MIN_SUSPECTED_LENGTH) {
                    self.learn_inside(text, &Masking::default());
                    decoded(text)
                        .into_iter()
                        .for_each(|inner| self.learn_suspected(&Value::Text(inner.into()), suspicion));
                }
            }
            Value::Json(json) => {
                if let JsonLayout::Text(text) = &json.spelling {
                    self.insert(text, DISTINCTIVE_LENGTH);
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

    /// Learns a suspected secret and its lines. Returns false if the text is known already, or is too short or too
    /// ordinary for its copies to be hidden.
    fn learn_guess(&mut self, text: &str, suspicion: Suspicion, min_length: usize) -> bool {
        let is_new = !self.texts.contains(text.trim())
            && appearance::should_hide_copies(text, suspicion)
            && self.insert(text.trim(), min_length);
        for line in content_lines(text).filter(|_| is_new) {
            if !self.texts.contains(line) && appearance::should_hide_copies(line, Suspicion::Possible) {
                self.insert(line, MIN_LINE_LENGTH);
            }
        }
        is_new
    }

    /// Learns every part of a value that is certainly secret, such as a value with a sensitivity mark.
    pub(super) fn learn_value(&mut self, value: &Value) {
        self.learn_leaves(value, MIN_SECRET_LENGTH);
    }

    /// Learns every part of a value that has no sensitivity mark of its own, but that is secret by better evidence than
    /// a guess.
    pub(super) fn learn_likely(&mut self, value: &Value) {
        self.learn_leaves(value, MIN_SUSPECTED_LENGTH);
    }

    /// Like [`Self::learn_likely`], for one text.
    pub(super) fn learn_likely_text(&mut self, text: &str) {
        self.learn_text(text, MIN_SUSPECTED_LENGTH);
    }

    /// Learns each word of `text` that looks like a generated key or password, since such a word can be copied alone.
    pub(super) fn learn_generated_words(&mut self, text: &str) {
        appearance::generated_words(text).for_each(|word| self.learn_likely_text(word));
    }

    fn learn_leaves(&mut self, value: &Value, min_length: usize) {
        match value {
            Value::Text(text) | Value::Number(text) => self.learn_text(text, min_length),
            Value::Json(json) => {
                if let JsonLayout::Text(text) = &json.spelling {
                    self.insert(text, DISTINCTIVE_LENGTH);
                }
                self.learn_leaves(&json.value, min_length);
            }
            Value::List(items) => items.iter().for_each(|item| self.learn_leaves(item, min_length)),
            Value::Map(entries) => {
                for (key, value) in entries {
                    if !is_plain_name(key) {
                        self.insert(key, DISTINCTIVE_LENGTH);
                    }
                    self.learn_leaves(value, min_length);
                }
            }
            _ => {}
        }
    }

    fn learn_text(&mut self, text: &str, min_length: usize) {
        if !self.insert(text.trim(), min_length) {
            return;
        }
        for line in content_lines(text) {
            self.insert(line, MIN_LINE_LENGTH);
        }
        self.learn_inside(text, &Masking::default());
        if let Some(decoded) = decoded(text) {
            self.learn_text(&decoded, DISTINCTIVE_LENGTH);
        }
    }

    /// Adds `text` unless it is too short, too common or a setting such as a region. Returns whether the text was added and is new.
    fn insert(&mut self, text: &str, min_length: usize) -> bool {
        text.len() >= min_length
            && !COMMON_WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
            && !is_never_secret(text)
            && self.texts.insert(text.to_owned())
    }

    /// Builds a matcher that finds every spelling of every known secret.
    pub(super) fn matcher(&self) -> SecretMatcher {
        let needles = |text: &String| {
            let spellings = spellings::of(text).into_par_iter().with_min_len(searches_per_thread(text));
            spellings.filter_map(|(spelling, encoding)| Needle::new(&spelling, encoding))
        };
        SecretMatcher::new(self.texts.par_iter().flat_map(needles).collect())
    }
}

impl SecretReceiver for Secrets {
    fn suspected(&mut self, value: &Value, suspicion: Suspicion) {
        self.learn_suspected(value, suspicion);
    }

    fn configured(&mut self, value: &Value) {
        self.learn_likely(value);
    }

    fn text(&mut self, text: &str, masking: &Masking) {
        let found = self.learn_inside(text, masking);
        if text.len() >= MIN_CACHED_LENGTH {
            self.search_cache.insert(Digest::of(text), found);
        }
    }
}

/// The trimmed lines of `text`, without the `-----BEGIN` and `-----END` lines, which all PEM blocks of a kind share.
fn content_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.starts_with("-----"))
}

/// Whether `key` is an ordinary map key such as `db_host`, `tls.crt`, `API_URL` or `clientId`, and so no secret itself.
fn is_plain_name(key: &str) -> bool {
    let all = |test: fn(&char) -> bool| key.chars().all(|c| test(&c) || "_-./".contains(c));
    all(char::is_ascii_lowercase) || all(char::is_ascii_uppercase) || key.chars().all(|c| c.is_ascii_alphabetic())
}
