//! The pieces of a report that can be shown in less detail, or only counted.

use std::borrow::Cow;

use super::document::{Block, Cell, Inline, Line};
use crate::text::{Span, clip, code, count, spans};

const SHORT_LINES: usize = 25;
const SHORT_WIDTH: usize = 200;

/// What gets room first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    FirstError,
    Gated,
    Error,
    GatedDetail,
    /// A scanner's finding that blocks.
    Scanned,
    Fix,
    Warning,
    /// A finding that a row has summed up already.
    Listed,
    GatedDiff,
    GatedWhole,
    Address,
    Diff,
    Aside,
    Whole,
}

impl Need {
    /// Whether what comes later may have room that this could not use. One huge value should not
    /// empty the rest of the report.
    pub fn yields(self) -> bool {
        matches!(self, Self::FirstError | Self::GatedDetail | Self::Fix | Self::GatedWhole | Self::Aside)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Least,
    Short,
    Whole,
}

pub enum Content {
    /// A brief row, and the whole one.
    Row(Vec<Cell>, Vec<Cell>),
    Bullet(Line),
    /// Lines of a diff; the first is its title.
    Listing(Vec<String>),
    /// A sentence, a language and the code that follows it.
    Snippet(Line, &'static str, Vec<String>),
}

pub struct Item {
    pub content: Content,
    /// For each [`Detail`].
    pub needs: [Need; 3],
    /// How it is counted when it is left out.
    pub stands_for: (usize, &'static str),
}

pub enum Form<'a> {
    Row(Vec<Cell>),
    Bullet(Line),
    Lines(Vec<Cow<'a, str>>),
    Blocks(Vec<Block<'a>>),
}

/// Items of one kind that share a table, list or code block.
#[derive(Default)]
pub struct Part {
    pub title: Option<Line>,
    pub columns: &'static [&'static str],
    pub items: Vec<Item>,
}

pub struct Section {
    /// The title under which it is folded away.
    pub fold: Option<String>,
    /// Whether to leave the fold open while it is short.
    pub prominent: bool,
    /// Rows above it tell what it has, so it has less claim to be open.
    pub is_summed_up: bool,
    pub parts: Vec<Part>,
}

impl Item {
    pub fn form(&self, detail: Detail) -> Form<'_> {
        let whole = detail == Detail::Whole;
        match &self.content {
            Content::Row(_, cells) if whole => Form::Row(cells.clone()),
            Content::Row(cells, _) => Form::Row(cells.iter().map(|cell| cell.iter().map(clipped).collect()).collect()),
            Content::Bullet(line) => Form::Bullet(if whole { line.clone() } else { clipped(line) }),
            Content::Listing(lines) if detail == Detail::Least => {
                Form::Lines(lines.iter().take(1).map(|title| clip(title, SHORT_WIDTH)).collect())
            }
            Content::Listing(lines) => Form::Lines(shortened(lines, whole)),
            Content::Snippet(line, language, lines) => {
                let code = (detail != Detail::Least && !lines.is_empty())
                    .then(|| Block::Code(language, shortened(lines, whole)));
                Form::Blocks(
                    [Block::Paragraph(if whole { line.clone() } else { clipped(line) })]
                        .into_iter()
                        .chain(code)
                        .collect(),
                )
            }
        }
    }

    /// Whether `detail` leaves nothing out.
    pub fn is_whole(&self, detail: Detail) -> bool {
        let fits = |lines: &[String], most: usize| {
            lines.len() <= most && lines.iter().all(|line| matches!(clip(line, SHORT_WIDTH), Cow::Borrowed(_)))
        };
        match (&self.content, detail) {
            (_, Detail::Whole) => true,
            (Content::Row(brief, whole), _) => {
                brief == whole && brief.iter().flatten().all(|line| clipped(line) == *line)
            }
            (Content::Bullet(line), _) => clipped(line) == *line,
            (Content::Listing(lines), _) => fits(lines, if detail == Detail::Least { 1 } else { SHORT_LINES }),
            (Content::Snippet(line, _, lines), _) => {
                clipped(line) == *line && fits(lines, if detail == Detail::Least { 0 } else { SHORT_LINES })
            }
        }
    }
}

fn shortened(lines: &[String], whole: bool) -> Vec<Cow<'_, str>> {
    if whole {
        return lines.iter().map(Cow::from).collect();
    }
    let rest = lines
        .len()
        .checked_sub(SHORT_LINES)
        .filter(|rest| *rest > 0)
        .map(|rest| format!("# … {} left out", count(rest, "line")).into());
    lines.iter().take(SHORT_LINES).map(|line| clip(line, SHORT_WIDTH)).chain(rest).collect()
}

fn clipped(line: &Line) -> Line {
    let span = |span: Span<'_>| match span {
        Span::Words(words) => words.to_owned(),
        Span::Code(text) => code(&clip(text, SHORT_WIDTH)),
    };
    let inline = |inline: &Inline| match inline {
        Inline::Prose(prose) if prose.len() > SHORT_WIDTH => {
            Inline::Prose(spans(prose).into_iter().map(span).collect())
        }
        other => other.clone(),
    };
    line.iter().map(inline).collect()
}
