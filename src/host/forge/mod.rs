//! GitHub, and the forges that speak its API. The structs name only the fields that all of them send.

mod comments;
mod http;
mod issues;
mod labels;
mod people;
mod pulls;

pub use comments::Comment;
pub use http::{ApiError, Forge};
