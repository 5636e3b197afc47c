//! Parses HCL's JSON syntax (`.tf.json`, `.tfvars.json`) into the same blocks as the native syntax.

use std::fmt;

use compact_str::{CompactString, ToCompactString};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::native::{SyntaxError, template_text};
use super::syntax::{Attribute, Block, Expr, LineIndex};

/// How many labels a block of `kind` has inside a block of kind `parent`. `None` if the member is an attribute.
fn label_count(parent: &str, kind: &str) -> Option<usize> {
    match (parent, kind) {
        ("", "resource" | "data" | "ephemeral" | "action") => Some(2),
        ("", "module" | "variable" | "output" | "provider" | "check") | ("terraform", "backend") => Some(1),
        ("", "terraform" | "locals" | "moved" | "removed" | "import") => Some(0),
        ("terraform", "required_providers" | "cloud" | "encryption") => Some(0),
        ("resource" | "module", "lifecycle") => Some(0),
        _ => None,
    }
}

pub fn parse(text: &str) -> Result<Block, SyntaxError> {
    let root: &RawValue = serde_json::from_str(text)
        .map_err(|error| SyntaxError { line: error.line(), message: "invalid JSON".into() })?;
    Ok(JsonBlockReader { text, lines: LineIndex::of(text) }.body(root, Block::default()))
}

/// Builds blocks from slices of one file's JSON text, and keeps their line numbers.
struct JsonBlockReader<'a> {
    text: &'a str,
    lines: LineIndex,
}

impl JsonBlockReader<'_> {
    /// The line on which `value` starts. `value` must be a slice of `self.text`.
    fn line(&self, value: &RawValue) -> usize {
        self.lines.at(value.get().as_ptr().addr() - self.text.as_ptr().addr())
    }

    /// Adds the members of `object` to `block`, as attributes and nested blocks.
    fn body(&self, object: &RawValue, mut block: Block) -> Block {
        for (name, value) in members(object) {
            match label_count(&block.kind, &name) {
                Some(depth) => self.blocks(&name, value, Vec::new(), depth, &mut block.blocks),
                None => {
                    let parsed = serde_json::from_str(value.get()).map_or(Expr::Null, |parsed| convert_expr(&parsed));
                    block.attributes.push(Attribute { name, line: self.line(value), value: parsed, span: None });
                }
            }
        }
        block
    }

    /// Adds the blocks of `kind` in `value` to `out`. Each level of object keys gives one label, until there are
    /// `depth`.
    fn blocks(&self, kind: &str, value: &RawValue, labels: Vec<CompactString>, depth: usize, out: &mut Vec<Block>) {
        for object in serde_json::from_str::<Vec<&RawValue>>(value.get()).unwrap_or_else(|_| vec![value]) {
            if labels.len() == depth {
                let header =
                    Block { kind: kind.into(), labels: labels.clone(), line: self.line(object), ..Block::default() };
                out.push(self.body(object, header));
                continue;
            }
            for (label, inner) in members(object) {
                self.blocks(kind, inner, [labels.clone(), vec![label]].concat(), depth, out);
            }
        }
    }
}

/// Every key and string in a JSON document, at any depth, as a slice of the document with its quotes.
pub(super) fn string_literals(value: &RawValue) -> Vec<&str> {
    match serde_json::from_str::<Vec<&RawValue>>(value.get()) {
        Ok(items) => items.into_iter().flat_map(string_literals).collect(),
        Err(_) if value.get().starts_with('"') => vec![value.get()],
        Err(_) => {
            raw_members(value).into_iter().flat_map(|(key, member)| [key, member]).flat_map(string_literals).collect()
        }
    }
}

/// The members of a JSON object in order, without the `"//"` members, which are comments.
fn members(object: &RawValue) -> impl Iterator<Item = (CompactString, &RawValue)> {
    let decoded = |(key, value): (&RawValue, _)| Some((serde_json::from_str::<CompactString>(key.get()).ok()?, value));
    raw_members(object).into_iter().filter_map(decoded).filter(|(name, _)| name != "//")
}

/// The keys and values of a JSON object as they are written. Any other JSON value has none.
fn raw_members(object: &RawValue) -> Vec<(&RawValue, &RawValue)> {
    serde_json::Deserializer::from_str(object.get()).deserialize_map(MembersVisitor).unwrap_or_default()
}

/// Reads an object's members and keeps repeated names, because in this syntax a repeated name is one more block.
struct MembersVisitor;

impl<'a> Visitor<'a> for MembersVisitor {
    type Value = Vec<(&'a RawValue, &'a RawValue)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<Self::Value, M::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

fn convert_expr(value: &Value) -> Expr {
    match value {
        Value::Null => Expr::Null,
        Value::Bool(flag) => Expr::Bool(*flag),
        Value::Number(number) => Expr::Number(number.to_compact_string()),
        Value::String(text) => template_text(text),
        Value::Array(items) => Expr::List(items.iter().map(convert_expr).collect()),
        Value::Object(members) => {
            Expr::Object(members.iter().map(|(key, value)| (template_text(key), convert_expr(value))).collect())
        }
    }
}
