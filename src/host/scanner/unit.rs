//! Gives a scanner the code that a Terragrunt unit really plans, and leads from that code back to the repository.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::{Map, Value};
use tempfile::NamedTempFile;

use crate::config::SCANNER_SETTINGS_FILES;
use crate::host::engine::Workdir;
use crate::source::{Source, is_cache, path};

/// The directory that stands for a unit's downloaded code in a finding's identity, as if it were below the unit.
const DOWNLOADED: &str = "(source)";

/// A unit as the engine sees it: its module, with the unit's own files and the generated ones.
pub struct ScannedUnit {
    /// The directory in which the engine ran, from the top of the repository. Its name has hashes of the copy's path.
    pub code_dir: String,
    /// The unit's `inputs`, as a variable file.
    inputs: NamedTempFile,
    /// The variable files in the unit's `extra_arguments`.
    var_files: Vec<PathBuf>,
}

/// The file in git, if there is one, behind a file of a unit's code.
pub struct FileOrigin {
    /// The name by which findings in the file are compared between the sides.
    pub name: String,
    /// The line of the unit that stands for a downloaded or generated file.
    pub stand_in: Option<(String, usize)>,
}

impl ScannedUnit {
    /// Returns `None` for a root that is no unit. The copy must have base's policy files already.
    pub fn prepare(workdir: &Workdir<'_>) -> io::Result<Option<Self>> {
        let Some(terragrunt) = workdir.terragrunt() else { return Ok(None) };
        let (top, engine_dir) = (&workdir.copy.repo_root, workdir.engine_dir());
        // Only an apply can have its cache outside the repository, and its preview has been scanned already.
        let Ok(inside) = engine_dir.strip_prefix(top) else { return Ok(None) };
        let code_dir = path::join(".", &inside.to_string_lossy());
        // Terragrunt has copied this side's settings for the scanners, and those of base have to count.
        for name in SCANNER_SETTINGS_FILES.iter().filter(|_| is_cache(&code_dir)) {
            let _ = fs::remove_file(engine_dir.join(name));
            let mut own = own_dirs(&workdir.source).map(|dir| top.join(dir).join(name));
            own.find(|file| file.is_file()).map(|file| fs::copy(file, engine_dir.join(name))).transpose()?;
        }

        let declared = terragrunt.downloaded_variables();
        let given = workdir.rendered_unit().into_iter().flat_map(|unit| unit.inputs());
        let given = given.filter(|(name, _)| declared.iter().any(|variable| variable.label() == *name));
        let mut inputs = tempfile::Builder::new().prefix("inputs").suffix(".tfvars.json").tempfile_in(&engine_dir)?;
        let values = Value::Object(Map::from_iter(given.map(|(name, value)| (name.clone(), value.clone()))));
        inputs.write_all(values.to_string().as_bytes())?;
        let var_files = terragrunt.var_files().iter().map(|file| top.join(file)).collect();
        Ok(Some(Self { code_dir, inputs, var_files }))
    }

    /// All the unit's variable files, in the order in which they win. `own` are those that any root has.
    pub fn var_files(&self, own: Vec<PathBuf>) -> Vec<PathBuf> {
        [vec![self.inputs.path().to_owned()], own, self.var_files.clone()].concat()
    }

    /// Where `file`, which is given from the top of the repository, comes from.
    pub fn origin_of(&self, file: &str, source: &Source<'_>) -> FileOrigin {
        if !is_cache(file) {
            return FileOrigin { name: file.to_owned(), stand_in: None };
        }
        let in_code = path::relative(&self.code_dir, file);
        let module_dir = source.root_module().map(|module| module.dir.as_str()).filter(|dir| *dir != source.root.dir());
        let in_unit = (!in_code.starts_with("../")).then_some(source.root.dir());
        let mut originals = in_unit.into_iter().chain(module_dir).map(|dir| path::join(dir, &in_code));
        if let Some(name) = originals.find(|original| source.tree.entry(original).is_some()) {
            return FileOrigin { name, stand_in: None };
        }
        let generator = source.unit_files.iter().find_map(|(file, syntax)| {
            let block = syntax.blocks("generate").find(|block| block.text("path") == Some(&in_code))?;
            Some((file.as_str(), block.line))
        });
        let stand_in =
            generator.or(source.unit_source()).or(source.unit_files.first().map(|(file, _)| (file.as_str(), 1)));
        FileOrigin {
            name: format!("{}/{DOWNLOADED}/{in_code}", source.root.dir()),
            stand_in: stand_in.map(|(file, line)| (file.to_owned(), line)),
        }
    }

    /// `text` without the hashes in the name of the code's directory, which differ between the sides.
    pub fn without_hashes(&self, text: &str) -> String {
        let Some((_, in_cache)) = self.code_dir.split_once(".terragrunt-cache/") else { return text.to_owned() };
        let hashes = Vec::from_iter(in_cache.split('/').take(2)).join("/");
        text.replace(&format!(".terragrunt-cache/{hashes}"), DOWNLOADED)
    }
}

/// The directories in git whose files Terragrunt puts into the code's directory. The first wins.
fn own_dirs<'s>(source: &'s Source<'_>) -> impl Iterator<Item = &'s str> {
    [source.root.dir()].into_iter().chain(source.root_module().map(|module| module.dir.as_str()))
}
