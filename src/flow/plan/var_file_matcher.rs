//! Matches the variable files of one side of a root to the workspaces that they are for.

use crate::host::engine::Workspace;
use crate::judge::{MissingFileKind, UnmatchedFiles};
use crate::source::{
    DEFAULT_WORKSPACE, EnvironmentChooser, Root, RootBlockProposal, Source, Tree, VarFileMatch, VarFiles,
    may_name_an_environment, path,
};

/// Decides which variable file belongs to a workspace, such as `prod.tfvars` to `prod`.
pub struct VarFileMatcher<'s> {
    pub tree: &'s Tree,
    pub root: &'s Root,
    files: VarFiles<'s>,
    /// The names of all the states in the root's directory.
    names: Vec<String>,
    /// The variable files of a single environment that the config passes to the root without naming a workspace.
    pub chosen: Vec<&'s str>,
}

impl<'s> VarFileMatcher<'s> {
    pub fn new(source: &'s Source<'s>, found: &[Workspace]) -> Self {
        let (tree, root) = (source.tree, &source.root);
        let mut files = VarFiles::of(tree, root.dir());
        // Unless the default workspace is in use, a `default.tfvars` holds every workspace's defaults.
        let in_use = found.iter().filter(|workspace| workspace.has_state || workspace.name != DEFAULT_WORKSPACE);
        let mut names: Vec<String> = in_use.map(|workspace| workspace.name.clone()).collect();
        match root.environment() {
            Some(_) => names.extend(files.backends.iter().filter_map(|file| files.environment_of(file))),
            None if found.is_empty() => names.push(DEFAULT_WORKSPACE.into()),
            None => {}
        }
        let lacks_file =
            |name: &String| names.contains(name) && !files.own.iter().any(|file| files.is_named_for(file, name));
        let is_real = |file: &&str| files.environment_of(file).is_some_and(|name| lacks_file(&name));
        let real_samples: Vec<&str> = files.samples.iter().copied().filter(is_real).collect();
        files.own.extend(real_samples);

        let is_named = |file: &str| root.named_files().any(|named| named == file);
        let is_for_a_workspace = |file: &str| names.iter().any(|name| files.is_named_for(file, name));
        // A file that sets none of the variables of the workspaces' own files is an addition to each of those.
        let is_addition = |file: &str| {
            let mut own_files = files.own.iter().filter(|own| is_for_a_workspace(own)).peekable();
            own_files.peek().is_some() && own_files.all(|own| files.set_disjoint_variables(own, file))
        };
        let mut chosen = [files.own.clone(), files.outside.clone()].concat();
        chosen.retain(|file| is_named(file) && !files.is_shared(file) && !is_addition(file));
        let is_always_loaded =
            |file: &str| if is_named(file) { !chosen.contains(&file) } else { source.inputs.opens(file) };
        let [own, outside] = [&files.own, &files.outside]
            .map(|files| files.iter().copied().filter(|file| !is_always_loaded(file)).collect());
        (files.own, files.outside) = (own, outside);
        let is_unknown = |file: &&String| !tree.exists(&path::join(root.dir(), file)) && may_name_an_environment(file);
        if root.settings.chooser != EnvironmentChooser::Config {
            let given = root.settings.var_files.iter().chain(&root.settings.implied_files);
            chosen.extend(given.filter(is_unknown).map(String::as_str));
        }
        chosen.retain(|_| root.environment().is_none());
        Self { tree, root, files, names, chosen }
    }

    /// The workspace that a variable file of the job is named for.
    pub fn workspace_named_by_job(&self) -> Option<&str> {
        let is_named = |name: &&str| self.chosen.iter().any(|file| self.files.is_named_for(file, name));
        let named = Vec::from_iter(self.names.iter().map(String::as_str).filter(is_named));
        if let [only] = named[..] {
            Some(only).filter(|_| self.root.settings.chooser != EnvironmentChooser::Config)
        } else {
            None
        }
    }

    fn own_files(&self) -> impl Iterator<Item = &'s str> {
        self.files.own.iter().copied()
    }

    pub fn var_file_for(&self, workspace: &str) -> VarFileMatch<'s> {
        let names: Vec<&str> = self.names.iter().map(String::as_str).collect();
        let file_for = |name| self.files.var_file_for(name, &names);
        let has_file = |name| self.own_files().any(|file| self.files.is_named_for(file, name));
        match (self.root.environment(), workspace) {
            (None, DEFAULT_WORKSPACE) if !self.chosen.is_empty() => VarFileMatch::NoFile,
            (None, _) if !self.chosen.is_empty() => VarFileMatch::Ambiguous(self.chosen.clone()),
            // A plan by hand that names no workspace need not name a file either.
            // `unmatched_var_files` reports the files that it may have used.
            (None, DEFAULT_WORKSPACE) if !has_file(workspace) => VarFileMatch::NoFile,
            (Some(environment), _) if workspace == DEFAULT_WORKSPACE || workspace == environment => {
                file_for(environment)
            }
            (Some(environment), _) if has_file(environment) => {
                let is_named_for_either = |file: &&str| {
                    self.files.is_named_for(file, environment) || self.files.is_named_for(file, workspace)
                };
                VarFileMatch::Ambiguous(self.own_files().filter(is_named_for_either).collect())
            }
            _ => file_for(workspace),
        }
    }

    /// The root in `workspace`, with the matching variable file loaded.
    pub fn root_in(&self, workspace: &str) -> Root {
        let mut root = self.root.in_workspace(workspace);
        if let VarFileMatch::File(file) = self.var_file_for(workspace) {
            root.add_var_file(file);
        }
        root
    }

    /// Reports that `files` may belong to one of `workspaces`, and proposes config that would say which.
    pub fn unmatched(&self, files: &[&str], workspaces: &[&str]) -> UnmatchedFiles {
        let (dir, environment) = (self.root.dir(), self.root.environment());
        let proposal = match (environment, workspaces) {
            (Some(_), _) => RootBlockProposal::from_file_names(dir, &self.files, &[], true),
            (None, [DEFAULT_WORKSPACE]) => RootBlockProposal::for_default_workspace(dir, &self.files, files),
            (None, _) => RootBlockProposal::for_states(dir, &self.files, workspaces, files),
        };
        UnmatchedFiles::new(MissingFileKind::VarFile, files, proposal.to_hcl())
    }

    /// The backend files that the root may have been applied with, where it is planned without them.
    pub fn unused_backends(&self) -> Option<UnmatchedFiles> {
        let backends = [self.files.backends.clone(), self.files.outside_backends.clone()].concat();
        let have_own_roots = !self.files.roots_by_backend_file(self.root).is_empty();
        if backends.is_empty() || self.root.is_backend_chosen || have_own_roots {
            return None;
        }
        let are_several = self.files.backends.iter().any(|file| self.files.environment_of(file).is_some());
        let proposal = RootBlockProposal::from_file_names(self.root.dir(), &self.files, &[], false).to_hcl();
        Some(UnmatchedFiles::new(
            if are_several { MissingFileKind::SeveralBackends } else { MissingFileKind::Backend },
            &backends,
            proposal,
        ))
    }

    /// The variable files that `workspace` may have been applied with, where it is planned with none.
    pub fn unmatched_var_files(&self, workspace: &str, workspaces: &[&str]) -> Option<UnmatchedFiles> {
        let has_its_file =
            !self.chosen.is_empty() || (self.root.environment().is_some() && !self.root.settings.var_files.is_empty());
        if has_its_file || !matches!(self.var_file_for(workspace), VarFileMatch::NoFile) {
            return None;
        }
        let mut files = [self.files.own.clone(), self.files.fitting_outside_files(self.root)].concat();
        files.retain(|file| !self.names.iter().any(|name| self.files.is_named_for(file, name)));
        files.retain(|file| self.root.named_files().all(|named| named != *file));
        if files.is_empty() { None } else { Some(self.unmatched(&files, workspaces)) }
    }
}
