//! Gets each provider once. The engines' plugin cache is not safe for two writers, so only one
//! `init` at a time may download, and a root that needs what another already has links to that.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::workdir::{Failure, Workdir};
use crate::host::copy::copy_tree;
use crate::host::environment::variable;
use crate::plan::Digest;
use crate::source::{self, Block, LOCK_FILE};

pub struct Providers {
    /// `None` where the user has a cache of their own.
    cache: Option<PathBuf>,
    installed: Mutex<Installed>,
}

#[derive(Default)]
struct Installed {
    /// The directory that first installed each set of providers.
    by_needs: HashMap<Digest, PathBuf>,
    /// The checksums that `init` ended up with, by provider and version.
    hashes: HashMap<(String, String), BTreeSet<String>>,
}

pub(super) type Environment<'a> = &'a [(&'a str, &'a Path)];

impl Providers {
    pub fn new(cache: PathBuf) -> Self {
        let home = PathBuf::from(std::env::var_os("HOME").unwrap_or_default());
        let settings = variable("TF_CLI_CONFIG_FILE")
            .map_or(vec![home.join(".terraformrc"), home.join(".tofurc")], |file| vec![file.into()]);
        let configured = settings
            .iter()
            .filter_map(|file| source::parse(&fs::read_to_string(file).ok()?).ok())
            .any(|file| file.attribute("plugin_cache_dir").is_some());
        Self {
            cache: (!configured && variable("TF_PLUGIN_CACHE_DIR").is_none()).then_some(cache),
            installed: Mutex::default(),
        }
    }

    pub(super) fn install(
        &self,
        workdir: &Workdir<'_>,
        init: impl Fn(Environment<'_>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let (dir, is_unit) = (workdir.dir(), workdir.engine.wrapper.is_some());
        let needs = Digest::of(&(workdir.source.providers_digest(), &workdir.engine.program, is_unit));
        let mut installed = self.installed.lock().unwrap_or_else(PoisonError::into_inner);
        if !is_unit && let Some(first) = installed.by_needs.get(&needs).cloned() {
            drop(installed);
            link(&first, &dir).map_err(|error| super::workdir::own_error(&error))?;
            return init(&[]);
        }
        let lock = fs::read_to_string(dir.join(LOCK_FILE)).ok();
        let mut environment = Vec::from_iter(self.cache.as_deref().map(|cache| ("TF_PLUGIN_CACHE_DIR", cache)));
        match &lock {
            Some(lock) => {
                let _ = replace(&dir.join(LOCK_FILE), &installed.with_known_hashes(lock));
                if !is_unit {
                    copy_users_providers(workdir);
                }
            }
            // The lock file that this may leave incomplete is the copy's.
            None => environment.push(("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", Path::new("1"))),
        }
        init(&environment)?;
        let lock =
            fs::read_to_string(dir.join(LOCK_FILE)).ok().and_then(|lock| source::parse(&lock).ok()).unwrap_or_default();
        lock.blocks("provider")
            .for_each(|entry| installed.hashes.entry(release(entry)).or_default().extend(hashes(entry)));
        installed.by_needs.insert(needs, dir);
        Ok(())
    }
}

/// What the user installed by hand saves a download; `init` checks it against the lock.
fn copy_users_providers(workdir: &Workdir<'_>) {
    let (from, to) = (workdir.own_data_dir().providers(), workdir.dir().join(".terraform/providers"));
    if from.is_dir() && copy_tree(&from, &to).and_then(|()| workdir.copy.redirect_links(&to)).is_err() {
        let _ = fs::remove_dir_all(to);
    }
}

fn release(entry: &Block) -> (String, String) {
    (entry.label().to_owned(), entry.text("version").unwrap_or_default().to_owned())
}

fn hashes(entry: &Block) -> BTreeSet<String> {
    entry.value("hashes").iter().flat_map(|hashes| hashes.literals()).map(str::to_owned).collect()
}

impl Installed {
    /// A lock file made on another platform lacks the checksum that lets the cache be used. One
    /// that agrees with a lock already verified is given it.
    fn with_known_hashes(&self, lock: &str) -> String {
        let mut lines: Vec<String> = lock.split_inclusive('\n').map(str::to_owned).collect();
        for entry in source::parse(lock).unwrap_or_default().blocks("provider") {
            let own = hashes(entry);
            let known = self.hashes.get(&release(entry)).filter(|known| !known.is_disjoint(&own));
            if let Some((known, line)) =
                known.zip(entry.attribute("hashes").and_then(|hashes| lines.get_mut(hashes.line - 1)))
            {
                let added: String = known.difference(&own).map(|hash| format!("{hash:?}, ")).collect();
                *line = line.replacen('[', &format!("[{added}"), 1);
            }
        }
        lines.concat()
    }
}

/// The lock file may be a link to one that other roots share.
fn replace(file: &Path, text: &str) -> std::io::Result<()> {
    let _ = fs::remove_file(file);
    fs::write(file, text)
}

/// Gives `dir` the providers of `first`, and the lock file that vouches for them.
pub(super) fn link(first: &Path, dir: &Path) -> anyhow::Result<()> {
    fs::create_dir_all(dir.join(".terraform"))?;
    if first.join(".terraform/providers").exists() {
        symlink(first.join(".terraform/providers"), dir.join(".terraform/providers"))?;
        replace(&dir.join(LOCK_FILE), &fs::read_to_string(first.join(LOCK_FILE))?)?;
    }
    Ok(())
}
