//! What is known of the clouds' access controls, and how their values are read.

use std::sync::LazyLock;

use crate::plan::Value;
use crate::words::Lists;

pub static ACCESS: LazyLock<Lists> = LazyLock::new(|| Lists::read(include_str!("../../../data/access.txt")));

/// One string, or a list of them.
pub fn texts(value: &Value) -> impl Iterator<Item = &str> {
    std::iter::once(value).chain(value.items()).filter_map(Value::as_str)
}

pub fn is(value: &Value, word: &str) -> bool {
    value.as_str().is_some_and(|text| text.eq_ignore_ascii_case(word))
}
