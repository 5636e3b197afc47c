//! Runs `plan`, and reads the saved plan with `show -json`.

use std::time::SystemTime;
use std::{fs, io};

use anyhow::anyhow;

use super::attempt::{AbsolutePathSeen, PlanAttempt, PlanOutcome, ShownPlan};
use super::terragrunt::last_attempt;
use super::workdir::{Failure, Workdir, failure_from};
use crate::plan::{Inventory, Plan, PlanEvents, RawDiagnostic, read_plans};

/// The temporary file for blocks that are tested by planning again, such as suggested `moved` blocks.
const PROOF_FILE: &str = "zz_plangate_proof.tf";

/// When to run `show` on a saved plan. Putting it off can save time, because `show` loads every provider again.
#[derive(PartialEq)]
pub enum ShowTiming {
    Now,
    Later,
}

/// Whether a plan reads each object from its provider first.
#[derive(Clone, Copy, PartialEq)]
pub enum Refresh {
    /// The plan refreshes, unless the user's own flags say otherwise.
    Yes,
    No,
}

impl Refresh {
    fn flags(self) -> Vec<String> {
        Vec::from_iter((self == Self::No).then(|| "-refresh=false".into()))
    }
}

impl Workdir<'_> {
    /// Plans the root. In a private copy, a root that reads its own absolute path is planned again as if it were in the
    /// checkout, unless that could write to the checkout or read the other side's files.
    pub fn plan(&self) -> PlanAttempt {
        self.plan_and_maybe_show(Refresh::Yes, &|_| ShowTiming::Now)
    }

    /// Like `plan`, but `decide` chooses when to run `show`, from the events of the plan.
    pub fn plan_and_maybe_show(&self, refresh: Refresh, decide: &dyn Fn(PlanEvents) -> ShowTiming) -> PlanAttempt {
        if let Some(attempt) = self.plan_remotely() {
            return attempt;
        }
        if let Err(errors) = self.check_read_workspaces_exist().and_then(|()| self.guard_state_reads()) {
            return PlanAttempt::failed(errors);
        }
        let start = SystemTime::now();
        let attempt = self.plan_once(&refresh.flags(), AbsolutePathSeen::Irrelevant, decide);
        let has_changes = attempt.even_partial_plan().is_some_and(Plan::has_work);
        if !has_changes || self.copy.is_checkout() || !self.reads_own_path() {
            return attempt;
        }
        let is_prepared = !self.source.root.settings.prepare.is_empty();
        let writes_unforeseeably = || self.plan_writes().program && self.wrote_since(start);
        let can_pass_for_checkout = !self.source.kind.uses_terragrunt()
            && !is_prepared
            && !self.data_differs_from_checkout()
            && !writes_unforeseeably()
            && (self.plan_writes().archive || !self.wrote_since(start));
        let again = can_pass_for_checkout.then(|| self.plan_as_in_checkout(&refresh.flags())).flatten();
        again.unwrap_or(PlanAttempt { own_path: AbsolutePathSeen::InCopy, ..attempt })
    }

    /// Plans so that the root sees the checkout's path as its own. Returns `None` if an archive could then be written
    /// into the checkout.
    fn plan_as_in_checkout(&self, flags: &[String]) -> Option<PlanAttempt> {
        let texts = if self.plan_writes().archive { self.texts_that_keep_to_the_copy()? } else { Vec::new() };
        self.copy.with_texts(&texts, || self.plan_once(flags, AbsolutePathSeen::InCheckout, &|_| ShowTiming::Now)).ok()
    }

    /// Plans again with the HCL `blocks` added to the root. `earlier` is the path that the first plan saw.
    pub fn plan_with_extra_blocks(&self, blocks: &str, refresh: Refresh, earlier: AbsolutePathSeen) -> Option<Plan> {
        self.with_extra_blocks(blocks, || self.plan_again(&refresh.flags(), earlier)).ok()?
    }

    /// Plans again with the `import` blocks added to the root, and without a refresh. A target needs no configuration. The
    /// plan is read only if it imports something, and then even if it fails. Returns the plan, and the configuration that
    /// the engine generated.
    pub fn plan_with_imports(&self, blocks: &str) -> (PlanAttempt, String) {
        let timing = |events: PlanEvents| if events.has_imports { ShowTiming::Now } else { ShowTiming::Later };
        let generated = self.temp_dir.join("generated.tf");
        let _ = fs::remove_file(&generated);
        let flags = ["-refresh=false".into(), format!("-generate-config-out={}", generated.display())];
        let plan_here = || self.plan_once(&flags, AbsolutePathSeen::Irrelevant, &timing);
        let attempt = self
            .with_extra_blocks(blocks, || self.plan_remotely().unwrap_or_else(plan_here))
            .unwrap_or_else(|error| PlanAttempt::failed(failure_from(&error.into())));
        (attempt, fs::read_to_string(&generated).unwrap_or_default())
    }

    /// Runs `plan` while the root has a file with `blocks`.
    fn with_extra_blocks<T>(&self, blocks: &str, plan: impl FnOnce() -> T) -> io::Result<T> {
        let file = self.dir().join(PROOF_FILE);
        fs::write(&file, format!("{blocks}\n"))?;
        let result = plan();
        let _ = fs::remove_file(file);
        Ok(result)
    }

    /// Plans again with more variable files, which are given from the top of the repository.
    pub fn plan_with_var_files(&self, files: &[&str], earlier: AbsolutePathSeen) -> Option<Plan> {
        let flags = files.iter().map(|file| format!("-var-file={}", self.copy.repo_root.join(file).display()));
        if self.runs_remotely() { None } else { self.plan_again(&Vec::from_iter(flags), earlier) }
    }

    fn plan_again(&self, flags: &[String], earlier: AbsolutePathSeen) -> Option<Plan> {
        let attempt = self.plan_remotely().or_else(|| match earlier {
            AbsolutePathSeen::InCheckout => self.plan_as_in_checkout(flags),
            _ => Some(self.plan_once(flags, earlier, &|_| ShowTiming::Now)),
        });
        if let PlanOutcome::Planned(shown) = attempt?.outcome { Some(shown.plan) } else { None }
    }

    fn plan_once(
        &self,
        flags: &[String],
        own_path: AbsolutePathSeen,
        decide: &dyn Fn(PlanEvents) -> ShowTiming,
    ) -> PlanAttempt {
        let file = self.plan_file();
        let lock = format!("-lock={}", self.may_write());
        let _ = fs::remove_file(&file);
        let mut command =
            self.engine_command(&["plan", "-input=false", &lock, "-json", &format!("-out={}", file.display())]);
        self.terragrunt().inspect(|terragrunt| terragrunt.add_values_of_apply(&mut command));
        command.args(flags).envs(self.workspace().map(|name| ("TF_WORKSPACE", name)));
        if own_path == AbsolutePathSeen::InCheckout {
            command.env("PWD", self.copy.pwd_as_in_checkout(self.source.root.dir()));
        }
        let turn = self.wait_for_shared_paths();
        let output = self.run("plan", &mut command);
        drop(turn);
        let output = match output {
            Ok(output) => output,
            Err(errors) => return PlanAttempt::failed(errors),
        };
        let events = String::from_utf8_lossy(&output.stdout);
        let events = last_attempt(&events);
        let mut diagnostics = self.with_checkout_paths(RawDiagnostic::from_events(events));
        self.withhold_ephemeral_values(&mut diagnostics);
        let mut attempt = PlanAttempt { own_path, ..PlanAttempt::of(diagnostics) };
        let may_be_excluded = self.terragrunt().is_some_and(|terragrunt| terragrunt.may_have_exclude_block());
        if output.status.success() && !file.exists() && may_be_excluded {
            return PlanAttempt { outcome: PlanOutcome::Excluded, ..attempt };
        }
        // Exit code 2 means success with changes, if `TF_CLI_ARGS` adds `-detailed-exitcode`.
        let succeeded = output.status.success() || (output.status.code() == Some(2) && file.exists());
        if succeeded {
            attempt.outcome = PlanOutcome::Saved;
            attempt.mocks = self.mocks_in_plan(&output.stderr);
            if decide(PlanEvents::read(events)) == ShowTiming::Now {
                self.show(&mut attempt);
            }
            return attempt;
        }
        if !attempt.has_errors() {
            attempt.diagnostics.extend(self.errors_of("plan", &output));
        }
        // A plan that fails can still leave a file, with the changes that were planned before the error.
        let is_wanted = file.exists() && decide(PlanEvents::read(events)) == ShowTiming::Now;
        let partial = if is_wanted { self.show_plan().ok().map(|shown| shown.plan) } else { None };
        PlanAttempt { outcome: PlanOutcome::Failed { partial }, ..attempt }
    }

    /// Reads the saved plan into `attempt`.
    pub fn show(&self, attempt: &mut PlanAttempt) {
        match self.show_plan() {
            Ok(shown) => attempt.set_plan(shown),
            Err(errors) => attempt.fail(errors),
        }
    }

    /// Removes the details of function errors if the root has an ephemeral resource. Such an error quotes its argument,
    /// and ephemeral values are in no plan, so they cannot be collected as secrets and hidden.
    pub(super) fn withhold_ephemeral_values(&self, diagnostics: &mut [RawDiagnostic]) {
        let in_source = || self.source.modules.iter().any(|module| module.blocks("ephemeral").next().is_some());
        let in_downloads = || self.downloaded_code().iter().any(|file| file.blocks("ephemeral").next().is_some());
        if !diagnostics.iter().any(|diagnostic| diagnostic.summary.contains("function"))
            || !(in_source() || in_downloads())
        {
            return;
        }
        for diagnostic in diagnostics.iter_mut().filter(|diagnostic| diagnostic.summary.contains("function")) {
            diagnostic.detail = "The details are left out, because they can quote a secret from an ephemeral resource. Run `terraform plan` yourself to see them.".into();
        }
    }

    fn show_plan(&self) -> Result<ShownPlan, Failure> {
        let mut command = self.engine_command(&["show", "-json"]);
        command.arg(self.plan_file()).envs(self.workspace().map(|name| ("TF_WORKSPACE", name)));
        self.read_plan(self.json_in(&self.run_checked("show", &mut command)?))
    }

    /// Parses the output of `show -json`, with the copy's paths turned into the checkout's, and collects its secrets.
    pub(super) fn read_plan(&self, json: &[u8]) -> Result<ShownPlan, Failure> {
        let json = self.copy.restore_paths(&String::from_utf8_lossy(json));
        let keep_json = |json: &str| self.context.keeps_json.then(|| self.context.scratch.plan_file(json)).transpose();
        let plans = read_plans(json.as_bytes(), &*self.context.secrets, Inventory::List, keep_json);
        let only = plans.and_then(|plans| <[_; 1]>::try_from(plans).map_err(|_| anyhow!("it holds several plans")));
        only.map(|[(plan, json)]| ShownPlan { plan, json })
            .map_err(|error| failure_from(&error.context("plangate cannot read the output of `terraform show -json`")))
    }
}
