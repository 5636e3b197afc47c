//! Step 6: writes the comment, the labels, the job's summary and outputs, and files. This step decides nothing.

mod issue;
mod print;
mod pull_request;
mod suggestions;

use std::path::Path;

use anyhow::{Context, Result};

pub use self::issue::keep_issue;
#[cfg(test)]
pub use self::print::{Screen, error_lines};
pub use self::print::{out, outputs, report, root_logs, summary};
pub use self::pull_request::{on_pull_request, tolerate_refusal};
use super::approve::DecidedReview;
use super::job::Job;
use super::previous_review::ReuseOutcome;
use super::select::Selection;
use crate::cli::{CiArgs, DisplayArgs};
use crate::host::ci::CiEnvironment;
use crate::host::forge::Forge;
use crate::host::log;
use crate::output::{self, ForgeFileUrls, Format, ReportKind, View};
use crate::text::escape_unprintable;
use crate::verdict::Outcome;

/// Prints the report on standard output, and returns the exit code.
pub fn locally(decided: &DecidedReview, display: &DisplayArgs, ci: &CiEnvironment) -> Result<u8> {
    report(decided, display, &View { report_kind: ReportKind::Gate, docs_url: ci.docs_url(), ..View::default() }, ci)?;
    Ok(decided.verdict.exit_code())
}

/// The display settings of a `ci` job, without links to files on the forge.
pub fn bare_view(options: &CiArgs, ci: &CiEnvironment) -> View {
    View {
        report_kind: if options.save.is_some() { ReportKind::Plain } else { ReportKind::Gate },
        budget: options.display.max_chars,
        full_report_url: ci.run_url(),
        docs_url: ci.docs_url(),
        ..View::default()
    }
}

/// The display settings of a `ci` job.
pub fn view(job: &Job<'_>, selection: &Selection) -> View {
    View { links: links(&*job.forge, selection, job.ci), ..bare_view(job.options, job.ci) }
}

/// The addresses of head's and base's files on the forge.
pub fn links(forge: &dyn Forge, selection: &Selection, ci: &CiEnvironment) -> Option<ForgeFileUrls> {
    let (url, revisions) = (ci.repository_url()?, &selection.comparison.as_ref()?.revisions);
    let files_of = |commit| format!("{url}/{}", forge.files_path(commit));
    Some(ForgeFileUrls { head: files_of(&revisions.linked_commit), base: files_of(&revisions.commits.base) })
}

/// Writes a job's log, files, summary and outputs, and returns the exit code.
pub fn on_runner(decided: &DecidedReview, options: &CiArgs, view: &View, ci: &CiEnvironment) -> Result<u8> {
    let render = |format| output::render(&decided.report, decided.verdict, format, view);
    report(decided, &options.display, view, ci)?;
    if let Some(file) = &options.html {
        write(file, &render(Format::Html))?;
    }
    // An upload of no findings would close the alerts of the last review, so a run that looked at nothing has no SARIF.
    if let Some(file) =
        options.sarif.as_ref().filter(|_| decided.report.commits.is_some() || !decided.report.roots.is_empty())
    {
        write(file, &render(Format::Sarif))?;
        ci.write_outputs(&[("sarif", file.display().to_string())])?;
    }
    if let Some(file) = &options.save {
        write(file, &render(Format::Json))?;
        // A shard fails only if its review is incomplete. The job that merges the shards' reports applies the gate.
        return Ok(u8::from(decided.verdict.outcome() == Outcome::Incomplete));
    }
    log::raw(&output::annotations(&decided.report));
    summary(decided, view, ci)?;
    outputs(&decided.report.summary(), decided.verdict, ci)?;
    Ok(decided.verdict.exit_code())
}

/// Publishes a previous review that was reused instead of planning, and returns the exit code.
pub fn reused_review(job: &Job<'_>, outcome: ReuseOutcome) -> Result<u8> {
    let ReuseOutcome::Decided { reused_review, own_comments, body } = outcome else {
        log::say(
            "the pull request and the base branch have not changed since the last review, so this matrix job plans nothing, and the job that merges the reports reuses that review",
        );
        return Ok(0);
    };
    let heading =
        output::comment::heading(&reused_review.record, &reused_review.approvals, reused_review.verdict.outcome());
    pull_request::rewrite_heading(job, &reused_review, &own_comments, &heading, &body)?;
    log::say(
        "the pull request and the base branch have not changed since the last review, so this run only checks the approvals, without planning",
    );
    let markdown = format!("{heading}\n{body}");
    let page = output::html_page(&markdown);
    out(&if job.options.display.format == Some(Format::Html) {
        page.clone()
    } else {
        without_workflow_commands(&markdown)
    })?;
    if let Some(file) = &job.options.html {
        write(file, &page)?;
    }
    job.ci.write_summary(&markdown)?;
    outputs(&reused_review.record.summary, reused_review.verdict, job.ci)?;
    Ok(reused_review.verdict.exit_code())
}

/// Escapes lines that a runner would take for workflow commands. The comment may have been edited in a way that the
/// forge cannot detect.
fn without_workflow_commands(markdown: &str) -> String {
    let mut text = String::new();
    for line in markdown.lines().map(escape_unprintable) {
        text += &if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.into_owned() };
        text.push('\n');
    }
    text
}

fn write(file: &Path, text: &str) -> Result<()> {
    let written = file.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(file, text));
    written.with_context(|| format!("cannot write {}", file.display()))
}
