//! Where a destroy comes from, why, and how bad it is.

use serde_json::{Value, json};

use crate::support::plans::check_with;
use crate::support::*;

fn locations(ran: &Ran) -> Vec<String> {
    ran.each("changes", &["address", "location/file", "location/line"])
}

#[test]
fn a_change_points_to_its_line_through_modules_and_syntaxes() {
    let project = Project::new("tofu");
    project.write(
        "app/main.tf",
        &format!(
            "\u{feff}module \"m\" {{\r\n  source = \"../modules/m\"\r\n}}\r\n\r\n{}",
            data("gone", "").replace('\n', "\r\n")
        ),
    );
    project
        .write("modules/m/main.tofu", &data("db", "input = \"é\"; triggers_replace = 1"))
        .write("modules/m/main.tf", &data("db", ""));
    project.write(
        "app/more.tf.json",
        "{\"resource\": {\"terraform_data\": {\n\"json\": {\n\"input\": 0,\n\"triggers_replace\": 1\n}}}}",
    );
    project.apply("app").branch().write("app/main.tf", "module \"m\" {\n  source = \"../modules/m\"\n}\n");
    let ran =
        project.edit("modules/m/main.tofu", "= 1", "= 2").edit("app/more.tf.json", ": 1", ": 2").report(&[]).exits(3);
    assert_eq!(
        locations(&ran),
        [
            "module.m.terraform_data.db modules/m/main.tofu 3",
            "terraform_data.gone app/main.tf 5",
            "terraform_data.json app/more.tf.json 4"
        ]
    );
}

#[test]
fn a_remote_modules_change_points_to_its_call() {
    let library = Project::new("terraform");
    library.write("main.tf", &data("db", "triggers_replace = 1; input = path.module")).commit();
    library.git(&["tag", "v1"]);
    library.edit("main.tf", "= 1", "= 2").commit();
    let project = Project::applied(
        "terraform",
        &format!("\nmodule \"m\" {{\n  source = \"git::file://{}?ref=v1\"\n}}\n", library.dir.display()),
    );
    assert_eq!(project.write("other.tf", "# nothing").report(&[]).exits(0).changes(), [""; 0]);
    let ran = project.edit("main.tf", "v1", "main").report(&[]).exits(3).says("The module's `source` changed");
    assert_eq!(locations(&ran), ["module.m.terraform_data.db main.tf 2"]);
}

#[test]
fn a_file_that_cannot_be_parsed_costs_only_the_location() {
    let project = Project::applied(
        "terraform",
        &data("db", &format!("input = {}1{}; triggers_replace = 1", "[".repeat(80), "]".repeat(80))),
    );
    let ran =
        project.edit("main.tf", "replace = 1", "replace = 2").report(&[]).exits(3).says("could not parse `main.tf:2`");
    assert_eq!(locations(&ran), ["terraform_data.db null null"]);
}

#[test]
fn each_kind_of_destroy_has_its_sentence() {
    for engine in ENGINES {
        let project = Project::new(engine);
        let kept = data("counted", "count = 2")
            + &data("keyed", "for_each = toset([\"a\", \"b\"])")
            + &data("source", "input = 1");
        let kept = kept
            + &data(
                "follower",
                "lifecycle {; replace_triggered_by = [terraform_data.source]; create_before_destroy = true; }",
            );
        project
            .write("m/main.tf", &data("inner", ""))
            .write("main.tf", &kept)
            .write("gone.tf", &format!("module \"m\" {{\n  source = \"./m\"\n}}\n{}", data("block", "")));
        project.apply(".").branch().git(&["rm", "-r", "gone.tf", "m"]);
        project.edit("main.tf", "count = 2", "count = 1").edit("main.tf", ", \"b\"", "").edit(
            "main.tf",
            "input = 1",
            "input = 2",
        );
        let ran = project
            .report(&[])
            .exits(3)
            .says("The new one is created first")
            .says("removed {\\n  from = terraform_data.block");
        let expected = [
            "module.m.terraform_data.inner Its module, `module.m`, was removed.",
            "terraform_data.block Its block was removed.",
            "terraform_data.counted[1] `count` shrank, and no longer reaches this index.",
            "terraform_data.follower Its `replace_triggered_by` names `terraform_data.source`, which changes.",
            "terraform_data.keyed[\"b\"] Its key left `for_each`.",
        ];
        assert_eq!(ran.each("findings", &["address", "message"]), expected);
    }
}

#[test]
fn the_variable_or_local_behind_an_unchanged_block_is_named() {
    let project = Project::new("terraform");
    let root = "variable \"size\" {}\nlocals {\n  zone = \"a\"\n}\nmodule \"m\" {\n  source = \"./m\"\n  zone = local.zone\n}\n";
    project.write(
        "main.tf",
        &(root.to_owned()
            + &data("sized", "triggers_replace = var.size")
            + &data("edited", "triggers_replace = \"x${var.size}\"")),
    );
    project
        .write("m/main.tf", &format!("variable \"zone\" {{}}\n{}", data("zoned", "triggers_replace = var.zone")))
        .write("terraform.tfvars", "size = 1\n");
    project
        .apply(".")
        .branch()
        .edit("terraform.tfvars", "1", "2")
        .edit("main.tf", "\"a\"", "\"b\"")
        .edit("main.tf", "\"x$", "\"y$");
    let expected = [
        "module.m.terraform_data.zoned The block is as it was: `local.zone` changed.",
        "terraform_data.edited It is destroyed before the new one is created.",
        "terraform_data.sized The block is as it was: `var.size` changed.",
    ];
    assert_eq!(project.report(&[]).exits(3).each("findings", &["address", "details/0"]), expected);
}

#[test]
fn what_holds_data_comes_first_with_its_missing_safety_net() {
    let delete = |address, before| change(address, "delete", before, Value::Null);
    let plan = plan([
        delete("aws_iam_role.a", json!({})),
        delete("google_storage_bucket.b", json!({ "force_destroy": true })),
        delete("acme_ledger.c", json!({})),
        delete("aws_db_instance.d", json!({ "skip_final_snapshot": true })),
    ]);
    let ran =
        check_with("data_types = [\"acme_*\"]\n", &plan, &[]).says("no final snapshot").says("`force_destroy` is on");
    let rows: Vec<_> = ran
        .out
        .lines()
        .filter(|line| line.starts_with("| **"))
        .map(|line| (line.split('`').nth(1).unwrap(), line.contains("holds data")))
        .collect();
    assert_eq!(
        rows,
        [
            ("aws_db_instance.d", true),
            ("acme_ledger.c", true),
            ("google_storage_bucket.b", true),
            ("aws_iam_role.a", false)
        ]
    );
}

#[test]
fn a_provider_upgrade_is_named_only_where_nothing_else_can_have_forced_the_replacement() {
    let (github, project) = (github::GitHub::start(), Project::new("tofu"));
    let pinned = "terraform {\n  required_providers {\n    aws = \"5.1.0\"\n  }\n}\n";
    let blocks =
        "resource \"aws_x\" \"fixed\" {\n  mode = \"a\"\n}\nresource \"aws_x\" \"read\" {\n  mode = file(\"m\")\n}\n";
    project.write("main.tf", &(pinned.to_owned() + blocks)).branch();
    github.edit_pull(|pull| pull.head = project.edit("main.tf", "5.1.0", "5.2.0").commit());
    let replaced = ["aws_x.fixed", "aws_x.read"].map(|address| {
        let mut entry = change(address, "delete,create", json!({ "mode": "A" }), json!({ "mode": "a" }));
        (entry["provider_name"], entry["change"]["replace_paths"]) =
            (json!("registry.terraform.io/hashicorp/aws"), json!([["mode"]]));
        entry
    });
    let ran = github.job("opened").run(&mut project.write("plan.json", &plan(replaced).to_string()).plangate(&[
        "ci",
        "--plan=plan.json",
        "--format=json",
    ]));
    let expected = [
        "aws_x.fixed 7 The block is as it was: the provider `hashicorp/aws` went from `5.1.0` to `5.2.0`.",
        "aws_x.read 10 It is destroyed before the new one is created.",
    ];
    assert_eq!(ran.exits(3).each("findings", &["address", "location/line", "details/0"]), expected);
}
