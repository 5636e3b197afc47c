//! What a forge knows of a change, in terms that fit any forge.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::record::Record;

/// All that an approval rests on.
#[derive(Clone, Default)]
pub struct Facts {
    pub request: ChangeRequest,
    pub has_comment: bool,
    /// The one in the job's comment, if nobody else has edited that.
    pub record: Option<Record>,
    /// Those that matter and are on the request, by the name that the policy gives them.
    pub labels: BTreeMap<String, Label>,
}

#[derive(Clone)]
pub enum Label {
    Added(Addition, Rights),
    /// The forge's history does not say who added it.
    Unattributed,
}

/// Those of the person who added a label.
#[derive(Clone, Copy)]
pub struct Rights {
    pub can_write: bool,
    pub is_in_named_team: bool,
}

/// A pull request.
#[derive(Clone, Debug, Default)]
pub struct ChangeRequest {
    pub number: u64,
    pub head: String,
    /// The branch that it is to be merged into.
    pub target: String,
    /// That branch's commit when the forge last looked, which can be long ago.
    pub last_known_base: String,
    pub author: String,
    pub labels: Vec<String>,
    pub is_merged: bool,
    pub is_from_fork: bool,
    /// The forge gives its jobs a token that cannot write, whatever the workflow asks for.
    pub is_untrusted: bool,
}

impl Facts {
    /// The record of the commit that the request ended on.
    pub fn final_record(&self) -> Option<&Record> {
        self.record.as_ref().filter(|record| record.is_complete_review_of(&self.request.head))
    }
}

impl ChangeRequest {
    /// The label called `name`, as the forge spells it.
    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels.iter().map(String::as_str).find(|label| label.eq_ignore_ascii_case(name))
    }
}

/// A person added a label.
#[derive(Clone, Debug)]
pub struct Addition {
    pub by: String,
    /// By the forge's clock.
    pub at: Timestamp,
}
