//! Words each finding, and gives it a fingerprint that is no digest of a secret.

use std::borrow::Cow;
use std::collections::HashMap;

use super::addresses::Addresses;
use super::scrubber::Scrubber;
use crate::judge::{self, Cause, Shown, Weight};
use crate::names::{Fingerprint, RootName, RuleId};
use crate::plan::Address;
use crate::report::Finding;
use crate::text::code;

/// A finding that belongs to no root, and so holds nothing from a plan.
pub fn rootless(finding: &judge::Finding, scrubber: &Scrubber<'_>) -> Finding {
    let shown = Shown { address: &Address::block, change: None, diff: &[], shifted_to: None };
    let mut worded = word(&RootName::default(), finding, &shown);
    // It quotes a comment, where a person can have written anything.
    if worded.rule == RuleId::SUPPRESSION_ADDED
        && let Cow::Owned(masked) = scrubber.text(&worded.message)
    {
        let place = serde_json::json!(worded.place).to_string();
        worded.fingerprint = Fingerprint::of([&*worded.rule, &masked, &place]);
        (worded.message, worded.only_this_commit) = (masked, true);
    }
    worded
}

/// Words those of one root.
pub struct FindingWriter<'a, 'r> {
    root: &'a RootName,
    addresses: &'a Addresses<'r>,
    /// How many findings have had each stand-in.
    stand_ins: HashMap<Fingerprint, usize>,
}

impl<'a, 'r> FindingWriter<'a, 'r> {
    pub fn new(root: &'a RootName, addresses: &'a Addresses<'r>) -> Self {
        Self { root, addresses, stand_ins: HashMap::new() }
    }

    pub fn word(&mut self, finding: &judge::Finding, shown: &Shown<'_>) -> Finding {
        let mut worded = word(self.root, finding, shown);
        let observation = &finding.observation;
        let Some(address) = &observation.address else { return worded };
        let shown_cause = observation.wording.cause(shown);
        let hides_cause = matches!(&observation.cause, Cause::Quoting(real) if shown_cause.as_ref().is_none_or(|shown| shown != real));
        let safe_cause =
            if hides_cause { shown_cause.as_deref().unwrap_or_default() } else { observation.cause.identity() };
        let as_shown = fingerprint(self.root, &worded, shown_cause.as_deref().unwrap_or(safe_cause));

        if hides_cause || self.addresses.hides(address) {
            let instance = shown.change.and_then(|change| self.addresses.hidden_instance(change));
            let instance = instance.as_deref().unwrap_or(self.addresses.instance(address));
            worded.fingerprint = self.stand_in([self.root, &finding.rule, &address.block(), instance, safe_cause]);
            worded.only_this_commit = true;
        }
        if as_shown != worded.fingerprint {
            worded.shown_fingerprint = Some(as_shown);
        }
        worded
    }

    /// Findings that differ only in what is hidden are counted, so that they stay apart.
    fn stand_in(&mut self, parts: [&str; 5]) -> Fingerprint {
        let common = Fingerprint::of(parts);
        let count = self.stand_ins.entry(common.clone()).or_default();
        *count += 1;
        Fingerprint::of([&common, count.to_string().as_str()])
    }
}

/// Its fingerprint is of the real cause.
fn word(root: &RootName, finding: &judge::Finding, shown: &Shown<'_>) -> Finding {
    let observation = &finding.observation;
    let mut details = observation.wording.details(shown);
    details.extend(finding.policy_reason.as_deref().map(|reason| format!("Policy: {}", code(reason))));
    let mut worded = Finding {
        rule: finding.rule.clone(),
        address: observation.address.as_ref().map(shown.address),
        blocking: finding.weight != Weight::Warning,
        label: finding.weight.label(),
        message: observation.wording.message(shown),
        details,
        origin: observation.origin,
        place: observation.place.clone(),
        holds_data: observation.holds_data,
        no_way_back: observation.wording.no_way_back(shown),
        caused_by: observation.caused_by.as_ref().map(shown.address),
        harm: observation.harm,
        fingerprint: Fingerprint::default(),
        only_this_commit: matches!(observation.cause, Cause::Unexamined(_)),
        shown_fingerprint: None,
        config: observation.config.clone(),
    };
    worded.fingerprint = fingerprint(root, &worded, observation.cause.identity());
    worded
}

fn fingerprint(root: &RootName, finding: &Finding, cause: &str) -> Fingerprint {
    Fingerprint::of([root.as_ref(), finding.rule.as_ref(), finding.address.as_deref().unwrap_or_default(), cause])
}
