//! Reads a Terragrunt stack file: which templates the stack copies, and which of its blocks generates a directory.

use std::collections::BTreeSet;

use super::kinds::{STACK_DIR, STACK_FILE, UNIT_FILE, VALUES_FILE, generating_stack};
use super::path;
use super::reads::{EvalFrame, FrameKind, PathPattern};
use super::terragrunt::Unit;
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

/// A `unit` or `stack` block, with the stack file that it is in.
pub(super) struct StackBlock<'t> {
    pub file: String,
    pub block: &'t Block,
    frame: EvalFrame<'t>,
}

/// The nearest stack's block that generates `dir`.
pub(super) fn block_that_generates<'t>(tree: &'t Tree, dir: &'t str) -> Option<StackBlock<'t>> {
    path::ancestors(dir).skip(1).find_map(|here| {
        let file = path::join(here, STACK_FILE);
        let syntax = tree.syntax(&file)?;
        let frame = EvalFrame::new(tree, here, FrameKind::Unit { unit: here, here, syntax });
        let generates_it = |block: &&Block| {
            let paths = block.value("path").map(|path| frame.scope(None).evaluate(path));
            let is_there =
                |path: &str| [&path::join(here, STACK_DIR), here].iter().any(|top| path::join(top, path) == dir);
            paths.is_some_and(|paths| paths.texts().any(is_there))
        };
        let block = syntax.blocks("unit").chain(syntax.blocks("stack")).find(generates_it)?;
        Some(StackBlock { file, block, frame })
    })
}

impl StackBlock<'_> {
    /// The directory that the block copies, if that is known and not remote.
    pub fn template(&self) -> Option<String> {
        let source = self.frame.scope(None).evaluate(self.block.value("source")?);
        match PathPattern::of(source.exact_text()?, path::parent(&self.file))? {
            PathPattern::Exact(template) => Some(template),
            _ => None,
        }
    }
}

/// The name that the stack in `stack` has for its own unit in `unit`.
pub fn name_in_stack(tree: &Tree, stack: &str, unit: &str) -> Option<String> {
    let found = block_that_generates(tree, unit).filter(|found| path::parent(&found.file) == stack)?;
    Some(found.block.label().to_owned())
}

/// The stacks that have to be generated before the unit in `dir` can read its dependencies, apart from its own.
pub fn upstream_stacks(tree: &Tree, dir: &str) -> BTreeSet<String> {
    let outermost_stack =
        |dir: &str| path::ancestors(dir).filter(|above| tree.is_stack(above)).last().map(str::to_owned);
    let (mut stacks, mut seen, mut waiting) = (BTreeSet::new(), BTreeSet::new(), vec![dir.to_owned()]);
    while let Some(reader) = waiting.pop() {
        for upstream in Unit::in_dir(tree, &reader).unwrap_or_default().dependencies {
            let is_written = tree.is_unit(&upstream) && generating_stack(&upstream).is_none();
            let stack = generating_stack(&upstream).map(str::to_owned).or_else(|| outermost_stack(&upstream));
            stacks.extend(stack.filter(|stack| !is_written && tree.is_stack(stack)));
            waiting.extend(seen.insert(upstream.clone()).then_some(upstream));
        }
    }
    let own = generating_stack(dir).map(str::to_owned).or_else(|| outermost_stack(dir));
    stacks.retain(|stack| Some(stack) != own.as_ref() || !tree.is_generated(&path::join(dir, UNIT_FILE)));
    stacks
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
