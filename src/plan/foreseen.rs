//! An output as it will be after the apply, written as an expression for the plans of its readers.

use std::fmt::Write;

use super::model::{Output, Plan};
use super::value::{Spelling, Value};

/// Ends a text that stands in for an unknown one.
pub const STAND_IN: &str = "known-after-apply";

#[derive(Clone, Hash)]
pub struct Foreseen {
    pub name: String,
    /// Null for one that is removed.
    value: Value,
    today: Value,
    kind: Value,
    pub is_secret: bool,
}

impl Foreseen {
    /// A reader's plan has no mark on a sensitive output, nor on what it makes of one. So what is new of it is unknown.
    pub fn of(output: &Output) -> Self {
        let is_secret = output.marks.is_some();
        let value = if is_secret { unknown_where_new(&output.after, &output.before) } else { output.after.clone() };
        Self { name: output.name.clone(), value, today: output.before.clone(), kind: output.kind.clone(), is_secret }
    }

    /// For a configuration that leaves this machine.
    pub fn without_secrets(self) -> Self {
        if self.is_secret && !self.is_removed() {
            Self { value: Value::Unknown, today: Value::Null, ..self }
        } else {
            self
        }
    }

    /// For a reader that cannot be planned with an unknown: each text differs from today's, and all else is as today.
    pub fn with_stand_ins(&self) -> Self {
        Self { value: stand_in(&self.value, &self.today, self.is_secret, &mut 0), ..self.clone() }
    }

    pub fn has_unknown(&self) -> bool {
        self.value.has_unknown()
    }

    /// State does not keep an output that is null.
    pub fn is_removed(&self) -> bool {
        self.value == Value::Null
    }

    /// For the engine alone.
    pub fn expression(&self) -> String {
        expression(&self.value, &self.kind)
    }
}

impl Plan {
    /// What was planned with a stand-in is not known.
    pub fn forget_stand_ins(&mut self) {
        self.changes.iter_mut().for_each(|change| forget(&mut change.after));
        self.outputs.iter_mut().for_each(|output| forget(&mut output.after));
    }
}

fn forget(value: &mut Value) {
    match value {
        Value::List(items) => items.iter_mut().for_each(forget),
        Value::Map(entries) if entries.iter().any(|(key, _)| key.contains(STAND_IN)) => *value = Value::Unknown,
        Value::Map(entries) => entries.iter_mut().for_each(|(_, member)| forget(member)),
        _ if text_of(value).is_some_and(|text| text.contains(STAND_IN)) => *value = Value::Unknown,
        _ => {}
    }
}

fn text_of(value: &Value) -> Option<&str> {
    match value {
        Value::Text(text) => Some(text),
        Value::Json(json) => {
            if let Spelling::Text(text) = &json.spelling {
                Some(text)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// `convert` for each member of a list or a map, with the same member of `today`.
fn each_member(value: &Value, today: &Value, mut convert: impl FnMut(&Value, &Value) -> Value) -> Option<Value> {
    match value {
        Value::List(items) => {
            let old = |at: usize| today.items().get(at).unwrap_or(&Value::Null);
            Some(Value::List(items.iter().enumerate().map(|(at, item)| convert(item, old(at))).collect()))
        }
        Value::Map(entries) => Some(Value::Map(
            entries.iter().map(|(key, member)| (key.clone(), convert(member, today.get(key)))).collect(),
        )),
        _ => None,
    }
}

fn unknown_where_new(value: &Value, today: &Value) -> Value {
    if value == today || *value == Value::Null {
        return value.clone();
    }
    each_member(value, today, unknown_where_new).unwrap_or(Value::Unknown)
}

/// Today's text comes first in a stand-in, so that a provider still takes it for an id of its kind.
fn stand_in(value: &Value, today: &Value, is_secret: bool, count: &mut usize) -> Value {
    if *value != Value::Unknown {
        let members = each_member(value, today, |member, old| stand_in(member, old, is_secret, count));
        return members.unwrap_or_else(|| value.clone());
    }
    match (today, text_of(today)) {
        (Value::Bool(_) | Value::Number(_), _) => today.clone(),
        (_, Some(text)) if !is_secret => Value::Text(format!("{text}-{STAND_IN}").into()),
        _ => {
            each_member(today, today, |_, old| stand_in(&Value::Unknown, old, is_secret, count)).unwrap_or_else(|| {
                *count += 1;
                Value::Text(format!("{count}-{STAND_IN}").into())
            })
        }
    }
}

/// JSON does not tell a set from a list, and `for_each` does. `kind` is followed where it fits the value.
fn expression(value: &Value, kind: &Value) -> String {
    let (shape, inner) = match kind.items() {
        [shape, inner, ..] => (shape.as_str().unwrap_or_default(), inner),
        _ => ("", &Value::Null),
    };
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(digits) => digits.to_string(),
        Value::List(items) => {
            let kind_at =
                |at: usize| if shape == "tuple" { inner.items().get(at).unwrap_or(&Value::Null) } else { inner };
            let items: Vec<String> = items.iter().enumerate().map(|(at, item)| expression(item, kind_at(at))).collect();
            let convert = if matches!(shape, "list" | "set") { format!("to{shape}") } else { String::new() };
            format!("{convert}([{}])", items.join(", "))
        }
        Value::Map(entries) => {
            let kind_of = |key: &str| if shape == "object" { inner.get(key) } else { inner };
            let members: Vec<String> = entries
                .iter()
                .map(|(key, member)| format!("{} = {}", literal(key), expression(member, kind_of(key))))
                .collect();
            format!("{}({{ {} }})", if shape == "map" { "tomap" } else { "" }, members.join(", "))
        }
        // `uuid()` is unknown in a plan. Decoded, it has no type either.
        _ => match (text_of(value), kind.as_str()) {
            (Some(text), _) => literal(text),
            (None, Some("string")) => "uuid()".to_owned(),
            (None, Some(plain @ ("number" | "bool"))) => format!("to{plain}(jsondecode(uuid()))"),
            (None, _) => "jsondecode(uuid())".to_owned(),
        },
    }
}

/// `text` as a string of HCL, in which nothing starts a template.
pub fn literal(text: &str) -> String {
    let mut out = String::from('"');
    for letter in text.chars() {
        if letter.is_control() || "\"\\$%".contains(letter) {
            let _ = write!(out, "\\u{:04x}", u32::from(letter));
        } else {
            out.push(letter);
        }
    }
    out + "\""
}
