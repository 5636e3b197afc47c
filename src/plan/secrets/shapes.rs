//! Secrets that are known by how they look inside a text.

use std::ops::Range;
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::bytes::Regex;

use super::names::{is_reference, is_secret_name};

/// In each, the one group is the secret.
const SHAPES: [&str; 10] = [
    r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----.*?(?:-----END [A-Z ]*-----|\z))",
    // A password may hold a slash, unless it starts like a port.
    r#"://[^\s:/@"']*:([^\s/"']+|[^\s/"'0-9][^\s"'@]*)@"#,
    r#"\w:([^\s"':]+)@(?:tcp|unix)\("#,
    r#"(?: -u| --user)[ =]["']?[^\s:"']+:([^\s"'$]{4,})"#,
    r"(?i:password|identified by) '([^'\n]+)'",
    r"\b(?:Bearer|Basic) ([A-Za-z0-9._~+/-]{12,}=*)",
    r"hooks\.slack\.com/services/([A-Za-z0-9/]+)",
    r"[?&](?:sig|X-Amz-Signature)=([A-Za-z0-9%+/=]{16,})",
    r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*)",
    r"\b((?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|[rs]k_live_|sk_test_|sk-ant-|sk-proj-|AIza|ya29\.|hv[sb]\.|npm_|pypi-AgE|dop_v1_|SG\.|AGE-SECRET-KEY-|tskey-)[\w.-]{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|\w{14}\.atlasv1\.[\w-]{20,})",
];

const NAME: &str = r"[\w.-]*(?i:pass|pwd|secret|token|key|credential|connection)[\w.-]*";
/// Of a bare value, only the first byte: `extent` finds the rest, and only after a secret's name.
const VALUE: &str = r#"(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s"'&;,|>{\[]))"#;

fn compile(source: &str) -> Regex {
    Regex::new(&format!("(?-u){source}")).expect("a valid pattern")
}

static SHAPE: LazyLock<Regex> = LazyLock::new(|| compile(&SHAPES.join("|")));

/// A name, then its value: `a=b`, `a: b`, `"a":"b"`, `--a b`, and YAML's `name: a` above `value: b`.
/// A bare colon is no separator, as in `arn:…:secret:name`.
static ASSIGNMENTS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
    [
        compile(&format!(r#"({NAME})(?:["']?[ \t]*=[ \t]*|:[ \t]+|["'][ \t]*:[ \t]*){VALUE}"#)),
        compile(&format!(r"<({NAME})>([^<\n]+)</")),
        // A YAML block; `extent` finds where it stops.
        compile(&format!(r#"({NAME})"?:[ \t]+[|>][+-]?\r?\n([ \t]+[^\n]*)"#)),
        compile(&format!(r"--({NAME})[ \t]+{VALUE}")),
        compile(&format!(r#"name"?:[ \t]*["']?({NAME})["']?,?\s*"?value"?:[ \t]*{VALUE}"#)),
    ]
});

pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    if text.len() < 8 {
        return;
    }
    let bytes = text.as_bytes();
    if SHAPE.is_match(bytes) {
        found.extend(
            SHAPE
                .captures_iter(bytes)
                .filter_map(|groups| groups.iter().skip(1).flatten().next())
                .map(|secret| secret.range()),
        );
    }
    let separated =
        memchr::memchr3(b'=', b' ', b'"', bytes).is_some() || memchr::memchr3(b'\'', b'\t', b'<', bytes).is_some();
    for assignment in ASSIGNMENTS.iter().filter(|_| separated) {
        let mut from = 0;
        while let Some(groups) = assignment.captures_at(bytes, from) {
            let (Some(name), Some(value)) = (groups.get(1), groups.iter().skip(2).flatten().next()) else { break };
            let whole = is_secret_name(text.get(name.range()).unwrap_or_default()).then(|| extent(text, value.range()));
            // A harmless name's value can hold another assignment: `key=password=x`.
            from = whole.as_ref().map_or(name.end(), |whole| whole.end);
            let is_literal = |given: &str| {
                !given.starts_with(['$', '=']) && !matches!(given, "true" | "false" | "null" | "yes" | "no")
            };
            found.extend(whole.filter(|whole| text.get(whole.clone()).is_some_and(is_literal)));
        }
    }
    found.retain(|range| text.get(range.clone()).is_some_and(|secret| !is_reference(secret)));
}

/// A YAML block runs on while it is indented. A bare value ends at the next setting of a query or a
/// connection string, and at no other `&` or `;`.
fn extent(text: &str, value: Range<usize>) -> Range<usize> {
    static END: LazyLock<Regex> = LazyLock::new(|| compile(r#"[\s"']|[;&]([A-Za-z_]+=|\s|$)"#));
    let (before, rest) = text.as_bytes().split_at(value.start);
    let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let length = match before.last() {
        Some(b'\n') => {
            let lines = rest
                .split_inclusive(|byte| *byte == b'\n')
                .take_while(|line| indent(line) >= indent(rest) || line.trim_ascii().is_empty());
            rest[..lines.map(<[u8]>::len).sum()].trim_ascii_end().len().max(1)
        }
        Some(b'"' | b'\'' | b'>') => value.len(),
        _ => END.find_at(rest, 1).map_or(rest.len(), |end| end.start()),
    };
    value.start..value.start + length
}

/// The text behind a string that is base64 from end to end.
pub fn decoded(text: &str) -> Option<String> {
    let alphabet = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte);
    if text.len() < 8 || !text.bytes().all(alphabet) {
        return None;
    }
    String::from_utf8(BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()?).ok()
}

/// Base64 of gzip, as cloud-init takes it: no reviewer can read it, and anyone can unpack it.
pub fn is_packed(text: &str) -> bool {
    text.starts_with("H4sI") && text.len() > 32
}
