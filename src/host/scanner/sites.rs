//! From a scanner's path to a file of the repository.

use std::collections::HashMap;
use std::path::Path;

use super::run::Target;
use crate::scan::{Site, SourceFile};
use crate::source::{Contents, path};

/// A larger file is nothing that people write.
const MOST_BYTES: u64 = 16 << 20;

pub struct Sites<'a> {
    target: Target<'a>,
    /// By the path as it was given.
    files: HashMap<String, Option<SourceFile>>,
}

impl<'a> Sites<'a> {
    pub fn new(target: Target<'a>) -> Self {
        Self { target, files: HashMap::new() }
    }

    pub fn find(&mut self, given: &str, line: Option<usize>) -> Option<Site> {
        let file = self.files.entry(given.to_owned()).or_insert_with(|| read(self.target, given));
        Some(file.as_ref()?.site(line))
    }
}

fn read(target: Target<'_>, given: &str) -> Option<SourceFile> {
    if target.plan.is_some_and(|plan| plan.path().parent().is_some_and(|dir| Path::new(given).starts_with(dir))) {
        return None;
    }
    // A tool can count from where it runs, or from the directory that it was given.
    let candidates = match Path::new(given).strip_prefix(target.top) {
        Ok(inside) => vec![path::join(".", &inside.to_string_lossy())],
        Err(_) if given.starts_with('/') => vec![path::join(target.dir, given)],
        Err(_) => {
            let (from_top, from_root) = (path::join(".", given), path::join(target.dir, given));
            if given.contains('/') { vec![from_top, from_root] } else { vec![from_root, from_top] }
        }
    };
    let is_file = |name: &String| !name.starts_with("../") && target.top.join(name).is_file();
    let name = candidates.into_iter().find(is_file)?;
    let file = target.top.join(&name);
    let bytes = if file.metadata().ok()?.len() <= MOST_BYTES { std::fs::read(file).ok()? } else { Vec::new() };
    Some(SourceFile::new(&name, &Contents::read(&name, &bytes)))
}
