//! Looks objects up through `cat-file`, which says explicitly when an object is missing.

use anyhow::{Context, Result, ensure};

use super::repo::Repo;
use super::run::{is_object_id, run_checked, text, truncated_answer};
use crate::text::code;

impl Repo {
    /// The id of the object that `name` refers to, or `None` if the name is unknown or ambiguous.
    fn look_up(&self, name: &str) -> Result<Option<String>> {
        ensure!(!name.contains('\n'), "{} is not the name of a commit", code(name));
        // A partial clone would ask its remote for a commit that it lacks, and fail if that is a submodule's commit.
        let is_commit_id = name.strip_suffix("^{commit}").is_some_and(is_object_id);
        let mut command = if is_commit_id { self.without_remote() } else { self.command() };
        command.args(["cat-file", "--batch-check=%(objectname)"]);
        let answer = text(&run_checked(&mut command, format!("{name}\n").into())?);
        if answer.ends_with(" missing") || answer.ends_with(" ambiguous") {
            return Ok(None);
        }
        if is_object_id(&answer) { Ok(Some(answer)) } else { Err(truncated_answer(&code(name))) }
    }

    /// The id of the commit that `name` refers to, if the commit is available without fetching.
    pub fn commit(&self, name: &str) -> Result<Option<String>> {
        self.look_up(&format!("{name}^{{commit}}"))
    }

    /// The id of a commit's tree. The id of a tree gives that same tree.
    pub fn tree_of(&self, id: &str) -> Result<String> {
        self.look_up(&format!("{id}^{{tree}}"))?
            .with_context(|| format!("the clone lacks the files of {id}. Fetch that commit"))
    }

    /// The contents of each object, in order. Each pair holds an object's id and its name for errors.
    pub(super) fn contents(&self, objects: &[(&str, &str)]) -> Result<Vec<Vec<u8>>> {
        self.fetch_missing_files(objects.iter().map(|(id, _)| *id))?;
        let ids: String = objects.iter().flat_map(|(id, _)| [id, "\n"]).collect();
        let answer = self.run_with_input(&["cat-file", "--batch=%(objectsize)", "--buffer"], ids.into())?;
        let mut rest = answer.as_slice();
        let mut found = Vec::new();
        for (_, name) in objects {
            let header_end = memchr::memchr(b'\n', rest).ok_or_else(|| truncated_answer(name))?;
            let size: usize = text(&rest[..header_end]).parse().with_context(|| format!("git does not have {name}"))?;
            // A line break follows the contents.
            let (object, following) =
                rest[header_end + 1..].split_at_checked(size + 1).ok_or_else(|| truncated_answer(name))?;
            found.push(object[..size].to_vec());
            rest = following;
        }
        Ok(found)
    }

    /// The parents of a commit. They are read from the commit object, since a shallow clone hides them from every other
    /// command.
    pub fn parents(&self, commit: &str) -> Result<Vec<String>> {
        let object = text(&self.contents(&[(commit, commit)])?.concat());
        let header = object.lines().take_while(|line| !line.is_empty());
        Ok(header.filter_map(|line| line.strip_prefix("parent ")).map(str::to_owned).collect())
    }
}
