//! Which elements of a list have changed places.

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::{pairing, show};
use crate::plan::Value;

const MOST_NAMED: usize = 4;

/// `None` where none that is otherwise unchanged has. Those keep their order in a set, so only a list gives any.
pub fn moves(old: &[Value], new: &[Value], partners: &[Option<usize>]) -> Option<String> {
    let is_same = |(at, was): &(usize, usize)| old[*was].loose_hash() == new[*at].loose_hash();
    let kept: Vec<(usize, usize)> =
        partners.iter().enumerate().filter_map(|(at, partner)| Some((at, (*partner)?))).filter(is_same).collect();
    let now: Vec<usize> = kept.iter().map(|(_, was)| *was).collect();
    let mut then = now.clone();
    then.sort();

    let displaced =
        capture_diff_slices(Algorithm::Patience, &then, &now).into_iter().filter(|op| op.tag() != DiffTag::Equal);
    let moved: Vec<(usize, usize)> =
        displaced.flat_map(|op| &kept[op.new_range()]).copied().filter(|(at, was)| at != was).collect();
    let sentence = |(at, was): &(usize, usize)| {
        let name = pairing::label(&new[*at])
            .map_or_else(|| show::brief(&new[*at]), |label| label[1..label.len() - 1].to_owned());
        format!("{name} moved from place {} to {}", was + 1, at + 1)
    };
    let mut sentences: Vec<String> = moved.iter().take(MOST_NAMED).map(sentence).collect();
    sentences.extend((moved.len() > MOST_NAMED).then(|| format!("and {} more", moved.len() - MOST_NAMED)));
    (!moved.is_empty()).then(|| sentences.join("; "))
}
