//! `plangate verify`: compares the plan about to be applied with the reviews of the merged pull requests.

use anyhow::{Context, Result, bail};

use crate::apply::{merges, verify};
use crate::approval::Record;
use crate::cli::VerifyArgs;
use crate::flow::select::{self, Checkout, PlanFile, PlanSource, path_in_repository};
use crate::flow::{Reviewed, job_comments, judge, plan, publish, redact};
use crate::host::ci::CiEnvironment;
use crate::host::engine::DataDir;
use crate::host::environment::Environment;
use crate::host::{forge, log};
use crate::names::{RootName, ThreadId};
use crate::output;
use crate::report::{Commits, Report, RootReport};
use crate::verdict::{Gate, ReviewEvidence, Verdict};

pub fn run(options: &VerifyArgs, ci: &CiEnvironment) -> Result<u8> {
    let mut selection = select::on_disk(&options.setup, ci)?.after_merge();
    let connection = ci.connection()?;
    let forge = forge::connect(&connection)?;
    let commit = match ci.commit.clone() {
        Some(commit) => commit,
        None => Checkout::without_credentials()?.repo.checked_out.clone(),
    };
    let mut last = merges::read(&*forge, &commit, &options.job.id)?;
    let record = last.thread_state.as_ref().and_then(|thread_state| thread_state.record.clone());
    if let Some(Record { base, head, .. }) = &record {
        let commits =
            Commits { base: base.clone(), head: head.clone(), base_name: String::new(), ..Commits::default() };
        select::hide_as_reviewed(&mut selection, &*forge, &commits);
    }

    let selection = selection.with_work(PlanSource::Files {
        heads: vec![plan_file(options, record.as_ref(), &ci.environment)?],
        base: None,
    });
    let Reviewed { coverage, report } = redact(judge(plan(&selection, &ci.environment)));
    let (root, policy) = (only_root(&report, options)?, &selection.config.policy);
    let read_labels =
        |thread_state| job_comments::read_labels(&*forge, thread_state, report.labels(), &policy.approvers);
    last.thread_state.iter_mut().try_for_each(read_labels)?;
    let mut earlier = Vec::new();
    if !verify::objections(&report, root, &last, &[], policy).is_empty() {
        earlier = merges::earlier_reviews(&*forge, &last, &root.name, &options.job.id, ci)?;
        earlier.iter_mut().try_for_each(|thread_state| {
            job_comments::read_labels(&*forge, thread_state, report.labels(), &policy.approvers)
        })?;
    }
    let objections = verify::objections(&report, root, &last, &earlier, policy);
    let verdict = Verdict::new(&coverage, &report, Gate::Objections(objections.len()));

    let pull_requests: Vec<ThreadId> =
        last.thread_state.iter().chain(&earlier).rev().map(|thread_state| thread_state.thread.id).collect();
    let text = output::verification_markdown(
        &root.name,
        &pull_requests,
        &Vec::from_iter(objections.iter().map(|objection| objection.sentence())),
    );
    publish::out(&text)?;
    ci.write_summary(&text)?;
    publish::outputs(&report.summary(), verdict, ci)?;
    if !verdict.passes() && earlier.is_empty() && record.is_some_and(|record| !record.has_root(&root.name)) {
        log::say(&format!(
            "the review has no root called {}; if it has this one under another name, give that with --root",
            root.name
        ));
    }
    Ok(verdict.exit_code())
}

/// Names the plan as the review named its root. A plan outside any root's directory is assumed to be for the review's
/// only root.
fn plan_file(options: &VerifyArgs, record: Option<&Record>, environment: &Environment) -> Result<PlanFile> {
    let mut file = PlanFile::in_roots(std::slice::from_ref(&options.plan)).pop().context("there is no plan")?;
    let by_path = path_in_repository(&file.path).map(RootName::new);
    let workspace = environment
        .variable("TF_WORKSPACE")
        .or_else(|| DataDir::of(file.path.parent()?, environment).selected_workspace());
    let by_workspace =
        file.root.as_ref().zip(workspace).map(|(root, workspace)| root.id.in_workspace(&workspace).name().clone());
    let in_record = |name: &RootName| record.is_some_and(|record| record.has_root(name));
    match (&options.root, record, by_workspace.filter(in_record).or(by_path)) {
        (Some(name), ..) => file.name = RootName::new(name),
        (None, Some(record), Some(name)) if record.has_root(&name) => file.name = name,
        (None, Some(Record { only_root: Some(name), .. }), _) if file.root.is_none() => file.name = name.clone(),
        _ => {}
    }
    Ok(file)
}

fn only_root<'a>(report: &'a Report, options: &VerifyArgs) -> Result<&'a RootReport> {
    if let Some(error) = report.errors.first() {
        bail!("{}", crate::text::without_backticks(error));
    }
    let [root] = &report.roots[..] else { bail!("the file holds several plans; verify one at a time") };
    match root.errors().first() {
        Some(error) => bail!("{}: {}", options.plan.display(), error.summary),
        None => Ok(root),
    }
}
