//! Text that is safe to print anywhere. Knows nothing of plans or formats.
//!
//! A message in a report is "prose": our own words, with every piece of users' text inside a
//! code span made by [`code`]. Each format takes it apart again with [`spans`].

use std::borrow::Cow;
use std::fmt::Write;

/// Spells out whatever a terminal, a browser or the Actions runner would act on or not show.
pub fn visible(text: &str) -> Cow<'_, str> {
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
            c if is_unseen(c) || (c == '[' && out.ends_with("##")) => {
                let _ = write!(out, "\\u{:04x}", u32::from(c));
            }
            c => out.push(c),
        }
    }
    Cow::Owned(out)
}

/// Controls, direction overrides, and blanks that look like a space or like nothing.
pub fn is_unseen(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
        || matches!(c, '\u{2060}'..='\u{2069}' | '\u{feff}')
}

/// `text` as a string literal.
pub fn quoted(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    push_quoted(&mut out, text);
    out
}

pub fn push_quoted(out: &mut String, text: &str) {
    out.push('"');
    if memchr::memchr2(b'"', b'\\', text.as_bytes()).is_some() {
        out.push_str(&visible(&text.replace('\\', "\\\\").replace('"', "\\\"")));
    } else {
        out.push_str(&visible(text));
    }
    out.push('"');
}

pub fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// `text` as a CommonMark code span, which nothing in it can end.
pub fn code(text: &str) -> String {
    let text = if text.is_empty() { Cow::Borrowed(" ") } else { visible(text) };
    let fence = "`".repeat(longest_backtick_run(&text) + 1);
    let padded = text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']);
    let pad = if padded && !text.trim().is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Span<'a> {
    Words(&'a str),
    Code(&'a str),
}

/// Splits prose into our words and users' text.
pub fn spans(prose: &str) -> Vec<Span<'_>> {
    let mut spans = Vec::new();
    let mut rest = prose;
    while let Some((start, width)) = backtick_run(rest, 0) {
        let mut from = start + width;
        let end = loop {
            match backtick_run(rest, from) {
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

fn backtick_run(text: &str, from: usize) -> Option<(usize, usize)> {
    let start = from + text[from..].find('`')?;
    Some((start, text[start..].bytes().take_while(|byte| *byte == b'`').count()))
}

/// Prose without the backticks of its code spans.
pub fn plain(prose: &str) -> String {
    spans(prose).into_iter().map(|(Span::Words(text) | Span::Code(text))| text).collect()
}

/// An error's text as prose. It mixes our words with paths and other programs' messages, so all of
/// it is taken for users' text.
pub fn error_prose(message: &str) -> String {
    code(&plain(message).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// At most `max` characters, the last of them `…` when there were more.
pub fn clip(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max || text.chars().nth(max).is_none() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.chars().take(max.saturating_sub(1)).chain(['…']).collect())
}

/// "1 root", "2 roots".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// "12.50 USD".
pub fn money(cents: i64, currency: &str) -> String {
    let (sign, cents) = (if cents < 0 { "-" } else { "" }, cents.unsigned_abs());
    format!("{sign}{}.{:02} {currency}", cents / 100, cents % 100)
}

/// "`a`, `b` and 3 more", naming at most `most`.
pub fn code_list<S: AsRef<str>>(items: impl IntoIterator<Item = S>, most: usize) -> String {
    let mut items = items.into_iter();
    let named: Vec<S> = items.by_ref().take(most).collect();
    code_list_and_more(&named, items.count())
}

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
        assert_eq!(visible("\u{1b}[31m\n##[error]\u{202e}"), r"\u001b[31m\n##\u005berror]\u202e");
    }
}
