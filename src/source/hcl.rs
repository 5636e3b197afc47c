//! HCL's native syntax, read with hcl-rs.

use compact_str::{CompactString, ToCompactString};
use hcl::edit::Span;
use hcl::edit::expr::{Expression, ObjectKey, Traversal, TraversalOperator};
use hcl::edit::structure::Body;
use hcl::edit::template::{Directive, Element};

use super::syntax::{Attribute, Block, Expr, Lines};

#[derive(Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

pub fn parse(text: &str) -> Result<Block, SyntaxError> {
    let body = hcl::edit::parser::parse_body(text)
        .or_else(|error| hcl::edit::parser::parse_body(&join_continuations(text)).map_err(|_| error))
        .map_err(|error| SyntaxError { line: error.location().line(), message: error.message().to_owned() })?;
    Ok(block(&body, &Lines::of(text), Block::default()))
}

/// hcl-rs refuses a line that starts with an operator in the value of a `for` object, which the
/// engines accept. Offsets stay as they are, and so do line numbers.
fn join_continuations(text: &str) -> String {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let join = |(at, line): (usize, &&str)| {
        let continued = lines.get(at + 1).is_some_and(|next| {
            ["? ", ": ", "&& ", "|| "].iter().any(|operator| next.trim_start().starts_with(operator))
        });
        if continued && !line.contains('#') && !line.contains("//") {
            line.replace(['\r', '\n'], " ")
        } else {
            (*line).to_owned()
        }
    };
    lines.iter().enumerate().map(join).collect()
}

/// A string of the JSON syntax, which is a template.
pub fn template_text(text: &str) -> Expr {
    match text.contains("${").then(|| hcl::edit::parser::parse_template(text)) {
        Some(Ok(parsed)) => template(parsed.iter()),
        _ => Expr::Text(text.to_owned()),
    }
}

fn block(body: &Body, lines: &Lines, header: Block) -> Block {
    let line = |span: Option<std::ops::Range<usize>>| span.map_or(1, |span| lines.at(span.start));
    let attributes = body.attributes().map(|attribute| Attribute {
        name: attribute.key.as_str().into(),
        line: line(attribute.key.span()),
        value: expr(&attribute.value),
    });
    let blocks = body.blocks().map(|nested| {
        let labels = nested.labels.iter().map(|label| label.as_str().into()).collect();
        let header =
            Block { kind: nested.ident.as_str().into(), labels, line: line(nested.ident.span()), ..Block::default() };
        block(&nested.body, lines, header)
    });
    Block { attributes: attributes.collect(), blocks: blocks.collect(), ..header }
}

fn other<'a>(name: impl Into<CompactString>, operands: impl IntoIterator<Item = &'a Expression>) -> Expr {
    Expr::Other(name.into(), operands.into_iter().map(expr).collect())
}

fn expr(expression: &Expression) -> Expr {
    match expression {
        Expression::Null(_) => Expr::Null,
        Expression::Bool(flag) => Expr::Bool(*flag.value()),
        Expression::Number(number) => Expr::Number(number.value().to_compact_string()),
        Expression::String(text) => Expr::Text(text.value().clone()),
        Expression::Array(items) => Expr::List(items.iter().map(expr).collect()),
        Expression::Object(members) => {
            let key = |key: &ObjectKey| match key {
                ObjectKey::Ident(name) => Expr::Text(name.as_str().to_owned()),
                ObjectKey::Expression(key) => expr(key),
            };
            Expr::Object(members.iter().map(|(name, value)| (key(name), expr(value.expr()))).collect())
        }
        Expression::StringTemplate(parts) => template(parts.iter()),
        Expression::HeredocTemplate(heredoc) => template(heredoc.template.iter()),
        Expression::Parenthesis(inner) => expr(inner.inner()),
        Expression::Variable(name) => Expr::Reference(vec![name.as_str().into()]),
        Expression::Conditional(choice) => other("?", [&choice.cond_expr, &choice.true_expr, &choice.false_expr]),
        Expression::FuncCall(call) => Expr::Call(call.name.name.as_str().into(), call.args.iter().map(expr).collect()),
        Expression::Traversal(traversal) => traverse(traversal),
        Expression::UnaryOp(operation) => other(operation.operator.as_str(), [&operation.expr]),
        Expression::BinaryOp(operation) => {
            other(operation.operator.as_str(), [&operation.lhs_expr, &operation.rhs_expr])
        }
        Expression::ForExpr(each) => {
            let optional = each.key_expr.iter().chain(each.cond.as_ref().map(|cond| &cond.expr));
            other("for", [&each.intro.collection_expr, &each.value_expr].into_iter().chain(optional))
        }
    }
}

fn traverse(traversal: &Traversal) -> Expr {
    let mut start = expr(&traversal.expr);
    let mut rest = Vec::new();
    for operator in &traversal.operators {
        match (operator.value(), &mut start) {
            (TraversalOperator::GetAttr(name), Expr::Reference(names)) if rest.is_empty() => {
                names.push(name.as_str().into())
            }
            (TraversalOperator::GetAttr(name), _) => rest.push(Expr::Other(name.as_str().into(), Vec::new())),
            (TraversalOperator::Index(index), _) => rest.push(expr(index)),
            (TraversalOperator::LegacyIndex(index), _) => rest.push(Expr::Number(index.value().to_compact_string())),
            (TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_), _) => {
                rest.push(Expr::Other("*".into(), Vec::new()))
            }
        }
    }
    if rest.is_empty() { start } else { Expr::Other(".".into(), [vec![start], rest].concat()) }
}

fn template<'a>(elements: impl Iterator<Item = &'a Element>) -> Expr {
    let part = |element: &Element| match element {
        Element::Literal(text) => Expr::Text(text.value().clone()),
        Element::Interpolation(interpolation) => expr(&interpolation.expr),
        Element::Directive(directive) => match directive.as_ref() {
            Directive::If(choice) => {
                let branches = [&choice.if_expr.template]
                    .into_iter()
                    .chain(choice.else_expr.as_ref().map(|branch| &branch.template));
                let operands =
                    [expr(&choice.if_expr.cond_expr)].into_iter().chain(branches.map(|branch| template(branch.iter())));
                Expr::Other("if".into(), operands.collect())
            }
            Directive::For(each) => Expr::Other(
                "for".into(),
                vec![expr(&each.for_expr.collection_expr), template(each.for_expr.template.iter())],
            ),
        },
    };
    match <[Expr; 1]>::try_from(elements.map(part).collect::<Vec<_>>()) {
        Ok([only]) => only,
        Err(parts) => Expr::Template(parts),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_conditional_may_span_lines_in_a_for_object() {
        let file = super::parse("a = {\n  for k, v in var.m : k =>\n  local.c\n  ? 1\n  : 2\n}\nb = 1\n").unwrap();
        assert_eq!(file.attribute("b").unwrap().line, 7);
    }
}
