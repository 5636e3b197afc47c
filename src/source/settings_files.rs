//! What a variable or backend file is, by its name and what it sets.

use super::kinds::{is_automatic, is_values, may_be_backend};
use super::module::{Dialect, Module};
use super::path;
use super::syntax::Block;
use super::tree::Tree;

/// Words of a file's name that say what it is, and not what it is for.
const KIND_WORDS: &str = "auto azurerm backend backends cfg conf config configs env environment environments envs gcs \
    hcl input inputs json params parameters remote s3 secret secrets settings state terraform tf tfbackend tfstate \
    tfvar tfvars tofu values var variables vars workspace workspaces";
const SHARED_NAMES: &str = "all base common default defaults global globals shared";
const SAMPLE_WORDS: [&str; 4] = ["example", "sample", "template", "dist"];
const SAMPLE_DIRS: [&str; 6] = ["example", "examples", "fixtures", "samples", "testdata", "tests"];
/// The settings that say where the state is, for each kind of backend.
const LOCATING_KEYS: [(&str, &[&str]); 10] = [
    ("azurerm", &["container_name", "key", "storage_account_name"]),
    ("consul", &["address", "path"]),
    ("cos", &["bucket", "key", "prefix"]),
    ("gcs", &["bucket", "prefix"]),
    ("http", &["address"]),
    ("kubernetes", &["secret_suffix"]),
    ("local", &["path", "workspace_dir"]),
    ("oss", &["bucket", "key", "prefix"]),
    ("pg", &["conn_str", "schema_name"]),
    ("s3", &["bucket", "key", "workspace_key_prefix"]),
];

/// A name without the words at either end that say nothing of an environment: `prod` for `terraform.prod.tfvars`.
pub fn telling(name: &str) -> &str {
    const BREAKS: [char; 3] = ['.', '-', '_'];
    let is_idle = |word: &str| word.is_empty() || KIND_WORDS.split(' ').any(|idle| idle == word);
    let mut rest = name;
    while let Some((start, _)) = rest.rsplit_once(BREAKS).filter(|(_, word)| is_idle(word)) {
        rest = start;
    }
    while let Some((_, end)) = rest.split_once(BREAKS).filter(|(word, _)| is_idle(word)) {
        rest = end;
    }
    if is_idle(rest) { "" } else { rest }
}

pub fn is_shared_name(name: &str) -> bool {
    SHARED_NAMES.split(' ').any(|shared| shared == name)
}

/// Whether `settings` say something of where the state is that the backend of the root in `dir` leaves unsaid.
pub fn completes_backend(tree: &Tree, dir: &str, settings: &Block) -> bool {
    let Some((_, block)) = Module::load(tree, dir, Dialect::Either).backend() else { return false };
    let mut keys = LOCATING_KEYS.iter().filter(|(kind, _)| *kind == block.label()).flat_map(|(_, keys)| *keys);
    keys.any(|key| settings.attribute(key).is_some() && block.attribute(key).is_none())
}

pub fn is_backend_file(tree: &Tree, file: &str) -> bool {
    if file.ends_with(".tfbackend") {
        return true;
    }
    let Some(settings) = tree.syntax(file) else { return false };
    let locates = LOCATING_KEYS.iter().flat_map(|(_, keys)| *keys).any(|key| settings.attribute(key).is_some());
    if !may_be_backend(file) || is_automatic(file) || !locates || !settings.blocks.is_empty() {
        return false;
    }
    let owner = tree.owner(file);
    let inner = path::relative(owner.unwrap_or("."), file);
    if is_values(file) {
        let module = owner.map(|dir| Module::load(tree, dir, Dialect::Either));
        let declares_all = |module: Module<'_>| {
            settings.attributes.iter().all(|value| !module.named("variable", &[&value.name]).is_empty())
        };
        return inner.contains("backend") && !module.is_some_and(declares_all);
    }
    // An application can have a `backend` directory too.
    let is_named_so =
        path::name(file).contains("backend") || (owner.is_some_and(|dir| dir != ".") && inner.contains("backend"));
    let is_for = |dir: &str| completes_backend(tree, dir, settings);
    is_named_so || owner.is_some_and(is_for) || (inner.contains("backend") && tree.module_dirs().any(is_for))
}

/// A file that shows what to write, or that a test uses. `owner` is the directory of configuration above it.
pub fn is_sample(file: &str, owner: Option<&str>) -> bool {
    let mut dirs = path::ancestors(path::parent(file)).take_while(|dir| Some(*dir) != owner).map(path::name);
    path::name(file).split('.').any(|word| SAMPLE_WORDS.contains(&word)) || dirs.any(|dir| SAMPLE_DIRS.contains(&dir))
}
