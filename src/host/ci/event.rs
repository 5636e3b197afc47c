//! Reads the event that started the workflow from the runner's JSON file.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::environment::CiEnvironment;
use crate::approval::PullRequestInfo;
use crate::host::forge::{QueueEntry, wire};

/// The event that started the workflow.
pub enum WorkflowTrigger {
    PullRequest(PullRequestEvent),
    MergeQueue(QueueEntry),
    /// A push, a schedule, and the like.
    Branch(BranchEvent),
    /// There is no event file, as happens outside a workflow.
    NoEvent,
}

/// An event without a pull request or a merge queue. A field is `None` if the event does not have it.
#[derive(Default)]
pub struct BranchEvent {
    /// The full name of the branch or tag, such as `refs/heads/main`.
    pub reference: Option<String>,
    pub default_branch: Option<String>,
    /// The branch's commit before a push. The id is all zeros for a new branch.
    pub before: Option<String>,
    /// The branch's commit after a push.
    pub after: Option<String>,
}

/// An event on a pull request.
pub struct PullRequestEvent {
    /// The pull request as it was when the event was sent.
    pub pull_request: PullRequestInfo,
    pub action: PullRequestAction,
    /// The target branch was changed, and the merge that is checked out is still into the old one.
    pub is_retargeted: bool,
    /// The event is `pull_request_target`, so the job has the repository's secrets even for a fork.
    pub is_privileged: bool,
}

/// What happened to the pull request, as far as that decides whether a new plan is needed.
#[derive(PartialEq)]
pub enum PullRequestAction {
    LabelAdded(String),
    /// A label was removed, or the labels changed in a way that the event does not name.
    LabelsChanged,
    /// A review was submitted, edited or dismissed.
    Review,
    /// The title, the text or the target branch was edited.
    Edit,
    /// New code or a re-run. Whoever starts a re-run wants a new plan.
    PlanWanted,
}

/// The fields of the event file that plangate reads.
#[derive(Deserialize)]
struct EventPayload {
    action: Option<String>,
    pull_request: Option<wire::Pull>,
    merge_group: Option<MergeGroup>,
    label: Option<wire::LabelJson>,
    review: Option<serde::de::IgnoredAny>,
    /// What an `edited` event changed.
    #[serde(default)]
    changes: serde_json::Value,
    #[serde(rename = "ref")]
    reference: Option<String>,
    before: Option<String>,
    after: Option<String>,
    #[serde(default)]
    repository: serde_json::Value,
}

/// The merge queue entry in a `merge_group` event.
#[derive(Deserialize)]
struct MergeGroup {
    head_sha: String,
    head_ref: String,
    base_sha: String,
    base_ref: String,
}

impl WorkflowTrigger {
    /// Whether a label, a review, the title or the text of a merged pull request has changed. That leaves nothing to review.
    pub fn is_after_the_merge(&self) -> bool {
        matches!(self, Self::PullRequest(event) if event.pull_request.is_merged && event.action != PullRequestAction::PlanWanted)
    }

    pub fn read(ci: &CiEnvironment) -> Result<Self> {
        let Some(file) = &ci.event_file else { return Ok(Self::NoEvent) };
        let bytes = std::fs::read(file).with_context(|| format!("cannot read the event file {file}"))?;
        let payload: EventPayload = serde_json::from_slice(&bytes).with_context(|| {
            format!("{file}, which GITHUB_EVENT_PATH names, does not hold the JSON of a workflow's event")
        })?;
        Ok(match (payload.pull_request, payload.merge_group) {
            (Some(pull), _) => Self::PullRequest(PullRequestEvent {
                pull_request: pull.into_request(ci.repository.as_deref().unwrap_or_default()),
                action: match payload.review {
                    _ if ci.is_rerun => PullRequestAction::PlanWanted,
                    Some(_) => PullRequestAction::Review,
                    None => classify_action(payload.action.as_deref().unwrap_or_default(), payload.label),
                },
                is_retargeted: !payload.changes["base"].is_null(),
                is_privileged: ci.event_name.as_deref() == Some("pull_request_target"),
            }),
            (None, Some(group)) => Self::MergeQueue(QueueEntry {
                head: group.head_sha,
                head_ref: group.head_ref,
                parent: group.base_sha,
                target: group.base_ref.strip_prefix("refs/heads/").unwrap_or(&group.base_ref).to_owned(),
            }),
            (None, None) => Self::Branch(BranchEvent {
                reference: payload.reference.filter(|name| name.starts_with("refs/")).or_else(|| ci.git_ref.clone()),
                default_branch: payload.repository["default_branch"].as_str().map(str::to_owned),
                before: payload.before,
                after: payload.after,
            }),
        })
    }
}

fn classify_action(action: &str, label: Option<wire::LabelJson>) -> PullRequestAction {
    match (action, label) {
        ("labeled", Some(label)) => PullRequestAction::LabelAdded(label.name),
        // The last two actions are Gitea's.
        ("labeled" | "unlabeled" | "label_updated" | "label_cleared", _) => PullRequestAction::LabelsChanged,
        ("edited", _) => PullRequestAction::Edit,
        _ => PullRequestAction::PlanWanted,
    }
}
