//! Changes as lines of a diff. What changes alike, in one root or in several, is shown once.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use rayon::prelude::*;

use super::document::prose;
use super::item::{Content, Item, Need, Part};
use crate::diff::{Edit, EditKind, Noise, UNKNOWN};
use crate::plan::{Action, address};
use crate::report::{ChangeReport, Difference, Origin, Report};
use crate::text::{code_list, count, visible};

/// From this many instances on, they are folded.
const FEWEST_FOLDED: usize = 3;
const MOST_NAMED: usize = 6;
const WIDTH: usize = 100;

struct Entry<'a> {
    instances: Vec<&'a ChangeReport>,
    roots: Vec<usize>,
    /// Zero where it is not gated.
    harm: u16,
}

/// The changes of one origin, and their number.
pub fn parts(report: &Report, origin: Origin) -> (Vec<Part>, usize) {
    let mut entries: Vec<Entry<'_>> = Vec::new();
    let mut known: HashMap<(Vec<&str>, u64), usize> = HashMap::default();
    let mut total = 0;
    for (number, root) in report.roots.iter().enumerate() {
        let serious = root.findings.iter().filter(|finding| finding.blocking || finding.is_destroy());
        let harms: HashMap<&str, u16> =
            serious.filter_map(|finding| Some((finding.address.as_deref()?, u16::from(finding.harm) + 1))).collect();
        for (instances, likeness) in fold(root.changes.iter().filter(|change| change.origin == origin).collect()) {
            total += instances.len();
            let harm =
                instances.iter().filter_map(|change| harms.get(change.address.as_str())).max().copied().unwrap_or(0);
            let at = *known
                .entry((instances.iter().map(|change| change.address.as_str()).collect(), likeness))
                .or_insert(entries.len());
            match entries.get_mut(at) {
                Some(entry) => (entry.roots.push(number), entry.harm = entry.harm.max(harm)).0,
                None => entries.push(Entry { instances, roots: vec![number], harm }),
            }
        }
    }
    entries.sort_by_key(|entry| (std::cmp::Reverse(entry.harm), entry.instances[0].action));
    let mut by_roots: BTreeMap<&[usize], (usize, Vec<&Entry<'_>>)> = BTreeMap::new();
    for (rank, entry) in entries.iter().enumerate() {
        by_roots.entry(&entry.roots).or_insert((rank, Vec::new())).1.push(entry);
    }
    let mut groups: Vec<_> = by_roots.into_iter().collect();
    groups.sort_by_key(|(_, (rank, _))| *rank);
    let part = |(roots, (_, entries)): (&[usize], (usize, Vec<&Entry<'_>>))| {
        let names = code_list(roots.iter().map(|number| &report.roots[*number].name), 20);
        let title = (report.roots.len() > 1).then(|| {
            vec![prose(if roots.len() > 1 { format!("The same in {names}:") } else { format!("In {names}:") })]
        });
        Part { title, items: entries.into_par_iter().with_min_len(256).map(item).collect(), ..Part::default() }
    };
    (groups.into_iter().map(part).collect(), total)
}

/// Equal for changes that read the same but for their address, and what a recomputed value was.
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

fn fold(changes: Vec<&ChangeReport>) -> Vec<(Vec<&ChangeReport>, u64)> {
    let mut groups: Vec<(Vec<&ChangeReport>, u64)> = Vec::new();
    let mut known: HashMap<(String, u64), usize> = HashMap::default();
    for change in changes {
        let likeness = likeness(change);
        // One edit can reach objects of many types.
        let block =
            if change.action == Action::Update { String::new() } else { address::without_keys(&change.address) };
        let at = *known.entry((block, likeness)).or_insert(groups.len());
        match groups.get_mut(at) {
            Some((instances, _)) => instances.push(change),
            None => groups.push((vec![change], likeness)),
        }
    }
    let apart = |(instances, likeness): (Vec<_>, u64)| match instances.len() {
        ..FEWEST_FOLDED => instances.into_iter().map(|change| (vec![change], likeness)).collect(),
        _ => vec![(instances, likeness)],
    };
    groups.into_iter().flat_map(apart).collect()
}

fn item(entry: &Entry<'_>) -> Item {
    let change = entry.instances[0];
    let shared = entry.instances.len() * entry.roots.len();
    let blocks = by_block(&entry.instances);
    let mut lines = vec![title(change, entry.instances.len(), blocks.len())];
    match &blocks[..] {
        [(_, instances)] if instances.len() == 1 => {}
        [(_, instances)] => lines.extend(wrapped(instance_keys(instances))),
        _ => lines.extend(wrapped(blocks.iter().flat_map(|(block, instances)| addresses(block, instances)).collect())),
    }
    for edit in change.diff.iter().filter(|edit| edit.noise.is_none()) {
        if shared > 1 && is_recomputed(edit) {
            push_edit(&mut lines, &Edit { before: None, ..edit.clone() })
        } else {
            push_edit(&mut lines, edit)
        }
    }
    lines.extend(folded_noise(&change.diff));
    let needs = if entry.harm > 0 {
        [Need::GatedDiff, Need::GatedDiff, Need::GatedWhole]
    } else {
        [Need::Address, Need::Diff, Need::Whole]
    };
    Item {
        content: Content::Listing(lines),
        needs,
        stands_for: (shared, if entry.harm > 0 { "gated diff" } else { "other change" }),
    }
}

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

fn addresses(block: &str, instances: &[&ChangeReport]) -> Vec<String> {
    if instances.len() < FEWEST_FOLDED {
        return instances.iter().map(|change| change.address.clone()).collect();
    }
    let mut keys = instance_keys(instances);
    keys[0].insert_str(0, block);
    keys
}

/// Names what has no line of its own.
fn folded_noise(edits: &[Edit]) -> Vec<String> {
    let mut lines = Vec::new();
    for (noise, what) in
        [(Noise::Recomputed, "known after apply"), (Noise::Respelled, "between null and empty, false or 0")]
    {
        let paths =
            Vec::from_iter(edits.iter().filter(|edit| edit.noise == Some(noise)).map(|edit| edit.path.as_str()));
        if paths.is_empty() {
            continue;
        }
        let mut names = Vec::new();
        for name in paths.iter().map(|path| path.rsplit_once("].").map_or(*path, |(_, name)| name)) {
            names.extend((!names.contains(&name) && names.len() <= MOST_NAMED).then_some(name));
        }
        let more = if names.len() > MOST_NAMED { ", …" } else { "" };
        names.truncate(MOST_NAMED);
        lines.push(format!("# {} {what}: {}{more}", count(paths.len(), "value"), names.join(", ")));
    }
    lines
}

pub fn verb(action: Action) -> &'static str {
    if action == Action::Delete { "destroy" } else { action.name() }
}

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
        (change.forgets && change.action == Action::Create).then(|| "the old object is forgotten".to_owned()),
    ];
    remarks.iter().flatten().for_each(|remark| title += &format!(", {remark}"));
    visible(&(title + " @@")).into_owned()
}

/// Runs of indexes are given by their ends.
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

fn wrapped(keys: Vec<String>) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for key in keys {
        match lines.last_mut().filter(|line| line.len() + key.len() < WIDTH) {
            Some(line) => line.extend([", ", &visible(&key)]),
            None => lines.push(format!("# {}", visible(&key))),
        }
    }
    lines
}

pub fn difference(difference: &Difference, verb: &str, noun: &'static str) -> Item {
    let mut lines = vec![format!("@@ {verb} {} @@", visible(&difference.address))];
    difference.diff.iter().filter(|edit| edit.noise.is_none()).for_each(|edit| push_edit(&mut lines, edit));
    lines.extend(folded_noise(&difference.diff));
    Item { content: Content::Listing(lines), needs: [Need::Address, Need::Diff, Need::Whole], stands_for: (1, noun) }
}

fn push_edit(lines: &mut Vec<String>, edit: &Edit) {
    let first = lines.len();
    let path = if edit.path.is_empty() { "value" } else { &edit.path };
    let side = |lines: &mut Vec<String>, mark: &str, lead: [&str; 2], value: &str| {
        let mut value = value.split('\n');
        lines.push([mark, lead[0], lead[1], value.next().unwrap_or_default()].concat());
        lines.extend(value.map(|line| [mark, if lead[0] == "  " { "  " } else { "" }, line].concat()));
    };
    let (before, after) = (edit.before.as_deref().unwrap_or_default(), edit.after.as_deref().unwrap_or_default());
    match (edit.kind, path.strip_suffix("[]")) {
        (EditKind::Note, _) if edit.path.is_empty() => {
            return lines.push(format!("# {}", edit.note.as_deref().unwrap_or_default()));
        }
        (EditKind::Note, _) => return lines.push(format!("# {path}: {}", edit.note.as_deref().unwrap_or_default())),
        (EditKind::Add, Some(list)) => side(lines, "+ ", [list, ": added "], after),
        (EditKind::Remove, Some(list)) => side(lines, "- ", [list, ": removed "], before),
        (EditKind::Add, None) => side(lines, "+ ", [path, " = "], after),
        (EditKind::Remove, None) => side(lines, "- ", [path, " = "], before),
        (EditKind::Change, _) if edit.before.is_none() => lines.push(format!("! {path} → {after}")),
        (EditKind::Change, _)
            if before.len() + after.len() <= WIDTH && !before.contains('\n') && !after.contains('\n') =>
        {
            lines.push(["! ", path, ": ", before, " → ", after].concat());
        }
        (EditKind::Change | EditKind::Text, _) => {
            lines.push(format!("! {path}:"));
            edit.before.iter().for_each(|before| side(lines, "- ", ["  ", ""], before));
            edit.after.iter().for_each(|after| side(lines, "+ ", ["  ", ""], after));
        }
    }
    // The gutter keeps a line of YAML that starts with a dash from reading as a removal.
    for (mark, text) in edit
        .lines
        .iter()
        .filter_map(|line| Some((line.chars().next()?, line.split_at(line.chars().next()?.len_utf8()).1)))
    {
        lines.push(if mark == '…' { format!("#   ┆ {text}") } else { format!("{mark}   │ {text}") });
    }
    let title = &mut lines[first];
    title.truncate(title.trim_end().len());
    for (at, remark) in
        edit.forces_replacement.then_some("forces replacement").into_iter().chain(edit.note.as_deref()).enumerate()
    {
        title.extend([if at == 0 { "  # " } else { "; " }, remark]);
    }
}
