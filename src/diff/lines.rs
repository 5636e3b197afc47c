//! Multi-line text, compared line by line.

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use super::edit::WHITESPACE;
use super::show::joined;
use crate::plan::{Piece, Value, decoded_document};
use crate::text::{count, visible};

const CONTEXT: usize = 2;
/// Past this many lines between the first and last difference, they are all shown as replaced.
const MOST_COMPARED: usize = 20_000;

type Line = Vec<Piece>;

/// A string as it reads best.
pub struct Text {
    pub pieces: Vec<Piece>,
    /// The pieces are what its base64 stands for.
    pub is_decoded: bool,
}

impl Text {
    /// `None` for any other value.
    pub fn of(value: &Value) -> Option<Self> {
        let plain = |text: String, is_decoded| Self { pieces: vec![Piece::Plain(text)], is_decoded };
        match value {
            Value::Text(text) => {
                Some(decoded_document(text).map_or_else(|| plain(text.to_string(), false), |inner| plain(inner, true)))
            }
            Value::Redacted(pieces) => {
                let inner = pieces.strip_prefix(&[Piece::Decoded]);
                Some(Self { pieces: inner.unwrap_or(pieces).to_vec(), is_decoded: inner.is_some() })
            }
            _ => None,
        }
    }
}

/// Whether it is a string that is shown line by line.
pub fn is_multi_line(value: &Value) -> bool {
    let breaks = |text: &str| text.trim_end_matches('\n').contains('\n');
    match value {
        Value::Text(text) => breaks(text) || decoded_document(text).is_some(),
        Value::Redacted(pieces) => pieces.first() == Some(&Piece::Decoded) || breaks(&joined(pieces)),
        _ => false,
    }
}

/// Each line keeps its line break, so that a missing last one is a difference.
fn split(pieces: &[Piece]) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut line = Line::new();
    for piece in pieces {
        let Piece::Plain(text) = piece else {
            line.push(piece.clone());
            continue;
        };
        for part in text.split_inclusive('\n') {
            line.push(Piece::Plain(part.to_owned()));
            if part.ends_with('\n') {
                lines.push(std::mem::take(&mut line));
            }
        }
    }
    lines.extend((!line.is_empty()).then_some(line));
    lines
}

fn marked(mark: char, line: &Line) -> String {
    let text = joined(line);
    let text = text.strip_suffix('\n').unwrap_or(&text);
    let kept = if mark == ' ' { text } else { text.trim_end_matches(' ') };
    format!("{mark}{}{}", visible(kept), "·".repeat(text.len() - kept.len()))
}

pub fn whole(mark: char, text: &[Piece]) -> Vec<String> {
    split(text).iter().map(|line| marked(mark, line)).collect()
}

pub fn compare(before: &[Piece], after: &[Piece]) -> Vec<String> {
    let (old, new) = (split(before), split(after));
    let same_start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let same_end =
        old[same_start..].iter().rev().zip(new[same_start..].iter().rev()).take_while(|(a, b)| a == b).count();
    if old.len().max(new.len()) - same_start - same_end > MOST_COMPARED {
        return [whole('-', before), whole('+', after)].concat();
    }
    let mut lines = Vec::new();
    let mut shown_to = 0;
    let skip =
        |lines: &mut Vec<String>, n: usize| lines.extend((n > 0).then(|| format!("…{}", count(n, "unchanged line"))));
    for op in group_diff_ops(capture_diff_slices(Algorithm::Patience, &old, &new), CONTEXT).into_iter().flatten() {
        skip(&mut lines, op.old_range().start.saturating_sub(shown_to));
        let mark = if op.tag() == DiffTag::Equal { ' ' } else { '-' };
        lines.extend(old[op.old_range()].iter().map(|line| marked(mark, line)));
        if op.tag() != DiffTag::Equal {
            lines.extend(new[op.new_range()].iter().map(|line| marked('+', line)));
        }
        shown_to = shown_to.max(op.old_range().end);
    }
    skip(&mut lines, old.len() - shown_to);
    lines
}

/// What a reader could miss about two strings that differ.
pub fn subtlety(before: &[Piece], after: &[Piece]) -> Option<&'static str> {
    let secrets =
        |pieces: &[Piece]| pieces.iter().filter(|piece| matches!(piece, Piece::Hidden(_))).cloned().collect::<Vec<_>>();
    let (old, new) = (joined(before), joined(after));
    let bare = |text: &str| text.chars().filter(|c| !c.is_whitespace()).collect::<String>();
    if secrets(before) != secrets(after) {
        Some("a hidden part changed")
    } else if old.strip_suffix('\n').unwrap_or(&old) == new.strip_suffix('\n').unwrap_or(&new) {
        Some("whitespace only: the final line break")
    } else {
        (bare(&old) == bare(&new)).then_some(WHITESPACE)
    }
}
