//! Values and paths as text, in HCL's notation.

use std::fmt::Write;

use crate::plan::{HIDDEN, Piece, Step, Value};
use crate::text::{clip, push_quoted};

pub const UNKNOWN: &str = "(known after apply)";
const WIDTH: usize = 80;
/// Deeper than this, indenting helps nobody and costs a line's length per level.
const DEEPEST_INDENT: usize = 12;

/// On one line if it is short, else a member to a line.
pub fn value(value: &Value) -> String {
    let mut out = String::new();
    spread(&mut out, value, 0);
    out
}

/// On one line, and clipped to fit in a sentence.
pub fn brief(value: &Value) -> String {
    on_one_line(value, 60)
}

pub fn on_one_line(value: &Value, longest: usize) -> String {
    let mut out = String::new();
    inline(&mut out, value);
    clip(&out, longest).into_owned()
}

pub fn joined(pieces: &[Piece]) -> String {
    let texts = pieces.iter().map(|piece| match piece {
        Piece::Plain(text) => text.as_str(),
        Piece::Hidden(_) => HIDDEN,
        Piece::Decoded => "",
    });
    texts.collect()
}

fn spread(out: &mut String, value: &Value, depth: usize) {
    let start = out.len();
    inline(out, value);
    if out.len() - start <= WIDTH || depth >= DEEPEST_INDENT || (value.items().is_empty() && value.entries().is_empty())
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
        spread(out, item, depth + 1);
        out.push(',');
    }
    for (key, member) in members(value) {
        new_line(out, depth + 1);
        push_name(out, key);
        out.push_str(" = ");
        spread(out, member, depth + 1);
    }
    new_line(out, depth);
    out.push_str(close);
}

/// A block's null members are arguments that were not set; in JSON, null is a value.
fn members(value: &Value) -> impl Iterator<Item = &(compact_str::CompactString, Value)> {
    let keep_null = matches!(value, Value::Json(_)) || value.entries().iter().all(|(_, member)| *member == Value::Null);
    value.entries().iter().filter(move |(_, member)| keep_null || *member != Value::Null)
}

fn inline(out: &mut String, value: &Value) {
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Value::Number(digits) => out.push_str(digits),
        Value::Text(text) => push_quoted(out, text),
        Value::Redacted(pieces) if pieces.first() == Some(&Piece::Decoded) => {
            out.push_str("base64encode(");
            push_quoted(out, &joined(pieces));
            out.push(')');
        }
        Value::Redacted(pieces) => push_quoted(out, &joined(pieces)),
        Value::Unknown => out.push_str(UNKNOWN),
        Value::Hidden(_) => out.push_str(HIDDEN),
        Value::Json(json) => {
            out.push_str("jsonencode(");
            inline(out, &json.value);
            out.push(')');
        }
        Value::List(items) => {
            out.push('[');
            for (at, item) in items.iter().enumerate() {
                out.push_str(if at > 0 { ", " } else { "" });
                inline(out, item);
            }
            out.push(']');
        }
        Value::Map(entries) if entries.is_empty() => out.push_str("{}"),
        Value::Map(_) => {
            for (at, (key, member)) in members(value).enumerate() {
                out.push_str(if at > 0 { ", " } else { "{ " });
                push_name(out, key);
                out.push_str(" = ");
                inline(out, member);
            }
            out.push_str(" }");
        }
    }
}

fn is_identifier(key: &str) -> bool {
    key.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-'))
}

pub fn push_name(out: &mut String, key: &str) {
    if is_identifier(key) { out.push_str(key) } else { push_quoted(out, key) }
}

pub fn push_key(path: &mut String, key: &str) {
    if is_identifier(key) {
        path.extend([if path.is_empty() { "" } else { "." }, key]);
    } else {
        path.push('[');
        push_quoted(path, key);
        path.push(']');
    }
}

pub fn path_text(steps: &[Step]) -> String {
    let mut path = String::new();
    for step in steps {
        match step {
            Step::Key(key) => push_key(&mut path, key),
            Step::Index(index) => drop(write!(path, "[{index}]")),
            Step::Element => break,
        }
    }
    path
}
