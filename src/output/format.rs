//! One report, in the format that was asked for.

use super::document::Block;
use super::view::View;
use super::{fit, header, html, json, markdown, outline, terminal};
use crate::report::Report;

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Markdown,
    Terminal,
    Html,
    Json,
}

pub fn render(report: &Report, format: Format, view: &View) -> String {
    match format {
        Format::Markdown => as_markdown(report, view),
        Format::Html => html::page(&as_markdown(report, &View { budget: None, ..view.clone() })),
        Format::Json => json::write(report),
        Format::Terminal => {
            let sections = outline::outline(report, view);
            terminal::write(&[top(report, view), fit::whole(&sections)].concat())
        }
    }
}

fn as_markdown(report: &Report, view: &View) -> String {
    let top = markdown::write(&top(report, view));
    let body = body(report, view, markdown::length(&top) + 1);
    if body.is_empty() { top } else { [&top, "\n", &body].concat() }
}

fn top(report: &Report, view: &View) -> Vec<Block<'static>> {
    // A plan file's name says nothing that its reader does not know.
    let root =
        if let ([root], Some(_)) = (&report.roots[..], &report.commits) { Some(root.name.as_str()) } else { None };
    header::header(&report.summary(), &report.approvals, root, view.voice)
}

/// The Markdown below the header, where `used` of the budget is taken.
pub(super) fn body(report: &Report, view: &View, used: usize) -> String {
    let sections = outline::outline(report, view);
    match view.budget {
        Some(budget) => fit::within(&sections, budget.saturating_sub(used), view.full_report.as_deref()),
        None => markdown::write(&fit::whole(&sections)),
    }
}
