//! Learns the secrets that the source declares. They are needed where there are no sensitivity marks to learn from: when
//! a plan fails early and its error quotes a secret, and when the root that marks a value is not planned.

use std::collections::BTreeSet;

use super::known_secrets::Secrets;
use super::names::Suspicion;
use crate::hcl::{self, Attribute, Block, Expr};
use crate::plan::Value;
use crate::source::{Module, Source, Tree, path};

/// Learns the values of sensitive variables, the literals inside `sensitive(...)`, and the settings that have a
/// secret's name. `downloaded` are the variables of a module that Terragrunt has fetched, and `from_environment`
/// looks up the value that the environment gives to a variable.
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
        learn_given(&text, secrets);
    }
}

/// Learns the value that the job gives a sensitive variable. It can be an HCL list or map, whose elements are secrets too.
pub fn learn_given(text: &str, secrets: &mut Secrets) {
    secrets.learn(text);
    for attribute in hcl::parse(&format!("value = {text}\n")).unwrap_or_default().attributes {
        learn_literals(&attribute.value, secrets);
    }
}

/// Learns what any file of `tree` gives a variable with one of the `sensitive` names. The name alone does not prove that
/// the value reaches the marked variable, so a plain word such as `postgres` is left out.
pub fn learn_in_repository<'m>(
    tree: &Tree,
    modules: impl Iterator<Item = &'m Module<'m>>,
    sensitive: &BTreeSet<String>,
    secrets: &mut Secrets,
) {
    let mut learn = |value: &Expr| {
        let texts = value.literals().into_iter();
        texts.for_each(|text| secrets.learn_suspected(&Value::Text(text.into()), Suspicion::Sure));
    };
    for module in modules {
        module.sensitive_variables().filter_map(|variable| variable.value("default")).for_each(&mut learn);
    }
    for file in tree.files().filter(|file| tree.is_var_file(file) || file.ends_with(".hcl")) {
        for attribute in tree.syntax(file).into_iter().flat_map(|syntax| &syntax.attributes) {
            if sensitive.contains(attribute.name.as_str()) {
                learn(&attribute.value);
            } else if attribute.name == "inputs" {
                attribute.value.walk(&mut |part| {
                    sensitive.iter().filter_map(|name| part.member(name)).for_each(&mut learn);
                    !matches!(part, Expr::Object(_))
                });
            }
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
