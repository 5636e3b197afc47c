//! Learns the secrets that a root's own files declare. They are needed when a plan fails early, because the error can
//! quote a secret and there are no sensitivity marks to learn from.

use super::known_secrets::Secrets;
use crate::hcl::{self, Attribute, Block, Expr};
use crate::source::{Module, Source, path};

/// Learns the values of sensitive variables, the literals inside `sensitive(...)`, and the settings that have a
/// secret's name. `downloaded` are the variables of a module that Terragrunt has fetched, and `from_environment` looks up the value that the environment gives to a variable.
pub fn learn(
    source: &Source<'_>,
    downloaded: &[Block],
    var_files: &[Block],
    from_environment: &dyn Fn(&str) -> Option<String>,
    secrets: &mut Secrets,
) {
    let sensitive: Vec<&Block> = source
        .modules
        .iter()
        .flat_map(Module::sensitive_variables)
        .chain(downloaded.iter().filter(|variable| variable.may_be_true("sensitive")))
        .collect();
    for value in secret_expressions(source, &sensitive, var_files) {
        learn_literals(value, secrets);
    }
    for setting in settings(source, var_files) {
        setting.value.literals().into_iter().for_each(|text| secrets.learn_named(&setting.name, text));
    }
    for text in sensitive.iter().filter_map(|variable| from_environment(variable.label())) {
        secrets.learn(&text);
        // The text can be an HCL list or map, whose elements are secrets too.
        for attribute in hcl::parse(&format!("value = {text}\n")).unwrap_or_default().attributes {
            learn_literals(&attribute.value, secrets);
        }
    }
}

fn learn_literals(value: &Expr, secrets: &mut Secrets) {
    for text in value.literals() {
        secrets.learn(text);
    }
}

/// The expressions that give a value to one of the `sensitive` variables, and the calls of `sensitive(...)`.
fn secret_expressions<'a>(source: &'a Source<'_>, sensitive: &[&'a Block], var_files: &'a [Block]) -> Vec<&'a Expr> {
    let mut values: Vec<&Expr> = sensitive.iter().filter_map(|variable| variable.value("default")).collect();
    for setting in settings(source, var_files) {
        if sensitive.iter().any(|variable| variable.label() == setting.name) {
            values.push(&setting.value);
        }
    }
    for inputs in source.unit_files.iter().filter_map(|(_, syntax)| syntax.value("inputs")) {
        values.extend(sensitive.iter().filter_map(|variable| inputs.member(variable.label())));
    }
    for attribute in source.modules.iter().flat_map(Module::syntax).flat_map(Block::all_attributes) {
        attribute.value.walk(&mut |expr| {
            // In `sensitive(file("key.pem"))`, the inner call's arguments are not the secret.
            if let Expr::Call(name, arguments) = expr
                && name == "sensitive"
                && !matches!(arguments[..], [Expr::Call(..)])
            {
                values.push(expr);
            }
            true
        });
    }
    values
}

/// The attributes of the `.tfvars` files in the root's directory, of `var_files`, and of the backend block.
fn settings<'a>(source: &'a Source<'_>, var_files: &'a [Block]) -> impl Iterator<Item = &'a Attribute> {
    let dir = source.root.dir();
    let files_in_root =
        source.tree.files_under(dir).filter(move |file| path::parent(file) == dir && file.contains(".tfvars"));
    let backend = source.backend().map(|(_, block)| block);
    let blocks = files_in_root.filter_map(|file| source.tree.syntax(file)).chain(var_files).chain(backend);
    blocks.flat_map(|block| &block.attributes)
}
