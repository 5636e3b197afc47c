//! The secret values of a run, and the spellings in which a copy may turn up.

use std::collections::HashSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::names::{is_reference, is_secret_name};
use super::shapes;
use crate::plan::parse::parse;
use crate::plan::value::{Spelling, Value};

/// A shorter value is hidden only where it is marked: its copies cannot be told from chance.
const SHORTEST: usize = 4;
/// From this length on a copy is hidden inside a word too.
pub const DISTINCTIVE: usize = 8;
const COMMON: [&str; 10] =
    ["true", "false", "null", "none", "test", "default", "enabled", "disabled", "required", "optional"];
const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Default)]
pub struct Secrets {
    texts: HashSet<String>,
}

impl Secrets {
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
            if is_secret_name(&name) && value.len() >= 6 && !is_reference(&value) {
                self.learn(&value);
            }
            self.learn_shapes(&value);
        }
    }

    pub fn learn_shapes(&mut self, text: &str) {
        let mut found = Vec::new();
        shapes::find(text, &mut found);
        found.into_iter().for_each(|range| _ = self.learn_lines(&text[range], DISTINCTIVE));
    }

    pub(in crate::plan) fn learn_value(&mut self, value: &Value) {
        self.learn_leaves(value, SHORTEST);
    }

    /// For a value that is only probably secret, so that a short one does not blank the report.
    pub(in crate::plan) fn learn_likely(&mut self, value: &Value) {
        self.learn_leaves(value, 6);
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

    /// False where it is known already, or too short.
    fn learn_lines(&mut self, text: &str, shortest: usize) -> bool {
        let is_new = self.insert(text.trim(), shortest);
        // The frame of a PEM block is the same for every key and certificate.
        for line in text.lines().map(str::trim).filter(|line| is_new && !line.starts_with("-----")) {
            self.insert(line, DISTINCTIVE + 4);
        }
        is_new
    }

    fn learn_text(&mut self, text: &str, shortest: usize) {
        if !self.learn_lines(text, shortest) {
            return;
        }
        self.learn_shapes(text);
        if let Some(decoded) = shapes::decoded(text) {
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
            for core in (0..3).map(|offset| base64_core(text, offset)).filter(|core| core.len() >= 5) {
                let url_safe = core.replace('+', "-").replace('/', "_");
                spellings.extend((url_safe != core).then_some((url_safe, Encoding::Base64)));
                spellings.push((core, Encoding::Base64));
            }
        }
        spellings
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Plain,
    Base64,
}

/// `text` inside a string of JSON, of Go's JSON, and of HCL.
fn escaped(text: &str) -> Vec<String> {
    if !text.contains(|c: char| c.is_control() || "\"\\<>&{".contains(c)) {
        return Vec::new();
    }
    let json = serde_json::Value::from(text).to_string();
    let json = &json[1..json.len() - 1];
    let go = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    vec![go, json.replace("${", "$${").replace("%{", "%%{"), json.to_owned()]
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
