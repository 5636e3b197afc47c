//! The final outcome of a command, and its exit code. The only constructor takes the coverage, so no command can pass
//! without checking that every affected root was reviewed.

use serde::Serialize;

use crate::coverage::Coverage;
use crate::names::RootName;
use crate::report::{Approval, Report, Summary};

/// An outcome that has been checked against the coverage. The field is private so that only `new` can make a verdict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict(Outcome);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    /// The review is complete, and nothing blocks.
    Pass,
    /// Some findings block, and labels have approved them all.
    Approved,
    Blocked,
    /// Something failed or a root is missing, so the review cannot be trusted. No label overrides this.
    Incomplete,
}

/// What a verdict is based on: a fresh report, or the record of an earlier review.
pub trait ReviewEvidence {
    fn summary(&self) -> Summary;
    fn has_root(&self, root: &RootName) -> bool;
}

/// The check that a complete review has to get past.
#[derive(Clone, Copy)]
pub enum Gate<'a> {
    /// The approvals, one for each label that a finding needs.
    Labels(&'a [Approval]),
    /// The number of objections that `verify` or `apply` has raised. Any objection blocks.
    Objections(usize),
    /// Nothing blocks, because the command only reports.
    ReportOnly,
}

impl Verdict {
    pub fn new(coverage: &Coverage, evidence: &impl ReviewEvidence, gate: Gate<'_>) -> Self {
        let summary = evidence.summary();
        let is_covered = coverage.error.is_none() && coverage.roots.iter().all(|root| evidence.has_root(root));
        Self(match gate {
            _ if !is_covered || !summary.complete => Outcome::Incomplete,
            Gate::ReportOnly | Gate::Objections(0) => Outcome::Pass,
            Gate::Labels(_) if summary.blocking_count() == 0 => Outcome::Pass,
            Gate::Labels(approvals) if summary.is_cleared_by(approvals) => Outcome::Approved,
            Gate::Labels(_) | Gate::Objections(_) => Outcome::Blocked,
        })
    }

    pub fn outcome(self) -> Outcome {
        self.0
    }

    pub fn passes(self) -> bool {
        self.exit_code() == 0
    }

    pub fn exit_code(self) -> u8 {
        match self.0 {
            Outcome::Pass | Outcome::Approved => 0,
            Outcome::Incomplete => 1,
            Outcome::Blocked => 3,
        }
    }
}

impl ReviewEvidence for Report {
    fn summary(&self) -> Summary {
        Report::summary(self)
    }

    fn has_root(&self, root: &RootName) -> bool {
        self.roots.iter().any(|reviewed| reviewed.covers(root))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::{RootReport, RootStatus};

    #[test]
    fn no_gate_passes_a_review_that_lacks_a_root_of_the_account() {
        let [dev, prod] = ["dev", "prod"].map(RootName::new);
        let report = Report { roots: vec![RootReport::new(&dev, RootStatus::Planned)], ..Report::default() };
        let coverage =
            |roots: &[&RootName]| Coverage { roots: roots.iter().copied().cloned().collect(), ..Coverage::default() };
        for gate in [Gate::Labels(&[]), Gate::Objections(0), Gate::ReportOnly] {
            assert_eq!(Verdict::new(&coverage(&[&dev]), &report, gate).outcome(), Outcome::Pass);
            assert_eq!(Verdict::new(&coverage(&[&dev, &prod]), &report, gate).outcome(), Outcome::Incomplete);
            assert_eq!(
                Verdict::new(&Coverage { error: Some(String::new()), ..coverage(&[]) }, &report, gate).outcome(),
                Outcome::Incomplete
            );
        }
    }
}
