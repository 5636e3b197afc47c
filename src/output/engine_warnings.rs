//! What the engine says: each kind of warning once, and its repeats and those that base has too in a fold.

use super::document::{Line, prose, strong};
use super::findings;
use super::item::{Content, Item, Need, Part};
use super::view::View;
use crate::report::{Diagnostic, Location, Place, Report};
use crate::text::{code_list, count, visible};

/// Of the kinds that are new.
const MOST_UNFOLDED: usize = 3;

pub struct Warnings {
    pub unfolded: Part,
    pub folded: Part,
}

/// `warnings` are each with the roots that have it.
pub fn arrange(warnings: &[(&Diagnostic, Vec<&str>)], report: &Report, view: &View) -> Warnings {
    let mut parts = Warnings { unfolded: Part::default(), folded: Part::default() };
    let mut kinds: Vec<&str> = Vec::new();
    for (warning, roots) in warnings {
        let mut lead = vec![strong("The engine warns")];
        lead.extend((report.roots.len() > 1).then(|| prose(format!(" in {}", code_list(roots, 10)))));
        let is_first = !warning.pre_existing && !kinds.contains(&&*warning.summary) && kinds.len() < MOST_UNFOLDED;
        if is_first {
            kinds.push(&warning.summary);
            let alike =
                warnings.iter().filter(|(other, _)| !other.pre_existing && other.summary == warning.summary).count();
            lead.extend((alike > 1).then(|| prose(format!(", with {} folded below,", count(alike - 1, "repeat")))));
        } else if warning.pre_existing {
            lead.push(prose(", as it does on the base branch,"));
        }
        let need = if is_first { Need::Address } else { Need::Aside };
        let item = Item {
            content: diagnostic(lead, warning, view),
            needs: [need, need, Need::Whole],
            stands_for: (1, "warning"),
        };
        if is_first { parts.unfolded.items.push(item) } else { parts.folded.items.push(item) }
    }
    parts
}

pub fn diagnostic(lead: Line, diagnostic: &Diagnostic, view: &View) -> Content {
    let location = diagnostic.file.clone().map(|file| Location { file, line: diagnostic.line.unwrap_or(1) });
    let place =
        findings::link(&Place { location, in_base: false }, view).into_iter().flat_map(|link| [prose(" at "), link]);
    let text = diagnostic.summary.lines().chain(diagnostic.detail.lines()).flat_map(wrap);
    let lines = text.map(|line| format!("│ {}", visible(&line)).trim_end().to_owned()).collect();
    Content::Snippet(lead.into_iter().chain(place).chain([prose(":")]).collect(), "text", lines)
}

/// A code block does not wrap, and the engines write a paragraph as one line.
fn wrap(line: &str) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in line.split_inclusive(' ') {
        match lines.last_mut().filter(|line| line.is_empty() || line.len() + word.len() <= 110) {
            Some(line) => line.push_str(word),
            None => lines.push(word.to_owned()),
        }
    }
    lines
}
