//! Finds the roots that a pull request makes use one state.

use anyhow::Result;

use super::expand::heads_to_inspect;
use super::planner::Planner;
use super::runs::{self, RootRun};
use super::shared_backends::{can_use, written_location};
use crate::names::RootName;
use crate::sides::Side;
use crate::source::scripts::shares_a_state;
use crate::source::{ChangedRoot, DEFAULT_WORKSPACE, Root};

impl Planner<'_> {
    /// Finds, for each root that is new or has moved to another state, a second root that uses that state.
    pub fn find_shared_states(&mut self) -> Result<()> {
        let mut found = Vec::new();
        for run in self.runs.values() {
            found.push(self.other_user_of_state(run)?.or_else(|| self.other_user_by_scripts(run)));
        }
        self.runs.values_mut().zip(found).for_each(|(run, other)| run.shares_state_with = other);
        Ok(())
    }

    /// The root whose state one of the team's scripts newly gives to `run` too.
    fn other_user_by_scripts(&self, run: &RootRun<'_>) -> Option<RootName> {
        let trees = &self.context.comparison.trees;
        let shares = |own: &Option<Root>, other: &Option<Root>, tree| {
            let uses_scripts = |own: &&Root| !own.settings.scripts.is_empty();
            own.as_ref()
                .filter(uses_scripts)
                .zip(other.as_ref())
                .is_some_and(|(own, other)| shares_a_state(own, other, tree))
        };
        let own = &run.changed_root;
        let mut others = self.context.selection.all_roots.iter().filter(|other| other.dir() != own.dir());
        let is_newly_shared = |other: &&ChangedRoot| {
            shares(&own.head, &other.head, &trees.head) && !shares(&own.base, &other.base, &trees.base)
        };
        others.find(is_newly_shared).map(|other| other.name.clone())
    }

    fn other_user_of_state(&self, run: &RootRun<'_>) -> Result<Option<RootName>> {
        let identity = |run: &RootRun<'_>, side| Some(run.sides.get(side).as_ref()?.location.as_ref()?.identity(""));
        let (Some(head), Some(workdir), Some(state)) = (&run.sides.head, run.head_workdir(), identity(run, Side::Head))
        else {
            return Ok(None);
        };
        let has_moved = run.sides.base.is_some() && identity(run, Side::Base).is_some_and(|old| old != state);
        let (own, workspace) = (&workdir.source.root, workdir.workspace().unwrap_or(DEFAULT_WORKSPACE.into()));
        let is_empty = head.attempt.plan().is_some_and(|plan| plan.inventory.is_empty());
        // Roots that have a workspace each leave the default one unused.
        let is_unused_default = is_empty && run.has_workspaces && workspace == DEFAULT_WORKSPACE;
        let Some(location) = head.location.as_ref().filter(|_| run.changed_root.base.is_none() || has_moved) else {
            return Ok(None);
        };
        // Other credentials can lead to another store of the same name.
        let has_same_access = |other: &Root| other.settings.env == own.settings.env || !is_empty;
        let is_planned_there = |other: &&RootRun<'_>| {
            other.name() != run.name()
                && other.changed_root.head.as_ref().is_some_and(has_same_access)
                && identity(other, Side::Head).as_ref() == Some(&state)
        };
        if is_unused_default {
            return Ok(None);
        }
        if let Some(other) = self.runs.values().find(is_planned_there) {
            return Ok(Some(other.name().clone()));
        }

        let mut unclear = Vec::new();
        for other in self.context.selection.all_roots.iter().filter(|other| other.name != *run.selected_name()) {
            let Some(root) = other.head.as_ref().filter(|root| can_use(root, &workspace) && has_same_access(root))
            else {
                continue;
            };
            let written = written_location(root, &workspace, &self.context);
            if location.is_surely_among(&written) {
                return Ok(Some(other.name.clone()));
            }
            if location.may_be(&written) && !is_empty && !self.has(&other.name) {
                unclear.push(ChangedRoot { head: Some(root.in_workspace(&workspace)), ..other.clone() });
            }
        }
        // The state is in use, and only `init` can tell whether one of these roots is its user.
        let mut inspected = heads_to_inspect(&self.context, &unclear)?;
        runs::init_all(&mut inspected, &self.providers, &self.context);
        let is_there = |other: &&RootRun<'_>| {
            other.ready(Side::Head).is_some_and(|workdir| workdir.state_location().identity("") == state)
        };
        Ok(inspected.iter().find(is_there).map(|other| other.name().clone()))
    }
}
