//! Which names are a secret's, and which only look like one.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    Secret,
    /// It says something about a secret: `secret_arn`, `password_length`.
    Descriptive,
    Ordinary,
}

/// Every secret name holds one of these, whatever its case.
pub const STEMS: [&str; 8] = ["pass", "pwd", "secret", "token", "key", "credential", "connection", "authorization"];

const SECRET_WORDS: [&str; 12] = [
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "apikey",
    "privatekey",
    "secretkey",
    "connectionstring",
];
const KINDS_OF_KEY: [&str; 17] = [
    "private",
    "access",
    "api",
    "app",
    "application",
    "auth",
    "account",
    "client",
    "encryption",
    "license",
    "master",
    "preshared",
    "primary",
    "secondary",
    "shared",
    "signing",
    "subscription",
];
const DESCRIPTIVE_ENDINGS: [&str; 58] = [
    "age",
    "algorithm",
    "alias",
    "arn",
    "arns",
    "at",
    "count",
    "date",
    "days",
    "description",
    "dir",
    "duration",
    "enabled",
    "endpoint",
    "engine",
    "expiration",
    "expiry",
    "field",
    "file",
    "fingerprint",
    "format",
    "header",
    "hours",
    "id",
    "identifier",
    "ids",
    "interval",
    "issuer",
    "length",
    "lifetime",
    "limit",
    "location",
    "method",
    "minutes",
    "mode",
    "name",
    "names",
    "namespace",
    "path",
    "period",
    "policy",
    "prevention",
    "project",
    "provider",
    "ref",
    "required",
    "seconds",
    "size",
    "source",
    "status",
    "ttl",
    "type",
    "units",
    "uri",
    "url",
    "usage",
    "validity",
    "version",
];

pub fn is_secret_name(name: &str) -> bool {
    classify(name) == Name::Secret
}

pub fn classify(name: &str) -> Name {
    if name.len() > 200 || !has_stem(name.as_bytes()) {
        return Name::Ordinary;
    }
    let words = words(name);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let pair = |pair: &[&str]| match pair {
        [kind, "key"] => KINDS_OF_KEY.contains(kind),
        ["connection", "string"] | [_, "pwd" | "pass"] => true,
        _ => false,
    };
    // `PGPASSWORD` and `authtoken` have no break between their words.
    let word = |word: &&str| {
        SECRET_WORDS.contains(word) || ["password", "secret", "token"].iter().any(|end| word.ends_with(end))
    };
    let secret =
        words.iter().any(word) || words.windows(2).any(pair) || matches!(words[..], ["authorization" | "pass"]);
    match words.last() {
        Some(last) if DESCRIPTIVE_ENDINGS.contains(last) => Name::Descriptive,
        _ if secret && !words.contains(&"kms") => Name::Secret,
        _ => Name::Ordinary,
    }
}

/// Asked of every key in a plan, so it allocates nothing.
fn has_stem(name: &[u8]) -> bool {
    const STARTS: [[bool; 256]; 3] = {
        let (mut starts, mut stem) = ([[false; 256]; 3], 0);
        while stem < STEMS.len() * 3 {
            starts[stem % 3][STEMS[stem / 3].as_bytes()[stem % 3] as usize] = true;
            stem += 1;
        }
        starts
    };
    let may_start =
        |three: &[u8]| three.iter().zip(&STARTS).all(|(byte, starts)| starts[usize::from(byte.to_ascii_lowercase())]);
    let is_stem = |at: usize| {
        STEMS
            .iter()
            .any(|stem| name.get(at..at + stem.len()).is_some_and(|part| part.eq_ignore_ascii_case(stem.as_bytes())))
    };
    name.windows(3).enumerate().any(|(at, three)| may_start(three) && is_stem(at))
}

/// Inside a block with a secret's name, these members still say nothing secret.
pub fn is_descriptive_member(name: &str) -> bool {
    words(name).last().is_some_and(|last| {
        DESCRIPTIVE_ENDINGS.contains(&last.as_str()) || matches!(last.as_str(), "user" | "username")
    })
}

/// A value that points to a secret, or stands in for one.
pub fn is_reference(text: &str) -> bool {
    let wrapped = |open, close| text.starts_with(open) && text.ends_with(close);
    text.starts_with("arn:")
        || (text.starts_with("projects/") && text.contains("/secrets/"))
        || wrapped("${", "}")
        || wrapped("{{", "}}")
        || wrapped("$(", ")")
}

fn words(name: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut after_lower = false;
    for c in name.chars() {
        if !c.is_alphabetic() || (c.is_uppercase() && after_lower) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| c.is_alphabetic()) {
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
