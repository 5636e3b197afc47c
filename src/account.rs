//! What became of a change, as `select` found it: which roots need a plan, and what no plan will look at.

use crate::names::RootName;
use crate::text::{code_list, error_prose};

#[derive(Clone, Default)]
pub struct Account {
    /// A review that lacks one of these is incomplete.
    pub roots: Vec<RootName>,
    pub unreviewed: Vec<Unreviewed>,
    /// Of what is left out and does not gate.
    pub notes: Vec<String>,
    /// Changed variable files that are taken for samples, unless a plan turns out to load them.
    pub samples: Vec<String>,
    /// Why there is no account.
    pub error: Option<String>,
}

/// A change that only an engine can judge, and that none will see.
#[derive(Clone)]
pub struct Unreviewed {
    /// Empty where the file's root cannot be told.
    pub root: RootName,
    /// From the top of the repository.
    pub file: String,
    pub gap: Gap,
}

#[derive(Clone)]
pub enum Gap {
    /// The job was given ready plans, and none is this root's.
    NoPlan,
    /// The same, of a root that is deleted.
    DeletedWithoutPlan,
    /// Base's config has the file in this setting, spelled so, and head's does not.
    Dropped { setting: &'static str, spelling: String },
    /// Head's config adds a later file that sets the same variables.
    Overridden { by: String },
    /// The file is code, and head's config has it planned with a variable file that base's does not.
    OtherValues { added: String },
    /// A variable or backend file that no root's settings name. `setting` would, and so would the `root` block `proposal`.
    Unloaded { setting: String, proposal: Option<String> },
    /// A stack's own file, or one of a module that the stack in this file deploys.
    Stack { deployed_by: Option<String> },
    /// It has moved or is gone, and the checkout lacks its files.
    Submodule,
    /// Its name is not UTF-8.
    Misnamed,
}

impl Account {
    pub fn fail(&mut self, error: &anyhow::Error) {
        self.error = Some(error_prose(&format!("{error:#}")));
    }

    pub fn all_notes(&self) -> Vec<String> {
        let mut notes = self.notes.clone();
        if !self.samples.is_empty() {
            notes.push(format!(
                "No plan loads {}, which plangate takes for a sample or a test's.",
                code_list(&self.samples, 5)
            ));
        }
        notes
    }

    /// Which files a root loads can be known only from its backend, or from the shard that planned it.
    pub fn cover(&mut self, loaded: &[String]) {
        self.samples.retain(|file| !loaded.contains(file));
        self.unreviewed.retain(|found| !matches!(found.gap, Gap::Unloaded { .. }) || !loaded.contains(&found.file));
    }

    /// The root in `dir` has a proposal of its own, which knows its workspaces.
    pub fn withdraw_proposals(&mut self, dir: &str) {
        for found in self.unreviewed.iter_mut().filter(|found| *found.root == *dir) {
            if let Gap::Unloaded { proposal, .. } = &mut found.gap {
                *proposal = None;
            }
        }
    }

    pub fn leave_out<'a>(&mut self, roots: impl IntoIterator<Item = &'a RootName>) {
        let roots = code_list(roots, 10);
        if !roots.is_empty() {
            self.notes.push(format!("The change also affects {roots}, which this job does not review."));
        }
    }

    /// Any plan whose root cannot be told may be one of these.
    pub fn leave_in_doubt<'a>(&mut self, roots: impl IntoIterator<Item = &'a RootName>) {
        let roots = code_list(roots, 10);
        if !roots.is_empty() {
            self.notes.push(format!(
                "The change affects {roots}. plangate cannot tell which root each plan is of, so check that none is missing."
            ));
        }
    }

    /// The plan file called `name` has turned out to hold several plans, of roots that cannot be told.
    pub fn split_file(&mut self, name: &RootName, plans: impl IntoIterator<Item = RootName>) {
        self.roots.retain(|root| root != name);
        self.roots.extend(plans);
        let unplanned: Vec<Unreviewed> =
            self.unreviewed.extract_if(.., |found| matches!(found.gap, Gap::NoPlan)).collect();
        self.leave_in_doubt(unplanned.iter().map(|found| &found.root));
    }
}
