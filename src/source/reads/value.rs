//! The result of evaluating an expression without an engine: every value that the expression may have.
//!
//! A string that is only partly known holds placeholder characters. `"${path.module}/${var.name}.json"` in
//! `modules/app` becomes `REPO_DIR`, `modules/app/`, `ANY_TEXT` and `.json`, joined into one string.

use std::rc::Rc;

/// The placeholder for the absolute path of the repository. A path within the repository follows it.
pub const REPO_DIR: char = '\0';
/// The placeholder for the absolute path of the root that is planned, which is what `path.cwd` gives.
pub const ROOT_DIR: char = '\u{3}';
/// The placeholder for an unknown part of a string that can be anything, including `../`.
pub const ANY_TEXT: char = '\u{1}';
/// The placeholder for an unknown part of a string that can hold slashes, but cannot climb out of a directory.
pub const ANY_SUBPATH: char = '\u{2}';

/// A value that exceeds this limit, or one of the next two, counts as unknown. Without the limits, a chain of locals
/// could double a value's size at each step.
const MAX_ALTERNATIVES: usize = 256;
const MAX_PARTS: usize = 4_000;
const MAX_TEXT_LENGTH: usize = 1 << 16;

/// Every value that an expression may have.
#[derive(Clone, PartialEq)]
pub enum PossibleValues {
    /// A string, number or bool, as text that may hold placeholders.
    Text(Rc<str>),
    /// A list or a set, with the values that any one element may have. Order and length are not kept.
    List(Rc<PossibleValues>),
    /// An object or a map, as pairs of key and value.
    Object(Rc<[(PossibleValues, PossibleValues)]>),
    /// Alternatives, such as the branches of a conditional. There are none for `null`, or for an expression that can
    /// only fail.
    OneOf(Rc<[PossibleValues]>),
}

impl PossibleValues {
    pub fn text(text: &str) -> Self {
        if text.len() > MAX_TEXT_LENGTH { Self::any() } else { Self::Text(text.into()) }
    }

    /// A wholly unknown value, of any type.
    pub fn any() -> Self {
        Self::text(&ANY_TEXT.to_string())
    }

    /// An unknown name or number, which cannot make a path climb out of its directory.
    pub fn any_name() -> Self {
        Self::text(&ANY_SUBPATH.to_string())
    }

    /// The absolute path of `path`, which is given from the top of the repository.
    pub fn in_repository(path: &str) -> Self {
        Self::text(&format!("{REPO_DIR}{path}"))
    }

    /// The value of `null`, which has no alternatives.
    pub fn nothing() -> Self {
        Self::one_of([])
    }

    pub fn list(element: Self) -> Self {
        Self::List(element.into())
    }

    /// Joins `values` into one flat set of alternatives, in which no string is repeated.
    pub fn one_of(values: impl IntoIterator<Item = Self>) -> Self {
        let mut choices: Vec<Self> = Vec::new();
        for value in values {
            for choice in value.choices() {
                let is_duplicate = matches!(choice, Self::Text(_)) && choices.contains(choice);
                if !is_duplicate {
                    choices.push(choice.clone());
                }
            }
            if choices.len() > MAX_ALTERNATIVES {
                return Self::any();
            }
        }
        Self::OneOf(choices.into())
    }

    /// The alternatives of a `OneOf`. Any other value is its own only alternative.
    pub fn choices(&self) -> &[Self] {
        if let Self::OneOf(choices) = self { choices } else { std::slice::from_ref(self) }
    }

    /// The alternatives that are strings.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.choices().iter().filter_map(|choice| if let Self::Text(text) = choice { Some(&**text) } else { None })
    }

    /// The string, if it is the only alternative and has no unknown part.
    pub fn exact_text(&self) -> Option<&str> {
        match self.choices() {
            [Self::Text(text)] if is_exact(text) => Some(text),
            _ => None,
        }
    }

    /// Whether this value, as a module's `source`, may be a local path rather than a URL or an address with a host.
    pub fn may_be_local_source(&self) -> bool {
        let is_remote = |text: &str| {
            text.contains("::") || text.contains("://") || text.contains("?ref=") || text.starts_with("git@")
        };
        let has_host = |text: &str| {
            text.split_once('/')
                .is_some_and(|(first, _)| first.contains('.') && !first.starts_with(['.', REPO_DIR, ROOT_DIR]))
        };
        self.texts().any(|text| !is_remote(text) && !has_host(text))
    }

    /// The strings at any depth, apart from the keys of objects.
    pub fn nested_texts(&self) -> Vec<&str> {
        match self {
            Self::Text(text) => vec![text],
            Self::List(element) => element.nested_texts(),
            Self::Object(members) => members.iter().flat_map(|(_, value)| value.nested_texts()).collect(),
            Self::OneOf(choices) => choices.iter().flat_map(Self::nested_texts).collect(),
        }
    }

    /// Converts each alternative that is a string, and drops the other alternatives.
    pub fn map_texts(&self, convert: impl Fn(&str) -> String) -> Self {
        Self::one_of(self.texts().map(|text| Self::text(&convert(text))))
    }

    /// Concatenates each string that this value may be with each string that `next` may be.
    pub fn concat(&self, next: &Self) -> Self {
        let count = self.texts().count() * next.texts().count();
        let is_large = count > 1 && self.texts().map(str::len).sum::<usize>() > MAX_TEXT_LENGTH / 4;
        if count > MAX_ALTERNATIVES || is_large {
            return self.any_rearrangement().concat(&next.any_rearrangement());
        }
        Self::one_of(self.texts().map(|start| next.map_texts(|end| format!("{start}{end}"))))
    }

    /// An unknown string that stands for anything which can be put together from pieces of this value's strings. The
    /// result can climb out of a directory only if one of those strings can.
    pub fn any_rearrangement(&self) -> Self {
        let can_climb =
            self.nested_texts().iter().any(|text| text.contains([ANY_TEXT, REPO_DIR, ROOT_DIR]) || text.contains(".."));
        if can_climb { Self::any() } else { Self::any_name() }
    }

    /// The result of `self[key]`.
    pub fn at(&self, key: &Self) -> Self {
        Self::one_of(self.choices().iter().map(|choice| match choice {
            Self::List(element) => (**element).clone(),
            Self::Object(members) => {
                Self::one_of(members.iter().filter(|(name, _)| name.may_equal(key)).map(|(_, value)| value.clone()))
            }
            _ => Self::any(),
        }))
    }

    /// The values that any element of a list, or any member of an object, may have.
    pub fn elements(&self) -> Self {
        self.at(&Self::any())
    }

    /// The keys that a loop over this value may see. A list's keys are numbers, and a set's keys are its elements.
    pub fn keys(&self) -> Self {
        Self::one_of(self.choices().iter().map(|choice| match choice {
            Self::List(element) => Self::one_of([Self::any_name(), (**element).clone()]),
            Self::Object(members) => Self::one_of(members.iter().map(|(key, _)| key.clone())),
            _ => Self::any(),
        }))
    }

    /// The values that are left when lists, and lists within lists, are replaced by their elements.
    pub fn flattened(&self) -> Self {
        Self::one_of(self.choices().iter().map(|choice| match choice {
            Self::List(element) => element.flattened(),
            other => other.clone(),
        }))
    }

    fn may_equal(&self, other: &Self) -> bool {
        self.texts().any(|one| other.texts().any(|other| one == other || !is_exact(one) || !is_exact(other)))
    }

    /// This value, or an unknown value if this one is too large to keep.
    pub fn unknown_if_too_large(self) -> Self {
        if self.fits(&mut MAX_PARTS.clone()) { self } else { Self::any() }
    }

    /// Takes one from `room` for each part of this value, and returns whether there was room for all parts.
    fn fits(&self, room: &mut usize) -> bool {
        let Some(left) = room.checked_sub(1) else { return false };
        *room = left;
        match self {
            Self::Text(_) => true,
            Self::List(element) => element.fits(room),
            Self::Object(members) => members.iter().all(|(key, value)| key.fits(room) && value.fits(room)),
            Self::OneOf(choices) => choices.iter().all(|choice| choice.fits(room)),
        }
    }
}

/// Whether `text` has no unknown part. The placeholders for the repository and the root count as known.
pub fn is_exact(text: &str) -> bool {
    !text.contains([ANY_TEXT, ANY_SUBPATH])
}
