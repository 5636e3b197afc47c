//! The parts of a value that a later plan is not held to. Records hold masks, so their spelling is part of that format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::names::Fingerprint;

const CODE_LENGTH: usize = 4;

/// A short code for each path, sorted and end to end. A path is keys joined by dots, and passes through lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mask(String);

impl Mask {
    pub fn of(paths: &BTreeSet<String>) -> Self {
        let codes: BTreeSet<String> = paths.iter().map(|path| code(path)).collect();
        Self(codes.into_iter().collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn has(&self, path: &str) -> bool {
        if self.0.is_empty() {
            return false;
        }
        let code = code(path);
        self.0.as_bytes().chunks(CODE_LENGTH).any(|known| known == code.as_bytes())
    }

    /// Whether it has the path, or one that leads to it.
    pub fn covers(&self, path: &str) -> bool {
        let ends = path.match_indices('.').map(|(at, _)| at).chain([0, path.len()]);
        ends.into_iter().any(|end| self.has(&path[..end]))
    }
}

fn code(path: &str) -> String {
    Fingerprint::of([path])[..CODE_LENGTH].to_owned()
}

pub fn below(path: &str, key: &str) -> String {
    if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") }
}
