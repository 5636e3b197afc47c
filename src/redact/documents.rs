//! The secrets inside a text: by its keys where it is YAML or JSON, else by its lines.

use std::ops::Range;

use super::{assignments, by_name, shapes};
use crate::config::Masking;
use crate::plan::yaml::{Node, Yaml};
use crate::plan::{Value, decoded};

const SHORTEST: usize = 8;
/// A manifest holds a file, which holds a script.
const MOST_NESTED: usize = 4;

/// In no order, and they can overlap.
pub fn find(text: &str, masking: &Masking) -> Vec<Range<usize>> {
    find_nested(text, masking, 0)
}

fn find_nested(text: &str, masking: &Masking, depth: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let is_one_word = || text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    if text.len() < SHORTEST || (text.len() < shapes::SHORTEST_TOKEN && is_one_word()) {
        return found;
    }
    shapes::find(text, &mut found);
    let Some(yaml) = Yaml::parse(text).filter(|_| depth < MOST_NESTED) else {
        assignments::find(text, &mut found);
        return found;
    };
    let mut hidden = yaml.root.value();
    by_name::hide_in_document(masking, &mut hidden);
    let mut search = Search { text, masking, depth, found };
    search.node(&yaml.root, &hidden);
    for comment in yaml.comments {
        let mut inside = Vec::new();
        assignments::find(&text[comment.clone()], &mut inside);
        search.found.extend(inside.iter().map(|range| comment.start + range.start..comment.start + range.end));
    }
    search.found
}

struct Search<'a> {
    text: &'a str,
    masking: &'a Masking,
    depth: usize,
    found: Vec<Range<usize>>,
}

impl Search<'_> {
    /// `hidden` is the node's value, after its names have been gone by.
    fn node(&mut self, node: &Node, hidden: &Value) {
        let is_hidden = matches!(hidden, Value::Hidden(_));
        match node {
            Node::Scalar { place, .. } if is_hidden => self.found.extend((!place.is_empty()).then(|| place.clone())),
            Node::Scalar { value: Value::Text(text), place } => self.inside(text, place.clone()),
            Node::Scalar { .. } => {}
            Node::List(items) => {
                for (at, item) in items.iter().enumerate() {
                    self.node(item, hidden.items().get(at).unwrap_or(hidden));
                }
            }
            Node::Map(entries) => {
                for (key, member) in entries {
                    self.node(member, if is_hidden { hidden } else { hidden.get(key) });
                }
            }
        }
    }

    /// `scalar` is written at `place`, perhaps indented or with escapes.
    fn inside(&mut self, scalar: &str, place: Range<usize>) {
        let has_secret = |text: String| !find_nested(&text, self.masking, self.depth + 1).is_empty();
        if self.depth < MOST_NESTED && (shapes::is_packed(scalar) || decoded(scalar).is_some_and(has_secret)) {
            return self.found.push(place);
        }
        let written = &self.text[place.clone()];
        let mut secrets = find_nested(scalar, self.masking, self.depth + 1);
        secrets.sort_by_key(|range| range.start);
        // Only blanks tell a block from what it stands for, so each other byte has its twin.
        let solid =
            |text: &str| Vec::from_iter(text.bytes().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace()));
        let (meant, spelled) = if secrets.is_empty() { Default::default() } else { (solid(scalar), solid(written)) };
        let is_verbatim = meant.iter().map(|(_, byte)| byte).eq(spelled.iter().map(|(_, byte)| byte));
        for secret in secrets {
            let [first, end] = [secret.start, secret.end].map(|at| meant.partition_point(|(place, _)| *place < at));
            let range = match written.find(&scalar[secret.clone()]) {
                _ if is_verbatim && first < end => spelled[first].0..spelled[end - 1].0 + 1,
                Some(at) if written.matches(&scalar[secret.clone()]).count() == 1 => at..at + secret.len(),
                _ => return self.found.push(place),
            };
            self.found.push(place.start + range.start..place.start + range.end);
        }
    }
}
