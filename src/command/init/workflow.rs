//! Fills in the templates of the three workflows.

use std::collections::BTreeMap;

use super::estate::Estate;
use super::remarks::names;
use super::sign_in::{Access, PLACEHOLDER, SignIn};
use crate::source::Tree;
use crate::text::{code, code_list};

/// The repository that hosts the Action. A release knows its own.
const ACTION_REPOSITORY: &str = match option_env!("PLANGATE_ACTION_REPOSITORY") {
    Some(repository) => repository,
    None => "OWNER/plangate",
};

#[derive(Clone, Copy)]
pub enum Workflow {
    Review,
    Apply,
    Drift,
}

/// What the job of every workflow needs before it can plan. The texts are YAML.
pub struct JobSetup {
    pub checkout_inputs: String,
    pub install_steps: String,
    pub sign_in: SignIn,
    /// The environment variables that give the roots values.
    pub variables: BTreeMap<String, String>,
    pub default_branch: Option<String>,
}

impl Workflow {
    /// The workflow's path. Gitea and Forgejo ignore `.github` once their own directory has a workflow.
    pub fn file(self, tree: &Tree) -> String {
        let dir = [".forgejo/workflows", ".gitea/workflows"].into_iter().find(|dir| tree.exists(dir));
        let name = match self {
            Self::Review => "plangate",
            Self::Apply => "plangate-apply",
            Self::Drift => "plangate-drift",
        };
        format!("{}/{name}.yml", dir.unwrap_or(".github/workflows"))
    }

    pub fn text(self, job: &JobSetup) -> String {
        let (template, access) = match self {
            Self::Review => (include_str!("../../../data/workflows/review.yml"), Access::Read),
            Self::Apply => (include_str!("../../../data/workflows/apply.yml"), Access::Write),
            Self::Drift => (include_str!("../../../data/workflows/drift.yml"), Access::Read),
        };
        let mut variables = job.sign_in.variables(access);
        variables.extend(job.variables.clone());
        let variables = String::from_iter(variables.iter().map(|(name, value)| format!("          {name}: {value}\n")));
        let id_token =
            if job.sign_in.needs_id_token() { "      id-token: write # for signing in to your cloud\n" } else { "" };
        let environment = match access {
            _ if !variables.contains("secrets.") => String::new(),
            Access::Read => environment("plangate-review", "Store read-only credentials in this environment."),
            Access::Write => environment(
                "plangate-apply",
                "Store the credentials that can write in this environment, and restrict it to the default branch.",
            ),
        };
        let default_branch = job.default_branch.clone().unwrap_or(format!("{PLACEHOLDER}_DEFAULT_BRANCH"));
        let default_branch = serde_json::Value::from(default_branch).to_string();
        template
            .replace("@ENVIRONMENT@", &environment)
            .replace("@ID_TOKEN@", id_token)
            .replace("@CHECKOUT@", &job.checkout_inputs)
            .replace("@ACTION@", &format!("{ACTION_REPOSITORY}@v{}", env!("CARGO_PKG_VERSION")))
            .replace("@ENV@", &if variables.is_empty() { variables } else { format!("        env:\n{variables}") })
            .replace("@BRANCH@", &default_branch)
            .replace("@STEPS@", &(job.install_steps.clone() + &job.sign_in.steps(access)))
    }
}

/// The YAML that gives a job an environment, so that a review and an apply can have different secrets of one name.
fn environment(name: &str, comment: &str) -> String {
    format!("    environment: # {comment}\n      name: {name}\n      deployment: false\n")
}

/// The step that tells the user what to replace in the workflow `file`, whose contents are `text`.
pub fn placeholder_step(file: &str, text: &str) -> Option<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut placeholders = Vec::new();
    for word in words.filter(|word| word.starts_with(PLACEHOLDER)) {
        if !placeholders.contains(&word) {
            placeholders.push(word);
        }
    }
    let mut steps = Vec::new();
    if text.contains("OWNER/plangate") {
        steps.push("replace `OWNER` with the account whose `plangate` repository holds the Action".to_owned());
    }
    if !placeholders.is_empty() {
        steps.push(format!("fill in {}", code_list(&placeholders, placeholders.len())));
    }
    if text.contains("# Sign in to your cloud here") {
        steps.push("add a step that signs in to your cloud, where the comment says".to_owned());
    }
    (!steps.is_empty()).then(|| format!("In {}, {}.", code(file), steps.join(", and ")))
}

/// What the team's other workflows mean for the new ones, whose paths are `own_files`.
pub fn remarks_on_other_workflows(estate: &Estate<'_>, own_files: &[String]) -> Vec<String> {
    let others =
        estate.scripts().filter(|(file, _)| file.contains("/workflows/") && own_files.iter().all(|own| own != file));
    let others = Vec::from_iter(others);
    let files_where = |test: fn(&str) -> bool| {
        Some(names(others.iter().filter(|(_, text)| test(text)).map(|(file, _)| *file)))
            .filter(|files| !files.is_empty())
    };
    let with_plangate = files_where(|text| text.contains("/plangate@"))
        .map(|files| format!("plangate already runs in {files}. Keep only one workflow for each of its commands."));
    let self_hosted = files_where(|text| text.contains("self-hosted") && ["terra", "tofu"].iter().any(|word| text.contains(word)))
        .map(|files| format!("Your own jobs run Terraform on a self-hosted runner, in {files}. If a plan needs your network, give plangate's workflow the same `runs-on`."));
    with_plangate.into_iter().chain(self_hosted).collect()
}
