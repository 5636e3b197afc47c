//! Holds what plangate's config file says about roots, and turns its `root` blocks into `Root` values.

use globset::{GlobMatcher, GlobSet};

use super::path;
use super::root::{EnvValue, Root, RootSettings};

/// The config's `include` and `exclude` patterns, and its `root` blocks.
#[derive(Default)]
pub struct RootsConfig {
    pub include: GlobSet,
    pub exclude: GlobSet,
    pub blocks: Vec<RootBlock>,
}

/// One `root` block of the config.
pub struct RootBlock {
    /// A directory, or a pattern for directories.
    pub label: String,
    /// The compiled `label`, if the label is a pattern.
    pub pattern: Option<GlobMatcher>,
    pub line: usize,
    /// The settings that all environments share.
    pub shared: RootSettings,
    /// The name and the own settings of each `environment` block.
    pub environments: Vec<(String, RootSettings)>,
}

impl RootBlock {
    pub fn matches(&self, dir: &str) -> bool {
        self.label == dir || self.pattern.as_ref().is_some_and(|pattern| pattern.is_match(dir))
    }

    fn environment(&self, name: &str) -> Option<&RootSettings> {
        self.environments.iter().find(|(own, _)| own == name).map(|(_, settings)| settings)
    }
}

impl RootsConfig {
    /// One root for each configured environment of `dir`, or a single root if `dir` has no environments. More specific
    /// blocks are applied later, so their settings win.
    pub fn roots_in(&self, dir: &str) -> Vec<Root> {
        let (exact, mut patterns): (Vec<&RootBlock>, Vec<&RootBlock>) =
            self.blocks.iter().filter(|block| block.matches(dir)).partition(|block| block.label == dir);
        patterns.sort_by_key(|block| (block.label.replace(['*', '?'], "").len(), !block.label.contains("**")));
        if exact.is_empty() {
            return combine(dir, &patterns);
        }
        // Several blocks for one directory each give roots of their own.
        let mut roots: Vec<Root> = Vec::new();
        for block in exact {
            for root in combine(dir, &[&patterns[..], &[block]].concat()) {
                let block_declares_it = root.environment().is_some_and(|name| block.environment(name).is_some());
                match roots.iter_mut().find(|known| known.name() == root.name()) {
                    Some(known) if block_declares_it => *known = root,
                    Some(_) => {}
                    None => roots.push(root),
                }
            }
        }
        roots
    }

    /// Whether a block's label is exactly `dir`, which makes the directory a root.
    pub fn has_block_for(&self, dir: &str) -> bool {
        self.blocks.iter().any(|block| block.label == dir)
    }

    /// Whether a block's label is exactly `dir`, and every root there has `prepare` commands. Those commands can
    /// generate all of the root's configuration.
    pub fn has_prepare_block_for(&self, dir: &str) -> bool {
        self.has_block_for(dir) && self.roots_in(dir).iter().all(|root| !root.settings.prepare.is_empty())
    }

    /// The names of the job's environment variables that `env_from` passes on.
    pub fn env_from_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for block in &self.blocks {
            let all_settings = block.environments.iter().map(|(_, settings)| settings).chain([&block.shared]);
            for value in all_settings.flat_map(|settings| settings.env.values()) {
                if let EnvValue::FromJob(name) = value {
                    names.push(name.as_str());
                }
            }
        }
        names
    }

    /// Whether `include` and `exclude` allow `dir` to be a root.
    pub fn allows_root(&self, dir: &str) -> bool {
        (self.include.is_empty() || matches_self_or_ancestor(&self.include, dir)) && !self.excludes(dir)
    }

    pub fn excludes(&self, path: &str) -> bool {
        matches_self_or_ancestor(&self.exclude, path)
    }
}

/// Whether `globs` match `path` or a directory above it.
fn matches_self_or_ancestor(globs: &GlobSet, path: &str) -> bool {
    !globs.is_empty() && path::ancestors(path).any(|dir| globs.is_match(dir) || globs.is_match(format!("{dir}/")))
}

/// Builds the roots of `dir` from `blocks`. Each block adds to the earlier blocks, and each environment adds to the
/// shared settings of all blocks.
fn combine(dir: &str, blocks: &[&RootBlock]) -> Vec<Root> {
    let mut shared = Root::plain(dir);
    blocks.iter().for_each(|block| shared.settings.extend(&block.shared));
    let mut roots: Vec<Root> = Vec::new();
    for (name, settings) in blocks.iter().flat_map(|block| &block.environments) {
        let at = roots.iter().position(|root| root.environment() == Some(name)).unwrap_or(roots.len());
        if at == roots.len() {
            roots.push(shared.clone().in_environment(name));
        }
        roots[at].settings.extend(settings);
    }
    if roots.is_empty() { vec![shared] } else { roots }
}
