//! Asks Terragrunt whether `run --all apply` would leave a unit alone.

use std::fs;
use std::sync::{Arc, PoisonError};

use super::Terragrunt;
use crate::host::engine::unit_state::Listing;
use crate::plan::{Digest, Exclusion, FoundUnit};
use crate::source::{EXCLUDES_FILE, path};

/// Where this file is, `find` lists only the units that match its queries, which can ask git what has changed.
const FILTERS_FILE: &str = ".terragrunt-filters";

impl Terragrunt<'_> {
    /// Why the unit is left alone, if it is. Where Terragrunt gives no answer, the unit counts as applied.
    pub(super) fn exclusion(&self) -> Option<Exclusion> {
        let dir = self.workdir.source.root.dir();
        let is_excluded = |unit: &FoundUnit| unit.path == "." && unit.is_excluded_from_apply();
        if self.may_have_exclude_block() && self.units_under(dir).iter().any(is_excluded) {
            return Some(Exclusion::OwnBlock);
        }
        self.excluding_reader(dir).or_else(|| self.excludes_file_with(dir))
    }

    fn excluding_reader(&self, dir: &str) -> Option<Exclusion> {
        self.workdir.source.tree.terragrunt_files_with("exclude_dependencies").next()?;
        let units = self.units_under(".");
        let excludes_it = |unit: &&FoundUnit| {
            unit.excludes_its_dependencies() && unit.dependencies.iter().any(|upstream| upstream == dir)
        };
        units.iter().find(excludes_it).map(|unit| Exclusion::DependencyOf(unit.path.clone()))
    }

    fn excludes_file_with(&self, dir: &str) -> Option<Exclusion> {
        let top = &self.workdir.copy.repo_root;
        let lists_it = |above: &&str| {
            let (list, unit) = (fs::read_to_string(top.join(above).join(EXCLUDES_FILE)), path::relative(above, dir));
            let may_list_it =
                list.is_ok_and(|list| list.contains('*') || unit.split('/').any(|name| list.contains(name)));
            may_list_it && !top.join(above).join(FILTERS_FILE).exists() && {
                let found = self.units_under(above);
                !found.is_empty() && found.iter().all(|other| other.path != unit)
            }
        };
        let above = path::ancestors(dir).skip(1).find(lists_it)?;
        Some(Exclusion::ListedIn(path::join(above, EXCLUDES_FILE)))
    }

    /// The units in and below `dir`. The list is empty if Terragrunt fails.
    fn units_under(&self, dir: &str) -> Listing {
        let (workdir, dir) = (self.workdir, self.workdir.copy.repo_root.join(dir));
        let key = Digest::of(&(&dir, &workdir.added_env, &workdir.script_values.environment));
        let mut listings = workdir.context.unit_listings.0.lock().unwrap_or_else(PoisonError::into_inner);
        let listing = Arc::clone(listings.entry(key).or_default());
        drop(listings);
        let find = || {
            let mut command = self.command(&["find", "--json", "--dependencies", "--exclude"]);
            let json = workdir.run_checked("find", command.current_dir(&dir).env("PWD", &dir)).unwrap_or_default();
            serde_json::from_slice::<Vec<FoundUnit>>(super::json_at_end(&json, b"[")).unwrap_or_default().into()
        };
        Arc::clone(listing.get_or_init(find))
    }

    /// Whether the unit may have an `exclude` block, which can also keep Terragrunt from running the engine at all.
    pub(in crate::host::engine) fn may_have_exclude_block(&self) -> bool {
        let source = &self.workdir.source;
        source.has_unknown_unit_files
            || source.unit_files.iter().any(|(_, file)| file.blocks("exclude").next().is_some())
    }
}
