//! Compares multi-line strings, such as scripts and heredocs, line by line.

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use super::edit::WHITESPACE_ONLY;
use super::show::joined;
use crate::plan::{TextPiece, Value, decoded_document};
use crate::text::{count, escape_unprintable};

/// How many unchanged lines are kept on each side of a difference.
const CONTEXT_LINES: usize = 2;
/// With more lines than this between the first and the last difference, the whole text is printed as replaced.
const MAX_COMPARED_LINES: usize = 20_000;

/// One line of a string, of which parts may be hidden.
type LinePieces = Vec<TextPiece>;

/// A string in its most readable form: decoded, if it is a document in base64.
pub struct ReadableText {
    pub pieces: Vec<TextPiece>,
    /// Whether the pieces were decoded from base64.
    pub is_decoded: bool,
}

impl ReadableText {
    /// Returns `None` for a value that is not a plain or partly hidden string.
    pub fn of(value: &Value) -> Option<Self> {
        let plain = |text: String, is_decoded| Self { pieces: vec![TextPiece::Plain(text)], is_decoded };
        match value {
            Value::Text(text) => {
                Some(decoded_document(text).map_or_else(|| plain(text.to_string(), false), |inner| plain(inner, true)))
            }
            Value::Redacted(pieces) => {
                let inner = pieces.strip_prefix(&[TextPiece::Decoded]);
                Some(Self { pieces: inner.unwrap_or(pieces).to_vec(), is_decoded: inner.is_some() })
            }
            _ => None,
        }
    }
}

/// Whether the value is a string that is printed line by line: one with several lines, or a document in base64.
pub fn is_multi_line(value: &Value) -> bool {
    let has_inner_break = |text: &str| text.trim_end_matches('\n').contains('\n');
    match value {
        Value::Text(text) => has_inner_break(text) || decoded_document(text).is_some(),
        Value::Redacted(pieces) => pieces.first() == Some(&TextPiece::Decoded) || has_inner_break(&joined(pieces)),
        _ => false,
    }
}

/// Splits a string into lines. Each line keeps its line break, so that a missing final break is a difference.
fn split_lines(pieces: &[TextPiece]) -> Vec<LinePieces> {
    let mut lines = Vec::new();
    let mut line = LinePieces::new();
    for piece in pieces {
        let TextPiece::Plain(text) = piece else {
            line.push(piece.clone());
            continue;
        };
        for part in text.split_inclusive('\n') {
            line.push(TextPiece::Plain(part.to_owned()));
            if part.ends_with('\n') {
                lines.push(std::mem::take(&mut line));
            }
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

/// One line of the diff: `sign` and then the text. On a changed line, trailing spaces are made visible as `·`.
fn with_sign(sign: char, line: &LinePieces) -> String {
    let text = joined(line);
    let text = text.strip_suffix('\n').unwrap_or(&text);
    let kept = if sign == ' ' { text } else { text.trim_end_matches(' ') };
    format!("{sign}{}{}", escape_unprintable(kept), "·".repeat(text.len() - kept.len()))
}

/// Every line of a text that is added (`+`) or removed (`-`) as a whole.
pub fn all_with_sign(sign: char, text: &[TextPiece]) -> Vec<String> {
    split_lines(text).iter().map(|line| with_sign(sign, line)).collect()
}

/// The diff of two texts, for `Edit::lines`. Each line starts with `+`, `-` or a space, and one line that starts with
/// `…` stands for a stretch of unchanged lines.
pub fn compare(before: &[TextPiece], after: &[TextPiece]) -> Vec<String> {
    let (old, new) = (split_lines(before), split_lines(after));
    let same_start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let same_end =
        old[same_start..].iter().rev().zip(new[same_start..].iter().rev()).take_while(|(a, b)| a == b).count();
    if old.len().max(new.len()) - same_start - same_end > MAX_COMPARED_LINES {
        return [all_with_sign('-', before), all_with_sign('+', after)].concat();
    }
    let mut lines = Vec::new();
    let mut covered_to = 0;
    let note_skipped =
        |lines: &mut Vec<String>, n: usize| lines.extend((n > 0).then(|| format!("…{}", count(n, "unchanged line"))));
    for op in group_diff_ops(capture_diff_slices(Algorithm::Patience, &old, &new), CONTEXT_LINES).into_iter().flatten()
    {
        note_skipped(&mut lines, op.old_range().start.saturating_sub(covered_to));
        let sign = if op.tag() == DiffTag::Equal { ' ' } else { '-' };
        lines.extend(old[op.old_range()].iter().map(|line| with_sign(sign, line)));
        if op.tag() != DiffTag::Equal {
            lines.extend(new[op.new_range()].iter().map(|line| with_sign('+', line)));
        }
        covered_to = covered_to.max(op.old_range().end);
    }
    note_skipped(&mut lines, old.len() - covered_to);
    lines
}

/// A note on a difference that a reader could miss: in a hidden part, or only in whitespace.
pub fn subtle_difference(before: &[TextPiece], after: &[TextPiece]) -> Option<&'static str> {
    let secrets = |pieces: &[TextPiece]| {
        pieces.iter().filter(|piece| matches!(piece, TextPiece::Hidden(_))).cloned().collect::<Vec<_>>()
    };
    let (old, new) = (joined(before), joined(after));
    let without_whitespace = |text: &str| text.chars().filter(|c| !c.is_whitespace()).collect::<String>();
    if secrets(before) != secrets(after) {
        Some("a hidden part changed")
    } else if old.strip_suffix('\n').unwrap_or(&old) == new.strip_suffix('\n').unwrap_or(&new) {
        Some("whitespace only: the final line break")
    } else {
        (without_whitespace(&old) == without_whitespace(&new)).then_some(WHITESPACE_ONLY)
    }
}
