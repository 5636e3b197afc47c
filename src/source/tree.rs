//! The files of one commit, with those that configure something parsed.

use std::collections::{BTreeMap, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use super::hcl::SyntaxError;
use super::syntax::Block;
use super::{hcl, json, path};

pub const UNIT_FILE: &str = "terragrunt.hcl";
pub const VERSION_FILES: [&str; 5] =
    [".terraform-version", ".opentofu-version", ".tool-versions", "mise.toml", ".mise.toml"];
/// As many links as a path may pass through before it counts as a loop.
const MOST_LINKS: usize = 40;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// Equal for equal contents.
    pub id: String,
    pub is_link: bool,
}

pub struct Contents {
    pub text: String,
    pub syntax: Result<Block, SyntaxError>,
}

impl Contents {
    pub fn read(file: &str, bytes: &[u8]) -> Self {
        let text = encoding_rs::UTF_8.decode(bytes).0.into_owned();
        let syntax = match file {
            _ if file.ends_with(".json") => json::parse(&text),
            _ if VERSION_FILES.contains(&path::name(file)) => Ok(Block::default()),
            _ => hcl::parse(&text),
        };
        Self { text, syntax }
    }
}

pub fn is_configuration(file: &str) -> bool {
    let name = path::name(file);
    !name.starts_with(['.', '#']) && [".tf", ".tf.json", ".tofu", ".tofu.json"].iter().any(|end| name.ends_with(end))
}

pub fn is_state(file: &str) -> bool {
    file.ends_with(".tfstate") || (file.contains(".tfstate.") && file.ends_with(".backup"))
}

/// Whether a tree needs this file's contents.
pub fn is_read(file: &str) -> bool {
    let settings = [".hcl", ".tfvars", ".tfvars.json"].iter().any(|end| file.ends_with(end));
    (is_configuration(file) || settings || VERSION_FILES.contains(&path::name(file))) && !is_cache(file)
}

pub fn is_cache(file: &str) -> bool {
    file.split('/').any(|name| matches!(name, ".terraform" | ".terragrunt-cache"))
}

#[derive(Default)]
pub struct Tree {
    entries: BTreeMap<String, Entry>,
    /// By id, and shared with the other trees of the run.
    contents: Arc<HashMap<String, Contents>>,
    links: BTreeMap<String, String>,
    /// Each directory's configuration files.
    modules: BTreeMap<String, Vec<String>>,
}

impl Tree {
    pub fn new(entries: BTreeMap<String, Entry>, contents: Arc<HashMap<String, Contents>>) -> Self {
        let mut tree = Self { contents, ..Self::default() };
        for (file, entry) in &entries {
            if let Some(target) = tree.contents.get(&entry.id).filter(|_| entry.is_link) {
                tree.links.insert(file.clone(), path::join(path::parent(file), &target.text));
            }
            if is_configuration(file) && !is_cache(file) {
                tree.modules.entry(path::parent(file).to_owned()).or_default().push(file.clone());
            }
        }
        Self { entries, ..tree }
    }

    pub fn entry(&self, file: &str) -> Option<&Entry> {
        self.entries.get(file)
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    pub fn files_under<'a>(&'a self, dir: &str) -> impl Iterator<Item = &'a str> {
        under(&self.entries, dir).map(|(file, _)| file.as_str())
    }

    /// Each symbolic link under `dir`, and its target.
    pub fn links_under<'a>(&'a self, dir: &str) -> impl Iterator<Item = (&'a String, &'a String)> {
        under(&self.links, dir)
    }

    /// Every path that `file` goes by on the way through symbolic links; the last is the real one.
    pub fn aliases(&self, file: &str) -> Vec<String> {
        let follow = |file: &String| {
            let (link, target) = path::ancestors(file).filter_map(|start| self.links.get_key_value(start)).last()?;
            Some(path::join(target, &file[link.len()..]))
        };
        std::iter::successors(Some(file.to_owned()), follow).take(MOST_LINKS).collect()
    }

    pub fn real(&self, file: &str) -> String {
        self.aliases(file).pop().unwrap_or_default()
    }

    pub fn exists(&self, file: &str) -> bool {
        let real = self.real(file);
        self.entries.contains_key(&real) || self.files_under(&real).next().is_some()
    }

    pub fn contents(&self, file: &str) -> Option<&Contents> {
        let entry = match self.entries.get(file) {
            Some(entry) if !entry.is_link => entry,
            _ => self.entries.get(&self.real(file))?,
        };
        self.contents.get(&entry.id)
    }

    pub fn syntax(&self, file: &str) -> Option<&Block> {
        self.contents(file)?.syntax.as_ref().ok()
    }

    /// Each configuration file that could not be parsed, and where.
    pub fn unreadable(&self) -> impl Iterator<Item = (&str, &SyntaxError)> {
        self.modules
            .values()
            .flatten()
            .filter_map(|file| Some((file.as_str(), self.contents(file)?.syntax.as_ref().err()?)))
    }

    pub fn module_dirs(&self) -> impl Iterator<Item = &str> {
        self.modules.keys().map(String::as_str)
    }

    pub fn module_files(&self, dir: &str) -> &[String] {
        self.modules.get(dir).or_else(|| self.modules.get(&self.real(dir))).map_or(&[], Vec::as_slice)
    }

    pub fn is_unit(&self, dir: &str) -> bool {
        self.entries.contains_key(&path::join(dir, UNIT_FILE))
    }

    /// Whether an engine has anything to plan in `dir`.
    pub fn is_plannable(&self, dir: &str) -> bool {
        !self.module_files(dir).is_empty() || self.is_unit(dir)
    }

    /// The files that were added, removed or edited between two trees.
    pub fn changes<'a>(&'a self, other: &'a Tree) -> std::collections::BTreeSet<&'a str> {
        let differing =
            |a: &'a Tree, b: &'a Tree| a.entries.iter().filter(|(file, entry)| b.entries.get(*file) != Some(*entry));
        differing(self, other).chain(differing(other, self)).map(|(file, _)| file.as_str()).collect()
    }
}

fn under<'a, T>(map: &'a BTreeMap<String, T>, dir: &str) -> impl Iterator<Item = (&'a String, &'a T)> + use<'a, T> {
    let prefix = if dir == "." { String::new() } else { format!("{dir}/") };
    map.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded))
        .take_while(move |(file, _)| file.starts_with(&prefix))
}

/// Documents, tests and other tools' settings matter only to a root that names them.
pub fn is_inert(file: &str) -> bool {
    let name = path::name(file).to_lowercase();
    let document = [".md", ".rst", ".adoc", ".tftest.hcl", ".tofutest.hcl"].iter().any(|end| name.ends_with(end))
        || ["readme", "license", "changelog", "codeowners"].contains(&name.split('.').next().unwrap_or_default());
    let hidden = file.split('/').any(|name| name.starts_with('.'))
        && name != ".terraform.lock.hcl"
        && !name.contains(".auto.tfvars")
        && !is_cache(file);
    (document && !is_configuration(file)) || hidden
}
