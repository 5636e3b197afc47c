//! Edits the text of a file by the spans in its syntax tree. Comments, plain strings and line numbers stay as they are.

use std::ops::Range;

use hcl::edit::expr::FuncCall;
use hcl::edit::visit::{self, Visit};
use hcl::edit::{Span, parser};
use serde_json::value::RawValue;

use super::json::string_literals;
use super::native::template_text;
use super::resolve::ResolvedReference;
use super::syntax::Block;

/// Replaces a range of a text. An empty range inserts.
pub struct TextEdit {
    pub bytes: Range<usize>,
    pub replacement: String,
}

impl TextEdit {
    pub fn insert(offset: usize, text: impl Into<String>) -> Self {
        Self { bytes: offset..offset, replacement: text.into() }
    }
}

/// Applies edits that do not overlap. Insertions at the same offset keep their order.
pub fn apply_edits(text: &str, mut edits: Vec<TextEdit>) -> String {
    edits.sort_by_key(|edit| (edit.bytes.start, edit.bytes.end));
    let (mut edited, mut copied_to) = (String::new(), 0);
    for TextEdit { bytes, replacement } in edits {
        edited += &text[copied_to..bytes.start];
        edited += &replacement;
        copied_to = bytes.end;
    }
    edited + &text[copied_to..]
}

/// Collects the edits that `rewrite` asks for at each reference of the file `name`, whose text parses as `syntax`.
pub fn reference_edits(
    name: &str,
    text: &str,
    syntax: &Block,
    rewrite: &dyn Fn(ResolvedReference<'_>) -> Vec<TextEdit>,
) -> Vec<TextEdit> {
    if !name.ends_with(".json") {
        return syntax.references().into_iter().flat_map(rewrite).collect();
    }
    // In JSON, references stand inside strings that have escapes. So each string is decoded, edited and encoded again.
    let edit_string = |literal: &str| {
        let template: String = serde_json::from_str(literal).ok()?;
        let edits = Vec::from_iter(template_text(&template).references().into_iter().flat_map(rewrite));
        let start = literal.as_ptr().addr() - text.as_ptr().addr();
        (!edits.is_empty()).then(|| TextEdit {
            bytes: start..start + literal.len(),
            replacement: serde_json::Value::from(apply_edits(&template, edits)).to_string(),
        })
    };
    let literals = serde_json::from_str::<&RawValue>(text).map(string_literals).unwrap_or_default();
    literals.into_iter().filter_map(edit_string).collect()
}

/// The span of the first argument in each call of a function whose name passes `test`, or `None` if `text` does not
/// parse.
pub fn first_arguments(text: &str, test: fn(&str) -> bool) -> Option<Vec<Range<usize>>> {
    struct CallFinder {
        test: fn(&str) -> bool,
        spans: Vec<Range<usize>>,
    }
    impl Visit for CallFinder {
        fn visit_func_call(&mut self, call: &FuncCall) {
            if (self.test)(&call.name.name) {
                self.spans.extend(call.args.iter().next().and_then(Span::span));
            }
            visit::visit_func_call(self, call);
        }
    }
    let mut finder = CallFinder { test, spans: Vec::new() };
    finder.visit_body(&parser::parse_body(text).ok()?);
    Some(finder.spans)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hcl::{Referent, parse, parse_json};

    /// Replaces each `local.old` with `var.new`.
    fn renamed(name: &str, text: &str) -> String {
        let syntax = if name.ends_with(".json") { parse_json(text) } else { parse(text) }.unwrap();
        let rename = |resolved: ResolvedReference<'_>| match resolved.referent {
            Referent::Local("old") => {
                vec![TextEdit { bytes: resolved.reference.span(1), replacement: "var.new".into() }]
            }
            _ => Vec::new(),
        };
        apply_edits(text, reference_edits(name, text, &syntax, &rename))
    }

    #[test]
    fn a_reference_is_replaced_wherever_it_stands() {
        let places = [
            "a = @",
            "a = @.b[@].c # é\r\nb = -@ + (@)\r\n",
            "a = !@.b ? @[*].c : @.*.d",
            "a = \"é ${@} \\\" ${~ f(@...) ~} %{ if @ }${@}%{ else }${@}%{ endif }\"",
            "a = <<-E\n    é\n      ${@.b}\n    %{ for x in @ ~}\n    ${x}${@}\n    %{ endfor }\n  E\nb = @\n",
            "a = { (@) = @, k = 1, k = @, j = { i = 1, i = @ }, k = @ }\nb = @",
            "a = {\n  for k, v in @ : k =>\n  @\n  ? @\n  : 2 if @\n}\n",
            "b \"c\" {\n  d { a = [ /* x */ @ /* y */ , (\n@\n  .e) ] }\n}\n",
        ];
        for place in places {
            for spelling in ["local.old", "local[\"old\"]", "local . old"] {
                assert_eq!(renamed("main.tf", &place.replace('@', spelling)), place.replace('@', "var.new"));
            }
        }
    }

    #[test]
    fn text_that_only_looks_like_a_reference_stays() {
        let text = "# local.old\na = [\"local.old\", \"$${local.old}\", local.older, x.local.old, [for local in y : local.old]]\n";
        assert_eq!(renamed("main.tf", text), text);
    }

    #[test]
    fn a_reference_in_json_is_replaced_among_escapes() {
        let text = |reference: &str| {
            format!(
                "{{\n \"locals\": [{{ \"a\": [\"\\\"é\\n${{{reference}}}\", 1], \"b\": \"local.old\", \"${{{reference}}}\": 2 }}]\n}}"
            )
        };
        assert_eq!(renamed("main.tf.json", &text("local[\\\"old\\\"]")), text("var.new"));
    }
}
