//! A place where the source names files, and the files that a root reads because of that place.

use super::pattern::Pattern;
use super::value::{ANY_TEXT, REPO_DIR, Value};
use crate::source::path;
use crate::source::tree::Tree;

/// A place in the source that names files, such as `file("${path.module}/a.json")`. Several roots can share a mention,
/// so it only becomes a [`FileRead`] once the root's directory is known.
#[derive(Clone, PartialEq)]
pub struct Mention {
    /// The evaluated path, with placeholders. A relative path is relative to the root.
    pub(super) text: String,
    pub usage: Use,
    /// The expression and its line, as prose for the user. Empty unless the mention may name files anywhere.
    pub(super) site: String,
}

/// How the source uses the path that it mentions.
#[derive(Clone, PartialEq)]
pub enum Use {
    /// A function or a provider opens the path.
    Opens,
    /// The path names a template, which is rendered with these variables.
    Renders(Value),
    /// The string looks like a path, and something may open it.
    Names,
    /// A string in a local looks like a path. If it names the root's directory or one above, it is ignored, because
    /// such a local only serves to build other paths.
    NamesInLocal,
    /// The string is an ordinary word, which counts only if a file of that name exists.
    MayName,
    /// The source calls a remote module or a hook, whose code plangate cannot see.
    HidesCode,
    /// The plan takes values from an external program.
    RunsProgram,
}

/// A set of files that a root's plan may read.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Read {
    pub pattern: Pattern,
    /// The reason why the pattern is only a guess, as prose for the user.
    pub doubt: Option<String>,
    /// The plan is known to open what the pattern names.
    pub is_certain: bool,
}

impl Read {
    pub fn maybe(pattern: Pattern) -> Self {
        Self { pattern, doubt: None, is_certain: false }
    }

    pub fn certain(file: String) -> Self {
        Self { is_certain: true, ..Self::maybe(Pattern::Exact(file)) }
    }

    /// A read that may be of any file in the repository. `doubt` tells the user why.
    pub fn of_anything(doubt: String) -> Self {
        Self { doubt: Some(doubt), ..Self::maybe(Pattern::EVERYTHING) }
    }

    /// The reads of a module or template that git does not have, which `code` describes. A step before the plan can
    /// generate or fetch such code.
    pub fn by_untracked(code: String) -> Self {
        Self { doubt: Some(format!("{code}, which git does not have")), ..Self::maybe(Pattern::Data) }
    }
}

impl Mention {
    /// Whether the path, or a variable of the template, has a part that can be anything. Evaluating the module again
    /// with the arguments of a call may then give a narrower answer.
    pub fn is_vague(&self) -> bool {
        let has_unknown_text = |value: &Value| value.leaves().iter().any(|text| text.contains(ANY_TEXT));
        self.text.contains(ANY_TEXT) || matches!(&self.usage, Use::Renders(variables) if has_unknown_text(variables))
    }

    /// This mention as it would be if `path.module` were `to` instead of `from`. Returns `None` unless the path starts
    /// with `from`.
    pub fn moved(&self, from: &str, to: &str) -> Option<Self> {
        let rest = self
            .text
            .strip_prefix(&format!("{REPO_DIR}{from}"))
            .filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        Some(Self { text: format!("{REPO_DIR}{to}{rest}"), ..self.clone() })
    }

    /// The path of an untracked file that this mention may name. Ask this only if [`Self::read`] gives nothing.
    pub fn unmatched(&self, dir: &str) -> Option<String> {
        match (&self.usage, Pattern::of(&self.text, dir)?) {
            (Use::MayName, Pattern::Exact(named)) => Some(named),
            _ => None,
        }
    }

    /// The files that this mention reads when the engine runs in `dir`.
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
