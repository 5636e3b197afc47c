//! `plangate check` and `plangate render`, with their output returned instead of printed.

use anyhow::Result;
use clap::Parser;
use serde_json::Value;
use tempfile::TempDir;

use super::{Ran, TemporaryFile};
use crate::cli::{Cli, Command, DisplayArgs, PlanFileArgs, SetupArgs};
use crate::flow::approve::{self, DecidedReview};
use crate::flow::publish::{Screen, error_lines};
use crate::flow::select::{self, PlanFile, PlanSource, Selection};
use crate::flow::{Reviewed, judge, plan, redact};
use crate::host::ci::CiEnvironment;
use crate::host::environment::Environment;
use crate::host::log::LOGGED;
use crate::names::RootName;
use crate::output::{ReportKind, View};
use crate::source::CONFIG_FILE;

pub fn render(plan: &Value, arguments: &[&str]) -> Ran {
    feed(&[&["render"], arguments].concat(), plan.to_string().as_bytes())
}

pub fn check(plan: &Value, arguments: &[&str]) -> Ran {
    check_with("", plan, arguments)
}

pub fn check_with(config: &str, plan: &Value, arguments: &[&str]) -> Ran {
    run_with(config, &[], &[&["check"], arguments].concat(), plan.to_string().as_bytes())
}

pub fn feed(command_line: &[&str], input: &[u8]) -> Ran {
    run_with("", &[], command_line, input)
}

/// `input` stands for standard input, so it is read only if the command line names no plan file.
pub fn run_with(config: &str, environment: &[(&str, &str)], command_line: &[&str], input: &[u8]) -> Ran {
    let ran = match parse(command_line) {
        Command::Check(options) => review_files(config, environment, &options.files, input)
            .map(|reviewed| gate(reviewed, &options.labels.labels, &options.files.display)),
        Command::Render(options) => review_files(config, environment, &options, input).map(|reviewed| {
            let code = approve::completeness(&reviewed).exit_code();
            printed(code, &approve::for_render(reviewed), &options.display, ReportKind::Plain)
        }),
        _ => panic!("only `check` and `render` take plan files"),
    };
    ran.unwrap_or_else(|error| Ran { code: 1, out: String::new(), err: format!("{error:#}") })
}

pub(super) fn parse(command_line: &[&str]) -> Command {
    Cli::try_parse_from(["plangate"].iter().chain(command_line)).unwrap().command
}

/// A selection that has this config and nothing to plan.
pub fn selection_with(config: &str) -> Result<Selection> {
    let dir = TempDir::new()?;
    let file = dir.path().join(CONFIG_FILE);
    std::fs::write(&file, config)?;
    select::on_disk(&SetupArgs { config: Some(file), engine: None }, &CiEnvironment::default())
}

/// The review of one plan, before any label is looked at.
pub(super) fn review_plan(selection: Selection, plan: &Value) -> Reviewed {
    let Command::Render(no_options) = parse(&["render"]) else { unreachable!() };
    review_selected_files(selection, &[], &no_options, plan.to_string().as_bytes())
}

fn review_files(config: &str, environment: &[(&str, &str)], options: &PlanFileArgs, input: &[u8]) -> Result<Reviewed> {
    assert!(options.setup.config.is_none(), "give the config's text to `check_with`, not a file to `--config`");
    Ok(review_selected_files(selection_with(config)?, environment, options, input))
}

fn review_selected_files(
    selection: Selection,
    environment: &[(&str, &str)],
    options: &PlanFileArgs,
    input: &[u8],
) -> Reviewed {
    let piped = TemporaryFile::with(input);
    let heads = match options.plans.is_empty() {
        true => vec![PlanFile { name: RootName::new("stdin"), path: piped.path().to_owned(), root: None }],
        false => PlanFile::as_given(&options.plans),
    };
    let selection = selection.with_work(PlanSource::Files { heads, base: options.base_plan.clone() });
    let environment =
        Environment::of(environment.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
    redact(judge(plan(&selection, &environment)))
}

/// Applies the gate with labels from the command line.
pub(super) fn gate(reviewed: Reviewed, labels: &[String], display: &DisplayArgs) -> Ran {
    let decided = approve::with_labels(reviewed, labels);
    printed(decided.verdict.exit_code(), &decided, display, ReportKind::Gate)
}

pub(super) fn printed(code: u8, decided: &DecidedReview, display: &DisplayArgs, report_kind: ReportKind) -> Ran {
    let out = Screen::default().format(decided, display, &View { report_kind, ..View::default() });
    // The steps run on several threads, so this is the log of all tests together. The steps should log nothing.
    let logged = LOGGED.lock().unwrap().clone();
    Ran { code: code.into(), out, err: logged + &Vec::from_iter(error_lines(&decided.report)).join("\n") }
}
