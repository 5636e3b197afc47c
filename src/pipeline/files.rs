//! Reviews plans that already exist: files, standard input, saved plans.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::{checkout, settings};
use crate::config::Config;
use crate::host::scratch::Scratch;
use crate::host::{engine, token};
use crate::plan::{Diagnostic, Inventory, MAX_BYTES, Plan, Scrubber, Secrets, Unmasked, needs_engine, read_plans};
use crate::report::RootReport;
use crate::review::{self, Base, Head, Subject};
use crate::source::{Dialect, Root, Source, Tree, is_configuration};

pub struct PlanFile {
    /// The name of its root in the report.
    pub name: String,
    pub path: PathBuf,
    /// The root's directory in the repository, where that is known.
    pub dir: Option<String>,
}

impl PlanFile {
    pub fn all(paths: &[PathBuf]) -> Vec<Self> {
        let stdin = [PathBuf::from("-")];
        let file = |path: &PathBuf| Self {
            name: if is_stdin(path) { "stdin".into() } else { path.to_string_lossy().into_owned() },
            path: path.clone(),
            dir: None,
        };
        if paths.is_empty() { &stdin[..] } else { paths }.iter().map(file).collect()
    }

    /// Named after the root that each lies in, as a review that planned them would name them.
    pub fn in_roots(paths: &[PathBuf]) -> Vec<Self> {
        let top = checkout::top().or_else(|| std::env::current_dir().ok()).unwrap_or_default();
        let mut files = Self::all(paths);
        for file in &mut files {
            let dir = Path::new(".").join(&file.path).parent().map(Path::to_owned).unwrap_or_default();
            let names = std::fs::read_dir(&dir)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name().to_string_lossy().into_owned());
            let is_root = names.into_iter().any(|name| is_configuration(&name) || name == "terragrunt.hcl");
            file.dir = checkout::within(&top, &dir).filter(|_| is_root);
            file.name =
                checkout::within(&top, &file.path).filter(|_| !is_stdin(&file.path)).unwrap_or(file.name.clone());
        }
        let dirs: Vec<_> = files.iter().map(|file| file.dir.clone()).collect();
        for file in files.iter_mut().filter(|file| dirs.iter().filter(|dir| **dir == file.dir).count() == 1) {
            file.name = file.dir.clone().unwrap_or(file.name.clone());
        }
        files
    }
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn bytes(path: &Path) -> Result<Vec<u8>> {
    let too_large = || format!("the file is larger than the limit of {} MiB", MAX_BYTES >> 20);
    let (input, size): (Box<dyn Read>, u64) = if is_stdin(path) {
        ensure!(
            !std::io::stdin().is_terminal(),
            "no plan was given: name a file, or pipe `terraform show -json tfplan` in"
        );
        (Box::new(std::io::stdin()), 0)
    } else {
        let file = std::fs::File::open(path).context("cannot open the file")?;
        let size = file.metadata()?.len();
        (Box::new(file), size)
    };
    ensure!(size <= MAX_BYTES, too_large());
    let mut bytes = Vec::with_capacity(usize::try_from(size)? + 1);
    input.take(MAX_BYTES + 1).read_to_end(&mut bytes).context("cannot read the file")?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, too_large());
    Ok(bytes)
}

fn read(path: &Path, engine: Option<&str>, config: &Config) -> Result<Vec<Unmasked>> {
    let mut bytes = bytes(path)?;
    if needs_engine(&bytes) {
        let scratch = Scratch::new()?;
        let saved = if path.is_file() { path.to_owned() } else { scratch.path().join("plan") };
        if saved != path {
            std::fs::write(&saved, &bytes)?;
        }
        bytes = engine::show_saved(&saved, engine, settings::workflow_token().as_deref(), &config.masking)?;
    }
    read_plans(&bytes, &config.masking, Inventory::Skip)
}

/// `trees` are base and head, where there is a checkout to find lines in.
pub fn review(
    files: &[PlanFile],
    base: Option<&Path>,
    engine: Option<&str>,
    config: &Config,
    trees: Option<[&Tree; 2]>,
) -> Result<Vec<RootReport>> {
    let heads: Vec<_> = files.iter().map(|file| read(&file.path, engine, config)).collect();
    let base = base
        .map(|path| read(path, engine, config).with_context(|| format!("--base-plan {}", path.display())))
        .transpose()?;
    let mut secrets = Secrets::default();
    secrets.learn_environment(token::environment());
    heads.iter().flatten().chain(&base).flatten().for_each(|plan| secrets.extend(plan.secrets().clone()));
    let scrubber = Scrubber::new(&secrets, &config.masking)?;
    if base.as_ref().is_some_and(|base| {
        base.len() > 1 || heads.iter().map(|plans| plans.as_ref().map_or(1, Vec::len)).sum::<usize>() > 1
    }) {
        bail!("--base-plan compares one plan with one other, and here are more");
    }
    let mut base = base.into_iter().flatten().next().map(|plan| as_base(plan.mask(&scrubber)));

    let mut reports = Vec::new();
    for (file, plans) in files.iter().zip(heads) {
        let heads: Vec<Head> = match plans {
            Ok(plans) => plans.into_iter().map(|plan| Head::Planned(plan.mask(&scrubber))).collect(),
            Err(error) => vec![Head::Failed(vec![Diagnostic::own(scrubber.text(&format!("{error:#}")))], None)],
        };
        let several = heads.len() > 1;
        let root = file.dir.as_deref().filter(|_| !several).map(Root::plain);
        let sources =
            root.as_ref().zip(trees).map(|(root, trees)| trees.map(|tree| Source::new(tree, root, Dialect::Either)));
        for (number, head) in (1..).zip(heads) {
            let name = if several { format!("{} ({number})", file.name) } else { file.name.clone() };
            let mut subject = Subject::new(&name, head, base.take().unwrap_or(Base::Absent));
            (subject.base_source, subject.head_source) = sources.as_ref().map(|[base, head]| (base, head)).unzip();
            reports.push(review::review(&subject, &config.policy));
            // Freeing a large plan takes as long as printing it, and the process is about to end.
            std::mem::forget(subject);
        }
    }
    Ok(reports)
}

fn as_base(plan: Plan) -> Base {
    match plan.partial.clone() {
        Some(why) => Base::Failed(vec![Diagnostic::own(why)], None),
        None => Base::Planned(plan),
    }
}
