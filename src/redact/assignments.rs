//! A secret's name and then its value, in a text that has no structure to go by.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use rayon::prelude::*;
use regex::bytes::Regex;

use super::looks;
use super::names::{STEMS, Suspicion, classify, has_stem};
use super::shapes::{compile, per_task};

/// Of a bare value, only the first byte: `extent` finds the rest, and only after a secret's name.
const VALUE: &str = r#"(?:"((?:[^"\\\n]|\\.)+)"|'([^'\n]+)'|([^\s"'&;,|>{\[]))"#;

struct Form {
    /// Of the names that have a stem.
    finder: Regex,
    /// The same for any name. It tells a match's groups in a fraction of the time.
    source_of_splitter: String,
    splitter: OnceLock<Regex>,
    /// What its name can say at most, where that is one word.
    most: Suspicion,
}

static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
    let with_stem = forms(&format!(r"[\w.-]*(?i:{})[\w.-]*", STEMS.join("|")));
    let form = |((finder, most), (source_of_splitter, _)): ((String, _), _)| Form {
        finder: compile(&finder),
        source_of_splitter,
        splitter: OnceLock::new(),
        most,
    };
    with_stem.into_iter().zip(forms(r"[\w.-]+")).map(form).collect()
});

fn forms(name: &str) -> Vec<(String, Suspicion)> {
    let sure = [
        // `a=b`, `a: b`, `"a":"b"`, `a => b`
        format!(r#"({name})(?:["']?\]?[ \t]*(?:=>|:=|=)[ \t]*|:[ \t]+(?:&\w+[ \t]+)?|["'][ \t]*:[ \t]*){VALUE}"#),
        format!(r"<({name})>([^<\n]+)</"),
        format!(r#"({name})(?:</\w+>|"[^<>\n]{{0,80}}>)\s*<value>([^<\n]+)</"#),
        // A YAML block; `extent` finds where it stops.
        format!(r#"({name})"?:[ \t]+[|>][+-]?\r?\n([ \t]+[^\n]*)"#),
        format!(r"(?:--|[ \t]-|\b(?:set|setx|ENV|SetEnv|proxy_set_header)[ \t]+)({name})[ \t]+{VALUE}"),
        format!(r#"(?i:name|key)"?[ \t]*[:=][ \t]*["']?({name})["']?,?\s*"?(?i:value)"?[ \t]*[:=][ \t]*{VALUE}"#),
        // JSON in a shell's string, and a variable's default.
        format!(r#"({name})\\"[ \t]*:[ \t]*\\"([^"\\\n]+)"#),
        format!(r"\$\{{({name}):-?([^}}$\s?-])"),
        // A call's arguments, as in `define('A', 'b')`.
        format!(r#"\([ \t]*["']({name})["'],[ \t]*(?:"([^"\n]+)"|'([^'\n]+)')"#),
    ];
    // These can be prose too, or a part of a path.
    let likely = [
        format!(r"(?m)^[ \t]*({name})[ \t]+([^\s=:|>{{]\S*)[ \t\r]*$"),
        format!(r#"({name})[ \t]+"([^"\s]+)""#),
        format!(r#"(?:^|[\s"'])({name}):([^\s"':/&;,|>{{\[])"#),
    ];
    let mut forms = Vec::from(sure.map(|form| (form, Suspicion::Sure)));
    forms.extend(likely.map(|form| (form, Suspicion::Likely)));
    forms
}

impl Form {
    /// The name and the value of the next assignment.
    fn next(&self, text: &[u8], from: usize) -> Option<(Range<usize>, Range<usize>)> {
        let start = self.finder.find_at(text, from)?.start();
        let groups = self.splitter.get_or_init(|| compile(&self.source_of_splitter)).captures_at(text, start)?;
        Some((groups.get(1)?.range(), groups.iter().skip(2).flatten().next()?.range()))
    }
}

pub fn find(text: &str, found: &mut Vec<Range<usize>>) {
    if !has_stem(text.as_bytes()) {
        return;
    }
    found.par_extend(FORMS.par_iter().with_min_len(per_task(text)).flat_map_iter(|form| secrets_in(text, form)));
}

fn secrets_in(text: &str, form: &Form) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut from = 0;
    while let Some((name, value)) = form.next(text.as_bytes(), from) {
        // A harmless name's value can hold another assignment: `key=password=x`.
        from = name.end;
        let spelled = text.get(name.clone()).unwrap_or_default();
        let is_a_word = spelled.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
        let suspicion = classify(spelled).suspicion().min(if is_a_word { form.most } else { Suspicion::Sure });
        if suspicion == Suspicion::None {
            continue;
        }
        let whole = extent(text, value);
        let given = text.get(whole.clone()).unwrap_or_default();
        if !is_code(given) && looks::is_secret(given, suspicion) {
            let words = if suspicion == Suspicion::Sure { with_later_words(text, name.clone(), &whole) } else { None };
            from = words.as_ref().map_or(whole.end, |words| words.end);
            found.extend(words.into_iter().chain([whole]));
        }
    }
    found
}

/// What works a value out, or the next flag.
fn is_code(value: &str) -> bool {
    let is_variable = value.starts_with('$') && !value[1..].starts_with(|c: char| c.is_ascii_digit());
    is_variable
        || value.starts_with(['=', '`', '('])
        || ["--", "<%", "var.", "local.", "os.", "!"].iter().any(|start| value.starts_with(start))
}

/// A YAML block runs on while it is indented. A bare value ends at the next setting of a query or a
/// connection string, and at no other `&` or `;`.
fn extent(text: &str, value: Range<usize>) -> Range<usize> {
    static END: LazyLock<Regex> = LazyLock::new(|| compile(r#"[\s"']|[;&]([A-Za-z_][A-Za-z_ ]{0,30}=|[\s"']|$)"#));
    /// A search that finds no end would be repeated for each name in the text.
    const LONGEST: usize = 8_192;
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
        _ => END.find_at(&rest[..rest.len().min(LONGEST)], 1).map_or(rest.len(), |end| end.start()),
    };
    value.start..value.start + length
}

/// A passphrase without quotes: the setting has its line to itself, and only words follow.
fn with_later_words(text: &str, name: Range<usize>, value: &Range<usize>) -> Option<Range<usize>> {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        compile(r"^((?:[ \t]+[\w\x80-\xff!?'-]*\w[\w\x80-\xff!?'-]*)+)(?:[ \t]+#[^\n]*|[ \t\r;]*)(?:\n|;|$)")
    });
    let indented = text[..name.start].trim_end_matches([' ', '\t', '-']);
    let is_phrase = text[name.clone()].to_lowercase().contains("phrase");
    if !is_phrase && !indented.is_empty() && !indented.ends_with(['\n', ';', '#']) {
        return None;
    }
    let later = WORDS.captures(&text.as_bytes()[value.end..])?.get(1)?;
    // In a shell, `A=b command` is a command.
    if !is_phrase && &text[name.end..value.start] == "=" && !later.as_bytes().trim_ascii().contains(&b' ') {
        return None;
    }
    Some(value.start..value.end + later.end())
}
