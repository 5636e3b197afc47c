//! Records how a root's plan depends on the changing outputs of upstream roots, and how exact the resulting preview is.

use crate::names::RootName;
use crate::text::code_list;

/// The connections of one root to other roots through outputs that the pull request changes.
#[derive(Default)]
pub struct OutputLinks {
    /// The upstream roots whose changing outputs this root reads, or may read.
    pub upstream: Vec<UpstreamOutputs>,
    pub accuracy: PreviewAccuracy,
    /// The roots that may read this root's changing outputs, but were not planned against them.
    pub readers_left_out: Vec<RootName>,
    /// The roots that this job may not plan, and that may read this root's changing outputs inside a remote module.
    pub possible_remote_readers: Vec<RootName>,
    /// Whether the user has chosen to do without the plans of those readers.
    pub are_readers_left_out_by_choice: bool,
    /// The roots whose remote modules may read this root's changing outputs, and could not be fetched.
    pub unsearched_readers: Vec<RootName>,
}

/// An upstream root, as one downstream root sees it.
#[derive(Default)]
pub struct UpstreamOutputs {
    pub root: RootName,
    /// The names of the changing outputs that the downstream root reads, or may read.
    pub outputs: Vec<String>,
    /// The names in `outputs` whose values are not fully known before the apply.
    pub unknown: Vec<String>,
    /// Whether any of the outputs is secret.
    pub has_secret: bool,
}

/// How exact a preview is, which depends on the values that the plan was given for the upstream outputs.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum PreviewAccuracy {
    /// The preview is exact: it used the planned values, and unknown values stayed unknown.
    #[default]
    Exact,
    /// The preview used made-up values in place of the unknown ones.
    StandIns(PreviewLimit),
    /// The plan used the values that the outputs have today.
    CurrentValues(PreviewLimit),
    /// The plan does not tell which root's state it reads.
    TargetUnknown,
    /// The config says that the root depends on the upstream roots, but its plan reads none of their states.
    OrderOnly,
}

/// The reason why a root could not be planned against the exact planned outputs.
#[derive(Clone, Copy, PartialEq)]
pub enum PreviewLimit {
    /// The plan needs a value that is still unknown, for example in a `count`.
    NeedsValue,
    /// Terragrunt passes outputs on as variables, and a variable cannot be unknown.
    TerragruntInputs,
    /// The root reads the outputs in a way that plangate cannot override.
    CannotOverride,
}

impl PreviewAccuracy {
    /// Combines the accuracy so far with that of one more upstream root. Returns `other` if `self` is `OrderOnly` or
    /// `other` is `Exact`, and otherwise `self`.
    pub fn combine(self, other: Self) -> Self {
        if self == Self::OrderOnly || other == Self::Exact { other } else { self }
    }
}

impl OutputLinks {
    /// Adds an upstream root, or merges its outputs into the entry that the root already has. A root without outputs is
    /// ignored.
    pub fn add(&mut self, more: UpstreamOutputs) {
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

    /// A clause that says why this root was planned although the pull request does not touch it.
    pub fn reason(&self) -> Option<String> {
        let roots = code_list(self.upstream.iter().map(|upstream| &upstream.root), 3);
        match self.accuracy {
            _ if roots.is_empty() => None,
            PreviewAccuracy::TargetUnknown => Some(format!("it may read {roots}, whose outputs change")),
            PreviewAccuracy::OrderOnly => Some(format!("it depends on {roots}, whose outputs change")),
            _ => Some(format!("it reads {roots}, whose outputs change")),
        }
    }

    /// The changing outputs, for a finding's fingerprint. Stored approvals depend on this text, so it must never change.
    pub fn identity_of_outputs(&self) -> String {
        self.join_outputs(|upstream| &upstream.outputs, |names, _, root| format!("{names} of {root}"))
    }

    /// The outputs that `select` gives, as in "the output `id` of the root `network`".
    pub fn describe_outputs(&self, select: fn(&UpstreamOutputs) -> &[String]) -> String {
        self.join_outputs(select, |names, count, root| {
            format!("the {} {names} of the root {root}", if count == 1 { "output" } else { "outputs" })
        })
    }

    fn join_outputs(
        &self,
        select: fn(&UpstreamOutputs) -> &[String],
        phrase: fn(&str, usize, &str) -> String,
    ) -> String {
        let named = self.upstream.iter().filter(|upstream| !select(upstream).is_empty());
        let phrase = |upstream: &UpstreamOutputs| {
            phrase(&code_list(select(upstream), 6), select(upstream).len(), &code_list([&upstream.root], 1))
        };
        named.map(phrase).collect::<Vec<_>>().join(", and ")
    }

    /// Sentences that say what an inexact preview takes for granted, or `None` if the preview is exact.
    pub fn assumption(&self) -> Option<String> {
        let (all, unknown) =
            (self.describe_outputs(|upstream| &upstream.outputs), self.describe_outputs(|upstream| &upstream.unknown));
        let why = |obstacle| match obstacle {
            PreviewLimit::NeedsValue => format!(
                "Terraform needs the new value of {unknown} to plan this root, for example in a `count` or `for_each`, and that value is not known before the apply."
            ),
            PreviewLimit::TerragruntInputs => {
                format!(
                    "The new value of {unknown} is not known before the apply, and Terragrunt cannot pass an unknown value as an input."
                )
            }
            PreviewLimit::CannotOverride => {
                format!("This root reads {all}, and plangate cannot plan it with the new value.")
            }
        };
        match self.accuracy {
            PreviewAccuracy::Exact => None,
            PreviewAccuracy::StandIns(obstacle) => Some(format!(
                "{} So this plan assumes that each unknown string changes, that lists and maps keep their length, and that numbers and booleans stay the same. The real plan can differ, so check what this root does with the value.",
                why(obstacle)
            )),
            PreviewAccuracy::CurrentValues(obstacle) => Some(format!(
                "{} So this plan uses today's value of {all}, and does not show what the new value does. Check that by hand.",
                why(obstacle)
            )),
            PreviewAccuracy::TargetUnknown => Some(format!(
                "This root may read {all}, but plangate cannot tell which state its `terraform_remote_state` points at. Check by hand what the new value would do here."
            )),
            PreviewAccuracy::OrderOnly => Some(format!(
                "`depends_on` in `.plangate.hcl` links this root to another root, and the merge changes {all}. This root does not read that state, so its plan uses what is in the cloud today. The plan may differ once the other root is applied."
            )),
        }
    }
}
