//! Prepares a preview: rewrites a downstream root in its private copy so that it reads the planned outputs of its
//! upstream roots instead of their current outputs.

mod data_sources;
mod output_override;
mod units;

use std::path::Path;

pub use self::data_sources::EMPTY_UPSTREAM_STATE_FILE;
use self::output_override::Result;
pub use self::output_override::{OutputOverride, OverrideError, OverrideTarget};
use super::workdir::Workdir;
use crate::hcl::{self, TextEdit};
use crate::plan::StateRead;
use crate::source::FileContents;

impl Workdir<'_> {
    /// Edits the private copy so that the next plan sees the given outputs. `reads` lists every state that the root's
    /// plans have read so far.
    pub fn override_outputs(&self, overrides: &[OutputOverride], reads: &[StateRead]) -> Result<()> {
        let Some(terragrunt) = self.terragrunt() else { return self.override_in_modules(overrides, reads) };
        self.override_in_unit(overrides)?;
        if overrides.iter().any(|each| each.data_source_instance().is_some()) {
            self.override_in_modules(overrides, reads)?;
            // Terragrunt copies and generates files again before each command, which can undo these edits.
            let edited = self.module_dirs().into_iter().flat_map(|dir| self.copy.edited_files_in(&dir));
            terragrunt.launcher().keep_for_plans(&Vec::from_iter(edited))?;
        }
        Ok(())
    }

    /// Applies the edits that `find_edits` asks for to `file`. It is given the file's name and its original contents.
    fn rewrite(&self, file: &Path, find_edits: impl Fn(&str, &FileContents) -> Result<Vec<TextEdit>>) -> Result<()> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        self.copy.edit(file, |original| {
            let contents = FileContents::read(&name, original);
            let edits = find_edits(&name, &contents)?;
            Ok(if edits.is_empty() { original.to_vec() } else { hcl::apply_edits(&contents.text, edits).into() })
        })
    }
}
