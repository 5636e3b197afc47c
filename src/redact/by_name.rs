//! Hides unmarked values by their names and their place in an object, and learns them.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::looks;
use super::names::{self, Name, STEMS, Suspicion, WORDS, classify};
use super::shapes::compile;
use crate::config::Masking;
use crate::plan::{Value, decoded_document};

/// Text that holds none of these has no secret name and no credentials in a URL.
static HINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let capitalised = |stem: &str| stem[..1].to_uppercase() + &stem[1..];
    let hints = STEMS.iter().flat_map(|stem| [stem.to_string(), stem.to_uppercase(), capitalised(stem)]);
    let mut builder = AhoCorasick::builder();
    builder
        .match_kind(aho_corasick::MatchKind::LeftmostFirst)
        .build(hints.chain(["://", "SecureString"].map(str::to_owned)))
        .expect("a few short patterns")
});

/// Beside a `value`, one of these that is true says that it is a secret.
const FLAGS: [&str; 6] = ["sensitive", "secret", "secure", "secured", "masked", "is_secret"];

/// Is told of what is found, so that its copies can be hidden too.
pub trait Learn {
    fn suspected(&mut self, value: &Value, suspicion: Suspicion);
    /// One that the config names.
    fn configured(&mut self, value: &Value);
    /// One that is no secret as a whole.
    fn text(&mut self, text: &str, masking: &Masking);
}

/// `json` is an object's text, a type or a name.
pub fn may_hide(masking: &Masking, json: &str) -> bool {
    // The start of what may be base64, and a flag that is set.
    static UNHINTED: LazyLock<Regex> =
        LazyLock::new(|| compile(&format!(r#""[A-Za-z0-9+/]{{16}}|"(?:{})": *true"#, FLAGS.join("|"))));
    masking.names_attributes()
        || HINTS.find_iter(json).any(|hint| !is_key_of_no_text(&json[hint.end()..]))
        || UNHINTED.is_match(json.as_bytes())
        || WORDS.get("attribute").iter().any(|entry| entry.strip_prefix(json).is_some_and(|rest| rest.starts_with('.')))
}

/// Whether `json` starts with the end of a key such as `"encrypted": true`.
fn is_key_of_no_text(json: &str) -> bool {
    let after_name = json.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_');
    let value = after_name.strip_prefix("\":").unwrap_or_default().trim_start();
    ["true", "false", "null", "\"\"", "[]", "{}"].iter().any(|empty| value.starts_with(empty))
}

/// `kind` is the type of the resource whose attributes `object` has.
pub fn hide(masking: &Masking, kind: &str, object: &mut Value, secrets: &mut dyn Learn) {
    let mut hider = Hider { masking, kind, secrets: Some(secrets) };
    let own = WORDS.get("attribute").iter().filter_map(|entry| entry.strip_prefix(kind)?.strip_prefix('.'));
    for attribute in own.filter(|attribute| !masking.exempts(kind, attribute)) {
        if let Value::Map(entries) = object
            && let Some((_, value)) = entries.iter_mut().find(|(name, _)| name == attribute)
        {
            hider.value(value, if attribute == "set_sensitive" { Under::Secrets } else { Under::Data });
        }
    }
    hider.value(object, Under::Nothing);
}

/// For the tree of a text. It learns nothing, and leaves the texts inside it alone.
pub fn hide_in_document(masking: &Masking, document: &mut Value) {
    Hider { masking, kind: "", secrets: None }.value(document, Under::Nothing);
}

/// What the names above a value say of it.
#[derive(Clone, Copy, PartialEq)]
enum Under {
    Nothing,
    /// `secretKeyRef`
    Pointer,
    Name(Suspicion),
    /// `secrets`: any key but those that say what or where one is.
    Secrets,
    /// A Kubernetes secret's: any key at all.
    Data,
}

struct Hider<'a> {
    masking: &'a Masking,
    kind: &'a str,
    secrets: Option<&'a mut dyn Learn>,
}

impl Hider<'_> {
    fn value(&mut self, value: &mut Value, under: Under) {
        let suspicion = match under {
            Under::Nothing | Under::Pointer => Suspicion::None,
            Under::Name(suspicion) => suspicion,
            Under::Secrets => Suspicion::Likely,
            Under::Data => Suspicion::Sure,
        };
        match value {
            Value::Map(_) => self.members(value, under),
            Value::List(items) => self.items(items, under),
            Value::Json(_) if suspicion >= Suspicion::Ambiguous => self.hide(value, suspicion),
            Value::Json(json) => self.value(&mut json.value, under),
            Value::Text(text) | Value::Number(text) if looks::is_secret(text, suspicion) => self.hide(value, suspicion),
            Value::Text(text) => {
                let Some(secrets) = &mut self.secrets else { return };
                match decoded_document(text) {
                    Some(decoded) => secrets.text(&decoded, self.masking),
                    None if HINTS.is_match(text.as_str()) => secrets.text(text, self.masking),
                    None => {}
                }
            }
            _ => {}
        }
    }

    fn hide(&mut self, value: &mut Value, suspicion: Suspicion) {
        if let Some(secrets) = &mut self.secrets {
            secrets.suspected(value, suspicion);
        }
        value.hide();
    }

    /// A command's arguments are a list too.
    fn items(&mut self, items: &mut [Value], under: Under) {
        let (mut of_flag, mut of_setting) = (None, None);
        for item in items {
            let flag = item.as_str().filter(|text| text.starts_with('-') && !text.contains('='));
            let of_next =
                flag.map(|flag| flag.trim_start_matches('-')).map(|flag| match self.masking.exempts(self.kind, flag) {
                    true => Under::Nothing,
                    false => Under::Name(classify(flag).suspicion()),
                });
            // Helm's `set` spells a pair as two settings.
            let setting = item.get("name").as_str().unwrap_or_default();
            let of_pair = item
                .get("value")
                .as_str()
                .filter(|_| setting.ends_with("].name"))
                .map(|name| classify(name).suspicion());
            if let Some(suspicion) = of_setting.filter(|_| setting.ends_with("].value")) {
                self.value(item, Under::Name(suspicion));
            }
            of_setting = of_pair;
            self.value(item, if of_next.is_none() { of_flag.unwrap_or(under) } else { Under::Nothing });
            of_flag = of_next;
        }
    }

    fn members(&mut self, object: &mut Value, under: Under) {
        let siblings = Siblings::of(object, |name| self.masking.exempts(self.kind, name));
        let Value::Map(entries) = object else { return };
        for (name, value) in entries {
            if self.masking.hides(self.kind, name) {
                self.secrets.iter_mut().for_each(|secrets| secrets.configured(value));
                value.hide();
            } else if !self.masking.exempts(self.kind, name)
                && !matches!(value, Value::Null | Value::Bool(_) | Value::Unknown)
            {
                let is_group = under == Under::Secrets && matches!(value, Value::Map(_));
                match siblings.member(name, under) {
                    Under::Name(Suspicion::Sure) if is_group => self.value(value, Under::Secrets),
                    under => self.value(value, under),
                }
            }
        }
    }
}

/// What an object's members say of one another.
struct Siblings {
    is_kubernetes_secret: bool,
    /// Of its `value`, where it pairs that with a name, as a container's environment does.
    of_value: Suspicion,
    /// The same, of a member that may have another meaning.
    of_likely_value: Suspicion,
    locates_a_secret: bool,
}

impl Siblings {
    fn of(object: &Value, is_exempt: impl Fn(&str) -> bool) -> Self {
        let keys = || object.entries().iter().map(|(key, _)| key.as_str());
        let (mut of_value, mut of_likely_value) = (Suspicion::None, Suspicion::None);
        if keys().any(|key| is_value(key) || may_be_value(key)) {
            for key in keys().filter(|key| ["name", "Name", "key", "Key", "path"].iter().any(|end| key.ends_with(end)))
            {
                let Some(name) = object.get(key).as_str().filter(|name| !is_exempt(name)) else { continue };
                of_value = of_value.max(classify(name).suspicion());
                if key.contains("header") || !name.contains(char::is_lowercase) {
                    of_likely_value = of_value;
                }
            }
            match object.get("type").as_str() {
                Some("SECRETS_MANAGER" | "PARAMETER_STORE") => of_value = Suspicion::None,
                Some("SecureString") => of_value = Suspicion::Sure,
                _ if FLAGS.iter().any(|flag| object.get(flag).is_true()) => of_value = Suspicion::Sure,
                _ => {}
            }
        }
        Self {
            is_kubernetes_secret: object.get("kind").as_str() == Some("Secret"),
            of_value,
            of_likely_value,
            locates_a_secret: keys().any(names_a_secret) && keys().any(|key| names::is_in("locating", key)),
        }
    }

    fn member(&self, name: &str, under: Under) -> Under {
        if under == Under::Data || (self.is_kubernetes_secret && matches!(name, "data" | "stringData")) {
            return Under::Data;
        }
        let own = match classify(name) {
            Name::Pointer => return Under::Pointer,
            _ if matches!(name, "sha256" | "valueFrom" | "value_from" | "!Ref" | "Ref" | "!Sub") => {
                return Under::Pointer;
            }
            Name::Plural => return Under::Secrets,
            _ if names_a_secret(name) && (self.locates_a_secret || under == Under::Pointer) => Suspicion::Possible,
            own if is_value(name) => self.of_value.max(own.suspicion()),
            _ if may_be_value(name) => self.of_likely_value,
            own => own.suspicion(),
        };
        let inherited = match under {
            Under::Pointer if own == Suspicion::None => return Under::Pointer,
            Under::Pointer if name.chars().all(|c| !c.is_lowercase()) => return Under::Name(Suspicion::Possible),
            Under::Nothing | Under::Pointer | Under::Data | Under::Name(Suspicion::None) => Suspicion::None,
            Under::Name(above) if names::is_in("filler", name) || name.starts_with('!') => above,
            Under::Name(Suspicion::Possible | Suspicion::Likely) => Suspicion::None,
            _ if names::is_in("structural", name) || self.locates_a_secret => Suspicion::None,
            Under::Secrets if names::ends_in("descriptive", name) => Suspicion::Likely,
            Under::Secrets => Suspicion::Sure,
            Under::Name(_) if names::ends_in("descriptive", name) => Suspicion::None,
            Under::Name(_) => Suspicion::Likely,
        };
        Under::Name(own.max(inherited))
    }
}

fn is_value(key: &str) -> bool {
    key.ends_with("value") || key.ends_with("Value")
}

fn may_be_value(key: &str) -> bool {
    ["values", "text", "pattern", "content", "default"].contains(&key)
}

fn names_a_secret(key: &str) -> bool {
    matches!(key, "secret" | "secretKey" | "secret_key")
}
