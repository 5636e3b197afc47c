//! Chooses each item's detail so that the Markdown fits a budget. Finished Markdown is never cut.

use std::collections::BTreeMap;

use super::document::{Block, Inline, Line, prose, strong};
use super::item::{Detail, Form, Item, Part, Section};
use super::markdown::{self, length};
use crate::text::count;

/// A fold with more lines of code than this starts closed.
const MOST_OPEN_LINES: usize = 60;
/// One that rows sum up starts open only while what is unfolded stays within this, beside the header and the last line.
const MOST_UNFOLDED: usize = 1_300;
/// The length of a fold's tags.
const FOLD: usize = 50;

/// For each item, in the outline's order; `None` where it is only counted.
type Choice = Vec<Option<Detail>>;

pub fn whole(sections: &[Section]) -> Vec<Block<'_>> {
    compose(sections, &vec![Some(Detail::Whole); items(sections).count()])
}

/// `room` must hold the note of what is left out.
pub fn within(sections: &[Section], room: usize, full_report: Option<&str>) -> String {
    let mut allowance = room;
    loop {
        let choice = choose(sections, allowance);
        let mut blocks = compose(sections, &choice);
        blocks.extend(omissions(sections, &choice, full_report).map(Block::Paragraph));
        let text = markdown::write(&blocks);
        match length(&text).saturating_sub(room) {
            0 => return text,
            _ if allowance == 0 => return text,
            over => allowance = allowance.saturating_sub(over.max(32)),
        }
    }
}

/// Each item, with the number of its part.
fn items(sections: &[Section]) -> impl Iterator<Item = (usize, &Part, &Item)> {
    let parts = sections.iter().flat_map(|section| &section.parts).enumerate();
    parts.flat_map(|(number, part)| part.items.iter().map(move |item| (number, part, item)))
}

/// Slightly low where it is not exact, so that a report which fits whole is never shortened.
fn cost(form: &Form<'_>) -> usize {
    match form {
        Form::Row(cells) => length(&markdown::row(cells)),
        Form::Bullet(line) => length(&markdown::line(line)) + 3,
        Form::Lines(lines) => lines.iter().map(|line| length(line) + 1).sum(),
        Form::Blocks(blocks) => length(&markdown::write(blocks)),
    }
}

fn choose(sections: &[Section], mut allowance: usize) -> Choice {
    let items: Vec<_> = items(sections).collect();
    let details = [Detail::Least, Detail::Short, Detail::Whole];
    let mut steps: Vec<_> = items
        .iter()
        .enumerate()
        .flat_map(|(at, (.., item))| item.needs.into_iter().zip(details).map(move |(need, detail)| (need, at, detail)))
        .collect();
    steps.sort();
    let mut choice: Choice = vec![None; items.len()];
    let mut spent = vec![0; items.len()];
    let mut opened = std::collections::HashSet::new();
    let mut refused = None;
    for (need, at, detail) in steps {
        if refused.is_some_and(|refused| need > refused) {
            break;
        }
        let (number, part, item) = items[at];
        let title = match &part.title {
            Some(title) if !opened.contains(&number) => length(&markdown::line(title)),
            _ => 0,
        };
        let price = cost(&item.form(detail));
        // Half a fix is of no use, and neither is its sentence alone.
        let useless = need == super::item::Need::Fix && detail != Detail::Whole;
        match (allowance + spent[at]).checked_sub(price + title) {
            _ if useless => {}
            Some(left) => {
                (allowance, spent[at], choice[at]) = (left, price, Some(detail));
                opened.insert(number);
            }
            None if need.yields() => {}
            None => refused = Some(need),
        }
    }
    choice
}

fn compose<'a>(sections: &'a [Section], choice: &[Option<Detail>]) -> Vec<Block<'a>> {
    let mut choice = choice.iter();
    let (mut document, mut unfolded) = (Vec::new(), 0);
    for section in sections {
        let mut blocks = Vec::new();
        for part in &section.parts {
            let forms: Vec<_> = part.items.iter().filter_map(|item| Some(item.form((*choice.next()?)?))).collect();
            if !forms.is_empty() {
                blocks.extend(part.title.clone().map(Block::Paragraph));
            }
            blocks.extend(frame(part, forms));
        }
        let length = if lines(&blocks) > MOST_OPEN_LINES { MOST_UNFOLDED } else { length(&markdown::write(&blocks)) };
        match &section.fold {
            Some(title) if !blocks.is_empty() => {
                let fits = !section.is_summed_up || unfolded + length <= MOST_UNFOLDED;
                let open = section.prominent && lines(&blocks) <= MOST_OPEN_LINES && fits;
                unfolded += title.len() + FOLD + if open { length } else { 0 };
                document.push(Block::Fold { title, open, blocks })
            }
            _ => {
                unfolded += length;
                document.append(&mut blocks)
            }
        }
    }
    document
}

fn lines(blocks: &[Block<'_>]) -> usize {
    let of_block = |block: &Block<'_>| match block {
        Block::Code(_, lines) => lines.len(),
        Block::Table(_, rows) => rows.len(),
        _ => 1,
    };
    blocks.iter().map(of_block).sum()
}

fn frame<'a>(part: &Part, forms: Vec<Form<'a>>) -> Vec<Block<'a>> {
    let mut blocks = Vec::new();
    for form in forms {
        match (form, blocks.last_mut()) {
            (Form::Row(cells), Some(Block::Table(_, rows))) => rows.push(cells),
            (Form::Row(cells), _) => blocks.push(Block::Table(part.columns, vec![cells])),
            (Form::Bullet(line), Some(Block::Bullets(lines))) => lines.push(line),
            (Form::Bullet(line), _) => blocks.push(Block::Bullets(vec![line])),
            (Form::Lines(more), Some(Block::Code("diff", lines))) => {
                let apart = more.len() > 1 || lines.last().is_some_and(|last| !last.starts_with('@'));
                lines.extend(apart.then(Default::default).into_iter().chain(more));
            }
            (Form::Lines(lines), _) => blocks.push(Block::Code("diff", lines)),
            (Form::Blocks(more), _) => blocks.extend(more),
        }
    }
    blocks
}

fn omissions(sections: &[Section], choice: &Choice, full_report: Option<&str>) -> Option<Line> {
    let mut counted: BTreeMap<&str, (usize, super::item::Need)> = BTreeMap::new();
    let mut shortened = 0;
    for ((.., item), detail) in items(sections).zip(choice) {
        match detail {
            None => counted.entry(item.stands_for.1).or_insert((0, item.needs[0])).0 += item.stands_for.0,
            Some(detail) => shortened += if item.is_whole(*detail) { 0 } else { item.stands_for.0 },
        }
    }
    let mut counted: Vec<_> = counted.into_iter().filter(|(_, (n, _))| *n > 0).collect();
    counted.sort_by_key(|(_, (_, need))| *need);
    let details = (shortened > 0).then(|| format!("details of {shortened} that are listed"));
    let parts: Vec<String> = counted.into_iter().map(|(noun, (n, _))| count(n, noun)).chain(details).collect();
    let pointer = match full_report {
        Some(url) => vec![
            prose("The full report is in the "),
            Inline::Link("job summary and HTML artifact".into(), url.into()),
            prose("."),
        ],
        None => vec![prose("For the full report, use `--format html`, or see the job summary.")],
    };
    (!parts.is_empty())
        .then(|| [vec![strong("Left out to fit"), prose(format!(": {}. ", parts.join(", ")))], pointer].concat())
}
