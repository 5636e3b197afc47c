//! A report as Markdown, terminal text, HTML, JSON or annotations.
//!
//! `outline` says what a report contains, `fit` how much of it there is room for, and the result
//! is a `document` that each format only has to spell.

mod annotations;
mod changes;
pub mod comment;
mod document;
mod findings;
mod fit;
mod format;
mod header;
mod html;
mod item;
pub mod json;
mod markdown;
mod outline;
mod terminal;
mod view;

pub use annotations::{annotation, annotations};
pub use format::{Format, render};
pub use html::page;
pub use view::{Links, SMALLEST_BUDGET, View, Voice};
