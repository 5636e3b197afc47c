//! Two strings of YAML, as values that can be compared member by member.

use crate::plan::yaml::Yaml;
use crate::plan::{Digest, Piece, Value};

/// While the text is parsed, a number between two of these stands for a hidden piece.
const MARK: char = '\u{f8ff}';

pub struct Documents {
    pub before: Value,
    pub after: Value,
    pub comments_differ: bool,
}

impl Documents {
    /// `None` unless both are YAML.
    pub fn of(before: &[Piece], after: &[Piece]) -> Option<Self> {
        let mut hidden = Vec::new();
        let (old_text, new_text) = (with_marks(before, &mut hidden)?, with_marks(after, &mut hidden)?);
        // `#cloud-config` is no mere comment.
        if old_text.starts_with("#cloud-") != new_text.starts_with("#cloud-") {
            return None;
        }
        let (old, new) = rayon::join(|| Yaml::parse(&old_text), || Yaml::parse(&new_text));
        let (old, new) = (old?, new?);
        let old_comments = old.comments.iter().map(|place| &old_text[place.clone()]);
        let comments_differ = !old_comments.eq(new.comments.iter().map(|place| &new_text[place.clone()]));
        let (mut before, mut after) = (old.root.value(), new.root.value());
        restore(&mut before, &hidden)?;
        restore(&mut after, &hidden)?;
        Some(Self { before, after, comments_differ })
    }
}

fn with_marks(pieces: &[Piece], hidden: &mut Vec<Digest>) -> Option<String> {
    let mut text = String::new();
    for piece in pieces {
        match piece {
            Piece::Plain(plain) if !plain.contains(MARK) => text.push_str(plain),
            Piece::Hidden(digest) => {
                text += &format!("{MARK}{}{MARK}", hidden.len());
                hidden.push(*digest);
            }
            _ => return None,
        }
    }
    Some(text)
}

/// `None` where a key is hidden.
fn restore(value: &mut Value, hidden: &[Digest]) -> Option<()> {
    match value {
        Value::Text(text) if text.contains(MARK) => {
            let mut pieces = Vec::new();
            for (at, part) in text.split(MARK).enumerate().filter(|(_, part)| !part.is_empty()) {
                let is_mark = at % 2 == 1;
                pieces.push(if is_mark {
                    Piece::Hidden(*hidden.get(part.parse::<usize>().ok()?)?)
                } else {
                    Piece::Plain(part.into())
                });
            }
            *value = if let [Piece::Hidden(digest)] = pieces[..] {
                Value::Hidden(digest)
            } else {
                Value::Redacted(pieces.into())
            };
        }
        Value::List(items) => items.iter_mut().try_for_each(|item| restore(item, hidden))?,
        Value::Map(entries) => {
            for (key, member) in entries {
                if key.contains(MARK) {
                    return None;
                }
                restore(member, hidden)?;
            }
        }
        _ => {}
    }
    Some(())
}
