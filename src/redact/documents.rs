//! Finds the secrets inside a text. YAML and JSON are searched by their keys, any other text by its assignments, and
//! every text for the shapes of well-known secrets.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::{assignments, by_name, shapes};
use crate::config::Masking;
use crate::plan::yaml::{Yaml, YamlNode};
use crate::plan::{Value, decoded};

/// A shorter text is not searched.
const MIN_TEXT_LENGTH: usize = 8;
/// How deep to follow documents inside documents, such as a manifest that holds a file that holds a script.
const MAX_DEPTH: usize = 4;

/// The byte ranges of the secrets in `text`. The ranges are in no order, and can overlap.
pub fn find(text: &str, masking: &Masking) -> Vec<Range<usize>> {
    find_nested(text, masking, 0)
}

fn find_nested(text: &str, masking: &Masking, depth: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let is_one_word = || text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte));
    if text.len() < MIN_TEXT_LENGTH || (text.len() < shapes::MIN_TOKEN_LENGTH && is_one_word()) {
        return found;
    }
    shapes::find(text, &mut found);
    let Some(yaml) = Yaml::parse(text).filter(|_| depth < MAX_DEPTH) else {
        assignments::find(text, &mut found);
        if let Some(blanked) = without_template_actions(text).filter(|_| depth < MAX_DEPTH) {
            let is_same = |range: &Range<usize>| text.get(range.clone()) == blanked.get(range.clone());
            found.extend(find_nested(&blanked, masking, depth + 1).into_iter().filter(is_same));
        }
        return found;
    };
    let mut hidden = yaml.root.value();
    by_name::hide_in_document(masking, &mut hidden);
    let mut search = DocumentSearch { text, masking, depth, found };
    search.visit(&yaml.root, &hidden);
    for comment in yaml.comments {
        let mut in_comment = Vec::new();
        assignments::find(&text[comment.clone()], &mut in_comment);
        search.found.extend(in_comment.iter().map(|range| comment.start + range.start..comment.start + range.end));
    }
    search.found
}

/// `text` with each `{{ … }}` of a Helm template overwritten, so that it may parse as YAML and every offset stays.
fn without_template_actions(text: &str) -> Option<String> {
    static ACTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)(^[ \t]*\{\{.*\}\}[ \t]*\r?$)|\{\{.*?\}\}").expect("a valid pattern"));
    let overwrite = |action: &Captures<'_>| if action.get(1).is_some() { " " } else { "x" }.repeat(action[0].len());
    (text.contains("{{") && text.contains('\n') && ACTION.is_match(text))
        .then(|| ACTION.replace_all(text, overwrite).into_owned())
}

/// Walks a parsed YAML or JSON document, and collects the ranges in `text` where its secrets are written.
struct DocumentSearch<'a> {
    text: &'a str,
    masking: &'a Masking,
    /// The number of documents that this document is nested in.
    depth: usize,
    found: Vec<Range<usize>>,
}

impl DocumentSearch<'_> {
    /// Collects the secrets under `node`. `hidden` is the node's value after `by_name` has hidden the secrets in it.
    fn visit(&mut self, node: &YamlNode, hidden: &Value) {
        let is_hidden = matches!(hidden, Value::Hidden(_));
        match node {
            YamlNode::Scalar { place, .. } if is_hidden => {
                self.found.extend((!place.is_empty()).then(|| place.clone()))
            }
            YamlNode::Scalar { value: Value::Text(text), place } => self.search_scalar(text, place.clone()),
            YamlNode::Scalar { .. } => {}
            YamlNode::List(items) => {
                for (at, item) in items.iter().enumerate() {
                    self.visit(item, hidden.items().get(at).unwrap_or(hidden));
                }
            }
            YamlNode::Map(entries) => {
                for (key, member) in entries {
                    self.visit(member, if is_hidden { hidden } else { hidden.get(key) });
                }
            }
        }
    }

    /// Collects the secrets inside the string `scalar`, which is written at `place`, perhaps indented or with escapes.
    /// If a secret cannot be located exactly, the whole string counts as secret.
    fn search_scalar(&mut self, scalar: &str, place: Range<usize>) {
        let has_secret = |text: String| !find_nested(&text, self.masking, self.depth + 1).is_empty();
        if self.depth < MAX_DEPTH && (shapes::is_gzip_base64(scalar) || decoded(scalar).is_some_and(has_secret)) {
            return self.found.push(place);
        }
        let written = &self.text[place.clone()];
        let mut secrets = find_nested(scalar, self.masking, self.depth + 1);
        secrets.sort_by_key(|range| range.start);
        // A block scalar differs from its value only in blanks, so the other bytes of the two correspond one to one.
        let non_blank_bytes =
            |text: &str| Vec::from_iter(text.bytes().enumerate().filter(|(_, byte)| !byte.is_ascii_whitespace()));
        let (scalar_bytes, written_bytes) =
            if secrets.is_empty() { Default::default() } else { (non_blank_bytes(scalar), non_blank_bytes(written)) };
        let is_verbatim = scalar_bytes.iter().map(|(_, byte)| byte).eq(written_bytes.iter().map(|(_, byte)| byte));
        for secret in secrets {
            let [first, end] =
                [secret.start, secret.end].map(|at| scalar_bytes.partition_point(|(place, _)| *place < at));
            let range = match written.find(&scalar[secret.clone()]) {
                _ if is_verbatim && first < end => written_bytes[first].0..written_bytes[end - 1].0 + 1,
                Some(at) if written.matches(&scalar[secret.clone()]).count() == 1 => at..at + secret.len(),
                _ => return self.found.push(place),
            };
            self.found.push(place.start + range.start..place.start + range.end);
        }
    }
}
