//! Defines the command line. Its commands and flags are released, so they can be added to but not renamed.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use crate::output::{Format, SMALLEST_BUDGET};

const EXIT_CODES: &str =
    "Exit codes: 0 pass or approved, 1 error or incomplete review, 2 wrong command line, 3 blocked.";

/// Reviews Terraform and OpenTofu pull requests, and blocks a destroy until a label approves it.
#[derive(Parser)]
#[command(name = "plangate", version, after_help = EXIT_CODES)]
pub struct Cli {
    /// Change to this directory first
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub directory: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print plan files as a report; exits with 0 whatever they destroy
    Render(PlanFileArgs),
    /// Print plan files as a report, and exit with 3 if something needs approval
    Check(CheckArgs),
    /// Plan your change, print the report, and exit with 3 if something needs approval
    Review(ReviewArgs),
    /// Review the pull request of a workflow run, comment, and read approval from its labels or reviews
    Ci(CiArgs),
    /// List the roots that a change affects
    Roots(RootsArgs),
    /// Write the `moved` blocks that keep renamed resources from being destroyed
    Fix(FixArgs),
    /// After a merge: apply what was reviewed, in dependency order
    #[command(after_help = "Exit codes: 0 done, 1 failed, 2 wrong command line, 3 refused.")]
    #[command(mut_arg("base", |base| base.help("The last commit that is already applied [default: where the last run stopped]")))]
    #[command(mut_arg("head", |head| head.hide(true)))]
    Apply(ApplyArgs),
    /// Before your own apply: fail if a plan does something that was not reviewed and approved
    Verify(VerifyArgs),
    /// Plan the default branch, and keep an issue open while the real resources differ from it
    Drift(DriftArgs),
    /// Write a workflow and a config for this repository, and say what is left to do
    Init(InitArgs),
    /// Review a risky branch in a throwaway repository
    Demo(DemoArgs),
    /// Print the completions for a shell
    #[command(after_help = "Example: plangate completions bash > ~/.local/share/bash-completion/completions/plangate")]
    Completions { shell: clap_complete::Shell },
    /// What plangate has Terragrunt run before an `init`. It is no part of the interface.
    #[command(hide = true)]
    GuardInit { arguments: Vec<String> },
}

#[derive(Args, Clone, Default)]
pub struct DisplayArgs {
    /// The format of the report [default: terminal in a terminal, and otherwise markdown]
    #[arg(long)]
    pub format: Option<Format>,
    /// Fit the Markdown into this many characters (2000 or more)
    #[arg(long, value_name = "N", value_parser = parse_budget)]
    pub max_chars: Option<usize>,
}

#[derive(Args, Clone, Default)]
pub struct LabelArgs {
    /// Show the result as if the pull request had this label (repeatable)
    #[arg(long = "label", value_name = "NAME")]
    pub labels: Vec<String>,
}

#[derive(Args, Clone, Default)]
pub struct SetupArgs {
    /// terraform, tofu, terragrunt, or the path of one [default: chosen from the root's files]
    #[arg(long, value_name = "ENGINE")]
    pub engine: Option<String>,
    /// The config file [default: .plangate.hcl at the top of the repository]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
pub struct PlanningArgs {
    /// The roots to plan [default: those that the change affects, or for `drift` all of them]
    #[arg(value_name = "DIR")]
    pub dirs: Vec<PathBuf>,
    /// The branch or commit that the change is merged into [default: the default branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The branch or commit with the change [default: the working tree, with its uncommitted edits]
    #[arg(long, value_name = "REF")]
    pub head: Option<String>,
    /// A variable file, looked for in the root and then in the current directory (repeatable)
    #[arg(long = "var-file", value_name = "FILE")]
    pub var_files: Vec<String>,
    /// A backend setting for `terraform init`, as key=value or a file (repeatable)
    #[arg(long, value_name = "SETTING")]
    pub backend_config: Vec<String>,
    /// The workspace to plan in; it must exist
    #[arg(long, value_name = "NAME")]
    pub workspace: Option<String>,
    /// How many plans to run at once [default: twice the cores, at most 8]
    #[arg(long, value_name = "N")]
    pub jobs: Option<std::num::NonZeroUsize>,
    /// How many seconds Terraform may take for one root and one commit [default: 1800]
    #[arg(long, value_name = "SECONDS")]
    pub timeout: Option<std::num::NonZeroU32>,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Args)]
pub struct PlanFileArgs {
    /// Plan JSON or a saved plan; `-` or nothing reads standard input
    #[arg(value_name = "PLAN")]
    pub plans: Vec<PathBuf>,
    /// The base branch's plan, to tell which changes were pending already
    #[arg(long, value_name = "FILE")]
    pub base_plan: Option<PathBuf>,
    #[command(flatten)]
    pub display: DisplayArgs,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub files: PlanFileArgs,
    #[command(flatten)]
    pub labels: LabelArgs,
}

#[derive(Args)]
pub struct InitArgs {
    /// Also write a workflow that applies each merge
    #[arg(long)]
    pub apply: bool,
    /// Also write a workflow that looks for drift every night
    #[arg(long)]
    pub drift: bool,
}

#[derive(Args)]
pub struct ReviewArgs {
    /// Plan every root, also those that the change does not affect
    #[arg(long)]
    pub all: bool,
    #[command(flatten)]
    pub planning: PlanningArgs,
    #[command(flatten)]
    pub display: DisplayArgs,
    #[command(flatten)]
    pub labels: LabelArgs,
}

#[derive(Args)]
pub struct JobArgs {
    /// Keeps this job's comment or issue apart from other jobs'
    #[arg(long, default_value = "default", value_parser = parse_id)]
    pub id: String,
}

impl JobArgs {
    /// Whether `--id` is given. A job with an id is one of several on a pull request, so it may review only some states.
    pub fn has_own_id(&self) -> bool {
        self.id != "default"
    }
}

#[derive(Args)]
pub struct CiArgs {
    #[command(flatten)]
    pub planning: PlanningArgs,
    #[command(flatten)]
    pub display: DisplayArgs,
    #[command(flatten)]
    pub job: JobArgs,
    /// Review this plan file instead of planning (repeatable)
    #[arg(long = "plan", value_name = "FILE", conflicts_with_all = ["reports", "save"])]
    pub plans: Vec<PathBuf>,
    /// Also write the whole report as an HTML page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Also write the findings as SARIF. A run that only checks a new approval plans nothing, and writes no file
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// Plan only the roots of one matrix job. `roots --format json` gives each job its value
    #[arg(long, value_name = "I-of-N", value_parser = parse_shard, requires = "save")]
    pub shard: Option<Shard>,
    /// Save the report for `--reports`, and neither comment nor block
    #[arg(long, value_name = "FILE", conflicts_with = "reports")]
    pub save: Option<PathBuf>,
    /// Merge the saved reports in this file or directory instead of planning (repeatable)
    #[arg(long, value_name = "PATH")]
    pub reports: Vec<PathBuf>,
    /// Plan a fork's code under pull_request_target, where it can read the job's secrets
    #[arg(long)]
    pub allow_fork_plan: bool,
}

#[derive(Args)]
pub struct RootsArgs {
    #[command(flatten)]
    pub planning: PlanningArgs,
    #[command(flatten)]
    pub job: JobArgs,
    /// json prints a matrix for GitHub Actions. Any other format prints a line for each root
    #[arg(long)]
    pub format: Option<Format>,
    /// List every root, affected or not
    #[arg(long)]
    pub all: bool,
    /// The most jobs in the matrix. If there are more roots than this, a job plans several
    #[arg(long, value_name = "N", default_value_t = 256, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub max_shards: u16,
}

#[derive(Args)]
pub struct FixArgs {
    #[command(flatten)]
    pub planning: PlanningArgs,
}

#[derive(Args)]
pub struct ApplyArgs {
    /// Apply the merges into this branch [default: the default branch]
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    #[command(flatten)]
    pub planning: PlanningArgs,
    #[command(flatten)]
    pub display: DisplayArgs,
    #[command(flatten)]
    pub job: JobArgs,
}

#[derive(Args)]
pub struct VerifyArgs {
    /// Plan JSON or a saved plan; `-` reads standard input
    #[arg(value_name = "PLAN")]
    pub plan: PathBuf,
    /// The root's name in the review [default: the plan's directory]
    #[arg(long, value_name = "NAME")]
    pub root: Option<String>,
    #[command(flatten)]
    pub job: JobArgs,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Args)]
pub struct DriftArgs {
    #[command(flatten)]
    pub planning: PlanningArgs,
    #[command(flatten)]
    pub display: DisplayArgs,
    #[command(flatten)]
    pub job: JobArgs,
}

#[derive(Args)]
pub struct DemoArgs {
    /// terraform, tofu, or the path of one
    #[arg(long, value_name = "ENGINE")]
    pub engine: Option<String>,
    #[command(flatten)]
    pub display: DisplayArgs,
    #[command(flatten)]
    pub labels: LabelArgs,
}

/// The share of the roots that one job of a matrix plans.
#[derive(Clone, Copy)]
pub struct Shard {
    /// The shard's number. The first is 1.
    pub index: usize,
    /// The number of shards.
    pub of: usize,
}

fn parse_shard(text: &str) -> Result<Shard, &'static str> {
    let numbers = text.split_once("-of-").and_then(|(index, of)| index.parse().ok().zip(of.parse().ok()));
    numbers
        .map(|(index, of)| Shard { index, of })
        .filter(|shard| (1..=shard.of).contains(&shard.index))
        .ok_or("write it as 2-of-5")
}

fn parse_budget(text: &str) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|budget| *budget >= SMALLEST_BUDGET)
        .ok_or(format!("it takes a number, {SMALLEST_BUDGET} or more"))
}

fn parse_id(text: &str) -> Result<String, &'static str> {
    let plain =
        (1..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:".contains(c));
    plain.then(|| text.to_owned()).ok_or("it takes up to 64 letters, digits and - _ . / :")
}
