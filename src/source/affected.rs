//! Picks the roots that a change can affect, by the graphs of both base and head. In doubt it picks.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use super::inputs::{Graph, Inputs};
use super::path;
use super::pattern::Pattern;
use super::providers::LOCK_FILE;
use super::roots::Root;
use super::tree::{Tree, is_inert, is_read};
use crate::text::code;

pub struct Side<'a> {
    pub tree: &'a Tree,
    pub roots: BTreeMap<String, Root>,
}

#[derive(Clone, Debug)]
pub struct Pick {
    pub name: String,
    /// `None` for a new root.
    pub base: Option<Root>,
    /// `None` for a deleted root.
    pub head: Option<Root>,
    /// `None` where base and head give the engine the same input.
    pub reason: Option<String>,
}

impl Pick {
    pub fn dir(&self) -> &str {
        self.head.as_ref().or(self.base.as_ref()).map_or(".", |root| &root.dir)
    }
}

/// Every root of either side, each with the reason to plan it, if there is one.
pub fn pick(base: &Side<'_>, head: &Side<'_>) -> Vec<Pick> {
    let changes = Changes::new(base.tree, head.tree, base.roots.values().chain(head.roots.values()));
    let graphs = [Graph::new(base.tree), Graph::new(head.tree)];
    let names: BTreeSet<&String> = base.roots.keys().chain(head.roots.keys()).collect();
    let mut upstream = Vec::new();
    let mut picks = Vec::new();
    for name in names {
        let (old, new) = (base.roots.get(name), head.roots.get(name));
        let mut depends_on = BTreeSet::new();
        let reason = match (old, new) {
            (None, _) => Some("it is new".to_owned()),
            (_, None) => Some("it was deleted".to_owned()),
            (Some(old), Some(new)) if old != new => Some("its settings changed".to_owned()),
            (Some(root), _) => graphs.iter().rev().find_map(|graph| {
                let inputs = graph.inputs(root);
                depends_on.extend(inputs.upstream.iter().cloned());
                changes.reason(root, &inputs)
            }),
        };
        upstream.push(depends_on);
        picks.push(Pick { name: name.clone(), base: old.cloned(), head: new.cloned(), reason });
    }
    let mut picked: Vec<String> =
        picks.iter().filter(|pick| pick.reason.is_some()).map(|pick| pick.dir().to_owned()).collect();
    while let Some(dir) = picked.pop() {
        for (pick, _) in picks.iter_mut().zip(&upstream).filter(|(pick, on)| pick.reason.is_none() && on.contains(&dir))
        {
            pick.reason = Some(format!("it depends on {}, which changed", code(&dir)));
            picked.push(pick.dir().to_owned());
        }
    }
    picks
}

struct Changes<'a> {
    files: BTreeSet<&'a str>,
    /// By the nearest directory of configuration above them.
    owned: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Changes<'a> {
    fn new<'r>(base: &'a Tree, head: &'a Tree, roots: impl Iterator<Item = &'r Root>) -> Self {
        let files = base.changes(head);
        // One environment's own file says nothing about the others in its directory.
        let loaded_by_name =
            |file: &String| file.contains(".auto.tfvars") || path::name(file).starts_with("terraform.tfvars");
        let claimed: BTreeSet<String> = roots.flat_map(Root::files).filter(|file| !loaded_by_name(file)).collect();
        let mut owned: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for file in files.iter().filter(|file| !claimed.contains(**file)) {
            let owner =
                path::ancestors(path::parent(file)).find(|dir| base.is_plannable(dir) || head.is_plannable(dir));
            if let Some(owner) =
                owner.filter(|owner| !is_inert(file.strip_prefix(&format!("{owner}/")).unwrap_or(file)))
            {
                owned.entry(owner).or_default().push(*file);
            }
        }
        Self { files, owned }
    }

    fn reason(&self, root: &Root, inputs: &Inputs) -> Option<String> {
        if let Some(files) = self.owned.get(root.dir.as_str()) {
            return Some(format!("{} changed", code(files[0])));
        }
        if let Some(dir) = inputs.dirs.iter().find(|dir| self.owned.contains_key(dir.as_str())) {
            return Some(format!("it uses the module {}, which changed", code(dir)));
        }
        if let Some(file) = inputs.reads.iter().find_map(|read| self.matching(read)) {
            return Some(format!("it reads {}, which changed", code(file)));
        }
        let unknown = inputs.reads.contains(&Pattern::Unknown);
        let data = |file: &str| {
            !is_read(file)
                || file.ends_with(".hcl") && path::name(file) != LOCK_FILE && path::name(file) != super::tree::UNIT_FILE
        };
        let suspects = (inputs.is_opaque || unknown).then_some(&self.files).into_iter().flatten();
        let suspect = suspects.filter(|file| !is_inert(file)).find(|file| inputs.is_opaque || data(file))?;
        let why = if inputs.is_opaque {
            "some of its configuration could not be followed"
        } else {
            "it reads a path that is computed"
        };
        Some(format!("{why}, so {} may matter", code(suspect)))
    }

    fn matching(&self, read: &Pattern) -> Option<&'a str> {
        let from = |start: &str| {
            let start = start.to_owned();
            self.files
                .range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded))
                .copied()
                .take_while(move |file| file.starts_with(&start))
        };
        let (found, dir) = match read {
            Pattern::Exact(top) if top == "." => (self.files.first().copied(), "."),
            Pattern::Exact(path) => (from(path).find(|file| path::is_within(file, path)), path.as_str()),
            Pattern::Between(start, end) => {
                (from(start).find(|file| file.ends_with(end) || file.contains(&format!("{end}/"))), path::parent(start))
            }
            Pattern::Unknown => return None,
        };
        // A link or submodule above the path is a changed file too.
        found.or_else(|| path::ancestors(dir).find_map(|above| self.files.get(above).copied()))
    }
}
