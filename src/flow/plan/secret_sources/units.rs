//! Finds the values that Terragrunt decrypts or fetches for a unit.

use crate::hcl::Expr;
use crate::plan::{RenderedUnit, Value, parse};
use crate::redact::{Origin, SecretCollector};
use crate::source::Source;

/// Learns from the locals and inputs of a unit whose files decrypt values with SOPS, or get them from a command.
pub fn learn_fetched_by_terragrunt(unit: &RenderedUnit, source: &Source<'_>, collector: &SecretCollector<'_>) {
    let files = source.unit_files.iter().filter_map(|(file, _)| source.tree.contents(file));
    let code = String::from_iter(files.map(|contents| contents.text.as_str()));
    if !code.contains("sops_decrypt_file") && !code.contains("run_cmd") {
        return;
    }
    let fetches_a_secret = |value: &Expr| {
        value.any(|part| match part {
            Expr::Call(name, _) if name == "sops_decrypt_file" => true,
            _ => part.as_text() == Some("--terragrunt-quiet"),
        })
    };
    let is_fetched = |name: &str| {
        source.unit_files.iter().any(|(_, file)| {
            let inputs = file.value("inputs").and_then(|inputs| inputs.member(name));
            file.blocks("locals").filter_map(|locals| locals.value(name)).chain(inputs).any(fetches_a_secret)
        })
    };
    for (name, value) in unit.locals().chain(unit.inputs()) {
        let origin = if is_fetched(name) { Origin::KeptSecret } else { Origin::OutsideGit };
        let value = parse(&value.to_string()).unwrap_or_default();
        collector.learn_computed(origin, name, &without_texts_in(&code, value));
    }
}

/// `value` without the strings that are written in `code`, which everyone can read.
fn without_texts_in(code: &str, value: Value) -> Value {
    match value {
        Value::Text(text) if code.contains(text.as_str()) => Value::Null,
        Value::List(items) => Value::List(items.into_iter().map(|item| without_texts_in(code, item)).collect()),
        Value::Map(entries) => {
            Value::Map(entries.into_iter().map(|(key, member)| (key, without_texts_in(code, member))).collect())
        }
        other => other,
    }
}
