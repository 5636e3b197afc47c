//! Drives the decisions of `ci` and `apply` through seeded histories. Only git, the forge and the engine are models.
//! `oracle.rs` has the promises that every history is held to.

mod engines;
mod estate;
mod forge;
mod oracle;
mod world;

use std::panic::catch_unwind;

use rayon::prelude::*;

use self::world::Simulation;
use super::common::histories::{History, play, real_histories, record_transcripts, recorded_transcript};
use super::common::tier::amount;
use crate::host::log;

fn simulate(history: &History) -> String {
    let transcript = catch_unwind(|| log::muted(|| play(history, &mut Simulation::new(history))));
    let events = || String::from_iter(history.events.iter().map(|event| format!("\n{event:?}")));
    let transcript = transcript.unwrap_or_else(|_| panic!("history {} breaks a promise:{}", history.seed, events()));
    let is_refused = transcript.lines().any(|line| line.contains("run for") && !line.contains("exit 0"));
    assert!(!(history.is_tidy && is_refused), "a tidy team is stopped:{}\n{transcript}", events());
    transcript
}

#[test]
fn no_history_destroys_without_approval_creates_twice_forgets_a_merge_or_ends_in_a_dead_end() {
    let seeds = 0..amount(200, 10_000);
    let transcripts: Vec<String> = seeds.into_par_iter().map(|seed| simulate(&History::of(seed))).collect();
    for outcome in [" applied", " refused", " failed", " skipped", " waiting", " unknown", "killed", "!"] {
        let histories = transcripts.iter().filter(|transcript| transcript.contains(outcome)).count();
        println!("{histories} of {} histories have{outcome}", transcripts.len());
        assert!(histories * 20 > transcripts.len(), "only {histories} histories have {outcome:?}");
    }
}

/// With `PLANGATE_RECORD=1`, this writes the transcripts instead.
#[test]
fn the_simulation_agrees_with_the_transcripts_that_a_real_engine_and_gitea_are_held_to() {
    let transcripts = Vec::from_iter(real_histories().iter().map(simulate));
    if std::env::var_os("PLANGATE_RECORD").is_some() {
        record_transcripts(&transcripts);
    }
    for (history, transcript) in real_histories().iter().zip(transcripts) {
        assert_eq!(transcript, recorded_transcript(history));
    }
}
