//! Draws the way from an edit to what is lost in another root, as a small Mermaid flowchart.

use std::cmp::Reverse;

use crate::names::RuleId;
use crate::plan::{Action, address};
use crate::report::{ChainStep, Finding, Report, RootReport};
use crate::text::{Span, clip, count, spans};

const MAX_NODES: usize = 15;
const LONGEST_NAME: usize = 60;
/// A diagram is shrunk to the comment's width, and is too small to read with more nodes than this side by side.
const MAX_NODES_ACROSS: usize = 5;
const HAIR_SPACE: &str = "#8202;";
const WORD_JOINER: &str = "#8288;";
/// The class of the nodes that stand for a loss.
pub const LOST: &str = "lost";

/// A forest, in which each node follows from its parent.
#[derive(Clone, Default)]
struct Diagram(Vec<Node>);

#[derive(Clone)]
struct Node {
    step: ChainStep,
    parent: Option<usize>,
    depth: usize,
    /// How many more resources are replaced because this one is.
    followers: usize,
    is_loss: bool,
}

/// The lines of the flowchart, and how many destroys it had no room for. There are no lines if no destroy crosses roots.
pub fn mermaid(report: &Report) -> (Vec<String>, usize) {
    let mut losses = Vec::from_iter(
        report.findings_with_roots().filter(|(_, finding)| finding.is_destroy() && !finding.chain.is_empty()),
    );
    losses.sort_by_key(|(_, finding)| Reverse((finding.blocking, finding.harm)));
    let (mut diagram, mut left_out) = (Diagram::default(), 0);
    for (root, finding) in losses {
        let mut larger = diagram.clone();
        larger.add(root, finding);
        if larger.0.len() <= MAX_NODES { diagram = larger } else { left_out += 1 + followers(root, finding) }
    }
    (diagram.lines(), left_out)
}

/// How many more resources are replaced because the one of `finding` is.
fn followers(root: &RootReport, finding: &Finding) -> usize {
    root.findings.iter().filter(|other| other.caused_by == finding.address).count()
}

impl Diagram {
    fn add(&mut self, root: &RootReport, finding: &Finding) {
        let action = if finding.rule == RuleId::DELETE { Action::Delete } else { Action::Replace };
        let block = address::without_keys(finding.address.as_deref().unwrap_or_default());
        let loss = ChainStep::Change { root: root.name.clone(), block, action };
        let mut parent: Option<usize> = None;
        for step in finding.chain.iter().chain([&loss]) {
            let known = self.0.iter().position(|node| node.step == *step);
            let depth = parent.map_or(1, |parent| self.0[parent].depth + 1);
            self.0.extend(known.is_none().then(|| Node {
                step: step.clone(),
                parent,
                depth,
                followers: 0,
                is_loss: false,
            }));
            parent = known.or(Some(self.0.len() - 1));
        }
        if let Some(node) = parent.map(|last| &mut self.0[last]).filter(|node| !node.is_loss) {
            node.is_loss = !finding.routine;
            node.followers = followers(root, finding);
        }
    }

    fn lines(&self) -> Vec<String> {
        let Some(depth) = self.0.iter().map(|node| node.depth).max() else { return Vec::new() };
        let ends = (0..self.0.len()).filter(|&index| self.0.iter().all(|node| node.parent != Some(index))).count();
        let runs_downwards = depth > MAX_NODES_ACROSS && ends < depth;
        let mut lines = vec![format!("flowchart {}", if runs_downwards { "TD" } else { "LR" })];
        for (index, node) in self.0.iter().enumerate() {
            lines.push(format!("  n{index}[\"{}\"]", node.label()));
            lines.extend(node.parent.map(|parent| format!("  n{parent} --> n{index}")));
            lines.extend(node.is_loss.then(|| format!("  class n{index} {LOST}")));
        }
        lines.push(format!("  classDef {LOST} stroke:#d1242f,stroke-width:3px"));
        lines
    }
}

impl Node {
    fn label(&self) -> String {
        let span = |span| match span {
            Span::Words(words) => words.to_owned(),
            Span::Code(text) => escaped(text),
        };
        let phrase: String = spans(&self.step.phrase()).into_iter().map(span).collect();
        let mut label = match &self.step {
            ChainStep::Edit(_) => format!("your edit at<br>{phrase}"),
            ChainStep::Change { root, .. } => format!("{phrase}<br>in {}", escaped(root)),
            ChainStep::Output { .. } => phrase,
        };
        if self.followers > 0 {
            let verb = if self.followers == 1 { "is" } else { "are" };
            label += &format!(",<br>and so {verb} {}", count(self.followers, "more resource"));
        }
        label
    }
}

/// Users' text for a label. Mermaid reads a label as HTML, and finds keywords and links in it. So every character that
/// could mean something there becomes a character code. Mermaid looks for Markdown, formulas and icons only after it has
/// decoded those codes, so their signs also get an invisible neighbour that breaks the syntax.
fn escaped(text: &str) -> String {
    let characters = Vec::from_iter(clip(text, LONGEST_NAME).chars());
    let is_plain = |index: usize| characters.get(index).is_some_and(char::is_ascii_alphanumeric);
    let may_be_link = text.to_ascii_lowercase().contains("www.");
    let spell = |(index, character): (usize, &char)| {
        let joins_words = index > 0 && is_plain(index - 1) && is_plain(index + 1) && "._/-".contains(*character);
        let starts_line_number = *character == ':' && characters.get(index + 1).is_some_and(char::is_ascii_digit);
        let code = format!("#{};", u32::from(*character));
        match character {
            _ if is_plain(index) || (joins_words && !may_be_link) => character.to_string(),
            '*' | '_' | '~' => format!("{HAIR_SPACE}{code}{HAIR_SPACE}"),
            '$' | '\\' | ':' if !starts_line_number => code + WORD_JOINER,
            _ => code,
        }
    };
    characters.iter().enumerate().map(spell).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::names::RootName;
    use crate::report::{Location, RootStatus};

    fn report_with_readers(names: &[String]) -> Report {
        let edit = ChainStep::Edit(Location { file: "net/main.tf".into(), line: 4 });
        let chain = vec![edit, ChainStep::Output { root: RootName::new("net"), name: "vpc_id".into() }];
        let loss = Finding { rule: RuleId::REPLACE, address: Some("a_b.db[0]".into()), chain, ..Finding::default() };
        let reader = |name: &String| RootReport {
            findings: vec![loss.clone()],
            ..RootReport::new(&RootName::new(name), RootStatus::Planned)
        };
        Report { roots: names.iter().map(reader).collect(), ..Report::default() }
    }

    #[test]
    fn chains_share_their_steps_and_stop_at_fifteen_nodes() {
        let (lines, left_out) = mermaid(&report_with_readers(&Vec::from_iter((0..20).map(|n| format!("app{n}")))));
        assert_eq!((lines.iter().filter(|line| line.ends_with("\"]")).count(), left_out), (15, 7));
        assert_eq!(
            lines[1..4],
            ["  n0[\"your edit at<br>net/main.tf#58;4\"]", "  n1[\"the output vpc_id of net\"]", "  n0 --> n1"]
        );
    }

    #[test]
    fn a_long_chain_runs_downwards_unless_it_fans_out_wider_than_it_is_long() {
        for (readers, direction) in [(2, "flowchart TD"), (9, "flowchart LR")] {
            let mut report = report_with_readers(&Vec::from_iter((0..readers).map(|n| format!("app{n}"))));
            let output = |n| ChainStep::Output { root: RootName::new("app1"), name: format!("step{n}") };
            report.roots[0].findings[0].chain.extend((0..3).map(output));
            assert_eq!(mermaid(&report).0[0], direction);
        }
    }

    #[test]
    fn the_destroys_that_follow_from_one_without_room_are_counted_too() {
        let mut report = report_with_readers(&Vec::from_iter((0..14).map(|n| format!("app{n}"))));
        let follower = Finding { rule: RuleId::REPLACE, caused_by: Some("a_b.db[0]".into()), ..Finding::default() };
        report.roots[13].findings.extend([follower.clone(), follower]);
        assert_eq!(mermaid(&report).1, 3);
    }

    #[test]
    fn a_decoded_name_is_neither_emphasis_nor_a_formula_nor_an_icon() {
        assert_eq!(escaped("_a*"), "#8202;#95;#8202;a#8202;#42;#8202;");
        assert_eq!(escaped("$$"), "#36;#8288;#36;#8288;");
        assert_eq!(escaped("fa:fa-x"), "fa#58;#8288;fa-x");
        assert_eq!(escaped("my_app/main.tf:4"), "my_app/main.tf#58;4");
    }

    #[test]
    fn a_name_cannot_end_its_label_or_act_as_markup() {
        let hostile = [
            "a\"] --> b[\"",
            "<img src=x>",
            "_a_ *b* `c`",
            "direction TB",
            "www.a.b",
            "fa:fa-x",
            "a\nclick n0",
            "%%{x}%%",
        ];
        for name in hostile {
            let (lines, _) = mermaid(&report_with_readers(&[name.to_owned()]));
            let label = lines[4].strip_prefix("  n2[\"a_b.db is replaced<br>in ").unwrap().strip_suffix("\"]").unwrap();
            assert!(label.chars().all(|c| c.is_ascii_alphanumeric() || "#;-".contains(c)), "{label}");
        }
    }
}
