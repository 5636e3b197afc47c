//! Cuts a plan into pieces as it comes in. Each cut is a guess, by how the engines write their JSON.

use std::io::{self, Read};

use memchr::memmem;

pub const PLANNED: &str = ",\"planned_values\":";
pub const CHANGES: &str = ",\"resource_changes\":";
pub const STATE: &str = ",\"prior_state\":";
pub const CONFIGURATION: &str = ",\"configuration\":";
/// The end of one change, and the start of the next.
const NEXT_CHANGE: (&str, &str) = ("}}", ",{\"address\":\"");
/// It stays in the processor's cache while it is parsed.
const BLOCK: u64 = 256 << 10;
/// Only the variables come before the first key.
const LONGEST_START: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Start,
    Planned,
    /// Some of them.
    Changes,
    State,
    Configuration,
}

pub struct Cutter<R> {
    input: R,
    /// Read, and in no piece yet.
    ahead: Vec<u8>,
    /// `None` at the end.
    next: Option<Kind>,
    size: usize,
}

impl<R: Read> Cutter<R> {
    pub fn new(input: R, size: usize) -> Self {
        Self { input, ahead: Vec::new(), next: Some(Kind::Start), size }
    }

    fn cut(&mut self, kind: Kind) -> io::Result<Vec<u8>> {
        let following: &[(&str, Kind)] = match kind {
            Kind::Start => &[(PLANNED, Kind::Planned)],
            Kind::Planned => &[(CHANGES, Kind::Changes)],
            Kind::Changes => &[(STATE, Kind::State), (CONFIGURATION, Kind::Configuration)],
            Kind::State => &[(CONFIGURATION, Kind::Configuration)],
            Kind::Configuration => &[],
        };
        // Memory that is never written to costs nothing, and growing would copy.
        let room = if matches!(kind, Kind::Start | Kind::Changes) { 2 * BLOCK as usize } else { self.size };
        let mut piece = Vec::with_capacity(room);
        piece.append(&mut self.ahead);
        let mut from = 0;
        loop {
            let has_ended = self.input.by_ref().take(BLOCK).read_to_end(&mut piece)? == 0;
            let find = |(key, kind): &(&str, Kind)| Some((memmem::find(&piece[from..], key.as_bytes())?, *kind));
            let mut found = following.iter().find_map(find);
            if found.is_none() && kind == Kind::Changes {
                let at = memmem::rfind(&piece[from..], &[NEXT_CHANGE.0, NEXT_CHANGE.1].concat().into_bytes());
                found = at.map(|at| (at + NEXT_CHANGE.0.len(), Kind::Changes));
            }
            if let Some((at, next)) = found {
                (self.ahead, self.next) = (piece.split_off(from + at), Some(next));
                return Ok(piece);
            }
            if has_ended || (kind == Kind::Start && piece.len() > LONGEST_START) {
                return Ok(piece);
            }
            from = piece.len().saturating_sub(CHANGES.len());
        }
    }
}

impl<R: Read> Iterator for Cutter<R> {
    type Item = io::Result<(Kind, Vec<u8>)>;

    fn next(&mut self) -> Option<Self::Item> {
        let kind = self.next.take()?;
        Some(self.cut(kind).map(|piece| (kind, piece)))
    }
}
