//! What the `secrets` block asks to hide. It changes what is printed, never what is judged.

use globset::GlobSet;
use regex::Regex;

#[derive(Clone, Default)]
pub struct Masking {
    /// Text to hide wherever it appears.
    pub patterns: Vec<Regex>,
    /// Attributes to hide, as `name` or `type.name`.
    pub attributes: Vec<GlobSet>,
    /// Attributes that are not to be hidden by name or shape. Marked values stay hidden.
    pub exempt: GlobSet,
    pub hide_all: bool,
}

impl Masking {
    /// Also hides what `other` hides. It takes none of its exemptions.
    pub fn tighten(&mut self, other: Masking) {
        self.patterns.extend(other.patterns);
        self.attributes.extend(other.attributes);
        self.hide_all |= other.hide_all;
    }

    pub fn names_attributes(&self) -> bool {
        self.attributes.iter().any(|globs| !globs.is_empty())
    }

    pub fn hides(&self, kind: &str, name: &str) -> bool {
        self.attributes.iter().any(|globs| names(globs, kind, name))
    }

    pub fn exempts(&self, kind: &str, name: &str) -> bool {
        names(&self.exempt, kind, name)
    }
}

fn names(globs: &GlobSet, kind: &str, name: &str) -> bool {
    !globs.is_empty() && (globs.is_match(name) || globs.is_match(format!("{kind}.{name}")))
}
