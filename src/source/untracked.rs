//! Finds the inputs of a root that git does not track, such as a variable file or a zip that an earlier step builds.
//! Nothing shows what such a file is built from, so nearly any change can be behind it.

use super::inputs::Inputs;
use super::kinds::{CONFIG_FILE, LOCK_FILE, UNIT_FILE, is_auto_var_file, is_configuration, is_docs_or_tooling};
use super::path;
use super::root::Root;
use super::tree::Tree;
use crate::sides::Sides;

/// The first untracked file that the root reads, with a changed file from which that file may be built. A root with
/// `prepare` commands has none, because each side builds its own files.
pub fn changed_file_behind_a_build<'t>(
    trees: Sides<&'t Tree>,
    root: &Root,
    inputs: &Inputs,
) -> Option<(String, &'t str)> {
    let built = untracked_input(trees.head, root, inputs).filter(|_| root.settings.prepare.is_empty())?;
    let may_be_built_from = |file: &&str| {
        let is_for_an_engine = is_configuration(file)
            || file.ends_with(".tfbackend")
            || [LOCK_FILE, UNIT_FILE, CONFIG_FILE].contains(&path::name(file));
        let is_workflow = path::name(path::parent(file)) == "workflows";
        let owner = trees.head.owner_dir(file).or(trees.base.owner_dir(file));
        let is_another_roots = owner.is_some_and(|dir| !path::is_within(root.dir(), dir) && !inputs.dirs.contains(dir));
        !is_for_an_engine && !is_another_roots && (is_workflow || !is_docs_or_tooling(file))
    };
    Some((built, trees.base.changed_files(trees.head).into_iter().find(may_be_built_from)?))
}

fn untracked_input(tree: &Tree, root: &Root, inputs: &Inputs) -> Option<String> {
    let code = inputs.dirs.iter().flat_map(|dir| tree.module_files(dir)).map(String::as_str);
    let values = tree.settings_files_of(Some(root.dir()));
    let values = values.filter(|file| is_auto_var_file(file) && path::parent(file) == root.dir());
    let opened = inputs.paths_not_in_git.iter().map(String::as_str);
    code.chain(values).chain(opened).find(|file| tree.is_untracked(file)).map(str::to_owned)
}
