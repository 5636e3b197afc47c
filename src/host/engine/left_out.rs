//! Whether a root misses something that its copy leaves out. The source cannot show every file that is opened.

use std::path::Path;

use super::plan::Attempt;
use super::workdir::{Failure, TIMED_OUT, Workdir, fail};
use crate::plan::RawDiagnostic;

/// How programs say that a file is not there.
const NOT_THERE: [&str; 8] =
    ["no such", "no file", "not exist", "n't exist", "not found", "find", "enoent", "not a directory"];

/// The engine's only word of an object that is gone, where the configuration no longer has its provider.
const UNTOLD_DRIFT: &str = "missing resource schema";

impl Workdir<'_> {
    /// A local backend takes a state that is not there for an empty one.
    pub(super) fn check_state_is_copied(&self) -> Result<(), Failure> {
        let Some(backend) = self.backend_in_use().filter(|backend| backend.kind == "local") else { return Ok(()) };
        let mut places = ["path", "workspace_dir"].into_iter().filter_map(|key| backend.text(key));
        if places.any(|place| self.leaves_out(place)) { fail("Its state is not in the copy.") } else { Ok(()) }
    }

    pub fn may_miss_a_file(&self, attempt: &Attempt) -> bool {
        // A provider takes the object for gone if its file is.
        let mut of_vanished = attempt.plan.iter().flat_map(|plan| &plan.texts_of_vanished);
        self.copy.is_partial
            && (attempt.diagnostics.iter().any(may_be_for_want_of_a_file)
                || of_vanished.any(|text| self.leaves_out(text)))
    }

    /// `file` is as the engine would open it.
    fn leaves_out(&self, file: &str) -> bool {
        let exists_under = |top: &Path| top.join(&self.source.root.dir).join(file).exists();
        self.copy.is_partial && exists_under(&self.copy.checkout) && !exists_under(&self.copy.top)
    }
}

/// An error that points to no line can come from any program, in any words.
fn may_be_for_want_of_a_file(said: &RawDiagnostic) -> bool {
    let text = format!("{} {}", said.summary, said.detail).to_lowercase().replace('\n', " ");
    let is_unexplained = said.is_error && said.line.is_none() && !text.contains(TIMED_OUT);
    is_unexplained || text.contains(UNTOLD_DRIFT) || NOT_THERE.iter().any(|words| text.contains(words))
}
