//! Hides and learns the secrets that have no sensitivity mark. Such a secret is recognised by its own name, by the
//! names above it, or by its siblings, as in `{ name = "DB_PASSWORD", value = "hunter2" }`.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::appearance;
use super::names::{self, NameKind, STEMS, Suspicion, WORDS, classify};
use super::shapes::compile;
use crate::config::Masking;
use crate::plan::{Value, decoded_document};

/// A quick filter: a text that holds none of these hints has no secret's name and no credentials in a URL.
static HINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let capitalised = |stem: &str| stem[..1].to_uppercase() + &stem[1..];
    let hints = STEMS.iter().flat_map(|stem| [stem.to_string(), stem.to_uppercase(), capitalised(stem)]);
    let mut builder = AhoCorasick::builder();
    builder
        .match_kind(aho_corasick::MatchKind::LeftmostFirst)
        .build(hints.chain(["://", "SecureString"].map(str::to_owned)))
        .expect("a few short patterns")
});

/// If one of these attributes is true, the `value` beside it is a secret.
const SECRET_FLAGS: [&str; 6] = ["sensitive", "secret", "secure", "secured", "masked", "is_secret"];

/// Receives what this module finds, so that copies of the secrets can be hidden too.
pub trait SecretReceiver {
    /// Receives a value that is hidden because of its name.
    fn suspected(&mut self, value: &Value, suspicion: Suspicion);
    /// Receives a value that is hidden because the config names its attribute.
    fn configured(&mut self, value: &Value);
    /// Receives a text that is not a secret as a whole, but may contain secrets.
    fn text(&mut self, text: &str, masking: &Masking);
}

/// A quick test of whether [`hide`] could find anything. `json` is an object's JSON text, a resource type or a name.
pub fn may_hide(masking: &Masking, json: &str) -> bool {
    // This pattern matches what `HINTS` misses: the start of what may be base64, and a secret flag that is true.
    static OTHER_HINTS: LazyLock<Regex> =
        LazyLock::new(|| compile(&format!(r#""[A-Za-z0-9+/]{{16}}|"(?:{})": *true"#, SECRET_FLAGS.join("|"))));
    masking.names_attributes()
        || HINTS.find_iter(json).any(|hint| !ends_key_without_text(&json[hint.end()..]))
        || OTHER_HINTS.is_match(json.as_bytes())
        || WORDS.get("attribute").iter().any(|entry| entry.strip_prefix(json).is_some_and(|rest| rest.starts_with('.')))
}

/// Whether `json` starts with the rest of a key whose value is a boolean or empty, such as `ed": true` from
/// `"encrypted": true`.
fn ends_key_without_text(json: &str) -> bool {
    let after_name = json.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_');
    let value = after_name.strip_prefix("\":").unwrap_or_default().trim_start();
    ["true", "false", "null", "\"\"", "[]", "{}"].iter().any(|empty| value.starts_with(empty))
}

/// Hides the secrets in `object`, which holds the attributes of a resource of type `kind`, and passes them to
/// `secrets`.
pub fn hide(masking: &Masking, kind: &str, object: &mut Value, secrets: &mut dyn SecretReceiver) {
    let mut hider = NameHider { masking, kind, secrets: Some(secrets) };
    let secret_attributes =
        WORDS.get("attribute").iter().filter_map(|entry| entry.strip_prefix(kind)?.strip_prefix('.'));
    for attribute in secret_attributes.filter(|attribute| !masking.exempts(kind, attribute)) {
        if let Value::Map(entries) = object
            && let Some((_, value)) = entries.iter_mut().find(|(name, _)| name == attribute)
        {
            let context = if attribute == "set_sensitive" { NameContext::Secrets } else { NameContext::SecretData };
            hider.visit(value, context);
        }
    }
    hider.visit(object, NameContext::Nothing);
}

/// Hides the secrets in a YAML or JSON document that was parsed from a text. Unlike [`hide`], this function learns
/// nothing, and does not search inside the document's strings.
pub fn hide_in_document(masking: &Masking, document: &mut Value) {
    NameHider { masking, kind: "", secrets: None }.visit(document, NameContext::Nothing);
}

/// What the names above a value say about the value.
#[derive(Clone, Copy, PartialEq)]
enum NameContext {
    /// The names say nothing.
    Nothing,
    /// The value is under a name such as `secretKeyRef`, which refers to a secret that is kept elsewhere.
    Pointer,
    /// The value is under a name with this suspicion.
    Name(Suspicion),
    /// The value is under a name such as `secrets`. Every key holds a secret, except for keys that describe or locate
    /// one.
    Secrets,
    /// The value is in data such as a Kubernetes secret's, where every key holds a secret.
    SecretData,
}

/// Walks a value and hides the parts that their names show to be secret.
struct NameHider<'a> {
    masking: &'a Masking,
    /// The resource type, which the config's masking rules can name.
    kind: &'a str,
    /// The receiver of what is found, or `None` if nothing is to be learnt.
    secrets: Option<&'a mut dyn SecretReceiver>,
}

impl NameHider<'_> {
    fn visit(&mut self, value: &mut Value, context: NameContext) {
        let suspicion = match context {
            NameContext::Nothing | NameContext::Pointer => Suspicion::None,
            NameContext::Name(suspicion) => suspicion,
            NameContext::Secrets => Suspicion::Likely,
            NameContext::SecretData => Suspicion::Sure,
        };
        match value {
            Value::Map(_) => self.visit_members(value, context),
            Value::List(items) => self.visit_items(items, context),
            Value::Json(_) if suspicion >= Suspicion::Ambiguous => self.hide(value, suspicion),
            Value::Json(json) => self.visit(&mut json.value, context),
            Value::Text(text) | Value::Number(text) if appearance::is_secret(text, suspicion) => {
                self.hide(value, suspicion)
            }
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

    /// Visits the items of a list. An item can be the name of the next item, as in the arguments `["--password", "x"]`.
    fn visit_items(&mut self, items: &mut [Value], context: NameContext) {
        let (mut after_flag, mut after_name_setting) = (None, None);
        for item in items {
            let flag = item.as_str().filter(|text| text.starts_with('-') && !text.contains('='));
            let for_next_item =
                flag.map(|flag| flag.trim_start_matches('-')).map(|flag| match self.masking.exempts(self.kind, flag) {
                    true => NameContext::Nothing,
                    false => NameContext::Name(classify(flag).suspicion()),
                });
            // Helm's `set` writes a name and its value as two settings: `env[0].name`, then `env[0].value`.
            let setting = item.get("name").as_str().unwrap_or_default();
            let for_next_setting = item
                .get("value")
                .as_str()
                .filter(|_| setting.ends_with("].name"))
                .map(|name| classify(name).suspicion());
            if let Some(suspicion) = after_name_setting.filter(|_| setting.ends_with("].value")) {
                self.visit(item, NameContext::Name(suspicion));
            }
            after_name_setting = for_next_setting;
            let is_flag = for_next_item.is_some();
            self.visit(item, if is_flag { NameContext::Nothing } else { after_flag.unwrap_or(context) });
            after_flag = for_next_item;
        }
    }

    fn visit_members(&mut self, object: &mut Value, context: NameContext) {
        let siblings = Siblings::of(object, |name| self.masking.exempts(self.kind, name));
        let Value::Map(entries) = object else { return };
        for (name, value) in entries {
            if self.masking.hides(self.kind, name) {
                self.secrets.iter_mut().for_each(|secrets| secrets.configured(value));
                value.hide();
            } else if !self.masking.exempts(self.kind, name)
                && !matches!(value, Value::Null | Value::Bool(_) | Value::Unknown)
            {
                let is_group = context == NameContext::Secrets && matches!(value, Value::Map(_));
                match siblings.context_of(name, context) {
                    NameContext::Name(Suspicion::Sure) if is_group => self.visit(value, NameContext::Secrets),
                    context => self.visit(value, context),
                }
            }
        }
    }
}

/// What the members of one object say about each other.
struct Siblings {
    is_kubernetes_secret: bool,
    /// The suspicion of the `value` member, if the object pairs it with a name, as a container's environment does.
    value_suspicion: Suspicion,
    /// Like `value_suspicion`, for a member such as `text` or `default`, which may or may not be the named value.
    possible_value_suspicion: Suspicion,
    /// Whether the object says where a secret is kept, so that its `secret` member is a name and not the secret itself.
    locates_a_secret: bool,
}

impl Siblings {
    fn of(object: &Value, is_exempt: impl Fn(&str) -> bool) -> Self {
        let keys = || object.entries().iter().map(|(key, _)| key.as_str());
        let (mut value_suspicion, mut possible_value_suspicion) = (Suspicion::None, Suspicion::None);
        if keys().any(|key| is_value(key) || may_be_value(key)) {
            for key in keys().filter(|key| may_be_name(key)) {
                let Some(name) = object.get(key).as_str().filter(|name| !is_exempt(name)) else { continue };
                value_suspicion = value_suspicion.max(classify(name).suspicion());
                if key.contains("header") || !name.contains(char::is_lowercase) {
                    possible_value_suspicion = value_suspicion;
                }
            }
            match object.get("type").as_str() {
                Some("SECRETS_MANAGER" | "PARAMETER_STORE") => value_suspicion = Suspicion::None,
                Some("SecureString") => value_suspicion = Suspicion::Sure,
                _ if SECRET_FLAGS.iter().any(|flag| object.get(flag).is_true()) => value_suspicion = Suspicion::Sure,
                _ => {}
            }
        }
        Self {
            is_kubernetes_secret: object.get("kind").as_str() == Some("Secret"),
            value_suspicion,
            possible_value_suspicion,
            locates_a_secret: keys().any(may_name_a_secret) && keys().any(|key| names::is_in("locating", key)),
        }
    }

    /// The context for the value of the member `name`, in an object whose own context is `context`.
    fn context_of(&self, name: &str, context: NameContext) -> NameContext {
        if context == NameContext::SecretData || (self.is_kubernetes_secret && matches!(name, "data" | "stringData")) {
            return NameContext::SecretData;
        }
        let own = match classify(name) {
            NameKind::Pointer => return NameContext::Pointer,
            _ if matches!(name, "sha256" | "valueFrom" | "value_from" | "!Ref" | "Ref") => {
                return NameContext::Pointer;
            }
            NameKind::Plural => return NameContext::Secrets,
            _ if may_name_a_secret(name) && (self.locates_a_secret || context == NameContext::Pointer) => {
                Suspicion::Possible
            }
            own if is_value(name) => self.value_suspicion.max(own.suspicion()),
            _ if may_be_value(name) => self.possible_value_suspicion,
            own => own.suspicion(),
        };
        let inherited = match context {
            NameContext::Pointer if own == Suspicion::None => return NameContext::Pointer,
            NameContext::Pointer if name.chars().all(|c| !c.is_lowercase()) => {
                return NameContext::Name(Suspicion::Possible);
            }
            NameContext::Nothing
            | NameContext::Pointer
            | NameContext::SecretData
            | NameContext::Name(Suspicion::None) => Suspicion::None,
            NameContext::Name(above) if names::is_in("filler", name) || name.starts_with('!') => above,
            NameContext::Name(Suspicion::Possible | Suspicion::Likely) => Suspicion::None,
            _ if names::is_in("structural", name) || self.locates_a_secret => Suspicion::None,
            NameContext::Secrets if names::ends_in("descriptive", name) => Suspicion::Likely,
            NameContext::Secrets => Suspicion::Sure,
            NameContext::Name(_) if names::ends_in("descriptive", name) => Suspicion::None,
            NameContext::Name(_) => Suspicion::Likely,
        };
        NameContext::Name(own.max(inherited))
    }
}

/// Whether `key` can play the part of `name` in a pair of a name and a value.
fn may_be_name(key: &str) -> bool {
    ["name", "Name", "key", "Key", "path"].iter().any(|end| key.ends_with(end))
}

fn is_value(key: &str) -> bool {
    key.ends_with("value") || key.ends_with("Value")
}

/// Whether `key` sometimes plays the part of `value` in a pair of a name and a value.
fn may_be_value(key: &str) -> bool {
    ["values", "text", "pattern", "content", "default"].contains(&key)
}

/// Whether `key` can hold the name of a secret instead of the secret itself.
fn may_name_a_secret(key: &str) -> bool {
    matches!(key, "secret" | "secretKey" | "secret_key")
}
