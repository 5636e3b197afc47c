//! Hides secrets in values and messages: copies of known secrets, text that looks like a secret, and matches of the
//! patterns in the config.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use compact_str::format_compact;

use super::known_secrets::{DISTINCTIVE_LENGTH, MIN_CACHED_LENGTH, Secrets};
use super::matcher::{NeedleMatch, SecretMatcher};
use super::spellings::{Encoding, Unindented};
use super::{documents, shapes};
use crate::config::Masking;
use crate::plan::{
    DiagnosticAuthor, Digest, HIDDEN, JsonLayout, RawDiagnostic, TextPiece, Value, decoded, decoded_document,
    is_schema_name,
};
use crate::report::Diagnostic;

/// Hides the secrets that were known when it was made, and whatever else looks like a secret.
pub struct Scrubber<'a> {
    masking: &'a Masking,
    known: SecretMatcher,
    /// Whether any known secret has several lines.
    has_multiline_secret: bool,
    /// A copy of `Secrets::search_cache`.
    search_cache: HashMap<Digest, Vec<Range<usize>>>,
}

/// Whether to also hide text that only looks like a secret. Known secrets and the config's patterns are always hidden.
#[derive(Clone, Copy, PartialEq)]
enum Guess {
    Yes,
    No,
}

/// Hides what looks like a secret in `text`, for use when no secrets have been collected yet.
pub fn scrub_by_shape(text: &str) -> String {
    Scrubber::new(&Secrets::default(), &Masking::default()).text(text).into_owned()
}

impl<'a> Scrubber<'a> {
    pub fn new(secrets: &Secrets, masking: &'a Masking) -> Self {
        let known = secrets.matcher();
        Self {
            masking,
            has_multiline_secret: known.has_encoding(Encoding::Unindented),
            known,
            search_cache: secrets.search_cache.clone(),
        }
    }

    /// Returns `text` with its secrets hidden. The result is borrowed exactly when there was nothing to hide.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let ranges = self.secret_ranges(text, Guess::Yes);
        if ranges.is_empty() {
            return Cow::Borrowed(text);
        }
        let shown = |piece| match piece {
            TextPiece::Plain(text) => text,
            TextPiece::Hidden(_) => HIDDEN.to_owned(),
            TextPiece::Decoded => String::new(),
        };
        Cow::Owned(pieces(text, &ranges).into_iter().map(shown).collect())
    }

    /// The range from the start of the first known secret in `text` to the end of the last.
    pub(super) fn known_span(&self, text: &str) -> Option<Range<usize>> {
        let found = self.secret_ranges(text, Guess::No);
        Some(found.first()?.start..found.last()?.end)
    }

    /// Whether the config hides attributes called `name` in every resource type.
    pub(super) fn hides_name(&self, name: &str) -> bool {
        self.masking.hides("", name)
    }

    /// Scrubs free text, such as an engine's message, which can quote any value. If the config hides all values, the
    /// whole text is hidden.
    pub fn message(&self, text: &str) -> String {
        if self.masking.hide_all && !text.is_empty() { HIDDEN.to_owned() } else { self.text(text).into_owned() }
    }

    /// Makes a diagnostic printable. A diagnostic that plangate wrote itself needs no scrubbing.
    pub fn diagnostic(&self, raw: &RawDiagnostic) -> Diagnostic {
        let (summary, detail) = match raw.author {
            DiagnosticAuthor::Plangate => (raw.summary.clone(), raw.detail.clone()),
            DiagnosticAuthor::Other => (self.text(&raw.summary).into_owned(), self.message(raw.detail.trim_end())),
        };
        Diagnostic { summary, detail, file: raw.file.clone(), line: raw.line, pre_existing: false }
    }

    /// Scrubs the attributes of a resource of type `kind`. Attribute names that look like those of a provider's schema
    /// stay visible, even if a weak password equals one of them.
    pub(super) fn resource(&self, kind: &str, value: &mut Value) {
        match value {
            Value::Map(entries) if entries.iter().all(|(name, _)| is_schema_name(name)) => {
                entries.iter_mut().for_each(|(name, value)| self.attribute(kind, name, value));
            }
            value => self.attribute(kind, "", value),
        }
    }

    /// Scrubs the value of the attribute `name` of a resource of type `kind`.
    pub(super) fn attribute(&self, kind: &str, name: &str, value: &mut Value) {
        if self.masking.hide_all && !value.is_blank() {
            return value.hide();
        }
        self.scrub_value(kind, value, if self.masking.exempts(kind, name) { Guess::No } else { Guess::Yes });
    }

    fn scrub_value(&self, kind: &str, value: &mut Value, guess: Guess) {
        match value {
            Value::Text(text) | Value::Number(text) => match self.secret_ranges(text, guess).as_slice() {
                [] => {}
                [whole] if whole.len() == text.len() => match self.inside_base64(text, guess) {
                    Some(pieces) => *value = Value::Redacted(pieces.into()),
                    None => value.hide(),
                },
                ranges => *value = Value::Redacted(pieces(text, ranges).into()),
            },
            Value::Json(json) => {
                let JsonLayout::Text(text) = &json.spelling else { return };
                let found = self.secret_ranges(text, Guess::No);
                // A secret that spans several members would be missed by the search of each member below.
                let spans_members =
                    found.iter().any(|range| text[range.clone()].contains("\":") || range.len() == text.trim().len());
                json.spelling = JsonLayout::Digest(Digest::of(text));
                self.scrub_value(kind, &mut json.value, guess);
                if spans_members || (!found.is_empty() && !json.value.has_secret()) {
                    value.hide();
                }
            }
            Value::List(items) => items.iter_mut().for_each(|item| self.scrub_value(kind, item, guess)),
            Value::Map(entries) => {
                let mut hidden_keys = 0;
                for (key, value) in entries.iter_mut() {
                    if self.secret_ranges(key, guess).is_empty() {
                        self.scrub_value(kind, value, if self.masking.exempts(kind, key) { Guess::No } else { guess });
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

    /// The decoded document with its secrets hidden, if `text` is a base64 document of which only parts are secret.
    fn inside_base64(&self, text: &str, guess: Guess) -> Option<Vec<TextPiece>> {
        let document = decoded_document(text)?;
        let mut is_secret_as_encoded = self.masking.patterns.iter().any(|pattern| pattern.is_match(text));
        self.known.find(text, |hit| is_secret_as_encoded |= hit.encoding == Encoding::Plain);
        let ranges = self.secret_ranges(&document, guess);
        if is_secret_as_encoded || ranges.is_empty() {
            return None;
        }
        Some([vec![TextPiece::Decoded], pieces(&document, &ranges)].concat())
    }

    /// The ranges of `text` to hide, sorted and with touching ranges merged. Base64 that encodes a secret is hidden
    /// whole.
    fn secret_ranges(&self, text: &str, guess: Guess) -> Vec<Range<usize>> {
        let mut found = self.undecoded_ranges(text, guess);
        let encodes_secret = || decoded(text).is_some_and(|decoded| !self.undecoded_ranges(&decoded, guess).is_empty());
        if (guess == Guess::Yes && shapes::is_gzip_base64(text)) || encodes_secret() {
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

    /// The ranges of the secrets in `text` itself, without decoding it. The ranges are in no order, and can overlap.
    fn undecoded_ranges(&self, text: &str, guess: Guess) -> Vec<Range<usize>> {
        let bytes = text.as_bytes();
        let mut found: Vec<Range<usize>> = Vec::new();
        self.known.find(text, |NeedleMatch { range, encoding }| {
            if found.last().is_some_and(|last| last.start <= range.start && range.end <= last.end) {
                return;
            }
            let (before, after) = (bytes[..range.start].iter().rev(), bytes[range.end..].iter());
            if encoding == Encoding::Base64 {
                // The characters next to the match hold bits of the secret too, so the whole run of base64 is hidden.
                let in_run = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
                let end = range.end + after.take_while(|byte| in_run(byte) || **byte == b'=').count();
                found.push(range.start - before.take_while(in_run).count()..end);
            } else if range.len() >= DISTINCTIVE_LENGTH
                || !before.take(1).chain(after.take(1)).any(u8::is_ascii_alphanumeric)
            {
                found.push(range);
            }
        });
        if self.has_multiline_secret && text.contains('\n') {
            let lines = Unindented::of(text);
            self.known.find(&lines.text, |NeedleMatch { range, encoding }| {
                if encoding == Encoding::Unindented {
                    found.push(lines.in_original(range.start)..lines.in_original(range.end));
                }
            });
        }
        let pattern_matches = self.masking.patterns.iter().flat_map(|pattern| pattern.find_iter(text));
        found.extend(pattern_matches.filter(|hit| !hit.is_empty()).map(|hit| hit.range()));
        if guess == Guess::Yes {
            let cached = if text.len() >= MIN_CACHED_LENGTH { self.search_cache.get(&Digest::of(text)) } else { None };
            found.extend(cached.cloned().unwrap_or_else(|| documents::find(text, self.masking)));
        }
        found
    }
}

/// Splits `text` into plain and hidden pieces. `ranges` are the parts to hide, sorted and not overlapping.
fn pieces(text: &str, ranges: &[Range<usize>]) -> Vec<TextPiece> {
    let mut pieces = Vec::new();
    let mut at = 0;
    for range in ranges {
        pieces.push(TextPiece::Plain(text[at..range.start].to_owned()));
        pieces.push(TextPiece::Hidden(Digest::of(&text[range.clone()])));
        at = range.end;
    }
    pieces.push(TextPiece::Plain(text[at..].to_owned()));
    pieces
}
