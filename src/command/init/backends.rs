//! Finds the roots whose state a job could not reach: those without a backend, and those whose backend gets its settings
//! from somewhere else.

use std::collections::BTreeSet;

use super::config::{NewConfig, sets_a_variable_of};
use super::estate::Estate;
use super::remarks::{Remarks, for_each_fact, names};
use crate::redact::is_secret_name;
use crate::source::scripts::proposal_for_runs;
use crate::source::{
    RootBlockProposal, Source, VarFiles, file_list_setting, is_backend_file, is_state_file, missing_backend_settings,
    path, root_block,
};

/// Adds to the config the states that the team's scripts name, and says what is still missing.
pub fn complete(estate: &Estate<'_>, config: &mut NewConfig, remarks: &mut Remarks) {
    let (mut without_backend, mut incomplete, mut with_other_settings) = (Vec::new(), Vec::new(), Vec::new());
    let mut from_scripts = Vec::new();
    for source in estate.roots.iter().filter(|source| !source.kind.uses_terragrunt()) {
        let dir = source.root.dir();
        let Some((_, backend)) = source.backend() else {
            let has_tracked_state =
                estate.listing.entries.keys().any(|file| is_state_file(file) && path::is_within(file, dir));
            let has_resources =
                source.root_module().is_some_and(|module| module.has_resources() && module.unparsable_files.is_empty());
            without_backend.extend((has_resources && !has_tracked_state).then_some(dir));
            continue;
        };
        let given = given_settings(source, config);
        let is_missing = |key: &&str| backend.attribute(key).is_none() && !given.contains(*key);
        let missing = Vec::from_iter(missing_backend_settings(backend).into_iter().filter(is_missing));
        let by_scripts = BTreeSet::from_iter(
            source.root.settings.scripts.iter().flat_map(|run| run.backend_keys()).filter(is_missing),
        );
        if missing.is_empty() {
            with_other_settings.extend((!by_scripts.is_empty()).then_some((by_scripts, dir)));
            continue;
        }
        let proposal =
            proposal_for_runs(&source.root, &is_secret_name).filter(|block| block.contains("backend_config"));
        let is_complete =
            |block: &str| !block.contains('…') && missing.iter().all(|key| block.contains(&format!("\"{key}=")));
        match proposal {
            Some(block) if is_complete(&block) => {
                config.replace_block(dir, block);
                from_scripts.push(dir);
            }
            proposal => {
                config.replace_block_with_draft(dir, &draft(source, &missing, proposal.as_deref()));
                incomplete.push((missing, dir));
            }
        }
    }
    remarks.to_do.extend(for_each_fact(incomplete, |missing, dirs| {
        format!(
            "The backend of {dirs} lacks settings: {}. `.plangate.hcl` has a commented-out draft. Fill in each `…`, and uncomment it.",
            names(missing)
        )
    }));
    if !from_scripts.is_empty() {
        remarks.to_check.push(format!(
            "The config lists the workspaces and backend settings that your scripts use for {}. If there are more environments, add them.",
            names(from_scripts)
        ));
    }
    let unparsable =
        names(estate.roots.iter().flat_map(Source::unparsable_files).map(|(file, line)| format!("{file}:{line}")));
    if !unparsable.is_empty() {
        remarks.to_check.push(format!("plangate cannot parse {unparsable}, so the workflow and the config may lack what those files need. Check their syntax."));
    }
    if !without_backend.is_empty() {
        remarks.to_do.push(format!(
            "There is no backend in {}, so the state is a local file that a runner does not have. Add a backend, or list the directory under `exclude` in `.plangate.hcl`.",
            names(without_backend)
        ));
    }
    remarks.to_check.extend(for_each_fact(with_other_settings, |keys, dirs| {
        format!("Your scripts also give the backend of {dirs} these settings: {}. If the job needs them to read the state, add them under `backend_config` in `.plangate.hcl`. Pass a credential to the job as a secret instead.", names(keys))
    }));
}

/// The names of the backend settings that the old and the new config give the root, directly or in files.
fn given_settings(source: &Source<'_>, config: &NewConfig) -> BTreeSet<String> {
    let direct =
        source.root.settings.backend_config.iter().filter_map(|setting| Some(setting.split_once('=')?.0.to_owned()));
    let files = source.root.backend_files().chain(config.files_of(source.root.dir()).map(str::to_owned));
    let files = files.filter(|file| !source.tree.is_var_file(file) || is_backend_file(source.tree, file));
    let in_files = files.filter_map(|file| source.tree.syntax(&file)).flat_map(|settings| &settings.attributes);
    direct.chain(in_files.map(|setting| setting.name.to_string())).collect()
}

/// A `root` block with `…` for what the user has to fill in. It has an environment for each of the root's variable files.
/// `by_scripts` is the block that the team's scripts suggest.
fn draft(source: &Source<'_>, missing: &[&str], by_scripts: Option<&str>) -> String {
    let (dir, mut files) = (source.root.dir(), VarFiles::of(source.tree, source.root.dir()));
    files.outside.clear();
    let of_scripts =
        by_scripts.into_iter().flat_map(str::lines).map(str::trim).filter(|line| line.starts_with("backend_config"));
    let backend_config = match of_scripts.max_by_key(|line| line.matches('…').count()) {
        Some(line) if missing.iter().all(|key| line.contains(&format!("\"{key}="))) || line.contains("….") => {
            line.to_owned()
        }
        _ => file_list_setting("backend_config", &Vec::from_iter(missing.iter().map(|key| format!("{key}=…")))),
    };
    let environments = BTreeSet::from_iter(files.own.iter().filter_map(|file| files.environment_of(file)));
    if environments.is_empty() {
        return root_block(dir, None, &[backend_config]);
    }
    let mut proposal =
        RootBlockProposal::for_states(dir, &files, &Vec::from_iter(environments.iter().map(String::as_str)), &[]);
    proposal.retain_var_files(|file| sets_a_variable_of(source, file));
    let with_workspaces = proposal.to_hcl();
    let as_states = with_workspaces.lines().map(|line| {
        if line.starts_with("    workspace =") { format!("    {backend_config}") } else { line.to_owned() }
    });
    Vec::from_iter(as_states).join("\n")
}
