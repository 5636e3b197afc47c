//! Turns the report's Markdown into one self-contained HTML page.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

use comrak::adapters::{SyntaxHighlightMeta, SyntaxHighlighterAdapter};
use comrak::options::Plugins;

pub fn html_page(markdown: &str) -> String {
    let mut options = comrak::Options::default();
    options.extension.table = true;
    // Raw HTML is allowed because the only HTML in the Markdown is plangate's own: `details`, `summary` and `br`.
    options.render.r#unsafe = true;
    let mut plugins = Plugins::default();
    plugins.render.codefence_syntax_highlighter = Some(&DiffColours);
    let body = comrak::markdown_to_html_with_plugins(markdown, &options, &plugins);
    include_str!("page.html").replacen("{body}", &body, 1)
}

/// Gives each line of a `diff` code block a CSS class by its first character.
struct DiffColours;

impl SyntaxHighlighterAdapter for DiffColours {
    fn write_highlighted(&self, out: &mut dyn Write, block: &SyntaxHighlightMeta<'_>) -> fmt::Result {
        for line in block.code.lines() {
            let class = match line.bytes().next() {
                _ if block.lang != "diff" => "plain",
                Some(b'+') => "add",
                Some(b'-') => "remove",
                Some(b'!') => "change",
                Some(b'@') => "title",
                Some(b'#') => "note",
                _ => "plain",
            };
            write!(out, "<span class=\"{class}\">")?;
            comrak::html::escape(out, line)?;
            out.write_str("\n</span>")?;
        }
        Ok(())
    }

    fn write_pre_tag(
        &self,
        out: &mut dyn Write,
        _: &SyntaxHighlightMeta<'_>,
        _: BTreeMap<&str, Cow<'_, str>>,
    ) -> fmt::Result {
        out.write_str("<pre>")
    }

    fn write_code_tag(
        &self,
        out: &mut dyn Write,
        _: &SyntaxHighlightMeta<'_>,
        _: BTreeMap<&str, Cow<'_, str>>,
    ) -> fmt::Result {
        out.write_str("<code>")
    }
}
