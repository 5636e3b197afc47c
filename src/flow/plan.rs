//! Step 2 of a review: plans the head and the base of each root. Each side ends up planned, failed or absent.
//! This step must write neither to state nor to the checkout.

mod collect;
mod copies;
mod downstream;
mod empty_base;
mod engines;
mod file_scans;
mod files;
mod pairs;
mod planner;
mod preview;
pub(super) mod rollout;
pub(super) mod saved;
mod scans;
mod stacks;
mod task;
mod upstream;
mod workspaces;

use anyhow::Result;

use self::planner::Planner;
use self::saved::Saved;
use super::select::{Selection, Work};
use crate::account::Account;
use crate::host::environment;
use crate::judge::{HeadPlan, PlannedRoot};
use crate::plan::SecretSink;
use crate::redact::Learner;

/// The result of the planning step, ready to be judged.
pub struct Planned<'a> {
    pub selection: &'a Selection,
    /// The selection's coverage, with what reading the plans has added.
    pub account: Account,
    pub roots: Vec<PlannedRoot<'a>>,
    pub saved: Saved,
    /// The collector, which has seen the secrets in everything that was read and not kept.
    pub learner: &'a Learner<'a>,
}

/// Plans the selected roots. A failure that belongs to no single root is recorded in the coverage.
pub fn plan(selection: &Selection) -> Planned<'_> {
    plan_with_environment(selection, environment::variables().collect())
}

/// Secrets are learnt from `variables`, which are the job's environment variables.
pub fn plan_with_environment(selection: &Selection, variables: Vec<(String, String)>) -> Planned<'_> {
    let mut planned = Planned::new(selection, learner_for(selection, variables));
    if let Err(error) = planned.do_work() {
        planned.account.fail(&error);
    }
    planned
}

/// Makes the secret collector. It is leaked because the engines' set-ups borrow it until the program ends.
fn learner_for(selection: &Selection, variables: Vec<(String, String)>) -> &Learner<'_> {
    let learner = Box::leak(Box::new(Learner::new(&selection.config.masking)));
    learner.learn_settings(variables);
    if let Some(comparison) = &selection.comparison {
        learner.learn_outputs_in(&comparison.trees.base);
        learner.learn_outputs_in(&comparison.trees.head);
    }
    // Every root's programs can see them, not only those of the root that is given them.
    for value in selection.config.roots.variables_taken().into_iter().filter_map(environment::variable) {
        learner.take_text(&value);
    }
    learner
}

impl<'a> Planned<'a> {
    fn new(selection: &'a Selection, learner: &'a Learner<'a>) -> Self {
        Self { selection, account: selection.account.clone(), roots: Vec::new(), saved: Saved::default(), learner }
    }

    fn do_work(&mut self) -> Result<()> {
        let Self { selection, account, learner, .. } = self;
        match &selection.work {
            Work::Nothing => {}
            Work::Roots(picks) => {
                let mut planner = Planner::new(selection, learner)?;
                planner.add(picks)?;
                planner.follow_outputs()?;
                planner.examine();
                let scanned = planner.scan(0..planner.runs.len());
                self.roots = planner.take_roots();
                scanned.unwrap_or_else(|error| account.fail(&error));
            }
            Work::Files { heads, base } => {
                self.roots = files::read(selection, heads, base.as_deref(), account, learner)?
            }
            Work::Saved(paths) => {
                self.saved = saved::merge(selection, paths);
                account.roots.retain(|root| !self.saved.chosen_otherwise.contains(root));
            }
        }
        self.account_for_loaded_files();
        Ok(())
    }

    fn account_for_loaded_files(&mut self) {
        for root in &self.roots {
            self.account.cover(&root.loaded_files());
            if matches!(root.head, HeadPlan::NotPlanned) && root.conditions.unpaired.is_some() {
                self.account.withdraw_proposals(root.name.dir());
            }
        }
        for root in &self.saved.roots {
            self.account.cover(&root.loaded);
            if root.findings.iter().any(|finding| finding.config.is_some()) {
                self.account.withdraw_proposals(root.name.dir());
            }
        }
    }
}
