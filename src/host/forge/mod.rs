//! Where the pull request lives. `interface` is all that the rest of the program knows of it.

mod comments;
mod connect;
mod dialect;
mod gitea;
mod github;
mod http;
mod interface;
mod pages;
mod rest;
pub mod wire;

pub use connect::connect;
pub use http::{Connection, Refusal};
pub use interface::{Comment, Forge, Issue, LastEdit, Queue, QueueEntry};
