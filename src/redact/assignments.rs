//! Finds secrets in unstructured text, such as a shell script, by looking for a secret's name followed by a value:
//! `DB_PASSWORD=hunter2`.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use rayon::prelude::*;
use regex::bytes::Regex;

use super::appearance;
use super::names::{STEMS, Suspicion, classify, has_stem};
use super::shapes::{compile, searches_per_thread};

/// The pattern of a quoted or unquoted value. It matches only the first byte of an unquoted value, because
/// [`whole_value`] finds the rest, and does so only after a secret's name.
const VALUE: &str = r#"(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s"'&;,|>{\[]))"#;
/// The anchor and the tag that can come before a YAML value. A tag such as `!Ref` makes the value a reference, and is
/// not among them.
const YAML_PROPERTIES: &str = r"(?:(?:&[\w-]+|!(?:!\w+|<[^>\s]+>|unsafe|str|string)?)[ \t]+){0,2}";

/// One way to write an assignment, such as `name=value` or `<name>value</name>`.
struct AssignmentSyntax {
    /// Finds the assignments whose name contains one of the [`STEMS`].
    finder: Regex,
    /// The same pattern as `finder`, but for any name. It extracts the groups of a match in a fraction of the time.
    splitter_pattern: String,
    /// `splitter_pattern`, compiled on first use.
    splitter: OnceLock<Regex>,
    /// The highest suspicion that a one-word name can have in this syntax. A single word may just be part of a
    /// sentence.
    max_suspicion: Suspicion,
}

static SYNTAXES: LazyLock<Vec<AssignmentSyntax>> = LazyLock::new(|| {
    let with_stem = patterns(&format!(r"[\w.-]*(?i:{})[\w.-]*", STEMS.join("|")));
    let syntax = |((finder, max_suspicion), (splitter_pattern, _)): ((String, _), _)| AssignmentSyntax {
        finder: compile(&finder),
        splitter_pattern,
        splitter: OnceLock::new(),
        max_suspicion,
    };
    with_stem.into_iter().zip(patterns(r"[\w.-]+")).map(syntax).collect()
});

/// The pattern of each syntax, with its `max_suspicion`. `name` is the pattern for the assigned name.
fn patterns(name: &str) -> Vec<(String, Suspicion)> {
    let sure = [
        // The usual operators: `a=b`, `a: b`, `"a":"b"` and `a => b`.
        format!(r#"({name})(?:["']?\]?[ \t]*(?:=>|:=|=)[ \t]*|:[ \t]+{YAML_PROPERTIES}|["'][ \t]*:[ \t]*){VALUE}"#),
        format!(r"<({name})>([^<\n]+)</"),
        format!(r#"({name})(?:</\w+>|"[^<>\n]{{0,80}}>)\s*<value>([^<\n]+)</"#),
        // A YAML block scalar. `whole_value` finds where the block ends.
        format!(r#"({name})"?:[ \t]+{YAML_PROPERTIES}[|>][+-]?\r?\n([ \t]+[^\n]*)"#),
        format!(r"(?:--|[ \t]-|\b(?:set|setx|ENV|SetEnv|proxy_set_header)[ \t]+)({name})[ \t]+{VALUE}"),
        format!(
            r#"(?i:name|key)"?[ \t]*[:=][ \t]*["']?({name})["']?,?\s*"?(?i:value)"?[ \t]*[:=][ \t]*{YAML_PROPERTIES}{VALUE}"#
        ),
        // JSON inside a shell string, and the default of a shell variable.
        format!(r#"({name})\\"[ \t]*:[ \t]*\\"([^"\\\n]+)"#),
        format!(r"\$\{{({name}):-?([^}}$\s?-])"),
        // A call's arguments, as in `define('A', 'b')`.
        format!(r#"\([ \t]*["']({name})["'],[ \t]*(?:"([^"\n]+)"|'([^'\n]+)')"#),
    ];
    // These patterns can also match a sentence or a part of a path.
    let likely = [
        format!(r"(?m)^[ \t]*({name})[ \t]+([^\s=:|>{{]\S*)[ \t\r]*$"),
        format!(r#"({name})[ \t]+"([^"\s]+)""#),
        format!(r#"(?:^|[\s"'])({name}):([^\s"':/&;,|>{{\[])"#),
    ];
    let mut patterns = Vec::from(sure.map(|pattern| (pattern, Suspicion::Sure)));
    patterns.extend(likely.map(|pattern| (pattern, Suspicion::Likely)));
    patterns
}

impl AssignmentSyntax {
    /// The ranges of the name and the value of the first assignment at or after `from`.
    fn next_assignment(&self, text: &[u8], from: usize) -> Option<(Range<usize>, Range<usize>)> {
        let start = self.finder.find_at(text, from)?.start();
        let groups = self.splitter.get_or_init(|| compile(&self.splitter_pattern)).captures_at(text, start)?;
        Some((groups.get(1)?.range(), groups.iter().skip(2).flatten().next()?.range()))
    }
}

/// Adds to `found` the range of each secret value that is assigned in `text`.
pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    if !has_stem(text.as_bytes()) {
        return;
    }
    found.par_extend(
        SYNTAXES.par_iter().with_min_len(searches_per_thread(text)).flat_map_iter(|syntax| secrets_in(text, syntax)),
    );
}

fn secrets_in(text: &str, syntax: &AssignmentSyntax) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some((name, value)) = syntax.next_assignment(text.as_bytes(), from) {
        // The search goes on after the name, because a harmless value can hold another assignment: `key=password=x`.
        from = name.end;
        let name_text = text.get(name.clone()).unwrap_or_default();
        let is_one_word = name_text.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        let suspicion =
            classify(name_text).suspicion().min(if is_one_word { syntax.max_suspicion } else { Suspicion::Sure });
        if suspicion == Suspicion::None {
            continue;
        }
        let whole = whole_value(text, value);
        let value_text = text.get(whole.clone()).unwrap_or_default();
        if !is_code(value_text) && appearance::is_secret(value_text, suspicion) {
            let words = if suspicion == Suspicion::Sure { with_later_words(text, name.clone(), &whole) } else { None };
            from = words.as_ref().map_or(whole.end, |words| words.end);
            found.extend(words.into_iter().chain([whole]));
        }
    }
    found
}

/// Whether `value` is an expression that computes the value, or the next flag of a command, rather than a literal.
fn is_code(value: &str) -> bool {
    let is_variable = value.starts_with('$') && !value[1..].starts_with(|c: char| c.is_ascii_digit());
    is_variable
        || value.starts_with(['=', '`', '('])
        || ["--", "<%", "var.", "local.", "os.", "!"].iter().any(|start| value.starts_with(start))
}

/// Extends the matched start of a value to the whole value. A YAML block continues while its lines are indented. An
/// unquoted value ends at a blank, a quote, or the next setting of a query or connection string, but not at any other
/// `&` or `;`.
fn whole_value(text: &str, value: Range<usize>) -> Range<usize> {
    static END: LazyLock<Regex> = LazyLock::new(|| compile(r#"[\s"']|[;&]([A-Za-z_][A-Za-z_ ]{0,30}=|[\s"']|$)"#));
    /// Limits the search for the end, because a search that finds no end would be repeated for each name in the text.
    const MAX_SEARCH_BYTES: usize = 8_192;
    let (before, rest) = text.as_bytes().split_at(value.start);
    let indent = |line: &[u8]| line.len() - line.trim_ascii_start().len();
    let length = match before.last() {
        Some(b'\n') => {
            let lines = rest
                .split_inclusive(|byte| *byte == b'\n')
                .take_while(|line| indent(line) >= indent(rest) || line.trim_ascii().is_empty());
            rest[..lines.map(<[u8]>::len).sum()].trim_ascii_end().len().max(1)
        }
        Some(b'"' | b'\'' | b'>') => value.len(),
        _ => END.find_at(&rest[..rest.len().min(MAX_SEARCH_BYTES)], 1).map_or(rest.len(), |end| end.start()),
    };
    value.start..value.start + length
}

/// Extends `value` over the words that follow it, if they look like a passphrase without quotes: the setting has the
/// line to itself, or has "phrase" in its name, and only words follow.
fn with_later_words(text: &str, name: Range<usize>, value: &Range<usize>) -> Option<Range<usize>> {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"^((?:[ \t]+[\w\x80-\xff!?'-]*\w[\w\x80-\xff!?'-]*)+)(?:[ \t]+#[^\n]*|[ \t\r;]*)(?:\n|;|$)")
    });
    let before_name = text[..name.start].trim_end_matches([' ', '\t', '-']);
    let is_phrase = text[name.clone()].to_lowercase().contains("phrase");
    let starts_statement = before_name.is_empty() || before_name.ends_with(['\n', ';', '#']);
    if !is_phrase && !starts_statement {
        return None;
    }
    let later = WORDS.captures(&text.as_bytes()[value.end..])?.get(1)?;
    // In a shell, the second word of `A=b command` is a command, and not a part of the value.
    if !is_phrase && &text[name.end..value.start] == "=" && !later.as_bytes().trim_ascii().contains(&b' ') {
        return None;
    }
    Some(value.start..value.end + later.end())
}
