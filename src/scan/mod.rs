//! What a team's own programs say of a root, as read. It can quote any secret, so nothing here can be printed.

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
