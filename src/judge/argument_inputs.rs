//! Follows one argument of a resource back through locals, variables and module calls, to see which expressions feed
//! it. Unlike `edits`, this module stops at references to other resources.

use std::collections::HashSet;

use crate::hcl::{Attribute, Expr, Referent};
use crate::source::{Module, ResourceDeclaration};
use crate::text::code;

/// Something that an argument's value comes from. The number is the depth of its module, counted in module calls from
/// the root.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum ArgumentInput<'a> {
    Local(usize, &'a str),
    Variable(usize, &'a str),
    /// The `count` or `for_each` of the module call made at that depth, or of the resource itself at the deepest level.
    Repetition(usize, &'a str),
}

/// The module at `depth` on the way from the root to the declared resource.
fn module_at<'a>(declared: &ResourceDeclaration<'a>, depth: usize) -> &'a Module<'a> {
    declared.callers.get(depth).map_or(declared.module, |(module, ..)| module)
}

/// The file and the attribute that give `input` its value, and the depth of the module that holds the attribute.
fn definition<'a>(
    declared: &ResourceDeclaration<'a>,
    input: ArgumentInput<'_>,
) -> Option<(&'a str, &'a Attribute, usize)> {
    let in_call = |depth: usize, name| {
        let (_, file, call) = declared.callers.get(depth)?;
        Some((*file, call.attribute(name)?, depth))
    };
    match input {
        ArgumentInput::Local(depth, name) => {
            module_at(declared, depth).local(name).map(|(file, local)| (file, local, depth))
        }
        ArgumentInput::Repetition(depth, name) if depth < declared.callers.len() => in_call(depth, name),
        ArgumentInput::Repetition(depth, name) => {
            declared.attribute(name).map(|(file, attribute)| (file, attribute, depth))
        }
        ArgumentInput::Variable(depth, name) => {
            depth.checked_sub(1).and_then(|above| in_call(above, name)).or_else(|| {
                let blocks = module_at(declared, depth).blocks_named("variable", &[name]);
                blocks.iter().find_map(|(file, block)| Some((*file, block.attribute("default")?, depth)))
            })
        }
    }
}

/// The expression that gives `input` its value, and the depth of the expression's module.
fn expression_of<'a>(declared: &ResourceDeclaration<'a>, input: ArgumentInput<'_>) -> Option<(&'a Expr, usize)> {
    definition(declared, input).map(|(_, attribute, depth)| (&attribute.value, depth))
}

/// Every local, variable and repetition that feeds the argument `name`, nearest first.
fn inputs<'a>(declared: &ResourceDeclaration<'a>, name: &str) -> Vec<ArgumentInput<'a>> {
    let mut queue: std::collections::VecDeque<_> =
        declared.expressions(name).into_iter().map(|expr| (expr, declared.callers.len())).collect();
    let (mut inputs, mut seen) = (Vec::new(), HashSet::new());
    while let Some((expr, depth)) = queue.pop_front() {
        for used in expr.references() {
            let input = match used.referent {
                Referent::Local(name) => ArgumentInput::Local(depth, name),
                Referent::Variable(name) => ArgumentInput::Variable(depth, name),
                Referent::Each => ArgumentInput::Repetition(depth, "for_each"),
                Referent::CountIndex => ArgumentInput::Repetition(depth, "count"),
                _ => continue,
            };
            if seen.insert(input) {
                inputs.push(input);
                queue.extend(expression_of(declared, input));
            }
        }
    }
    inputs
}

/// The expressions of the argument `name`, followed by all the expressions that feed them.
pub fn expressions<'a>(declared: &ResourceDeclaration<'a>, name: &str) -> Vec<&'a Expr> {
    let behind = inputs(declared, name).into_iter().filter_map(|input| Some(expression_of(declared, input)?.0));
    declared.expressions(name).into_iter().chain(behind).collect()
}

/// The first of `functions` that the argument's value passes through.
pub fn first_function_used<'f>(
    declared: &ResourceDeclaration<'_>,
    name: &str,
    functions: &[&'f str],
) -> Option<&'f str> {
    let expressions = expressions(declared, name);
    let called = |function: &&str| {
        expressions.iter().any(|expr| expr.any(|part| matches!(part, Expr::Call(name, _) if name == function)))
    };
    functions.iter().copied().find(called)
}

/// Names the nearest edited local, variable or repetition that feeds the argument `name`, such as "`var.size` of
/// `module.db`".
///
/// `root_variable_changed` says whether a root variable was given another value. If `only_names` is not empty, only the
/// locals and variables that it lists count.
pub fn edit_behind(
    base: &ResourceDeclaration<'_>,
    head: &ResourceDeclaration<'_>,
    name: &str,
    root_variable_changed: &dyn Fn(&str) -> bool,
    only_names: &[&str],
) -> Option<String> {
    if base.callers.len() != head.callers.len() {
        return None;
    }
    let is_edited = |input: &ArgumentInput<'_>| match input {
        ArgumentInput::Local(_, name) | ArgumentInput::Variable(_, name)
            if !only_names.is_empty() && !only_names.contains(name) =>
        {
            false
        }
        ArgumentInput::Variable(0, name) if root_variable_changed(name) => true,
        _ => expression_of(base, *input).map(|(expr, _)| expr) != expression_of(head, *input).map(|(expr, _)| expr),
    };
    let module_suffix = |depth: usize| {
        let path: Vec<_> =
            head.callers[..depth].iter().map(|(_, _, call)| format!("module.{}", call.label())).collect();
        if path.is_empty() { String::new() } else { format!(" of {}", code(&path.join("."))) }
    };
    Some(match inputs(head, name).into_iter().find(is_edited)? {
        ArgumentInput::Local(depth, name) => code(&format!("local.{name}")) + &module_suffix(depth),
        ArgumentInput::Variable(depth, name) => code(&format!("var.{name}")) + &module_suffix(depth),
        ArgumentInput::Repetition(depth, name) => {
            code(name) + &if depth < head.callers.len() { module_suffix(depth + 1) } else { String::new() }
        }
    })
}
