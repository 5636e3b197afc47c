//! `plangate verify`: holds the plan about to be applied against the merged pull request's review.

use anyhow::{Context, Result, bail};

use crate::approval::{Record, change_marks, root_mark};
use crate::cli::Verify;
use crate::config::Policy;
use crate::host::actions::{self, Pull};
use crate::host::forge::Forge;
use crate::host::{log, token};
use crate::pipeline::approvals::{self, Thread};
use crate::pipeline::checkout::Checkout;
use crate::pipeline::files::{self, PlanFile};
use crate::pipeline::{print, settings};
use crate::report::{Report, Verdict};
use crate::text::{code, count};

pub fn run(options: &Verify) -> Result<u8> {
    let config = settings::on_disk(&options.setup)?;
    let forge = Forge::connect(token::find().as_deref())?;
    let commit = actions::variable("GITHUB_SHA")
        .map_or_else(|| Checkout::open(None).map(|checkout| checkout.repo.checked_out.clone()), Ok)?;
    let pull = forge.merged_pull(&commit)?;
    let record = pull
        .as_ref()
        .map(|pull| Thread::read(&forge, pull.number, &options.job.id))
        .transpose()?
        .and_then(|thread| thread.record);
    let record = record
        .filter(|record| record.summary.complete && pull.as_ref().is_some_and(|pull| pull.head.sha == record.head));

    let mut file = PlanFile::in_roots(std::slice::from_ref(&options.plan)).pop().context("there is no plan")?;
    file.name = options.root.clone().unwrap_or_else(|| root_name(&file, record.as_ref()));
    let report = Report {
        roots: files::review(&[file], None, options.setup.engine.as_deref(), &config, None)?,
        ..Report::default()
    };
    let [root] = &report.roots[..] else { bail!("the file holds several plans; verify one at a time") };
    if let Some(error) = root.errors().first() {
        bail!("{}: {}", options.plan.display(), error.summary);
    }
    let objections = match (&pull, &record) {
        _ if change_marks(root).is_empty() => Vec::new(),
        (None, _) => vec![format!(
            "No merged pull request has the commit {}, so nothing in this plan was reviewed.",
            code(&commit)
        )],
        (Some(_), None) => vec![
            "The pull request has no complete review of its last commit, so nothing in this plan was shown.".to_owned(),
        ],
        (Some(pull), Some(record)) => objections(&forge, pull, record, &report, &config.policy)?,
    };
    let review = pull.map_or(String::new(), |pull| format!(" of pull request {}", pull.number));
    let verdict = if objections.is_empty() { Verdict::Pass } else { Verdict::Blocked };
    let text = match verdict {
        Verdict::Pass => format!(
            "### ✅ Verified: the plan for {} does nothing that the review{review} did not show\n",
            code(&root.name)
        ),
        _ => format!(
            "### 🛑 Not verified: {} to the plan for {}\n\n{}\nIt differs from the review{review}. Do not apply it before a new pull request has shown it.\n",
            count(objections.len(), "objection"),
            code(&root.name),
            objections.iter().take(1_000).map(|objection| format!("- {objection}\n")).collect::<String>()
        ),
    };
    print::out(&text)?;
    actions::write_summary(&text)?;
    print::outputs(&report.summary(), verdict)?;
    if record.is_some_and(|record| !has_root(&record, &root.name)) && verdict == Verdict::Blocked {
        log::say(&format!(
            "the review has no root called {}; if it has this one under another name, give that with --root",
            root.name
        ));
    }
    Ok(verdict.exit_code())
}

fn has_root(record: &Record, name: &str) -> bool {
    record.changes.times(&vec![vec![root_mark(name)]]).concat().iter().all(Option::is_some)
}

/// A plan that lies in no root's directory is taken for that of the review's one root.
fn root_name(file: &PlanFile, record: Option<&Record>) -> String {
    let by_path = crate::pipeline::checkout::top().and_then(|top| crate::pipeline::checkout::within(&top, &file.path));
    let reviewed = by_path.filter(|path| record.is_some_and(|record| has_root(record, path)));
    reviewed.or_else(|| record?.only_root.clone().filter(|_| file.dir.is_none())).unwrap_or_else(|| file.name.clone())
}

fn objections(forge: &Forge, pull: &Pull, record: &Record, report: &Report, policy: &Policy) -> Result<Vec<String>> {
    let (marks, changes): (Vec<_>, Vec<_>) = report.roots.iter().flat_map(change_marks).unzip();
    let unshown =
        changes.into_iter().zip(record.changes.times(&vec![marks]).concat()).filter(|(_, shown)| shown.is_none());
    let mut unshown: Vec<_> = unshown.map(|(change, _)| change).collect();
    unshown.dedup_by(|next, first| first.1.is_none() && std::ptr::eq(next.0, first.0));
    let mut objections: Vec<String> = (unshown.iter())
        .map(|(change, attribute)| match attribute {
            Some(name) => format!("The change to {} of {} was not shown.", code(name), code(&change.address)),
            None => format!("The {} of {} was not shown.", change.action.name(), code(&change.address)),
        })
        .collect();

    let granted = approvals::granted(forge, pull, Some(record), report, &policy.approvers)?;
    let needs = record.stored_needs();
    let standing: Vec<_> = approvals::decide(forge, pull, &needs, Some(record), &policy.approvers)?
        .into_iter()
        .map(|decision| decision.approval)
        .collect();
    // A lone plan cannot tell which destroys were pending already, and so were shown without being gated.
    let excused = !policy.gate_pre_existing && record.summary.verdict(&standing) <= Verdict::Approved;
    for finding in report.all_findings().filter(|finding| finding.blocking) {
        let approved = finding
            .label
            .as_ref()
            .is_some_and(|label| excused || granted.contains(&(label.clone(), finding.fingerprint.clone())));
        objections.extend((!approved).then(|| {
            format!(
                "The {} of {} was not approved.",
                finding.rule.id(),
                code(finding.address.as_deref().unwrap_or_default())
            )
        }));
    }
    Ok(objections)
}
