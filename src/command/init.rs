//! `plangate init`: writes the workflow, and the config if the repository needs one. It overwrites nothing.

mod config;
mod workflow;

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};

use crate::cli::Planning;
use crate::flow::publish;
use crate::flow::select::{self, RootFilter};
use crate::host::ci::CiEnvironment;
use crate::source::{CONFIG_FILE, Root};
use crate::text::{code, code_list, count};

const WORKFLOW_FILE: &str = ".github/workflows/plangate.yml";

/// Advice that `init` prints after writing the files.
#[derive(Default)]
struct Remarks {
    /// The things that `init` could not work out, or had to assume.
    doubts: Vec<String>,
    steps: Vec<String>,
}

pub fn run(ci: &CiEnvironment) -> Result<u8> {
    let selection = select::local(&Planning { base: Some("HEAD".into()), ..Planning::default() }, RootFilter::All, ci)?;
    let comparison = selection.comparison.as_ref().context("there is no checkout")?;
    let (top, tree) = (&comparison.checkout.repo.repo_root, &comparison.trees.head);
    let roots: Vec<&Root> =
        selection.changed_roots().iter().filter_map(|changed_root| changed_root.head.as_ref()).collect();
    let mut remarks = Remarks::default();
    let mut said = vec![match roots.len() {
        0 => "Found no root. If there is one, give it a `root` block.".to_owned(),
        found => format!("Found {}: {}.", count(found, "root"), code_list(roots.iter().map(|root| root.name()), 20)),
    }];

    let workflow = workflow::text(tree, &roots, &mut remarks);
    said.push(outcome(WORKFLOW_FILE, create(top, WORKFLOW_FILE, &workflow)?));
    match config::text(tree, &roots, &selection.config.roots, &mut remarks) {
        None if top.join(CONFIG_FILE).exists() => said.push(outcome(CONFIG_FILE, Written::LeftAlone)),
        None => said.push(format!("Wrote no {}: nothing that plangate can see needs one.", code(CONFIG_FILE))),
        Some(config) => match create(top, CONFIG_FILE, &config)? {
            Written::New => said.push(outcome(CONFIG_FILE, Written::New)),
            Written::LeftAlone => {
                said.push(format!("{} It lacks this:\n\n{config}", outcome(CONFIG_FILE, Written::LeftAlone)))
            }
        },
    }

    remarks.steps.push(format!(
        "Create the label {}, and make `plangate` a required check.",
        code(&selection.config.policy.label)
    ));
    for (title, lines) in [("Check what plangate could not work out:", remarks.doubts), ("Then:", remarks.steps)] {
        if !lines.is_empty() {
            said.push(format!("\n{title}"));
            said.extend(lines.iter().map(|line| format!("- {line}")));
        }
    }
    publish::out(&(said.join("\n") + "\n"))?;
    Ok(0)
}

enum Written {
    New,
    LeftAlone,
}

fn create(top: &Path, file: &str, text: &str) -> Result<Written> {
    let path = top.join(file);
    let write = || {
        std::fs::create_dir_all(path.parent().unwrap_or(top))?;
        match std::fs::File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(Written::LeftAlone),
            created => created?.write_all(text.as_bytes()).map(|()| Written::New),
        }
    };
    write().with_context(|| format!("cannot write {file}"))
}

fn outcome(file: &str, written: Written) -> String {
    match written {
        Written::New => format!("Wrote {}.", code(file)),
        Written::LeftAlone => format!("{} exists, and is left as it is.", code(file)),
    }
}
