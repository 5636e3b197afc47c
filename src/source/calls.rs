//! Finds the directories in the repository that a `module` block can call.

use super::module::Module;
use super::path;
use super::reads::{EvalFrame, FrameKind, PathPattern};
use super::tree::Tree;
use crate::hcl::Block;

/// The directories that `call` may have as its `source`. A computed source such as `"../lib/${var.kind}"` gives every
/// module in `../lib`.
pub fn called_dirs(tree: &Tree, module: &Module<'_>, call: &Block) -> Vec<String> {
    let Some(source_expr) = call.value("source") else { return Vec::new() };
    if let Some(source) = source_expr.as_text() {
        return Vec::from_iter(module.local_dir(source).or_else(|| tree.own_repository.dir_on_target_branch(source)));
    }
    let frame = EvalFrame::new(tree, &module.dir, FrameKind::Module { module, caller: None });
    let source = frame.scope(Some(call)).evaluate(source_expr);
    let mut dirs = Vec::from_iter(source.texts().filter_map(|text| tree.own_repository.dir_on_target_branch(text)));
    for text in source.texts().filter(|text| module.local_dir(text).is_some()) {
        match PathPattern::of_name(text, &module.dir) {
            Some(PathPattern::Exact(dir)) => dirs.push(dir),
            // A pattern that also covers the caller is skipped, because it would match the other roots beside the
            // caller.
            Some(PathPattern::Between(start, end)) if !module.dir.starts_with(&start) => {
                let depth = path::join(&module.dir, text).split('/').count();
                let fits =
                    |dir: &&str| dir.starts_with(&start) && dir.ends_with(&end) && dir.split('/').count() == depth;
                dirs.extend(tree.module_dirs().filter(fits).map(str::to_owned));
            }
            _ => {}
        }
    }
    dirs
}
