//! The table of edits, where it needs what only a real run has: downloaded modules, other roots and warnings.

use crate::common::comment::{rows, unfolded};
use crate::support::layers::{output, reading, remote_state};
use crate::support::*;

/// A network, three subnets in it, and a database in the first.
fn network_module() -> String {
    let variables = "variable \"cidr\" {}\nvariable \"zones\" {}\nvariable \"team\" {}\nlocals {\n  vpc = terraform_data.vpc.id\n}\n";
    let subnet = data(
        "subnet",
        "count = length(var.zones); triggers_replace = [local.vpc, var.zones[count.index]]; input = var.team",
    );
    let database = data("db", "triggers_replace = terraform_data.subnet[0].id");
    [variables, &data("vpc", "triggers_replace = var.cidr; input = var.team"), &subnet, &database].concat()
}

fn root_calling(source: &str) -> String {
    let zones = "[\n      \"a\",\n      \"b\",\n      \"c\",\n    ]";
    let locals = format!("locals {{\n  net = {{\n    team  = \"shop\"\n    zones = {zones}\n  }}\n}}\n");
    format!(
        "{locals}variable \"cidr\" {{}}\nmodule \"net\" {{\n  source = \"{source}\"\n  cidr = var.cidr\n  zones = local.net.zones\n  team = local.net.team\n}}\n"
    )
}

fn applied_with(project: Project, source: &str) -> Project {
    project.write("app/main.tf", &root_calling(source)).write("app/terraform.tfvars", "\ncidr = \"10.0.0.0/16\"\n");
    project.apply("app").branch();
    project
}

fn vendored() -> Project {
    let project = Project::new("terraform");
    project.write("vendor/net/main.tf", &network_module());
    applied_with(project, "../vendor/net")
}

/// Its module is in another repository, whose `v2` gives the network another trigger.
fn downloaded() -> (Project, Project) {
    let module = Project::new("tofu");
    for (tag, trigger) in [("v1", "var.cidr"), ("v2", "[var.cidr]")] {
        module.write("main.tf", &network_module().replace("= var.cidr", &format!("= {trigger}"))).commit();
        module.git(&["tag", tag]);
    }
    (applied_with(Project::new("tofu"), &format!("git::file://{}?ref=v1", module.dir.display())), module)
}

#[test]
fn one_edit_is_one_row_on_its_own_line_and_the_full_list_is_folded() {
    let (downloaded, _module) = downloaded();
    for project in [vendored(), downloaded] {
        let head = project.edit("app/terraform.tfvars", "/16", "/17").edit("app/main.tf", "shop", "store").commit();
        let ran = project
            .review(&[])
            .exits(3)
            .says("destroyed or replaced (5)")
            .says(&format!("compared the commit `{}` with", &head[..7]));
        let [row] = rows(&ran)[..] else { panic!("{}", ran.out) };
        assert!(
            row.starts_with(r#"| `app/terraform.tfvars:2`<br>`cidr`: `"10.0.0.0/16"` → `"10.0.0.0/17"` |"#),
            "{row}"
        );
        assert!(row.contains("**replaces** `module.net.terraform_data.vpc`, and as a result 3 more"), "{row}");
        assert!(row.contains("redeploys `module.net.terraform_data.db`"), "{row}");
        assert!(!unfolded(&ran).contains("vendor/") && unfolded(&ran).len() < 1_000, "{}", ran.out);
    }
}

#[test]
fn two_edits_in_one_object_each_get_what_is_theirs() {
    let (project, _module) = downloaded();
    project.edit("app/main.tf", "shop", "store").edit("app/main.tf", "      \"c\",\n", "");
    let ran = project.review(&[]).exits(3);
    let [removal, update] = rows(&ran)[..] else { panic!("{}", ran.out) };
    assert!(
        removal.starts_with(
            r#"| `app/main.tf:7`<br>`"c"` is removed from `net.zones` | **destroys** `module.net.terraform_data.subnet[2]`"#
        ),
        "{removal}"
    );
    assert!(
        update.starts_with(r#"| `app/main.tf:3`<br>`net.team`: `"shop"` → `"store"` | updates 3 resources"#),
        "{update}"
    );
}

#[test]
fn a_module_upgrade_names_both_versions() {
    let (project, _module) = downloaded();
    project
        .edit("app/main.tf", "ref=v1", "ref=v2")
        .review(&[])
        .exits(3)
        .says("| `app/main.tf:13`<br>`module.net`: version `v1` → `v2` |");
}

#[test]
fn the_row_goes_on_into_the_roots_downstream() {
    let ran = Project::layered("tofu").edit("network/main.tf", "10.0.0.0", "10.1.0.0").review(&[]).exits(3);
    let [row] = rows(&ran)[..] else { panic!("{}", ran.out) };
    assert!(row.contains("then in `data`: redeploys `terraform_data.db`<br>then in `app`: updates"), "{row}");
}

#[test]
fn an_edit_is_found_in_a_template_a_heredoc_a_module_s_output_and_a_unit_s_inputs() {
    let project = Project::new("tofu");
    let blocks = [
        data("file", "triggers_replace = file(\"${path.module}/script.sh\")"),
        data("text", "triggers_replace = <<END; one; two; END"),
        data("named", "triggers_replace = module.names.full"),
        "module \"names\" {\n  source = \"./names\"\n}\n".into(),
    ];
    project.write("app/main.tf", &blocks.concat()).write("app/script.sh", "a\nb\nc\n");
    project.write("app/names/main.tf", &(output("short", "\"x\"") + &output("full", "\"long\""))).apply("app");
    let backend =
        format!("terraform {{\n  backend \"local\" {{\n    path = {:?}\n  }}\n}}\n", project.outside("state"));
    project.write("unit/main.tf", &(backend + "variable \"size\" {}\n" + &data("db", "triggers_replace = var.size")));
    project
        .write("unit/terragrunt.hcl", "locals {\n  size = 1\n}\ninputs = {\n  size = local.size\n}\n")
        .apply("unit")
        .branch();

    project.edit("app/script.sh", "c", "d").edit("app/main.tf", "two", "three").edit(
        "unit/terragrunt.hcl",
        "= 1",
        "= 2",
    );
    project.edit("app/names/main.tf", "\"x\"", "\"y\"").edit("app/names/main.tf", "long", "longer");
    let places = project.report(&[]).exits(3).each("edits", &["location/file", "location/line"]);
    assert_eq!(places, ["app/main.tf 7", "app/names/main.tf 5", "app/script.sh 3", "unit/terragrunt.hcl 2"]);
}

#[test]
fn the_blocks_for_a_move_between_roots_keep_the_object() {
    let moving = data("bucket", "input = \"acme-logs\"");
    let project =
        Project::of_roots("terraform", &[("old", &[data("stays", ""), moving.clone()]), ("new", &[data("other", "")])]);
    project.edit("old/main.tf", &moving, "").write("new/bucket.tf", &moving);
    let report = project.report(&[]).exits(3);
    assert_eq!(report.each("fixes", &["kind", "proven"]), ["import false", "leave false"]);
    for root in report.json()["roots"].as_array().unwrap() {
        project.write(
            &format!("{}/keep.tf", root["name"].as_str().unwrap()),
            root["fixes"][0]["blocks"][0].as_str().unwrap(),
        );
    }
    let totals = project.report(&[]).exits(0).json()["totals"].take();
    assert_eq!([&totals["add"], &totals["destroy"], &totals["import"], &totals["forget"]], [0, 0, 1, 1]);
}

#[test]
fn a_warning_that_base_has_too_is_folded() {
    let check = |name: &str| {
        format!(
            "check \"{name}\" {{\n  assert {{\n    condition = terraform_data.a.input == 0\n    error_message = \"{name} is off\"\n  }}\n}}\n"
        )
    };
    let project = Project::applied("terraform", &(data("a", "input = 1") + &check("old")));
    let ran = project
        .write("main.tf", &(data("a", "input = 1") + &check("new") + &check("old")))
        .review(&[])
        .says("old is off");
    assert!(unfolded(&ran).contains("new is off") && !unfolded(&ran).contains("old is off"), "{}", ran.out);
}

#[test]
fn a_file_that_goes_into_an_archive_or_leaves_a_fileset_has_a_row() {
    let project = Project::new("tofu");
    let archive = "data \"archive_file\" \"code\" {\n  type = \"zip\"\n  source_dir = \"${path.module}/../lambda\"\n  output_path = \"/tmp/ARCHIVE.zip\"\n}\n";
    let blocks = [
        archive.replace("/tmp/ARCHIVE.zip", project.outside("code.zip").to_str().unwrap()),
        data("function", "input = data.archive_file.code.output_base64sha256"),
        data("user", "for_each = fileset(\"${path.module}/users\", \"*.yaml\"); input = each.key"),
    ];
    project.write("app/main.tf", &blocks.concat()).write("lambda/main.py", "import os\nprint(1)\nprint(2)\nexit()\n");
    ["ana", "ben", "cy"].iter().for_each(|name| _ = project.write(&format!("app/users/{name}.yaml"), "a: 1\nb: 2\n"));
    project.apply("app").branch().git(&["rm", "app/users/ben.yaml"]);
    let ran = project.edit("lambda/main.py", "print", "log").edit("app/users/cy.yaml", "1", "3").review(&[]).exits(3);
    let [removal, update] = rows(&ran)[..] else { panic!("{}", ran.out) };
    assert!(removal.starts_with("| `app/users/ben.yaml:1`<br>The file is removed | **destroys**"), "{removal}");
    assert!(
        update.starts_with("| `lambda/main.py:2`<br>The file is edited | updates `terraform_data.function`"),
        "{update}"
    );
}

#[test]
fn an_output_of_a_module_is_blamed_on_its_own_resource_also_where_a_local_takes_all_outputs() {
    let project = Project::new("tofu");
    project.write("vendor/net/main.tf", &(network_module() + &output("vpc_id", "local.vpc")));
    project.write("net/main.tf", &(root_calling("../vendor/net") + &output("vpc_id", "module.net.vpc_id")));
    project.write("net/terraform.tfvars", "cidr = \"10.0.0.0/16\"\n").apply("net");
    let through_local = "locals {\n  net = data.terraform_remote_state.net.outputs\n}\n";
    let database = data("db", "triggers_replace = local.net.vpc_id; input = \"orders\"");
    project.write("shop/main.tf", &(reading("net") + through_local + &database)).apply("shop").branch();
    project.edit("net/terraform.tfvars", "/16", "/17").edit("net/main.tf", "      \"c\",\n", "");
    let ran = project.review(&[]).exits(3).says("`module.net.terraform_data.vpc` is replaced → the output `vpc_id`");
    let row = rows(&ran).into_iter().find(|row| row.contains("in `shop`")).unwrap();
    assert!(row.starts_with("| `net/terraform.tfvars:1`") && !row.contains("net.zones"), "{row}");
}

#[test]
fn with_several_states_that_have_one_output_the_chain_names_the_root_of_the_instance() {
    let upstream = [data("vpc", "triggers_replace = 1"), output("id", "terraform_data.vpc.id")];
    let states = "for_each = toset([\"east\", \"west\"]); backend = \"local\"; config = { path = \"../${each.key}/terraform.tfstate\" }";
    let peer = "for_each = toset([\"east\", \"west\"]); triggers_replace = data.terraform_remote_state.all[each.key].outputs.id";
    let hub = [remote_state("all", states), data("peer", peer)];
    let project = Project::of_roots("tofu", &[("east", &upstream), ("west", &upstream), ("hub", &hub)]);
    let ran = project.edit("east/main.tf", "= 1", "= 2").edit("west/main.tf", "= 1", "= 2").report(&[]).exits(3);
    let chains = ran.each("findings", &["address", "chain/2/root"]);
    assert_eq!(chains[..2], ["terraform_data.peer[\"east\"] east", "terraform_data.peer[\"west\"] west"]);
}

#[test]
fn every_edit_that_a_replacement_needs_is_named() {
    let locals = "locals {\n  is_large = false\n  large = \"l\"\n}\n";
    let blocks = [
        data("vpc", "triggers_replace = 1; input = \"net\""),
        data("subnet", "triggers_replace = { vpc = terraform_data.vpc.id, zone = \"east\" }; input = \"net\""),
        data("db", "triggers_replace = local.is_large ? local.large : \"s\"; input = \"orders\""),
    ];
    let project = Project::applied("tofu", &(locals.to_owned() + &blocks.concat()));
    for (old, new) in [("= 1", "= 2"), ("east", "west"), ("false", "true"), ("\"l\"", "\"xl\"")] {
        project.edit("main.tf", old, new);
    }
    let ran = project.review(&[]).exits(3);
    let row_with =
        |text: &str| rows(&ran).into_iter().find(|row| row.contains(text)).unwrap_or_else(|| panic!("{}", ran.out));
    assert!(row_with("`is_large`").contains("`large`"));
    assert!(row_with("triggers_replace.zone").contains("terraform_data.subnet"));
}

#[test]
fn a_move_between_roots_warns_only_while_no_root_takes_the_object() {
    let project = Project::of_roots("tofu", &[("old", &[data("db", "")]), ("new", &[data("other", "")])]);
    let state: serde_json::Value =
        serde_json::from_slice(&std::fs::read(project.dir.join("old/terraform.tfstate")).unwrap()).unwrap();
    let id = &state["resources"][0]["instances"][0]["attributes"]["id"];
    project.write("old/main.tf", "removed {\n  from = terraform_data.db\n  lifecycle {\n    destroy = false\n  }\n}\n");
    assert_eq!(project.report(&[]).exits(0).findings(), ["forget terraform_data.db"]);
    project.write("new/db.tf", &format!("import {{\n  to = terraform_data.db\n  id = {id}\n}}\n{}", data("db", "")));
    assert!(project.report(&[]).exits(0).findings().is_empty());
}

#[test]
fn a_loss_in_another_root_is_in_the_headline_and_in_a_diagram_and_links_to_the_manual() {
    let upstream = [data("vpc", "triggers_replace = 1; input = \"net\""), output("id", "terraform_data.vpc.id")];
    let shop =
        [reading("net"), data("db", "triggers_replace = data.terraform_remote_state.net.outputs.id; input = \"x\"")];
    let mut project = Project::of_roots("tofu", &[("net", &upstream), ("shop", &shop)]);
    project.environment.push(("PLANGATE_DOCS_URL", "https://docs.example/plangate/".into()));
    project.edit("net/main.tf", "= 1", "= 2");
    let ran =
        project.review(&[]).exits(3).says("2 resources would be destroyed, including `terraform_data.db` in `shop`");
    assert!(!rows(&ran)[0].contains("forces replacement"), "the row repeats its edit: {}", ran.out);
    ran.says("[**replaces**](<https://docs.example/plangate/rules.md#replace>)")
        .says("```mermaid\nflowchart LR\n  n0[\"your edit at<br>net/main.tf#58;2\"]\n")
        .says("  n3[\"terraform_data.db is replaced<br>in shop\"]\n  n2 --> n3\n  class n3 lost\n");
    project.review(&["--format=html"]).says("<div class=\"node lost\">terraform_data.db is replaced<br>in shop</div>");
    project.review(&["--format=terminal"]).omits("flowchart");
}

#[test]
fn the_headline_counts_what_a_deleted_root_leaves_unmanaged() {
    let (moto, mut project) = (moto::Moto::start(), Project::new("tofu"));
    project.environment = moto.environment();
    project.write("web/main.tf", &(data("a", "") + &data("b", "") + &layers::backend_of("web"))).apply("web").branch();
    project.git(&["rm", "-r", "web/main.tf"]);
    project.review(&[]).exits(3).says("Blocked: 2 resources would be left unmanaged, including `terraform_data.a`\n");
}

#[test]
fn the_first_error_of_a_broken_file_is_the_one_with_a_line() {
    for engine in BOTH_ENGINES {
        let project = Project::applied(engine, &data("a", ""));
        let ran = project.write("broken.tf", "locals {\n").review(&[]).exits(1);
        ran.says("Unclosed configuration block").omits("encountered problems");
    }
}
