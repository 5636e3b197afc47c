//! Seeded estates. After a review and `apply`, the states are those that Terragrunt's own `run --all apply` leaves, or
//! plangate has refused with a reason.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::estate::*;
use crate::support::*;

const UNITS: usize = 4;
const EDITS_OF_A_SEED: u64 = 3;

/// Lays the units, each of which may read an earlier one. Returns the file that gives each unit its values.
fn lay(estate: &Estate, rng: &mut Rng) -> Vec<String> {
    let (project, mut dirs, mut files, mut stack) = (estate.project(), Vec::<String>::new(), Vec::new(), String::new());
    let mut with_outputs: Vec<usize> = Vec::new();
    project.write("common.hcl", "inputs = { note = \"n1\" }\n");
    for number in 0..UNITS {
        let source = if rng.bool() { estate.remote_source("v1") } else { LOCAL_SOURCE.to_owned() };
        let mut text = String::new();
        if rng.bool() {
            text += "include \"common\" {\n  path = find_in_parent_folders(\"common.hcl\")\n}\n";
        }
        let is_excluded = number > 0 && rng.u8(..5) == 0;
        let actions = rng.choice(["all", "apply", "all_except_output"]).unwrap();
        text += &format!("exclude {{\n  if = {is_excluded}\n  actions = [\"{actions}\"]\n}}\n");

        let is_in_stack = rng.u8(..3) == 0;
        let own_key = if is_in_stack { "${values.key}" } else { "k1" };
        let reads = match rng.choice(with_outputs.iter()).filter(|_| rng.u8(..4) > 0) {
            Some(upstream) => dependency_on(&dirs[*upstream], rng),
            None => String::new(),
        };
        let from_upstream = if reads.is_empty() { "" } else { "-${dependency.up.outputs.name}" };
        if is_in_stack {
            let (dir, template) = (format!("live/.terragrunt-stack/u{number}"), format!("catalog/u{number}"));
            let is_autoincluded = !reads.is_empty() && rng.bool();
            let included = format!("autoinclude {{\n{reads}inputs = {{ key = \"u{number}-k1{from_upstream}\" }}\n}}\n");
            text +=
                &if is_autoincluded { keyed(own_key) } else { reads + &keyed(&format!("{own_key}{from_upstream}")) };
            project.write(&format!("{template}/terragrunt.hcl"), &unit_of(&source, "", &text));
            stack += &format!(
                "unit \"u{number}\" {{\nsource = \"../{template}\"\npath = \"u{number}\"\nvalues = {{ key = \"u{number}-k1\" }}\n{}}}\n",
                if is_autoincluded { &included } else { "" }
            );
            project.write("live/terragrunt.stack.hcl", &stack);
            files.extend(["live/terragrunt.stack.hcl".to_owned(), format!("{template}/terragrunt.hcl")]);
            dirs.push(dir);
        } else {
            let file = format!("u{number}/terragrunt.hcl");
            project
                .write(&file, &unit_of(&source, "", &(text + &reads + &keyed(&format!("{own_key}{from_upstream}")))));
            files.push(file);
            dirs.push(format!("u{number}"));
        }
        with_outputs.extend((!is_excluded).then_some(number));
    }
    files
}

fn dependency_on(dir: &str, rng: &mut Rng) -> String {
    let mocks = "mock_outputs = { name = \"mock-name\", zone = \"mock-zone\" }\n";
    let for_plans = "mock_outputs_allowed_terraform_commands = [\"validate\", \"plan\"]\n";
    let merged = "mock_outputs_merge_strategy_with_state = \"shallow\"\n";
    let settings = match rng.u8(..6) {
        0 => String::new(),
        1 => format!("{mocks}enabled = false\n"),
        2 => format!("{mocks}{merged}"),
        3 => format!("{mocks}{for_plans}"),
        _ => format!("{mocks}{for_plans}{merged}"),
    };
    format!("dependency \"up\" {{\nconfig_path = \"${{get_repo_root()}}/{dir}\"\n{settings}}}\n")
}

/// One edit that the estate allows, as a file, the old text and the new text.
fn edit(estate: &Estate, files: &[String], rng: &mut Rng) -> (String, &'static str, &'static str) {
    let kinds = [
        ("k1", "k2"),
        ("k1", "k3"),
        ("n1", "n2"),
        ("ref=v1", "ref=v2"),
        ("db-${var.key}", "database-${var.key}"),
        ("if = true", "if = false"),
        ("if = false", "if = true"),
        ("enabled = false", "enabled = true"),
        ("dependency.up.outputs.name", "try(dependency.up.outputs.zone, \"none\")"),
    ];
    let all = files.iter().map(String::as_str).chain(["common.hcl", "modules/db/main.tf"]);
    let possible = all.flat_map(|file| kinds.map(|(old, new)| (file.to_owned(), old, new)));
    rng.choice(Vec::from_iter(possible.filter(|(file, old, _)| estate.project().read(file).contains(old)))).unwrap()
}

fn try_seed(seed: u64) -> Vec<&'static str> {
    let (rng, estate) = (&mut Rng::with_seed(seed), Estate::new(BOTH_ENGINES[seed as usize % 2]));
    estate.release("v2", &module().replace("db-", "db2-"));
    let files = lay(&estate, rng);
    let estate = estate.applied_with(&[]);
    let mut outcomes = Vec::new();
    for number in 1..=EDITS_OF_A_SEED {
        let ((file, old, new), before) = (edit(&estate, &files, rng), estate.states());
        let review = estate.trunk.propose(number, &[(&file, old, new)]);
        let context = format!("seed {seed}, edit {number}: {old} → {new} in {file}\n{}", review.all());
        estate.trunk.approve(number);
        let push = estate.trunk.merge(number);
        let (expected, has_succeeded) = estate.states_by_terragrunt();
        let trigger = |objects: &Vec<String>| objects[0].split(' ').nth(1).map(str::to_owned);
        let replaces = before.iter().any(|(unit, objects)| trigger(objects) != trigger(&expected[unit]));
        assert!(review.code != 0 || !replaces, "a replacement has passed: {context}");
        assert!(review.code != 1 || !has_succeeded, "the review has failed: {context}");

        let applied = estate.trunk.job(&push).run(&mut estate.apply_command());
        if applied.code != 0 {
            assert!(
                applied.out.contains("does not allow those mocks") || !has_succeeded,
                "{context}\n{}",
                applied.all()
            );
            let is_as_before_or_expected =
                |(unit, objects)| [&before, &expected].iter().any(|states| states.get(unit) == Some(objects));
            assert!(estate.states().iter().all(is_as_before_or_expected), "{context}\n{}", applied.all());
            outcomes.push("refused with a reason");
            break;
        }
        assert_eq!(estate.states(), expected, "{context}\n{}", applied.all());
        outcomes.push(if expected == before { "nothing to apply" } else { "applied alike" });
    }
    outcomes
}

#[test]
fn a_review_and_apply_leave_the_states_that_terragrunt_leaves() {
    let seeds: u64 = std::env::var("PLANGATE_SEEDS").map_or(tier::amount(2, 6), |seeds| seeds.parse().unwrap());
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    std::thread::scope(|scope| {
        let threads =
            [0, 1].map(|first| scope.spawn(move || Vec::from_iter((first..seeds).step_by(2).flat_map(try_seed))));
        threads
            .into_iter()
            .flat_map(|thread| thread.join().unwrap())
            .for_each(|outcome| *counts.entry(outcome).or_default() += 1);
    });
    println!("{counts:#?}");
    assert!(counts.get("applied alike").is_some_and(|count| *count as u64 >= seeds / 2), "{counts:?}");
}
