//! Describes where a scanner's hit is, in terms that stay the same when lines move. This lets a hit on head be matched
//! with the same hit on base.

use crate::plan::Digest;
use crate::source::{FileContents, is_configuration, path};

/// The most lines in each direction that count as the neighbours of a line.
const MAX_NEIGHBOURS: usize = 20;

/// The location of a scanner's hit, or of a comment that suppresses hits.
pub struct HitSite {
    pub file: String,
    pub line: usize,
    /// The text of the line, with its whitespace normalised. It is for comparing, and must never be printed.
    pub text: String,
    /// A digest of the nearby lines in the same nested block, which tells the line from an identical line in another
    /// block. For a site that is a whole file, the digest covers all lines.
    pub neighbours: Digest,
    pub anchor: SiteAnchor,
}

/// The thing that a site belongs to, named without line numbers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum SiteAnchor {
    /// A top-level block in any file of the module in `dir`. `header` is a text such as `resource aws_s3_bucket.logs`,
    /// or empty for the whole module.
    Block { dir: String, header: String },
    /// A file whose blocks are not known. Its lines are told apart only by their text.
    File(String),
    /// A whole file with exactly these contents, so that any edit gives a different anchor.
    Version { file: String, contents: Digest },
}

/// A file that is prepared for looking up the sites of its lines.
pub struct SourceFile {
    name: String,
    lines: Vec<String>,
    contents: Digest,
    /// The first line and the header of each top-level block, if the file is configuration that can be parsed.
    blocks: Option<Vec<(usize, String)>>,
}

impl SourceFile {
    pub fn new(name: &str, contents: &FileContents) -> Self {
        let mut blocks = None;
        if let (Ok(syntax), true) = (&contents.syntax, is_configuration(name) || name.ends_with(".hcl")) {
            let headers =
                syntax.blocks.iter().map(|block| (block.line, format!("{} {}", block.kind, block.labels.join("."))));
            blocks.insert(Vec::from_iter(headers)).sort();
        }
        let lines: Vec<String> = contents.text.lines().map(str::to_owned).collect();
        Self { name: name.to_owned(), contents: Digest::of(&lines), lines, blocks }
    }

    /// The site of `line`, which counts from 1. Without a line, the site is the whole file.
    pub fn site(&self, line: Option<usize>) -> HitSite {
        let text = line.and_then(|line| self.lines.get(line.checked_sub(1)?)).map_or("", String::as_str);
        let anchor = match &self.blocks {
            Some(blocks) => {
                let header = line.and_then(|line| header_at(blocks, line, text)).unwrap_or_default();
                SiteAnchor::Block { dir: path::parent(&self.name).to_owned(), header }
            }
            None => SiteAnchor::File(self.name.clone()),
        };
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let neighbours = line.map_or(self.contents, |line| self.neighbours(line));
        HitSite { file: self.name.clone(), line: line.unwrap_or(1).max(1), text, neighbours, anchor }
    }

    /// A digest of `line` and of the adjoining lines that are indented at least as deeply.
    fn neighbours(&self, line: usize) -> Digest {
        let indent = |text: &String| text.len() - text.trim_start().len();
        let (above, rest) = self.lines.split_at(line.saturating_sub(1).min(self.lines.len()));
        let depth = rest.first().map_or(0, indent);
        let is_inside = |text: &&String| indent(text) >= depth;
        let above = above.iter().rev().take(MAX_NEIGHBOURS).take_while(is_inside);
        let below = rest.iter().take(MAX_NEIGHBOURS).take_while(is_inside);
        Digest::of(&Vec::from_iter(above.chain(below)))
    }
}

/// The header of the block that holds `line`, whose text is `text`. A comment between two blocks belongs to the block
/// below it.
fn header_at(blocks: &[(usize, String)], line: usize, text: &str) -> Option<String> {
    let next = blocks.partition_point(|(start, _)| *start <= line);
    let is_top_level_comment = ["#", "//", "/*"].iter().any(|start| text.starts_with(start));
    blocks.get(if is_top_level_comment { next } else { next.checked_sub(1)? }).map(|(_, header)| header.clone())
}

impl SiteAnchor {
    /// A text that identifies the anchor. It holds only the names of files and blocks, and none of their contents.
    pub fn identity(&self) -> String {
        match self {
            Self::Block { dir, header } => format!("{dir} {header}"),
            Self::File(file) | Self::Version { file, .. } => file.clone(),
        }
    }
}
