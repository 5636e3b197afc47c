//! What one side's copy had beyond the repository's configuration, once `init` had run.

use std::collections::BTreeMap;

use super::tree::Tree;

#[derive(Default)]
pub struct Fetched {
    /// The files of the modules that were downloaded.
    pub tree: Tree,
    /// Each one's directory in that, by the names of the calls that lead to it. None lead to a unit's own.
    pub dirs: BTreeMap<Vec<String>, String>,
    /// The edited files that the root opens, such as templates.
    pub texts: BTreeMap<String, String>,
}
