//! The variable and backend files around a root that an engine loads only when told, and which go together.

use std::collections::BTreeSet;

use super::kinds::{is_automatic, is_values};
use super::module::{Dialect, Module};
use super::path;
use super::root::Root;
use super::settings_files::{completes_backend, is_backend_file, is_sample, is_shared_name, telling};
use super::syntax::{Attribute, Block};
use super::tree::Tree;

/// Every path is from the top of the repository.
pub struct Environments<'a> {
    tree: &'a Tree,
    dir: &'a str,
    /// Variable files in the root's directory, at any depth.
    pub own: Vec<&'a str>,
    /// Those that lie in no root, or in one above this.
    pub outside: Vec<&'a str>,
    /// Its own that look like a sample or a test's.
    pub samples: Vec<&'a str>,
    pub backends: Vec<&'a str>,
    pub outside_backends: Vec<&'a str>,
    /// It takes more than one name of a path to tell its environments apart.
    has_levels: bool,
}

pub enum Pairing<'a> {
    /// There is none that it could need.
    NoFile,
    File(&'a str),
    /// With those that may belong to it.
    Unclear(Vec<&'a str>),
}

impl<'a> Environments<'a> {
    pub fn of(tree: &'a Tree, dir: &'a str) -> Self {
        let mut found = Self {
            tree,
            dir,
            own: vec![],
            outside: vec![],
            samples: vec![],
            backends: vec![],
            outside_backends: vec![],
            has_levels: false,
        };
        let owners = path::ancestors(dir).map(Some).chain([None]);
        for (file, owner) in owners.flat_map(|owner| tree.settings_files_of(owner).map(move |file| (file, owner))) {
            let is_own = owner == Some(dir);
            if is_automatic(file) && owner == Some(path::parent(file)) {
                continue;
            }
            match (is_backend_file(tree, file), is_own) {
                (false, true) if is_values(file) && is_sample(file, owner) => found.samples.push(file),
                _ if is_sample(file, owner) => {}
                (true, true) => found.backends.push(file),
                (true, false) => found.outside_backends.push(file),
                (false, true) if is_values(file) => found.own.push(file),
                (false, false) if is_values(file) => found.outside.push(file),
                _ => {}
            }
        }
        found.narrow_backends();
        found.has_levels =
            [&found.own, &found.backends, &found.outside_backends].iter().any(|files| found.repeat_a_name(files));
        found
    }

    /// Of those outside, it keeps the ones that have what the root's own block lacks, and of them any that bear its name.
    fn narrow_backends(&mut self) {
        let (tree, dir) = (self.tree, self.dir);
        if Module::load(tree, dir, Dialect::Either).backend().is_none() {
            self.backends.clear();
        }
        self.outside_backends
            .retain(|file| tree.syntax(file).is_some_and(|settings| completes_backend(tree, dir, settings)));
        let named: Vec<&str> = self.outside_backends.iter().copied().filter(|file| self.names_the_root(file)).collect();
        if !named.is_empty() {
            self.outside_backends = named;
        }
    }

    /// As `dev/eu` and `prod/eu` do.
    fn repeat_a_name(&self, files: &[&str]) -> bool {
        let paths: BTreeSet<Vec<&str>> = files.iter().map(|file| self.names_in(file).collect()).collect();
        let innermost: BTreeSet<Option<&&str>> = paths.iter().map(|names| names.first()).collect();
        innermost.len() < paths.len()
    }

    /// One root for each backend file that has a name. Empty where the root has no such files.
    pub fn by_backend(&self, plain: &Root) -> Vec<Root> {
        let named: Vec<(String, &str)> =
            self.backends.iter().filter_map(|file| Some((self.name_of(file)?, *file))).collect();
        let names: Vec<&str> = named.iter().map(|(name, _)| name.as_str()).collect();
        let module = Module::load(self.tree, self.dir, Dialect::Either);
        // With a file that all share, or two of one name, it is not known what `init` is given.
        let is_clear = named.len() == self.backends.len() && BTreeSet::from_iter(&names).len() == names.len();
        let Some((_, block)) = module.backend().filter(|_| is_clear && !named.is_empty()) else { return Vec::new() };
        let mut roots = Vec::new();
        for (name, file) in &named {
            let mut root = plain.clone().in_environment(name);
            root.backend_config.push(path::relative(self.dir, file));
            if let Pairing::File(values) = self.pair(name, &names) {
                root.load(values);
            }
            roots.push(root);
        }
        // A block that needs none of the files has a state of its own.
        let mut settings =
            self.backends.iter().filter_map(|file| self.tree.syntax(file)).flat_map(|file| &file.attributes);
        if !block.attributes.is_empty() && settings.all(|setting| block.attribute(&setting.name).is_some()) {
            roots.push(plain.clone());
        }
        roots
    }

    /// The variable file of the state called `name`, among states called `names`.
    pub fn pair(&self, name: &str, names: &[&str]) -> Pairing<'a> {
        let bearing: Vec<&str> = self.own.iter().copied().filter(|file| self.bears(file, name)).collect();
        let mut outside = self.outside_files_of(name);
        outside.retain(|file| self.adds_to(file, &bearing));
        match bearing[..] {
            [] if self.own.is_empty() && outside.is_empty() => Pairing::NoFile,
            [] if outside.is_empty() => Pairing::Unclear(self.left_over(names)),
            [file] if outside.is_empty() => {
                let mut shared = self.left_over(names);
                shared.retain(|other| self.is_shared(other) || self.sets_other_variables(other, file));
                shared.extend(self.own.iter().filter(|other| self.may_lie_under(other, file, name)));
                if shared.is_empty() { Pairing::File(file) } else { Pairing::Unclear([shared, bearing].concat()) }
            }
            _ => Pairing::Unclear([outside, bearing].concat()),
        }
    }

    /// The root's own files that bear none of `names`.
    pub fn left_over(&self, names: &[&str]) -> Vec<&'a str> {
        self.own.iter().copied().filter(|file| !names.iter().any(|name| self.bears(file, name))).collect()
    }

    /// Those that bear the root's name.
    pub fn outside_files(&self) -> Vec<&'a str> {
        self.outside.iter().copied().filter(|file| self.names_the_root(file)).collect()
    }

    /// Those that bear the root's name, or that set only variables of `root`, and one that it has no file for.
    pub fn fitting_outside_files(&self, root: &Root) -> Vec<&'a str> {
        let module = Module::load(self.tree, self.dir, Dialect::Either);
        let loaded: Vec<&Block> =
            root.value_files(self.tree).iter().filter_map(|file| self.tree.syntax(file)).collect();
        let is_declared = |value: &Attribute| !module.named("variable", &[&value.name]).is_empty();
        let is_new = |value: &Attribute| loaded.iter().all(|file| file.attribute(&value.name).is_none());
        let fits = |values: &Block| values.attributes.iter().all(is_declared) && values.attributes.iter().any(is_new);
        self.outside
            .iter()
            .copied()
            .filter(|file| self.names_the_root(file) || self.tree.syntax(file).is_some_and(fits))
            .collect()
    }

    /// Those that bear the state's name, and no other root's.
    pub fn outside_files_of(&self, name: &str) -> Vec<&'a str> {
        let is_for_any_root = |file: &str| self.is_shared(file) || self.name_of(file).is_some_and(|own| own == name);
        let is_its = |file: &&str| self.bears(file, name) && (self.names_the_root(file) || is_for_any_root(file));
        self.outside.iter().copied().filter(is_its).collect()
    }

    pub fn is_backend(&self, file: &str) -> bool {
        is_backend_file(self.tree, file)
    }

    pub fn names_the_root(&self, file: &str) -> bool {
        let name = path::name(self.dir);
        self.dir != "." && self.parts(file).any(|part| part.split('.').any(|word| word == name))
    }

    pub fn bears(&self, file: &str, name: &str) -> bool {
        self.parts(file).any(|part| part == name || self.telling(part) == name)
            || self.name_of(file).is_some_and(|own| own == name)
    }

    /// The environment that a file's path names: `prod` for `env/prod.tfvars` and `prod/terraform.tfvars`, and
    /// `prod-eu` for `prod/eu.tfvars` where `dev` has an `eu` too.
    pub fn name_of(&self, file: &str) -> Option<String> {
        if !self.has_levels {
            return self.names_in(file).next().map(str::to_owned);
        }
        // Files that set different variables are parts of one environment.
        let mut siblings = self.own.iter().filter(|other| path::parent(other) == path::parent(file));
        let is_part = siblings.any(|other| !self.is_named_as_shared(other) && self.sets_other_variables(other, file));
        let mut names: Vec<&str> = self.names_in(if is_part { path::parent(file) } else { file }).collect();
        names.reverse();
        if names.is_empty() { None } else { Some(names.join("-")) }
    }

    /// By its name, it is for several environments.
    pub fn is_shared(&self, file: &str) -> bool {
        self.is_named_as_shared(file) || self.name_of(file).is_none()
    }

    fn is_named_as_shared(&self, file: &str) -> bool {
        is_shared_name(telling(path::name(file)))
    }

    /// Those of its `parts` that can name an environment.
    fn names_in<'f>(&self, file: &'f str) -> impl Iterator<Item = &'f str> {
        self.parts(file).map(|part| self.telling(part)).filter(|name| !name.is_empty() && !is_shared_name(name))
    }

    /// The names in its path that the root's own path lacks, the file's first.
    fn parts<'f>(&self, file: &'f str) -> impl Iterator<Item = &'f str> {
        path::ancestors(file).take_while(|above| !path::is_within(self.dir, above)).map(path::name)
    }

    /// The root's own name says nothing of an environment either.
    fn telling<'f>(&self, part: &'f str) -> &'f str {
        if telling(part) == path::name(self.dir) { "" } else { telling(part) }
    }

    /// Whether it may set a variable of the root that `others` do not.
    fn adds_to(&self, file: &str, others: &[&str]) -> bool {
        let Some(values) = self.tree.syntax(file) else { return true };
        let module = Module::load(self.tree, self.dir, Dialect::Either);
        let is_set = |name: &str| {
            others.iter().filter_map(|other| self.tree.syntax(other)).any(|other| other.attribute(name).is_some())
        };
        values
            .attributes
            .iter()
            .any(|value| !module.named("variable", &[&value.name]).is_empty() && !is_set(&value.name))
    }

    /// As `prod.tfvars` may for `prod-dr`, if that one's own `file` leaves some of its variables out.
    fn may_lie_under(&self, other: &str, file: &str, name: &str) -> bool {
        let rest = self.name_of(other).and_then(|start| name.strip_prefix(&start).map(str::to_owned));
        let (Some(other), Some(file)) = (self.tree.syntax(other), self.tree.syntax(file)) else { return false };
        rest.is_some_and(|rest| rest.starts_with(['-', '_', '.']))
            && other.attributes.iter().any(|variable| file.attribute(&variable.name).is_none())
    }

    /// Another environment's file would set some of the same.
    fn sets_other_variables(&self, one: &str, other: &str) -> bool {
        let (Some(one), Some(other)) = (self.tree.syntax(one), self.tree.syntax(other)) else { return false };
        let overlap = one.attributes.iter().any(|variable| other.attribute(&variable.name).is_some());
        !one.attributes.is_empty() && !other.attributes.is_empty() && !overlap
    }
}
