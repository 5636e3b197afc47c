//! What every text format has in common. Users' text is only ever in code.

#[derive(Clone, Debug, PartialEq)]
pub enum Inline {
    Prose(String),
    /// Our own words only.
    Strong(String),
    /// Prose, and where it leads.
    Link(String, String),
}

pub type Line = Vec<Inline>;
pub type Cell = Vec<Line>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tone {
    Good,
    Bad,
    Unsure,
}

#[derive(Clone, Debug)]
pub enum Block<'a> {
    Heading(Tone, String),
    Paragraph(Line),
    Bullets(Vec<Line>),
    Table(&'static [&'static str], Vec<Vec<Cell>>),
    /// A language, and lines that are safe to print. None starts with users' text.
    Code(&'static str, Vec<std::borrow::Cow<'a, str>>),
    /// Its title is our own words only.
    Fold {
        title: &'a str,
        open: bool,
        blocks: Vec<Block<'a>>,
    },
}

pub fn prose(text: impl Into<String>) -> Inline {
    Inline::Prose(text.into())
}

pub fn strong(text: impl Into<String>) -> Inline {
    Inline::Strong(text.into())
}
