//! Parses a string that holds YAML into a tree that knows where each scalar is written.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{Event, Parser, ScalarStyle, Span, Tag};

use super::value::Value;

const LONGEST: usize = 4 << 20;
const DEEPEST: usize = 100;
/// The limit on nodes, counting those that aliases repeat.
const MOST_NODES: usize = 200_000;

/// Parsed YAML, with the byte ranges of its comments.
pub struct Yaml {
    /// One document, or a list of several.
    pub root: YamlNode,
    pub comments: Vec<Range<usize>>,
}

#[derive(Clone)]
pub enum YamlNode {
    /// A scalar and its byte range in the text. An alias has the range of its anchor.
    Scalar {
        value: Value,
        place: Range<usize>,
    },
    List(Vec<YamlNode>),
    /// A mapping's members, sorted by key.
    Map(Vec<(String, YamlNode)>),
}

impl Yaml {
    /// Returns `None` unless the text is a map or a list of maps, with names for keys. Most scripts and prose are valid
    /// YAML too.
    pub fn parse(text: &str) -> Option<Self> {
        let has_lines = text.trim_end().contains('\n') || text.starts_with('{');
        if text.len() > LONGEST || !has_lines || !text.contains(':') || text.starts_with("#!") {
            return None;
        }
        let mut reader = TreeBuilder::new(text)?;
        let mut documents = Vec::new();
        while let Some((event, _)) = reader.events.next() {
            if let Event::DocumentStart(_) = event {
                documents.push(reader.node(0)?);
            }
        }
        documents.retain(|document| !matches!(document, YamlNode::Scalar { value: Value::Null, .. }));
        let is_map = |node: &YamlNode| matches!(node, YamlNode::Map(_));
        let has_structure =
            |node: &YamlNode| is_map(node) || matches!(node, YamlNode::List(items) if items.iter().any(is_map));
        if documents.is_empty() || !documents.iter().all(has_structure) {
            return None;
        }
        let root = if documents.len() == 1 { documents.pop()? } else { YamlNode::List(documents) };
        Some(Self { root, comments: comments(text, &reader.scalars) })
    }
}

impl YamlNode {
    /// The node as a [`Value`], with its members in the same order.
    pub fn value(&self) -> Value {
        match self {
            Self::Scalar { value, .. } => value.clone(),
            Self::List(items) => Value::List(items.iter().map(Self::value).collect()),
            Self::Map(entries) => Value::Map(entries.iter().map(|(key, node)| (key.into(), node.value())).collect()),
        }
    }
}

/// Builds the tree from the parser's events.
struct TreeBuilder<'a> {
    text: &'a str,
    events: std::vec::IntoIter<(Event<'a>, Span)>,
    /// The byte offset of each character, since the parser counts characters. It is empty for ASCII text.
    offsets: Vec<usize>,
    /// Each anchored node with the number of nodes in it, by anchor id.
    anchors: HashMap<usize, (YamlNode, usize)>,
    nodes: usize,
    scalars: Vec<Range<usize>>,
}

impl<'a> TreeBuilder<'a> {
    fn new(text: &'a str) -> Option<Self> {
        let (mut events, mut nodes) = (Vec::new(), 0);
        for event in Parser::new_from_str(text) {
            let event = event.ok()?;
            nodes +=
                usize::from(matches!(event.0, Event::Scalar(..) | Event::SequenceStart(..) | Event::MappingStart(..)));
            if nodes > MOST_NODES {
                return None;
            }
            events.push(event);
        }
        let offsets = if text.is_ascii() { Vec::new() } else { text.char_indices().map(|(at, _)| at).collect() };
        Some(Self { text, events: events.into_iter(), offsets, anchors: HashMap::new(), nodes: 0, scalars: Vec::new() })
    }

    fn node(&mut self, depth: usize) -> Option<YamlNode> {
        let (event, span) = self.events.next()?;
        let first = self.nodes;
        self.nodes += 1;
        if depth > DEEPEST || self.nodes > MOST_NODES {
            return None;
        }
        let (node, anchor, tag) = match event {
            Event::Scalar(text, style, anchor, tag) => (self.scalar(&text, style, span)?, anchor, tag),
            Event::SequenceStart(anchor, tag) => (self.list(depth)?, anchor, tag),
            Event::MappingStart(anchor, tag) => (self.map(depth)?, anchor, tag),
            Event::Alias(anchor) => {
                let (node, size) = self.anchors.get(&anchor)?;
                self.nodes += size;
                return (self.nodes <= MOST_NODES).then(|| node.clone());
            }
            _ => return None,
        };
        let node = tagged(node, tag.as_deref());
        if anchor > 0 {
            self.anchors.insert(anchor, (node.clone(), self.nodes - first));
        }
        Some(node)
    }

    /// Consumes the next event if it ends a list or a map, and says whether it did.
    fn takes_end(&mut self) -> bool {
        let is_end = matches!(self.events.as_slice().first(), Some((Event::SequenceEnd | Event::MappingEnd, _)));
        is_end && self.events.next().is_some()
    }

    fn list(&mut self, depth: usize) -> Option<YamlNode> {
        let mut items = Vec::new();
        while !self.takes_end() {
            items.push(self.node(depth + 1)?);
        }
        Some(YamlNode::List(items))
    }

    fn map(&mut self, depth: usize) -> Option<YamlNode> {
        let mut entries = Vec::new();
        while !self.takes_end() {
            let YamlNode::Scalar { place, .. } = self.node(depth + 1)? else { return None };
            let key = &self.text[place];
            if key.contains(['=', '"', '\'', '\\']) || (depth == 0 && key.contains(' ')) {
                return None;
            }
            entries.push((key.to_owned(), self.node(depth + 1)?));
        }
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        let has_repeats = entries.windows(2).any(|pair| pair[0].0 == pair[1].0);
        (!has_repeats).then_some(YamlNode::Map(entries))
    }

    fn scalar(&mut self, text: &str, style: ScalarStyle, span: Span) -> Option<YamlNode> {
        let offset = |index: usize| match self.offsets.is_empty() {
            true => index,
            false => self.offsets.get(index).copied().unwrap_or(self.text.len()),
        };
        let (start, end) = (offset(span.start.index()), offset(span.end.index()));
        let written = without_properties(self.text.get(start..end)?);
        let value = if style == ScalarStyle::Plain { typed(text) } else { Value::Text(text.into()) };
        let inner = match style {
            _ if value == Value::Null => &written[..0],
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => between_quotes(written)?,
            ScalarStyle::Literal | ScalarStyle::Folded => written[written.find('\n').unwrap_or(written.len())..].trim(),
            ScalarStyle::Plain => written.trim(),
        };
        // Redaction hides this range, so the range must be the right one.
        let is_verbatim =
            !matches!(style, ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted) && value != Value::Null;
        if is_verbatim && !inner.split_whitespace().eq(text.split_whitespace()) {
            return None;
        }
        let start = inner.as_ptr() as usize - self.text.as_ptr() as usize;
        let place = start..start + inner.len();
        self.scalars.push(place.clone());
        Some(YamlNode::Scalar { value, place })
    }
}

/// Strips the anchor and the tag that can come before a scalar.
fn without_properties(mut written: &str) -> &str {
    while written.starts_with(['&', '!']) {
        written = written[written.find(char::is_whitespace).unwrap_or(written.len())..].trim_start();
    }
    written
}

/// The text inside a quoted scalar. The parser's span is not enough, since it can run on over a comment.
fn between_quotes(written: &str) -> Option<&str> {
    let (bytes, mut at) = (written.as_bytes(), 1);
    let quote = *bytes.first().filter(|first| b"\"'".contains(first))?;
    loop {
        match (*bytes.get(at)?, bytes.get(at + 1)) {
            (b'\\', _) if quote == b'"' => at += 2,
            (b'\'', Some(b'\'')) if quote == b'\'' => at += 2,
            (byte, _) if byte == quote => return Some(&written[1..at]),
            _ => at += 1,
        }
    }
}

/// The value of an unquoted scalar.
fn typed(text: &str) -> Value {
    match text {
        "" | "~" | "null" => Value::Null,
        "true" | "false" => Value::Bool(text == "true"),
        // These are booleans in YAML 1.1, which Helm and cloud-init read.
        "yes" | "no" | "on" | "off" | "True" | "False" => Value::Bool(matches!(text, "yes" | "on" | "True")),
        _ if text.parse::<serde_json::Number>().is_ok() || text.bytes().all(|byte| byte.is_ascii_digit()) => {
            Value::Number(text.into())
        }
        _ => Value::Text(text.into()),
    }
}

/// Wraps a tagged node in a map: `!Ref x` becomes `{"!Ref": x}`, much as in CloudFormation. A tag such as `!!str`,
/// which only repeats what the node is, is dropped.
fn tagged(node: YamlNode, tag: Option<&Tag>) -> YamlNode {
    let Some(tag) = tag else { return node };
    match (tag.suffix.as_str(), &node) {
        ("str", YamlNode::Scalar { value: Value::Text(_), .. })
        | ("map", YamlNode::Map(_))
        | ("seq", YamlNode::List(_))
            if tag.handle != "!" =>
        {
            node
        }
        (name, _) => YamlNode::Map(vec![(format!("!{name}"), node)]),
    }
}

/// The byte ranges of the comments in `text`. `scalars` must be in order.
fn comments(text: &str, scalars: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = Vec::new();
    for at in memchr::memchr_iter(b'#', text.as_bytes()) {
        let is_in_scalar =
            scalars.get(scalars.partition_point(|scalar| scalar.end <= at)).is_some_and(|next| next.start <= at);
        if !is_in_scalar && found.last().is_none_or(|last| last.end < at) {
            found.push(at..text[at..].find('\n').map_or(text.len(), |length| at + length));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places<'t>(text: &'t str, node: &YamlNode) -> Vec<&'t str> {
        match node {
            YamlNode::Scalar { place, .. } => vec![&text[place.clone()]],
            YamlNode::List(items) => items.iter().flat_map(|item| places(text, item)).collect(),
            YamlNode::Map(entries) => entries.iter().flat_map(|(_, member)| places(text, member)).collect(),
        }
    }

    #[test]
    fn each_scalar_knows_its_place() {
        let text =
            "# é\na: &x é b # c\nb: \"q\\\"#\" # d\nc: |\n  one é\n  two\nd: *x\ne:\nf: [1, 'it''s']\r\ng: >-\n  x\n";
        let yaml = Yaml::parse(text).unwrap();
        assert_eq!(places(text, &yaml.root), ["é b", "q\\\"#", "one é\n  two", "é b", "", "1", "it''s", "x"]);
        assert_eq!(Vec::from_iter(yaml.comments.into_iter().map(|place| &text[place])), ["# é", "# c", "# d"]);
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        let level = |n: usize| format!("k{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(","));
        assert!(Yaml::parse(&("k0: &a0 [x]\n".to_owned() + &(1..12).map(level).collect::<String>())).is_none());
    }
}
