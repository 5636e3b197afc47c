//! State backends on loopback, each of which logs what is written to it.

mod azurerm;
mod consul;
mod gcs;
mod http;
mod log;
mod pg;
mod root;
mod tunnel;

pub use azurerm::Azurerm;
pub use consul::Consul;
pub use gcs::Gcs;
pub use http::Http;
pub use pg::Pg;
pub use root::{Review, Root};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Access {
    Read,
    Write,
}

pub trait Backend {
    /// A `terraform` block, without credentials. The server starts with no state for it.
    fn block(&self) -> String;

    /// The credentials, and whatever else an engine needs to reach the server.
    fn environment(&self, access: Access) -> Vec<(&'static str, String)>;

    /// The writes, locks and sessions since the last call.
    fn take_writes(&self) -> Vec<String>;
}

fn block(kind: &str, settings: &[(&str, &str)]) -> String {
    let settings: String = settings.iter().map(|(name, value)| format!("    {name} = \"{value}\"\n")).collect();
    format!("terraform {{\n  backend \"{kind}\" {{\n{settings}  }}\n}}\n")
}
