//! The first pass over a value: applies the engine's marks and the secret names, and remembers
//! what it hid so that the second pass can find the copies.

use anyhow::{Result, anyhow};

use super::parse::{MAX_DEPTH, parse};
use super::secrets::{Masking, Secrets};
use super::value::Value;
use super::wire::{self, Raw};

pub fn value(raw: Raw<'_>) -> Result<Value> {
    let parsed = raw.map_or(Ok(Value::Null), |raw| parse(raw.get()));
    parsed.map_err(|_| {
        anyhow!("a value is nested more than {MAX_DEPTH} levels deep, which is the limit, or holds an invalid escape")
    })
}

pub fn marks_anything(mask: Raw<'_>) -> bool {
    mask.is_some_and(|mask| mask.get().contains("true"))
}

fn mask(raw: Raw<'_>) -> Result<Value> {
    if marks_anything(raw) { value(raw) } else { Ok(Value::Null) }
}

pub struct Concealer<'a> {
    pub masking: &'a Masking,
    pub secrets: Secrets,
}

impl Concealer<'_> {
    /// Before and after. What is marked on either side is hidden on both.
    pub fn sides(&mut self, kind: &str, change: &wire::Change<'_>) -> Result<(Value, Value)> {
        let (mut before, mut after) = (value(change.before)?, value(change.after)?);
        let (before_mask, after_mask) = (mask(change.before_sensitive)?, mask(change.after_sensitive)?);
        mark_unknown(&mut after, &mask(change.after_unknown)?);
        for (value, own, other) in [(&mut before, &before_mask, &after_mask), (&mut after, &after_mask, &before_mask)] {
            self.hide_marked(kind, value, own, Whose::Own);
            self.hide_marked(kind, value, other, Whose::Other);
            self.masking.hide_by_name(kind, value, &mut self.secrets);
        }
        Ok((before, after))
    }

    /// Learns the secrets of an object that the report does not show.
    pub fn learn(&mut self, kind: &str, values: Raw<'_>, marks: Raw<'_>) -> Result<()> {
        if marks_anything(marks) || values.is_some_and(|values| self.masking.may_hide(values.get())) {
            let mut values = value(values)?;
            self.hide_marked(kind, &mut values, &mask(marks)?, Whose::Own);
            self.masking.hide_by_name(kind, &mut values, &mut self.secrets);
        }
        Ok(())
    }

    /// Hides `value` if `name` is a secret's, or what is under such names inside it.
    pub fn named(&mut self, kind: &str, name: &str, value: Value) -> Value {
        let mut holder = Value::Map(vec![(name.into(), value)]);
        self.masking.hide_by_name(kind, &mut holder, &mut self.secrets);
        holder.get(name).clone()
    }

    fn hide_marked(&mut self, kind: &str, value: &mut Value, mask: &Value, whose: Whose) {
        self.hide(value, mask, whose);
        // The built-in resource copies its input to its output, and the copy has no mark.
        if kind == "terraform_data" {
            self.hide(value, &Value::Map(vec![("output".into(), mask.get("input").clone())]), whose);
        }
    }

    fn hide(&mut self, value: &mut Value, mask: &Value, whose: Whose) {
        match (value, mask) {
            (_, Value::Null | Value::Bool(false)) => {}
            (Value::Map(entries), Value::Map(_)) => {
                entries.iter_mut().for_each(|(key, value)| self.hide(value, mask.get(key), whose));
            }
            (Value::List(items), Value::List(masks)) => {
                items.iter_mut().zip(masks).for_each(|(item, mask)| self.hide(item, mask, whose));
            }
            // Also where the mask has another shape than the value: then no part is known to be safe.
            (value, mask) if mask.any(&Value::is_true) => {
                match whose {
                    Whose::Own => self.secrets.learn_value(value),
                    Whose::Other => self.secrets.learn_likely(value),
                }
                value.hide();
            }
            _ => {}
        }
    }
}

#[derive(Clone, Copy)]
enum Whose {
    Own,
    Other,
}

fn mark_unknown(value: &mut Value, mask: &Value) {
    match (value, mask) {
        (value, Value::Bool(true)) => *value = Value::Unknown,
        (Value::List(items), Value::List(masks)) => {
            items.iter_mut().zip(masks).for_each(|(item, mask)| mark_unknown(item, mask));
        }
        (Value::Map(entries), Value::Map(masks)) => {
            let mut missing = Vec::new();
            for (key, mask) in masks {
                match entries.binary_search_by(|(name, _)| name.cmp(key)) {
                    Ok(at) => mark_unknown(&mut entries[at].1, mask),
                    Err(_) if mask.any(&Value::is_true) => missing.push((key.clone(), Value::Unknown)),
                    Err(_) => {}
                }
            }
            entries.reserve_exact(missing.len());
            entries.append(&mut missing);
            entries.sort_by(|a, b| a.0.cmp(&b.0));
        }
        _ => {}
    }
}
