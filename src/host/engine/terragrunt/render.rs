//! Asks Terragrunt for a unit's configuration as it evaluates it, and uses the answer.

use std::path::Path;
use std::process::Command;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::Terragrunt;
use crate::hcl::Block;
use crate::host::engine::workdir::{Failure, Workdir, failure_from};
use crate::plan::{Exclusion, RenderedUnit};
use crate::source::{RootKind, path};

/// No variable file can be parsed with this text in it.
const UNREADABLE: &str = "{{{\n";

impl Workdir<'_> {
    /// Asks Terragrunt about a unit before `init`, and takes the engine that the unit names. Returns why the unit is left
    /// alone, if it is. A root that is no unit is not asked about.
    pub fn ask_terragrunt(&mut self) -> Result<Option<Exclusion>, Failure> {
        let Some(terragrunt) = self.terragrunt().filter(|_| self.source.kind == RootKind::Unit) else {
            return Ok(None);
        };
        terragrunt.set_up()?;
        if let Some(exclusion) = terragrunt.exclusion() {
            return Ok(Some(exclusion));
        }
        let Some(unit) = terragrunt.render_if_needed().cloned() else { return Ok(None) };
        if let Some(name) = unit.engine().filter(|_| !self.engine.is_named) {
            self.engine = self.engine.replaced_by(name, &self.dir()).map_err(|error| failure_from(&error))?;
            (self.version, self.unit.is_set_up) = (OnceLock::new(), OnceLock::new());
        }
        Ok(unit.is_skipped().then_some(Exclusion::Skip))
    }

    /// What Terragrunt has said about the unit, or `None` for another root and for a unit that it cannot evaluate.
    pub fn rendered_unit(&self) -> Option<&RenderedUnit> {
        self.unit.rendered.get().map(Arc::as_ref)
    }
}

impl<'w> Terragrunt<'w> {
    pub(super) fn rendered(&self) -> Option<&'w RenderedUnit> {
        self.workdir.rendered_unit()
    }

    /// Renders the unit, unless that has succeeded before. It can fail until a preview gives the unit its outputs.
    pub(in crate::host::engine) fn render_if_needed(&self) -> Option<&'w Arc<RenderedUnit>> {
        let rendered = &self.workdir.unit.rendered;
        if rendered.get().is_none() {
            let as_dir = |given: &str| {
                let named = self.locate(given);
                if named.ends_with(".hcl") || named.ends_with(".hcl.json") {
                    path::parent(&named).to_owned()
                } else {
                    named
                }
            };
            let _ = rendered.set(Arc::new(RenderedUnit::new(self.render(&[])?, as_dir)));
        }
        rendered.get()
    }

    /// The output of `terragrunt render`, or `None` if that fails. The same fault then fails `init`, which reports it.
    pub(super) fn render(&self, flags: &[&str]) -> Option<Value> {
        let mut command = self.command(&[&["render", "--json"], flags].concat());
        command.envs(self.workdir.guards_for(None).ok()?.variables);
        serde_json::from_slice(super::json_at_end(&self.workdir.run_checked("render", &mut command).ok()?, b"{\"")).ok()
    }

    /// The path from the top of the repository for one that the unit gives.
    fn locate(&self, given: &str) -> String {
        match Path::new(given).strip_prefix(&self.workdir.copy.repo_root) {
            Ok(inside) => path::join(".", &inside.to_string_lossy()),
            Err(_) => path::join(self.workdir.source.root.dir(), given),
        }
    }

    /// The `variable` blocks of the module that the engine runs in, which is known after `init`.
    pub fn downloaded_variables(&self) -> Vec<Block> {
        let files = self.workdir.parsed_files(&self.workdir.engine_dir());
        files.into_iter().flat_map(|file| file.blocks).filter(|block| block.kind == "variable").collect()
    }

    /// The variable files that `extra_arguments` gives a plan or an apply, from the top of the repository.
    pub fn var_files(&self) -> Vec<String> {
        let blocks = self.rendered().into_iter().flat_map(|unit| {
            unit.extra_arguments("plan").chain(unit.extra_arguments("apply").filter(|block| !block.is_for("plan")))
        });
        let files = blocks.flat_map(|block| block.var_files(|file| self.workdir.dir().join(file).exists()));
        files.map(|file| self.locate(file)).collect()
    }

    /// Gives a plan the values and the planning options that `extra_arguments` has for `apply` alone. A plan would otherwise not show what
    /// `terragrunt apply` does.
    pub(in crate::host::engine) fn add_values_of_apply(&self, plan: &mut Command) {
        let blocks = self.rendered().into_iter().flat_map(|unit| unit.extra_arguments("apply"));
        for block in blocks.filter(|block| !block.is_for("plan")) {
            let files = block.var_files(|file| self.workdir.dir().join(file).exists());
            plan.args(block.values_of("var").iter().map(|assignment| format!("-var={assignment}")));
            plan.args(block.values_of("replace").iter().map(|address| format!("-replace={address}")));
            plan.args(block.has_flag("destroy").then_some("-destroy"));
            plan.args(files.iter().map(|file| format!("-var-file={file}")));
            plan.envs(block.environment().filter(|(name, _)| name.starts_with("TF_VAR_")));
        }
    }

    /// Whether the unit takes values from `file`. Its path can be computed in any way, so Terragrunt is asked twice: as
    /// things are, and with the file unreadable. No other unit of the copy may run meanwhile.
    pub fn reads_values_from(&self, file: &str) -> bool {
        if self.var_files().iter().any(|loaded| loaded == file) {
            return true;
        }
        let (copy, Some(intact)) = (&self.workdir.copy, self.render(&[])) else { return false };
        match copy.with_texts(&[(copy.repo_root.join(file), UNREADABLE.to_owned())], || self.render(&[])) {
            Ok(None) => true,
            // An input such as `timestamp()` differs each time.
            Ok(Some(without)) => without != intact && self.render(&[]) == Some(intact),
            Err(_) => false,
        }
    }
}
