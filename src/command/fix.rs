//! `plangate fix`: writes the `moved` blocks that a plan proved. It is the only command that edits the checkout.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::cli::FixArgs;
use crate::flow::proven_moves::agreed_blocks;
use crate::flow::select::{self, PlanSource, RootFilter, Selection};
use crate::flow::{judge, plan, publish, redact};
use crate::host::ci::CiEnvironment;
use crate::host::log;
use crate::report::{FixKind, RootReport};
use crate::source::{ChangedRoot, WorkspaceFilter, path};
use crate::text::{count, escape_unprintable, without_backticks};

const FILE: &str = "moved.tf";

pub fn run(FixArgs { planning: options }: &FixArgs, ci: &CiEnvironment) -> Result<u8> {
    ensure!(options.head.is_none(), "`fix` edits the working tree, so it takes no `--head`");
    let selection = select::local(options, RootFilter::Affected, ci)?.without_scanners();
    // Only head's plan can show a move, so base is not planned.
    let with_head = selection.changed_roots().iter().filter(|changed_root| changed_root.head.is_some());
    let heads = with_head
        .map(|changed_root| ChangedRoot { base: None, workspaces: WorkspaceFilter::All, ..changed_root.clone() })
        .collect();
    let selection = Selection { downstream: Default::default(), ..selection }.with_work(PlanSource::Roots(heads));
    let report = redact(judge(plan(&selection, &ci.environment))).report;
    publish::root_logs(&report, ci);
    if let Some(error) = report.errors.first() {
        bail!("{}", without_backticks(error));
    }
    let repo_root = &selection.comparison.as_ref().context("there is no checkout")?.checkout.repo.repo_root;
    let mut by_dir: BTreeMap<&str, Vec<&RootReport>> = BTreeMap::new();
    for changed_root in selection.changed_roots() {
        by_dir
            .entry(changed_root.dir())
            .or_default()
            .extend(report.roots.iter().filter(|root| root.covers(&changed_root.name)));
    }

    let mut message = String::new();
    for (dir, environments) in by_dir {
        let blocks = agreed_blocks(&environments);
        if !blocks.is_empty() {
            let file = path::join(dir, FILE);
            append(&repo_root.join(&file), &blocks).with_context(|| format!("cannot write {file}"))?;
            message += &format!(
                "Added {} to {}. Check that `from` and `to` are meant to be the same resource:\n\n{}\n\n",
                count(blocks.len(), "moved block"),
                escape_unprintable(&file),
                blocks.join("\n\n")
            );
        }
    }
    publish::out(if message.is_empty() {
        "plangate found no renamed resource that a `moved` block would keep, so nothing was written.\n"
    } else {
        &message
    })?;
    report.roots.iter().for_each(say_what_is_left);
    Ok(u8::from(report.roots.iter().any(RootReport::has_failed)))
}

/// Logs the errors of a root, and any fix that `moved` blocks alone cannot make.
fn say_what_is_left(root: &RootReport) {
    for error in root.errors() {
        log::say(&format!("{}: {}\n{}", root.name, error.summary, error.detail));
    }
    if root.fixes.iter().any(|fix| fix.kind == FixKind::ForEach) {
        log::say(&format!(
            "{}: the list behind a `count` has shifted, so existing instances would be changed or replaced. `fix` writes nothing for that. Switch to `for_each`; `plangate review` shows how",
            root.name
        ));
    }
}

/// Appends the blocks with the file's own line endings. Parsing and printing the HCL would change the rest of the file.
fn append(file: &Path, blocks: &[&str]) -> Result<()> {
    ensure!(!file.is_symlink(), "the file is a symbolic link, so other roots may share it. Add the blocks by hand");
    let old = if file.exists() { std::fs::read(file)? } else { Vec::new() };
    let gap = match old.last() {
        None => "",
        Some(b'\n') => "\n",
        Some(_) => "\n\n",
    };
    let text = format!("{gap}{}\n", blocks.join("\n\n"));
    let text = if old.windows(2).any(|pair| pair == b"\r\n") { text.replace('\n', "\r\n") } else { text };
    Ok(std::fs::OpenOptions::new().create(true).append(true).open(file)?.write_all(text.as_bytes())?)
}
