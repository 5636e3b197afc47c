//! Finds the source text and the line of a part of an attribute. The syntax tree keeps neither, so the file is parsed
//! again.

use hcl::edit::Span;
use hcl::edit::expr::Expression;
use hcl::edit::parser;
use hcl::edit::structure::Body;

use super::differences::SyntaxPart;
use crate::hcl::LineIndex;

/// A part of a file exactly as it is written, and the line on which it starts.
pub struct SourceSnippet<'t> {
    pub line: usize,
    /// The source text, which can hold a secret. It is empty for a block, and for any part of a JSON file.
    pub text: &'t str,
}

/// A file that was parsed with its byte offsets kept.
pub struct ParsedFile<'t> {
    text: &'t str,
    lines: LineIndex,
    body: Body,
}

impl<'t> ParsedFile<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { text, lines: LineIndex::of(text), body: parser::parse_body(text).unwrap_or_default() }
    }

    /// Finds the text and line of `part`. If the text cannot be found, the line is the attribute's.
    pub fn snippet(&self, part: &SyntaxPart<'_>) -> SourceSnippet<'t> {
        let (attribute, route) = match part {
            SyntaxPart::Block(block) => return SourceSnippet { line: block.line, text: "" },
            SyntaxPart::Value { attribute, route, .. } => (attribute, route),
        };
        let value = self.find(&self.body, &attribute.name, attribute.line);
        match value.and_then(|value| route.iter().try_fold(value, |outer, at| child(outer, *at))?.span()) {
            Some(span) => {
                SourceSnippet { line: self.lines.at(span.start), text: self.text.get(span).unwrap_or_default() }
            }
            None => SourceSnippet { line: attribute.line, text: "" },
        }
    }

    /// The value of the attribute `name` that starts on `line`, at any depth in `body`.
    fn find<'b>(&self, body: &'b Body, name: &str, line: usize) -> Option<&'b Expression> {
        let is_on_line =
            |span: Option<std::ops::Range<usize>>| span.is_some_and(|span| self.lines.at(span.start) == line);
        let own =
            body.attributes().find(|attribute| attribute.key.as_str() == name && is_on_line(attribute.key.span()));
        own.map(|attribute| &attribute.value)
            .or_else(|| body.blocks().find_map(|block| self.find(&block.body, name, line)))
    }
}

/// The list element, object value or function argument at index `at`.
fn child(outer: &Expression, at: usize) -> Option<&Expression> {
    match outer {
        Expression::Array(items) => items.get(at),
        Expression::Object(members) => members.iter().nth(at).map(|(_, value)| value.expr()),
        Expression::FuncCall(call) => call.args.get(at),
        Expression::Parenthesis(inner) => child(inner.inner(), at),
        _ => None,
    }
}

/// How many lines of `new` come before the first line that differs from `old`. The last line is never counted.
pub fn common_leading_lines(old: &str, new: &str) -> usize {
    let alike = old.lines().zip(new.lines()).take_while(|(old, new)| old.trim() == new.trim()).count();
    alike.min(new.lines().count().saturating_sub(1))
}
