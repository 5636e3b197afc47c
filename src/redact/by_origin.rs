//! Learns the secrets that have an ordinary name and no mark, by where they came from: the forge's store of secrets, or
//! a place that the team keeps out of git. Such places hold plain settings too, and those stay readable.

use super::appearance;
use super::known_secrets::Secrets;
use super::names::{Suspicion, classify, ends_in};
use super::settings::{is_setting, is_uuid};
use crate::hcl::{self, Block, Expr};
use crate::plan::yaml::Yaml;
use crate::plan::{Value, decoded_document, parse};
use crate::source::FileContents;

/// The most lines that are searched in a file of no known format.
const MAX_LINES: usize = 500;

/// Where a value came from, as evidence that it is a secret.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// The value is not in git. It is a secret unless it reads like a name or a setting.
    OutsideGit,
    /// The team calls the place secret. Even a plain word is a secret, unless it is known to be a setting.
    KeptSecret,
}

impl Origin {
    /// The origin of the values in a file that git does not track.
    pub fn of_file(file: &str) -> Self {
        let name = Vec::from_iter(file.rsplit('/').take(2)).join("/").to_lowercase();
        let words = ["secret", "credential", "password", "sensitive", "token"];
        if words.iter().any(|word| name.contains(word)) { Self::KeptSecret } else { Self::OutsideGit }
    }
}

/// Learns the secrets in the values of one origin. In each method, `names` are the names that lead to the value.
pub struct OriginLearner<'s> {
    pub origin: Origin,
    pub secrets: &'s mut Secrets,
}

impl OriginLearner<'_> {
    /// Learns from the contents of a file: HCL, JSON, YAML, lines of `NAME=value`, or bare values.
    pub fn file(&mut self, name: &str, FileContents { text, syntax }: &FileContents) {
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let is_code = [".tf", ".tofu", ".tf.json", ".tofu.json"].iter().any(|end| name.ends_with(end));
        match (syntax, parse(text)) {
            (Ok(file), _) if is_code => {
                file.blocks("locals").chain(file.blocks("variable")).for_each(|block| self.block(block))
            }
            (Ok(file), _) if matches!(extension, "tfvars" | "hcl") => self.block(file),
            (_, Ok(json @ (Value::Map(_) | Value::List(_)))) => self.value(&[], &json),
            // The marker of a document's start lets a file of one line count as YAML.
            _ => match Yaml::parse(&format!("---\n{text}")) {
                Some(yaml) => self.value(&[], &yaml.root.value()),
                // An error of the engine can quote a variable file that does not parse, so such a file is read by its lines too.
                None => text.lines().take(MAX_LINES).for_each(|line| self.line(stem, line.trim(), text.trim())),
            },
        }
    }

    /// Learns from one line of `whole`, which is the text of the file called `stem`.
    fn line(&mut self, stem: &str, line: &str, whole: &str) {
        let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
        let setting = line.trim_start_matches("export ").split_once('=');
        match setting.filter(|(name, value)| is_name(name.trim()) && !value.trim_matches('=').is_empty()) {
            Some((name, value)) => self.text(&[name.trim()], value.trim().trim_matches(['"', '\''])),
            None if line == whole => self.text(&[stem], line),
            None => line.split(':').for_each(|part| self.secrets.learn_generated_words(part)),
        }
    }

    fn block(&mut self, block: &Block) {
        for attribute in &block.attributes {
            let name = if attribute.name == "default" { block.label() } else { &attribute.name };
            self.expression(&[name], &attribute.value);
        }
        block.blocks.iter().for_each(|nested| self.block(nested));
    }

    /// Learns from a value as an environment variable has it, where a list or a map is written in HCL or JSON.
    pub fn written(&mut self, names: &[&str], text: &str) {
        if !text.trim_start().starts_with(['{', '[']) {
            return self.text(names, text);
        }
        if let Ok(json) = parse(text) {
            return self.value(names, &json);
        }
        let as_hcl = hcl::parse(&format!("value = {}\n", text.trim())).unwrap_or_default();
        match as_hcl.value("value").filter(|value| !value.literals().is_empty()) {
            Some(value) => self.expression(names, value),
            None => self.text(names, text),
        }
    }

    fn expression(&mut self, names: &[&str], value: &Expr) {
        match value {
            Expr::Text(text) | Expr::Unparsed(text) => self.written(names, text),
            Expr::Number(digits) => self.text(names, digits),
            Expr::Object(members) => {
                for (key, member) in members {
                    let key = key.as_text().unwrap_or_default();
                    self.secrets.learn_generated_words(key);
                    self.expression(&[names, &[key]].concat(), member);
                }
            }
            Expr::List(parts) | Expr::Template(parts) => parts.iter().for_each(|part| self.expression(names, part)),
            // A function's arguments are often the names of files and variables, so only those that look generated count.
            _ => value.literals().into_iter().for_each(|text| self.secrets.learn_generated_words(text)),
        }
    }

    pub fn value(&mut self, names: &[&str], value: &Value) {
        match value {
            Value::Text(text) | Value::Number(text) => self.text(names, text),
            Value::Json(json) => self.value(names, &json.value),
            Value::List(items) => items.iter().for_each(|item| self.value(names, item)),
            _ => {
                for (key, member) in value.entries() {
                    self.secrets.learn_generated_words(key);
                    self.value(&[names, &[key.as_str()]].concat(), member);
                }
            }
        }
    }

    fn text(&mut self, names: &[&str], text: &str) {
        let text = text.trim();
        names.iter().for_each(|name| self.secrets.learn_named(name, text));
        if appearance::is_reference(text) || is_setting(text) {
            return;
        }
        let is_in_list = |list: &str| names.iter().any(|name| ends_in(list, name));
        let suspicion = names.iter().map(|name| classify(name).suspicion()).max().unwrap_or(Suspicion::None);
        let names_a_secret = suspicion > Suspicion::None;
        if is_in_list("identifying") && !names_a_secret && !text.contains('@') {
            return;
        }
        if text.contains("://") {
            // The host of a URL stays readable. Its path and its query can hold a token.
            return self.generated_words_in_url(text);
        }
        let is_kept_secret = self.origin == Origin::KeptSecret;
        let is_secret = if appearance::looks_generated(text) {
            // A tag or a bucket's name often holds a hash, whose letters are all lower case or all upper case.
            let is_id = is_in_list("hashed") || (!is_kept_secret && is_in_list("ordinary") && is_uuid(text));
            names_a_secret || appearance::mixes_cases(text) || !is_id
        } else if names_a_secret {
            is_kept_secret || suspicion == Suspicion::Sure || !appearance::is_plain(text) || text.len() > 24
        } else if is_in_list("descriptive") || is_in_list("hashed") || names.iter().any(|name| name.ends_with("name")) {
            false
        } else if is_in_list("ordinary") {
            is_kept_secret && appearance::may_be_chosen_password(text)
        } else {
            (is_kept_secret && !appearance::is_compound_name(text)) || appearance::may_be_chosen_password(text)
        };
        if is_secret {
            self.secrets.learn_likely_text(text);
            // The parts of `user:password` and of an encoded document can be used alone.
            text.split_once(':').inspect(|(_, password)| self.secrets.learn_likely_text(password));
        }
        decoded_document(text).inspect(|document| self.written(&[], document));
        if is_secret
            || text.contains(char::is_whitespace)
            || !appearance::looks_generated(text) && !is_in_list("hashed")
        {
            self.secrets.learn_generated_words(text);
        }
    }

    fn generated_words_in_url(&mut self, text: &str) {
        let Some((before, address)) = text.split_once("://") else { return };
        let (authority, rest) = address.split_once(['/', '?']).unwrap_or((address, ""));
        let credentials = authority.rsplit_once('@').map_or("", |(credentials, _)| credentials);
        if let Some((_, password)) = credentials.split_once(':') {
            self.secrets.learn_likely_text(password);
        }
        for part in [before, credentials].into_iter().chain(rest.split('/')) {
            self.secrets.learn_generated_words(part);
        }
    }
}
