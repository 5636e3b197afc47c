//! Lists the spellings in which a copy of a secret may appear: escaped, URL-encoded, in base64, or indented
//! differently.

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The kind of a spelling, which decides how the scrubber searches for it and how much it hides around a match.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Encoding {
    /// The secret itself, perhaps escaped or URL-encoded.
    Plain,
    /// A piece of the base64 of a text that contains the secret.
    Base64,
    /// A multi-line secret without the blanks around its lines.
    Unindented,
}

/// A text without the blanks around its lines. Terraform's `indent()` and YAML change those blanks.
pub struct Unindented {
    pub text: String,
    /// The offsets at which each line starts: in `text`, and in the original text.
    line_starts: Vec<(usize, usize)>,
}

impl Unindented {
    pub fn of(original: &str) -> Self {
        let (mut text, mut line_starts, mut offset) = (String::new(), Vec::new(), 0);
        for line in original.split('\n') {
            text.extend((offset > 0).then_some('\n'));
            line_starts.push((text.len(), offset + line.len() - line.trim_start().len()));
            text.push_str(line.trim());
            offset += line.len() + 1;
        }
        Self { text, line_starts }
    }

    /// Converts an offset in `text` to the offset in the original text.
    pub fn in_original(&self, at: usize) -> usize {
        let (own, original) = self.line_starts[self.line_starts.partition_point(|(own, _)| *own <= at) - 1];
        original + at - own
    }
}

/// All spellings of the secret `text`.
pub fn of(text: &str) -> Vec<(String, Encoding)> {
    let mut spellings = Vec::from_iter(plain_spellings(text).into_iter().map(|spelling| (spelling, Encoding::Plain)));
    let mut cores = in_base64(text);
    if text.contains('\n') {
        // Each line is learnt as a secret of its own, and so gets the spellings of the other branch.
        spellings.push((Unindented::of(text).text, Encoding::Unindented));
    } else {
        // `base64encode(jsonencode(…))` escapes the secret before encoding it.
        cores.extend(escaped(text).iter().flat_map(|text| in_base64(text)));
    }
    cores.sort();
    cores.dedup();
    spellings.extend(cores.into_iter().map(|core| (core, Encoding::Base64)));
    spellings
}

/// The text itself, and its URL-encoded and escaped spellings.
fn plain_spellings(text: &str) -> Vec<String> {
    let url = utf8_percent_encode(text, URL_RESERVED).to_string();
    let all_escaped = utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
    let mut plain = vec![url.replace("%20", "+"), all_escaped, text.to_owned()];
    if !text.contains('\n') {
        // The path of a URL keeps its slashes.
        plain.push(url.replace("%2F", "/"));
    }
    plain.push(url);
    // A shell's trace escapes single quotes in this way.
    plain.push(text.replace('\'', r"'\''"));
    // JSON inside JSON inside an address is escaped three times.
    let mut level = vec![text.to_owned()];
    for _ in 0..3 {
        level = level.iter().flat_map(|text| escaped(text)).collect();
        level.sort();
        level.dedup();
        plain.extend(level.iter().cloned());
    }
    plain.sort();
    plain.dedup();
    plain
}

/// The base64 spellings of `text` at each of the three byte offsets: in the standard alphabet, in the URL-safe
/// alphabet, and URL-encoded.
fn in_base64(text: &str) -> Vec<String> {
    let mut cores = Vec::new();
    for core in (0..3).map(|offset| base64_core(text, offset)).filter(|core| core.len() >= 5) {
        if core.contains(['+', '/']) {
            cores.push(core.replace('+', "-").replace('/', "_"));
            cores.push(utf8_percent_encode(&core, URL_RESERVED).to_string());
        }
        cores.push(core);
    }
    cores
}

/// The spellings of `text` inside a string literal of JSON, of Go's and Python's JSON, of Go itself, and of HCL. The
/// list is empty if `text` needs no escaping.
fn escaped(text: &str) -> Vec<String> {
    if !text.contains(|c: char| c.is_control() || !c.is_ascii() || "\"\\<>&{".contains(c)) {
        return Vec::new();
    }
    let json = serde_json::Value::from(text).to_string();
    let json = &json[1..json.len() - 1];
    let go = json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026");
    vec![
        go,
        escape_non_ascii(json),
        json.replace("${", "$${").replace("%{", "%%{"),
        json.to_owned(),
        quoted_by_go(text),
    ]
}

/// Escapes every non-ASCII character, as Python's `json.dumps` does.
fn escape_non_ascii(json: &str) -> String {
    let mut ascii = String::new();
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii() => ascii.push(char::from(byte)),
            _ => ascii += &format!("\\u{unit:04x}"),
        }
    }
    ascii
}

/// Escapes `text` as `%q` does in Go and in Rego.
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

/// The base64 characters that depend on `text` alone, when `text` starts `offset` bytes into a three-byte group.
fn base64_core(text: &str, offset: usize) -> String {
    let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], text.as_bytes()].concat());
    encoded[(offset * 8).div_ceil(6)..(offset + text.len()) * 8 / 6].to_owned()
}
