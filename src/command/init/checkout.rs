//! Works out what the checkout has to include for the roots, and which modules the job may not be able to get.

use std::collections::BTreeSet;

use anyhow::Result;

use super::estate::Estate;
use super::remarks::{Remarks, for_each_fact, names};
use crate::source::{GitSource, Source, path};

/// The YAML of the further inputs for actions/checkout.
pub fn inputs(estate: &Estate<'_>, remarks: &mut Remarks) -> Result<String> {
    let mut inputs = String::new();
    let submodules = submodules(estate)?;
    let needed =
        Vec::from_iter(submodules.iter().filter(|dir| estate.roots.iter().any(|source| uses_dir(source, dir))));
    if !needed.is_empty() {
        inputs += "          submodules: recursive\n";
        inputs += "          fetch-depth: 0 # so that each submodule also has the commit that the base branch uses\n";
        remarks.to_check.push(format!(
            "The workflow checks out submodules, because the roots use {}. The workflow's own token cannot read another private repository. For such a submodule, give actions/checkout a `token` that can.",
            names(needed)
        ));
    }
    let is_read = |file: &String| estate.roots.iter().any(|source| source.inputs.may_need(file));
    if estate.repo.lfs_files()?.iter().any(is_read) {
        inputs += "          lfs: true\n";
    }

    let is_in_a_submodule = |dir: &str| submodules.iter().any(|submodule| path::is_within(dir, submodule));
    let missing = estate.roots.iter().filter_map(|source| {
        let dirs =
            BTreeSet::from_iter(called_dirs(source).filter(|dir| !source.tree.exists(dir) && !is_in_a_submodule(dir)));
        (!dirs.is_empty() && source.root.settings.prepare.is_empty()).then(|| (dirs, source.root.dir()))
    });
    remarks.to_do.extend(for_each_fact(missing, |dirs, roots| {
        format!(
            "git does not have the modules {}, which are called in {roots}. Put the command that fetches them under `prepare`, in a `root` block of `.plangate.hcl`.",
            names(dirs)
        )
    }));
    remarks.to_check.extend(private_modules(estate));
    Ok(inputs)
}

/// The directories of the submodules, whether or not they are checked out.
fn submodules(estate: &Estate<'_>) -> Result<BTreeSet<String>> {
    let settings = estate.repo.read(estate.listing, ".gitmodules")?.unwrap_or_default();
    let settings = String::from_utf8_lossy(&settings);
    let paths = settings.lines().filter_map(|line| line.split_once('=')).filter(|(key, _)| key.trim() == "path");
    Ok(paths.map(|(_, dir)| path::join(".", dir.trim().trim_matches('"'))).collect())
}

/// Whether the root lies in `dir`, or calls or reads something there.
fn uses_dir(source: &Source<'_>, dir: &str) -> bool {
    let named =
        source.inputs.paths().chain(source.inputs.paths_not_in_git.iter().map(String::as_str)).map(str::to_owned);
    named.chain(called_dirs(source)).any(|used| path::is_within(&used, dir))
}

/// The directories of the local modules that the root calls, at any depth.
fn called_dirs<'s>(source: &'s Source<'_>) -> impl Iterator<Item = String> + 's {
    source.modules.iter().flat_map(|module| module.blocks("module").filter_map(|(_, call)| module.local_source(call)))
}

/// The remarks on modules from other git repositories, which the job can fetch only if they are public.
fn private_modules(estate: &Estate<'_>) -> Vec<String> {
    let sources = BTreeSet::from_iter(estate.roots.iter().flat_map(|source| &source.inputs.git_sources));
    let foreign =
        sources.into_iter().filter(|source| estate.tree.own_repository.dir_on_target_branch(source).is_none());
    let (mut over_ssh, mut over_https) = (BTreeSet::new(), BTreeSet::new());
    for source in foreign {
        let Some(owner) = GitSource::parse(source).map(|source| host_and_owner(source.url)) else {
            continue;
        };
        let is_ssh = source.contains("ssh://") || source.trim_start_matches("git::").starts_with("git@");
        if is_ssh {
            over_ssh.insert(owner)
        } else {
            over_https.insert(owner)
        };
    }
    let see = "see \"Private modules\" in plangate's docs/setups.md";
    let mut remarks = Vec::new();
    if !over_ssh.is_empty() {
        remarks.push(format!(
            "Modules come from {} over SSH, and a runner has no SSH key. Give the job a key or a token ({see}).",
            names(over_ssh)
        ));
    }
    if !over_https.is_empty() {
        remarks.push(format!("Modules come from git repositories under {}. If one of those is private, the job needs a token for it ({see}).", names(over_https)));
    }
    remarks
}

/// The start of a repository's address, such as `github.com/acme`. It has neither a scheme nor credentials.
fn host_and_owner(url: &str) -> String {
    let without_scheme = url.split_once("://").map_or(url, |(_, rest)| rest);
    path::parent(&without_scheme.rsplit('@').next().unwrap_or_default().replace(':', "/")).to_owned()
}
