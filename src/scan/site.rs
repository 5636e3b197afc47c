//! Where a finding is, in terms that stay the same when lines move.

use crate::plan::Digest;
use crate::source::{Contents, is_configuration, path};

const MOST_NEIGHBOURS: usize = 20;

pub struct Site {
    pub file: String,
    pub line: usize,
    /// The line as it is written. For comparing, never for printing.
    pub text: String,
    /// Of the lines that stand with it in one nested block, which tell it from a twin in another. Of a whole file, all.
    pub neighbours: Digest,
    pub anchor: Anchor,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Anchor {
    /// A directory of configuration, and the header of a block in any of its files. That is empty for the whole module.
    Block { dir: String, header: String },
    /// Only its text tells one line of this file from another.
    File(String),
    /// All of a file, as it is now.
    Version { file: String, contents: Digest },
}

pub struct SourceFile {
    name: String,
    lines: Vec<String>,
    contents: Digest,
    /// The line and header of each block, where it is configuration that can be parsed.
    blocks: Option<Vec<(usize, String)>>,
}

impl SourceFile {
    pub fn new(name: &str, contents: &Contents) -> Self {
        let mut blocks = None;
        if let (Ok(syntax), true) = (&contents.syntax, is_configuration(name) || name.ends_with(".hcl")) {
            let headers =
                syntax.blocks.iter().map(|block| (block.line, format!("{} {}", block.kind, block.labels.join("."))));
            blocks.insert(Vec::from_iter(headers)).sort();
        }
        let lines: Vec<String> = contents.text.lines().map(str::to_owned).collect();
        Self { name: name.to_owned(), contents: Digest::of(&lines), lines, blocks }
    }

    /// With no line, it is about the whole file.
    pub fn site(&self, line: Option<usize>) -> Site {
        let text = line.and_then(|line| self.lines.get(line.checked_sub(1)?)).map_or("", String::as_str);
        let anchor = match &self.blocks {
            Some(blocks) => {
                let header = line.and_then(|line| header_at(blocks, line, text)).unwrap_or_default();
                Anchor::Block { dir: path::parent(&self.name).to_owned(), header }
            }
            None => Anchor::File(self.name.clone()),
        };
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let neighbours = line.map_or(self.contents, |line| self.neighbours(line));
        Site { file: self.name.clone(), line: line.unwrap_or(1).max(1), text, neighbours, anchor }
    }

    fn neighbours(&self, line: usize) -> Digest {
        let indent = |text: &String| text.len() - text.trim_start().len();
        let (above, rest) = self.lines.split_at(line.saturating_sub(1).min(self.lines.len()));
        let depth = rest.first().map_or(0, indent);
        let is_inside = |text: &&String| indent(text) >= depth;
        let above = above.iter().rev().take(MOST_NEIGHBOURS).take_while(is_inside);
        let below = rest.iter().take(MOST_NEIGHBOURS).take_while(is_inside);
        Digest::of(&Vec::from_iter(above.chain(below)))
    }
}

/// A comment between two blocks goes with the one below it.
fn header_at(blocks: &[(usize, String)], line: usize, text: &str) -> Option<String> {
    let next = blocks.partition_point(|(start, _)| *start <= line);
    let is_between = ["#", "//", "/*"].iter().any(|start| text.starts_with(start));
    blocks.get(if is_between { next } else { next.checked_sub(1)? }).map(|(_, header)| header.clone())
}

impl Anchor {
    /// It holds only names.
    pub fn identity(&self) -> String {
        match self {
            Self::Block { dir, header } => format!("{dir} {header}"),
            Self::File(file) | Self::Version { file, .. } => file.clone(),
        }
    }
}
