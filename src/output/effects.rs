//! The table of causes: a line that the pull request edits, and what that does.

use std::collections::{BTreeMap, BTreeSet};

use super::causes::{Cause, Effect};
use super::document::{Cell, Line, prose, strong};
use super::findings::link;
use super::item::{Content, Item, Need, Part};
use super::view::{View, Voice};
use crate::names::RootName;
use crate::plan::{Action, address};
use crate::report::{Finding, Origin, Report, ShiftReport};
use crate::text::{code, code_list, count};

/// Of those that destroy nothing.
const MOST_HARMLESS_ROWS: usize = 4;
const MOST_EDITS: usize = 3;
const MOST_TYPES: usize = 4;
const MOST_NAMED: usize = 8;
/// Of roots whose effects differ, in one row.
const MOST_ROOTS: usize = 5;

pub fn table(causes: &[Cause<'_>], report: &Report, view: &View) -> Part {
    let harmful = causes.iter().take_while(|cause| cause.weight().is_some()).count();
    let (shown, rest) = causes.split_at(causes.len().min(harmful + MOST_HARMLESS_ROWS));
    let writer = Writer { report, view };
    let mut items = Vec::from_iter(shown.iter().map(|cause| writer.item(cause)));
    if !rest.is_empty() {
        let changes = rest.iter().map(|cause| cause.effects.len()).sum();
        let what = format!("{}, listed below. None destroys anything.", count(changes, "change"));
        let cells = [count(rest.len(), "more edit"), what].map(|text| vec![vec![prose(text)]]).to_vec();
        items.push(Item {
            content: Content::Row(cells.clone(), cells),
            needs: [Need::Warning; 3],
            stands_for: (0, "edit"),
        });
    }
    let are_edits = shown.iter().all(|cause| !cause.edits.is_empty());
    Part {
        title: None,
        columns: if are_edits { &["Your change", "What it does"] } else { &["Cause", "What it does"] },
        items,
    }
}

/// Whether its row says all that its findings do.
pub fn is_told_in_full(cause: &Cause<'_>) -> bool {
    cause.findings().count() <= 1 && !cause.effects.iter().any(Effect::is_shifted)
}

struct Writer<'a> {
    report: &'a Report,
    view: &'a View,
}

impl Writer<'_> {
    fn item(&self, cause: &Cause<'_>) -> Item {
        let row = |has_details| vec![self.cause(cause), self.effects(cause, has_details)];
        let content = Content::Row(row(false), row(is_told_in_full(cause)));
        match cause.findings().count() {
            0 => Item { content, needs: [Need::Warning; 3], stands_for: (1, "edit") },
            // Where the findings are listed too, they are counted there.
            _ if !is_told_in_full(cause) => {
                Item { content, needs: [Need::Gated, Need::Gated, Need::GatedDetail], stands_for: (1, "cause") }
            }
            _ => {
                Item { content, needs: [Need::Gated, Need::Gated, Need::GatedDetail], stands_for: (1, "gated finding") }
            }
        }
    }

    fn cause(&self, cause: &Cause<'_>) -> Cell {
        let mut lines = Vec::new();
        for edit in cause.edits.iter().take(MOST_EDITS) {
            lines.extend([Vec::from_iter(link(&edit.place, self.view)), vec![prose(&edit.summary)]]);
        }
        if cause.edits.len() > MOST_EDITS {
            lines.push(vec![prose(format!("and {}", count(cause.edits.len() - MOST_EDITS, "more edit")))]);
        }
        if cause.edits.is_empty() {
            let Effect { change, finding, .. } = cause.effects[0];
            lines.extend(link(&change.place, self.view).map(|link| vec![link]));
            let why = if cause.effects[0].is_shifted() {
                Some("The indexes of a `count` shift.")
            } else {
                finding.map(|finding| &*finding.message)
            };
            lines.extend(why.map(|why| vec![prose(why)]));
            lines.extend((change.origin == Origin::PreExisting).then(|| vec![prose("already pending")]));
        }
        lines
    }

    fn effects(&self, cause: &Cause<'_>, has_details: bool) -> Cell {
        let mut by_wording: Vec<(Lines, Vec<&[Effect<'_>]>)> = Vec::new();
        for effects in cause.effects.chunk_by(|one, other| one.root.name == other.root.name) {
            let lines = in_one_root(effects);
            match by_wording.iter_mut().find(|(known, _)| *known == lines) {
                Some((_, roots)) => roots.push(effects),
                None => by_wording.push((lines, vec![effects])),
            }
        }
        let unshown = by_wording.split_off(by_wording.len().min(MOST_ROOTS));
        let mut cell = Vec::new();
        let mut why = why(cause, has_details);
        for (at, (Lines { of_destroys: mut lines, mut of_others }, roots)) in by_wording.into_iter().enumerate() {
            let is_here = |(root, _): &mut (&RootName, _)| roots.iter().any(|effects| effects[0].root.name == **root);
            // Roots that share these lines can each have their own values.
            let reasons = BTreeSet::from_iter(
                roots
                    .iter()
                    .map(|effects| Vec::from_iter(effects.iter().filter_map(|effect| Some(&effect.finding?.message)))),
            );
            lines.extend(
                why.take_if(is_here).filter(|_| reasons.len() == 1).into_iter().flat_map(|(_, sentences)| sentences),
            );
            lines.append(&mut of_others);
            let names = code_list(roots.iter().map(|effects| &effects[0].root.name), 3);
            let follows = at > 0 && !roots[0][0].root.upstream.is_empty();
            if let Some(first) = lines.first_mut().filter(|_| self.report.roots.len() > 1) {
                first.insert(0, prose(format!("{}in {names}: ", if follows { "then " } else { "" })));
            }
            cell.append(&mut lines);
        }
        cell.extend(other_roots(&Vec::from_iter(unshown.iter().flat_map(|(_, roots)| roots.iter().copied()))));
        cell.extend(self.gate(cause));
        cell.extend(why.into_iter().flat_map(|(_, sentences)| sentences));
        cell
    }

    /// Where that is not what the header says.
    fn gate(&self, cause: &Cause<'_>) -> Vec<Line> {
        if matches!(self.view.voice, Voice::Plain | Voice::Drift) {
            return Vec::new();
        }
        let those = |test: fn(&Finding) -> bool| match cause.findings().filter(|finding| test(finding)).count() {
            0 => None,
            n if n == cause.findings().count() => Some(String::new()),
            _ => Some(format!(
                ": {}",
                code_list(
                    cause.findings().filter(|finding| test(finding)).filter_map(|finding| finding.address.as_ref()),
                    3
                )
            )),
        };
        let mut lines = Vec::from_iter(
            those(|finding| finding.blocking && finding.label.is_none())
                .map(|which| vec![strong("denied"), prose(which)]),
        );
        lines.extend(those(|finding| !finding.blocking).map(|which| vec![prose(format!("not gated{which}"))]));
        let labels = BTreeSet::from_iter(cause.findings().filter_map(|finding| finding.label.as_ref()));
        if self.report.approvals.len() > 1 && !labels.is_empty() {
            lines.push(vec![prose(format!("needs {}", code_list(labels, 3)))]);
        }
        lines
    }
}

/// Of the destroy that leads the others, with its root.
fn why<'a>(cause: &Cause<'a>, has_details: bool) -> Option<(&'a RootName, Vec<Line>)> {
    // Why one of several is deleted says nothing that the edit does not.
    let is_alone = cause.findings().count() == 1;
    let explains = |effect: &&Effect<'_>| {
        effect.finding.is_some() && (is_alone || effect.change.action == Action::Replace) && !effect.is_shifted()
    };
    let effect = cause.effects.iter().find(explains)?;
    let lead = effect.finding?;
    let mut sentences = Vec::from_iter((!cause.edits.is_empty()).then_some(&lead.message));
    sentences.extend(lead.details.iter().filter(|detail| has_details && !lead.no_way_back.contains(detail)));
    Some((&effect.root.name, sentences.into_iter().map(|sentence| vec![prose(sentence)]).collect()))
}

fn other_roots(roots: &[&[Effect<'_>]]) -> Option<Line> {
    let effects = || roots.iter().copied().flatten();
    let destroyed = effects().filter(|effect| effect.change.action.destroys()).count();
    let mut line = vec![prose(format!(
        "and in {}: {}, {destroyed} destroyed",
        count(roots.len(), "more root"),
        count(effects().count(), "change")
    ))];
    let holders = Vec::from_iter(
        effects()
            .filter(|effect| holds_data(effect))
            .map(|effect| format!("{}: {}", effect.root.name, effect.change.address)),
    );
    if !holders.is_empty() {
        line.extend([prose(". These "), strong("hold data"), prose(format!(": {}", code_list(holders, MOST_NAMED)))]);
    }
    effects().next().map(|_| line)
}

fn holds_data(effect: &Effect<'_>) -> bool {
    effect.finding.is_some_and(|finding| finding.holds_data)
}

#[derive(Default, PartialEq)]
struct Lines {
    of_destroys: Vec<Line>,
    of_others: Vec<Line>,
}

/// `effects` are in order of their action.
fn in_one_root(effects: &[Effect<'_>]) -> Lines {
    let (shifted, others): (Vec<Effect<'_>>, Vec<Effect<'_>>) = effects.iter().partition(|effect| effect.is_shifted());
    let mut lines = Lines::default();
    for shift in &effects[0].root.shifts {
        let own = Vec::from_iter(
            shifted.iter().copied().filter(|effect| address::split_key(&effect.change.address).0 == shift.resource),
        );
        if !own.is_empty() {
            lines.of_destroys.extend(net_effect(shift, &own));
        }
    }
    for alike in others.chunk_by(|one, other| one.change.action == other.change.action) {
        let own = if alike[0].change.action.destroys() { &mut lines.of_destroys } else { &mut lines.of_others };
        own.extend(of_one_action(alike));
    }
    lines
}

fn net_effect(shift: &ShiftReport, effects: &[Effect<'_>]) -> Vec<Line> {
    let names = |names: &[String]| code_list(names, MOST_TYPES);
    let mut lines = vec![vec![prose(format!("In {}, by {}:", code(&shift.resource), code(&shift.key)))]];
    if !shift.gone.is_empty() {
        lines.push(vec![prose(names(&shift.gone) + " "), strong(if shift.gone.len() == 1 { "goes" } else { "go" })]);
    }
    let (be, its) = if shift.shifted.len() == 1 { ("is", "its index shifts") } else { ("are", "their indexes shift") };
    let is_in_place = effects.iter().any(|effect| effect.change.action == Action::Update);
    let fate = if is_in_place { "written over other objects" } else { "destroyed and recreated" };
    lines.push(vec![prose(format!("{} {be} ", names(&shift.shifted))), strong(fate), prose(format!(", since {its}"))]);
    if !shift.added.is_empty() {
        lines.push(vec![prose(format!(
            "{} {} new",
            names(&shift.added),
            if shift.added.len() == 1 { "is" } else { "are" }
        ))]);
    }
    if effects.iter().any(holds_data) {
        lines.push(vec![prose("Each that is destroyed "), strong("holds data")]);
    }
    lines
}

fn of_one_action(effects: &[Effect<'_>]) -> Vec<Line> {
    let verb = match effects[0].change.action {
        Action::Delete => strong("destroys"),
        Action::Replace => strong("replaces"),
        Action::Forget => strong("forgets"),
        action => prose(format!("{}s", action.name())),
    };
    let (lead, rest) = (&effects[0], &effects[1..]);
    if !lead.change.action.destroys() && rest.len() > 1 {
        let block = address::without_keys(&lead.change.address);
        let which = match rest.iter().all(|effect| address::without_keys(&effect.change.address) == block) {
            true => format!(" {} × {}", effects.len(), code(&block)),
            false => format!(" {}: {}", count(effects.len(), "resource"), by_type(effects)),
        };
        return vec![vec![verb, prose(which)]];
    }
    let (holders, others): (Vec<Effect<'_>>, Vec<Effect<'_>>) = rest.iter().partition(|effect| holds_data(effect));
    let mut first = [vec![verb, prose(" ")], named(lead)].concat();
    let follow = rest
        .iter()
        .all(|effect| effect.finding.is_some_and(|finding| finding.caused_by.as_ref() == Some(&lead.change.address)));
    let with_it = if follow { " with it" } else { "" };
    match (&others[..], rest.len()) {
        (_, 0) => {}
        ([only], 1) => first.push(prose(format!(" and {}{with_it}", code(&only.change.address)))),
        (_, more) if !by_type(rest).contains(',') && more > 1 => {
            first.push(prose(format!(", and {}{with_it}", by_type(rest).replacen(' ', " more ", 1))))
        }
        (_, more) => first.push(prose(format!(", and {more} more{with_it}: {}", by_type(rest)))),
    }
    let mut lines = vec![first];
    lines.extend(holders.iter().take(MOST_NAMED).map(|holder| [vec![prose("among them ")], named(holder)].concat()));
    if holders.len() > MOST_NAMED {
        lines.push(vec![prose(format!("and {} more that ", holders.len() - MOST_NAMED)), strong("hold data")]);
    }
    lines
}

fn named(effect: &Effect<'_>) -> Line {
    let mut line = vec![prose(code(&effect.change.address))];
    if holds_data(effect) {
        line.extend([prose(", which "), strong("holds data")]);
    }
    let finals = effect.finding.iter().flat_map(|finding| &finding.no_way_back);
    line.extend(finals.map(|sentence| prose(format!(" ({})", sentence.trim_end_matches('.')))));
    line
}

/// "6 `aws_subnet`, 2 `aws_route` and 3 of other types"
fn by_type(effects: &[Effect<'_>]) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for effect in effects {
        let name = address::parts(&effect.change.address).last().map_or("", |part| part.name);
        *counts.entry(name.split('.').next().unwrap_or_default()).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, n)| std::cmp::Reverse(*n));
    let mut parts = Vec::from_iter(counts.iter().take(MOST_TYPES).map(|(kind, n)| format!("{n} {}", code(kind))));
    let others: usize = counts.iter().skip(MOST_TYPES).map(|(_, n)| n).sum();
    parts.extend((others > 0).then(|| count(others, "other")));
    parts.join(", ")
}
