//! Settles how a root reaches its state, before `init` or after it.

use std::sync::Arc;

use super::backend::Backend;
use super::connection::{Connection, Guards};
use super::workdir::{Failure, Workdir, own_error};
use crate::host::hosted::{Hosted, MissingWorkspace, Wish};

impl Workdir<'_> {
    /// Asks HCP Terraform for the workspaces, where that is the backend: the engine creates one that it does not find.
    pub(super) fn connect(&self, backend: Option<&Backend>, guards: Guards) -> Result<(), Failure> {
        let mut hosted = None;
        if let Some(backend) = backend.filter(|backend| backend.is_hosted() && !backend.is_computed) {
            let wish = Wish {
                is_cloud_block: backend.kind == "cloud",
                settings: &backend.settings,
                workspace: self.asked_workspace(),
                variables: &self.all_variables(),
                is_another_roots: &|dir| self.is_another_root(dir),
            };
            hosted = Some(Arc::new(Hosted::find(&wish, self.shared.secrets).map_err(|error| own_error(&error))?));
        }
        self.set_connection(Connection { guards, hosted, lacks_default: false });
        Ok(())
    }

    /// `terraform_remote_state` creates a missing workspace too. Any other error is left for the engine to report.
    pub(super) fn check_hosted_states_read(&self) -> Result<(), Failure> {
        for (_, data) in self.source.modules.iter().flat_map(|module| module.blocks("data")) {
            let may_be_unread = ["count", "for_each", "depends_on"].iter().any(|name| data.attribute(name).is_some());
            if data.label() != "terraform_remote_state" || may_be_unread {
                continue;
            }
            let Some(backend) = Backend::read_by(data) else { continue };
            if !backend.is_hosted() || backend.is_computed {
                continue;
            }
            let wish = Wish {
                is_cloud_block: false,
                settings: &backend.settings,
                workspace: None,
                variables: &self.all_variables(),
                is_another_roots: &|_| false,
            };
            if let Err(error) = Hosted::find(&wish, self.shared.secrets)
                && error.is::<MissingWorkspace>()
            {
                return Err(own_error(&error));
            }
        }
        Ok(())
    }

    pub fn is_hosted(&self) -> bool {
        self.connection().hosted.is_some()
    }

    /// `dir` is from the top of the repository that a workspace is connected to.
    fn is_another_root(&self, dir: &str) -> bool {
        let tree = self.source.tree;
        tree.is_plannable(dir) && tree.real(dir) != tree.real(&self.source.root.dir)
    }
}
