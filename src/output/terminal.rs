//! Writes a document for a terminal. Colours are always written, and the output stream strips them where they are not
//! wanted.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::document::{Cell, DocumentBlock, Inline, Line, Tone};
use crate::text::{Span, escape_unprintable, spans};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub fn write(blocks: &[DocumentBlock<'_>]) -> String {
    let mut out = String::new();
    write_all(&mut out, blocks);
    out.pop();
    out
}

fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

fn write_all(out: &mut String, blocks: &[DocumentBlock<'_>]) {
    for block in blocks {
        let lines: Vec<String> = match block {
            DocumentBlock::Heading(tone, title) => {
                let colour = match tone {
                    Tone::Good => AnsiColor::Green,
                    Tone::Bad => AnsiColor::Red,
                    Tone::Unsure => AnsiColor::Yellow,
                };
                vec![paint(colour.on_default().bold(), title)]
            }
            DocumentBlock::Paragraph(inlines) => vec![line(inlines)],
            DocumentBlock::Bullets(items) => items.iter().map(|item| format!("• {}", line(item))).collect(),
            DocumentBlock::Table([_, _], rows) => rows.iter().flat_map(|cells| stacked(cells)).collect(),
            DocumentBlock::Table(header, rows) => aligned(header, rows),
            DocumentBlock::Code("diff", lines) => lines.iter().map(|line| paint(diff_style(line), line)).collect(),
            DocumentBlock::Code(_, lines) => {
                lines.iter().map(|line| format!("  {line}").trim_end().to_owned()).collect()
            }
            DocumentBlock::Fold { title, blocks, .. } => {
                let _ = writeln!(out, "{}\n", paint(BOLD.underline(), title));
                write_all(out, blocks);
                continue;
            }
        };
        lines.iter().for_each(|line| out.extend([line, "\n"]));
        out.push('\n');
    }
}

fn diff_style(line: &str) -> Style {
    match line.bytes().next() {
        Some(b'+') => AnsiColor::Green.on_default(),
        Some(b'-') => AnsiColor::Red.on_default(),
        Some(b'!') => AnsiColor::Yellow.on_default(),
        Some(b'@') => BOLD,
        Some(b'#') => DIM,
        _ => Style::new(),
    }
}

/// A row of a two-column table as a bullet, since two wide columns read better one above the other.
fn stacked(cells: &[Cell]) -> Vec<String> {
    let lines = cells.iter().flatten().enumerate();
    lines.map(|(at, inlines)| format!("{}{}", if at == 0 { "• " } else { "    " }, line(inlines))).collect()
}

/// A table with its columns padded to equal width.
fn aligned(header: &[&str], rows: &[Vec<Cell>]) -> Vec<String> {
    let cell = |lines: &Cell| lines.iter().map(line).collect::<Vec<_>>().join(" ");
    let mut table: Vec<Vec<String>> = vec![header.iter().map(|title| paint(DIM, title)).collect()];
    table.extend(rows.iter().map(|cells| cells.iter().map(cell).collect()));
    let width = |text: &String| anstream::adapter::strip_str(text).map(|part| part.chars().count()).sum::<usize>();
    let widths: Vec<usize> =
        (0..header.len()).map(|at| table.iter().map(|row| width(&row[at])).max().unwrap_or(0)).collect();
    let padded = |row: &Vec<String>| {
        row.iter()
            .zip(&widths)
            .map(|(text, room)| format!("  {text}{}", " ".repeat(room - width(text))))
            .collect::<String>()
    };
    table.iter().map(|row| format!("│{}", padded(row).trim_end())).collect()
}

fn line(inlines: &Line) -> String {
    let inline = |inline: &Inline| match inline {
        Inline::Prose(prose) | Inline::Link(prose, _) => coloured(prose),
        Inline::Strong(words) => paint(BOLD, words),
    };
    let line: String = inlines.iter().map(inline).collect();
    // The Actions runner would take a line that starts with `::` for a command.
    if anstream::adapter::strip_str(&line).to_string().trim_start().starts_with("::") {
        format!("› {line}")
    } else {
        line
    }
}

/// Prose with its code spans in colour instead of backticks.
fn coloured(prose: &str) -> String {
    let span = |span| match span {
        Span::Words(words) => escape_unprintable(words).into_owned(),
        Span::Code(text) => paint(AnsiColor::Cyan.on_default(), &escape_unprintable(text)),
    };
    spans(prose).into_iter().map(span).collect()
}
