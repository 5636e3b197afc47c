//! The coverage of a review, as the select step found it: which roots need a plan, and which changes no plan will look
//! at.

use crate::names::RootName;
use crate::text::{code_list, error_prose};

/// What a review has to cover, and what it is known to miss. The verdict checks the report against this.
#[derive(Clone, Default)]
pub struct Coverage {
    /// The roots that have to be in the report. A review that lacks any of them is incomplete.
    pub roots: Vec<RootName>,
    pub unreviewed: Vec<UnreviewedChange>,
    /// How many more ready plans it would take for each affected root to have one.
    pub missing_plans: usize,
    /// Notes about what the review leaves out without blocking.
    pub notes: Vec<String>,
    /// Changed variable files that are assumed to be examples, unless a plan turns out to load them.
    pub samples: Vec<String>,
    /// The plan files that the pull request adds to the repository.
    pub committed_plans: Vec<String>,
    /// Why the coverage could not be worked out. An error makes the review incomplete.
    pub error: Option<String>,
}

/// A changed file whose effect only an engine could judge, but that no plan will include.
#[derive(Clone)]
pub struct UnreviewedChange {
    /// The root that the file belongs to. The name is empty if the root cannot be determined.
    pub root: RootName,
    /// The path from the top of the repository.
    pub file: String,
    pub gap: CoverageGap,
}

/// The reason why no plan shows the effect of a changed file.
#[derive(Clone)]
pub enum CoverageGap {
    /// The job was given plan files, and none of them is for this root.
    NoPlan,
    /// The job was given plan files, and none of them is for this root, which the pull request deletes.
    DeletedWithoutPlan,
    /// Base's config lists the file in `setting`, written as `spelling`, and head's config no longer lists the file.
    DroppedFromConfig { setting: &'static str, spelling: String },
    /// Head's config adds the later variable file `by`, which sets the same variables.
    Overridden { by: String },
    /// The file is code, and head's config plans it with the variable file `added`, which base's config does not use.
    PlannedWithOtherValues { added: String },
    /// The file is a variable or backend file that no root's settings name. `setting` is a setting that would load the
    /// file, and `proposal` is a `root` block that would.
    NotLoaded { setting: String, proposal: Option<String> },
    /// The file belongs to a stack, or to a module that is deployed by the stack in the file `deployed_by`.
    Stack { deployed_by: Option<String> },
    /// A git submodule points to another commit or was removed, and the checkout lacks its files.
    Submodule,
    /// The root reads a git submodule that is not checked out.
    EmptySubmodule,
    /// A git submodule has roots, and the checkout lacks the commit that base has of it.
    SubmoduleOnBase,
    /// An uncommitted edit in the job's checkout has put the file back as base has it.
    UndoneInCheckout,
    /// The file's name is not valid UTF-8.
    NonUtf8Name,
}

impl Coverage {
    pub fn fail(&mut self, error: &anyhow::Error) {
        self.error = Some(error_prose(&format!("{error:#}")));
    }

    /// The `notes`, followed by a note about the `samples` if there are any.
    pub fn all_notes(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        if !self.samples.is_empty() {
            notes.push(format!(
                "No plan loads {}. By its name or place it is a sample or belongs to a test, so it does not block.",
                code_list(&self.samples, 5)
            ));
        }
        notes
    }

    /// Records that a plan loads these files, so they are neither samples nor unreviewed. Select cannot always know
    /// that: sometimes only the root's backend, or the shard that planned the root, can tell which files the root
    /// loads.
    pub fn record_loaded_files(&mut self, loaded: &[String]) {
        self.samples.retain(|file| !loaded.contains(file));
        self.unreviewed
            .retain(|change| !matches!(change.gap, CoverageGap::NotLoaded { .. }) || !loaded.contains(&change.file));
    }

    /// Drops the `root` blocks that were proposed for the root in `dir`. The caller has a better proposal for that
    /// root, which takes its workspaces into account.
    pub fn withdraw_proposals(&mut self, dir: &str) {
        for change in self.unreviewed.iter_mut().filter(|change| *change.root == *dir) {
            if let CoverageGap::NotLoaded { proposal, .. } = &mut change.gap {
                *proposal = None;
            }
        }
    }

    /// Adds a note that the change affects `roots`, which this job does not review.
    pub fn note_roots_left_out<'a>(&mut self, roots: impl IntoIterator<Item = &'a RootName>) {
        let roots = code_list(roots, 10);
        if !roots.is_empty() {
            self.notes.push(format!("The change also affects {roots}, which this job does not review."));
        }
    }

    /// Adds a note that the job has as many plans as `roots` need, although their places do not say whose each one is.
    pub fn note_possibly_missing_plans<'a>(&mut self, roots: impl IntoIterator<Item = &'a RootName>) {
        let roots = code_list(roots, 10);
        if !roots.is_empty() {
            self.notes.push(format!(
                "The change affects {roots}. plangate cannot tell which root each plan file is for, so check that the job has a plan of each of these roots."
            ));
        }
    }

    /// Replaces the plan file called `name` with the several `plans` that it turned out to hold. The roots of those
    /// plans are unknown, so the roots that seemed to have no plan get a note instead of a finding, if there are now
    /// enough plans for them all.
    pub fn split_plan_file(&mut self, name: &RootName, plans: Vec<RootName>) {
        self.roots.retain(|root| root != name);
        self.missing_plans = self.missing_plans.saturating_sub(plans.len().saturating_sub(1));
        self.roots.extend(plans);
        let is_settled =
            |change: &mut UnreviewedChange| self.missing_plans == 0 && matches!(change.gap, CoverageGap::NoPlan);
        let unplanned: Vec<UnreviewedChange> = self.unreviewed.extract_if(.., is_settled).collect();
        self.note_possibly_missing_plans(unplanned.iter().map(|change| &change.root));
    }
}
