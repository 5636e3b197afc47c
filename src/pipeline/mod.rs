//! The steps that several commands share. Each joins the host to the pure modules.

pub mod approvals;
mod assemble;
pub mod checkout;
pub mod conversation;
pub mod files;
mod planning;
pub mod print;
pub mod queue;
pub mod settings;
pub mod shards;
pub mod survey;

pub use assemble::review_roots;
