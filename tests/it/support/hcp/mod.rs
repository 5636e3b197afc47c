//! HCP Terraform on loopback, as go-tfe and the API's docs describe it. Its remote runs plan with a real engine.

mod api;
mod json_api;
mod runs;
mod state;
mod tls;
mod worker;
mod workspaces;

use std::sync::{Arc, Mutex, MutexGuard};

use super::server::serve;
pub use workspaces::{Variable, Workspace};

pub const ORGANIZATION: &str = "acme";
/// The token of a workspace admin.
pub const ADMIN_TOKEN: &str = "first-team-of-acme";
/// The token of a team with the "plan" permission set.
pub const PLAN_TOKEN: &str = "second-team-of-acme";

pub struct Hcp {
    /// `localhost:PORT`.
    pub hostname: String,
    /// The certificate of its private authority, as PEM.
    pub authority: String,
    /// Where uploads, logs and JSON plans are. As on the real service, it is another host and asks for no token.
    archive_url: String,
    engine: &'static str,
    organization: Mutex<Organization>,
}

#[derive(Default)]
struct Organization {
    workspaces: Vec<Workspace>,
    configurations: Vec<runs::Configuration>,
    runs: Vec<runs::Run>,
    writes: Vec<String>,
}

impl Hcp {
    /// Serves until the tests end. `engine` makes the remote plans.
    pub fn start(engine: &'static str) -> Arc<Self> {
        let front = tls::Front::new();
        let hcp = Arc::new(Self {
            hostname: format!("localhost:{}", front.port()),
            authority: front.authority.clone(),
            archive_url: format!("https://127.0.0.1:{}/v1/object", front.port()),
            engine,
            organization: Mutex::default(),
        });
        let served = Arc::clone(&hcp);
        front.forward_to(&serve(move |request| api::answer(&served, &request)));
        hcp
    }

    pub fn add(&self, workspace: Workspace) {
        self.organization().workspaces.push(workspace);
    }

    /// Each request since the last call that tried to change something, granted or not. A speculative
    /// configuration version, its upload and its plan-only runs change nothing.
    pub fn take_writes(&self) -> Vec<String> {
        std::mem::take(&mut self.organization().writes)
    }

    /// The workspace of each run so far.
    pub fn runs(&self) -> Vec<String> {
        let organization = self.organization();
        organization.runs.iter().map(|run| organization.workspaces[run.workspace].name.clone()).collect()
    }

    fn organization(&self) -> MutexGuard<'_, Organization> {
        self.organization.lock().unwrap()
    }
}
