//! Decides which states of a root are planned: the states that the config or the job chooses, or else all that can be
//! found.

use std::path::Path;

use super::comparison::Comparison;
use crate::cli::PlanningArgs;
use crate::host::engine::DataDir;
use crate::host::environment::Environment;
use crate::source::{
    EnvironmentChooser, Root, Tree, VarFiles, WorkspaceChoice, is_backend_file, may_name_an_environment, path,
};

/// The job's options that choose a state, such as a workspace or backend settings.
#[derive(Clone, Copy)]
pub struct StateChoices<'a> {
    pub options: &'a PlanningArgs,
    pub environment: &'a Environment,
    /// Whether the job has an `--id`. Such a job is one of several, and an earlier step may have chosen its state.
    pub has_id: bool,
}

impl<'a> StateChoices<'a> {
    /// Whether the job passes a variable file that seems to be one environment's, unlike `secrets.tfvars`.
    pub fn names_files_of_one_environment(self) -> bool {
        let given = self.options.var_files.iter().map(String::as_str);
        given.chain(self.environment.added_flags.values("var-file")).any(may_name_an_environment)
    }

    /// The workspace that the options or the environment name.
    pub fn workspace(self) -> Option<String> {
        self.options.workspace.clone().or_else(|| self.environment.variable("TF_WORKSPACE"))
    }

    /// The backend files that the job passes to `init`.
    pub fn backend_files(self) -> impl Iterator<Item = &'a str> {
        self.backend_settings().filter(|setting| !setting.contains('='))
    }

    /// The `-backend-config` arguments of the job. Each is `key=value` or a file.
    fn backend_settings(self) -> impl Iterator<Item = &'a str> {
        self.options
            .backend_config
            .iter()
            .map(String::as_str)
            .chain(self.environment.added_flags.values("backend-config"))
    }
}

/// Applies the job's options to a root from the config. The result can be several roots, one for each backend file.
pub fn choose_states(mut root: Root, tree: &Tree, comparison: &Comparison, choices: StateChoices<'_>) -> Vec<Root> {
    let data_dir = || DataDir::of(&comparison.checkout.repo.repo_root.join(root.dir()), choices.environment);
    let by_config = root.environment().is_some() || root.settings.workspace.is_some();
    let by_earlier_step = choices.has_id && data_dir().selected_workspace().is_some();
    let is_chosen =
        by_config || by_earlier_step || choices.workspace().is_some() || tree.kind_of(root.dir()).uses_terragrunt();
    let has_backend = !root.settings.backend_config.is_empty()
        || choices.backend_settings().next().is_some()
        || (choices.has_id && !data_dir().backend_settings().is_empty());

    apply_options(&mut root, comparison, choices);
    if is_chosen {
        return vec![root];
    }
    if choices.names_files_of_one_environment() {
        root.settings.chooser =
            if choices.has_id { EnvironmentChooser::OneOfSeveralJobs } else { EnvironmentChooser::OnlyJob };
    }
    (root.workspace_choice, root.is_backend_chosen) = (WorkspaceChoice::ToFind, has_backend);
    if has_backend || !tree.settings_files_of(Some(root.dir())).any(|file| is_backend_file(tree, file)) {
        return vec![root];
    }
    let mut files = VarFiles::of(tree, root.dir());
    if root.named_files().any(|file| !files.is_shared(&file)) {
        return vec![root];
    }
    files.own.retain(|file| root.named_files().all(|named| named != *file));
    let by_backend = files.roots_by_backend_file(&root);
    if by_backend.is_empty() { vec![root] } else { by_backend }
}

/// Adds the job's variable files, backend settings and workspace to the settings of `root`.
fn apply_options(
    root: &mut Root,
    comparison: &Comparison,
    StateChoices { options, environment, .. }: StateChoices<'_>,
) {
    let locate = |given: &str| path_from_root(root.id.dir(), given, comparison);
    root.settings.var_files.extend(options.var_files.iter().map(|file| locate(file)));
    for setting in &options.backend_config {
        root.settings.backend_config.push(if setting.contains('=') { setting.clone() } else { locate(setting) });
    }
    for file in environment.added_flags.files() {
        root.settings.implied_files.push(if Path::new(file).is_relative() { file.to_owned() } else { locate(file) });
    }
    if options.workspace.is_some() {
        root.settings.workspace.clone_from(&options.workspace);
    }
}

/// Makes a file argument usable from the root. The file is looked for in the root, then in the current directory.
fn path_from_root(dir: &str, given: &str, Comparison { checkout, trees, .. }: &Comparison) -> String {
    let beside = path::join(dir, given);
    let exists =
        trees.base.exists(&beside) || trees.head.exists(&beside) || checkout.repo.repo_root.join(&beside).exists();
    if Path::new(given).is_relative() && exists {
        return given.to_owned();
    }
    match checkout.path_of(Path::new(given)) {
        Ok(file) => "../".repeat(path::ancestors(dir).count() - 1) + &file,
        Err(_) => std::path::absolute(given).map_or(given.to_owned(), |file| file.to_string_lossy().into_owned()),
    }
}
