//! Reads plans that already exist: files, standard input, saved plans.

use std::io::{IsTerminal, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::file_scans::{self, ReadRoot};
use crate::coverage::Coverage;
use crate::flow::select::{PlanFile, Selection};
use crate::host::engine::{self, Failure, failure_from};
use crate::host::environment::Environment;
use crate::host::scratch::{PlanJsonFile, ScratchDir};
use crate::judge::{BasePlan, HeadPlan, PlannedRoot};
use crate::names::RootName;
use crate::plan::{Inventory, MAX_BYTES, Plan, needs_engine, read_plans};
use crate::redact::SecretCollector;
use crate::source::{Dialect, Source};

/// The settings for reading plan files.
struct PlanFileReader<'a> {
    engine: Option<&'a str>,
    /// The forge's token, which is kept from the engine.
    token: Option<&'a str>,
    collector: &'a SecretCollector<'a>,
    /// Where each plan's JSON is kept, if a scanner takes it.
    keep_in: Option<&'a ScratchDir>,
}

/// Reads the plan files `heads`, each as one root, and runs the scanners on them. `base` is the `--base-plan` file.
pub fn read<'a>(
    selection: &'a Selection,
    environment: &Environment,
    heads: &'a [PlanFile],
    base: Option<&Path>,
    coverage: &mut Coverage,
    collector: &SecretCollector<'_>,
) -> Result<Vec<PlannedRoot<'a>>> {
    let scratch = selection.config.policy.has_scanners_or_cost().then(ScratchDir::new).transpose()?;
    let keep_in = scratch.as_ref().filter(|_| selection.config.policy.needs_plan_json());
    let reader = PlanFileReader {
        engine: selection.options.setup.engine.as_deref(),
        token: selection.workflow_token.as_deref(),
        collector,
        keep_in,
    };
    let mut roots = Vec::new();
    for file in heads {
        // An empty state says something only of a root whose base is known.
        let inventory =
            if file.root.is_some() && selection.comparison.is_some() { Inventory::List } else { Inventory::Skip };
        let (head, json) = match reader.plans_in(&file.path, inventory).map(<[_; 1]>::try_from) {
            Ok(Ok([(plan, json)])) => (HeadPlan::of(plan), json),
            Ok(Err(several)) => {
                roots.extend(numbered(file, several, coverage));
                continue;
            }
            Err(errors) => (HeadPlan::Failed { errors, partial: None }, None),
        };
        roots.push(ReadRoot {
            root: root_of(file, head, selection, environment, collector),
            file,
            json,
            base_json: None,
        });
    }
    if let Some(path) = base {
        reader.compare_with(path, &mut roots)?;
    }
    if let Some(scratch) = &scratch {
        file_scans::scan(selection, environment, scratch, &mut roots).unwrap_or_else(|error| coverage.fail(&error));
    }
    Ok(roots.into_iter().map(|read| read.root).collect())
}

/// The root for one plan file, with its source if the file lies in a root of the checkout.
fn root_of<'a>(
    file: &PlanFile,
    head: HeadPlan,
    selection: &'a Selection,
    environment: &Environment,
    collector: &SecretCollector<'_>,
) -> PlannedRoot<'a> {
    let mut root = PlannedRoot::new(file.name.clone(), head, BasePlan::Absent);
    if let (Some(in_repo), Some(comparison)) = (&file.root, &selection.comparison) {
        root.sources =
            comparison.trees.as_ref().map(|tree| Some(Arc::new(Source::new(tree, in_repo, Dialect::Either))));
        for source in [&root.sources.base, &root.sources.head].into_iter().flatten() {
            collector.learn_declared(source, &[], &[], &|name| environment.variable(&format!("TF_VAR_{name}")));
        }
    }
    if let Some(plan) = root.head.plan() {
        root.links = selection.readers_left_out(&file.name, plan);
    }
    root
}

/// Makes a numbered root for each plan in a file that holds several.
fn numbered<'a>(
    file: &'a PlanFile,
    plans: Vec<(Plan, Option<PlanJsonFile>)>,
    coverage: &mut Coverage,
) -> Vec<ReadRoot<'a>> {
    let mut roots = Vec::new();
    for (number, (plan, json)) in (1..).zip(plans) {
        let name = RootName::new(format!("{} ({number})", file.name));
        let root = PlannedRoot::new(name, HeadPlan::of(plan), BasePlan::Absent);
        roots.push(ReadRoot { root, file, json, base_json: None });
    }
    coverage.split_plan_file(&file.name, roots.iter().map(|read| read.root.name.clone()).collect());
    roots
}

/// The contents of a plan file, or of standard input for `-`.
fn bytes(path: &Path) -> Result<Vec<u8>> {
    let too_large = || format!("the file is larger than the limit of {} MiB", MAX_BYTES >> 20);
    let (input, size): (Box<dyn Read>, u64) = if path == Path::new("-") {
        ensure!(
            !std::io::stdin().is_terminal(),
            "no plan was given: name a file, or pipe `terraform show -json tfplan` in"
        );
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = std::fs::File::open(path).context("cannot open the file")?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    ensure!(size <= MAX_BYTES, too_large());
    let mut bytes = Vec::with_capacity(usize::try_from(size)? + 1);
    input.take(MAX_BYTES + 1).read_to_end(&mut bytes).context("cannot read the file")?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, too_large());
    Ok(bytes)
}

impl PlanFileReader<'_> {
    /// The plans in one file. A saved binary plan is given to an engine first.
    fn plans_in(&self, path: &Path, inventory: Inventory) -> Result<Vec<(Plan, Option<PlanJsonFile>)>, Failure> {
        let mut bytes = bytes(path).map_err(|error| failure_from(&error))?;
        if needs_engine(&bytes) {
            let scratch = ScratchDir::new().map_err(|error| failure_from(&error))?;
            let saved = if path.is_file() { path.to_owned() } else { scratch.path().join("plan") };
            if saved != path {
                std::fs::write(&saved, &bytes).map_err(|error| failure_from(&error.into()))?;
            }
            bytes = engine::show_saved(&saved, self.engine, self.token)?;
        }
        let keep = |json: &str| self.keep_in.map(|scratch| scratch.plan_file(json)).transpose();
        read_plans(&bytes, self.collector, inventory, keep).map_err(|error| failure_from(&error))
    }

    /// Reads the `--base-plan` file as the base of the only root.
    fn compare_with(&self, base: &Path, roots: &mut [ReadRoot<'_>]) -> Result<()> {
        let plans = match self.plans_in(base, Inventory::Skip) {
            Ok(plans) => plans,
            Err(errors) => {
                let scrubber = self.collector.scrubber();
                let summaries: Vec<String> = errors.iter().map(|error| scrubber.diagnostic(error).summary).collect();
                bail!("--base-plan {}: {}", base.display(), summaries.join("\n"))
            }
        };
        let (Ok([(plan, json)]), [read]) = (<[_; 1]>::try_from(plans), roots) else {
            bail!(
                "--base-plan compares one plan of the base branch with one plan of the change, and the files hold more than one"
            )
        };
        (read.root.base, read.base_json) = (BasePlan::of(plan), json);
        Ok(())
    }
}
