//! Decides again from the record alone, when a label has changed and the code has not.

use super::facts::Facts;
use super::label::{self, Standing};
use super::record::Record;
use crate::account::Account;
use crate::config::Approvers;
use crate::names::Fingerprint;
use crate::report::{Approval, Commits};
use crate::verdict::{Gate, Outcome, Verdict};

pub struct Recalled {
    pub record: Record,
    pub approvals: Vec<Approval>,
    pub verdict: Verdict,
    pub void_labels: Vec<String>,
    /// False once the pull request has a newer commit.
    pub is_current: bool,
}

/// Whether `record` is of the very review that `job` would make now.
pub fn is_reusable(record: &Record, account: &Account, commits: &Commits, job: &Fingerprint) -> bool {
    (&record.head, &record.base) == (&commits.head, &commits.base)
        && record.scope.jobs.as_ref().is_some_and(|jobs| jobs.contains(job))
        && Verdict::new(account, record, Gate::Open).outcome() != Outcome::Incomplete
}

/// `prior` is reusable.
pub fn recall(prior: &Record, account: &Account, facts: &Facts, approvers: &Approvers) -> Recalled {
    let mut record = prior.clone();
    let (mut approvals, mut void_labels) = (Vec::new(), Vec::new());
    for (name, standing) in label::standings_of(prior, facts, approvers) {
        let mut approval = standing.approval(name);
        let gate = record.gates.entry(name.to_owned()).or_default();
        if !matches!(standing, Standing::Absent) {
            gate.refusal = approval.refusal;
        }
        approval.refusal = gate.refusal.clone();
        approvals.push(approval);
        if standing.is_void() {
            void_labels.extend(facts.request.label(name).map(str::to_owned));
        }
    }
    let verdict = Verdict::new(account, &record, Gate::Labels(&approvals));
    Recalled { is_current: facts.request.head == record.head, record, approvals, verdict, void_labels }
}
