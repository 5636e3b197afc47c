//! Every state of a root is planned, with the variable file that bears its name.

use crate::support::moto::Moto;
use crate::support::pull::PullRequest;
use crate::support::*;

fn counted() -> String {
    format!("variable \"n\" {{}}\n{}", data("db", "count = var.n"))
}

/// `files` has each workspace and its variable file, which asks for two objects.
fn with_workspaces(project: Project, backend: &str, files: &[(&str, &str)]) -> Project {
    project.write("app/main.tf", &(backend.to_owned() + &counted())).engine("app", &["init"]);
    for (workspace, file) in files {
        project.write(&format!("app/{file}"), "n = 2\n").engine("app", &["workspace", "new", workspace]);
        project.engine("app", &["apply", "-auto-approve", &format!("-var-file={file}")]);
    }
    project.engine("app", &["workspace", "select", "default"]);
    project.branch();
    project
}

fn dev_and_prod(engine: &'static str) -> Project {
    with_workspaces(Project::new(engine), "", &[("dev", "env/dev.tfvars"), ("prod", "env/prod.tfvars")])
}

/// Each root's name, status and number of destroys.
fn roots(ran: &Ran) -> Vec<String> {
    let line = |root: &serde_json::Value| {
        format!("{} {} {}", root["name"], root["status"], root["totals"]["destroy"]).replace('"', "")
    };
    ran.json()["roots"].as_array().unwrap().iter().map(line).collect()
}

#[test]
fn each_workspace_with_state_is_planned_with_its_own_file() {
    for engine in engines() {
        let project = dev_and_prod(engine);
        let ran = project.write("app/env/prod.tfvars", "n = 1\n").report(&[]).exits(3).omits("unreviewed");
        assert_eq!(roots(&ran.says("in the workspace `prod`, with `app/env/prod.tfvars`")), ["app:prod planned 1"]);
        assert_eq!(project.roots(&[]), ["app"]);

        project.edit("app/main.tf", "var.n", "var.n * 1");
        assert_eq!(roots(&project.report(&[]).exits(3)), ["app:dev planned 0", "app:prod planned 1"]);
        assert_eq!(roots(&project.report(&["app:dev"]).exits(0)), ["app:dev planned 0"]);
        project.review(&["app:typo"]).exits(1).says("does not exist");
    }
}

#[test]
fn finding_the_workspaces_of_a_remote_backend_writes_nothing() {
    let moto = Moto::start();
    for engine in engines() {
        let mut project = Project::new(engine);
        project.environment = moto.environment();
        let project =
            with_workspaces(project, &Moto::backend(&format!("key = \"{engine}\"")), &[("prod", "prod.tfvars")]);
        project.engine("app", &["workspace", "new", "unused"]);
        project.edit("app/main.tf", "var.n", "var.n - 1").commit();
        let (clone, before) = (Project::clone_of(&project, &[]), moto.get(""));
        assert_eq!(roots(&clone.report(&["--base=origin/main"]).exits(3)), ["app:prod planned 1"]);
        assert_eq!(moto.get(""), before);
    }
}

#[test]
fn the_jobs_options_and_the_config_still_decide() {
    let project = dev_and_prod("tofu");
    project.write("app/env/prod.tfvars", "n = 1\n");
    let ran = project
        .report(&["--workspace=dev", "--var-file=env/dev.tfvars"])
        .exits(0)
        .says("also edits `app/env/prod.tfvars`");
    assert_eq!(roots(&ran), ["app planned 0"]);

    project.write(".plangate.hcl", "root \"app\" {\n  workspace = \"dev\"\n  var_files = [\"env/dev.tfvars\"]\n}\n");
    // The pull request itself cannot take a workspace out of its review.
    project.review(&[]).exits(3).says("orphaned-root").says("`.plangate.hcl` no longer lists this workspace");
    project.git(&["add", ".plangate.hcl"]);
    project.git(&["commit", "--message=choose"]);
    project.git(&["branch", "--force", "main"]);
    assert_eq!(
        roots(&project.report(&[]).exits(3).says("`app/env/prod.tfvars` changed, and no plan")),
        ["app planned 0"]
    );
}

#[test]
fn an_unclear_pairing_is_unreviewed_and_its_block_settles_it() {
    let other_name = with_workspaces(Project::new("tofu"), "", &[("dev", "dev.tfvars"), ("prod", "production.tfvars")]);
    let elsewhere = with_workspaces(Project::new("tofu"), "", &[("prod", "../env/prod.tfvars")]);
    let shared = dev_and_prod("tofu");
    shared.write("app/env/common.tfvars", "");
    for project in [other_name, elsewhere, shared] {
        let ran = project.edit("app/main.tf", "var.n", "var.n - 1").report(&[]).exits(3);
        assert_eq!(roots(&ran).last().unwrap(), "app:prod not-planned 0");
        let report = ran.json();
        let finding = &report["roots"].as_array().unwrap().last().unwrap()["findings"][0];
        assert_eq!(finding["rule"], "unreviewed");

        let ran = project.write(".plangate.hcl", finding["config"].as_str().unwrap()).report(&[]).exits(3);
        assert!(roots(&ran.omits("unreviewed")).contains(&"app:prod planned 1".to_owned()));
    }
}

#[test]
fn a_file_of_no_workspace_and_a_workspace_that_loses_its_file_are_unreviewed() {
    let project = dev_and_prod("tofu");
    project.write("app/env/qa.tfvars", "n = 1\n").commit();
    project.review(&[]).exits(3).says("`app/env/qa.tfvars` changed, and no plan loads it");
    project.engine("app", &["workspace", "new", "qa"]);
    project.engine("app", &["workspace", "select", "default"]);
    assert_eq!(roots(&project.report(&[]).exits(0)), ["app:qa planned 0"]);
    project.git(&["rm", "app/env/prod.tfvars"]);
    project.review(&[]).exits(3).says("`app:prod` was not planned");
}

#[test]
fn the_default_workspace_is_doubted_only_where_its_state_does_not_fit() {
    for (file, is_used) in [("app/prod.tfvars", false), ("app/prod.tfvars", true), ("deploy/live.tfvars", true)] {
        let project = Project::new("tofu");
        project.write(".plangate.hcl", "gate_pre_existing = false\n").write(file, "n = 2\n");
        project.write("app/main.tf", &counted().replace("{}", "{\n  default = 1\n}"));
        let values = if is_used { format!("-var-file=../{file}") } else { "-var=n=1".into() };
        project.engine("app", &["apply", "-auto-approve", &values]);
        let ran = project.branch().write("app/more.tf", &data("new", "")).review(&[]);
        ran.exits(if is_used { 3 } else { 0 }).says(&format!("without `{file}`"));
    }
}

#[test]
fn a_variable_file_that_an_earlier_step_copies_into_place_is_planned() {
    let project = Project::new("tofu");
    project.write(".git/info/exclude", "terraform.tfvars\n").write("app/main.tf", &counted());
    project.write("app/prod.tfvars", "n = 2").write("app/terraform.tfvars", "n = 2").apply("app").branch();
    project.write("app/prod.tfvars", "n = 1").write("app/terraform.tfvars", "n = 1");
    project.review(&[]).exits(3).says("`terraform_data.db[1]` would be destroyed").says("unreviewed");
    PullRequest::open(project).ci("opened", &["--id=prod"]).exits(3).says("`terraform_data.db[1]` would be destroyed");
}

fn with_backend_files() -> Project {
    let project = Project::new("terraform");
    project.write("app/main.tf", &format!("terraform {{\n  backend \"local\" {{}}\n}}\n{}", counted()));
    for name in ["dev", "prod"] {
        project.write(&format!("app/backend/{name}.hcl"), &format!("path = \"terraform.tfstate.{name}\"\n"));
        project.write(&format!("app/vars/{name}.tfvars"), "n = 2\n");
        project.engine("app", &["init", "-reconfigure", &format!("-backend-config=backend/{name}.hcl")]);
        project.engine("app", &["apply", "-auto-approve", &format!("-var-file=vars/{name}.tfvars")]);
    }
    project.branch();
    project
}

#[test]
fn backend_files_pair_up_with_variable_files() {
    let project = with_backend_files();
    assert_eq!(project.roots(&["--all"]), ["app:dev", "app:prod"]);
    assert_eq!(roots(&project.write("app/vars/dev.tfvars", "n = 1\n").report(&[]).exits(3)), ["app:dev planned 1"]);
    project.review(&["--backend-config=backend/prod.hcl"]).exits(0).says("also edits `app/vars/dev.tfvars`");
    project.review(&["--backend-config=backend/dev.hcl"]).exits(3).says("unreviewed");
    project.git(&["reset", "--hard"]);
    let ran = project.edit("app/backend/prod.hcl", ".prod", ".new").report(&[]).exits(3);
    assert_eq!(ran.findings(), ["backend-changed terraform_data.db[0]", "backend-changed terraform_data.db[1]"]);
}

#[test]
fn a_matrix_whose_shards_name_the_backend_still_merges() {
    let project = with_backend_files();
    std::fs::remove_dir_all(project.dir.join("app/.terraform")).unwrap();
    project.edit("app/main.tf", "var.n", "var.n - 1");
    let pull = PullRequest::open(project);
    let saved = pull.project.outside("1.json").display().to_string();
    pull.ci("opened", &["--backend-config=backend/prod.hcl", "--var-file=vars/prod.tfvars", "--save", &saved]).exits(0);
    pull.ci("opened", &["--reports", &saved]).exits(3).says("`terraform_data.db[1]` would be destroyed");
    pull.ci("opened", &["--shard=1-of-2", "--save", &saved]).exits(0);
    pull.ci("opened", &["--reports", &saved]).exits(1).says("saved report is missing");
}

#[test]
fn a_found_workspace_goes_through_the_matrix_the_label_and_verify() {
    let project = dev_and_prod("tofu");
    project.write("app/env/prod.tfvars", "n = 1\n");
    let pull = PullRequest::open(project);
    let saved = pull.project.outside("1.json").display().to_string();
    pull.ci("opened", &["--shard=1-of-1", "--save", &saved]).exits(0);
    pull.ci("opened", &["--reports", &saved]).exits(3).says("`app:prod`");
    pull.ci("opened", &[]).exits(3);
    pull.approve().ci("labeled", &[]).exits(0).omits("(head)");

    pull.github.edit_pull(|pull| pull.merged_as = Some(github::HEAD.into()));
    for (workspace, code) in [("prod", 0), ("dev", 3)] {
        pull.project.engine("app", &["workspace", "select", workspace]);
        pull.project.engine("app", &["plan", "-var=n=1", "-out=tfplan"]);
        let mut verify = pull.project.plangate(&["verify", "--engine=tofu", "app/tfplan"]);
        pull.github.job("closed").with("GITHUB_SHA", github::HEAD).run(&mut verify).exits(code);
    }
}

#[test]
fn an_empty_state_blocks_any_change_with_an_effect_and_otherwise_warns() {
    for engine in engines() {
        let project = Project::new(engine);
        project.write("app/main.tf", &data("db", "count = 2")).branch();
        let finding = || project.report(&[]).each("findings", &["rule", "blocking"]);
        project.write("app/notes.tf", "# only a comment").review(&[]).exits(0);
        assert_eq!(finding(), ["empty-state false"]);
        project.edit("app/main.tf", "= 2", "= 3").review(&[]).exits(3).says("what this change destroys");
        project.edit("app/main.tf", "= 3", "= 1").review(&[]).exits(3).says("removing `terraform_data.db`");
        let moved = "moved {\n  from = terraform_data.db\n  to = terraform_data.new\n}\n";
        project.write("app/main.tf", &(data("new", "count = 2") + moved)).review(&[]).exits(3).omits("removing");
        project.write("app/main.tf", "").review(&["--label=approve-destroy"]).exits(0);
        assert_eq!(finding(), ["empty-state true"]);
        project.git(&["rm", "--force", "app/main.tf"]);
        std::fs::remove_file(project.dir.join("app/notes.tf")).unwrap();
        assert_eq!(finding(), ["empty-state false"]);
    }
}

#[test]
fn a_ready_plan_of_an_empty_state_does_not_pass_a_removal() {
    let project = Project::new("tofu");
    project.write("app/main.tf", &(data("db", "") + &data("web", ""))).branch().write("app/main.tf", &data("web", ""));
    let pull = PullRequest::open(project);
    pull.project.save_plan("app", "app/plan.json");
    pull.ci("opened", &["--plan=app/plan.json"]).exits(3).says("empty-state");
}

#[test]
fn one_pattern_serves_many_roots_and_an_exact_block_adds_to_it() {
    let project = Project::new("tofu");
    for root in ["envs/a", "envs/b"] {
        project.write(&format!("{root}/main.tf"), &counted()).write(&format!("{root}/live.tfvars"), "n = 2");
        project.engine(root, &["workspace", "new", "prod"]);
        project.engine(root, &["apply", "-auto-approve", "-var=n=2"]);
    }
    let exact = "root \"envs/b\" {\n  environment \"prod\" {\n    var_files = [\"../less.tfvars\"]\n  }\n}\n";
    let pattern = "root \"envs/*\" {\n  environment \"prod\" {\n    workspace = \"prod\"\n    var_files = [\"live.tfvars\"]\n  }\n}\n";
    project.write(".plangate.hcl", &format!("{exact}{pattern}")).write("envs/less.tfvars", "n = 1");
    project.write("envs/modules/main.tf", "").branch();
    assert_eq!(project.roots(&["--all"]), ["envs/a:prod", "envs/b:prod"]);
    assert_eq!(
        roots(&project.report(&["envs/a", "envs/b"]).exits(3)),
        ["envs/a:prod planned 0", "envs/b:prod planned 1"]
    );
}

#[test]
fn a_shared_file_in_the_config_serves_every_workspace_and_one_environments_file_is_no_guess() {
    let project = dev_and_prod("tofu");
    for (file, expected) in [("../common.tfvars", "app:prod planned 1"), ("env/dev.tfvars", "app:prod not-planned 0")] {
        project
            .write("common.tfvars", "")
            .write(".plangate.hcl", &format!("root \"app\" {{\n  var_files = [\"{file}\"]\n}}\n"))
            .commit();
        let ran = project.edit("app/main.tf", "var.n", "var.n - 1").report(&["--base=HEAD"]).exits(3);
        assert_eq!(roots(&ran)[1], expected);
        project.git(&["reset", "--hard"]);
    }
    project.engine("app", &["workspace", "select", "dev"]);
    assert_eq!(roots(&project.report(&["app", "--base=HEAD"]).exits(0)), ["app:dev planned 0"]);
}

#[test]
fn a_workspace_may_have_the_name_of_a_sample() {
    let project = with_workspaces(
        Project::new("tofu"),
        "",
        &[("tests", "env/tests/terraform.tfvars"), ("template", "template.tfvars")],
    );
    for file in ["app/env/tests/terraform.tfvars", "app/template.tfvars"] {
        project
            .write(file, "n = 1\n")
            .review(&[])
            .exits(3)
            .says("`terraform_data.db[1]` would be destroyed")
            .omits("a sample");
        project.git(&["reset", "--hard"]);
    }
}

#[test]
fn backend_files_that_no_plan_used_are_unreviewed_until_their_block_is_pasted() {
    let layouts: [(&[&str], &str); 3] = [
        (&["../config/dev", "../config/prod"], "unreviewed"),
        (&["env"], "unreviewed"),
        (&["env/dev/eu", "env/prod/eu", "env/prod/us"], "app:prod-eu"),
    ];
    for (dirs, expected) in layouts {
        let project = Project::new("tofu");
        let db = data("db", "triggers_replace = 1; input = var.n");
        project.write(
            "app/main.tf",
            &format!("terraform {{\n  backend \"local\" {{}}\n}}\nvariable \"n\" {{\n  default = 0\n}}\n{db}"),
        );
        for (n, dir) in dirs.iter().enumerate() {
            project.write(&format!("app/{dir}/backend.hcl"), &format!("path = \"terraform.tfstate.{n}\"\n"));
            project.write(&format!("app/{dir}/app.tfvars"), &format!("n = {}\n", n + 1));
            project.engine("app", &["init", "-reconfigure", &format!("-backend-config={dir}/backend.hcl")]);
            project.engine("app", &["apply", "-auto-approve", &format!("-var-file={dir}/app.tfvars")]);
        }
        std::fs::remove_dir_all(project.dir.join("app/.terraform")).unwrap();
        let report = project.branch().edit("app/main.tf", "= 1", "= 2").report(&[]).exits(3).says(expected).json();
        if let Some(block) = report["roots"][0]["findings"][0]["config"].as_str() {
            project.write(".plangate.hcl", block).git(&["add", ".plangate.hcl"]);
            project.git(&["commit", "--message=paste"]);
        }
        let ran = project.report(&["--base=HEAD"]).exits(3).omits("unreviewed");
        assert_eq!(ran.changes(), vec!["replace terraform_data.db pull-request"; dirs.len()]);
    }
}

#[test]
fn a_file_that_another_workspace_may_load_too_is_not_taken_for_one_alone() {
    let borrowed = with_workspaces(Project::new("tofu"), "", &[("prod", "prod.tfvars"), ("qa", "prod.tfvars")]);
    let layered = with_workspaces(Project::new("tofu"), "", &[("prod", "prod.tfvars"), ("prod-dr", "prod-dr.tfvars")]);
    for (project, other) in [(borrowed, "app:qa"), (layered, "app:prod-dr")] {
        let ran = project.write("app/prod.tfvars", "n = 2\nzone = 1\n").report(&[]).exits(3);
        assert_eq!(roots(&ran), ["app:prod planned 0", &format!("{other} not-planned 0")]);
    }
}

#[test]
fn directories_that_share_a_backend_each_keep_to_the_workspace_of_their_name() {
    let project = Project::new("tofu");
    let backend = "terraform {\n  backend \"local\" {\n    workspace_dir = \"../terraform.tfstate.all\"\n  }\n}\n";
    for name in ["dev", "prod"] {
        let dir = format!("envs/{name}");
        project.write(&format!("{dir}/main.tf"), &(backend.to_owned() + &data(name, ""))).engine(&dir, &["init"]);
        project.engine(&dir, &["workspace", "new", name]);
        project.apply(&dir).engine(&dir, &["workspace", "select", "default"]);
    }
    assert_eq!(roots(&project.branch().write("envs/dev/more.tf", "").report(&[]).exits(0)), ["envs/dev:dev planned 0"]);
}

#[test]
fn a_file_outside_the_root_raises_no_doubt_if_it_adds_nothing_or_is_excluded() {
    let project = dev_and_prod("tofu");
    project.write("app/zone.tf", "variable \"zone\" {\n  default = 1\n}\n");
    for (values, config, code) in [("n = 5", "", 0), ("zone = 2", "", 3), ("zone = 2", "exclude = [\"archive\"]", 0)] {
        project.write("archive/prod.tfvars", values).write(".plangate.hcl", config).commit();
        project.review(&["app", "--base=HEAD"]).exits(code);
    }
}

#[test]
fn a_root_inside_another_may_share_its_files() {
    let project = dev_and_prod("tofu");
    project.write("app/dns/main.tf", &counted()).engine("app/dns", &["workspace", "new", "prod"]);
    project.engine("app/dns", &["apply", "-auto-approve", "-var=n=2"]);
    project.commit();
    let ran = project.write("app/env/prod.tfvars", "n = 3\n").report(&["--base=HEAD"]).exits(3);
    assert_eq!(roots(&ran), ["app/dns:prod not-planned 0", "app:prod planned 0"]);
}
