//! Works out which files a partial copy has to hold, for roots whose inputs are all known. When unsure, it includes
//! more.

use std::collections::BTreeSet;
use std::path::Path;

use walkdir::WalkDir;

use crate::host::environment::Environment;
use crate::source::{
    EnvValue, Inputs, Source, VERSION_FILES, configures_engine, is_configuration, is_state_file, path,
};

pub(super) const NEVER_COPIED: [&str; 3] = [".git", ".terraform", ".terragrunt-cache"];
/// A module's directory within both of these limits is copied in full, whichever files the source names in it.
const SMALL_DIR_MAX_ENTRIES: usize = 500;
const SMALL_DIR_MAX_BYTES: u64 = 16 << 20;
const WORKSPACES_DIR: &str = "terraform.tfstate.d";

/// The files that a group of roots may read, as paths from the top of the repository.
#[derive(Default)]
pub struct NeededFiles<'a> {
    inputs: Vec<&'a Inputs>,
    /// The files that are needed, and the directories that are needed with everything in them.
    whole: BTreeSet<String>,
    /// The ancestors of every needed path. Of the files directly in them, engine settings, states and dotfiles are
    /// needed.
    entered: BTreeSet<String>,
    /// The directories in which a pattern can match at any depth.
    searched: BTreeSet<&'a str>,
}

impl<'a> NeededFiles<'a> {
    /// Whether the roots may read files that cannot be predicted, so that the whole checkout has to be copied. A root's
    /// inputs are worked out from the files in git, so untracked configuration or templates can read anything. A path
    /// that leaves the repository can also lead back into it.
    pub fn are_unknown(sources: &[&Source<'_>], checkout: &Path) -> bool {
        let is_untracked = |file: &str| sources.iter().all(|source| !source.tree.exists(file));
        for Source { inputs, .. } in sources {
            if inputs.paths().any(|named| path::is_within(named, "..")) {
                return true;
            }
            let in_modules = inputs.dirs.iter().flat_map(|dir| files_on_disk(checkout, dir, 1));
            let near_templates = inputs.template_places().flat_map(|place| files_on_disk(checkout, place, usize::MAX));
            let configuration = in_modules.filter(|file| is_configuration(file));
            let templates = near_templates.filter(|file| inputs.renders(file));
            if configuration.chain(templates).any(|file| is_untracked(&file)) {
                return true;
            }
        }
        false
    }

    pub fn of(sources: &[&'a Source<'_>], checkout: &Path, environment: &Environment) -> Self {
        let mut needs = Self::default();
        let modules: BTreeSet<&String> = sources.iter().flat_map(|source| &source.inputs.dirs).collect();
        for dir in modules.into_iter().filter(|dir| is_small(&checkout.join(dir))) {
            needs.whole.insert(dir.clone());
        }
        for Source { inputs, root, .. } in sources {
            needs.inputs.push(inputs);
            needs.searched.extend(inputs.searched_dirs());
            needs
                .whole
                .extend(inputs.exact_paths().map(str::to_owned).chain(inputs.possible_untracked_files.iter().cloned()));
            needs.whole.extend(root.files_of_scripts().map(str::to_owned));
            needs.whole.insert(path::join(root.dir(), WORKSPACES_DIR));
            for above in path::ancestors(root.dir()) {
                needs.whole.extend(VERSION_FILES.map(|name| path::join(above, name)));
            }

            // Any word in these values can be a path, as in `KUBECONFIG` or the `path=` of a local backend.
            let mut settings: Vec<String> = environment.variables().map(|(_, value)| value).collect();
            settings.extend_from_slice(&root.settings.backend_config);
            for value in root.settings.env.values() {
                if let EnvValue::Text(text) = value {
                    settings.push(text.clone());
                }
            }
            let words = settings.iter().flat_map(|text| text.split([' ', '=', ':', '"', '\'']).chain([text.as_str()]));
            let relative = words.filter(|word| !word.is_empty() && !word.starts_with('/'));
            let named = relative.map(|word| path::join(root.dir(), word));
            needs.whole.extend(named.filter(|file| checkout.join(file).symlink_metadata().is_ok()));
        }
        let named = needs.inputs.iter().flat_map(|inputs| inputs.paths()).chain(needs.whole.iter().map(String::as_str));
        needs.entered = named.flat_map(path::ancestors).map(str::to_owned).collect();
        needs
    }

    /// Whether `path` and everything under it is needed.
    pub(super) fn includes_all_of(&self, path: &str) -> bool {
        path::ancestors(path).any(|above| self.whole.contains(above))
    }

    /// Whether anything under `dir` may be needed.
    pub(super) fn includes_some_of(&self, dir: &str) -> bool {
        self.entered.contains(dir) || self.is_searched(dir) || self.includes_all_of(dir)
    }

    /// Whether `file` is needed.
    pub(super) fn includes_file(&self, file: &str) -> bool {
        let is_settings = || configures_engine(file) || is_state_file(file) || path::name(file).starts_with('.');
        (self.entered.contains(path::parent(file)) && is_settings())
            || self.includes_all_of(file)
            || (self.is_searched(file) && self.inputs.iter().any(|inputs| inputs.has_read_matching(file)))
    }

    fn is_searched(&self, path: &str) -> bool {
        !self.searched.is_empty() && path::ancestors(path).any(|above| self.searched.contains(above))
    }
}

fn is_copied(entry: &walkdir::DirEntry) -> bool {
    NEVER_COPIED.iter().all(|never| entry.file_name() != *never)
}

/// The checkout's files at `place`, which is a file or a directory, down to `depth` levels.
fn files_on_disk(checkout: &Path, place: &str, depth: usize) -> impl Iterator<Item = String> {
    let entries = WalkDir::new(checkout.join(place)).max_depth(depth).into_iter().filter_entry(is_copied).flatten();
    let files = entries.filter(|entry| !entry.path().is_dir());
    files.filter_map(move |entry| Some(path::join(".", entry.path().strip_prefix(checkout).ok()?.to_str()?)))
}

fn is_small(dir: &Path) -> bool {
    let entries: Vec<_> =
        WalkDir::new(dir).into_iter().filter_entry(is_copied).flatten().take(SMALL_DIR_MAX_ENTRIES + 1).collect();
    let sizes = entries.iter().filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len());
    entries.len() <= SMALL_DIR_MAX_ENTRIES && sizes.sum::<u64>() <= SMALL_DIR_MAX_BYTES
}
