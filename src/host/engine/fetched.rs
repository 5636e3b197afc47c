//! Reads the modules that `init` has downloaded, so that an edit can be followed through them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use walkdir::WalkDir;

use super::workdir::Workdir;
use crate::source::{Fetched, Tree, is_configuration};

const MANIFEST: &str = ".terraform/modules/modules.json";
const LARGEST_TEXT: u64 = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Manifest {
    modules: Vec<Installed>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    /// The names of the calls, joined by dots.
    key: String,
    dir: PathBuf,
}

impl Workdir<'_> {
    /// `texts` are files from the top. What cannot be read is left out.
    pub fn fetched(&self, texts: &BTreeSet<&str>) -> Fetched {
        let dir = self.engine_dir();
        let manifest: Manifest =
            serde_json::from_slice(&fs::read(dir.join(MANIFEST)).unwrap_or_default()).unwrap_or_default();
        let mut modules: Vec<(Vec<String>, PathBuf)> = Vec::new();
        let is_remote_unit = self.source.root_module().is_none_or(|module| !module.has_resources());
        modules.extend(is_remote_unit.then(|| (Vec::new(), dir.clone())));
        for Installed { key, dir: own } in manifest.modules.iter().filter(|module| !module.key.is_empty()) {
            if is_remote_unit || own.starts_with(".terraform") {
                modules.push((key.split('.').map(str::to_owned).collect(), dir.join(own)));
            }
        }

        let (mut fetched, mut files) = (Fetched::default(), BTreeMap::new());
        for (number, (calls, dir)) in modules.into_iter().enumerate() {
            for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
                let name = format!("{number}/{}", entry.file_name().to_string_lossy());
                files.extend(is_configuration(&name).then(|| (name, fs::read(entry.path()).ok())));
            }
            fetched.dirs.insert(calls, number.to_string());
        }
        fetched.tree = Tree::default().with_generated(files);
        fetched.texts =
            texts.iter().filter_map(|file| Some(((*file).to_owned(), read_text(&self.copy.top.join(file))?))).collect();
        fetched
    }

    /// Terragrunt runs the engine in a directory of its own: the last that it has set up, after its dependencies'.
    fn engine_dir(&self) -> PathBuf {
        let dirs = WalkDir::new(self.unit_cache()).into_iter().filter_entry(|dir| dir.file_name() != ".terraform");
        let marks = dirs.flatten().filter(|file| file.file_name() == ".terragrunt-source-version");
        let newest = marks.filter_map(|file| Some((file.metadata().ok()?.modified().ok()?, file.into_path()))).max();
        let Some(download) = newest.as_ref().and_then(|(_, file)| file.parent()) else { return self.dir() };
        let units = WalkDir::new(download).into_iter().flatten().filter(|file| file.file_name() == "terragrunt.hcl");
        units.filter_map(|file| Some(file.path().parent()?.to_owned())).next().unwrap_or(download.to_owned())
    }
}

fn read_text(file: &Path) -> Option<String> {
    if file.metadata().ok()?.len() > LARGEST_TEXT {
        return None;
    }
    fs::read_to_string(file).ok()
}
