//! Keeps the one issue that reports drift.

use anyhow::Result;

use crate::approval::marker;
use crate::flow::approve::DecidedReview;
use crate::host::forge::{Forge, Issue};
use crate::output::{self, Format, View, comment};

const TITLE: &str = "Drift: what is deployed differs from the default branch";

/// Opens, updates or closes the drift issue. A failed plan does not rule out drift, so it also keeps the issue open.
pub fn keep_issue(
    forge: &dyn Forge,
    DecidedReview { report, verdict }: &DecidedReview,
    id: &str,
    view: View,
) -> Result<()> {
    let marker = marker(&format!("drift:{id}"));
    let is_open = !report.summary().complete || !report.summary().is_empty();
    let text =
        output::render(report, *verdict, Format::Markdown, &View { budget: Some(comment::MAX_LENGTH - 200), ..view });
    let body = format!("{marker}\n\n{text}");
    match forge.own_issue(&marker)? {
        None if is_open => Ok(forge.open_issue(
            &marker,
            &if id == "default" { TITLE.into() } else { format!("{TITLE} ({id})") },
            &body,
        )?),
        Some(old) if old.is_open != is_open || (is_open && old.body.trim() != body.trim()) => {
            Ok(forge.update_issue(&Issue { body, is_open, ..old })?)
        }
        _ => Ok(()),
    }
}
