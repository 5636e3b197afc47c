//! Picks the runs that are about one root, and leaves out what that root takes no notice of.

use std::collections::BTreeSet;

use super::interpreter::FEATURE_FLAGS;
use super::run::{BuiltFile, RunPlace, ScriptRun, ScriptValue};
use super::text::{self, TOP};
use crate::source::kinds::is_auto_var_file;
use crate::source::module::{Dialect, Module};
use crate::source::path;
use crate::source::root::Root;
use crate::source::settings_files::{is_sample, may_name_an_environment};
use crate::source::terragrunt::Unit;
use crate::source::tree::Tree;

/// Those of `runs` that may plan `root`. Their variable files are given from the top of the repository, and their backend
/// files from the root's directory.
pub fn runs_of_root(runs: &[ScriptRun], root: &Root, tree: &Tree) -> Vec<ScriptRun> {
    if runs.is_empty() {
        return Vec::new();
    }
    let target = TargetRoot::new(root, tree);
    let (builds, plans): (Vec<&ScriptRun>, Vec<&ScriptRun>) = runs.iter().partition(|run| run.built_file.is_some());
    let here = plans.into_iter().filter(|run| run.has_settings()).filter_map(|run| target.placed(run));
    let mut own = BTreeSet::from_iter(
        here.flat_map(|run| target.for_each_fitting_file(run)).filter_map(|run| target.narrowed(run)),
    );

    let passed = BTreeSet::from_iter(
        own.iter().flat_map(|run| &run.var_files).map(|file| file.text.clone()).chain(root.named_files()),
    );
    for run in builds {
        let Some(BuiltFile { file, command, .. }) = &run.built_file else { continue };
        let Some(name) =
            text::in_repository(&file.text).filter(|name| tree.entry(name).is_none() || tree.is_untracked(name))
        else {
            continue;
        };
        if passed.contains(&name) || (is_auto_var_file(&name) && path::parent(&name) == root.dir()) {
            let dir = if let RunPlace::In(dir) = &run.place { text::in_repository(dir) } else { None };
            let command = format!(
                "cd {} && {command}",
                shell_words::quote(&path::relative(root.dir(), &dir.unwrap_or(".".into())))
            );
            let file = ScriptValue { text: name, ..file.clone() };
            let mut earlier = own.iter().filter_map(|run| run.built_file.as_ref());
            if !earlier.clone().any(|built| built.file == file) {
                let built_file = Some(BuiltFile { order: earlier.by_ref().count(), file, command });
                own.insert(ScriptRun { built_file, ..run.clone() });
            }
        }
    }
    own.into_iter().collect()
}

struct TargetRoot<'a> {
    tree: &'a Tree,
    dir: &'a str,
    /// The absolute path of the root's directory.
    path: String,
    /// The root module, or `None` if Terragrunt fetches or generates it.
    module: Option<Module<'a>>,
    /// The text of each of the root's Terragrunt files, which can read environment variables.
    unit_texts: Vec<&'a str>,
}

impl<'a> TargetRoot<'a> {
    fn new(root: &'a Root, tree: &'a Tree) -> Self {
        let unit = Unit::in_dir(tree, root.dir()).unwrap_or_default();
        let is_out_of_sight = tree.is_stack(root.dir()) || (unit.has_source && unit.module.is_none());
        Self {
            tree,
            dir: root.dir(),
            path: text::absolute(TOP, root.dir()),
            module: (!is_out_of_sight)
                .then(|| Module::load(tree, unit.module.as_deref().unwrap_or(root.dir()), Dialect::Either)),
            unit_texts: unit.files.iter().filter_map(|(file, _)| Some(tree.contents(file)?.text.as_str())).collect(),
        }
    }

    /// The run as it is in this root's directory, or `None` if it is somewhere else.
    fn placed(&self, run: &ScriptRun) -> Option<ScriptRun> {
        let is_certain = |run: ScriptRun| Some(ScriptRun { place: RunPlace::In(self.path.clone()), ..run });
        let is_possible = || Some(ScriptRun { place: RunPlace::Anywhere, ..run.clone() });
        let (RunPlace::In(dir) | RunPlace::Under(dir)) = &run.place else { return is_possible() };
        if *dir == self.path {
            return is_certain(run.clone());
        }
        if let Some(bindings) = text::bindings(dir, &self.path) {
            return Some(ScriptRun { place: RunPlace::Anywhere, ..run.bound(&bindings) });
        }
        let Some(dir) = text::in_repository(dir).filter(|dir| text::is_known(dir)) else {
            // Such a directory can be a copy of any root, or an absolute path that leads back into the repository.
            let start = dir.strip_prefix(TOP).map(|rest| rest.trim_start_matches('/'));
            let ends_here = dir.ends_with(&format!("/{}", path::name(self.dir))) || dir == "/";
            let starts_anywhere = start.is_none_or(|rest| rest.starts_with('\u{1}'));
            let is_under = matches!(run.place, RunPlace::Under(_));
            return if (starts_anywhere && ends_here) || is_under { is_possible() } else { None };
        };
        match run.place {
            RunPlace::Under(_) if path::is_within(self.dir, &dir) => is_possible(),
            _ if self.tree.can_be_root(&dir) => None,
            // The script is started in another directory than the one that was assumed.
            _ if dir == "." || self.dir.ends_with(&format!("/{}", dir.trim_start_matches("../"))) => is_possible(),
            _ if dir.trim_start_matches("../") == self.dir => is_possible(),
            _ => None,
        }
    }

    /// The repository's path for a file that a run names. Actions take paths from the top of the repository.
    fn locate(&self, given: &str) -> Option<String> {
        let [own, from_top] = [self.path.as_str(), TOP].map(|dir| text::in_repository(&text::absolute(dir, given)));
        let exists = |file: &String| self.tree.entry(file).is_some();
        own.clone().filter(exists).or(from_top.filter(exists)).or(own)
    }

    /// The run for each file that fits a name such as `$ENV.tfvars`, with that file's name filled in everywhere.
    fn for_each_fitting_file(&self, run: ScriptRun) -> Vec<ScriptRun> {
        let files = run.var_files.iter().chain(run.backend.iter().filter(|setting| !setting.text.contains('=')));
        let mut patterns = files.filter(|file| file.known().is_none() && !text::is_wholly_unknown(&file.text));
        let Some(pattern) = patterns.next().and_then(|file| self.locate(&file.text)) else { return vec![run] };
        let is_an_environments =
            |file: &&str| !(is_sample(file, None) || (is_auto_var_file(file) && path::parent(file) == self.dir));
        let has_its_depth = |file: &&str| file.split('/').count() == pattern.split('/').count();
        let candidates = self.tree.settings_files().filter(has_its_depth).filter(is_an_environments);
        let bindings = candidates.filter_map(|file| text::bindings(&pattern, file));
        let is_named =
            |bindings: &Vec<(String, String)>| bindings.iter().all(|(_, value)| may_name_an_environment(value));
        let runs = Vec::from_iter(bindings.filter(is_named).map(|bindings| run.bound(&bindings)));
        if runs.is_empty() { vec![run] } else { runs }
    }

    fn declares(&self, name: &str) -> bool {
        let needle = if name == FEATURE_FLAGS { "feature.".to_owned() } else { format!("\"{name}\"") };
        let is_read_by_unit = self.unit_texts.iter().any(|text| text.contains(&needle));
        let is_declared = |variable: &str| {
            self.module.as_ref().is_none_or(|module| {
                !module.blocks_named("variable", &[variable]).is_empty() || !module.unparsable_files.is_empty()
            })
        };
        is_read_by_unit || name.strip_prefix("TF_VAR_").is_some_and(is_declared)
    }

    /// The run without the settings that do nothing here. `None` if the run would fail here, or if nothing is left.
    fn narrowed(&self, mut run: ScriptRun) -> Option<ScriptRun> {
        let is_certain = run.place != RunPlace::Anywhere;
        run.place = RunPlace::Anywhere;
        for file in &mut run.var_files {
            file.text = self.locate(&file.text).unwrap_or_else(|| text::unknown(&file.text));
        }
        for file in run.backend.iter_mut() {
            file.text = match file.text.split_once('=') {
                Some((key, value)) => format!(
                    "{key}={}",
                    text::in_repository(value).map_or(value.to_owned(), |file| path::relative(self.dir, &file))
                ),
                None => {
                    self.locate(&file.text).map_or(text::unknown(&file.text), |file| path::relative(self.dir, &file))
                }
            };
        }
        let has_no_known_file =
            !run.var_files.is_empty() && run.var_files.iter().all(|file| !self.tree.exists(&file.text));
        let has_foreign_flag = run.variables.iter().any(|(name, set)| set.is_flag && !self.declares(name));
        if !is_certain && has_foreign_flag {
            return None;
        }
        if !is_certain && has_no_known_file {
            run.var_files.clear();
        }
        let backend = self.module.as_ref().and_then(Module::backend).map(|(_, block)| block);
        let adds_to_block = |setting: &ScriptValue| match setting.text.split_once('=') {
            Some((key, _)) => backend.is_some_and(|block| block.attribute(key).is_none()),
            None => self.tree.exists(&path::join(self.dir, &setting.text)),
        };
        if backend.is_none() || !(is_certain || run.backend.iter().any(adds_to_block)) {
            run.backend.clear();
        }
        run.variables.retain(|name, _| self.declares(name));
        if run.variables.is_empty() {
            (run.conditions, run.ingredients) = Default::default();
        }
        // Where the caller chooses the state or the files, a default is for only one of those.
        if run.workspace.iter().chain(&run.backend).chain(&run.var_files).all(|setting| setting.known().is_some()) {
            run.variables.values_mut().for_each(|set| set.value.refine(text::with_defaults(&set.value.text)));
        }
        run.has_settings().then_some(run)
    }
}
