//! Where one resource is written, down to the line of an argument.

use super::module::Module;
use super::syntax::{Attribute, Block, Expr};
use crate::plan::Step;

/// A resource's block, or the call of the remote module that holds it.
#[derive(Clone)]
pub struct Declared<'a> {
    pub module: &'a Module<'a>,
    /// The calls that lead to `module`, outermost first, each with the module that it is in.
    pub callers: Vec<(&'a Module<'a>, &'a str, &'a Block)>,
    /// With their files; overrides first, the block itself last.
    pub blocks: Vec<(&'a str, &'a Block)>,
    pub is_remote: bool,
}

impl<'a> Declared<'a> {
    pub fn header(&self) -> (&'a str, usize) {
        self.blocks.last().map_or(("", 1), |(file, block)| (*file, block.line))
    }

    pub fn attribute(&self, name: &str) -> Option<(&'a str, &'a Attribute)> {
        self.blocks.iter().find_map(|(file, block)| Some((*file, block.attribute(name)?)))
    }

    pub fn expressions(&self, name: &str) -> Vec<&'a Expr> {
        self.blocks.iter().map(|(_, block)| block.expressions(name)).find(|found| !found.is_empty()).unwrap_or_default()
    }

    pub fn lifecycle(&self, name: &str) -> Option<(&'a str, &'a Attribute)> {
        self.blocks
            .iter()
            .find_map(|(file, block)| Some((*file, block.blocks("lifecycle").find_map(|rules| rules.attribute(name))?)))
    }

    /// The line that sets as much of `path` as is written in the block.
    pub fn line_of(&self, path: &[Step]) -> (&'a str, usize) {
        if self.is_remote {
            return self.header();
        }
        let found = self.blocks.iter().find_map(|(file, block)| Some((*file, line_in(block, path)?)));
        found.unwrap_or_else(|| self.header())
    }
}

fn line_in(block: &Block, path: &[Step]) -> Option<usize> {
    let (Step::Key(name), rest) = path.split_first()? else { return None };
    if let Some(attribute) = block.attribute(name) {
        return Some(attribute.line);
    }
    let (index, rest) = match rest.split_first() {
        Some((Step::Index(index), rest)) => (*index, rest),
        _ => (0, rest),
    };
    let nested = block.nested(name).nth(index).or_else(|| block.nested(name).next())?;
    Some(line_in(nested.blocks("content").next().unwrap_or(nested), rest).unwrap_or(nested.line))
}
