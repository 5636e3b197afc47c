//! Finds the files that hold the scanners' policy. Both sides are scanned with base's version of these files.

use std::collections::BTreeSet;

use super::comparison::Comparison;
use crate::config::{Policy, Scanner};
use crate::source::path;
use crate::text::{code, code_list};

/// Lists the policy files that exist on either side.
pub fn find(comparison: &Comparison, policy: &Policy) -> Vec<String> {
    if policy.programs().next().is_none() {
        return Vec::new();
    }
    let is_named = |file: &str| policy.programs().any(|program| program.is_policy_file(file));
    let (listings, base) = (comparison.listings.as_ref(), &comparison.trees.base);
    let mut all: BTreeSet<&String> = listings.base.entries.keys().chain(listings.head.entries.keys()).collect();
    all.retain(|file| !listings.base.submodules.contains(file) && !listings.head.submodules.contains(file));

    let mut found: BTreeSet<&String> = all.iter().copied().filter(|file| is_named(file)).collect();
    // If a policy file is a symbolic link, or lies behind one, the real file belongs to the policy too.
    for (link, _) in base.links_under(".") {
        let target = base.real_path(link);
        for file in all.iter().filter(|file| target != "." && path::is_within(file, &target)) {
            if is_named(&format!("{link}{}", &file[target.len()..])) {
                found.extend([link, *file]);
            }
        }
    }
    found.into_iter().cloned().collect()
}

/// The note for a pull request that edits any of the policy `files`.
pub fn edit_note(comparison: &Comparison, files: &[String]) -> Option<String> {
    let listings = &comparison.listings;
    let edited: Vec<&String> =
        files.iter().filter(|file| listings.base.entries.get(*file) != listings.head.entries.get(*file)).collect();
    if edited.is_empty() {
        return None;
    }
    let names = code_list(edited, 5);
    Some(format!(
        "This change edits {names}. That edit takes effect after the merge. In this review, the scanners use the version on the base branch."
    ))
}

/// Warns about scanners whose `files` match nothing. With a typo there, a pull request could edit the policy that
/// judges it.
pub fn unmatched_notes(comparison: &Comparison, policy: &Policy) -> Vec<String> {
    let base = &comparison.trees.base;
    let paths = || comparison.listings.base.entries.keys();
    let mut notes = Vec::new();
    for Scanner { name, program, .. } in policy.scanners.iter().filter(|scanner| scanner.program.has_files()) {
        let is_behind_link = base.links_under(".").any(|(link, _)| program.lists_file(&format!("{link}/any")));
        if !is_behind_link && !paths().any(|file| program.lists_file(file)) {
            notes.push(format!(
                "The `files` of the scanner {} match nothing on the base branch. plangate takes those files from the base branch, so that a pull request cannot weaken the policy. Check them for a typo.",
                code(name)
            ));
        }
    }
    notes
}
