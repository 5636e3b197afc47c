//! `perpetual-diff` and `omitted-field`: arguments that do more than they seem to.

use crate::config::Rule;
use crate::diff::{self, Edit, EditKind};
use crate::plan::{Action, Step, Value};
use crate::report::Place;
use crate::review::subject::{Observation, Seen, Subject};
use crate::review::trace;
use crate::source::{Block, Declared, Expr};
use crate::text::{code, code_list};

const VOLATILE: [&str; 4] = ["timestamp", "plantimestamp", "uuid", "bcrypt"];

pub fn volatile(subject: &Subject<'_>, seen: Seen<'_>) -> Vec<Observation> {
    let Some(head) = subject.in_head(seen.change).filter(|head| !head.is_remote && seen.change.after != Value::Null)
    else {
        return Vec::new();
    };
    let base = subject.in_base(seen.change);
    let observe = |name: &str| {
        let function =
            perpetual(&head, name).filter(|_| base.as_ref().is_none_or(|base| perpetual(base, name).is_none()))?;
        let message = format!("{} comes from `{function}()`, so every plan will change it.", code(name));
        Some(seen.observe(Rule::PerpetualDiff, name, message).at(Place::head(head.line_of(&[Step::Key(name.into())]))))
    };
    seen.change
        .after
        .entries()
        .iter()
        .filter(|_| seen.change.action != Action::Read)
        .filter_map(|(name, _)| observe(name))
        .collect()
}

fn perpetual(declared: &Declared<'_>, name: &str) -> Option<&'static str> {
    let function = trace::calls(declared, name, &VOLATILE)?;
    let ignores = |part: &Expr| match part {
        Expr::Reference(names) => names[0] == name || names[0] == "all",
        other => other.as_text().is_some_and(|text| text == name || text == "all"),
    };
    declared.lifecycle("ignore_changes").is_none_or(|(_, ignored)| !ignored.value.any(ignores)).then_some(function)
}

/// For an update that base and head make alike.
pub fn formatting_only(seen: Seen<'_>) -> Option<Observation> {
    let computed = |edit: &&Edit| {
        edit.kind != EditKind::Note && *seen.change.after.get(diff::attribute_of(&edit.path)) == Value::Unknown
    };
    let edits: Vec<&Edit> = seen.report.diff.iter().filter(|edit| !computed(edit)).collect();
    (seen.change.action == Action::Update && !edits.is_empty() && edits.iter().all(|edit| edit.is_formatting())).then(
        || {
            let paths = code_list(edits.iter().map(|edit| &edit.path), 3);
            seen.observe(
                Rule::PerpetualDiff,
                "formatting",
                format!("Base and head both update {paths} in formatting alone. Write it as the provider returns it."),
            )
        },
    )
}

pub fn omitted(subject: &Subject<'_>, seen: Seen<'_>) -> Vec<Observation> {
    let change = seen.change;
    let (Some(base), Some(head)) = (subject.in_base(change), subject.in_head(change)) else { return Vec::new() };
    let ([(file, old)], [(_, new)]) = (&base.blocks[..], &head.blocks[..]) else { return Vec::new() };
    let mut dropped = Vec::new();
    if !head.is_remote && matches!(change.action, Action::Update | Action::Replace) {
        dropped_arguments(old, new, &mut Vec::new(), &mut dropped);
    }
    let observe = |(path, line): (Vec<Step>, usize)| {
        let (before, after, name) = (change.before.at(&path), change.after.at(&path), diff::path_text(&path));
        let message = format!(
            "Deleting {} does not keep its value: {} resets to {}.",
            code(&name),
            code(&diff::brief(before)),
            code(&diff::brief(after))
        );
        (before.loose_hash() != after.loose_hash())
            .then(|| seen.observe(Rule::OmittedField, &name, message).at(Place::base((file, line))))
    };
    dropped.into_iter().filter_map(observe).collect()
}

fn dropped_arguments(old: &Block, new: &Block, path: &mut Vec<Step>, dropped: &mut Vec<(Vec<Step>, usize)>) {
    for argument in old.attributes.iter().filter(|argument| new.expressions(&argument.name).is_empty()) {
        dropped.push(([&path[..], &[Step::Key(argument.name.clone())]].concat(), argument.line));
    }
    for nested in &old.blocks {
        if let ([_], [twin]) =
            (&old.blocks(&nested.kind).collect::<Vec<_>>()[..], &new.blocks(&nested.kind).collect::<Vec<_>>()[..])
        {
            path.extend([Step::Key(nested.kind.clone()), Step::Index(0)]);
            dropped_arguments(nested, twin, path, dropped);
            path.truncate(path.len() - 2);
        }
    }
}
