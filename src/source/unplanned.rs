//! Says what changed and was not planned, so that planning nothing never looks like finding nothing.

use super::affected::Pick;
use super::inputs::Graph;
use super::path;
use super::providers::LOCK_FILE;
use super::roots::Selection;
use super::tree::{Tree, is_cache, is_configuration};
use crate::text::code_list;

/// `loose_values` are the variable files that git neither tracks nor ignores.
pub fn notes(base: &Tree, head: &Tree, selection: &Selection, picks: &[Pick], loose_values: &[String]) -> Vec<String> {
    let changed = base.changes(head);
    let present = || changed.iter().copied().filter(|file| head.entry(file).is_some() && !is_cache(file));
    let mut dirs: Vec<&str> = present().filter(|file| is_configuration(file)).map(path::parent).collect();
    dirs.sort();
    dirs.dedup();
    let graph = Graph::new(head);
    for root in picks.iter().filter_map(|pick| pick.head.as_ref()) {
        if !dirs.is_empty() {
            let inputs = graph.inputs(root);
            dirs.retain(|dir| {
                !inputs.paths().any(|used| used == *dir || (path::parent(used) == *dir && is_configuration(used)))
            });
        }
    }
    let (unused, excluded): (Vec<&str>, Vec<&str>) = dirs.into_iter().partition(|dir| selection.admits(dir));
    let in_planned_root = |file: &str| picks.iter().any(|pick| pick.dir() == path::parent(file));
    let loose: Vec<&str> = loose_values.iter().map(String::as_str).filter(|file| !in_planned_root(file)).collect();
    let is_named = |file: &str| {
        picks.iter().filter_map(|pick| pick.head.as_ref()).any(|root| root.backend_files().any(|named| named == file))
    };
    let is_backend = |file: &str| {
        let settings = file.ends_with(".hcl")
            && !file.ends_with("test.hcl")
            && !head.is_unit(path::parent(file))
            && !matches!(path::name(file), LOCK_FILE | ".plangate.hcl");
        file.ends_with(".tfbackend") || (settings && in_planned_root(file))
    };
    let backends: Vec<&str> = present().filter(|file| is_backend(file) && !is_named(file)).collect();
    let notes = [
        (unused, "No root uses {}, so nothing was planned for the changes there."),
        (excluded, "The config's `include` or `exclude` leaves out {}, so nothing was planned for the changes there."),
        (
            loose,
            "git does not track {}, so it counts as no change and picks no root. If it is part of the change, add it.",
        ),
        (backends, "No plan used the change to {}. If it holds backend settings, name it in `backend_config`."),
    ];
    notes
        .into_iter()
        .filter(|(paths, _)| !paths.is_empty())
        .map(|(paths, note)| note.replacen("{}", &code_list(paths, 5), 1))
        .collect()
}
