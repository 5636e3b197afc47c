//! Decides how a root reaches its state: with which write guards, and in which HCP Terraform workspaces. This happens
//! before `init`, or after it for a backend that only `init` can work out.

use std::sync::Arc;

use super::backend::Backend;
use super::connection::{BackendConnection, WriteGuards};
use super::workdir::{Failure, Workdir, failure_from};
use crate::host::hosted::{HostedWorkspaces, LookupError, WorkspaceQuery};

impl Workdir<'_> {
    /// Stores the root's connection. For a backend on HCP Terraform, this first looks the workspaces up through the
    /// API, because the engine would create a workspace that it does not find.
    pub(super) fn connect(&self, backend: Option<&Backend>, guards: WriteGuards) -> Result<(), Failure> {
        let mut hosted = None;
        if let Some(backend) = backend.filter(|backend| backend.is_hosted() && !backend.is_computed) {
            let query = WorkspaceQuery {
                is_cloud_block: backend.kind == "cloud",
                settings: &backend.settings,
                workspace: self.requested_workspace(),
                variables: &self.env_vars(),
                belongs_to_another_root: &|dir| self.is_another_root(dir),
            };
            hosted = Some(Arc::new(
                HostedWorkspaces::find(&query, &*self.context.secrets).map_err(|error| failure_from(&error.into()))?,
            ));
        }
        self.set_connection(BackendConnection { guards, hosted, lacks_default_state: false });
        Ok(())
    }

    /// Fails if a `terraform_remote_state` block reads an HCP Terraform workspace that does not exist, because the
    /// engine would create that workspace too. Any other error is left for the engine to report.
    pub(super) fn check_read_workspaces_exist(&self) -> Result<(), Failure> {
        for (_, data) in self.source.modules.iter().flat_map(|module| module.blocks("data")) {
            let may_be_unread = ["count", "for_each", "depends_on"].iter().any(|name| data.attribute(name).is_some());
            if data.label() != "terraform_remote_state" || may_be_unread {
                continue;
            }
            let Some(backend) = Backend::read_by(data) else { continue };
            if !backend.is_hosted() || backend.is_computed {
                continue;
            }
            let query = WorkspaceQuery {
                is_cloud_block: false,
                settings: &backend.settings,
                workspace: None,
                variables: &self.env_vars(),
                belongs_to_another_root: &|_| false,
            };
            if let Err(error @ LookupError::MissingWorkspace { .. }) =
                HostedWorkspaces::find(&query, &*self.context.secrets)
            {
                return Err(failure_from(&error.into()));
            }
        }
        Ok(())
    }

    /// Whether the root's workspaces were found on HCP Terraform or Terraform Enterprise.
    pub fn is_hosted(&self) -> bool {
        self.connection().hosted.is_some()
    }

    /// Whether `dir` is a root other than this one. `dir` is a workspace's working directory, which is relative to the
    /// top of the repository that the workspace is connected to.
    fn is_another_root(&self, dir: &str) -> bool {
        let tree = self.source.tree;
        tree.is_plannable(dir) && tree.real_path(dir) != tree.real_path(self.source.root.dir())
    }
}
