//! Groups changes by what brings them about, so that one cause is one row however much follows from it.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::plan::{Action, address};
use crate::report::{ChangeReport, EditReport, Finding, Origin, Report, RootReport};

/// With no edit to name, fewer destroys than this read better one by one.
const FEWEST_GROUPED: usize = 4;

pub struct Cause<'a> {
    /// Empty where the source does not tell.
    pub edits: Vec<&'a EditReport>,
    /// By root, and in each the one that leads the others first.
    pub effects: Vec<Effect<'a>>,
}

#[derive(Clone, Copy)]
pub struct Effect<'a> {
    pub root: &'a RootReport,
    pub change: &'a ChangeReport,
    /// Of a destroy.
    pub finding: Option<&'a Finding>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Edits(Vec<&'a EditReport>),
    /// A root, an origin, and the replacement that sets the others off, a shifted resource, or a module that goes.
    Within(&'a str, Origin, &'a str),
}

/// The worst first.
pub fn causes(report: &Report) -> Vec<Cause<'_>> {
    let mut causes: Vec<Cause<'_>> = Vec::new();
    let mut known = HashMap::new();
    for root in &report.roots {
        let destroys = root.findings.iter().filter(|finding| finding.is_destroy());
        let findings: HashMap<&str, &Finding> =
            destroys.filter_map(|finding| Some((finding.address.as_deref()?, finding))).collect();
        // A deposed object has the address of its successor, and so no finding to tell by that.
        let with_deposed: HashSet<&str> =
            root.changes.iter().filter(|change| change.deposed.is_some()).map(|change| &*change.address).collect();
        let leaders: HashSet<&str> = findings.values().filter_map(|finding| finding.caused_by.as_deref()).collect();
        for change in root.changes.iter().filter(|change| !with_deposed.contains(&*change.address)) {
            let effect = Effect { root, change, finding: findings.get(&*change.address).copied() };
            let Some(key) = key(effect, &leaders) else { continue };
            let edits = if let Key::Edits(edits) = &key { edits.clone() } else { Vec::new() };
            let at = *known.entry(key).or_insert(causes.len());
            match causes.get_mut(at) {
                Some(cause) => cause.effects.push(effect),
                None => causes.push(Cause { edits, effects: vec![effect] }),
            }
        }
    }
    share_out(&mut causes);
    causes.retain(Cause::is_worth_a_row);
    causes.iter_mut().for_each(Cause::sort);
    causes
        .sort_by_key(|cause| (Reverse(cause.weight()), cause.effects.iter().map(|effect| effect.change.action).min()));
    causes
}

/// An update that two edits have a part in goes to the rows that they have already.
fn share_out(causes: &mut Vec<Cause<'_>>) {
    let alone = causes
        .iter()
        .enumerate()
        .filter_map(|(at, cause)| if let [only] = cause.edits[..] { Some((only, at)) } else { None });
    let rows: HashMap<&EditReport, usize> = alone.collect();
    for at in 0..causes.len() {
        let Cause { edits, effects } = &causes[at];
        let own: Option<Vec<usize>> = edits.iter().map(|edit| rows.get(edit).copied()).collect();
        if let Some(own) =
            own.filter(|own| own.len() > 1 && effects.iter().all(|effect| effect.change.action == Action::Update))
        {
            let effects = std::mem::take(&mut causes[at].effects);
            own.into_iter().for_each(|row| causes[row].effects.extend_from_slice(&effects));
        }
    }
    causes.retain(|cause| !cause.effects.is_empty());
}

fn key<'a>(Effect { root, change, finding }: Effect<'a>, leaders: &HashSet<&str>) -> Option<Key<'a>> {
    let edits = Vec::from_iter(change.edits.iter().filter_map(|at| root.edits.get(*at)));
    if !edits.is_empty() {
        return Some(Key::Edits(edits));
    }
    let resource = address::split_key(&change.address).0;
    let within = match finding {
        _ if root.shifts.iter().any(|shift| shift.resource == resource) => resource,
        Some(Finding { caused_by: Some(leader), .. }) => leader,
        Some(_) if leaders.contains(&*change.address) => &change.address,
        Some(Finding { message, .. }) if change.action == Action::Delete && message.starts_with("Its module") => {
            message
        }
        _ => return None,
    };
    Some(Key::Within(&root.name, change.origin, within))
}

impl Cause<'_> {
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.effects.iter().filter_map(|effect| effect.finding)
    }

    pub fn weight(&self) -> Option<(bool, u8)> {
        self.findings().map(|finding| (finding.blocking, finding.harm)).max()
    }

    fn is_worth_a_row(&self) -> bool {
        let is_shift = self.effects.iter().any(|effect| effect.is_shifted() && effect.finding.is_some());
        !self.edits.is_empty() || is_shift || self.findings().count() >= FEWEST_GROUPED
    }

    fn sort(&mut self) {
        let mut followers: HashMap<&str, usize> = HashMap::new();
        for leader in self.effects.iter().filter_map(|effect| effect.finding?.caused_by.as_deref()) {
            *followers.entry(leader).or_default() += 1;
        }
        let roots: HashMap<&str, &RootReport> =
            self.effects.iter().map(|effect| (&*effect.root.name, effect.root)).collect();
        let depths: HashMap<&str, usize> =
            roots.iter().map(|(name, root)| (*name, depth(root, &roots, roots.len()))).collect();
        self.effects.sort_by_key(|Effect { root, change, finding }| {
            let standing =
                finding.map(|finding| (finding.caused_by.is_none(), followers.get(&*change.address), finding.harm));
            (
                depths[&*root.name],
                &root.name,
                change.action,
                Reverse(standing.map(|(leads, led, harm)| (leads, led.copied(), harm))),
            )
        });
    }
}

/// How many of `roots` its outputs come through.
fn depth(root: &RootReport, roots: &HashMap<&str, &RootReport>, most: usize) -> usize {
    let upstream = |root: &&RootReport| root.upstream.iter().find_map(|name| roots.get(name.as_str()).copied());
    std::iter::successors(Some(root), upstream).take(most).count()
}

impl Effect<'_> {
    pub fn is_shifted(&self) -> bool {
        self.root.shifts.iter().any(|shift| shift.resource == address::split_key(&self.change.address).0)
    }
}
