//! The config's `secrets` block, which says what else to hide. It changes what is printed, never what is judged.

use globset::GlobSet;
use regex::Regex;

/// The settings of the `secrets` block.
#[derive(Clone, Default)]
pub struct Masking {
    /// Patterns for text to hide wherever it appears.
    pub patterns: Vec<Regex>,
    /// The attributes to hide, as `name` or `type.name`. There is one set for each config that was merged in.
    pub attributes: Vec<GlobSet>,
    /// The attributes that are not hidden just for their name or shape. Values with sensitivity marks stay hidden.
    pub exempt: GlobSet,
    /// Hide every value, and the text of the engine's messages.
    pub hide_all: bool,
}

impl Masking {
    /// Also hides everything that `other` hides. The exemptions of `other` are ignored.
    pub fn tighten(&mut self, other: Masking) {
        self.patterns.extend(other.patterns);
        self.attributes.extend(other.attributes);
        self.hide_all |= other.hide_all;
    }

    /// Whether any attribute is listed to be hidden.
    pub fn names_attributes(&self) -> bool {
        self.attributes.iter().any(|globs| !globs.is_empty())
    }

    /// Whether the attribute `name` of the resource type `kind` is listed to be hidden.
    pub fn hides(&self, kind: &str, name: &str) -> bool {
        self.attributes.iter().any(|globs| matches_attribute(globs, kind, name))
    }

    /// Whether the attribute `name` of the resource type `kind` is listed as exempt.
    pub fn exempts(&self, kind: &str, name: &str) -> bool {
        matches_attribute(&self.exempt, kind, name)
    }
}

fn matches_attribute(globs: &GlobSet, kind: &str, name: &str) -> bool {
    !globs.is_empty() && (globs.is_match(name) || globs.is_match(format!("{kind}.{name}")))
}
