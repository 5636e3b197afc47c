//! Parses the JSON that a scanner or Infracost has printed.

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::error::Category;

/// The limit on the size of a program's output.
pub const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// Parses `bytes` as one JSON document. `format` is the name that errors use for the expected format. An error never
/// quotes the text, which may hold source code or secrets.
pub fn read<T: DeserializeOwned>(bytes: &[u8], format: &str) -> Result<T> {
    ensure!(bytes.len() as u64 <= MAX_OUTPUT_BYTES, "it is larger than the limit of {} MiB", MAX_OUTPUT_BYTES >> 20);
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed, "it is not valid {} text", encoding.name());
    ensure!(!text.trim().is_empty(), "it is empty");
    serde_json::from_str(&text).map_err(|error| {
        let place = format!("line {}, column {}", error.line(), error.column());
        match error.classify() {
            Category::Eof => anyhow!("it is cut short at {place}"),
            Category::Data => anyhow!("it does not have the shape of {format}, at {place}"),
            Category::Syntax | Category::Io => anyhow!("it has something other than one JSON document, at {place}"),
        }
    })
}
