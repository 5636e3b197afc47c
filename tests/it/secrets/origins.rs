//! Secrets that have an ordinary name, and whose mark is somewhere else than in the plan.

use serde_json::json;

use crate::support::layers::backend_of;
use crate::support::moto::Moto;
use crate::support::*;

fn state_with(secret: &str) -> String {
    let outputs = json!({
        "join": { "value": secret, "type": "string", "sensitive": true },
        "suffix": { "value": "Vq7Lm2Xc9Rt4Bn8K", "type": "string" },
    });
    json!({ "version": 4, "serial": 1, "lineage": "a", "outputs": outputs, "resources": [] }).to_string()
}

#[test]
fn another_repositorys_state_says_which_outputs_are_secret_and_the_value_before_a_rotation_is_hidden_too() {
    for engine in BOTH_ENGINES {
        let (moto, mut project) = (Moto::start(), Project::new(engine));
        project.environment = moto.environment();
        moto.put("platform", &state_with("canaryold"));
        let outputs = "data.terraform_remote_state.platform.outputs";
        let agent = data("agent", &format!("input = \"agent join ${{{outputs}.join}}\""));
        project.write("main.tf", &[backend_of("app"), Moto::reading("platform", ""), agent].concat());
        project.apply(".").branch();
        moto.put("platform", &state_with("canarynew"));
        project.write("more.tf", &data("more", &format!("input = {outputs}.suffix")));
        let ran = project.review(&["--format", "json"]).exits(0);
        ran.omits("canary").says("agent join (sensitive)").says("Vq7Lm2Xc9Rt4Bn8K");
        assert_eq!(moto.get("platform"), state_with("canarynew"));

        // A plan that fails can quote the output too.
        project.write("more.tf", &data("more", &format!("input = file({outputs}.join)")));
        project.review(&[]).exits(1).says("no file exists at").omits("canary");
    }
}

#[test]
fn with_a_plan_file_alone_an_output_of_another_state_is_judged_by_its_looks() {
    let project = Project::new("terraform");
    let elsewhere = project.outside("platform.json");
    std::fs::write(&elsewhere, state_with("Hn4TCANARY8wQz3Lk")).unwrap();
    let reader = format!(
        "data \"terraform_remote_state\" \"a\" {{\nbackend = \"local\"\nconfig = {{ path = {elsewhere:?} }}\n}}\n"
    );
    let agent = data("agent", "input = \"agent join ${data.terraform_remote_state.a.outputs.join}\"");
    project.write("main.tf", &(reader + &agent)).engine(".", &["init"]);
    let plan = project.save_plan(".", "plan.json").read("plan.json");
    plangate(&["render"]).feed(plan.as_bytes()).exits(0).says("agent join (sensitive)").omits("CANARY");
}

#[test]
fn what_an_unplanned_root_marks_is_hidden_where_another_root_gets_the_same_value() {
    let project = Project::new("tofu");
    let marked = |name: &str, rest: &str| format!("variable \"{name}\" {{\nsensitive = true\n{rest}\n}}\n");
    project.write("db/main.tf", &(marked("admin", "") + &marked("engine", "default = \"postgres\"")));
    project.write("db/terraform.tfvars", "admin = \"CANARY-in-a-file-7\"\n").branch();
    project.write("app/main.tf", &data("app", "input = [\"as CANARY-in-a-file-7\", \"postgres\"]"));
    project.review(&[]).exits(0).says("as (sensitive)").says("postgres").omits("CANARY");
}

#[test]
fn files_that_git_does_not_track_are_searched_in_every_format() {
    let project = Project::new("tofu");
    project.write(".gitignore", ".terraform*\nprivate/\n").branch();
    project.write("private/a.json", r#"{ "mailer": { "login": "k3CANARY9xQ2w", "region": "eu-west-1" } }"#);
    project.write("private/b.yaml", "vendor: 7fCANARY2mZp4\r\nimage: shop/web:1.4.2\r\n");
    project.write("private/.env", "export HOOK=https://hooks.example.com/in/Zk8CANARY3vTq7Yw\nSIZE=t3.micro\n");
    let outside = project.outside("job.tfvars");
    std::fs::write(&outside, "given = \"9pCANARY4rLs1\"\n").unwrap();
    let read = "[jsondecode(file(\"private/a.json\")), yamldecode(file(\"private/b.yaml\")), file(\"private/.env\"), var.given]";
    project.write("main.tf", &(data("a", &format!("input = {read}")) + "variable \"given\" {}\n"));
    let ran = project.review(&["--var-file", outside.to_str().unwrap()]).exits(0).omits("CANARY");
    ran.says("eu-west-1").says("shop/web:1.4.2").says("hooks.example.com").says("t3.micro");
}

#[test]
fn a_value_that_the_workflow_shows_stays_readable_however_it_looks() {
    let mut project = Project::new("tofu");
    let workflow = "jobs:\n  a:\n    env:\n      TF_VAR_a: ${{ vars.A }}\n      TF_VAR_b: ${{ secrets.B }}\n    steps:\n      - run: plangate ci\n";
    project.environment = vec![("TF_VAR_a", "Vq7Lm2Xc9Rt4Bn8K".into()), ("TF_VAR_b", "canary".into())];
    project.write(".github/workflows/a.yml", workflow).branch();
    project.write("main.tf", &(data("a", "input = [var.a, var.b]") + "variable \"a\" {}\nvariable \"b\" {}\n"));
    project.review(&[]).exits(0).says("Vq7Lm2Xc9Rt4Bn8K").omits("canary");
}

#[test]
fn what_terragrunt_fetches_and_what_a_secrets_name_holds_is_hidden_even_as_plain_words() {
    let mut project = Project::new("tofu");
    project.environment.extend([("DB_PASSWORD", "canaryplum".into()), ("FROM_VAULT", "canarypear".into())]);
    project
        .write(".gitignore", ".terra*\nvalues.yaml\n")
        .write("values.yaml", "db_password: canaryfig\nsize: large\n")
        .branch();
    let unit = r#"
locals {
  fetched = run_cmd("--terragrunt-quiet", "printenv", "FROM_VAULT")
  filed   = yamldecode(file(find_in_parent_folders("values.yaml")))
}
inputs = { note = "${local.fetched} ${local.filed.db_password} ${get_env("DB_PASSWORD")}, size ${local.filed.size}" }
"#;
    project
        .write("app/terragrunt.hcl", unit)
        .write("app/main.tf", &(data("a", "input = var.note") + "variable \"note\" {}\n"));
    project.review(&[]).exits(0).says("(sensitive), size large").omits("canary");
}

#[test]
fn a_job_that_lacks_a_secret_does_not_print_the_one_in_the_state() {
    let mut project = Project::new("tofu");
    project.environment = vec![("TF_VAR_a", "9f2c1e7aCANARY4dQ8zL".into())];
    let keyed = data("keyed", "for_each = toset([var.a])");
    let agent = data("agent", "input = { run = \"agent join ${var.a}\", (var.a) = 1 }");
    project.write("main.tf", &(keyed + &agent + "variable \"a\" {}\n")).apply(".").branch();
    project.write("more.tf", &data("more", "input = 1"));
    project.environment = vec![("TF_VAR_a", String::new())];
    project.review(&["--format", "json"]).says("agent join (sensitive)").omits("CANARY");
}

#[test]
fn a_key_is_found_in_an_untracked_file_of_any_shape_and_outside_the_checkout() {
    let project = Project::new("tofu");
    project.write(".gitignore", ".terraform*\nown/\nown.tf\n").branch();
    let shapes = [
        ("a.yaml", "vendor: KEY\n"),
        ("b.json", r#"[{ "name": "a", "login": "KEY" }]"#),
        ("c.csv", "user,login\napp,KEY\n"),
        ("d.yaml.dec", "size: large\nvendor: KEY\n"),
        ("e.txt", "# rotated monthly\nKEY\n"),
        ("f.yaml", "- first\n- KEY\n"),
    ];
    let key = |number: usize| format!("9f2c1e7aCANARY4dQ8z{number}");
    let mut read = vec!["local.own".to_owned(), format!("file({:?})", project.outside("key"))];
    for (number, (file, text)) in shapes.into_iter().enumerate() {
        project.write(&format!("own/{file}"), &text.replace("KEY", &key(number)));
        read.push(format!("regex(\"9f2\\\\w+\", file(\"own/{file}\"))"));
    }
    std::fs::write(project.outside("key"), key(7)).unwrap();
    project.write("own.tf", &format!("locals {{\nown = \"{}\"\n}}\n", key(8)));
    project.write("main.tf", &data("a", &format!("input = [{}]", read.join(", "))));
    project.review(&[]).exits(0).says("(sensitive)").omits("CANARY");
}
