//! Finds the variable and backend files around a root that the engine loads only when it is told to. Their names show
//! which environment or workspace each file belongs to.

use std::collections::BTreeSet;

use super::kinds::is_auto_var_file;
use super::module::{Dialect, Module};
use super::path;
use super::root::Root;
use super::settings_files::{completes_backend, is_backend_file, is_sample, is_shared_name, strip_kind_words};
use super::tree::Tree;
use crate::hcl::{Attribute, Block};

/// The variable and backend files that may belong to the root in one directory. Every path is relative to the top of
/// the repository.
pub struct VarFiles<'a> {
    tree: &'a Tree,
    dir: &'a str,
    /// The variable files in the root's directory, at any depth.
    pub own: Vec<&'a str>,
    /// The variable files that belong to no directory of configuration, or to such a directory above the root.
    pub outside: Vec<&'a str>,
    /// The variable files in the root's directory that look like samples or test data. They are not in `own`.
    pub samples: Vec<&'a str>,
    /// The backend files in the root's directory, at any depth.
    pub backends: Vec<&'a str>,
    /// The backend files outside the root's directory that could complete its `backend` block.
    pub outside_backends: Vec<&'a str>,
    /// Whether it takes more than one path component to tell the environments apart, as with `dev/eu` and `prod/eu`.
    has_nested_names: bool,
}

/// Which variable file belongs to one workspace or environment.
pub enum VarFileMatch<'a> {
    /// There is no variable file that the workspace could need.
    NoFile,
    /// Exactly this file belongs to the workspace.
    File(&'a str),
    /// The names do not decide the matter. The list holds the files that may belong to the workspace.
    Ambiguous(Vec<&'a str>),
}

impl<'a> VarFiles<'a> {
    pub fn of(tree: &'a Tree, dir: &'a str) -> Self {
        let mut found = Self {
            tree,
            dir,
            own: vec![],
            outside: vec![],
            samples: vec![],
            backends: vec![],
            outside_backends: vec![],
            has_nested_names: false,
        };
        let owners = path::ancestors(dir).map(Some).chain([None]);
        for (file, owner) in owners.flat_map(|owner| tree.settings_files_of(owner).map(move |file| (file, owner))) {
            let is_own = owner == Some(dir);
            if is_auto_var_file(file) && owner == Some(path::parent(file)) {
                continue;
            }
            match (is_backend_file(tree, file), is_own) {
                (false, true) if tree.is_var_file(file) && is_sample(file, owner) => found.samples.push(file),
                _ if is_sample(file, owner) => {}
                (true, true) => found.backends.push(file),
                (true, false) => found.outside_backends.push(file),
                (false, true) if tree.is_var_file(file) => found.own.push(file),
                (false, false) if tree.is_var_file(file) => found.outside.push(file),
                _ => {}
            }
        }
        found.drop_unusable_backends();
        found.has_nested_names =
            [&found.own, &found.backends, &found.outside_backends].iter().any(|files| found.have_repeated_name(files));
        found
    }

    /// Drops the backend files that the root cannot use. An outside file stays only if it sets something that the
    /// `backend` block lacks. If some of those files are named for the root, only they stay.
    fn drop_unusable_backends(&mut self) {
        let (tree, dir) = (self.tree, self.dir);
        if Module::load(tree, dir, Dialect::Either).backend().is_none() {
            self.backends.clear();
        }
        self.outside_backends
            .retain(|file| tree.syntax(file).is_some_and(|settings| completes_backend(tree, dir, settings)));
        let named: Vec<&str> =
            self.outside_backends.iter().copied().filter(|file| self.is_named_for_root(file)).collect();
        if !named.is_empty() {
            self.outside_backends = named;
        }
    }

    /// Whether two different paths among `files` end in the same environment name, as `dev/eu` and `prod/eu` do.
    fn have_repeated_name(&self, files: &[&str]) -> bool {
        let paths: BTreeSet<Vec<&str>> = files.iter().map(|file| self.environment_names_in(file).collect()).collect();
        let innermost: BTreeSet<Option<&&str>> = paths.iter().map(|names| names.first()).collect();
        innermost.len() < paths.len()
    }

    /// Makes one root from `plain` for each of the root's own backend files. The result is empty unless each file names
    /// a different environment.
    pub fn roots_by_backend_file(&self, plain: &Root) -> Vec<Root> {
        let named: Vec<(String, &str)> =
            self.backends.iter().filter_map(|file| Some((self.environment_of(file)?, *file))).collect();
        let names: Vec<&str> = named.iter().map(|(name, _)| name.as_str()).collect();
        let module = Module::load(self.tree, self.dir, Dialect::Either);
        // If all environments share a file, or two files have the same name, the arguments of `init` are not known.
        let is_clear = named.len() == self.backends.len() && BTreeSet::from_iter(&names).len() == names.len();
        let Some((_, block)) = module.backend().filter(|_| is_clear && !named.is_empty()) else { return Vec::new() };
        let mut roots = Vec::new();
        for (name, file) in &named {
            let mut root = plain.clone().in_environment(name);
            root.settings.backend_config.push(path::relative(self.dir, file));
            if let VarFileMatch::File(var_file) = self.var_file_for(name, &names) {
                root.add_var_file(var_file);
            }
            roots.push(root);
        }
        // A `backend` block that already has every setting of the files points to a state of its own.
        let mut settings =
            self.backends.iter().filter_map(|file| self.tree.syntax(file)).flat_map(|file| &file.attributes);
        if !block.attributes.is_empty() && settings.all(|setting| block.attribute(&setting.name).is_some()) {
            roots.push(plain.clone());
        }
        roots
    }

    /// Finds the variable file of the workspace or environment `name`. `names` are all of the root's workspaces or
    /// environments.
    pub fn var_file_for(&self, name: &str, names: &[&str]) -> VarFileMatch<'a> {
        let own_matches: Vec<&str> = self.own.iter().copied().filter(|file| self.is_named_for(file, name)).collect();
        let mut outside = self.outside_files_for_state(name);
        outside.retain(|file| self.adds_variables_to(file, &own_matches));
        match own_matches[..] {
            [] if self.own.is_empty() && outside.is_empty() => VarFileMatch::NoFile,
            [] if outside.is_empty() => VarFileMatch::Ambiguous(self.unmatched_files(names)),
            [file] if outside.is_empty() => {
                let mut shared = self.unmatched_files(names);
                shared.retain(|other| self.is_shared(other) || self.set_disjoint_variables(other, file));
                shared.extend(self.own.iter().filter(|other| self.may_be_base_layer(other, file, name)));
                if shared.is_empty() {
                    VarFileMatch::File(file)
                } else {
                    VarFileMatch::Ambiguous([shared, own_matches].concat())
                }
            }
            _ => VarFileMatch::Ambiguous([outside, own_matches].concat()),
        }
    }

    /// The root's own variable files that are named for none of `names`.
    pub fn unmatched_files(&self, names: &[&str]) -> Vec<&'a str> {
        self.own.iter().copied().filter(|file| !names.iter().any(|name| self.is_named_for(file, name))).collect()
    }

    /// The outside variable files that are named for the root.
    pub fn outside_files_for_root(&self) -> Vec<&'a str> {
        self.outside.iter().copied().filter(|file| self.is_named_for_root(file)).collect()
    }

    /// The outside variable files that are named for the root, or that fit it. A file fits if the root declares every
    /// variable in the file, and at least one of those variables is in no file that `root` already loads.
    pub fn fitting_outside_files(&self, root: &Root) -> Vec<&'a str> {
        let module = Module::load(self.tree, self.dir, Dialect::Either);
        let loaded: Vec<&Block> =
            root.loaded_var_files(self.tree).iter().filter_map(|file| self.tree.syntax(file)).collect();
        let is_declared = |value: &Attribute| !module.blocks_named("variable", &[&value.name]).is_empty();
        let is_new = |value: &Attribute| loaded.iter().all(|file| file.attribute(&value.name).is_none());
        let fits = |values: &Block| values.attributes.iter().all(is_declared) && values.attributes.iter().any(is_new);
        self.outside
            .iter()
            .copied()
            .filter(|file| self.is_named_for_root(file) || self.tree.syntax(file).is_some_and(fits))
            .collect()
    }

    /// The outside variable files that are named for the workspace or environment `name`, and for no other root.
    pub fn outside_files_for_state(&self, name: &str) -> Vec<&'a str> {
        let is_for_any_root =
            |file: &str| self.is_shared(file) || self.environment_of(file).is_some_and(|own| own == name);
        let belongs_to_state =
            |file: &&str| self.is_named_for(file, name) && (self.is_named_for_root(file) || is_for_any_root(file));
        self.outside.iter().copied().filter(belongs_to_state).collect()
    }

    pub fn is_backend(&self, file: &str) -> bool {
        is_backend_file(self.tree, file)
    }

    /// Whether the path of `file` contains the name of the root's directory, as `vars/app.prod.tfvars` does for `app`.
    pub fn is_named_for_root(&self, file: &str) -> bool {
        let name = path::name(self.dir);
        self.dir != "." && self.own_components(file).any(|part| part.split('.').any(|word| word == name))
    }

    /// Whether the path of `file` names the workspace or environment `name`, as `env/prod.tfvars` does for `prod`.
    pub fn is_named_for(&self, file: &str, name: &str) -> bool {
        self.own_components(file).any(|part| part == name || self.environment_part(part) == name)
            || self.environment_of(file).is_some_and(|own| own == name)
    }

    /// The environment that a file's path names: `prod` for `env/prod.tfvars` and `prod/terraform.tfvars`, and
    /// `prod-eu` for `prod/eu.tfvars` where `dev` has an `eu` too.
    pub fn environment_of(&self, file: &str) -> Option<String> {
        if !self.has_nested_names {
            return self.environment_names_in(file).next().map(str::to_owned);
        }
        // Files that set different variables are parts of one environment.
        let mut siblings = self.own.iter().filter(|other| path::parent(other) == path::parent(file));
        let is_one_of_several_parts =
            siblings.any(|other| !self.is_named_as_shared(other) && self.set_disjoint_variables(other, file));
        let mut names: Vec<&str> =
            self.environment_names_in(if is_one_of_several_parts { path::parent(file) } else { file }).collect();
        names.reverse();
        if names.is_empty() { None } else { Some(names.join("-")) }
    }

    /// Whether the path of `file` suggests that several environments use it, as with `common.tfvars`.
    pub fn is_shared(&self, file: &str) -> bool {
        self.is_named_as_shared(file) || self.environment_of(file).is_none()
    }

    fn is_named_as_shared(&self, file: &str) -> bool {
        is_shared_name(strip_kind_words(path::name(file)))
    }

    /// The words in the path of `file` that can name an environment, innermost first.
    fn environment_names_in<'f>(&self, file: &'f str) -> impl Iterator<Item = &'f str> {
        self.own_components(file)
            .map(|part| self.environment_part(part))
            .filter(|name| !name.is_empty() && !is_shared_name(name))
    }

    /// The components of the path of `file` that are not shared with the root's own path, innermost first.
    fn own_components<'f>(&self, file: &'f str) -> impl Iterator<Item = &'f str> {
        path::ancestors(file).take_while(|above| !path::is_within(self.dir, above)).map(path::name)
    }

    /// The piece of a path component that can name an environment. The root's own name cannot, so it gives `""`.
    fn environment_part<'f>(&self, part: &'f str) -> &'f str {
        if strip_kind_words(part) == path::name(self.dir) { "" } else { strip_kind_words(part) }
    }

    /// Whether `file` may set a variable of the root that none of `others` sets.
    fn adds_variables_to(&self, file: &str, others: &[&str]) -> bool {
        let Some(values) = self.tree.syntax(file) else { return true };
        let module = Module::load(self.tree, self.dir, Dialect::Either);
        let is_set = |name: &str| {
            others.iter().filter_map(|other| self.tree.syntax(other)).any(|other| other.attribute(name).is_some())
        };
        values
            .attributes
            .iter()
            .any(|value| !module.blocks_named("variable", &[&value.name]).is_empty() && !is_set(&value.name))
    }

    /// Whether `other` may be loaded underneath `file`, which is the variable file of `name`. For example, `prod-dr`
    /// may also need `prod.tfvars` if `prod-dr.tfvars` leaves some of those variables out.
    fn may_be_base_layer(&self, other: &str, file: &str, name: &str) -> bool {
        let rest = self.environment_of(other).and_then(|start| name.strip_prefix(&start).map(str::to_owned));
        let (Some(other), Some(file)) = (self.tree.syntax(other), self.tree.syntax(file)) else { return false };
        rest.is_some_and(|rest| rest.starts_with(['-', '_', '.']))
            && other.attributes.iter().any(|variable| file.attribute(&variable.name).is_none())
    }

    /// Whether both files set variables, but none in common. Such files are probably parts of one environment, because
    /// the files of two environments would overlap.
    pub fn set_disjoint_variables(&self, one: &str, other: &str) -> bool {
        let (Some(one), Some(other)) = (self.tree.syntax(one), self.tree.syntax(other)) else { return false };
        let overlap = one.attributes.iter().any(|variable| other.attribute(&variable.name).is_some());
        !one.attributes.is_empty() && !other.attributes.is_empty() && !overlap
    }
}
