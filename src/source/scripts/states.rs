//! Compares the states that the team's scripts choose with the states that plangate plans.

use std::collections::{BTreeMap, BTreeSet};

use super::run::{RunPurpose, ScriptRun, ScriptValue};
use super::text;
use crate::hcl::Block;
use crate::source::module::{Dialect, Module};
use crate::source::path;
use crate::source::proposal::{ProposedSettings, RootBlockProposal};
use crate::source::root::{Root, WorkspaceChoice};
use crate::source::root_id::DEFAULT_WORKSPACE;
use crate::source::settings_files::{locates_state, names_state, strip_kind_words};
use crate::source::tree::Tree;

/// What chooses a root's state besides its settings.
#[derive(Default)]
pub struct JobState {
    /// The workspace that the environment names, or that was selected in the checkout.
    pub workspace: Option<String>,
    /// The backend settings in `TF_CLI_ARGS`, and those that `init` was given by hand.
    pub backend: Vec<String>,
}

impl ScriptRun {
    /// Whether this run may be in the state that `root` is planned in.
    pub(super) fn is_in_state_of(&self, root: &Root, tree: &Tree, job: &JobState) -> bool {
        let workspace = root.settings.workspace.as_deref().or(job.workspace.as_deref()).unwrap_or(DEFAULT_WORKSPACE);
        self.may_be_in_workspace(workspace) && self.has_backend_of(root, tree, job)
    }

    fn may_be_in_workspace(&self, workspace: &str) -> bool {
        self.workspace.as_ref().is_none_or(|name| text::bindings(&name.text, workspace).is_some())
    }

    fn has_backend_of(&self, root: &Root, tree: &Tree, job: &JobState) -> bool {
        let module = Module::load(tree, root.dir(), Dialect::Either);
        let Some((_, block)) = module.backend().filter(|_| !self.backend.is_empty()) else { return true };
        let given = Vec::from_iter(job.backend.iter().chain(&root.settings.backend_config).map(String::as_str));
        let (ours, theirs) = (
            backend_settings(given.iter().copied(), root, tree),
            backend_settings(self.backend.iter().map(|setting| setting.text.as_str()), root, tree),
        );
        let written = |key: &str| block.text(key).map(str::to_owned);
        let has_setting = |(key, value): (&String, &String)| match ours.get(key).cloned().or_else(|| written(key)) {
            Some(own) if key == "path" && text::is_known(value) => {
                path::join(root.dir(), &own) == path::join(root.dir(), value)
            }
            // Where the script replaces a written setting with an unknown one, the written one proves nothing.
            Some(own) => {
                text::bindings(value, &own).is_some()
                    && (text::is_known(value) || Some(own) != written(key) || !names_state(key))
            }
            None => false,
        };
        let is_unreadable = |setting: &&ScriptValue| {
            !setting.text.contains('=') && tree.syntax(&path::join(root.dir(), &setting.text)).is_none()
        };
        let is_complete = block.attributes.iter().any(|setting| names_state(&setting.name))
            || ours.keys().any(|key| names_state(key));
        theirs.iter().filter(|(key, _)| locates_state(block.label(), key)).all(has_setting)
            && (is_complete || !self.backend.iter().any(|setting| is_unreadable(&setting)))
    }
}

/// The value of each setting that `-backend-config` arguments give.
fn backend_settings<'s>(
    arguments: impl Iterator<Item = &'s str>,
    root: &Root,
    tree: &Tree,
) -> BTreeMap<String, String> {
    let in_file = |file: &Block| {
        Vec::from_iter(
            file.attributes
                .iter()
                .filter_map(|setting| Some((setting.name.to_string(), setting.value.as_text()?.to_owned()))),
        )
    };
    let settings = |argument: &str| match argument.split_once('=') {
        Some((key, value)) => vec![(key.to_owned(), value.trim_matches('"').to_owned())],
        None => tree.syntax(&path::join(root.dir(), argument)).map(in_file).unwrap_or_default(),
    };
    arguments.flat_map(settings).collect()
}

/// A run of `root`'s scripts in a state that none of `planned`, the roots of that directory, has.
pub fn unplanned_state<'r>(root: &'r Root, planned: &[&Root], tree: &Tree, job: &JobState) -> Option<&'r ScriptRun> {
    let covers = |other: &Root, run: &ScriptRun| {
        // The backend lists the workspaces of such a root, so each one that exists is planned.
        let finds_workspaces = other.workspace_choice == WorkspaceChoice::ToFind;
        if finds_workspaces { run.has_backend_of(other, tree, job) } else { run.is_in_state_of(other, tree, job) }
    };
    root.settings.scripts.iter().find(|run| run.chooses_a_state() && !planned.iter().any(|other| covers(other, run)))
}

/// Whether a script gives `root` backend settings with which it has the same state as `other`.
pub fn shares_a_state(root: &Root, other: &Root, tree: &Tree) -> bool {
    let states_of = |root: &Root| {
        let module = Module::load(tree, root.dir(), Dialect::Either);
        let (_, block) = module.backend()?;
        let state = |workspace: Option<&str>, arguments: Vec<&str>| {
            let written = block.attributes.iter().filter_map(|setting| Some((&setting.name, setting.value.as_text()?)));
            let mut settings = BTreeMap::from_iter(written.map(|(key, value)| (key.to_string(), value.to_owned())));
            settings.extend(backend_settings(arguments.into_iter(), root, tree));
            settings.retain(|key, _| locates_state(block.label(), key));
            settings.entry("path".into()).and_modify(|file| *file = text::absolute(&format!("/{}", root.dir()), file));
            let is_named = settings.iter().any(|(key, value)| names_state(key) && text::is_known(value));
            is_named.then(|| (block.label().to_owned(), workspace.unwrap_or(DEFAULT_WORKSPACE).to_owned(), settings))
        };
        let runs = root.settings.scripts.iter().filter(|run| !run.backend.is_empty());
        let by_scripts = runs.filter_map(|run| {
            let workspace = run.workspace.as_ref().map(|name| name.text.as_str());
            state(workspace, run.backend.iter().map(|setting| setting.text.as_str()).collect())
        });
        let configured = root.settings.backend_config.iter().map(String::as_str).collect();
        Some((Vec::from_iter(by_scripts), state(root.settings.workspace.as_deref(), configured)))
    };
    let (Some((own, _)), Some((theirs, configured))) = (states_of(root), states_of(other)) else { return false };
    own.iter().any(|state| theirs.contains(state) || configured.as_ref() == Some(state))
}

/// The variable files that the scripts give `root` in `workspace`, if they all agree and name that workspace.
pub fn var_files_in_workspace<'r>(root: &'r Root, workspace: &str) -> Option<Vec<&'r str>> {
    let is_there = |run: &&ScriptRun| run.workspace.as_ref().map_or(DEFAULT_WORKSPACE, |name| &name.text) == workspace;
    let runs = root.settings.scripts.iter().filter(is_there).filter(|run| !run.var_files.is_empty());
    let mut lists =
        BTreeSet::from_iter(runs.map(|run| run.var_files.iter().map(ScriptValue::known).collect::<Option<Vec<_>>>()));
    if lists.len() == 1 { lists.pop_first()? } else { None }
}

/// A `root` block with each state that the scripts choose, or `None` if they choose neither a state nor a variable file.
/// `is_secret` says by its name whether a backend setting must be left out.
pub fn proposal_for_runs(root: &Root, is_secret: &dyn Fn(&str) -> bool) -> Option<String> {
    let mut runs =
        Vec::from_iter(root.settings.scripts.iter().filter(|run| run.chooses_a_state() || !run.var_files.is_empty()));
    runs.sort_by_key(|run| (run.purpose != RunPurpose::Apply, run.var_files.is_empty()));
    let choose_states = runs.iter().any(|run| run.chooses_a_state());
    let mut states: Vec<ProposedSettings> = Vec::new();
    for run in runs.iter().filter(|run| run.chooses_a_state() || !choose_states) {
        let is_public = |setting: &&ScriptValue| {
            setting.text.split_once('=').is_none_or(|(key, _)| names_state(key) || !is_secret(key))
        };
        let files = if run.var_files.is_empty() {
            runs.iter().find(|other| !other.chooses_a_state()).unwrap_or(run)
        } else {
            run
        };
        let settings = ProposedSettings {
            workspace: run.workspace.as_ref().map(|name| text::with_gaps(&name.text)),
            backend_config: run
                .backend
                .iter()
                .filter(is_public)
                .map(|setting| text::with_gaps(&setting.text))
                .collect(),
            var_files: files
                .var_files
                .iter()
                .map(|file| text::with_gaps(&path::relative(root.dir(), &file.text)))
                .collect(),
        };
        let is_same_state = |known: &ProposedSettings| {
            (&known.workspace, &known.backend_config) == (&settings.workspace, &settings.backend_config)
        };
        if !states.iter().any(is_same_state) {
            states.push(settings);
        }
    }
    // Runs with different files and no sign of their states leave the states to the team.
    let lists = BTreeSet::from_iter(runs.iter().map(|run| &run.var_files));
    if states.is_empty() || (!choose_states && lists.len() > 1) {
        return None;
    }
    let names = Vec::from_iter((0..states.len()).map(|at| environment_name(&states, at)));
    Some(RootBlockProposal::of_states(root.dir(), names.into_iter().zip(states).collect()).to_hcl())
}

/// A name for the state at index `at`, from the first word in its settings that no other state has.
fn environment_name(states: &[ProposedSettings], at: usize) -> String {
    let words = |state: &ProposedSettings| {
        let texts = state.workspace.iter().chain(&state.var_files).chain(&state.backend_config);
        let words = texts.flat_map(|text| text.split(['/', '=', '.'])).map(strip_kind_words);
        Vec::from_iter(words.filter(|word| !word.is_empty() && !word.contains('…')).map(str::to_owned))
    };
    let others =
        Vec::from_iter(states.iter().enumerate().filter(|(other, _)| *other != at).flat_map(|(_, state)| words(state)));
    words(&states[at]).into_iter().find(|word| !others.contains(word)).unwrap_or(format!("state-{}", at + 1))
}
