//! Keeps the files that a plan writes from reaching another plan, or the user's checkout.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::workdir::Workdir;
use crate::hcl::{self, TextEdit};
use crate::plan::literal;
use crate::source::{PlanWrites, is_archive, opened_arguments};

/// Held by a plan that may write to a path which other plans share, such as `/tmp/fn.zip`.
static SHARED_PATHS: Mutex<()> = Mutex::new(());

impl Workdir<'_> {
    /// What the plan writes, through the repository's modules and through the downloaded ones.
    pub(super) fn plan_writes(&self) -> PlanWrites {
        let downloaded = self.read_downloaded_modules(&BTreeSet::new());
        PlanWrites::of(self.source.modules.iter().chain(&downloaded.modules()))
    }

    /// Waits until no other plan may write where this one does. A downloaded module's program is taken to keep to the
    /// root's directory, since that module is written for any caller.
    pub(super) fn wait_for_shared_paths(&self) -> Option<MutexGuard<'static, ()>> {
        let may_collide = PlanWrites::of(&self.source.modules).program || self.plan_writes().archive_elsewhere;
        may_collide.then(|| SHARED_PATHS.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// New texts for the root's files, in which every path that is opened or written leads into the copy even if it
    /// names the checkout. The paths that reach the plan stay as they are. Returns `None` if a file cannot be edited.
    pub(super) fn texts_that_keep_to_the_copy(&self) -> Option<Vec<(PathBuf, String)>> {
        let [checkout, copy] = [&self.copy.checkout, &self.copy.repo_root].map(|top| top.to_string_lossy());
        let (into_copy, out_of_copy) = (path_mapping(&checkout, &copy), path_mapping(&copy, &checkout));
        let mut texts = Vec::new();
        for file in self.module_dirs().iter().flat_map(|dir| self.configuration_files(dir)) {
            let text = fs::read_to_string(&file).ok()?;
            if !text.contains("file") && !text.contains("_dir") {
                continue;
            }
            let (opened, given_out) = (opened_paths(&text)?, uses_of_archive_paths(&text)?);
            let wrap = |spans: Vec<Range<usize>>, end: &str| {
                let ends =
                    |span: Range<usize>| [TextEdit::insert(span.start, MAPPING_START), TextEdit::insert(span.end, end)];
                Vec::from_iter(spans.into_iter().flat_map(ends))
            };
            // Where both end at one place, the use of an archive's path is the inner one, and so closes first.
            let edits = wrap(given_out, &out_of_copy).into_iter().chain(wrap(opened, &into_copy));
            let edited = hcl::apply_edits(&text, edits.collect());
            hcl::parse(&edited).ok()?;
            texts.push((file, edited));
        }
        Some(texts)
    }
}

/// With `path_mapping` after it, this surrounds an expression that gives a path.
const MAPPING_START: &str = "[for plangate_path in [";

/// The end of an expression that moves a path from under the directory `from` to under `to`. Other values stay.
fn path_mapping(from: &str, to: &str) -> String {
    let pattern = literal(&format!("/^{}(/|$)/", regex::escape(from)));
    let replacement = literal(&format!("{}$1", to.replace('$', "$$")));
    format!("] : try(replace(plangate_path, {pattern}, {replacement}), plangate_path)][0]")
}

/// The expressions in `text` whose paths are opened or written during a plan.
fn opened_paths(text: &str) -> Option<Vec<Range<usize>>> {
    let mut spans = hcl::first_arguments(text, |name| name.starts_with("file") || name == "templatefile")?;
    for block in &hcl::parse(text).ok()?.blocks {
        // A resource's arguments are in the plan, so they cannot be changed.
        if block.kind != "data" && is_archive(block) {
            return None;
        }
        let written = is_archive(block).then_some("output_path");
        let names = opened_arguments(&block.kind, block.label()).iter().copied().chain(written);
        let arguments = names.filter(|_| block.kind == "data").filter_map(|name| block.attribute(name));
        spans.extend(arguments.filter_map(|argument| Some(argument.span.as_ref()?.value.bytes.clone())));
    }
    Some(spans)
}

/// The references in `text` to a path that an `archive_file` was given.
fn uses_of_archive_paths(text: &str) -> Option<Vec<Range<usize>>> {
    let syntax = hcl::parse(text).ok()?;
    let references = syntax.references().into_iter().map(|used| used.reference);
    let paths = references.filter(|reference| {
        let last = reference.steps.last().and_then(|step| step.name());
        reference.dotted_name().starts_with("data.archive_file.")
            && matches!(last, Some("output_path" | "source_dir" | "source_file"))
    });
    Some(paths.map(|reference| reference.span(reference.steps.len())).collect())
}
