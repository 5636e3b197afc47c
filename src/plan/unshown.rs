//! Hands the parts of a plan that no report shows to the secret collector, since a secret in them can also turn up in a
//! part that is shown.

use anyhow::Result;
use serde::Deserialize;

use super::marks::{marks_anything, mask};
use super::parse::value;
use super::state_reads::StateReaderKind;
use super::value::Value;
use super::wire::{self, Document, Raw};

/// Receives the unreported parts of a plan as they are read. Keeping them would double the memory that a plan takes.
pub trait SecretSink: Send + Sync {
    /// A quick test of whether `text` may point to a secret, so that an object without sensitivity marks is worth
    /// parsing. `text` is the object's JSON, its resource type or the name of an argument.
    fn may_want(&self, text: &str) -> bool;
    /// Takes an object of type `kind`. `marks` has the shape of `object`, with `true` at what is sensitive.
    fn take(&self, kind: &str, object: Value, marks: &Value);
    /// Takes a string that is secret as a whole.
    fn take_text(&self, secret: &str);
}

/// Hands a resource's values to `sink`, unless they cannot hold a secret.
pub fn object(sink: &dyn SecretSink, kind: &str, values: Raw<'_>, marks: Raw<'_>) -> Result<()> {
    if marks_anything(marks)
        || StateReaderKind::of(kind).is_some()
        || sink.may_want(kind)
        || values.is_some_and(|values| sink.may_want(values.get()))
    {
        sink.take(kind, value(values)?, &mask(marks)?);
    }
    Ok(())
}

/// Hands one named value, such as a variable or an output, to `sink`.
pub fn named(sink: &dyn SecretSink, kind: &str, name: &str, value: Value, marks: Value) {
    sink.take(kind, Value::Map(vec![(name.into(), value)]), &Value::Map(vec![(name.into(), marks)]));
}

/// Hands `sink` the outputs that `output -json` has printed.
pub fn read_outputs(json: &str, sink: &dyn SecretSink) {
    for (name, output) in super::parse(json).unwrap_or_default().entries() {
        named(sink, "output", name, output.get("value").clone(), Value::Bool(output.get("sensitive").is_true()));
    }
}

/// Hands `sink` the outputs of a state file, and the outputs that this state has read from others.
pub fn read_stored_state(json: &[u8], sink: &dyn SecretSink) {
    #[derive(Default, Deserialize)]
    struct Stored<'a> {
        #[serde(borrow)]
        outputs: Raw<'a>,
        #[serde(borrow, default)]
        resources: Vec<Resource<'a>>,
    }
    #[derive(Deserialize)]
    struct Resource<'a> {
        #[serde(rename = "type")]
        kind: String,
        #[serde(borrow)]
        instances: Raw<'a>,
    }
    let stored: Stored<'_> = serde_json::from_slice(json).unwrap_or_default();
    stored.outputs.inspect(|outputs| read_outputs(outputs.get(), sink));
    for reader in stored.resources.iter().filter(|resource| resource.kind == StateReaderKind::RemoteState.kind()) {
        for instance in value(reader.instances).unwrap_or_default().items() {
            // A state file wraps an attribute of no fixed type, to store the type beside the value.
            let outputs = instance.get("attributes").get("outputs").get("value").clone();
            sink.take(&reader.kind, Value::Map(vec![("outputs".into(), outputs)]), &Value::Null);
        }
    }
}

/// Hands `sink` the variables, the provider settings, and the constants that the configuration gives to modules.
pub fn configuration(sink: &dyn SecretSink, document: &Document<'_>) -> Result<()> {
    let absent = wire::Configuration::default();
    let configuration = document.configuration.as_ref().unwrap_or(&absent);
    for (name, variable) in &document.variables {
        let marks = Value::Bool(is_sensitive(&configuration.root_module, name));
        named(sink, "var", name, value(variable.value)?, marks);
    }
    for provider in configuration.provider_config.values() {
        for (name, expression) in value(provider.expressions)?.entries() {
            named(sink, "provider", name, expression.get("constant_value").clone(), Value::Null);
        }
    }
    module(sink, &configuration.root_module)
}

fn module(sink: &dyn SecretSink, declared: &wire::Module<'_>) -> Result<()> {
    for (name, variable) in declared.variables.iter().filter(|(_, variable)| variable.sensitive) {
        named(sink, "var", name, value(variable.default)?, Value::Bool(true));
    }
    for call in declared.module_calls.values() {
        for (name, expression) in &call.expressions {
            let is_marked = is_sensitive(&call.module, name);
            if is_marked || sink.may_want(name) {
                let constant = value(Some(expression))?.get("constant_value").clone();
                named(sink, "var", name, constant, Value::Bool(is_marked));
            }
        }
        module(sink, &call.module)?;
    }
    Ok(())
}

fn is_sensitive(module: &wire::Module<'_>, variable: &str) -> bool {
    module.variables.get(variable).is_some_and(|declared| declared.sensitive)
}
