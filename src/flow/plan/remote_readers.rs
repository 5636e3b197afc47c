//! Finds the roots that read a state from inside a remote module, by fetching their modules and searching the code.

use std::collections::HashMap;

use anyhow::Result;

use super::expand::heads_to_inspect;
use super::planner::{Planner, RemoteModuleSearch};
use super::runs::RootRun;
use crate::host::log;
use crate::host::process::in_parallel;
use crate::names::RootName;
use crate::plan::{Digest, Plan};
use crate::sides::Side;
use crate::source::{ChangedRoot, Dialect, Source};
use crate::text::count;

impl Planner<'_> {
    /// Searches the remote modules once an output changes, and plans the roots that turn out to read a state. Returns
    /// false if there is nothing to search, or the search has been made already.
    pub(super) fn plan_remote_readers(&mut self) -> Result<bool> {
        let roots = &self.context.selection.downstream.remote_readers.to_search;
        let changes_an_output = |run: &RootRun<'_>| run.plan(Side::Head).is_some_and(Plan::changes_an_existing_output);
        if roots.is_empty() || self.remote_search.is_some() || !self.runs.values().any(changes_an_output) {
            return Ok(false);
        }
        log::say(&format!(
            "an output changes, so plangate downloads the registry and git modules of {} to see whether they read that output",
            count(roots.len(), "root")
        ));
        let (mut search, mut readers) = (RemoteModuleSearch::default(), Vec::new());
        for (root, reads_a_state) in roots.iter().zip(self.search_modules(roots)?) {
            match reads_a_state {
                Some(true) => readers.push(root.clone()),
                Some(false) => {}
                None => search.failed.push(root.name.clone()),
            }
        }
        search.readers = readers.iter().map(|root| root.name.clone()).collect();
        self.remote_search = Some(search);
        self.add_candidate_readers(&readers).map(|()| true)
    }

    /// For each root, whether its modules read a state, or `None` if they cannot be fetched. Roots with the same modules
    /// share one download.
    fn search_modules(&self, roots: &[ChangedRoot]) -> Result<Vec<Option<bool>>> {
        let modules_of = |root: &ChangedRoot| {
            let source =
                root.head.as_ref().map(|head| Source::new(&self.context.comparison.trees.head, head, Dialect::Either));
            source.and_then(|source| source.remote_modules_digest()).unwrap_or_else(|| Digest::of(&root.name))
        };
        let modules = Vec::from_iter(roots.iter().map(modules_of));
        let mut sample_of: HashMap<Digest, &ChangedRoot> = HashMap::new();
        modules.iter().zip(roots).for_each(|(modules, root)| _ = sample_of.entry(*modules).or_insert(root));
        let runs = heads_to_inspect(&self.context, &Vec::from_iter(sample_of.values().copied().cloned()))?;
        let search = |run: &RootRun<'_>| {
            Some((run.name().clone(), run.head_workdir()?.fetches_a_state_reader(&self.providers).ok()?))
        };
        let answers = in_parallel(self.context.selection.jobs(), runs.iter().collect(), search);
        let answers: HashMap<RootName, bool> = answers.into_iter().flatten().collect();
        Ok(modules.iter().map(|modules| answers.get(&sample_of[modules].name).copied()).collect())
    }
}
