//! Seeded histories of reviews, labels, merges, direct pushes, drift, failures, kills and dropped runs.
//!
//! `src/tests/simulation` plays thousands of them in process. `tests/it/apply/histories.rs` plays twenty with a real
//! engine and a real Gitea. Both compare what happens in those twenty with `transcripts.txt`, so they agree.

mod events;

use std::collections::BTreeSet;

pub use events::*;

use super::comment::listed_in;
use super::programs::top;

/// How often a person may have to follow the issue and run the job, before every root has to be current. Each round can
/// release a hold, approve an upstream root, or approve its reader.
const MAX_ROUNDS: usize = 5;
const LABEL: &str = "approve-destroy";
const TRANSCRIPTS: &str = "tests/common/histories/transcripts.txt";

/// A repository with its forge, its states and its cloud. Commits are named by their position on the branch.
pub trait World {
    /// Returns the pull request's number.
    fn open_pull_request(&mut self, edit: &Settings) -> u64;
    /// Returns the exit code.
    fn review(&mut self, number: u64) -> i32;
    /// Adds the label to a pull request or the issue, after taking it off if it is on.
    fn label(&mut self, number: u64, label: &str);
    fn merge(&mut self, number: u64);
    fn push(&mut self, edit: &Settings);
    /// Does nothing if the state lacks the object, or is not the newest.
    fn drift(&mut self, root: &'static str, resource: &'static str, drift: Drift);
    /// Returns the exit code and each root's result, or `None` if the run was killed.
    fn apply(&mut self, run: &ApplyRequest) -> Option<(i32, Vec<String>)>;
    /// The number and the text of apply's issue, if that is open.
    fn open_issue(&self) -> Option<(u64, String)>;
    /// Gives the backend the state that it once refused, if there is one.
    fn repair_state(&mut self, root: &'static str);
    /// The objects in the states, each as `describe_object` gives it, and how many were ever created.
    fn objects(&self) -> (Vec<String>, usize);
}

pub struct ApplyRequest {
    pub commit: usize,
    pub trigger: Trigger,
    pub is_rerun: bool,
    pub fault: Option<(&'static str, Fault)>,
}

pub fn describe_object(root: &str, resource: &str, size: &str, generation: &str, is_tainted: bool) -> String {
    format!("{root}.{resource}={size}/{generation}{}", if is_tainted { "!" } else { "" })
}

struct Player<'w> {
    world: &'w mut dyn World,
    pull_requests: Vec<u64>,
    tip: usize,
    last_run: usize,
    objects: Vec<String>,
    transcript: String,
}

/// Plays `history`, and then follows the issue until it closes. Returns a line for each review and each run.
pub fn play(history: &History, world: &mut dyn World) -> String {
    let (objects, transcript) = (world.objects().0, format!("history {}\n", history.seed));
    let mut player = Player { world, pull_requests: Vec::new(), tip: 0, last_run: 0, objects, transcript };
    history.events.iter().for_each(|event| player.play(event));
    for _ in 0..MAX_ROUNDS {
        player.run(Trigger::Push, None);
        if player.world.open_issue().is_none() {
            return player.transcript;
        }
        player.follow_issue(true);
    }
    panic!("the issue's steps lead nowhere:\n{}\n{:?}", player.transcript, player.world.open_issue());
}

impl Player<'_> {
    fn play(&mut self, event: &Event) {
        match event {
            Event::Open(edit) => {
                self.pull_requests.push(self.world.open_pull_request(edit));
                self.play(&Event::ReviewAgain(self.pull_requests.len() - 1));
            }
            Event::ReviewAgain(pull) => {
                let code = self.world.review(self.pull_requests[*pull]);
                self.transcript += &format!("  review of {pull}: exit {code}\n");
            }
            Event::Label(pull) => self.world.label(self.pull_requests[*pull], LABEL),
            Event::Merge(pull) => {
                self.world.merge(self.pull_requests[*pull]);
                self.tip += 1;
            }
            Event::DirectPush(edit) => {
                self.world.push(edit);
                self.tip += 1;
            }
            Event::Drift(root, resource, drift) => self.world.drift(root, resource, *drift),
            Event::Run(trigger, fault) => self.run(*trigger, *fault),
            Event::FollowIssue => self.follow_issue(true),
            Event::ApproveRefusals => self.follow_issue(false),
        }
    }

    fn run(&mut self, trigger: Trigger, fault: Option<(&'static str, Fault)>) {
        let (commit, is_rerun) = match trigger {
            Trigger::Push => (self.tip, std::mem::replace(&mut self.last_run, self.tip) == self.tip),
            Trigger::Rerun { commits_back, .. } => (self.tip.saturating_sub(commits_back), true),
            Trigger::ByHand(_) => (self.tip, false),
        };
        if commit == 0 {
            return;
        }
        let ended = match self.world.apply(&ApplyRequest { commit, trigger, is_rerun, fault }) {
            Some((code, results)) => format!("exit {code} {results:?}"),
            None => "killed".into(),
        };
        let listed = self.world.open_issue().map(|(_, text)| listed_in(&text));
        let (objects, created) = self.world.objects();
        let added = objects.iter().filter(|object| !self.objects.contains(object)).map(|object| format!(" +{object}"));
        let gone = self.objects.iter().filter(|object| !objects.contains(object)).map(|object| format!(" -{object}"));
        let changes = String::from_iter(gone.chain(added));
        let line = format!("  run for {commit}: {ended}; issue {listed:?}; {created} created;{changes}\n");
        self.transcript += &line.replace('"', "");
        self.objects = objects;
    }

    fn follow_issue(&mut self, checks_states: bool) {
        let Some((issue, text)) = self.world.open_issue() else { return };
        let mut labels = BTreeSet::new();
        for root in ROOTS {
            let row = text.lines().find(|line| line.starts_with(&format!("| `{root}`"))).unwrap_or_default();
            let Some((label, place)) = row.split_once("the label `").and_then(|(_, rest)| rest.split_once('`')) else {
                continue;
            };
            match (row.contains("Check that the state has everything"), checks_states) {
                (true, true) => self.world.repair_state(root),
                (true, false) => continue,
                (false, _) => {}
            }
            let digits = String::from_iter(place.split(',').next().unwrap().chars().filter(char::is_ascii_digit));
            labels.insert((digits.parse().unwrap_or(issue), label));
        }
        labels.into_iter().for_each(|(number, label)| self.world.label(number, label));
    }
}

/// The histories that are also played with a real engine and a real Gitea.
pub fn real_histories() -> Vec<History> {
    (0..).map(History::of).filter(History::can_run_for_real).take(20).collect()
}

/// The recorded transcript of one of the `real_histories`.
pub fn recorded_transcript(history: &History) -> String {
    let all = std::fs::read_to_string(top().join(TRANSCRIPTS)).unwrap();
    let heading = format!("history {}\n", history.seed);
    all.split("\n\n")
        .find(|one| one.starts_with(&heading))
        .map(|one| one.trim_end().to_owned() + "\n")
        .unwrap_or_default()
}

pub fn record_transcripts(transcripts: &[String]) {
    std::fs::write(top().join(TRANSCRIPTS), transcripts.join("\n")).unwrap();
}
