//! How a root's plan is tied to the outputs of others.

use crate::names::RootName;
use crate::text::code_list;

#[derive(Default)]
pub struct Links {
    /// The roots with changing outputs that it reads, or may.
    pub upstream: Vec<Upstream>,
    pub basis: Basis,
    /// The roots that may read its own changing outputs, and were not planned against them.
    pub readers_left_out: Vec<RootName>,
    /// The roots that were not planned, and may read those in a remote module.
    pub unseen_readers: Vec<RootName>,
}

#[derive(Default)]
pub struct Upstream {
    pub root: RootName,
    pub outputs: Vec<String>,
    /// Those of them that the plan was not given in full.
    pub unknown: Vec<String>,
    pub has_secret: bool,
}

/// What the plan has in place of those outputs.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Basis {
    /// Their planned values, unknown where they are unknown.
    #[default]
    Planned,
    /// Made-up values for what is unknown.
    StandIns(Obstacle),
    Today(Obstacle),
    /// It cannot be told whose state the root reads.
    TargetUnknown,
    /// The config says that it depends on them, and its plan reads no state of theirs.
    OrderOnly,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Obstacle {
    /// As in a `count`.
    NeedsValue,
    /// Terragrunt hands outputs on as variables.
    Inputs,
    /// They are read in a way that plangate cannot stand in for.
    Unwritable,
}

impl Basis {
    pub fn or_worse(self, other: Self) -> Self {
        if self == Self::OrderOnly || other == Self::Planned { other } else { self }
    }
}

impl Links {
    pub fn add(&mut self, more: Upstream) {
        match self.upstream.iter_mut().find(|known| known.root == more.root) {
            _ if more.outputs.is_empty() => {}
            None => self.upstream.push(more),
            Some(known) => {
                known.has_secret |= more.has_secret;
                for (names, more) in [(&mut known.outputs, more.outputs), (&mut known.unknown, more.unknown)] {
                    names.extend(more);
                    names.sort();
                    names.dedup();
                }
            }
        }
    }

    /// Why a root that the change does not touch was planned.
    pub fn reason(&self) -> Option<String> {
        let roots = code_list(self.upstream.iter().map(|upstream| &upstream.root), 3);
        match self.basis {
            _ if roots.is_empty() => None,
            Basis::TargetUnknown => Some(format!("it may read {roots}, whose outputs change")),
            Basis::OrderOnly => Some(format!("it depends on {roots}, whose outputs change")),
            _ => Some(format!("it reads {roots}, whose outputs change")),
        }
    }

    /// "`id` and `arn` of `network`", with the names that `pick` takes from each root.
    pub fn outputs(&self, pick: fn(&Upstream) -> &[String]) -> String {
        let named = self.upstream.iter().filter(|upstream| !pick(upstream).is_empty());
        let phrase =
            |upstream: &Upstream| format!("{} of {}", code_list(pick(upstream), 6), code_list([&upstream.root], 1));
        named.map(phrase).collect::<Vec<_>>().join(", and ")
    }

    /// What a plan that is not exact takes for granted.
    pub fn assumption(&self) -> Option<String> {
        let (all, unknown) = (self.outputs(|upstream| &upstream.outputs), self.outputs(|upstream| &upstream.unknown));
        let why = |obstacle| match obstacle {
            Obstacle::NeedsValue => format!(
                "Its plan needs {unknown}, as in a `count` or `for_each`, and that is not known before the apply."
            ),
            Obstacle::Inputs => format!("Terragrunt cannot hand on {unknown}, which is not known before the apply."),
            Obstacle::Unwritable => format!("It reads {all} in a way that plangate cannot stand in for."),
        };
        match self.basis {
            Basis::Planned => None,
            Basis::StandIns(obstacle) => Some(format!(
                "{} Assumed: each unknown text differs from today's, and lists, maps, numbers and flags keep their size or value.",
                why(obstacle)
            )),
            Basis::Today(obstacle) => Some(format!("{} Assumed: today's value of {all}.", why(obstacle))),
            Basis::TargetUnknown => {
                Some(format!("It may read {all}, but its plan does not tell which state it reads."))
            }
            Basis::OrderOnly => Some(format!(
                "It depends on {all} by the config, and reads no state of that root. Assumed: all that it reads stays as it is today."
            )),
        }
    }
}
