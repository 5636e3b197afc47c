//! All that is known of one root before it is judged.

use std::sync::Arc;

use super::links::Links;
use super::moves::Proof;
use crate::names::RootName;
use crate::plan::{Address, Change, Plan, RawDiagnostic, StateObject};
use crate::scan::Scans;
use crate::sides::{Side, Sides};
use crate::source::{Declared, Fetched, Source, is_values};

const VENDORED: [&str; 3] = ["vendor", "vendored", "third_party"];

pub struct PlannedRoot<'a> {
    pub name: RootName,
    /// Why it was planned.
    pub reason: Option<String>,
    pub head: HeadPlan,
    pub base: BasePlan,
    pub sources: Sides<Option<Arc<Source<'a>>>>,
    pub fetched: Sides<Fetched>,
    pub proof: Proof,
    pub conditions: Conditions,
    pub links: Links,
    pub scans: Scans,
    pub warnings: Sides<Vec<RawDiagnostic>>,
    pub log: Vec<LogEntry>,
}

pub enum HeadPlan {
    Planned(Plan),
    /// With whatever the engine found before it stopped.
    Failed {
        errors: Vec<RawDiagnostic>,
        partial: Option<Plan>,
    },
    Deleted,
    /// Its variable file is unclear, none of its states or units reads what changed, or Terragrunt excludes it.
    NotPlanned,
}

pub enum BasePlan {
    /// There is no base to compare with.
    Absent,
    /// No file at all differs from head, so head's plan is base's too.
    Identical,
    /// The root is new.
    New,
    Planned(Plan),
    /// With the objects in its state, where those could be listed.
    Failed {
        errors: Vec<RawDiagnostic>,
        partial: Option<Plan>,
        state: Option<Vec<StateObject>>,
    },
    /// Of a deleted root: the objects in its state.
    Listed(Vec<StateObject>),
}

/// How the plans were made, where that bears on what they show.
#[derive(Default)]
pub struct Conditions {
    /// One that the config does not name.
    pub workspace: Option<String>,
    /// The root that this is a workspace of.
    pub found_in: Option<RootName>,
    pub unpaired: Option<Unpaired>,
    pub unseen: Option<Unseen>,
    /// Of its state, where the job's backend settings are hidden and so cannot tell it from another.
    pub lineage: Option<String>,
    /// Where its state is. For comparing, never for printing.
    pub state: Option<String>,
    pub refresh_disabled: bool,
    /// Its engine, where nobody has named one and no version or lock file bears it out.
    pub guessed_engine: Option<&'static str>,
    /// The checkout's outputs of an earlier build, which `prepare` has left beside its own.
    pub left_over: Vec<String>,
    /// Terragrunt stood in mock values for a dependency's outputs.
    pub used_mocks: bool,
    /// The plan may hold changes that come only from where it ran.
    pub displaced: Sides<bool>,
}

/// Why no plan shows some of what the merge does to a Terragrunt unit or stack.
#[derive(Clone, Copy, PartialEq)]
pub enum Unseen {
    /// Its `exclude` block stops a plan.
    Excluded,
    /// Base's units could not be generated.
    UnitsOfBase,
}

/// A state whose variable or backend file is not known.
pub struct Unpaired {
    pub missing: Missing,
    /// Those that may be its own.
    pub files: Vec<String>,
    /// The `root` block that would say.
    pub proposal: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Missing {
    Values,
    /// Settings that it may have been given by hand.
    Backend,
    /// The settings of several environments, of which one plan cannot be all.
    Backends,
}

impl Unpaired {
    pub fn new(missing: Missing, files: &[&str], proposal: String) -> Self {
        Self { missing, files: files.iter().map(|file| (*file).to_owned()).collect(), proposal }
    }
}

pub enum LogEntry {
    Step(Side, String),
    Said(Side, RawDiagnostic),
}

impl HeadPlan {
    /// A plan that leaves something out has failed.
    pub fn of(plan: Plan) -> Self {
        match &plan.partial {
            Some(why) => Self::Failed { errors: vec![RawDiagnostic::own(why)], partial: Some(plan) },
            None => Self::Planned(plan),
        }
    }

    /// Whole or not.
    pub fn plan(&self) -> Option<&Plan> {
        match self {
            Self::Planned(plan) | Self::Failed { partial: Some(plan), .. } => Some(plan),
            _ => None,
        }
    }

    pub fn plan_mut(&mut self) -> Option<&mut Plan> {
        match self {
            Self::Planned(plan) | Self::Failed { partial: Some(plan), .. } => Some(plan),
            _ => None,
        }
    }
}

impl BasePlan {
    pub fn of(plan: Plan) -> Self {
        match &plan.partial {
            Some(why) => Self::Failed { errors: vec![RawDiagnostic::own(why)], partial: Some(plan), state: None },
            None => Self::Planned(plan),
        }
    }

    pub fn whole_plan(&self) -> Option<&Plan> {
        if let Self::Planned(plan) = self { Some(plan) } else { None }
    }

    /// Whole or not.
    pub fn plan_mut(&mut self) -> Option<&mut Plan> {
        match self {
            Self::Planned(plan) | Self::Failed { partial: Some(plan), .. } => Some(plan),
            _ => None,
        }
    }

    pub fn objects(&self) -> &[StateObject] {
        match self {
            Self::Planned(plan) => &plan.inventory,
            Self::Listed(state) | Self::Failed { state: Some(state), .. } => state,
            _ => &[],
        }
    }
}

impl<'a> PlannedRoot<'a> {
    pub fn new(name: RootName, head: HeadPlan, base: BasePlan) -> Self {
        Self {
            name,
            reason: None,
            head,
            base,
            sources: Sides::default(),
            proof: Proof::NotTried,
            conditions: Conditions::default(),
            links: Links::default(),
            scans: Scans::default(),
            warnings: Sides::default(),
            fetched: Sides::default(),
            log: Vec::new(),
        }
    }

    pub fn head_source(&self) -> Option<&Source<'a>> {
        self.sources.head.as_deref()
    }

    pub fn base_source(&self) -> Option<&Source<'a>> {
        self.sources.base.as_deref()
    }

    pub fn in_head(&self, change: &Change) -> Option<Declared<'_>> {
        self.head_source()?.declared(&change.address)
    }

    pub fn in_base(&self, change: &Change) -> Option<Declared<'_>> {
        let source = self.base_source()?;
        change.previous_address.iter().chain([&change.address]).find_map(|address| source.declared(address))
    }

    /// The variable and backend files that its settings name, by every path that they go by.
    pub fn loaded_files(&self) -> Vec<String> {
        let Some(head) = self.head_source() else { return Vec::new() };
        let mut files: Vec<String> = head.root.files().flat_map(|file| head.tree.aliases(&file)).collect();
        // Before a stack's units were generated, nothing was known of what they open.
        if head.root.found_in().is_some() && head.tree.is_unit(&head.root.dir) {
            files.extend(
                head.inputs.read_whole().filter(|file| is_values(file) && head.inputs.opens(file)).map(str::to_owned),
            );
        }
        // One that is gone was renamed, or else the root would have no plan.
        let in_base = self.base_source().into_iter().flat_map(|base| base.root.files());
        files.extend(in_base.filter(|file| head.tree.entry(file).is_none()));
        files.retain(|file| {
            head.tree.entry(file).is_some() || self.base_source().is_some_and(|base| base.tree.entry(file).is_some())
        });
        files
    }

    /// Base's plan, also where head's stands for it.
    pub fn plan_of_base(&self) -> Option<&Plan> {
        if let BasePlan::Identical = self.base { self.head.plan() } else { self.base.whole_plan() }
    }

    /// False for a resource in a module that is downloaded or vendored.
    pub fn is_own_code(&self, resource: &Address) -> bool {
        let is_vendored = |dir: &str| dir.split('/').any(|name| VENDORED.contains(&name));
        if let Some(source) = self.head_source() {
            return source
                .declared(resource)
                .is_some_and(|declared| !declared.is_remote && !is_vendored(&declared.module.dir));
        }
        let (module, mut foreign) =
            (resource.module().block() + ".", self.head.plan().into_iter().flat_map(|plan| &plan.remote_calls));
        !foreign.any(|call| module.starts_with(&format!("{call}.")))
    }

    pub fn reads_other_roots(&self) -> bool {
        self.head.plan().is_some_and(|plan| !plan.state_reads.is_empty())
            || self.head_source().is_some_and(|source| !source.inputs.upstream.is_empty())
    }

    pub fn backend_may_differ(&self) -> bool {
        match (self.base_source(), self.head_source()) {
            (Some(base), Some(head)) => base.backend_digest() != head.backend_digest(),
            _ => false,
        }
    }
}
