//! Loads the files of base, and of the change merged into base.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use elsa::sync::FrozenVec;

use super::checkout::Checkout;
use super::revisions::{ProposedChange, Revisions};
use crate::host::environment::Environment;
use crate::host::git::{NewFiles, Repo, TreeListing};
use crate::sides::Sides;
use crate::source::{self, OwnRepository, Root, RootsConfig, RootsWithInputs, Tree, path};
use crate::text::{code, code_list};

/// The files of both sides. Head is the result of merging the change into base.
pub struct Comparison {
    pub checkout: Checkout,
    pub revisions: Revisions,
    /// The files of each side, with the checkout's untracked configuration and variable files.
    pub trees: Sides<Tree>,
    /// The files that git has on each side.
    pub listings: Sides<TreeListing>,
    /// The files of the checkout.
    pub on_disk: TreeListing,
    pub has_uncommitted_edits: bool,
    /// Variable files that git neither tracks nor ignores.
    pub untracked_var_files: Vec<String>,
    /// The paths in the checkout that git does not track, ignored or not. A directory stands for everything in it.
    pub untracked_paths: Vec<String>,
    /// The id of head's tree, as a commit would have it.
    merged: String,
    /// The trees that `prepare` commands and stacks have generated. They live as long as `trees` do.
    generated: FrozenVec<Box<Tree>>,
}

impl Comparison {
    /// Loads both sides. `dirs` are read even if git does not track them.
    pub(super) fn load(checkout: Checkout, revisions: Revisions, dirs: &[String]) -> Result<Self> {
        let (repo, base_commit) = (&checkout.repo, &revisions.commits.base);
        let (staged, base) = rayon::join(|| repo.stage_edits(), || repo.list(base_commit));
        let base = staged.and(base)?;
        let working_tree = match revisions.change {
            ProposedChange::WorkingTree { new_files, .. } => repo.working_tree(new_files, base.clone())?,
            _ => repo.working_tree(NewFiles::Ignore, base.clone())?,
        };
        let on_disk = &working_tree.files;
        let merged = match &revisions.change {
            ProposedChange::WorkingTree { parent, .. } => repo.merge(base_commit, parent, &on_disk.id)?,
            ProposedChange::Commit(commit) => repo.merge(base_commit, commit, &repo.tree_of(commit)?)?,
            ProposedChange::Nothing => base.id.clone(),
        };
        let head = repo.list_from(on_disk.clone(), merged.clone())?;

        let is_tracked = |dir: &str| head.entries.keys().any(|file| path::is_within(file, dir));
        let untracked_dirs: Vec<&str> = dirs.iter().map(String::as_str).filter(|dir| !is_tracked(dir)).collect();
        let untracked = repo.untracked(&working_tree, &untracked_dirs)?;
        let has_uncommitted_edits = on_disk.id != repo.tree_of(&repo.checked_out)?;
        if has_uncommitted_edits && matches!(revisions.change, ProposedChange::WorkingTree { .. }) {
            check_submodules(repo, &base, on_disk)?;
        }
        let on_disk = repo.with_submodules(working_tree.files)?;
        let listings = Sides { base: repo.with_submodules(base)?, head: repo.with_submodules(head)? };
        let mut trees = repo.load(listings.as_ref(), &untracked)?;
        if trees.base.may_have_git_sources() || trees.head.may_have_git_sources() {
            let urls = repo.own_urls(checkout.forge_url.as_deref())?;
            trees.base.own_repository = OwnRepository::new(&urls, &revisions.commits.base_name);
            trees.head.own_repository = trees.base.own_repository.clone();
        }
        let untracked_var_files = working_tree.untracked_var_files;
        Ok(Self {
            checkout,
            revisions,
            trees,
            listings,
            on_disk,
            has_uncommitted_edits,
            untracked_var_files,
            untracked_paths: working_tree.others,
            merged,
            generated: FrozenVec::new(),
        })
    }

    /// Finds the inputs of each side's roots, and loads the templates that the roots render.
    pub fn find_inputs(&mut self, roots: Sides<&[Root]>) -> Result<Sides<RootsWithInputs>> {
        let (repo, listings, Sides { base, head }) = (&self.checkout.repo, &self.listings, &mut self.trees);
        let (base, head) = rayon::join(
            || find_inputs(repo, &listings.base, base, roots.base),
            || find_inputs(repo, &listings.head, head, roots.head),
        );
        Ok(Sides { base: base?, head: head? })
    }

    /// Ignores, on both sides, the variable and backend files that the config's `exclude` matches.
    pub(super) fn exclude_settings_files(&mut self, config: &RootsConfig) {
        for tree in [&mut self.trees.base, &mut self.trees.head] {
            tree.exclude_settings_files(|file| config.excludes(file));
        }
    }

    /// Keeps a tree with generated files, so that a root's source can borrow from it as it does from a side's own tree.
    pub fn keep_generated(&self, tree: Tree) -> &Tree {
        self.generated.push_get(Box::new(tree))
    }

    /// For each side, a commit to make its private copy from. One is created for head if necessary.
    pub fn commits_of_sides(&self) -> Result<Sides<String>> {
        let (repo, base) = (&self.checkout.repo, &self.revisions.commits.base);
        let proposed = match &self.revisions.change {
            ProposedChange::WorkingTree { .. } => &repo.checked_out,
            ProposedChange::Commit(commit) => commit,
            ProposedChange::Nothing => base,
        };
        Ok(Sides { base: base.clone(), head: repo.commit_with(&self.merged, proposed)? })
    }

    /// Whether head has edits that are only on disk.
    pub fn includes_uncommitted_edits(&self) -> bool {
        self.has_uncommitted_edits && matches!(self.revisions.change, ProposedChange::WorkingTree { .. })
    }

    /// Fails outside CI if the checkout has uncommitted edits, because the result would be recorded for a commit that
    /// lacks those edits. In CI, the job's earlier steps make such edits on purpose.
    pub(super) fn ensure_committed_or_ci(&self, environment: &Environment) -> Result<()> {
        if environment.is_ci() || !self.includes_uncommitted_edits() {
            return Ok(());
        }
        let committed = self.checkout.repo.list(&self.checkout.repo.checked_out)?;
        let is_edited = |file: &&String| {
            committed.entries.get(*file) != self.on_disk.entries.get(*file)
                && !committed.submodules.iter().any(|dir| path::is_within(file, dir))
                // An apply writes to a local state.
                && !source::is_state_file(file)
        };
        let files = BTreeSet::from_iter(committed.entries.keys().chain(self.on_disk.entries.keys()).filter(is_edited));
        ensure!(
            files.is_empty(),
            "the checkout has uncommitted changes in {}. Commit, stash or delete them. If an earlier step of a CI job makes them on purpose, set `CI=true`, and the plans will include them",
            code_list(files, 5)
        );
        Ok(())
    }

    /// The engine's files that the checked-out commit changes, and that an uncommitted edit has put back as base has them.
    pub(super) fn changes_undone_on_disk(&self) -> Result<Vec<String>> {
        if !self.includes_uncommitted_edits() {
            return Ok(Vec::new());
        }
        let repo = &self.checkout.repo;
        let (committed, base) = (repo.list(&repo.checked_out)?, repo.list(&self.revisions.commits.base)?);
        let is_undone = |file: &&String| {
            let [in_base, committed, on_disk] = [&base, &committed, &self.on_disk].map(|side| side.entries.get(*file));
            on_disk == in_base && committed != in_base && source::configures_engine(file)
        };
        // The config of base is used anyway.
        let files = BTreeSet::from_iter(committed.entries.keys().chain(base.entries.keys()).filter(is_undone));
        Ok(files.into_iter().filter(|file| path::name(file) != source::CONFIG_FILE).cloned().collect())
    }

    /// Whether there are two sides. This is false when one branch is planned alone, as for `drift`.
    pub fn compares(&self) -> bool {
        !matches!(self.revisions.change, ProposedChange::Nothing)
    }
}

impl Drop for Comparison {
    /// Skips freeing the lists of a large repository, because the process is about to end.
    fn drop(&mut self) {
        use std::mem::{forget, take};
        forget((take(&mut self.trees), take(&mut self.listings), take(&mut self.on_disk)));
    }
}

/// Fails if the branch changes a submodule's commit and the checkout has another commit. git does not update submodules
/// by itself, so the stale one would look like an edit that undoes the change.
fn check_submodules(repo: &Repo, base: &TreeListing, on_disk: &TreeListing) -> Result<()> {
    if on_disk.submodules.is_empty() {
        return Ok(());
    }
    let committed = repo.list(&repo.checked_out)?;
    for dir in &on_disk.submodules {
        let [in_base, committed, on_disk] = [base, &committed, on_disk].map(|listing| listing.entries.get(dir));
        ensure!(
            committed == in_base || committed == on_disk,
            "the submodule {} is not at the commit that this branch has. Run `git submodule update`, or commit the submodule's new commit",
            code(dir)
        );
    }
    Ok(())
}

/// Finds the inputs of one side's roots. A template can name more files, so this repeats until every template is
/// loaded.
fn find_inputs(repo: &Repo, listing: &TreeListing, tree: &mut Tree, roots: &[Root]) -> Result<RootsWithInputs> {
    let mut found = source::with_inputs(tree, roots);
    loop {
        let waiting = || found.values().filter(|(_, inputs)| !inputs.missing_templates.is_empty());
        let files: BTreeSet<&str> =
            waiting().flat_map(|(_, inputs)| &inputs.missing_templates).map(String::as_str).collect();
        let templates = repo.read_all(listing, &Vec::from_iter(files))?;
        if templates.is_empty() {
            tree.built_paths =
                repo.built_among(found.values().flat_map(|(_, inputs)| &inputs.paths_not_in_git).collect())?;
            return Ok(found);
        }
        for (file, bytes) in templates {
            tree.add_template(file.to_owned(), &bytes);
        }
        let to_repeat: Vec<Root> = waiting().map(|(root, _)| root.clone()).collect();
        found.extend(source::with_inputs(tree, &to_repeat));
    }
}
