//! Puts a report where it is read: standard output, the log, the job summary, step outputs.

use std::io::{ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};

use crate::cli::DisplayArgs;
use crate::flow::approve::DecidedReview;
use crate::host::ci::CiEnvironment;
use crate::host::{interrupt, log};
use crate::output::{self, Format, View};
use crate::report::{Report, Summary};
use crate::text::without_backticks;
use crate::verdict::Verdict;

/// GitHub's limit on the size of a job summary.
const SUMMARY_BYTES: usize = 1 << 20;

/// Prints to standard output. A closed pipe, as with `head`, does not change the exit code.
pub fn out(text: &str) -> Result<()> {
    interrupt::halt_if_interrupted();
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write to standard output"),
        _ => Ok(()),
    }
}

/// Logs each root's engine steps and diagnostics, in a group that the runner can fold.
pub fn root_logs(report: &Report, ci: &CiEnvironment) {
    for root in report.roots.iter().filter(|root| !root.log.is_empty()) {
        ci.log_group(&root.name, &root.log);
    }
}

/// What the destination of a printed report can show. The default is a file or a pipe.
#[derive(Clone, Copy, Default)]
pub struct Screen {
    is_terminal: bool,
    has_colour: bool,
    columns: Option<usize>,
}

impl Screen {
    fn of_standard_output() -> Self {
        let stdout = std::io::stdout();
        let has_colour = anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never;
        let columns = rustix::termios::tcgetwinsize(&stdout).ok().map(|size| size.ws_col.into());
        Self { is_terminal: stdout.is_terminal(), has_colour, columns: columns.filter(|columns| *columns > 0) }
    }

    /// The report in the format that was asked for, or else in the one that suits this screen.
    pub fn format(
        self,
        DecidedReview { report, verdict }: &DecidedReview,
        display: &DisplayArgs,
        view: &View,
    ) -> String {
        let format = display.format.unwrap_or(if self.is_terminal { Format::Terminal } else { Format::Markdown });
        let text = output::render(
            report,
            *verdict,
            format,
            &View { budget: display.max_chars, columns: self.columns, ..view.clone() },
        );
        if format == Format::Terminal && !self.has_colour {
            anstream::adapter::strip_str(&text).to_string()
        } else {
            text
        }
    }
}

/// Prints the report on standard output, and logs the roots' steps.
pub fn report(decided: &DecidedReview, display: &DisplayArgs, view: &View, ci: &CiEnvironment) -> Result<()> {
    let (report, screen) = (&decided.report, Screen::of_standard_output());
    root_logs(report, ci);
    out(&screen.format(decided, display, view))?;
    // If the report goes to a file, the user would not see why it is incomplete, so the errors are logged too.
    if !screen.is_terminal {
        error_lines(report).for_each(|line| log::say(&line));
    }
    Ok(())
}

/// The report's own errors, and the first error of each root.
pub fn error_lines(report: &Report) -> impl Iterator<Item = String> {
    let of_roots = report.roots.iter().filter_map(|root| {
        let summary = &root.errors().first()?.summary;
        Some(if *root.name == *"." { summary.clone() } else { format!("{}: {summary}", root.name) })
    });
    report.errors.iter().map(|error| without_backticks(error).to_string()).chain(of_roots)
}

/// Writes the report as the job summary, shortened to fit.
pub fn summary(DecidedReview { report, verdict }: &DecidedReview, view: &View, ci: &CiEnvironment) -> Result<()> {
    let fitted =
        |budget| output::render(report, *verdict, Format::Markdown, &View { budget: Some(budget), ..view.clone() });
    let mut text = fitted(SUMMARY_BYTES - 1_024);
    if text.len() >= SUMMARY_BYTES {
        // No character takes more than three bytes for each unit of the budget.
        text = fitted(SUMMARY_BYTES / 3);
    }
    ci.write_summary(&text)
}

/// Sets the Action's step outputs.
pub fn outputs(summary: &Summary, verdict: Verdict, ci: &CiEnvironment) -> Result<()> {
    let totals = summary.totals;
    ci.write_outputs(&[
        ("verdict", verdict.outcome().to_string()),
        ("has-changes", (!summary.is_empty()).to_string()),
        ("add", totals.add.to_string()),
        ("change", totals.change.to_string()),
        ("destroy", totals.destroy.to_string()),
        ("import", totals.import.to_string()),
        ("move", totals.moves.to_string()),
        ("forget", totals.forget.to_string()),
    ])
}
