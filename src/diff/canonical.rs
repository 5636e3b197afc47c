//! Gives one text for all the ways in which the engine can write a value. Fingerprints of values are made from this
//! text, so it is part of the record's format.

use super::mask::{PathMask, member_path};
use crate::names::Fingerprint;
use crate::plan::Value;

/// A fingerprint of the visible parts of a value.
pub fn fingerprint_of_value(value: &Value) -> Fingerprint {
    Fingerprint::of([canonical_text("", value, &PathMask::default()).text])
}

/// A value as the text that is fingerprinted.
#[derive(Default)]
pub struct CanonicalText {
    /// The text is empty for a value that is blank or masked.
    pub text: String,
    /// Whether the mask has left out any part of the value.
    has_masked_parts: bool,
}

/// The text of `value`, which is at `path`, without the paths in `mask`.
pub fn canonical_text(path: &str, value: &Value, mask: &PathMask) -> CanonicalText {
    if mask.has(path) {
        return CanonicalText { text: String::new(), has_masked_parts: true };
    }
    let plain = |text: String| CanonicalText { text, has_masked_parts: false };
    match value {
        _ if value.is_blank() => CanonicalText::default(),
        Value::Bool(flag) => plain(flag.to_string()),
        Value::Number(digits) => plain(digits.to_string()),
        Value::Text(text) => plain(format!("\"{}:{text}", text.len())),
        Value::Json(json) => canonical_text(path, &json.value, mask),
        Value::List(items) => {
            let items: Vec<CanonicalText> = items.iter().map(|item| canonical_text(path, item, mask)).collect();
            let has_masked_parts = items.iter().any(|item| item.has_masked_parts);
            let mut texts: Vec<String> = items.into_iter().map(|item| item.text).collect();
            // A set is in the order of its values, which changes as they become known.
            if has_masked_parts {
                texts.sort();
            }
            CanonicalText { text: format!("[{}]", texts.join(",")), has_masked_parts }
        }
        Value::Map(entries) => {
            let mut whole = CanonicalText::default();
            for (key, member) in entries {
                let CanonicalText { text, has_masked_parts } = canonical_text(&member_path(path, key), member, mask);
                whole.has_masked_parts |= has_masked_parts;
                if !text.is_empty() {
                    whole.text += &format!("{}:{key}({text})", key.len());
                }
            }
            whole
        }
        Value::Null | Value::Unknown | Value::Hidden(_) | Value::Redacted(_) => plain("?".into()),
    }
}
