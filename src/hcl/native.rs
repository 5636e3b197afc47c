//! Parses HCL's native syntax with hcl-rs, and converts the result into the types of `syntax`.

use std::borrow::Cow;

use compact_str::{CompactString, ToCompactString};
use hcl::edit::Span;
use hcl::edit::expr::{Expression, FuncCall, ObjectKey, Traversal, TraversalOperator};
use hcl::edit::parser;
use hcl::edit::structure::Body;
use hcl::edit::template::{Directive, Element};

use super::syntax::{Attribute, Block, Expr, For, LineIndex};

/// The most repeated object keys to work around in one file. Each repeated key costs another pass over the file.
const MAX_REPEATED_KEYS: usize = 200;

#[derive(Debug)]
pub struct SyntaxError {
    pub line: usize,
    pub message: String,
}

/// Parses a whole file into a block without a kind or labels.
pub fn parse(text: &str) -> Result<Block, SyntaxError> {
    let mut text = Cow::Borrowed(text);
    let mut repeated_keys = 0;
    loop {
        match parse_body(&text) {
            Ok(body) => return Ok(convert_block(&body, &LineIndex::of(&text), Block::default())),
            // The engines let an object repeat a key, but hcl-rs does not. So the key is made unique by turning it into
            // a conditional, which `object_key` removes again.
            Err(error) if is_repeated_key(&error) && repeated_keys < MAX_REPEATED_KEYS => {
                repeated_keys += 1;
                text.to_mut().insert_str(error.location().offset(), &format!("{repeated_keys} ? null : "));
            }
            Err(error) => {
                return Err(SyntaxError { line: error.location().line(), message: error.message().to_owned() });
            }
        }
    }
}

/// Parses `text`, and after a syntax error tries again with continuation lines joined.
fn parse_body(text: &str) -> Result<Body, parser::Error> {
    match parser::parse_body(text) {
        Err(error) if !is_repeated_key(&error) => parser::parse_body(&join_continuations(text))
            .map_err(|later| if is_repeated_key(&later) { later } else { error }),
        parsed => parsed,
    }
}

fn is_repeated_key(error: &parser::Error) -> bool {
    error.message().contains("redefined object key")
}

/// Converts an object's key, and removes the conditional that `parse` puts around a repeated key.
fn object_key(key: &ObjectKey) -> Expr {
    match key {
        ObjectKey::Ident(name) => Expr::Text(name.as_str().to_owned()),
        ObjectKey::Expression(Expression::Conditional(wrapped)) if wrapped.cond_expr.is_number() => {
            let key = &wrapped.false_expr;
            key.as_variable().map_or_else(|| convert_expr(key), |name| Expr::Text(name.as_str().to_owned()))
        }
        ObjectKey::Expression(key) => convert_expr(key),
    }
}

/// Joins each line that starts with an operator to the line before. hcl-rs refuses such a line in the value of a `for`
/// object, although the engines accept it. Byte offsets stay the same, so line numbers can still be found.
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

/// Parses a template file, or a string of the JSON syntax.
pub fn template_text(text: &str) -> Expr {
    if !text.contains("${") && !text.contains("%{") {
        return Expr::Text(text.to_owned());
    }
    parser::parse_template(text)
        .map_or_else(|_| Expr::Unparsed(text.to_owned()), |parsed| convert_template(parsed.iter()))
}

/// Fills `header`, which has the block's kind, labels and line, with the contents of `body`.
fn convert_block(body: &Body, lines: &LineIndex, header: Block) -> Block {
    let line = |span: Option<std::ops::Range<usize>>| span.map_or(1, |span| lines.at(span.start));
    let attributes = body.attributes().map(|attribute| Attribute {
        name: attribute.key.as_str().into(),
        line: line(attribute.key.span()),
        value: convert_expr(&attribute.value),
    });
    let blocks = body.blocks().map(|nested| {
        let labels = nested.labels.iter().map(|label| label.as_str().into()).collect();
        let header =
            Block { kind: nested.ident.as_str().into(), labels, line: line(nested.ident.span()), ..Block::default() };
        convert_block(&nested.body, lines, header)
    });
    Block { attributes: attributes.collect(), blocks: blocks.collect(), ..header }
}

/// Builds an `Expr::Other` from an operator's name and its operands.
fn other_expr<'a>(name: impl Into<CompactString>, operands: impl IntoIterator<Item = &'a Expression>) -> Expr {
    Expr::Other(name.into(), operands.into_iter().map(convert_expr).collect())
}

fn convert_expr(expression: &Expression) -> Expr {
    match expression {
        Expression::Null(_) => Expr::Null,
        Expression::Bool(flag) => Expr::Bool(*flag.value()),
        Expression::Number(number) => Expr::Number(number.value().to_compact_string()),
        Expression::String(text) => Expr::Text(text.value().clone()),
        Expression::Array(items) => Expr::List(items.iter().map(convert_expr).collect()),
        Expression::Object(members) => {
            Expr::Object(members.iter().map(|(key, value)| (object_key(key), convert_expr(value.expr()))).collect())
        }
        Expression::StringTemplate(parts) => convert_template(parts.iter()),
        Expression::HeredocTemplate(heredoc) => convert_template(heredoc.template.iter()),
        Expression::Parenthesis(inner) => convert_expr(inner.inner()),
        Expression::Variable(name) => Expr::Reference(vec![name.as_str().into()]),
        Expression::Conditional(choice) => other_expr("?", [&choice.cond_expr, &choice.true_expr, &choice.false_expr]),
        Expression::FuncCall(written) => convert_call(written),
        Expression::Traversal(traversal) => convert_traversal(traversal),
        Expression::UnaryOp(operation) => other_expr(operation.operator.as_str(), [&operation.expr]),
        Expression::BinaryOp(operation) => {
            other_expr(operation.operator.as_str(), [&operation.lhs_expr, &operation.rhs_expr])
        }
        Expression::ForExpr(each) => Expr::For(Box::new(For {
            key_name: each.intro.key_var.as_ref().map(|name| name.as_str().into()),
            value_name: each.intro.value_var.as_str().into(),
            collection: convert_expr(&each.intro.collection_expr),
            key: each.key_expr.as_ref().map(convert_expr),
            value: convert_expr(&each.value_expr),
            condition: each.cond.as_ref().map(|condition| convert_expr(&condition.expr)),
            is_grouped: each.grouping,
        })),
    }
}

fn convert_call(call: &FuncCall) -> Expr {
    let mut arguments: Vec<Expr> = call.args.iter().map(convert_expr).collect();
    if call.args.expand_final() {
        let expanded = Vec::from_iter(arguments.pop());
        arguments.push(Expr::Other("...".into(), expanded));
    }
    Expr::Call(call.name.name.as_str().into(), arguments)
}

/// Converts a traversal. Leading attribute names join the reference, so `a.b[0].c` becomes the operator `.` with the
/// operands `a.b`, `0` and `c`.
fn convert_traversal(traversal: &Traversal) -> Expr {
    let mut start = convert_expr(&traversal.expr);
    let mut rest = Vec::new();
    for operator in &traversal.operators {
        match (operator.value(), &mut start) {
            (TraversalOperator::GetAttr(name), Expr::Reference(names)) if rest.is_empty() => {
                names.push(name.as_str().into())
            }
            (TraversalOperator::GetAttr(name), _) => rest.push(Expr::Other(name.as_str().into(), Vec::new())),
            (TraversalOperator::Index(index), _) => rest.push(convert_expr(index)),
            (TraversalOperator::LegacyIndex(index), _) => rest.push(Expr::Number(index.value().to_compact_string())),
            (TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_), _) => {
                rest.push(Expr::Other("*".into(), Vec::new()))
            }
        }
    }
    if rest.is_empty() { start } else { Expr::Other(".".into(), [vec![start], rest].concat()) }
}

/// Converts a template. A template with one part, such as `"${var.a}"`, becomes that part.
fn convert_template<'a>(elements: impl Iterator<Item = &'a Element>) -> Expr {
    let part = |element: &Element| match element {
        Element::Literal(text) => Expr::Text(text.value().clone()),
        Element::Interpolation(interpolation) => convert_expr(&interpolation.expr),
        Element::Directive(written) => convert_directive(written),
    };
    match <[Expr; 1]>::try_from(elements.map(part).collect::<Vec<_>>()) {
        Ok([only]) => only,
        Err(parts) => Expr::Template(parts),
    }
}

/// Converts `%{ if }` or `%{ for }` into an expression that gives the same text.
fn convert_directive(directive: &Directive) -> Expr {
    let no_text = Expr::Text(String::new());
    match directive {
        Directive::If(choice) => {
            let otherwise =
                choice.else_expr.as_ref().map_or(no_text, |branch| convert_template(branch.template.iter()));
            let operands = vec![
                convert_expr(&choice.if_expr.cond_expr),
                convert_template(choice.if_expr.template.iter()),
                otherwise,
            ];
            Expr::Other("?".into(), operands)
        }
        Directive::For(each) => {
            let each = For {
                key_name: each.for_expr.key_var.as_ref().map(|name| name.as_str().into()),
                value_name: each.for_expr.value_var.as_str().into(),
                collection: convert_expr(&each.for_expr.collection_expr),
                key: None,
                value: convert_template(each.for_expr.template.iter()),
                condition: None,
                is_grouped: false,
            };
            Expr::Call("join".into(), vec![no_text, Expr::For(Box::new(each))])
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_last_of_a_repeated_key_counts() {
        let text = "a = {\n  k-1 = \"x\"\n  k-1 = \"é\"\n  k-1 : \"z\", \"q\" = 1, \"q\" = \"2\"\n}\nb = \"${f({ c = 1, c = 2 })}\"\n";
        let file = super::parse(text).unwrap();
        let member = |name| file.value("a").unwrap().member(name).unwrap().as_text();
        assert_eq!((member("k-1"), member("q"), file.attribute("b").unwrap().line), (Some("z"), Some("2"), 6));
    }

    #[test]
    fn a_conditional_may_span_lines_in_a_for_object() {
        let file = super::parse("a = {\n  for k, v in var.m : k =>\n  local.c\n  ? 1\n  : 2\n}\nb = 1\n").unwrap();
        assert_eq!(file.attribute("b").unwrap().line, 7);
    }
}
