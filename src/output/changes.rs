//! Writes changes as the lines of a diff. Changes that read alike, in one root or in several, are shown once.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use rayon::prelude::*;

use super::document::prose;
use super::item::{ItemContent, ItemGroup, Priority, ReportItem};
use crate::diff::{Edit, EditKind, Noise, UNKNOWN};
use crate::plan::{Action, address};
use crate::report::{ChangeReport, DifferenceReport, Origin, Report};
use crate::text::{code_list, count, escape_unprintable};

/// Instances that change alike share one diff when there are at least this many.
const MIN_GROUPED: usize = 3;
/// How many attributes a line that sums up noise names.
const MAX_NAMED_NOISE: usize = 6;
/// The length above which a list of keys is wrapped, and an old and a new value go on separate lines.
const MAX_LINE_WIDTH: usize = 100;

/// One diff in the report, with all the changes that it stands for.
struct SharedDiff<'a> {
    /// The changes in the first of `roots`. The other roots have the same changes at the same addresses.
    instances: Vec<&'a ChangeReport>,
    /// Indexes into the report's roots.
    roots: Vec<usize>,
    /// One more than the harm of the worst finding that blocks or is a destroy, and zero if there is no such finding.
    harm: u16,
}

/// The changes of one origin, in a group for each set of roots and with the worst first, and the number of changes.
pub fn item_groups(report: &Report, origin: Origin) -> (Vec<ItemGroup>, usize) {
    let mut diffs: Vec<SharedDiff<'_>> = Vec::new();
    let mut index_of: HashMap<(Vec<&str>, u64), usize> = HashMap::default();
    let mut total = 0;
    for (root_index, root) in report.roots.iter().enumerate() {
        let serious = root.findings.iter().filter(|finding| finding.blocking || finding.is_destroy());
        let harms: HashMap<&str, u16> =
            serious.filter_map(|finding| Some((finding.address.as_deref()?, u16::from(finding.harm) + 1))).collect();
        for (instances, likeness) in group_alike(root.changes.iter().filter(|change| change.origin == origin).collect())
        {
            total += instances.len();
            let harm =
                instances.iter().filter_map(|change| harms.get(change.address.as_str())).max().copied().unwrap_or(0);
            let addresses = instances.iter().map(|change| change.address.as_str()).collect();
            let at = *index_of.entry((addresses, likeness)).or_insert(diffs.len());
            match diffs.get_mut(at) {
                Some(diff) => {
                    diff.roots.push(root_index);
                    diff.harm = diff.harm.max(harm);
                }
                None => diffs.push(SharedDiff { instances, roots: vec![root_index], harm }),
            }
        }
    }
    diffs.sort_by_key(|diff| (std::cmp::Reverse(diff.harm), diff.instances[0].action));
    let mut by_roots: BTreeMap<&[usize], (usize, Vec<&SharedDiff<'_>>)> = BTreeMap::new();
    for (rank, diff) in diffs.iter().enumerate() {
        by_roots.entry(&diff.roots).or_insert((rank, Vec::new())).1.push(diff);
    }
    let mut groups: Vec<_> = by_roots.into_iter().collect();
    groups.sort_by_key(|(_, (rank, _))| *rank);
    let to_group = |(roots, (_, diffs)): (&[usize], (usize, Vec<&SharedDiff<'_>>))| {
        let names = code_list(roots.iter().map(|root_index| &report.roots[*root_index].name), 20);
        let title = (report.roots.len() > 1).then(|| {
            vec![prose(if roots.len() > 1 { format!("The same in {names}:") } else { format!("In {names}:") })]
        });
        ItemGroup { title, items: diffs.into_par_iter().with_min_len(256).map(item).collect(), ..ItemGroup::default() }
    };
    (groups.into_iter().map(to_group).collect(), total)
}

/// The diff of every change and output of `report`, as lines for the log.
pub fn plan_lines(report: &Report) -> Vec<String> {
    let origins = [Origin::PullRequest, Origin::Unattributed, Origin::PreExisting];
    let changes = origins.into_iter().flat_map(|origin| item_groups(report, origin).0).flat_map(|group| group.items);
    let outputs = report.roots.iter().flat_map(|root| &root.outputs);
    let items = changes.chain(outputs.map(|output| difference_item(output, output.action.name(), "output")));
    items.flat_map(|item| if let ItemContent::Diff(lines) = item.content { lines } else { Vec::new() }).collect()
}

/// A hash that is equal for changes that read the same, except for their address and the old value of what is
/// recomputed.
fn likeness(change: &ChangeReport) -> u64 {
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    (change.action, change.forgets, &change.deposed, &change.import_id, &change.previous_address).hash(&mut hasher);
    for edit in change.diff.iter().filter(|edit| edit.noise != Some(Noise::Repeated)) {
        if is_recomputed(edit) || edit.noise.is_some() {
            (&edit.path, edit.forces_replacement).hash(&mut hasher)
        } else {
            edit.hash(&mut hasher)
        }
    }
    hasher.finish()
}

fn is_recomputed(edit: &Edit) -> bool {
    edit.kind == EditKind::Change && edit.after.as_deref() == Some(UNKNOWN)
}

/// Groups one root's changes that read alike, and gives each group's `likeness`. Small groups are split up again.
fn group_alike(changes: Vec<&ChangeReport>) -> Vec<(Vec<&ChangeReport>, u64)> {
    let mut groups: Vec<(Vec<&ChangeReport>, u64)> = Vec::new();
    let mut index_of: HashMap<(String, u64), usize> = HashMap::default();
    for change in changes {
        let likeness = likeness(change);
        // Updates are grouped across resource blocks, since one edit can reach objects of many types.
        let block =
            if change.action == Action::Update { String::new() } else { address::without_keys(&change.address) };
        let at = *index_of.entry((block, likeness)).or_insert(groups.len());
        match groups.get_mut(at) {
            Some((instances, _)) => instances.push(change),
            None => groups.push((vec![change], likeness)),
        }
    }
    let split_if_small = |(instances, likeness): (Vec<_>, u64)| match instances.len() {
        ..MIN_GROUPED => instances.into_iter().map(|change| (vec![change], likeness)).collect(),
        _ => vec![(instances, likeness)],
    };
    groups.into_iter().flat_map(split_if_small).collect()
}

fn item(diff: &SharedDiff<'_>) -> ReportItem {
    let change = diff.instances[0];
    let change_count = diff.instances.len() * diff.roots.len();
    let blocks = by_block(&diff.instances);
    let mut lines = vec![title(change, diff.instances.len(), blocks.len())];
    match &blocks[..] {
        [(_, instances)] if instances.len() == 1 => {}
        [(_, instances)] => lines.extend(wrapped(instance_keys(instances))),
        _ => lines.extend(wrapped(blocks.iter().flat_map(|(block, instances)| addresses(block, instances)).collect())),
    }
    for edit in change.diff.iter().filter(|edit| edit.noise.is_none()) {
        if change_count > 1 && is_recomputed(edit) {
            push_edit(&mut lines, &Edit { before: None, ..edit.clone() })
        } else {
            push_edit(&mut lines, edit)
        }
    }
    lines.extend(noise_summary(&change.diff));
    let priorities = if diff.harm > 0 {
        [Priority::GatedDiff, Priority::GatedDiff, Priority::GatedWhole]
    } else {
        [Priority::ChangeTitle, Priority::Diff, Priority::Whole]
    };
    ReportItem {
        content: ItemContent::Diff(lines),
        priorities,
        counted_as: (change_count, if diff.harm > 0 { "blocking change" } else { "other change" }),
    }
}

/// Groups instances by their resource block: the address without keys. A lone change gets an empty block name.
fn by_block<'a>(changes: &[&'a ChangeReport]) -> Vec<(String, Vec<&'a ChangeReport>)> {
    if let [only] = changes {
        return vec![(String::new(), vec![only])];
    }
    let mut blocks: BTreeMap<String, Vec<&ChangeReport>> = BTreeMap::new();
    for change in changes {
        blocks.entry(address::without_keys(&change.address)).or_default().push(change);
    }
    blocks.into_iter().collect()
}

/// The addresses of one block's instances. If there are many, only the first has the block's name before its key.
fn addresses(block: &str, instances: &[&ChangeReport]) -> Vec<String> {
    if instances.len() < MIN_GROUPED {
        return instances.iter().map(|change| change.address.clone()).collect();
    }
    let mut keys = instance_keys(instances);
    keys[0].insert_str(0, block);
    keys
}

/// Lines that name the edits which are noise, and so have no line of their own.
fn noise_summary(edits: &[Edit]) -> Vec<String> {
    let mut lines = Vec::new();
    for (noise, what) in [
        (Noise::Recomputed, "known after apply"),
        (Noise::Respelled, "switched between not set and an empty value, false or 0"),
    ] {
        let paths =
            Vec::from_iter(edits.iter().filter(|edit| edit.noise == Some(noise)).map(|edit| edit.path.as_str()));
        if paths.is_empty() {
            continue;
        }
        let mut names = Vec::new();
        for name in paths.iter().map(|path| path.rsplit_once("].").map_or(*path, |(_, name)| name)) {
            names.extend((!names.contains(&name) && names.len() <= MAX_NAMED_NOISE).then_some(name));
        }
        let more = if names.len() > MAX_NAMED_NOISE { ", …" } else { "" };
        names.truncate(MAX_NAMED_NOISE);
        lines.push(format!("# {} {what}: {}{more}", count(paths.len(), "value"), names.join(", ")));
    }
    lines
}

/// The action as a diff's title names it, where a delete is "destroy".
pub fn verb(action: Action) -> &'static str {
    if action == Action::Delete { "destroy" } else { action.name() }
}

/// The first line of a diff, such as `@@ update 3 × aws_instance.web: instance_type @@`.
fn title(change: &ChangeReport, instances: usize, blocks: usize) -> String {
    let verb = match change.action {
        Action::NoOp if change.import_id.is_some() => "import",
        Action::NoOp => "move",
        action => verb(action),
    };
    let mut title = match instances {
        1 => format!("@@ {verb} {}", change.address),
        n if blocks > 1 => format!("@@ {verb} {n} resources"),
        n => format!("@@ {verb} {n} × {}", address::without_keys(&change.address)),
    };
    let edited: Vec<&str> = change
        .diff
        .iter()
        .filter(|edit| instances > 1 && edit.kind != EditKind::Note && !is_recomputed(edit) && edit.noise.is_none())
        .map(|edit| edit.path.as_str())
        .collect();
    if change.action == Action::Update && (1..=3).contains(&edited.len()) {
        title += &format!(": {}", edited.join(", "));
    }
    let remarks = [
        change.previous_address.as_ref().map(|previous| format!("moved from {previous}")),
        change
            .import_id
            .as_ref()
            .map(|id| if id.is_empty() { "imported".to_owned() } else { format!("imported as {id}") }),
        change.deposed.as_ref().map(|key| format!("deposed object {key}")),
        (change.forgets && change.action == Action::Create)
            .then(|| "the old object is removed from the state and not destroyed".to_owned()),
    ];
    remarks.iter().flatten().for_each(|remark| title += &format!(", {remark}"));
    escape_unprintable(&(title + " @@")).into_owned()
}

/// The instances' keys, sorted. A run of indexes is given by its ends: `[0] to [7]`.
fn instance_keys(instances: &[&ChangeReport]) -> Vec<String> {
    let keys =
        instances.iter().map(|change| address::parts(&change.address).iter().map(|part| part.key).collect::<String>());
    let mut keys: Vec<(Option<usize>, String)> =
        keys.map(|key| (key.trim_matches(['[', ']']).parse().ok(), key)).collect();
    keys.sort();
    let runs = keys.chunk_by(|a, b| a.0.is_some() && a.0.and_then(|index| index.checked_add(1)) == b.0);
    runs.map(|run| if let [(_, first), .., (_, last)] = run { format!("{first} to {last}") } else { run[0].1.clone() })
        .collect()
}

/// Joins keys or addresses with commas into comment lines.
fn wrapped(keys: Vec<String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for key in keys {
        match lines.last_mut().filter(|line| line.len() + key.len() < MAX_LINE_WIDTH) {
            Some(line) => line.extend([", ", &escape_unprintable(&key)]),
            None => lines.push(format!("# {}", escape_unprintable(&key))),
        }
    }
    lines
}

/// The diff of an output, a drifted resource or a cancelled change. `noun` counts the item if it is left out.
pub fn difference_item(difference: &DifferenceReport, verb: &str, noun: &'static str) -> ReportItem {
    let mut lines = vec![format!("@@ {verb} {} @@", escape_unprintable(&difference.address))];
    difference.diff.iter().filter(|edit| edit.noise.is_none()).for_each(|edit| push_edit(&mut lines, edit));
    lines.extend(noise_summary(&difference.diff));
    ReportItem {
        content: ItemContent::Diff(lines),
        priorities: [Priority::ChangeTitle, Priority::Diff, Priority::Whole],
        counted_as: (1, noun),
    }
}

/// Appends the lines of one edit, such as `! instance_type: "t3.small" → "t3.large"  # forces replacement`.
fn push_edit(lines: &mut Vec<String>, edit: &Edit) {
    let first = lines.len();
    let path = if edit.path.is_empty() { "value" } else { &edit.path };
    // Writes one value, of one line or several. `lead` goes between the sign and the value's first line.
    let push_value = |lines: &mut Vec<String>, sign: &str, lead: [&str; 2], value: &str| {
        let mut value = value.split('\n');
        lines.push([sign, lead[0], lead[1], value.next().unwrap_or_default()].concat());
        lines.extend(value.map(|line| [sign, if lead[0] == "  " { "  " } else { "" }, line].concat()));
    };
    let (before, after) = (edit.before.as_deref().unwrap_or_default(), edit.after.as_deref().unwrap_or_default());
    match (edit.kind, path.strip_suffix("[]")) {
        (EditKind::Note, _) if edit.path.is_empty() => {
            return lines.push(format!("# {}", edit.note.as_deref().unwrap_or_default()));
        }
        (EditKind::Note, _) => return lines.push(format!("# {path}: {}", edit.note.as_deref().unwrap_or_default())),
        (EditKind::Add, Some(list)) => push_value(lines, "+ ", [list, ": added "], after),
        (EditKind::Remove, Some(list)) => push_value(lines, "- ", [list, ": removed "], before),
        (EditKind::Add, None) => push_value(lines, "+ ", [path, " = "], after),
        (EditKind::Remove, None) => push_value(lines, "- ", [path, " = "], before),
        (EditKind::Change, _) if edit.before.is_none() => lines.push(format!("! {path} → {after}")),
        (EditKind::Change, _)
            if before.len() + after.len() <= MAX_LINE_WIDTH && !before.contains('\n') && !after.contains('\n') =>
        {
            lines.push(["! ", path, ": ", before, " → ", after].concat());
        }
        (EditKind::Change | EditKind::Text, _) => {
            lines.push(format!("! {path}:"));
            edit.before.iter().for_each(|before| push_value(lines, "- ", ["  ", ""], before));
            edit.after.iter().for_each(|after| push_value(lines, "+ ", ["  ", ""], after));
        }
    }
    let signed_lines = edit
        .lines
        .iter()
        .filter_map(|line| Some((line.chars().next()?, line.split_at(line.chars().next()?.len_utf8()).1)));
    // The gutter keeps a line of YAML that starts with a dash from reading as a removal.
    for (sign, text) in signed_lines {
        lines.push(if sign == '…' { format!("#   ┆ {text}") } else { format!("{sign}   │ {text}") });
    }
    let title = &mut lines[first];
    title.truncate(title.trim_end().len());
    let remarks = edit.forces_replacement.then_some("forces replacement").into_iter().chain(edit.note.as_deref());
    for (at, remark) in remarks.enumerate() {
        title.extend([if at == 0 { "  # " } else { "; " }, remark]);
    }
}
