//! Reads a Terragrunt stack file to find its templates: the units and stacks in the repository that the stack copies.

use std::collections::BTreeSet;

use super::kinds::{STACK_FILE, VALUES_FILE};
use super::path;
use super::reads::{EvalFrame, FrameKind, PathPattern};
use super::tree::Tree;
use crate::hcl::{Block, Expr, Referent, Scope};

/// The directories that the stack in `dir` copies, at any depth.
pub fn templates(tree: &Tree, dir: &str) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut queue = vec![dir.to_owned()];
    while let Some(here) = queue.pop() {
        let Some(syntax) = tree.syntax(&path::join(&here, STACK_FILE)) else { continue };
        let frame = EvalFrame::new(tree, &here, FrameKind::Unit { unit: &here, here: &here, syntax });
        let sources = syntax.blocks("unit").chain(syntax.blocks("stack")).filter_map(|block| block.value("source"));
        for source in sources.map(|source| frame.scope(None).evaluate(source)) {
            for pattern in source.nested_texts().into_iter().filter_map(|text| PathPattern::of(text, &here)) {
                if let PathPattern::Exact(template) = pattern
                    && template != dir
                    && tree.exists(&template)
                    && found.insert(tree.real_path(&template))
                {
                    queue.push(tree.real_path(&template));
                }
            }
        }
    }
    found
}

/// Whether a unit or stack file cannot be used without the values that a stack passes to it.
pub fn needs_values(tree: &Tree, file: &str) -> bool {
    let has_values = tree.exists(&path::join(path::parent(file), VALUES_FILE));
    !has_values && tree.syntax(file).is_some_and(reads_values)
}

/// Whether `file` refers to `values` outside `try`, `can` and `for` expressions, where they may never be evaluated.
fn reads_values(file: &Block) -> bool {
    let mut found = false;
    for attribute in file.all_attributes() {
        Scope::default().walk(&attribute.value, &mut |expr, scope| {
            let referent = expr.as_reference().map(|reference| scope.resolve(reference).referent);
            found |= matches!(referent, Some(Referent::StackValues));
            !matches!(expr, Expr::For(_)) && !matches!(expr, Expr::Call(name, _) if name == "try" || name == "can")
        });
    }
    found
}
