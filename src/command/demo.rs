//! `plangate demo`: a throwaway repository with applied state and a risky branch, and the real review of it.

use std::fs;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::cli::{Demo, Planning, Review, Setup};
use crate::host::engine::Engine;
use crate::host::git::Repo;
use crate::host::scratch::Scratch;
use crate::host::{log, process, token};

const BASE: &str = include_str!("../../data/demo/base.tf");
/// An upgrade that looks like an update, a rename without `moved`, and one harmless edit.
const RISKY_EDITS: [(&str, &str); 3] =
    [("\"15\"", "\"16\""), ("\"logs\"", "\"audit_logs\""), ("web:1.4.0", "web:1.5.0")];

pub fn run(options: &Demo) -> Result<u8> {
    let engine = Engine::candidates(options.engine.as_deref())?.swap_remove(0);
    let scratch = Scratch::new()?;
    let (repo, root) = (scratch.dir("shop")?, scratch.dir("shop/prod")?);
    fs::write(repo.join(".gitignore"), "*.tfstate*\n.terraform*\n")?;
    fs::write(root.join("main.tf"), BASE)?;

    log::say(&format!("applying the demo's main branch with {}, in a temporary directory", engine.name()));
    let mut apply = Command::new(&engine.program);
    for (name, _) in token::environment().filter(|(name, _)| name.starts_with("TF_")) {
        apply.env_remove(name);
    }
    apply
        .args(["apply", "-auto-approve", "-input=false", "-no-color"])
        .current_dir(&root)
        .env("CHECKPOINT_DISABLE", "1");
    let applied = process::run(&mut apply, Vec::new(), Duration::from_secs(300)).context("cannot run the engine")?;
    ensure!(applied.status.success(), "the demo's apply failed: {}", String::from_utf8_lossy(&applied.stderr));

    let git = |arguments: &[&str]| Repo::set_up(&repo, arguments);
    git(&["init", "--initial-branch=main"])?;
    git(&["add", "."])?;
    git(&["commit", "--message=Add the shop"])?;
    git(&["switch", "--create", "upgrade-database"])?;
    fs::write(
        root.join("main.tf"),
        RISKY_EDITS.iter().fold(BASE.to_owned(), |text, (old, new)| text.replace(old, new)),
    )?;
    git(&["commit", "--all", "--message=Upgrade the database and tidy names"])?;

    std::env::set_current_dir(&repo)?;
    let setup = Setup { engine: Some(engine.program.to_string_lossy().into_owned()), config: None };
    let planning = Planning { setup, workspace: Some("default".into()), ..Planning::default() };
    let code =
        super::review::run(&Review { planning, display: options.display.clone(), labels: options.labels.clone() })?;
    if code == 3 {
        log::say("exit code 3 fails the build; `plangate demo --label approve-destroy` shows the approved review");
    }
    Ok(code)
}
