//! The results of one root's programs, on both sides.

use super::infracost::Estimate;
use super::site::Site;
use crate::plan::RawDiagnostic;
use crate::source::path;

#[derive(Default)]
pub struct Scans {
    /// In the order of the policy's scanners. Empty where head has no plan.
    pub scanners: Vec<Run<Results>>,
    pub cost: Option<Run<Estimate>>,
}

pub struct Run<T> {
    pub head: Result<T, RawDiagnostic>,
    pub base: Baseline<Result<T, RawDiagnostic>>,
}

/// What head is compared with.
#[derive(Clone, Copy)]
pub enum Baseline<T> {
    Unknown,
    /// The root is new.
    Nothing,
    /// No file differs.
    SameAsHead,
    Known(T),
}

#[derive(Default)]
pub struct Results {
    pub hits: Vec<Hit>,
    /// It says that none of its rules applied to the input.
    pub checked_nothing: bool,
    /// What it lists as suppressed in configuration is so by comments that plangate reads too.
    pub has_known_comments: bool,
}

/// One finding of a scanner.
pub struct Hit {
    pub rule: String,
    pub level: Level,
    pub message: String,
    /// `None` where it is in no file of the repository.
    pub site: Option<Site>,
    pub is_suppressed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Level {
    Error,
    Warning,
}

impl Hit {
    /// Its message, without what changes when it only moves.
    pub fn gist(&self) -> String {
        let Some(Site { file, line, .. }) = &self.site else { return self.message.clone() };
        let mut gist = self.message.replace(file.as_str(), path::name(file));
        for lead in [&format!("{}:", path::name(file)), "line ", "Line "] {
            let place = format!("{lead}{line}");
            let is_whole = |at: &usize| !gist[at + place.len()..].starts_with(|next: char| next.is_ascii_digit());
            if let Some(at) = gist.find(&place).filter(is_whole) {
                gist.replace_range(at..at + place.len(), "");
            }
        }
        gist
    }
}
