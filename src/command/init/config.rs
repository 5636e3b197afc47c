//! Writes a new config: the rule for routine changes, the templates to exclude, and `root` blocks for the variable and
//! backend files that a review would not find by itself.

use std::collections::{BTreeMap, BTreeSet};

use super::estate::Estate;
use super::remarks::{Remarks, for_each_fact, names};
use crate::config::ALLOW_ROUTINE;
use crate::source::{
    Root, RootBlockProposal, Source, VarFileMatch, VarFiles, WorkspaceChoice, file_list_setting, hcl_string,
    is_backend_file, is_hosted_backend, is_sample, is_stack_file, missing_backend_settings, path, root_block,
};

const ROUTINE_COMMENT: &str = "\
# Some replacements lose nothing, such as a new task definition or an edited security-group rule. This rule lets them
# pass without the label, so that the label is kept for real losses. Nothing that holds data or has a destroy-time
# provisioner is routine. Delete the rule if every replacement should need the label. The first rule that matches a
# change decides, so put stricter rules above this one.
";
const TEMPLATES_COMMENT: &str =
    "# These directories hold templates for new roots, and have no state. No change in them is planned.\n";
const ROOTS_COMMENT: &str = "# `plangate init` guessed these blocks. Check them against how each root is applied.\n";

/// The config that `init` proposes.
#[derive(Default)]
pub struct NewConfig {
    excluded_dirs: Vec<String>,
    /// The HCL of each proposed `root` block, by its directory.
    blocks: BTreeMap<String, String>,
    /// Blocks with gaps, which are written as comments.
    drafts: BTreeMap<String, String>,
    /// The environment variables for each directory's block.
    variables: BTreeMap<String, BTreeMap<String, String>>,
    /// The variable and backend files that each directory's block names.
    files: BTreeMap<String, Vec<String>>,
}

/// What has been found out so far about the variable and backend files.
#[derive(Default)]
struct FileSurvey<'a> {
    /// The variable, backend and stack files that nothing is known to load.
    unloaded: BTreeSet<&'a str>,
    /// The workspaces that a proposed block assumes to exist, each list with the directory of that block.
    assumed_workspaces: Vec<(Vec<String>, &'a str)>,
    /// The roots whose variable files a review matches to their workspaces without any config.
    matched_by_review: Vec<&'a str>,
    /// The roots that may need a variable file from outside their directory.
    lacking_values: Vec<&'a str>,
}

impl NewConfig {
    pub fn propose(estate: &Estate<'_>, remarks: &mut Remarks) -> Self {
        let mut config = Self { excluded_dirs: estate.template_dirs.clone(), ..Self::default() };
        if config.has_exclusions() {
            remarks.to_do.push(format!(
                "Check that no root in {} has a state. They seem to be only templates, so the config lists them under `exclude`, and no change in them is reviewed.",
                names(&config.excluded_dirs)
            ));
        }
        let mut survey = FileSurvey { unloaded: unloaded_files(estate), ..FileSurvey::default() };
        let is_only_dir = estate.roots_by_dir().count() == 1;
        for roots in estate.roots_by_dir() {
            let Some(proposal) = survey.propose(estate, roots, is_only_dir) else { continue };
            let dir = roots[0].root.dir().to_owned();
            let named = estate.tree.settings_files().filter(|file| proposal.names_file(file));
            config.files.insert(dir.clone(), named.map(str::to_owned).collect());
            config.blocks.insert(dir, proposal.to_hcl());
        }
        remarks.to_check.extend(survey.into_remarks());
        config
    }

    /// The variable and backend files that the block for `dir` names.
    pub fn files_of(&self, dir: &str) -> impl Iterator<Item = &str> {
        self.files.get(dir).into_iter().flatten().map(String::as_str)
    }

    pub fn replace_block(&mut self, dir: &str, block: String) {
        self.blocks.insert(dir.to_owned(), block);
    }

    pub fn replace_block_with_draft(&mut self, dir: &str, block: &str) {
        self.blocks.remove(dir);
        self.drafts.insert(dir.to_owned(), Vec::from_iter(block.lines().map(|line| format!("# {line}"))).join("\n"));
    }

    /// Gives the programs of the roots in `dir` an environment variable.
    pub fn add_variable(&mut self, dir: &str, name: &str, value: &str) {
        self.variables.entry(dir.to_owned()).or_default().insert(name.to_owned(), value.to_owned());
    }

    fn has_exclusions(&self) -> bool {
        !self.excluded_dirs.is_empty()
    }

    /// The whole text of a new config.
    pub fn text(&self) -> String {
        let routine_rule = format!("{ROUTINE_COMMENT}{ALLOW_ROUTINE}\n");
        self.settings().map_or(routine_rule.clone(), |settings| format!("{routine_rule}\n{settings}"))
    }

    /// The part of the config that is particular to this repository, if there is any.
    pub fn settings(&self) -> Option<String> {
        let mut blocks = self.blocks.clone();
        for (dir, variables) in &self.variables {
            let members =
                Vec::from_iter(variables.iter().map(|(name, value)| format!("{name} = {}", hcl_string(value))));
            let block = blocks.entry(dir.clone()).or_insert_with(|| root_block(dir, None, &[]));
            *block = block.replacen('\n', &format!("\n  env = {{ {} }}\n", members.join(", ")), 1);
        }
        let mut parts = Vec::new();
        if self.has_exclusions() {
            let patterns = Vec::from_iter(self.excluded_dirs.iter().map(|dir| globset::escape(dir)));
            parts.push(format!("{TEMPLATES_COMMENT}{}\n", file_list_setting("exclude", &patterns)));
        }
        if !blocks.is_empty() || !self.drafts.is_empty() {
            parts.push(ROOTS_COMMENT.to_owned());
            parts.extend(blocks.values().chain(self.drafts.values()).map(|block| format!("{block}\n")));
        }
        (!parts.is_empty()).then(|| parts.join("\n"))
    }
}

impl<'a> FileSurvey<'a> {
    /// Proposes a block for one directory, or notes what to check. `sources` are the roots that a review finds there.
    fn propose(
        &mut self,
        estate: &'a Estate<'_>,
        sources: &'a [Source<'_>],
        is_only_dir: bool,
    ) -> Option<RootBlockProposal> {
        let (tree, source, dir) = (estate.tree, &sources[0], sources[0].root.dir());
        let roots = Vec::from_iter(sources.iter().map(|source| &source.root));
        let is_configured = |root: &&Root| {
            root.workspace_choice == WorkspaceChoice::Chosen
                || (root.environment().is_none() && root.named_files().next().is_some())
        };
        if roots.iter().any(is_configured) || source.backend().is_some_and(|(_, backend)| is_hosted_backend(backend)) {
            return None;
        }
        let mut files = VarFiles::of(tree, dir);
        let is_named_by_a_root = |file: &str| roots.iter().any(|root| root.named_files().any(|named| named == file));
        files.own.retain(|file| self.unloaded.contains(file) || is_named_by_a_root(file));
        files.outside.retain(|file| !estate.ignores(file) && sets_a_variable_of(source, file));
        let is_useless = |file: &mut &str| {
            tree.syntax(file).is_some_and(|values| !values.attributes.is_empty()) && !sets_a_variable_of(source, file)
        };
        let has_useless_files = files.own.extract_if(.., is_useless).count() > 0;
        files.outside_backends.retain(|file| !estate.ignores(file));
        let is_for_this_root = |file: &&str| {
            let is_usable = files.outside.contains(file) || files.outside_backends.contains(file);
            is_usable && (is_only_dir || files.is_named_for_root(file))
        };
        let outside = Vec::from_iter(self.unloaded.iter().copied().filter(is_for_this_root));

        if !outside.is_empty() || has_useless_files || needs_block(&files, &roots) {
            let has_workspaces = tree.exists(&path::join(dir, "terraform.tfstate.d"));
            let environments =
                Vec::from_iter(BTreeSet::from_iter(files.own.iter().filter_map(|file| files.environment_of(file))));
            // A review would not know whose a useless file is, unless the config names each environment's files.
            let mut proposal = match has_useless_files && environments.len() > 1 {
                true => RootBlockProposal::for_states(
                    dir,
                    &files,
                    &Vec::from_iter(environments.iter().map(String::as_str)),
                    &outside,
                ),
                false => RootBlockProposal::from_file_names(dir, &files, &outside, has_workspaces),
            };
            proposal.retain_var_files(|file| sets_a_variable_of(source, file));
            let workspaces = Vec::from_iter(proposal.workspaces().map(str::to_owned));
            self.assumed_workspaces.extend((!workspaces.is_empty()).then_some((workspaces, dir)));
            self.unloaded.retain(|file| !proposal.names_file(file) && !files.own.contains(file));
            return Some(proposal).filter(|proposal| !proposal.is_empty());
        }
        let root = roots.iter().find(|root| root.environment().is_none())?;
        if !files.own.is_empty() {
            // Where the backend lacks settings, the files are more likely for states than for workspaces.
            let is_backend_complete =
                source.backend().is_none_or(|(_, backend)| missing_backend_settings(backend).is_empty());
            self.matched_by_review.extend(is_backend_complete.then_some(dir));
            self.unloaded.retain(|file| !files.own.contains(file));
        } else if !files.fitting_outside_files(root).is_empty() {
            self.lacking_values.push(dir);
        }
        None
    }

    fn into_remarks(self) -> Vec<String> {
        let mut remarks = for_each_fact(self.assumed_workspaces, |workspaces, dirs| {
            format!(
                "`init` cannot see which workspaces {dirs} has, so the config assumes {}. Compare that with `terraform workspace list`.",
                names(workspaces)
            )
        });
        let lists = [
            (
                self.matched_by_review,
                "Each workspace of {} gets the variable file of the same name, so the workspace `prod` gets `prod.tfvars`. If you use no workspaces, or name them differently, list each state's files in a `root` block.",
            ),
            (
                self.lacking_values,
                "Variable files in other directories set variables of {}. If you apply with those files, list them under `var_files` in a `root` block.",
            ),
            (
                Vec::from_iter(self.unloaded),
                "No plan would load {}, so a pull request that changes one is blocked as `unreviewed`. If a root uses such a file, add it to `var_files` in that root's block of `.plangate.hcl`. Otherwise add it to the top-level `exclude`.",
            ),
        ];
        for (paths, sentence) in lists.into_iter().filter(|(paths, _)| !paths.is_empty()) {
            remarks.push(sentence.replacen("{}", &names(paths), 1));
        }
        remarks
    }
}

/// Whether `file` sets at least one variable that the root declares.
pub fn sets_a_variable_of(source: &Source<'_>, file: &str) -> bool {
    let (Some(module), Some(values)) = (source.root_module(), source.tree.syntax(file)) else { return false };
    values.attributes.iter().any(|value| !module.blocks_named("variable", &[&value.name]).is_empty())
}

/// The variable, backend and stack files that no root loads.
fn unloaded_files<'a>(estate: &Estate<'a>) -> BTreeSet<&'a str> {
    let tree = estate.tree;
    let loaded = BTreeSet::from_iter(estate.roots.iter().flat_map(|source| source.root.loaded_files(tree)));
    let is_for_an_engine = |file: &&str| tree.is_var_file(file) || is_stack_file(file) || is_backend_file(tree, file);
    let is_covered = |file: &str| {
        loaded.contains(file)
            || estate.ignores(file)
            || is_sample(file, tree.owner_dir(file))
            || estate.roots.iter().any(|source| source.inputs.opens(file))
    };
    tree.settings_files().filter(is_for_an_engine).filter(|file| !is_covered(file)).collect()
}

/// Whether a review could not match a directory's files to its `roots` without a `root` block.
fn needs_block(files: &VarFiles<'_>, roots: &[&Root]) -> bool {
    let names: Vec<String> =
        files.own.iter().chain(&files.backends).filter_map(|file| files.environment_of(file)).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let is_unclear = |name: &&str| matches!(files.var_file_for(name, &names), VarFileMatch::Ambiguous(_));
    // Each backend file already makes an environment. A variable file that matches none of them is taken to be a
    // workspace's, so only a shared file needs a block.
    if roots.iter().any(|root| root.environment().is_some()) {
        return files.own.iter().any(|file| files.is_shared(file));
    }
    !files.backends.is_empty() || names.iter().any(is_unclear) || !files.unmatched_files(&names).is_empty()
}
