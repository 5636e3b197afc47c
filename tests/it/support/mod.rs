pub mod cases;
pub mod gitea;
pub mod github;
pub mod job;
pub mod moto;
mod openapi;
pub mod plans;
pub mod project;
pub mod run;
pub mod server;

pub use plans::{change, check, fixture, plan, render};
pub use project::{Project, data};
pub use run::{ENGINES, Ran, Run, plangate, top};
