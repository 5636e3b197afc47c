//! Finds the files that git does not track and that can give a root a value.

use std::collections::BTreeSet;
use std::path::Path;

use walkdir::WalkDir;

use crate::flow::select::Comparison;
use crate::hcl::{Block, Expr};
use crate::host::engine::Workdir;
use crate::redact::SecretCollector;
use crate::source::{FileContents, Module, Source, configures_engine, is_cache, is_configuration, is_state_file, path};

/// A larger file that a root opens is taken for the result of a build, and not for a place where secrets are kept.
const MAX_OPENED_FILE_BYTES: u64 = 256 * 1024;

/// The search of an untracked directory ends here, since a larger one holds installed packages or a build.
const MAX_ENTRIES_OF_A_DIRECTORY: usize = 500;

/// Learns from the variable files, Terragrunt files and configuration that git does not track, and from the other untracked
/// files that a root opens.
pub fn learn_untracked_files(comparison: &Comparison, collector: &SecretCollector<'_>) {
    let tree = &comparison.trees.head;
    let holds_values = |file: &&str| {
        tree.is_var_file(file) || is_configuration(file) || (file.ends_with(".hcl") && !file.ends_with(".lock.hcl"))
    };
    for file in tree.files().filter(holds_values).filter(|file| tree.is_untracked(file)) {
        tree.contents(file).inspect(|contents| collector.learn_untracked(file, contents));
    }
    for file in BTreeSet::from_iter(tree.built_paths.iter().chain(&comparison.trees.base.built_paths)) {
        learn_opened_file(file, &comparison.checkout.repo.repo_root.join(file), collector);
    }
}

/// Learns from the untracked files that a root may open under a computed path: those of which the source mentions the
/// name, or the name of a directory above.
pub fn learn_mentioned_files(source: &Source<'_>, comparison: &Comparison, collector: &SecretCollector<'_>) {
    let code = source.modules.iter().flat_map(Module::files).map(|(file, _)| file);
    let files = code
        .chain(source.unit_files.iter().map(|(file, _)| file.as_ref()))
        .chain(source.tree.settings_files_of(Some(source.root.dir())));
    let texts = Vec::from_iter(files.filter_map(|file| source.tree.contents(file)).map(|contents| &contents.text));
    let is_mentioned = |file: &str| {
        // A computed part often stands for the stem, as in `${var.env}.secrets.json`.
        let ending = path::name(file).split_once('.').map(|(_, extensions)| format!("}}.{extensions}"));
        let mut names =
            path::ancestors(file).map(|part| path::name(part).to_owned()).filter(|name| name != ".").take(2);
        let is_in_code = |name: String| texts.iter().any(|text| text.contains(&name));
        names.next().is_some_and(is_in_code) || ending.is_some_and(is_in_code) || names.any(|dir| is_in_code(dir + "/"))
    };
    let top = &comparison.checkout.repo.repo_root;
    for place in comparison.untracked_paths.iter().filter(|place| !is_cache(place)) {
        let entries = WalkDir::new(top.join(place)).into_iter().flatten().take(MAX_ENTRIES_OF_A_DIRECTORY);
        for file in entries.filter_map(|entry| Some(entry.path().strip_prefix(top).ok()?.to_str()?.to_owned())) {
            if !is_cache(&file) && !is_state_file(&file) && !configures_engine(&file) && is_mentioned(&file) {
                learn_opened_file(&file, &top.join(&file), collector);
            }
        }
    }
}

/// Learns from the files outside the checkout that the root opens by a literal path, as `file("~/.datadog")` does.
pub fn learn_files_outside_the_checkout(workdir: &Workdir<'_>, collector: &SecretCollector<'_>) {
    let (dir, home) = (workdir.source.root.dir(), workdir.env_var("HOME").unwrap_or_default());
    let attributes = workdir.source.modules.iter().flat_map(Module::syntax).flat_map(Block::all_attributes);
    let mut files = BTreeSet::new();
    for attribute in attributes {
        attribute.value.walk(&mut |part| {
            if let Expr::Call(name, _) = part
                && name == "file"
            {
                let leaves = |file: &&str| file.starts_with(['/', '~']) || path::join(dir, file).starts_with("../");
                files.extend(part.literals().into_iter().filter(leaves));
            }
            true
        });
    }
    for file in files {
        let expanded = file.strip_prefix('~').map_or(file.to_owned(), |rest| format!("{home}{rest}"));
        learn_opened_file(file, &workdir.copy.checkout.join(dir).join(expanded), collector);
    }
}

fn learn_opened_file(file: &str, on_disk: &Path, collector: &SecretCollector<'_>) {
    if on_disk.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_OPENED_FILE_BYTES) {
        read(file, on_disk).inspect(|contents| collector.learn_untracked(file, contents));
    }
}

pub fn read(name: &str, file: &Path) -> Option<FileContents> {
    Some(FileContents::read(name, &std::fs::read(file).ok()?))
}
