//! The secrets that a root's own files declare. A plan that fails early has no marks to learn from.

use super::locate::Source;
use super::module::Module;
use super::path;
use super::syntax::{Block, Expr};
use crate::plan::{Secrets, is_secret_name};

impl Source<'_> {
    /// `given` looks a variable up in the environment.
    pub fn learn_secrets(&self, given: &dyn Fn(&str) -> Option<String>, value_files: &[&Block], secrets: &mut Secrets) {
        let variables = self.modules.iter().flat_map(|module| module.blocks("variable")).map(|(_, block)| block);
        let sensitive: Vec<&Block> = variables
            .filter(|block| ["sensitive", "ephemeral"].iter().any(|flag| block.value(flag) == Some(&Expr::Bool(true))))
            .collect();
        let is_secret = |name: &str| is_secret_name(name) || sensitive.iter().any(|block| block.label() == name);
        let mut values: Vec<&Expr> = sensitive.iter().filter_map(|block| block.value("default")).collect();
        let dir = &self.root.dir;
        let beside = self.tree.files_under(dir).filter(|file| path::parent(file) == dir && file.contains(".tfvars"));
        let files = beside.filter_map(|file| self.tree.syntax(file)).chain(value_files.iter().copied());
        let settings = files
            .flat_map(|file| &file.attributes)
            .chain(self.backend().iter().flat_map(|(_, block)| &block.attributes).collect::<Vec<_>>());
        values.extend(settings.filter(|setting| is_secret(&setting.name)).map(|setting| &setting.value));
        for inputs in self.unit_files.iter().filter_map(|(_, syntax)| syntax.value("inputs")) {
            values.extend(sensitive.iter().filter_map(|block| inputs.member(block.label())));
        }
        for attribute in self.modules.iter().flat_map(Module::syntax).flat_map(Block::all_attributes) {
            attribute.value.walk(&mut |expr| {
                values.extend(matches!(expr, Expr::Call(name, arguments) if name == "sensitive" && !matches!(arguments[..], [Expr::Call(..)])).then_some(expr));
                true
            });
        }
        values.iter().flat_map(|value| value.literals()).for_each(|text| secrets.learn(text));
        for text in sensitive.iter().filter_map(|block| given(block.label())) {
            secrets.learn(&text);
            let parsed = super::hcl::parse(&format!("value = {text}\n")).unwrap_or_default();
            parsed
                .attributes
                .iter()
                .flat_map(|attribute| attribute.value.literals())
                .for_each(|text| secrets.learn(text));
        }
    }
}
