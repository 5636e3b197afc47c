//! Downloads each provider only once. The engines' plugin cache is not safe for two writers, so only one `init` at a
//! time may download. A root that needs the same providers as an earlier root links to that root's providers.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::workdir::{Failure, Workdir};
use crate::hcl::{self, Block, TextEdit};
use crate::host::copy::copy_tree;
use crate::host::environment::Environment;
use crate::plan::Digest;
use crate::source::LOCK_FILE;

/// Shares installed providers among all the `init` commands of a run.
pub struct ProviderInstaller {
    /// The plugin cache for this run, or `None` if the user has configured a cache.
    cache: Option<PathBuf>,
    installed: Mutex<InstalledProviders>,
}

/// What the `init` commands so far have installed.
#[derive(Default)]
struct InstalledProviders {
    /// The directory that first installed each set of providers.
    first_dir_by_providers: HashMap<Digest, PathBuf>,
    /// The checksums in the lock files after `init`, by provider and version.
    hashes: HashMap<(String, String), BTreeSet<String>>,
}

/// Extra environment variables for an `init` command.
pub(super) type InitEnv<'a> = &'a [(&'a str, &'a Path)];

impl ProviderInstaller {
    pub fn new(cache: PathBuf, environment: &Environment) -> Self {
        let variable = |name| environment.variable(name);
        let home = PathBuf::from(variable("HOME").unwrap_or_default());
        let cli_configs = variable("TF_CLI_CONFIG_FILE")
            .map_or(vec![home.join(".terraformrc"), home.join(".tofurc")], |file| vec![file.into()]);
        let has_own_cache = cli_configs
            .iter()
            .filter_map(|file| hcl::parse(&fs::read_to_string(file).ok()?).ok())
            .any(|file| file.attribute("plugin_cache_dir").is_some());
        Self {
            cache: (!has_own_cache && variable("TF_PLUGIN_CACHE_DIR").is_none()).then_some(cache),
            installed: Mutex::default(),
        }
    }

    /// Calls `init` for `workdir`: in parallel with others if its providers can be linked, and otherwise alone.
    pub(super) fn install(
        &self,
        workdir: &Workdir<'_>,
        init: impl Fn(InitEnv<'_>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (dir, is_unit) = (workdir.dir(), workdir.source.kind.uses_terragrunt());
        let providers_key = Digest::of(&(workdir.source.providers_digest(), &workdir.engine.program, is_unit));
        let mut installed = self.installed.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_unit && let Some(first) = installed.first_dir_by_providers.get(&providers_key).cloned() {
            drop(installed);
            link(&first, &dir).map_err(|error| super::workdir::failure_from(&error))?;
            return init(&[]);
        }
        let lock = fs::read_to_string(dir.join(LOCK_FILE)).ok();
        let mut environment = Vec::from_iter(self.cache.as_deref().map(|cache| ("TF_PLUGIN_CACHE_DIR", cache)));
        match &lock {
            Some(lock) => {
                let _ = replace_file(&dir.join(LOCK_FILE), &installed.with_known_hashes(lock));
                if !is_unit {
                    copy_users_providers(workdir);
                }
            }
            // This setting may leave the lock file incomplete, which is harmless in the private copy.
            None => environment.push(("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", Path::new("1"))),
        }
        init(&environment)?;
        let lock =
            fs::read_to_string(dir.join(LOCK_FILE)).ok().and_then(|lock| hcl::parse(&lock).ok()).unwrap_or_default();
        lock.blocks("provider")
            .for_each(|entry| installed.hashes.entry(provider_and_version(entry)).or_default().extend(hashes(entry)));
        installed.first_dir_by_providers.insert(providers_key, dir);
        Ok(())
    }
}

/// Copies the providers that the user's own `init` installed, to save a download. `init` checks them against the lock
/// file.
fn copy_users_providers(workdir: &Workdir<'_>) {
    let (from, to) = (workdir.users_data_dir().providers(), workdir.dir().join(".terraform/providers"));
    if from.is_dir() && copy_tree(&from, &to).and_then(|()| workdir.copy.redirect_links(&to)).is_err() {
        let _ = fs::remove_dir_all(to);
    }
}

/// The provider address and version of a lock file entry.
fn provider_and_version(entry: &Block) -> (String, String) {
    (entry.label().to_owned(), entry.text("version").unwrap_or_default().to_owned())
}

fn hashes(entry: &Block) -> BTreeSet<String> {
    entry.value("hashes").iter().flat_map(|hashes| hashes.literals()).map(str::to_owned).collect()
}

impl InstalledProviders {
    /// Adds known checksums to the lock file text `lock`. A lock file from another platform lacks the checksum that
    /// lets the engine use its cache. An entry gets the checksums of an already verified entry if the two have a
    /// checksum in common.
    fn with_known_hashes(&self, lock: &str) -> String {
        let add_hashes = |entry: &Block| {
            let listed = hashes(entry);
            let known = self.hashes.get(&provider_and_version(entry)).filter(|known| !known.is_disjoint(&listed))?;
            let first_hash = entry.attribute("hashes")?.span.as_ref()?.value.parts.first()?;
            let added: String = known.difference(&listed).map(|hash| format!("{hash:?}, ")).collect();
            Some(TextEdit::insert(first_hash.bytes.start, added))
        };
        hcl::apply_edits(lock, hcl::parse(lock).unwrap_or_default().blocks("provider").filter_map(add_hashes).collect())
    }
}

/// Replaces `file` instead of writing through it, because a lock file may be a link to a file that other roots share.
fn replace_file(file: &Path, text: &str) -> std::io::Result<()> {
    let _ = fs::remove_file(file);
    fs::write(file, text)
}

/// Gives the root in `dir` the providers of the root in `first`, and the lock file that has their checksums.
pub(super) fn link(first: &Path, dir: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(dir.join(".terraform"))?;
    if first.join(".terraform/providers").exists() {
        symlink(first.join(".terraform/providers"), dir.join(".terraform/providers"))?;
        replace_file(&dir.join(LOCK_FILE), &fs::read_to_string(first.join(LOCK_FILE))?)?;
    }
    Ok(())
}
