//! How much a name says that its value is a secret.

use std::sync::LazyLock;

use crate::words::Lists;

pub static WORDS: LazyLock<Lists> = LazyLock::new(|| Lists::read(include_str!("../../data/secret-words.txt")));

/// Every name that is more than `Ordinary` holds one of these, whatever its case.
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

/// `looks::is_secret` says what each takes of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion {
    None,
    /// `key`, `auth`
    Possible,
    /// `STRIPE_KEY`, `tlsSecret`, `authorization`
    Likely,
    /// `secret`, which holds one as often as it names one
    Ambiguous,
    /// `password`, `api_key`
    Sure,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    Suspect(Suspicion),
    /// `secrets`
    Plural,
    /// It says where a secret is: `secretKeyRef`, `existingSecret`.
    Pointer,
    /// It says something about one: `secret_arn`, `password_length`.
    Descriptive,
    Ordinary,
}

impl Name {
    /// Of a text under this name.
    pub fn suspicion(self) -> Suspicion {
        match self {
            Self::Suspect(suspicion) => suspicion,
            Self::Plural => Suspicion::Likely,
            Self::Pointer | Self::Descriptive | Self::Ordinary => Suspicion::None,
        }
    }
}

/// For a setting that has to be kept out of a record, whatever its value looks like.
pub fn is_secret_name(name: &str) -> bool {
    matches!(classify(name), Name::Suspect(suspicion) if suspicion >= Suspicion::Likely)
}

pub fn classify(name: &str) -> Name {
    if name.len() > 200 || !has_stem(name.as_bytes()) {
        return Name::Ordinary;
    }
    let words = words(name);
    let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
    if words.iter().any(|word| WORDS.has("pointing", word))
        || words.starts_with(&["secret", "version"])
        || name == "proxy_pass"
    {
        return Name::Pointer;
    }
    if words.ends_with(&["connection", "string"]) {
        return Name::Suspect(Suspicion::Likely);
    }
    while words.len() > 1 && words.last().is_some_and(|last| WORDS.has("filler", last)) {
        words.pop();
    }
    let [earlier @ .., last] = &words[..] else { return Name::Ordinary };
    let before = earlier.last().copied().unwrap_or_default();
    let suspicion = match *last {
        // Vault's is a password, and a cloud's is a name.
        "id" if before == "secret" => Suspicion::Possible,
        "manager" | "store" if matches!(before, "secrets" | "parameter") => return Name::Pointer,
        _ if WORDS.has("descriptive", last) => return Name::Descriptive,
        "key" | "keys" if earlier.contains(&"kms") || WORDS.has("other-key", before) => return Name::Descriptive,
        "token" if WORDS.has("other-token", before) && (before != "client" || name == "client_token") => {
            return Name::Descriptive;
        }
        "secrets" if WORDS.has("naming", before) || before == "external" => return Name::Pointer,
        _ if WORDS.has("plural", last) => return Name::Plural,
        "keys" if WORDS.has("secret-key", before) && before != "secret" => return Name::Plural,
        "keys" if !earlier.is_empty() => return Name::Ordinary,
        "key" if before == "secret" && is_lower(name) && !name.contains('_') => Suspicion::Ambiguous,
        "key" if WORDS.has("secret-key", before) => Suspicion::Sure,
        "key" if !earlier.is_empty() => Suspicion::Likely,
        // The shell's own.
        "pwd" if name == "PWD" => Suspicion::Possible,
        "token" | "secret" | "credentials" if WORDS.has("naming", before) => Suspicion::Likely,
        "secret" if is_lower(name) && !WORDS.has("secret-secret", before) => Suspicion::Ambiguous,
        _ if is_secret_word(last) => Suspicion::Sure,
        _ if WORDS.has("likely", last) || names_a_secret(earlier) => Suspicion::Likely,
        // It has a user and a password.
        "auth" if !is_lower(name) && !earlier.is_empty() => Suspicion::Likely,
        _ if WORDS.has("possible", last) => Suspicion::Possible,
        _ => return Name::Ordinary,
    };
    Name::Suspect(suspicion)
}

/// Not as an environment variable's.
fn is_lower(name: &str) -> bool {
    name.contains(char::is_lowercase)
}

fn is_secret_word(word: &str) -> bool {
    WORDS.has("secret", word) || WORDS.get("secret-ending").iter().any(|ending| word.ends_with(ending))
}

fn names_a_secret(words: &[&str]) -> bool {
    let is_key = |pair: &[&str]| pair[1] == "key" && WORDS.has("secret-key", pair[0]);
    words.iter().any(|word| is_secret_word(word) || *word == "secrets") || words.windows(2).any(is_key)
}

/// Asked of every key in a plan, so it allocates nothing.
pub fn has_stem(name: &[u8]) -> bool {
    // For each of a stem's first two places and each byte, the stems that have it there.
    const STARTS: [[u32; 256]; 2] = {
        let (mut starts, mut at) = ([[0; 256]; 2], 0);
        while at < STEMS.len() * 2 {
            starts[at % 2][STEMS[at / 2].as_bytes()[at % 2] as usize] |= 1 << (at / 2);
            at += 1;
        }
        starts
    };
    let stems_at = |two: &[u8], place: usize| STARTS[place][usize::from(two[place].to_ascii_lowercase())];
    for (at, two) in name.windows(2).enumerate() {
        let mut candidates = stems_at(two, 0) & stems_at(two, 1);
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

/// Whether the list has the name in any spelling: `mount_path` is `mountpath`.
pub fn is_in(list: &str, name: &str) -> bool {
    WORDS.has(list, &words(name).concat())
}

pub fn ends_in(list: &str, name: &str) -> bool {
    words(name).last().is_some_and(|last| WORDS.has(list, last))
}

fn words(name: &str) -> Vec<String> {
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
