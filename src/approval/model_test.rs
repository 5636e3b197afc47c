//! Random orders of what people and runners do, against a model that remembers all that was shown.

use std::collections::BTreeSet;

use fastrand::Rng;
use jiff::Timestamp;

use super::decide::{Added, Label, Trust, decide};
use super::record::{Record, Run, Scope};
use crate::config::Rule;
use crate::report::{Finding, Origin, Place, Report, RootReport, Status, Verdict};

const LABEL: &str = "approve-destroy";
type Findings = BTreeSet<u8>;

fn report(findings: &Findings, complete: bool) -> Report {
    let finding = |number: &u8| Finding {
        rule: Rule::Delete,
        address: None,
        blocking: true,
        label: Some(LABEL.into()),
        message: String::new(),
        details: Vec::new(),
        origin: Origin::PullRequest,
        place: Place::default(),
        holds_data: false,
        caused_by: None,
        harm: 0,
        fingerprint: format!("{number:012}"),
    };
    let root = |parity| RootReport {
        findings: findings.iter().filter(|number| *number % 2 == parity).map(finding).collect(),
        ..RootReport::new("root", Status::Planned)
    };
    Report { roots: vec![root(0), root(1)], errors: Vec::from_iter((!complete).then(String::new)), ..Report::default() }
}

#[derive(Default)]
struct World {
    now: i64,
    /// How many fingerprints a record holds.
    limit: usize,
    head: (usize, Findings),
    /// Runs that have planned and not yet finished.
    running: Vec<(usize, Findings)>,
    /// Its text, the time of its last write, and whether that was someone else's.
    comment: Option<(String, i64, bool)>,
    /// When it was added, and whether by someone with the right.
    label: Option<(i64, bool)>,
    shown: Vec<(i64, Findings)>,
    /// What stands approved, as long as nothing happens that may end that.
    standing: Option<Findings>,
    approvals: usize,
    kept: usize,
}

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap()
}

impl World {
    /// `steps` is how far it gets before it is cancelled: 1 takes a void label off, 2 writes too.
    fn finish(&mut self, (head, findings): (usize, Findings), complete: bool, steps: u8, from_record: bool) {
        let trusted = self.comment.as_ref().filter(|(.., edited)| !edited);
        let prior = trusted.and_then(|(body, written, _)| Record::read(body, time(*written)));
        let report = report(&findings, complete);
        let reused =
            prior.clone().filter(|prior| from_record && prior.summary.complete && prior.head == head.to_string());
        let (mut record, needs) = match reused {
            Some(record) => (record.clone(), record.stored_needs()),
            None => (
                Record::of(
                    &report,
                    (&head.to_string(), ""),
                    &Scope::default(),
                    Run::default(),
                    prior.as_ref(),
                    self.limit,
                ),
                Record::needs(&report),
            ),
        };
        let added = |(at, allowed): (i64, bool)| Added {
            by: "someone".into(),
            at: time(at),
            objection: (!allowed).then(String::new),
        };
        let label = self.label.map_or(Label::Absent, |label| Label::Present(Some(added(label))));
        let gate = prior.as_ref().and_then(|prior| prior.gates.get(LABEL));
        let decisions: Vec<_> = needs
            .values()
            .filter(|_| record.summary.complete)
            .map(|needs| decide(LABEL, needs, gate, &label, Trust::Record))
            .collect();
        let approvals = record.note_refusals(&decisions);
        let verdict = record.summary.verdict(&approvals);

        if verdict <= Verdict::Approved && !findings.is_empty() {
            let (at, allowed) = self.label.expect("approved with no label");
            let seen: Findings = self
                .shown
                .iter()
                .filter(|(shown, _)| *shown < at)
                .flat_map(|(_, findings)| findings)
                .copied()
                .collect();
            assert!(allowed && findings.is_subset(&seen), "approved {findings:?}, but the approver had seen {seen:?}");
            self.approvals += 1;
        }
        if record.summary.complete && self.standing.as_ref() == Some(&findings) {
            assert_eq!(verdict, Verdict::Approved, "an identical replan lost its approval");
            self.kept += 1;
        }
        if head != self.head.0 || steps == 0 {
            return;
        }
        if decisions.iter().any(|decision| decision.is_void) {
            self.label = None;
        }
        if record.summary.complete {
            self.standing = (verdict == Verdict::Approved && (steps == 2 || self.standing.as_ref() == Some(&findings)))
                .then(|| findings.clone());
        }
        if steps == 2 {
            self.comment = Some((format!("marker\n{}", record.line()), self.now, false));
            self.shown.push((self.now, findings));
        }
    }

    fn step(&mut self, rng: &mut Rng) {
        // Half of all steps fall in the second of the one before.
        self.now += rng.i64(0..=1);
        match rng.u8(..20) {
            0 | 1 => {
                self.head.0 += 1;
                let changed = rng.u8(..8);
                if changed < 5 && !self.head.1.remove(&changed) {
                    self.head.1.insert(changed);
                }
                self.running.push(self.head.clone());
            }
            2..=4 if self.label.is_none() => self.label = Some((self.now, rng.u8(..5) > 0)),
            5 => (self.label, self.standing) = (None, None),
            6 if rng.bool() => (self.comment, self.standing) = (None, None),
            6 => {
                let forged = Record::of(
                    &report(&(0..5).collect(), true),
                    (&self.head.0.to_string(), ""),
                    &Scope::default(),
                    Run::default(),
                    None,
                    99,
                );
                (self.comment, self.standing) = (Some((format!("marker\n{}", forged.line()), 0, true)), None);
            }
            7..=9 => self.running.push(self.head.clone()),
            10..=12 => self.finish(self.head.clone(), true, 2, true),
            _ if !self.running.is_empty() => {
                let run = self.running.swap_remove(rng.usize(..self.running.len()));
                self.finish(run, rng.u8(..8) > 0, rng.u8(..8).min(2), false);
            }
            _ => {}
        }
    }
}

#[test]
fn no_order_of_events_approves_what_was_not_shown_or_loses_an_approval_over_an_identical_replan() {
    let (mut approvals, mut kept) = (0, 0);
    for seed in 0..10_000 {
        let rng = &mut Rng::with_seed(seed);
        // The small limits store a root, or the whole review, as one digest.
        let mut world = World { limit: [99, 6, 3][rng.usize(..3)], head: (0, [0, 1, 2].into()), ..World::default() };
        (0..30).for_each(|_| world.step(rng));
        (approvals, kept) = (approvals + world.approvals, kept + world.kept);
    }
    assert!(approvals > 5_000 && kept > 2_000, "too few orders reach an approval: {approvals}, {kept}");
}
