//! Makes up, from a seed, what a team does to a repository of three roots.

use std::collections::BTreeMap;

use fastrand::Rng;

/// `app` reads an output of `net`, and `solo` is linked to neither.
pub const ROOTS: [&str; 3] = ["net", "app", "solo"];
pub const RESOURCES: [&str; 2] = ["db", "web"];

/// One thing that the source says about a resource. Each is in a file of its own, so that edits seldom conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    /// Whether the resource is declared: 1 or 0.
    Declared,
    /// Another size updates the object.
    Size,
    /// Another generation replaces the object. That of `net`'s `db` is an output, and replaces `app`'s `db` too.
    Generation,
}

/// The value of each setting, by root and resource. An edit has only the settings that it changes.
pub type Settings = BTreeMap<(&'static str, &'static str, Setting), u32>;

#[derive(Clone, Debug)]
pub enum Event {
    /// Opens a pull request and reviews it. Pull requests are named by the order in which they are opened.
    Open(Settings),
    ReviewAgain(usize),
    Label(usize),
    Merge(usize),
    DirectPush(Settings),
    Drift(&'static str, &'static str, Drift),
    /// Runs the apply job. A merge without a run after it stands for a dropped run.
    Run(Trigger, Option<(&'static str, Fault)>),
    /// A person takes each step that the issue names, apart from running the job.
    FollowIssue,
    /// A person approves the refused plans on the issue, and pays no heed to a root whose state may be lost.
    ApproveRefusals,
}

/// What someone does to an object by hand.
#[derive(Clone, Copy, Debug)]
pub enum Drift {
    Resize(u32),
    Taint,
    /// Puts another object with the same settings at the address.
    Swap,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    /// The run for the newest commit, which is a re-run if that commit has had a run.
    Push,
    /// A re-run for an earlier commit. It cancels any run that waits.
    Rerun { commits_back: usize, has_built_file: bool },
    /// A run by hand, for one root or for all.
    ByHand(Option<&'static str>),
}

/// What goes wrong with one root during a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Each create fails late, and leaves a tainted object.
    CreatesFail,
    StateUnreadable,
    StateNotSaved,
    /// plangate is killed at the moment when the engine writes the state.
    Killed {
        is_state_saved: bool,
    },
    /// The forge answers only so many calls, whatever the root. Only the simulation can time this.
    ForgeFailsAfter(usize),
}

pub struct History {
    pub seed: u64,
    /// Whether the policy says that the resources hold data.
    pub holds_data: bool,
    /// Whether the team merges only what is reviewed and approved, one change at a time, and nothing goes wrong.
    /// It reverts nothing, because the review of a revert shows no change while the reverted merge is not applied yet.
    pub is_tidy: bool,
    pub events: Vec<Event>,
}

/// The source at the first commit, which is applied.
pub fn first_settings() -> Settings {
    let resources = ROOTS.into_iter().flat_map(|root| RESOURCES.map(|resource| (root, resource)));
    let settings = [Setting::Declared, Setting::Size, Setting::Generation];
    resources.flat_map(|(root, resource)| settings.map(|setting| ((root, resource, setting), 1))).collect()
}

struct Generator {
    random: Rng,
    main: Settings,
    /// The edit of each pull request with the source that it started from, until it is merged.
    pulls: Vec<Option<(Settings, Settings)>>,
    last_value: u32,
    is_tidy: bool,
    events: Vec<Event>,
}

impl History {
    pub fn of(seed: u64) -> Self {
        let (random, is_tidy) = (Rng::with_seed(seed), seed % 8 == 7);
        let mut team =
            Generator { random, main: first_settings(), pulls: Vec::new(), last_value: 1, is_tidy, events: Vec::new() };
        for _ in 0..team.random.usize(4..10) {
            if is_tidy { team.tidy_change() } else { team.anything() }
        }
        Self { seed, holds_data: team.random.bool(), is_tidy, events: team.events }
    }

    pub fn can_run_for_real(&self) -> bool {
        !self.events.iter().any(|event| matches!(event, Event::Run(_, Some((_, Fault::ForgeFailsAfter(_))))))
    }

    pub fn policy(&self) -> &'static str {
        if self.holds_data { "data_types = [\"terraform_data\"]\n" } else { "" }
    }
}

impl Generator {
    fn tidy_change(&mut self) {
        let pull = self.open();
        // An approval is for one object, and a run can replace the object that the review showed.
        let only_resizes = self.pulls[pull].iter().flat_map(|(edit, _)| edit.keys()).all(|key| key.2 == Setting::Size);
        for event in [Event::Label(pull), Event::Merge(pull)] {
            if only_resizes && self.chance(40) {
                self.events.push(Event::Run(Trigger::Push, None));
            }
            self.events.push(event);
        }
        self.note_merge(pull);
        if self.chance(50) {
            self.events.push(Event::Run(Trigger::Push, None));
        }
    }

    fn anything(&mut self) {
        let can_merge = |pull: &usize| {
            self.pulls[*pull].as_ref().is_some_and(|(edit, base)| edit.keys().all(|key| base[key] == self.main[key]))
        };
        let open = Vec::from_iter((0..self.pulls.len()).filter(can_merge));
        match (self.random.u8(..100), self.random.choice(open)) {
            (..30, Some(pull)) => self.finish(pull),
            (..45, _) => {
                let pull = self.open();
                self.finish(pull);
            }
            (..58, _) => {
                let pull = self.open();
                if self.chance(70) {
                    self.events.push(Event::Label(pull));
                }
            }
            (..68, _) => {
                let edit = self.edit();
                self.main.extend(edit.clone());
                self.events.push(Event::DirectPush(edit));
                self.maybe_run();
            }
            (..80, _) => {
                let drift = [Drift::Resize(self.new_value()), Drift::Taint, Drift::Swap][self.random.usize(..3)];
                let (root, resource) = (self.root(), RESOURCES[self.random.usize(..2)]);
                self.events.push(Event::Drift(root, resource, drift));
            }
            (..90, _) => {
                let is_hasty = self.events.len().is_multiple_of(3);
                self.events.push(if is_hasty { Event::ApproveRefusals } else { Event::FollowIssue });
                self.maybe_run();
            }
            _ => {
                let rerun = Trigger::Rerun { commits_back: self.random.usize(1..3), has_built_file: self.chance(30) };
                let trigger = [rerun, rerun, Trigger::ByHand(None), Trigger::ByHand(Some(self.root()))];
                let (trigger, fault) = (trigger[self.random.usize(..4)], self.fault());
                self.events.push(Event::Run(trigger, fault));
            }
        }
    }

    fn open(&mut self) -> usize {
        let edit = self.edit();
        self.pulls.push(Some((edit.clone(), self.main.clone())));
        self.events.push(Event::Open(edit));
        self.pulls.len() - 1
    }

    fn finish(&mut self, pull: usize) {
        for (percent, event) in [(15, Event::ReviewAgain(pull)), (75, Event::Label(pull)), (100, Event::Merge(pull))] {
            if self.chance(percent) {
                self.events.push(event);
            }
        }
        self.note_merge(pull);
        self.maybe_run();
    }

    fn note_merge(&mut self, pull: usize) {
        self.main.extend(self.pulls[pull].take().unwrap().0);
    }

    fn maybe_run(&mut self) {
        if self.chance(75) {
            let fault = self.fault();
            self.events.push(Event::Run(Trigger::Push, fault));
        }
    }

    fn fault(&mut self) -> Option<(&'static str, Fault)> {
        let fault = match self.random.u8(..100) {
            ..15 => Fault::CreatesFail,
            15..22 => Fault::StateUnreadable,
            22..32 => Fault::StateNotSaved,
            32..42 => Fault::Killed { is_state_saved: self.random.bool() },
            42..50 => Fault::ForgeFailsAfter(self.random.usize(..25)),
            _ => return None,
        };
        // A fault matters most in a root that has just changed.
        let edits = self.events.iter().rev().filter_map(|event| match event {
            Event::Open(edit) | Event::DirectPush(edit) => edit.keys().next(),
            _ => None,
        });
        let last_edited = edits.map(|(root, ..)| *root).next();
        Some((last_edited.filter(|_| self.chance(70)).unwrap_or_else(|| self.root()), fault))
    }

    /// An edit without settings changes only a text file.
    fn edit(&mut self) -> Settings {
        let mut edit = Settings::new();
        for _ in 0..[0, 1, 1, 1, 1, 2, 2, 3][self.random.usize(..8)] {
            let settings = [Setting::Declared, Setting::Size, Setting::Size, Setting::Generation, Setting::Generation];
            let key = (self.root(), RESOURCES[self.random.usize(..3) / 2], settings[self.random.usize(..5)]);
            let value = match (key.2, self.main[&key]) {
                (Setting::Declared, _) if self.is_tidy => 0,
                // With an unapplied change of `net`'s output, this would give a value that neither review shows.
                (Setting::Generation, same) if self.is_tidy && (key.0, key.1) == ("app", "db") => same,
                (Setting::Declared, declared) => 1 - declared,
                (_, 2..) if !self.is_tidy && self.chance(25) => 1,
                _ => self.new_value(),
            };
            edit.extend((value != self.main[&key]).then_some((key, value)));
        }
        edit
    }

    fn new_value(&mut self) -> u32 {
        self.last_value += 1;
        self.last_value
    }

    fn root(&mut self) -> &'static str {
        ROOTS[self.random.usize(..3)]
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }
}
