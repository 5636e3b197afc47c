//! The results of running the scanners and the cost estimate for one root, on base and on head.

use super::infracost::CostEstimate;
use super::site::HitSite;
use crate::plan::RawDiagnostic;
use crate::source::path;

/// The results of all programs for one root.
#[derive(Default)]
pub struct RootScans {
    /// One entry for each of the policy's scanners, in the same order. Empty if head has no plan.
    pub scanners: Vec<ProgramRun<ScannerResults>>,
    pub cost: Option<ProgramRun<CostEstimate>>,
}

/// One program's result, or its failure, on both sides.
pub struct ProgramRun<T> {
    pub head: Result<T, RawDiagnostic>,
    pub base: Baseline<Result<T, RawDiagnostic>>,
}

/// The base side that head's result is compared with.
#[derive(Clone, Copy)]
pub enum Baseline<T> {
    /// There is no result for base, so head cannot be compared with it.
    Unknown,
    /// The root is new, so base has nothing to report.
    NewRoot,
    /// No file differs between the sides, so head's result also holds for base.
    SameAsHead,
    Known(T),
}

/// Everything that one scanner reported for one root on one side.
#[derive(Default)]
pub struct ScannerResults {
    pub hits: Vec<ScannerHit>,
    /// The scanner says that none of its rules applied to the input.
    pub checked_nothing: bool,
    /// The scanner's suppressed hits in configuration all come from comments that plangate also reads itself. Such a
    /// suppression need not be reported a second time.
    pub suppresses_by_known_comments: bool,
}

/// One result that a scanner reported, before plangate judges it.
pub struct ScannerHit {
    pub rule: String,
    pub level: HitLevel,
    pub message: String,
    /// The hit's location, or `None` if that is not in a file of the repository.
    pub site: Option<HitSite>,
    /// The scanner reports the hit as silenced, for example by a comment.
    pub is_suppressed: bool,
}

/// How grave the scanner considers a hit.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum HitLevel {
    Error,
    Warning,
}

impl ScannerHit {
    /// The message without the directory and line number, so that it stays the same when the code only moves.
    pub fn message_without_location(&self) -> String {
        let Some(HitSite { file, line, .. }) = &self.site else { return self.message.clone() };
        let mut gist = self.message.replace(file.as_str(), path::name(file));
        for prefix in [&format!("{}:", path::name(file)), "line ", "Line "] {
            let place = format!("{prefix}{line}");
            let is_whole_number =
                |at: &usize| !gist[at + place.len()..].starts_with(|next: char| next.is_ascii_digit());
            if let Some(at) = gist.find(&place).filter(is_whole_number) {
                gist.replace_range(at..at + place.len(), "");
            }
        }
        gist
    }
}
