//! What a job leaves behind: its output, annotations, summary, step outputs and files.

use std::path::Path;

use anyhow::{Context, Result};

use crate::cli::Ci;
use crate::host::forge::Forge;
use crate::host::{actions, log};
use crate::output::{self, Format, Links, View, Voice};
use crate::pipeline::checkout::Revisions;
use crate::pipeline::conversation::Redecided;
use crate::pipeline::print;
use crate::report::{Report, Verdict};

pub fn view(options: &Ci, forge: Option<&Forge>, revisions: Option<&Revisions>) -> View {
    let files = if forge.is_some_and(Forge::is_gitea) { "src/commit" } else { "blob" };
    let links = |(url, revisions): (String, &Revisions)| Links {
        head: format!("{url}/{files}/{}", revisions.shown),
        base: format!("{url}/{files}/{}", revisions.commits.base),
    };
    View {
        voice: if options.save.is_some() { Voice::Plain } else { Voice::Gate },
        budget: options.display.max_chars,
        links: actions::repository_url().zip(revisions).map(links),
        full_report: actions::run_url(actions::run_id()),
    }
}

fn write(file: &Path, text: &str) -> Result<()> {
    let written = file.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(file, text));
    written.with_context(|| format!("cannot write {}", file.display()))
}

pub fn with(report: &Report, options: &Ci, view: &View) -> Result<u8> {
    print::report(report, &options.display, view)?;
    if let Some(file) = &options.html {
        write(file, &output::render(report, Format::Html, view))?;
    }
    if let Some(file) = &options.save {
        write(file, &output::render(report, Format::Json, view))?;
        return Ok(u8::from(report.verdict() == Verdict::Incomplete));
    }
    log::raw(&output::annotations(report));
    print::summary(report, view)?;
    print::outputs(&report.summary(), report.verdict())?;
    Ok(report.verdict().exit_code())
}

pub fn redecided(redecided: &Redecided, options: &Ci) -> Result<u8> {
    log::say("base and head are as they were, so this is decided from the record, without planning");
    let page = output::page(&redecided.markdown);
    // The comment may have been edited where the forge cannot tell, so no line of it may read as a command.
    let inert: String = redecided
        .markdown
        .lines()
        .map(|line| {
            crate::text::visible(line).replacen("::", if line.trim_start().starts_with("::") { ": :" } else { "::" }, 1)
                + "\n"
        })
        .collect();
    print::out(if options.display.format == Some(Format::Html) { &page } else { &inert })?;
    options.html.iter().try_for_each(|file| write(file, &page))?;
    actions::write_summary(&redecided.markdown)?;
    print::outputs(&redecided.summary, redecided.verdict)?;
    Ok(redecided.verdict.exit_code())
}
