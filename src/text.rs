//! Helpers that make any text safe to print in a terminal, a comment or a CI log. They know nothing of plans or output
//! formats.
//!
//! A message in a report is called "prose": plangate's own words, with every piece of user-supplied text inside a code
//! span made by [`code`]. Each output format separates the two again with [`spans`].

use std::borrow::Cow;
use std::fmt::Write;

/// Escapes every character that a terminal, a browser or the Actions runner would act on or would not show.
pub fn escape_unprintable(text: &str) -> Cow<'_, str> {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'#') {
        return Cow::Borrowed(text);
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            // The runner reads `##[` as a command even in the middle of a line.
            c if is_unprintable(c) || (c == '[' && out.ends_with("##")) => {
                let _ = write!(out, "\\u{:04x}", u32::from(c));
            }
            c => out.push(c),
        }
    }
    Cow::Owned(out)
}

/// Whether `c` is a control character, a direction override, or a blank that looks like a space or like nothing.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// Returns `text` as a double-quoted string literal that is safe to print.
pub fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    push_quoted(&mut out, text);
    out
}

/// Appends to `out` what [`quoted`] would return.
pub fn push_quoted(out: &mut String, text: &str) {
    out.push('"');
    if memchr::memchr2(b'"', b'\\', text.as_bytes()).is_some() {
        out.push_str(&escape_unprintable(&text.replace('\\', "\\\\").replace('"', "\\\"")));
    } else {
        out.push_str(&escape_unprintable(text));
    }
    out.push('"');
}

pub fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// Returns `text` as a CommonMark code span. The fence is long enough that nothing in `text` can close the span.
pub fn code(text: &str) -> String {
    let text = if text.is_empty() { Cow::Borrowed(" ") } else { escape_unprintable(text) };
    let fence = "`".repeat(longest_backtick_run(&text) + 1);
    let needs_padding = text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let pad = if needs_padding && !text.trim().is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// A piece of prose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span<'a> {
    /// plangate's own words.
    Words(&'a str),
    /// User-supplied text: the content of a code span, without its backticks.
    Code(&'a str),
}

/// Splits prose into plangate's own words and user-supplied text.
pub fn spans(prose: &str) -> Vec<Span<'_>> {
    let mut spans = Vec::new();
    let mut rest = prose;
    while let Some((start, width)) = next_backtick_run(rest, 0) {
        let mut from = start + width;
        let end = loop {
            match next_backtick_run(rest, from) {
                Some((at, run)) if run == width => break Some(at),
                Some((at, run)) => from = at + run,
                None => break None,
            }
        };
        let Some(end) = end else { break };
        let inner = &rest[start + width..end];
        let unpadded = inner.strip_prefix(' ').and_then(|inner| inner.strip_suffix(' '));
        spans.push(Span::Words(&rest[..start]));
        spans.push(Span::Code(unpadded.filter(|text| !text.trim().is_empty()).unwrap_or(inner)));
        rest = &rest[end + width..];
    }
    spans.push(Span::Words(rest));
    spans.retain(|span| *span != Span::Words(""));
    spans
}

/// The start and the length of the first run of backticks at or after `from`.
fn next_backtick_run(text: &str, from: usize) -> Option<(usize, usize)> {
    let start = from + text[from..].find('`')?;
    Some((start, text[start..].bytes().take_while(|byte| *byte == b'`').count()))
}

/// Returns `prose` without the backticks of its code spans.
pub fn without_backticks(prose: &str) -> String {
    spans(prose).into_iter().map(|(Span::Words(text) | Span::Code(text))| text).collect()
}

/// Turns an error message into prose. An error mixes plangate's words with paths and other programs' messages, so the
/// whole message is treated as user-supplied text.
pub fn error_prose(message: &str) -> String {
    code(&without_backticks(message).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Shortens `text` to at most `max` characters. A text that was cut ends in `…`.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max || text.chars().nth(max).is_none() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.chars().take(max.saturating_sub(1)).chain(['…']).collect())
}

/// `text` with a capital first letter, for a phrase that starts a sentence.
pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// A number with its noun, such as "1 root" or "2 roots".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// An amount with its currency, such as "12.50 USD".
pub fn money(cents: i64, currency: &str) -> String {
    let (sign, cents) = (if cents < 0 { "-" } else { "" }, cents.unsigned_abs());
    format!("{sign}{}.{:02} {currency}", cents / 100, cents % 100)
}

/// A list such as "`a`, `b` and 3 more", which names at most `max_named` items. An empty list gives an empty string.
pub fn code_list<S: AsRef<str>>(items: impl IntoIterator<Item = S>, max_named: usize) -> String {
    let mut items = items.into_iter();
    let named: Vec<S> = items.by_ref().take(max_named).collect();
    code_list_and_more(&named, items.count())
}

/// Like [`code_list`], for a caller that has already chosen the items to name and counted the rest.
pub fn code_list_and_more<S: AsRef<str>>(named: &[S], more: usize) -> String {
    let mut named: Vec<String> = named.iter().map(|item| code(item.as_ref())).collect();
    let last = if more == 0 { named.pop().unwrap_or_default() } else { format!("{more} more") };
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_span_gives_its_text_back() {
        for text in ["a", "`", "a`b``c", " a ", "`` ", "  ", "a|b"] {
            let prose = format!("x {} y", code(text));
            assert_eq!(spans(&prose), [Span::Words("x "), Span::Code(text), Span::Words(" y")]);
        }
    }

    #[test]
    fn escape_codes_and_runner_commands_are_spelled_out() {
        assert_eq!(escape_unprintable("\u{1b}[31m\n##[error]\u{202e}"), r"\u001b[31m\n##\u005berror]\u202e");
    }
}
