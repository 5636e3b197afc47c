//! `plan` and `show`.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, anyhow};
use walkdir::WalkDir;

use super::choose::Engine;
use super::workdir::{Failure, Workdir, own_error};
use crate::host::process;
use crate::plan::{Inventory, Masking, RawDiagnostic, Scrubber, Secrets, Unmasked, read_plans, read_state};
use crate::source::{is_configuration, is_read, path};

const PROOF_FILE: &str = "zz_plangate_proof.tf";

/// A plan, its errors, or both.
#[derive(Default)]
pub struct Attempt {
    pub plan: Option<Unmasked>,
    pub diagnostics: Vec<RawDiagnostic>,
    /// Terragrunt stood in mock values for a dependency's outputs.
    pub used_mocks: bool,
    /// The root reads its own absolute path, and was planned with another one.
    pub is_displaced: bool,
    disguised: bool,
}

impl Attempt {
    pub fn failed(diagnostics: Failure) -> Self {
        Self { diagnostics, ..Self::default() }
    }

    pub fn has_failed(&self) -> bool {
        self.plan.as_ref().is_none_or(Unmasked::is_partial)
            || self.diagnostics.iter().any(|diagnostic| diagnostic.is_error)
    }

    pub fn was_disguised(&self) -> bool {
        self.disguised
    }
}

impl Workdir<'_> {
    /// Plans in the copy. A root that reads its own absolute path is planned again as if it stood in
    /// the checkout, unless that could write there or read another side's files.
    pub fn plan(&self) -> Attempt {
        let start = SystemTime::now();
        let attempt = self.plan_once(false);
        if !attempt.plan.as_ref().is_some_and(Unmasked::has_changes) || !self.reads_own_path() {
            return attempt;
        }
        if self.engine.wrapper.is_some() || self.wrote_since(start) || self.data_differs() {
            return Attempt { is_displaced: true, ..attempt };
        }
        self.plan_once(true)
    }

    /// Plans again with `blocks` added to the root.
    pub fn plan_with(&self, blocks: &str, disguised: bool) -> Attempt {
        let file = self.dir().join(PROOF_FILE);
        let attempt = fs::write(&file, format!("{blocks}\n"))
            .map_or_else(|error| Attempt::failed(own_error(&error.into())), |()| self.plan_once(disguised));
        let _ = fs::remove_file(file);
        attempt
    }

    /// The objects in state, without a plan, which would need variables and credentials. With
    /// `everywhere`, those of every workspace, where the backend has several.
    pub fn list_state(&self, everywhere: bool) -> Attempt {
        let listed = (everywhere && !self.is_hosted()).then(|| self.workspaces().ok()).flatten();
        let others = listed.into_iter().flatten().filter(|name| *name != self.workspace().unwrap_or("default".into()));
        let read = |workspace: Option<String>| {
            let json = self
                .succeed("show", self.command(&["show", "-json"]).envs(workspace.map(|name| ("TF_WORKSPACE", name))))?;
            read_state(&json, self.settings.masking).map_err(|error| own_error(&error))
        };
        let states: Result<Vec<Unmasked>, Failure> =
            [self.workspace()].into_iter().chain(others.map(Some)).map(read).collect();
        states.map_or_else(Attempt::failed, |states| Attempt {
            plan: states.into_iter().reduce(Unmasked::with_objects_of),
            ..Attempt::default()
        })
    }

    fn plan_once(&self, disguised: bool) -> Attempt {
        let file = self.private.join("plan");
        let _ = fs::remove_file(&file);
        let workspace = || self.workspace().map(|name| ("TF_WORKSPACE", name));
        let mut command =
            self.command(&["plan", "-input=false", "-lock=false", "-json", &format!("-out={}", file.display())]);
        command
            .args(
                self.source.root.var_files.iter().map(|file| format!("-var-file={}", self.dir().join(file).display())),
            )
            .envs(workspace());
        command.envs(disguised.then(|| ("PWD", self.copy.disguised(&self.source.root.dir))));
        let output = match self.run("plan", &mut command) {
            Ok(output) => output,
            Err(errors) => return Attempt::failed(errors),
        };
        let mut diagnostics = self.localise(RawDiagnostic::from_events(&String::from_utf8_lossy(&output.stdout)));
        // `-detailed-exitcode` may come from the environment.
        let succeeded = output.status.success() || (output.status.code() == Some(2) && file.exists());
        if !succeeded && !diagnostics.iter().any(|diagnostic| diagnostic.is_error) {
            diagnostics.extend(self.errors("plan", &output));
        }
        // OpenTofu's JSON does not say that a plan is targeted; this warning does.
        diagnostics
            .iter_mut()
            .for_each(|diagnostic| diagnostic.is_error |= diagnostic.mentions("Resource targeting is in effect"));
        let used_mocks = memchr::memmem::find(&output.stderr, b"mock outputs").is_some();
        let shown = (succeeded || file.exists())
            .then(|| self.succeed("show", self.command(&["show", "-json"]).arg(&file).envs(workspace())));
        let plan = match shown.map(|json| self.read(&json?)) {
            Some(Err(errors)) if succeeded => {
                diagnostics.extend(errors);
                None
            }
            read => read.and_then(Result::ok),
        };
        Attempt { plan, diagnostics, used_mocks, is_displaced: false, disguised }
    }

    fn read(&self, json: &[u8]) -> Result<Unmasked, Failure> {
        let json = self.copy.restore_paths(&String::from_utf8_lossy(json));
        let plans = read_plans(json.as_bytes(), self.settings.masking, Inventory::List);
        let only =
            plans.and_then(|plans| <[Unmasked; 1]>::try_from(plans).map_err(|_| anyhow!("it holds several plans")));
        only.map(|[plan]| plan)
            .map_err(|error| own_error(&error.context("the output of `show -json` is not understood")))
    }

    fn reads_own_path(&self) -> bool {
        let mentions = |text: &str| ["abspath(", "path.cwd"].iter().any(|word| text.contains(word));
        let mut local = self.source.modules.iter().flat_map(|module| self.source.tree.module_files(&module.dir));
        let downloaded = WalkDir::new(self.dir().join(".terraform/modules")).into_iter().flatten();
        let mut downloaded = downloaded.filter(|entry| is_configuration(&entry.file_name().to_string_lossy()));
        let passes_path = |file: &crate::source::Block| {
            file.value("inputs").is_some_and(|inputs| inputs.any(|part| matches!(part, crate::source::Expr::Call(name, _) if name.ends_with("_dir") || name == "get_repo_root")))
        };
        local.any(|file| self.source.tree.contents(file).is_some_and(|contents| mentions(&contents.text)))
            || downloaded.any(|entry| fs::read_to_string(entry.path()).is_ok_and(|text| mentions(&text)))
            || self.source.unit_files.iter().any(|(_, file)| passes_path(file))
    }

    fn wrote_since(&self, start: SystemTime) -> bool {
        let inside = self.source.inputs.paths().filter(|path| !path.starts_with(".."));
        let mut files = inside
            .flat_map(|path| WalkDir::new(self.copy.top.join(path)).follow_root_links(false))
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        files.any(|entry| {
            entry.metadata().ok().and_then(|about| about.modified().ok()).is_some_and(|written| written > start)
        })
    }

    /// Whether a file that the root could open by an absolute path is another in the checkout.
    fn data_differs(&self) -> bool {
        let mut data = self.copy.differing.iter().filter(|file| !is_read(file) && !file.ends_with(".md"));
        data.any(|file| self.source.inputs.read_whole().any(|read| path::is_within(file, read)))
    }
}

/// A saved plan's JSON. The engine needs the initialised directory that the plan was made in.
pub fn show_saved(
    file: &Path,
    requested: Option<&str>,
    token: Option<&str>,
    masking: &Masking,
) -> anyhow::Result<Vec<u8>> {
    let file = std::path::absolute(file)?;
    let mut dirs = vec![file.parent().unwrap_or(&file).to_owned(), std::env::current_dir()?];
    dirs.dedup();
    dirs.sort_by_key(|dir| !dir.join(".terraform").exists());
    let mut first_error = None;
    for engine in Engine::candidates(requested).context("this is a saved plan, which only an engine can read")? {
        for dir in &dirs {
            let mut command = Command::new(&engine.program);
            crate::host::token::withhold(token, &mut command);
            let output = process::run(
                command.args(["show", "-json", "-no-color"]).arg(&file).current_dir(dir),
                Vec::new(),
                Duration::from_secs(1_800),
            )?;
            if output.status.success() {
                return Ok(output.stdout);
            }
            first_error =
                first_error.or(RawDiagnostic::from_text(&String::from_utf8_lossy(&output.stderr)).into_iter().next());
        }
    }
    let error = first_error
        .map(|error| Scrubber::new(&Secrets::default(), masking).map(|scrubber| error.mask(&scrubber)))
        .transpose()?
        .unwrap_or_default();
    Err(anyhow!(
        "no engine could read this saved plan: {} {}\nRun `show -json` on it in the directory where it was made",
        error.summary,
        error.detail
    ))
}
