//! How a finding is put into words, once `redact` knows what may be shown.

use crate::diff::{Edit, RealPath};
use crate::plan::{Address, Change, Value};
use crate::text::{code_list, code_list_and_more};

/// How many of a list a sentence names.
const MOST_NAMED: usize = 3;

/// Whatever the words take from a plan, they take from `shown`.
pub trait Wording: Send + Sync {
    fn message(&self, shown: &Shown<'_>) -> String;

    fn details(&self, _shown: &Shown<'_>) -> Vec<String> {
        Vec::new()
    }

    /// Those of the details that say what makes a loss final.
    fn no_way_back(&self, _shown: &Shown<'_>) -> Vec<String> {
        Vec::new()
    }

    /// The finding's cause, made from what is shown.
    fn cause(&self, _shown: &Shown<'_>) -> Option<String> {
        None
    }
}

/// A sentence that takes nothing from a plan.
impl Wording for &'static str {
    fn message(&self, _: &Shown<'_>) -> String {
        (*self).to_owned()
    }
}

/// A sentence that has names from the source or a schema in it, and nothing else from a plan.
impl Wording for String {
    fn message(&self, _: &Shown<'_>) -> String {
        self.clone()
    }
}

/// The redacted view of one finding.
pub struct Shown<'a> {
    pub address: &'a dyn Fn(&Address) -> String,
    /// The change that the finding is about, with its values hidden.
    pub change: Option<&'a Change>,
    pub diff: &'a [Edit],
    /// Where the object belongs now that the indexes of its `count` have shifted.
    pub shifted_to: Option<&'a Address>,
}

impl Shown<'_> {
    pub fn before(&self) -> &Value {
        self.change.map_or(&Value::Null, |change| &change.before)
    }

    pub fn after(&self) -> &Value {
        self.change.map_or(&Value::Null, |change| &change.after)
    }

    /// A path that the diff does not show is named by its attribute.
    pub fn paths(&self, paths: &[RealPath]) -> String {
        let mut names: Vec<&str> =
            paths.iter().map(|path| path.as_shown_in(self.diff).unwrap_or(path.attribute())).collect();
        names.dedup();
        code_list(names, MOST_NAMED)
    }

    pub fn addresses(&self, sample: &Sample) -> String {
        let named: Vec<String> = sample.first.iter().map(self.address).collect();
        code_list_and_more(&named, sample.count - named.len())
    }
}

/// The first few of some addresses.
#[derive(Clone, Default)]
pub struct Sample {
    first: Vec<Address>,
    pub count: usize,
}

impl Sample {
    pub fn add(&mut self, address: &Address) {
        self.count += 1;
        if self.first.len() < MOST_NAMED {
            self.first.push(address.clone());
        }
    }
}
