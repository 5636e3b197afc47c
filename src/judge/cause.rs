//! Why a resource is destroyed, in one sentence, and which edit is behind it.

use super::planned::PlannedRoot;
use super::trace;
use super::wording::Shown;
use crate::diff::{Edit, EditKind, path_text};
use crate::plan::{Action, Address, Change, Step};
use crate::source::{Block, Expr, Source};
use crate::text::{clip, code, code_list};

pub enum Why {
    /// In words that take nothing from the plan but the engine's reason.
    Said(String),
    ModuleRemoved(Address),
    ModuleDisabled(Address),
    /// By the edits that the diff marks.
    Forced,
}

/// The cause as a fingerprint sees it: no values, and no keys from inside a sensitive one.
pub fn identity(change: &Change, spell: &dyn Fn(&Address) -> String) -> String {
    let mut paths = Vec::new();
    for path in &change.replace_paths {
        let is_marked = |depth: &usize| change.marks.as_ref().is_some_and(|marks| marks.cover(&path[..*depth]));
        paths.push(path_text(&path[..(0..path.len()).find(is_marked).unwrap_or(path.len())]));
    }
    paths.sort();
    paths.dedup();
    // With a move, the object that goes is the one that was at the old address.
    paths.extend(change.previous_address.as_ref().map(spell));
    let [reason, deposed] = [&change.reason, &change.deposed].map(|text| text.as_deref().unwrap_or_default());
    format!("{} {reason} {deposed} {}", change.verbs.join(","), paths.join(" "))
}

pub fn why(root: &PlannedRoot<'_>, change: &Change) -> Why {
    let key = change.address.key();
    let sentence = match (change.reason.as_deref().unwrap_or_default(), change.action) {
        _ if change.deposed.is_some() => "It is a deposed object, left over from a replacement that did not finish.",
        ("delete_because_no_resource_config", _) if !module_is_gone(root, change) => "Its block was removed.",
        ("delete_because_no_resource_config" | "delete_because_no_module", _) => {
            let module = change.address.module();
            return if may_be_disabled(root, &module) {
                Why::ModuleDisabled(module)
            } else {
                Why::ModuleRemoved(module)
            };
        }
        ("delete_because_count_index", _) => "`count` shrank, and no longer reaches this index.",
        ("delete_because_each_key", _) => "Its key left `for_each`.",
        ("delete_because_wrong_repetition", _) if key.is_empty() => {
            "Its block now has `count` or `for_each`, which gives it a new address."
        }
        ("delete_because_wrong_repetition", _) if key.starts_with("[\"") => "Its block no longer uses `for_each`.",
        ("delete_because_wrong_repetition", _) => "Its block no longer uses `count`.",
        ("delete_because_no_move_target", _) => "A `moved` block sends it to an address that is not declared.",
        ("delete_because_enabled_false", _) => "`enabled` is now false.",
        ("replace_because_tainted", _) => "It is tainted.",
        ("replace_by_request", _) => "`-replace` asked for it.",
        ("replace_by_triggers", _) => return Why::Said(triggered(root, change)),
        (_, Action::Replace) => return Why::Forced,
        ("", _) => "The engine gives no reason, as in a plan made with `-destroy`.",
        (reason, _) => return Why::Said(format!("The engine's reason is {}.", code(reason))),
    };
    Why::Said(sentence.to_owned())
}

impl Why {
    pub fn sentence(&self, shown: &Shown<'_>) -> String {
        match self {
            Self::Said(sentence) => sentence.clone(),
            Self::ModuleRemoved(module) => format!("Its module, {}, was removed.", code(&(shown.address)(module))),
            Self::ModuleDisabled(module) => {
                format!("Its module, {}, is no longer enabled.", code(&(shown.address)(module)))
            }
            Self::Forced => forced(shown.change.map_or(&[], |change| &change.replace_paths), shown.diff),
        }
    }
}

fn module_is_gone(root: &PlannedRoot<'_>, change: &Change) -> bool {
    let module = change.address.module().block();
    let calls = root.head.plan().and_then(|plan| plan.module_calls.as_ref());
    !module.is_empty() && calls.is_some_and(|calls| !calls.contains(&module))
}

/// The engine gives one reason for a module that is gone, has lost an instance, or has `enabled = false`.
fn may_be_disabled(root: &PlannedRoot<'_>, module: &Address) -> bool {
    let calls = root.head.plan().and_then(|plan| plan.module_calls.as_ref());
    if !calls.is_some_and(|calls| calls.contains(&module.block())) {
        return false;
    }
    let written = root.head_source().map(|source| source.calls_to(module)).unwrap_or_default();
    let is_repeated = |call: &&Block| call.attribute("count").or(call.attribute("for_each")).is_some();
    let has_keys = module.parts().iter().any(|part| !part.key.is_empty());
    let has_switch = |call: &&Block| call.blocks("lifecycle").any(|rules| rules.attribute("enabled").is_some());
    !has_keys && !written.iter().any(is_repeated) && written.iter().any(has_switch)
}

fn triggered(root: &PlannedRoot<'_>, change: &Change) -> String {
    let declared = root.in_head(change);
    let triggers = declared.iter().filter_map(|declared| declared.lifecycle("replace_triggered_by"));
    let names: Vec<String> =
        triggers.flat_map(|(_, triggers)| triggers.value.references()).map(|names| names.join(".")).collect();
    match names.len() {
        0 => "Something in its `replace_triggered_by` changes.".into(),
        1 => format!("Its `replace_triggered_by` names {}, which changes.", code(&names[0])),
        _ => format!("Something in its `replace_triggered_by` changes: it names {}.", code_list(&names, 3)),
    }
}

fn forced(replace_paths: &[Vec<Step>], diff: &[Edit]) -> String {
    let value = |text: &Option<String>| {
        let one_line: Vec<&str> = text.iter().flat_map(|text| text.lines()).take(60).map(str::trim_start).collect();
        code(&clip(&one_line.join(" "), 60))
    };
    let describe = |edit: &Edit| match edit.kind {
        EditKind::Change if edit.before == edit.after => format!("A hidden change to {}", code(&edit.path)),
        EditKind::Change => format!("{}: {} → {}", code(&edit.path), value(&edit.before), value(&edit.after)),
        EditKind::Add if edit.after.is_some() => format!("{}: adding {}", code(&edit.path), value(&edit.after)),
        EditKind::Remove if edit.before.is_some() => format!("{}: removing {}", code(&edit.path), value(&edit.before)),
        _ => format!("A change to {}", code(&edit.path)),
    };
    let forcing: Vec<&Edit> = diff.iter().filter(|edit| edit.forces_replacement && edit.noise.is_none()).collect();
    match forcing[..] {
        [] if replace_paths.is_empty() => "The provider cannot update it in place, and names no attribute.".into(),
        [] => format!(
            "A change to {} forces replacement.",
            code_list(replace_paths.iter().map(|path| path_text(path)), 3)
        ),
        [only] => format!("{} forces replacement.", describe(only)),
        [old, new] if old.path == new.path && (old.kind, new.kind) == (EditKind::Remove, EditKind::Add) => {
            format!(
                "{}: {} → {} forces replacement.",
                code(old.path.trim_end_matches("[]")),
                value(&old.before),
                value(&new.after)
            )
        }
        [first, second] if second.kind == EditKind::Change && second.before != second.after => {
            format!("{} and {} force replacement.", describe(first), describe(second))
        }
        [first, ..] => format!(
            "{} forces replacement, as {} {}.",
            describe(first),
            if forcing.len() == 2 { "does" } else { "do" },
            code_list(forcing[1..].iter().map(|edit| &edit.path), 3)
        ),
    }
}

/// What changed, where the block itself did not. Where `edited` has names, it is one of those.
pub fn behind(root: &PlannedRoot<'_>, change: &Change, edited: &[&str]) -> Option<String> {
    let (base, head) = (root.in_base(change)?, root.in_head(change)?);
    if head.is_remote {
        let moved = |name: &str| base.expressions(name) != head.expressions(name);
        let versions = [&base, &head]
            .map(|side| side.expressions("version").first().and_then(|version| Expr::as_text(version)).map(code));
        return match versions {
            [Some(old), Some(new)] if old != new => Some(format!("The module's version went from {old} to {new}.")),
            _ if moved("source") => Some("The module's `source` changed.".into()),
            _ => provider_change(root, change),
        };
    }
    let arguments: Vec<&str> = match change.action {
        Action::Delete => vec!["count", "for_each"],
        _ => change
            .replace_paths
            .iter()
            .filter_map(|path| if let Some(Step::Key(name)) = path.first() { Some(name.as_str()) } else { None })
            .collect(),
    };
    if arguments.iter().any(|name| base.expressions(name) != head.expressions(name)) {
        return None;
    }
    let plans = root.base.whole_plan().zip(root.head.plan());
    let given_changed = |name: &str| plans.is_some_and(|(old, new)| old.variables.get(name) != new.variables.get(name));
    if let Some(edit) = arguments.iter().find_map(|name| trace::edit_behind(&base, &head, name, &given_changed, edited))
    {
        return Some(format!("The block is as it was: {edit} changed."));
    }
    // Only a value that nothing else can have moved is put down to the provider.
    let is_computed = |part: &Expr| matches!(part, Expr::Reference(_) | Expr::Call(..));
    let is_fixed = |name: &&str| !head.expressions(name).iter().any(|expr| expr.any(is_computed));
    if arguments.is_empty() || !arguments.iter().all(is_fixed) {
        return None;
    }
    provider_change(root, change)
}

fn provider_change(root: &PlannedRoot<'_>, change: &Change) -> Option<String> {
    let suffix = format!("/{}", change.provider);
    let version_in =
        |source: &Source<'_>| source.provider_versions().into_iter().find(|(name, _)| name.ends_with(&suffix));
    let ((name, old), (_, new)) = (version_in(root.base_source()?)?, version_in(root.head_source()?)?);
    if old == new || change.action != Action::Replace {
        return None;
    }
    Some(format!("The block is as it was: the provider {} went from {} to {}.", code(&name), code(&old), code(&new)))
}

/// The arguments that bring a change about.
pub fn arguments(change: &Change) -> Vec<&str> {
    let forcing = change
        .replace_paths
        .iter()
        .filter_map(|path| if let Some(Step::Key(name)) = path.first() { Some(name.as_str()) } else { None });
    let edited = change.after.entries().iter().filter(|(name, value)| change.before.get(name) != value);
    match change.action {
        Action::Replace => forcing.collect(),
        Action::Update => edited.map(|(name, _)| name.as_str()).collect(),
        _ => vec!["count", "for_each"],
    }
}
