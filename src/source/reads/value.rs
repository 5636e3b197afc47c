//! All the values that an expression may have.

use std::rc::Rc;

/// In a text, the top of the repository.
pub const TOP: char = '\0';
/// In a text, the absolute path of the root.
pub const ROOT: char = '\u{3}';
/// In a text, a part that can be anything, `../` included.
pub const ANY: char = '\u{1}';
/// In a text, an unknown part that leads out of no directory.
pub const INSIDE: char = '\u{2}';

/// Past these a value is no longer told apart, since locals can double in size at each step.
const MOST_TEXTS: usize = 256;
const MOST_PARTS: usize = 4_000;
const LONGEST_TEXT: usize = 1 << 16;

#[derive(Clone, PartialEq)]
pub enum Value {
    Text(Rc<str>),
    /// A list or a set, and what each element may be.
    List(Rc<Value>),
    /// Keys and values.
    Object(Rc<[(Value, Value)]>),
    /// Of none for `null`, or for an expression that can only fail.
    OneOf(Rc<[Value]>),
}

impl Value {
    pub fn text(text: &str) -> Self {
        if text.len() > LONGEST_TEXT { Self::any() } else { Self::Text(text.into()) }
    }

    /// Of any type.
    pub fn any() -> Self {
        Self::text(&ANY.to_string())
    }

    /// A name or a number.
    pub fn plain() -> Self {
        Self::text(&INSIDE.to_string())
    }

    pub fn in_repository(path: &str) -> Self {
        Self::text(&format!("{TOP}{path}"))
    }

    pub fn nothing() -> Self {
        Self::one_of([])
    }

    pub fn list(element: Self) -> Self {
        Self::List(element.into())
    }

    pub fn one_of(values: impl IntoIterator<Item = Self>) -> Self {
        let mut choices: Vec<Self> = Vec::new();
        for value in values {
            for choice in value.choices() {
                let is_known = matches!(choice, Self::Text(_)) && choices.contains(choice);
                if !is_known {
                    choices.push(choice.clone());
                }
            }
            if choices.len() > MOST_TEXTS {
                return Self::any();
            }
        }
        Self::OneOf(choices.into())
    }

    pub fn choices(&self) -> &[Self] {
        if let Self::OneOf(choices) = self { choices } else { std::slice::from_ref(self) }
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.choices().iter().filter_map(|choice| if let Self::Text(text) = choice { Some(&**text) } else { None })
    }

    /// Its one text, where that is known in full.
    pub fn exact(&self) -> Option<&str> {
        match self.choices() {
            [Self::Text(text)] if is_exact(text) => Some(text),
            _ => None,
        }
    }

    /// As a module's source: it may be other than a registry's name or a URL.
    pub fn may_be_local_source(&self) -> bool {
        let is_remote = |text: &str| {
            text.contains("::") || text.contains("://") || text.contains("?ref=") || text.starts_with("git@")
        };
        let has_host = |text: &str| {
            text.split_once('/').is_some_and(|(first, _)| first.contains('.') && !first.starts_with(['.', TOP, ROOT]))
        };
        self.texts().any(|text| !is_remote(text) && !has_host(text))
    }

    /// Its texts at any depth, without an object's keys.
    pub fn leaves(&self) -> Vec<&str> {
        match self {
            Self::Text(text) => vec![text],
            Self::List(element) => element.leaves(),
            Self::Object(members) => members.iter().flat_map(|(_, value)| value.leaves()).collect(),
            Self::OneOf(choices) => choices.iter().flat_map(Self::leaves).collect(),
        }
    }

    pub fn map_texts(&self, convert: impl Fn(&str) -> String) -> Self {
        Self::one_of(self.texts().map(|text| Self::text(&convert(text))))
    }

    pub fn followed_by(&self, next: &Self) -> Self {
        let count = self.texts().count() * next.texts().count();
        let is_large = count > 1 && self.texts().map(str::len).sum::<usize>() > LONGEST_TEXT / 4;
        if count > MOST_TEXTS || is_large {
            return self.blurred().followed_by(&next.blurred());
        }
        Self::one_of(self.texts().map(|start| next.map_texts(|end| format!("{start}{end}"))))
    }

    /// Any text that can be put together from pieces of its own.
    pub fn blurred(&self) -> Self {
        let can_climb = self.leaves().iter().any(|text| text.contains([ANY, TOP, ROOT]) || text.contains(".."));
        if can_climb { Self::any() } else { Self::plain() }
    }

    pub fn at(&self, key: &Self) -> Self {
        Self::one_of(self.choices().iter().map(|choice| match choice {
            Self::List(element) => (**element).clone(),
            Self::Object(members) => {
                Self::one_of(members.iter().filter(|(name, _)| name.may_equal(key)).map(|(_, value)| value.clone()))
            }
            _ => Self::any(),
        }))
    }

    pub fn elements(&self) -> Self {
        self.at(&Self::any())
    }

    /// A list's keys are numbers, and a set's are its elements.
    pub fn keys(&self) -> Self {
        Self::one_of(self.choices().iter().map(|choice| match choice {
            Self::List(element) => Self::one_of([Self::plain(), (**element).clone()]),
            Self::Object(members) => Self::one_of(members.iter().map(|(key, _)| key.clone())),
            _ => Self::any(),
        }))
    }

    /// What is left when every list in it is taken apart.
    pub fn flattened(&self) -> Self {
        Self::one_of(self.choices().iter().map(|choice| match choice {
            Self::List(element) => element.flattened(),
            other => other.clone(),
        }))
    }

    fn may_equal(&self, other: &Self) -> bool {
        self.texts().any(|one| other.texts().any(|other| one == other || !is_exact(one) || !is_exact(other)))
    }

    /// Unknown where it is too large to keep.
    pub fn bounded(self) -> Self {
        if self.fits(&mut MOST_PARTS.clone()) { self } else { Self::any() }
    }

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

pub fn is_exact(text: &str) -> bool {
    !text.contains([ANY, INSIDE])
}
