//! Finds the directories of a repository that are roots, as opposed to modules, examples and templates.

use std::collections::{BTreeMap, BTreeSet};

use super::calls::called_dirs;
use super::kinds::{
    JSON_UNIT_FILE, STACK_FILE, UNIT_FILE, generating_stack, is_cache, is_configuration, is_stack_file, is_state_file,
    is_var_file,
};
use super::module::{Dialect, Module};
use super::terragrunt::Unit;
use super::tree::Tree;
use super::{path, stack};
use crate::hcl::Block;

/// Names of directories that usually hold modules for others to call.
const LIBRARY_DIRS: [&str; 6] = ["modules", "_modules", "vendor", "vendored", "third_party", "wrappers"];
/// Names of directories that usually hold the templates of Terragrunt stacks.
const CATALOG_DIRS: [&str; 5] = ["blueprints", "catalog", "template", "templates", "units"];
/// Names of the directories that a published module comes with.
const MODULE_EXTRA_DIRS: [&str; 6] = ["example", "examples", "fixtures", "test", "tests", "wrappers"];
/// Names of directories that usually hold files which several environments link to.
const SHARED_DIRS: [&str; 6] = ["base", "common", "global", "shared", "template", "templates"];
/// The directory that holds the templates of `terragrunt scaffold`, which are not yet valid HCL.
const SCAFFOLD_DIR: &str = ".boilerplate";

/// The directories that are roots judging by their own files, whatever plangate's config says.
pub fn discover(tree: &Tree) -> BTreeSet<String> {
    let modules: Vec<Module<'_>> = tree.module_dirs().map(|dir| Module::load(tree, dir, Dialect::Either)).collect();
    let unit_dirs = tree
        .files()
        .filter(|file| [UNIT_FILE, JSON_UNIT_FILE].contains(&path::name(file)) && !is_cache(file))
        .map(path::parent);
    let units: Vec<(&str, Unit<'_>)> = unit_dirs.map(|dir| (dir, Unit::read(tree, dir))).collect();
    let uses = DirectoryUses::new(tree, &modules, &units);

    let included: BTreeSet<&str> = units.iter().flat_map(|(_, unit)| &unit.includes).map(String::as_str).collect();
    let is_unit = |(dir, unit): &&(&str, Unit<'_>)| {
        let has_something_to_plan =
            unit.has_source || unit.is_opaque || !tree.module_files(dir).is_empty() || !unit.includes.is_empty();
        has_something_to_plan && !included.contains(path::join(dir, UNIT_FILE).as_str())
    };
    let roots = modules.iter().filter(|module| uses.is_root(module)).map(|module| module.dir.clone());
    let mut found: BTreeSet<String> =
        roots.chain(units.iter().filter(is_unit).map(|(dir, _)| (*dir).to_owned())).collect();
    replace_units_with_their_stacks(tree, &mut found);
    found.retain(|dir| !dir.split('/').any(|name| name == SCAFFOLD_DIR));
    found
}

/// Adds each Terragrunt stack to `roots`, in place of the units that the stack generates. Also removes the templates
/// that stacks copy, because a template has no state.
fn replace_units_with_their_stacks(tree: &Tree, roots: &mut BTreeSet<String>) {
    let stack_files = tree.files().filter(|file| path::name(file) == STACK_FILE && !is_cache(file));
    let stacks: Vec<&str> = stack_files.map(path::parent).filter(|dir| tree.is_stack(dir)).collect();
    let templates: BTreeSet<String> = stacks.iter().flat_map(|dir| stack::templates(tree, dir)).collect();
    roots.extend(stacks.into_iter().map(str::to_owned));
    roots.retain(|dir| {
        let is_generated = generating_stack(dir).is_some_and(|stack| tree.is_stack(stack));
        let has_state = || tree.exists(&path::join(dir, "terraform.tfstate"));
        let needs_values = [UNIT_FILE, STACK_FILE].iter().any(|name| stack::needs_values(tree, &path::join(dir, name)));
        let is_template = needs_values || (templates.contains(dir) && !may_be_applied_in_place(tree, dir));
        !is_generated && (!is_template || has_state())
    });
}

/// Whether a stack's template may also be applied in its own directory. A team that is adopting stacks can use a live
/// unit as a template.
fn may_be_applied_in_place(tree: &Tree, dir: &str) -> bool {
    let is_in_catalog = dir.split('/').any(|name| CATALOG_DIRS.contains(&name) || name.starts_with('_'));
    if is_in_catalog || is_in_library(dir) {
        return false;
    }
    if tree.is_stack(dir) {
        return path::name(path::parent(dir)) != "stacks";
    }
    let sets_backend = |file: &Block| file.blocks("remote_state").chain(file.blocks("generate")).next().is_some();
    Unit::read(tree, dir).files.iter().any(|(_, file)| sets_backend(file))
        || Module::load(tree, dir, Dialect::Either).backend().is_some()
}

/// Each file of Terraform Stacks, paired with the directory of each local module that the file deploys.
pub fn stack_modules(tree: &Tree) -> Vec<(&str, String)> {
    let mut modules = Vec::new();
    for file in tree.settings_files().filter(|file| is_stack_file(file)) {
        let components = tree.syntax(file).into_iter().flat_map(|syntax| syntax.blocks("component"));
        let sources =
            components.filter_map(|component| component.text("source")).filter(|source| source.starts_with('.'));
        modules.extend(sources.map(|source| (file, tree.real_path(&path::join(path::parent(file), source)))));
    }
    modules
}

/// How each directory of configuration is used by the others.
struct DirectoryUses<'a> {
    tree: &'a Tree,
    /// The directories that call each local module, keyed by the module's directory.
    callers: BTreeMap<String, Vec<&'a str>>,
    /// The directories that a Terragrunt unit or a Terraform Stacks component has as its `source`.
    sourced: BTreeSet<String>,
    /// The directories that have a configuration file which is a symbolic link, keyed by the link's target.
    linkers: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> DirectoryUses<'a> {
    fn new(tree: &'a Tree, modules: &'a [Module<'a>], units: &[(&str, Unit<'_>)]) -> Self {
        let mut uses = Self { tree, callers: BTreeMap::new(), sourced: BTreeSet::new(), linkers: BTreeMap::new() };
        for module in modules {
            for dir in module.blocks("module").flat_map(|(_, call)| called_dirs(tree, module, call)) {
                uses.callers.entry(tree.real_path(&dir)).or_default().push(&module.dir);
            }
        }
        uses.sourced.extend(units.iter().filter_map(|(_, unit)| unit.module.as_ref()).map(|dir| tree.real_path(dir)));
        uses.sourced.extend(stack_modules(tree).into_iter().map(|(_, dir)| dir));
        for (link, target) in tree.links_under(".").filter(|(link, _)| is_configuration(link)) {
            uses.linkers.entry(target).or_default().push(path::parent(link));
        }
        uses
    }

    /// Whether `module` is a root that the engine plans directly. Terragrunt units are judged separately.
    fn is_root(&self, module: &Module<'_>) -> bool {
        let (tree, dir) = (self.tree, module.dir.as_str());
        if tree.is_unit(dir) {
            return false;
        }
        if self.has_file_in(dir, is_state_file) || tree.exists(&path::join(dir, "terraform.tfstate.d")) {
            return true;
        }
        if self.sourced.contains(dir) || self.is_only_linked_to(module) {
            return false;
        }
        if module.backend().is_some() {
            return true;
        }
        let stands_alone = || module.blocks("provider").next().is_some() || self.has_file_in(dir, is_var_file);
        !self.callers.contains_key(dir) && !self.is_example_or_test(dir) && (!is_in_library(dir) || stands_alone())
    }

    /// Whether a file directly in `dir` passes `test`.
    fn has_file_in(&self, dir: &str, test: fn(&str) -> bool) -> bool {
        self.tree.files_under(dir).any(|file| path::parent(file) == dir && test(file))
    }

    /// Whether the module's files are planned only in the directories that link to them. Links alone do not prove this,
    /// because one environment can also lend its files to another.
    fn is_only_linked_to(&self, module: &Module<'_>) -> bool {
        let (dir, name) = (module.dir.as_str(), path::name(&module.dir));
        let linkers: Option<Vec<_>> =
            self.tree.module_files(dir).iter().map(|file| self.linkers.get(file.as_str())).collect();
        let Some(linkers) = linkers else {
            // Some file has no link. The directory may still be shared, with a new file that is not linked yet.
            let is_linked = |file: &str| self.linkers.contains_key(file);
            let has_linked_file = self.tree.module_files(dir).iter().any(|file| is_linked(file));
            let has_unlinked_resources =
                module.blocks("resource").chain(module.blocks("module")).any(|(file, _)| !is_linked(file));
            let has_own_state = module.backend().is_some_and(|(file, _)| has_unlinked_resources || !is_linked(file));
            let stands_alone = has_own_state || self.has_file_in(dir, is_var_file);
            return has_linked_file && matches!(name, "shared" | "_shared" | "_common") && !stands_alone;
        };
        let is_linked_from_sibling =
            linkers.into_iter().flatten().any(|linker| path::parent(linker) == path::parent(dir));
        let is_environment =
            is_linked_from_sibling && dir != "." && !SHARED_DIRS.contains(&name) && !name.starts_with('_');
        let has_own_backend =
            module.backend().is_some_and(|(_, backend)| !backend.attributes.is_empty() || !backend.blocks.is_empty());
        let is_planned_itself =
            module.has_resources() && (is_environment || has_own_backend || self.has_file_in(dir, is_var_file));
        !is_planned_itself
    }

    /// Whether `dir` is an example or a test of a module that the repository keeps for others to call, or is a test's
    /// helper.
    fn is_example_or_test(&self, dir: &str) -> bool {
        let mut extras = path::ancestors(dir).filter(|above| MODULE_EXTRA_DIRS.contains(&path::name(above)));
        let has_tests =
            |dir: &str| self.has_file_in(dir, |file| file.ends_with(".tftest.hcl") || file.ends_with(".tofutest.hcl"));
        let belongs_to_a_module =
            |extra: &str| is_in_library(path::parent(extra)) || self.is_called_from_outside(path::parent(extra));
        extras.any(|extra| belongs_to_a_module(extra) || (extra != dir && has_tests(extra)))
    }

    /// Whether a module outside `package` calls `package` or a module under `package/modules`.
    fn is_called_from_outside(&self, package: &str) -> bool {
        let submodules = path::join(package, "modules");
        let mut calls =
            self.callers.iter().filter(|(called, _)| *called == package || path::is_within(called, &submodules));
        calls.any(|(_, callers)| callers.iter().any(|caller| !path::is_within(caller, package)))
    }
}

fn is_in_library(dir: &str) -> bool {
    dir.split('/').any(|name| LIBRARY_DIRS.contains(&name))
}
