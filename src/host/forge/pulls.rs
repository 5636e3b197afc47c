//! Pull requests: by number, by the commit that merged them, and in a merge queue.

use anyhow::{Context, Result};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::http::{Forge, segment, unless};
use crate::host::actions::{MergeGroup, Pull};

fn in_path(path: &str) -> String {
    path.split('/').map(segment).collect::<Vec<_>>().join("/")
}

impl Forge {
    /// As it is now. A re-run's event has the labels and commit of its day.
    pub fn pull(&self, number: u64) -> Result<Pull> {
        self.get(&format!("{}/pulls/{number}", self.repo))
    }

    pub fn merged_pull(&self, commit: &str) -> Result<Option<Pull>> {
        let path = format!("{}/commits/{}", self.repo, segment(commit));
        let mut pulls: Vec<Pull> = match self.is_gitea() {
            true => unless(&[404], self.get(&format!("{path}/pull")))?.into_iter().collect(),
            false => self.list(&format!("{path}/pulls"))?,
        };
        pulls.retain(|pull| pull.merged_at.is_some());
        pulls.sort_by_key(|pull| pull.merge_commit_sha.as_deref() != Some(commit));
        Ok(pulls.into_iter().next())
    }

    /// The pull requests in a queued commit, and the commit of the branch that they are queued on.
    /// Each entry's ref ends in `pr-NUMBER-PARENT`, and its parent may be the entry before it.
    pub fn queue(&self, group: &MergeGroup) -> Result<(Vec<u64>, String)> {
        let branch = group.base_ref.strip_prefix("refs/heads/").unwrap_or(&group.base_ref);
        let refs: Vec<Value> =
            self.get(&format!("{}/git/matching-refs/heads/gh-readonly-queue/{}/", self.repo, in_path(branch)))?;
        let entry = |name: &str| {
            let (number, parent) = name.rsplit_once("/pr-")?.1.split_once('-')?;
            Some((number.parse::<u64>().ok()?, parent.to_owned()))
        };
        let (own, _) =
            entry(&group.head_ref).with_context(|| format!("{} is not a merge queue's ref", group.head_ref))?;
        let (mut numbers, mut base) = (vec![own], group.base_sha.clone());
        while let Some((number, parent)) = refs
            .iter()
            .find(|queued| queued["object"]["sha"] == *base)
            .and_then(|queued| entry(queued["ref"].as_str()?))
        {
            anyhow::ensure!(!numbers.contains(&number), "the merge queue's refs form a circle");
            numbers.push(number);
            base = parent;
        }
        Ok((numbers, base))
    }

    /// A file of a commit, for a job that has no checkout.
    pub fn file(&self, commit: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let found: Option<Value> =
            unless(&[404], self.get(&format!("{}/contents/{}?ref={}", self.repo, in_path(path), segment(commit))))?;
        let decode = |file: Value| {
            BASE64_STANDARD
                .decode(file["content"].as_str().context("it is not a file")?.replace('\n', ""))
                .context("it is not base64")
        };
        found.map(decode).transpose().with_context(|| format!("cannot read {path} from the forge"))
    }
}
