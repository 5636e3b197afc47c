//! Puts the files of submodules into a listing, so that they count like any others.

use std::fs;
use std::io::Write;

use anyhow::{Result, ensure};

use super::repo::Repo;
use super::run::{cut_short, git, id_of, succeed};
use super::trees::Listing;

impl Repo {
    /// A submodule whose commit the checkout lacks stays in `submodules`, and is empty in a copy.
    pub fn with_submodules(&self, mut listing: Listing) -> Result<Listing> {
        loop {
            let mut at_hand = Vec::new();
            for dir in &listing.submodules {
                let commit = listing.entries[dir].id.clone();
                if self.commit(&commit)?.is_some() || (self.borrow_objects_of(dir)? && self.commit(&commit)?.is_some())
                {
                    at_hand.push((dir.clone(), commit));
                }
            }
            if at_hand.is_empty() {
                return Ok(listing);
            }
            listing = self.graft(&listing.id, &at_hand)?;
        }
    }

    /// Returns whether the submodule is checked out.
    fn borrow_objects_of(&self, dir: &str) -> Result<bool> {
        if !self.top.join(dir).join(".git").exists() {
            return Ok(false);
        }
        let mut locate = git(&self.top.join(dir));
        let objects =
            succeed(locate.args(["rev-parse", "--path-format=absolute", "--git-path", "objects"]), Vec::new())?;
        if !objects.ends_with(b"objects\n") {
            return Err(cut_short("a submodule"));
        }
        fs::File::options().append(true).open(self.store.join("objects/info/alternates"))?.write_all(&objects)?;
        Ok(true)
    }

    fn graft(&self, tree: &str, submodules: &[(String, String)]) -> Result<Listing> {
        let place = tempfile::tempdir_in(&self.store)?;
        let run = |arguments: &[&str]| succeed(self.with_index_in(place.path()).args(arguments), Vec::new());
        run(&["read-tree", tree])?;
        for (dir, commit) in submodules {
            run(&["update-index", "--force-remove", "--", dir])?;
            run(&["read-tree", &format!("--prefix={dir}/"), commit])?;
        }
        let listing = self.list_tree(id_of("a submodule's files", &run(&["write-tree", "--missing-ok"])?)?)?;

        let mut expected = self.list_tree(tree.to_owned())?.entries.len() - submodules.len();
        for (_, commit) in submodules {
            expected += self.list(commit)?.entries.len();
        }
        ensure!(listing.entries.len() == expected, "git did not take in the files of every submodule");
        Ok(listing)
    }
}
