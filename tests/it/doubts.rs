//! A doubt blocks, and the config that its finding offers turns it into the engine's own answer.

use crate::common::hcl::output;
use crate::support::layers::{of, reading};
use crate::support::teams::offered_config;
use crate::support::*;

const REPLACED: [&str; 1] = ["replace terraform_data.db pull-request"];

/// Checks that the committed change is blocked by `rule`, merges the offered config first, and reviews again. `filled_in`
/// takes the place of a gap in that config.
#[track_caller]
fn review_with_offered_config(project: &Project, rule: &str, filled_in: &str) -> Ran {
    project.commit();
    let blocked = project.report(&[]).exits(3).says(rule);
    let [config] = &offered_config(&blocked)[..] else { panic!("not one config:\n{}", blocked.all()) };
    project.git(&["switch", "main"]);
    let earlier = std::fs::read_to_string(project.dir.join(".plangate.hcl")).unwrap_or_default();
    project.write(".plangate.hcl", &(earlier + &config.replace('…', filled_in) + "\n")).commit();
    project.git(&["rebase", "main", "change"]);
    let ran = project.report(&[]);
    assert!(offered_config(&ran).is_empty(), "{config}\n{}", ran.all());
    ran
}

fn sized() -> String {
    "variable \"size\" {\n  default = \"small\"\n}\n".to_owned() + &data("db", "triggers_replace = [var.size, 1]")
}

fn backend(settings: &str) -> String {
    format!("terraform {{\n  backend \"local\" {{\n    {settings}\n  }}\n}}\n")
}

fn forget_init(project: &Project, dir: &str) {
    std::fs::remove_dir_all(project.dir.join(dir).join(".terraform")).unwrap();
}

#[test]
fn a_state_key_that_nothing_in_the_repository_names() {
    let project = Project::new("terraform");
    project.write("app/main.tf", &(backend("") + &sized()));
    project.engine("app", &["init", "-backend-config=path=terraform.tfstate.prod"]);
    project.engine("app", &["apply", "-auto-approve"]);
    forget_init(&project, "app");
    project.branch().edit("app/main.tf", ", 1]", ", 2]");
    assert_eq!(review_with_offered_config(&project, "empty-state", "terraform.tfstate.prod").changes(), REPLACED);
}

#[test]
fn a_backend_file_that_no_plan_loads() {
    let project = Project::new("tofu");
    project.write("app/main.tf", &(backend("") + &sized())).write("live.tfbackend", "path = \"terraform.tfstate.1\"\n");
    project.engine("app", &["init", "-backend-config=../live.tfbackend"]);
    project.engine("app", &["apply", "-auto-approve"]);
    forget_init(&project, "app");
    project.branch().edit("app/main.tf", ", 1]", ", 2]");
    assert_eq!(review_with_offered_config(&project, "empty-state", "").changes(), REPLACED);
}

#[test]
fn a_variable_file_that_the_state_was_applied_with() {
    for (file, values) in [("app/live.tfvars", "size = \"large\"\n"), ("config/prod.json", r#"{ "size": "large" }"#)] {
        let project = Project::new("tofu");
        project.write("app/main.tf", &sized()).write(file, values);
        project.engine("app", &["apply", "-auto-approve", &format!("-var-file=../{file}")]);
        project.branch().edit(file, "large", "huge");
        assert_eq!(review_with_offered_config(&project, "unreviewed", "").changes(), REPLACED, "{file}");
    }
}

#[test]
fn a_resource_that_only_an_unplanned_variable_file_makes_is_not_removed_unseen() {
    let project = Project::new("tofu");
    let replica = data("replica", "count = var.size == \"large\" ? 1 : 0");
    project.write("app/main.tf", &(sized() + &replica)).write("app/prod.tfvars", "size = \"large\"\n");
    project.apply("app").branch().write("app/more.tf", &data("more", "")).review(&[]).exits(0);
    project.edit("app/main.tf", &replica, "").review(&[]).exits(3).says("planned without `app/prod.tfvars`");
}

#[test]
fn a_file_that_only_one_engine_loads() {
    let project = Project::new("tofu");
    project.write("app/main.tf", &sized()).apply("app").branch();
    project.write("app/main.tofu", &sized().replace(", 1]", ", 2]")).commit();
    let offers = offered_config(&project.report_without_engine_named().exits(3));
    project.write(".plangate.hcl", &offers.concat());
    let ran = project.report_without_engine_named().exits(3);
    assert_eq!((ran.changes(), offered_config(&ran).len()), (REPLACED.map(String::from).to_vec(), 0));
}

#[test]
fn a_file_of_an_earlier_build() {
    let project = Project::new("tofu");
    project.write(".git/info/exclude", "build\n").write("app/names", "a b");
    project.write(
        ".plangate.hcl",
        "root \"app\" {\n  prepare = [\"mkdir -p build && cd build && touch $(cat ../names)\"]\n}\n",
    );
    project.write("app/main.tf", &data("db", "for_each = fileset(\"${path.module}/build\", \"*\")"));
    project.write("app/build/a", "").write("app/build/b", "").apply("app").branch().write("app/names", "a");
    let offers = offered_config(&project.report(&[]).exits(3));
    let ran = project.write(".plangate.hcl", &offers.concat()).report(&[]).exits(3);
    assert_eq!(ran.each("changes", &["action", "address"]), ["delete terraform_data.db[\"b\"]"]);
}

#[test]
fn a_file_of_secrets_does_not_stop_the_search_for_workspaces() {
    let project = Project::new("terraform");
    project.write(".git/info/exclude", "secrets.tfvars\n").write("app/secrets.tfvars", "size = \"large\"\n");
    project.write("app/main.tf", &sized()).engine("app", &["workspace", "new", "prod"]);
    project.engine("app", &["apply", "-auto-approve", "-var-file=secrets.tfvars"]);
    forget_init(&project, "app");
    let ran = project.branch().edit("app/main.tf", ", 1]", ", 2]").report(&["--var-file=app/secrets.tfvars"]).exits(3);
    assert_eq!((ran.root_names(), ran.changes()), (vec!["app:prod".to_owned()], REPLACED.map(String::from).to_vec()));
}

#[test]
fn a_copy_of_a_root_that_keeps_its_state_key_is_blocked() {
    let project = Project::new("tofu");
    let root = backend("path = \"../terraform.tfstate.prod\"") + &sized();
    project.write("prod/main.tf", &root).apply("prod").branch().write("staging/main.tf", &root);
    project.report(&[]).exits(3).says("shared-state").says("`prod`");
    project.edit("staging/main.tf", ".prod", ".staging").report(&[]).exits(0).omits("shared-state");
}

#[test]
fn roots_that_share_a_backend_keep_to_their_own_workspaces() {
    let project = Project::new("tofu");
    for name in ["web", "queue"] {
        let root = backend("workspace_dir = \"../terraform.tfstate.d\"") + &data(name, "input = 1");
        project.write(&format!("{name}/main.tf"), &root).engine(name, &["init"]);
        project.engine(name, &["workspace", "new", &format!("{name}-prod")]);
        project.engine(name, &["apply", "-auto-approve"]);
        forget_init(&project, name);
    }
    let ran = project.branch().edit("web/main.tf", "input = 1", "input = 2").report(&[]).exits(0);
    assert_eq!(ran.root_names(), ["web:web-prod"]);
}

#[test]
fn readers_that_a_job_leaves_out_block_until_the_team_accepts_that() {
    let reader = [reading("up"), data("db", &format!("triggers_replace = {}", of("up", "name")))];
    let project = Project::of_roots("tofu", &[("up", &[output("name", "\"v1\"")]), ("down", &reader)]);
    project.edit("up/main.tf", "v1", "v2");
    let pull = pull::PullRequest::open(project);
    pull.project.save_plan("up", "up/terraform.tfstate.json");
    let arguments = ["--plan=up/terraform.tfstate.json", "--format=json"];
    let offers = offered_config(&pull.ci("opened", &arguments).exits(3));
    pull.project.git(&["switch", "main"]);
    pull.project.write(".plangate.hcl", &offers.concat()).commit();
    pull.project.git(&["rebase", "main", "change"]);
    pull.push().ci("synchronize", &arguments).exits(0);
}

#[test]
fn a_path_that_a_program_computes_ties_a_root_to_no_other_roots_code() {
    let project = Project::new("tofu");
    let zip = "data \"external\" \"zip\" {\n  program = [\"sh\", \"zip.sh\"]\n}\n";
    let function = "resource \"aws_lambda_function\" \"f\" {\n  filename = data.external.zip.result.path\n}\n";
    project.write("lambda/main.tf", &format!("{zip}{function}")).write("db/main.tf", &sized()).branch();
    assert_eq!(project.edit("db/main.tf", ", 1]", ", 2]").roots(&[]), ["db"]);
}
