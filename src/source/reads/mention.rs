//! A place where the source names files, and what it reads there once the root is known.

use super::pattern::Pattern;
use super::value::{ANY, TOP, Value};
use crate::source::path;
use crate::source::tree::Tree;

#[derive(Clone, PartialEq)]
pub struct Mention {
    /// As evaluated. A relative one is relative to the root.
    pub(super) text: String,
    pub usage: Use,
    /// The expression and its line, as prose. Only kept where the text leaves a doubt.
    pub(super) site: String,
}

#[derive(Clone, PartialEq)]
pub enum Use {
    /// A function or a provider opens it.
    Opens,
    /// It is a template, which gets these variables.
    Renders(Value),
    /// It looks like a path, and something may open it.
    Names,
    /// The same in a local, where a directory above the root is only there to make paths from.
    NamesInLocal,
    /// Any word, which counts only if there is such a file.
    MayName,
    /// It calls a remote module or a hook.
    HidesCode,
    /// The plan takes values from a program.
    RunsProgram,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Read {
    pub pattern: Pattern,
    /// What makes the pattern a guess, as prose.
    pub doubt: Option<String>,
    /// The plan does open what it names.
    pub is_certain: bool,
}

impl Read {
    pub fn maybe(pattern: Pattern) -> Self {
        Self { pattern, doubt: None, is_certain: false }
    }

    pub fn certain(file: String) -> Self {
        Self { is_certain: true, ..Self::maybe(Pattern::Exact(file)) }
    }

    pub fn of_anything(doubt: String) -> Self {
        Self { doubt: Some(doubt), ..Self::maybe(Pattern::EVERYTHING) }
    }

    /// A step before the plan can make such code, or fetch it.
    pub fn by_untracked(code: String) -> Self {
        Self { doubt: Some(format!("{code}, which git does not have")), ..Self::maybe(Pattern::Data) }
    }
}

impl Mention {
    /// The arguments of a call may say more.
    pub fn is_vague(&self) -> bool {
        self.text.contains(ANY)
            || matches!(&self.usage, Use::Renders(variables) if variables.leaves().iter().any(|text| text.contains(ANY)))
    }

    /// The same with `to` as its `path.module`, where that is `from`.
    pub fn moved(&self, from: &str, to: &str) -> Option<Self> {
        let rest =
            self.text.strip_prefix(&format!("{TOP}{from}")).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        Some(Self { text: format!("{TOP}{to}{rest}"), ..self.clone() })
    }

    /// Where it reads nothing: the untracked file that it may name all the same.
    pub fn unmatched(&self, dir: &str) -> Option<String> {
        match (&self.usage, Pattern::of(&self.text, dir)?) {
            (Use::MayName, Pattern::Exact(named)) => Some(named),
            _ => None,
        }
    }

    /// What it reads for an engine that runs in `dir`.
    pub fn read(&self, tree: &Tree, dir: &str) -> Option<Read> {
        let pattern = match self.usage {
            Use::HidesCode => Pattern::Data,
            Use::RunsProgram => Pattern::AllButCode,
            _ => Pattern::of(&self.text, dir)?,
        };
        match (&self.usage, &pattern) {
            (_, Pattern::Ending(_) | Pattern::Data | Pattern::AllButCode) => {
                Some(Read { doubt: Some(self.site.clone()), ..Read::maybe(pattern) })
            }
            (Use::Opens | Use::Renders(_), _) => Some(Read { is_certain: true, ..Read::maybe(pattern) }),
            (Use::NamesInLocal, Pattern::Exact(named)) if path::is_within(dir, named) => None,
            (Use::MayName, Pattern::Exact(named)) if tree.exists(named) => Some(Read::maybe(pattern)),
            (Use::MayName, _) => None,
            _ => Some(Read::maybe(pattern)),
        }
    }
}
