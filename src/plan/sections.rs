//! Reads a file of one plan piece by piece, on every core, and without holding all of it.
//! Parsing proves each cut. It refuses nothing: whatever is unusual is left to `read_plans`, which says what is wrong.

use std::io::Read;
use std::sync::OnceLock;

use rayon::prelude::*;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::cutter::{CHANGES, CONFIGURATION, Cutter, Kind, PLANNED, STATE};
use super::model::Plan;
use super::read::{Inventory, lacks_siblings, read_changes, read_document};
use super::stream::only_plan;
use super::unshown::SecretSink;
use super::wire::{Configuration, Document, ResourceChange, State};

/// A parsed piece. `rest` has the smaller members that follow its section.
enum Piece<'a> {
    Start(String),
    Planned {
        rest: String,
    },
    /// With a `rest` where the list ends in it.
    Changes {
        read: Box<Plan>,
        rest: Option<String>,
    },
    State {
        state: State<'a>,
        rest: &'a str,
    },
    Configuration {
        configuration: Configuration<'a>,
        rest: &'a str,
    },
}

/// The pieces that their parsed forms borrow from.
#[derive(Default)]
struct Kept {
    state: OnceLock<Vec<u8>>,
    configuration: OnceLock<Vec<u8>>,
}

pub fn read_in_sections(
    input: impl Read + Send,
    size: usize,
    sink: &dyn SecretSink,
    inventory: Inventory,
) -> Option<Plan> {
    let kept = Kept::default();
    let parse = |(at, piece): (usize, std::io::Result<_>)| Some((at, Piece::parse(piece.ok()?, &kept, sink)?));
    let mut pieces: Vec<_> = Cutter::new(input, size).enumerate().par_bridge().map(parse).collect::<Option<_>>()?;
    pieces.sort_by_key(|(at, _)| *at);

    let (mut outline, mut changes) = (Outline(String::new()), Plan::default());
    let (mut prior_state, mut written, mut has_all_changes) = (None, None, false);
    for (_, piece) in pieces {
        match piece {
            Piece::Start(start) => outline.0 = start,
            Piece::Planned { rest } => outline.add(PLANNED, &rest)?,
            Piece::Changes { .. } if has_all_changes => return None,
            Piece::Changes { read, rest } => {
                changes.append_changes(*read);
                if let Some(rest) = rest {
                    outline.add(CHANGES, &rest)?;
                    has_all_changes = true;
                }
            }
            Piece::State { state, rest } => {
                outline.add(STATE, rest)?;
                prior_state = Some(state);
            }
            Piece::Configuration { configuration, rest } => {
                outline.add(CONFIGURATION, rest)?;
                written = Some(configuration);
            }
        }
    }
    if !has_all_changes || lacks_siblings(&changes) {
        return None;
    }
    let mut document: Document = serde_json::from_str(&outline.0).ok()?;
    document.resource_changes = Some(Vec::new());
    document.prior_state = prior_state.or(document.prior_state);
    document.configuration = written.or(document.configuration);
    let plan = read_document(&only_plan(document).ok()?, changes, sink, inventory).ok()?;
    // It can take the planned values to be sure of that.
    if plan.partial.is_some() { None } else { Some(plan) }
}

impl<'a> Piece<'a> {
    fn parse((kind, bytes): (Kind, Vec<u8>), kept: &'a Kept, sink: &dyn SecretSink) -> Option<Self> {
        Some(match kind {
            Kind::Start => Self::Start(String::from_utf8(bytes).ok()?),
            Kind::Planned => Self::Planned { rest: section::<IgnoredAny>(PLANNED, &bytes)?.1.to_owned() },
            Kind::Changes => {
                let (entries, rest) = entries(text(&bytes)?)?;
                Self::Changes { read: Box::new(read_changes(&entries, sink).ok()?), rest: rest.map(str::to_owned) }
            }
            Kind::State => {
                let (state, rest) = section(STATE, kept.state.get_or_init(|| bytes))?;
                Self::State { state, rest }
            }
            Kind::Configuration => {
                let (configuration, rest) = section(CONFIGURATION, kept.configuration.get_or_init(|| bytes))?;
                Self::Configuration { configuration, rest }
            }
        })
    }
}

fn text(bytes: &[u8]) -> Option<&str> {
    simdutf8::basic::from_utf8(bytes).ok()
}

fn section<'a, T: Deserialize<'a>>(key: &str, bytes: &'a [u8]) -> Option<(T, &'a str)> {
    first_value(text(bytes)?.strip_prefix(key)?)
}

/// With what follows it.
fn first_value<'a, T: Deserialize<'a>>(json: &'a str) -> Option<(T, &'a str)> {
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    let value = values.next()?.ok()?;
    Some((value, &json[values.byte_offset()..]))
}

/// With what follows the list, if it ends here.
fn entries(piece: &str) -> Option<(Vec<ResourceChange<'_>>, Option<&str>)> {
    let mut json = match piece.strip_prefix(CHANGES) {
        Some(list) => list.strip_prefix('[')?,
        None => piece.strip_prefix(',')?,
    };
    let mut entries = Vec::new();
    loop {
        let (entry, rest) = first_value(json)?;
        entries.push(entry);
        match rest.strip_prefix(',') {
            Some(next) => json = next,
            None if rest.is_empty() => return Some((entries, None)),
            None => return Some((entries, Some(rest.strip_prefix(']')?))),
        }
    }
}

/// The document so far, with null for each section.
struct Outline(String);

impl Outline {
    /// `None` unless the key would be one of the outermost object's.
    fn add(&mut self, key: &str, rest: &str) -> Option<()> {
        serde_json::from_str::<IgnoredAny>(&format!("{}}}", self.0)).ok()?;
        self.0.extend([key, "null", rest]);
        Some(())
    }
}
