//! The secret values of a run, and the spellings in which a copy may turn up.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::by_name::Learn;
use super::names::{Suspicion, classify};
use super::{documents, looks};
use crate::config::Masking;
use crate::plan::{Spelling, Value, decoded, parse};

/// A shorter value is hidden only where it is marked: its copies cannot be told from chance.
const SHORTEST: usize = 4;
/// The same, of a value that is only probably secret.
const SHORTEST_SUSPECTED: usize = 6;
/// From this length on a copy is hidden inside a word too.
pub const DISTINCTIVE: usize = 8;
/// A shorter line of a secret is hidden only together with the others.
const SHORTEST_LINE: usize = 12;
const COMMON: [&str; 10] =
    ["true", "false", "null", "none", "test", "default", "enabled", "disabled", "required", "optional"];
const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Default)]
pub struct Secrets {
    texts: HashSet<String>,
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub fn extend(&mut self, other: Secrets) {
        self.texts.extend(other.texts);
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
    pub(super) fn learn_inside(&mut self, text: &str, masking: &Masking) {
        for range in documents::find(text, masking) {
            self.learn_guess(&text[range], Suspicion::Sure, DISTINCTIVE);
        }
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
        let is_new = looks::spreads(text, suspicion) && self.insert(text.trim(), shortest);
        for line in own_lines(text).filter(|line| is_new && looks::spreads(line, Suspicion::Possible)) {
            self.insert(line, SHORTEST_LINE);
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

    pub(super) fn spellings(&self) -> Vec<(String, Encoding)> {
        let mut spellings = Vec::new();
        for text in &self.texts {
            let url = utf8_percent_encode(text, URL_RESERVED).to_string();
            let all_escaped = utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
            let mut plain = vec![url.replace("%20", "+"), url, all_escaped, text.clone()];
            // As a shell's trace quotes it.
            plain.push(text.replace('\'', r"'\''"));
            // JSON inside JSON inside an address is escaped three times.
            let mut level = vec![text.clone()];
            for _ in 0..3 {
                level = level.iter().flat_map(|text| escaped(text)).collect();
                level.sort();
                level.dedup();
                plain.extend(level.iter().cloned());
            }
            plain.sort();
            plain.dedup();
            spellings.extend(plain.into_iter().map(|spelling| (spelling, Encoding::Plain)));
            if text.contains('\n') {
                spellings.push((Unindented::of(text).text, Encoding::Unindented));
            }
            for core in (0..3).map(|offset| base64_core(text, offset)).filter(|core| core.len() >= 5) {
                let url_safe = core.replace('+', "-").replace('/', "_");
                spellings.extend((url_safe != core).then_some((url_safe, Encoding::Base64)));
                spellings.push((core, Encoding::Base64));
            }
        }
        spellings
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
        self.learn_inside(text, masking);
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Plain,
    Base64,
    Unindented,
}

/// A text without the blanks around its lines, which `indent()` and YAML change.
pub struct Unindented {
    pub text: String,
    /// Where each line starts: in this text, and in the one that it was made from.
    starts: Vec<(usize, usize)>,
}

impl Unindented {
    pub fn of(original: &str) -> Self {
        let (mut text, mut starts, mut offset) = (String::new(), Vec::new(), 0);
        for line in original.split('\n') {
            text.extend((offset > 0).then_some('\n'));
            starts.push((text.len(), offset + line.len() - line.trim_start().len()));
            text.push_str(line.trim());
            offset += line.len() + 1;
        }
        Self { text, starts }
    }

    pub fn in_original(&self, at: usize) -> usize {
        let (own, original) = self.starts[self.starts.partition_point(|(own, _)| *own <= at) - 1];
        original + at - own
    }
}

/// The frame of a PEM block is the same for every key and certificate.
fn own_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim).filter(|line| !line.starts_with("-----"))
}

/// `text` inside a string of JSON, of Go's JSON, of Go itself, and of HCL.
fn escaped(text: &str) -> Vec<String> {
    if !text.contains(|c: char| c.is_control() || (c.is_whitespace() && c != ' ') || "\"\\<>&{".contains(c)) {
        return Vec::new();
    }
    let json = serde_json::Value::from(text).to_string();
    let json = &json[1..json.len() - 1];
    let go = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    vec![go, json.replace("${", "$${").replace("%{", "%%{"), json.to_owned(), quoted_by_go(text)]
}

/// As `%q` prints it, in Rego too.
fn quoted_by_go(text: &str) -> String {
    const NAMED: [(char, char); 9] = [
        ('\x07', 'a'),
        ('\x08', 'b'),
        ('\x0c', 'f'),
        ('\n', 'n'),
        ('\r', 'r'),
        ('\t', 't'),
        ('\x0b', 'v'),
        ('"', '"'),
        ('\\', '\\'),
    ];
    let mut quoted = String::new();
    for letter in text.chars() {
        match NAMED.iter().find(|(plain, _)| *plain == letter) {
            Some((_, name)) => quoted.extend(['\\', *name]),
            None if letter.is_ascii_control() => quoted += &format!("\\x{:02x}", u32::from(letter)),
            None if letter.is_control() || (letter.is_whitespace() && letter != ' ') => {
                quoted += &format!("\\u{:04x}", u32::from(letter))
            }
            None => quoted.push(letter),
        }
    }
    quoted
}

/// The base64 characters that `text` alone decides, when it starts `offset` bytes into a group.
fn base64_core(text: &str, offset: usize) -> String {
    let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], text.as_bytes()].concat());
    encoded[(offset * 8).div_ceil(6)..(offset + text.len()) * 8 / 6].to_owned()
}

/// A key such as `db_host`, `tls.crt`, `API_URL` or `clientId`, which is no secret of its own.
fn is_plain_name(key: &str) -> bool {
    let all = |test: fn(&char) -> bool| key.chars().all(|c| test(&c) || "_-./".contains(c));
    all(char::is_ascii_lowercase) || all(char::is_ascii_uppercase) || key.chars().all(|c| c.is_ascii_alphabetic())
}
