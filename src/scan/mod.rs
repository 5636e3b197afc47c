//! Reads what scanners and Infracost report about a root. Their output can quote any secret, so nothing in this module
//! may be printed before it is redacted.

mod document;
pub mod infracost;
mod results;
pub mod sarif;
mod site;
pub mod suppressions;
pub mod unparsed;

pub use document::MAX_OUTPUT_BYTES;
pub use results::{Baseline, HitLevel, ProgramRun, RootScans, ScannerHit, ScannerResults};
pub use site::{HitSite, SiteAnchor, SourceFile};
