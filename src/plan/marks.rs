//! Reads the masks beside a change's values, which say what is sensitive and what is not known yet.

use anyhow::Result;

use super::parse::value;
use super::value::{PathStep, Value};
use super::wire::{self, Raw};

/// The parts that the engine calls sensitive. Each mask has the shape of its value, down to a `true`.
#[derive(Clone)]
pub struct SensitivityMarks {
    pub before: Value,
    pub after: Value,
}

impl SensitivityMarks {
    pub(super) fn of(change: &wire::Change<'_>) -> Result<Option<Box<Self>>> {
        if !marks_anything(change.before_sensitive) && !marks_anything(change.after_sensitive) {
            return Ok(None);
        }
        Ok(Some(Box::new(Self { before: mask(change.before_sensitive)?, after: mask(change.after_sensitive)? })))
    }

    /// Whether the whole value at `path` is marked, on either side.
    pub fn cover(&self, path: &[PathStep]) -> bool {
        self.before.at(path).is_true() || self.after.at(path).is_true()
    }
}

/// Whether a mask may hold a `true`, judged without parsing it.
pub(super) fn marks_anything(mask: Raw<'_>) -> bool {
    mask.is_some_and(|mask| mask.get().contains("true"))
}

/// Parses a mask and drops the top-level entries that mark nothing.
pub(super) fn mask(raw: Raw<'_>) -> Result<Value> {
    if !marks_anything(raw) {
        return Ok(Value::Null);
    }
    let mut mask = value(raw)?;
    if let Value::Map(entries) = &mut mask {
        // The engine lists every nested block, marked or not, and a large plan has many masks.
        *entries = entries.drain(..).filter(|(_, inner)| inner.any(&Value::is_true)).collect();
    }
    Ok(mask)
}

/// A change's values before and after, with `Value::Unknown` where the new value is not known yet.
pub(super) fn values(change: &wire::Change<'_>) -> Result<(Value, Value)> {
    Ok((value(change.before)?, with_unknowns(change.after, change.after_unknown)?))
}

pub(super) fn with_unknowns(known: Raw<'_>, unknown: Raw<'_>) -> Result<Value> {
    let mut whole = value(known)?;
    if marks_anything(unknown) {
        mark_unknown(&mut whole, &value(unknown)?);
    }
    Ok(whole)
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
