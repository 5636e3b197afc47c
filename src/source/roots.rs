//! Tells the roots of a repository from its modules.

use std::collections::{BTreeMap, BTreeSet};

use globset::GlobSet;

use super::module::{Dialect, Module};
use super::path;
use super::terragrunt::Unit;
use super::tree::{Tree, UNIT_FILE, is_cache, is_state};

/// One thing to plan: a directory, with the settings of one of its environments.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Root {
    pub name: String,
    pub dir: String,
    pub workspace: Option<String>,
    /// Relative to `dir`.
    pub var_files: Vec<String>,
    /// Each is `key=value`, or a file relative to `dir`.
    pub backend_config: Vec<String>,
    pub engine: Option<String>,
    /// Files that the engine is told of by `TF_CLI_ARGS`, relative to `dir`.
    pub implied_files: Vec<String>,
}

impl Root {
    pub fn plain(dir: &str) -> Self {
        Self { name: dir.to_owned(), dir: dir.to_owned(), ..Self::default() }
    }

    pub fn backend_files(&self) -> impl Iterator<Item = String> {
        self.backend_config
            .iter()
            .filter(|setting| !setting.contains('='))
            .chain(self.implied_files.iter().filter(|file| !file.contains(".tfvars")))
            .map(|file| path::join(&self.dir, file))
    }

    /// The files that its settings name.
    pub fn files(&self) -> impl Iterator<Item = String> {
        self.var_files
            .iter()
            .chain(&self.implied_files)
            .map(|file| path::join(&self.dir, file))
            .chain(self.backend_files())
    }
}

/// What the config file says about roots.
#[derive(Debug, Default)]
pub struct Selection {
    pub include: GlobSet,
    pub exclude: GlobSet,
    pub configured: Vec<Root>,
}

impl Selection {
    /// The environments of `dir`; one plain root where none is configured.
    pub fn roots_in(&self, dir: &str) -> Vec<Root> {
        let configured: Vec<Root> = self.configured.iter().filter(|root| root.dir == dir).cloned().collect();
        if configured.is_empty() { vec![Root::plain(dir)] } else { configured }
    }

    pub fn admits(&self, dir: &str) -> bool {
        let listed =
            |globs: &GlobSet| path::ancestors(dir).any(|dir| globs.is_match(dir) || globs.is_match(format!("{dir}/")));
        (self.include.is_empty() || listed(&self.include)) && !listed(&self.exclude)
    }
}

/// Every root, by name.
pub fn discover(tree: &Tree, selection: &Selection) -> BTreeMap<String, Root> {
    let modules: Vec<Module<'_>> = tree.module_dirs().map(|dir| Module::load(tree, dir, Dialect::Either)).collect();
    let unit_dirs = tree.files().filter(|file| path::name(file) == UNIT_FILE && !is_cache(file)).map(path::parent);
    let units: Vec<(&str, Unit<'_>)> = unit_dirs.map(|dir| (dir, Unit::read(tree, dir))).collect();

    let calls =
        modules.iter().flat_map(|module| module.blocks("module").filter_map(|(_, call)| module.local_source(call)));
    let called: BTreeSet<String> = calls.map(|dir| tree.real(&dir)).collect();
    let sourced: BTreeSet<String> =
        units.iter().filter_map(|(_, unit)| unit.module.as_ref()).map(|dir| tree.real(dir)).collect();
    let included: BTreeSet<&str> = units.iter().flat_map(|(_, unit)| &unit.includes).map(String::as_str).collect();
    // Its files are linked into other directories, and are planned there.
    let links = tree.links_under(".").filter(|(link, _)| super::tree::is_configuration(link));
    let shared: BTreeSet<&str> = links.map(|(_, target)| target.as_str()).collect();

    let is_root = |module: &&Module<'_>| {
        let dir = module.dir.as_str();
        let beside = |test: fn(&str) -> bool| tree.files_under(dir).any(|file| path::parent(file) == dir && test(file));
        let has_state = beside(is_state) || tree.exists(&path::join(dir, "terraform.tfstate.d"));
        let only_shared = tree.module_files(dir).iter().all(|file| shared.contains(file.as_str()));
        let stands_alone = || module.blocks("provider").next().is_some() || beside(|file| file.contains(".tfvars"));
        let in_library = dir.split('/').any(|name| matches!(name, "modules" | "_modules"));
        let used_by_others = sourced.contains(dir) || only_shared;
        !tree.is_unit(dir)
            && (has_state
                || (!used_by_others
                    && (module.backend().is_some() || (!called.contains(dir) && (!in_library || stands_alone())))))
    };
    let is_unit = |(dir, unit): &&(&str, Unit<'_>)| {
        let plans =
            unit.has_source || unit.is_opaque || !tree.module_files(dir).is_empty() || !unit.includes.is_empty();
        plans && !included.contains(path::join(dir, UNIT_FILE).as_str())
    };
    let found = modules
        .iter()
        .filter(is_root)
        .map(|module| module.dir.as_str())
        .chain(units.iter().filter(is_unit).map(|(dir, _)| *dir));
    let configured = selection.configured.iter().map(|root| root.dir.as_str()).filter(|dir| tree.is_plannable(dir));
    let dirs = found.filter(|dir| selection.admits(dir)).chain(configured);
    dirs.flat_map(|dir| selection.roots_in(dir)).map(|root| (root.name.clone(), root)).collect()
}
