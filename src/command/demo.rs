//! `plangate demo`: a throwaway repository with applied state and a risky branch, and the real review of it.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::cli::{DemoArgs, PlanningArgs, ReviewArgs, SetupArgs};
use crate::host::ci::CiEnvironment;
use crate::host::engine::Engine;
use crate::host::environment::Environment;
use crate::host::git::Repo;
use crate::host::scratch::ScratchDir;
use crate::host::{log, process};

/// A root of the demo repository.
struct DemoRoot {
    dir: &'static str,
    text: &'static str,
    /// The replacements that the branch makes in `text`, as pairs of old and new text.
    edits: &'static [(&'static str, &'static str)],
}

/// A wider network, which takes the other root's database with it; a rename without `moved`; and one harmless edit.
const ROOTS: [DemoRoot; 2] = [
    DemoRoot { dir: "network", text: include_str!("../../data/demo/network.tf"), edits: &[("/20", "/16")] },
    DemoRoot {
        dir: "shop",
        text: include_str!("../../data/demo/shop.tf"),
        edits: &[("\"logs\"", "\"audit_logs\""), ("web:1.4.0", "web:1.5.0")],
    },
];

pub fn run(options: &DemoArgs, ci: &CiEnvironment) -> Result<u8> {
    let engine = Engine::candidates(options.engine.as_deref())?.swap_remove(0);
    let scratch = ScratchDir::new()?;
    let repo = scratch.dir("infra")?;
    fs::write(repo.join(".gitignore"), "*.tfstate*\n.terraform*\n")?;
    log::say(&format!("applying the demo's main branch with {}, in a temporary directory", engine.name()));
    for root in &ROOTS {
        fs::create_dir(repo.join(root.dir))?;
        fs::write(repo.join(root.dir).join("main.tf"), root.text)?;
        apply(&engine, &repo.join(root.dir), &ci.environment)?;
    }

    let git = |arguments: &[&str]| Repo::run_setup_command(&repo, arguments);
    git(&["init", "--initial-branch=main"])?;
    git(&["add", "."])?;
    git(&["commit", "--message=Add the network and the shop"])?;
    git(&["switch", "--create", "widen-network"])?;
    for root in &ROOTS {
        let edited = root.edits.iter().fold(root.text.to_owned(), |text, (old, new)| text.replace(old, new));
        fs::write(repo.join(root.dir).join("main.tf"), edited)?;
    }
    git(&["commit", "--all", "--message=Widen the network and tidy names"])?;

    std::env::set_current_dir(&repo)?;
    let setup = SetupArgs { engine: Some(engine.program.to_string_lossy().into_owned()), config: None };
    let planning = PlanningArgs { setup, workspace: Some("default".into()), ..PlanningArgs::default() };
    let code = super::review::run(
        &ReviewArgs { all: false, planning, display: options.display.clone(), labels: options.labels.clone() },
        ci,
    )?;
    if code == 3 {
        log::say("exit code 3 fails the build; `plangate demo --label approve-destroy` shows the approved review");
    }
    Ok(code)
}

fn apply(engine: &Engine, dir: &Path, environment: &Environment) -> Result<()> {
    let mut apply = Command::new(&engine.program);
    for (name, _) in environment.variables().filter(|(name, _)| name.starts_with("TF_")) {
        apply.env_remove(name);
    }
    apply.args(["apply", "-auto-approve", "-input=false", "-no-color"]).current_dir(dir).env("CHECKPOINT_DISABLE", "1");
    let applied = process::run(&mut apply, Vec::new(), Duration::from_secs(300)).context("cannot run Terraform")?;
    ensure!(applied.status.success(), "the demo's apply failed: {}", String::from_utf8_lossy(&applied.stderr));
    Ok(())
}
