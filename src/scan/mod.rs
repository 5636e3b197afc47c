//! Reads what scanners and Infracost report about a root. Their output can quote any secret, so nothing in this module
//! may be printed before it is redacted.

mod document;
pub mod infracost;
mod results;
pub mod sarif;
mod site;
pub mod suppressions;
pub mod unparsed;

pub use document::MOST_BYTES;
pub use results::{Baseline, Hit, Level, Results, Run, Scans};
pub use site::{Anchor, Site, SourceFile};
