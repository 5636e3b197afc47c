//! Finds known secrets, secret shapes and the user's patterns in values and messages.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use compact_str::format_compact;

use super::known::{DISTINCTIVE, LONG, Secrets};
use super::matcher::{Hit, Matcher};
use super::spellings::{Encoding, Unindented};
use super::{documents, shapes};
use crate::config::Masking;
use crate::plan::{
    Author, Digest, HIDDEN, Piece, RawDiagnostic, Spelling, Value, decoded, decoded_document, is_schema_name,
};
use crate::report::Diagnostic;

pub struct Scrubber<'a> {
    masking: &'a Masking,
    known: Matcher,
    /// Some secret has several lines.
    has_blocks: bool,
    searched: HashMap<Digest, Vec<Range<usize>>>,
}

/// Whether to go by how a text looks, or only by what is known to be secret.
#[derive(Clone, Copy, PartialEq)]
enum Guess {
    Yes,
    No,
}

/// For text that comes before any secret is known.
pub fn by_shape(text: &str) -> String {
    Scrubber::new(&Secrets::default(), &Masking::default()).text(text).into_owned()
}

impl<'a> Scrubber<'a> {
    pub fn new(secrets: &Secrets, masking: &'a Masking) -> Self {
        let known = secrets.matcher();
        Self { masking, has_blocks: known.has(Encoding::Unindented), known, searched: secrets.searched.clone() }
    }

    /// Borrowed when there was nothing to hide.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let ranges = self.ranges(text, Guess::Yes);
        if ranges.is_empty() {
            return Cow::Borrowed(text);
        }
        let shown = |piece| match piece {
            Piece::Plain(text) => text,
            Piece::Hidden(_) => HIDDEN.to_owned(),
            Piece::Decoded => String::new(),
        };
        Cow::Owned(pieces(text, &ranges).into_iter().map(shown).collect())
    }

    /// From the start of the first known secret to the end of the last.
    pub(super) fn known_span(&self, text: &str) -> Option<Range<usize>> {
        let found = self.ranges(text, Guess::No);
        Some(found.first()?.start..found.last()?.end)
    }

    /// Whether the config hides the attributes of this name, in any type.
    pub(super) fn hides_name(&self, name: &str) -> bool {
        self.masking.hides("", name)
    }

    /// Free text from the engine, which can quote any value.
    pub fn message(&self, text: &str) -> String {
        if self.masking.hide_all && !text.is_empty() { HIDDEN.to_owned() } else { self.text(text).into_owned() }
    }

    pub fn diagnostic(&self, raw: &RawDiagnostic) -> Diagnostic {
        let (summary, detail) = match raw.author {
            Author::Plangate => (raw.summary.clone(), raw.detail.clone()),
            Author::Other => (self.text(&raw.summary).into_owned(), self.message(raw.detail.trim_end())),
        };
        Diagnostic { summary, detail, file: raw.file.clone(), line: raw.line, pre_existing: false }
    }

    /// A name such as a provider's schema has is no secret, even where a weak password equals it.
    pub(super) fn resource(&self, kind: &str, value: &mut Value) {
        match value {
            Value::Map(entries) if entries.iter().all(|(name, _)| is_schema_name(name)) => {
                entries.iter_mut().for_each(|(name, value)| self.attribute(kind, name, value));
            }
            value => self.attribute(kind, "", value),
        }
    }

    pub(super) fn attribute(&self, kind: &str, name: &str, value: &mut Value) {
        if self.masking.hide_all && !value.is_blank() {
            return value.hide();
        }
        self.value(kind, value, if self.masking.exempts(kind, name) { Guess::No } else { Guess::Yes });
    }

    fn value(&self, kind: &str, value: &mut Value, guess: Guess) {
        match value {
            Value::Text(text) | Value::Number(text) => match self.ranges(text, guess).as_slice() {
                [] => {}
                [whole] if whole.len() == text.len() => match self.inside_base64(text, guess) {
                    Some(pieces) => *value = Value::Redacted(pieces.into()),
                    None => value.hide(),
                },
                ranges => *value = Value::Redacted(pieces(text, ranges).into()),
            },
            Value::Json(json) => {
                let Spelling::Text(text) = &json.spelling else { return };
                let found = self.ranges(text, Guess::No);
                // Such a secret spans members, and the search member by member would miss it.
                let spans_members =
                    found.iter().any(|range| text[range.clone()].contains("\":") || range.len() == text.trim().len());
                json.spelling = Spelling::Digest(Digest::of(text));
                self.value(kind, &mut json.value, guess);
                if spans_members || (!found.is_empty() && !json.value.has_secret()) {
                    value.hide();
                }
            }
            Value::List(items) => items.iter_mut().for_each(|item| self.value(kind, item, guess)),
            Value::Map(entries) => {
                let mut hidden_keys = 0;
                for (key, value) in entries.iter_mut() {
                    if self.ranges(key, guess).is_empty() {
                        self.value(kind, value, if self.masking.exempts(kind, key) { Guess::No } else { guess });
                    } else {
                        hidden_keys += 1;
                        *value = Value::Hidden(Digest::of(&(&*key, &*value)));
                        *key = format_compact!("{HIDDEN} {hidden_keys}");
                    }
                }
                if hidden_keys > 0 {
                    entries.sort_by(|a, b| a.0.cmp(&b.0));
                }
            }
            _ => {}
        }
    }

    /// The document that `text` encodes, where only parts of that are secret.
    fn inside_base64(&self, text: &str, guess: Guess) -> Option<Vec<Piece>> {
        let document = decoded_document(text)?;
        let mut is_named = self.masking.patterns.iter().any(|pattern| pattern.is_match(text));
        self.known.find(text, |hit| is_named |= hit.encoding == Encoding::Plain);
        let ranges = self.ranges(&document, guess);
        if is_named || ranges.is_empty() {
            return None;
        }
        Some([vec![Piece::Decoded], pieces(&document, &ranges)].concat())
    }

    /// Sorted and apart.
    fn ranges(&self, text: &str, guess: Guess) -> Vec<Range<usize>> {
        let mut found = self.plain_ranges(text, guess);
        let encodes_secret = || decoded(text).is_some_and(|decoded| !self.plain_ranges(&decoded, guess).is_empty());
        if (guess == Guess::Yes && shapes::is_packed(text)) || encodes_secret() {
            found.push(0..text.len());
        }
        found.sort_by_key(|range| range.start);
        found.dedup_by(|next, merged| {
            let touches = next.start <= merged.end;
            if touches {
                merged.end = merged.end.max(next.end);
            }
            touches
        });
        found
    }

    fn plain_ranges(&self, text: &str, guess: Guess) -> Vec<Range<usize>> {
        let bytes = text.as_bytes();
        let mut found: Vec<Range<usize>> = Vec::new();
        self.known.find(text, |Hit { range, encoding }| {
            if found.last().is_some_and(|last| last.start <= range.start && range.end <= last.end) {
                return;
            }
            let (before, after) = (bytes[..range.start].iter().rev(), bytes[range.end..].iter());
            if encoding == Encoding::Base64 {
                // The characters at both ends hold bits of the secret too, so hide the whole run.
                let in_run = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
                let end = range.end + after.take_while(|byte| in_run(byte) || **byte == b'=').count();
                found.push(range.start - before.take_while(in_run).count()..end);
            } else if range.len() >= DISTINCTIVE || !before.take(1).chain(after.take(1)).any(u8::is_ascii_alphanumeric)
            {
                found.push(range);
            }
        });
        if self.has_blocks && text.contains('\n') {
            let lines = Unindented::of(text);
            self.known.find(&lines.text, |Hit { range, encoding }| {
                if encoding == Encoding::Unindented {
                    found.push(lines.in_original(range.start)..lines.in_original(range.end));
                }
            });
        }
        found.extend(
            self.masking
                .patterns
                .iter()
                .flat_map(|pattern| pattern.find_iter(text))
                .filter(|hit| !hit.is_empty())
                .map(|hit| hit.range()),
        );
        if guess == Guess::Yes {
            let earlier = if text.len() >= LONG { self.searched.get(&Digest::of(text)) } else { None };
            found.extend(earlier.cloned().unwrap_or_else(|| documents::find(text, self.masking)));
        }
        found
    }
}

fn pieces(text: &str, ranges: &[Range<usize>]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut at = 0;
    for range in ranges {
        pieces.push(Piece::Plain(text[at..range.start].to_owned()));
        pieces.push(Piece::Hidden(Digest::of(&text[range.clone()])));
        at = range.end;
    }
    pieces.push(Piece::Plain(text[at..].to_owned()));
    pieces
}
