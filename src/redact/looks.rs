//! Whether a value looks like a secret, like plain words, or like a pointer to a secret.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::{Suspicion, WORDS};

/// Under a secret's name, plain words of this length are a passphrase.
const PASSPHRASE: usize = 16;

/// Whether to hide it, under a name with that suspicion.
pub fn is_secret(text: &str, suspicion: Suspicion) -> bool {
    let text = text.trim();
    if suspicion == Suspicion::None || text.is_empty() || is_reference(text) {
        return false;
    }
    match suspicion {
        Suspicion::Sure => true,
        Suspicion::Ambiguous => !is_object_name(text),
        // The shapes find the secret part of an address.
        Suspicion::Likely => !is_plain(text) && !is_address(text) && !is_file(text),
        Suspicion::Possible | Suspicion::None => is_random(text),
    }
}

/// Whether to hide its copies too. A guess about a plain word would blank that word everywhere.
pub fn spreads(text: &str, suspicion: Suspicion) -> bool {
    let is_mixed = |part: &str| part.contains(char::is_alphabetic) && part.contains(char::is_numeric);
    let may_be_chosen = text.len() >= PASSPHRASE
        || text.chars().skip(1).any(char::is_uppercase)
        || text.split(is_separator).any(|part| part.len() > 4 && is_mixed(part));
    is_secret(text, suspicion) && (!is_plain(text.trim()) || (suspicion >= Suspicion::Ambiguous && may_be_chosen))
}

/// A value that points to a secret, stands in for one, or is meant to be public.
pub fn is_reference(text: &str) -> bool {
    static FORMS: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"arn:|projects/[^/]+/|/subscriptions/|alias/|https://[\w-]+\.vault\.azure\.net/|@Microsoft\.",
            r"(?:vault|ssm|secretsmanager|aws-secrets|env|file|secret|secretref|sm|op|berglas|kv|gcp):\S*[/#A-Z]\S*$",
            r"ref\+\w+://|os\.environ|process\.env|ENC[\[(]|\$ANSIBLE_VAULT|!(?:Ref|Sub|vault) ",
            r"sha(?:256|512)[:-]|\d{4}-\d\d-\d\dT\d\d:|ssh-(?:rsa|ed25519|dss) |ecdsa-sha2-|pk_(?:live|test)_|-----BEGIN (?:[A-Z]+ )?PUBLIC KEY",
            r"(?:Bearer |Basic |token )?(?:[$@%]\w*\{.*\}|\$\$?[a-z]*(?:\.[\w\[\]-]+)+|<%.*%>|\{\{.*\}\}|\$\(.*\)|\$[A-Z_][A-Z0-9_]*|\$env:\w+)$",
            r"(?:<[\w :/#-]+>|%\w+%|%\(\w+\)s|#\{.*\}#?|__[A-Z_]+__|\*+|[xX]{4,})$",
        ];
        Regex::new(&format!("^(?s-u:{})", forms.join("|"))).expect("a valid pattern")
    });
    let is_path = ["/", "./", "../", "~/"].iter().any(|start| text.starts_with(start)) && is_plain(text);
    is_path
        || WORDS.get("setting").iter().any(|word| word.eq_ignore_ascii_case(text))
        || FORMS.is_match(text.as_bytes())
}

fn is_separator(c: char) -> bool {
    "-_./:,@ ~*".contains(c)
}

/// Words and numbers, as in a name, a path, a sentence or a constant: `prod-db-01`, `AWS_IAM`.
fn is_plain(text: &str) -> bool {
    let parts = || text.split(is_separator);
    let is_shouted = |part: &str| part.len() > 5 && part.bytes().all(|byte| byte.is_ascii_uppercase());
    let mixes_styles = parts().any(is_shouted) && text.contains(char::is_lowercase) && !text.contains([' ', '/']);
    // `graph-Heron-31`
    let is_capitalised = |part: &str| part.starts_with(char::is_uppercase) && part.contains(char::is_lowercase);
    let is_chosen =
        text.starts_with(char::is_lowercase) && text.ends_with(char::is_numeric) && parts().any(is_capitalised);
    !mixes_styles && !is_chosen && parts().all(is_plain_part)
}

/// As a Kubernetes secret or its key is called: `grafana-admin`.
fn is_object_name(text: &str) -> bool {
    let words: Vec<&str> = text.split(['-', '_', '.', '/']).collect();
    let sounds_chosen = words.iter().any(|word| ["my", "super", "change", "very", "top"].contains(word));
    let is_a_kind = ["password", "token", "username"].contains(&text);
    is_a_kind
        || (2..=3).contains(&words.len()) && is_plain(text) && !text.contains(char::is_uppercase) && !sounds_chosen
}

fn is_plain_part(part: &str) -> bool {
    let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
    match part.len() - letters.len() {
        _ if !part.bytes().all(|byte| byte.is_ascii_alphanumeric()) => false,
        // `v2`, `1a`, `k8s`
        _ if part.len() <= 3 => true,
        _ if ["argon2", "pbkdf2", "ed25519", "base64", "oauth2", "sha", "rsa", "aes"]
            .iter()
            .any(|start| part.get(..start.len()).is_some_and(|own| own.eq_ignore_ascii_case(start))) =>
        {
            part.len() <= 9
        }
        digits if letters.is_empty() => digits <= 14,
        digits => (digits <= 2 || letters.len() <= 3 && digits <= 4) && are_words(letters),
    }
}

/// One word, or several in camel case, that could be spoken.
fn are_words(letters: &str) -> bool {
    let bytes = letters.as_bytes();
    let humps = bytes.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()).count();
    let mut words = bytes.chunk_by(|first, next| !(first.is_ascii_lowercase() && next.is_ascii_uppercase()));
    let is_spoken = |word: &[u8]| {
        word.len() <= 20 && word.split(|byte| b"aeiouyAEIOUY".contains(byte)).all(|consonants| consonants.len() <= 5)
    };
    bytes.iter().all(u8::is_ascii_alphabetic) && humps * 4 <= bytes.len() && words.all(is_spoken)
}

/// A URL, or a connection string's settings.
fn is_address(text: &str) -> bool {
    !text.contains('\n')
        && (text.contains("://")
            || text.split(';').filter(|setting| setting.trim_end_matches('=').contains('=')).count() > 1)
}

fn is_file(text: &str) -> bool {
    let is_extension = |end: &str| (2..=7).contains(&end.len()) && end.bytes().all(|byte| byte.is_ascii_lowercase());
    text.rsplit_once('.').is_some_and(|(_, end)| is_extension(end)) && !text.contains([' ', '\n', '@', '='])
}

/// As a machine makes a key.
fn is_random(text: &str) -> bool {
    let is_of_a_key = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=_-.:".contains(&byte);
    let parts = || text.split(|c: char| !c.is_ascii_alphanumeric());
    let in_odd_parts: usize = parts().filter(|part| !is_plain_part(part)).map(str::len).sum();
    text.bytes().all(is_of_a_key) && in_odd_parts >= 12 && in_odd_parts * 2 > text.len() && !is_file(text)
}
