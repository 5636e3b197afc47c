//! The text of a script's value, parts of which may be unknown.
//!
//! An unknown part, such as `$1` or `${{ secrets.KEY }}`, is kept as its expression between two markers. The expression
//! is encoded, so that no quote or space in it can be taken for the script's own.

use std::sync::LazyLock;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::{Captures, Regex};

use crate::names::Fingerprint;
use crate::source::path;

/// The absolute path that stands for the top of the repository.
pub const TOP: &str = "/top-of-the-repository";
/// A longer text is replaced by its hash. Without a limit, a chain of assignments could double it at each step.
const MAX_LENGTH: usize = 8_000;

static UNKNOWN_PART: LazyLock<Regex> = LazyLock::new(|| Regex::new("\u{1}([^\u{2}]*)\u{2}").expect("a valid pattern"));

/// The text for the unknown result of `expression`.
pub fn unknown(expression: &str) -> String {
    let expression = readable(expression);
    let kept = if expression.len() > MAX_LENGTH { Fingerprint::of([&expression]).to_string() } else { expression };
    format!("\u{1}{}\u{2}", utf8_percent_encode(&kept, NON_ALPHANUMERIC))
}

pub fn limited(text: String) -> String {
    if text.len() > MAX_LENGTH * 4 { unknown(&text) } else { text }
}

pub fn is_known(text: &str) -> bool {
    !text.contains('\u{1}')
}

pub fn is_wholly_unknown(text: &str) -> bool {
    UNKNOWN_PART.find(text).is_some_and(|part| part.len() == text.len())
}

/// Whether a command has a word that is no path and could be a password or a key: a long one of letters and digits.
pub fn may_quote_a_secret(command: &str) -> bool {
    let is_random = |word: &str| {
        word.len() >= 8 && word.contains(|letter: char| letter.is_ascii_digit()) && word.contains(char::is_alphabetic)
    };
    let words = command.split([' ', '=', '"', '\'']).filter(|word| !word.contains(['/', '.', '\u{1}']));
    words.into_iter().any(is_random)
}

/// Whether a part of `text` is a variable that nothing is known to set.
pub fn has_unset_variable(text: &str) -> bool {
    let is_variable = |part: Captures<'_>| {
        let expression = percent_decode_str(&part[1]).decode_utf8_lossy();
        let name = expression.split(':').next().unwrap_or_default().trim_start_matches("env.");
        name.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    };
    UNKNOWN_PART.captures_iter(text).any(is_variable)
}

/// `text` with each unknown part written as `${expression}`.
pub fn readable(text: &str) -> String {
    let spell = |part: &Captures<'_>| format!("${{{}}}", percent_decode_str(&part[1]).decode_utf8_lossy());
    UNKNOWN_PART.replace_all(text, spell).into_owned()
}

/// `text` with an ellipsis for each unknown part, for a person to fill in.
pub fn with_gaps(text: &str) -> String {
    UNKNOWN_PART.replace_all(text, "…").into_owned()
}

/// The value that each unknown part of `pattern` must have to make it `actual`, or `None` if there are no such values.
pub fn bindings(pattern: &str, actual: &str) -> Option<Vec<(String, String)>> {
    if is_known(pattern) {
        return (pattern == actual).then(Vec::new);
    }
    let pieces = Vec::from_iter(UNKNOWN_PART.split(pattern));
    if !actual.starts_with(pieces.first()?) || !actual.ends_with(pieces.last()?) {
        return None;
    }
    let values = values_between(&pieces[1..], &actual[pieces[0].len()..])?;
    Some(UNKNOWN_PART.find_iter(pattern).map(|part| part.as_str().to_owned()).zip(values).collect())
}

/// The texts that come before each of `pieces` in `text`, which has to end with the last piece. None is empty, and the
/// earlier ones are as long as possible.
fn values_between(pieces: &[&str], mut text: &str) -> Option<Vec<String>> {
    let (last, others) = pieces.split_last()?;
    let mut values = Vec::new();
    text = text.strip_suffix(last)?;
    for piece in others.iter().rev() {
        let (before_last_letter, _) = text.char_indices().next_back()?;
        let at = text[..before_last_letter].rfind(piece)?;
        values.push(text[at + piece.len()..].to_owned());
        text = &text[..at];
    }
    values.push(Some(text).filter(|first| !first.is_empty())?.to_owned());
    values.reverse();
    Some(values)
}

/// `text` with the unknown parts filled in that `bindings` has values for.
pub fn bound(text: &str, bindings: &[(String, String)]) -> String {
    bindings.iter().fold(text.to_owned(), |text, (part, value)| text.replace(part, value))
}

/// The absolute path of `given`, as a command in the absolute directory `dir` sees it.
pub fn absolute(dir: &str, given: &str) -> String {
    format!("/{}", path::join(if given.starts_with('/') { "." } else { &dir[1..] }, given))
}

/// The absolute path `file`, from the top of the repository. `None` if it lies outside.
pub fn in_repository(file: &str) -> Option<String> {
    path::is_within(file, TOP).then(|| path::join(".", &file[TOP.len()..]))
}

/// The text for the unknown output of `command`, which runs in the absolute directory `dir`.
pub fn output_of(command: &str, dir: &str) -> String {
    unknown(&format!("output in {dir}\n{command}"))
}

/// The directory and the command, if all of `text` is the output of one command.
pub fn as_command(text: &str) -> Option<(String, String)> {
    let expression = Some(readable(text)).filter(|_| is_wholly_unknown(text))?;
    let (dir, command) = expression.strip_prefix("${output in ")?.strip_suffix('}')?.split_once('\n')?;
    Some((in_repository(dir)?, command.to_owned()))
}

/// `text` as it is when nobody overrides a default, such as the `small` in `${SIZE:-small}`.
pub fn with_defaults(text: &str) -> String {
    let default = |part: &Captures<'_>| {
        let expression = percent_decode_str(&part[1]).decode_utf8_lossy();
        let is_name = |name: &str| name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        match expression.split_once(":-") {
            Some((name, default)) if is_name(name) && !default.contains(['$', '`']) => {
                default.trim_matches('"').to_owned()
            }
            _ => part[0].to_owned(),
        }
    };
    UNKNOWN_PART.replace_all(text, default).into_owned()
}
