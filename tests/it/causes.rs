//! The table that goes from an edited line to what it does.

use crate::support::layers::output;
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

/// What a reader sees before opening any fold.
fn unfolded(ran: &Ran) -> &str {
    ran.out.split("<details").next().unwrap()
}

fn rows(ran: &Ran) -> Vec<&str> {
    unfolded(ran)
        .lines()
        .skip_while(|line| !line.starts_with("| Your change"))
        .skip(2)
        .take_while(|line| line.starts_with('|'))
        .collect()
}

#[test]
fn one_edit_is_one_row_on_its_own_line_and_the_full_list_is_folded() {
    let (downloaded, _module) = downloaded();
    for project in [vendored(), downloaded] {
        let head = project.edit("app/terraform.tfvars", "/16", "/17").edit("app/main.tf", "shop", "store").commit();
        let ran =
            project.review(&[]).exits(3).says("Each destroy in full (5)").says(&format!("Head is `{}`.", &head[..7]));
        let [row] = rows(&ran)[..] else { panic!("{}", ran.out) };
        assert!(
            row.starts_with(r#"| `app/terraform.tfvars:2`<br>`cidr`: `"10.0.0.0/16"` → `"10.0.0.0/17"` |"#),
            "{row}"
        );
        assert!(row.contains("**replaces** `module.net.terraform_data.vpc`, and 4 more"), "{row}");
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
            r#"| `app/main.tf:7`<br>`net.zones` loses `"c"` | **destroys** `module.net.terraform_data.subnet[2]`"#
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
fn what_holds_data_is_named_however_much_follows() {
    let project = Project::new("terraform");
    let files = "resource \"local_file\" \"keep\" {\n  filename = \"out\"\n  content = terraform_data.vpc.id\n}\n";
    let subnets = data("subnet", "count = 9; triggers_replace = terraform_data.vpc.id");
    project.write(".plangate.hcl", "data_types = [\"local_file\"]\n");
    project.write("main.tf", &(data("vpc", "triggers_replace = 1") + &subnets + files)).apply(".").branch();
    let ran = project.edit("main.tf", "= 1", "= 2").review(&[]).exits(3);
    assert!(rows(&ran)[0].contains("among them `local_file.keep`, which **holds data**"), "{}", ran.out);
}

#[test]
fn the_row_goes_on_into_the_roots_downstream() {
    let ran = Project::layered("tofu").edit("network/main.tf", "10.0.0.0", "10.1.0.0").review(&[]).exits(3);
    let [row] = rows(&ran)[..] else { panic!("{}", ran.out) };
    assert!(row.contains("then in `data`: **replaces** `terraform_data.db`<br>then in `app`: updates"), "{row}");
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
fn an_edited_literal_that_ends_up_in_a_secret_is_not_quoted() {
    let main = [
        "variable \"pin\" {\n  sensitive = true\n  default = \"abc\"\n}\nlocals {\n  part = \"canary\"\n  db_password = \"otter\"\n}\n".into(),
        data("a", "triggers_replace = var.pin"),
        data("b", "triggers_replace = sensitive(\"${local.part}-suffix\")"),
        data("c", "triggers_replace = md5(local.db_password)"),
    ];
    let project = Project::applied("terraform", &main.concat());
    project.edit("main.tf", "abc", "xyz").edit("main.tf", "canary", "parrot").edit("main.tf", "otter", "badger");
    let ran =
        project.review(&[]).exits(3).says("`pin` is edited").says("`part` is edited").says("`db_password` is edited");
    ["\"abc", "xyz", "canary", "parrot", "otter", "badger"].iter().fold(ran, |ran, secret| ran.omits(secret));
}

const RULES: &str = "variable \"names\" {}\nvariable \"ports\" {}\nresource \"terraform_data\" \"rule\" {\n  count = length(var.names)\n  input = var.names[count.index]\n  triggers_replace = var.ports[count.index]\n}\n";

fn with_rules(dir: &str) -> Project {
    let project = Project::new("tofu");
    let call = format!(
        "module \"sg\" {{\n  source = \"../{dir}\"\n  names = [\"ssh\", \"https\", \"postgres\"]\n  ports = [22, 443, 5432]\n}}\n"
    );
    project.write(&format!("{dir}/main.tf"), RULES).write("app/main.tf", &call).apply("app").branch();
    project
}

#[test]
fn a_shifted_count_is_told_by_its_net_effect_and_only_one_s_own_module_gets_advice() {
    for (dir, is_advised) in [("modules/sg", true), ("vendor/sg", false)] {
        let project = with_rules(dir);
        let ran = project.edit("app/main.tf", "\"https\", ", "").edit("app/main.tf", "443, ", "").review(&[]).exits(3);
        assert!(
            unfolded(&ran).contains(r#"`"https"` **goes**<br>`"postgres"` is **destroyed and recreated**"#),
            "{}",
            ran.out
        );
        assert_eq!(ran.out.contains("This is unproven: no plan has checked it. To keep these objects"), is_advised);
    }
}

#[test]
fn reordering_one_of_two_lists_is_no_shift() {
    let project = Project::new("tofu");
    let lists = "locals {\n  a = [\"x\", \"y\"]\n  b = [\"1\", \"2\"]\n}\n";
    let pairs = data("pair", "count = 2; triggers_replace = { a = local.a[count.index], b = local.b[count.index] }");
    project.write("main.tf", &(lists.to_owned() + &pairs)).apply(".").branch();
    project
        .edit("main.tf", "\"x\", \"y\"", "\"y\", \"x\"")
        .review(&[])
        .exits(3)
        .says("`a` is reordered")
        .omits("shift")
        .omits("moved {");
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
fn of_a_data_file_s_edits_each_change_gets_its_own_line() {
    let (project, config) = (Project::new("tofu"), "yamldecode(file(\"cfg.yaml\"))");
    let follower = data("restart", "lifecycle {; replace_triggered_by = [terraform_data.web]; }");
    let blocks =
        data("db", &format!("triggers_replace = {config}.engine")) + &data("web", &format!("input = {config}.image"));
    project
        .write("cfg.yaml", "owner: ann\nengine: mysql\nimage: one\n")
        .write("main.tf", &(blocks + &follower))
        .apply(".")
        .branch();
    let ran = project.write("cfg.yaml", "owner: bob\nengine: postgres\nimage: two\n").review(&[]).exits(3);
    let row = rows(&ran).into_iter().find(|row| row.contains("terraform_data.db")).unwrap();
    assert!(row.starts_with("| `cfg.yaml:2`<br>The line is edited |"), "{row}");
    assert!(
        rows(&ran).iter().any(|row| row.contains("cfg.yaml:3") && row.contains("terraform_data.restart")),
        "{}",
        ran.out
    );
}

#[test]
fn neither_a_sensitive_map_s_keys_nor_what_is_only_hashed_is_quoted() {
    let main = [
        "variable \"users\" {\n  sensitive = true\n  default = { ann = 1 }\n}\nlocals {\n  args = [\"--password\", \"cedar-one\"]\n}\n".into(),
        data("a", "triggers_replace = var.users"),
        data("b", "triggers_replace = sha256(jsonencode(local.args))"),
    ];
    let project = Project::applied("tofu", &main.concat());
    project.edit("main.tf", "ann =", "bob =").edit("main.tf", "cedar-one", "cedar-two");
    project.review(&[]).exits(3).says("`users` is edited").says("`args` is edited").omits("bob").omits("cedar");
}

#[test]
fn a_type_s_default_is_an_edit_and_a_removal_beside_an_edit_is_no_rename() {
    let main = [
        "variable \"db\" {\n  type = object({ zone = optional(string, \"east\") })\n  default = {}\n}\n".into(),
        "locals {\n  rules = [\n    { name = \"ssh\", port = 22 },\n    { name = \"web\", port = 80 },\n  ]\n}\n"
            .into(),
        data("db", "triggers_replace = var.db.zone"),
        data("rule", "for_each = { for rule in local.rules : rule.name => rule }; triggers_replace = each.value.port"),
    ];
    let project = Project::applied("tofu", &main.concat());
    project
        .edit("main.tf", "east", "west")
        .edit("main.tf", "    { name = \"ssh\", port = 22 },\n", "")
        .edit("main.tf", "80", "81");
    let ran =
        project.review(&[]).exits(3).says("| `main.tf:2`<br>`db.zone`: `\"east\"` → `\"west\"` |").omits("rules.name");
    ran.says("| `main.tf:7`<br>`rules` loses an element | **destroys** `terraform_data.rule[\"ssh\"]`");
}
