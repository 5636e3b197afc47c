//! Words the table of causes. Each row names a cause, usually a line that the pull request edits, and says what that
//! cause does.

use std::collections::{BTreeMap, BTreeSet};

use super::causes::{CauseGroup, CausedChange};
use super::document::{Cell, Line, prose, strong};
use super::findings::{self, link};
use super::item::{ItemContent, ItemGroup, Priority, ReportItem};
use super::view::{ReportKind, View};
use crate::names::RootName;
use crate::plan::{Action, address};
use crate::report::{BLOCK_REMOVED, BLOCK_UNCHANGED, EditReport, Finding, Origin, Report, ShiftReport};
use crate::text::{code, code_list, count};

/// How many causes that destroy nothing get a row of their own.
const MAX_HARMLESS_ROWS: usize = 4;
/// How many edits one row names.
const MAX_EDITS: usize = 3;
/// How many resource types, or objects of a shifted `count`, one line names.
const MAX_TYPES: usize = 4;
/// How many resources that hold data are named in one place.
const MAX_NAMED_DATA_HOLDERS: usize = 8;
/// How many sets of roots with different effects one row describes. The rest are only counted.
const MAX_ROOT_SETS: usize = 5;

/// `causes` must have the worst first, as `causes::causes` gives them.
pub fn table(causes: &[CauseGroup<'_>], report: &Report, view: &View) -> ItemGroup {
    let harmful = causes.iter().take_while(|cause| cause.worst_finding().is_some()).count();
    let (with_row, rest) = causes.split_at(causes.len().min(harmful + MAX_HARMLESS_ROWS));
    let writer = CauseRowWriter { report, view };
    let mut items = Vec::from_iter(with_row.iter().map(|cause| writer.item(cause)));
    if !rest.is_empty() {
        let changes = rest.iter().map(|cause| cause.effects.len()).sum();
        let destroys = rest.iter().flat_map(|cause| &cause.effects).any(|effect| effect.change.action.destroys());
        let harm = if destroys { "The config allows the destroys among them" } else { "None destroys anything" };
        let what = format!("{}, listed below. {harm}.", count(changes, "change"));
        let cells = [count(rest.len(), "more edit"), what].map(|text| vec![vec![prose(text)]]).to_vec();
        items.push(ReportItem {
            content: ItemContent::Row(cells.clone(), cells),
            priorities: [Priority::Warning; 3],
            counted_as: (0, "edit"),
        });
    }
    let are_edits = with_row.iter().all(|cause| !cause.edits.is_empty());
    ItemGroup {
        title: None,
        columns: if are_edits { &["Your change", "What it does"] } else { &["Cause", "What it does"] },
        items,
    }
}

/// Whether the cause's row says all that its findings say, so that they need not be listed again.
pub fn is_told_in_full(cause: &CauseGroup<'_>) -> bool {
    cause.findings().count() <= 1 && !cause.effects.iter().any(CausedChange::is_shifted)
}

/// Writes the row of one cause.
struct CauseRowWriter<'a> {
    report: &'a Report,
    view: &'a View,
}

impl CauseRowWriter<'_> {
    fn item(&self, cause: &CauseGroup<'_>) -> ReportItem {
        let row = |is_whole: bool| {
            let effects = self.effects_cell(cause, is_whole && is_told_in_full(cause));
            vec![self.cause_cell(cause), [effects, self.alert_lines(cause, is_whole)].concat()]
        };
        let content = ItemContent::Row(row(false), row(true));
        let gated = [Priority::Gated, Priority::Gated, Priority::GatedDetail];
        let blocking_alerts = cause.alerts.iter().filter(|(_, finding)| finding.blocking).count();
        match cause.findings().count() {
            n if blocking_alerts > 0 => {
                let destroys = if is_told_in_full(cause) { n } else { 0 };
                ReportItem { content, priorities: gated, counted_as: (blocking_alerts + destroys, "blocking finding") }
            }
            0 if !cause.alerts.is_empty() => {
                ReportItem { content, priorities: [Priority::Warning; 3], counted_as: (cause.alerts.len(), "warning") }
            }
            0 => ReportItem { content, priorities: [Priority::Warning; 3], counted_as: (1, "edit") },
            // The findings are listed separately too, and are counted there if they are left out.
            _ if !is_told_in_full(cause) => ReportItem { content, priorities: gated, counted_as: (1, "cause") },
            _ => ReportItem { content, priorities: gated, counted_as: (1, "blocking finding") },
        }
    }

    /// The lines for the row's other findings, such as an opened port.
    fn alert_lines(&self, cause: &CauseGroup<'_>, has_details: bool) -> Vec<Line> {
        let mut lines = Vec::new();
        for (root, finding) in &cause.alerts {
            let mut subject = String::new();
            if let (Some(address), 2..) = (&finding.address, cause.effects.len()) {
                let is_in_one_root = cause.effects.iter().all(|effect| effect.root.name == root.name);
                subject = format!(" {}", code(address))
                    + &if is_in_one_root { String::new() } else { format!(" in {}", code(&root.name)) };
            }
            let sign = prose(if finding.blocking { "🛑 " } else { "⚠️ " });
            lines.push(vec![sign, strong(&*finding.rule), prose(format!("{subject}: {}", finding.message))]);
            lines.extend(finding.details.iter().filter(|_| has_details).map(|detail| vec![prose(detail)]));
            let tag = findings::gate_tag(finding, self.view, self.report.approvals.len());
            lines.extend(tag.filter(|_| finding.blocking).map(|tag| vec![tag]));
        }
        lines
    }

    /// The left cell: the edits, or if none is known, the place of the first change and the reason for it.
    fn cause_cell(&self, cause: &CauseGroup<'_>) -> Cell {
        let mut lines = Vec::new();
        let named_edits = &cause.edits[..cause.edits.len().min(MAX_EDITS)];
        for on_one_line in named_edits.chunk_by(|one, other| one.place == other.place) {
            lines.push(Vec::from_iter(link(&on_one_line[0].place, self.view)));
            lines.extend(on_one_line.iter().map(|edit| vec![prose(edit_summary(edit, cause))]));
        }
        if cause.edits.len() > MAX_EDITS {
            lines.push(vec![prose(format!("and {}", count(cause.edits.len() - MAX_EDITS, "more edit")))]);
        }
        if cause.edits.is_empty() {
            let CausedChange { change, finding, .. } = cause.effects[0];
            lines.extend(link(&change.place, self.view).map(|link| vec![link]));
            let why = if cause.effects[0].is_shifted() {
                Some("The indexes of a `count` shift.")
            } else {
                finding.map(|finding| &*finding.message)
            };
            lines.extend(why.map(|why| vec![prose(why)]));
            lines.extend(
                (change.origin == Origin::PreExisting).then(|| vec![prose("already pending on the base branch")]),
            );
        }
        lines
    }

    /// The right cell: what happens in each root, why, and how the gate treats it. Roots that read alike share lines.
    fn effects_cell(&self, cause: &CauseGroup<'_>, has_details: bool) -> Cell {
        let mut by_wording: Vec<(RootEffectLines, Vec<&[CausedChange<'_>]>)> = Vec::new();
        for effects in cause.effects.chunk_by(|one, other| one.root.name == other.root.name) {
            let lines = lines_for_root(effects);
            match by_wording.iter_mut().find(|(known, _)| *known == lines) {
                Some((_, roots)) => roots.push(effects),
                None => by_wording.push((lines, vec![effects])),
            }
        }
        let only_counted = by_wording.split_off(by_wording.len().min(MAX_ROOT_SETS));
        let mut cell = Vec::new();
        let mut why = leading_reason(cause, has_details);
        for (at, (RootEffectLines { of_destroys: mut lines, mut of_others }, roots)) in
            by_wording.into_iter().enumerate()
        {
            let is_here = |(root, _): &mut (&RootName, _)| roots.iter().any(|effects| effects[0].root.name == **root);
            // Roots that share these lines can each have their own values. The reason is dropped unless they agree.
            let reasons = BTreeSet::from_iter(
                roots
                    .iter()
                    .map(|effects| Vec::from_iter(effects.iter().filter_map(|effect| Some(&effect.finding?.message)))),
            );
            let shared_why = why.take_if(is_here).filter(|_| reasons.len() == 1);
            lines.extend(shared_why.into_iter().flat_map(|(_, sentences)| sentences));
            lines.append(&mut of_others);
            let names = code_list(roots.iter().map(|effects| &effects[0].root.name), 3);
            let is_downstream = at > 0 && !roots[0][0].root.upstream.is_empty();
            if let Some(first) = lines.first_mut().filter(|_| self.report.roots.len() > 1) {
                first.insert(0, prose(format!("{}in {names}: ", if is_downstream { "then " } else { "" })));
            }
            cell.append(&mut lines);
        }
        cell.extend(remaining_roots_line(&Vec::from_iter(
            only_counted.iter().flat_map(|(_, roots)| roots.iter().copied()),
        )));
        cell.extend(cause.is_routine().then(|| vec![prose("Nothing is lost.")]));
        cell.extend(self.gate_lines(cause));
        cell.extend(why.into_iter().flat_map(|(_, sentences)| sentences));
        cell
    }

    /// Lines on how the gate treats the cause's findings, where that is not what the header says.
    fn gate_lines(&self, cause: &CauseGroup<'_>) -> Vec<Line> {
        if matches!(self.view.report_kind, ReportKind::Plain | ReportKind::Drift) {
            return Vec::new();
        }
        // The text after "denied" or "needs no approval": empty if all findings pass `test`, or else the addresses that do.
        let addresses_where =
            |test: fn(&Finding) -> bool| match cause.findings().filter(|finding| test(finding)).count() {
                0 => None,
                n if n == cause.findings().count() => Some(String::new()),
                _ => {
                    let matching = cause.findings().filter(|finding| test(finding));
                    Some(format!(": {}", code_list(matching.filter_map(|finding| finding.address.as_ref()), 3)))
                }
            };
        let mut lines = Vec::from_iter(
            addresses_where(|finding| finding.blocking && finding.label.is_none())
                .map(|which| vec![strong("denied"), prose(which)]),
        );
        lines.extend(
            addresses_where(|finding| !finding.blocking).map(|which| vec![prose(format!("needs no approval{which}"))]),
        );
        let labels = BTreeSet::from_iter(cause.findings().filter_map(|finding| finding.label.as_ref()));
        if self.report.approvals.len() > 1 && !labels.is_empty() {
            lines.push(vec![prose(super::approvals::needs(labels))]);
        }
        lines
    }
}

/// The edit's summary, with "This block" in place of a resource's name if the row's right cell starts with that name.
fn edit_summary(edit: &EditReport, cause: &CauseGroup<'_>) -> String {
    let parts = cause.effects.first().map(|lead| address::parts(&lead.change.address)).unwrap_or_default();
    match parts.last().and_then(|resource| edit.summary.strip_prefix(&code(resource.name))) {
        Some(predicate @ (" is added" | " is removed")) => format!("This block{predicate}"),
        _ => edit.summary.clone(),
    }
}

/// The sentences that explain the leading destroy, and the root that has that destroy.
fn leading_reason<'a>(cause: &CauseGroup<'a>, has_details: bool) -> Option<(&'a RootName, Vec<Line>)> {
    // The reason why one of several objects is deleted says nothing that the edit does not.
    let is_alone = cause.findings().count() == 1;
    let explains = |effect: &&CausedChange<'_>| {
        effect.finding.is_some() && (is_alone || effect.change.action == Action::Replace) && !effect.is_shifted()
    };
    let effect = cause.effects.iter().find(explains)?;
    let lead = effect.finding?;
    let mut sentences = Vec::from_iter(without_what_edits_say(&lead.message, &cause.edits));
    let is_told = |detail: &String| {
        lead.recovery().any(|told| told == detail) || (detail.starts_with(BLOCK_UNCHANGED) && !cause.edits.is_empty())
    };
    sentences.extend(lead.details.iter().filter(|detail| has_details && !is_told(detail)).cloned());
    Some((&effect.root.name, sentences.into_iter().map(|sentence| vec![prose(sentence)]).collect()))
}

/// The part of a destroy's `message` that the row's left cell does not have. With no edits, that cell has the message.
fn without_what_edits_say(message: &str, edits: &[&EditReport]) -> Option<String> {
    let mut rest = message.strip_prefix(BLOCK_REMOVED).unwrap_or(message).trim_start().to_owned();
    for edit in edits {
        if rest == format!("{} forces replacement.", edit.summary) {
            return None;
        }
        if let Some((_, values)) = edit.summary.split_once("`: ").filter(|(_, values)| values.contains(" → ")) {
            rest = rest.replacen(&format!("`: {values} forces replacement"), "` cannot be changed in place", 1);
        }
    }
    Some(rest).filter(|rest| !rest.is_empty() && !edits.is_empty())
}

/// One line that counts the changes in the roots for which the row has no room, and names what holds data.
fn remaining_roots_line(roots: &[&[CausedChange<'_>]]) -> Option<Line> {
    let effects = || roots.iter().copied().flatten();
    let destroyed = effects().filter(|effect| effect.change.action.destroys()).count();
    let mut line = vec![prose(format!(
        "and in {}: {}, {destroyed} destroyed",
        count(roots.len(), "more root"),
        count(effects().count(), "change")
    ))];
    let data_holders = Vec::from_iter(
        effects()
            .filter(|effect| holds_data(effect))
            .map(|effect| format!("{}: {}", effect.root.name, effect.change.address)),
    );
    if !data_holders.is_empty() {
        line.extend([
            prose(". These "),
            strong("hold data"),
            prose(format!(": {}", code_list(data_holders, MAX_NAMED_DATA_HOLDERS))),
        ]);
    }
    effects().next().map(|_| line)
}

fn holds_data(effect: &CausedChange<'_>) -> bool {
    effect.finding.is_some_and(|finding| finding.holds_data)
}

/// What a cause does in one root. The lines are in two lists so that the reason for a destroy can go between them.
#[derive(Default, PartialEq)]
struct RootEffectLines {
    of_destroys: Vec<Line>,
    of_others: Vec<Line>,
}

/// `effects` must all be in one root, and in order of their action.
fn lines_for_root(effects: &[CausedChange<'_>]) -> RootEffectLines {
    let (shifted, others): (Vec<CausedChange<'_>>, Vec<CausedChange<'_>>) =
        effects.iter().partition(|effect| effect.is_shifted());
    let mut lines = RootEffectLines::default();
    for shift in &effects[0].root.shifts {
        let own = Vec::from_iter(
            shifted.iter().copied().filter(|effect| address::split_key(&effect.change.address).0 == shift.resource),
        );
        if !own.is_empty() {
            lines.of_destroys.extend(lines_for_shift(shift, &own));
        }
    }
    for alike in others.chunk_by(|one, other| one.verb() == other.verb()) {
        let own = if alike[0].change.action.destroys() { &mut lines.of_destroys } else { &mut lines.of_others };
        own.extend(lines_for_action(alike));
    }
    lines
}

/// What a shift of `count` indexes amounts to: which objects go, which are caught in the shift, and which are new.
fn lines_for_shift(shift: &ShiftReport, effects: &[CausedChange<'_>]) -> Vec<Line> {
    let names = |names: &[String]| code_list(names, MAX_TYPES);
    let mut lines =
        vec![vec![prose(format!("The instances of {}, named by their {}:", code(&shift.resource), code(&shift.key)))]];
    if !shift.gone.is_empty() {
        lines.push(vec![
            prose(names(&shift.gone) + " "),
            strong(if shift.gone.len() == 1 { "is removed" } else { "are removed" }),
        ]);
    }
    let (be, its) = if shift.shifted.len() == 1 { ("is", "its index shifts") } else { ("are", "their indexes shift") };
    let is_in_place = effects.iter().any(|effect| effect.change.action == Action::Update);
    let fate = if is_in_place { "written over another instance" } else { "destroyed and recreated" };
    lines.push(vec![
        prose(format!("{} {be} ", names(&shift.shifted))),
        strong(fate),
        prose(format!(", because {its}")),
    ]);
    if !shift.added.is_empty() {
        lines.push(vec![prose(format!(
            "{} {} new",
            names(&shift.added),
            if shift.added.len() == 1 { "is" } else { "are" }
        ))]);
    }
    if effects.iter().any(holds_data) {
        lines.push(vec![prose("Each destroyed instance "), strong("holds data")]);
    }
    lines
}

/// Lines for changes with the same action, such as "replaces `aws_vpc.main`, and as a result 6 more `aws_subnet`".
fn lines_for_action(effects: &[CausedChange<'_>]) -> Vec<Line> {
    let verb = match effects[0].change.action {
        Action::Delete if effects[0].change.routine => prose("removes"),
        Action::Replace if effects[0].change.routine => prose("redeploys"),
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
            false => format!(" {}: {}", count(effects.len(), "resource"), count_by_type(effects)),
        };
        return vec![vec![verb, prose(which)]];
    }
    let (data_holders, others): (Vec<CausedChange<'_>>, Vec<CausedChange<'_>>) =
        rest.iter().partition(|effect| holds_data(effect));
    let mut first = [vec![verb, prose(" ")], address_with_risks(lead)].concat();
    let all_follow_lead = rest
        .iter()
        .all(|effect| effect.finding.is_some_and(|finding| finding.caused_by.as_ref() == Some(&lead.change.address)));
    let and = if all_follow_lead { "and as a result" } else { "and" };
    match (&others[..], rest.len()) {
        (_, 0) => {}
        ([only], 1) => first.push(prose(format!(" {and} {}", code(&only.change.address)))),
        (_, more) if !count_by_type(rest).contains(',') && more > 1 => {
            first.push(prose(format!(", {and} {}", count_by_type(rest).replacen(' ', " more ", 1))))
        }
        (_, more) => first.push(prose(format!(", {and} {more} more: {}", count_by_type(rest)))),
    }
    let mut lines = vec![first];
    lines.extend(
        data_holders
            .iter()
            .take(MAX_NAMED_DATA_HOLDERS)
            .map(|holder| [vec![prose("among them ")], address_with_risks(holder)].concat()),
    );
    if data_holders.len() > MAX_NAMED_DATA_HOLDERS {
        lines.push(vec![
            prose(format!("and {} more that ", data_holders.len() - MAX_NAMED_DATA_HOLDERS)),
            strong("hold data"),
        ]);
    }
    lines
}

/// The change's address, whether it holds data, and whether its loss can be undone.
fn address_with_risks(effect: &CausedChange<'_>) -> Line {
    let mut line = vec![prose(code(&effect.change.address))];
    if holds_data(effect) {
        line.extend([prose(", which "), strong("holds data")]);
    }
    let recovery = effect.finding.into_iter().flat_map(Finding::recovery);
    line.extend(recovery.map(|sentence| prose(format!(" ({})", sentence.trim_end_matches('.')))));
    line
}

/// Counts the changes by resource type: "6 `aws_subnet`, 2 `aws_route`, 3 others".
fn count_by_type(effects: &[CausedChange<'_>]) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for effect in effects {
        let name = address::parts(&effect.change.address).last().map_or("", |part| part.name);
        *counts.entry(name.split('.').next().unwrap_or_default()).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, n)| std::cmp::Reverse(*n));
    let mut parts = Vec::from_iter(counts.iter().take(MAX_TYPES).map(|(kind, n)| format!("{n} {}", code(kind))));
    let others: usize = counts.iter().skip(MAX_TYPES).map(|(_, n)| n).sum();
    parts.extend((others > 0).then(|| count(others, "other")));
    parts.join(", ")
}
