//! Writes an output's planned value as an HCL expression, so that downstream roots can be previewed against it.

use std::fmt::Write;

use super::model::{Output, Plan};
use super::value::{JsonLayout, Value};

/// The suffix of a placeholder string that stands in for an unknown value.
pub const STAND_IN: &str = "known-after-apply";

/// An upstream root's output as it will be after the apply.
#[derive(Clone, Hash)]
pub struct PlannedOutput {
    pub name: String,
    /// The planned value; null if the output is removed.
    value: Value,
    /// The output's current value.
    today: Value,
    /// The output's type, as the engine writes it in JSON.
    kind: Value,
    pub is_secret: bool,
}

impl PlannedOutput {
    /// Reads an output from a plan. The changed parts of a sensitive output become unknown, because a downstream plan
    /// would not mark them as sensitive.
    pub fn of(output: &Output) -> Self {
        let is_secret = output.marks.is_some();
        let value = if is_secret { unknown_where_new(&output.after, &output.before) } else { output.after.clone() };
        Self { name: output.name.clone(), value, today: output.before.clone(), kind: output.kind.clone(), is_secret }
    }

    /// Makes a sensitive output wholly unknown, for a configuration that is sent to a remote runner.
    pub fn without_secrets(self) -> Self {
        if self.is_secret && !self.is_removed() {
            Self { value: Value::Unknown, today: Value::Null, ..self }
        } else {
            self
        }
    }

    /// Replaces unknown values, for a downstream root that cannot be planned with them. A number or a boolean keeps its
    /// current value, and a list or a map keeps its shape. Anything else becomes a placeholder string that differs from
    /// the current value.
    pub fn with_stand_ins(&self) -> Self {
        Self { value: stand_in(&self.value, &self.today, self.is_secret, &mut 0), ..self.clone() }
    }

    pub fn has_unknown(&self) -> bool {
        self.value.has_unknown()
    }

    /// Whether the output disappears. State does not keep an output that is null.
    pub fn is_removed(&self) -> bool {
        self.value == Value::Null
    }

    /// The value as an HCL expression. It may hold secrets, so it is only for the engine.
    pub fn expression(&self) -> String {
        expression(&self.value, &self.kind)
    }
}

impl Plan {
    /// Turns every planned value that contains a placeholder back into an unknown value.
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
        _ if string_text(value).is_some_and(|text| text.contains(STAND_IN)) => *value = Value::Unknown,
        _ => {}
    }
}

/// The text of a string, even if the string was parsed as JSON.
fn string_text(value: &Value) -> Option<&str> {
    match value {
        Value::Text(text) => Some(text),
        Value::Json(json) => {
            if let JsonLayout::Text(text) = &json.spelling {
                Some(text)
            } else {
                None
            }
        }
        _ => None,
    }
}

/// Maps `convert` over the members of a list or map, each with the same member of `today`. Other values give `None`.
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

/// Replaces the unknown parts of `value`. A placeholder starts with the current text, so that a provider still takes it
/// for an id of the right kind.
fn stand_in(value: &Value, today: &Value, is_secret: bool, count: &mut usize) -> Value {
    if *value != Value::Unknown {
        let members = each_member(value, today, |member, old| stand_in(member, old, is_secret, count));
        return members.unwrap_or_else(|| value.clone());
    }
    match (today, string_text(today)) {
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

/// Writes `value` as HCL of the type `kind`, where that type fits. JSON writes sets and lists alike, but `for_each`
/// rejects a list, so the type has to be restored.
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
        // `uuid()` is unknown in a plan, and `jsondecode(uuid())` has an unknown type as well.
        _ => match (string_text(value), kind.as_str()) {
            (Some(text), _) => literal(text),
            (None, Some("string")) => "uuid()".to_owned(),
            (None, Some(plain @ ("number" | "bool"))) => format!("to{plain}(jsondecode(uuid()))"),
            (None, _) => "jsondecode(uuid())".to_owned(),
        },
    }
}

/// Quotes `text` as an HCL string in which nothing starts a template.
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
