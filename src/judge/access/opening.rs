//! One way in that an object gives.

use std::collections::BTreeSet;

pub const ALL_PORTS: &str = "All ports";

/// Each quotes the values that it was made from.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Opening {
    Said(String),
    /// As a sentence names them.
    Ports(String),
    AnyPrincipal {
        has_condition: bool,
    },
    WildcardAction(String),
    /// An action that writes, on every resource.
    WritesAnywhere(String),
    TrustsAccount(String),
}

pub type Openings = BTreeSet<Opening>;

impl Opening {
    /// Whether `wider` lets in all that this does.
    pub fn is_within(&self, wider: &Self) -> bool {
        match (self, wider) {
            (Self::WildcardAction(action), Self::WildcardAction(pattern))
            | (Self::WritesAnywhere(action), Self::WritesAnywhere(pattern)) => {
                pattern.strip_suffix('*').map_or(action == pattern, |start| action.starts_with(start))
            }
            (Self::Ports(_), Self::Ports(all)) if all == ALL_PORTS => true,
            (Self::AnyPrincipal { .. }, Self::AnyPrincipal { has_condition: false }) => true,
            _ => self == wider,
        }
    }
}
