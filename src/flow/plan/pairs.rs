//! Matches the variable files of one side of a root to the workspaces that they are for.

use crate::host::engine::Workspace;
use crate::judge::{Missing, Unpaired};
use crate::source::{DEFAULT_WORKSPACE, Environments, Pairing, Proposal, Root, Source, Tree};

/// Decides which variable file belongs to a workspace, such as `prod.tfvars` to `prod`.
pub struct Pairs<'s> {
    pub tree: &'s Tree,
    pub root: &'s Root,
    files: Environments<'s>,
    /// The names of all the states in the root's directory.
    names: Vec<String>,
    /// The config's variable files that are one environment's, though it names no workspace for them.
    pub chosen: Vec<&'s str>,
}

impl<'s> Pairs<'s> {
    pub fn new(source: &'s Source<'s>, found: &[Workspace]) -> Self {
        let (tree, root) = (source.tree, &source.root);
        let mut files = Environments::of(tree, &root.dir);
        // Unless the default workspace is in use, a `default.tfvars` holds every workspace's defaults.
        let in_use = found.iter().filter(|workspace| workspace.has_state || workspace.name != DEFAULT_WORKSPACE);
        let mut names: Vec<String> = in_use.map(|workspace| workspace.name.clone()).collect();
        match root.environment() {
            Some(_) => names.extend(files.backends.iter().filter_map(|file| files.name_of(file))),
            None if found.is_empty() => names.push(DEFAULT_WORKSPACE.into()),
            None => {}
        }
        let lacks_file = |name: &String| names.contains(name) && !files.own.iter().any(|file| files.bears(file, name));
        let is_real = |file: &&str| files.name_of(file).is_some_and(|name| lacks_file(&name));
        let real_samples: Vec<&str> = files.samples.iter().copied().filter(is_real).collect();
        files.own.extend(real_samples);

        let is_named = |file: &str| root.files().any(|named| named == file);
        let mut chosen = [files.own.clone(), files.outside.clone()].concat();
        chosen.retain(|file| root.environment().is_none() && is_named(file) && !files.is_shared(file));
        let is_settled = |file: &str| if is_named(file) { files.is_shared(file) } else { source.inputs.opens(file) };
        let [own, outside] =
            [&files.own, &files.outside].map(|files| files.iter().copied().filter(|file| !is_settled(file)).collect());
        (files.own, files.outside) = (own, outside);
        Self { tree, root, files, names, chosen }
    }

    fn own_files(&self) -> impl Iterator<Item = &'s str> {
        self.files.own.iter().copied()
    }

    pub fn pair(&self, workspace: &str) -> Pairing<'s> {
        let names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        let pair = |name| self.files.pair(name, &names);
        let has_file = |name| self.own_files().any(|file| self.files.bears(file, name));
        match (self.root.environment(), workspace) {
            (None, DEFAULT_WORKSPACE) if !self.chosen.is_empty() => Pairing::NoFile,
            (None, _) if !self.chosen.is_empty() => Pairing::Unclear(self.chosen.clone()),
            // A plan by hand that names no workspace need not name a file either.
            // `unmatched_var_files` reports the files that it may have used.
            (None, DEFAULT_WORKSPACE) if !has_file(workspace) => Pairing::NoFile,
            (Some(environment), _) if workspace == DEFAULT_WORKSPACE || workspace == environment => pair(environment),
            (Some(environment), _) if has_file(environment) => {
                let bears_either =
                    |file: &&str| self.files.bears(file, environment) || self.files.bears(file, workspace);
                Pairing::Unclear(self.own_files().filter(bears_either).collect())
            }
            _ => pair(workspace),
        }
    }

    /// The root in `workspace`, with the matching variable file loaded.
    pub fn root_in(&self, workspace: &str) -> Root {
        let mut root = self.root.in_workspace(workspace);
        if let Pairing::File(file) = self.pair(workspace) {
            root.load(file);
        }
        root
    }

    /// Reports that `files` may belong to one of `workspaces`, and proposes config that would say which.
    pub fn unpaired(&self, files: &[&str], workspaces: &[&str]) -> Unpaired {
        let (dir, environment) = (&self.root.dir, self.root.environment());
        let proposal = match (environment, workspaces) {
            (Some(_), _) => Proposal::by_files(dir, &self.files, &[], true),
            (None, [DEFAULT_WORKSPACE]) => Proposal::for_default(dir, &self.files, files),
            (None, _) => Proposal::for_states(dir, &self.files, workspaces, files),
        };
        Unpaired::new(Missing::Values, files, proposal.text())
    }

    /// The backend files that the root may have been applied with, where it is planned without them.
    pub fn unused_backends(&self) -> Option<Unpaired> {
        let backends = [self.files.backends.clone(), self.files.outside_backends.clone()].concat();
        let have_own_roots = !self.files.by_backend(self.root).is_empty();
        if backends.is_empty() || self.root.is_backend_chosen || have_own_roots {
            return None;
        }
        let are_several = self.files.backends.iter().any(|file| self.files.name_of(file).is_some());
        let proposal = Proposal::by_files(&self.root.dir, &self.files, &[], false).text();
        Some(Unpaired::new(if are_several { Missing::Backends } else { Missing::Backend }, &backends, proposal))
    }

    /// The variable files that `workspace` may have been applied with, where it is planned with none.
    pub fn left_over(&self, workspace: &str, workspaces: &[&str]) -> Option<Unpaired> {
        if !self.root.var_files.is_empty() || !matches!(self.pair(workspace), Pairing::NoFile) {
            return None;
        }
        let mut files = [self.files.own.clone(), self.files.fitting_outside_files(self.root)].concat();
        files.retain(|file| !self.names.iter().any(|name| self.files.bears(file, name)));
        if files.is_empty() { None } else { Some(self.unpaired(&files, workspaces)) }
    }
}
