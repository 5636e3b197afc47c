//! Repositories made from mixed kinds, against the engine's own plan of every state, and against the team's scripts.
//! `PLANGATE_SEEDS=30` makes 300 edits in each test.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::kinds::{self, Answer};
use crate::support::teams::{HABITS, Team, offered_config};
use crate::support::*;

const EDITS_OF_A_SEED: usize = 10;

/// How a root's states are kept.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Layout {
    Plain,
    Workspaces,
    WorkspacesWithFiles,
    DirectoryForEachWorkspace,
    BackendFiles,
    /// Nothing but the team's scripts says how these go together.
    SharedFile,
    FilesElsewhere,
    OtherNames,
}

const CLEAR: [Layout; 5] = [
    Layout::Plain,
    Layout::Workspaces,
    Layout::WorkspacesWithFiles,
    Layout::DirectoryForEachWorkspace,
    Layout::BackendFiles,
];
const UNCLEAR: [Layout; 3] = [Layout::SharedFile, Layout::FilesElsewhere, Layout::OtherNames];

/// One state, and how its team plans it.
struct State {
    dir: String,
    environment: Vec<(&'static str, String)>,
    arguments: Vec<String>,
}

fn lay_root(project: &Project, place: &str, kind: &str, layout: Layout) -> Vec<State> {
    kinds::lay(project, kind, place);
    let dir = format!("{place}/app");
    if layout == Layout::Plain || project.dir.join(&dir).join("terragrunt.hcl").exists() {
        project.apply(&dir);
        return vec![State { dir, environment: Vec::new(), arguments: Vec::new() }];
    }
    let backend = if layout == Layout::BackendFiles { "terraform {\n  backend \"local\" {}\n}\n" } else { "" };
    let variables = ["size", "region"].map(|name| format!("variable \"{name}\" {{\n  default = \"\"\n}}\n")).concat();
    // The edit in this file bites only in one of the states.
    let sized = data(
        "sized",
        "triggers_replace = [var.size, var.region, length(var.size) > 4 || terraform.workspace == \"prod\" ? \"v1\" : \"\"]",
    );
    project.write(&format!("{dir}/sized.tf"), &format!("{backend}{variables}{sized}"));
    ["dev", "prod"].map(|name| lay_state(project, &dir, name, layout)).into()
}

fn lay_state(project: &Project, dir: &str, name: &str, layout: Layout) -> State {
    let files = match layout {
        Layout::Plain | Layout::Workspaces => vec![],
        Layout::WorkspacesWithFiles | Layout::BackendFiles => vec![format!("env/{name}.tfvars")],
        Layout::DirectoryForEachWorkspace => vec![format!("environments/{name}/terraform.tfvars")],
        Layout::SharedFile => vec![format!("{name}.tfvars"), "common.tfvars".into()],
        Layout::FilesElsewhere => vec![format!("../variables/{name}/app.tfvars")],
        Layout::OtherNames => vec![format!("{}.tfvars", name.replace("prod", "live"))],
    };
    for file in &files {
        let values = match (file.as_str(), name) {
            ("common.tfvars", _) => "region = \"v1\"\n",
            (_, "prod") => "size = \"large-v1\"\n",
            _ => "size = \"v1\"\n",
        };
        project.write(&format!("{dir}/{file}"), values);
    }
    let arguments = files.iter().map(|file| format!("-var-file={file}")).collect();
    let mut state = State { dir: dir.to_owned(), environment: Vec::new(), arguments };
    let run = |state: &State, arguments: &[&str]| {
        project.engine_command(dir, arguments).envs(state.environment.clone()).run().exits(0);
    };
    if layout == Layout::BackendFiles {
        project.write(&format!("{dir}/env/{name}.tfbackend"), &format!("path = \"terraform.tfstate.{name}\"\n"));
        state.environment.push(("TF_DATA_DIR", format!(".terraform-{name}")));
        run(&state, &["init", &format!("-backend-config=env/{name}.tfbackend")]);
    } else {
        run(&state, &["init"]);
        run(&state, &["workspace", "new", name]);
        state.environment.push(("TF_WORKSPACE", name.to_owned()));
    }
    let arguments: Vec<&str> = state.arguments.iter().map(String::as_str).collect();
    run(&state, &[&["apply", "-auto-approve"], &arguments[..]].concat());
    state
}

fn edit(project: &Project, files: &[String], rng: &mut Rng) -> String {
    let file = &files[rng.usize(..files.len())];
    match rng.u8(..10) {
        0 => _ = project.write("docs/guide.md", "news"),
        1 => _ = project.write("service/main.go", "package main"),
        // Without its configuration a root is deleted, which the engine has no plan for.
        2 if !file.contains(".tf") || file.contains(".tfvars") => _ = project.git(&["rm", file]),
        _ => _ = project.edit(file, "v1", "v2"),
    }
    project.commit();
    project.git(&["diff", "--name-status", "main"])
}

/// Counts each outcome.
fn try_seed(seed: u64) -> Vec<&'static str> {
    let rng = &mut Rng::with_seed(seed);
    let (project, kinds) = (Project::new(BOTH_ENGINES[seed as usize % 2]), kinds::all());
    let is_clear = seed % 3 != 2;
    let mut states = Vec::new();
    let mut plan = Vec::new();
    for number in 0..3 {
        let layout =
            if is_clear || number > 0 { CLEAR[rng.usize(..CLEAR.len())] } else { UNCLEAR[rng.usize(..UNCLEAR.len())] };
        let kind = &kinds[rng.usize(..kinds.len())];
        states.extend(lay_root(&project, &format!("team{number}"), kind, layout));
        plan.push(format!("{kind} {layout:?}"));
    }
    project.branch();
    let files = kinds::editable(&project);
    let mut outcomes = Vec::new();
    for _ in 0..EDITS_OF_A_SEED {
        let edited = edit(&project, &files, rng);
        let ran = project.plangate(&["review", "--format=json", "--engine", project.engine]).run();
        let answers: Vec<Answer> = states
            .iter()
            .map(|state| kinds::ask_engine(&project, &state.dir, &state.environment, &state.arguments))
            .collect();
        let context = format!("seed {seed}, {plan:?}, {edited}: the engine says {answers:?}\n{}", ran.all());
        let shown =
            ran.json()["roots"].as_array().unwrap().iter().filter(|root| root["totals"]["destroy"] != 0).count();
        // So is a state whose variable file is gone.
        let is_unclear = !is_clear || (edited.starts_with('D') && edited.contains(".tfvars"));
        let destroying = answers.iter().filter(|answer| **answer == Answer::Destroys).count();
        outcomes.push(if answers.contains(&Answer::Fails) {
            assert_ne!(ran.code, 0, "{context}");
            "the engine fails"
        } else if destroying > 0 {
            assert_eq!(ran.code, 3, "{context}");
            assert!(shown >= destroying || (is_unclear && ran.out.contains("\"unreviewed\"")), "{context}");
            if shown >= destroying { "every destroy is shown" } else { "a destroy is unreviewed" }
        } else {
            assert!(ran.code == 0 || is_unclear, "{context}");
            if ran.code == 0 { "harmless, and green" } else { "harmless, and unreviewed" }
        });
        project.git(&["reset", "--hard", "main"]);
    }
    outcomes
}

/// Like `try_seed`, for a team that runs the engine from scripts. The scripts are the oracle.
fn try_scripts_of_seed(seed: u64) -> Vec<&'static str> {
    let rng = &mut Rng::with_seed(seed);
    let habits = [0, 1].map(|_| HABITS[rng.usize(..HABITS.len())]);
    let team = Team::with_habits(BOTH_ENGINES[seed as usize % 2], &habits);
    let (project, mut outcomes) = (&team.project, Vec::new());
    for _ in 0..EDITS_OF_A_SEED {
        let mut file_with = |text: &str| rng.choice(team.files_with(text)).unwrap();
        let (sized, tagged, any) = (file_with("v1"), file_with("t1"), file_with("apply\\|resource"));
        match rng.u8(..10) {
            0 => project.write("docs/guide.md", "news"),
            1 => project.write(&any, &(project.read(&any) + "# A comment.\n")),
            2 => project.write("app0/more.tf", &data("more", "")),
            3 | 4 => project.edit(&tagged, "t1", "t2"),
            _ => project.edit(&sized, "v1", "v2"),
        };
        project.commit();
        let (ran, answer) = (team.review(), team.ask_scripts());
        let edited = project.git(&["diff", "main"]);
        let context = format!("seed {seed}, {habits:?}, {edited}: the scripts say {answer:?}\n{}", ran.all());
        let is_in_doubt = ran.code == 3 && !offered_config(&ran).is_empty();
        outcomes.push(match answer {
            Answer::Fails => panic!("{context}"),
            Answer::Destroys if is_in_doubt => "a destroy is unreviewed",
            Answer::Destroys => {
                assert!(ran.code == 3 && ran.json()["totals"]["destroy"] != 0, "{context}");
                "every destroy is shown"
            }
            Answer::Harmless if is_in_doubt => "harmless, and unreviewed",
            Answer::Harmless => {
                assert_eq!(ran.code, 0, "{context}");
                "harmless, and green"
            }
        });
        project.git(&["reset", "--hard", "main"]);
    }
    outcomes
}

/// Counts the outcomes of all seeds, and fails if too few edits came to a clear one.
fn try_seeds(try_seed: fn(u64) -> Vec<&'static str>) {
    let seeds: u64 = std::env::var("PLANGATE_SEEDS").map_or(tier::amount(1, 3), |seeds| seeds.parse().unwrap());
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    std::thread::scope(|scope| {
        let halves =
            [0, 1].map(|first| scope.spawn(move || (first..seeds).step_by(2).flat_map(try_seed).collect::<Vec<_>>()));
        for outcome in halves.into_iter().flat_map(|half| half.join().unwrap()) {
            *counts.entry(outcome).or_default() += 1;
        }
    });
    println!("{counts:#?}");
    let edits: usize = counts.values().sum();
    assert!(counts["every destroy is shown"] * 3 >= edits && counts["harmless, and green"] > 0, "{counts:?}");
}

#[test]
fn wherever_the_engine_destroys_the_review_is_not_green() {
    try_seeds(try_seed);
}

#[test]
fn wherever_the_teams_scripts_destroy_the_review_is_not_green() {
    try_seeds(try_scripts_of_seed);
}
