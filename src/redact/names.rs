//! Judges how strongly a name, such as that of an attribute or an environment variable, suggests that its value is a
//! secret.

use std::sync::LazyLock;

use crate::words::WordLists;

/// The word lists that names are judged by. The data file explains each list.
pub static WORDS: LazyLock<WordLists> = LazyLock::new(|| WordLists::parse(include_str!("../../data/secret-words.txt")));

/// Every name that is not `NameKind::Ordinary` contains one of these stems, in upper or lower case.
pub const STEMS: [&str; 23] = [
    "pass",
    "pw",
    "secret",
    "token",
    "key",
    "cred",
    "conn",
    "auth",
    "psk",
    "_pat",
    "dsn",
    "salt",
    "cookie",
    "signature",
    "webhook",
    "license",
    "pepper",
    "seed",
    "community",
    "dockerconfig",
    "hmac",
    "encrypt",
    "refresh",
];

/// How strongly a name suggests a secret. `appearance::is_secret` says what a value has to look like at each level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion {
    None,
    /// A name such as `key` or `auth`.
    Possible,
    /// A name such as `STRIPE_KEY`, `tlsSecret` or `authorization`.
    Likely,
    /// A name such as `secret`, which holds a secret as often as it holds the name of one. It ranks above `Likely`,
    /// because any value that does not look like the name of an object counts as a secret.
    Ambiguous,
    /// A name such as `password` or `api_key`.
    Sure,
}

/// What a name says about its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NameKind {
    /// The value may be a secret.
    Suspect(Suspicion),
    /// The value is a collection of secrets, as under `secrets`.
    Plural,
    /// The value says where a secret is kept, as under `secretKeyRef` or `existingSecret`.
    Pointer,
    /// The value says something about a secret, as under `secret_arn` or `password_length`.
    Descriptive,
    Ordinary,
}

impl NameKind {
    /// The suspicion of a string that has a name of this kind.
    pub fn suspicion(self) -> Suspicion {
        match self {
            Self::Suspect(suspicion) => suspicion,
            Self::Plural => Suspicion::Likely,
            Self::Pointer | Self::Descriptive | Self::Ordinary => Suspicion::None,
        }
    }
}

/// Whether a setting called `name` has to be kept out of the record, whatever its value looks like.
pub fn is_secret_name(name: &str) -> bool {
    matches!(classify(name), NameKind::Suspect(suspicion) if suspicion >= Suspicion::Likely)
}

/// Whether `name` leaves no doubt that its value is a secret, as `DB_PASSWORD` does.
pub fn is_sure_secret_name(name: &str) -> bool {
    classify(name).suspicion() == Suspicion::Sure
}

/// Classifies `name`, mostly by its last word and the word before that.
pub fn classify(name: &str) -> NameKind {
    if name.len() > 200 || !has_stem(name.as_bytes()) {
        return NameKind::Ordinary;
    }
    let words = split_words(name);
    let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
    if words.iter().any(|word| WORDS.contains("pointing", word))
        || words.starts_with(&["secret", "version"])
        || name == "proxy_pass"
    {
        return NameKind::Pointer;
    }
    if words.ends_with(&["connection", "string"]) {
        return NameKind::Suspect(Suspicion::Likely);
    }
    while words.len() > 1 && words.last().is_some_and(|last| WORDS.contains("filler", last)) {
        words.pop();
    }
    let [earlier @ .., last] = &words[..] else { return NameKind::Ordinary };
    let previous = earlier.last().copied().unwrap_or_default();
    let suspicion = match *last {
        // In Vault a `secret_id` is a password, but in a cloud provider it is the name of a secret.
        "id" if previous == "secret" => Suspicion::Possible,
        "manager" | "store" if matches!(previous, "secrets" | "parameter") => return NameKind::Pointer,
        _ if WORDS.contains("descriptive", last) => return NameKind::Descriptive,
        "key" | "keys" if earlier.contains(&"kms") || WORDS.contains("other-key", previous) => {
            return NameKind::Descriptive;
        }
        "token" if WORDS.contains("other-token", previous) && (previous != "client" || name == "client_token") => {
            return NameKind::Descriptive;
        }
        "secrets" if WORDS.contains("naming", previous) || previous == "external" => return NameKind::Pointer,
        _ if WORDS.contains("plural", last) => return NameKind::Plural,
        "keys" if WORDS.contains("secret-key", previous) && previous != "secret" => return NameKind::Plural,
        "keys" if !earlier.is_empty() => return NameKind::Ordinary,
        "key" if previous == "secret" && has_lowercase(name) && !name.contains('_') => Suspicion::Ambiguous,
        "key" if WORDS.contains("secret-key", previous) => Suspicion::Sure,
        "key" if !earlier.is_empty() => Suspicion::Likely,
        // `PWD` is usually the shell's working directory.
        "pwd" if name == "PWD" => Suspicion::Possible,
        "token" | "secret" | "credentials" if WORDS.contains("naming", previous) => Suspicion::Likely,
        "secret" if has_lowercase(name) && !WORDS.contains("secret-secret", previous) => Suspicion::Ambiguous,
        _ if is_secret_word(last) => Suspicion::Sure,
        _ if WORDS.contains("likely", last) || mention_a_secret(earlier) => Suspicion::Likely,
        // An environment variable such as `NEO4J_AUTH` holds a user and a password.
        "auth" if !has_lowercase(name) && !earlier.is_empty() => Suspicion::Likely,
        _ if WORDS.contains("possible", last) => Suspicion::Possible,
        _ => return NameKind::Ordinary,
    };
    NameKind::Suspect(suspicion)
}

/// Whether `name` has a lower-case letter, unlike the usual name of an environment variable.
fn has_lowercase(name: &str) -> bool {
    name.contains(char::is_lowercase)
}

fn is_secret_word(word: &str) -> bool {
    WORDS.contains("secret", word) || WORDS.get("secret-ending").iter().any(|ending| word.ends_with(ending))
}

/// Whether `words` include a word for a secret, or a pair such as "private key".
fn mention_a_secret(words: &[&str]) -> bool {
    let is_key = |pair: &[&str]| pair[1] == "key" && WORDS.contains("secret-key", pair[0]);
    words.iter().any(|word| is_secret_word(word) || *word == "secrets") || words.windows(2).any(is_key)
}

/// Whether `name` contains one of the [`STEMS`], in any case. This runs for every key in a plan, so it allocates
/// nothing.
pub fn has_stem(name: &[u8]) -> bool {
    // `STARTS[position][byte]` is a bit set of the stems that have `byte` at `position`, which is 0 or 1.
    const STARTS: [[u32; 256]; 2] = {
        let (mut starts, mut at) = ([[0; 256]; 2], 0);
        while at < STEMS.len() * 2 {
            starts[at % 2][STEMS[at / 2].as_bytes()[at % 2] as usize] |= 1 << (at / 2);
            at += 1;
        }
        starts
    };
    let stems_at = |pair: &[u8], position: usize| STARTS[position][usize::from(pair[position].to_ascii_lowercase())];
    for (at, pair) in name.windows(2).enumerate() {
        let mut candidates = stems_at(pair, 0) & stems_at(pair, 1);
        while candidates != 0 {
            let stem = STEMS[candidates.trailing_zeros() as usize].as_bytes();
            if name.get(at..at + stem.len()).is_some_and(|part| part.eq_ignore_ascii_case(stem)) {
                return true;
            }
            candidates &= candidates - 1;
        }
    }
    false
}

/// Whether the word list `list` has `name`, ignoring case and separators: `mount_path` matches `mountpath`.
pub fn is_in(list: &str, name: &str) -> bool {
    WORDS.contains(list, &split_words(name).concat())
}

/// Whether the word list `list` has the last word of `name`.
pub fn ends_in(list: &str, name: &str) -> bool {
    split_words(name).last().is_some_and(|last| WORDS.contains(list, last))
}

/// Splits `name` into lower-case words, at each non-letter and at each hump of camel case.
fn split_words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_alphabetic() || (c.is_uppercase() && after_lower) {
            words.push(String::new());
        }
        if c.is_alphabetic()
            && let Some(word) = words.last_mut()
        {
            word.extend(c.to_lowercase());
        }
        after_lower = c.is_lowercase();
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secret_names_are_found_in_any_spelling() {
        let names = "password master_password DB_PASSWORD PGPASSWORD MYSQL_PWD db-pass clientSecret api_token \
            private_key_pem AWS_SECRET_ACCESS_KEY apiKey secret_string connection_string Authorization password2";
        assert_eq!(names.split_whitespace().find(|name| !is_secret_name(name)), None);
    }

    #[test]
    fn look_alikes_stay_readable() {
        let names = "kms_key_id secret_arn password_length key key_name hash_key public_key http_tokens PWD OLDPWD \
            secrets token_ttl access_key_id passthrough_behavior kms_master_key partition_key authorization_type";
        assert_eq!(names.split_whitespace().find(|name| is_secret_name(name)), None);
    }
}
