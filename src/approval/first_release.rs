//! Keeps the approvals in the records of release 0.1 valid. No other module knows how those records differ.
//!
//! Such a record has no `values` and no `jobs`. It made its fingerprints from the text that was shown, in which two
//! hidden keys can look the same.

use serde_json::json;

use super::context::{RunContext, StateOptions};
use super::fingerprints::{self, ChangeName};
use super::record::Record;
use super::record_format::{CurrentFormat, RecordFormat, RecordedValues, ShownValues};
use crate::diff::SetValue;
use crate::effects::PlannedEffect;
use crate::names::{Fingerprint, RootName};
use crate::plan::Action;
use crate::redact::is_secret_name;
use crate::report::{ChangeReport, Finding, Report, RootReport};
use crate::sides::Sides;

impl Record {
    /// Says how this record's fingerprints were made.
    pub fn format(&self) -> &'static dyn RecordFormat {
        if self.scope.jobs.is_none() { &FirstReleaseFormat } else { &CurrentFormat }
    }

    /// A newer record lacks values too, if its review merged a report that release 0.1 had saved.
    pub fn shown_values(&self, later: &Report) -> Box<dyn ShownValues + '_> {
        match &self.values {
            Some(values) => Box::new(RecordedValues::new(values, later)),
            None => Box::new(UnrecordedValues),
        }
    }
}

struct FirstReleaseFormat;

impl RecordFormat for FirstReleaseFormat {
    /// The old fingerprint can be the digest of a secret, so it is made here for comparing and is never stored again.
    fn is_of_same_states(&self, record: &Record, _: &Report, context: &RunContext<'_>) -> bool {
        let Some(options) = &context.state_options else { return false };
        let branch = &context.commits.base_name;
        let is_of_single_job = record.scope.states == states_of_single_job(branch, options);
        // The record of a matrix had only its branch.
        let is_of_matrix = record.scope.states == Fingerprint::of([branch]);
        match (context.is_queued, options.merges_reports) {
            (true, _) => is_of_single_job || is_of_matrix,
            (false, true) => is_of_matrix,
            (false, false) => is_of_single_job,
        }
    }

    /// A fingerprint of the shown text identifies a hidden object only for the record's own two commits.
    fn fingerprint_of(&self, record: &Record, finding: &Finding, commits: Sides<&str>) -> Fingerprint {
        let is_of_these_commits = record.is_complete_review_of(commits.head) && record.base == commits.base;
        if finding.is_only_for_this_commit() && !is_of_these_commits {
            return fingerprints::of_finding_at_address(finding, commits);
        }
        finding.shown_fingerprint.clone().unwrap_or_else(|| finding.fingerprint.clone())
    }

    fn name_of<'a>(&self, root: &'a RootName, change: &ChangeReport) -> ChangeName<'a> {
        let previous = change.previous_address.clone().unwrap_or_default();
        ChangeName { address: change.address.clone(), previous, ..ChangeName::new(root, change) }
    }
}

fn states_of_single_job(branch: &str, options: &StateOptions<'_>) -> Fingerprint {
    let was_left_out = |setting: &&String| match setting.split('=').next().unwrap_or_default() {
        // Release 0.1 was wrong about which of these two is a secret.
        "secret_suffix" => true,
        "sse_customer_key" => false,
        name => is_secret_name(name),
    };
    let backend: Vec<&String> = options.backend_config.iter().filter(|setting| !was_left_out(setting)).collect();
    Fingerprint::of([json!([branch, options.var_files, backend, options.workspace]).to_string()])
}

/// Without values, a later plan is compared only by its actions and by the attributes that it updates.
struct UnrecordedValues;

impl ShownValues for UnrecordedValues {
    fn can_be_compared(&self) -> bool {
        false
    }

    fn has_details(&self) -> bool {
        false
    }

    fn may_be_of_same_state(&self, _: &RootReport) -> bool {
        true
    }

    fn is_of_same_object(&self, _: &PlannedEffect) -> bool {
        true
    }

    fn covers_finding(&self, _: &Finding) -> bool {
        true
    }

    fn covers_old_value(&self, _: &SetValue<'_>, _: &str, _: Action) -> bool {
        true
    }

    fn has_shown_value(&self, _: &SetValue<'_>, _: &str) -> bool {
        false
    }

    fn covers(&self, _: &[Fingerprint]) -> bool {
        true
    }

    fn covers_change(&self, change: &ChangeReport, _: &PlannedEffect, _: &str, _: bool) -> bool {
        change.action != Action::Update
    }

    fn covers_side_effect(&self, _: &PlannedEffect, _: &str) -> bool {
        true
    }

    fn covers_value(&self, _: &SetValue<'_>, _: &str, showed_attribute: bool) -> bool {
        showed_attribute
    }

    fn distrust_unknowns(&mut self) {}
}
