//! How a report is to be shown.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::report::Place;

/// The verdict, the totals and the note of what is left out always fit in this.
pub const SMALLEST_BUDGET: usize = 2_000;

pub const IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Voice {
    /// Formats a plan, and says nothing of labels.
    #[default]
    Plain,
    Gate,
    Drift,
    Apply,
}

#[derive(Clone, Debug, Default)]
pub struct View {
    pub voice: Voice,
    /// For Markdown, in UTF-16 units: no way of counting characters gives more.
    pub budget: Option<usize>,
    pub links: Option<Links>,
    /// Where the report is whole.
    pub full_report: Option<String>,
    /// Where a label approves what `apply` has refused.
    pub approve_on: Option<Thread>,
}

/// A pull request or an issue.
#[derive(Clone, Debug)]
pub struct Thread {
    pub name: String,
    pub url: Option<String>,
}

/// The addresses of the two commits' files on the forge.
#[derive(Clone, Debug)]
pub struct Links {
    pub head: String,
    pub base: String,
}

impl Links {
    pub fn to(&self, place: &Place) -> Option<String> {
        let location = place.location.as_ref()?;
        let commit = if place.in_base { &self.base } else { &self.head };
        Some(format!("{commit}/{}#L{}", utf8_percent_encode(&location.file, IN_PATH), location.line))
    }
}
