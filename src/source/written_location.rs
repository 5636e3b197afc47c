//! Leads from a line of a file that a stack has generated, which git does not have, to the line that a person wrote.

use super::kinds::{AUTOINCLUDE_FILE, STACK_FILE, VALUES_FILE};
use super::path;
use super::stack::{StackBlock, block_that_generates};
use super::tree::Tree;
use crate::hcl::{Attribute, Block, Expr};

/// The most stacks that are followed upwards from a file.
const MAX_NESTING: usize = 20;

/// The file and line in git behind `line` of `file`. A file that no stack has generated is its own origin.
pub fn written_location(tree: &Tree, file: &str, line: usize) -> (String, usize) {
    let step = |(file, line): &(String, usize)| one_step_back(tree, file, *line);
    std::iter::successors(Some((file.to_owned(), line)), step).take(MAX_NESTING).last().unwrap_or_default()
}

fn one_step_back(tree: &Tree, file: &str, line: usize) -> Option<(String, usize)> {
    let dirs = || path::ancestors(path::parent(file)).filter(|_| tree.is_generated(file));
    let Some((dir, found)) = dirs().find_map(|dir| Some((dir, block_that_generates(tree, dir)?))) else {
        let stack = dirs().find(|dir| tree.is_stack(dir) && path::join(dir, STACK_FILE) != file)?;
        return Some(copied_from(tree, file).map_or((path::join(stack, STACK_FILE), 1), |original| (original, line)));
    };
    let in_unit = path::relative(dir, file);
    let StackBlock { file: stack_file, block, .. } = &found;
    let line_in_stack = match in_unit.as_str() {
        VALUES_FILE if block.attribute("values").is_some() => line_of_value(tree.syntax(file)?, line, block),
        AUTOINCLUDE_FILE => block.blocks("autoinclude").next().map(|included| {
            let name = tree.syntax(file).and_then(|generated| attribute_at(generated, line));
            name.and_then(|own| included.attribute(&own.name)).map_or(included.line, |attribute| attribute.line)
        }),
        _ => {
            let in_template = found.template().map(|template| path::join(&template, &in_unit));
            if let Some(original) =
                in_template.filter(|original| tree.exists(original)).or_else(|| copied_from(tree, file))
            {
                return Some((original, line));
            }
            block.attribute("source").map(|source| source.line)
        }
    };
    Some((stack_file.clone(), line_in_stack.unwrap_or(block.line)))
}

/// The file in git that has the name and the text of `file`.
fn copied_from(tree: &Tree, file: &str) -> Option<String> {
    let text = &tree.contents(file)?.text;
    let mut namesakes = tree.files().filter(|other| path::name(other) == path::name(file) && !tree.is_generated(other));
    let is_original =
        |other: &&str| !tree.is_untracked(other) && tree.contents(other).is_some_and(|own| own.text == *text);
    namesakes.find(is_original).map(str::to_owned)
}

/// The top-level attribute of `file` that `line` belongs to.
fn attribute_at(file: &Block, line: usize) -> Option<&Attribute> {
    let above =
        file.attributes.iter().filter(|attribute| attribute.line <= line).max_by_key(|attribute| attribute.line)?;
    let is_in_a_block = file.blocks.iter().any(|block| (above.line..=line).contains(&block.line));
    (!is_in_a_block).then_some(above)
}

/// The line of the stack's `block` that gives the value which stands at `line` of the generated file `values`.
fn line_of_value(values: &Block, line: usize, block: &Block) -> Option<usize> {
    let (name, given) = (&attribute_at(values, line)?.name, block.attribute("values")?);
    let position = match &given.value {
        Expr::Object(members) => members.iter().position(|(key, _)| key.as_text() == Some(name)),
        _ => None,
    };
    let part = position.and_then(|at| given.span.as_ref()?.value.parts.get(at));
    Some(part.map_or(given.line, |part| part.line))
}
