//! The secrets that a root's own files declare. A plan that fails early has no marks to learn from.

use super::known::Secrets;
use crate::source::{self, Attribute, Block, Expr, Module, Source, path};

pub fn learn(
    source: &Source<'_>,
    value_files: &[Block],
    given: &dyn Fn(&str) -> Option<String>,
    secrets: &mut Secrets,
) {
    let sensitive: Vec<&Block> = source.modules.iter().flat_map(Module::sensitive_variables).collect();
    for value in secret_expressions(source, &sensitive, value_files) {
        learn_literals(value, secrets);
    }
    for setting in settings(source, value_files) {
        setting.value.literals().into_iter().for_each(|text| secrets.learn_named(&setting.name, text));
    }
    for text in sensitive.iter().filter_map(|variable| given(variable.label())) {
        secrets.learn(&text);
        for attribute in source::parse(&format!("value = {text}\n")).unwrap_or_default().attributes {
            learn_literals(&attribute.value, secrets);
        }
    }
}

fn learn_literals(value: &Expr, secrets: &mut Secrets) {
    for text in value.literals() {
        secrets.learn(text);
    }
}

fn secret_expressions<'a>(source: &'a Source<'_>, sensitive: &[&'a Block], value_files: &'a [Block]) -> Vec<&'a Expr> {
    let mut values: Vec<&Expr> = sensitive.iter().filter_map(|variable| variable.value("default")).collect();
    for setting in settings(source, value_files) {
        if sensitive.iter().any(|variable| variable.label() == setting.name) {
            values.push(&setting.value);
        }
    }
    for inputs in source.unit_files.iter().filter_map(|(_, syntax)| syntax.value("inputs")) {
        values.extend(sensitive.iter().filter_map(|variable| inputs.member(variable.label())));
    }
    for attribute in source.modules.iter().flat_map(Module::syntax).flat_map(Block::all_attributes) {
        attribute.value.walk(&mut |expr| {
            // The arguments of a call inside it, such as a file's name, are not the secret.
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

/// Of variable files and the backend.
fn settings<'a>(source: &'a Source<'_>, value_files: &'a [Block]) -> impl Iterator<Item = &'a Attribute> {
    let dir = &source.root.dir;
    let beside = source.tree.files_under(dir).filter(move |file| path::parent(file) == dir && file.contains(".tfvars"));
    let backend = source.backend().map(|(_, block)| block);
    let blocks = beside.filter_map(|file| source.tree.syntax(file)).chain(value_files).chain(backend);
    blocks.flat_map(|block| &block.attributes)
}
