//! With a fault at each API call in turn, there is never a false pass or a second comment.

use crate::support::github::{Fault, GitHub, LABEL, State};
use crate::support::plans::deleting;
use crate::support::*;

const FAULTS: [Fault; 6] =
    [Fault::Status(500), Fault::Status(403), Fault::Status(429), Fault::Timeout, Fault::Drop, Fault::DropAfter];

/// `run` on a copy of `start` for each fault and call, or by default for a sample of those. Without a fault it exits with `expected`.
fn sweep(start: &GitHub, expected: i32, run: impl Fn(&job::Job) -> Ran + Sync) {
    let start = State { calls: Vec::new(), ..start.state().clone() };
    let attempt = |faults: &[(usize, Fault)], timeout: &str| {
        let github = GitHub::from(State { faults: faults.iter().copied().collect(), ..start.clone() });
        let ran = run(&github.job("labeled").with("PLANGATE_HTTP_TIMEOUT", timeout));
        assert!(github.own_comments().len() <= 1, "{faults:?}: a second comment");
        (ran, github)
    };
    let (clean, github) = attempt(&[], "30");
    clean.exits(expected);
    let calls = github.state().calls.clone();
    assert!(calls.len() >= 6);
    // With a step of five, every call gets a fault, and the kind of fault changes from call to call.
    let trials: Vec<_> = tier::sample((0..calls.len()).flat_map(|at| FAULTS.map(|fault| (at, fault))), 5).collect();
    std::thread::scope(|scope| {
        for fault in FAULTS {
            let (attempt, calls, trials) = (&attempt, &calls, &trials);
            scope.spawn(move || {
                for &(at, _) in trials.iter().filter(|(_, kind)| *kind == fault) {
                    let call = &calls[at];
                    let (ran, github) = attempt(&[(at, fault)], if fault == Fault::Timeout { "2" } else { "30" });
                    // A refusal is final; every other fault is retried, and changes nothing.
                    let allowed = if fault == Fault::Status(403) { vec![expected, 1] } else { vec![expected] };
                    assert!(allowed.contains(&ran.code), "{fault:?} at {call}:\n{}", ran.all());
                    assert!(expected == 0 || github.own_comments().iter().all(|body| !body.contains("Approved")));
                }
            });
        }
    });
}

fn approved() -> GitHub {
    let github = GitHub::start();
    github.job("opened").review(&deleting(&["a"]), &[]).exits(3);
    github.label(LABEL, "writer");
    github
}

#[test]
fn on_a_first_review_with_the_label_already_there() {
    let github = GitHub::start();
    github.label(LABEL, "writer");
    sweep(&github, 3, |job| job.review(&deleting(&["a"]), &[]));
}

#[test]
fn on_a_new_destroy_under_an_old_approval() {
    sweep(&approved(), 3, |job| job.review(&deleting(&["a", "b"]), &[]));
}

#[test]
fn on_an_approval() {
    sweep(&approved(), 0, |job| job.review(&deleting(&["a"]), &[]));
}

#[test]
fn on_a_label_event_from_someone_without_the_right() {
    let (github, project) = (GitHub::start(), Project::applied("tofu", &data("db", "triggers_replace = 1")));
    github.edit_pull(|pull| pull.head = project.edit("main.tf", "= 1", "= 2").commit());
    github.job("opened").run(&mut project.plangate(&["ci"])).exits(3);
    github.label(LABEL, "triager");
    sweep(&github, 3, |job| job.run(&mut project.plangate(&["ci"])));
}

#[test]
fn a_forge_that_stays_down_approves_nothing() {
    let github = approved();
    let start = github.state().calls.len();
    github.state().faults = (start + 4..start + 100).map(|at| (at, Fault::Status(503))).collect();
    github.job("labeled").review(&deleting(&["a"]), &[]).exits(1).says("503");
}
