//! How much a rule's findings weigh in the verdict.

/// How much a rule's findings weigh. The gravest comes first, so a graver severity compares as smaller.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// The finding blocks the pull request, and no label approves it.
    Deny,
    /// The finding blocks the pull request until the label approves it.
    Block,
    Warn,
    Off,
}
