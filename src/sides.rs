//! The two sides of a comparison, base and head, and a container that holds one value for each.

/// A side of the comparison: head is the code with the change, and base is the code without the change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Side {
    Head,
    Base,
}

/// One value for base and one for head.
#[derive(Clone, Copy, Default)]
pub struct Sides<T> {
    pub base: T,
    pub head: T,
}

impl<T> Sides<T> {
    pub fn get(&self, side: Side) -> &T {
        match side {
            Side::Head => &self.head,
            Side::Base => &self.base,
        }
    }

    pub fn as_ref(&self) -> Sides<&T> {
        Sides { base: &self.base, head: &self.head }
    }

    /// Converts both values, head first.
    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Sides<U> {
        Sides { head: convert(self.head), base: convert(self.base) }
    }
}
