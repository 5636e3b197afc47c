//! Reads base and head, and finds the roots to plan.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};

use super::checkout::{Checkout, Revisions};
use super::settings::{Named, Settings};
use crate::cli::Planning;
use crate::host::engine;
use crate::host::git::{Head, Listing};
use crate::report::Report;
use crate::review;
use crate::source::{self, Pick, Root, Side, Tree, path, unplanned};
use crate::text::code;

#[derive(Clone, Copy, PartialEq)]
pub enum Which {
    Affected,
    All,
}

pub struct Survey<'a> {
    pub checkout: &'a Checkout,
    pub revisions: &'a Revisions,
    pub settings: Settings,
    pub picks: Vec<Pick>,
    pub base: Tree,
    pub head: Tree,
    pub(super) base_files: Listing,
    pub(super) head_files: Listing,
    pub(super) files_on_disk: Listing,
    /// Of changes that no plan covers.
    notes: Vec<String>,
}

impl<'a> Survey<'a> {
    pub fn take(
        checkout: &'a Checkout,
        revisions: &'a Revisions,
        options: &Planning,
        which: Which,
        named: Named,
    ) -> Result<Self> {
        let (repo, base_commit) = (&checkout.repo, &revisions.commits.base);
        let on_disk = repo.working_tree(matches!(revisions.head, Head::WorkingTree { new_files: true }))?;
        let merged = match &revisions.head {
            Head::WorkingTree { .. } => repo.merge(base_commit, &repo.checked_out, &on_disk.id)?,
            Head::Commit(commit) => repo.merge(base_commit, commit, &format!("{commit}^{{tree}}"))?,
        };
        let (base_files, head_files) = (repo.list(base_commit)?, repo.list(&merged)?);
        let files_on_disk = if merged == on_disk.id { head_files.clone() } else { repo.list(&on_disk.id)? };
        let wanted: Vec<String> = options.dirs.iter().map(|dir| checkout.path_of(dir)).collect::<Result<_>>()?;
        let is_tracked = |dir: &&String| head_files.entries.keys().any(|file| path::is_within(file, dir));
        let untracked = repo.untracked(&wanted.iter().filter(|dir| !is_tracked(dir)).cloned().collect::<Vec<_>>())?;
        let [base, head] = repo.load([&base_files, &head_files], &untracked)?;
        let settings = Settings::load(checkout, base_commit, &merged, &options.setup, named)?;

        let mut survey = Self {
            checkout,
            revisions,
            settings,
            picks: Vec::new(),
            base,
            head,
            base_files,
            head_files,
            files_on_disk,
            notes: Vec::new(),
        };
        let mut picks = survey.all_roots(&wanted, options);
        for dir in &wanted {
            let known = picks.iter().any(|pick| pick.name == *dir || path::is_within(pick.dir(), dir));
            ensure!(known, "there is no configuration to plan in {}, in base or in head", code(dir));
        }
        picks.retain(|pick| {
            let asked = wanted.iter().any(|dir| pick.name == *dir || pick.dir() == dir);
            let is_parent = |dir: &String| {
                !survey.base.is_plannable(dir) && !survey.head.is_plannable(dir) && path::is_within(pick.dir(), dir)
            };
            asked
                || ((wanted.is_empty() || wanted.iter().any(is_parent))
                    && (which == Which::All || pick.reason.is_some()))
        });
        survey.picks = picks;
        if wanted.is_empty() {
            survey.notes = unplanned::notes(
                &survey.base,
                &survey.head,
                &survey.settings.head_selection,
                &survey.picks,
                &on_disk.loose_values,
            );
        }
        Ok(survey)
    }

    fn all_roots(&self, wanted: &[String], options: &Planning) -> Vec<Pick> {
        let sides = [(&self.base, &self.settings.config.selection), (&self.head, &self.settings.head_selection)];
        let (old, new) =
            rayon::join(|| source::discover(sides[0].0, sides[0].1), || source::discover(sides[1].0, sides[1].1));
        // A pull request cannot exclude a root from its own review, nor make an old one look new.
        let dirs_of = |roots: &BTreeMap<String, Root>| roots.values().map(|root| root.dir.clone()).collect::<Vec<_>>();
        let excluded = |dir: &String, side: usize| {
            !sides[side].1.admits(dir) || sides[1 - side].1.configured.iter().any(|root| root.dir == *dir)
        };
        let extra = [(0, dirs_of(&new)), (1, dirs_of(&old))].map(|(side, dirs)| {
            dirs.into_iter().filter(|dir| excluded(dir, side)).chain(wanted.iter().cloned()).collect::<Vec<_>>()
        });
        let [base, head] = [(0, old), (1, new)].map(|(side, mut roots)| {
            let (tree, selection) = sides[side];
            let added = extra[side].iter().filter(|dir| tree.is_plannable(dir)).flat_map(|dir| selection.roots_in(dir));
            roots.extend(added.map(|root| (root.name.clone(), root)));
            roots.values_mut().for_each(|root| self.apply_options(root, options));
            Side { tree, roots }
        });
        source::pick(&base, &head)
    }

    fn apply_options(&self, root: &mut Root, options: &Planning) {
        let dir = root.dir.clone();
        let from_root = |given: &String| {
            let beside = path::join(&dir, given);
            if Path::new(given).is_relative()
                && (self.base.exists(&beside)
                    || self.head.exists(&beside)
                    || self.checkout.repo.top.join(&beside).exists())
            {
                return given.clone();
            }
            let climb = "../".repeat(path::ancestors(&dir).count() - 1);
            let outside =
                || std::path::absolute(given).map_or(given.clone(), |file| file.to_string_lossy().into_owned());
            self.checkout.path_of(Path::new(given)).map_or_else(|_| outside(), |file| climb + &file)
        };
        root.var_files.extend(options.var_files.iter().map(from_root));
        root.backend_config.extend(
            options
                .backend_config
                .iter()
                .map(|setting| if setting.contains('=') { setting.clone() } else { from_root(setting) }),
        );
        let in_repo = |file: String| if Path::new(&file).is_relative() { file } else { from_root(&file) };
        root.implied_files = engine::implied_files().into_iter().map(in_repo).collect();
        root.workspace = options.workspace.clone().or(root.workspace.take());
    }

    /// A report with all that is known before any plan.
    pub fn report(&self) -> Report {
        Report {
            findings: review::committed_state(&self.base, &self.head, &self.settings.config.policy),
            notes: self.settings.note().into_iter().chain(self.notes.iter().cloned()).collect(),
            edits_policy: self.settings.edited.is_some(),
            commits: Some(self.revisions.commits.clone()),
            ..Report::default()
        }
    }
}
