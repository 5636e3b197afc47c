//! Names the parts of a value that a later plan is not compared on, because they were unknown, hidden or volatile in
//! the review. The record stores masks, so their encoding is part of the record's format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::names::Fingerprint;

const CODE_LENGTH: usize = 4;

/// A set of paths, stored as a short hash of each path, sorted and concatenated.
///
/// A path is keys joined by dots, without list indexes: `ingress.cidr_blocks` stands for that member of every `ingress`
/// block.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PathMask(String);

impl PathMask {
    pub fn of(paths: &BTreeSet<String>) -> Self {
        let codes: BTreeSet<String> = paths.iter().map(|path| path_code(path)).collect();
        Self(codes.into_iter().collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether the mask has exactly this path.
    pub fn has(&self, path: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let code = path_code(path);
        self.0.as_bytes().chunks(CODE_LENGTH).any(|known| known == code.as_bytes())
    }

    /// Whether the mask has the path or one of its ancestors.
    pub fn covers(&self, path: &str) -> bool {
        let ends = path.match_indices('.').map(|(at, _)| at).chain([0, path.len()]);
        ends.into_iter().any(|end| self.has(&path[..end]))
    }
}

fn path_code(path: &str) -> String {
    Fingerprint::of([path])[..CODE_LENGTH].to_owned()
}

/// The path of the member `key` of the value at `path`.
pub fn member_path(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}
