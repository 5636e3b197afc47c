//! Maps the paths and lines in a scanner's output to places in the repository's files.

use std::collections::HashMap;
use std::path::Path;

use super::run::ScanTarget;
use super::unit::FileOrigin;
use crate::scan::{HitSite, SourceFile};
use crate::source::{FileContents, path};

/// The size above which a file is not parsed, since people do not write such files.
const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// Resolves the paths that one run of a scanner reports, and reads each file only once.
pub struct SiteResolver<'a> {
    target: ScanTarget<'a>,
    /// The files read so far, by the path that the scanner gave.
    files: HashMap<String, Option<(SourceFile, FileOrigin)>>,
}

impl<'a> SiteResolver<'a> {
    pub fn new(target: ScanTarget<'a>) -> Self {
        Self { target, files: HashMap::new() }
    }

    /// The place that the scanner means by the path `given` and `line`, or `None` if that is no file in the repository.
    pub fn find(&mut self, given: &str, line: Option<usize>) -> Option<HitSite> {
        let file = self.files.entry(given.to_owned()).or_insert_with(|| read_source_file(self.target, given));
        let (file, origin) = file.as_ref()?;
        let site = file.site(line);
        Some(origin.stand_in.clone().into_iter().fold(site, |site, (file, line)| HitSite { file, line, ..site }))
    }
}

/// Finds and parses the file that the scanner calls `given`. The plan's JSON does not count as a source file.
fn read_source_file(target: ScanTarget<'_>, given: &str) -> Option<(SourceFile, FileOrigin)> {
    if target.plan.is_some_and(|plan| plan.path().parent().is_some_and(|dir| Path::new(given).starts_with(dir))) {
        return None;
    }
    // A tool's paths can be relative to its working directory, or to the directory that it was told to scan.
    let candidates = match Path::new(given).strip_prefix(target.repo_root) {
        Ok(inside) => vec![path::join(".", &inside.to_string_lossy())],
        Err(_) if given.starts_with('/') => vec![path::join(target.code_dir(), given)],
        Err(_) => {
            let (from_top, from_root) = (path::join(".", given), path::join(target.code_dir(), given));
            if given.contains('/') { vec![from_top, from_root] } else { vec![from_root, from_top] }
        }
    };
    let is_file = |name: &String| !name.starts_with("../") && target.repo_root.join(name).is_file();
    let name = candidates.into_iter().find(is_file)?;
    let file = target.repo_root.join(&name);
    let bytes = if file.metadata().ok()?.len() <= MAX_SOURCE_BYTES { std::fs::read(file).ok()? } else { Vec::new() };
    let origin = match target.unit.zip(target.source) {
        Some((unit, source)) => unit.origin_of(&name, source),
        None => FileOrigin { name, stand_in: None },
    };
    Some((SourceFile::new(&origin.name, &FileContents::read(&origin.name, &bytes)), origin))
}
