//! The engine's JSON, read into typed changes. Secrets are masked here, once: a [`Plan`] can only
//! be had from [`Unmasked::mask`].

pub mod address;
mod conceal;
mod diagnostic;
mod model;
mod parse;
mod partial;
mod read;
mod secrets;
mod stream;
mod unmasked;
mod value;
mod wire;

pub use diagnostic::{Diagnostic, RawDiagnostic};
pub use model::{Action, Change, Plan};
pub use read::{Inventory, read_plans, read_state};
pub use secrets::{Masking, Scrubber, Secrets, is_secret_name};
pub use stream::{MAX_BYTES, needs_engine};
pub use unmasked::Unmasked;
pub use value::{Digest, HIDDEN, Piece, Step, Value};
