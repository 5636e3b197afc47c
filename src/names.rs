//! Names that are compared and stored, each a type of its own so that one cannot stand for another.

use std::fmt;
use std::ops::Deref;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(CompactString);

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

name! {
    /// `DIR`, `DIR:ENVIRONMENT`, or the name of a plan file.
    RootName
}

name! {
    /// Any text can be one: a saved report may come from a release with more rules.
    RuleId
}

name! {
    /// Stands for some names in a record. Whoever guesses them can check the guess, so none may be a secret.
    Fingerprint
}

impl RootName {
    pub fn new(name: impl AsRef<str>) -> Self {
        Self(name.as_ref().into())
    }

    /// Without its environment.
    pub fn dir(&self) -> &str {
        self.rsplit_once(':').map_or(self, |(dir, _)| dir)
    }

    pub fn environment(&self) -> Option<&str> {
        self.rsplit_once(':').map(|(_, environment)| environment)
    }
}

impl RuleId {
    // The rules that are shown in a way of their own.
    pub const DELETE: Self = Self::built_in("delete");
    pub const REPLACE: Self = Self::built_in("replace");
    pub const UNREVIEWED: Self = Self::built_in("unreviewed");
    pub const ORPHANED_ROOT: Self = Self::built_in("orphaned-root");
    pub const BACKEND_CHANGED: Self = Self::built_in("backend-changed");
    pub const STATE_COMMITTED: Self = Self::built_in("state-committed");
    pub const SUPPRESSION_ADDED: Self = Self::built_in("suppression-added");
    pub const COST_LIMIT: Self = Self::built_in("cost-limit");

    pub const fn built_in(id: &'static str) -> Self {
        Self(CompactString::const_new(id))
    }

    pub fn of_scanner(scanner: &str, id: &str) -> Self {
        Self(format!("{scanner}/{id}").into())
    }

    /// `None` for one of plangate's own.
    pub fn scanner(&self) -> Option<&str> {
        self.split_once('/').map(|(scanner, _)| scanner)
    }
}

impl Fingerprint {
    pub const LENGTH: usize = 12;

    /// Records hold these, so the recipe is part of their format.
    pub fn of<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.as_ref().len() as u64).to_le_bytes());
            hasher.update(part.as_ref());
        }
        Self(BASE64_STANDARD.encode(&hasher.finalize()[..Self::LENGTH / 4 * 3]).into())
    }

    /// Those that are stored end to end in `joined`.
    pub fn split(joined: &str) -> impl Iterator<Item = Self> {
        joined.as_bytes().chunks(Self::LENGTH).map(|chunk| Self(CompactString::from_utf8_lossy(chunk)))
    }
}
