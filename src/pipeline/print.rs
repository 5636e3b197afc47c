//! Puts a report where it is read: standard output, the job summary, step outputs.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};

use crate::cli::{Display, Labels};
use crate::host::{actions, interrupt, log};
use crate::output::{self, Format, View, Voice};
use crate::report::{Approval, Report, Summary, Verdict};
use crate::text::plain;

const SUMMARY_BYTES: usize = 1 << 20;

/// A reader that has seen enough, such as `head`, does not change the exit code.
pub fn out(text: &str) -> Result<()> {
    interrupt::checkpoint();
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write to standard output"),
        _ => Ok(()),
    }
}

pub fn format(display: &Display) -> Format {
    display.format.unwrap_or(if std::io::stdout().is_terminal() { Format::Terminal } else { Format::Markdown })
}

pub fn report(report: &Report, display: &Display, view: &View) -> Result<()> {
    let text = output::render(report, format(display), &View { budget: display.max_chars, ..view.clone() });
    let is_plain = format(display) == Format::Terminal
        && anstream::AutoStream::choice(&std::io::stdout()) == anstream::ColorChoice::Never;
    out(&if is_plain { anstream::adapter::strip_str(&text).to_string() } else { text })?;
    // Where the report goes to a file, the cause must still be seen.
    if !std::io::stdout().is_terminal() {
        let failed =
            report.roots.iter().filter_map(|root| Some(format!("{}: {}", root.name, root.errors().first()?.summary)));
        report.errors.iter().map(|error| plain(error)).chain(failed).for_each(|error| log::say(&error));
    }
    Ok(())
}

/// For the commands whose labels come from the command line.
pub fn gated(mut reviewed: Report, labels: &Labels, display: &Display) -> Result<u8> {
    reviewed.decide(|label| Approval::new(label, labels.labels.iter().any(|given| given.eq_ignore_ascii_case(label))));
    report(&reviewed, display, &View { voice: Voice::Gate, ..View::default() })?;
    Ok(reviewed.verdict().exit_code())
}

pub fn summary(report: &Report, view: &View) -> Result<()> {
    // No character takes more than three bytes for each unit of the budget.
    let fitted = |budget| output::render(report, Format::Markdown, &View { budget: Some(budget), ..view.clone() });
    let text = Some(fitted(SUMMARY_BYTES - 1_024)).filter(|text| text.len() < SUMMARY_BYTES);
    actions::write_summary(&text.unwrap_or_else(|| fitted(SUMMARY_BYTES / 3)))
}

pub fn outputs(summary: &Summary, verdict: Verdict) -> Result<()> {
    let totals = summary.totals;
    let counts = [
        ("add", totals.add),
        ("change", totals.change),
        ("destroy", totals.destroy),
        ("import", totals.import),
        ("move", totals.moves),
        ("forget", totals.forget),
    ];
    let words = [("verdict", verdict.name().to_owned()), ("has-changes", (!summary.is_empty()).to_string())];
    actions::write_outputs(&words.into_iter().chain(counts.map(|(name, n)| (name, n.to_string()))).collect::<Vec<_>>())
}
