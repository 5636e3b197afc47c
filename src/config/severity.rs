//! How much a rule's findings weigh.

/// The gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    /// No label approves it.
    Deny,
    Block,
    Warn,
    Off,
}
