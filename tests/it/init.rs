//! `plangate init`.

use crate::support::run::{path, program, tools};
use crate::support::*;

const WORKFLOW: &str = ".github/workflows/plangate.yml";

fn init(project: &Project) -> Ran {
    let ran = project.plangate(&["init"]).run().exits(0);
    program("actionlint").arg(WORKFLOW).current_dir(&project.dir).run().exits(0);
    ran
}

#[test]
fn a_plain_repository_gets_the_example_workflow_and_a_config_with_only_the_routine_rule() {
    let project = Project::new("terraform");
    project.write("app/main.tf", "").write("app/env/dev.tfvars", "").write("app/env/prod.tfvars", "").commit();
    init(&project).says("Found 1 root: `app`").says("replace `OWNER`").says("of the same name");
    assert_eq!(project.read(WORKFLOW), std::fs::read_to_string(top().join("examples/basic.yml")).unwrap());
    assert_eq!(project.git(&["status", "--short"]), "?? .github/\n?? .plangate.hcl");
    let config = project.read(".plangate.hcl");
    assert_eq!(Vec::from_iter(config.lines().filter(|line| line.ends_with('{'))), ["rule {"]);
}

#[test]
fn the_config_that_it_writes_has_every_state_planned() {
    let project = Project::new("tofu");
    project.write(
        "stacks/rds/main.tf",
        &format!("variable \"n\" {{}}\nvariable \"zone\" {{}}\n{}", data("db", "count = var.n; input = var.zone")),
    );
    project.write("stacks/web/main.tf", &data("a", "input = file(var.page)")).write(".opentofu-version", "1.11.5\n");
    for name in ["dev", "prod"] {
        let files = ["common", "rds"].map(|file| format!("variables/{name}/{file}.tfvars"));
        project
            .write(&files[0], "zone = \"a\"")
            .write(&files[1], "n = 2")
            .engine("stacks/rds", &["workspace", "new", name]);
        let [common, own] = files.map(|file| format!("-var-file=../../{file}"));
        project.engine("stacks/rds", &["apply", "-auto-approve", &common, &own]);
    }
    project.write("misc/old.tfvars", "").commit();
    init(&project)
        .says("assumes `dev` and `prod`")
        .says("No plan would load `misc/old.tfvars`")
        .says("`file(var.page)`");
    assert!(
        project.read(WORKFLOW).contains("tofu_version: \"1.11.5\"")
            && !project.read(WORKFLOW).contains("setup-terraform")
    );

    let ran = project.branch().write("variables/prod/rds.tfvars", "n = 1").report(&["stacks/rds"]).exits(3);
    assert_eq!(ran.omits("unreviewed").changes(), ["delete terraform_data.db[1] pull-request"]);
}

#[test]
fn it_overwrites_nothing() {
    let project = Project::new("tofu");
    project
        .write("app/main.tf", "variable \"size\" {}\n")
        .write("env/prod.tfvars", "size = 1\n")
        .write(".plangate.hcl", "label = \"ok\"\n")
        .write(WORKFLOW, "# mine\n")
        .commit();
    let before = project.files();
    project
        .plangate(&["init"])
        .run()
        .exits(0)
        .says("is left as it is")
        .says("var_files = [\"../env/prod.tfvars\"]")
        .says("label `ok`");
    assert!(project.files() == before);
}

/// Runs `init` for all three workflows, which must pass both linters.
fn init_all(project: &Project) -> Ran {
    project.commit();
    let ran = project.plangate(&["init", "--apply", "--drift"]).run().exits(0);
    let files = ["plangate", "plangate-apply", "plangate-drift"].map(|name| format!(".github/workflows/{name}.yml"));
    program("actionlint").args(&files).current_dir(&project.dir).run().exits(0);
    let mut zizmor = program("zizmor");
    zizmor.args(["--offline", "--config"]).arg(top().join(".github/zizmor.yml")).args(&files);
    zizmor.current_dir(&project.dir).run().exits(0);
    project.plangate(&["roots", "--all", "--config", ".plangate.hcl"]).run().exits(0);
    ran
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

fn terraform_block(body: &str) -> String {
    format!("terraform {{\n{}\n}}\n", body.replace("; ", "\n"))
}

#[test]
fn it_offers_the_other_workflows_and_ends_with_a_command_that_plans_every_root() {
    let project = Project::new("terraform");
    project.write("a/main.tf", &data("db", "")).apply("a").write("b/main.tf", &data("db", "")).apply("b");
    project.write("templates/service/main.tf", "resource \"{{ type }}\" {").git(&["branch", "--move", "trunk"]);
    project.commit();
    project.git(&["branch", "main"]);
    let ran = init(&project).says("plangate init --apply").says("plangate init --drift");
    let command = Vec::from_iter(ran.out.lines().last().unwrap().split_whitespace());
    assert_eq!(command[0], "plangate");
    assert_eq!(project.plangate(&command[1..]).arg("--format=json").run().exits(0).root_names(), ["a", "b"]);

    project.git(&["branch", "--delete", "main"]);
    project
        .plangate(&["init", "--apply"])
        .run()
        .exits(0)
        .omits("init --apply")
        .says("init --drift")
        .omits("Add these settings");
    assert_has(&project.read(".github/workflows/plangate-apply.yml"), &["branches: [\"trunk\"]", "command: apply"]);
}

#[test]
fn each_cloud_gets_its_sign_in_and_only_apply_gets_the_role_that_writes() {
    let project = Project::new("terraform");
    let s3 = "backend \"s3\" {; bucket = \"b\"; key = \"k\"; region = \"eu-west-2\"; }";
    project.write(
        "aws/main.tf",
        &(terraform_block(s3) + "resource \"cloudflare_zone\" \"a\" {}\nresource \"odd_thing\" \"a\" {}\n"),
    );
    project
        .write("gcp/main.tf", "resource \"google_project\" \"a\" {}\n")
        .write("az/main.tf", "provider \"azurerm\" {}\n");
    project.write("hcp/main.tf", &terraform_block("cloud {; hostname = \"tfe.my-corp.example\"; }"));
    project.write(
        "own/main.tf",
        "provider \"fastly\" {\n  api_key = var.key\n}\nvariable \"key\" {}\nvariable \"size\" {}\n",
    );
    let deploy = "on: push\njobs:\n  a:\n    env:\n      TF_VAR_key: ${{ secrets.FASTLY }}\n      TF_VAR_unused: ${{ secrets.OTHER }}\n";
    project.write(".github/workflows/deploy.yml", deploy);
    init_all(&project)
        .says("`REPLACE_ME_AWS_READ_ONLY_ROLE_ARN`")
        .says("these providers sign in: `odd`.")
        .says("Nothing gives a value to `size`, which must be set in `own`.");
    let review = project.read(WORKFLOW);
    assert_has(
        &review,
        &["id-token: write", "configure-aws-credentials@", "aws-region: eu-west-2", "google-github-actions/auth@"],
    );
    assert_has(&review, &["azure/login@", "ARM_USE_OIDC", "CLOUDFLARE_API_TOKEN: ", "TF_TOKEN_tfe_my__corp_example: "]);
    assert_has(&review, &["TF_VAR_key: ${{ secrets.FASTLY }}"]);
    assert!(!review.contains("WRITING") && !review.contains("FASTLY_API_KEY") && !review.contains("OTHER"), "{review}");
    assert!(!project.read(".github/workflows/plangate-drift.yml").contains("WRITING"));
    assert!(!project.read(".github/workflows/plangate-apply.yml").contains("READ_ONLY"));
}

#[test]
fn the_version_comes_from_the_constraints_the_version_files_and_the_teams_workflows() {
    let requiring = |constraint: &str| terraform_block(&format!("required_version = {constraint:?}"));
    let workflow_for = |files: &[(&str, &str)]| {
        let project = Project::new("terraform");
        files.iter().for_each(|(file, text)| _ = project.write(file, text));
        (init_all(&project), project.read(WORKFLOW))
    };
    let (a, b) = (requiring("~> 1.9.2"), requiring(">= 1.5"));
    let (a, b) = (("a/main.tf", a.as_str()), ("b/main.tf", b.as_str()));
    assert_has(&workflow_for(&[a, b]).1, &["terraform_version: \">=1.9.2 <1.10.0\""]);
    assert_has(
        &workflow_for(&[a, b, ("deploy.sh", "TERRAFORM_VERSION=1.9.8\nterraform init")]).1,
        &["terraform_version: \"1.9.8\""],
    );
    for (written, expected) in
        [("~1.7.5", ">=1.7.5 <1.8.0"), ("1.7.x", ">=1.7.0 <1.8.0"), ("${{ vars.TF }}", "${{ vars.TF }}")]
    {
        let workflow =
            format!("on: push\njobs:\n  a:\n    steps:\n      - with:\n          terraform_version: {written}\n");
        assert_has(
            &workflow_for(&[b, (".github/workflows/a.yml", &workflow)]).1,
            &[&format!("terraform_version: \"{expected}\"")],
        );
    }
    assert_has(&workflow_for(&[b, ("deploy.sh", "tofu init")]).1, &["setup-opentofu"]);
    workflow_for(&[a, (".terraform-version", "1.6.4")]).0.says("`.terraform-version` asks for Terraform `1.6.4`, but");
    let both = workflow_for(&[a, b, (".tool-versions", "terraform 1.14.4\nopentofu 1.9.3\n")]).1;
    assert_has(&both, &["terraform_version: \"1.14.4\"", "tofu_version: \"1.9.3\""]);
    let unit = [("app/terragrunt.hcl", ""), ("app/main.tf", ""), (".terragrunt-version", "0.93.2")];
    assert_has(&workflow_for(&unit).1, &["setup-opentofu", "jdx/mise-action@", "mise use --global terragrunt@0.93.2"]);
}

#[test]
fn with_the_mise_commands_that_it_writes_each_root_is_planned_by_its_own_version() {
    let mut project = Project::new("terraform");
    project.write("new/main.tf", &terraform_block("required_version = \"~> 1.15.0\""));
    project.write("old/main.tf", &terraform_block("required_version = \"1.5.7\""));
    project.write("pinned dir/main.tf", "").write("pinned dir/.terraform-version", "1.5.7\n");
    init_all(&project);

    // mise cannot download here, so it finds both versions installed already.
    let data_dir = project.outside("mise");
    for (version, tool) in [("1.15.5", "terraform"), ("1.5.7", "terraform-old")] {
        let dir = data_dir.join("installs/terraform").join(version);
        std::fs::create_dir_all(&dir).unwrap();
        std::fs::copy(tools().join("bin").join(tool), dir.join("terraform")).unwrap();
    }
    project.environment = vec![
        ("HOME", project.outside("").display().to_string()),
        ("MISE_DATA_DIR", data_dir.display().to_string()),
        ("MISE_OFFLINE", "1".into()),
        ("PATH", format!("{}:{}", data_dir.join("shims").display(), path())),
    ];
    let commands =
        Vec::from_iter(project.read(WORKFLOW).lines().filter(|line| line.contains("  mise ")).map(str::to_owned));
    let script = commands.join("\n") + "\nmise reshim";
    program("bash").args(["-ec", &script]).envs(project.environment.clone()).current_dir(&project.dir).run().exits(0);
    assert_eq!(
        project.report(&["--all", "--config=.plangate.hcl"]).exits(0).root_names(),
        ["new", "old", "pinned dir"]
    );
}

#[test]
fn submodules_and_lfs_files_are_checked_out_only_where_a_root_needs_them() {
    for (source, file, is_needed) in [("../shared/vpc", "code.zip", true), ("./own", "../docs/none.txt", false)] {
        let project = Project::new("terraform");
        project.write(".gitmodules", "[submodule \"shared\"]\n\tpath = shared\n\turl = ../shared\n");
        project.write(".gitattributes", "*.zip filter=lfs\n").write("docs/site.zip", "x").write("app/own/main.tf", "");
        let call = format!("module \"m\" {{\n  source = {source:?}\n}}\n");
        project
            .write("app/main.tf", &(call + &data("a", &format!("input = filemd5({file:?})"))))
            .write(if is_needed { "app/code.zip" } else { "other/code.zip" }, "x");
        init_all(&project).omits("does not have the modules");
        let workflow = project.read(WORKFLOW);
        assert_eq!(
            [workflow.contains("submodules: recursive"), workflow.contains("lfs: true")],
            [is_needed; 2],
            "{workflow}"
        );
    }
}

#[test]
fn a_root_gets_no_file_that_sets_none_of_its_variables_or_is_another_roots() {
    let project = Project::new("terraform");
    for root in ["app/terraform", "dns/terraform"] {
        project.write(&format!("{root}/main.tf"), "variable \"size\" {}\n");
    }
    project.write("dns/terraform/config/prod.tfvars", "size = 1").write("app/terraform/common.tfvars", "other = 1");
    project.write("vars/terraform/prod.tfvars", "colour = 1").write("app/terraform/prod.tfvars", "size = 2");
    init_all(&project).says("No plan would load `app/terraform/common.tfvars` and `vars/terraform/prod.tfvars`");
    let config = project.read(".plangate.hcl");
    assert_eq!(
        Vec::from_iter(config.lines().filter(|line| line.contains("tfvars"))),
        ["  var_files = [\"prod.tfvars\"]"]
    );
}

#[test]
fn templates_are_excluded_and_real_roots_with_such_names_are_not() {
    let project = Project::new("terraform");
    let with_key = |key: &str| terraform_block(&format!("backend \"s3\" {{; bucket = \"b\"; key = {key:?}; }}"));
    project
        .write("infra/{{app_name}}/db/main.tf", &with_key("db"))
        .write("envs/_template/main.tf", &with_key("envs/__NAME__"));
    project.write("scaffolding/service/main.tf", &terraform_block("backend \"s3\" {}"));
    project.write("envs/prod/main.tf", &with_key("prod")).write("launch-template/main.tf", &with_key("launch"));
    project.write("mail/templates/main.tf", &terraform_block("backend \"s3\" {}"));
    project
        .write("root.hcl", "")
        .write("live/templates/welcome/main.tf", "")
        .write("new/[[ name ]]/main.tf", &with_key("a"));
    project.write(
        "live/templates/welcome/terragrunt.hcl",
        "include {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n",
    );
    project.write("templates/live/main.tf", &terraform_block("backend \"s3\" {}"));
    project.write(
        "deploy.sh",
        "terraform -chdir=templates/live init -backend-config=key=k\nterraform -chdir=templates/live apply\n",
    );
    init_all(&project).says("Found 5 roots");
    assert_eq!(
        project.roots(&["--all", "--config=.plangate.hcl"]),
        ["envs/prod", "launch-template", "live/templates/welcome", "mail/templates", "templates/live"]
    );
}

#[test]
fn it_names_what_it_cannot_settle() {
    let project = Project::new("terraform");
    let partial = terraform_block("backend \"s3\" {; bucket = \"b\"; }");
    project.write("partial/main.tf", &partial).write("partial/env/prod.tfvars", "").write("scripted/main.tf", &partial);
    project.write(
        "deploy.sh",
        "cd scripted\nterraform init -backend-config=key=s -backend-config=secret_key=CANARY12345\nterraform apply\n",
    );
    project
        .write("local/main.tf", &data("a", ""))
        .write("local/stack.tm.hcl", "stack {\n  after = [\"/partial\"]\n}\n");
    project.write("unit/terragrunt.hcl", "terraform {\n  source = \"git::ssh://git@example.invalid/acme/m.git\"\n}\ninputs = { a = get_env(\"STAGE\") }\n");
    project.write(".gitignore", "plan*\nterraform.tfvars\n").write("local/terraform.tfvars", "a = 1");
    init_all(&project)
        .says("The backend of `partial` lacks settings: `key`.")
        .says("There is no backend in `local`")
        .says("`after` or `before` in `local/stack.tm.hcl`")
        .says("`example.invalid/acme` over SSH")
        .says("variables `STAGE` to plan `unit`")
        .says("git does not track `local/terraform.tfvars`")
        .says("git add --force")
        .omits("CANARY");
    let config = project.read(".plangate.hcl");
    assert_has(&config, &["root \"scripted\" {\n  backend_config = [\"key=s\"]", "#     backend_config = [\"key=…\"]"]);
    assert!(!config.contains("CANARY"));
}

#[test]
fn a_default_branch_that_is_not_known_is_a_placeholder_and_the_last_command_works_from_a_subdirectory() {
    let project = Project::new("terraform");
    project.write("app/main.tf", "variable \"n\" {}\n").write("env/prod.tfvars", "n = 1").commit();
    project.git(&["branch", "--move", "production"]);
    project.git(&["switch", "--create", "feature"]);
    let ran = project.plangate(&["-C", "app", "init", "--apply"]).run().exits(0).says("REPLACE_ME_DEFAULT_BRANCH");
    assert!(ran.out.ends_with("--config ../.plangate.hcl\n"), "{}", ran.out);
    project.plangate(&["init"]).run().exits(0).says("replace `OWNER`");
}
