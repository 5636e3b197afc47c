//! A report as Markdown, terminal text, HTML, JSON, SARIF or annotations.
//!
//! `outline` says what a report contains, `fit` how much of it there is room for, and the result
//! is a `document` that each format only has to spell.

mod annotations;
mod applied;
mod causes;
mod changes;
pub mod comment;
mod cost;
mod document;
mod effects;
mod engine_warnings;
mod findings;
mod fit;
mod format;
mod header;
mod html;
mod item;
pub mod json;
mod markdown;
mod outline;
mod sarif;
mod scans;
mod terminal;
mod verified;
mod view;

pub use annotations::{annotation, annotations};
pub use format::{Format, render};
pub use html::page;
pub use verified::verified;
pub use view::{Links, SMALLEST_BUDGET, Thread, View, Voice};
