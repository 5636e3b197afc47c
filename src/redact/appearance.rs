//! Heuristics that judge a value by its appearance: whether it looks like a secret, like plain words, or like a
//! reference to a secret that is kept elsewhere.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{Suspicion, WORDS};
use super::settings::{is_never_secret, is_setting};

/// Under a secret's name, plain words of at least this length count as a passphrase.
const MIN_PASSPHRASE_LENGTH: usize = 16;

/// Whether to hide `text`, given the `suspicion` of its name. The weaker the suspicion, the more the text itself has to
/// look like a secret.
pub fn is_secret(text: &str, suspicion: Suspicion) -> bool {
    let text = text.trim();
    if suspicion == Suspicion::None || text.is_empty() || is_reference(text) || is_never_secret(text) {
        return false;
    }
    match suspicion {
        Suspicion::Sure => true,
        Suspicion::Ambiguous => !is_object_name(text),
        // A URL or connection string is not hidden whole, because only a part of it is secret. `shapes` finds that
        // part.
        Suspicion::Likely => !is_plain(text) && !is_url_or_connection_string(text) && !is_file_name(text),
        Suspicion::Possible | Suspicion::None => is_random(text),
    }
}

/// Whether to hide the copies of `text` too. This test is stricter than [`is_secret`], because a wrong guess about a
/// plain word would blank that word everywhere.
pub fn should_hide_copies(text: &str, suspicion: Suspicion) -> bool {
    let has_letters_and_digits = |part: &str| part.contains(char::is_alphabetic) && part.contains(char::is_numeric);
    let may_be_password = text.len() >= MIN_PASSPHRASE_LENGTH
        || text.chars().skip(1).any(char::is_uppercase)
        || text.split(is_separator).any(|part| part.len() > 4 && has_letters_and_digits(part));
    is_secret(text, suspicion) && (!is_plain(text.trim()) || (suspicion >= Suspicion::Ambiguous && may_be_password))
}

/// Whether `text` is one word that a generator of keys or passwords may have made.
pub fn looks_generated(text: &str) -> bool {
    // A name with numbers in it, such as `vsanDatastore01`, rarely changes from one kind of character to another.
    let kind = |byte: &u8| (byte.is_ascii_lowercase(), byte.is_ascii_uppercase(), byte.is_ascii_digit());
    let changes = |part: &str| part.as_bytes().windows(2).filter(|pair| kind(&pair[0]) != kind(&pair[1])).count();
    let parts = || text.split(is_separator).filter(|part| !is_plain_part(part));
    let is_jumbled = parts().any(|part| part.len() >= 8 && changes(part) * 2 >= part.len() && changes(part) > 4);
    let is_key = is_random(text) && (parts().map(changes).sum::<usize>() > 3 || parts().any(|part| part.len() > 19));
    let has_random_case = text.len() >= 16 && text.chars().all(char::is_alphabetic) && changes(text) * 3 >= text.len();
    let groups = Vec::from_iter(text.split('-'));
    let is_licence = groups.len() > 3
        && groups.iter().all(|group| group.len() == groups[0].len() && group.len() > 3)
        && !text.contains(char::is_lowercase);
    let has_symbol = text.contains(['!', '$', '%', '^', '&', '#', '?']) && text.len() >= 8 && mixes_cases(text);
    !text.contains(char::is_whitespace)
        && (is_key || has_random_case || is_licence || has_symbol || (is_jumbled && mixes_cases(text)))
}

/// The words of `text` that look generated, and are no setting and no reference.
pub fn generated_words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`=&?;,()[]{}<>".contains(c));
    words.filter(|word| {
        word.len() >= 12 && !word.starts_with('-') && looks_generated(word) && !is_reference(word) && !is_setting(word)
    })
}

pub fn mixes_cases(text: &str) -> bool {
    text.contains(char::is_uppercase) && text.contains(char::is_lowercase)
}

/// Whether `text` reads more like a password that a person chose, such as `hunter22`, than like a name or a sentence.
pub fn may_be_chosen_password(text: &str) -> bool {
    let stem = text.trim_end_matches(char::is_numeric);
    // Machines and accounts are numbered as in `sqladmin01`.
    let is_numbered = text[stem.len()..].starts_with('0') && text.len() - stem.len() <= 3 && is_plain(text);
    if is_numbered || text.contains(['/', ':', ',', '[']) {
        return false;
    }
    let words = Vec::from_iter(stem.trim_end_matches('-').split(['-', ' ']));
    let is_passphrase = words.len() + usize::from(stem != text) > 3
        && words.iter().all(|word| word.len() > 3 && are_words(word))
        && !text.contains(char::is_uppercase);
    let is_unlike_a_word = text.len() >= 8
        && text.chars().all(char::is_alphabetic)
        && (text.len() >= 14 && !mixes_cases(text) || !are_words(text));
    let has_word_with_digits = text.split(['-', '_', '.']).any(|part| {
        let is_decorated = part.contains(|c: char| c.is_numeric() || "@!$*".contains(c));
        part.len() > 5 && part.contains(char::is_lowercase) && is_decorated
    });
    let is_capitalised_with_number =
        mixes_cases(text) && (text.len() - stem.len() > 2 || stem != text && !is_plain(text));
    is_passphrase
        || is_unlike_a_word
        || !text.contains(' ') && !is_compound_name(text) && (has_word_with_digits || is_capitalised_with_number)
}

/// Whether `text` is short words and numbers in one case, joined as in `shop-prod-eu1` or `TRANSFORM_WH`.
pub fn is_compound_name(text: &str) -> bool {
    let parts = Vec::from_iter(text.split(['-', '_', '.', '/', ':', ',']));
    let is_short =
        |part: &&str| part.len() <= 14 && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || *part == "*");
    let is_phrase = parts.len() > 2 && parts.iter().all(|part| part.len() > 4 && are_words(part));
    let is_word_and_year = matches!(parts[..], [_, year] if year.len() == 4 && year.starts_with("20"));
    parts.len() > 1
        && parts.iter().all(is_short)
        && !is_phrase
        && !is_word_and_year
        && (!mixes_cases(text) || parts.len() > 4)
}

/// Whether `text` points to a secret, is a placeholder for one, or is meant to be public: for example an ARN,
/// `${PASSWORD}` or a public key.
pub fn is_reference(text: &str) -> bool {
    static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r"arn:|projects/[^/]+/|/subscriptions/|alias/|https://[\w-]+\.vault\.azure\.net/|@Microsoft\.",
            r"(?:vault|ssm|secretsmanager|aws-secrets|env|file|secret|secretref|sm|op|berglas|kv|gcp):\S*[/#A-Z]\S*$",
            r"ref\+\w+://|os\.environ|process\.env|ENC[\[(]|\$ANSIBLE_VAULT|!(?:Ref|Sub|vault) ",
            r"sha(?:256|512)[:-]|\d{4}-\d\d-\d\dT\d\d:|ssh-(?:rsa|ed25519|dss) |ecdsa-sha2-|pk_(?:live|test)_|-----BEGIN (?:[A-Z]+ )?PUBLIC KEY",
            r"(?:Bearer |Basic |token )?(?:[$@%]\w*\{.*\}|\$\$?[a-z]*(?:\.[\w\[\]-]+)+|<%.*%>|\{\{.*\}\}|\$\(.*\)|\$[A-Z_][A-Z0-9_]*|\$env:\w+)$",
            r"(?:<[\w :/#-]+>|%\w+%|%\(\w+\)s|#\{.*\}#?|__[A-Z_]+__|\*+|[xX]{4,})$",
        ];
        Regex::new(&format!("^(?s-u:{})", patterns.join("|"))).expect("a valid pattern")
    });
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start)) && is_plain(text);
    is_path
        || WORDS.get("setting").iter().any(|word| word.eq_ignore_ascii_case(text))
        || REFERENCE.is_match(text.as_bytes())
}

fn is_separator(c: char) -> bool {
    "-_./:,@ ~*".contains(c)
}

/// Whether `text` consists of words and numbers, like a name, a path, a sentence or a constant: `prod-db-01`,
/// `AWS_IAM`.
pub fn is_plain(text: &str) -> bool {
    let parts = || text.split(is_separator);
    let is_upper_case_word = |part: &str| part.len() > 5 && part.bytes().all(|byte| byte.is_ascii_uppercase());
    let mixes_styles =
        parts().any(is_upper_case_word) && text.contains(char::is_lowercase) && !text.contains([' ', '/']);
    // A text such as `graph-Heron-31` is made of words, but looks like a password that a person chose.
    let is_capitalised = |part: &str| part.starts_with(char::is_uppercase) && part.contains(char::is_lowercase);
    let looks_like_password =
        text.starts_with(char::is_lowercase) && text.ends_with(char::is_numeric) && parts().any(is_capitalised);
    !mixes_styles && !looks_like_password && parts().all(is_plain_part)
}

/// Whether `text` looks like the name of a Kubernetes secret or of one of its keys, such as `grafana-admin`.
fn is_object_name(text: &str) -> bool {
    let words: Vec<&str> = text.split(['-', '_', '.', '/']).collect();
    let sounds_like_password = words.iter().any(|word| ["my", "super", "change", "very", "top"].contains(word));
    let is_common_key = ["password", "token", "username"].contains(&text);
    is_common_key
        || (2..=3).contains(&words.len())
            && is_plain(text)
            && !text.contains(char::is_uppercase)
            && !sounds_like_password
}

/// Whether the text between two separators is a word, a number, a word with a short number, or the name of an
/// algorithm.
fn is_plain_part(part: &str) -> bool {
    let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
    match part.len() - letters.len() {
        _ if !part.bytes().all(|byte| byte.is_ascii_alphanumeric()) => false,
        // Short parts such as `v2`, `1a` and `k8s` are common in names.
        _ if part.len() <= 3 => true,
        _ if starts_with_algorithm(part) => part.len() <= 9,
        digits if letters.is_empty() => digits <= 14,
        digits => (digits <= 2 || letters.len() <= 3 && digits <= 4) && are_words(letters),
    }
}

fn starts_with_algorithm(part: &str) -> bool {
    ["argon2", "pbkdf2", "ed25519", "base64", "oauth2", "sha", "rsa", "aes"]
        .iter()
        .any(|start| part.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start)))
}

/// Whether `letters` is one pronounceable word, or several in camel case.
fn are_words(letters: &str) -> bool {
    let bytes = letters.as_bytes();
    let humps = bytes.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).count();
    let mut words = bytes.chunk_by(|first, next| !(first.is_ascii_lowercase() && next.is_ascii_uppercase()));
    let is_pronounceable = |word: &[u8]| {
        word.len() <= 20 && word.split(|byte| b"aeiouyAEIOUY".contains(byte)).all(|consonants| consonants.len() <= 5)
    };
    bytes.iter().all(u8::is_ascii_alphabetic) && humps * 4 <= bytes.len() && words.all(is_pronounceable)
}

/// Whether `text` is a URL or a connection string such as `Server=db;User=app`.
fn is_url_or_connection_string(text: &str) -> bool {
    !text.contains('\n')
        && (text.contains("://")
            || text.split(';').filter(|setting| setting.trim_end_matches('=').contains('=')).count() > 1)
}

fn is_file_name(text: &str) -> bool {
    let is_extension = |end: &str| (2..=7).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_lowercase());
    text.rsplit_once('.').is_some_and(|(_, end)| is_extension(end)) && !text.contains([' ', '\n', '@', '='])
}

/// Whether `text` looks like a machine-generated key.
fn is_random(text: &str) -> bool {
    let is_key_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-.:".contains(&byte);
    let parts = || text.split(|c: char| !c.is_ascii_alphanumeric());
    let random_length: usize = parts().filter(|part| !is_plain_part(part)).map(str::len).sum();
    text.bytes().all(is_key_byte) && random_length >= 12 && random_length * 2 > text.len() && !is_file_name(text)
}
