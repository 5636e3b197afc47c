//! Why a resource is destroyed, in one sentence, and which edit is behind it.

use super::subject::{Seen, Subject};
use super::trace;
use crate::diff::{Edit, EditKind, path_text};
use crate::plan::{Action, Change, Step, address};
use crate::source::Expr;
use crate::text::{clip, code, code_list};

/// The cause as a fingerprint sees it: no values.
pub fn identity(change: &Change) -> String {
    let mut paths: Vec<String> = change.replace_paths.iter().map(|path| path_text(path)).collect();
    paths.sort();
    paths.dedup();
    let (reason, deposed) =
        (change.reason.as_deref().unwrap_or_default(), change.deposed.as_deref().unwrap_or_default());
    // With a move, the object that goes is the one that was at the old address.
    paths.extend(change.previous_address.clone());
    format!("{} {reason} {deposed} {}", change.verbs.join(","), paths.join(" "))
}

pub fn sentence(subject: &Subject<'_>, seen: Seen<'_>) -> String {
    let change = seen.change;
    let key = address::split_key(&change.address).1;
    match (change.reason.as_deref().unwrap_or_default(), change.action) {
        _ if change.deposed.is_some() => {
            "It is a deposed object, left over from a replacement that did not finish.".into()
        }
        ("delete_because_no_resource_config", _) if module_is_gone(subject, change) => module_removed(change),
        ("delete_because_no_resource_config", _) => "Its block was removed.".into(),
        ("delete_because_no_module", _) => module_removed(change),
        ("delete_because_count_index", _) => "`count` shrank, and no longer reaches this index.".into(),
        ("delete_because_each_key", _) => "Its key left `for_each`.".into(),
        ("delete_because_wrong_repetition", _) if key.is_empty() => {
            "Its block now has `count` or `for_each`, which gives it a new address.".into()
        }
        ("delete_because_wrong_repetition", _) if key.starts_with("[\"") => {
            "Its block no longer uses `for_each`.".into()
        }
        ("delete_because_wrong_repetition", _) => "Its block no longer uses `count`.".into(),
        ("delete_because_no_move_target", _) => "A `moved` block sends it to an address that is not declared.".into(),
        ("delete_because_enabled_false", _) => "`enabled` is now false.".into(),
        ("replace_because_tainted", _) => "It is tainted.".into(),
        ("replace_by_request", _) => "`-replace` asked for it.".into(),
        ("replace_by_triggers", _) => triggered(subject, change),
        (_, Action::Replace) => forced(change, &seen.report.diff),
        ("", _) => "The engine gives no reason, as in a plan made with `-destroy`.".into(),
        (reason, _) => format!("The engine's reason is {}.", code(reason)),
    }
}

fn module_is_gone(subject: &Subject<'_>, change: &Change) -> bool {
    let module = address::without_keys(address::module_of(&change.address));
    !module.is_empty()
        && subject.plan().and_then(|plan| plan.module_calls.as_ref()).is_some_and(|calls| !calls.contains(&module))
}

fn module_removed(change: &Change) -> String {
    format!("Its module, {}, was removed.", code(address::module_of(&change.address)))
}

fn triggered(subject: &Subject<'_>, change: &Change) -> String {
    let declared = subject.in_head(change);
    let triggers = declared.iter().filter_map(|declared| declared.lifecycle("replace_triggered_by"));
    let names: Vec<String> =
        triggers.flat_map(|(_, triggers)| triggers.value.references()).map(|names| names.join(".")).collect();
    match names.len() {
        0 => "Something in its `replace_triggered_by` changes.".into(),
        1 => format!("Its `replace_triggered_by` names {}, which changes.", code(&names[0])),
        _ => format!("Something in its `replace_triggered_by` changes: it names {}.", code_list(&names, 3)),
    }
}

fn forced(change: &Change, diff: &[Edit]) -> String {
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
    let forcing: Vec<&Edit> = diff.iter().filter(|edit| edit.forces_replacement).collect();
    match forcing[..] {
        [] if change.replace_paths.is_empty() => {
            "The provider cannot update it in place, and names no attribute.".into()
        }
        [] => format!(
            "A change to {} forces replacement.",
            code_list(change.replace_paths.iter().map(|path| path_text(path)), 3)
        ),
        [only] => format!("{} forces replacement.", describe(only)),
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

/// What changed, where the block itself did not.
pub fn behind(subject: &Subject<'_>, change: &Change) -> Option<String> {
    let (base, head) = (subject.in_base(change)?, subject.in_head(change)?);
    if head.is_remote {
        let moved = |name: &str| base.expressions(name) != head.expressions(name);
        let versions = [&base, &head]
            .map(|side| side.expressions("version").first().and_then(|version| Expr::as_text(version)).map(code));
        return match versions {
            [Some(old), Some(new)] if old != new => Some(format!("The module's version went from {old} to {new}.")),
            _ if moved("source") => Some("The module's `source` changed.".into()),
            _ => provider_change(subject, change),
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
    let plans = subject.base_plan().zip(subject.plan());
    let given_changed = |name: &str| plans.is_some_and(|(old, new)| old.variables.get(name) != new.variables.get(name));
    let edit = arguments.iter().find_map(|name| trace::edit_behind(&base, &head, name, &given_changed));
    // Only a value that nothing else can have moved is put down to the provider.
    let is_fixed = |name: &&str| {
        !head.expressions(name).iter().any(|expr| expr.any(|part| matches!(part, Expr::Reference(_) | Expr::Call(..))))
    };
    let by_provider =
        || provider_change(subject, change).filter(|_| !arguments.is_empty() && arguments.iter().all(is_fixed));
    edit.map(|edit| format!("The block is as it was: {edit} changed.")).or_else(by_provider)
}

fn provider_change(subject: &Subject<'_>, change: &Change) -> Option<String> {
    let suffix = format!("/{}", change.provider);
    let [old, new] = [subject.base_source?, subject.head_source?]
        .map(|source| source.provider_versions().into_iter().find(|(name, _)| name.ends_with(&suffix)));
    let ((name, old), (_, new)) =
        old.zip(new).filter(|(old, new)| old.1 != new.1 && change.action == Action::Replace)?;
    Some(format!("The block is as it was: the provider {} went from {} to {}.", code(&name), code(&old), code(&new)))
}
