//! `plangate drift`: plans the default branch, and keeps one issue about what differs.

use anyhow::{Result, ensure};

use crate::approval::marker;
use crate::cli::{Drift, Planning};
use crate::host::forge::Forge;
use crate::host::{actions, log, token};
use crate::output::{self, Format, View, Voice, comment};
use crate::pipeline::checkout::Checkout;
use crate::pipeline::settings::Named;
use crate::pipeline::survey::{Survey, Which};
use crate::pipeline::{print, review_roots};
use crate::report::{Report, Verdict};

const TITLE: &str = "Drift: what is deployed differs from the default branch";

pub fn run(options: &Drift) -> Result<u8> {
    let token = token::find().filter(|_| actions::variable("GITHUB_REPOSITORY").is_some());
    let report = plan(&options.planning, token.clone()).unwrap_or_else(|error| Report::failed(&error));
    let view = View { voice: Voice::Drift, full_report: actions::run_url(actions::run_id()), ..View::default() };
    print::report(&report, &options.display, &view)?;
    print::summary(&report, &view)?;
    let verdict = if report.summary().complete { Verdict::Pass } else { Verdict::Incomplete };
    print::outputs(&report.summary(), verdict)?;
    match token {
        Some(token) => keep_issue(&Forge::connect(Some(&token))?, &report, &options.job.id, view)?,
        None => log::say("there is no token or no GITHUB_REPOSITORY, so no issue is kept"),
    }
    Ok(verdict.exit_code())
}

fn plan(options: &Planning, token: Option<String>) -> Result<Report> {
    ensure!(options.head.is_none(), "`drift` plans one branch: name it with `--base`");
    let checkout = Checkout::open(token)?;
    let base = checkout.local(options)?.commits;
    let revisions = checkout.of_commits((&base.base_name, &base.base), &base.base)?;
    let survey = Survey::take(&checkout, &revisions, options, Which::All, Named::AsGiven)?;
    ensure!(!survey.picks.is_empty(), "the branch has no root to plan");
    Ok(Report { roots: review_roots(&survey, &survey.picks, options)?, ..survey.report() })
}

/// A plan that failed proves nothing clean, so it keeps the issue open too.
fn keep_issue(forge: &Forge, report: &Report, id: &str, view: View) -> Result<()> {
    let marker = marker(&format!("drift:{id}"));
    let open = !report.summary().complete || !report.summary().is_empty();
    let body = format!(
        "{marker}\n\n{}",
        output::render(report, Format::Markdown, &View { budget: Some(comment::LIMIT - 200), ..view })
    );
    match forge.own_issue(&marker)? {
        None if open => {
            forge.open_issue(&marker, &if id == "default" { TITLE.into() } else { format!("{TITLE} ({id})") }, &body)
        }
        Some(issue)
            if issue.is_open() != open || (open && issue.body.as_deref().map(str::trim) != Some(body.trim())) =>
        {
            forge.update_issue(&issue, &body, open)
        }
        _ => Ok(()),
    }
}
