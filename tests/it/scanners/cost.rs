//! Costs, from estimates in the shape of Infracost's JSON.

use super::*;
use crate::support::pull::PullRequest;

fn prices(each: &[(&str, f64)]) -> Value {
    let resources: Vec<Value> =
        each.iter().map(|(name, cost)| json!({ "name": name, "monthlyCost": cost.to_string() })).collect();
    json!({ "resources": resources, "totalMonthlyCost": each.iter().map(|(_, cost)| cost).sum::<f64>().to_string() })
}

fn project_at(path: &str, past: &[(&str, f64)], planned: &[(&str, f64)]) -> Value {
    json!({ "name": path, "metadata": { "path": path }, "pastBreakdown": prices(past), "breakdown": prices(planned) })
}

fn estimate(projects: impl IntoIterator<Item = Value>) -> Value {
    json!({ "version": "0.2", "currency": "EUR", "projects": Vec::from_iter(projects) })
}

fn check_file(settings: &str, estimate: &Value) -> Ran {
    let file = TemporaryFile::with(estimate.to_string());
    plans::check_with(&format!("cost {{\nfile = {:?}\n{settings}\n}}\n", file.path()), &plan([]), &[])
}

fn with_two_roots(config: &str) -> Project {
    let project = Project::new("terraform");
    project.write(".plangate.hcl", config);
    for dir in ["one", "two"] {
        project.write(&format!("{dir}/main.tf"), &input("web", "x")).apply(dir);
    }
    project
}

#[test]
fn a_commands_difference_is_head_less_base_and_the_label_approves_that_amount() {
    let project = with_two_roots("cost {\ncommand = [\"cat\", \"{dir}/prices\"]\nmax_increase = 100\n}\n");
    let set = |project: &Project, dir: &str, each: &[(&str, f64)]| {
        project.write(&format!("{dir}/prices"), &estimate([project_at(".", &[], each)]).to_string());
    };
    set(&project, "one", &[("a.kept", 900.0), ("a.gone", 10.0)]);
    set(&project, "two", &[]);
    project.branch();
    set(&project, "one", &[("a.kept", 900.0), ("a.added", 70.004)]);
    set(&project, "two", &[("a.b", 40.0)]);
    let row = "| `one` | +60.00 EUR<br>to 970.00 EUR | `a.added` +70.00 EUR<br>`a.gone` -10.00 EUR |";
    project.review(&["one", "two"]).exits(0).says(row).says("**Monthly cost**: +100.00 EUR.");

    set(&project, "two", &[("a.b", 40.01)]);
    let pull = PullRequest::open(project);
    pull.ci("opened", &["one", "two"]).exits(3).says("This pull request adds 100.01 EUR a month");
    pull.approve().push().ci("synchronize", &["one", "two"]).exits(0);
    set(&pull.project, "two", &[("a.b", 4_000.0)]);
    pull.push().ci("synchronize", &["one", "two"]).exits(3);
}

#[test]
fn a_files_projects_go_to_their_roots_and_shards_are_added_up() {
    let project = with_two_roots("cost {\nfile = \"cost.json\"\nmax_increase = 100\n}\n");
    project.branch().edit("one/main.tf", "\"x\"", "1").edit("two/main.tf", "\"x\"", "2");
    let pull = PullRequest::open(project);
    let projects = [("./one", 60.0), ("two/plan.json", 50.0), ("other", 999.0)];
    let file = estimate(projects.map(|(path, cost)| project_at(path, &[("a.b", 1.0)], &[("a.b", cost)])));
    pull.project.write("cost.json", &file.to_string());
    let saved = pull.project.outside("reports").display().to_string();
    for shard in ["1-of-2", "2-of-2"] {
        pull.ci("opened", &["--shard", shard, "--save", &format!("{saved}/{shard}.json")]).exits(0);
    }
    let report =
        pull.ci("opened", &["--reports", &saved, "--format=json"]).exits(3).says("This pull request adds 108.00 EUR");
    let roots = report.json()["roots"].as_array().unwrap().clone();
    assert_eq!(Vec::from_iter(roots.iter().map(|root| &root["cost"]["difference_cents"])), [5_900, 4_900]);

    pull.project.write("cost.json", &estimate([project_at("one", &[], &[])]).to_string());
    pull.ci("opened", &[]).exits(1).says("of `two`. `It has no Infracost project whose path matches this root`");
}

#[test]
fn a_breakdown_of_source_has_no_past_though_it_seems_to() {
    let mut file = estimate([project_at(".", &[("a.b", 200.0)], &[("a.b", 200.0)])]);
    check_file("max_increase = 100", &file).exits(0).says("no change");
    file["metadata"] = json!({ "infracostCommand": "breakdown" });
    file["projects"][0]["metadata"]["type"] = json!("terraform_dir");
    check_file("max_increase = 100", &file).exits(3).says("whole cost counts as added");
}

#[test]
fn an_estimate_that_cannot_be_used_is_incomplete_only_with_a_limit() {
    let with = |pointer: &str, value: Value| {
        let mut file = estimate([project_at(".", &[], &[("a.b", 1.0)])]);
        *file.pointer_mut(pointer).unwrap() = value;
        file
    };
    for (file, cause) in [
        (json!({ "version": "0.2" }), "does not have the shape"),
        (with("/version", json!("1.0")), "its `version` is not"),
        (with("/currency", json!("<b>")), "its `currency` is not"),
        (with("/projects", json!([])), "has no Infracost project"),
        (with("/projects/0/breakdown", Value::Null), "has no `breakdown`"),
        (with("/projects/0/breakdown/totalMonthlyCost", json!("1,234.5")), "not a decimal number"),
        (with("/projects/0/breakdown/totalMonthlyCost", json!("NaN")), "not a decimal number"),
        (with("/projects/0/metadata", json!({ "errors": [{ "message": "no module" }] })), "no module"),
    ] {
        check_file("max_increase = 100", &file).exits(1).says(cause);
        check_file("", &file).exits(0).says(cause).omits("Monthly cost");
    }
}
