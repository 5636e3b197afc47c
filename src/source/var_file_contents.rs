//! Recognises a variable file by what it holds. The engines take a file of any name, such as `config/prod.json`.

use std::collections::{BTreeSet, HashSet};
use std::sync::OnceLock;

use super::kinds::{configures_engine, is_application_code, is_configuration, is_docs_or_tooling, is_var_file};
use super::module::{Dialect, Module};
use super::path;
use super::settings_files::strip_kind_words;
use super::tree::Tree;

/// A larger file is not looked into, unless its name says that it is a variable file.
pub const MAX_VAR_FILE_BYTES: usize = 1 << 20;
const ENDINGS: [&str; 9] = [".cfg", ".conf", ".config", ".hcl", ".json", ".params", ".tfvar", ".var", ".vars"];

/// Whether `file` could be a variable file although its name does not say so.
pub fn may_hold_variables(file: &str) -> bool {
    ENDINGS.iter().any(|ending| file.ends_with(ending))
        && !(is_var_file(file) || is_configuration(file) || is_application_code(file) || is_docs_or_tooling(file))
}

/// Whether `file` lies beside configuration or in a directory such as `config` or `envs`. Reading every JSON file of a
/// large repository would be slow, so elsewhere only changed files are looked into.
pub fn is_where_var_files_are_kept(file: &str, has_configuration: impl Fn(&str) -> bool) -> bool {
    let mut nearest = path::ancestors(path::parent(file)).take(2);
    nearest.any(|dir| has_configuration(dir) || (dir != "." && strip_kind_words(path::name(dir)).is_empty()))
}

/// The files whose settings are a root's variables, and that no configuration reads by name.
pub fn var_files_by_contents(tree: &Tree) -> BTreeSet<String> {
    let declared_by_root = OnceLock::new();
    let holds_variables = |file: &&str| {
        let Some(values) = tree.syntax(file).filter(|values| values.blocks.is_empty()) else { return false };
        let fits = |declared: &HashSet<&str>| {
            let known = values.attributes.iter().filter(|value| declared.contains(value.name.as_str())).count();
            // The engines only warn of a value that no variable takes, so a few are allowed.
            known > 0 && known * 3 >= values.attributes.len() * 2
        };
        declared_by_root.get_or_init(|| declared_variables(tree)).iter().any(fits) && !is_named_in_code(tree, file)
    };
    tree.files().filter(|file| may_hold_variables(file)).filter(holds_variables).map(str::to_owned).collect()
}

/// The variables of each directory that may be a root.
fn declared_variables(tree: &Tree) -> Vec<HashSet<&str>> {
    let dirs = tree.module_dirs().filter(|dir| !dir.split('/').any(|name| name == "modules"));
    let variables =
        |dir| Module::load(tree, dir, Dialect::Either).blocks("variable").map(|(_, block)| block.label()).collect();
    dirs.map(variables).collect()
}

fn is_named_in_code(tree: &Tree, file: &str) -> bool {
    let code = tree.files().filter(|code| configures_engine(code) && !is_docs_or_tooling(code));
    code.filter_map(|code| tree.contents(code)).any(|code| code.text.contains(&format!("{}\"", path::name(file))))
}
