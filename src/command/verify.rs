//! `plangate verify`: compares the plan about to be applied with the reviews of the merged pull requests.

use anyhow::{Context, Result, bail};

use crate::apply::check::{Merge, Objection};
use crate::apply::merges::MergeReader;
use crate::apply::verify::{self, Verification};
use crate::approval::Record;
use crate::cli::VerifyArgs;
use crate::flow::select::{self, Checkout, PlanFile, PlanSource, path_in_repository};
use crate::flow::{Reviewed, judge, plan, publish, redact};
use crate::host::ci::CiEnvironment;
use crate::host::engine::DataDir;
use crate::host::environment::Environment;
use crate::host::{forge, log};
use crate::names::RootName;
use crate::output;
use crate::report::{Commits, Report, RootReport};
use crate::verdict::{Gate, ReviewEvidence, Verdict};

/// How many earlier commits are looked at, if the review of the last one does not cover the plan.
const MAX_EARLIER_COMMITS: usize = 50;

pub fn run(options: &VerifyArgs, ci: &CiEnvironment) -> Result<u8> {
    let mut selection = select::on_disk(&options.setup, ci)?.after_merge();
    let connection = ci.connection()?;
    let forge = forge::connect(&connection)?;
    let commit = match ci.commit.clone() {
        Some(commit) => commit,
        None => Checkout::without_credentials(&ci.environment)?.repo.checked_out.clone(),
    };
    let mut merges = MergeReader::new(&*forge, None, &options.job.id, None);
    merges.read(std::slice::from_ref(&commit), 1)?;
    let record = merges.log.merges.first().and_then(|merge| merge.review.record.clone());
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
    let check = |merges: &mut MergeReader<'_>| -> Result<Verification> {
        let is_wanted = |merge: &Merge| merge.age == 0 || merge.has_root(&root.name);
        merges.read_grants(is_wanted, &report.labels(), &policy.approvers)?;
        Ok(verify::verify(&report, root, &merges.log, policy))
    };
    let mut verification = check(&mut merges)?;
    if !verification.objections.is_empty() {
        merges.read(&latest_commits(&commit, ci), 0)?;
        verification = check(&mut merges)?;
    }
    let Verification { objections, pull_requests } = verification;
    let verdict = Verdict::new(&coverage, &report, Gate::Objections(objections.len()));

    let sentences = Vec::from_iter(objections.iter().map(Objection::sentence));
    let text = output::verification_markdown(&root.name, &pull_requests, &sentences);
    publish::out(&text)?;
    ci.write_summary(&text)?;
    publish::outputs(&report.summary(), verdict, ci)?;
    if !verdict.passes() && pull_requests.len() <= 1 && record.is_some_and(|record| !record.has_root(&root.name)) {
        log::say(&format!(
            "the pull request's review has no root called {}. If the review has this root under another name, pass that name with --root",
            root.name
        ));
    }
    Ok(verdict.exit_code())
}

/// `commit` and the commits before it, newest first. The list is empty if git cannot tell them.
fn latest_commits(commit: &str, ci: &CiEnvironment) -> Vec<String> {
    Checkout::open(ci.token.clone(), ci)
        .and_then(|checkout| checkout.repo.first_parents(commit, None, MAX_EARLIER_COMMITS + 1))
        .inspect_err(|error| {
            log::say(&format!("cannot read the earlier commits, so the plan is compared only with the review of the last merged pull request: {error:#}"))
        })
        .unwrap_or_default()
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
