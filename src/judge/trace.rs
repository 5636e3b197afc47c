//! Follows an argument back through locals, variables and module calls.

use std::collections::HashSet;

use crate::source::{Attribute, Declared, Expr, Module};
use crate::text::code;

/// Something that an argument's value comes from, in the module `depth` calls below the root.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Link<'a> {
    Local(usize, &'a str),
    Variable(usize, &'a str),
    /// `count` or `for_each` of the resource, or of the call made at that depth.
    Repetition(usize, &'a str),
}

fn module<'a>(declared: &Declared<'a>, depth: usize) -> &'a Module<'a> {
    declared.callers.get(depth).map_or(declared.module, |(module, ..)| module)
}

/// Where a link is written, and the depth of the module that it is written in.
fn written<'a>(declared: &Declared<'a>, link: Link<'_>) -> Option<(&'a str, &'a Attribute, usize)> {
    let in_call = |depth: usize, name| {
        let (_, file, call) = declared.callers.get(depth)?;
        Some((*file, call.attribute(name)?, depth))
    };
    match link {
        Link::Local(depth, name) => module(declared, depth).local(name).map(|(file, local)| (file, local, depth)),
        Link::Repetition(depth, name) if depth < declared.callers.len() => in_call(depth, name),
        Link::Repetition(depth, name) => declared.attribute(name).map(|(file, attribute)| (file, attribute, depth)),
        Link::Variable(depth, name) => depth.checked_sub(1).and_then(|above| in_call(above, name)).or_else(|| {
            let blocks = module(declared, depth).named("variable", &[name]);
            blocks.iter().find_map(|(file, block)| Some((*file, block.attribute("default")?, depth)))
        }),
    }
}

/// The expression behind a link, and the depth of its module.
fn follow<'a>(declared: &Declared<'a>, link: Link<'_>) -> Option<(&'a Expr, usize)> {
    written(declared, link).map(|(_, attribute, depth)| (&attribute.value, depth))
}

/// Everything that the argument `name` is made from, nearest first.
fn links<'a>(declared: &Declared<'a>, name: &str) -> Vec<Link<'a>> {
    let mut queue: std::collections::VecDeque<_> =
        declared.expressions(name).into_iter().map(|expr| (expr, declared.callers.len())).collect();
    let (mut links, mut seen) = (Vec::new(), HashSet::new());
    while let Some((expr, depth)) = queue.pop_front() {
        for reference in expr.references() {
            let link = match (reference[0].as_str(), reference.get(1)) {
                ("local", Some(name)) => Link::Local(depth, name),
                ("var", Some(name)) => Link::Variable(depth, name),
                ("each", _) => Link::Repetition(depth, "for_each"),
                ("count", _) => Link::Repetition(depth, "count"),
                _ => continue,
            };
            if seen.insert(link) {
                links.push(link);
                queue.extend(follow(declared, link));
            }
        }
    }
    links
}

/// The argument's own expressions, and all those that it is made from.
pub fn expressions<'a>(declared: &Declared<'a>, name: &str) -> Vec<&'a Expr> {
    let behind = links(declared, name).into_iter().filter_map(|link| Some(follow(declared, link)?.0));
    declared.expressions(name).into_iter().chain(behind).collect()
}

/// The first of `functions` that the argument's value passes through.
pub fn calls<'f>(declared: &Declared<'_>, name: &str, functions: &[&'f str]) -> Option<&'f str> {
    let expressions = expressions(declared, name);
    let called = |function: &&str| {
        expressions.iter().any(|expr| expr.any(|part| matches!(part, Expr::Call(name, _) if name == function)))
    };
    functions.iter().copied().find(called)
}

/// Names the edit that reaches an argument from outside its block. `given_changed` says whether a
/// root variable was given another value. With names in `among`, only those count.
pub fn edit_behind(
    base: &Declared<'_>,
    head: &Declared<'_>,
    name: &str,
    given_changed: &dyn Fn(&str) -> bool,
    among: &[&str],
) -> Option<String> {
    if base.callers.len() != head.callers.len() {
        return None;
    }
    let edited = |link: &Link<'_>| match link {
        Link::Local(_, name) | Link::Variable(_, name) if !among.is_empty() && !among.contains(name) => false,
        Link::Variable(0, name) if given_changed(name) => true,
        _ => follow(base, *link).map(|(expr, _)| expr) != follow(head, *link).map(|(expr, _)| expr),
    };
    let inside = |depth: usize| {
        let path: Vec<_> =
            head.callers[..depth].iter().map(|(_, _, call)| format!("module.{}", call.label())).collect();
        if path.is_empty() { String::new() } else { format!(" of {}", code(&path.join("."))) }
    };
    Some(match links(head, name).into_iter().find(edited)? {
        Link::Local(depth, name) => code(&format!("local.{name}")) + &inside(depth),
        Link::Variable(depth, name) => code(&format!("var.{name}")) + &inside(depth),
        Link::Repetition(depth, name) => {
            code(name) + &if depth < head.callers.len() { inside(depth + 1) } else { String::new() }
        }
    })
}
