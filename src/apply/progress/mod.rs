//! How far each root of an apply job has got. This is stored in a comment, in a released format: see docs/formats.md.

mod issue;
mod other_jobs;
mod stored;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::issue::ProgressIssue;
pub use self::other_jobs::{ReaderNotice, as_listed};
use crate::approval::fingerprints::of_root;
use crate::names::{Fingerprint, RootName};
use crate::report::RootState;
use crate::source::path;

/// The progress of one apply job.
#[derive(Clone, Default, PartialEq)]
pub struct ApplyProgress {
    /// The commit at which every root without an entry is current, if one is known.
    pub since: Option<String>,
    /// The commit that `--base` named last.
    base: Option<String>,
    /// The newest commit for which a run has taken roots on.
    pub newest: Option<String>,
    pub scope: JobScope,
    /// Whether no push has ever started the job. Such a job gives way to a job that covers its roots.
    pub is_only_by_hand: bool,
    /// Why merges after `since` wait although no root's entry says so, as a sentence.
    pub backlog: Option<String>,
    /// For each root of another job that reads outputs which this job has changed, the latest notice of that.
    pub notices: BTreeMap<RootName, ReaderNotice>,
    /// The ids of the other jobs' notices that this job has acted on.
    taken_notices: BTreeSet<Fingerprint>,
    /// The roots that are not current, and those that were applied at `since` or later.
    roots: BTreeMap<RootName, RootProgress>,
    /// The entries that release 0.2 stored without a name, by the fingerprint of the name, until a run finds the root.
    unnamed: BTreeMap<Fingerprint, RootProgress>,
}

/// Which states a job applies.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct JobScope {
    /// The name that the job would have without `DIR` arguments. Jobs that share it apply a root to the same state.
    pub settings: String,
    /// The job's `DIR` arguments, from the top of the repository.
    pub dirs: Vec<String>,
}

impl JobScope {
    /// Whether this job applies every root of the `narrower` job, to the same states.
    pub fn covers(&self, narrower: &Self) -> bool {
        let has_all = narrower.dirs.iter().all(|dir| self.includes(&RootName::new(dir)));
        self.settings == narrower.settings && !narrower.dirs.is_empty() && has_all
    }

    fn includes(&self, root: &RootName) -> bool {
        self.dirs.is_empty() || self.dirs.iter().any(|dir| **root == **dir || path::is_within(root.dir(), dir))
    }
}

/// How far one root has got.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RootProgress {
    pub state: RootState,
    /// The commit up to which the root is applied, if one is known.
    pub applied: Option<String>,
    /// How often the root was brought up to date again at that same commit, as when drift is repaired.
    #[serde(skip_serializing_if = "is_default")]
    pub round: u32,
    /// How often the engine has started to apply since then.
    #[serde(skip_serializing_if = "is_default")]
    pub attempts: u32,
    /// What those attempts have done, or may have done, that must not be done again without a new approval.
    #[serde(skip_serializing_if = "is_default")]
    pub not_to_repeat: BTreeSet<Fingerprint>,
    /// The fingerprint of where the root's state is, while that state is unknown. A hold follows it to a renamed root.
    #[serde(skip_serializing_if = "is_default")]
    pub state_id: Option<Fingerprint>,
    /// Why the root is not current, as a sentence. A waiting root has none until a run has tried it.
    #[serde(skip_serializing_if = "is_default")]
    pub why: Option<String>,
    /// The id of the workflow run that has the details.
    #[serde(skip_serializing_if = "is_default")]
    pub run: Option<u64>,
    /// The labels that approve the root's refused plan, or release its hold. There are none if nothing can.
    #[serde(skip_serializing_if = "is_default")]
    pub labels: BTreeSet<String>,
    /// The pull request on which a label approves the refused plan, if that is not done on the issue.
    #[serde(skip_serializing_if = "is_default")]
    pub approve_on: Option<u64>,
    /// Whether a run for other roots has taken this root's plan off the issue, so that no label there approves it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_off_issue: bool,
    /// Whether the root has no unapplied merge, and only a run by hand has asked to repair its drift.
    #[serde(skip_serializing_if = "is_default")]
    pub is_drift_repair: bool,
    /// Whether the root's workspaces or units could not be listed, so that this entry stands for all of them.
    #[serde(skip_serializing_if = "is_default")]
    pub is_undivided: bool,
    /// Whether an unapplied merge introduced the root's state, so that it is no guess to create that state.
    #[serde(skip_serializing_if = "is_default")]
    pub is_new: bool,
    /// The root in which this root was found, as a workspace or as a unit of a stack.
    #[serde(skip)]
    pub found_in: Option<RootName>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl RootProgress {
    pub fn is_current(&self) -> bool {
        self.state == RootState::Current
    }

    /// A fingerprint that is new each time the root has become current. A refusal is approved for one ticket, so its
    /// approval cannot be used for a later plan that happens to be the same.
    pub fn ticket(&self, root: &RootName) -> Fingerprint {
        Fingerprint::of(["ticket", root, self.applied.as_deref().unwrap_or_default(), &self.round.to_string()])
    }

    /// The same progress in another state, without what explained the old state.
    pub fn in_state(&self, state: RootState, why: Option<String>) -> Self {
        let explained =
            Self { run: None, labels: BTreeSet::new(), approve_on: None, is_off_issue: false, ..self.clone() };
        Self { state, why, is_undivided: false, ..explained }
    }

    /// The progress of the root once it is applied up to `commit`.
    pub fn finished_at(&self, commit: &str) -> Self {
        let round = if self.applied.as_deref() == Some(commit) { self.round + 1 } else { 0 };
        Self { applied: Some(commit.to_owned()), round, ..Self::default() }
    }
}

impl ApplyProgress {
    pub fn since(commit: Option<String>) -> Self {
        Self { since: commit, ..Self::default() }
    }

    /// Starts from the commit that `--base` names, unless an earlier run has done so. The option can stay in a workflow,
    /// and going back on every run would let the approvals of the merges since then be used again.
    pub fn start_from(&mut self, base: String) {
        if self.base.as_ref() == Some(&base) {
            return;
        }
        self.roots.retain(|_, root| !root.is_current());
        self.roots.values_mut().chain(self.unnamed.values_mut()).for_each(|root| root.applied = Some(base.clone()));
        (self.since, self.base) = (Some(base.clone()), Some(base));
    }

    /// The progress of `root`, which was found in `found_in` if it is a workspace or a unit.
    pub fn of(&self, root: &RootName, found_in: Option<&RootName>) -> RootProgress {
        let undivided = found_in.and_then(|parent| self.entry(parent)).filter(|parent| parent.is_undivided);
        let progress = match (self.entry(root), undivided) {
            (Some(own), _) if !own.is_current() || undivided.is_none() => own.clone(),
            (own, Some(parent)) => RootProgress {
                state: RootState::Waiting,
                is_new: parent.is_new,
                ..own.cloned().unwrap_or(RootProgress { applied: parent.applied.clone(), ..RootProgress::default() })
            },
            _ => RootProgress { applied: self.since.clone(), ..RootProgress::default() },
        };
        RootProgress { found_in: found_in.cloned(), ..progress }
    }

    fn entry(&self, root: &RootName) -> Option<&RootProgress> {
        self.roots.get(root).or_else(|| self.unnamed.get(&of_root(root)))
    }

    pub fn set(&mut self, root: &RootName, progress: RootProgress) {
        self.unnamed.remove(&of_root(root));
        self.roots.insert(root.clone(), progress);
    }

    /// The entry of a root whose state is unknown, and is the state with this id.
    pub fn hold_on(&self, state_id: &Fingerprint) -> Option<&RootProgress> {
        self.roots.values().find(|root| root.state == RootState::Unknown && root.state_id.as_ref() == Some(state_id))
    }

    /// Notes which roots the refusal on the issue shows, now that it has been written again.
    pub fn note_shown_on_issue(&mut self, is_shown: impl Fn(&RootName) -> bool) {
        for (name, root) in self.roots.iter_mut().filter(|(_, root)| !root.labels.is_empty()) {
            root.is_off_issue = root.approve_on.is_none() && !is_shown(name);
        }
    }

    /// Gives up the repairs of drift that nobody has carried out, so that they hold back no merge.
    pub fn drop_drift_repairs(&mut self) {
        for root in self.roots.values_mut().filter(|root| root.is_drift_repair && root.attempts == 0) {
            *root = RootProgress { applied: root.applied.take(), round: root.round + 1, ..RootProgress::default() };
        }
    }

    /// Gives its name to the entry of `root`, if release 0.2 stored that entry.
    pub fn learn_name(&mut self, root: &RootName) {
        self.roots.extend(self.unnamed.remove(&of_root(root)).map(|progress| (root.clone(), progress)));
    }

    /// Whether a run has to look at `root`, which is a root as the select step lists it, whatever its files say.
    pub fn needs_look_at(&self, root: &RootName) -> bool {
        let is_about_root =
            |(name, progress): (&RootName, &RootProgress)| name == root || progress.found_in.as_ref() == Some(root);
        self.not_current().any(is_about_root) || self.unnamed.contains_key(&of_root(root))
    }

    /// Whether every root is current, and no merge is known to wait.
    pub fn is_all_current(&self) -> bool {
        self.backlog.is_none() && self.roots.values().chain(self.unnamed.values()).all(RootProgress::is_current)
    }

    pub fn not_current(&self) -> impl Iterator<Item = (&RootName, &RootProgress)> {
        self.roots.iter().filter(|(_, root)| !root.is_current())
    }

    /// The roots that a run has brought up to date at `commit`.
    pub fn applied_at<'a>(&'a self, commit: &'a str) -> impl Iterator<Item = &'a RootName> {
        let is_applied = move |root: &RootProgress| root.is_current() && root.applied.as_deref() == Some(commit);
        self.roots.iter().filter(move |(_, root)| is_applied(root)).map(|(name, _)| name)
    }

    /// Notes that every root is current at `commit`, apart from the roots that `is_kept` accepts. The caller gives an
    /// entry to each root that it takes on.
    pub fn advance_to(&mut self, commit: &str, is_kept: impl Fn(&RootName, &RootProgress) -> bool) {
        self.roots.retain(|name, root| match root.is_current() {
            true => root.applied.as_deref() == Some(commit),
            false => is_kept(name, root),
        });
        self.unnamed.clear();
        (self.since, self.backlog) = (Some(commit.to_owned()), None);
    }
}
