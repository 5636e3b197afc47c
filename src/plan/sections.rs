//! Reads a plan's large sections on several cores, each while the next is still coming in.
//! Where they start is a guess, which parsing proves. Any other input is handed back, to be read in one piece.

use std::io::{self, Read};
use std::sync::OnceLock;

use anyhow::{Context, Result};
use memchr::memmem::Finder;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::model::Plan;
use super::partial::why_partial;
use super::read::{Inventory, read_document};
use super::stream::only_plan;
use super::unshown::SecretSink;
use super::wire::{Configuration, Document, Raw, ResourceChange, State};

// As the engines write them, and in their order.
const PLANNED: &str = ",\"planned_values\":";
const CHANGES: &str = ",\"resource_changes\":";
const STATE: &str = ",\"prior_state\":";
const CONFIGURATION: &str = ",\"configuration\":";
const BLOCK: u64 = 1 << 20;

pub enum Reading {
    Plan(Box<Plan>),
    /// The whole input.
    Other(Vec<u8>),
}

struct Section<'a, T> {
    /// `None` where the input has ended before it.
    value: Option<T>,
    /// The smaller members that follow it.
    rest: &'a str,
}

impl<'a, T> Section<'a, T> {
    fn rest(&self) -> Option<&'a str> {
        self.value.as_ref().map(|_| self.rest)
    }
}

/// `size` is only a hint.
pub fn read_in_sections(input: impl Read, size: usize, sink: &dyn SecretSink, inventory: Inventory) -> Result<Reading> {
    let mut cutter = Cutter { input, ahead: Vec::new(), left: size };
    let start = cutter.up_to(Some(PLANNED)).context("cannot read the file")?;
    let [planned_text, changes_text, state_text, configuration_text] = [const { OnceLock::new() }; 4];

    let mut planned: Option<Section<Raw>> = None;
    let mut changes: Option<Section<Vec<ResourceChange>>> = None;
    let mut state: Option<Section<State>> = None;
    let mut configuration: Option<Section<Configuration>> = None;
    rayon::in_place_scope(|scope| {
        parse_aside(scope, PLANNED, keep(&planned_text, cutter.up_to(Some(CHANGES))?), &mut planned);
        parse_aside(scope, CHANGES, keep(&changes_text, cutter.up_to(Some(STATE))?), &mut changes);
        parse_aside(scope, STATE, keep(&state_text, cutter.up_to(Some(CONFIGURATION))?), &mut state);
        parse_aside(scope, CONFIGURATION, keep(&configuration_text, cutter.up_to(None)?), &mut configuration);
        io::Result::Ok(())
    })
    .context("cannot read the file")?;

    if let (Some(planned), Some(changes), Some(state), Some(configuration)) = (planned, changes, state, configuration)
        && changes.value.is_some()
        && let Ok(start) = str::from_utf8(&start)
        && let Some(outline) = outline(start, [planned.rest(), changes.rest(), state.rest(), configuration.rest()])
        && let Ok(mut document) = serde_json::from_str::<Document>(&outline)
    {
        document.resource_changes = changes.value;
        document.prior_state = state.value.or(document.prior_state);
        document.configuration = configuration.value.or(document.configuration);
        let document = only_plan(document)?;
        let partial = why_partial(&document, planned.value.flatten());
        // Its room goes to the changes' values.
        drop(planned_text);
        return Ok(Reading::Plan(Box::new(Plan { partial, ..read_document(&document, sink, inventory)? })));
    }
    let mut whole = start;
    for piece in [planned_text, changes_text, state_text, configuration_text] {
        whole.extend(piece.into_inner().unwrap_or_default());
    }
    Ok(Reading::Other(whole))
}

fn keep(place: &OnceLock<Vec<u8>>, piece: Vec<u8>) -> &[u8] {
    place.get_or_init(|| piece)
}

fn parse_aside<'scope, 'a: 'scope, T: Deserialize<'a> + Send>(
    scope: &rayon::Scope<'scope>,
    key: &'static str,
    piece: &'a [u8],
    result: &'scope mut Option<Section<'a, T>>,
) {
    scope.spawn(move |_| *result = parse(key, piece));
}

fn parse<'a, T: Deserialize<'a>>(key: &str, piece: &'a [u8]) -> Option<Section<'a, T>> {
    if piece.is_empty() {
        return Some(Section { value: None, rest: "" });
    }
    let text = str::from_utf8(piece).ok()?.strip_prefix(key)?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let value = values.next()?.ok()?;
    Some(Section { value: Some(value), rest: &text[values.byte_offset()..] })
}

/// The document with null for each section. `None` unless each of those is a member of the outermost object.
fn outline(start: &str, rests: [Option<&str>; 4]) -> Option<String> {
    let mut outline = start.to_owned();
    for (key, rest) in [PLANNED, CHANGES, STATE, CONFIGURATION].into_iter().zip(rests) {
        let Some(rest) = rest else { break };
        let length = outline.len();
        outline.push('}');
        let is_at_top = serde_json::from_str::<IgnoredAny>(&outline).is_ok();
        outline.truncate(length);
        if !is_at_top {
            return None;
        }
        outline.extend([key, "null", rest]);
    }
    Some(outline)
}

struct Cutter<R> {
    input: R,
    /// Read, and in no piece yet.
    ahead: Vec<u8>,
    left: usize,
}

impl<R: Read> Cutter<R> {
    /// All that is left, where `key` does not come.
    fn up_to(&mut self, key: Option<&str>) -> io::Result<Vec<u8>> {
        // Memory that is never written to costs nothing, and growing would copy.
        let mut piece = Vec::with_capacity(self.left + 1);
        piece.append(&mut self.ahead);
        let (finder, mut searched) = (key.map(Finder::new), 0);
        loop {
            if let Some(finder) = &finder {
                if let Some(at) = finder.find(&piece[searched..]) {
                    self.ahead = piece.split_off(searched + at);
                    break;
                }
                searched = piece.len().saturating_sub(finder.needle().len());
            }
            if self.input.by_ref().take(BLOCK).read_to_end(&mut piece)? == 0 {
                break;
            }
        }
        self.left = self.left.saturating_sub(piece.len());
        Ok(piece)
    }
}
