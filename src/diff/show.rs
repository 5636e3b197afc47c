//! Writes values and paths as text, in HCL's notation.

use std::fmt::Write;

use crate::plan::{HIDDEN, PathStep, TextPiece, Value};
use crate::text::{clip, push_quoted};

pub const UNKNOWN: &str = "(known after apply)";
/// A list or map that is longer than this is spread over several lines.
const MAX_LINE_WIDTH: usize = 80;
/// Deeper than this, indenting helps nobody and costs a line's length per level.
const MAX_INDENT_DEPTH: usize = 12;

/// The value on one line if it is short, and otherwise with a line for each item or member.
pub fn value(value: &Value) -> String {
    let mut out = String::new();
    push_indented(&mut out, value, 0);
    out
}

/// The value on one line, clipped to fit in a sentence.
pub fn brief(value: &Value) -> String {
    on_one_line(value, 60)
}

pub fn on_one_line(value: &Value, longest: usize) -> String {
    let mut out = String::new();
    push_on_one_line(&mut out, value);
    clip(&out, longest).into_owned()
}

/// The text of a partly hidden string, with a placeholder for each hidden piece.
pub fn joined(pieces: &[TextPiece]) -> String {
    let texts = pieces.iter().map(|piece| match piece {
        TextPiece::Plain(text) => text.as_str(),
        TextPiece::Hidden(_) => HIDDEN,
        TextPiece::Decoded => "",
    });
    texts.collect()
}

fn push_indented(out: &mut String, value: &Value, depth: usize) {
    let start = out.len();
    push_on_one_line(out, value);
    if out.len() - start <= MAX_LINE_WIDTH
        || depth >= MAX_INDENT_DEPTH
        || (value.items().is_empty() && value.entries().is_empty())
    {
        return;
    }
    out.truncate(start);
    let new_line =
        |out: &mut String, depth: usize| out.extend(std::iter::once("\n").chain(std::iter::repeat_n("  ", depth)));
    let (open, close) = match (value, value.items().is_empty()) {
        (Value::Json(_), true) => ("jsonencode({", "})"),
        (Value::Json(_), false) => ("jsonencode([", "])"),
        (_, true) => ("{", "}"),
        (_, false) => ("[", "]"),
    };
    out.push_str(open);
    for item in value.items() {
        new_line(out, depth + 1);
        push_indented(out, item, depth + 1);
        out.push(',');
    }
    for (key, member) in printed_members(value) {
        new_line(out, depth + 1);
        push_name(out, key);
        out.push_str(" = ");
        push_indented(out, member, depth + 1);
    }
    new_line(out, depth);
    out.push_str(close);
}

/// The members worth printing. A block's null members are arguments that were not set, but in JSON null is a value.
fn printed_members(value: &Value) -> impl Iterator<Item = &(compact_str::CompactString, Value)> {
    let keep_null = matches!(value, Value::Json(_)) || value.entries().iter().all(|(_, member)| *member == Value::Null);
    value.entries().iter().filter(move |(_, member)| keep_null || *member != Value::Null)
}

fn push_on_one_line(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Number(digits) => out.push_str(digits),
        Value::Text(text) => push_quoted(out, text),
        Value::Redacted(pieces) if pieces.first() == Some(&TextPiece::Decoded) => {
            out.push_str("base64encode(");
            push_quoted(out, &joined(pieces));
            out.push(')');
        }
        Value::Redacted(pieces) => push_quoted(out, &joined(pieces)),
        Value::Unknown => out.push_str(UNKNOWN),
        Value::Hidden(_) => out.push_str(HIDDEN),
        Value::Json(json) => {
            out.push_str("jsonencode(");
            push_on_one_line(out, &json.value);
            out.push(')');
        }
        Value::List(items) => {
            out.push('[');
            for (at, item) in items.iter().enumerate() {
                out.push_str(if at > 0 { ", " } else { "" });
                push_on_one_line(out, item);
            }
            out.push(']');
        }
        Value::Map(entries) if entries.is_empty() => out.push_str("{}"),
        Value::Map(_) => {
            for (at, (key, member)) in printed_members(value).enumerate() {
                out.push_str(if at > 0 { ", " } else { "{ " });
                push_name(out, key);
                out.push_str(" = ");
                push_on_one_line(out, member);
            }
            out.push_str(" }");
        }
    }
}

fn is_identifier(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

/// Appends a member's name, quoted unless it is an identifier.
pub fn push_name(out: &mut String, key: &str) {
    if is_identifier(key) { out.push_str(key) } else { push_quoted(out, key) }
}

/// Appends a key to a path, as `.name` or `["other key"]`.
pub fn push_key(path: &mut String, key: &str) {
    if is_identifier(key) {
        path.extend([if path.is_empty() { "" } else { "." }, key]);
    } else {
        path.push('[');
        push_quoted(path, key);
        path.push(']');
    }
}

/// A path such as `ingress[0].from_port`. The text ends before a step into an element that has no index.
pub fn path_text(steps: &[PathStep]) -> String {
    let mut path = String::new();
    for step in steps {
        match step {
            PathStep::Key(key) => push_key(&mut path, key),
            PathStep::Index(index) => drop(write!(path, "[{index}]")),
            PathStep::Element => break,
        }
    }
    path
}
