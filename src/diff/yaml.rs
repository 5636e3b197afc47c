//! Parses two strings of YAML, such as Helm values, into values that can be compared member by member.

use crate::plan::yaml::Yaml;
use crate::plan::{Digest, TextPiece, Value};

/// A private-use character. While the text is parsed, a number between two of these stands for a hidden piece.
const DELIMITER: char = '\u{f8ff}';

/// The old and the new string, parsed.
pub struct YamlPair {
    pub before: Value,
    pub after: Value,
    pub comments_differ: bool,
}

impl YamlPair {
    /// Returns `None` unless both strings are YAML that can be compared as data.
    pub fn of(before: &[TextPiece], after: &[TextPiece]) -> Option<Self> {
        let mut hidden = Vec::new();
        let (old_text, new_text) = (with_placeholders(before, &mut hidden)?, with_placeholders(after, &mut hidden)?);
        // `#cloud-config` looks like a comment, but it decides how cloud-init reads the document.
        if old_text.starts_with("#cloud-") != new_text.starts_with("#cloud-") {
            return None;
        }
        let (old, new) = rayon::join(|| Yaml::parse(&old_text), || Yaml::parse(&new_text));
        let (old, new) = (old?, new?);
        let old_comments = old.comments.iter().map(|place| &old_text[place.clone()]);
        let comments_differ = !old_comments.eq(new.comments.iter().map(|place| &new_text[place.clone()]));
        let (mut before, mut after) = (old.root.value(), new.root.value());
        restore_hidden(&mut before, &hidden)?;
        restore_hidden(&mut after, &hidden)?;
        Some(Self { before, after, comments_differ })
    }
}

/// The text with a placeholder for each hidden piece, whose digest is appended to `hidden`. Returns `None` if the text
/// already has the delimiter, or has a piece that is neither plain nor hidden.
fn with_placeholders(pieces: &[TextPiece], hidden: &mut Vec<Digest>) -> Option<String> {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            TextPiece::Plain(plain) if !plain.contains(DELIMITER) => text.push_str(plain),
            TextPiece::Hidden(digest) => {
                text += &format!("{DELIMITER}{}{DELIMITER}", hidden.len());
                hidden.push(*digest);
            }
            _ => return None,
        }
    }
    Some(text)
}

/// Turns the placeholders in a parsed value back into hidden pieces. Returns `None` if a key has a placeholder.
fn restore_hidden(value: &mut Value, hidden: &[Digest]) -> Option<()> {
    match value {
        Value::Text(text) if text.contains(DELIMITER) => {
            let mut pieces = Vec::new();
            for (at, part) in text.split(DELIMITER).enumerate().filter(|(_, part)| !part.is_empty()) {
                let is_placeholder = at % 2 == 1;
                pieces.push(if is_placeholder {
                    TextPiece::Hidden(*hidden.get(part.parse::<usize>().ok()?)?)
                } else {
                    TextPiece::Plain(part.into())
                });
            }
            *value = if let [TextPiece::Hidden(digest)] = pieces[..] {
                Value::Hidden(digest)
            } else {
                Value::Redacted(pieces.into())
            };
        }
        Value::List(items) => items.iter_mut().try_for_each(|item| restore_hidden(item, hidden))?,
        Value::Map(entries) => {
            for (key, member) in entries {
                if key.contains(DELIMITER) {
                    return None;
                }
                restore_hidden(member, hidden)?;
            }
        }
        _ => {}
    }
    Some(())
}
