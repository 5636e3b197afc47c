//! Detects that a root may need a file that its partial copy left out. The source cannot show every file that a plan
//! opens.

use std::path::Path;

use super::attempt::PlanAttempt;
use super::workdir::{Failure, TIMED_OUT, Workdir, fail};
use crate::plan::RawDiagnostic;

/// Phrases with which programs say that a file does not exist.
const MISSING_FILE_PHRASES: [&str; 8] =
    ["no such", "no file", "not exist", "n't exist", "not found", "find", "enoent", "not a directory"];

/// The engine's only sign that an object has vanished, when the configuration no longer has the object's provider.
const VANISHED_OBJECT_PHRASE: &str = "missing resource schema";

impl Workdir<'_> {
    /// Fails if the root's local state was left out of the copy. The local backend would treat that state as empty.
    pub(super) fn check_state_is_copied(&self) -> Result<(), Failure> {
        let Some(backend) = self.backend_in_use().filter(|backend| backend.kind == "local") else { return Ok(()) };
        let mut places = ["path", "workspace_dir"].into_iter().filter_map(|key| backend.text(key));
        if places.any(|place| self.leaves_out(place)) {
            fail(
                "The root's local state file is missing from the temporary copy that plangate plans in. Keep the state outside the checkout, or list the file under `reads` in `.plangate.hcl`.",
            )
        } else {
            Ok(())
        }
    }

    /// Whether the result of `attempt` may be due to a file that the copy left out.
    pub fn may_miss_a_file(&self, attempt: &PlanAttempt) -> bool {
        // A provider reports an object as deleted when the object's file is missing.
        let mut vanished_arguments = attempt.even_partial_plan().into_iter().flat_map(|plan| &plan.texts_of_vanished);
        self.copy.is_partial
            && (attempt.diagnostics.iter().any(suggests_missing_file)
                || vanished_arguments.any(|text| self.leaves_out(text)))
    }

    /// Whether `file` is in the checkout but not in the copy. A relative path starts from the root's directory.
    fn leaves_out(&self, file: &str) -> bool {
        let exists_under = |top: &Path| top.join(self.source.root.dir()).join(file).exists();
        self.copy.is_partial && exists_under(&self.copy.checkout) && !exists_under(&self.copy.repo_root)
    }
}

/// Whether a missing file could have caused the diagnostic. An error without a source line always counts, unless it is
/// a timeout, because it can come from any program in any words.
fn suggests_missing_file(diagnostic: &RawDiagnostic) -> bool {
    let text = format!("{} {}", diagnostic.summary, diagnostic.detail).to_lowercase().replace('\n', " ");
    let is_unexplained = diagnostic.is_error && diagnostic.line.is_none() && !text.contains(TIMED_OUT);
    is_unexplained
        || text.contains(VANISHED_OBJECT_PHRASE)
        || MISSING_FILE_PHRASES.iter().any(|words| text.contains(words))
}
