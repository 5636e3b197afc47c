//! What a reader's plan shows, and what it says where it cannot be exact.

use serde_json::json;

use crate::support::layers::*;
use crate::support::*;

/// `up` has an object that `v1` replaces, and `outputs`. `down` reads it.
fn pair(engine: &'static str, outputs: &[String], reader: &[String]) -> Project {
    let up = [&[data("it", "triggers_replace = \"v1\"")], outputs].concat();
    Project::of_roots(engine, &[("up", &up), ("down", &[&[reading("up")], reader].concat())])
}

#[track_caller]
fn agrees_with_applies(project: &Project) -> Ran {
    let ran = project.report(&[]);
    assert_eq!(ran.changes_by_root(), project.applied_in_order(&["up", "down"]), "{}", ran.all());
    ran.omits("cannot show exactly")
}

#[test]
fn a_replaced_network_shows_the_database_that_goes_and_the_way_there() {
    for engine in BOTH_ENGINES {
        let project = Project::layered(engine);
        let ran = project.edit("network/main.tf", "/16", "/17").report(&[]).exits(3);
        assert_eq!(ran.findings(), ["replace terraform_data.db", "replace terraform_data.vpc"]);
        assert_eq!(ran.each("changes", &["origin"]), ["pull-request"; 3]);
        let report = ran.json();
        let upstream: Vec<_> = report["roots"].as_array().unwrap().iter().map(|root| &root["upstream"]).collect();
        assert_eq!(json!([upstream, report["totals"]["destroy"]]), json!([[["data"], ["network"], []], 2]));
        project.review(&["--label=approve-destroy"]).exits(0).says(
            "It follows from `network/main.tf:2` → `terraform_data.vpc` is replaced → the output `vpc_id` of `network`.",
        );
        assert_eq!(ran.changes_by_root(), project.applied_in_order(&LAYERS));
    }
}

#[test]
fn a_reader_of_an_unchanged_output_or_part_shows_nothing() {
    for engine in engines() {
        let outputs =
            [output("id", "terraform_data.it.id"), output("all", "{ id = terraform_data.it.id, zone = \"a\" }")];
        let project = pair(engine, &outputs, &[data("db", &format!("triggers_replace = {}", of("up", "all.zone")))]);
        project.edit("up/main.tf", "v1", "v2");
        assert_eq!(agrees_with_applies(&project).root_names(), ["up"]);
    }
}

#[test]
fn an_output_keeps_its_type_and_its_text() {
    let awkward = r#""$${a} %%{b} \"c\" \\ \n é 🔥""#;
    for engine in BOTH_ENGINES {
        let outputs = [
            output("names", "toset([\"a\", \"b\"])"),
            output("sizes", "tomap({ a = 1, b = 2 })"),
            output("text", &format!("{{ kept = {awkward}, edited = 1, big = 12345678901234567890123 }}")),
        ];
        let reader = [
            data("each", &format!("for_each = {}", of("up", "names"))),
            data("many", &format!("count = {}", of("up", "sizes.b"))),
            data("same", &format!("triggers_replace = [{}, {}]", of("up", "text.kept"), of("up", "text.big"))),
        ];
        let project = pair(engine, &outputs, &reader);
        project.edit("up/main.tf", "\"b\"]", "\"c\"]").edit("up/main.tf", "b = 2", "b = 1").edit(
            "up/main.tf",
            "edited = 1",
            "edited = 2",
        );
        assert_eq!(agrees_with_applies(&project).exits(3).changes().len(), 3);
    }
}

#[test]
fn an_output_that_changes_only_its_type_is_followed() {
    for engine in BOTH_ENGINES {
        let by_index = format!("for_each = {{ for at, zone in {} : at => zone }}", of("up", "zones"));
        let reader = [data("each", &by_index), data("db", &format!("triggers_replace = {}", of("up", "names")))];
        let project = pair(engine, &[output("zones", "tolist([\"a\", \"b\"])"), output("names", "[\"c\"]")], &reader);
        project.edit("up/main.tf", "tolist", "toset").edit("up/main.tf", "[\"c\"]", "tolist([\"c\"])");
        assert_eq!(agrees_with_applies(&project).exits(3).changes().len(), 5);
    }
}

#[test]
fn an_output_that_changes_only_its_mark_shows_nothing_downstream() {
    for engine in BOTH_ENGINES {
        let reader = [data("db", &format!("triggers_replace = {}", of("up", "key")))];
        let project = pair(engine, &[output("key", "{ a = tolist([\"CANARY-a\"]) }; sensitive = false")], &reader);
        project.edit("up/main.tf", "false", "true");
        assert_eq!(agrees_with_applies(&project).exits(0).omits("CANARY").root_names(), ["up"]);
    }
}

#[test]
fn a_state_is_followed_through_for_each_a_module_and_json() {
    for engine in engines() {
        let project = Project::new(engine);
        for root in ["up", "other"] {
            let blocks = data("it", "triggers_replace = \"v1\"") + &output("id", "terraform_data.it.id");
            project.write(&format!("{root}/main.tf"), &blocks).apply(root);
        }
        let by =
            |name: &str| format!("backend = \"local\"; config = {{ path = \"../${{{name}}}/terraform.tfstate\" }}");
        let module = [
            "variable \"root\" {}\n".into(),
            remote_state("it", &by("var.root")),
            data("db", &format!("triggers_replace = {}", of("it", "id"))),
        ];
        let down = [
            remote_state("all", &format!("for_each = toset([\"up\", \"other\"]); {}", by("each.key"))),
            data("each", "for_each = data.terraform_remote_state.all; triggers_replace = each.value.outputs[\"id\"]"),
            "module \"on\" {\n  for_each = toset([\"up\", \"other\"])\n  source = \"../modules/reader\"\n  root = each.key\n}\n".into(),
        ];
        let json = json!({ "resource": { "terraform_data": { "json": { "input": "${data.terraform_remote_state.all[\"up\"].outputs.id}" } } } });
        project.write("modules/reader/main.tf", &module.concat()).write("down/more.tf.json", &json.to_string());
        project.write("down/main.tf", &down.concat()).apply("down").branch().edit("up/main.tf", "v1", "v2");
        assert_eq!(agrees_with_applies(&project).exits(3).changes().len(), 4);
    }
}

#[test]
fn one_pull_request_can_add_an_output_or_a_root_and_its_reader() {
    for engine in engines() {
        let project = pair(engine, &[], &[]);
        project.write("up/more.tf", &output("name", "\"n\""));
        project.write("down/more.tf", &data("user", &format!("input = {}", of("up", "name"))));
        agrees_with_applies(&project).exits(0).says("\\\"n\\\"");

        project.write("new/main.tf", &(data("it", "") + &output("id", "terraform_data.it.id")));
        project.write("down/new.tf", &(reading("new") + &data("on_new", &format!("input = {}", of("new", "id")))));
        let ran = project.report(&[]).exits(0);
        assert_eq!(ran.changes_by_root(), project.applied_in_order(&["new", "down"]));
    }
}

#[test]
fn removing_an_output_that_is_read_fails_or_shows_what_its_default_does() {
    for engine in engines() {
        let outputs = [output("needed", "1"), output("optional", "1")];
        let optional = format!("triggers_replace = try({}, 0)", of("up", "optional"));
        let project =
            pair(engine, &outputs, &[data("a", &format!("input = {}", of("up", "needed"))), data("b", &optional)]);
        project
            .edit("up/main.tf", "\"needed\"", "\"renamed\"")
            .review(&[])
            .exits(1)
            .says("the output `needed` of the root `up`");
        project.edit("up/main.tf", "\"renamed\"", "\"needed\"").edit("up/main.tf", &outputs[1], "");
        agrees_with_applies(&project).exits(3);
    }
}

#[test]
fn a_sensitive_output_stays_hidden_in_its_readers() {
    for engine in engines() {
        let reader = [
            data("plain", &format!("triggers_replace = {}", of("up", "key"))),
            data("encoded", &format!("input = upper({})", of("up", "key"))),
        ];
        let project = pair(engine, &[output("key", "\"canary-one\"; sensitive = true")], &reader);
        project.edit("up/main.tf", "canary-one", "canary-two");
        agrees_with_applies(&project).exits(3).omits("canary").omits("CANARY");
    }
}

#[test]
fn an_unknown_in_a_count_names_the_root_the_output_and_the_assumption() {
    for engine in engines() {
        let outputs = [data("size", "input = 2"), output("size", "terraform_data.size.output")];
        let project = pair(engine, &outputs, &[data("db", &format!("count = {}", of("up", "size")))]);
        let ran = project.edit("up/main.tf", "input = 2", "input = 1").report(&[]).exits(3);
        assert_eq!(ran.findings(), ["unreviewed null"]);
        ran.says("does to `down`. Terraform needs the new value of the output `size` of the root `up`")
            .says("So this plan ");
    }
}

#[test]
fn what_an_unapplied_base_does_downstream_is_not_laid_to_the_pull_request() {
    let project = Project::layered("tofu");
    project.git(&["switch", "main"]);
    project.edit("network/main.tf", "/16", "/17").commit();
    project.git(&["switch", "-C", "change"]);
    let ran = project.write("network/more.tf", &data("more", "")).report(&[]).exits(3);
    assert!(ran.changes().contains(&"replace terraform_data.db pre-existing".to_owned()), "{}", ran.all());
}

#[test]
fn a_reader_that_is_left_out_is_named() {
    let project = Project::layered("tofu");
    let note = "`data` may read them. This job does not plan the roots that read them";
    project.edit("network/main.tf", "/16", "/17");
    assert_eq!(project.report(&["network"]).exits(3).says(note).root_names(), ["network"]);

    // Only the base branch can switch it off.
    assert_eq!(project.write(".plangate.hcl", "downstream = false\n").report(&[]).root_names().len(), 3);
    project.git(&["add", ".plangate.hcl"]);
    project.git(&["commit", "--message=off"]);
    assert_eq!(project.report(&["--base=HEAD"]).exits(3).says(note).root_names(), ["network"]);
}

#[test]
fn a_workspace_with_nothing_but_outputs_is_planned_and_followed() {
    for engine in engines() {
        let project = Project::new(engine);
        let state =
            "backend = \"local\"; workspace = \"prod\"; config = { workspace_dir = \"../up/terraform.tfstate.d\" }";
        project.write("up/main.tf", &output("name", "terraform.workspace == \"prod\" ? \"p1\" : \"d1\""));
        project.engine("up", &["workspace", "new", "prod"]);
        project.apply("up").engine("up", &["workspace", "select", "default"]);
        let reader = remote_state("up", state) + &data("db", &format!("triggers_replace = {}", of("up", "name")));
        project.write("down/main.tf", &reader).apply("down").branch().edit("up/main.tf", "p1", "p2");

        let ran = project.report(&[]).exits(3);
        project.engine("up", &["workspace", "select", "prod"]);
        assert_eq!(ran.changes_by_root(), project.applied_in_order(&["up", "down"]));
    }
}

#[test]
fn a_root_that_reads_the_state_in_a_remote_module_is_previewed() {
    let library = Project::new("tofu");
    library
        .write("main.tf", &(reading("up") + &data("db", &format!("triggers_replace = {}", of("up", "name")))))
        .commit();
    let call = format!("module \"m\" {{\n  source = \"git::file://{}\"\n}}\n", library.dir.display());
    let project = Project::of_roots("tofu", &[("up", &[output("name", "\"v1\"")]), ("down", &[call])]);

    assert_eq!(project.write("up/more.tf", &output("new", "1")).report(&[]).exits(0).root_names(), ["up"]);
    agrees_with_applies(project.edit("up/main.tf", "v1", "v2")).exits(3).says("module.m.terraform_data.db");
}

#[test]
fn a_sensitive_output_and_its_former_value_stay_hidden_where_only_the_reader_is_planned() {
    let value = of("up", "conn");
    let reader = [data("whole", &format!("input = {value}")), data("part", &format!("input = \"1 to ${{{value}}}!\""))];
    let project = pair("tofu", &[output("conn", "\"CANARY-first\"; sensitive = true")], &reader);
    project.edit("down/main.tf", "1 to", "2 to");
    assert_eq!(project.report(&[]).omits("CANARY").root_names(), ["down"]);

    project.git(&["checkout", "."]);
    project.git(&["switch", "main"]);
    project.edit("up/main.tf", "first", "second").apply("up").commit();
    project.git(&["switch", "--force-create", "change"]);
    project.write("down/more.tf", &data("more", ""));
    assert_eq!(project.report(&[]).omits("CANARY").changes().len(), 3);
}

#[test]
fn a_string_that_only_spells_a_reference_is_not_changed_by_the_preview() {
    let reader = [
        data("note", &format!("triggers_replace = \"see {}\"", of("up", "id"))),
        data("user", &format!("triggers_replace = <<-E\n    in ${{{}}}\n  E", of("up", "id"))),
    ];
    for engine in engines() {
        let project = pair(engine, &[output("id", "terraform_data.it.id")], &reader);
        agrees_with_applies(project.edit("up/main.tf", "v1", "v2")).omits("terraform_data.note");
    }
}

#[test]
fn terraform_previews_a_use_in_a_tf_file_that_has_tofu_in_its_name() {
    let project = pair("terraform", &[output("size", "\"small\"")], &[]);
    let database = data("db", &format!("triggers_replace = {}", of("up", "size")));
    project.write("down/db.tofu-compat.tf", &database).apply("down").commit();
    project.edit("up/main.tf", "small", "large").review(&["--base=HEAD"]).exits(3).says("terraform_data.db");
}

#[test]
fn a_use_in_a_file_that_only_the_engine_can_parse_never_passes() {
    // The engines accept any number of operators in a row, and hcl-rs does not.
    let sum = format!("triggers_replace = [{}, {}]", of("up", "size"), ["1"; 200].join(" + "));
    let project = pair("tofu", &[output("size", "\"small\"")], &[]);
    project.write("down/sum.tf", &data("db", &sum)).apply("down").commit();
    project.edit("up/main.tf", "small", "large").review(&["--base=HEAD"]).exits(1).says("cannot parse sum.tf");
}

fn unit(project: &Project, dir: &str, settings: &str, blocks: &str) {
    let backend = format!("terraform {{\n  backend \"local\" {{\n    path = {:?}\n  }}\n}}\n", project.outside(dir));
    project.write(&format!("{dir}/terragrunt.hcl"), settings).write(&format!("{dir}/main.tf"), &(backend + blocks));
}

fn dependent_unit(project: &Project, mocks: &str, output: &str) {
    let settings = format!(
        "dependency \"net\" {{\n  config_path = \"../net\"\n{mocks}}}\ninputs = {{ given = dependency.net.outputs.{output} }}\n"
    );
    unit(
        project,
        "app",
        &settings,
        &("variable \"given\" {}\n".to_owned() + &data("db", "triggers_replace = var.given")),
    );
}

#[test]
fn a_sensitive_output_stays_hidden_in_a_unit_that_takes_all_outputs_as_its_inputs() {
    let project = Project::new("tofu");
    let outputs = output("given", "\"canary words\"; sensitive = true") + &output("zone", "\"plain-zone\"");
    unit(&project, "net", "", &outputs);
    project.apply("net").branch();
    let settings = "dependency \"net\" {\n  config_path = \"../net\"\n}\ninputs = dependency.net.outputs\n";
    let variables = "variable \"given\" {}\nvariable \"zone\" {}\n".to_owned();
    unit(&project, "app", settings, &(variables + &data("db", "input = [var.given, var.zone]")));
    let ran = project.report(&[]).exits(0).omits("canary").says("plain-zone");
    assert_eq!(ran.root_names(), ["app"]);
}

#[test]
fn one_pull_request_can_add_an_output_and_the_unit_s_use_of_it() {
    let project = Project::new("tofu");
    unit(&project, "net", "", &output("id", "\"CANARY-one\"; sensitive = true"));
    dependent_unit(&project, "", "id");
    project.apply("net").apply("app").branch();
    project.edit("app/main.tf", "= var.given", "= [var.given]");
    project.report(&[]).exits(3).omits("CANARY");

    project.write("net/more.tf", &output("more", "\"known\""));
    dependent_unit(&project, "", "more");
    assert_eq!(
        project.report(&[]).exits(3).omits("cannot show exactly").changes_by_root(),
        project.applied_in_order(&["net", "app"])
    );
}

#[test]
fn a_dependency_that_is_named_by_an_index_is_previewed() {
    let project = Project::new("tofu");
    unit(&project, "net", "", &output("id", "\"one\""));
    dependent_unit(&project, "", "id");
    project.edit("app/terragrunt.hcl", "dependency.net", "dependency[\"net\"]").apply("net").apply("app").branch();
    let ran = project.edit("net/main.tf", "one", "two").report(&[]).exits(3).omits("cannot show exactly");
    assert_eq!(ran.changes_by_root(), project.applied_in_order(&["net", "app"]));
}

#[test]
fn one_pull_request_can_add_a_unit_and_its_dependency_whatever_its_mocks() {
    let for_plans = "  mock_outputs = { id = \"mock\" }\n  mock_outputs_allowed_terraform_commands = [\n    \"init\",\n    \"plan\",\n  ]\n";
    for mocks in ["", for_plans] {
        let project = Project::new("tofu");
        project.branch();
        unit(&project, "net", "", &(data("vpc", "") + &output("id", "terraform_data.vpc.id")));
        dependent_unit(&project, mocks, "id");
        assert_eq!(project.report(&[]).exits(0).changes_by_root(), project.applied_in_order(&["net", "app"]));
    }
}

#[test]
fn a_sensitive_output_stays_hidden_beyond_a_unit_that_hands_it_on() {
    let project = Project::new("tofu");
    unit(&project, "net", "", &output("id", "\"CANARY-one\"; sensitive = true"));
    dependent_unit(&project, "", "id");
    project.write("app/more.tf", &output("login", "var.given"));
    let settings =
        "dependency \"app\" {\n  config_path = \"../app\"\n}\ninputs = { login = dependency.app.outputs.login }\n";
    unit(&project, "web", settings, "variable \"login\" {}\n");
    project.apply("net").apply("app").apply("web").branch();
    project.write("web/more.tf", &data("user", "input = var.login"));
    assert_eq!(project.report(&[]).exits(0).omits("CANARY").root_names(), ["web"]);
}

#[test]
fn a_replacement_that_causes_a_loss_in_another_root_is_not_routine() {
    for (database, vpc_is_routine) in [("input = \"rows\"; ", false), ("", true)] {
        let network = [data("vpc", "triggers_replace = 1"), output("vpc_id", "terraform_data.vpc.id")];
        let reader =
            [reading("network"), data("db", &format!("{database}triggers_replace = {}", of("network", "vpc_id")))];
        let project = Project::of_roots("tofu", &[("network", &network), ("data", &reader)]);
        let ran = project.edit("network/main.tf", "= 1", "= 2").report(&[]).exits(3);
        let is_routine = |line: &String| line == "terraform_data.vpc true";
        assert_eq!(ran.each("changes", &["address", "routine"]).iter().any(is_routine), vpc_is_routine);
    }
}
