//! Parses JSON text into a [`Value`], with exact numbers and a limit on nesting.

use std::fmt;

use anyhow::anyhow;
use compact_str::{CompactString, ToCompactString};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::value::{Embedded, JsonLayout, Value};
use super::wire::Raw;

const MAX_DEPTH: usize = 500;
const USUAL_MEMBERS: usize = 16;

/// serde_json hands over a number that is no 64-bit integer as a map with this one key.
const NUMBER_KEY: &str = "$serde_json::private::Number";

pub fn parse(json: &str) -> serde_json::Result<Value> {
    parse_at(json, 0)
}

pub(super) fn value(raw: Raw<'_>) -> anyhow::Result<Value> {
    let Some(raw) = raw else { return Ok(Value::Null) };
    // serde's own message can quote the value.
    parse(raw.get()).map_err(|_| {
        anyhow!("a value is nested more than {MAX_DEPTH} levels deep, which is the limit, or holds an invalid escape")
    })
}

fn parse_at(json: &str, depth: usize) -> serde_json::Result<Value> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.disable_recursion_limit();
    let value = Seed { depth }.deserialize(&mut reader)?;
    reader.end().map(|()| value)
}

/// The serde visitor that builds a [`Value`] and tracks its nesting depth.
#[derive(Clone, Copy)]
struct Seed {
    depth: usize,
}

impl Seed {
    fn deeper<E: Error>(self) -> Result<Self, E> {
        if self.depth >= MAX_DEPTH {
            return Err(E::custom(format_args!("a value is nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(Self { depth: self.depth + 1 })
    }
}

impl<'de> DeserializeSeed<'de> for Seed {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seed {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(Value::Bool(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(Value::Number(value.to_compact_string()))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(Value::Number(value.to_compact_string()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        let trimmed = text.trim_ascii();
        let bracketed = trimmed.starts_with(['{', '[']) && trimmed.ends_with(['}', ']']);
        if bracketed && let Ok(value) = parse_at(text, self.depth) {
            return Ok(Value::Json(Box::new(Embedded { value, spelling: JsonLayout::Text(text.into()) })));
        }
        Ok(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut seq: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut items = Vec::new();
        while let Some(item) = seq.next_element_seed(inner)? {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut entries: Vec<(CompactString, Value)> = Vec::with_capacity(USUAL_MEMBERS);
        while let Some(key) = map.next_key()? {
            entries.push((key, map.next_value_seed(self.deeper()?)?));
        }
        if let [(key, Value::Text(digits))] = entries.as_slice()
            && key == NUMBER_KEY
            && digits.parse::<serde_json::Number>().is_ok()
        {
            return Ok(Value::Number(digits.clone()));
        }
        entries.sort_by(|a, b| a.0.bytes().cmp(b.0.bytes()));
        // The entries are copied because the allocator would shrink the vector in place, and keep the slack.
        let mut exact = Vec::with_capacity(entries.len());
        exact.append(&mut entries);
        Ok(Value::Map(exact))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_every_digit() {
        let value = parse("[18446744073709551616, 18446744073709551617, 0.10]").unwrap();
        let digits: Vec<_> = value.items().iter().filter_map(Value::as_str).collect();
        assert_eq!(digits, ["18446744073709551616", "18446744073709551617", "0.10"]);
    }
}
