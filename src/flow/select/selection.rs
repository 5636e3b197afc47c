//! The result of the select step, which every later step reads.

use std::path::PathBuf;
use std::time::Duration;

use super::comparison::Comparison;
use super::config::LoadedConfig;
use super::downstream::Downstream;
use super::plan_files::PlanFile;
use crate::cli::PlanningArgs;
use crate::config::Config;
use crate::coverage::Coverage;
use crate::judge::OutputLinks;
use crate::names::RootName;
use crate::plan::Plan;
use crate::redact::JobOptions;
use crate::report::Commits;
use crate::source::ChangedRoot;
use crate::source::dependencies::Dependency;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1_800);

/// What to plan, with the config and options to plan it by.
#[derive(Default)]
pub struct Selection {
    pub coverage: Coverage,
    pub work: PlanSource,
    /// Every root of either side, whether or not it is to be planned.
    pub all_roots: Vec<ChangedRoot>,
    pub downstream: Downstream,
    /// After a merge, the roots that an earlier apply has left unfinished. Such a workspace is planned even if it has no
    /// state yet.
    pub not_current: Vec<RootName>,
    /// Base's config, with the masking rules of both sides.
    pub config: Config,
    pub edits_policy: bool,
    /// The files that the scanners get from base, on both sides.
    pub policy_files: Vec<String>,
    /// `None` where there is no checkout.
    pub comparison: Option<Comparison>,
    pub options: PlanningArgs,
    pub job: Option<JobOptions>,
    pub mode: Mode,
    /// The forge's token, which has to be kept from the engines and scanners that read ready plans.
    pub workflow_token: Option<String>,
}

/// What the plans are made for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    /// A whole review. Only this mode has the rules that look at all roots together, such as `max_destroys`.
    #[default]
    Review,
    /// One share of a matrix's roots. The job that merges the shards' reports completes the review.
    Shard,
    /// `drift` plans one branch, with nothing to compare it with.
    Drift,
    /// `apply` and `verify` plan a merged commit, and compare those plans with the earlier reviews.
    AfterMerge,
}

/// Where the plans come from.
#[derive(Default)]
pub enum PlanSource {
    #[default]
    Nothing,
    Roots(Vec<ChangedRoot>),
    Files {
        heads: Vec<PlanFile>,
        base: Option<PathBuf>,
    },
    /// Other jobs have planned the roots in the coverage, and saved their reports here.
    Saved(Vec<PathBuf>),
}

impl Selection {
    pub fn failed(error: anyhow::Error) -> Self {
        let mut selection = Self::default();
        selection.coverage.fail(&error);
        selection
    }

    pub fn changed_roots(&self) -> &[ChangedRoot] {
        if let PlanSource::Roots(changed_roots) = &self.work { changed_roots } else { &[] }
    }

    /// The downstream roots that may read an output which `plan` changes, and that this job does not preview.
    pub fn readers_left_out(&self, root: &RootName, plan: &Plan) -> OutputLinks {
        let is_fed = |dependency: &Dependency| {
            dependency.upstream == *root && plan.outputs.iter().any(|output| dependency.used.has(&output.name))
        };
        let Downstream { left_out, graph, remote_readers, is_limited_by_choice, .. } = &self.downstream;
        let readers = left_out.iter().filter(|reader| *reader != root && graph.of(reader).iter().any(is_fed));
        let remote =
            remote_readers.left_out.iter().filter(|reader| *reader != root && plan.changes_an_existing_output());
        OutputLinks {
            readers_left_out: readers.cloned().collect(),
            possible_remote_readers: remote.cloned().collect(),
            are_readers_left_out_by_choice: *is_limited_by_choice,
            ..OutputLinks::default()
        }
    }

    /// Whether base is planned as well as head.
    pub fn plans_base(&self) -> bool {
        self.mode != Mode::AfterMerge && self.comparison.as_ref().is_some_and(Comparison::compares)
    }

    /// Whether the plans include uncommitted edits, by a person or by a CI job's earlier steps.
    pub fn plans_uncommitted_edits(&self) -> bool {
        self.comparison.as_ref().is_some_and(Comparison::includes_uncommitted_edits)
    }

    /// The time limit for one root's engine on one side, and for each run of a scanner.
    pub fn timeout(&self) -> Duration {
        let asked = self.options.timeout.map(|seconds| Duration::from_secs(seconds.get().into()));
        asked.or(self.config.timeout).unwrap_or(DEFAULT_TIMEOUT)
    }

    /// The number of engines to run at once. An engine mostly waits for APIs, but can take most of a gigabyte.
    pub fn jobs(&self) -> usize {
        let by_cores = || std::thread::available_parallelism().map_or(2, |cores| (2 * cores.get()).min(8));
        self.options.jobs.map_or_else(by_cores, |jobs| jobs.get())
    }

    pub fn commits(&self) -> Option<&Commits> {
        self.comparison.as_ref().map(|comparison| &comparison.revisions.commits)
    }

    pub(super) fn new(loaded: LoadedConfig, options: &PlanningArgs) -> Self {
        let coverage = Coverage { notes: Vec::from_iter(loaded.note()), ..Coverage::default() };
        Self {
            coverage,
            edits_policy: loaded.is_edited,
            config: loaded.config,
            options: options.clone(),
            ..Self::default()
        }
    }

    /// Drops the external programs, for a command that gates nothing.
    pub fn without_scanners(mut self) -> Self {
        self.config.policy.drop_programs();
        self
    }

    /// Switches to the mode in which plans are compared with earlier reviews.
    pub fn after_merge(mut self) -> Self {
        self.config.policy.keep_gating_programs();
        Self { mode: Mode::AfterMerge, ..self }
    }

    /// Sets where the plans come from, and records which roots the review must then include.
    pub fn with_work(mut self, work: PlanSource) -> Self {
        match &work {
            PlanSource::Roots(changed_roots) => {
                self.coverage.roots = changed_roots.iter().map(|changed_root| changed_root.name.clone()).collect()
            }
            PlanSource::Files { heads, .. } => {
                self.coverage.roots = heads.iter().map(|file| file.name.clone()).collect()
            }
            PlanSource::Saved(_) | PlanSource::Nothing => {}
        }
        Self { work, ..self }
    }
}
