//! Decodes text that is stored as base64, such as an instance's user data.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

/// The text behind a string that is base64 from end to end.
pub fn decoded(text: &str) -> Option<String> {
    let alphabet = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\r\n".contains(&byte);
    if text.len() < 8 || !text.bytes().all(alphabet) {
        return None;
    }
    String::from_utf8(BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")).ok()?).ok()
}

/// Decodes `text` only if it holds a script or a document. A lone word was encoded to keep it from being read.
pub fn decoded_document(text: &str) -> Option<String> {
    let decoded = decoded(text)?;
    let is_printable = decoded.chars().all(|c| !c.is_control() || c.is_ascii_whitespace());
    let has_parts = decoded.trim().contains('\n') || decoded.starts_with(['{', '<']) || decoded.split(' ').count() > 2;
    (is_printable && has_parts && !decoded.starts_with("-----BEGIN")).then_some(decoded)
}
